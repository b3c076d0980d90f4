package condition

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/api/resource"

	"admitc.dev/admitc/compiler/celast"
	"admitc.dev/admitc/compiler/kube"
)

// QuantitySigns lists the results of Cmp for which a method of CEL's quantities holds.
var QuantitySigns = map[string][]int{"isLessThan": {-1}, "isGreaterThan": {1}}

// quantityComparison is the test of quantity(place) against quantity("constant").
func (s Scope) quantityComparison(left, right *celast.Node, signs []int) (test, bool) {
	if left == nil || !left.IsCall("quantity") || !right.IsCall("quantity") {
		return test{}, false
	}
	at, ok := s.Lookup(left.Args[0])
	value, _ := Constant(right.Args[0])
	bound, isQuantity := QuantityOf(value)
	if _, hasAmount := QuantityOf(at.Fallback); !ok || at.Optional || !isQuantity || s.TypeOf(at) != kube.Quantity || at.Fallback != nil && !hasAmount {
		return test{}, false
	}
	return test{Lookup: at, Values: []any{bound.String()}, ofQuantity: true, Holds: func(value any) bool {
		amount, ok := QuantityOf(cmp.Or(value, at.Fallback))
		return ok && slices.Contains(signs, amount.Cmp(bound))
	}}, true
}

func QuantityOf(value any) (resource.Quantity, bool) {
	text, _ := value.(string)
	amount, err := resource.ParseQuantity(text)
	return amount, err == nil
}

// NearQuantities returns the amounts on both sides of each value: by the least that a
// quantity can differ, and by the least that the server keeps in a list of resources.
func NearQuantities(values []any) (near []any) {
	for _, value := range values {
		for _, step := range []string{"1m", "-1m", "1n", "-1n"} {
			if amount, ok := QuantityOf(value); ok {
				amount.Add(resource.MustParse(step))
				near = append(near, amount.String())
			}
		}
	}
	return near
}
