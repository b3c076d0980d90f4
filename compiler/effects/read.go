// Package effects says what a match, a step or a check reads and writes, and
// finds the paths that overlap. It errs on the side of too much.
//
// It is exported only so that the back ends can share it with the compiler.
package effects

import (
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"admitc.dev/admitc/compiler/runtime/ir"
)

// Use is what something is read for.
type Use int

// The uses. The first two are judged once, before a mutation's first step.
const (
	ForMatch     Use = iota // whether the rule applies
	ForExcuse               // which items an Exception spares
	ForCondition            // whether the step acts
	ForValue                // what it writes
	ForKey                  // which item an edit lands on
	ForPosition             // which stored item an item is compared with, in a list without keys
	ForIdentity             // the same, in a list with keys
	ForGate                 // whether the target changed
)

// Read is a part of the request that a rule looks at, and why.
type Read struct {
	ir.Read
	Use Use
	// Expr is nil where a selector or a gate does the reading.
	Expr *ir.Expr
	// Item, for a selector's key, is the length of the path to the item.
	Item int
}

// Reads returns what the expressions read. Any of them may be nil.
func Reads(exprs ...*ir.Expr) (reads []ir.Read) {
	for _, expr := range exprs {
		if expr != nil {
			reads = append(reads, expr.Reads...)
		}
	}
	return reads
}

// Sees reports whether a read can tell what stands at a path from that root.
func Sees(read ir.Read, root string, path ir.Path) bool {
	return read.Root == root && read.Path.Overlaps(path) && (!read.Shallow || len(read.Path) >= len(path))
}

// CheckReads returns what a check reads for its items, its verdict and its message.
func CheckReads(check ir.Check) []ir.Read {
	reads := Reads(append(check.Message.Exprs(), check.When, check.Require, check.Violations)...)
	for _, loop := range check.Loops {
		reads = append(reads, loop.Reads...)
	}
	return reads
}

// Label returns the place of an object's label.
func Label(key string) ir.Path { return ir.Fields("metadata", "labels", key) }

// Requirements lists all that a selector asks, with its matchLabels first.
func Requirements(selector *metav1.LabelSelector) (all []metav1.LabelSelectorRequirement) {
	if selector == nil {
		return nil
	}
	for _, key := range slices.Sorted(maps.Keys(selector.MatchLabels)) {
		all = append(all, metav1.LabelSelectorRequirement{Key: key, Operator: metav1.LabelSelectorOpIn, Values: []string{selector.MatchLabels[key]}})
	}
	return append(all, selector.MatchExpressions...)
}

type reads []Read

func (all *reads) addExprs(use Use, exprs ...*ir.Expr) {
	for _, expr := range exprs {
		for _, read := range Reads(expr) {
			*all = append(*all, Read{Read: read, Use: use, Expr: expr})
		}
	}
}

// MatchReads returns what a match and its Exceptions read of a request for the kind.
func MatchReads(kind ir.Kind, match ir.Match, exceptions ...ir.Exception) []Read {
	var all reads
	all.addMatch(ForMatch, kind, match)
	for _, exception := range exceptions {
		use := ForMatch
		if exception.ItemsOnly {
			use = ForExcuse
		}
		all.addMatch(use, kind, exception.Match)
	}
	return all
}

func (all *reads) addMatch(use Use, kind ir.Kind, match ir.Match) {
	add := func(root string, path ir.Path) {
		*all = append(*all, Read{Read: ir.Read{Root: root, Path: path}, Use: use})
	}
	if len(match.Names) > 0 {
		// A name never changes. What stands in for a missing one may.
		add(ir.VarObject, ir.Fields("metadata", "generateName"))
	}
	for _, requirement := range Requirements(match.LabelSelector) {
		add(ir.VarObject, Label(requirement.Key))
	}
	for _, requirement := range Requirements(match.NamespaceSelector) {
		if kind.Covers("", "Namespace") {
			add(ir.VarObject, Label(requirement.Key))
		}
		if !kind.IsNamespace() {
			add(ir.VarNamespace, Label(requirement.Key))
		}
	}
	all.addExprs(use, match.When)
}

// StepReads returns what a step reads, beside its rule's match and the state of the stored object.
func StepReads(step *ir.Step) []Read {
	var all reads
	for i := range step.Excuses {
		all.addExprs(ForCondition, &step.Excuses[i].Items)
	}
	for i := range step.When {
		all.addExprs(ForCondition, &step.When[i])
	}
	all.addKeys(ForCondition, step.Each, 0)
	for i, segment := range step.Each {
		if segment.Items != nil && segment.Items.Index != nil { // which item that is depends on all the others
			all = append(all, Read{Read: ir.Read{Root: ir.VarObject, Path: step.Each[:i].Join(EveryItem), Shallow: true}, Use: ForCondition})
		}
	}
	for _, edit := range step.Edits {
		all.addExprs(ForValue, edit.Value.Exprs()...)
		all.addExprs(ForKey, ir.Edit{Path: edit.Path}.Exprs()...)
		if edit.Op == ir.AddAll || edit.Op == ir.RemoveAll || edit.Op == ir.Merge {
			all.addExprs(ForKey, edit.Value.Exprs()...)
		}
	}
	compares := step.Gate == ir.TargetChanged
	if compares {
		all = append(all, Read{Read: ir.Read{Root: ir.VarObject, Path: step.Each.Join(step.Target...), Local: true}, Use: ForGate})
	}
	for _, write := range Writes(step) {
		all.addKeys(ForKey, write.Path, len(step.Each))
		compares = compares || write.Restores() && write.Creates()
	}
	all.addPairing(step, compares)
	return all
}

func (all *reads) addKey(use Use, item ir.Path, key ir.KeyField) {
	*all = append(*all, Read{Read: ir.Read{Root: ir.VarObject, Path: item.Join(ir.Fields(key.Field...)...), Local: true}, Use: use, Item: len(item)})
}

func (all *reads) addKeys(use Use, path ir.Path, from int) {
	for i := from; i < len(path); i++ {
		if path[i].Items != nil {
			for _, key := range path[i].Items.Where {
				all.addKey(use, path[:i+1], key.KeyField)
			}
		}
	}
}

// addPairing adds what finding an item's stored counterpart depends on.
func (all *reads) addPairing(step *ir.Step, compares bool) {
	restores := slices.ContainsFunc(step.Edits, func(edit ir.Edit) bool { return edit.Op.Restores() })
	for i, segment := range step.Each {
		switch items := segment.Items; {
		case items == nil:
		case len(items.Identity) == 0 && compares:
			*all = append(*all, Read{Read: ir.Read{Root: ir.VarObject, Path: step.Each[:i].Join(EveryItem), Shallow: true}, Use: ForPosition})
		case compares || restores || items.OnlyNew:
			for _, key := range items.Identity {
				all.addKey(ForIdentity, step.Each[:i+1], key)
			}
		}
	}
}
