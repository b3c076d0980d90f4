package check_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"admitc.dev/admitc/compiler/diag"
	"admitc.dev/admitc/compiler/internal/check"
	"admitc.dev/admitc/compiler/spec"
)

var today = time.Date(2026, 6, 1, 0, 0, 0, 0, time.UTC)

func checkText(t *testing.T, text string, options check.Options) (*check.Checked, diag.List) {
	t.Helper()
	set, faults := spec.Load([]spec.Source{{Name: "specs.yaml", Content: []byte(text)}})
	if len(faults) > 0 {
		t.Fatalf("the specs do not load: %v", faults)
	}
	return check.Check(set, options)
}

var expectation = regexp.MustCompile(`# want (\w+\[[\w-]+\]) (.*)`)

// A comment "# want error[code] words" expects that diagnostic on its line, and
// no other line may have one.
func TestEveryFaultIsReportedAtItsLine(t *testing.T) {
	files, _ := filepath.Glob("testdata/*.yaml")
	if len(files) == 0 {
		t.Fatal("no cases")
	}
	for _, file := range files {
		t.Run(filepath.Base(file), func(t *testing.T) {
			content, err := os.ReadFile(file)
			if err != nil {
				t.Fatal(err)
			}
			_, found := checkText(t, string(content), check.Options{Now: today})
			for i, line := range strings.Split(string(content), "\n") {
				want := expectation.FindStringSubmatch(line)
				if want == nil {
					continue
				}
				index := slices.IndexFunc(found, func(d *diag.Diagnostic) bool {
					return d.Line == i+1 && fmt.Sprintf("%s[%s]", d.Severity, d.Code) == want[1] && strings.Contains(d.Message+d.Fix, want[2])
				})
				if index < 0 {
					t.Errorf("line %d: no %s with %q", i+1, want[1], want[2])
					continue
				}
				found = slices.Delete(found, index, index+1)
			}
			for _, unexpected := range found {
				t.Errorf("unexpected: %s", unexpected)
			}
		})
	}
}

func TestAFaultInAVariablePointsAtItsOwnColumn(t *testing.T) {
	_, found := checkText(t, `apiVersion: admitc.dev/v1
kind: Mutation
metadata: {name: m}
spec:
  match: {kinds: [Deployment]}
  variables:
  - {name: n, expression: 1 +   object.spec.replica}
  steps: [{set: spec.minReadySeconds, value: {$cel: variables.n * 2}}]
`, check.Options{})
	if len(found) != 1 || found[0].Line != 7 || found[0].Column != 44 {
		t.Errorf("got %v, want one fault at 7:44", found)
	}
}

func TestVariablesCannotMakeAnExpressionWithoutBound(t *testing.T) {
	text := "apiVersion: admitc.dev/v1\nkind: Mutation\nmetadata: {name: m}\nspec:\n  match: {kinds: [ConfigMap]}\n" +
		"  steps: [{set: data.a, value: {$cel: variables.v60}}]\n  variables:\n  - {name: v0, expression: request.namespace}\n"
	for i := range 60 {
		text += fmt.Sprintf("  - {name: v%d, expression: variables.v%d + variables.v%[2]d}\n", i+1, i)
	}
	if _, found := checkText(t, text, check.Options{}); len(found) == 0 || !strings.Contains(found[0].Message, "over 20000 terms") {
		t.Errorf("got %v, want a refusal for size", found)
	}
}

func TestAPolicyKeepsItsVariablesHoweverLargeTheyWouldBeWrittenOut(t *testing.T) {
	text := "apiVersion: admitc.dev/v1\nkind: Policy\nmetadata: {name: p}\nspec:\n  severity: LOW\n  match: {kinds: [Pod]}\n" +
		"  checks: [{require: variables.v15 > 0, message: none}]\n  variables:\n  - {name: v0, expression: size(object.spec.containers)}\n"
	for i := range 15 {
		text += fmt.Sprintf("  - {name: v%d, expression: variables.v%d + variables.v%[2]d}\n", i+1, i)
	}
	if _, found := checkText(t, text, check.Options{}); found.HasErrors() {
		t.Error(found)
	}
}

func TestTheBackendFollowsTheTargetAndWhatIsPinned(t *testing.T) {
	beta, none := &check.Cluster{Version: 34, MutatingPolicyVersion: "v1beta1"}, &check.Cluster{Version: 34}
	for _, c := range []struct {
		environment string
		cluster     *check.Cluster
		want        string
	}{
		{"{}", nil, "v1.30 Webhook"},
		{"{kubernetes: v1.35}", nil, "v1.35 Webhook"},
		{"{kubernetes: v1.36}", nil, "v1.36 Auto"},
		{"{kubernetes: v1.34, mutationBackend: native}", nil, "v1.34 Native"},
		{"{kubernetes: v1.33, mutationBackend: Native}", nil, "needs Kubernetes v1.34"},
		{"{}", beta, "v1.34 Auto"},
		{"{}", none, "v1.34 Webhook"},
		{"{kubernetes: v1.31}", beta, "v1.31 Webhook"},
		{"{kubernetes: v1.36}", beta, "the cluster runs v1.34"},
		{"{mutationBackend: Native}", none, "does not serve MutatingAdmissionPolicy"},
	} {
		checked, found := checkText(t, "{apiVersion: admitc.dev/v1, kind: Environment, metadata: {name: e}, spec: "+c.environment+"}",
			check.Options{Cluster: c.cluster})
		got := fmt.Sprint(checked.Settings.Kubernetes, " ", checked.Settings.Backend)
		if len(found) > 0 {
			got = found[0].Message
		}
		if !strings.Contains(got, c.want) {
			t.Errorf("%s on %+v: got %q, want %q", c.environment, c.cluster, got, c.want)
		}
	}
}
