package enumerate

import (
	"fmt"
	"slices"

	"github.com/google/cel-go/common/operators"

	"admitc.dev/admitc/compiler/celast"
	"admitc.dev/admitc/compiler/internal/lists"
	"admitc.dev/admitc/compiler/internal/prove/condition"
	"admitc.dev/admitc/compiler/internal/prove/model"
	"admitc.dev/admitc/compiler/internal/prove/obligation"
	"admitc.dev/admitc/compiler/internal/prove/place"
	"admitc.dev/admitc/compiler/kube"
	"admitc.dev/admitc/compiler/runtime/ir"
)

// abstraction rewrites a group so that it has finitely many cases: each term that
// is no test, and each computed value, becomes a call of an unknown function.
type abstraction struct {
	group     *Group
	steps     []*model.Step
	functions []function
	obstacle  string
	// An exact abstraction keeps all that it can of what is computed. That proves more, and has more cases.
	exact bool
	// isRefined is set once being exact has made a difference.
	isRefined bool
	// linked are the places that are copied or compared with each other, and copies the defaults that copy a map's entries.
	linked []link
	copies []*model.ServerWrite
	// cells are those that the abstraction needs, beside those of its steps.
	cells []cell
	// conditions are those that lie inside values, and searched the items that a function is given.
	conditions []*celast.Node
	searched   []ir.Path
	keyedItems []keyedItem
	// unguarded are the steps that would fail their guards, and are tried without.
	unguarded []*model.Step
	// written are the constants that computed values may come out as.
	written     []any
	triesUpdate bool
}

// abstract gives the steps to enumerate, or else the obstacle to that.
func (g *Group) abstract(exact bool, orders int) *abstraction {
	a := &abstraction{group: g, exact: exact, triesUpdate: g.NeedsTrying(ir.Update, orders)}
	for _, o := range g.Obligations {
		switch {
		case o.Kind == obligation.Language:
			a.refuse("the cases do not cover that option")
		case o.Kind == obligation.SameShape:
			a.refuse("without a schema, the cases do not cover values of another shape")
		case o.Kind == obligation.IdleUpdate:
			a.refuse("the cases do not cover every user and stored object")
		case o.Kind == obligation.Flow && o.Read.SeesGateShut(o.First):
			a.refuse("the cases do not cover every edit that an UPDATE may take back, after which a second pass skips %s", o.First.Step.Ordinal())
		case o.Kind == obligation.Defaulting && o.ServerFlow.Path.Overlaps(o.First.Path) && o.First.RestoresInOptionalMap():
			a.refuse("the cases have no stored object without %s", place.ParentOf(o.First.Path))
		case o.Kind == obligation.Defaulting && o.ServerFlow.Computed != nil && g.KindScope.TypeAt(o.ServerFlow.Path) == kube.Quantity && !exact:
			a.refuse("the cases do not cover every spelling of a quantity")
		}
	}
	rules := map[*model.Rule]*model.Rule{}
	for _, s := range g.Steps {
		if rules[s.Rule] == nil {
			rules[s.Rule] = a.rule(s.Rule)
		}
		a.steps = append(a.steps, a.step(s, rules[s.Rule]))
		a.requireFinite(s)
	}
	for _, s := range g.Steps {
		if r := rules[s.Rule]; r != nil && slices.ContainsFunc(a.functions, func(f function) bool { return slices.Contains(f.changers, s.Name()) }) {
			a.noteMatches(r)
			delete(rules, s.Rule)
		}
	}
	return a
}

// noteMatches has the rule tell the interpretation whenever the new or the stored object matches it.
func (a *abstraction) noteMatches(r *model.Rule) {
	note := a.callWith(function{matched: r.Owner.Name})
	for _, when := range []**ir.Expr{&r.Match.When, &r.Match.WhenStored} {
		if *when != nil {
			*when = ir.NewExpr(celast.And((*when).Tree(), note))
		}
	}
	if r.Match.When == nil {
		r.Match.When = ir.NewExpr(note)
	}
}

func (a *abstraction) refuse(format string, args ...any) {
	if a.obstacle == "" {
		a.obstacle = fmt.Sprintf(format, args...)
	}
}

func (a *abstraction) rule(original *model.Rule) *model.Rule {
	r, rewritten := *original, *original.Rule
	r.Rule, rewritten.Exceptions = &rewritten, slices.Clone(rewritten.Exceptions)
	a.match(&r, &rewritten.Match)
	// No unknown function may have an object come into the match by an UPDATE that changes nothing.
	if m := &rewritten.Match; m.WhenStored != original.Match.WhenStored && m.When != nil &&
		slices.ContainsFunc(original.Members, func(s *model.Step) bool { return s.Needs == ir.OnlyNewMatch && slices.Contains(a.group.Steps, s) }) {
		isIdle := celast.And(a.callWith(function{isSentBack: true}), celast.Equals(celast.Ident(ir.VarObject), celast.Ident(ir.VarOldObject)))
		m.WhenStored = ir.NewExpr(celast.If(isIdle, m.When.Tree(), m.WhenStored.Tree()))
	}
	for i := range rewritten.Exceptions {
		a.match(&r, &rewritten.Exceptions[i].Match)
	}
	return &r
}

func (a *abstraction) match(r *model.Rule, match *ir.Match) {
	within := reader{Scope: condition.Scope{Of: r.KindScope.Schema}, owner: r.Owner, isMatch: true}
	match.When, match.WhenStored = a.condition(match.When, within), a.condition(match.WhenStored, within)
	for _, glob := range slices.Concat(match.Names, match.Namespaces, match.ExcludeNamespaces) {
		if text, anyPrefix, anySuffix := glob.Split(); anyPrefix && anySuffix && text != "" {
			a.refuse("%s matches on %s, which has a * at both ends", r.Owner.Name, glob)
		}
	}
}

