package admit

import (
	"cmp"
	"context"
	"slices"
	"strings"

	authenticationv1 "k8s.io/api/authentication/v1"

	"admitc.dev/admitc/compiler/effects"
	"admitc.dev/admitc/compiler/runtime/eval"
	"admitc.dev/admitc/compiler/runtime/ir"
)

// Audit is what would happen if an object were created now, by whoever.
type Audit struct {
	Verdict Verdict
	// Namespace is empty for a cluster-scoped object.
	Namespace  string
	Violations []eval.Violation
	Failure    *Failure
	Drift      []Drift
	// Passed names the policies that judged the object in full and found nothing.
	Passed    []string
	NotJudged []NotJudged
	// Children are as in a Result.
	Children []Child
	Excused  []Excused
}

// Failure is a mutation that fails, which denies the request.
type Failure struct {
	Mutation string `json:"mutation"`
	Message  string `json:"message"`
}

// NotJudged is a rule that matches an object, and needs more than the object.
type NotJudged struct {
	Kind  string `json:"kind"` // Policy or Mutation
	Name  string `json:"name"`
	Needs string `json:"needs"`
}

const (
	needsUser         = "the requesting user"
	needsOldObject    = "an old object"
	needsExternalData = "external data"
)

// Audit judges the request's Object alone. What depends on anything else is
// listed as not judged, and neither passes nor fails. A stored child counts as sent
// by its controller, so that the Exceptions of its workload reach it.
func (a *Admitter) Audit(ctx context.Context, request Request) (*Audit, error) {
	// Mutations run for a stand-in, so that policies see all that does not depend on who it is.
	sender := controllerOf(request.Object)
	request.OldObject, request.Delete, request.User = nil, false, cmp.Or(sender, &authenticationv1.UserInfo{Username: "unknown"})
	ad, err := a.begin(request)
	if err != nil {
		return nil, err
	}
	au := &auditor{admission: ad, Audit: Audit{Namespace: ad.namespace}}
	evaluator, err := au.mutateAsFarAsKnown(ctx)
	if err != nil {
		return nil, err
	}
	if au.Failure == nil {
		au.addDrift()
		au.addExcused(ctx, ad, "Mutation")
		ad.request.User = authenticated(sender) // without one, an Exception for some users excuses nothing
		au.addViolations(ad.validate(ctx, evaluator))
		au.addExcused(ctx, ad, "Policy")
	}
	ad.onChild = func(child *admission) {
		au.addExcused(ctx, child, "Mutation")
		au.addExcused(ctx, child, "Policy")
	}
	if au.Verdict = verdictOf(au.Violations, au.Failure != nil); au.Verdict != Denied && len(au.unknown) == 0 {
		au.Children = ad.children(ctx)
	}
	return &au.Audit, ctx.Err()
}

type auditor struct {
	*admission
	Audit
	// unknown are the fields whose values come from what is not known.
	unknown []unknownField
	// leftOut are the mutations that fail for want of it.
	leftOut []string
}

type unknownField struct {
	path  ir.Path
	needs string
}

// mutateAsFarAsKnown leaves out each mutation that fails for want of what is not known.
func (au *auditor) mutateAsFarAsKnown(ctx context.Context) (*eval.Evaluator, error) {
	for {
		evaluator, err := au.auditEvaluator(au.leftOut)
		if err != nil {
			return nil, err
		}
		failure := au.mutate(ctx, evaluator)
		for _, event := range au.events {
			if event.Kind == eval.MutationSelected || event.Kind == eval.MutationMatched {
				au.assess(event, failure != nil && failure.Mutation == event.Name)
			}
		}
		if failure == nil {
			return evaluator, nil
		}
		if !au.isNotJudged("Mutation", failure.Mutation) {
			au.Failure = &Failure{failure.Mutation, failure.Error()}
			return evaluator, nil
		}
		au.leftOut = append(au.leftOut, failure.Mutation)
	}
}

// auditEvaluator turns each policy that never sees a CREATE into one that does and
// has no checks, so that the trace tells where it would apply.
func (a *Admitter) auditEvaluator(leftOut []string) (*eval.Evaluator, error) {
	key := strings.Join(leftOut, " ")
	cached, _ := a.auditEvaluators.Get(key)
	if evaluator, known := cached.(*eval.Evaluator); known {
		return evaluator, nil
	}
	program := *a.program
	program.Mutations = slices.DeleteFunc(slices.Clone(program.Mutations), func(m ir.Mutation) bool { return slices.Contains(leftOut, m.Name) })
	program.Policies = slices.Clone(program.Policies)
	for i := range program.Policies {
		policy := &program.Policies[i]
		if policy.Exceptions = disabling(policy.Exceptions, isTrust); !a.policies[policy.Name].onCreate {
			policy.Operations, policy.Match.When, policy.Checks = []ir.Operation{ir.Create}, nil, nil
		}
	}
	evaluator, err := a.cache.New(&program)
	if err == nil {
		a.auditEvaluators.Add(key, evaluator)
	}
	return evaluator, err
}

