package rego

import (
	"net/netip"
	"regexp"

	"admitc.dev/admitc/compiler/internal/frontend/rego/expr"
)

// networkSince is the first Kubernetes whose CEL takes addresses in a new expression.
const networkSince = 31

// oddAddress matches what OPA may read and Kubernetes does not: IPv4 inside IPv6, and a prefix length with a leading zero.
var oddAddress = regexp.MustCompile(`(?i)^[0:]*:ffff:[0-9a-f.]+(:[0-9a-f]+)?(/[0-9]+)?$|^[0-9a-f.:]+/0[0-9]+$`)

// network has the functions on address ranges.
func (t *translator) network(name string, args []value, k next) (plan, bool) {
	if name != "net.cidr_contains" && name != "net.cidr_intersects" && name != "net.cidr_is_valid" {
		return nil, false
	}
	if t.minor < networkSince {
		t.refuse("%s needs Kubernetes 1.%d, and the target is 1.%d: set the Environment's `kubernetes`", name, networkSince, t.minor)
	}
	var notText plan
	if name == "net.cidr_is_valid" {
		notText = t.given(expr.Not(t.is(args[0], expr.Text)), no, k)
	}
	return either(notText, t.when(t.all(expr.Text, args...), func() plan {
		var addresses []address
		odd := expr.False
		for _, arg := range args {
			a := t.address(arg)
			addresses, odd = append(addresses, a), expr.Or(odd, a.isOdd)
		}
		return either(t.faultIf(odd, "admitc cannot read an address that is written in this way"), t.when(expr.Not(odd), func() plan {
			return t.onAddresses(name, addresses, k)
		}))
	})), true
}

func (t *translator) onAddresses(name string, addresses []address, k next) plan {
	a, b := addresses[0], addresses[len(addresses)-1]
	defined, result := expr.True, a.isRange
	switch name {
	case "net.cidr_contains":
		defined = expr.And(a.isRange, expr.Or(b.isSingle, b.isRange))
		result = expr.Or(expr.And(b.isSingle, a.holds("containsIP", b)), expr.And(b.isRange, a.holds("containsCIDR", b)))
	case "net.cidr_intersects":
		defined, result = expr.And(a.isRange, b.isRange), expr.Or(a.holds("containsCIDR", b), b.holds("containsCIDR", a))
	}
	return t.when(defined, func() plan { return k(scalar(result)) })
}

// An address is a string, with the tests of what it spells.
type address struct{ text, isSingle, isRange, isOdd *expr.Node }

func (t *translator) address(v value) address {
	node := t.node(v).Convert(expr.StringType)
	known, isKnown := asText(v)
	if !isKnown {
		return address{node, expr.Call("isIP", expr.BoolType, node), expr.Call("isCIDR", expr.BoolType, node), matches(node, oddAddress.String())}
	}
	single, notSingle := netip.ParseAddr(known)
	_, notRange := netip.ParsePrefix(known)
	return address{node, expr.Bool(notSingle == nil && single.Zone() == ""), expr.Bool(notRange == nil), expr.Bool(oddAddress.MatchString(known))}
}

func (a address) holds(function string, other address) *expr.Node {
	return expr.Call("cidr", "struct", a.text).Method(function, expr.BoolType, other.text)
}
