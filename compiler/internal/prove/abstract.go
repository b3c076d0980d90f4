package prove

import (
	"fmt"
	"maps"
	"slices"

	"github.com/google/cel-go/common/operators"

	"admitc.dev/admitc/compiler/celast"
	"admitc.dev/admitc/compiler/kube"
	"admitc.dev/admitc/compiler/runtime/ir"
)

// abstraction rewrites a knot so that all its conditions are tests. A term that
// is no test, but reads nothing that the knot writes, may be true or false: it
// becomes a test for a made-up option of the request.
type abstraction struct {
	*prover
	knot     *knot
	steps    []*step
	terms    []string
	inputs   []input
	obstacle string
}

// abstract gives the steps to enumerate, or else the obstacle to that.
func (p *prover) abstract(k *knot) *abstraction {
	a := &abstraction{prover: p, knot: k}
	if k.has(shapeClash, volatile) {
		a.refuse("that is not a matter of cases")
	}
	rules := map[*rule]*rule{}
	for _, s := range k.steps {
		if rules[s.rule] == nil {
			rules[s.rule] = a.rule(s.rule)
		}
		a.steps = append(a.steps, a.step(s, rules[s.rule]))
		a.requireFinite(s)
	}
	return a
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
	s.Edits, s.writes = slices.Clone(s.Edits), nil
	for i := range s.Edits {
		edit := &s.Edits[i]
		path := s.Each.Join(edit.Path...)
		if edit.Image != nil || len(ir.Edit{Path: edit.Path}.Exprs()) > 0 {
			a.refuse("%s computes what it writes to %s", s.name(), path)
		}
		edit.Value = a.value(&s, edit.Value, path, edit.Op == ir.Set || edit.Op == ir.Default)
		s.addWrites(edit)
	}
	for i, w := range s.writes {
		w.undone = original.writes[i].undone
	}
	return &s
}

// value puts an option of the request in place of each computed part. It takes
// each value that the knot tells apart there, and one of its own.
func (a *abstraction) value(s *step, value ir.Value, path ir.Path, plain bool) ir.Value {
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
			items[i] = a.value(s, item, path.Join(everyItem), plain && item.Map != nil)
		}
		return ir.Value{List: items}
	case !isOpaque(value):
		return value
	}
	schema := s.pass.world.schemaAt(path)
	changes := func(r ir.Read) bool { return r.Root == ir.VarObject && a.knot.mayChange(r.Path) }
	if !plain || value.Expr == nil || schema == nil || !isScalar(nthValue(schema, 0)) || schema.Type == kube.Any ||
		slices.ContainsFunc(value.Expr.Reads, changes) || a.knot.selectsBy(path) {
		a.refuse("%s computes what it writes to %s", s.name(), path)
		return value
	}
	name := a.option(value.Expr.Source + " in " + s.Each.String())
	a.inputs = append(a.inputs, input{option: name, path: path, own: nthValue(schema, 1000+len(a.inputs))})
	return ir.Value{Expr: &ir.Expr{Source: celast.Print(celast.Ident(ir.VarRequest).Select("options", name))}}
}

// input is a computed value that the knot's own writes cannot change.
type input struct {
	option string
	path   ir.Path
	own    any
}

// selectsBy reports whether the place is a key of some selector.
func (k *knot) selectsBy(path ir.Path) bool {
	return slices.ContainsFunc(k.steps, func(s *step) bool {
		return slices.ContainsFunc(s.reads, func(r *read) bool {
			return (r.below > 0 || finalItems(r.Path) != nil && r.Shallow) && overlap(r.Path, path)
		})
	})
}

func (a *abstraction) option(meaning string) string {
	if !slices.Contains(a.terms, meaning) {
		a.terms = append(a.terms, meaning)
	}
	return fmt.Sprint("term", slices.Index(a.terms, meaning))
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
	return celast.Ident(ir.VarRequest).Has("options", a.option("whether "+text))
}

// requireFinite looks at all of a step but its conditions.
func (a *abstraction) requireFinite(s *step) {
	for _, r := range s.reads {
		if r.use == forPairing && len(r.writers()) > 0 {
			a.refuse("the items of %s have no keys by which to compare them on UPDATE", parentOf(r.Path))
		}
	}
	if len(a.knot.derivedDefaults(s)) > 0 {
		a.refuse("the API server derives a default there from other fields")
	}
}
