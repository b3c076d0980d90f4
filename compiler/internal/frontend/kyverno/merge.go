package kyverno

import (
	"fmt"
	"slices"
	"strings"

	"admitc.dev/admitc/compiler/celast"
	"admitc.dev/admitc/compiler/internal/frontend/dialect"
	sym "admitc.dev/admitc/compiler/internal/frontend/symbolic"
	"admitc.dev/admitc/compiler/kube"
	"admitc.dev/admitc/compiler/spec"
)

// merge returns the writes of the part of a strategic merge patch that is at a path, where the object has current.
func (p *patcher) merge(patch spec.Value, path dialect.Path, current *sym.Value, when *celast.Node) (writes []dialect.Write) {
	write := func(verb dialect.Verb, path dialect.Path, value spec.Value) dialect.Write {
		return dialect.Write{Verb: verb, Path: path, Value: new(p.value(value)), When: when, Pos: value.Pos}
	}
	switch {
	case patch.Map == nil && len(path) == len(p.root):
		p.Refuse(patch.Pos, "patchStrategicMerge must be a map")
		return nil
	case patch.List != nil:
		return p.mergeList(patch, path, current, when)
	case patch.Map == nil && patch.Scalar == nil:
		return []dialect.Write{{Verb: dialect.Remove, Path: path, When: when, Pos: patch.Pos}}
	case patch.Map == nil:
		w := write(dialect.Set, path, patch)
		if schema := path.Schema(p.kinds); schema != nil && w.Value.CEL != nil && slices.Contains([]kube.Type{kube.Object, kube.Map, kube.List}, schema.Type) {
			p.Refuse(patch.Pos, "a variable cannot give a whole list or map to merge")
		}
		return []dialect.Write{w}
	}
	for _, entry := range patch.Map {
		switch anchor, key := parseAnchor(entry.Key.Value); {
		case strings.Contains(key, "{{") || strings.HasPrefix(key, "$"):
			p.Refuse(entry.Key.Pos, "a key cannot be computed, or a directive such as $patch")
		case anchor == noAnchor:
			writes = append(writes, p.merge(entry.Value, path.With(key), fieldOf(current, key), when)...)
		case anchor == ifAbsent:
			writes = append(writes, write(dialect.Default, path.With(key), entry.Value))
		case anchor != conditional && anchor != global:
			p.Refuse(entry.Key.Pos, "the anchor %s() is only for validation", anchor)
		case !slices.Contains(path, dialect.Each):
			p.whole = sym.And(p.whole, p.holds(current, entry))
		}
	}
	return writes
}

// holds is the condition that a conditional or global anchor sets.
func (p *patcher) holds(object *sym.Value, entry spec.Entry) *celast.Node {
	_, key := parseAnchor(entry.Key.Value)
	if hasAnchor(entry.Value, ifAbsent) {
		p.Refuse(entry.Key.Pos, "+() cannot stand inside a condition")
	}
	value, pattern := fieldOf(object, key), entry.Value
	if pattern.Map == nil && pattern.List == nil {
		// Kyverno compares a scalar here as it is written in YAML.
		pattern.Scalar = fmt.Sprint(p.scalar(pattern))
	}
	return sym.And(sym.Not(value.Fails()), p.holdTo(value, pattern, nil).passes())
}

// conditionsIn joins the conditions in a list's item, which may be in maps inside it.
func (p *patcher) conditionsIn(patch spec.Value, current *sym.Value) *celast.Node {
	all := sym.True
	for _, entry := range patch.Map {
		switch anchor, key := parseAnchor(entry.Key.Value); {
		case anchor == conditional || anchor == global:
			all = sym.And(all, p.holds(current, entry))
		case entry.Value.List != nil && hasAnchor(entry.Value, conditional, global, ifAbsent):
			p.Refuse(entry.Key.Pos, "anchors cannot be in a list inside a list")
		case anchor == noAnchor:
			all = sym.And(all, p.conditionsIn(entry.Value, fieldOf(current, key)))
		}
	}
	return all
}

func (p *patcher) isKeyedByName(path dialect.Path) bool {
	_, keys := path.Schema(p.kinds).Items()
	return slices.Equal(keys, []string{"name"})
}

// itemAt is the item of a step that walks the list.
func (p *patcher) itemAt(list dialect.Path) sym.Term {
	return sym.Described(celast.Ident("item"), []*kube.Schema{list.With(dialect.Each).Schema(p.kinds)}, false, "name")
}

func (p *patcher) mergeItem(patch spec.Value, list dialect.Path, when *celast.Node) []dialect.Write {
	item := sym.Of(p.itemAt(list))
	if hasAnchor(patch, global) {
		p.Refuse(patch.Pos, "a global anchor cannot be in a foreach")
	}
	// Kyverno gives the patch the name of each item that it applies to.
	patch.Map = slices.DeleteFunc(slices.Clone(patch.Map), func(e spec.Entry) bool { return e.Key.Value == "name" })
	return p.merge(patch, list.With(dialect.Each), item, sym.And(when, p.conditionsIn(patch, item)))
}

func (p *patcher) mergeList(patch spec.Value, path dialect.Path, current *sym.Value, when *celast.Node) (writes []dialect.Write) {
	plain := spec.Value{Pos: patch.Pos, List: []spec.Value{}}
	for _, item := range patch.List {
		switch {
		case hasAnchor(item, global):
			// Such an item changes nothing, and stops the patch unless the list has a match or is empty.
			p.whole = sym.And(p.whole, current.Test(sym.False, func(list sym.Term) *celast.Node {
				if list.Type != sym.Array {
					return sym.False
				}
				return sym.Or(list.Empty(), list.Items().Exists(func(each sym.Term) *celast.Node { return p.conditionsIn(item, sym.Of(each)) }))
			}))
			if hasAnchor(item, conditional) {
				p.Refuse(item.Pos, "an item cannot have both global and conditional anchors")
			}
		case !hasAnchor(item, conditional, ifAbsent):
			plain.List = append(plain.List, item)
		case hasAnchor(item, ifAbsent):
			p.Refuse(item.Pos, "Kyverno settles +() by the first matching item and applies that to all; use foreach to settle it for each")
		case !p.isKeyedByName(path):
			p.Refuse(item.Pos, "anchors need a list whose items have names, which %s is not known to be", path)
		default:
			writes = append(writes, p.mergeItem(item, path, when)...)
		}
	}
	if len(plain.List) == 0 && len(patch.List) > 0 {
		return writes
	}
	// Kyverno merges the lists that Kubernetes' own kinds give a key, and replaces the others.
	isBuiltin := !slices.ContainsFunc(p.kinds, func(k *kube.Kind) bool { return !k.Builtin })
	switch _, keys := path.Schema(p.kinds).Items(); {
	case path[len(path)-1] == "finalizers" || path[len(path)-1] == "ownerReferences":
		p.Refuse(patch.Pos, "how %s is merged depends on the kind", path)
	case len(keys) > 0 && isBuiltin:
		merged := dialect.MergeItems(path, p.value(plain), when)
		merged.First = true
		return append(writes, merged)
	}
	return append(writes, dialect.Write{Verb: dialect.Set, Path: path, Value: new(p.value(plain)), When: when, Pos: patch.Pos})
}
