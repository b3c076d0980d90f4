package prove_test

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/tools/txtar"
	"sigs.k8s.io/yaml"

	"admitc.dev/admitc/compiler"
	"admitc.dev/admitc/compiler/internal/prove"
	"admitc.dev/admitc/compiler/internal/prove/kernel"
	"admitc.dev/admitc/compiler/internal/prove/lemma"
	"admitc.dev/admitc/compiler/internal/prove/model"
	"admitc.dev/admitc/compiler/spec"
	"admitc.dev/admitc/fixtures/specgen"
)

// outcome is the verdict with those lemmas and, for specs that are proved, what discharged how many obligations.
func outcome(t testing.TB, specs string, lemmas []lemma.Lemma) string {
	checked, problems := checkText(specs)
	if problems.HasErrors() {
		t.Fatal(problems)
	}
	program, problems := prove.ProveWith(checked, lemmas)
	lines := verdict(program, problems)
	if program != nil {
		counts := map[string]int{}
		for _, o := range program.Obligations() {
			counts[o.By]++
		}
		for _, name := range slices.Sorted(maps.Keys(counts)) {
			lines = append(lines, fmt.Sprintf("by %s: %d", name, counts[name]))
		}
	}
	return strings.Join(lines, "\n") + "\n"
}

// weakened returns the lemmas, with one premise of one taken to hold always.
func weakened(which, premise int) []lemma.Lemma {
	lemmas := lemma.All()
	lemmas[which].Premises = slices.Delete(slices.Clone(lemmas[which].Premises), premise, premise+1)
	return lemmas
}

// fixtures/lemmas has for each lemma a set that is proved with it, and for each of its premises a
// set whose outcome depends on that premise.
func TestEachLemmaIsUsedAndEachPremiseMatters(t *testing.T) {
	for which, l := range lemma.All() {
		t.Run(l.Name, func(t *testing.T) {
			files := fixtureOf(t, l)
			requireOutcome := func(name string) {
				if diff := cmp.Diff(files[name+": outcome"], outcome(t, files[name], lemma.All())); diff != "" {
					t.Errorf("%s (-want +got):\n%s", name, diff)
				}
			}
			if requireOutcome("used"); !strings.Contains(files["used: outcome"], "by "+l.Name+":") {
				t.Error("the set is proved without the lemma")
			}
			for i, premise := range l.Premises {
				if l.Name == "known-language" {
					continue // no spec can fail it; see TestAnOptionThatNoLemmaKnowsIsUnproven
				}
				if name := "unless " + premise.Text; files[name] == "" {
					t.Errorf("there is no set %q", name)
				} else if requireOutcome(name); outcome(t, files[name], weakened(which, i)) == files[name+": outcome"] {
					t.Errorf("%s: the outcome is the same without the premise", name)
				}
			}
		})
	}
}

func fixtureOf(t *testing.T, l lemma.Lemma) map[string]string {
	archive, err := txtar.ParseFile(filepath.Join(repository, "fixtures/lemmas", l.Name+".txtar"))
	if err != nil {
		t.Fatal(err)
	}
	files := map[string]string{}
	for _, file := range archive.Files {
		files[file.Name] = strings.Replace(string(file.Data), "# and the provider\n", specgen.Provider, 1)
	}
	return files
}

// Each lemma is tried before all others, so that it discharges all that it claims to, on variations of its sets.
func TestEachLemmaAgreesWithBruteForce(t *testing.T) {
	for which, l := range lemma.All() {
		t.Run(l.Name, func(t *testing.T) {
			files, first := fixtureOf(t, l), slices.Insert(slices.Delete(lemma.All(), which, which+1), 0, l)
			var fields map[string][]string
			if err := yaml.Unmarshal([]byte(files["fields"]), &fields); err != nil {
				t.Fatal(err)
			}
			names := filter(slices.Sorted(maps.Keys(files)), func(name string) bool { return files[name+": outcome"] != "" })
			wanted, held := max(*setCount/100, 1), uint64(0)
			for try := uint64(0); held < wanted && try < 20*wanted; try++ {
				name, lemmas := "used", first
				if try%4 == 2 { // one that gives way to an order may be of no use before the lemma that asks for it
					lemmas = lemma.All()
				}
				if try%2 == 1 {
					name = names[int(try/2)%len(names)]
				}
				s, ok := newSubject(t, specgen.Vary(files[name], fields, *firstSeed+uint64(which)<<32+try))
				if !ok {
					continue
				}
				s.trials = 1000 // enumeration is not what is tested here
				program := prove.Accept(s.checked, lemmas, s.trials)
				if program != nil && slices.ContainsFunc(program.Obligations(), func(o prove.Obligation) bool { return o.By == l.Name }) {
					held++
					s.requireSound(program, lemmas)
				}
			}
			if held < wanted {
				t.Errorf("only %d sets were accepted through the lemma", held)
			}
		})
	}
}

