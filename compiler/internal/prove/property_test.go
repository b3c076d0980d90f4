package prove_test

import (
	"flag"
	"fmt"
	"iter"
	"runtime/debug"
	"slices"
	"strings"
	"testing"

	"admitc.dev/admitc/compiler/diag"
	"admitc.dev/admitc/compiler/internal/check"
	"admitc.dev/admitc/compiler/internal/prove"
	"admitc.dev/admitc/compiler/internal/prove/lemma"
	"admitc.dev/admitc/compiler/internal/prove/model"
	"admitc.dev/admitc/compiler/kube"
	"admitc.dev/admitc/compiler/runtime/ir"
	"admitc.dev/admitc/fixtures/specgen"
)

var (
	firstSeed    = flag.Uint64("seed", 0, "the seed of the first generated set")
	setCount     = flag.Uint64("sets", 400, "how many sets to generate")
	onlyAccepted = flag.Bool("accepted", false, "judge only the sets that are accepted, which is several times as fast")
	maxTrials    = flag.Int("trials", model.MaxTrials, "with -accepted, the budget for enumeration; a few sets take most of the time")
	showUnproven = flag.Bool("unproven", false, "log the sets that are unproven although brute force finds them sound")
)

const (
	requestsForAccepted = 32
	requestsForUnproven = 600
)

type tally struct{ sets, unchecked, accepted, refuted, unproven, soundUnproven int }

// docs/proof.md has the commands for long runs.
func TestVerdictsAgreeWithBruteForce(t *testing.T) {
	defer debug.SetGCPercent(debug.SetGCPercent(400)) // nearly all is garbage, and the heap is small
	var count tally
	for seed := range seeds() {
		count.sets++
		holdToBruteForce(t, specgen.Mutations(seed), &count)
	}
	checked := count.sets - count.unchecked
	t.Logf("%d sets, %d of them refused by the checker; of the rest %s accepted", count.sets, count.unchecked, share(count.accepted, checked))
	if *onlyAccepted {
		return
	}
	sound := count.accepted + count.soundUnproven
	t.Logf("%s refuted, %s unproven", share(count.refuted, checked), share(count.unproven, checked))
	t.Logf("of %d sets that brute force finds sound, %s are unproven", sound, share(count.soundUnproven, sound))
	if count.sets >= 400 && (count.soundUnproven*14 >= sound || count.refuted*10 < checked) {
		t.Error("under a fourteenth of the sound sets may be unproven, and the generator must make sets collide")
	}
}

// A provider may not answer, so a default that spares the lookup goes first whatever its name.
func TestADefaultGoesBeforeTheLookupThatItSpares(t *testing.T) {
	s, ok := newSubject(t, specgen.Set{Kind: "ConfigMap", Text: `{apiVersion: admitc.dev/v1, kind: Mutation, metadata: {name: ask}, spec: {match: {kinds: [ConfigMap]},
  steps: [{default: metadata.labels.b, value: {$lookup: {provider: directory, key: request.namespace}}}, {set: metadata.labels.b, value: v}]}}
---
{apiVersion: admitc.dev/v1, kind: Mutation, metadata: {name: fill}, spec: {match: {kinds: [ConfigMap]}, steps: [{default: metadata.labels.b, value: w}]}}
` + specgen.Provider})
	if !ok {
		t.Fatal("the checker refuses the set")
	}
	if got := verdict(prove.Prove(s.checked))[0]; got != "order: fill ask" {
		t.Error(got)
	}
}

func TestARemovalGoesAfterTheLookupThatItWouldCause(t *testing.T) {
	s, ok := newSubject(t, specgen.Set{Kind: "ConfigMap", Text: `{apiVersion: admitc.dev/v1, kind: Mutation, metadata: {name: lookup}, spec: {match: {kinds: [ConfigMap]},
  steps: [{default: metadata.labels.b, value: {$lookup: {provider: directory, key: request.namespace}}}, {remove: metadata.labels.b}]}}
---
{apiVersion: admitc.dev/v1, kind: Mutation, metadata: {name: drop}, spec: {match: {kinds: [ConfigMap]}, steps: [{remove: metadata.labels.b}]}}
` + specgen.Provider})
	if !ok {
		t.Fatal("the checker refuses the set")
	}
	if got := verdict(prove.Prove(s.checked))[0]; got != "order: lookup drop" {
		t.Error(got)
	}
}

