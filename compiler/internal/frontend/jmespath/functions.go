package jmespath

import (
	"fmt"
	"slices"
	"strings"

	gojmespath "github.com/kyverno/go-jmespath"

	"admitc.dev/admitc/compiler/celast"
	sym "admitc.dev/admitc/compiler/internal/frontend/symbolic"
)

// A function takes arguments of the types in its signature, and fails for others.
type function struct {
	signature []sym.Type
	apply     func(args []sym.Term) *sym.Value
}

func takes(types ...sym.Type) []sym.Type { return types }

func lookUp(name string, arguments int) (function, bool) {
	const text, number, array, object, anything = sym.String, sym.Number, sym.Array, sym.Object, sym.Anything
	f, found := map[string]function{
		"length":      {takes(text | array | object), length},
		"contains":    {takes(text|array, anything), contains},
		"keys":        {takes(object), func(a []sym.Term) *sym.Value { return sym.Of(sym.ArrayOf(a[0].Keys())) }},
		"values":      {takes(object), func(a []sym.Term) *sym.Value { return sym.Of(sym.ArrayOf(values(a[0]))) }},
		"to_array":    {takes(anything), func(a []sym.Term) *sym.Value { return sym.Of(sym.ArrayOf(a[0].Elements(sym.One))) }},
		"to_string":   {takes(anything), func(a []sym.Term) *sym.Value { return sym.JSONText(a[0]) }},
		"to_number":   {takes(anything), toNumber},
		"type":        {takes(anything), typeName},
		"not_null":    {slices.Repeat(takes(anything), max(arguments, 1)), notNull},
		"merge":       {slices.Repeat(takes(object), max(arguments, 1)), merge},
		"items":       {takes(object|array, text, text), items},
		"lookup":      {takes(object|array, text|number), lookUpKey},
		"label_match": {takes(object, object), func(a []sym.Term) *sym.Value { return boolean(sym.Includes(a[1], a[0])) }},
		"sort":        {takes(array), sortItems},

		"max":      {takes(array), extreme("max")},
		"min":      {takes(array), extreme("min")},
		"abs":      {takes(number), absolute},
		"add":      {takes(anything, anything), arithmetic("_0 + _1")},
		"subtract": {takes(anything, anything), arithmetic("_0 - _1")},
		"multiply": {takes(anything, anything), arithmetic("_0 * _1")},
		"divide":   {takes(anything, anything), divide},

		"starts_with":               {takes(text, text), textTest("startsWith")},
		"ends_with":                 {takes(text, text), textTest("endsWith")},
		"join":                      {takes(text, array), join},
		"split":                     {takes(text, text), split},
		"to_upper":                  {takes(text), changeCase("upperAscii", strings.ToUpper)},
		"to_lower":                  {takes(text), changeCase("lowerAscii", strings.ToLower)},
		"to_boolean":                {takes(text), toBoolean},
		"replace":                   {takes(text, text, text, number), textOf("_0.replace(_1, _2, int(_3))")},
		"replace_all":               {takes(text, text, text), textOf("_0.replace(_1, _2)")},
		"trim_prefix":               {takes(text, text), textOf("_0.startsWith(_1) ? _0.substring(size(_1)) : _0")},
		"trim":                      {takes(text, text), trim},
		"truncate":                  {takes(text, number), textOf("size(_0) <= _1 ? _0 : _0.substring(0, _1 < 0 ? 0 : int(_1))")},
		"pattern_match":             {takes(text, text|number), patternMatch},
		"regex_match":               {takes(text, text|number), regexMatch},
		"regex_replace_all":         {takes(text, text|number, text|number), regexReplace(false)},
		"regex_replace_all_literal": {takes(text, text|number, text|number), regexReplace(true)},
		"parse_json":                {takes(text), func(a []sym.Term) *sym.Value { return parseJSON(a[0]) }},
	}[name]
	return f, found
}

func (in *interpreter) call(node gojmespath.ASTNode, current *sym.Value) *sym.Value {
	name := fmt.Sprint(node.Value)
	f, found := lookUp(name, len(node.Children))
	switch {
	case slices.Contains([]string{"time_now", "time_now_utc", "time_since"}, name):
		return sym.Refused("%s() reads the clock, which admission policies do not have", name)
	case name == "random":
		return sym.Refused("random() gives another result each time")
	case !found:
		return sym.Refused("CEL has nothing that does what %s() does", name)
	case len(f.signature) != len(node.Children):
		return sym.Refused("%s() takes %d arguments", name, len(f.signature))
	}
	arguments := make([]*sym.Value, len(node.Children))
	for i, part := range node.Children {
		arguments[i] = in.lenient(part, current)
	}
	var apply func(chosen []sym.Term) *sym.Value
	apply = func(chosen []sym.Term) *sym.Value {
		if in.steps++; in.steps > maxSteps {
			return sym.Refused("the query is too large as CEL")
		}
		if len(chosen) == len(arguments) {
			return f.apply(chosen)
		}
		return arguments[len(chosen)].Then(func(t sym.Term) *sym.Value {
			if t.Type&f.signature[len(chosen)] == 0 {
				return wrongType
			}
			return apply(append(slices.Clip(chosen), t))
		})
	}
	return apply(nil)
}

