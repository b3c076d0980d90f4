package celflow

import (
	"maps"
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
	g := newGuarder(condition, scopes)
	return g.gives(condition, true), g.total
}

// Surely is Holds that never fails, at the price of being false in some cases where the condition is true: a part
// that no test is known for is false, and so is one that reads through a string longer than maxText. Its cost then
// depends on the lengths of the lists that it loops over, and on nothing else.
func Surely(condition *celast.Node, maxText int, scopes ...Scope) *celast.Node {
	g := newGuarder(condition, scopes)
	g.maxText = maxText
	return g.gives(condition, true)
}

type guarder struct {
	types map[*celast.Node]held
	// walked has, for the variable of each enclosing loop, what it runs over.
	walked map[string]*celast.Node
	total  bool
	// maxText is 0 for Holds.
	maxText int
}

func newGuarder(condition *celast.Node, scopes []Scope) *guarder {
	g := &guarder{types: map[*celast.Node]held{}, walked: map[string]*celast.Node{}, total: true}
	for _, scope := range scopes {
		for node, here := range Analyze(condition, scope).types {
			note(g.types, node, here)
		}
	}
	return g
}

// unknown is the guard of a node that may fail for a cause that no test is known for.
func (g *guarder) unknown() *celast.Node {
	if g.total = false; g.maxText > 0 {
		return celast.Literal(false)
	}
	return nil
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
		if g.maxText > 0 && n.Args[2].IsBool(want) {
			if decided := celast.And(g.typed(n.Args[0], kube.Bool)); !decided.IsBool(false) { // so the condition is evaluated once
				return conjunction(decided, celast.Or(celast.Not(n.Args[0]), g.gives(n.Args[1], want)))
			}
		}
		return celast.Or(
			conjunction(g.gives(n.Args[0], true), g.gives(n.Args[1], want)),
			conjunction(g.gives(n.Args[0], false), g.gives(n.Args[2], want)))
	case (n.IsCall("exists") || n.IsCall("all")) && len(n.Binds()) == 1:
		quantifier := "all"
		if n.IsCall("exists") == want {
			quantifier = "exists"
		}
		return conjunction(g.typed(n.Target, kube.List, kube.Map), n.Target.Call(quantifier, n.Args[0], g.inLoop(n, want)))
	case want:
		return conjunction(g.typed(n, kube.Bool), n)
	}
	return conjunction(g.typed(n, kube.Bool), celast.Not(n))
}

// inLoop is gives for the body of a loop.
func (g *guarder) inLoop(loop *celast.Node, want bool) *celast.Node {
	outer, name := g.walked, loop.Args[0].Name
	defer func() { g.walked = outer }()
	g.walked = maps.Clone(outer)
	g.walked[name] = loop.Target
	maps.DeleteFunc(g.walked, func(_ string, target *celast.Node) bool { return target.Uses(name) })
	return g.gives(loop.Args[1], want)
}

