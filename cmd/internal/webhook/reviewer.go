package webhook

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"runtime/debug"
	"strconv"
	"sync/atomic"
	"time"

	"k8s.io/apiserver/pkg/authorization/authorizer"

	"admitc.dev/admitc/compiler/runtime/eval"
	"admitc.dev/admitc/compiler/runtime/ir"
)

// reviewer answers AdmissionReviews. Whatever is not a decision gets an HTTP
// error, which leaves the request to the webhook's failurePolicy.
type reviewer struct {
	evaluator *eval.Evaluator
	digest    string
	// namespaces is nil unless the bundle reads them.
	namespaces *namespaces
	// inventory and authorize are nil unless a rule needs them.
	inventory *inventory
	authorize authorizer.AuthorizerFunc
	resolve   eval.Resolver

	metrics *metrics
	log     *slog.Logger
	// decisions is nil without --decision-log.
	decisions *slog.Logger

	inFlight atomic.Int64
	memory   *memory
}

func newReviewer(program *ir.Program, digest string, log *slog.Logger) (*reviewer, error) {
	evaluator, err := eval.New(program)
	if err == nil {
		err = evaluator.Compile()
	}
	if err != nil {
		return nil, fmt.Errorf("this admitc-webhook cannot run the bundle, and may be older than its compiler: %w", err)
	}
	return &reviewer{evaluator: evaluator, digest: digest, metrics: newMetrics(program, digest), log: log}, nil
}

// httpError is an answer other than a review.
type httpError struct {
	status int
	err    error
}

func httpErrorf(status int, format string, args ...any) *httpError {
	return &httpError{status, fmt.Errorf(format, args...)}
}

func (v *reviewer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	start := time.Now()
	ctx, cancel := context.WithTimeoutCause(r.Context(), timeFor(r), errTimeout)
	defer cancel()
	var d decision
	out := &response{claim: claim{memory: v.memory, ctx: ctx}}
	defer out.release()
	problem := v.answer(w, r, &d, out)
	if out.err != nil {
		problem, d.failure, d.violations = out.problem(), nil, nil
	}
	if problem == nil {
		w.Header().Set("Content-Type", "application/json")
		w.Header().Set("Content-Length", strconv.Itoa(len(out.body)))
		_, _ = w.Write(out.body) // This fails only if the client has gone.
	} else {
		d.outcome, d.changed = refused, nil
		if problem.status >= http.StatusInternalServerError {
			d.outcome = failed
		}
		http.Error(w, problem.err.Error(), problem.status)
	}
	d.duration = time.Since(start)
	v.metrics.observe(&d)
	if v.decisions != nil {
		v.decisions.LogAttrs(r.Context(), slog.LevelInfo, "decision", d.attributes(v.digest)...)
	}
}

// answer leaves the response in out.
func (v *reviewer) answer(w http.ResponseWriter, r *http.Request, d *decision, out *response) (problem *httpError) {
	defer func() {
		if cause := recover(); cause != nil {
			v.log.Error("a request panicked", "panic", fmt.Sprint(cause), "stack", string(debug.Stack()))
			problem = httpErrorf(http.StatusInternalServerError, "internal error; the log of admitc-webhook has the details")
		}
	}()
	defer v.inFlight.Add(-1)
	if v.inFlight.Add(1) > maxConcurrent {
		w.Header().Set("Retry-After", "1")
		return httpErrorf(http.StatusTooManyRequests, "more than %d requests are in flight", maxConcurrent)
	}
	body, problem := readBody(w, r, &out.claim)
	if problem != nil {
		return problem
	}
	var err error
	if d.request, err = decodeReview(body, out.reserve); err != nil {
		return &httpError{http.StatusBadRequest, err}
	}
	if err := v.equip(&d.request.Request); err != nil {
		return &httpError{http.StatusServiceUnavailable, err}
	}
	if r.URL.Path == validatePath {
		return v.validate(out.ctx, d, out)
	}
	return v.mutate(out.ctx, d, out)
}

// equip gives a request what its rules read beside it.
func (v *reviewer) equip(request *eval.Request) error {
	request.Resolve, request.Authorize = v.resolve, v.authorize
	if v.namespaces != nil {
		request.NamespaceObject = func(ctx context.Context) (map[string]any, error) { return v.namespaces.get(ctx, request.Namespace) }
	}
	if v.inventory == nil {
		return nil
	}
	request.Inventory = v.inventory.Inventory
	return v.inventory.readiness()
}

func (v *reviewer) mutate(ctx context.Context, d *decision, out *response) *httpError {
	mutated, err := v.evaluator.Patch(ctx, &d.request.Request)
	d.failure, _ = errors.AsType[*eval.MutationError](err)
	switch {
	case err == nil:
		if d.outcome, d.changed = unchanged, mutated.Changed; len(d.changed) > 0 {
			d.outcome = patched
		}
		err = out.allow(d.request.uid, mutated, v.digest)
	case ctx.Err() != nil || errors.Is(err, errAPIServer):
		return &httpError{http.StatusServiceUnavailable, err}
	default:
		d.outcome = denied
		err = out.deny(d.request.uid, d.failure, v.digest)
	}
	if err != nil {
		return httpErrorf(http.StatusInternalServerError, "encoding the response: %w", err)
	}
	return nil
}

var errTimeout = errors.New("the request's time is up")

// timeFor stops a little before the API server gives up, so that it learns why.
func timeFor(r *http.Request) time.Duration {
	if timeout, err := time.ParseDuration(r.URL.Query().Get("timeout")); err == nil && timeout > 0 {
		return min(timeout-timeout/10, maxRequestTime)
	}
	return maxRequestTime
}
