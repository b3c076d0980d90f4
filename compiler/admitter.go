package compiler

import (
	"context"

	"admitc.dev/admitc/compiler/admit"
	"admitc.dev/admitc/compiler/kube"
	"admitc.dev/admitc/compiler/runtime/eval"
	"admitc.dev/admitc/compiler/runtime/ir"
)

// These were released here, and forward to their namesakes in package admit, which new code
// should use. They are not aliases, since apidiff counts a type that changes package as a break.
type (
	Admitter  admit.Admitter
	Request   admit.Request
	Result    admit.Result
	Verdict   admit.Verdict
	Failure   admit.Failure
	NotJudged admit.NotJudged
	Change    admit.Change

	Audit struct {
		Verdict    Verdict
		Namespace  string
		Violations []eval.Violation
		Failure    *Failure
		Drift      []Drift
		Passed     []string
		NotJudged  []NotJudged
	}
	Drift struct {
		Mutation string   `json:"mutation"`
		Changes  []Change `json:"changes"`
		Recreate bool     `json:"recreate"`
	}
)

// The verdicts of package admit.
const (
	Allowed = Verdict(admit.Allowed)
	Warned  = Verdict(admit.Warned)
	Denied  = Verdict(admit.Denied)
)

// ErrNoUser is admit.ErrNoUser.
var ErrNoUser = admit.ErrNoUser

// NewAdmitter is admit.New.
func NewAdmitter(program *ir.Program, catalog *kube.Catalog) (*Admitter, error) {
	admitter, err := admit.New(program, catalog)
	return (*Admitter)(admitter), err
}

func (a *Admitter) Kinds() []ir.Kind      { return (*admit.Admitter)(a).Kinds() }
func (a *Admitter) ReadsNamespaces() bool { return (*admit.Admitter)(a).ReadsNamespaces() }
func (r *Result) Verdict() Verdict        { return Verdict((*admit.Result)(r).Verdict()) }

func (a *Admitter) UnknownFields(object map[string]any) []string {
	return (*admit.Admitter)(a).UnknownFields(object)
}

func (a *Admitter) Admit(ctx context.Context, request Request) (*Result, error) {
	result, err := (*admit.Admitter)(a).Admit(ctx, admit.Request(request))
	return (*Result)(result), err
}

func (a *Admitter) Audit(ctx context.Context, request Request) (*Audit, error) {
	found, err := (*admit.Admitter)(a).Audit(ctx, admit.Request(request))
	if found == nil {
		return nil, err
	}
	audit := &Audit{
		Verdict: Verdict(found.Verdict), Namespace: found.Namespace, Violations: found.Violations,
		Failure: (*Failure)(found.Failure), Passed: found.Passed,
	}
	for _, rule := range found.NotJudged {
		audit.NotJudged = append(audit.NotJudged, NotJudged(rule))
	}
	for _, drift := range found.Drift {
		changes := make([]Change, len(drift.Changes))
		for i, change := range drift.Changes {
			changes[i] = Change(change)
		}
		audit.Drift = append(audit.Drift, Drift{Mutation: drift.Mutation, Changes: changes, Recreate: drift.Recreate})
	}
	return audit, err
}
