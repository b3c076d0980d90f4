package expr

import (
	"math/bits"
	"slices"
	"strings"
)

// Precedences, from the loosest binding to the tightest.
const (
	lowest = iota
	disjunction
	conjunction
	relation
	sum
	product
	unary
	member
)

// longestChain bounds a run of + in print. The parser nests once for each operand, so longer runs are grouped.
const longestChain = 24

type binding struct{ key, name string }

type printer struct {
	*hoister
	out   strings.Builder
	bound []binding
	depth int
}

func (p *printer) write(parts ...string) {
	for _, part := range parts {
		p.out.WriteString(part)
	}
}

// print writes n where an operand of the given precedence is needed.
func (p *printer) print(n *Node, needed int) {
	if name, ok := p.variable(n); ok {
		p.write("variables.", name)
		return
	}
	p.spell(n, needed)
}

// spell writes n itself, even if a variable holds it.
func (p *printer) spell(n *Node, needed int) {
	nesting := 1
	if n.op == opBinary {
		nesting = min(len(n.args)-1, longestChain)
	}
	p.depth += nesting
	defer func() { p.depth -= nesting }()
	if p.tooLarge = p.tooLarge || p.depth > maxDepth || p.out.Len() > maxLength; p.tooLarge {
		return
	}
	n = p.idiomatic(n)
	if precedence(n) < needed {
		p.write("(")
		defer p.write(")")
	}
	switch n.op {
	case opAnd:
		p.join(n.args, " && ", conjunction)
	case opOr:
		p.join(n.args, " || ", disjunction)
	case opNot:
		p.write("!")
		p.print(n.args[0], member)
	case opBinary:
		p.print(n.args[0], max(precedence(n), sum))
		p.write(" ", n.text, " ")
		p.join(n.args[1:], " "+n.text+" ", precedence(n)+1)
	case opIf:
		p.join(n.args[:2], " ? ", disjunction)
		p.write(" : ")
		p.print(n.args[2], lowest)
	default:
		p.primary(n)
	}
}

func (p *printer) primary(n *Node) {
	switch n.op {
	case opLiteral, opGlobal:
		p.write(n.text)
	case opVar:
		for _, b := range slices.Backward(p.bound) {
			if b.key == n.text {
				p.write(b.name)
				break
			}
		}
	case opList:
		p.enclosed("[", n.args, "]")
	case opMap:
		p.write("{")
		for i := 0; i < len(n.args); i += 2 {
			if i > 0 {
				p.write(", ")
			}
			p.join(n.args[i:i+2], ": ", disjunction)
		}
		p.write("}")
	case opField:
		p.print(n.args[0], member)
		p.write(".", n.text)
	case opHas:
		p.write("has(")
		p.print(n.args[0], member)
		p.write(".", n.text, ")")
	case opIndex:
		p.print(n.args[0], member)
		p.enclosed("[", n.args[1:], "]")
	case opFunction:
		p.enclosed(n.text+"(", n.args, ")")
	case opMethod, opMacro:
		p.print(n.args[0], member)
		if n.op == opMacro {
			p.bind(n.args[1])
			defer func() { p.bound = p.bound[:len(p.bound)-1] }()
		}
		p.enclosed("."+n.text+"(", n.args[1:], ")")
	}
}

func (p *printer) bind(v *Node) {
	name := unusedName(v.name, "x", func(name string) bool {
		return slices.ContainsFunc(p.bound, func(b binding) bool { return b.name == name })
	})
	p.bound = append(p.bound, binding{key: v.text, name: name})
}

func (p *printer) enclosed(before string, args []*Node, after string) {
	p.write(before)
	p.join(args, ", ", lowest)
	p.write(after)
}

func (p *printer) join(args []*Node, separator string, needed int) {
	for i, arg := range args {
		if i > 0 {
			p.write(separator)
		}
		p.print(arg, needed)
	}
}

func precedence(n *Node) int {
	switch {
	case n.op == opIf:
		return lowest
	case n.op == opOr:
		return disjunction
	case n.op == opAnd:
		return conjunction
	case n.op == opNot, n.op == opLiteral && n.text[0] == '-':
		return unary
	case n.op != opBinary:
		return member
	case n.text == "+", n.text == "-":
		return sum
	case n.text == "*", n.text == "/", n.text == "%":
		return product
	}
	return relation
}

// idiomatic turns the forms that are best for simplifying into those that a person would write.
func (p *printer) idiomatic(n *Node) *Node {
	switch {
	case n.op == opIs:
		return typeTest(n.args[0], n.kinds)
	case n.op == opNot && n.args[0].isBinary("==") && p.uses[n.args[0].id] < 2:
		return binary("!=", BoolType, n.args[0].args...)
	case n.isBinary("+") && len(n.args) > longestChain:
		var groups []*Node
		for group := range slices.Chunk(n.args, longestChain) {
			if len(group) > 1 {
				group = []*Node{binary("+", n.typ, group...)}
			}
			groups = append(groups, group...)
		}
		return p.idiomatic(binary("+", n.typ, groups...))
	}
	return n
}

func typeTest(subject *Node, kinds Kinds) *Node {
	operator, joined := "==", opOr
	if bits.OnesCount8(uint8(kinds)) > 3 {
		operator, joined, kinds = "!=", opAnd, AnyKind&^kinds
	}
	var tests []*Node
	if kinds&Null != 0 {
		tests = append(tests, binary(operator, BoolType, subject, Nil))
	}
	for _, t := range []Type{BoolType, IntType, DoubleType, StringType, "list", "map"} {
		if kinds&t.Kinds() != 0 {
			tests = append(tests, binary(operator, BoolType, Call("type", Dyn, subject), Global(string(t))))
		}
	}
	if len(tests) == 1 {
		return tests[0]
	}
	return build(Node{op: joined, args: tests, typ: BoolType})
}
