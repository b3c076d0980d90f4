package expr

import (
	"errors"
	"regexp"
	"strconv"
	"strings"
)

// ErrTooLarge reports an expression that the API server would refuse for its length or depth.
var ErrTooLarge = errors.New("the CEL would exceed the API server's limits on the size of an expression")

const (
	maxLength      = 100_000 // of one expression
	maxTotalLength = 400_000 // of all: a policy must fit in etcd
	maxDepth       = 200     // the server's parser stops at 250
)

// shortSource is the length up to which an expression is clearer than a name for it.
const shortSource = 60

// A Variable is a named expression that later ones read as variables.NAME.
type Variable struct{ Name, Expression string }

// Print returns the source of root. Parts that depend on no loop, and that are repeated, inside a loop or large, become
// variables. That is safe under any condition, since a policy's variable is evaluated only when it is first read.
func Print(root *Node) ([]Variable, string, error) {
	h := &hoister{uses: map[ID]int{}, names: map[ID]string{}, taken: map[string]bool{}}
	h.survey(root, false)
	source := h.source(root)
	if h.tooLarge {
		return nil, "", ErrTooLarge
	}
	return h.variables, source, nil
}

type hoister struct {
	uses      map[ID]int
	names     map[ID]string
	taken     map[string]bool
	variables []Variable
	visited   int
	length    int
	tooLarge  bool
}

// worthNaming reports whether reading a variable is shorter or cheaper than n.
func worthNaming(n *Node) bool {
	return n.Closed() && (n.Loops() || n.size >= 10 || n.op == opIf && n.name != "")
}

func (h *hoister) survey(n *Node, inLoop bool) {
	if h.visited++; h.visited > maxTotalLength {
		h.tooLarge = true
		return
	}
	if worthNaming(n) {
		seen := h.uses[n.id] > 0
		h.uses[n.id]++
		if inLoop && n.op != opLiteral || n.name != "" && n.op != opField {
			h.uses[n.id]++
		}
		if seen {
			return
		}
		inLoop = false
	}
	for i, arg := range n.args {
		h.survey(arg, inLoop || n.repeats(i))
	}
}

// variable returns the name of the variable that holds n, if there is to be one.
func (h *hoister) variable(n *Node) (string, bool) {
	if h.uses[n.id] < 2 {
		return "", false
	}
	if _, ok := h.names[n.id]; !ok {
		source := h.source(n)
		if len(source) <= shortSource && n.op != opIf && !n.Loops() {
			delete(h.uses, n.id)
			return "", false
		}
		name := unusedName(n.name, "part", func(name string) bool { return h.taken[name] })
		h.names[n.id], h.taken[name] = name, true
		h.variables = append(h.variables, Variable{Name: name, Expression: source})
	}
	return h.names[n.id], true
}

func (h *hoister) source(n *Node) string {
	p := &printer{hoister: h}
	p.spell(n, lowest)
	h.length += p.out.Len()
	h.tooLarge = h.tooLarge || p.out.Len() > maxLength || h.length > maxTotalLength
	return p.out.String()
}

var notInName = regexp.MustCompile(`[^A-Za-z0-9]+`)

// reserved holds CEL's keywords and type names, and what a policy or admitc declares.
const reserved = " true false null in as break const continue else for function if import let loop package namespace return" +
	" var void while bool bytes double dyn int list map null_type string type uint optional optional_type sets lists strings" +
	" object oldObject request namespaceObject params variables authorizer pod containers item self "

func unusedName(suggestion, fallback string, taken func(string) bool) string {
	base := strings.Trim(notInName.ReplaceAllString(suggestion, "_"), "_")
	if !identifier.MatchString(base) {
		base = fallback
	}
	if strings.Contains(reserved, " "+base+" ") {
		base = "the_" + base
	}
	name := base
	for i := 2; taken(name); i++ {
		name = base + strconv.Itoa(i)
	}
	return name
}
