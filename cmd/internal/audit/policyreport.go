package audit

import (
	"crypto/sha256"
	"fmt"
	"io"
	"maps"
	"regexp"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"admitc.dev/admitc/cmd/internal/manifest"
	"admitc.dev/admitc/compiler/document"
	"admitc.dev/admitc/compiler/runtime/ir"
)

var reportVersion = schema.GroupVersion{Group: "wgpolicyk8s.io", Version: "v1alpha2"}

// policyReport is the Kubernetes policy working group's kind, or its cluster-scoped twin.
type policyReport struct {
	metav1.TypeMeta `json:",inline"`
	Metadata        metav1.ObjectMeta `json:"metadata"`
	Scope           manifest.Ref      `json:"scope"`
	Results         []policyResult    `json:"results"`
	Summary         map[outcome]int   `json:"summary"`
}

type policyResult struct {
	Source     string            `json:"source"`
	Category   string            `json:"category"`
	Policy     string            `json:"policy"`
	Result     outcome           `json:"result"`
	Severity   string            `json:"severity,omitempty"`
	Message    string            `json:"message,omitempty"`
	Properties map[string]string `json:"properties,omitempty"`
}

type outcome string

const (
	passed  outcome = "pass"
	failed  outcome = "fail"
	warned  outcome = "warn"
	errored outcome = "error"
	skipped outcome = "skip"
)

var reportSeverities = map[ir.Severity]string{ir.High: "high", ir.Medium: "medium", ir.Low: "low"}

type policyReportWriter struct{ w io.Writer }

// PolicyReport writes a YAML stream with one report for each object that a rule
// matches, so that none grows past what a cluster can store.
func PolicyReport(w io.Writer) (Writer, error) { return policyReportWriter{w}, nil }

// newPolicyReport returns nil if there is nothing to say. The prefix leads its name.
func newPolicyReport(prefix string, f *Finding) *policyReport {
	r := &policyReport{
		TypeMeta: metav1.TypeMeta{APIVersion: reportVersion.String(), Kind: "PolicyReport"},
		Metadata: metav1.ObjectMeta{
			Name: reportName(prefix, f.Subject), Namespace: f.Subject.Namespace,
			Labels: map[string]string{"app.kubernetes.io/managed-by": "admitc"},
		},
		Scope:   f.Subject.Ref,
		Results: policyResults(f),
		Summary: map[outcome]int{passed: 0, failed: 0, warned: 0, errored: 0, skipped: 0},
	}
	if len(r.Results) == 0 {
		return nil
	}
	if f.Subject.Namespace == "" {
		r.Kind = "ClusterPolicyReport"
	}
	for i, result := range r.Results {
		r.Results[i].Source = "admitc"
		maps.DeleteFunc(result.Properties, func(_, value string) bool { return value == "" })
		r.Summary[result.Result]++
	}
	return r
}

func (p policyReportWriter) Finding(f *Finding) error {
	r := newPolicyReport("admitc", f)
	if r == nil {
		return nil
	}
	text, err := document.Marshal(r)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(p.w, "---\n%s", text)
	return err
}

func policyResults(f *Finding) (results []policyResult) {
	for _, v := range f.Violations {
		result := policyResult{
			Category: "Policy", Policy: v.Policy, Result: warned, Severity: reportSeverities[v.Severity], Message: v.Message,
			Properties: map[string]string{"action": string(v.Action), "description": v.Description},
		}
		if v.Action == ir.Deny {
			result.Result = failed
		}
		results = append(results, result)
	}
	if f.Failure != nil {
		results = append(results, policyResult{Category: "Mutation", Policy: f.Failure.Mutation, Result: errored, Message: f.Failure.Message})
	}
	for _, drift := range f.Drift {
		results = append(results, policyResult{
			Category: "Mutation", Policy: drift.Mutation, Result: warned, Severity: "info", Message: describeDrift(drift),
			Properties: map[string]string{"recreate": strconv.FormatBool(drift.Recreate), "description": drift.Description},
		})
	}
	for _, rule := range f.NotJudged {
		results = append(results, policyResult{Category: rule.Kind, Policy: rule.Name, Result: skipped, Message: describeNotJudged(rule)})
	}
	for _, excused := range f.Excused {
		e := excused.Exception
		results = append(results, policyResult{
			Category: excused.Kind, Policy: excused.Rule, Result: skipped, Message: "excused by the Exception " + e.Name + ": " + e.Reason,
			Properties: map[string]string{"exception": e.Name, "expires": e.Expires},
		})
	}
	for _, policy := range f.Passed {
		results = append(results, policyResult{Category: "Policy", Policy: policy, Result: passed})
	}
	return results
}

var notInNames = regexp.MustCompile(`[^a-z0-9]+`)

// reportName is readable, valid whatever the object's name, and the same on each run.
func reportName(prefix string, subject Subject) string {
	identity := subject.APIVersion + "/" + subject.Kind + "/" + subject.Name
	if subject.Name == "" || strings.HasSuffix(subject.Name, "-") {
		identity += subject.Pos.String() // no name yet, or a generateName
	}
	readable := notInNames.ReplaceAllString(strings.ToLower(subject.Kind+"-"+subject.Name), "-")
	digest := sha256.Sum256([]byte(identity))
	return fmt.Sprintf("%s-%s-%x", prefix, strings.TrimSuffix(readable[:min(len(readable), 43)], "-"), digest[:6])
}

// Fault leaves it to stderr.
func (policyReportWriter) Fault(Fault) error { return nil }

func (policyReportWriter) Close(*Summary) error { return nil }
