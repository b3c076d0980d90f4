package celgen

import (
	"fmt"
	"sync/atomic"

	"admitc.dev/admitc/compiler/celast"
)

// placeholders numbers the variables whose scope is still being built. None
// reaches the output.
var placeholders atomic.Int64

func placeholder() *Node { return celast.Ident(fmt.Sprint("@", placeholders.Add(1))) }

// Macro calls a macro such as map or exists. Its variables get the wanted names,
// with a number where a name would hide another that the arguments use.
func Macro(target *Node, macro string, wanted []string, arguments func(variables []*Node) []*Node) *Node {
	variables := make([]*Node, len(wanted))
	for i := range variables {
		variables[i] = placeholder()
	}
	return bind(target, macro, wanted, variables, arguments(variables)...)
}

func bind(target *Node, macro string, wanted []string, variables []*Node, arguments ...*Node) *Node {
	body := celast.List(arguments...)
	taken, naming := body.FreeNames(), map[string]*Node{}
	var declared []*Node
	for i, want := range wanted {
		declared = append(declared, celast.Ident(unique(want, "", taken)))
		naming[variables[i].Name] = declared[i]
	}
	return target.Call(macro, append(declared, celast.Substitute(body, naming).Args...)...)
}

// Over is Macro with one variable and one argument.
func Over(list *Node, macro, name string, body func(item *Node) *Node) *Node {
	variable := placeholder()
	return bind(list, macro, []string{name}, []*Node{variable}, body(variable))
}

// Let gives a value a name, so that it is evaluated once at most. A value that
// the body needs only once stands in its place, and an unused one is dropped.
func Let(name string, value *Node, body func(*Node) *Node) *Node {
	return let(name, value, AsDyn, body)
}

// LetTyped is Let where the types are known to fit, and need not be hidden.
func LetTyped(name string, value *Node, body func(*Node) *Node) *Node {
	return let(name, value, func(n *Node) *Node { return n }, body)
}

func let(name string, value *Node, typed, body func(*Node) *Node) *Node {
	if isName(value) {
		return body(value)
	}
	variable := placeholder()
	result := body(variable)
	if uses(result, variable) <= 1 {
		return celast.Substitute(result, map[string]*Node{variable.Name: typed(value)})
	}
	return bind(celast.List(typed(value)), "map", []string{name}, []*Node{variable}, typed(result)).Index(celast.Literal(0))
}

func isName(n *Node) bool {
	return n.Kind == celast.IdentKind || (n.Kind == celast.SelectKind && !n.Optional && isName(n.Target))
}

// uses counts how often the variable is evaluated, with two for any loop.
func uses(n, variable *Node) int {
	if n.IsIdent(variable.Name) {
		return 1
	}
	count := 0
	for _, arg := range n.Args {
		count += uses(arg, variable)
	}
	if count > 0 && n.Binds() != nil && !isLet(n) {
		count *= 2
	}
	if n.Target != nil {
		count += uses(n.Target, variable)
	}
	return count
}

func isLet(n *Node) bool {
	return n.IsCall("map") && n.Target != nil && n.Target.Kind == celast.ListKind && len(n.Target.Args) == 1
}

// unique returns the name, with a number if it is taken, and takes it.
func unique(want, separator string, taken map[string]bool) string {
	name := want
	for n := 2; taken[name]; n++ {
		name = fmt.Sprint(want, separator, n)
	}
	taken[name] = true
	return name
}
