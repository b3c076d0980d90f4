// Package audit judges objects that already exist, in files or in a cluster, as
// if each were created now. It streams: memory does not grow with their number.
package audit

import (
	"cmp"
	"context"
	"iter"
	"maps"
	"slices"

	"admitc.dev/admitc/cmd/internal/manifest"
	"admitc.dev/admitc/cmd/internal/report"
	"admitc.dev/admitc/compiler/admit"
	"admitc.dev/admitc/compiler/diag"
	"admitc.dev/admitc/compiler/runtime/ir"
)

// Item is an object to judge, or else the fault that kept some from being read.
type Item struct {
	Pos     diag.Pos
	Request admit.Request
	Fault   string
}

// Fault is input that was not judged. It fails the run.
type Fault struct {
	Message string `json:"message"`
	diag.Pos
}

func (f Fault) String() string {
	if f.File == "" {
		return "error: " + f.Message
	}
	return f.Pos.String() + ": error: " + f.Message
}

// Subject is an object, and where it was found.
type Subject struct {
	manifest.Ref
	diag.Pos
}

func (s Subject) String() string { return s.Ref.String() }

// Finding is what there is to say about one object.
type Finding struct {
	Subject    Subject            `json:"object"`
	Verdict    admit.Verdict      `json:"verdict"`
	Violations []report.Violation `json:"violations,omitempty"`
	Failure    *admit.Failure     `json:"failure,omitempty"`
	Drift      []admit.Drift      `json:"drift,omitempty"`
	NotJudged  []admit.NotJudged  `json:"notJudged,omitempty"`
	Children   []admit.Child      `json:"children,omitempty"`
	Passed     []string           `json:"-"`
	Excused    []admit.Excused    `json:"-"`
	// UnknownFields are looked for in files only: a server may be newer than the schemas.
	UnknownFields []string `json:"-"`
}

func (f *Finding) isClean() bool {
	return len(f.Violations)+len(f.Drift)+len(f.NotJudged)+len(f.Children) == 0 && f.Failure == nil
}

// judge returns a finding, or else a fault.
func judge(ctx context.Context, admitter *admit.Admitter, item Item) (*Finding, *Fault) {
	if item.Fault != "" {
		return nil, &Fault{item.Fault, item.Pos}
	}
	subject := Subject{manifest.RefOf(item.Request.Object), item.Pos}
	result, err := admitter.Audit(ctx, item.Request)
	if err != nil {
		return nil, &Fault{subject.String() + ": " + err.Error(), item.Pos}
	}
	subject.Namespace = result.Namespace
	finding := &Finding{
		Subject: subject, Verdict: result.Verdict, Violations: report.Violations(result.Violations),
		Failure: result.Failure, Drift: result.Drift, NotJudged: result.NotJudged, Passed: result.Passed, Children: result.Children,
		Excused: result.Excused,
	}
	for i, violation := range finding.Violations {
		finding.Violations[i].Description = admitter.PolicyDescription(violation.Policy)
	}
	if item.Pos.File != "" {
		finding.UnknownFields = admitter.UnknownFields(item.Request.Object)
	}
	return finding, nil
}

// Summary counts a run. Violations counts violations, and the rest objects.
type Summary struct {
	Objects    int            `json:"objects"`
	Denied     int            `json:"denied"`
	Warned     int            `json:"warned"`
	Drifted    int            `json:"drifted"`
	Recreate   int            `json:"recreate"`
	Violations map[string]int `json:"violations"`
	NotJudged  notJudged      `json:"notJudged"`
	Errors     int            `json:"errors"`
	// Children counts the workloads whose children would not last.
	Children   int           `json:"children,omitempty"`
	Exceptions exceptionUses `json:"exceptions,omitempty"`

	// unratedDenials counts the denials that have no severity to compare.
	unratedDenials int
}

// unrated stands for the severity of a Gatekeeper constraint that has none.
const unrated = "NONE"

