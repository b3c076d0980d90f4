package rego

import (
	"cmp"
	"slices"

	"admitc.dev/admitc/compiler/internal/frontend/rego/expr"
)

// exists tests whether p has a result.
func (t *translator) exists(p plan) *expr.Node { return t.renderExists(factor(only[result](p))) }

func (t *translator) renderExists(p plan) *expr.Node {
	t.step()
	switch p := p.(type) {
	case result:
		return expr.True
	case guard:
		return expr.And(p.condition, t.renderExists(p.body))
	case share:
		return p.node.SharedIn(t.renderExists(p.body))
	case loop:
		return t.existsIn(p.iteration, t.renderExists(p.body))
	}
	var terms []*expr.Node
	for _, branch := range branches(p) {
		terms = append(terms, t.renderExists(branch))
	}
	return expr.Or(terms...)
}

func (t *translator) existsIn(it *iteration, condition *expr.Node) *expr.Node {
	// A search for one key of a map needs no loop.
	for _, term := range condition.Conjuncts() {
		subject, literals := term.Choices()
		if subject == nil || !subject.Same(it.key) || len(literals) > 1 {
			continue
		}
		if key, ok := asText(scalar(literals[0])); ok {
			found := condition.Replace(it.item, it.over.Field(key)).Replace(it.key, literals[0])
			return expr.And(it.is(expr.Object), it.over.Has(key), found)
		}
	}
	unordered := *it
	unordered.sorted = false
	over, v, bodies := t.bind(&unordered, condition)
	return over.Any(v, bodies[0])
}

func (it *iteration) is(kind expr.Kinds) *expr.Node {
	if it.kinds == kind || it.kinds&kind == 0 {
		return expr.Bool(it.kinds == kind)
	}
	return it.over.Is(kind)
}

// bind picks what a macro, which has one variable, runs over: the items, or the keys if the bodies read them. The
// first body is a condition for the others.
func (t *translator) bind(it *iteration, bodies ...*expr.Node) (over, v *expr.Node, bound []*expr.Node) {
	keys := it.over
	if it.sorted {
		keys = t.sorted(keysOf(it.over))
	}
	if !slices.ContainsFunc(bodies, func(body *expr.Node) bool { return body.Reads(it.key) }) {
		values := keys.Map("key", it.over.Index)
		return expr.If(it.is(expr.Array), it.over, expr.If(it.is(expr.Object), values, expr.List())).Named(it.over.Name()), it.item, bodies
	}
	indexes := expr.List()
	if (*expr.Facts)(nil).Assume(bodies[0]).Kinds(it.key)&expr.Number != 0 {
		indexes = expr.If(it.is(expr.Array), t.indexes(it.over), indexes)
	}
	for _, body := range bodies {
		bound = append(bound, body.Replace(it.item, it.over.Index(it.key)))
	}
	return expr.If(it.is(expr.Object), keys, indexes).Named(it.over.Name() + "_keys"), it.key, bound
}

func keysOf(object *expr.Node) *expr.Node {
	return object.Map("key", func(key *expr.Node) *expr.Node { return key })
}

// built returns p with each result as CEL, and the shape of them all.
func (t *translator) built(p plan) (plan, shape) {
	var joined shape
	p = t.detached(func() plan {
		return t.graft(only[result](p), func(v value) plan {
			d := t.build(v)
			joined = joined.join(d.shape)
			return result{d}
		})
	})
	return p, joined
}

// collect lists p's results, as an array or a set.
func (t *translator) collect(p plan, kind expr.Kinds) dynamic {
	p, item := t.built(p)
	list := dynamic{shape: shape{kinds: kind, item: &item}}
	if kind == set {
		p = factor(p)
	} else {
		for _, path := range paths(p) {
			for _, it := range path.loops {
				list.inexact = append(list.inexact, it.inexact...)
			}
		}
	}
	list.node = lister{translator: t, flatten: t.flatten, unordered: kind == set}.list(p)
	return list
}

// A lister renders a plan, whose results are built, as a list.
type lister struct {
	*translator
	flatten   func(lists *expr.Node) *expr.Node
	unordered bool // order and repeats do not matter
	// name, if set, makes a variable of each outermost loop, so that each has a cost budget of its own.
	name string
}