var wrongType = sym.Error("a function's argument has the wrong type")

func length(a []sym.Term) *sym.Value {
	if text, known := a[0].Constant(); known && a[0].Type == sym.String {
		return sym.Of(sym.Constant(int64(len([]rune(text.(string))))))
	}
	switch a[0].Type {
	case sym.Array:
		return sym.Of(sym.Integer(a[0].Items().Length()))
	case sym.Object:
		return sym.Of(sym.Integer(a[0].Keys().Length()))
	}
	return sym.Of(sym.Integer(celast.Call("size", a[0].Node())))
}

func contains(a []sym.Term) *sym.Value {
	switch {
	case a[0].Type == sym.String && a[1].Type == sym.String:
		return textTest("contains")(a)
	case a[0].Type == sym.String:
		return boolean(sym.False)
	case a[1].Type == sym.Array || a[1].Type == sym.Object:
		// Go cannot compare two lists or two maps, and the library panics.
		return unless(a[0].Items().Exists(func(item sym.Term) *sym.Node { return item.Is(a[1].Type) }), boolean(sym.False))
	}
	return boolean(a[0].Items().Exists(func(item sym.Term) *sym.Node { return sym.Equal(item, a[1]) }))
}

func typeName(a []sym.Term) *sym.Value {
	return sym.Of(sym.Constant(map[sym.Type]string{
		sym.Null: "null", sym.Bool: "boolean", sym.Number: "number", sym.String: "string", sym.Array: "array", sym.Object: "object",
	}[a[0].Type]))
}

func notNull(a []sym.Term) *sym.Value {
	if first := slices.IndexFunc(a, func(t sym.Term) bool { return t.Type != sym.Null }); first >= 0 {
		return sym.Of(a[first])
	}
	return sym.NullValue
}

func merge(a []sym.Term) *sym.Value {
	if len(a) == 1 {
		return sym.Of(a[0])
	}
	base, over := a[0], a[1]
	both := sym.ObjectOf(sym.Map{
		Get: func(key *sym.Node) *sym.Value { return over.Get(key).Otherwise(base.Get(key)) },
		Entries: func(each func(sym.Term, *sym.Value) *sym.List) *sym.List {
			return sym.Concat(over.Entries(each), base.Entries(func(key sym.Term, value *sym.Value) *sym.List {
				return sym.When(over.Get(key.Node()).Fails(), each(key, value), nil)
			}))
		},
	})
	return merge(slices.Concat([]sym.Term{both}, a[2:]))
}

func items(a []sym.Term) *sym.Value {
	keyName, keyKnown := a[1].Node().Value.(string)
	valueName, valueKnown := a[2].Node().Value.(string)
	if a[0].Type != sym.Object || !keyKnown || !valueKnown {
		return sym.Refused("items() is translated only for a map and constant names")
	}
	return sym.Of(sym.ArrayOf(a[0].Entries(func(key sym.Term, value *sym.Value) *sym.List {
		return sym.One(sym.Record(map[string]*sym.Value{keyName: sym.Of(key), valueName: value}))
	})).Unordered("CEL cannot sort a map's keys, as items() does"))
}

func lookUpKey(a []sym.Term) *sym.Value {
	index, isIndex := a[1].Node().Value.(int64)
	switch {
	case a[0].Type == sym.Object && a[1].Type == sym.String:
		return a[0].Get(a[1].Node()).Otherwise(sym.NullValue)
	case a[0].Type == sym.Object || a[1].Type == sym.String:
		return wrongType
	case !isIndex:
		return sym.Refused("lookup() in a list is translated only for a constant index")
	case index < 0:
		return sym.NullValue
	}
	return a[0].At(int(index))
}

// allAre tests that a list's items have one type.
func allAre(list sym.Term, wanted sym.Type) *sym.Node {
	return list.Items().All(func(item sym.Term) *sym.Node { return item.Is(wanted) })
}

// sortItems gives the items in no order, and so refuses what would show one.
func sortItems(a []sym.Term) *sym.Value {
	return sym.If(sym.Or(allAre(a[0], sym.String), allAre(a[0], sym.Number)), sym.Of(a[0].Unordered("CEL cannot sort")), wrongType)
}
