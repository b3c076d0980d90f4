package celgen

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	admissionv1 "k8s.io/api/admissionregistration/v1"

	"admitc.dev/admitc/compiler/celast"
	"admitc.dev/admitc/compiler/runtime/ir"
)

// Variables are the variables of one policy object. The zero value is ready.
type Variables struct {
	defined []variable
	taken   map[string]bool
}

type variable struct {
	name, owner string
	value       *Node
}

// reserved are words that the API server refuses as a variable's name, or escapes.
var reserved = strings.Fields(`as break const continue else false for function if import in let loop namespace null package return true var void while`)

// Define adds a variable for the named spec, and returns a reference to it. The
// name is made a unique identifier.
func (v *Variables) Define(owner, name string, value *Node) *Node {
	if v.taken == nil {
		v.taken = map[string]bool{}
	}
	name = unique(identifier(name), "_", v.taken)
	v.defined = append(v.defined, variable{name, owner, value})
	return celast.Ident(ir.VarVariables).Select(name)
}

func identifier(name string) string {
	name = strings.Join(strings.FieldsFunc(name, func(r rune) bool {
		return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && (r < '0' || r > '9')
	}), "_")
	if name == "" || name[0] <= '9' || slices.Contains(reserved, name) {
		return "v_" + name
	}
	return name
}

// Emit prints the variables that the roots need, directly or through others.
func (v *Variables) Emit(roots ...*Node) ([]admissionv1.Variable, error) {
	needed := map[string]bool{}
	note := func(node *Node) bool {
		if IsVariable(node) {
			needed[node.Name] = true
		}
		return true
	}
	celast.List(roots...).Walk(note)
	var emitted []admissionv1.Variable
	for _, variable := range slices.Backward(v.defined) {
		if !needed[variable.name] {
			continue
		}
		variable.value.Walk(note)
		text, err := Text(variable.owner, variable.value)
		if err != nil {
			return nil, err
		}
		emitted = append(emitted, admissionv1.Variable{Name: variable.name, Expression: text})
	}
	slices.Reverse(emitted)
	return emitted, nil
}

// A LimitError says that the API server would refuse what was made of a spec.
type LimitError struct {
	// Owner is the spec's name, or empty where no single spec is the cause.
	Owner  string
	Reason string
}

func (e *LimitError) Error() string { return e.Reason }

// OwnerOf returns the spec that an error of this package is about, if any.
func OwnerOf(err error) string {
	if limit, ok := errors.AsType[*LimitError](err); ok {
		return limit.Owner
	}
	return ""
}

const (
	lineWidth = 110
	maxLength = 100_000
	// safeDepth is so far inside the parser's limit that it need not be asked.
	safeDepth = 60
)

// Text prints an expression of the named spec, or returns a *LimitError.
func Text(owner string, n *Node) (string, error) {
	text := celast.Format(n, lineWidth)
	if utf8.RuneCountInString(text) > maxLength {
		text = celast.Print(n)
	}
	if length := utf8.RuneCountInString(text); length > maxLength {
		return "", &LimitError{owner, fmt.Sprintf("it needs an expression of %d characters, and the API server takes %d", length, maxLength)}
	}
	if depth(n) > safeDepth {
		if _, err := celast.Parse(text); err != nil {
			return "", &LimitError{owner, "it needs an expression that is nested too deeply for the API server"}
		}
	}
	return text, nil
}

func depth(n *Node) int {
	deepest := 0
	if n.Target != nil {
		deepest = depth(n.Target)
	}
	for _, arg := range n.Args {
		deepest = max(deepest, depth(arg))
	}
	return deepest + 1
}

// IsVariable reports whether the node is what Define returns.
func IsVariable(n *Node) bool {
	return n.Kind == celast.SelectKind && n.Target.IsIdent(ir.VarVariables)
}
