package prove_test

import (
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"math/rand/v2"
	"net/http/httptest"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/util/json"
	"pgregory.net/rapid"

	"admitc.dev/admitc/compiler"
	"admitc.dev/admitc/compiler/diag"
	"admitc.dev/admitc/compiler/internal/check"
	"admitc.dev/admitc/compiler/internal/frontend"
	"admitc.dev/admitc/compiler/internal/frontend/gatekeeper"
	"admitc.dev/admitc/compiler/kube"
	"admitc.dev/admitc/compiler/runtime/celenv"
	"admitc.dev/admitc/compiler/spec"
)

const selectors = `<labelSelector: {matchLabels: {<a|b>: <u|v>}}|labelSelector: {matchExpressions: [{key: a, operator: <Exists|DoesNotExist>}]}|` +
	`namespaces: [<shop|lab*>]|excludeNamespaces: [shop]|namespaceSelector: {matchLabels: {team: <u|v>}}>`

// specSet is a generated set of mutations, and what it takes to make objects for it.
type specSet struct {
	kind   string
	themes []theme
	text   string
	seed   uint64
}

func (s specSet) GoString() string { return s.text }

// dice makes choices evenly. rapid favours small numbers, which would leave most
// of a table's rows all but untried, so its numbers are scrambled.
type dice struct {
	t   *rapid.T
	mix *rand.Rand
}

func (d dice) below(n int) int {
	return (rapid.IntRange(0, n-1).Draw(d.t, "choice") + d.mix.IntN(n)) % n
}

func pick[T any](d dice, options []T) T { return options[d.below(len(options))] }

// choose resolves the choices in a text, innermost first.
func (d dice) choose(text string) string {
	for strings.Contains(text, ">") {
		end := strings.Index(text, ">")
		start := strings.LastIndex(text[:end], "<")
		text = text[:start] + pick(d, strings.Split(text[start+1:end], "|")) + text[end+1:]
	}
	return strings.NewReplacer(`\x3e`, ">", `\x3c`, "<").Replace(text)
}

var specSets = rapid.Custom(func(t *rapid.T) specSet {
	var s specSet
	for _, b := range rapid.SliceOfN(rapid.Byte(), 12, 12).Draw(t, "seed") {
		s.seed = s.seed*257 + uint64(b)
	}
	d := dice{t, rand.New(rand.NewPCG(s.seed, 0))}
	s.kind = pick(d, kinds)
	first := d.below(len(themesByKind[s.kind]))
	s.themes = []theme{themesByKind[s.kind][first], pick(d, slices.Delete(slices.Clone(themesByKind[s.kind]), first, first+1))}
	names := []string{"m0", "m1", "m2", "m3"}[:pick(d, []int{1, 2, 2, 2, 2, 2, 2, 3, 3, 4})]
	d.mix.Shuffle(len(names), func(i, j int) { names[i], names[j] = names[j], names[i] })
	for i, name := range names {
		s.text += s.mutation(d, name, names[:i])
	}
	if s.kind == "Pod" && d.below(6) == 0 {
		s.text += "---\n{apiVersion: mutations.gatekeeper.sh/v1, metadata: {name: theirs}, " + d.choose(pick(d, mutators)) + "}\n"
	}
	if strings.Contains(s.text, "$lookup") {
		s.text += provider
	}
	if s.kind == "example.org/Gadget" {
		s.text += gadgetCRD
	}
	return s
})

func (s specSet) mutation(d dice, name string, earlier []string) string {
	match, rest := "kinds: ["+s.kind+"]", ""
	if d.below(4) == 0 {
		match += ", " + d.choose(selectors)
	}
	if when := s.condition(d, 6); when != "" {
		match += ", " + when
	}
	if len(earlier) > 0 && d.below(3) == 0 {
		rest += "  after: [" + pick(d, earlier) + "]\n"
	}
	rest += "  steps:\n"
	for range pick(d, []int{1, 1, 1, 1, 1, 1, 1, 2, 2, 3}) {
		rest += "  - {" + s.step(d) + "}\n"
	}
	if !writesMoreThanMetadata.MatchString(rest) && !strings.Contains(match+rest, "pod.") && !strings.Contains(match+rest, "containers") && d.below(4) == 0 {
		match = strings.Replace(match, s.kind, `"*"`, 1)
	}
	if strings.Contains(rest, "params.") {
		rest += "  params: {tags: {b: u, a: v, c: u}, size: 2}\n"
	}
	if strings.Contains(rest, "variables.") {
		rest += `  variables: [{name: team, expression: 'object.metadata.?labels.?a.orValue("u")'}]` + "\n"
	}
	text := fmt.Sprintf("---\napiVersion: admitc.dev/v1\nkind: Mutation\nmetadata: {name: %s}\nspec:\n  match: {%s}\n%s", name, match, rest)
	if d.below(16) == 0 {
		text += fmt.Sprintf("---\napiVersion: admitc.dev/v1\nkind: Exception\nmetadata: {name: not-%[1]s}\nspec: {mutations: [%[1]s], reason: why, match: {%[2]s}}\n",
			name, d.choose(selectors))
	}
	return text
}

