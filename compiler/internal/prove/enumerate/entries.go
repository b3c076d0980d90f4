package enumerate

import (
	"maps"
	"slices"
	"strings"

	"github.com/google/cel-go/common/operators"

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

// entries abstracts a computed map that is merged. It has an optional entry for each key
// that the group names, and one that stands for all others.
func (v *values) entries(edit *ir.Edit, path ir.Path) ir.Value {
	whole, merge := edit.Value.Expr, model.Write{Write: effects.Write{Edit: edit, Path: path.Join(effects.AnyField)}}
	keys, isKnown := v.group.keysIn(path)
	if whole == nil || !isKnown || !isPlainText(v.step.KindScope().SchemaAt(merge.Path)) {
		v.refuse(path)
		return edit.Value
	}
	n := condition.SyntaxOf(whole)
	in, t := v.inputsOf(n, whole, v.within), v.transformOf(n)
	if t != nil {
		named, _ := v.group.keysIn(t.source)
		for _, key := range named {
			keys = append(keys, t.prefix+key)
		}
		v.isRefined = true
	}
	entries := &celast.Node{Kind: celast.MapKind}
	for _, key := range slices.Compact(slices.Sorted(slices.Values(append(keys, sample.OtherText)))) {
		at, isNamed, own := path.Join(ir.Segment{Field: key}), key != sample.OtherText, in
		if isNamed && merge.AvoidsKeys(at) {
			continue
		} else if !isNamed && t != nil {
			own = inputs{}
		}
		var present, value *celast.Node
		if meaning := v.within.meaning(n) + separator + key; isNamed && t != nil && v.exact {
			present, value = v.transformed(t, whole, at)
		} else {
			present, value = v.call(function{meaning: meaning}, own), v.call(v.functionAt(at, meaning), own)
		}
		v.cells = append(v.cells, cell{path: at})
		entries.Args = append(entries.Args, &celast.Node{Kind: celast.MaybeKind, Target: celast.Literal(key)},
			celast.Snippet("_0 ? optional.of(dyn(_1)) : optional.none()", present, value))
	}
	v.ofChanging += 2 // too many for a guard
	return ir.Value{Expr: ir.NewExpr(entries)}
}

// keysIn returns the keys of the map that the group's steps name. They are not known if a write replaces what lies around it.
func (g *Group) keysIn(path ir.Path) (keys []string, isKnown bool) {
	add := func(other ir.Path) {
		if len(other) > len(path) && other.Overlaps(path) && other[len(path)] != effects.AnyField {
			keys = append(keys, other[len(path)].Field)
		}
	}
	for _, s := range g.Steps {
		for _, r := range lists.Filter(s.Reads, func(r *model.Read) bool { return r.Root == ir.VarObject }) {
			add(r.Path)
		}
		for _, expr := range s.AllExprs() { // whose reads may be wider than their tests
			tests, _ := s.Scope().Tests(condition.SyntaxOf(expr))
			for _, t := range tests {
				add(t.Path)
			}
		}
	}
	for _, w := range g.writes() {
		if add(w.Path); w.Path.Overlaps(path) && len(w.Path) == len(path) {
			keys = slices.AppendSeq(keys, maps.Keys(w.Value.Fields()))
		}
	}
	return keys, !slices.Contains(keys, sample.OtherText) &&
		!slices.ContainsFunc(g.writes(), func(w *model.Write) bool { return len(w.Path) < len(path) && w.Path.Overlaps(path) })
}

// transform is a macro that makes at most one entry from each entry of a map, and from nothing else.
type transform struct {
	source ir.Path
	// prefix goes before each key.
	prefix string
	// variables name the key and the value, in the filters and the new value.
	variables []string
	filters   []*celast.Node
	value     *celast.Node
}

// transformOf returns nil unless the expression is a transform, of a map in which the group changes only entries that it names.
func (v *values) transformOf(n *celast.Node) *transform {
	if !n.IsCall("transformMap") && !n.IsCall("transformMapEntry") {
		return nil
	}
	at, isPlace := v.within.Lookup(n.Target)
	t := &transform{source: at.Path, variables: n.Binds(), filters: n.Args[2 : len(n.Args)-1], value: n.Args[len(n.Args)-1]}
	if entry := t.value; n.IsCall("transformMapEntry") {
		if entry.Kind != celast.MapKind || len(entry.Args) != 2 || !entry.Args[0].IsCall(operators.Add) || !entry.Args[0].Args[1].IsIdent(t.variables[0]) {
			return nil
		}
		t.value = entry.Args[1]
		if t.prefix, _ = entry.Args[0].Args[0].Value.(string); t.prefix == "" {
			return nil
		}
	}
	names := celast.List(n.Args[2:]...).FreeNames()
	maps.DeleteFunc(names, func(name string, _ bool) bool { return slices.Contains(t.variables, name) })
	if !isPlace || len(names) > 0 || at.Root != ir.VarObject || place.FirstItem(at.Path) > 0 || v.within.TypeOf(at) != kube.Map ||
		at.Fallback != nil && !sample.IsZero(at.Fallback) {
		return nil
	}
	read := v.group.readOf(ir.Read{Root: at.Root, Path: at.Path}, n)
	isUnnamed := func(w *model.Write) bool {
		return len(w.Path) == len(at.Path) || slices.Contains(w.Path, effects.AnyField)
	}
	if _, isKnown := v.group.keysIn(at.Path); !isKnown || v.group.isDefaulted(read) || slices.ContainsFunc(v.group.changers(read), isUnnamed) {
		return nil
	}
	return t
}

// transformed is the transform's body for the entry at the target.
func (v *values) transformed(t *transform, whole *ir.Expr, target ir.Path) (present, value *celast.Node) {
	key := strings.TrimPrefix(target[len(target)-1].Field, t.prefix)
	entry := celast.Ident(ir.VarObject).Find(append(t.source.Pattern(), key)...)
	given := map[string]*celast.Node{t.variables[0]: celast.Literal(key), t.variables[1]: entry.Call("value")}
	present = v.predicate(celast.And(entry.Call("hasValue"), celast.Substitute(celast.And(t.filters...), given)), whole, v.within)
	value = v.computed(celast.Substitute(t.value, given), whole, target)
	v.conditions = append(v.conditions, present, value)
	return present, value
}
