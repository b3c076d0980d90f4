package admit

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"admitc.dev/admitc/compiler/celast"
	"admitc.dev/admitc/compiler/effects"
	"admitc.dev/admitc/compiler/runtime/eval"
	"admitc.dev/admitc/compiler/runtime/ir"
)

// Exception is a written Exception that some rule has.
type Exception struct {
	ir.WrittenException
	Rules []string `json:"rules"`
	// Needs, if set, is what an audit lacks to see all that the Exception excuses.
	Needs string `json:"needs,omitempty"`
}

// Excused is a rule that would object to an object or its children, or change them, but for an Exception.
type Excused struct {
	Kind      string // Policy or Mutation
	Rule      string
	Exception ir.WrittenException
}

const (
	needsAuthorizer    = "the authorizer"
	needsOtherRequests = "other requests than CREATE"
)

// excusable is a policy or a mutation that has written Exceptions.
type excusable struct {
	kind, name string
	kinds      []ir.Kind
	exceptions []ir.Exception
	// needs is by the name of an Exception.
	needs map[string]string
}

func excusablesOf(program *ir.Program) (all []*excusable) {
	add := func(kind, name string, kinds []ir.Kind, exceptions []ir.Exception, excuses []ir.Excuse, needs string) {
		for i, exception := range exceptions {
			if exception.Written == nil {
				continue
			}
			if len(all) == 0 || all[len(all)-1].kind != kind || all[len(all)-1].name != name {
				all = append(all, &excusable{kind: kind, name: name, needs: map[string]string{}})
			}
			rule, written := all[len(all)-1], exception.Written.Name
			rule.kinds, rule.exceptions = append(rule.kinds, kinds...), append(rule.exceptions, exception)
			own := slices.DeleteFunc(slices.Clone(excuses), func(e ir.Excuse) bool { return e.Exception != i })
			rule.needs[written] = cmp.Or(rule.needs[written], needs,
				needsOf(append(effects.Reads(exception.Match.When), readsOfExcuses(own)...)), needsOfOperations(exception.Operations))
		}
		if len(all) > 0 {
			all[len(all)-1].kinds = slices.Compact(all[len(all)-1].kinds)
		}
	}
	for _, mutation := range program.Mutations {
		for _, rule := range mutation.Rules {
			excuses, needs := []ir.Excuse{}, needsOf(effects.Reads(rule.Match.When))
			for _, step := range rule.Create {
				excuses, step.Excuses = append(excuses, step.Excuses...), nil
				needs = cmp.Or(needs, needsOf(effects.Reads(step.Exprs()...)))
			}
			add("Mutation", mutation.Name, []ir.Kind{rule.Kind}, rule.Exceptions, excuses, needs)
		}
	}
	for _, policy := range program.Policies {
		if slices.Contains(policy.On, ir.Scale) {
			continue // it repeats the policy on the main resource
		}
		excuses, needs := []ir.Excuse{}, cmp.Or(needsOfOperations(policy.Operations), needsOf(effects.Reads(policy.Match.When)))
		if slices.ContainsFunc(policy.On, func(on string) bool { return on == ir.Status || ir.PodRequestOn(on) != nil }) {
			needs = needsOtherRequests
		}
		for _, check := range policy.Checks {
			if slices.Contains(check.On, ir.MainResource) {
				excuses, check.Excuses = append(excuses, check.Excuses...), nil
				needs = cmp.Or(needs, needsOf(effects.CheckReads(check)))
			}
		}
		add("Policy", policy.Name, policy.Kinds, policy.Exceptions, excuses, needs)
	}
	return all
}

func needsOf(reads []ir.Read) string {
	switch {
	case slices.ContainsFunc(reads, isOfUser):
		return needsUser
	case slices.ContainsFunc(reads, isOfAuthorizer):
		return needsAuthorizer
	case slices.ContainsFunc(reads, isOfOldObject):
		return needsOldObject
	}
	return ""
}

// needsOfOperations takes a CREATE to stand for the UPDATE that is judged beside it.
func needsOfOperations(operations []ir.Operation) string {
	if len(operations) == 0 || slices.Contains(operations, ir.Create) && !slices.Contains(operations, ir.Delete) {
		return ""
	}
	return needsOtherRequests
}

// Exceptions returns the written Exceptions, by name.
func (a *Admitter) Exceptions() []Exception {
	byName := map[string]Exception{}
	for _, rule := range a.excusables {
		for _, compiled := range rule.exceptions {
			exception := byName[compiled.Written.Name]
			exception.WrittenException = *compiled.Written
			exception.Needs = cmp.Or(exception.Needs, rule.needs[exception.Name])
			if !slices.Contains(exception.Rules, rule.name) {
				exception.Rules = append(exception.Rules, rule.name)
			}
			byName[exception.Name] = exception
		}
	}
	return slices.SortedFunc(maps.Values(byName), func(a, b Exception) int { return cmp.Compare(a.Name, b.Name) })
}

