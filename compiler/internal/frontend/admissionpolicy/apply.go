package admissionpolicy

import (
	"slices"

	"github.com/google/cel-go/common/operators"

	"admitc.dev/admitc/compiler/celast"
	"admitc.dev/admitc/compiler/internal/frontend/dialect"
	"admitc.dev/admitc/compiler/kube"
)

// apply returns the writes of the part of an ApplyConfiguration that is at a path.
func (p patcher) apply(n *celast.Node, path dialect.Path, when *celast.Node) (writes []dialect.Write) {
	n = withoutDyn(n)
	schema := path.Schema(p.kinds)
	if keys, values, ok := entries(n); ok {
		for i, key := range keys {
			writes = append(writes, p.apply(values[i], path.With(key), when)...)
		}
		if len(keys) == 0 && len(path) > len(p.root) {
			return []dialect.Write{{Verb: dialect.Default, Path: path, Value: new(p.value(n)), When: when, Pos: p.at}}
		}
		return writes
	}
	isScalar := schema != nil && !slices.Contains([]kube.Type{kube.Object, kube.Map, kube.List, kube.Any}, schema.Type)
	switch {
	case n.IsCall(operators.Conditional):
		// has(x) ? x : v, at x, is a default.
		tested, isTest := presence(n.Args[0], itemOf(path))
		kept, isPath := dialect.PathOf(n.Args[1], itemOf(path))
		if isTest && isPath && slices.Equal(tested, path) && slices.Equal(kept, path) {
			return []dialect.Write{{Verb: dialect.Default, Path: path, Value: new(p.value(n.Args[2])), When: when, Pos: p.at}}
		}
		if !isScalar {
			return slices.Concat(p.apply(n.Args[1], path, celast.And(when, n.Args[0])), p.apply(n.Args[2], path, celast.And(when, celast.Not(n.Args[0]))))
		}
	case schema != nil && schema.Type == kube.List && len(schema.Keys) > 0:
		return p.applyList(n, path, schema.Keys, when)
	}
	if !isScalar && (n.Kind != celast.LiteralKind || n.Value == nil) {
		p.Refuse(p.at, "the way in which the server merges %s is not known here: write its fields out, and put a custom kind's CRD among the inputs", path)
	}
	return []dialect.Write{{Verb: dialect.Set, Path: path, Value: new(p.value(n)), When: when, Pos: p.at}}
}

func itemOf(path dialect.Path) dialect.Path {
	for i, field := range slices.Backward(path) {
		if field == dialect.Each {
			return path[:i+1]
		}
	}
	return nil
}

// applyList takes items that are written out, or a map over the list itself that keeps each item's keys.
func (p patcher) applyList(n *celast.Node, path dialect.Path, keys []string, when *celast.Node) (writes []dialect.Write) {
	if n.Kind == celast.ListKind {
		if len(n.Args) == 0 {
			return nil
		}
		return []dialect.Write{dialect.MergeItems(path, p.value(n), when)}
	}
	refuse := func() []dialect.Write {
		p.Refuse(p.at, "it computes the items of %s, other than by a map over that list that keeps their keys", path)
		return nil
	}
	if !n.IsCall("map") || len(n.Binds()) != 1 || itemOf(path) != nil {
		return refuse()
	}
	over, filters := n.Target, []*celast.Node{when}
	onItem := func(macro *celast.Node, argument int) *celast.Node {
		return celast.Substitute(macro.Args[argument], map[string]*celast.Node{macro.Args[0].Name: celast.Ident("item")})
	}
	if over.IsCall("filter") && len(over.Binds()) == 1 {
		over, filters = over.Target, append(filters, onItem(over, 1))
	}
	if over.IsCall("orValue") && len(over.Args) == 1 && over.Args[0].Same(celast.List()) {
		over = over.Target
	}
	if len(n.Args) == 3 {
		filters = append(filters, onItem(n, 1))
	}
	fields, values, written := entries(onItem(n, len(n.Args)-1))
	if source, ok := dialect.PathOf(over, nil); !ok || !written || !slices.Equal(source, path) {
		return refuse()
	}
	kept := 0
	for i, field := range fields {
		if !slices.Contains(keys, field) {
			writes = append(writes, p.apply(values[i], path.With(dialect.Each, field), celast.And(filters...))...)
		} else if values[i].Same(celast.Ident("item").Select(field)) {
			kept++
		}
	}
	if kept < len(keys) {
		return refuse()
	}
	return writes
}