// severities are in the order of a report.
var severities = []string{string(ir.High), string(ir.Medium), string(ir.Low), unrated}

func severityOf(v report.Violation) string { return cmp.Or(string(v.Severity), unrated) }

func (s *Summary) count(f *Finding) {
	s.Objects++
	s.Children += oneIf(len(f.Children) > 0)
	s.Denied += oneIf(f.Verdict == admit.Denied)
	s.Warned += oneIf(f.Verdict == admit.Warned)
	s.Drifted += oneIf(len(f.Drift) > 0)
	s.Recreate += oneIf(slices.ContainsFunc(f.Drift, func(d admit.Drift) bool { return d.Recreate }))
	s.unratedDenials += oneIf(f.Failure != nil)
	for _, violation := range f.Violations {
		s.Violations[severityOf(violation)]++
		s.unratedDenials += oneIf(violation.Severity == "" && violation.Action == ir.Deny)
	}
	s.NotJudged.count(f.NotJudged)
	s.Exceptions.count(f)
}

func oneIf(holds bool) int {
	if holds {
		return 1
	}
	return 0
}

// Threshold says which findings fail a run: Denied, Never, or a severity, which
// means violations at least that grave.
type Threshold string

// The thresholds that are no severity.
const (
	Denied Threshold = "DENIED"
	Never  Threshold = "NEVER"
)

// Fails reports whether the run failed. It did if any input was not judged.
func (s *Summary) Fails(threshold Threshold) bool {
	switch {
	case s.Errors > 0:
		return true
	case threshold == Denied:
		return s.Denied > 0
	case threshold == Never:
		return false
	}
	grave := severities[:slices.Index(severities, string(threshold))+1]
	return s.unratedDenials > 0 || slices.ContainsFunc(grave, func(severity string) bool { return s.Violations[severity] > 0 })
}

// notJudged counts the objects that each rule matched and could not judge.
type notJudged map[admit.NotJudged]int

type notJudgedRule struct {
	admit.NotJudged
	Objects int `json:"objects"`
}

func (n notJudged) count(rules []admit.NotJudged) {
	for _, rule := range rules {
		n[rule]++
	}
}

func (n notJudged) sorted() []notJudgedRule {
	rules := []notJudgedRule{}
	for _, rule := range slices.SortedFunc(maps.Keys(n), func(a, b admit.NotJudged) int {
		return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Needs, b.Needs))
	}) {
		rules = append(rules, notJudgedRule{rule, n[rule]})
	}
	return rules
}

// Writer is an output format. It gets findings and faults in the order of the input.
type Writer interface {
	Finding(*Finding) error
	Fault(Fault) error
	Close(*Summary) error
}

// Run judges the items on every core. Each fault also goes to onFault.
func Run(ctx context.Context, admitter *admit.Admitter, items iter.Seq[Item], out Writer, onFault func(Fault)) (*Summary, error) {
	summary := &Summary{Violations: map[string]int{}, NotJudged: notJudged{}, Exceptions: newExceptionUses(admitter)}
	findings := inParallel(items, func(item Item) (*Finding, *Fault) { return judge(ctx, admitter, item) })
	faults, err := consume(ctx, findings, onFault, out.Fault, func(finding *Finding) error {
		summary.count(finding)
		return out.Finding(finding)
	})
	if err != nil {
		return nil, err
	}
	summary.Errors = faults
	return summary, out.Close(summary)
}

// consume hands on results and faults until one cannot be written, and counts the faults.
func consume[Result any](
	ctx context.Context, results iter.Seq2[Result, *Fault], onFault func(Fault), writeFault func(Fault) error, write func(Result) error,
) (faults int, err error) {
	for result, fault := range results {
		switch err = ctx.Err(); {
		case err != nil:
		case fault != nil:
			faults++
			onFault(*fault)
			err = writeFault(*fault)
		default:
			err = write(result)
		}
		if err != nil {
			return 0, err
		}
	}
	return faults, nil
}