func (l lister) list(p plan) *expr.Node {
	l.step()
	switch p := p.(type) {
	case result:
		return expr.List(p.value.(dynamic).node)
	case guard:
		return expr.If(p.condition, l.list(p.body), expr.List())
	case share:
		return p.node.SharedIn(l.list(p.body))
	case loop:
		list := l.listLoop(p)
		return list.Named(cmp.Or(l.name, list.Name()))
	}
	var lists []*expr.Node
	for _, branch := range l.merged(branches(p)) {
		lists = append(lists, l.list(branch))
	}
	return expr.Append(lists...)
}

func (l lister) listLoop(p loop) *expr.Node {
	parts := l.merged(branches(p.body))
	if len(parts) == 1 && atMostOne(parts[0]) {
		over, v, bodies := l.bind(p.iteration, l.renderExists(parts[0]), l.first(parts[0]))
		if bodies[0].Same(expr.True) && bodies[1].Same(p.item) {
			return over
		}
		return over.Select(v, bodies[0], bodies[1])
	}
	over, v, bodies := l.bind(p.iteration, l.renderExists(p.body), l.list(p.body))
	return l.flatten(over.Select(v, expr.True, bodies[1]))
}

// merged joins the branches that differ only in their guards. An unrolled loop leaves many of those.
func (l lister) merged(plans []plan) []plan {
	if !l.unordered {
		return plans
	}
	var merged []plan
	index := map[expr.ID]int{}
	for _, p := range plans {
		p = l.tidied(p)
		if !atMostOne(p) {
			merged = append(merged, p)
			continue
		}
		outcome := l.first(p)
		if i, ok := index[outcome.ID()]; ok {
			merged[i] = guard{expr.Or(l.renderExists(merged[i]), l.renderExists(p)), result{dynamic{node: outcome}}}
			continue
		}
		index[outcome.ID()] = len(merged)
		merged = append(merged, p)
	}
	return merged
}

// tidied merges the branches under p's guards, and turns a loop whose result does not depend on it into a guard.
func (l lister) tidied(p plan) plan {
	if bodyOf(p) == nil {
		return p
	}
	body := either(l.merged(branches(bodyOf(p)))...)
	if p, ok := p.(loop); ok && atMostOne(body) {
		if outcome := l.first(body); !outcome.Reads(p.item) && !outcome.Reads(p.key) {
			return guard{l.existsIn(p.iteration, l.renderExists(body)), result{dynamic{node: outcome}}}
		}
	}
	return wrap(p, body)
}

func atMostOne(p plan) bool {
	switch p.(type) {
	case guard, share:
		return atMostOne(bodyOf(p))
	case result:
		return true
	}
	return false
}

// first returns the first result of a built plan that has no loops, and is known to have a result.
func (t *translator) first(p plan) *expr.Node {
	switch p := p.(type) {
	case result:
		return p.value.(dynamic).node
	case guard:
		return t.first(p.body)
	case share:
		return p.node.SharedIn(t.first(p.body))
	}
	all := branches(p)
	if table := t.table(all); table != nil {
		return table
	}
	chosen := t.first(all[len(all)-1])
	for _, branch := range slices.Backward(all[:len(all)-1]) {
		chosen = expr.If(t.renderExists(branch), t.first(branch), chosen)
	}
	return chosen
}

// table returns a lookup in a map if the branches pick constants by the value of one string, or else nil.
func (t *translator) table(all []plan) *expr.Node {
	var subject *expr.Node
	var keys []string
	var values []*expr.Node
	for _, branch := range all {
		tested, literals := t.renderExists(branch).Choices()
		if tested == nil || subject != nil && !tested.Same(subject) || !atMostOne(branch) {
			return nil
		}
		outcome := t.first(branch)
		for _, literal := range literals {
			key, ok := asText(scalar(literal))
			if !ok || !outcome.IsConstant() || slices.Contains(keys, key) {
				return nil
			}
			subject, keys, values = tested, append(keys, key), append(values, outcome)
		}
	}
	if len(keys) < 4 {
		return nil
	}
	return expr.Map(keys, values).Named("table").Index(subject)
}
