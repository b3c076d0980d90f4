package audit

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	"admitc.dev/admitc/cmd/internal/report"
	"admitc.dev/admitc/compiler/admit"
)

type textWriter struct {
	w                                     io.Writer
	violations, failures, drift, children *table
	// descriptions are those of the rules that came up, by name.
	descriptions map[string]string
}

// Text writes tables: violations, the gravest first, then drift and what was not judged.
func Text(w io.Writer) (Writer, error) {
	return &textWriter{
		w:          w,
		violations: newTable(len(severities), "SEVERITY", "ACTION", "POLICY", "OBJECT", "MESSAGE"),
		failures:   newTable(1, "FAILING MUTATION", "OBJECT", "ERROR"),
		drift:      newTable(1, "MUTATION", "OBJECT", "NEEDS", "WOULD CHANGE"),
		children:   newTable(1, "WORKLOAD", "CHILDREN"),

		descriptions: map[string]string{},
	}, nil
}

func (t *textWriter) Finding(f *Finding) error {
	object := f.Subject.String()
	if f.Subject.File != "" {
		object += fmt.Sprintf(" (%s:%d)", f.Subject.File, f.Subject.Line)
	}
	var errs []error
	for _, v := range f.Violations {
		severity := severityOf(v)
		t.descriptions["Policy "+v.Policy] = v.Description
		errs = append(errs, t.violations.add(slices.Index(severities, severity), severity, string(v.Action), v.Policy, object, v.Message))
	}
	if f.Failure != nil {
		errs = append(errs, t.failures.add(0, f.Failure.Mutation, object, f.Failure.Message))
	}
	for _, drift := range f.Drift {
		t.descriptions["Mutation "+drift.Mutation] = drift.Description
		errs = append(errs, t.drift.add(0, drift.Mutation, object, remedy(drift), changedPaths(drift)))
	}
	for _, child := range f.Children {
		errs = append(errs, t.children.add(0, object, child.String()))
	}
	return errors.Join(errs...)
}

func remedy(drift admit.Drift) string {
	if drift.Recreate {
		return "recreate"
	}
	return "update"
}

func changedPaths(drift admit.Drift) string {
	paths := make([]string, len(drift.Changes))
	for i, change := range drift.Changes {
		paths[i] = change.Path
	}
	return strings.Join(slices.Compact(paths), ", ")
}

// Fault leaves it to stderr.
func (t *textWriter) Fault(Fault) error { return nil }

func (t *textWriter) Close(s *Summary) error {
	return errors.Join(t.violations.write(t.w), t.failures.write(t.w), t.drift.write(t.w), t.children.write(t.w), t.writeDescriptions(), s.write(t.w))
}

func (t *textWriter) writeDescriptions() error {
	rules := newTable(1, "RULE", "DESCRIPTION")
	for _, rule := range slices.Sorted(maps.Keys(t.descriptions)) {
		if description := strings.TrimSpace(t.descriptions[rule]); description != "" {
			if err := rules.add(0, rule, description); err != nil {
				return err
			}
		}
	}
	return rules.write(t.w)
}

func (s *Summary) write(w io.Writer) error {
	if err := errors.Join(s.NotJudged.write(w), s.Exceptions.write(w)); err != nil {
		return err
	}
	line := fmt.Sprintf("%s: %d denied, %d warned about, %d drifted", report.Count(s.Objects, "object"), s.Denied, s.Warned, s.Drifted)
	if s.Recreate > 0 {
		line += fmt.Sprintf(" (%d to recreate)", s.Recreate)
	}
	var counts []string
	for _, severity := range severities {
		if count := s.Violations[severity]; count > 0 {
			counts = append(counts, fmt.Sprintf("%d %s", count, severity))
		}
	}
	if len(counts) > 0 {
		line += ". Violations: " + strings.Join(counts, ", ")
	}
	_, err := fmt.Fprintln(w, line+incomplete(s.Errors))
	return err
}

func incomplete(faults int) string {
	if faults == 0 {
		return "."
	}
	return ". Incomplete: " + report.Count(faults, "error") + "."
}

func (n notJudged) write(w io.Writer) error {
	rules := newTable(1, "NOT JUDGED", "OBJECTS", "NEEDS")
	for _, rule := range n.sorted() {
		if err := rules.add(0, rule.Kind+" "+rule.Name, strconv.Itoa(rule.Objects), rule.Needs); err != nil {
			return err
		}
	}
	return rules.write(w)
}
