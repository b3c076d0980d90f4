package check

import (
	"maps"
	"slices"

	"github.com/google/cel-go/common/operators"

	"admitc.dev/admitc/compiler/celast"
	"admitc.dev/admitc/compiler/diag"
	"admitc.dev/admitc/compiler/runtime/ir"
)

// maxExprNodes bounds what inlining variables can make of an expression.
const maxExprNodes = 20_000

// inline replaces variables by their definitions: those not shared, or all.
func (s *source) inline(node *celast.Node, all bool) *celast.Node {
	definitions := map[string]*celast.Node{}
	// Going by way of a name lets Substitute guard against capture.
	named := celast.Rewrite(node, func(n *celast.Node, bound celast.Bound) *celast.Node {
		name, isVariable := variableName(n)
		switch {
		case !isVariable || bound.Has(ir.VarVariables):
			return nil
		case s.variables[name] == nil:
			s.Errorf(diag.CEL, position(n), "no variable %q is declared before this%s", name, diag.DidYouMean(name, s.declared))
			return unreadable
		case s.shared[name] != nil && !all:
			return n
		case definitions["@"+name] != nil:
		case all:
			definitions["@"+name] = s.inline(s.variables[name], true)
		default:
			definitions["@"+name] = s.variables[name]
		}
		return celast.Ident("@" + name)
	})
	for _, name := range slices.Sorted(maps.Keys(definitions)) {
		if exceeds(definitions[name], maxRepeatedNodes) {
			named = bindOnce(named, name)
		}
	}
	inlined := celast.Substitute(named, definitions)
	if exceeds(inlined, maxExprNodes) && len(definitions) > 0 {
		s.Errorf(diag.CEL, position(node), "with its variables written out, the expression has over %d terms", maxExprNodes)
		return unreadable
	}
	return inlined
}

// leadsTo reports whether an expression uses the name, or a variable that does.
func (s *source) leadsTo(node *celast.Node, name string, seen map[string]bool) bool {
	found := node.Uses(name)
	node.Walk(func(n *celast.Node) bool {
		if variable, ok := variableName(n); ok && s.variables[variable] != nil && !seen[variable] {
			seen[variable] = true
			found = found || s.leadsTo(s.variables[variable], name, seen)
		}
		return !found
	})
	return found
}

func variableName(n *celast.Node) (string, bool) {
	name, named := n.Field()
	return name, named && !n.Optional && n.Target.IsIdent(ir.VarVariables)
}

// maxRepeatedNodes is the size up to which a variable is written out at each use, where the prover can see it.
const maxRepeatedNodes = 60

func exceeds(node *celast.Node, limit int) bool {
	size := 0
	node.Walk(func(*celast.Node) bool { size++; return size <= limit })
	return size > limit
}

// bindOnce evaluates the name once for each part that uses it several times. CEL's only way to
// bind a name is eager, so that must be a part which fails anyway if the variable does.
func bindOnce(n *celast.Node, name string) *celast.Node {
	uses, doubles := 0, false
	n.Walk(func(part *celast.Node) bool {
		// A chain of sums would double a text at each link, and the limit on size is what refuses that.
		doubles = doubles || part.IsCall(operators.Add) && part.Args[0].Uses(name) && part.Args[1].Uses(name)
		if part.IsIdent(name) {
			uses++
		}
		return true
	})
	switch {
	case uses < 2 || doubles:
		return n
	case !failsWith(n, name):
		inPart := func(part *celast.Node) *celast.Node { return bindOnce(part, name) }
		return n.MapParts(inPart, inPart)
	}
	bound := name[1:] + "_"
	for n.Uses(bound) {
		bound += "_"
	}
	body := celast.Substitute(n, map[string]*celast.Node{name: celast.Ident(bound)})
	return celast.List(celast.Ident(name)).Call("map", celast.Ident(bound), body).Index(celast.Literal(0))
}

// failsWith reports whether the expression is sure to fail if the name does.
func failsWith(n *celast.Node, name string) bool {
	fails := func(part *celast.Node) bool { return part != nil && failsWith(part, name) }
	switch {
	case n.IsCall(operators.Conditional):
		return fails(n.Args[0]) || fails(n.Args[1]) && fails(n.Args[2])
	case n.IsCall(operators.LogicalAnd), n.IsCall(operators.LogicalOr):
		return fails(n.Args[0]) && fails(n.Args[1])
	case n.Binds() != nil, n.IsCall("orValue"), n.IsCall("or"), n.Kind == celast.IndexKind:
		return fails(n.Target)
	}
	return n.IsIdent(name) || fails(n.Target) || slices.ContainsFunc(n.Args, fails)
}
