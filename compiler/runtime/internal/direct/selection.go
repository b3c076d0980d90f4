package direct

import (
	"slices"

	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"

	"admitc.dev/admitc/compiler/runtime/internal/celjson"
)

// link is one step of a chain such as a.b[0].?c.
type link struct {
	// name is the key, unless that is computed.
	name     ref.Val
	computed node
	optional bool
}

func isPresenceTest(e ast.Expr) bool { return e.Kind() == ast.SelectKind && e.AsSelect().IsTestOnly() }

func isSelection(e ast.Expr) bool {
	return e.Kind() == ast.SelectKind || isCall(e, operators.Index, operators.OptIndex, operators.OptSelect)
}

// chain returns what a selection starts from, and its links.
func (p *planner) chain(e ast.Expr) (start ast.Expr, links []link) {
	for start = e; isSelection(start); {
		if start.Kind() == ast.SelectKind {
			require(start == e || !isPresenceTest(start))
			links = append(links, link{name: types.String(start.AsSelect().FieldName())})
			start = start.AsSelect().Operand()
		} else {
			links = append(links, link{computed: p.plan(start.AsCall().Args()[1]), optional: !isCall(start, operators.Index)})
			start = start.AsCall().Args()[0]
		}
	}
	slices.Reverse(links)
	return start, links
}

// selection plans a chain, which may have no link, or has() of one. It gives JSON where it can, since much of that is never needed as a CEL value.
func (p *planner) selection(e ast.Expr) func(*frame) any {
	start, links := p.chain(e)
	from, isTest := p.plan(start), isPresenceTest(e)
	// cel-go appends a chain to the branches of a conditional, where an optional may not count as one.
	mayBeOptional := !isCall(start, operators.Conditional)
	var absent ref.Val = types.OptionalNone
	if isTest {
		absent = types.False
	}
	return func(f *frame) any {
		var value any = from(f)
		wrapped, optional := value.(*types.Optional)
		if optional {
			if require(mayBeOptional); !wrapped.HasValue() {
				return absent
			}
			value = wrapped.GetValue()
		}
		for i := range links {
			key, found := links[i].name, false
			if key == nil {
				key, optional = links[i].computed(f), optional || links[i].optional
			}
			if value, found = part(value, key); !found {
				require(optional || isTest && i == len(links)-1)
				return absent
			}
		}
		switch {
		case isTest:
			return types.True
		case optional:
			return types.OptionalOf(celjson.Value(value))
		}
		return value
	}
}

func part(whole any, key ref.Val) (value any, found bool) {
	if fields, ok := celjson.Fields(whole); ok {
		value, found = fields[string(key.(types.String))]
		return value, found
	}
	switch whole := celjson.Value(whole).(type) {
	case traits.Mapper:
		require(key.Type() == types.StringType || key.Type() == types.IntType)
		if value, found := whole.Find(key); found {
			return succeeded(value), true
		}
	case traits.Lister:
		if index := key.(types.Int); index >= 0 && index < whole.Size().(types.Int) {
			return whole.Get(key), true
		}
	default:
		require(whole == types.NullValue && key.Type() == types.StringType)
	}
	return nil, false
}
