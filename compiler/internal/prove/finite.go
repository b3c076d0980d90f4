package prove

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"admitc.dev/admitc/compiler/celast"
	"admitc.dev/admitc/compiler/runtime/ir"
)

// operations returns those that must be tried. An UPDATE that does what CREATE
// does, or else nothing, adds no case.
func (k *knot) operations() []ir.Operation {
	var operations []ir.Operation
	if slices.ContainsFunc(k.steps, func(s *step) bool { return s.pass.operation == ir.Create }) {
		operations = append(operations, ir.Create)
	}
	onUpdate := func(s *step) bool { return s.pass.operation == ir.Update }
	doubted := slices.ContainsFunc(k.doubts, func(d *doubt) bool { return slices.ContainsFunc(d.steps, onUpdate) })
	if doubted && (k.has(hiddenChange) || !k.updateMirrorsCreate()) {
		operations = append(operations, ir.Update)
	}
	return operations
}

func (k *knot) updateMirrorsCreate() bool {
	var create, update []ir.Step
	gates := map[ir.Gate]bool{}
	for _, s := range slices.SortedFunc(slices.Values(k.steps), byID) {
		ungated := *s.Step
		ungated.Gate = ""
		if s.pass.operation == ir.Create {
			create = append(create, ungated)
		} else if update, gates[s.Gate] = append(update, ungated), true; s.rule.Match.OldLabelsToo {
			return false
		}
	}
	return len(gates) == 1 && !gates[ir.TargetChanged] && reflect.DeepEqual(create, update)
}

// abstraction rewrites a knot so that all its conditions are tests. A term that
// is no test, but reads nothing that the knot writes, may be true or false: it
// becomes a test for a label of its own on the namespace.
type abstraction struct {
	*prover
	knot     *knot
	terms    []string
	obstacle string
}

// abstract returns the steps to enumerate, or else why the knot's cases are not finite.
func (p *prover) abstract(k *knot) ([]*step, string) {
	a := &abstraction{prover: p, knot: k}
	if k.has(shapeClash) {
		return nil, "they disagree on its shape"
	}
	rules := map[*rule]*rule{}
	steps := make([]*step, len(k.steps))
	for i, s := range k.steps {
		if rules[s.rule] == nil {
			rules[s.rule] = a.rule(s.rule)
		}
		steps[i] = a.step(s, rules[s.rule])
		a.requireFinite(s)
	}
	return steps, a.obstacle
}

func (a *abstraction) refuse(format string, args ...any) {
	if a.obstacle == "" {
		a.obstacle = fmt.Sprintf(format, args...)
	}
}

func (a *abstraction) rule(original *rule) *rule {
	r, rewritten := *original, *original.Rule
	r.Rule, rewritten.Exceptions = &rewritten, slices.Clone(rewritten.Exceptions)
	a.match(&r, &rewritten.Match)
	for i := range rewritten.Exceptions {
		a.match(&r, &rewritten.Exceptions[i].Match)
	}
	return &r
}

func (a *abstraction) match(r *rule, match *ir.Match) {
	within := scope{world: r.world}
	match.When, match.WhenStored = a.condition(r, match.When, within), a.condition(r, match.WhenStored, within)
	for _, glob := range slices.Concat(match.Names, match.Namespaces, match.ExcludeNamespaces) {
		if text, anyPrefix, anySuffix := glob.Split(); anyPrefix && anySuffix && text != "" {
			a.refuse("%s matches on %s, which has a * at both ends", r.mutation.Name, glob)
		}
	}
}

func (a *abstraction) step(original *step, r *rule) *step {
	s, rewritten := *original, *original.Step
	s.Step, s.rule = &rewritten, r
	within := scope{world: r.world, each: s.Each}
	s.Stored, s.When, s.Excuses = a.condition(r, s.Stored, within), slices.Clone(s.When), slices.Clone(s.Excuses)
	for i := range s.When {
		s.When[i] = *a.condition(r, &s.When[i], within)
	}
	for i := range s.Excuses {
		s.Excuses[i].Items = *a.condition(r, &s.Excuses[i].Items, within)
	}
	return &s
}

func (a *abstraction) condition(r *rule, expr *ir.Expr, within scope) *ir.Expr {
	if expr == nil {
		return nil
	}
	tests, others := within.tests(a.parse(expr))
	for _, t := range tests {
		if !isEnumerable(t.lookup) {
			a.refuse("%s tests %s.%s", r.mutation.Name, t.root, t.path)
		}
	}
	if len(others) == 0 {
		return expr
	}
	rewritten := celast.Rewrite(a.parse(expr), func(term *celast.Node, _ celast.Bound) *celast.Node {
		if !slices.Contains(others, term) {
			return nil
		}
		if !a.isInput(term, within, expr) {
			a.refuse("%s has the condition %s, which is not a comparison with constants", r.mutation.Name, term)
		}
		return celast.Ident(ir.VarNamespace).Has("metadata", "labels", a.labelFor(term, within))
	})
	return &ir.Expr{Source: celast.Print(rewritten)}
}

func isEnumerable(at lookup) bool {
	return at.root != ir.VarRequest || isNamespaceName(at.root, at.path) || sameLists(at.path, ir.Fields("operation"))
}

// isInput reports whether a term has the same value in every pass, and on UPDATE.
func (a *abstraction) isInput(term *celast.Node, within scope, whole *ir.Expr) bool {
	var mentioned []lookup
	term.Walk(func(part *celast.Node) bool {
		at, ok := within.lookup(part)
		if ok {
			mentioned = append(mentioned, at)
		}
		return !ok
	})
	return !slices.ContainsFunc(whole.Reads, func(r ir.Read) bool {
		inTerm := slices.ContainsFunc(mentioned, func(at lookup) bool { return at.root == r.Root && overlap(at.path, r.Path) })
		return inTerm && ((&read{Read: r}).isVolatile() || r.Root == ir.VarObject && a.knot.mayChange(r.Path))
	})
}

func (k *knot) mayChange(path ir.Path) bool {
	return k.has(serverChanges) || slices.ContainsFunc(k.steps, func(s *step) bool { return s.writesAt(path) })
}

const termLabel = "admitc.dev/term-"

func (a *abstraction) labelFor(term *celast.Node, within scope) string {
	text := celast.Print(term)
	if term.Uses(ir.VarItem, ir.VarParent) {
		text += " in " + strings.Join(within.each.Pattern(), ".")
	}
	if !slices.Contains(a.terms, text) {
		a.terms = append(a.terms, text)
	}
	return fmt.Sprint(termLabel, slices.Index(a.terms, text))
}

// requireFinite looks at all of a step but its conditions.
func (a *abstraction) requireFinite(s *step) {
	for _, w := range s.writes {
		if w.verb == rewrites || len(w.edit.Exprs()) > 0 {
			a.refuse("%s computes what it writes to %s", s.name(), w.path)
		}
	}
	for _, r := range s.reads {
		if r.use == forPairing && len(r.writers()) > 0 {
			a.refuse("the items of %s have no keys by which to compare them on UPDATE", parentOf(r.Path))
		}
	}
	if len(a.knot.derivedDefaults(s)) > 0 {
		a.refuse("the API server derives a default there from other fields")
	}
}