// candidates returns the rule's Exceptions that the object's kind, namespace and name do not rule out.
func (ad *admission) candidates(rule *excusable) (found []ir.WrittenException) {
	covers := func(kind ir.Kind) bool { return kind.Covers(ad.kind.Group, ad.kind.Kind) }
	mayFit := func(globs []ir.Glob, name string) bool {
		return len(globs) == 0 || name == "" || ir.MatchesAny(globs, name)
	}
	if !slices.ContainsFunc(rule.kinds, covers) {
		return nil
	}
	for _, e := range rule.exceptions {
		if (len(e.Kinds) == 0 || slices.ContainsFunc(e.Kinds, covers)) && mayFit(e.Match.Namespaces, ad.request.Namespace) &&
			mayFit(e.Match.Names, ad.request.Name) && !slices.Contains(found, *e.Written) {
			found = append(found, *e.Written)
		}
	}
	return found
}

// addExcused tries each rule of a kind without its Exceptions, and then with each alone. Leaving
// out one at a time would clear both of two that excuse the same.
func (au *auditor) addExcused(ctx context.Context, of *admission, kind string) {
	for _, rule := range au.excusables {
		if rule.kind != kind {
			continue
		}
		candidates := of.candidates(rule)
		if len(candidates) == 0 {
			continue
		}
		unexcused := au.outcome(ctx, *of, rule, "")
		for _, exception := range candidates {
			excused := Excused{rule.kind, rule.name, exception}
			if !slices.Contains(au.Excused, excused) && !ir.Equal(unexcused, au.outcome(ctx, *of, rule, exception.Name)) {
				au.Excused = append(au.Excused, excused)
			}
		}
	}
}

// outcome returns the mutated object, or what is said against it, if the rule keeps only that written Exception.
func (au *auditor) outcome(ctx context.Context, trial admission, rule *excusable, kept string) any {
	trial.request.Trace = nil
	evaluator := au.trialEvaluator(rule, kept)
	if rule.kind == "Mutation" {
		if failure := trial.mutate(ctx, evaluator); failure != nil {
			return failure.Mutation
		}
		return trial.final
	}
	var messages []any
	for _, violation := range trial.validate(ctx, evaluator) {
		messages = append(messages, violation.Message)
	}
	return messages
}

func (au *auditor) trialEvaluator(rule *excusable, kept string) *eval.Evaluator {
	type trialKey struct {
		rule          *excusable
		kept, leftOut string
	}
	key := trialKey{rule, kept, strings.Join(au.leftOut, " ")}
	if cached, known := au.auditEvaluators.Get(key); known {
		return cached.(*eval.Evaluator)
	}
	isOther := func(e ir.Exception) bool { return e.Written != nil && e.Written.Name != kept }
	program := ir.Program{Unmutated: au.program.Unmutated}
	for _, mutation := range au.program.Mutations {
		if rule.kind != "Mutation" || slices.Contains(au.leftOut, mutation.Name) {
			continue
		}
		if mutation.Name == rule.name {
			mutation.Rules = slices.Clone(mutation.Rules)
			for i := range mutation.Rules {
				mutation.Rules[i].Exceptions = disabling(mutation.Rules[i].Exceptions, isOther)
			}
		}
		program.Mutations = append(program.Mutations, mutation)
	}
	for _, policy := range au.program.Policies {
		if rule.kind == "Policy" && policy.Name == rule.name {
			policy.Exceptions = disabling(policy.Exceptions, func(e ir.Exception) bool { return isOther(e) || isTrust(e) })
			program.Policies = append(program.Policies, policy)
		}
	}
	evaluator, _ := au.cache.New(&program) // New has taken all of these parts.
	au.auditEvaluators.Add(key, evaluator)
	return evaluator
}

// isTrust tells the Exception that an audit does without, since nothing else finds what webhooks have injected.
func isTrust(e ir.Exception) bool { return e.Written == nil && e.Name == ir.TrustedChildren }

// disabling leaves each Exception in its place, since Excuses refer to them by index.
func disabling(exceptions []ir.Exception, isPicked func(ir.Exception) bool) []ir.Exception {
	exceptions = slices.Clone(exceptions)
	for i := range exceptions {
		if isPicked(exceptions[i]) {
			exceptions[i].Match = ir.Match{When: ir.NewExpr(celast.Literal(false))}
		}
	}
	return exceptions
}