// On UPDATE, only the key of the item that is kept has the lookup.
func TestAKeptItemIsFoundThroughItsLookup(t *testing.T) {
	s, ok := newSubject(t, specgen.Set{Kind: "RoleBinding", Text: `{apiVersion: admitc.dev/v1, kind: Mutation, metadata: {name: owners}, spec: {
  match: {kinds: [RoleBinding]},
  steps: [{remove: subjects, values: [{kind: Group, name: v}]},
    {add: subjects, values: [{kind: Group, name: {$lookup: {provider: directory, key: request.namespace, failurePolicy: Ignore}}}], onUpdate: Keep}]}}
` + specgen.Provider})
	if !ok {
		t.Fatal("the checker refuses the set")
	}
	program, problems := prove.ProveWith(s.checked, lemma.All())
	if program == nil {
		t.Fatal(problems)
	}
	s.requireSound(program, lemma.All())
}

func seeds() iter.Seq[uint64] {
	return func(yield func(uint64) bool) {
		for seed := *firstSeed; seed < *firstSeed+*setCount && yield(seed); seed++ {
		}
	}
}

func share(part, whole int) string {
	return fmt.Sprintf("%d (%.1f%%)", part, 100*float64(part)/float64(whole))
}

// subject is a checked set of mutations for one kind.
type subject struct {
	t *testing.T
	specgen.Set
	checked *check.Checked
	facts   *kube.Kind
	after   map[string][]string
	// trials is the budget for enumeration.
	trials int
}

// newSubject reports false if the checker refuses the set.
func newSubject(t *testing.T, set specgen.Set) (subject, bool) {
	checked, problems := checkText(set.Text)
	if problems.HasErrors() {
		return subject{}, false
	}
	return subject{t: t, Set: set, checked: checked, facts: set.Facts(checked.Catalog), after: overrides(checked), trials: *maxTrials}, true
}

func (s subject) errorf(format string, args ...any) {
	s.t.Errorf("seed %d:\n%s%s", s.Seed, s.Text, fmt.Sprintf(format, args...))
}

func holdToBruteForce(t *testing.T, set specgen.Set, count *tally) {
	s, ok := newSubject(t, set)
	if !ok {
		count.unchecked++
		return
	}
	if *onlyAccepted {
		if program := prove.Accept(s.checked, lemma.All(), s.trials); program != nil {
			count.accepted++
			s.requireSound(program, lemma.All())
		}
		return
	}
	program, problems := prove.ProveWith(s.checked, lemma.All())
	witnessed := filter(problems, func(d *diag.Diagnostic) bool { return d.Code == diag.Conflict || d.Code == diag.Diverges })
	switch {
	case program != nil:
		count.accepted++
		s.requireSound(program, lemma.All())
	case len(witnessed) > 0:
		count.refuted++
		for _, d := range witnessed {
			s.requireTrueWitness(d)
		}
	default:
		count.unproven++
		if !s.seemsSound() {
			return
		}
		if count.soundUnproven++; *showUnproven {
			fmt.Println("UNPROVEN", set.Seed, "\n"+set.Text, problems[0].Message, "|", problems[0].Notes[max(len(problems[0].Notes)-1, 0):][0].Message)
		}
	}
}

// overrides returns, for each mutation, all that after puts before it.
func overrides(checked *check.Checked) map[string][]string {
	after := map[string][]string{}
	for range checked.Mutations {
		for _, m := range checked.Mutations {
			for _, name := range m.After {
				after[m.Name] = slices.Concat(after[m.Name], after[name.Value], []string{name.Value})
			}
		}
	}
	return after
}

func withNamesReversed(checked *check.Checked) *check.Checked {
	renamed := *checked
	renamed.Mutations = slices.Clone(checked.Mutations)
	slices.Reverse(renamed.Mutations)
	names := map[string]string{}
	for i, m := range renamed.Mutations {
		names[m.Name] = checked.Mutations[i].Name
	}
	for i := range renamed.Mutations {
		m := &renamed.Mutations[i]
		m.Name, m.After = names[m.Name], slices.Clone(m.After)
		for j := range m.After {
			m.After[j].Value = names[m.After[j].Value]
		}
	}
	return &renamed
}

// orders lists the orders of the mutations in which none comes before one that it must follow.
func orders(mutations []ir.Mutation, follows func(later, earlier string) bool) [][]ir.Mutation {
	if len(mutations) == 0 {
		return [][]ir.Mutation{nil}
	}
	var all [][]ir.Mutation
	for i, first := range mutations {
		if !slices.ContainsFunc(mutations, func(other ir.Mutation) bool { return follows(first.Name, other.Name) }) {
			for _, rest := range orders(slices.Concat(mutations[:i], mutations[i+1:]), follows) {
				all = append(all, append([]ir.Mutation{first}, rest...))
			}
		}
	}
	return all
}

