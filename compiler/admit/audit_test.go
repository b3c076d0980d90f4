package admit_test

import (
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"

	"admitc.dev/admitc/compiler/admit"
)

func auditLines(t *testing.T, object string, specs ...string) (lines []string) {
	t.Helper()
	audit, err := admitterFor(t, specs...).Audit(t.Context(), admit.Request{Object: admissionObject(t, object)})
	if err != nil {
		t.Fatal(err)
	}
	if audit.Failure != nil {
		lines = append(lines, "fails "+audit.Failure.Mutation)
	}
	for _, drift := range audit.Drift {
		for _, change := range drift.Changes {
			lines = append(lines, fmt.Sprintf("drift %s %s recreate=%t", drift.Mutation, change.Path, drift.Recreate))
		}
	}
	for _, violation := range audit.Violations {
		lines = append(lines, "violates "+violation.Policy+": "+violation.Message)
	}
	for _, rule := range audit.NotJudged {
		lines = append(lines, rule.Name+" needs "+rule.Needs)
	}
	for _, policy := range audit.Passed {
		lines = append(lines, "passes "+policy)
	}
	return lines
}

func TestAnAuditNeitherPassesNorFailsWhatItCannotKnow(t *testing.T) {
	policy := func(name, match, checks string) string {
		return "Policy " + name + ": {severity: HIGH, match: {kinds: [Pod]" + match + "}, checks: [" + checks + "]}"
	}
	got := auditLines(t, podWith("containers: [{name: app, image: app}]"),
		`Mutation sidecar: {match: {kinds: [Pod]}, steps: [{set: "spec.containers[name=oauth]",
			value: {image: proxy, args: [{$cel: request.userInfo.username}]}}]}`,
		`Mutation team: {match: {kinds: [Pod]}, steps: [{set: spec.hostname, value: {$cel: 'request.userInfo.extra["team"][0]'}}]}`,
		policy("a-images", "", `{forEach: "containers[*]", require: 'item.image != "proxy"', message: {$cel: item.name}}`),
		policy("b-args", "", `{forEach: "containers[*]", require: '!has(item.args) || item.args[0] == "alice"', message: m}`),
		policy("c-hostname", "", "{require: has(object.spec.hostname), message: m}"),
		policy("d-mixed", "", `{require: 'request.userInfo.username == "alice"', message: user}, {require: has(object.spec.subdomain), message: subdomain}`),
		policy("e-frozen", "", "{require: object.spec.dnsPolicy == oldObject.spec.dnsPolicy, message: m}"),
		policy("f-copes", "", "{require: oldObject != null, message: none are created}"),
		policy("g-deletes", ", operations: [DELETE]", `{require: "false", message: m}`),
		policy("h-elsewhere", ", namespaces: [lab], operations: [UPDATE]", `{require: "false", message: m}`),
		policy("i-sound", "", "{require: has(object.spec.dnsPolicy), message: m}"),
		`Exception people: {policies: [a-images], match: {when: 'request.userInfo.username != "ci"'}, reason: r}`,
	)
	want := []string{
		"violates a-images: oauth", "violates d-mixed: subdomain", "violates f-copes: none are created",
		"sidecar needs the requesting user", "team needs the requesting user",
		"b-args needs the requesting user", "c-hostname needs the requesting user", "d-mixed needs the requesting user",
		"e-frozen needs an old object", "f-copes needs an old object", "g-deletes needs an old object",
		"passes i-sound",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

func TestDriftSaysWhatMustBeRecreated(t *testing.T) {
	job := func(suspend string) string {
		return "{apiVersion: batch/v1, kind: Job, spec: {suspend: " + suspend + ", template: {spec: {}}}}"
	}
	const pod, data = "{apiVersion: v1, kind: Pod, spec: {containers: [{name: app, image: app}]}}", "{set: data.a, value: b}"
	for _, c := range []struct{ kind, step, object, want string }{
		{"Pod", `{image: "containers[*].image", tag: "2"}`, pod, "drift m spec.containers[name=app].image recreate=false"},
		{"Pod", "{set: spec.hostname, value: h}", pod, "drift m spec.hostname recreate=true"},
		{"Pod", "{set: metadata.labels.a, value: b}", pod, "drift m metadata.labels.a recreate=false"},
		{"Pod", "{set: metadata.labels.a, value: b, onUpdate: Keep}", pod, "drift m metadata.labels.a recreate=true"},
		{"Pod", "{set: spec.hostname, value: {$cel: object.spec.subdomain}}", pod, "fails m"},
		{"Job", "{set: pod.spec.nodeSelector.a, value: b}", job("false"), "drift m spec.template.spec.nodeSelector.a recreate=true"},
		{"Job", "{set: pod.spec.nodeSelector.a, value: b}", job("true"), "drift m spec.template.spec.nodeSelector.a recreate=false"},
		{"ConfigMap", data, "{apiVersion: v1, kind: ConfigMap}", "drift m data.a recreate=false"},
		{"ConfigMap", data, "{apiVersion: v1, kind: ConfigMap, immutable: true}", "drift m data.a recreate=true"},
	} {
		got := auditLines(t, c.object, "Mutation m: {match: {kinds: ["+c.kind+"]}, steps: ["+c.step+"]}")
		if len(got) != 1 || got[0] != c.want {
			t.Errorf("%s on %s: want %q, got %q", c.step, c.object, c.want, got)
		}
	}
}

func TestAFixRestartsNoWorkloadUnlessAsked(t *testing.T) {
	admitter := admitterFor(t,
		`Mutation label: {match: {kinds: [Pod]}, steps: [{set: metadata.labels.a, value: b}]}`,
		`Mutation tag: {match: {kinds: [Pod]}, steps: [{image: "containers[*].image", tag: "2"}]}`)
	const owner = "{apiVersion: apps/v1, kind: ReplicaSet, name: web, uid: u, controller: true}"
	for _, c := range []struct {
		owners    string
		templates bool
		want      string
	}{{"", false, "[label tag]"}, {owner, false, "[label]"}, {owner, true, "[label tag]"}} {
		pod := "{apiVersion: v1, kind: Pod, metadata: {name: p, uid: u, ownerReferences: [" + c.owners + "]}, spec: {containers: [{name: app, image: app}]}}"
		if fix, err := admitter.Fix(t.Context(), admit.Request{Object: admissionObject(t, pod)}, c.templates); fix == nil || fmt.Sprint(fix.Mutations) != c.want {
			t.Errorf("%+v: got %+v, %v", c, fix, err)
		}
	}
}
