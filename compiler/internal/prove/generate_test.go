package prove_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/json"
	"pgregory.net/rapid"

	"admitc.dev/admitc/compiler/kube"
)

// theme is a few fields, with ways to write them, test them and fill them in.
// In its texts, each <a|b> is a choice.
type theme struct {
	steps, conditions []string
	// values has, by path, the JSON that an object may have there.
	values map[string][]string
}

var labelTheme = theme{
	steps: []string{
		`<set|set|default>: metadata.labels.<a|b>, value: <u|v|w>`,
		`remove: metadata.labels.<a|b>`,
		`merge: metadata.labels, value: {a: <u|v>, c: u}`,
		`set: metadata.labels.<a|b>, <value: u, when: 'self == "v"'|value: v, when: 'self == "<u|w>"'|value: w, when: 'self != "u"'>`,
		`<set|default>: metadata.labels.<a|b>, value: {$cel: '<labelValue(request.userInfo.username)|request.namespace>'}`,
		`<set|default>: metadata.labels.b, value: {$cel: 'object.metadata.?labels.?a.orValue("u")'}`,
	},
	conditions: []string{
		`<!|>object.metadata.?labels.?<a|b>.hasValue()`,
		`object.metadata.?labels.?<a|b>.orValue("") <==|!=> "<u|v>"`,
		`has(object.metadata.labels) && "<a|b>" in object.metadata.labels`,
		`!has(object.metadata.labels.<a|b>)`,
	},
	values: map[string][]string{"metadata.labels.a": {`"u"`, `"v"`, `"w"`, `"z"`}, "metadata.labels.b": {`"u"`, `"v"`, `"w"`, `"z"`}},
}

func mapTheme(at, read string) theme {
	return theme{
		steps: []string{
			`<set|set|default>: ` + at + `.<p|q>, value: <u|v>`,
			`remove: ` + at + `<.p|.q|.p|.q|>`,
			`<set|default|merge>: ` + at + `, value: <{p: u}|{p: v, q: u}>`,
			`set: ` + at + `.<p|q>, <value: u, when: 'self == "v"'|value: v, when: 'self == "u"'|value: v, when: 'self != "u"'>`,
			`<set|default>: ` + at + `.<p, value: {$cel: '` + read + `.?q|q, value: {$cel: '` + read + `.?p>.orValue("u")<| + "v">'}`,
			`set: ` + at + `.p, value: {$cel: '<"u" + self|self.lowerAscii()|self.startsWith("u") ? self : "u" + self|request.userInfo.username>'}`,
		},
		conditions: []string{
			`<!|>` + read + `.?<p|q>.hasValue()`,
			read + `.?<p|q>.orValue("") <== "u"|!= "u"|== "v"|in ["u", "v"]>`,
			`<!|>` + read + `.hasValue()`,
			read + `.?p.orValue("").startsWith("u")`,
		},
		values: map[string][]string{at + ".p": {`"u"`, `"v"`, `"Z"`, `"uz"`, `"U"`}, at + ".q": {`"u"`, `"v"`, `"z"`}, at + ".r": {`"z"`}},
	}
}

var finalizerTheme = theme{
	steps:      []string{`<add|add|remove>: metadata.finalizers, values: [<a.io/u|a.io/v|a.io/u, a.io/w>]`, `<set|default>: metadata.finalizers, value: [a.io/<u|v>]`},
	conditions: []string{`<!|>("a.io/<u|v>" in object.metadata.?finalizers.orValue([]))`},
	values:     map[string][]string{"metadata.finalizers": {`["a.io/u"]`, `["a.io/v"]`, `["a.io/u","a.io/z"]`, `["a.io/v","a.io/u"]`}},
}

var replicaTheme = theme{
	steps: []string{
		`<set|default>: spec.replicas, value: <2|5>`,
		`set: spec.replicas, value: <2|5>, when: 'self <\x3e 5|\x3e 2|\x3c 2|\x3c 5|== 3>'`,
		`set: spec.replicas, value: {$cel: '<self + 1|self \x3e 5 ? 5 : self>'}`,
		`remove: spec.replicas`,
		`<set|default>: metadata.annotations.asked, value: {$cel: string(object.spec.replicas)}`,
	},
	conditions: []string{`object.spec.replicas <\x3e|==|!=> <1|2|5>`},
	values:     map[string][]string{"spec.replicas": {"0", "1", "2", "3", "5", "9"}, "metadata.annotations.asked": {`"4"`}},
}

const (
	someContainers = `"<containers[*]|containers[*]|pod.spec.containers[name=app]|pod.spec.containers[name=side]>`
	sidecar        = `"pod.spec.containers[name=side]"`
)

