package eval

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"

	"admitc.dev/admitc/compiler/runtime/celenv"
	"admitc.dev/admitc/compiler/runtime/ir"
)

// declared is a rule's Source, with the key of its table.
type declared struct {
	ir.Source
	table string
}

func declare(sources []ir.Source) []declared {
	all := make([]declared, len(sources))
	for i, source := range sources {
		all[i] = declared{source, tableKey(source)}
	}
	return all
}

// inventoryView is the CEL map of a rule's sources. Only selecting from it has a
// meaning; otherwise it is an empty map.
type inventoryView struct {
	traits.Mapper
	run     *run
	sources []declared
}

// query is a read of the inventory. Within a request, each has one answer.
type query struct {
	source     *declared
	conditions string
}

func (v *inventoryView) source(name ref.Val) *declared {
	text, _ := name.(types.String)
	if i := slices.IndexFunc(v.sources, func(d declared) bool { return d.Name == string(text) }); i >= 0 {
		return &v.sources[i]
	}
	return nil
}

func (v *inventoryView) Find(name ref.Val) (ref.Val, bool) {
	if v.source(name) == nil {
		return nil, false
	}
	return v.Having(name, emptyMap), true
}

// Having is ir.FuncHaving.
func (v *inventoryView) Having(name, keys ref.Val) ref.Val {
	source, inventory := v.source(name), v.run.request.Inventory
	switch {
	case source == nil:
		return types.NewErr("no such inventory: %v", name)
	case inventory == nil:
		return celenv.JSON([]any{})
	}
	t := inventory.tables[source.table]
	switch {
	case t == nil:
		return types.NewErr("the inventory was not made for %s", source.Name)
	case t.unserved.Load() && !source.Optional:
		return types.NewErr("inventory.%s: the cluster does not serve %s", source.Name, source.Kind)
	}
	conditions := t.conditions(v.run, keys)
	q := query{source, fmt.Sprint(conditions)}
	if v.run.queries[q] == nil {
		if v.run.queries == nil {
			v.run.queries = map[query]ref.Val{}
		}
		v.run.queries[q] = celenv.JSON(source.objects(t, v.run, conditions))
	}
	return v.run.queries[q]
}

func (d *declared) objects(t *table, in *run, conditions [][]uint64) []any {
	request, ownNamespace := in.request, ""
	if request.namespaced() {
		ownNamespace = request.Namespace
	}
	ownName := request.Name
	if ownName == "" {
		ownName, _ = subjectOf(request.Object).metadata["name"].(string)
	}
	var namespace *string
	if d.SameNamespace {
		// A Namespace's namespace is its own name.
		namespace = new(ownNamespace)
		if request.isNamespace() {
			*namespace = cmp.Or(ownName, request.Namespace)
		}
	}
	objects := []any{}
	if namespace != nil && *namespace == "" {
		return objects
	}
	isOwnKind := !d.SelfToo && request.isOf(d.Kind)
	for _, r := range t.find(namespace, conditions) {
		const bytesForAnItem, growthInDecoding = 32, 12
		if (!isOwnKind || r.namespace != ownNamespace || r.name != ownName) && in.reserve(bytesForAnItem+growthInDecoding*len(r.encoded)) {
			objects = append(objects, r.object())
		}
	}
	return objects
}

// conditions hashes the keys for each index, and leaves out those that are not known.
func (t *table) conditions(in *run, keys ref.Val) (conditions [][]uint64) {
	byIndex, ok := keys.(traits.Mapper)
	for n := 0; ok && n < len(t.source.Indexes); n++ {
		wanted, asked := byIndex.Find(types.Int(n))
		hashes := map[uint64]bool{}
		if asked && t.hashAll(in, hashes, n, wanted) {
			conditions = append(conditions, slices.Sorted(maps.Keys(hashes)))
		}
	}
	return conditions
}

// hashAll takes an optional that holds a key, or lists of those, and reports whether all are JSON.
func (t *table) hashAll(in *run, hashes map[uint64]bool, index int, keys ref.Val) bool {
	if list, isList := keys.(traits.Lister); isList {
		for it := list.Iterator(); it.HasNext() == types.True; {
			if !t.hashAll(in, hashes, index, it.Next()) {
				return false
			}
		}
		return true
	}
	for optional, ok := keys.(*types.Optional); ok; optional, ok = keys.(*types.Optional) {
		if keys = types.NullValue; optional.HasValue() {
			keys = optional.GetValue()
		}
	}
	key, err := in.toJSON(keys)
	hashes[t.hash(index, key)] = true
	return err == nil
}
