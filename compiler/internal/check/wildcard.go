package check

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"admitc.dev/admitc/compiler/celast"
	"admitc.dev/admitc/compiler/effects"
	"admitc.dev/admitc/compiler/runtime/ir"
)

// covered returns the built-in kinds that a wildcard stands for.
func (c *checker) covered(wildcard kind) (kinds []kind) {
	for _, name := range c.Catalog.GroupKinds() {
		if wildcard.isWildcard() && wildcard.Covers(name.Group, name.Kind) {
			if facts := c.Catalog.Lookup(name.Group, "", name.Kind); facts != nil {
				kinds = append(kinds, newKind(facts, wildcard.pos))
			}
		}
	}
	return kinds
}

// forEachKind gives steps of their own to the kinds under a wildcard whose life cycle asks for other ones.
func (u *update) forEachKind(matchReads []ir.Read) []ir.Step {
	type lifeCycle struct {
		volatile, volatileMatch, immutable bool
		immutableKeys                      string
	}
	lifeCycleOf := func(u *update) lifeCycle {
		return lifeCycle{u.volatile != "", u.volatileMatch != "", u.mutability().Immutable, fmt.Sprint(mapped(u.created.Edits, u.immutableKeys))}
	}
	var special []*update
	names := map[lifeCycle][]string{}
	for _, k := range u.covered(u.kind) {
		d := *u.draft
		d.kind = k
		own := d.newUpdate(u.created, u.chosen, matchReads)
		// A wildcard that may be a Pod has been told of its name already.
		own.volatile, own.volatileMatch = cmp.Or(own.volatile, u.volatile), cmp.Or(own.volatileMatch, u.volatileMatch)
		if cycle := lifeCycleOf(own); cycle != lifeCycleOf(u) {
			if names[cycle] == nil {
				special = append(special, own)
			}
			names[cycle] = append(names[cycle], k.facts.APIVersion()+" "+k.Kind.Kind)
		}
	}
	if special == nil {
		return u.byState()
	}
	var steps []ir.Step
	var states []*celast.Node
	for _, own := range special {
		state := celast.Snippet(`oldObject.apiVersion + " " + oldObject.kind in _0`, celast.Literal(names[lifeCycleOf(own)]))
		steps, states = append(steps, u.inState(state, own.byState())...), append(states, state)
	}
	return append(u.inState(celast.Not(celast.Or(states...)), u.byState()), steps...)
}

// immutableKeys returns the keys, or their prefixes with a *, that a merge may write and an UPDATE may not change.
func (u *update) immutableKeys(edit ir.Edit) []ir.Glob {
	if edit.Op != ir.Merge {
		return nil
	}
	keys := mapped(u.kind.facts.ImmutableKeys(u.each.Join(edit.Path...).Pattern()), func(key string) ir.Glob { return ir.Glob(key) })
	return slices.DeleteFunc(keys, func(key ir.Glob) bool {
		text, _, _ := key.Split()
		return !slices.ContainsFunc(effects.KeyPrefixes(&edit), func(prefix string) bool { return strings.HasPrefix(text, prefix) || key.Matches(prefix) })
	})
}

// sparingImmutableKeys leaves those keys out of a merge, or it would block each update of an older object.
func (u *update) sparingImmutableKeys(edit ir.Edit) ir.Edit {
	spared := mapped(u.immutableKeys(edit), func(key ir.Glob) *celast.Node {
		if text, _, isPrefix := key.Split(); isPrefix {
			return celast.Ident("k").Call("startsWith", celast.Literal(text))
		}
		return celast.Equals(celast.Ident("k"), celast.Literal(string(key)))
	})
	if spared != nil {
		whole := edit.Value.Expr
		edit.Value.Expr = ir.NewExpr(whole.Tree().Call("transformMap", celast.Ident("k"), celast.Ident("v"), celast.Not(celast.Or(spared...)), celast.Ident("v")))
		edit.Value.Expr.Reads, edit.Value.Expr.Total = whole.Reads, whole.Total
	}
	return edit
}
