// Package admit answers admission requests with no cluster, and audits stored objects.
package admit

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	authenticationv1 "k8s.io/api/authentication/v1"
	"k8s.io/apiserver/pkg/authorization/authorizer"
	"k8s.io/utils/lru"

	"admitc.dev/admitc/compiler/kube"
	"admitc.dev/admitc/compiler/runtime/eval"
	"admitc.dev/admitc/compiler/runtime/ir"
)

// Admitter answers requests as an API server would, with no cluster: it defaults,
// mutates, defaults again and validates. It is safe for concurrent use.
type Admitter struct {
	program   *ir.Program
	catalog   *kube.Catalog
	cache     *eval.Cache
	evaluator *eval.Evaluator
	mutations map[string]*mutationReads
	policies  map[string]*policyReads

	excusables      []*excusable
	auditEvaluators *lru.Cache // by what is left out of the program
	conditions      sync.Map   // compiled conditions on mutability, of which kube's tables have a few
}

// Request is one request to admit an object. Admitting it changes none of its parts.
type Request struct {
	// Object is as its author wrote it. With OldObject the request is an UPDATE.
	Object, OldObject map[string]any
	// Delete asks to delete Object.
	Delete bool
	User   *authenticationv1.UserInfo

	// DefaultNamespace is for an object that names none. It defaults to "default".
	DefaultNamespace string
	// Namespace is the object's Namespace, if that is known. It gains NamespaceLabels.
	Namespace       map[string]any
	NamespaceLabels map[string]string
	// Scope, if known, overrides the catalog's.
	Scope kube.Scope

	// NoDefaults judges the objects as they are written.
	NoDefaults bool
	// Subresource may be ir.Status, for an UPDATE. The other subresources follow from the objects.
	Subresource string
	// Inventory has the stored objects that rules read. Without it there are none.
	Inventory *Inventory
	// Authorize answers the questions that rules ask the authorizer.
	Authorize authorizer.AuthorizerFunc
	Resolve   eval.Resolver
	Trace     func(eval.Event)
}

// Result is the answer to a Request.
type Result struct {
	Allowed bool
	// Object is the input with the mutations' changes, and without defaults. It
	// may share parts with the input.
	Object map[string]any
	// Mutations are those that changed Object, in the order in which they ran.
	Mutations  []string
	Violations []eval.Violation
	// Error is set if a mutation failed, which denies the request.
	Error string
	// Children, for a workload that is allowed, are those that would be denied or leave its selector.
	Children []Child
}

// Verdict is what the sender of a request sees.
type Verdict string

// The verdicts.
const (
	Allowed Verdict = "allowed"
	Warned  Verdict = "warned" // allowed, with a warning
	Denied  Verdict = "denied"
)

// Verdict sums the result up.
func (r *Result) Verdict() Verdict { return verdictOf(r.Violations, r.Error != "") }

func verdictOf(violations []eval.Violation, mutationFailed bool) Verdict {
	leadsTo := func(action ir.Action) bool {
		return slices.ContainsFunc(violations, func(v eval.Violation) bool { return v.Action == action })
	}
	switch {
	case mutationFailed || leadsTo(ir.Deny):
		return Denied
	case leadsTo(ir.Warn):
		return Warned
	}
	return Allowed
}

// ErrNoUser is in the error of a request that has no user and meets a rule that reads one.
var ErrNoUser = errors.New("reads the requesting user, and none is given")

// ErrNoAuthorizer is in the error of a request that has no Authorize and meets a rule that asks.
var ErrNoAuthorizer = errors.New("asks the authorizer, and no answer is given")

// New prepares a program, which must not change afterwards.
func New(program *ir.Program, catalog *kube.Catalog) (*Admitter, error) {
	cache := new(eval.Cache)
	evaluator, err := cache.New(program)
	if err != nil {
		return nil, err
	}
	return &Admitter{
		program: program, catalog: catalog, cache: cache, evaluator: evaluator, auditEvaluators: lru.New(1024),
		mutations: readsOfMutations(program), policies: readsOfPolicies(program), excusables: excusablesOf(program),
	}, nil
}

// Admit answers a request. An error means that there is no answer: the object
// does not fit its kind, or the answer depends on a user who is not given.
func (a *Admitter) Admit(ctx context.Context, request Request) (*Result, error) {
	ad, err := a.begin(request)
	if err != nil {
		return nil, err
	}
	result := &Result{Object: request.Object}
	if failure := ad.mutate(ctx, a.evaluator); failure != nil {
		result.Error = failure.Error()
	} else {
		result.Violations = ad.validate(ctx, a.evaluator)
		for _, drift := range ad.drift() {
			result.Mutations = append(result.Mutations, drift.Mutation)
		}
		if len(result.Mutations) > 0 || ad.isRecorded() {
			result.Object = ad.projection()
		}
	}
	if request.User == nil {
		if rule := ad.reader(isOfUser); rule != "" {
			return nil, fmt.Errorf("%s %w", rule, ErrNoUser)
		}
	}
	if rule := ad.reader(isOfAuthorizer); request.Authorize == nil && rule != "" {
		return nil, fmt.Errorf("%s %w", rule, ErrNoAuthorizer)
	}
	if result.Allowed = result.Verdict() != Denied; result.Allowed {
		result.Children = ad.children(ctx)
	}
	return result, ctx.Err()
}

