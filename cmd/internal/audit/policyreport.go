package audit

import (
	"crypto/sha256"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"admitc.dev/admitc/cmd/internal/manifest"
	"admitc.dev/admitc/compiler/runtime/ir"
)

// policyReport is the Kubernetes policy working group's kind, or its cluster-scoped twin.
type policyReport struct {
	metav1.TypeMeta
	Metadata metav1.ObjectMeta `json:"metadata"`
	Scope    manifest.Ref      `json:"scope"`
	Results  []policyResult    `json:"results"`
	Summary  map[outcome]int   `json:"summary"`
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

func (p policyReportWriter) Finding(f *Finding) error {
	r := policyReport{
		TypeMeta: metav1.TypeMeta{APIVersion: "wgpolicyk8s.io/v1alpha2", Kind: "PolicyReport"},
		Metadata: metav1.ObjectMeta{
			Name: reportName(f.Subject), Namespace: f.Subject.Namespace,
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
		r.Summary[result.Result]++
	}
	document, err := yaml.Marshal(r)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(p.w, "---\n%s", document)
	return err
}

func policyResults(f *Finding) (results []policyResult) {
	for _, v := range f.Violations {
		result := policyResult{
			Category: "Policy", Policy: v.Policy, Result: warned, Severity: reportSeverities[v.Severity], Message: v.Message,
			Properties: map[string]string{"action": string(v.Action)},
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
			Properties: map[string]string{"recreate": strconv.FormatBool(drift.Recreate)},
		})
	}
	for _, rule := range f.NotJudged {
		results = append(results, policyResult{Category: rule.Kind, Policy: rule.Name, Result: skipped, Message: describeNotJudged(rule)})
	}
	for _, policy := range f.Passed {
		results = append(results, policyResult{Category: "Policy", Policy: policy, Result: passed})
	}
	return results
}

var notInNames = regexp.MustCompile(`[^a-z0-9]+`)

// reportName is readable, valid whatever the object's name, and the same on each run.
func reportName(subject Subject) string {
	identity := subject.APIVersion + "/" + subject.Kind + "/" + subject.Name
	if subject.Name == "" || strings.HasSuffix(subject.Name, "-") {
		identity += subject.Pos.String() // no name yet, or a generateName
	}
	readable := notInNames.ReplaceAllString(strings.ToLower("admitc-"+subject.Kind+"-"+subject.Name), "-")
	digest := sha256.Sum256([]byte(identity))
	return fmt.Sprintf("%s-%x", strings.TrimSuffix(readable[:min(len(readable), 50)], "-"), digest[:6])
}

// Fault leaves it to stderr.
func (policyReportWriter) Fault(Fault) error { return nil }

func (policyReportWriter) Close(*Summary) error { return nil }
