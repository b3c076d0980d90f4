package celast

import (
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/google/cel-go/common"
	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/parser"
	"k8s.io/utils/lru"
)

// SyntaxError is the first fault in an expression's text.
type SyntaxError struct {
	Offset  int // in runes
	Message string
}

func (e *SyntaxError) Error() string { return e.Message }

// The limits are those of the API server's parser.
var macrolessParser = sync.OnceValues(func() (*parser.Parser, error) {
	return parser.NewParser(parser.EnableOptionalSyntax(true), parser.MaxRecursionDepth(250))
})

// Parse reads an expression. Its error is a *SyntaxError.
func Parse(text string) (*Node, error) { return ParseFrom(text, nil) }

// ParseFrom is Parse, and records source in each node's Origin.
func ParseFrom(text string, source any) (*Node, error) {
	celParser, err := macrolessParser()
	if err != nil {
		return nil, err
	}
	input := common.NewTextSource(text)
	tree, faults := celParser.Parse(input)
	if all := faults.GetErrors(); len(all) > 0 {
		offset, _ := input.LocationOffset(all[0].Location)
		return nil, &SyntaxError{Offset: max(int(offset), 0), Message: all[0].Message}
	}
	return converter{tree.SourceInfo(), source}.node(tree.Expr()), nil
}

// ErrorOffset returns the place of an error from Parse.
func ErrorOffset(err error) int {
	if syntax, ok := errors.AsType[*SyntaxError](err); ok {
		return syntax.Offset
	}
	return 0
}

// snippets has room for all that the compiler's source holds.
var snippets = lru.New(512)

// Snippet parses text that is known to be CEL, and fills its holes _0, _1 and so
// on, renaming the snippet's macro variables where they would capture a name. It
// is for constants in the compiler's source, and panics on a syntax error, like
// regexp.MustCompile. What a user wrote goes through Parse.
func Snippet(text string, holes ...*Node) *Node {
	parsed, found := snippets.Get(text)
	if !found {
		node, err := Parse(text)
		if err != nil {
			panic(fmt.Sprintf("celast: snippet %q: %v", text, err))
		}
		snippets.Add(text, node)
		parsed = node
	}
	fillings := make(map[string]*Node, len(holes))
	for i, hole := range holes {
		fillings[fmt.Sprint("_", i)] = hole
	}
	return Substitute(parsed.(*Node), fillings) // nothing else is stored
}

type converter struct {
	info   *ast.SourceInfo
	source any
}

func (c converter) node(expr ast.Expr) *Node {
	node := c.shape(expr)
	if c.source != nil {
		span, _ := c.info.GetOffsetRange(expr.ID())
		node.Origin = Origin{Source: c.source, Offset: int(span.Start)}
	}
	return node
}

func (c converter) shape(expr ast.Expr) *Node {
	switch expr.Kind() {
	case ast.IdentKind:
		return Ident(expr.AsIdent())
	case ast.SelectKind:
		return &Node{Kind: SelectKind, Target: c.node(expr.AsSelect().Operand()), Name: expr.AsSelect().FieldName()}
	case ast.CallKind:
		return c.call(expr.AsCall())
	case ast.ListKind:
		list := &Node{Kind: ListKind}
		for i, element := range expr.AsList().Elements() {
			optional := slices.Contains(expr.AsList().OptionalIndices(), int32(i))
			list.Args = append(list.Args, maybe(c.node(element), optional))
		}
		return list
	case ast.MapKind:
		node := &Node{Kind: MapKind}
		for _, each := range expr.AsMap().Entries() {
			entry := each.AsMapEntry()
			node.Args = append(node.Args, maybe(c.node(entry.Key()), entry.IsOptional()), c.node(entry.Value()))
		}
		return node
	case ast.StructKind:
		node := &Node{Kind: StructKind, Name: expr.AsStruct().TypeName()}
		for _, each := range expr.AsStruct().Fields() {
			field := each.AsStructField()
			node.Args = append(node.Args, maybe(Ident(field.Name()), field.IsOptional()), c.node(field.Value()))
		}
		return node
	default:
		if literal := expr.AsLiteral(); literal != nil && literal != types.NullValue {
			return &Node{Value: literal.Value()}
		}
		return &Node{}
	}
}

func (c converter) call(call ast.CallExpr) *Node {
	args := make([]*Node, len(call.Args()))
	for i, arg := range call.Args() {
		args[i] = c.node(arg)
	}
	switch name := call.FunctionName(); {
	case name == operators.OptSelect:
		return &Node{Kind: SelectKind, Target: args[0], Name: fmt.Sprint(args[1].Value), Optional: true}
	case name == operators.Index || name == operators.OptIndex:
		return &Node{Kind: IndexKind, Target: args[0], Args: args[1:], Optional: name == operators.OptIndex}
	case call.IsMemberFunction():
		return c.node(call.Target()).Call(name, args...)
	default:
		return Call(name, args...)
	}
}

func maybe(node *Node, optional bool) *Node {
	if optional {
		return &Node{Kind: MaybeKind, Target: node}
	}
	return node
}
