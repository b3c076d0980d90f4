package rego

import "admitc.dev/admitc/compiler/internal/frontend/rego/expr"

// The first Kubernetes minors that accept these in a new policy. Older ones get the same from map and filter.
const (
	twoVariableMacros = 33
	listFunctions     = 35 // flatten, distinct, sort
)

var listOfInts = expr.ListOf(expr.IntType)

func firstNumbers(n int) *expr.Node {
	numbers := make([]*expr.Node, n)
	for i := range numbers {
		numbers[i] = expr.Int(i)
	}
	return expr.List(numbers...)
}

// digitPairs lists high*base + low, in order, for each high and each low below base.
func digitPairs(highs, lows *expr.Node, base int) *expr.Node {
	comma := expr.String(",")
	rows := highs.Map("high", func(high *expr.Node) *expr.Node {
		return join(lows.Map("low", func(low *expr.Node) *expr.Node {
			return high.Arithmetic("*", expr.Int(base)).Arithmetic("+", low).Convert(expr.StringType)
		}), comma)
	})
	return split(join(rows, comma), comma).Map("digits", func(digits *expr.Node) *expr.Node { return digits.Convert(expr.IntType) })
}

func join(texts, separator *expr.Node) *expr.Node {
	return texts.Method("join", expr.StringType, separator)
}

func split(s, separator *expr.Node) *expr.Node {
	return s.Method("split", expr.ListOf(expr.StringType), separator)
}

// upTo lists 0 to n-1. Without lists.range it filters the shortest of three lists that is long enough; the longer two
// are built only if they are read. Past the longest it fails, as it would at the cost limit, rather than skip items.
func (t *translator) upTo(n *expr.Node) *expr.Node {
	if t.minor >= listFunctions {
		return expr.Call("lists.range", listOfInts, n)
	}
	short := firstNumbers(16).Named("upTo16")
	medium := digitPairs(short, short, 16).Named("upTo256")
	long := digitPairs(firstNumbers(32), medium, 256).Named("upTo8192")
	return n.Let("n", func(n *expr.Node) *expr.Node {
		longEnough := expr.If(n.Compare("<=", expr.Int(16)), short,
			expr.If(n.Compare("<=", expr.Int(256)), medium, expr.List(long).Index(n.Arithmetic("/", expr.Int(8193)))))
		return longEnough.Filter("i", func(i *expr.Node) *expr.Node { return i.Compare("<", n) })
	})
}

func (t *translator) indexes(list *expr.Node) *expr.Node {
	if t.minor >= twoVariableMacros && t.minor < listFunctions {
		return list.Indexes()
	}
	return t.upTo(list.Len())
}

func indexOf(list, item *expr.Node) *expr.Node { return list.Method("indexOf", expr.IntType, item) }

// generic calls a function on lists of any type. Given a dyn, the checker would take the type of the result's items from
// their first use, and refuse the next.
func generic(list *expr.Node, function string, result expr.Type) *expr.Node {
	if result.Elem() == expr.Dyn {
		return list.Method(function, expr.ListOf(expr.Dyn)).AsDyn()
	}
	return list.Method(function, result)
}

// distinct drops the repeats from a list.
func (t *translator) distinct(list *expr.Node) *expr.Node {
	if t.minor >= listFunctions {
		return generic(list, "distinct", list.Type())
	}
	return list.Let("items", func(list *expr.Node) *expr.Node { return firstOccurrences(list, t.indexes(list)) })
}

func firstOccurrences(list, indexes *expr.Node) *expr.Node {
	return indexes.Filter("i", func(i *expr.Node) *expr.Node { return indexOf(list, list.Index(i)).Eq(i) }).Map("i", list.Index)
}

// sorted sorts a list of distinct strings, or of distinct numbers, by the count of smaller items that each has.
func (t *translator) sorted(list *expr.Node) *expr.Node {
	if t.minor >= listFunctions && list.Type().Elem() == expr.StringType {
		return list.Method("sort", list.Type())
	}
	return list.Let("items", func(list *expr.Node) *expr.Node {
		ranks := list.Map("a", func(a *expr.Node) *expr.Node {
			return list.Filter("b", func(b *expr.Node) *expr.Node { return b.Compare("<", a) }).Len()
		})
		// The ranks are 0 to n-1 in some order, so the position of each among them counts from 0 to n-1.
		return ranks.Let("ranks", func(ranks *expr.Node) *expr.Node {
			return ranks.Map("rank", func(rank *expr.Node) *expr.Node { return list.Index(indexOf(ranks, indexOf(ranks, rank))) })
		})
	})
}

// flatten joins a list of lists. Without CEL's own, it walks a grid as wide as the longest of them.
func (t *translator) flatten(lists *expr.Node) *expr.Node {
	if t.minor >= listFunctions {
		return generic(lists, "flatten", lists.Type().Elem())
	}
	filled := lists.Filter("row", func(row *expr.Node) *expr.Node { return row.Len().Compare(">", expr.Int(0)) })
	return filled.Let("rows", func(rows *expr.Node) *expr.Node {
		width := expr.Append(rows.Map("row", (*expr.Node).Len), expr.List(expr.Int(1))).Method("max", expr.IntType)
		return width.Let("width", func(width *expr.Node) *expr.Node {
			row := func(i *expr.Node) *expr.Node { return rows.Index(i.Arithmetic("/", width)) }
			return t.upTo(rows.Len().Arithmetic("*", width)).
				Filter("i", func(i *expr.Node) *expr.Node { return i.Arithmetic("%", width).Compare("<", row(i).Len()) }).
				Map("i", func(i *expr.Node) *expr.Node { return row(i).Index(i.Arithmetic("%", width)) })
		})
	})
}
