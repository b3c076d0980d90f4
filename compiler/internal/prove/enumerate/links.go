package enumerate

import (
	"slices"

	"github.com/google/cel-go/common/operators"
	"k8s.io/apimachinery/pkg/api/resource"

	"admitc.dev/admitc/compiler/celast"
	"admitc.dev/admitc/compiler/internal/lists"
	"admitc.dev/admitc/compiler/internal/prove/condition"
	"admitc.dev/admitc/compiler/internal/prove/place"
	"admitc.dev/admitc/compiler/internal/prove/sample"
	"admitc.dev/admitc/compiler/kube"
	"admitc.dev/admitc/compiler/runtime/ir"
)

// Steps that only compare places with each other and with constants, and copy one place to
// another, cannot tell two requests apart in which the values stand in the same order. So n
// such places need only the constants and n values on each side of each.

// linkedPlace returns the place of a scalar that can be compared or copied as it is.
func linkedPlace(n *celast.Node, within condition.Scope) (ir.Path, bool) {
	at, ok := within.Lookup(n)
	schema := within.Of.SchemaAt(at.Path)
	isPlain := place.TypeOf(schema) == kube.Int || place.TypeOf(schema) == kube.Quantity ||
		place.TypeOf(schema) == kube.String && schema.Format == "" && len(schema.Enum) == 0
	return at.Path, ok && at.Root == ir.VarObject && isPlain && !at.Optional && at.Fallback == nil &&
		place.FirstItem(at.Path[at.ItemDepth:]) == 0 && (!at.Local || at.ItemDepth == len(within.Each))
}

// linksCopy reports whether the value is kept as a copy of another place.
func (a *abstraction) linksCopy(value ir.Value, target ir.Path, within condition.Scope) bool {
	if !a.keepsLinks || value.Expr == nil {
		return false
	}
	source, ok := linkedPlace(condition.SyntaxOf(value.Expr), within)
	return ok && a.link(source, target)
}

// linksComparison reports whether the term is kept as a comparison of two places.
func (a *abstraction) linksComparison(term *celast.Node, within condition.Scope) bool {
	var left, right *celast.Node
	wanted := []kube.Type{kube.Int}
	switch {
	case !a.keepsLinks || term.Kind != celast.CallKind:
		return false
	case term.IsCall(operators.Equals), term.IsCall(operators.NotEquals):
		left, right, wanted = term.Args[0], term.Args[1], []kube.Type{kube.Int, kube.String}
	case condition.Signs[term.Name] != nil:
		left, right = term.Args[0], term.Args[1]
	case condition.QuantitySigns[term.Name] != nil && term.Target.IsCall("quantity") && term.Args[0].IsCall("quantity"):
		left, right, wanted = term.Target.Args[0], term.Args[0].Args[0], []kube.Type{kube.Quantity}
	default:
		return false
	}
	x, isPlace := linkedPlace(left, within)
	y, isOtherPlace := linkedPlace(right, within)
	return isPlace && isOtherPlace && slices.Contains(wanted, within.Of.TypeAt(x)) && a.link(x, y)
}

func (a *abstraction) link(x, y ir.Path) bool {
	ks := a.group.KindScope
	if ks.TypeAt(x) != ks.TypeAt(y) || a.group.selectsBy(x) || a.group.selectsBy(y) {
		return false
	}
	for _, path := range []ir.Path{x, y} {
		if !slices.ContainsFunc(a.linked, func(known ir.Path) bool { return known.String() == path.String() }) {
			a.linked = append(a.linked, path)
		}
	}
	return true
}

// withLinks gives all the linked places of a type the same values.
func (v *Survey) withLinks(linked []ir.Path) *Survey {
	for _, kind := range []kube.Type{kube.Int, kube.Quantity, kube.String} {
		places := lists.Filter(linked, func(path ir.Path) bool { return v.KindScope.TypeAt(path) == kind })
		var constants []any
		for _, path := range places {
			constants = append(constants, v.valuesAt(path)...)
			for _, written := range v.KindScope.ServerWritesAt(path) {
				constants = sample.AppendScalars(constants, ir.Value{Const: written.Value})
			}
			if place.IsNamespaceName(ir.VarObject, path) || place.SameLists(path, place.NamePath) {
				v.obstacle = "a name is copied or compared with another field"
			}
		}
		if slices.ContainsFunc(constants, sample.IsPattern) {
			v.obstacle = "a text that is tested by its start or end is copied or compared with another field"
		}
		count := len(places)
		if v.update {
			count *= 2
		}
		values := spread(kind, slices.Concat(constants, v.written), count)
		for _, path := range places {
			v.comparing = v.update
			v.add(ir.VarObject, path, values...)
		}
	}
	return v
}

// spread returns the constants of the type, with count values on each side of each.
func spread(kind kube.Type, constants []any, count int) (values []any) {
	if kind == kube.Int {
		constants = append(constants, int64(0)) // which the server may drop
	} else if !slices.ContainsFunc(constants, func(c any) bool { _, ok := condition.QuantityOf(c); return ok }) && kind == kube.Quantity {
		constants = append(constants, "1")
	}
	for _, constant := range constants {
		for step := int64(-count); step <= int64(count); step++ {
			number, isNumber := constant.(int64)
			amount, isAmount := condition.QuantityOf(constant)
			_, isText := constant.(string)
			switch {
			case kind == kube.Int && isNumber:
				values = append(values, number+step)
			case kind == kube.Quantity && isAmount:
				amount.Add(*resource.NewMilliQuantity(step, amount.Format))
				values = append(values, amount.String())
			case kind == kube.String && isText:
				values = append(values, constant)
			}
		}
	}
	for i := 0; i < count && kind == kube.String; i++ {
		values = append(values, sample.OtherValue(nil, values))
	}
	return sample.Distinct(values)
}
