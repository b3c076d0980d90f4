package expr

import (
	"errors"
	"math/bits"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/google/cel-go/common/operators"

	"admitc.dev/admitc/compiler/celast"
	"admitc.dev/admitc/compiler/celast/celopt"
)

// ErrTooLarge reports an expression that the API server would refuse for its length or depth.
var ErrTooLarge = errors.New("the CEL would exceed the API server's limits on the size of an expression")

// maxTotalLength bounds all expressions together, since a policy must fit in etcd.
const maxTotalLength = 400_000

// A Variable is a named expression that later ones read as variables.NAME.
type Variable struct {
	Name       string
	Expression *celast.Node
}

// Tree returns root as CEL, and the variables that its shared parts have become.
func Tree(root *Node) ([]Variable, *celast.Node, error) {
	c := converter{closed: map[ID]*celast.Node{}, names: map[*celast.Node]string{}}
	tree := c.convert(root, nil)
	if c.converted > maxTotalLength {
		return nil, nil, ErrTooLarge
	}
	delete(c.names, tree)
	var variables []Variable
	taken, length := map[string]bool{}, 0
	fits := func(n *celast.Node) bool {
		if celopt.CheckLimits(n) != nil {
			return false
		}
		length += len(n.String())
		return length <= maxTotalLength
	}
	tree = celopt.Sharing{Names: c.names, Define: func(suggestion string, value *celast.Node) *celast.Node {
		name := unusedName(suggestion, "part", func(name string) bool { return taken[name] })
		variables, taken[name] = append(variables, Variable{name, value}), true
		return celast.Ident("variables").Select(name)
	}}.Share(tree)[0]
	if !fits(tree) || slices.ContainsFunc(variables, func(v Variable) bool { return !fits(v.Expression) }) {
		return nil, nil, ErrTooLarge
	}
	return variables, tree, nil
}

type converter struct {
	// closed has the trees that read no loop's variable, and so are the same wherever they stand.
	closed    map[ID]*celast.Node
	names     map[*celast.Node]string
	converted int
}

type binding struct{ key, name string }

func (c *converter) convert(n *Node, bound []binding) *celast.Node {
	if c.converted++; c.converted > maxTotalLength {
		return celast.Literal(nil)
	}
	if !n.Closed() {
		return c.spell(n, bound)
	}
	if c.closed[n.id] == nil {
		c.closed[n.id] = c.spell(n, nil)
	}
	tree := c.closed[n.id]
	if n.op != opField && c.names[tree] == "" {
		c.names[tree] = n.name
	}
	return tree
}

func (c *converter) spell(n *Node, bound []binding) *celast.Node {
	args := make([]*celast.Node, len(n.args))
	for i, arg := range n.args {
		if n.op == opMacro && i == 1 {
			name := unusedName(arg.name, "x", func(name string) bool {
				return slices.ContainsFunc(bound, func(b binding) bool { return b.name == name })
			})
			bound = append(slices.Clip(bound), binding{arg.text, name})
		}
		args[i] = c.convert(arg, bound)
	}
	switch n.op {
	case opGlobal:
		return celast.Ident(n.text)
	case opVar:
		for _, b := range slices.Backward(bound) {
			if b.key == n.text {
				return celast.Ident(b.name)
			}
		}
		panic("the variable " + n.name + " is read outside its loop")
	case opList:
		return celast.List(args...)
	case opMap:
		return &celast.Node{Kind: celast.MapKind, Args: args}
	case opField:
		return args[0].Select(n.text)
	case opHas:
		return args[0].Has(n.text)
	case opIndex:
		return args[0].Index(args[1])
	case opFunction:
		return celast.Call(n.text, args...)
	case opMethod, opMacro:
		return args[0].Call(n.text, args[1:]...)
	case opBinary:
		if operator, _ := operators.Find(n.text); operator != operators.Add {
			return celast.Call(operator, args...)
		}
		return celast.Sum(args...)
	case opAnd:
		return celast.And(args...)
	case opOr:
		return celast.Or(args...)
	case opNot:
		return celast.Not(args[0])
	case opIf:
		return celast.If(args[0], args[1], args[2])
	case opIs:
		return typeTest(args[0], n.kinds)
	default:
		return celast.Literal(n.value)
	}
}

func typeTest(subject *celast.Node, kinds Kinds) *celast.Node {
	operator, join := operators.Equals, celast.Or
	if bits.OnesCount8(uint8(kinds)) > 3 {
		operator, join, kinds = operators.NotEquals, celast.And, AnyKind&^kinds
	}
	var tests []*celast.Node
	if kinds&Null != 0 {
		tests = append(tests, celast.Call(operator, subject, celast.Literal(nil)))
	}
	for _, t := range []Type{BoolType, IntType, DoubleType, StringType, "list", "map"} {
		if kinds&t.Kinds() != 0 {
			tests = append(tests, celast.Call(operator, celast.Call("type", subject), celast.Ident(string(t))))
		}
	}
	return join(tests...)
}

var notInName = regexp.MustCompile(`[^A-Za-z0-9]+`)

// reserved holds CEL's keywords and type names, and what a policy or admitc declares.
const reserved = " true false null in as break const continue else for function if import let loop package namespace return" +
	" var void while bool bytes double dyn int list map null_type string type uint optional optional_type sets lists strings" +
	" object oldObject request namespaceObject params variables inventory authorizer pod containers item self "

func unusedName(suggestion, fallback string, taken func(string) bool) string {
	base := strings.Trim(notInName.ReplaceAllString(suggestion, "_"), "_")
	if strings.Contains(reserved, " "+base+" ") {
		base = "the_" + base
	}
	if !celast.IsFieldName(base) {
		base = fallback
	}
	name := base
	for i := 2; taken(name); i++ {
		name = base + strconv.Itoa(i)
	}
	return name
}
