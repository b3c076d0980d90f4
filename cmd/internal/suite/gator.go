package suite

import (
	"context"
	"strings"

	"admitc.dev/admitc/cmd/internal/gator"
	"admitc.dev/admitc/compiler/gatekeeper"
	"admitc.dev/admitc/compiler/kube"
)

// RunGator runs one of gator's suites, which names its own templates and constraints.
func (r *Runner) RunGator(ctx context.Context, suite gatekeeper.Suite, target kube.Version) (cases []Case) {
	for _, result := range gator.Run(ctx, suite, target) {
		c := Case{Suite: result.Test, Name: result.Case, Pos: result.Pos, Failures: result.Failures, Skipped: result.Skipped}
		if c.Name == "" {
			c.Name = "the constraint"
		}
		if len(c.Failures) > 0 && len(result.Messages) > 0 {
			c.Failures = append(c.Failures, "the violations:\n  "+strings.Join(result.Messages, "\n  "))
		}
		if r.Selects(c.Suite, c.Name) {
			cases = append(cases, c)
		}
	}
	return cases
}