func (s specSet) step(d dice) string {
	step := d.choose(pick(d, pick(d, s.themes).steps))
	if path, rest, found := strings.Cut(step, ", value: "); found && strings.HasPrefix(step, "remove") {
		step = path
		if _, when, found := strings.Cut(rest, ", when: "); found {
			step += ", when: " + when
		}
	}
	if when := s.condition(d, 6); when != "" && !strings.Contains(step, "when:") && !strings.Contains(step, "self") {
		step += ", " + when
	}
	if d.below(8) == 0 {
		modes := "<Keep|IfChanged|Never|Always>"
		if s.kind == "Pod" || strings.Contains(step, "userInfo") {
			modes = "<Keep|Never>" // the checker refuses the others there
		}
		step += ", onUpdate: " + d.choose(modes)
	}
	return step
}

func (s specSet) condition(d dice, oneIn int) string {
	if conditions := pick(d, s.themes).conditions; len(conditions) > 0 && d.below(oneIn) == 0 {
		return "when: '" + d.choose(pick(d, conditions)) + "'"
	}
	return ""
}

// field is a place in generated objects, with the values that it takes.
type field struct {
	path   []string
	values []any
}

func (s specSet) fields(kind *kube.Kind) []field {
	var fields []field
	for _, theme := range append([]theme{labelTheme}, s.themes...) {
		for path, texts := range theme.values {
			f := field{path: strings.Split(path, "."), values: make([]any, len(texts))}
			if f.path[0] == "pod" {
				f.path = slices.Concat(kind.PodPath, f.path[1:])
			}
			for i, text := range texts {
				if err := json.Unmarshal([]byte(text), &f.values[i]); err != nil {
					panic(err)
				}
			}
			fields = append(fields, f)
		}
	}
	slices.SortStableFunc(fields, func(a, b field) int { return slices.Compare(a.path, b.path) })
	return slices.CompactFunc(fields, func(a, b field) bool { return slices.Equal(a.path, b.path) })
}

var writesMoreThanMetadata = regexp.MustCompile(`- \{\w+: "?[^m"]`)

// provider is never called: the oracle answers for it.
var provider = func() string {
	server := httptest.NewTLSServer(nil)
	defer server.Close()
	certificate := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	return "---\n{apiVersion: externaldata.gatekeeper.sh/v1beta1, kind: Provider, metadata: {name: directory}, " +
		"spec: {url: 'https://directory.invalid', caBundle: " + base64.StdEncoding.EncodeToString(certificate) + "}}\n"
}()

func TestTheGeneratorReachesTheWholeLanguage(t *testing.T) {
	var compiled strings.Builder
	for seed := range 3000 {
		if set := specSets.Example(seed); !strings.Contains(compiled.String(), set.text) {
			if _, problems := set.check(); !problems.HasErrors() {
				compiled.WriteString(set.text)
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

// check translates and checks the set. It may well have errors.
func (s specSet) check() (*check.Checked, diag.List) {
	specs, problems := compiler.Load([]spec.Source{source("specs.yaml", s.text)})
	if problems.HasErrors() {
		panic(fmt.Sprint("the generator wrote a bad spec: ", problems, s.text))
	}
	problems = frontend.Translate(specs, 34, &spec.Environment{}, gatekeeper.Frontend{})
	checked, checking := check.Check(specs, check.Options{Cluster: &check.Cluster{Version: 34}})
	return checked, append(problems, checking...)
}

func (s specSet) facts(checked *check.Checked) *kube.Kind {
	name := strings.TrimPrefix(s.kind, "example.org/")
	return append(checked.Catalog.Named(name), kube.Schemaless("example.org", "v1", name))[0]
}
