package mutating

import (
	"slices"

	"admitc.dev/admitc/compiler/kube"
	"admitc.dev/admitc/compiler/runtime/ir"
)

// Inseparable reports whether the result may change if the API server runs one
// mutation and a webhook then runs another, even in their proved order. Two
// things span a whole pass: the server's defaults wait for its end, and gates
// look at its baseline.
func Inseparable(early, late ir.Mutation, catalog *kube.Catalog) bool {
	for _, first := range early.Rules {
		for _, second := range late.Rules {
			if !first.Kind.Overlaps(second.Kind) || first.Subresource != second.Subresource {
				continue
			}
			kind := catalog.Lookup(first.Kind.Group, first.Kind.Version, first.Kind.Kind)
			if (kind != nil && defaultsIntervene(&first, &second, kind)) || opensGate(&first, &second) {
				return true
			}
		}
	}
	return false
}

// defaultsIntervene reports whether a default that the first rule causes lands
// on something that the second reads or writes.
func defaultsIntervene(first, second *ir.Rule, kind *kube.Kind) bool {
	var written, touched index
	for _, step := range slices.Concat(first.Create, first.Update) {
		for _, path := range step.Writes() {
			written.mark(path, 1)
		}
	}
	for _, read := range (&rule{Rule: second}).matchReads() {
		touched.mark(read.Path, 1)
	}
	for _, step := range slices.Concat(second.Create, second.Update) {
		for _, read := range objectReads(step.Exprs()...) {
			touched.mark(read.Path, 1)
		}
		for _, path := range step.Writes() {
			touched.mark(path, 1)
		}
	}
	return slices.ContainsFunc(kind.ServerWrites(), func(write kube.ServerWrite) bool {
		// A write beside the default can create the map that gets it.
		causes := append(slices.Clip(write.From), write.Path[:len(write.Path)-1])
		return touched.meets(write.Path) && slices.ContainsFunc(causes, written.meets)
	})
}

// meets reports whether a marked path overlaps the pattern, in which * is any key or item.
func (x *index) meets(pattern kube.Path) bool {
	switch {
	case x == nil:
		return false
	case x.at > 0 || len(pattern) == 0:
		return max(x.at, x.inFields, x.inItems) > 0
	case pattern[0] != ir.Any:
		return x.fields[pattern[0]].meets(pattern[1:])
	}
	for _, field := range x.fields {
		if field.meets(pattern[1:]) {
			return true
		}
	}
	return x.items.meets(pattern[1:])
}

// opensGate reports whether the second rule writes, in the baseline, what a gate of the first compares.
func opensGate(first, second *ir.Rule) bool {
	var compared index
	for _, step := range first.Update {
		if step.Gate == ir.TemplateChanged {
			compared.mark(first.Template, 1)
		} else if step.Gate == ir.TargetChanged {
			compared.mark(step.Each.Join(step.Target...), 1)
		}
	}
	return slices.ContainsFunc(second.Update, func(step ir.Step) bool {
		return inBaseline(&rule{Rule: second}, &step) && compared.overlapsAny(cellsOf(&step))
	})
}
