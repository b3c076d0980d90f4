package prove_test

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/rogpeppe/go-internal/txtar"

	"admitc.dev/admitc/compiler"
	"admitc.dev/admitc/compiler/diag"
	"admitc.dev/admitc/compiler/internal/check"
	"admitc.dev/admitc/compiler/internal/prove"
	"admitc.dev/admitc/compiler/runtime/ir"
	"admitc.dev/admitc/compiler/spec"
)

const repository = "../../.."

func source(name, content string) spec.Source {
	return spec.Source{Name: name, Content: []byte(content)}
}

func checkedFrom(t testing.TB, specs string) *check.Checked {
	t.Helper()
	set, problems := compiler.Load([]spec.Source{source("specs.yaml", specs)})
	if problems.HasErrors() {
		t.Fatal(problems)
	}
	checked, problems := check.Check(set, check.Options{})
	if problems.HasErrors() {
		t.Fatal(problems)
	}
	return checked
}

// verdict writes the outcome as the cases in fixtures/proof state it.
func verdict(program *prove.Program, problems diag.List) []string {
	var lines []string
	for _, d := range problems {
		if d.Severity == diag.Warning && (d.Code == diag.ControllerFight || d.Code == diag.InvalidResult) {
			continue // fixtures/cases has those
		}
		lines = append(lines, fmt.Sprintf("%s[%s]: %s", d.Severity, d.Code, strings.Join(d.Names, " ")))
	}
	if program == nil {
		return lines
	}
	var order, guarded []string
	for _, m := range program.IR().Mutations {
		order = append(order, m.Name)
		if slices.ContainsFunc(m.Rules[0].Create, func(s ir.Step) bool { return s.Guarded }) {
			guarded = append(guarded, "guarded: "+m.Name)
		}
	}
	return slices.Concat([]string{"order: " + strings.Join(order, " ")}, guarded, lines)
}

func forEachCase(t *testing.T, test func(t *testing.T, specs string, want []string)) {
	files, err := filepath.Glob(filepath.Join(repository, "fixtures/proof/*.txtar"))
	if err != nil || len(files) == 0 {
		t.Fatalf("no cases: %v", err)
	}
	for _, file := range files {
		t.Run(strings.TrimSuffix(filepath.Base(file), ".txtar"), func(t *testing.T) {
			archive, err := txtar.ParseFile(file)
			if err != nil {
				t.Fatal(err)
			}
			test(t, string(archive.Files[0].Data), strings.Split(strings.TrimSpace(string(archive.Files[1].Data)), "\n"))
		})
	}
}

func TestCasesGetTheirVerdicts(t *testing.T) {
	forEachCase(t, func(t *testing.T, specs string, want []string) {
		program, problems := prove.Prove(checkedFrom(t, specs))
		if diff := cmp.Diff(want, verdict(program, problems)); diff != "" {
			t.Errorf("verdict (-want +got):\n%s\n%s", diff, diag.Printer{}.Text(problems))
		}
		for _, d := range problems {
			requireActionable(t, d)
		}
	})
}

func requireActionable(t *testing.T, d *diag.Diagnostic) {
	t.Helper()
	unnamed := slices.ContainsFunc(d.Names, func(name string) bool { return !strings.Contains(d.Message, name) })
	needsWitness := d.Code == diag.Conflict || d.Code == diag.Diverges
	if unnamed || d.Line == 0 || d.Fix == "" || needsWitness && d.Witness == nil || strings.Contains(text(d), "%!") {
		t.Errorf("the diagnostic lacks a name, its place, a fix or a witness: %s", text(d))
	}
	if strings.Contains(text(d.Witness), "ephemeralContainers") && d.WitnessRequest.Subresource != ir.EphemeralContainers {
		t.Errorf("the server would refuse the witness: %s", text(d))
	}
}

func TestOrderOfDocumentsChangesNothing(t *testing.T) {
	forEachCase(t, func(t *testing.T, specs string, want []string) {
		documents := strings.Split(specs, "---\n")
		slices.Reverse(documents)
		if diff := cmp.Diff(want, verdict(prove.Prove(checkedFrom(t, strings.Join(documents, "---\n"))))); diff != "" {
			t.Errorf("verdict (-want +got):\n%s", diff)
		}
	})
}

func TestNamesDoNotChangeTheVerdict(t *testing.T) {
	forEachCase(t, func(t *testing.T, specs string, want []string) {
		got := verdict(prove.Prove(withNamesReversed(checkedFrom(t, specs))))
		for _, lines := range [][]string{got, want} {
			for i, line := range lines {
				lines[i], _, _ = strings.Cut(line, ":")
			}
			slices.Sort(lines)
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("verdict (-want +got):\n%s", diff)
		}
	})
}

func TestSameInputGivesSameOutput(t *testing.T) {
	forEachCase(t, func(t *testing.T, specs string, _ []string) {
		checked := checkedFrom(t, specs)
		before := text(checked.Mutations[0].Mutation)
		output := func() string {
			program, problems := prove.Prove(checked)
			if program == nil {
				return text(problems)
			}
			return text([]any{program.IR(), program.Edges(), program.Assumptions(), problems})
		}
		if diff := cmp.Diff(output(), output()); diff != "" || text(checked.Mutations[0].Mutation) != before {
			t.Errorf("a second run differs, or the input was changed:\n%s", diff)
		}
	})
}

