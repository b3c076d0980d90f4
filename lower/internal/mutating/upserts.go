package mutating

import (
	"reflect"
	"slices"

	"admitc.dev/admitc/compiler/celast"
	"admitc.dev/admitc/compiler/runtime/ir"
	"admitc.dev/admitc/lower/internal/celgen"
)

// upsert is a Set of a constant in the item that has a name, which it creates if it is missing.
type upsert struct {
	key  ir.KeyField
	name string
	// fields leads from the item to what is set, and created is the item if it is new.
	fields  []string
	created any
}

func (u unit) asUpsert() (upsert, bool) {
	edit := u.edits[0]
	if len(u.walk) > 0 || edit.Op != ir.Set || edit.First || !edit.Value.IsConst() || len(u.inside()) == 0 || u.inside()[0].Items == nil {
		return upsert{}, false
	}
	where := u.inside()[0].Items.Where
	fields, rest := leadingFields(u.inside()[1:])
	if len(rest) > 0 || len(where) != 1 || len(where[0].Field) != 1 || where[0].Stored != nil {
		return upsert{}, false
	}
	name, isText := where[0].Value.Const.(string)
	field, created := where[0].Field[0], edit.Value.Const
	for _, inner := range slices.Backward(fields) {
		created = map[string]any{inner: created}
	}
	item, isMap := created.(map[string]any)
	if isMap && len(fields) > 0 && fields[0] != field {
		item[field] = name
	}
	return upsert{where[0].KeyField, name, fields, created}, isText && isMap && item[field] == name
}

// upsertsLike reports whether one table can stand for both actions.
func (a action) upsertsLike(other action) bool {
	own, isOne := a.asUpsert()
	its, isToo := other.asUpsert()
	return isOne && isToo && a.typed() && a.hasConditionsOf(other) && reflect.DeepEqual(own.key, its.key) && slices.Equal(own.fields, its.fields)
}

// upserted looks each item up in a table of the link's constants, and appends the rest of the table.
func (l link) upserted(index, item *node, before place) write {
	first, table, names := l[0], map[string]any{}, make([]string, len(l))
	var u upsert
	for i, a := range l {
		u, _ = a.asUpsert()
		table[u.name], names[i] = u.created, u.name
	}
	wanted := first.share(first.rule.mutations[0], "wanted "+first.cell.name(), "", celast.Dyn(celast.Literal(table)))
	value := celgen.Let("items", before.items(), func(items *node) *node {
		edited := celgen.Over(items, "map", "e", func(e *node) *node {
			own := wanted.Index(keyOf(e, u.key)).Select(u.fields...)
			isOff := celast.And(celast.In(keyOf(e, u.key), wanted), celgen.Differ(celgen.Get(e, u.fields...), own))
			return celast.If(isOff, inFields(e, u.fields, func(*node) *node { return own }), e)
		})
		keys := celgen.Over(items, "map", "e", func(e *node) *node { return keyOf(e, u.key) })
		return celast.Add(edited, celgen.Let("keys", keys, func(keys *node) *node {
			return celast.Snippet(`_0.map(name, !(name in _1), _2[name])`, celast.Literal(names), keys, wanted)
		}))
	})
	return write{first.onlyWhereDue(first.cursorAt(first.cell, index, item), index, celgen.True), celgen.AsDyn(value), true}
}
