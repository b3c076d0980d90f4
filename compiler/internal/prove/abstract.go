package prove

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/google/cel-go/common/operators"

	"admitc.dev/admitc/compiler/celast"
	"admitc.dev/admitc/compiler/kube"
	"admitc.dev/admitc/compiler/runtime/ir"
)

// abstraction rewrites a knot so that it has finitely many cases: each term that
// is no test, and each computed value, becomes a call of an unknown function.
type abstraction struct {
	*prover
	knot      *knot
	steps     []*step
	functions []function
	obstacle  string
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
		s.Stored = &ir.Expr{Source: celast.Print(a.unknown(a.parse(s.Stored), within, nil))}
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
		switch {
		case len(ir.Edit{Path: edit.Path}.Exprs()) > 0:
			a.refuse("%s computes what it writes to %s", s.name(), path)
		case edit.Image != nil:
			a.rewrite(&s, edit, path)
		default:
			edit.Value = a.value(&s, edit.Value, path, edit.Op == ir.Set || edit.Op == ir.Default)
		}
		s.addWrites(edit)
	}
	for i, w := range s.writes {
		w.verb, w.undone = original.writes[i].verb, original.writes[i].undone
	}
	if s.keepsGuard && original.Guarded && a.failsItsGuard(original) {
		a.refuse("%s computes what it writes to %s from what is there", s.name(), s.target())
	}
	return &s
}

// rewrite takes an image rewrite for any function that a guard would pass.
func (a *abstraction) rewrite(s *step, edit *ir.Edit, path ir.Path) {
	within, image := scope{world: s.pass.world, each: s.Each}, ir.Read{Root: ir.VarObject, Path: path, Local: true}
	result := a.call(function{meaning: show(edit.Image), target: path}, within, []ir.Read{image})
	if result == nil || len(s.Edits) > 1 || a.knot.selectsBy(path) {
		a.refuse("%s computes what it writes to %s", s.name(), path)
		return
	}
	from, fields := within.route(image)
	s.When = append(s.When, ir.Expr{Source: celast.Print(from.Has(fields...))})
	*edit = ir.Edit{Op: ir.Set, Path: edit.Path, Value: ir.Value{Expr: &ir.Expr{Source: celast.Print(result)}}}
	s.Guarded, s.keepsGuard = true, true
}

// failsItsGuard looks for a value that the step alone changes twice. The knot may
// hide that, and would then be proved only because the guard denies such requests.
func (a *abstraction) failsItsGuard(s *step) bool {
	alone := &knot{world: a.knot.world, steps: []*step{s}}
	c := newContest(alone.steps, [][]*mutation{{s.mutation()}})
	c.run(a.survey(alone, alone.steps, s.pass.operation, true).space().sample(searchCases), searchTrials)
	return len(c.survivors()) == 0
}

// value puts a call in place of each computed part.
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
	var result *celast.Node
	if plain && value.Expr != nil && schema != nil && isScalar(nthValue(schema, 0)) && schema.Type != kube.Any && !a.knot.selectsBy(path) {
		within := scope{world: s.pass.world, each: s.Each}
		changing := filter(value.Expr.Reads, func(r ir.Read) bool { return r.Root == ir.VarObject && a.knot.mayChange(r) })
		f := function{meaning: within.meaning(a.parse(value.Expr)), target: path, volatile: slices.ContainsFunc(value.Expr.Reads, isVolatile)}
		result = a.call(f, within, changing)
		s.keepsGuard = s.keepsGuard || s.Guarded && slices.ContainsFunc(changing, func(r ir.Read) bool { return overlap(r.Path, path) })
	}
	if result == nil {
		a.refuse("%s computes what it writes to %s", s.name(), path)
		return value
	}
	return ir.Value{Expr: &ir.Expr{Source: celast.Print(result)}}
}

