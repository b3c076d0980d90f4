package lint

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"admitc.dev/admitc/compiler/diag"
	"admitc.dev/admitc/compiler/internal/lists"
	"admitc.dev/admitc/compiler/internal/prove/enumerate"
	"admitc.dev/admitc/compiler/internal/prove/model"
	"admitc.dev/admitc/compiler/internal/prove/place"
	"admitc.dev/admitc/compiler/internal/prove/sample"
	"admitc.dev/admitc/compiler/runtime/eval"
	"admitc.dev/admitc/compiler/runtime/ir"
)

// A hazard is a value that a valid object may have, and that a write of another field can make invalid.
type hazard struct {
	// written is a field on the path of such a write.
	written string
	// adapt changes the object, whose pod template's first container, if it has one, is given too.
	adapt func(object, pod, container sample.Object, path ir.Path)
}

// resourceNames returns the resource that the path names, or else the usual ones.
func resourceNames(path ir.Path) []string {
	if parent := len(path) - 2; parent >= 0 && (path[parent].Field == "requests" || path[parent].Field == "limits") {
		return []string{path[len(path)-1].Field}
	}
	return []string{"cpu", "memory"}
}

func stating(side, amount string) func(_, _, container sample.Object, path ir.Path) {
	return func(_, _, container sample.Object, path ir.Path) {
		for _, name := range resourceNames(path) {
			sample.With(container, []string{"resources", side, name}, amount)
		}
	}
}

func having(value any, fields ...string) func(object, _, _ sample.Object, _ ir.Path) {
	return func(object, _, _ sample.Object, _ ir.Path) { sample.With(object, fields, ir.Clone(value)) }
}

var hazards = []hazard{
	{"resources", stating("limits", "1m")},
	{"resources", stating("requests", "1Ti")},
	{"securityContext", func(_, _, container sample.Object, _ ir.Path) {
		sample.With(container, []string{"securityContext", "privileged"}, true)
	}},
	{"volumeMounts", func(_, _, _ sample.Object, _ ir.Path) {}},
	{"containers", func(_, _, _ sample.Object, _ ir.Path) {}},
	{"initContainers", func(_, _, _ sample.Object, _ ir.Path) {}},
	{"volumes", func(_, pod, container sample.Object, _ ir.Path) {
		var mounts []any
		for _, volume := range (ir.Value{Const: pod}).Part("spec", "volumes").Items() {
			mounts = append(mounts, sample.Object{"name": volume.Part("name").Const, "mountPath": fmt.Sprint("/", len(mounts))})
		}
		if container != nil && mounts != nil {
			container["volumeMounts"] = mounts
		}
	}},
	{"labels", func(object, pod, _ sample.Object, _ ir.Path) {
		if labels := (ir.Value{Const: pod}).Part("metadata", "labels"); !(ir.Value{Const: object}).Part("spec", "selector", "matchLabels").IsAbsent() {
			sample.With(object, []string{"spec", "selector", "matchLabels"}, ir.Clone(labels.Const))
		}
	}},
	{"minReplicas", having(int64(1), "spec", "maxReplicas")},
	{"maxReplicas", having(sample.Object{"minReplicas": int64(1000), "maxReplicas": int64(1000),
		"scaleTargetRef": sample.Object{"kind": "Deployment", "name": "example"}}, "spec")},
	{"type", having(sample.Object{"type": "NodePort", "ports": []any{sample.Object{"port": int64(80), "nodePort": int64(30080)}}}, "spec")},
}

// warnOfInvalidResults looks for an object that the server accepts, and refuses once a mutation has run.
func (l *linter) warnOfInvalidResults() {
	// A spec for Workload is tried on a Pod and on one kind with a template, which stands for the others.
	type attempt struct {
		name  string
		index int
		isPod bool
	}
	tried := map[attempt]bool{}
	deploymentFirst := slices.SortedStableFunc(slices.Values(l.model.Scopes), func(a, b *model.KindScope) int {
		return lists.CompareBools(a.Name.Kind != "Deployment", b.Name.Kind != "Deployment")
	})
	for _, ks := range lists.Filter(deploymentFirst, func(ks *model.KindScope) bool { return ks.Kind.Builtin }) {
		for _, s := range ks.Create.Steps {
			key := attempt{s.Name(), s.Index, ks.Kind.IsPod}
			if isInit := s.TargetPath().Overlaps(ir.Fields(ks.Kind.PodPath...).Join(ir.Fields("spec", "initContainers")...)); tried[key] || isInit && len(s.Each) > 0 {
				continue
			}
			tried[key] = true
			l.findInvalidResult(s)
		}
	}
}

func (l *linter) findInvalidResult(s *model.Step) {
	ks, path := s.KindScope(), s.TargetPath()
	relevant := lists.Filter(hazards, func(h hazard) bool {
		at := slices.Index(path.Pattern(), h.written)
		return at >= 0 && (!strings.HasSuffix(h.written, "ontainers") || len(path) <= at+2)
	})
	if len(relevant) == 0 {
		return
	}
	// The mutations that depend on the step run too, since one of them may mend what it breaks.
	var mutations []ir.Mutation
	for _, m := range l.mendersOf(s) {
		mutations = append(mutations, m.Mutation.Mutation)
	}
	evaluator := ks.EvaluatorOf(ir.Program{Mutations: mutations})
	v := &enumerate.Survey{KindScope: ks, Guessing: true}
	v.AddStep(s)
	const cases = 4
	for r := range v.Space().FittingAmong(cases, s.Rule.Match) {
		for _, h := range relevant {
			written := ir.Clone(r.Written)
			pod, _ := ir.Value{Const: written}.Part(ks.Kind.PodPath...).Const.(sample.Object)
			var container sample.Object
			if containers := (ir.Value{Const: pod}).Part("spec", "containers").Items(); len(containers) > 0 {
				container, _ = containers[0].Const.(sample.Object)
			}
			h.adapt(written, pod, container, path)
			if reason := invalidatedBy(s, evaluator, r, ks.Stored(written)); reason != "" {
				d := l.warnOnce(diag.InvalidResult, s.Position(), s.Name(), "%s can make an object that the API server refuses: %s", s.Name(), reason)
				d.Fix = "add a when that leaves such objects alone, or change the other field in the same mutation"
				attach(d, r, written)
				return
			}
		}
	}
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
	return ks.Kind.Invalid(result)
}

// mendersOf returns, in order, the step's mutation and those that depend on it or add the volumes that it may mount.
func (l *linter) mendersOf(s *model.Step) []*model.Mutation {
	steps := append(slices.Collect(maps.Keys(model.Descendants([]*model.Step{s}))), s)
	if slices.Contains(s.TargetPath().Pattern(), "volumeMounts") || place.FinalItems(s.TargetPath()) != nil && len(s.Each) == 0 {
		for _, w := range s.Meeting(ir.Fields(s.KindScope().Kind.PodPath...).Join(ir.Fields("spec", "volumes")...), false) {
			steps = append(steps, w.Step)
		}
	}
	involved := model.MutationsOf(steps)
	if len(involved) > 1 {
		involved = lists.Filter(l.order, func(m *model.Mutation) bool { return slices.Contains(involved, m) })
	}
	return involved
}
