package lint

import (
	"iter"
	"slices"

	"admitc.dev/admitc/compiler/diag"
	"admitc.dev/admitc/compiler/internal/lists"
	"admitc.dev/admitc/compiler/internal/prove/enumerate"
	"admitc.dev/admitc/compiler/internal/prove/model"
	"admitc.dev/admitc/compiler/internal/prove/sample"
	"admitc.dev/admitc/compiler/kube"
	"admitc.dev/admitc/compiler/runtime/eval"
	"admitc.dev/admitc/compiler/runtime/ir"
)

// warnOfInvalidResults looks for an object that the server accepts, and refuses once a mutation has run.
func (l *linter) warnOfInvalidResults() {
	// A step meets each rule on a Pod and on one kind with a template, which stands for the others.
	type attempt struct {
		name  string
		index int
		isPod bool
		rule  any
	}
	tried := map[attempt]bool{}
	deploymentFirst := slices.SortedStableFunc(slices.Values(l.model.Scopes), func(a, b *model.KindScope) int {
		return lists.CompareBools(a.Name.Kind != "Deployment", b.Name.Kind != "Deployment")
	})
	for _, ks := range lists.Filter(deploymentFirst, func(ks *model.KindScope) bool { return ks.Kind.Builtin }) {
		for _, s := range ks.Create.Steps {
			isNew := false
			for _, w := range s.AllWrites {
				for _, h := range ks.Kind.Hazards(w.Path.Pattern(), w.Value.Const) {
					key := attempt{s.Name(), s.Index, ks.Kind.IsPod, h.Rule}
					isNew, tried[key] = isNew || !tried[key], true
				}
			}
			if isNew && !l.hasWarned(diag.InvalidResult, s.Position()) {
				l.findInvalidResult(s)
			}
		}
	}
}

func (l *linter) findInvalidResult(s *model.Step) {
	ks := s.KindScope()
	alone := ks.EvaluatorOf(ir.Program{Mutations: []ir.Mutation{s.Owner().Mutation.Mutation}})
	v := &enumerate.Survey{KindScope: ks, Guessing: true}
	v.AddStep(s)
	const cases = 4
	for r := range v.Space().FittingAmong(cases, s.Rule.Match) {
		for written := range approaches(ks.Kind, r.Written, s.AllWrites) {
			before := ks.Stored(written)
			if invalidatedBy(s, alone, r, before) == "" {
				continue
			}
			// Another mutation may mend what this one breaks.
			if reason := invalidatedBy(s, l.evaluator(), r, before); reason != "" {
				d := l.warnOnce(diag.InvalidResult, s.Position(), s.Name(), "%s can make an object that the API server refuses: %s", s.Name(), reason)
				d.Fix = "add a when that leaves such objects alone, or change the other field in the same mutation"
				attach(d, r, written)
				return
			}
		}
	}
}

// approaches yields the object, and then copies that one of the writes is likely to make invalid.
func approaches(kind *kube.Kind, object sample.Object, writes []*model.Write) iter.Seq[sample.Object] {
	return func(yield func(sample.Object) bool) {
		if !yield(object) {
			return
		}
		for _, w := range writes {
			for _, h := range kind.Hazards(w.Path.Pattern(), w.Value.Const) {
				for _, approach := range h.Approaches {
					near := ir.Clone(object)
					if approach(reach(near, kind.Schema, w.Path[:h.Depth]), w.Path[h.Depth:].Pattern()); !yield(near) {
						return
					}
				}
			}
		}
	}
}

// reach returns the map at a path, which it makes if need be. In a list it takes the first item, and gives it the selector's keys.
func reach(o sample.Object, s *kube.Schema, path ir.Path) sample.Object {
	if len(path) == 0 {
		return o
	}
	name, rest := path[0].Field, path[1:]
	if s = s.Field(name); len(ir.Value{Const: o[name]}.Items())+len(ir.Value{Const: o[name]}.Fields()) == 0 {
		o[name] = s.Sample()
	}
	items, isList := o[name].([]any)
	if !isList {
		return reach(o[name].(sample.Object), s, rest)
	}
	item := items[0].(sample.Object)
	for _, key := range rest[0].Items.Where {
		if key.Value.IsConst() && len(key.Field) > 0 {
			sample.With(item, key.Field, key.Value.Const)
		}
	}
	return reach(item, s.Elem, rest[1:])
}

// invalidatedBy says why a valid object is invalid after the pass, if the step had a part in that.
func invalidatedBy(s *model.Step, evaluator *eval.Evaluator, r *enumerate.Request, before sample.Object) string {
	ks, acted := s.KindScope(), false
	if before == nil || ks.Kind.Invalid(before) != "" {
		return ""
	}
	result, _, _ := enumerate.Run(ks, evaluator, r, before, func(e eval.Event) {
		acted = acted || e.Kind == eval.StepChanged && e.Name == s.Name() && e.Index == s.Index
	})
	if result = ks.Stored(result); !acted || result == nil {
		return ""
	}
	ks.Kind.Schema.DropGated(result)
	return ks.Kind.Invalid(result)
}
