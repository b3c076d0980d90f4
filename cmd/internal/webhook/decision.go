package webhook

import (
	"log/slog"
	"maps"
	"slices"
	"time"

	"admitc.dev/admitc/compiler/runtime/eval"
	"admitc.dev/admitc/compiler/runtime/ir"
)

// decision is what the metrics and the decision log learn about a request.
type decision struct {
	// request is nil if the body was not a review.
	request    *review
	outcome    outcome
	changed    []string
	failure    *eval.MutationError
	violations []eval.Violation
	duration   time.Duration
}

// attributes say which object was meant, and nothing of what it holds. That rules
// out the patch, and also a failure's text, which can quote a value.
func (d *decision) attributes(digest string) []slog.Attr {
	attributes := []slog.Attr{slog.String("outcome", string(d.outcome))}
	if r := d.request; r != nil {
		attributes = append(attributes,
			slog.String("uid", r.uid), slog.String("operation", string(r.Operation)),
			slog.String("group", r.Kind.Group), slog.String("kind", r.Kind.Kind), slog.String("subresource", r.Subresource),
			slog.String("namespace", r.Namespace), slog.String("name", r.Name),
			slog.String("user", r.User.Username), slog.Bool("dryRun", r.DryRun))
	}
	if len(d.changed) > 0 {
		attributes = append(attributes, slog.Any("mutations", d.changed))
	}
	if violated := d.violated(); violated != nil {
		attributes = append(attributes, slog.Any("policies", slices.Sorted(maps.Keys(violated))))
	}
	if d.failure != nil {
		attributes = append(attributes, slog.String("failedMutation", d.failure.Mutation))
	}
	return append(attributes, slog.Float64("seconds", d.duration.Seconds()), slog.String("bundle", digest))
}

// violated returns what each violated policy led to, or nil.
func (d *decision) violated() map[string]ir.Action {
	if len(d.violations) == 0 {
		return nil
	}
	actions := map[string]ir.Action{}
	for _, violation := range d.violations {
		actions[violation.Policy] = violation.Action
	}
	return actions
}