// mutate runs the pass, and defaults its result.
func (ad *admission) mutate(ctx context.Context, evaluator *eval.Evaluator) *eval.MutationError {
	ad.mutated, ad.final, ad.events = ad.defaulted, ad.defaulted, nil
	if ad.request.Operation == ir.Delete || ad.request.Operation == ir.Connect || len(ad.program.Mutations) == 0 {
		return nil
	}
	request := ad.request
	request.Object = ir.Clone(ad.defaulted)
	result, err := evaluator.Mutate(ctx, &request)
	if failure, failed := errors.AsType[*eval.MutationError](err); failed || len(result.Changed) == 0 {
		return failure
	}

	final, err := ad.store(result.Object)
	if err == nil && ad.kind.IsPod && !ad.given.NoDefaults {
		final, err = ad.reinvoke(ctx, evaluator, result.Object, final)
	}
	if ad.given.NoDefaults {
		if final = result.Object; err != nil && ad.kind.Default(ir.Clone(ad.defaulted)) != nil {
			err = nil // the object came with that fault
		}
	}
	if err != nil {
		return &eval.MutationError{Mutation: ad.firstToBreakSchema(ctx, result.Changed), Step: eval.Whole, Err: err}
	}
	ad.mutated, ad.final = result.Object, final
	return nil
}

// reinvoke runs the pass once more if built-in admission has put back a toleration, as the server does.
func (ad *admission) reinvoke(ctx context.Context, evaluator *eval.Evaluator, mutated, stored map[string]any) (map[string]any, error) {
	tolerations := func(pod map[string]any) int { return len(ir.Value{Const: pod}.Part("spec", "tolerations").Items()) }
	if tolerations(stored) == tolerations(mutated) {
		return stored, nil
	}
	request := ad.request
	request.Object, request.Trace = stored, nil
	if _, err := evaluator.Mutate(ctx, &request); err != nil {
		return nil, err
	}
	return stored, ad.kind.Default(stored)
}

// firstToBreakSchema finds the first of the mutations after which the object does not fit its kind.
func (ad *admission) firstToBreakSchema(ctx context.Context, changed []string) string {
	last := len(changed) - 1
	prefix := ir.Program{}
	for _, name := range changed[:last] {
		prefix.Mutations = append(prefix.Mutations, *ad.mutations[name].Mutation)
		request := ad.request
		request.Object, request.Trace = ir.Clone(ad.defaulted), nil
		evaluator, err := ad.cache.New(&prefix)
		if err == nil {
			_, err = evaluator.Mutate(ctx, &request)
		}
		if err != nil || ad.kind.Default(request.Object) != nil {
			return name
		}
	}
	return changed[last]
}

func (ad *admission) validate(ctx context.Context, evaluator *eval.Evaluator) []eval.Violation {
	request := ad.request
	if request.Operation != ir.Delete {
		request.Object = ad.withEmptiedMetadata(ad.final)
	}
	if !ad.given.NoDefaults {
		request.Object, request.OldObject = ad.kind.Prepared(request.Object), ad.kind.Prepared(request.OldObject)
	}
	if request.Operation == ir.Connect {
		request.Object = maps.Clone(request.Object)
		delete(request.Object, "metadata") // it only said which Pod is meant
	} else if request.Name == "" && !ad.given.NoDefaults {
		request.Name = generatedName(ad.final)
		request.Object = withMetadata(request.Object, "name", request.Name)
		request.OldObject = withMetadata(request.OldObject, "name", request.Name)
	}
	return withOtherEventGroup(ctx, evaluator, request, evaluator.Validate(ctx, &request))
}

// withEmptiedMetadata puts back the maps and lists that mutations left empty in the metadata of a
// custom resource. The server drops them only when it stores the object, so policies see them.
func (ad *admission) withEmptiedMetadata(final map[string]any) map[string]any {
	if ad.kind.Builtin {
		return final
	}
	mutated, _ := ad.mutated["metadata"].(map[string]any)
	for _, field := range []string{"labels", "annotations", "finalizers", "ownerReferences"} {
		if value := mutated[field]; value != nil && (ir.Value{Const: final}).Part("metadata", field).Const == nil {
			final = withMetadata(final, field, value)
		}
	}
	return final
}

// reader names a rule whose outcome depended on such a read, or returns "".
func (ad *admission) reader(isWanted func(ir.Read) bool) string {
	for _, event := range ad.events {
		mutation, policy := ad.mutations[event.Name], ad.policies[event.Name]
		var reads []ir.Read
		switch event.Kind {
		case eval.MutationSelected:
			reads = mutation.match
		case eval.MutationMatched:
			reads = mutation.steps[ad.request.Operation]
		case eval.StepChanged:
			reads = mutation.exceptions
		case eval.PolicySelected:
			reads = policy.match
		case eval.PolicyMatched:
			reads = policy.allChecks
		case eval.CheckViolated:
			reads = policy.exceptions
		case eval.StepRan, eval.CheckRan:
		}
		if !slices.ContainsFunc(reads, isWanted) {
			continue
		}
		if event.Kind >= eval.PolicySelected {
			return "policy " + event.Name
		}
		return "mutation " + event.Name
	}
	return ""
}
