package gatekeeper

import (
	"strings"
	"testing"

	"admitc.dev/admitc/compiler/diag"
	"admitc.dev/admitc/compiler/spec"
)

var locations = map[string]string{
	`spec.replicas`:                           `spec.replicas`,
	`spec.containers[name:*].image`:           `spec.containers[*].image`,
	` spec . env [ name : A_b-c ] `:           `spec.env[name=A_b-c]`,
	`spec.ports[port: 443].name`:              `spec.ports[port=443].name`,
	`spec.ports[name: "443"]`:                 `spec.ports[name="443"]`,
	`spec.env[name: true]`:                    `spec.env[name="true"]`,
	`spec.env[name: "*"].value`:               `spec.env[name="*"].value`,
	`spec.env["name": 'it\'s, "x"]']`:         `spec.env[name="it's, \"x\"]"]`,
	`metadata.labels."example.org/team"`:      `metadata.labels["example.org/team"]`,
	`containers[name: a].image`:               `object.containers[name=a].image`,
	`pod.x`:                                   `object.pod.x`,
	`object.x`:                                `object.object.x`,
	`"a.b".c`:                                 `object["a.b"].c`,
	`spec.a[k: x].b[k: *].c[k: 0].-leading-1`: `spec.a[k=x].b[*].c[k=0]["-leading-1"]`,
}

func TestLocationsBecomePaths(t *testing.T) {
	for text, want := range locations {
		var diags diag.List
		if parsed := parseLocation(spec.Text{Value: text}, &diags); parsed == nil {
			t.Errorf("%s: %v", text, diags)
		} else if got := parsed.path(); got != want {
			t.Errorf("%s: got %s, want %s", text, got, want)
		}
	}
}

// The fault is at the ^.
func TestBadLocationsAreRefusedAtTheFault(t *testing.T) {
	for _, marked := range []string{
		`^`, `^.spec`, `spec.^`, `spec.^.a`, `spec.a[^*]`, `spec.a[^0]`, `spec.a[name^=x]`, `spec.a[name: ^]`, `spec.a[name: x^`,
		`spec.a[name: 1^st]`, `spec.a[name: x]^[name: y]`, `spec.^1st`, `spec."a^`, `spec.""^`, `metadata.labels.example.org^/team`,
		`spec.a[port: 99999999999999999999^]`, "spec^\x00",
	} {
		var diags diag.List
		parsed := parseLocation(spec.Text{Value: strings.Replace(marked, "^", "", 1)}, &diags)
		if parsed != nil || len(diags) != 1 || diags[0].Column != strings.Index(marked, "^") {
			t.Errorf("%s: got %v, %v", marked, parsed, diags)
		}
	}
}

func FuzzEveryLocationIsAPath(f *testing.F) {
	for text := range locations {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		var diags diag.List
		parsed := parseLocation(spec.Text{Value: text}, &diags)
		if parsed == nil {
			return
		}
		if _, fault := spec.ParsePath(spec.Text{Value: parsed.path()}); fault != nil {
			t.Errorf("%q gives %s: %s", text, parsed.path(), fault)
		}
	})
}
