package enumerate

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"

	"admitc.dev/admitc/compiler/internal/lists"
	"admitc.dev/admitc/compiler/internal/prove/condition"
	"admitc.dev/admitc/compiler/internal/prove/model"
	"admitc.dev/admitc/compiler/internal/prove/place"
	"admitc.dev/admitc/compiler/internal/prove/sample"
	"admitc.dev/admitc/compiler/kube"
	"admitc.dev/admitc/compiler/runtime/ir"
)

// Steps that only compare places with each other and with constants, and copy one place to
// another, cannot tell two requests apart in which the values stand in the same order. So n
// such places need only the constants, and n values in each range that those leave.

// withLinks gives the places that are linked, however indirectly, their values.
func (v *Survey) withLinks(links []link, functions []function) *Survey {
	for _, l := range joined(links) {
		kind, constants, count := v.KindScope.TypeAt(l.places[0]), v.constantsOf(l), len(l.places)
		for _, path := range l.places {
			if v.isCompared(path) {
				l.compares, count = true, count+1
			}
			count += len(lists.Filter(functions, func(f function) bool { return f.target != nil && f.target.Overlaps(path) }))
			if place.IsNamespaceName(ir.VarObject, path) || place.SameLists(path, place.NamePath) {
				v.obstacle = "a name is copied or compared with another field"
			}
		}
		if kind == kube.Any && slices.ContainsFunc(constants, isText) {
			v.obstacle = "fields without a schema are compared with each other, and with texts"
		}
		for i, path := range l.places {
			var values []any
			switch {
			case kind != kube.String:
				values = spread(kind, constants, count)
			case l.compares:
				values = texts(constants, 0, count)
			default: // where nothing compares them, equal texts could only hide a change
				values = texts(constants, i, i+1)
			}
			v.object = append(v.object, cell{path: path, values: values, isComplete: true})
		}
	}
	return v
}

// joined merges the links that have a place in common.
func joined(links []link) (all []link) {
	for _, l := range links {
		all = slices.DeleteFunc(all, func(other link) bool {
			meets := slices.ContainsFunc(other.places, func(path ir.Path) bool { return slices.ContainsFunc(l.places, path.Overlaps) })
			if meets {
				l = link{slices.Concat(other.places, l.places), l.compares || other.compares}
			}
			return meets
		})
		l.places = slices.SortedFunc(slices.Values(l.places), func(a, b ir.Path) int { return strings.Compare(a.String(), b.String()) })
		l.places = slices.CompactFunc(l.places, func(a, b ir.Path) bool { return a.String() == b.String() })
		all = append(all, l)
	}
	return all
}

// constantsOf returns what the places are tested against and given. It leaves out the neighbours that stand for ranges.
func (v *Survey) constantsOf(l link) (constants []any) {
	for _, path := range l.places {
		for _, c := range lists.Filter(v.object, func(c cell) bool { return len(c.path) == len(path) && c.path.Overlaps(path) }) {
			constants = append(constants, c.values[c.neighbours:]...)
		}
		for _, written := range v.KindScope.ServerWritesAt(path) {
			constants = sample.AppendScalars(constants, ir.Value{Const: written.Value})
		}
		for _, s := range v.members {
			for _, w := range lists.Filter(s.AllWrites, func(w *model.Write) bool { return w.Path.Overlaps(path) }) {
				constants = sample.AppendScalars(constants, w.Value)
			}
		}
		if v.KindScope.TypeAt(path) == kube.String && v.KindScope.DropsZero(path) {
			constants = append(constants, "")
		}
	}
	return constants
}

func (v *Survey) isCompared(path ir.Path) bool {
	return v.update && slices.ContainsFunc(v.object, func(c cell) bool { return c.compared && c.path.Overlaps(path) })
}

func isText(constant any) bool {
	_, isString := constant.(string)
	return isString || sample.IsPattern(constant)
}

// texts returns the constant texts, and for each way of fitting the globs the other texts with those numbers.
func texts(constants []any, first, end int) []any {
	values := lists.Filter(constants, func(c any) bool { return isText(c) && !sample.IsPattern(c) })
	for _, class := range sample.NamesFitting(globsOf(lists.Filter(constants, sample.IsPattern)), sample.OtherText) {
		for i := first; i < end; i++ {
			values = append(values, strings.Replace(fmt.Sprint(class), sample.OtherText, fmt.Sprint(sample.OtherText, "-", firstFresh/2+i), 1))
		}
	}
	return values
}

// spread returns the constant amounts, with count values above each and below the least.
func spread(kind kube.Type, constants []any, count int) (values []any) {
	var amounts []resource.Quantity
	for _, constant := range constants {
		if number, isNumber := constant.(int64); isNumber {
			constant = strconv.FormatInt(number, 10)
		} else if kind != kube.Quantity {
			continue
		}
		if amount, isAmount := condition.QuantityOf(constant); isAmount {
			amounts = append(amounts, amount)
		}
	}
	if kind == kube.Int { // whose zero the server may drop
		amounts = append(amounts, resource.MustParse("0"))
	} else if amounts == nil {
		amounts = append(amounts, resource.MustParse("1"))
	}
	slices.SortStableFunc(amounts, func(a, b resource.Quantity) int { return a.Cmp(b) })
	for first, i := -count, 0; i < len(amounts); first, i = 0, i+1 {
		for step := int64(first); step <= int64(count); step++ {
			switch amount := amounts[i].DeepCopy(); {
			case kind == kube.Quantity:
				amount.Add(*resource.NewMilliQuantity(step, amount.Format))
				values = append(values, amount.String())
			case kind == kube.Int, step == 0:
				values = append(values, amount.Value()+step)
			default:
				values = append(values, float64(amount.Value())+float64(step)/float64(count+1))
			}
		}
	}
	for i := 0; i < len(amounts) && kind == kube.Quantity; i++ { // for a field that keeps less than 1m
		amounts[i].Add(resource.MustParse("1n"))
		values = append(values, amounts[i].String())
	}
	if kind == kube.Any { // Texts and bools have an order too, and other values none.
		values = append(append(values, texts(nil, 0, count)...), false, true, []any{sample.OtherText})
	}
	return values
}
