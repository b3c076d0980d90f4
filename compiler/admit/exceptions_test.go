package admit_test

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"admitc.dev/admitc/compiler/admit"
)

var exceptionSpecs = []string{
	`Policy pinned: {severity: HIGH, description: Tags move., children: Trust, match: {kinds: [Pod, apps/ReplicaSet]},
		checks: [{forEach: "containers[*]", require: 'item.image.contains(":")', message: {$cel: item.name}}]}`,
	`Policy by-ann: {severity: LOW, match: {kinds: [Secret]}, checks: [{require: 'request.userInfo.username == "ann"', message: m}]}`,
	`Policy kept: {severity: LOW, match: {kinds: [Secret], operations: [DELETE]}, checks: [{require: "false", message: m}]}`,
	`Mutation tag: {match: {kinds: [Pod], namespaces: [lab]}, steps: [{image: "containers[*].image", tag: "1"},
		{merge: metadata.annotations, value: {a: {$cel: object.kind}, b: {$cel: object.apiVersion}, c: {$cel: object.metadata.name}}}]}`,
	`Exception old: {policies: [pinned], match: {names: ["old*"]}, reason: r, expires: 2999-01-01}`,
	`Exception older: {policies: [pinned], match: {names: [older]}, reason: r}`,
	`Exception proxy: {policies: [pinned], match: {namespaces: [shop]}, items: item.name == "proxy", reason: r}`,
	`Exception web: {policies: [pinned], match: {kinds: [Deployment], names: [web]}, reason: r}`,
	`Exception untagged: {mutations: [tag], match: {names: [old-lab, lab]}, reason: r}`,
	`Exception robots: {policies: [pinned], match: {when: 'request.userInfo.username == "ci"'}, reason: r}`,
	`Exception anyone: {policies: [by-ann], match: {names: [free]}, reason: r}`,
	`Exception scratch: {policies: [kept], match: {names: [scratch]}, reason: r}`,
}

// eachAdmitter runs a test on the compiled specs, and on what a scheduled audit is given of them.
func eachAdmitter(t *testing.T, test func(*testing.T, *admit.Admitter)) {
	compiled := admitterFor(t, exceptionSpecs...)
	encoded, err := compiled.Encode()
	if err != nil {
		t.Fatal(err)
	}
	decoded, err := admit.Decode(encoded)
	if err != nil {
		t.Fatal(err)
	}
	if again, _ := decoded.Encode(); !bytes.Equal(again, encoded) || decoded.PolicyDescription("pinned") != "Tags move." {
		t.Errorf("decoding loses something:\n%s\n%s", encoded, again)
	}
	t.Run("compiled", func(t *testing.T) { test(t, compiled) })
	t.Run("decoded", func(t *testing.T) { test(t, decoded) })
}

func TestAnAuditSaysWhichExceptionsMakeADifference(t *testing.T) {
	pod := func(metadata, containers string) string {
		return "{apiVersion: v1, kind: Pod, metadata: {" + metadata + "}, spec: {containers: [" + containers + "]}}"
	}
	const (
		loose, pinned = "{name: app, image: app}", "{name: app, image: 'app:1'}"
		child         = "name: p, labels: {pod-template-hash: abc}, ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: %s-abc, uid: u, controller: true}]"
	)
	eachAdmitter(t, func(t *testing.T, admitter *admit.Admitter) {
		for _, c := range []struct{ about, object, want string }{
			{"a violation", pod("name: old", loose), "old from pinned"},
			{"an object that has been mended", pod("name: old", pinned), ""},
			{"two that excuse the same", pod("name: older", loose), "old from pinned, older from pinned"},
			{"an item", pod("name: a, namespace: shop", loose+", {name: proxy, image: proxy}"), "proxy from pinned, violates pinned"},
			{"another item", pod("name: a, namespace: shop", loose), "violates pinned"},
			{"a mutation", pod("name: lab, namespace: lab", pinned), "untagged from tag"},
			{"what the excused mutation would mend", pod("name: old-lab, namespace: lab", loose), "old from pinned, untagged from tag"},
			{"what a mutation mends anyway", pod("name: old, namespace: lab", loose), ""},
			{"a stored child", pod("uid: u, "+fmt.Sprintf(child, "web"), loose), "web from pinned"},
			{"a stored child of another, though trusted", pod("uid: u, "+fmt.Sprintf(child, "cart"), loose), "violates pinned"},
			{"an owner written into a file", pod(fmt.Sprintf(child, "web"), loose), "violates pinned"},
			{"children to come", `{apiVersion: apps/v1, kind: Deployment, metadata: {name: web},
				spec: {template: {spec: {containers: [` + loose + `]}}}}`, "web from pinned"},
		} {
			audit, err := admitter.Audit(t.Context(), admit.Request{Object: admissionObject(t, c.object)})
			if err != nil {
				t.Fatal(err)
			}
			var got []string
			for _, excused := range audit.Excused {
				got = append(got, excused.Exception.Name+" from "+excused.Rule)
			}
			for _, violation := range audit.Violations {
				got = append(got, "violates "+violation.Policy)
			}
			if slices.Sort(got); strings.Join(got, ", ") != c.want {
				t.Errorf("%s: want %q, got %q", c.about, c.want, got)
			}
		}
	})
}

func TestAnAuditKnowsOfWhichExceptionsItSeesOnlyAPart(t *testing.T) {
	eachAdmitter(t, func(t *testing.T, admitter *admit.Admitter) {
		var got []string
		for _, exception := range admitter.Exceptions() {
			got = append(got, strings.TrimSpace(exception.Name+" "+exception.Expires+exception.Needs))
		}
		want := []string{
			"anyone the requesting user", "old 2999-01-01", "older", "proxy", "robots the requesting user", "scratch other requests than CREATE", "untagged", "web",
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("-want +got:\n%s", diff)
		}
	})
}

func TestDecodeSaysWhyItRefuses(t *testing.T) {
	encoded, _ := admitterFor(t, exceptionSpecs...).Encode()
	for _, c := range [][3]string{
		{`{"format":1`, `{"format":2`, "newer admitc"}, {`"pinned"`, `"pinnet"`, "corrupt"}, {`"unbundled":[`, `"unbundled":[1,`, "not rules"}, {"{", "", "not rules"},
	} {
		if _, err := admit.Decode(bytes.Replace(encoded, []byte(c[0]), []byte(c[1]), 1)); err == nil || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("with %s for %s: %v", c[1], c[0], err)
		}
	}
}
