package celflow

import (
	"regexp"
	"slices"

	"github.com/google/cel-go/common/operators"

	"admitc.dev/admitc/compiler/celast"
	"admitc.dev/admitc/compiler/kube"
	"admitc.dev/admitc/compiler/runtime/ir"
)

// Holds rewrites a condition so that it is false where it would have failed.
// CEL cannot catch a failure, so each cause gets a test of its own. If total is
// false there remains a cause that no test is known for, such as int("x").
// The result suits each of the scopes.
func Holds(condition *celast.Node, scopes ...Scope) (guarded *celast.Node, total bool) {
	g := guarder{types: map[*celast.Node]kube.Type{}, total: true}
	for i, scope := range scopes {
		for node, held := range Analyze(condition, scope).types {
			if i > 0 && g.types[node] != held {
				held = kube.Any
			}
			g.types[node] = held
		}
	}
	return g.gives(condition, true), g.total
}

type guarder struct {
	types map[*celast.Node]kube.Type
	total bool
}

// gives returns a condition that is true where n evaluates to want, and false
// where it evaluates otherwise or fails.
func (g *guarder) gives(n *celast.Node, want bool) *celast.Node {
	switch {
	case n.IsCall(operators.LogicalNot):
		return g.gives(n.Args[0], !want)
	case n.IsCall(operators.LogicalAnd), n.IsCall(operators.LogicalOr):
		left, right := g.gives(n.Args[0], want), g.gives(n.Args[1], want)
		if n.IsCall(operators.LogicalAnd) == want {
			return conjunction(left, right)
		}
		return celast.Or(left, right)
	case n.IsCall(operators.Conditional):
		return celast.Or(
			conjunction(g.gives(n.Args[0], true), g.gives(n.Args[1], want)),
			conjunction(g.gives(n.Args[0], false), g.gives(n.Args[2], want)))
	case (n.IsCall("exists") || n.IsCall("all")) && len(n.Binds()) == 1:
		quantifier := "all"
		if n.IsCall("exists") == want {
			quantifier = "exists"
		}
		return conjunction(g.typed(n.Target, kube.List, kube.Map), n.Target.Call(quantifier, n.Args[0], g.gives(n.Args[1], want)))
	case want:
		return conjunction(g.typed(n, kube.Bool), n)
	}
	return conjunction(g.typed(n, kube.Bool), celast.Not(n))
}

// conjunction joins conditions, and states none twice.
func conjunction(conditions ...*celast.Node) *celast.Node {
	var terms []*celast.Node
	seen := map[string]bool{}
	for _, term := range celast.And(conditions...).Conjuncts() {
		if text := term.String(); !seen[text] {
			seen[text] = true
			terms = append(terms, term)
		}
	}
	return celast.And(terms...)
}

var celTypeNames = map[kube.Type]string{
	kube.String: "string", kube.Int: "int", kube.Number: "double", kube.Bool: "bool", kube.List: "list", kube.Map: "map",
}

// typed returns the condition under which n evaluates to one of the types.
func (g *guarder) typed(n *celast.Node, wanted ...kube.Type) *celast.Node {
	defined, result := g.defined(n)
	if slices.Contains(wanted, inCEL(result)) {
		return defined
	}
	tests := make([]*celast.Node, len(wanted))
	for i, each := range wanted {
		tests[i] = celast.Equals(celast.Call("type", celast.Dyn(n)), celast.Ident(celTypeNames[each]))
	}
	return conjunction(defined, celast.Or(tests...))
}

// defined returns the condition under which n does not fail, and then its type.
func (g *guarder) defined(n *celast.Node) (*celast.Node, kube.Type) {
	switch n.Kind {
	case celast.LiteralKind:
		return nil, literalType(n)
	case celast.IdentKind:
		return nil, g.types[n]
	case celast.SelectKind, celast.IndexKind:
		return g.present(n), g.types[n]
	case celast.ListKind:
		return g.allDefined(n.Args...), kube.List
	case celast.MapKind:
		return g.allDefined(n.Args...), kube.Map
	case celast.CallKind:
		return g.callDefined(n)
	default:
		g.total = false
		return nil, kube.Any
	}
}

func (g *guarder) allDefined(nodes ...*celast.Node) *celast.Node {
	conditions := make([]*celast.Node, len(nodes))
	for i, node := range nodes {
		conditions[i], _ = g.defined(node)
	}
	return conjunction(conditions...)
}

var alwaysPresent = []string{
	"object.metadata", "object.kind", "object.apiVersion", "request.operation", "request.userInfo", "request.kind", "request.kind.kind",
}

