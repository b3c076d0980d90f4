package rego

import "admitc.dev/admitc/compiler/internal/frontend/rego/expr"

// collective has the functions on arrays, sets and objects.
func (t *translator) collective(name string, args []value, k next) (plan, bool) {
	on := func(kinds expr.Kinds, f func() plan) (plan, bool) { return t.when(t.is(args[0], kinds), f), true }
	onAll := func(kinds expr.Kinds, f func() plan) (plan, bool) { return t.when(t.all(kinds, args...), f), true }
	isTrue := func(item value) *expr.Node { return t.equal(item, yes) }
	switch name {
	case "count":
		return on(collections|expr.Text, func() plan { return k(t.size(args[0])) })
	case "any":
		return on(expr.Array|set, func() plan { return k(scalar(t.any(args[0], isTrue))) })
	case "all":
		return on(expr.Array|set, func() plan {
			return k(scalar(expr.Not(t.any(args[0], func(item value) *expr.Node { return expr.Not(isTrue(item)) }))))
		})
	case "sum":
		return on(expr.Array|set, func() plan { return t.sum(args[0], k) })
	case "max", "min":
		return on(expr.Array|set, func() plan { return t.extreme(name, args[0], k) })
	case "sort":
		return on(expr.Array|set, func() plan { return t.sort(args[0], k) })
	case "and":
		return onAll(set, func() plan {
			a, b := args[0], args[1]
			if _, known := b.(constant); known {
				a, b = b, a
			}
			return t.gather(t.filtered(a, func(item value) *expr.Node { return t.contains(b, item) }), k)
		})
	case "or":
		return onAll(set, func() plan { return t.gather(t.chained(set, tuple(args)), k) })
	case "union":
		return on(set, func() plan { return t.given(t.onlyOf(set, args[0]), t.chained(set, args[0]), k) })
	case "set_diff":
		return t.difference(args[0], args[1], k), true
	case "cast_set":
		return on(expr.Array|set, func() plan { return k(t.chained(set, tuple(args))) })
	case "cast_array":
		return on(expr.Array|set, func() plan { return t.gather(t.chained(expr.Array, tuple(args)), k) })
	case "array.concat":
		return onAll(expr.Array, func() plan { return t.gather(t.chained(expr.Array, tuple(args)), k) })
	case "array.slice":
		return on(expr.Array, func() plan { return t.slice(args[0], args[1], args[2], k) })
	case "object.get":
		return on(expr.Object, func() plan { return t.get(args[0], args[1], args[2], k) })
	case "object.keys":
		return on(expr.Object, func() plan { return t.gather(t.keys(args[0]), k) })
	case "object.filter", "object.remove":
		return on(expr.Object, func() plan { return t.restrict(args[0], args[1], name == "object.filter", k) })
	}
	return nil, false
}

func (t *translator) filtered(members value, keep func(value) *expr.Node) stream {
	return t.mapped(set, members, wanted{}, func(_, item value) plan { return t.given(keep(item), item, yield) })
}

// chained returns the items of each of the collections.
func (t *translator) chained(kind expr.Kinds, collections value) stream {
	return stream{kind: kind, items: func() plan {
		return t.each(collections, wanted{}, func(_, collection value) plan {
			return t.each(collection, wanted{}, func(_, item value) plan { return yield(item) })
		})
	}}
}

func (t *translator) difference(a, b value, k next) plan {
	return t.when(t.all(set, a, b), func() plan {
		return t.gather(t.filtered(a, func(item value) *expr.Node { return expr.Not(t.contains(b, item)) }), k)
	})
}

func (t *translator) onlyOf(kinds expr.Kinds, v value) *expr.Node {
	return expr.Not(t.any(v, func(item value) *expr.Node { return expr.Not(t.is(item, kinds)) }))
}

// bag lists those items of v that have the given type, in no particular order.
func (t *translator) bag(v value, kind expr.Kinds, f func(value) *expr.Node) *expr.Node {
	return t.collect(t.solve(asBag, func() plan {
		return t.each(v, wanted{}, func(_, item value) plan {
			return t.when(t.is(item, kind), func() plan { return yield(scalar(f(item))) })
		})
	}), expr.Array).node
}