// isWalkedEntry reports whether n is m[key], in a loop of key over m.
func (g *guarder) isWalkedEntry(n *celast.Node) bool {
	return n.Kind == celast.IndexKind && !isOptional(n) && n.Args[0].Kind == celast.IdentKind && n.Target.Same(g.walked[n.Args[0].Name]) &&
		(g.maxText > 0 || inCEL(g.types[n.Target].Type) == kube.Map)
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
		if g.types[n].mayBeNull {
			return conjunction(defined, celast.Snippet("dyn(_0) != null", n))
		}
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
		return nil, g.types[n].Type
	case celast.SelectKind, celast.IndexKind:
		if g.isWalkedEntry(n) {
			return g.typed(n.Target, kube.Map), kube.Any
		}
		return g.present(n), g.types[n].Type
	case celast.ListKind:
		return g.allDefined(n.Args...), kube.List
	case celast.MapKind:
		return g.allDefined(n.Args...), kube.Map
	case celast.CallKind:
		return g.callDefined(n)
	default:
		return g.unknown(), kube.Any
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
	for ; (n.Kind == celast.SelectKind || n.Kind == celast.IndexKind) && !slices.Contains(alwaysPresent, n.String()) && !g.isWalkedEntry(n); n = n.Target {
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
			return g.unknown()
		}
		if inCEL(g.types[link.Target].Type) != kube.Map {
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
	quantityOrders  = map[string]kube.Type{"compareTo": kube.Int, "isLessThan": kube.Bool, "isGreaterThan": kube.Bool}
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
	case isEquality(n) && g.maxText > 0 && !slices.ContainsFunc(operands, g.isSmall):
		return conjunction(g.allTyped(operands[:1], kube.String), g.allDefined(operands[1])), kube.Bool
	case isEquality(n), n.Name == "hasValue":
		return g.allDefined(operands...), kube.Bool
	case (n.Name == "allowed" || n.Name == "errored") && len(n.Args) == 0:
		// A test of the type would ask the authorizer a second time.
		if !isConstantQuestion(operands[0]) {
			return g.unknown(), kube.Bool
		}
		return nil, kube.Bool
	case quantityOrders[n.Name] != kube.Any && len(operands) == 2 && isQuantity(operands[0]) && isQuantity(operands[1]):
		return conjunction(g.parses(operands[0].Args[0]), g.parses(operands[1].Args[0])), quantityOrders[n.Name]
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
	case slices.Contains(orderings, n.Name) && slices.ContainsFunc(operands, g.isNumber):
		return g.allTyped(operands, kube.Int, kube.Number), kube.Bool
	case slices.Contains(stringTests, n.Name), n.Name == "matches" && isPattern(operands[len(operands)-1]):
		return g.allTyped(operands, kube.String), kube.Bool
	case slices.Contains(stringFunctions, n.Name):
		return g.allTyped(operands, kube.String), kube.String
	case n.Name == "split" && len(operands) == 2:
		return g.allTyped(operands, kube.String), kube.List
	}
	return g.unknown(), kube.Any
}

func isQuantity(n *celast.Node) bool {
	return n.IsCall("quantity") && n.Target == nil && len(n.Args) == 1
}

// parses is the condition under which quantity takes the text.
func (g *guarder) parses(text *celast.Node) *celast.Node {
	return conjunction(g.allTyped([]*celast.Node{text}, kube.String), celast.Call("isQuantity", text))
}

func (g *guarder) fallbackDefined(n *celast.Node) (*celast.Node, kube.Type) {
	present, own := g.defined(n.Target)
	fallback, other := g.defined(n.Args[0])
	// The fallback is evaluated only where the field is absent.
	if fallback != nil {
		fallback = celast.Or(n.Target.Call("hasValue"), fallback)
	}
	if inCEL(own) != inCEL(other) {
		own = kube.Any
	}
	return conjunction(present, fallback), own
}

func (g *guarder) allTyped(nodes []*celast.Node, wanted ...kube.Type) *celast.Node {
	conditions := make([]*celast.Node, len(nodes))
	for i, node := range nodes {
		conditions[i] = g.typed(node, wanted...)
		if g.maxText > 0 && wanted[0] == kube.String && node.Kind != celast.LiteralKind {
			conditions[i] = conjunction(conditions[i], celast.Snippet("size(_0) <= _1", node, celast.Literal(g.maxText)))
		}
	}
	return conjunction(conditions...)
}

func (g *guarder) isNumber(n *celast.Node) bool {
	return literalType(n) == kube.Int || literalType(n) == kube.Number || n.IsCall("size") ||
		n.Kind == celast.SelectKind && !isOptional(n) && g.types[n].Type == kube.Int
}

// isSmall reports whether comparing the node costs the same on any object.
func (g *guarder) isSmall(n *celast.Node) bool {
	return len(n.FreeNames()) == 0 || g.isNumber(n) || g.types[n].Type == kube.Bool && n.Kind == celast.SelectKind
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
