package mutating

import (
	"slices"

	"admitc.dev/admitc/compiler/effects"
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
	var written, touched marks
	for _, step := range slices.Concat(first.Create, first.Update) {
		for _, path := range cellsOf(&step) {
			written.mark(path, 1)
		}
	}
	reads := matchReads(second)
	for _, step := range slices.Concat(second.Create, second.Update) {
		reads = append(reads, readsOf(&step)...)
		for _, path := range step.Writes() {
			touched.mark(path, 1)
		}
	}
	for _, read := range reads {
		touched.mark(read.Path, 1)
	}
	return slices.ContainsFunc(kind.ServerWrites(), func(write kube.ServerWrite) bool {
		return touched.Overlaps(ir.Fields(write.Path...)) && causes(&written, write)
	})
}

func causes(written *marks, write kube.ServerWrite) bool {
	if slices.ContainsFunc(written.Overlapping(ir.Fields(write.Path...)), func(own *effects.Entry[int]) bool { return len(own.Path) <= len(write.Path) }) {
		return true
	}
	sources := write.From
	// A write beside the default can create the map that gets it. A list's items
	// and the object's spec are there already.
	if parent := write.Path[:len(write.Path)-1]; len(parent) > 1 && parent[len(parent)-1] != ir.Any {
		sources = append(slices.Clip(sources), parent)
	}
	return slices.ContainsFunc(sources, func(source kube.Path) bool { return written.Overlaps(ir.Fields(source...)) })
}

// opensGate reports whether the second rule writes, in the baseline, what a gate of the first compares.
func opensGate(first, second *ir.Rule) bool {
	var compared marks
	for _, step := range first.Update {
		switch step.Gate {
		case ir.TemplateChanged:
			compared.mark(first.Template, 1)
		case ir.TargetChanged:
			compared.mark(step.Each.Join(step.Target...), 1)
		}
	}
	return slices.ContainsFunc(second.Update, func(step ir.Step) bool {
		return inBaseline(&rule{Rule: second}, &step) && compared.Overlaps(cellsOf(&step)...)
	})
}
