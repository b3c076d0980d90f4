// Package alerts lowers an Environment's alerts to a PrometheusRule over the API
// server's own count of policy violations.
package alerts

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/common/model"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"admitc.dev/admitc/compiler"
	"admitc.dev/admitc/compiler/diag"
	"admitc.dev/admitc/compiler/runtime/ir"
	"admitc.dev/admitc/compiler/spec"
)

const (
	metric        = "apiserver_validating_admission_policy_check_total"
	defaultWindow = model.Duration(10 * time.Minute)
	// unrated stands for the severity of a Gatekeeper constraint that has none.
	unrated ir.Severity = "NONE"
)

// ruleSpec is the part of the Prometheus Operator's PrometheusRule that is used.
type ruleSpec struct {
	Groups []group `json:"groups"`
}

type group struct {
	Name  string `json:"name"`
	Rules []rule `json:"rules"`
}

type rule struct {
	Alert       string            `json:"alert"`
	Expr        string            `json:"expr"`
	Labels      map[string]string `json:"labels"`
	Annotations map[string]string `json:"annotations"`
}

// Lower returns the PrometheusRule, or nothing if the Environment asks for none.
func Lower(program *compiler.Program) ([]runtime.Object, diag.List) {
	settings := program.Settings().Environment.Alerts
	if settings == nil {
		return nil, nil
	}
	var diags diag.List
	window, labels := window(settings.Window, &diags), labels(settings.Labels, &diags)
	if problems := validation.IsDNS1123Label(settings.Namespace.Value); len(problems) > 0 {
		diags.Errorf(diag.Spec, settings.Namespace.Pos, "%q is no namespace: %s", settings.Namespace.Value, problems[0])
	}

	name := program.Settings().Named("admitc")
	var rules []rule
	for _, severity := range severitiesFrom(ir.Severity(settings.MinSeverity.Value)) {
		rules = append(rules, violationRule(name, severity, window))
	}
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&ruleSpec{Groups: []group{{name, rules}}})
	if err != nil {
		diags.Errorf(diag.Unsupported, settings.Pos, "cannot write the alerts: %v", err)
	}
	if diags.HasErrors() {
		return nil, diags
	}
	object := &unstructured.Unstructured{Object: map[string]any{"spec": content}}
	object.SetAPIVersion("monitoring.coreos.com/v1")
	object.SetKind("PrometheusRule")
	object.SetName(name)
	object.SetNamespace(settings.Namespace.Value)
	object.SetLabels(labels)
	return []runtime.Object{object}, nil
}

func window(text spec.Text, diags *diag.List) model.Duration {
	if !text.Given() {
		return defaultWindow
	}
	window, err := model.ParseDuration(text.Value)
	if err != nil || time.Duration(window) < time.Minute {
		diags.Errorf(diag.Spec, text.Pos, "window %q is not a duration of a minute or more, such as 10m or 1h", text.Value)
	}
	return window
}

func labels(given map[string]spec.Text, diags *diag.List) map[string]string {
	if len(given) == 0 {
		return nil
	}
	labels := make(map[string]string, len(given))
	for key, value := range given {
		labels[key] = value.Value
		for _, problem := range metavalidation.ValidateLabels(map[string]string{key: value.Value}, field.NewPath("alerts", "labels")) {
			diags.Errorf(diag.Spec, value.Pos, "%v", problem)
		}
	}
	return labels
}

func severitiesFrom(least ir.Severity) []ir.Severity {
	all := []ir.Severity{ir.High, ir.Medium, ir.Low, unrated}
	if index := slices.Index(all, least); index >= 0 {
		return all[:index+1]
	}
	return all
}

func violationRule(name string, severity ir.Severity, window model.Duration) rule {
	// Policies and bindings are named [INSTANCE-]admitc[-VARIANT].SEVERITY.POLICY, after an overlay's namePrefix.
	prefix := ".*?" + name + "[^.]*[.]" + strings.ToLower(string(severity)) + "[.]"
	// Every violation also counts as an audit, which is news only where nothing else happens.
	acted := recent(fmt.Sprintf(`%s{policy=~"%s.+", enforcement_action=~"deny|warn"}`, metric, prefix), window)
	audited := recent(fmt.Sprintf(`%s{policy=~"%s.+", enforcement_action="audit", policy_binding=~".*admitc-audit.+"}`, metric, prefix), window)
	counts := acted
	if severity == unrated {
		counts += "\n    or " + audited
	}
	return rule{
		Alert: "AdmitcPolicyViolated",
		Expr: fmt.Sprintf(`sum by (policy, action) (
  label_replace(label_replace(
    %s,
    "policy", "$1", "policy", "%s(.+)"),
    "action", "$1", "enforcement_action", "(.+)")
)`, counts, prefix),
		Labels: map[string]string{"severity": string(severity)},
		Annotations: map[string]string{
			"summary": fmt.Sprintf("Requests violate the %s policy {{ $labels.policy }} ({{ $labels.action }})", severity),
			"description": fmt.Sprintf(`About {{ printf "%%.0f" $value }} in the last %s, dry runs included. `+
				"The API server's audit log names the objects.", window),
		},
	}
}

// recent counts what happened within the window. A series begins with its first
// violation, which increase alone would miss.
func recent(series string, window model.Duration) string {
	return fmt.Sprintf("(%[1]s unless %[1]s offset %[2]s)\n    or increase(%[1]s[%[2]s]) > 0", series, window)
}
