package audit

import (
	"cmp"
	"errors"
	"fmt"
	"io"

	"admitc.dev/admitc/cmd/internal/report"
	"admitc.dev/admitc/compiler/admit"
	"admitc.dev/admitc/compiler/runtime/ir"
)

type sarifWriter struct{ log *report.SARIF }

// SARIF writes a log for code scanning. What is denied is an error, what is
// warned about a warning, and the rest a note.
func SARIF(w io.Writer) (Writer, error) {
	log, err := report.NewSARIF(w)
	return sarifWriter{log}, err
}

var sarifLevels = map[ir.Action]report.Level{ir.Deny: report.LevelError, ir.Warn: report.LevelWarning, ir.Audit: report.LevelNote}

func (s sarifWriter) Finding(f *Finding) error {
	var errs []error
	add := func(rule, about string, level report.Level, message string) {
		subject := f.Subject.String()
		errs = append(errs, s.log.Add(report.Finding{
			Rule: rule, About: about, Level: level, Message: subject + ": " + message, Pos: f.Subject.Pos, Subject: subject,
		}))
	}
	for _, v := range f.Violations {
		add(v.Policy, cmp.Or(v.Description, fmt.Sprintf("Policy %s, of severity %s", v.Policy, severityOf(v))), sarifLevels[v.Action], v.String())
	}
	if f.Failure != nil {
		add("failure/"+f.Failure.Mutation, "Mutation "+f.Failure.Mutation+" fails", report.LevelError, f.Failure.Message)
	}
	for _, drift := range f.Drift {
		add("drift/"+drift.Mutation, cmp.Or(drift.Description, "Mutation "+drift.Mutation+" would change the object"), report.LevelNote, describeDrift(drift))
	}
	for _, child := range f.Children {
		add("admitc/children", "A workload's children would not last", report.LevelWarning, child.String())
	}
	for _, rule := range f.NotJudged {
		add("not-judged/"+rule.Name, rule.Name+" cannot be judged by an audit", report.LevelNote, describeNotJudged(rule))
	}
	return errors.Join(errs...)
}

func describeDrift(drift admit.Drift) string {
	text := drift.Mutation + " would change " + changedPaths(drift)
	if drift.Recreate {
		text += "; the object must be recreated for that"
	}
	return text
}

func describeNotJudged(rule admit.NotJudged) string {
	return fmt.Sprintf("%s %s is not judged: it needs %s", rule.Kind, rule.Name, rule.Needs)
}

func (s sarifWriter) Fault(fault Fault) error {
	return s.log.Add(report.Finding{
		Rule: "admitc/unreadable", About: "Input that could not be judged", Level: report.LevelError, Message: fault.Message, Pos: fault.Pos,
	})
}

func (s sarifWriter) Close(*Summary) error { return s.log.Close() }