func (a *abstraction) step(original *model.Step, r *model.Rule) *model.Step {
	s, rewritten := *original, *original.Step
	s.Step, s.Rule = &rewritten, r
	within := reader{Scope: s.Scope(), owner: r.Owner, index: s.Index}
	s.When, s.Excuses, s.Edits = slices.Clone(s.When), slices.Clone(s.Excuses), slices.Clone(s.Edits)
	if s.Stored != nil {
		s.Stored = ir.NewExpr(a.unknown(condition.SyntaxOf(s.Stored), nil, within))
	}
	for i := range s.When {
		s.When[i] = *a.condition(&s.When[i], within)
	}
	for i := range s.Excuses {
		s.Excuses[i].Items = *a.condition(&s.Excuses[i].Items, within)
	}
	values := &values{abstraction: a, step: &s, within: within}
	for i := range s.Edits {
		edit := &s.Edits[i]
		path := s.Each.Join(edit.Path...)
		switch {
		case len(ir.Edit{Path: edit.Path}.Exprs()) > 0:
			values.keyed(edit, path)
		case edit.Op == ir.Merge:
			edit.Value = values.entries(edit, path)
		case edit.Image != nil:
			values.rewrite(edit, path)
		default:
			edit.Value = values.abstract(edit.Value, path, edit.Op == ir.Set || edit.Op == ir.Default)
		}
	}
	// A guard passes if the step computes the same again. The cases have that result only for one function of its own target.
	s.KeepsGuard = s.Guarded && values.ofTarget == 1 && values.ofChanging == 1
	a.withoutIndexes(&s)
	s.FindWrites()
	for i, w := range s.AllWrites {
		w.Verb, w.Undone = original.AllWrites[i].Verb, original.AllWrites[i].Undone
	}
	if s.KeepsGuard && original.Guarded && failsItsGuard(original) {
		s.KeepsGuard, a.unguarded = false, append(a.unguarded, original)
	}
	return &s
}

// failsItsGuard looks for a value that the step alone changes twice. The group may
// hide that, and the guard would then deny requests for no reason.
func failsItsGuard(s *model.Step) bool {
	alone := &Group{KindScope: s.KindScope(), Steps: []*model.Step{s}}
	c := NewOrderSearch(alone.Steps, [][]*model.Mutation{{s.Owner()}})
	c.Run(alone.Survey(alone.Steps, s.Pass.Operation, true).Space().Sample(SearchCases), 0, SearchTrials)
	return len(c.Survivors()) == 0
}

func (a *abstraction) condition(expr *ir.Expr, within reader) *ir.Expr {
	if expr == nil {
		return nil
	}
	syntax := condition.SyntaxOf(expr)
	if rewritten := a.predicate(syntax, expr, within); rewritten != syntax {
		return ir.NewExpr(rewritten)
	}
	return expr
}

// predicate puts a call in place of each term of n, a part of whole, that is no test.
func (a *abstraction) predicate(n *celast.Node, whole *ir.Expr, within reader) *celast.Node {
	tests, others := within.Tests(n)
	others = lists.Filter(others, func(term *celast.Node) bool {
		return len(term.FreeNames()) > 0 && !a.linksComparison(term, within.Scope)
	})
	for _, t := range tests {
		if a.requireSteadyItems(t.Path); !isEnumerable(t.Lookup) {
			a.refuse("%s tests %s.%s", within.owner.Name, t.Root, t.Path)
		}
	}
	if len(others) == 0 {
		return n
	}
	return celast.Rewrite(n, func(term *celast.Node, _ celast.Bound) *celast.Node {
		if !slices.Contains(others, term) && !isOneUnknown(term, others, within.Scope) {
			return nil
		}
		return a.unknown(term, whole, within)
	})
}

// isOneUnknown reports whether a term joins unknown ones that other conditions are not likely to have apart:
// one search of several lists, or questions about the stored object. As one, they have fewer outcomes to try.
func isOneUnknown(term *celast.Node, unknown []*celast.Node, within condition.Scope) bool {
	tests, parts := within.Tests(term)
	isSameSearch := func(part *celast.Node) bool {
		return part.Binds() != nil && part.Name == parts[0].Name && celast.List(part.Args...).Same(celast.List(parts[0].Args...))
	}
	return len(tests) == 0 && len(parts) > 1 && lists.All(parts, func(part *celast.Node) bool { return slices.Contains(unknown, part) }) &&
		(lists.All(parts, isSameSearch) || condition.UsesOnly(term, ir.VarOldObject))
}

func isEnumerable(at condition.Lookup) bool {
	return at.Root != ir.VarRequest || place.IsNamespaceName(at.Root, at.Path) || place.SameLists(at.Path, ir.Fields("operation"))
}

// unknown returns a call that stands in for the term. Without whole, the term reads nothing that changes.
func (a *abstraction) unknown(term *celast.Node, whole *ir.Expr, within reader) *celast.Node {
	switch {
	case term.IsCall(operators.LogicalNot):
		return celast.Not(a.unknown(term.Args[0], whole, within))
	case term.IsCall(operators.NotEquals):
		return celast.Not(a.unknown(celast.Not(term), whole, within))
	}
	in := a.inputsOf(term, whole, within)
	result := a.call(function{meaning: within.meaning(term)}, in)
	if known := a.whereKnown(in); known != nil {
		return celast.If(known, term, result)
	}
	return result
}
