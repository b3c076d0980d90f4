package prove

import (
	"fmt"
	"reflect"
	"slices"

	"github.com/google/cel-go/common/operators"

	"admitc.dev/admitc/compiler/celast"
	"admitc.dev/admitc/compiler/runtime/ir"
)

// needsTrying reports whether the operation has cases of its own. An UPDATE has
// none where it does what CREATE does, or nothing. Nor has one that only restores
// immutable fields, unless it could tell several orders apart: the server admits
// it only if those fields end up as they are stored.
func (k *knot) needsTrying(operation ir.Operation, orders int) bool {
	if operation == ir.Create {
		return len(k.stepsOf(ir.Create)) > 0
	}
	onUpdate := func(s *step) bool { return s.pass.operation == ir.Update }
	if !slices.ContainsFunc(k.doubts, func(d *doubt) bool { return slices.ContainsFunc(d.steps, onUpdate) }) {
		return false
	}
	return k.has(hiddenChange) || slices.ContainsFunc(k.updatesByState(), func(steps []*step) bool {
		return !k.mirrorsCreate(steps) && (orders > 1 || slices.ContainsFunc(steps, (*step).writesMutable))
	})
}

func (k *knot) stepsOf(operation ir.Operation) []*step {
	steps := filter(k.steps, func(s *step) bool { return s.pass.operation == operation })
	slices.SortFunc(steps, byID)
	return steps
}

// updatesByState returns the steps of UPDATE for each state of the stored object.
func (k *knot) updatesByState() [][]*step {
	all := k.stepsOf(ir.Update)
	var states []string
	for _, s := range all {
		if s.Stored != nil && !slices.Contains(states, s.Stored.Source) {
			states = append(states, s.Stored.Source)
		}
	}
	if len(states) != 2 { // a state and its negation
		return [][]*step{all}
	}
	return [][]*step{
		filter(all, func(s *step) bool { return s.Stored == nil || s.Stored.Source == states[0] }),
		filter(all, func(s *step) bool { return s.Stored == nil || s.Stored.Source == states[1] }),
	}
}

func (k *knot) mirrorsCreate(update []*step) bool {
	return slices.EqualFunc(k.stepsOf(ir.Create), update, func(created, s *step) bool {
		bare := *s.Step
		bare.Gate, bare.Stored = "", nil
		return s.rule == created.rule && s.Gate == update[0].Gate && s.Gate != ir.TargetChanged &&
			!s.rule.Match.OldLabelsToo && reflect.DeepEqual(bare, *created.Step)
	})
}

func (s *step) writesMutable() bool {
	return slices.ContainsFunc(s.writes, func(w *write) bool {
		return !w.restores() || s.Stored == nil && !s.pass.world.kind.Mutability(w.path.Pattern()).Immutable
	})
}

// abstraction rewrites a knot so that all its conditions are tests. A term that
// is no test, but reads nothing that the knot writes, may be true or false: it
// becomes a test for a made-up option of the request.
type abstraction struct {
	*prover
	knot     *knot
	terms    []string
	obstacle string
}

// abstract returns the steps to enumerate, or else why the knot's cases are not finite.
func (p *prover) abstract(k *knot) ([]*step, string) {
	a := &abstraction{prover: p, knot: k}
	if k.has(shapeClash, volatile) {
		return nil, "that is not a matter of cases"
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
	s.When, s.Excuses = slices.Clone(s.When), slices.Clone(s.Excuses)
	if s.Stored != nil {
		s.Stored = &ir.Expr{Source: celast.Print(a.unknown(a.parse(s.Stored), within))}
	}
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
		return a.unknown(term, within)
	})
	return &ir.Expr{Source: celast.Print(rewritten)}
}

func isEnumerable(at lookup) bool {
	return at.root != ir.VarRequest || isNamespaceName(at.root, at.path) || sameLists(at.path, ir.Fields("operation"))
}

// isInput reports whether a term has the same value in every pass, and on UPDATE.
func (a *abstraction) isInput(term *celast.Node, within scope, whole *ir.Expr) bool {
	mentioned := within.lookups(term)
	return !slices.ContainsFunc(whole.Reads, func(r ir.Read) bool {
		inTerm := slices.ContainsFunc(mentioned, func(at lookup) bool { return at.root == r.Root && overlap(at.path, r.Path) })
		if r.Root == ir.VarRequest {
			return inTerm && (&read{Read: r}).isVolatile()
		}
		return inTerm && r.Root != ir.VarNamespace && a.knot.mayChange(r.Path)
	})
}

func (k *knot) mayChange(path ir.Path) bool {
	return k.has(serverChanges) || slices.ContainsFunc(k.steps, func(s *step) bool { return s.writesAt(path) })
}

// unknown returns a test that stands in for the term.
func (a *abstraction) unknown(term *celast.Node, within scope) *celast.Node {
	switch {
	case term.IsCall(operators.LogicalNot):
		return celast.Not(a.unknown(term.Args[0], within))
	case term.IsCall(operators.NotEquals):
		return celast.Not(a.unknown(celast.Not(term), within))
	}
	text := celast.Print(term)
	if term.Uses(ir.VarItem, ir.VarParent) {
		text += " in " + within.each.String()
	}
	if !slices.Contains(a.terms, text) {
		a.terms = append(a.terms, text)
	}
	return celast.Ident(ir.VarRequest).Has("options", fmt.Sprint("term", slices.Index(a.terms, text)))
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
