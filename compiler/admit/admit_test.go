package admit_test

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"
	authenticationv1 "k8s.io/api/authentication/v1"

	"admitc.dev/admitc/compiler"
	"admitc.dev/admitc/compiler/admit"
	"admitc.dev/admitc/compiler/document"
	"admitc.dev/admitc/compiler/runtime/ir"
	"admitc.dev/admitc/compiler/spec"
)

// admitterFor compiles specs that are each written "KIND NAME: {the spec}".
func admitterFor(t *testing.T, specs ...string) *admit.Admitter {
	t.Helper()
	var text strings.Builder
	for _, short := range specs {
		head, body, _ := strings.Cut(short, ": ")
		kind, name, _ := strings.Cut(head, " ")
		fmt.Fprintf(&text, "---\n{apiVersion: admitc.dev/v1, kind: %s, metadata: {name: %s}, spec: %s}\n", kind, name, body)
	}
	program, diags := compiler.Compile([]spec.Source{{Name: "specs.yaml", Content: []byte(text.String())}}, compiler.Options{})
	if program == nil {
		t.Fatal(diags)
	}
	admitter, err := admit.New(program.IR(), program.Catalog())
	if err != nil {
		t.Fatal(err)
	}
	return admitter
}

func admissionObject(t *testing.T, text string) map[string]any {
	t.Helper()
	for doc, problem := range document.Read("object", strings.NewReader(text)) {
		if problem != nil {
			t.Fatal(problem)
		}
		return doc.Object()
	}
	return nil
}

func podWith(spec string) string { return "{apiVersion: v1, kind: Pod, spec: {" + spec + "}}" }

func TestTheResultIsTheInputPlusTheChanges(t *testing.T) {
	const app = "containers: [{name: app, image: app}]"
	for name, c := range map[string]struct{ steps, old, input, want string }{
		"a map that defaulting made": {
			steps: "{set: spec.securityContext.runAsUser, value: 1}",
			input: app, want: app + ", securityContext: {runAsUser: 1}",
		},
		"what was written stays as written": {
			steps: "{set: spec.hostname, value: h}",
			input: "hostPID: false, unknown: 1, affinity: null, containers: [{name: app, resources: {limits: {cpu: 1000m}}}]",
			want:  "hostPID: false, unknown: 1, affinity: null, containers: [{name: app, resources: {limits: {cpu: 1000m}}}], hostname: h",
		},
		"a changed quantity is canonical, and no request follows it": {
			steps: `{set: "containers[*].resources.limits.cpu", value: {$cel: '"2000m"'}}`,
			input: app, want: `containers: [{name: app, image: app, resources: {limits: {cpu: "2"}}}]`,
		},
		"a value that was the default is spelt out once it no longer is": {
			steps: `{set: "containers[*].resources.requests.cpu", value: "1"}, {set: "containers[*].resources.limits.cpu", value: "2"}`,
			input: "containers: [{name: app, resources: {limits: {cpu: 1, memory: 1Gi}}}]",
			want:  `containers: [{name: app, resources: {limits: {cpu: "2", memory: 1Gi}, requests: {cpu: "1"}}}]`,
		},
		"a new item has no defaults but those written": {
			steps: `{add: "containers[*].ports", values: [{containerPort: 1}, {containerPort: 2, protocol: TCP}]}`,
			input: app, want: "containers: [{name: app, image: app, ports: [{containerPort: 1}, {containerPort: 2, protocol: TCP}]}]",
		},
		"an empty map that means something": {
			steps: "{add: spec.volumes, values: [{name: tmp, emptyDir: {}}]}",
			input: app, want: app + ", volumes: [{name: tmp, emptyDir: {}}]",
		},
		"built-in admission's items stay out": {
			steps: "{add: spec.tolerations, values: [{key: spot, operator: Exists}]}",
			input: app, want: app + ", tolerations: [{key: spot, operator: Exists}]",
		},
		"items keep their own spelling when one before them goes": {
			steps: `{remove: "spec.containers[name=debug]"}, {set: "spec.containers[*].workingDir", value: /}`,
			input: "containers: [{name: debug, image: d, imagePullPolicy: Always}, {name: app, image: app, tty: false}]",
			want:  "containers: [{name: app, image: app, tty: false, workingDir: /}]",
		},
		"an emptied list and a zero value vanish": {
			steps: `{remove: "containers[*].args", values: [-v]}, {set: spec.hostPID, value: false}`,
			input: "hostPID: true, containers: [{name: app, args: [-v]}]", want: "containers: [{name: app}]",
		},
		"a write that the server drops is no change": {steps: "{set: spec.hostPID, value: {$cel: 'false'}}", input: app},
		"an item that only lacks its defaults is no change": {
			steps: `{set: "spec.containers[name=app]", value: {image: app}}`, input: app,
		},
		"a restored item brings no defaults": {
			steps: `{set: "spec.containers[name=logs]", value: {image: logs, ports: [{containerPort: 1}]}}`,
			old:   "containers: [{name: app, image: app}, {name: logs, image: logs, ports: [{containerPort: 1}]}]",
			input: app, want: "containers: [{name: app, image: app}, {name: logs, image: logs, ports: [{containerPort: 1}]}]",
		},
	} {
		t.Run(name, func(t *testing.T) {
			admitter := admitterFor(t, "Mutation m: {match: {kinds: [Pod]}, steps: ["+c.steps+"]}")
			request := admit.Request{Object: admissionObject(t, podWith(c.input))}
			if c.old != "" {
				request.OldObject = admissionObject(t, podWith(c.old))
			}
			result, err := admitter.Admit(t.Context(), request)
			if err != nil {
				t.Fatal(err)
			}
			if diff := gocmp.Diff(admissionObject(t, podWith(cmp.Or(c.want, c.input))), result.Object); diff != "" {
				t.Errorf("-want +got:\n%s", diff)
			}
			if listed := len(result.Mutations) > 0; listed != (c.want != "") || !result.Allowed {
				t.Errorf("mutations %v, error %q", result.Mutations, result.Error)
			}
			if !ir.Equal(request.Object, admissionObject(t, podWith(c.input))) {
				t.Errorf("the input became %v", request.Object)
			}
		})
	}
}