// call returns nil if what is read is not just some texts.
func (a *abstraction) call(f function, within scope, changing []ir.Read) *celast.Node {
	var arguments []*celast.Node
	for _, r := range changing {
		from, fields := within.route(r)
		schema := within.world.schemaAt(r.Path)
		if from == nil || typeOf(schema) != kube.String || schema.Format != "" || len(schema.Enum) > 0 {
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
func (s scope) route(r ir.Read) (from *celast.Node, fields []string) {
	switch rest := r.Path[min(len(s.each), len(r.Path)):]; {
	case r.Root != ir.VarObject || slices.Contains(r.Path, anyField):
	case firstItem(r.Path) == 0:
		return celast.Ident(ir.VarObject), r.Path.Pattern()
	case r.Local && len(rest) > 0 && firstItem(rest) == 0 && covers(s.each, r.Path, len(s.each)):
		return celast.Ident(ir.VarItem), rest.Pattern()
	}
	return nil, nil
}

// meaning is the same for two expressions only if their value is.
func (s scope) meaning(n *celast.Node) string {
	if n.Uses(ir.VarItem, ir.VarParent) {
		return celast.Print(n) + " in " + s.each.String()
	}
	return celast.Print(n)
}

// selectsBy reports whether the place is a key by which items are selected or paired.
func (k *knot) selectsBy(path ir.Path) bool {
	for end, segment := range path {
		list := k.world.schemaAt(path[:end])
		if segment.Items != nil && end+1 < len(path) && list != nil && slices.Contains(list.Keys, path[end+1].Field) {
			return true
		}
	}
	return slices.ContainsFunc(k.steps, func(s *step) bool {
		return slices.ContainsFunc(s.reads, func(r *read) bool { return r.selectsBy(path) })
	})
}

func (r *read) selectsBy(path ir.Path) bool {
	if items := finalItems(r.Path); items != nil && r.Shallow && r.below == 0 {
		return slices.ContainsFunc(items.Where, func(key ir.Key) bool { return overlap(r.Path.Join(ir.Fields(key.Field...)...), path) })
	}
	return r.below > 0 && overlap(r.Path, path)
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
		result := a.unknown(term, within, a.changingReads(term, within, expr))
		if result == nil {
			a.refuse("a condition of %s depends on what these steps write, and is not a comparison with constants", r.mutation.Name)
		}
		return cmp.Or(result, term)
	})
	return &ir.Expr{Source: celast.Print(rewritten)}
}

func isEnumerable(at lookup) bool {
	return at.root != ir.VarRequest || isNamespaceName(at.root, at.path) || sameLists(at.path, ir.Fields("operation"))
}

// changingReads returns what a term reads that may differ in another pass, or on UPDATE.
func (a *abstraction) changingReads(term *celast.Node, within scope, whole *ir.Expr) []ir.Read {
	mentioned := within.lookups(term)
	return filter(whole.Reads, func(r ir.Read) bool {
		inTerm := slices.ContainsFunc(mentioned, func(at lookup) bool { return at.root == r.Root && overlap(at.path, r.Path) })
		if r.Root == ir.VarRequest {
			return inTerm && isVolatile(r)
		}
		return inTerm && r.Root != ir.VarNamespace && a.knot.mayChange(r)
	})
}

func (k *knot) mayChange(r ir.Read) bool {
	changes := func(w *write) bool {
		// Work inside the items of a list leaves their number alone.
		return overlap(w.path, r.Path) && (!r.Shallow || finalItems(r.Path) == nil || len(w.path) <= len(r.Path))
	}
	return slices.ContainsFunc(k.steps, func(s *step) bool { return slices.ContainsFunc(s.writes, changes) }) ||
		slices.ContainsFunc(k.doubts, func(d *doubt) bool { return d.trouble == serverChanges && overlap(d.at, r.Path) })
}

// unknown returns a call that stands in for the term, or nil.
func (a *abstraction) unknown(term *celast.Node, within scope, changing []ir.Read) *celast.Node {
	var opposite *celast.Node
	switch {
	case term.IsCall(operators.LogicalNot):
		opposite = term.Args[0]
	case term.IsCall(operators.NotEquals):
		opposite = celast.Not(term)
	default:
		return a.call(function{meaning: within.meaning(term)}, within, changing)
	}
	if result := a.unknown(opposite, within, changing); result != nil {
		return celast.Not(result)
	}
	return nil
}

// requireFinite looks at all of a step but its conditions.
func (a *abstraction) requireFinite(s *step) {
	for _, r := range s.reads {
		if r.use == forPairing && len(r.writers()) > 0 {
			a.refuse("the items of %s have no keys by which to compare them on UPDATE", parentOf(r.Path))
		}
		// The cases have one item for each selector, and none that is about to be selected.
		for _, w := range r.writers() {
			if r.below > 0 && slices.Contains(a.knot.steps, w.step) {
				a.refuse("%s writes %s, by which %s finds its items", w.step.name(), w.path, s.name())
			}
		}
	}
	// Nor do they have the other items that would move one to another position.
	for _, w := range filter(s.writes, (*write).restores) {
		for _, other := range s.pass.writes.overlapping(w.path) {
			unordered := other.step != s && !other.step.precedes(s) && !s.precedes(other.step)
			if unordered && other.restores() && pairDifferently(w, other) && slices.Contains(a.knot.steps, other.step) && !exclusive(s, other.step) {
				a.refuse("on UPDATE, one of %s and %s finds the stored item by its key and the other by its position", s.name(), other.step.name())
			}
		}
	}
	if len(a.knot.derivedDefaults(s)) > 0 {
		a.refuse("the API server derives a default there from other fields")
	}
}