func (s subject) requireSound(program *prove.Program, lemmas []lemma.Lemma) {
	mirrored := program
	if len(s.checked.Mutations) > 1 && s.Seed%4 == 0 { // proving twice costs too much to do always
		if mirrored = prove.Accept(withNamesReversed(s.checked), lemmas, s.trials); mirrored == nil {
			if prove.Accept(withNamesReversed(s.checked), lemmas, model.MaxTrials) == nil {
				s.errorf("with other names, the set is refused")
			}
			mirrored = program
		}
	}
	proved := newOracle(s.facts, program.IR().Mutations, s.after)
	allowed := orders(program.IR().Mutations, func(later, earlier string) bool {
		return slices.ContainsFunc(program.Edges(), func(e prove.Edge) bool { return e.Before == earlier && e.After == later })
	})
	assumed := strings.Join(program.Assumptions(), "\n")
	var rivals []*oracle
	if mirrored != program {
		rivals = append(rivals, &oracle{kind: s.facts, steps: proved.steps, evaluator: evaluatorFor(mirrored.IR().Mutations...)})
	}
	if len(allowed) > 1 {
		rivals = append(rivals, &oracle{kind: s.facts, steps: proved.steps, evaluator: evaluatorFor(allowed[1+s.Seed/4%uint64(len(allowed)-1)]...)})
	}
	for _, r := range s.Requests(s.facts, requestsForAccepted) {
		if proved.breaksAssumption(r, assumed) {
			continue
		}
		if fault := proved.fault(r); fault != "" {
			s.errorf("wrongly accepted: %s\nrequest: %s", fault, text(r))
			return
		}
		if len(rivals) == 0 {
			continue
		}
		want := proved.outcome(r)
		for _, rival := range rivals {
			switch got := rival.outcome(r); {
			case ir.Equal(got, want):
			case (got == nil || want == nil) && strings.Contains(assumed, "no expression of"):
			case strings.Contains(assumed, "may be refused by the server") && (proved.isRefused(r) || rival.isRefused(r)):
			default:
				s.errorf("wrongly accepted: one order gives %s and another %s\nrequest: %s", text(want), text(got), text(r))
				return
			}
		}
	}
}

func (s subject) mutationsNamed(names []string) []ir.Mutation {
	var mutations []ir.Mutation
	for _, name := range names {
		i := slices.IndexFunc(s.checked.Mutations, func(m check.Mutation) bool { return m.Name == name })
		mutations = append(mutations, s.checked.Mutations[i].Mutation)
	}
	return mutations
}

// seemsSound reports whether some order passes on many requests, and all those that do agree.
func (s subject) seemsSound() bool {
	var all []ir.Mutation
	for _, m := range s.checked.Mutations {
		all = append(all, m.Mutation)
	}
	requests := s.Requests(s.facts, requestsForUnproven)
	var first *oracle
	for _, order := range orders(all, func(later, earlier string) bool { return slices.Contains(s.after[later], earlier) }) {
		o := newOracle(s.facts, order, s.after)
		switch {
		case slices.ContainsFunc(requests, func(r request) bool { return o.fault(r) != "" }):
		case first == nil:
			first = o
		case slices.ContainsFunc(requests, func(r request) bool { return !ir.Equal(first.outcome(r), o.outcome(r)) }):
			return false
		}
	}
	return first != nil
}

// requireTrueWitness replays a witness from what the diagnostic tells its reader.
func (s subject) requireTrueWitness(d *diag.Diagnostic) {
	sent := d.WitnessRequest
	s.Kind = d.Witness["kind"].(string) // a rule for every kind may fail on another than the set's
	s.facts = s.Facts(s.checked.Catalog)
	r := request{Object: defaulted(s.facts, d.Witness), Subresource: sent.Subresource, User: sent.User, NamespaceLabels: object{}}
	r.Namespace, _ = r.Object["metadata"].(object)["namespace"].(string)
	if sent.OldObject != nil {
		r.Old = defaulted(s.facts, sent.OldObject)
	}
	for key, value := range sent.NamespaceLabels {
		r.NamespaceLabels[key] = value
	}
	var shown []*oracle
	for _, order := range d.Orders {
		shown = append(shown, newOracle(s.facts, s.mutationsNamed(order), s.after))
	}
	shown[0].strict = true
	agree := func() bool {
		if strings.Contains(s.Text, "position: First") { // then the places of items count
			a, _ := shown[0].run(shown[0].evaluator, r, r.Object)
			b, _ := shown[1].run(shown[1].evaluator, r, r.Object)
			return ir.Equal(a, b)
		}
		return ir.Equal(shown[0].outcome(r), shown[1].outcome(r))
	}
	if d.Code == diag.Conflict && agree() || d.Code == diag.Diverges && shown[0].fault(r) == "" {
		s.errorf("false witness: %s\n%s\nrequest: %s", d, text(d.Notes), text(r))
	}
}
