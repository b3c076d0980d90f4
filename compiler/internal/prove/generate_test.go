package prove_test

import (
	"fmt"
	"reflect"
	"strings"
	"testing"

	"admitc.dev/admitc/compiler"
	"admitc.dev/admitc/compiler/diag"
	"admitc.dev/admitc/compiler/internal/check"
	"admitc.dev/admitc/compiler/internal/frontend"
	"admitc.dev/admitc/compiler/internal/frontend/gatekeeper"
	"admitc.dev/admitc/compiler/runtime/celenv"
	"admitc.dev/admitc/compiler/spec"
	"admitc.dev/admitc/fixtures/specgen"
)

func TestTheGeneratorReachesTheWholeLanguage(t *testing.T) {
	var compiled strings.Builder
	for seed := range uint64(3000) {
		if set := specgen.Mutations(seed); !strings.Contains(compiled.String(), set.Text) {
			if _, problems := checkText(set.Text); !problems.HasErrors() {
				compiled.WriteString(set.Text)
			}
		}
	}
	wanted := []string{"$cel", "$lookup", `kinds: ["*"]`, "after:", "params:", "variables:", "kind: Exception", "kind: CustomResourceDefinition", "[0]",
		"kind: Assign,", "kind: AssignImage", "kind: AssignMetadata", "kind: ModifySet", "initContainers", "failurePolicy: Ignore", "failurePolicy: UseDefault"}
	for field := range reflect.TypeFor[spec.Step]().Fields() {
		if name := field.Tag.Get("spec"); name != "" {
			for value := range strings.SplitSeq(field.Tag.Get("enum"), ",") {
				wanted = append(wanted, name+": "+value)
			}
		}
	}
	for _, macro := range celenv.ForTarget(34).Macros() {
		wanted = append(wanted, macro.Function()+"(")
	}
	for _, part := range wanted {
		if !strings.Contains(compiled.String(), part) {
			t.Errorf("no generated set that compiles has %q", part)
		}
	}
}

// checkText translates and checks specs. They may well have errors.
func checkText(text string) (*check.Checked, diag.List) {
	specs, problems := compiler.Load([]spec.Source{source("specs.yaml", text)})
	if problems.HasErrors() {
		panic(fmt.Sprint("the generator wrote a bad spec: ", problems, text))
	}
	problems = frontend.Translate(specs, 34, &spec.Environment{}, gatekeeper.Frontend{})
	checked, checking := check.Check(specs, check.Options{Cluster: &check.Cluster{Version: 34}})
	return checked, append(problems, checking...)
}
