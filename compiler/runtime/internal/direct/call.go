package direct

import (
	"regexp"
	"slices"
	"sync"

	"github.com/google/cel-go/common/functions"
	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/common/overloads"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"

	"admitc.dev/admitc/compiler/celast"
	"admitc.dev/admitc/compiler/runtime/celenv"
	"admitc.dev/admitc/compiler/runtime/internal/celjson"
)

func (n node) holds(f *frame) bool { return bool(n(f).(types.Bool)) }

func (p *planner) call(n *celast.Node) node {
	name, parts := n.Name, n.Args
	if n.Target != nil && n.Target.Kind == celast.IdentKind && bindings()[n.Target.Name+"."+name] != nil {
		name = n.Target.Name + "." + name // as in sets.contains
	} else if n.Target != nil {
		parts = slices.Concat([]*celast.Node{n.Target}, parts)
	}
	switch {
	case (name == operators.Equals || name == operators.NotEquals) && parts[0].IsCall(overloads.TypeConvertType) && p.typeNamed(parts[1]) != nil:
		return p.typeTest(parts[0].Args[0], p.typeNamed(parts[1]), name == operators.Equals)
	case searches[name] != nil && isConstant(parts[1]):
		require(len(parts) == 2)
		search, text, pattern := searches[name], p.plan(parts[0]), regexp.MustCompile(string(p.plan(parts[1])(nil).(types.String)))
		return building(name, func(f *frame) ref.Val { return search(pattern, string(text(f).(types.String))) })
	case name == operators.In && parts[1].Kind == celast.ListKind && isConstant(parts[1]):
		return p.membership(parts[0], parts[1].Args)
	case name == operators.Conditional:
		return p.conditional(parts)
	}
	require(name != "sum") // that of an empty list depends on its static type
	args := p.planAll(parts)
	if planned := operator(name, args); planned != nil {
		return planned
	}
	return building(name, function(bindings()[name], args))
}

// searches are the functions whose pattern is compiled once.
var searches = map[string]func(*regexp.Regexp, string) ref.Val{
	overloads.Matches: func(pattern *regexp.Regexp, text string) ref.Val { return types.Bool(pattern.MatchString(text)) },
	"find":            func(pattern *regexp.Regexp, text string) ref.Val { return types.String(pattern.FindString(text)) },
	"findAll": func(pattern *regexp.Regexp, text string) ref.Val {
		return types.NewStringList(celjson.Adapter{}, pattern.FindAllString(text, -1))
	},
}

func (p *planner) conditional(parts []*celast.Node) node {
	condition, then, otherwise := p.plan(parts[0]), p.branch(parts[1]), p.branch(parts[2])
	return func(f *frame) ref.Val {
		if condition.holds(f) {
			return then(f)
		}
		return otherwise(f)
	}
}

// branch leaves has(a.?b.c) to cel-go, which makes an optional of it in that place.
func (p *planner) branch(n *celast.Node) node {
	if !n.IsCall(operators.Has) {
		return p.plan(n)
	}
	require(n.Args[0].Kind == celast.SelectKind && !n.Args[0].Optional)
	whole, name := p.plan(n.Args[0].Target), types.String(n.Args[0].Name)
	return func(f *frame) ref.Val {
		_, found := part(whole(f), name)
		return types.Bool(found)
	}
}

// membership looks a string up in a set. Numbers of different types can be equal, so their lists are left to cel-go.
func (p *planner) membership(item *celast.Node, list []*celast.Node) node {
	wanted, set := p.plan(item), make(map[types.String]bool, len(list))
	for _, member := range p.planAll(list) {
		set[member(nil).(types.String)] = true
	}
	return func(f *frame) ref.Val { return types.Bool(set[wanted(f).(types.String)]) }
}

// typeTest plans type(n) == name or its opposite, of which translated Rego has one before each selection.
func (p *planner) typeTest(n *celast.Node, name ref.Val, wanted bool) node {
	value := p.selection(n)
	return func(f *frame) ref.Val {
		var found ref.Val
		switch value := value(f).(type) {
		case string:
			found = types.StringType
		case []any:
			found = types.ListType
		case map[string]any:
			found = types.MapType
		case types.String:
			found = types.StringType
		default:
			found = succeeded(celjson.Value(value).ConvertToType(types.TypeType))
		}
		return types.Bool((found == name || found.Equal(name) == types.True) == wanted)
	}
}

// operator plans what cel-go has no function for, or what is too common for the checks around one. Else it returns nil.
func operator(name string, args []node) node {
	switch name {
	case overloads.TypeConvertDyn:
		return args[0]
	case operators.LogicalNot:
		return func(f *frame) ref.Val { return types.Bool(!args[0].holds(f)) }
	case operators.LogicalAnd:
		return func(f *frame) ref.Val { return types.Bool(args[0].holds(f) && args[1].holds(f)) }
	case operators.LogicalOr:
		return func(f *frame) ref.Val { return types.Bool(args[0].holds(f) || args[1].holds(f)) }
	case operators.Equals:
		return func(f *frame) ref.Val { return types.Equal(args[0](f), args[1](f)).(types.Bool) }
	case operators.NotEquals:
		return func(f *frame) ref.Val { return !types.Equal(args[0](f), args[1](f)).(types.Bool) }
	case "or", "orValue":
		return func(f *frame) ref.Val {
			switch optional := args[0](f).(*types.Optional); {
			case !optional.HasValue():
				return args[1](f)
			case name == "or":
				return optional
			default:
				return optional.GetValue()
			}
		}
	}
	return nil
}

// bindings has the library's functions, by name.
var bindings = sync.OnceValue(func() map[string]*functions.Overload {
	all := map[string]*functions.Overload{}
	for _, declared := range celenv.Runtime().Functions() {
		bound, _ := declared.Bindings() // cel-go reports a fault when it plans
		for _, overload := range bound {
			all[overload.Operator] = overload
		}
	}
	return all
})

func function(overload *functions.Overload, args []node) node {
	operand := func(value ref.Val) ref.Val {
		require(overload.OperandTrait == 0 || value.Type().HasTrait(overload.OperandTrait))
		return value
	}
	switch {
	case len(args) == 1 && overload.Unary != nil:
		return func(f *frame) ref.Val { return succeeded(overload.Unary(operand(args[0](f)))) }
	case len(args) == 2 && overload.Binary != nil:
		return func(f *frame) ref.Val { return succeeded(overload.Binary(operand(args[0](f)), args[1](f))) }
	}
	require(overload.Function != nil && overload.OperandTrait == 0)
	return func(f *frame) ref.Val { return succeeded(overload.Function(f.all(args)...)) }
}