// present guards a chain of selections: the fields before any ? must be there,
// and none may be looked for in a list, where even ? fails.
func (g *guarder) present(n *celast.Node) *celast.Node {
	var chain []*celast.Node
	for ; (n.Kind == celast.SelectKind || n.Kind == celast.IndexKind) && !slices.Contains(alwaysPresent, n.String()); n = n.Target {
		chain = append(chain, n)
	}
	var conditions []*celast.Node
	if !slices.Contains(alwaysPresent, n.String()) {
		conditions = append(conditions, g.allDefined(n))
	}
	var fields, required []string
	for _, link := range slices.Backward(chain) {
		name, named := link.Field()
		if !named || link.Target.IsIdent("variables") {
			g.total = false
			return nil
		}
		if inCEL(g.types[link.Target]) != kube.Map {
			conditions = append(conditions, celast.Snippet("type(dyn(_0)) != list", n.FindOr(fields, celast.Dyn(celast.Literal(nil)))))
		}
		if fields = append(fields, name); !isOptional(link) {
			required = fields
		}
	}
	if required != nil {
		// Unlike has(), this is safe on a null, such as oldObject on CREATE.
		conditions = append(conditions, n.Find(required...).Call("hasValue"))
	}
	return conjunction(conditions...)
}

var (
	stringTests     = []string{"startsWith", "endsWith", "contains"}
	stringFunctions = []string{"lowerAscii", "upperAscii", "trim", "labelValue"}
)

func (g *guarder) callDefined(n *celast.Node) (*celast.Node, kube.Type) {
	operands := n.Args
	if n.Target != nil {
		operands = slices.Concat([]*celast.Node{n.Target}, n.Args)
	}
	switch {
	case len(operands) == 0, n.Binds() != nil:
	case n.Name == operators.Has && operands[0].Kind == celast.SelectKind:
		return g.typed(operands[0].Target, kube.Map), kube.Bool
	case isEquality(n), n.Name == "hasValue":
		return g.allDefined(operands...), kube.Bool
	case (n.Name == "allowed" || n.Name == "errored") && len(n.Args) == 0:
		// A test of the type would ask the authorizer a second time.
		g.total = g.total && isConstantQuestion(operands[0])
		return nil, kube.Bool
	case n.Name == ir.FuncImageRef:
		return g.allTyped(operands, kube.String), kube.Map
	case n.Name == "dyn":
		return g.defined(operands[0])
	case n.Name == "orValue" && len(operands) == 2:
		return g.fallbackDefined(n)
	case n.Name == operators.In:
		return conjunction(g.allDefined(operands[0]), g.typed(operands[1], kube.List, kube.Map)), kube.Bool
	case n.Name == "size":
		return g.typed(operands[0], kube.String, kube.List, kube.Map), kube.Int
	case slices.Contains(orderings, n.Name) && slices.ContainsFunc(operands, isNumber):
		return g.allTyped(operands, kube.Int, kube.Number), kube.Bool
	case slices.Contains(stringTests, n.Name), n.Name == "matches" && isPattern(operands[len(operands)-1]):
		return g.allTyped(operands, kube.String), kube.Bool
	case slices.Contains(stringFunctions, n.Name):
		return g.allTyped(operands, kube.String), kube.String
	case n.Name == "split" && len(operands) == 2:
		return g.allTyped(operands, kube.String), kube.List
	}
	g.total = false
	return nil, kube.Any
}

func (g *guarder) fallbackDefined(n *celast.Node) (*celast.Node, kube.Type) {
	present, held := g.defined(n.Target)
	fallback, other := g.defined(n.Args[0])
	// The fallback is evaluated only where the field is absent.
	if fallback != nil {
		fallback = celast.Or(n.Target.Call("hasValue"), fallback)
	}
	if inCEL(held) != inCEL(other) {
		held = kube.Any
	}
	return conjunction(present, fallback), held
}

func (g *guarder) allTyped(nodes []*celast.Node, wanted ...kube.Type) *celast.Node {
	conditions := make([]*celast.Node, len(nodes))
	for i, node := range nodes {
		conditions[i] = g.typed(node, wanted...)
	}
	return conjunction(conditions...)
}

func isNumber(n *celast.Node) bool {
	return literalType(n) == kube.Int || literalType(n) == kube.Number
}

func isPattern(n *celast.Node) bool {
	pattern, constant := n.Value.(string)
	_, err := regexp.Compile(pattern)
	return constant && err == nil
}

// isConstantQuestion reports whether a chain of calls on the authorizer has only constants that it accepts.
func isConstantQuestion(n *celast.Node) bool {
	for ; n.Target != nil; n = n.Target {
		for _, arg := range n.Args {
			if text, constant := arg.Value.(string); !constant || (text == "" && (n.Name == "resource" || n.Name == "path")) || n.Name == "serviceAccount" {
				return false
			}
		}
	}
	return n.IsIdent(ir.VarAuthorizer)
}
