package lemma

import (
	"reflect"
	"slices"

	"admitc.dev/admitc/compiler/internal/lists"
	"admitc.dev/admitc/compiler/internal/prove/model"
	"admitc.dev/admitc/compiler/internal/prove/obligation"
	"admitc.dev/admitc/compiler/runtime/ir"
)

// The other lemmas were written for these parts of the IR. A step with any other part, such as one that is added
// later, is unproven until they have been checked against it and it is listed here.
var knownLanguageLemma = Lemma{
	Name:     "known-language",
	Concerns: concerns(obligation.Language),
	Premises: []Premise{
		{"the step has only known options", func(o *obligation.Obligation) bool {
			s := o.Steps[0].Step
			return hasOnly(*s, "Index", "Needs", "Stored", "Each", "Target", "Gate", "Excuses", "When", "Edits", "Guarded", "Rechecked") &&
				slices.Contains([]ir.Needs{ir.NewMatches, ir.StoredMatches, ir.EitherMatches, ir.OnlyNewMatch}, s.Needs) &&
				slices.Contains([]ir.Gate{"", ir.TargetChanged, ir.TemplateChanged}, s.Gate) && lists.All(o.Steps[0].AllWrites, isKnownWrite)
		}},
	},
}

func isKnownWrite(w *model.Write) bool {
	known := w.Verb != 0 && hasOnly(*w.Edit, "Op", "Path", "Value", "First", "Identity", "Image") &&
		(w.Edit.Image == nil || hasOnly(*w.Edit.Image, "From", "Registry", "Repository", "Tag", "Digest", "AsWritten"))
	w.Edit.Value.Walk(func(part ir.Value) { known = known && hasOnly(part, "Const", "Expr", "Lookup", "Map", "List") })
	return known && lists.All(w.Path, func(s ir.Segment) bool {
		return s.Items == nil || hasOnly(*s.Items, "Where", "Index", "Identity", "OnlyNew")
	})
}

// hasOnly reports whether all the other fields of a struct are zero.
func hasOnly(value any, names ...string) bool {
	for field, v := range reflect.ValueOf(value).Fields() {
		if !v.IsZero() && !slices.Contains(names, field.Name) {
			return false
		}
	}
	return true
}
