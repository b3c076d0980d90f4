package rego

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/open-policy-agent/opa/v1/ast"

	"admitc.dev/admitc/compiler/internal/frontend/rego/expr"
)

// wanted describes the variables of a loop.
type wanted struct {
	keyed     bool // the key may be read
	key, item string
}

var withKeys = wanted{keyed: true}

// each continues with every key and item of v, which need not be a collection. The key of a set's item is the item.
func (t *translator) each(v value, want wanted, k func(key, item value) plan) plan {
	var plans []plan
	switch v := v.(type) {
	case constant:
		return t.eachKnown(v, want, k)
	case dynamic:
		return t.eachDynamic(v, want, k)
	case stream:
		return t.eachStreamed(v, want, k)
	case tuple:
		for i, item := range v {
			plans = append(plans, k(number(i), item))
		}
	case record:
		if v.partial != "" {
			t.refuseWhole(v)
		}
		for _, f := range v.fields {
			plans = append(plans, t.when(f.present, func() plan { return k(text(f.key), f.value) }))
		}
	}
	return either(plans...)
}

func (t *translator) eachKnown(c constant, want wanted, k func(key, item value) plan) plan {
	var keys []*ast.Term
	switch v := c.Value.(type) {
	case *ast.Array:
		for i := range v.Len() {
			keys = append(keys, ast.IntNumberTerm(i))
		}
	case ast.Object:
		keys = v.Keys()
	case ast.Set:
		keys = v.Slice()
	}
	if len(keys) > t.unrollLimit && !t.keepConstants {
		return t.loop(t.build(c), want, k)
	}
	t.unrolled = max(t.unrolled, len(keys))
	plans := make([]plan, len(keys))
	for i, key := range keys {
		plans[i] = k(constant{key.Value}, constant{ast.NewTerm(c.Value).Get(key).Value})
	}
	return either(plans...)
}

func (t *translator) eachDynamic(d dynamic, want wanted, k func(key, item value) plan) plan {
	isSet := t.is(d, set)
	return either(
		t.when(expr.Not(isSet), func() plan { return t.loop(t.build(d), want, k) }),
		t.when(isSet, func() plan {
			members, faults := t.build(d), plan(nil)
			if t.order != asSet {
				members.node = t.distinct(members.node)
			}
			if t.order == asSequence {
				members, faults = t.inOrder(members)
			}
			return either(faults, wrap(share{node: d.node}, t.loop(members, want, k)))
		}),
	)
}

// inOrder sorts distinct items. CEL can do so only if all are strings or all numbers.
func (t *translator) inOrder(list dynamic) (dynamic, plan) {
	items := list.node
	allAre := func(kind expr.Kinds) *expr.Node {
		if list.items().kinds&kind == 0 {
			return expr.False
		}
		return items.All("x", func(x *expr.Node) *expr.Node { return t.is(dynamic{node: x, shape: list.items()}, kind) })
	}
	sortable := expr.Or(allAre(expr.Text), allAre(expr.Number))
	list.node = items.SharedIn(expr.If(sortable, t.sorted(items), items))
	if t.exact[t.site()] {
		unsorted := expr.And(items.Len().Compare(">", expr.Int(1)), expr.Not(sortable))
		return list, t.faultIf(items.SharedIn(unsorted), "admitc can put in order only strings or numbers")
	}
	if !sortable.Same(expr.True) {
		list.inexact = []site{t.site()}
	}
	return list, nil
}

