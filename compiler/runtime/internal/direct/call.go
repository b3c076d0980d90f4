package direct

import (
	"cmp"
	"regexp"
	"slices"
	"sync"

	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/functions"
	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/common/overloads"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"

	"admitc.dev/admitc/compiler/runtime/celenv"
	"admitc.dev/admitc/compiler/runtime/internal/celjson"
)

func isCall(e ast.Expr, names ...string) bool {
	return e.Kind() == ast.CallKind && slices.Contains(names, e.AsCall().FunctionName())
}

func (n node) holds(f *frame) bool { return bool(n(f).(types.Bool)) }

func (p *planner) call(e ast.Expr) node {
	name, parts := e.AsCall().FunctionName(), e.AsCall().Args()
	if e.AsCall().IsMemberFunction() {
		parts = slices.Concat([]ast.Expr{e.AsCall().Target()}, parts)
	}
	switch {
	case name == operators.Equals && isCall(parts[0], overloads.TypeConvertType) && p.isTypeName(parts[1]):
		return p.typeTest(parts[0].AsCall().Args()[0], p.plan(parts[1])(nil))
	case searches[name] != nil && p.isConstant(parts[1]):
		require(len(parts) == 2)
		search, text, pattern := searches[name], p.plan(parts[0]), regexp.MustCompile(string(p.plan(parts[1])(nil).(types.String)))
		return building(name, func(f *frame) ref.Val { return search(pattern, string(text(f).(types.String))) })
	case name == operators.In && parts[1].Kind() == ast.ListKind && p.isConstant(parts[1]):
		return p.membership(parts[0], parts[1].AsList().Elements())
	case name == operators.Conditional:
		return p.conditional(parts)
	}
	args := p.planAll(parts)
	if planned := operator(name, args); planned != nil {
		return planned
	}
	overload := bindings()[name]
	if ids := p.GetOverloadIDs(e.ID()); len(ids) == 1 {
		overload = cmp.Or(bindings()[ids[0]], overload)
	}
	return building(name, function(overload, args))
}

// searches are the functions whose pattern is compiled once.
var searches = map[string]func(*regexp.Regexp, string) ref.Val{
	overloads.Matches: func(pattern *regexp.Regexp, text string) ref.Val { return types.Bool(pattern.MatchString(text)) },
	"find":            func(pattern *regexp.Regexp, text string) ref.Val { return types.String(pattern.FindString(text)) },
	"findAll": func(pattern *regexp.Regexp, text string) ref.Val {
		return types.NewStringList(celjson.Adapter{}, pattern.FindAllString(text, -1))
	},
}

func (p *planner) conditional(parts []ast.Expr) node {
	condition, then, otherwise := p.plan(parts[0]), p.branch(parts[1]), p.branch(parts[2])
	return func(f *frame) ref.Val {
		if condition.holds(f) {
			return then(f)
		}
		return otherwise(f)
	}
}

// branch leaves has(a.?b.c) to cel-go, which makes an optional of it in that place.
func (p *planner) branch(e ast.Expr) node {
	if !isPresenceTest(e) {
		return p.plan(e)
	}
	whole, name := p.plan(e.AsSelect().Operand()), types.String(e.AsSelect().FieldName())
	return func(f *frame) ref.Val {
		_, found := part(whole(f), name)
		return types.Bool(found)
	}
}

// membership looks a string up in a set. Numbers of different types can be equal, so their lists are left to cel-go.
func (p *planner) membership(item ast.Expr, list []ast.Expr) node {
	wanted, set := p.plan(item), make(map[types.String]bool, len(list))
	for _, member := range p.planAll(list) {
		set[member(nil).(types.String)] = true
	}
	return func(f *frame) ref.Val { return types.Bool(set[wanted(f).(types.String)]) }
}

// typeTest plans type(e) == name, of which translated Rego has one before each selection.
func (p *planner) typeTest(e ast.Expr, name ref.Val) node {
	value := p.selection(e)
	return func(f *frame) ref.Val {
		var found ref.Val
		switch value := value(f).(type) {
		case string:
			found = types.StringType
		case []any:
			found = types.ListType
		case map[string]any:
			found = types.MapType
		default:
			found = succeeded(celjson.Value(value).ConvertToType(types.TypeType))
		}
		return types.Bool(found == name || found.Equal(name) == types.True)
	}
}

// operator plans what cel-go has no function for, or what is too common for the checks around one. Else it returns nil.
func operator(name string, args []node) node {
	switch name {
	case overloads.TypeConvertDyn, operators.NotStrictlyFalse:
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

// bindings has the library's functions, by name and by overload.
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