// assess notes what a mutation writes without knowing enough.
func (au *auditor) assess(event eval.Event, failed bool) {
	rule := au.rule(event.Name)
	whole := au.needs(effects.Reads(rule.Match.When))
	if event.Kind == eval.MutationSelected && whole == "" {
		return
	}
	known := len(au.unknown)
	for _, step := range rule.Create {
		condition := whole
		for _, when := range step.When {
			condition = cmp.Or(condition, au.needs(when.Reads))
		}
		for _, edit := range step.Edits {
			keys := ir.Edit{Path: edit.Path}.Exprs()
			path := step.Each.Join(edit.Path...)
			if needs := cmp.Or(condition, au.needs(effects.Reads(keys...))); needs != "" {
				au.unknown = append(au.unknown, unknownField{path, needs})
			} else {
				au.assessValue(path, edit.Value)
			}
		}
	}
	if len(au.unknown) == known {
		return
	}
	needs := au.unknown[known].needs
	au.listNotJudged("Mutation", event.Name, needs)
	for i := 0; failed && i < len(rule.Create); i++ {
		for _, path := range rule.Create[i].Writes() {
			au.unknown = append(au.unknown, unknownField{path, needs})
		}
	}
}

func (au *auditor) assessValue(path ir.Path, value ir.Value) {
	needs := au.needs(effects.Reads(value.Expr))
	if value.Lookup != nil {
		if needs = au.needs(value.Lookup.Key.Reads); au.given.Resolve == nil {
			needs = needsExternalData
		}
	}
	if needs != "" {
		au.unknown = append(au.unknown, unknownField{path, needs})
	}
	for name, field := range value.Map {
		au.assessValue(path.Join(ir.Segment{Field: name}), field)
	}
	for _, item := range value.List {
		au.assessValue(path.Join(ir.Segment{Items: &ir.Items{}}), item)
	}
}

// needs says what it would take to know the values of these reads, or returns "".
func (au *auditor) needs(reads []ir.Read) string { return au.needsFor(readSet{}.with(reads)) }

func (au *auditor) needsFor(set readSet) string {
	if set.hasUser {
		return needsUser
	}
	for _, field := range au.unknown {
		if slices.ContainsFunc(set.reads, func(read ir.Read) bool { return effects.Sees(read, ir.VarObject, field.path) }) {
			return field.needs
		}
	}
	if set.hasOldObject {
		return needsOldObject
	}
	return ""
}

func (au *auditor) isNotJudged(kind, name string) bool {
	return slices.ContainsFunc(au.NotJudged, func(rule NotJudged) bool { return rule.Kind == kind && rule.Name == name })
}

func (au *auditor) listNotJudged(kind, name, needs string) {
	if needs != "" && !au.isNotJudged(kind, name) {
		au.NotJudged = append(au.NotJudged, NotJudged{kind, name, needs})
	}
}

func (au *auditor) addDrift() {
	for _, drift := range au.drift() {
		if !au.isNotJudged("Mutation", drift.Mutation) {
			drift.Recreate = slices.ContainsFunc(drift.Changes, func(change Change) bool { return au.needsRecreating(drift.Mutation, change) })
			au.Drift = append(au.Drift, drift)
		}
	}
}

func (au *auditor) addViolations(found []eval.Violation) {
	for _, violation := range found {
		policy := au.policies[violation.Policy]
		// A rule that copes without an old object has judged the CREATE, at least.
		needs := au.needsFor(policy.ofCheck[violation.Check])
		if needs == "" || (needs == needsOldObject && !violation.Failed) {
			au.Violations = append(au.Violations, violation)
		}
	}
	for _, event := range au.events {
		policy := au.policies[event.Name]
		switch {
		case event.Kind == eval.PolicySelected && !policy.onCreate:
			au.listNotJudged("Policy", event.Name, needsOldObject)
		case event.Kind == eval.PolicySelected:
			au.listNotJudged("Policy", event.Name, au.needsFor(policy.ofMatch))
		case event.Kind == eval.PolicyMatched:
			au.listNotJudged("Policy", event.Name, au.needsFor(policy.ofMainChecks))
			violated := slices.ContainsFunc(found, func(v eval.Violation) bool { return v.Policy == event.Name })
			if !violated && !au.isNotJudged("Policy", event.Name) {
				au.Passed = append(au.Passed, event.Name)
			}
		}
	}
}