// loop runs over a list or a map as it is.
func (t *translator) loop(d dynamic, want wanted, k func(key, item value) plan) plan {
	if d.kinds&collections == 0 || d.items().kinds == 0 {
		return nil
	}
	it := &iteration{over: d.node, kinds: d.kinds, sorted: t.order == asSequence, inexact: d.inexact}
	key := shape{kinds: expr.Number | expr.Text}
	keyType := expr.Dyn
	switch d.kinds & collections {
	case set:
		it.kinds = expr.Array
	case expr.Array:
		key, keyType = position(nil).shape, expr.IntType
	case expr.Object:
		key, keyType = shape{kinds: expr.Text}, expr.StringType
	}
	// Loops over one collection share their variables, unless they nest. That lets factor merge them.
	nesting := len(slices.DeleteFunc(slices.Clone(t.loops), func(id expr.ID) bool { return id != d.node.ID() }))
	identity := fmt.Sprintf("%x/%d", d.node.ID(), nesting)
	it.key = expr.Var("key "+identity, cmp.Or(want.key, "key"), keyType)
	it.item = expr.Var("item "+identity, cmp.Or(want.item, singular(d.node.Name())), d.node.Type().Elem())

	item := dynamic{node: it.item, shape: d.items()}
	return t.inside(it, func() plan {
		if d.kinds&set != 0 {
			return k(item, item)
		}
		if want.keyed {
			t.needExact(d.inexact)
		}
		return k(dynamic{node: it.key, shape: key, origin: keyOf{d.node.ID(), item}}, item)
	})
}

func singular(name string) string {
	if one, ok := strings.CutSuffix(name, "s"); ok {
		return one
	}
	return ""
}

func (t *translator) eachStreamed(s stream, want wanted, k func(key, item value) plan) plan {
	switch {
	case s.kind == expr.Array && want.keyed:
		return t.loop(t.build(s), want, k)
	case s.kind == expr.Array:
		return t.spread(t.items(s, t.order), s.name, want, func(item value) plan { return k(no, item) })
	case s.kind == expr.Object && t.order != asSet:
		return t.each(t.keys(s), want, func(key, _ value) plan {
			return t.lookup(s, key, func(item value) plan { return k(key, item) })
		})
	case s.kind == expr.Object:
		return t.spread(t.items(s, asSet), s.name, wanted{item: "entry"}, func(pair value) plan {
			return t.lookup(pair, number(0), func(key value) plan {
				return t.lookup(pair, number(1), func(item value) plan { return k(key, item) })
			})
		})
	}
	p, member := t.items(s, asSet), func(item value) plan { return k(item, item) }
	if terms, known := constants(results(p)); known {
		return t.graft(t.byConstant(p, terms), member)
	}
	if t.order == asSet {
		return t.spread(p, s.name, want, member)
	}
	return t.eachDynamic(t.build(s), want, k)
}

// spread continues with each result of p. Several branches are joined into one list if that is simple and loses
// nothing, so that what follows is spelt once.
func (t *translator) spread(p plan, name string, want wanted, k next) plan {
	values := results(p)
	if len(values) < 2 || loopDepth(p) != 1 || slices.ContainsFunc(values, isStructured) {
		return t.graft(p, k)
	}
	list := t.collect(p, expr.Array)
	list.node = list.node.Named(name)
	want.keyed = false
	return t.loop(list, want, func(_, item value) plan { return k(item) })
}

func isStructured(v value) bool {
	if items, ok := v.(tuple); ok {
		return slices.ContainsFunc(items, isStructured)
	}
	_, ok := v.(dynamic)
	return !ok
}

// mapped returns the stream of what f makes of each key and item of v.
func (t *translator) mapped(kind expr.Kinds, v value, want wanted, f func(key, item value) plan) stream {
	return stream{kind: kind, items: func() plan { return only[result](t.each(v, want, f)) }}
}

func (t *translator) keys(object value) stream {
	return t.mapped(set, object, withKeys, func(key, _ value) plan { return yield(key) })
}

// any tests whether some item of v passes.
func (t *translator) any(v value, test func(item value) *expr.Node) *expr.Node {
	return t.search(v, wanted{}, func(_, item value) *expr.Node { return test(item) })
}

// anyEntry tests whether some key and item of v pass.
func (t *translator) anyEntry(v value, test func(key, item value) *expr.Node) *expr.Node {
	return t.search(v, withKeys, test)
}

func (t *translator) search(v value, want wanted, test func(key, item value) *expr.Node) *expr.Node {
	return t.exists(t.solve(asSet, func() plan {
		return t.each(v, want, func(key, item value) plan { return t.when(test(key, item), succeed) })
	}))
}

// provided is a conjunction whose second term is built only if, and knowing that, the first can hold.
func (t *translator) provided(condition *expr.Node, then func() *expr.Node) *expr.Node {
	return t.exists(t.when(condition, func() plan { return t.when(then(), succeed) }))
}
