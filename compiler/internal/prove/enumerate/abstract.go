package enumerate

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/google/cel-go/common/operators"

	"admitc.dev/admitc/compiler/celast"
	"admitc.dev/admitc/compiler/effects"
	"admitc.dev/admitc/compiler/internal/lists"
	"admitc.dev/admitc/compiler/internal/prove/condition"
	"admitc.dev/admitc/compiler/internal/prove/model"
	"admitc.dev/admitc/compiler/internal/prove/obligation"
	"admitc.dev/admitc/compiler/internal/prove/place"
	"admitc.dev/admitc/compiler/internal/prove/sample"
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
	// With keepsLinks, copies and comparisons of places stay as they are, and linked has those places.
	keepsLinks bool
	linked     []ir.Path
}

// abstract gives the steps to enumerate, or else the obstacle to that.
func (g *Group) abstract(keepsLinks bool) *abstraction {
	a := &abstraction{group: g, keepsLinks: keepsLinks}
	for _, o := range g.Obligations {
		switch {
		case o.Kind == obligation.Language:
			a.refuse("the cases do not cover that option")
		case o.Kind == obligation.SameShape:
			a.refuse("without a schema, the cases do not cover values of another shape")
		case o.Kind == obligation.IdleUpdate:
			a.refuse("the cases do not cover every user and stored object")
		case o.Kind == obligation.Defaulting && o.ServerFlow.Computed != nil && g.KindScope.TypeAt(o.ServerFlow.Path) == kube.Quantity && !keepsLinks:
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
	return a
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
	for i := range rewritten.Exceptions {
		a.match(&r, &rewritten.Exceptions[i].Match)
	}
	return &r
}

func (a *abstraction) match(r *model.Rule, match *ir.Match) {
	within := condition.Scope{Of: r.KindScope.Schema}
	match.When, match.WhenStored = a.condition(r, match.When, within), a.condition(r, match.WhenStored, within)
	for _, glob := range slices.Concat(match.Names, match.Namespaces, match.ExcludeNamespaces) {
		if text, anyPrefix, anySuffix := glob.Split(); anyPrefix && anySuffix && text != "" {
			a.refuse("%s matches on %s, which has a * at both ends", r.Owner.Name, glob)
		}
	}
}

func (a *abstraction) step(original *model.Step, r *model.Rule) *model.Step {
	s, rewritten := *original, *original.Step
	s.Step, s.Rule = &rewritten, r
	within := condition.Scope{Of: r.KindScope.Schema, Each: s.Each}
	s.When, s.Excuses = slices.Clone(s.When), slices.Clone(s.Excuses)
	if s.Stored != nil {
		s.Stored = ir.NewExpr(a.unknown(condition.SyntaxOf(s.Stored), within, nil))
	}
	for i := range s.When {
		s.When[i] = *a.condition(r, &s.When[i], within)
	}
	for i := range s.Excuses {
		s.Excuses[i].Items = *a.condition(r, &s.Excuses[i].Items, within)
	}
	s.Edits = slices.Clone(s.Edits)
	for i := range s.Edits {
		edit := &s.Edits[i]
		path := s.Each.Join(edit.Path...)
		switch {
		case len(ir.Edit{Path: edit.Path}.Exprs()) > 0:
			a.refuse("%s computes what it writes to %s", s.Name(), path)
		case edit.Image != nil:
			a.rewrite(&s, edit, path)
		default:
			edit.Value = a.value(&s, edit.Value, path, edit.Op == ir.Set || edit.Op == ir.Default)
		}
	}
	s.FindWrites()
	for i, w := range s.AllWrites {
		w.Verb, w.Undone = original.AllWrites[i].Verb, original.AllWrites[i].Undone
	}
	if s.KeepsGuard && original.Guarded && a.failsItsGuard(original) {
		a.refuse("%s computes what it writes to %s from what is there", s.Name(), s.TargetPath())
	}
	return &s
}

// rewrite takes an image rewrite for any function that a guard would pass.
func (a *abstraction) rewrite(s *model.Step, edit *ir.Edit, path ir.Path) {
	within, image := s.Scope(), ir.Read{Root: ir.VarObject, Path: path, Local: true}
	result := a.call(function{meaning: sample.Show(edit.Image), target: path}, within, []ir.Read{image})
	if result == nil || len(s.Edits) > 1 || a.group.selectsBy(path) {
		a.refuse("%s computes what it writes to %s", s.Name(), path)
		return
	}
	from, fields := route(within, image)
	s.When = append(s.When, ir.Expr{Source: celast.Print(from.Has(fields...))})
	*edit = ir.Edit{Op: ir.Set, Path: edit.Path, Value: ir.Value{Expr: ir.NewExpr(result)}}
	s.Guarded, s.KeepsGuard = true, true
}

// failsItsGuard looks for a value that the step alone changes twice. The group may
// hide that, and would then be proved only because the guard denies such requests.
func (a *abstraction) failsItsGuard(s *model.Step) bool {
	alone := &Group{KindScope: a.group.KindScope, Steps: []*model.Step{s}}
	c := NewOrderSearch(alone.Steps, [][]*model.Mutation{{s.Owner()}})
	c.Run(alone.Survey(alone.Steps, s.Pass.Operation, true).Space().Sample(SearchCases), SearchTrials)
	return len(c.Survivors()) == 0
}

// value puts a call in place of each computed part.
func (a *abstraction) value(s *model.Step, value ir.Value, path ir.Path, plain bool) ir.Value {
	switch {
	case value.Map != nil:
		fields := map[string]ir.Value{}
		for _, name := range slices.Sorted(maps.Keys(value.Map)) {
			fields[name] = a.value(s, value.Map[name], path.Join(ir.Segment{Field: name}), plain)
		}
		return ir.Value{Map: fields}
	case value.List != nil:
		items := make([]ir.Value, len(value.List))
		for i, item := range value.List {
			items[i] = a.value(s, item, path.Join(effects.EveryItem), plain && item.Map != nil)
		}
		return ir.Value{List: items}
	case !value.IsOpaque(), plain && a.linksCopy(value, path, s.Scope()):
		return value
	}
	schema := s.KindScope().SchemaAt(path)
	var result *celast.Node
	if a.keepsLinks && place.TypeOf(schema) == kube.Quantity && a.group.Has(obligation.Defaulting) {
		a.refuse("the cases do not cover every spelling of a quantity")
	}
	if plain && value.Expr != nil && schema != nil && sample.IsScalar(sample.NthValue(schema, 0)) && schema.Type != kube.Any && !a.group.selectsBy(path) {
		within := s.Scope()
		changing := lists.Filter(value.Expr.Reads, func(r ir.Read) bool { return r.Root == ir.VarObject && a.group.mayChange(r) })
		f := function{meaning: meaning(within, condition.SyntaxOf(value.Expr)), target: path, volatile: slices.ContainsFunc(value.Expr.Reads, model.IsVolatile)}
		f.mayBeZero = s.KindScope().DropsZero(path) && s.MayBeZero(value)
		result = a.call(f, within, changing)
		s.KeepsGuard = s.KeepsGuard || s.Guarded && slices.ContainsFunc(changing, func(r ir.Read) bool { return r.Path.Overlaps(path) })
	}
	if result == nil {
		a.refuse("%s computes what it writes to %s", s.Name(), path)
		return value
	}
	return ir.Value{Expr: ir.NewExpr(result)}
}

// call returns nil if what is read is not just some texts.
func (a *abstraction) call(f function, within condition.Scope, changing []ir.Read) *celast.Node {
	var arguments []*celast.Node
	for _, r := range changing {
		from, fields := route(within, r)
		schema := within.Of.SchemaAt(r.Path)
		if from == nil || place.TypeOf(schema) != kube.String || schema.Format != "" || len(schema.Enum) > 0 {
			return nil
		}
		if !slices.ContainsFunc(f.arguments, func(known ir.Path) bool { return known.String() == r.Path.String() }) {
			f.arguments, arguments = append(f.arguments, r.Path), append(arguments, from.FindOr(fields, celast.Literal(absentArgument)))
		}
	}
	if f.volatile {
		arguments = append(arguments, celast.Ident(ir.VarRequest).Select("userInfo", "username"))
	}
	number := slices.IndexFunc(a.functions, f.equals)
	if number < 0 {
		number, a.functions = len(a.functions), append(a.functions, f)
	}
	return call(number, arguments)
}

// route leads to what is read by fields alone. It starts from nil if none does.
func route(s condition.Scope, r ir.Read) (from *celast.Node, fields []string) {
	switch rest := r.Path[min(len(s.Each), len(r.Path)):]; {
	case r.Root != ir.VarObject || slices.Contains(r.Path, effects.AnyField):
	case place.FirstItem(r.Path) == 0:
		return celast.Ident(ir.VarObject), r.Path.Pattern()
	case r.Local && len(rest) > 0 && place.FirstItem(rest) == 0 && place.Covers(s.Each, r.Path, len(s.Each)):
		return celast.Ident(ir.VarItem), rest.Pattern()
	}
	return nil, nil
}

// meaning is the same for two expressions only if their value is.
func meaning(s condition.Scope, n *celast.Node) string {
	if n.Uses(ir.VarItem, ir.VarParent) {
		return celast.Print(n) + " in " + s.Each.String()
	}
	return celast.Print(n)
}

// selectsBy reports whether the place is a key by which items are selected or paired.
func (g *Group) selectsBy(path ir.Path) bool {
	for end, segment := range path {
		list := g.KindScope.SchemaAt(path[:end])
		if segment.Items != nil && end+1 < len(path) && list != nil && slices.Contains(list.Keys, path[end+1].Field) {
			return true
		}
	}
	return slices.ContainsFunc(g.Steps, func(s *model.Step) bool {
		return slices.ContainsFunc(s.Reads, func(r *model.Read) bool { return selectsBy(r, path) })
	})
}

func selectsBy(r *model.Read, path ir.Path) bool {
	if items := place.FinalItems(r.Path); items != nil && r.Shallow && r.Item == 0 {
		return slices.ContainsFunc(items.Where, func(key ir.Key) bool { return r.Path.Join(ir.Fields(key.Field...)...).Overlaps(path) })
	}
	return r.Item > 0 && r.Path.Overlaps(path)
}

func (a *abstraction) condition(r *model.Rule, expr *ir.Expr, within condition.Scope) *ir.Expr {
	if expr == nil {
		return nil
	}
	syntax := condition.SyntaxOf(expr)
	tests, others := within.Tests(syntax)
	others = lists.Filter(others, func(term *celast.Node) bool { return !a.linksComparison(term, within) })
	for _, t := range tests {
		if !isEnumerable(t.Lookup) {
			a.refuse("%s tests %s.%s", r.Owner.Name, t.Root, t.Path)
		}
	}
	if len(others) == 0 {
		return expr
	}
	rewritten := celast.Rewrite(syntax, func(term *celast.Node, _ celast.Bound) *celast.Node {
		if !slices.Contains(others, term) {
			return nil
		}
		result := a.unknown(term, within, a.changingReads(term, within, expr))
		if result == nil {
			a.refuse("a condition of %s depends on what these steps write, and is not a comparison with constants", r.Owner.Name)
		}
		return cmp.Or(result, term)
	})
	return ir.NewExpr(rewritten)
}

func isEnumerable(at condition.Lookup) bool {
	return at.Root != ir.VarRequest || place.IsNamespaceName(at.Root, at.Path) || place.SameLists(at.Path, ir.Fields("operation"))
}

// changingReads returns what a term reads that may differ in another pass, or on UPDATE.
func (a *abstraction) changingReads(term *celast.Node, within condition.Scope, whole *ir.Expr) []ir.Read {
	mentioned := within.Lookups(term)
	return lists.Filter(whole.Reads, func(r ir.Read) bool {
		inTerm := slices.ContainsFunc(mentioned, func(at condition.Lookup) bool { return at.Root == r.Root && at.Path.Overlaps(r.Path) })
		if r.Root == ir.VarRequest {
			return inTerm && model.IsVolatile(r)
		}
		return inTerm && r.Root != ir.VarNamespace && a.group.mayChange(r)
	})
}

func (g *Group) mayChange(r ir.Read) bool {
	changes := func(w *model.Write) bool {
		// Work inside the items of a list leaves their number alone.
		return w.Path.Overlaps(r.Path) && (!r.Shallow || place.FinalItems(r.Path) == nil || len(w.Path) <= len(r.Path))
	}
	return slices.ContainsFunc(g.Steps, func(s *model.Step) bool { return slices.ContainsFunc(s.AllWrites, changes) }) ||
		slices.ContainsFunc(g.Obligations, func(d *obligation.Obligation) bool { return d.Kind == obligation.Defaulting && d.At.Overlaps(r.Path) })
}

// unknown returns a call that stands in for the term, or nil.
func (a *abstraction) unknown(term *celast.Node, within condition.Scope, changing []ir.Read) *celast.Node {
	var opposite *celast.Node
	switch {
	case term.IsCall(operators.LogicalNot):
		opposite = term.Args[0]
	case term.IsCall(operators.NotEquals):
		opposite = celast.Not(term)
	default:
		return a.call(function{meaning: meaning(within, term)}, within, changing)
	}
	if result := a.unknown(opposite, within, changing); result != nil {
		return celast.Not(result)
	}
	return nil
}

// requireFinite looks at all of a step but its conditions.
func (a *abstraction) requireFinite(s *model.Step) {
	for _, r := range s.Reads {
		if r.Use == effects.ForPosition && len(r.Writers()) > 0 {
			a.refuse("the items of %s have no keys by which to compare them on UPDATE", place.ParentOf(r.Path))
		}
		if r.IsByIndex() {
			a.refuse("%s finds an item of %s by its index", s.Name(), place.ParentOf(r.Path))
		}
		// The cases have one item for each selector, and none that is about to be selected.
		for _, w := range r.Writers() {
			if r.Item > 0 && slices.Contains(a.group.Steps, w.Step) {
				a.refuse("%s writes %s, by which %s finds its items", w.Step.Name(), w.Path, s.Name())
			}
		}
	}
	// Nor do they have the other items that would move one to another position.
	for _, w := range lists.Filter(s.AllWrites, (*model.Write).Restores) {
		for _, other := range s.Pass.WritesAt(w.Path) {
			unordered := other.Step != s && !other.Step.Precedes(s) && !s.Precedes(other.Step)
			if unordered && other.Restores() && model.PairDifferently(w, other) && slices.Contains(a.group.Steps, other.Step) && !model.Exclusive(s, other.Step) {
				a.refuse("on UPDATE, one of %s and %s finds the stored item by its key and the other by its position", s.Name(), other.Step.Name())
			}
		}
	}
	if len(a.group.derivedDefaults(s)) > 0 {
		a.refuse("the API server derives a default there from other fields")
	}
}
