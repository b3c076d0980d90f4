package celast

import (
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/google/cel-go/common/operators"
)

// Print writes the expression on one line, without comments.
func Print(n *Node) string {
	var p printer
	p.node(n)
	return string(p.text)
}

func (n *Node) String() string { return Print(n) }

// PrintLocated is Print, and also returns the Origin of what is at an offset, in
// runes, into the text. That maps the checker's errors back to what users wrote.
func PrintLocated(n *Node) (text string, originAt func(offset int) Origin) {
	p := printer{locate: true}
	p.node(n)
	return string(p.text), func(offset int) Origin {
		origin := n.Origin
		for _, mark := range p.marks {
			if utf8.RuneCount(p.text[:mark.at]) > offset {
				break
			}
			origin = mark.origin
		}
		return origin
	}
}

// Format writes the expression with its comments, in indented lines of about
// that width.
func Format(n *Node, width int) string {
	p := printer{width: width, widths: map[*Node]int{}}
	p.node(n)
	return string(p.text)
}

type printer struct {
	text []byte
	// width is 0 while printing on one line.
	width     int
	widths    map[*Node]int
	indent    int
	lineStart int
	locate    bool
	marks     []mark
}

type mark struct {
	at     int
	origin Origin
}

func (p *printer) write(text string) { p.text = append(p.text, text...) }

// mark notes that the node's own token, which cel-go reports errors at, is next.
func (p *printer) mark(n *Node) {
	if p.locate && n.Origin.Source != nil {
		p.marks = append(p.marks, mark{len(p.text), n.Origin})
	}
}

// gap ends the line when formatting, and writes inline otherwise.
func (p *printer) gap(inline string) {
	if p.width == 0 {
		p.write(inline)
		return
	}
	p.write("\n")
	p.lineStart = len(p.text)
	// Deep nesting must not turn into mostly blanks.
	p.write(strings.Repeat("  ", min(p.indent, 20)))
}

func (p *printer) node(n *Node) {
	if width := p.width; width > 0 && p.fits(n, 0) {
		p.width = 0
		defer func() { p.width = width }()
	}
	switch n.Kind {
	case LiteralKind:
		p.mark(n)
		p.write(literalText(n.Value))
	case IdentKind:
		p.mark(n)
		p.write(n.Name)
	case SelectKind:
		p.operand(n.Target, memberLevel)
		p.mark(n)
		p.write("." + question(n.Optional) + n.Name)
	case IndexKind:
		p.operand(n.Target, memberLevel)
		p.mark(n)
		p.write("[" + question(n.Optional))
		p.node(n.Args[0])
		p.write("]")
	case CallKind:
		p.call(n)
	case ListKind:
		p.mark(n)
		p.sequence("[", n.Args, 1, "]")
	case MapKind, StructKind:
		p.mark(n)
		p.sequence(n.Name+"{", n.Args, 2, "}")
	case MaybeKind:
		p.write("?")
		p.node(n.Target)
	case CommentKind:
		p.comment(n.Name)
		p.node(n.Target)
	}
}

func (p *printer) comment(text string) {
	if p.width > 0 {
		p.write("// " + strings.Join(strings.Fields(text), " "))
		p.gap("")
	}
}

func (p *printer) fits(n *Node, extra int) bool {
	return len(p.text)-p.lineStart+extra+p.widthOf(n) <= p.width
}

// widthOf is about the node's length on one line. A comment never fits on one.
func (p *printer) widthOf(n *Node) int {
	width, known := p.widths[n]
	if known {
		return width
	}
	width = len(n.Name) + 1
	if n.Kind == LiteralKind {
		width = len(literalText(n.Value))
	}
	if n.Kind == CommentKind {
		width += p.width
	}
	if n.Target != nil {
		width += p.widthOf(n.Target)
	}
	for _, arg := range n.Args {
		width += p.widthOf(arg) + 1
	}
	p.widths[n] = width
	return width
}

// sequence writes elements, or with a stride of 2 entries, between brackets.
func (p *printer) sequence(open string, parts []*Node, stride int, end string) {
	p.write(open)
	p.indent++
	for i := 0; i < len(parts); i += stride {
		separator := ""
		if i > 0 {
			p.write(",")
			separator = " "
		}
		if p.width > 0 && i > 0 && stride == 1 && parts[i-1].Kind == LiteralKind && parts[i].Kind == LiteralKind && p.fits(parts[i], 2) {
			p.write(separator)
		} else {
			p.gap(separator)
		}
		p.node(parts[i])
		if stride == 2 {
			p.write(": ")
			p.node(parts[i+1])
		}
	}
	p.indent--
	if len(parts) > 0 {
		p.gap("")
	}
	p.write(end)
}

