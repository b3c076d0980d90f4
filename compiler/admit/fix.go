package admit

import (
	"context"
	"slices"

	authenticationv1 "k8s.io/api/authentication/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"admitc.dev/admitc/compiler/runtime/ir"
)

// Fix is an UPDATE that brings a stored object in line with mutations.
type Fix struct {
	// From is the object as it is stored, and To as it should be.
	From, To  map[string]any
	Mutations []string
}

// Fix returns what can be mended in place of the drift of the request's Object, or nil if nothing can. Pod
// templates are left alone unless templates is set, since a change of one starts a rollout.
// The spec of a Pod that has a controller counts as one.
func (a *Admitter) Fix(ctx context.Context, request Request, templates bool) (*Fix, error) {
	audit, err := a.Audit(ctx, request)
	if err != nil || len(audit.Drift) == 0 {
		return nil, err
	}
	request.User = &authenticationv1.UserInfo{Username: "unknown"}
	ad, err := a.begin(request)
	if err != nil {
		return nil, err
	}
	ad.request.Unrecorded = true
	template := ad.kind.PodPath
	if ad.kind.IsPod && metav1.GetControllerOfNoCopy(&unstructured.Unstructured{Object: request.Object}) != nil {
		template = []string{"spec"} // new images would restart all of a workload's containers at once
	}
	inTemplate := func(c Change) bool { return len(template) > 0 && c.path.Overlaps(ir.Fields(template...)) }
	fix := &Fix{From: ad.defaulted}
	var leftOut []string
	for _, m := range a.program.Mutations {
		i := slices.IndexFunc(audit.Drift, func(d Drift) bool { return d.Mutation == m.Name })
		if i >= 0 && !audit.Drift[i].Recreate && (templates || !slices.ContainsFunc(audit.Drift[i].Changes, inTemplate)) {
			fix.Mutations = append(fix.Mutations, m.Name)
		} else {
			leftOut = append(leftOut, m.Name)
		}
	}
	evaluator, err := a.auditEvaluator(leftOut)
	if err != nil || ad.mutate(ctx, evaluator) != nil || ir.Equal(ad.final, fix.From) {
		return nil, err
	}
	fix.To = ad.final

	// The UPDATE passes admission too. One that is taken back there would be sent again by each run.
	request.Object, request.OldObject = fix.To, fix.From
	update, err := a.begin(request)
	if err != nil || update.mutate(ctx, a.evaluator) != nil || ir.Equal(update.final, fix.From) {
		return nil, err
	}
	if !templates && len(template) > 0 && !ir.Equal(ir.Value{Const: update.final}.Part(template...).Const, ir.Value{Const: fix.From}.Part(template...).Const) {
		return nil, nil // the UPDATE would bring the object into the match of a mutation of its template
	}
	return fix, nil
}
