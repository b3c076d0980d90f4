package enumerate

import (
	"fmt"
	"slices"
	"strings"

	"github.com/google/cel-go/common/operators"
	"k8s.io/apimachinery/pkg/api/resource"

	"admitc.dev/admitc/compiler/celast"
	"admitc.dev/admitc/compiler/effects"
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
// such places need only the constants and n values on each side of each.

// linkedPlace returns the place of a scalar that can be compared or copied as it is.
func linkedPlace(n *celast.Node, within condition.Scope) (condition.Lookup, bool) {
	at, ok := within.Lookup(n)
	schema := within.Of.SchemaAt(at.Path)
	isPlain := place.TypeOf(schema) == kube.Int || place.TypeOf(schema) == kube.Quantity || isPlainText(schema)
	return at, ok && at.Root == ir.VarObject && isPlain && !at.Optional &&
		place.FirstItem(at.Path[at.ItemDepth:]) == 0 && (!at.Local || at.ItemDepth == len(within.Each))
}

// linksCopy reports whether the value is kept as a copy of a place, or else a constant.
func (a *abstraction) linksCopy(n *celast.Node, target ir.Path, within condition.Scope) bool {
	source, ok := linkedPlace(n, within)
	isItself := source.Path.String() == target.String() && (source.Local || place.FirstItem(target) == 0)
	// A choice between a constant and a place that stays as it is needs no link, which would multiply the cases.
	if !ok || source.Fallback != nil && !a.group.mayChange(ir.Read{Root: source.Root, Path: source.Path}) || !isItself && !a.link(source.Path, target) {
		return false
	}
	if source.Fallback != nil {
		a.mayWrite(target, source.Fallback)
	}
	// Without the map that it needs, the expression fails.
	if needed := source.Path[:min(source.Needs, len(source.Path))]; len(needed) < len(source.Path) && a.group.KindScope.MayLack(needed) {
		a.cells = append(a.cells, cell{path: needed})
	}
	return true
}

func (a *abstraction) mayWrite(path ir.Path, constant any) {
	a.isRefined, a.cells, a.written = true, append(a.cells, cell{path: path, values: []any{constant}}), append(a.written, constant)
}

// linksDefault reports whether the default is kept as a copy of one map's entries to another.
func (a *abstraction) linksDefault(written *model.ServerWrite) bool {
	ks := a.group.KindScope
	target, source := mapOf(written.At), mapOf(ks.PathOf(written.From[0]))
	if !a.exact || len(written.From) > 1 || written.Value != nil || written.Always || written.Overwrites || written.Only != nil ||
		ks.TypeAt(target) != kube.Map || ks.TypeAt(source) != kube.Map {
		return false
	}
	a.isRefined, a.copies = true, append(a.copies, written)
	// The cases have only the entries that the steps name, so no write may replace just one of the maps.
	return lists.All(a.group.writes(), func(w *model.Write) bool {
		replaces := func(whole ir.Path) bool { return len(mapOf(w.Path)) <= len(whole) && w.Path.Overlaps(whole) }
		return replaces(target) == replaces(source)
	})
}

func mapOf(entries ir.Path) ir.Path {
	if entries[len(entries)-1] == effects.AnyField {
		return place.ParentOf(entries)
	}
	return entries
}

// copiedEntries returns both places of each entry that has a cell in one of the two maps of a default.
func (v *Survey) copiedEntries(copies []*model.ServerWrite) (linked []ir.Path) {
	cells := v.object
	for _, written := range copies {
		both := []ir.Path{mapOf(written.At), mapOf(v.KindScope.PathOf(written.From[0]))}
		for _, c := range cells {
			if !slices.ContainsFunc(both, func(whole ir.Path) bool { return len(c.path) == len(whole)+1 && c.path.Overlaps(whole) }) {
				continue
			}
			for _, whole := range both {
				linked = appendPlace(linked, withItemsOf(c.path, whole).Join(c.path[len(c.path)-1]))
			}
		}
		if written.At[len(written.At)-1] != effects.AnyField { // it is made only if there is no entry at all
			v.add(ir.VarObject, both[0])
		}
	}
	return linked
}

// withItemsOf gives a path of the server's the selectors of another.
func withItemsOf(other, path ir.Path) ir.Path {
	path = slices.Clone(path)
	for i := 0; i < min(len(path), len(other)) && !path[i].Excludes(other[i]); i++ {
		path[i] = other[i]
	}
	return path
}

func appendPlace(places []ir.Path, path ir.Path) []ir.Path {
	if slices.ContainsFunc(places, func(known ir.Path) bool { return known.String() == path.String() }) {
		return places
	}
	return append(places, path)
}

// linksComparison reports whether the term is kept as a comparison of two places.
func (a *abstraction) linksComparison(term *celast.Node, within condition.Scope) bool {
	var left, right *celast.Node
	wanted := []kube.Type{kube.Int}
	switch {
	case !a.exact || term.Kind != celast.CallKind:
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
	return isPlace && isOtherPlace && x.Fallback == nil && y.Fallback == nil && slices.Contains(wanted, within.Of.TypeAt(x.Path)) && a.link(x.Path, y.Path)
}

func (a *abstraction) link(x, y ir.Path) bool {
	ks := a.group.KindScope
	if ks.TypeAt(x) != ks.TypeAt(y) || a.group.selectsBy(x) || a.group.selectsBy(y) {
		return false
	}
	a.isRefined, a.linked = true, appendPlace(appendPlace(a.linked, x), y)
	return true
}

// withLinks gives all the linked places of a type the same values.
func (v *Survey) withLinks(linked []ir.Path) *Survey {
	for _, kind := range []kube.Type{kube.Int, kube.Quantity, kube.String} {
		places := lists.Filter(linked, func(path ir.Path) bool { return v.KindScope.TypeAt(path) == kind })
		var constants []any
		for _, path := range places {
			constants = append(constants, v.constantsAt(path)...)
			for _, written := range v.KindScope.ServerWritesAt(path) {
				constants = sample.AppendScalars(constants, ir.Value{Const: written.Value})
			}
			if kind == kube.String && v.KindScope.DropsZero(path) {
				constants = append(constants, "")
			}
			if place.IsNamespaceName(ir.VarObject, path) || place.SameLists(path, place.NamePath) {
				v.obstacle = "a name is copied or compared with another field"
			}
		}
		count := len(places) + len(lists.Filter(places, v.isCompared))
		values := spread(kind, slices.Concat(constants, v.written), count)
		for _, path := range places {
			v.object = append(v.object, cell{path: path, values: values, isComplete: true})
		}
	}
	return v
}

// constantsAt leaves out the neighbours that stand for the ranges between them.
func (v *Survey) constantsAt(path ir.Path) (constants []any) {
	for _, c := range v.object {
		if len(c.path) == len(path) && c.path.Overlaps(path) {
			constants = append(constants, c.values[c.neighbours:]...)
		}
	}
	return constants
}

func (v *Survey) isCompared(path ir.Path) bool {
	return v.update && slices.ContainsFunc(v.object, func(c cell) bool { return c.compared && c.path.Overlaps(path) })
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
	if kind == kube.String {
		globs := lists.Filter(constants, sample.IsPattern)
		for _, class := range sample.NamesFitting(globsOf(globs), sample.OtherText) {
			for i := range count {
				values = append(values, strings.Replace(fmt.Sprint(class), sample.OtherText, fmt.Sprint(sample.OtherText, "-", firstFresh/2+i), 1))
			}
		}
	}
	return sample.Distinct(values)
}