func TestExpressionsSeeWhatTheyWouldOnAServer(t *testing.T) {
	const pod = "{apiVersion: v1, kind: Pod, metadata: {generateName: web-}, spec: {containers: [{name: app, image: app}]}}"
	for _, c := range []struct {
		object, expression, want string
		request                  admit.Request
	}{
		{pod, "object.spec.containers[0].imagePullPolicy + string(size(object.spec.tolerations))", "Always2", admit.Request{}},
		{pod, "string(has(object.spec.dnsPolicy))", "false", admit.Request{NoDefaults: true}},
		{pod, `object.metadata.name + " " + request.name`, "web-xxxxx web-xxxxx", admit.Request{}},
		{pod, `object.metadata.namespace + " " + request.namespace + " " + request.resource.resource`, "default default pods", admit.Request{}},
		{pod, "request.operation + oldObject.spec.dnsPolicy", "DELETEClusterFirst", admit.Request{Delete: true}},
		{pod, `request.userInfo.groups.join(",")`, "dev,system:authenticated", admit.Request{User: &authenticationv1.UserInfo{Username: "u", Groups: []string{"dev"}}}},
		{
			pod, `["a", "b", "kubernetes.io/metadata.name"].map(k, namespaceObject.metadata.labels[k]).join(",")`, "own,flag,shop",
			admit.Request{
				DefaultNamespace: "shop", NamespaceLabels: map[string]string{"b": "flag"},
				Namespace: map[string]any{"metadata": map[string]any{"labels": map[string]any{"a": "own"}}},
			},
		},
		{"{apiVersion: v1, kind: Node, metadata: {name: node, namespace: x}}", "string(has(object.metadata.namespace) || has(request.namespace))", "false", admit.Request{}},
		{"{apiVersion: example.org/v1, kind: Gateway}", "request.namespace + object.metadata.name", "defaultunnamed", admit.Request{}},
	} {
		t.Run(c.expression, func(t *testing.T) {
			admitter := admitterFor(t, `Policy p: {severity: LOW, match: {kinds: ["*"], operations: [CREATE, DELETE]},
				checks: [{require: "false", message: {$cel: '`+c.expression+`'}}]}`)
			c.request.Object = admissionObject(t, c.object)
			result, err := admitter.Admit(t.Context(), c.request)
			if err != nil || len(result.Violations) != 1 || result.Violations[0].Message != c.want {
				t.Errorf("want %q, got %+v, %v", c.want, result, err)
			}
		})
	}
}