var podThemes = []theme{
	mapTheme("pod.spec.nodeSelector", "pod.spec.?nodeSelector"),
	{
		steps: []string{
			`<set|set|default>: ` + sidecar + `, value: {image: "<u.io/side:1|side:latest>"<|, args: [u]|, env: [{name: A, value: u}]|, resources: {limits: {cpu: "2"}}>}`,
			`remove: ` + sidecar,
			`merge: ` + sidecar + `, value: {image: "u.io/side:1"}`,
			`set: "pod.spec.containers[name=side]", value: {image: "u.io/side:1", env: [{name: A, value: {$cel: request.userInfo.username}}]}`,
		},
		conditions: []string{`<!|>pod.spec.containers.exists(c, c.name == "side")`, `size(containers) \x3e 1`},
	},
	{
		steps: []string{
			`image: ` + someContainers + `.image", <registry: u.io|registry: v.io|registry: v.io/hub|tag: "2"|tag: latest|repository: team/new><||, from: [<u.io|docker.io|v.io>]>`,
			`set: ` + someContainers + `.image", value: "<u.io/app:1|v.io/app:2>"<|, when: 'self.endsWith(":latest")'>`,
			`<set|default|remove>: ` + someContainers + `.imagePullPolicy", value: Always<|, when: 'item.image.endsWith(":latest")'>`,
		},
		conditions: []string{`containers.<all|exists>(c, c.image.startsWith("u.io/"))`},
		values:     map[string][]string{"item.image": {`"nginx"`, `"u.io/app:1"`, `"v.io/app:latest"`, `"v.io/hub/app:2"`, `"z.io/a/b:2"`}},
	},
	{
		steps: []string{
			`<add|add|remove>: ` + someContainers + `.args", values: [<u|v|u, w>]<||, when: 'item.name == "app"'|, when: '"v" in item.?args.orValue([])'>`,
			`<set|default|remove>: ` + someContainers + `.args", value: [<u|v>]`,
			`add: ` + someContainers + `.args", values: [{$cel: <item.name|request.namespace>}]`,
		},
		values: map[string][]string{"item.args": {`["u"]`, `["v"]`, `["u","z"]`, `["v","u"]`, `["w","u","v"]`}},
	},
	{
		steps: []string{
			`<set|default|remove>: ` + someContainers + `.env[name=<A|B>]", value: {value: <u|v>}`,
			`add: ` + someContainers + `.env", values: [{name: <A|B>, value: <u|v>}]`,
			`<set|default>: ` + someContainers + `.env[<*|name=A>].value", value: <u|v>`,
			`remove: ` + someContainers + `.env[*]", when: 'item.?value.orValue("") == "<u|z>"'`,
		},
		values: map[string][]string{"item.env": {
			`[{"name":"A"}]`, `[{"name":"A","value":"z"}]`, `[{"name":"B","value":"u"},{"name":"A","value":"v"}]`, `[{"name":"A","value":"u"},{"name":"Z"}]`,
		}},
	},
	{
		steps: []string{
			`<set|default|default|remove>: ` + someContainers + `.resources.<limits|requests>.cpu", value: "<1|2>"<||, when: '!item.?resources.?requests.?cpu.hasValue()'>`,
			`<set|default|remove>: ` + someContainers + `.securityContext.runAsUser", value: <1|2><||, when: 'item.?resources.?requests.?cpu.hasValue()'>`,
			`<set|default|remove>: ` + someContainers + `.securityContext", value: {<runAsUser|runAsGroup>: 1}`,
		},
		values: map[string][]string{
			"item.resources.limits.cpu": {`"2"`, `"3"`}, "item.resources.requests.cpu": {`"1"`},
			"item.securityContext": {`{}`, `{"runAsUser":1}`, `{"runAsUser":7,"runAsGroup":7}`},
		},
	},
	{
		steps: []string{
			`<set|default|remove>: pod.spec.hostPID, value: <true|false>`,
			`<set|default|remove>: pod.spec.schedulerName, value: <u|v>`,
			`<set|default|remove>: pod.metadata.annotations.p, value: <u|v>`,
		},
		conditions: []string{`<!|>has(pod.spec.hostPID)`, `pod.spec.?hostPID.orValue(false)`, `pod.spec.?schedulerName.orValue("") == "<u|default-scheduler>"`},
		values:     map[string][]string{"pod.spec.hostPID": {"true"}, "pod.spec.schedulerName": {`"u"`, `"z"`}, "pod.metadata.annotations.p": {`"u"`, `"z"`}},
	},
	{
		steps: []string{
			`<add|add|remove>: pod.spec.tolerations, values: [{key: <u|v>, operator: Exists}]`,
			`<set|default|remove>: "pod.spec.tolerations[key=<u|v>]", value: {operator: Exists, effect: NoSchedule}`,
			`<set|default>: "pod.spec.tolerations[<*|key=u>].effect", value: NoExecute`,
			`set: "pod.spec.tolerations[<*|effect=NoSchedule>].key", value: <u|v>`,
		},
		values: map[string][]string{"pod.spec.tolerations": {
			`[{"key":"u","operator":"Exists"}]`, `[{"key":"z","operator":"Exists"},{"key":"u","operator":"Exists","effect":"NoSchedule"}]`, `[{"key":"v","value":"z"}]`,
		}},
	},
}

var themesByKind = map[string][]theme{
	"ConfigMap":  {labelTheme, mapTheme("data", "object.?data"), finalizerTheme},
	"Pod":        append([]theme{labelTheme}, podThemes...),
	"Deployment": append([]theme{labelTheme, replicaTheme}, podThemes...),
}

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
	s.kind = pick(d, []string{"ConfigMap", "ConfigMap", "Pod", "Pod", "Deployment"})
	first := d.below(len(themesByKind[s.kind]))
	s.themes = []theme{themesByKind[s.kind][first], pick(d, slices.Delete(slices.Clone(themesByKind[s.kind]), first, first+1))}
	names := []string{"m0", "m1", "m2", "m3"}[:pick(d, []int{1, 2, 2, 2, 2, 2, 2, 3, 3, 4})]
	d.mix.Shuffle(len(names), func(i, j int) { names[i], names[j] = names[j], names[i] })
	for i, name := range names {
		s.text += s.mutation(d, name, names[:i])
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