func (p *printer) call(n *Node) {
	switch level := precedence(n); {
	case n.Name == operators.Conditional:
		p.conditional(n)
	case level == unaryLevel:
		p.mark(n)
		p.write(n.Name[:1])
		p.operand(n.Args[0], memberLevel)
	case level > unaryLevel:
		p.binary(n, level)
	default:
		if n.Target != nil {
			p.operand(n.Target, memberLevel)
			p.write(".")
		}
		p.mark(n)
		p.write(n.Name)
		p.arguments(n)
	}
}

func (p *printer) arguments(n *Node) {
	declared := n.Binds()
	// After a long target, short arguments stay on its last line.
	if width := p.width; width > 0 && p.fits(List(n.Args...), 0) {
		p.width = 0
		defer func() { p.width = width }()
	}
	if len(declared) > 0 && p.width == 0 {
		p.sequence("(", n.Args, 1, ")")
		return
	}
	if len(declared) > 0 {
		p.sequence("("+strings.Join(declared, ", ")+",", n.Args[len(declared):], 1, ")")
		return
	}
	// dyn([…]) and the like need no lines of their own.
	if len(n.Args) == 1 && precedence(n.Args[0]) <= memberLevel && n.Args[0].Kind != CommentKind {
		p.write("(")
		p.node(n.Args[0])
		p.write(")")
		return
	}
	p.sequence("(", n.Args, 1, ")")
}

func (p *printer) conditional(n *Node) {
	p.operand(n.Args[0], conditionalLevel-1)
	p.gap(" ")
	p.mark(n)
	p.write("? ")
	p.indent++
	p.operand(n.Args[1], conditionalLevel-1)
	p.indent--
	p.gap(" ")
	p.write(": ")
	if !n.Args[2].IsCall(operators.Conditional) { // a chain of choices stays level
		p.indent++
		defer func() { p.indent-- }()
	}
	p.node(n.Args[2])
}

func (p *printer) binary(n *Node, level int) {
	symbol, _ := operators.FindReverseBinaryOperator(n.Name)
	logical := n.Name == operators.LogicalAnd || n.Name == operators.LogicalOr
	p.operand(n.Args[0], level)
	if logical || (p.width > 0 && n.Name == operators.Add && !p.fits(n.Args[1], 3)) {
		p.gap(" ")
	} else {
		p.write(" ")
	}
	right := n.Args[1]
	if right.Kind == CommentKind {
		p.comment(right.Name)
		right = right.Target
	}
	p.mark(n)
	p.write(symbol + " ")
	if logical && right.IsCall(n.Name) {
		p.node(right)
		return
	}
	p.indent++
	p.operand(right, level-1)
	p.indent--
}

// operand writes the node, in brackets if it binds more loosely than level.
func (p *printer) operand(n *Node, level int) {
	if precedence(n) <= level {
		p.node(n)
		return
	}
	p.write("(")
	p.indent++
	p.node(n)
	p.indent--
	p.write(")")
}

// Levels of precedence, as cel-go numbers them: the lower binds tighter.
const (
	memberLevel      = 1
	unaryLevel       = 2
	conditionalLevel = 8
)

func precedence(n *Node) int {
	switch {
	case n.Kind == CommentKind:
		return precedence(n.Target)
	case n.Kind == CallKind:
		return operators.Precedence(n.Name)
	case n.Kind == LiteralKind && strings.HasPrefix(literalText(n.Value), "-"):
		return unaryLevel
	}
	return 0
}

func question(optional bool) string {
	if optional {
		return "?"
	}
	return ""
}

func literalText(value any) string {
	switch value := value.(type) {
	case nil:
		return "null"
	case string:
		return strconv.Quote(value)
	case uint64:
		return strconv.FormatUint(value, 10) + "u"
	case float64:
		text := strconv.FormatFloat(value, 'g', -1, 64)
		if !strings.ContainsAny(text, ".e") {
			text += ".0"
		}
		return text
	case []byte:
		var text strings.Builder
		for _, b := range value {
			fmt.Fprintf(&text, `\x%02x`, b)
		}
		return `b"` + text.String() + `"`
	}
	return fmt.Sprint(value)
}