func TestOnlyTheNewDebugContainerIsJudged(t *testing.T) {
	admitter := admitterFor(t, `Policy p: {severity: HIGH, match: {kinds: [Pod]}, checks: [{forEach: "containers[*]", require: "false", message: {$cel: item.name}}]}`)
	result, err := admitter.Admit(t.Context(), admit.Request{
		OldObject: admissionObject(t, podWith("containers: [{name: app}], ephemeralContainers: [{name: first}]")),
		Object:    admissionObject(t, podWith("containers: [{name: app}], ephemeralContainers: [{name: first}, {name: second}]")),
	})
	if err != nil || len(result.Violations) != 1 || result.Violations[0].Message != "second" {
		t.Errorf("got %+v, %v", result, err)
	}
}

func TestAWrongTypeFailsTheMutationThatComputedIt(t *testing.T) {
	admitter := admitterFor(t,
		"Mutation a: {match: {kinds: [Pod]}, steps: [{set: spec.hostname, value: h}]}",
		"Mutation b: {match: {kinds: [Pod]}, steps: [{set: spec.overhead.cpu, value: {$cel: object.spec.dnsPolicy}}]}",
		"Mutation c: {match: {kinds: [Pod]}, steps: [{set: spec.subdomain, value: s}]}")
	result, err := admitter.Admit(t.Context(), admit.Request{Object: admissionObject(t, podWith(""))})
	if err != nil || result.Allowed || !strings.HasPrefix(result.Error, "mutation b: spec.overhead.cpu") {
		t.Errorf("got %+v, %v", result, err)
	}
}

func TestOnlyAMatchingRuleNeedsAUser(t *testing.T) {
	admitter := admitterFor(t,
		"Mutation stamp: {match: {kinds: [Pod], names: [stamped]}, steps: [{set: spec.hostname, value: {$cel: request.userInfo.username}}]}",
		`Policy admins: {severity: LOW, match: {kinds: [Pod], names: [guarded], when: 'request.userInfo.username != "admin"'}, checks: [{require: "false", message: m}]}`,
		`Policy named: {severity: LOW, match: {kinds: [Pod]}, checks: [{require: 'request.name != "excusable"', message: m}]}`,
		`Exception ci: {policies: [named], match: {when: 'request.userInfo.username == "ci"'}, reason: r}`)
	for name, want := range map[string]string{"stamped": "mutation stamp", "guarded": "policy admins", "excusable": "policy named", "other": ""} {
		pod := admissionObject(t, "{apiVersion: v1, kind: Pod, metadata: {name: "+name+"}}")
		_, err := admitter.Admit(t.Context(), admit.Request{Object: pod})
		if (want == "" && err != nil) || (want != "" && (!errors.Is(err, admit.ErrNoUser) || !strings.HasPrefix(err.Error(), want))) {
			t.Errorf("%s: want %q, got %v", name, want, err)
		}
	}
}

func TestAMisspeltKindDoesNotSlipPastTheRules(t *testing.T) {
	admitter := admitterFor(t, `Policy p: {severity: HIGH, match: {kinds: [Deployment]}, checks: [{require: "false", message: m}]}`)
	for object, want := range map[string]string{
		"{apiVersion: apps/v1, kind: Deploymnet}":               `apps/v1 has no kind Deploymnet; did you mean "Deployment"?`,
		"{apiVersion: v1, kind: Deployment}":                    "v1 has no kind Deployment; did you mean apiVersion: apps/v1?",
		"{apiVersion: example.org/v1, kind: Deployment}":        "<nil>",
		"{apiVersion: networking.k8s.io/v1, kind: ServiceCIDR}": "<nil>", // newer than the target
	} {
		if _, err := admitter.Admit(t.Context(), admit.Request{Object: admissionObject(t, object)}); fmt.Sprint(err) != want {
			t.Errorf("%s: want %s, got %v", object, want, err)
		}
	}
}
