package eval

import (
	"slices"

	"admitc.dev/admitc/compiler/effects"
	"admitc.dev/admitc/compiler/runtime/ir"
)

// Writing into the object is a quarter of a request's cost, and serves only the steps that
// follow. So for a caller that needs just the patch, what none of those reads is not written.

// markUnread finds the edits whose additions no later step can read. It goes through the rules
// of all kinds, last first, and takes CEL that has the object to read all of it.
func markUnread(rules []rule, operation ir.Operation) {
	if slices.ContainsFunc(rules, func(r rule) bool { return r.script(operation).rechecks }) {
		return
	}
	var later laterUses
	for i := range slices.Backward(rules) {
		r := &rules[i]
		script := r.script(operation)
		for _, s := range slices.Backward(script.steps) {
			for j, edit := range slices.Backward(s.Edits) {
				place := additionOf(s.Step, &edit)
				if s.unread[j] = place != nil && !s.Guarded && !script.mayUndo && !later.Overlaps(place); !s.unread[j] {
					place = effects.AnyItems(s.Each.Join(edit.Path...)) // it needs the true index of its item
				}
				later.At(place)
			}
			later.addReads(effects.StepReads(s.Step), s.Exprs())
		}
		if len(script.steps) > 0 {
			match := ir.Rule{Match: r.Match, Exceptions: r.Exceptions}
			later.addReads(effects.MatchReads(r.Kind, r.Match, r.Exceptions...), match.Exprs())
		}
	}
}

// additionOf returns the place of the constant map entry or list item that an edit may add.
// It returns nil for other edits, and for one that may change the key by which it finds its item.
func additionOf(s *ir.Step, edit *ir.Edit) ir.Path {
	if edit.Op != ir.Set && edit.Op != ir.Default || !edit.Value.IsConst() || edit.First || len(edit.Path) == 0 {
		return nil
	}
	path := edit.Path
	switch item := slices.IndexFunc(path, func(segment ir.Segment) bool { return segment.Items != nil }); {
	case item < 0:
	case slices.ContainsFunc(path[item].Items.Where, isComputed):
		return nil
	case item == len(path)-1:
	case newItemOf(edit) != nil && item == len(path)-2 && !isKey(path[item+1].Field, path[item].Items):
		path = path[:item+1]
	default:
		return nil
	}
	return effects.AnyItems(s.Each).Join(path...)
}

func isKey(field string, items *ir.Items) bool {
	return slices.ContainsFunc(items.Where, func(key ir.Key) bool { return len(key.Field) == 0 || key.Field[0] == field })
}

// laterUses has the places that the rest of a pass reads or writes.
type laterUses struct{ effects.Index[struct{}] }

func (u *laterUses) addReads(reads []effects.Read, exprs []*ir.Expr) {
	if ir.Uses(exprs, ir.VarObject) || ir.Uses(exprs, ir.VarItem) || ir.Uses(exprs, ir.VarParent) {
		u.At(nil)
	}
	for _, read := range reads {
		if read.Root == ir.VarObject {
			u.At(read.Path)
		}
	}
}