func (t *translator) sum(numbers value, k next) plan {
	return t.when(t.onlyOf(expr.Number, numbers), func() plan {
		return k(scalar(expr.Append(expr.List(zero), t.bag(numbers, expr.Number, t.double)).Method("sum", expr.DoubleType)))
	})
}

// comparables continues with the items of v, as a list, if all are numbers or all strings. CEL can order no others.
func (t *translator) comparables(name string, v value, k func(list *expr.Node, kind expr.Kinds) plan) plan {
	numbers, strs := t.onlyOf(expr.Number, v), t.onlyOf(expr.Text, v)
	asString := func(item value) *expr.Node { return t.node(item).Convert(expr.StringType) }
	lists := either(
		t.when(numbers, func() plan { return k(t.bag(v, expr.Number, t.double), expr.Number) }),
		t.when(expr.And(expr.Not(numbers), strs), func() plan { return k(t.bag(v, expr.Text, asString), expr.Text) }),
	)
	return either(t.faultIf(expr.Not(expr.Or(numbers, strs)), "admitc can apply "+name+" only to strings or to numbers"), lists)
}

func (t *translator) extreme(name string, v value, k next) plan {
	return t.single(t.comparables(name, v, func(list *expr.Node, kind expr.Kinds) plan {
		return t.given(list.Len().Compare(">", expr.Int(0)), ofKinds(list.Method(name, list.Type().Elem()), kind), yield)
	}), name, "", k)
}

// sort repeats each distinct item as often as it occurs.
func (t *translator) sort(v value, k next) plan {
	return t.single(t.comparables("sort", v, func(list *expr.Node, kind expr.Kinds) plan {
		sorted := list.Let("unsorted", func(list *expr.Node) *expr.Node {
			return t.flatten(t.sorted(t.distinct(list)).Map("x", func(x *expr.Node) *expr.Node { return list.Filter("y", x.Eq) }))
		})
		if t.kinds(v) == set {
			sorted = t.sorted(t.distinct(list))
		}
		return yield(dynamic{node: sorted, shape: shape{kinds: expr.Array, item: &shape{kinds: kind}}})
	}), "sorted", "", k)
}

func (t *translator) slice(array, from, to value, k next) plan {
	return t.given(expr.And(t.isInteger(from), t.isInteger(to)), t.mapped(expr.Array, array, withKeys, func(i, item value) plan {
		index := t.node(i)
		return t.given(expr.And(index.Compare(">=", t.integer(from)), index.Compare("<", t.integer(to))), item, yield)
	}), k)
}

// get implements object.get, whose key is a path if it is an array.
func (t *translator) get(object, key, fallback value, k next) plan {
	path, isPath := asTuple(key)
	var faults plan
	if !isPath {
		if t.kinds(key) == expr.Array {
			t.known(key, "the length of the path of object.get")
		}
		path = tuple{key}
		faults = t.faultIf(t.is(key, expr.Array), "admitc cannot follow a path of object.get that comes from the request")
	}
	var follow func(value, tuple) plan
	follow = func(v value, path tuple) plan {
		if len(path) == 0 {
			return yield(v)
		}
		return t.lookup(v, path[0], func(item value) plan { return follow(item, path[1:]) })
	}
	found := t.solve(asSet, func() plan { return follow(object, path) })
	return either(faults, t.single(t.orElse(found, func() plan { return yield(fallback) }), "", "", k))
}

// restrict keeps, or drops, the listed keys of an object.
func (t *translator) restrict(object, keys value, keep bool, k next) plan {
	kept := t.mapped(expr.Object, object, withKeys, func(key, item value) plan {
		listed := expr.Or(
			t.provided(t.is(keys, expr.Object), func() *expr.Node { return t.contains(t.keys(keys), key) }),
			t.provided(t.is(keys, expr.Array|set), func() *expr.Node { return t.contains(keys, key) }),
		)
		return t.given(listed.Eq(expr.Bool(keep)), arrayOf([]value{key, item}), yield)
	})
	return t.given(t.is(keys, collections), kept, k)
}
