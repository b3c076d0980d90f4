package lower

import (
	"slices"

	"admitc.dev/admitc/compiler/effects"
	"admitc.dev/admitc/compiler/runtime/ir"
	"admitc.dev/admitc/lower/internal/mutating"
)

// showingRecord returns the mutations whose steps would show that ir.RecordAnnotation is there. The
// evaluator takes it out for the pass, while in the API server only expressions skip it.
func showingRecord(mutations []ir.Mutation) (refusals []mutating.Refusal) {
	annotations := ir.RecordPath[:2]
	isWhole := func(path ir.Path) bool { return len(path) <= len(annotations) && path.Overlaps(annotations) }
	for _, m := range mutations {
		for _, rule := range m.Rules {
			for _, step := range slices.Concat(rule.Create, rule.Update) {
				writes, reason := effects.Writes(&step), ""
				switch {
				case slices.ContainsFunc(writes, func(w effects.Write) bool { return isWhole(w.Path) }):
					reason = "it writes metadata.annotations as a whole"
				case step.Gate == ir.TargetChanged && isWhole(step.Each.Join(step.Target...)):
					reason = "on UPDATE it compares metadata.annotations as a whole"
				case slices.ContainsFunc(writes, func(w effects.Write) bool {
					return w.Path.Overlaps(annotations) && (w.Verb == effects.Removes || w.Restores())
				}):
					// The last annotation leaves an empty map, which cannot be told from one that had only the record.
					if tester := testerOf(annotations, rule.Kind, mutations); tester != "" {
						reason = "it may remove the last annotation, and " + tester + " tests whether metadata.annotations is there"
					}
				}
				if reason != "" && !slices.ContainsFunc(refusals, func(r mutating.Refusal) bool { return r.Mutations[0] == m.Name }) {
					reason += ", and there recordMutations cannot hide " + ir.RecordAnnotation
					refusals = append(refusals, mutating.Refusal{Mutations: []string{m.Name}, Step: step.Index, Reason: reason})
				}
			}
		}
	}
	return refusals
}

// testerOf names a mutation of the kind that reads whether the place is there, or returns "".
func testerOf(place ir.Path, kind ir.Kind, mutations []ir.Mutation) string {
	tests := func(read ir.Read) bool {
		return read.Root == ir.VarObject && read.Shallow && slices.Equal(read.Path, place)
	}
	for _, m := range mutations {
		if slices.ContainsFunc(m.Rules, func(r ir.Rule) bool {
			return r.Kind.Overlaps(kind) && slices.ContainsFunc(effects.Reads(r.Exprs()...), tests)
		}) {
			return m.Name
		}
	}
	return ""
}