func TestEdgesSayWhy(t *testing.T) {
	program, problems := prove.Prove(checkedFrom(t, podMutation("harden", `{default: "spec.containers[*].tty", value: true}`)+
		podMutation("inject", `{set: "spec.containers[name=logs]", value: {image: logs}, when: "object.metadata.?labels.?logs.hasValue()"}`)+
		podMutation("label", `{default: metadata.labels.logs, value: "on"}`)))
	if program == nil {
		t.Fatal(problems)
	}
	want := []prove.Edge{
		{Before: "label", After: "inject", Reason: "label writes metadata.labels.logs, which inject reads"},
		{Before: "inject", After: "harden", Reason: "inject writes the whole of spec.containers[name=logs], and harden a part of it"},
	}
	if diff := cmp.Diff(want, program.Edges()); diff != "" {
		t.Errorf("edges (-want +got):\n%s", diff)
	}
}

func TestDenialThatNoOrderAvoidsIsAnAssumption(t *testing.T) {
	program, problems := prove.Prove(checkedFrom(t,
		podMutation("annotate", `{default: metadata.annotations.a, value: v, when: "!has(object.metadata.labels.x)"}`)+
			podMutation("label", `{default: metadata.labels.b, value: v, when: "!has(object.metadata.annotations.y)"}`)))
	if program == nil {
		t.Fatal(problems)
	}
	want := []string{"no expression of annotate and label fails; where one does, the names of the mutations may decide whether the request is denied"}
	if diff := cmp.Diff(want, program.Assumptions()); diff != "" || len(program.Edges()) > 0 {
		t.Errorf("edges %v, assumptions (-want +got):\n%s", program.Edges(), diff)
	}
}

func TestKeepingWhatAnotherConditionNeedsIsAnAssumption(t *testing.T) {
	keep := func(name, dir string) string {
		return podMutation(name, `{set: metadata.annotations.dir, value: /`+name+`/x, when: '`+dir+`.startsWith("/`+name+`/")', onUpdate: Keep}`)
	}
	for dir, want := range map[string][]string{
		"object.metadata.annotations.dir":               {"no expression of u and v fails; where one does, the names of the mutations may decide whether the request is denied"},
		`object.metadata.?annotations.?dir.orValue("")`: nil,
		"has(object.metadata.annotations) && has(object.metadata.annotations.dir) && object.metadata.annotations.dir": nil,
	} {
		program, problems := prove.Prove(checkedFrom(t, keep("u", dir)+keep("v", dir)))
		if program == nil {
			t.Fatal(problems)
		}
		if got := program.Assumptions(); !slices.Equal(got, want) {
			t.Errorf("with %s, the proof assumes %q, want %q", dir, got, want)
		}
	}
}

func TestAGuardThatOneOrderSparesIsAnAssumption(t *testing.T) {
	program, problems := prove.Prove(checkedFrom(t,
		podMutation("grow", `{set: metadata.annotations.a, value: {$cel: '"u" + self'}, when: "!object.metadata.?labels.?b.hasValue()"}`)+
			podMutation("reset", `{set: metadata.labels.b, value: u}, {set: metadata.annotations.a, value: u, when: 'object.metadata.?annotations.orValue({}).exists_one(k, k == "a")'}`)))
	if program == nil {
		t.Fatal(problems)
	}
	want := []string{"no expression of grow fails its guard; where one does, the names of the mutations may decide whether the request is denied"}
	if got := program.Assumptions(); !slices.Equal(got, want) {
		t.Errorf("the proof assumes %q, want %q", got, want)
	}
}

func TestOneStoredItemForASelectorIsAnAssumptionWhereItemsMove(t *testing.T) {
	const assumption = "on UPDATE at most one item fits spec.tolerations[effect=NoSchedule], by which rename finds the stored one"
	rename := podMutation("rename", `{set: "spec.tolerations[effect=NoSchedule].key", value: v}`)
	for specs, want := range map[string][]string{
		rename: nil,
		rename + podMutation("tolerate", `{add: spec.tolerations, values: [{key: u, operator: Exists}]}`): {assumption},
	} {
		program, problems := prove.Prove(checkedFrom(t, specs))
		if program == nil {
			t.Fatal(problems)
		}
		if got := program.Assumptions(); !slices.Equal(got, want) {
			t.Errorf("%sassumes %q, want %q", specs, got, want)
		}
	}
}

func podMutation(name, step string) string {
	return fmt.Sprintf("---\n{apiVersion: admitc.dev/v1, kind: Mutation, metadata: {name: %s}, spec: {match: {kinds: [Pod]}, steps: [%s]}}\n", name, step)
}

// BenchmarkProve shows the growth: ten times the mutations should take about ten times as long.
func BenchmarkProve(b *testing.B) {
	steps := []string{
		`{default: metadata.labels.l#, value: v}`,
		`{default: metadata.annotations.a#, value: v}`,
		`{default: spec.nodeSelector.n#, value: v}`,
		`{set: "containers[*].env[name=E#]", value: {value: v}}`,
		`{add: "containers[*].args", values: [--a#]}`,
	}
	for _, count := range []int{100, 1000, 10000} {
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			var specs strings.Builder
			for i := range count {
				specs.WriteString(strings.ReplaceAll(podMutation("m#", steps[i%len(steps)]), "#", fmt.Sprint(i)))
			}
			checked := checkedFrom(b, specs.String())
			for b.Loop() {
				if program, problems := prove.Prove(checked); program == nil {
					b.Fatal(problems)
				}
			}
		})
	}
}