func TestTheProofPageListsEachLemmaWithItsFile(t *testing.T) {
	page := readFile(t, "docs/proof.md")
	for _, l := range lemma.All() {
		file := "compiler/internal/prove/lemma/" + strings.ReplaceAll(l.Name, "-", "_") + ".go"
		if !strings.Contains(page, "["+l.Name+"](../"+file+")") || !strings.Contains(readFile(t, file), `"`+l.Name+`"`) {
			t.Errorf("%s is not linked to %s", l.Name, file)
		}
	}
}

func TestAnOptionThatNoLemmaKnowsIsUnproven(t *testing.T) {
	checked := checkedFrom(t, podMutation("label", `{set: metadata.labels.a, value: v}`))
	checked.Mutations[0].Rules[0].Update[0].Needs = "Sometimes"
	if got := verdict(prove.Prove(checked)); !slices.Equal(got, []string{"error[unproven]: label"}) {
		t.Errorf("got %q", got)
	}
}

func TestTheKernelRefusesWhatIsNotDischargedInThatOrder(t *testing.T) {
	m := model.New(checkedFrom(t, podMutation("reader", `{set: metadata.labels.a, value: v, when: "has(object.metadata.labels.b)"}`)+
		podMutation("writer", `{set: metadata.labels.b, value: v}`)), prove.Cache)
	reader, writer := m.Mutations[0], m.Mutations[1]
	proof := kernel.Open(m)
	proof.AddPositions()
	if _, err := proof.Close([]*model.Mutation{writer, reader}, nil, nil); err == nil {
		t.Error("a proof with open obligations is closed")
	}
	for _, o := range proof.Roots {
		for _, l := range slices.Backward(lemma.All()) {
			if d := l.Apply(o); d != nil {
				proof.Record(o, d)
			}
		}
	}
	if _, err := proof.Close([]*model.Mutation{reader, writer}, nil, nil); err == nil {
		t.Error("an order that goes against a discharge is accepted")
	}
	if _, err := proof.Close([]*model.Mutation{writer, reader}, nil, nil); err != nil {
		t.Error(err)
	}
}

// The rule sets were written from what platform teams ask for, and are all sound.
func TestRuleSetsCompile(t *testing.T) {
	files, _ := filepath.Glob(filepath.Join(repository, "fixtures/rulesets/*.yaml"))
	if len(files) < 60 {
		t.Fatalf("there are only %d rule sets", len(files))
	}
	for _, file := range files {
		specs := source(file, readFile(t, strings.TrimPrefix(file, repository)))
		if program, problems := compiler.Compile([]spec.Source{specs}, compiler.Options{}); program == nil {
			t.Error(problems)
		}
	}
}

func TestAFixThatChangesTheOrderCompiles(t *testing.T) {
	certs := podMutation("certs", `{add: spec.volumes, values: [{name: certs, configMap: {name: ca}}]}`)
	hostPaths := podMutation("no-hostpath", `{remove: "spec.volumes[*]", when: has(item.hostPath)}`)
	_, problems := prove.Prove(checkedFrom(t, certs+hostPaths))
	if len(problems) != 1 || !strings.HasPrefix(problems[0].Fix, "add after: [no-hostpath] to certs. ") {
		t.Fatalf("got %s", text(problems))
	}
	fixed := strings.Replace(certs, "spec: {", "spec: {after: [no-hostpath], ", 1) + hostPaths
	if program, problems := prove.Prove(checkedFrom(t, fixed)); program == nil {
		t.Error(problems)
	}
}
