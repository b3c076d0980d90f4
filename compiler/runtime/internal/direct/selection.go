package direct

import (
	"slices"

	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"

	"admitc.dev/admitc/compiler/celast"
	"admitc.dev/admitc/compiler/runtime/internal/celjson"
)

// link is one step of a chain such as a.b[0].?c.
type link struct {
	// name is the key, unless that is computed.
	name     ref.Val
	computed node
	optional bool
}

func isLink(n *celast.Node) bool { return n.Kind == celast.SelectKind || n.Kind == celast.IndexKind }

func isSelection(n *celast.Node) bool { return isLink(n) || n.IsCall(operators.Has) }

// chain returns what a selection starts from, and its links.
func (p *planner) chain(n *celast.Node) (start *celast.Node, links []link) {
	for start = n; isLink(start); start = start.Target {
		next := link{name: types.String(start.Name), optional: start.Optional}
		if start.Kind == celast.IndexKind {
			next.name, next.computed = nil, p.plan(start.Args[0])
			require(!isConstant(start.Args[0]) || isKey(next.computed(nil))) // cel-go refuses others even if they are never reached
		}
		links = append(links, next)
	}
	slices.Reverse(links)
	return start, links
}

// selection plans a chain, which may have no link, or has() of one. It gives JSON where it can, since much of that is never needed as a CEL value.
func (p *planner) selection(n *celast.Node) func(*frame) any {
	isTest := n.IsCall(operators.Has)
	if isTest {
		n = n.Args[0]
		require(n.Kind == celast.SelectKind && !n.Optional)
	}
	start, links := p.chain(n)
	from := p.plan(start)
	// cel-go appends a chain to the branches of a conditional, where an optional may not count as one.
	mayBeOptional := !start.IsCall(operators.Conditional)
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
			var found bool
			key := links[i].name
			if optional = optional || links[i].optional; key == nil {
				key = links[i].computed(f)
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

func isKey(key ref.Val) bool { return key.Type() == types.StringType || key.Type() == types.IntType }

func part(whole any, key ref.Val) (value any, found bool) {
	if fields, ok := celjson.Fields(whole); ok {
		value, found = fields[string(key.(types.String))]
		return value, found
	}
	switch whole := celjson.Value(whole).(type) {
	case traits.Mapper:
		require(isKey(key))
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
