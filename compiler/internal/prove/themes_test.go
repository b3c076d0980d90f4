package prove_test

import (
	"slices"
	"strings"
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
	someContainers = `"<containers[*]|containers[*]|containers[*]|pod.spec.containers[name=app]|pod.spec.containers[name=side]|pod.spec.<containers[0]|initContainers[*]|containers[name=app]>>`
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
			`image: ` + someContainers + `.image", <registry: u.io|registry: v.io|registry: v.io/hub|tag: "2"|tag: latest|repository: team/new|registry: <u.io|v.io/hub>, asWritten: true|digest: "sha256:` + strings.Repeat("0", 64) + `"><||, from: [<u.io|docker.io|v.io>]>`,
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

// lookups have a provider that answers "u", but for the key "v".
const lookup = `{$lookup: {provider: directory, key: request.namespace<|, failurePolicy: Ignore|, failurePolicy: UseDefault, default: v>}}`

var computedKeyTheme = theme{
	steps: []string{
		`merge: metadata.annotations, value: {$cel: 'object.metadata.?labels.orValue({}).<transformMap(k, v, <k.startsWith("a"), |>v)|transformMapEntry(k, v, {"x-" + k: v})>'}`,
		`<set|default>: metadata.annotations.<a|b|x-a>, value: <u|v|` + lookup + `>`,
		`set: metadata.annotations.b, value: {$cel: '<params.tags|object.metadata.?labels.orValue({})>.<map(k, k)|filter(k, k != "a")|transformList(k, v, k + v)>.join("-")'}`,
		`set: metadata.annotations.a, value: {$cel: '<variables.team|"u" + self>'}<|, when: '!object.metadata.?labels.?b.hasValue()'>`,
		`<set|default>: metadata.labels.b, value: <u|` + lookup + `>`,
		`remove: metadata.annotations.<a|x-a>`,
	},
	conditions: []string{
		`object.metadata.?annotations.orValue({}).<exists|all|exists_one>(k, k == "a")`,
		`object.metadata.?annotations.?a.<optMap(a, a == "u")|optFlatMap(a, optional.of(a == "u"))>.orValue(false)`,
		`object.metadata.?annotations.orValue({}).existsOne(k, v, v == "u")`,
	},
	values: map[string][]string{"metadata.annotations.a": {`"u"`, `"z"`}, "metadata.annotations.x-a": {`"u"`}},
}

var widerPodThemes = []theme{
	{
		steps: []string{
			`set: "pod.spec.containers[*].name", value: <u|side>, when: 'item.name == "<app|u>"'`,
			`<set|default>: ` + sidecar + `, value: {image: "u.io/side:1"}<||, position: First>`,
			`add: pod.spec.initContainers, values: [{name: <u|v>, image: "u.io/init:1"}], position: <First|Last>`,
			`remove: "pod.spec.containers[*]", when: 'item.image.startsWith("z.io/s")'`,
			`set: metadata.labels.a, value: {$cel: 'pod.spec.containers<[0].name|.map(c, c.name).join("-")>'}`,
		},
		conditions: []string{`pod.spec.containers.<exists|all>(c, c.<name == "u"|name != "side"|image.contains("app")>)`},
	},
	{
		steps: []string{
			`<set|default>: pod.spec.subdomain, value: <u|{$cel: 'object.metadata.?labels.?a.orValue("<|u>")'}>`,
			`<set|default>: metadata.labels.a, value: <u|""|{$cel: 'pod.spec.?subdomain.orValue("<|v>")'}>`,
			`add: pod.spec.imagePullSecrets, values: <[{name: u}]|[{name: {$cel: 'object.metadata.?labels.?a.orValue("")'}}]|{$cel: '[{"name": request.namespace}]'}>`,
			`default: "pod.spec.containers[*].volumeMounts[mountPath=/x]", value: {name: x, readOnly: <true|{$cel: 'request.namespace == "u"'}>}`,
		},
		conditions: []string{`<!|>has(pod.spec.subdomain)`, `pod.spec.containers.all(c, c.?volumeMounts.orValue([]).all(m, has(m.readOnly)))`},
		values:     map[string][]string{"pod.spec.subdomain": {`"u"`, `"z"`}},
	},
	{
		steps: []string{
			`set: "containers[*].resources.<limits|requests>.cpu", value: "<1|2>", when: 'quantity(self).<isGreaterThan|isLessThan>(quantity("<1|2|1500m>"))'`,
			`<set|default>: "containers[*].resources.<limits.cpu", value: {$cel: item.resources.requests.cpu}, when: 'item.?resources.?requests|` +
				`requests.cpu", value: {$cel: item.resources.limits.cpu}, when: 'item.?resources.?limits>.?cpu.hasValue()'`,
			`set: "containers[*].resources.limits.cpu", value: {$cel: 'request.namespace == "u" ? "2000m" : "1"'}`,
		},
		conditions: []string{`containers.exists(c, c.?resources.?limits.?cpu.orValue("") == "2")`},
		values:     map[string][]string{"item.resources.limits.cpu": {`"2"`, `"3"`, `"1"`}, "item.resources.requests.cpu": {`"1"`, `"500m"`}},
	},
	{
		steps: []string{
			`set: "containers[*].image", value: "<u.io/app:1|v.io/app:2|nginx>", when: 'self <== "<nginx|u.io/app:1|v.io/app:2>"|.matches("^[uv]\\.io/")>'`,
			`set: "containers[*].image", value: {$cel: '<"u.io/" + self|self.replace("v.io/", "<u.io|z.io>/", 1)|self + "1">'}, when: '<!|>self.<startsWith("<u|v>.io/")|endsWith("1")>'`,
			`image: "containers[*].image", tag: "<1|2>", when: 'item.image.startsWith("<u.io/|v.io/|v.io/app:>")'`,
		},
		values: map[string][]string{"item.image": {`"nginx"`, `"u.io/app:1"`, `"v.io/app:2"`, `"v.io/hub/app:2"`, `"z.io/a/b:2"`}},
	},
	{
		steps: []string{
			`<add|default>: pod.spec.volumes, <values|value>: [{name: <u|v>, <emptyDir: {}|hostPath: {path: /u}>}]`,
			`remove: "pod.spec.volumes[*]", when: '<!|>has(item.hostPath)'`,
			`remove: "pod.spec.containers[*].volumeMounts[*]", when: '<!|>(item.name in pod.spec.?volumes.orValue([]).filter(v, has(v.hostPath)).map(v, v.name))'`,
			`add: "pod.spec.containers[*].volumeMounts", values: [{name: <u|v>, mountPath: /u}]`,
		},
		values: map[string][]string{
			"pod.spec.volumes":  {`[{"name":"u","hostPath":{"path":"/z"}}]`, `[{"name":"v","emptyDir":{}},{"name":"z","hostPath":{"path":"/z"}}]`},
			"item.volumeMounts": {`[{"name":"u","mountPath":"/z"}]`, `[{"name":"z","mountPath":"/u"},{"name":"v","mountPath":"/v"}]`},
		},
	},
}

var subjectTheme = theme{
	steps: []string{
		`<add|add|remove>: subjects, values: [{kind: Group, name: <u|v|{$cel: request.namespace}><|, apiGroup: rbac.authorization.k8s.io>}]`,
		`add: subjects, values: [{kind: Group, name: ` + lookup + `}]`,
		`remove: "subjects[name=<u|v>]"`,
	},
	conditions: []string{`object.?subjects.orValue([]).exists(s, s.name == "u")`},
	values:     map[string][]string{"subjects": {`[{"kind":"Group","name":"u"}]`, `[{"kind":"User","name":"z"},{"kind":"Group","name":"v"}]`}},
}

var serviceTheme = theme{
	steps: []string{
		`set: spec.type, value: <ClusterIP|NodePort><|, when: 'self == "<NodePort|LoadBalancer>"'>`,
		`<set|remove>: spec.externalTrafficPolicy, value: Local`,
		`<set|default|remove>: spec.sessionAffinity, value: ClientIP`,
	},
	conditions: []string{`object.spec.type <==|!=> "<NodePort|ClusterIP>"`, `has(object.spec.externalTrafficPolicy)`},
	values:     map[string][]string{"spec.type": {`"NodePort"`, `"LoadBalancer"`}, "spec.externalIPs": {`["192.0.2.1"]`}},
}

// customTheme is for a kind with the CRD below, and for one with none.
var customTheme = theme{
	steps: []string{
		`<add|add|remove>: spec.zones, values: [<u|v>]`,
		`<set|default|remove>: spec.<low|high>, value: <2|5>`,
		`set: spec.<low|high>, value: <2|5>, when: 'self <\x3e|\x3c> <params.size|5>'`,
		`set: spec.high, value: {$cel: object.spec.low}, when: 'has(object.spec.low) && self \x3c object.spec.low'`,
	},
	conditions: []string{`object.spec.?zones.orValue([]) <in [["u", "v"]]|== ["u", "v"]>`, `"u" in object.spec.?zones.orValue([])`, `has(object.spec.low)`},
	values:     map[string][]string{"spec.zones": {`["u"]`, `["z"]`}, "spec.low": {"1", "3", "7"}, "spec.high": {"2", "4", "9"}, "spec.other": {"1"}},
}

const gadgetCRD = `---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: gadgets.example.org}
spec:
  group: example.org
  scope: Namespaced
  names: {kind: Gadget, plural: gadgets}
  versions:
  - name: v1
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        type: object
        properties:
          spec:
            type: object
            properties: {zones: {type: array, items: {type: string}}, low: {type: integer, default: 3}, high: {type: integer}, other: {type: integer}}
`

var allPodThemes = slices.Concat([]theme{labelTheme}, podThemes, widerPodThemes)

var themesByKind = map[string][]theme{
	"ConfigMap":          {labelTheme, mapTheme("data", "object.?data"), finalizerTheme, computedKeyTheme},
	"Pod":                allPodThemes,
	"Deployment":         append([]theme{replicaTheme}, allPodThemes...),
	"Job":                {labelTheme, computedKeyTheme, podThemes[0]},
	"Service":            {labelTheme, serviceTheme},
	"RoleBinding":        {labelTheme, subjectTheme},
	"example.org/Gadget": {labelTheme, customTheme},
	"example.org/Widget": {labelTheme, customTheme},
}

// kinds has each as often as it is to be drawn.
var kinds = slices.Concat(slices.Repeat([]string{"ConfigMap", "Pod", "Pod", "Deployment"}, 3),
	[]string{"ConfigMap", "Job", "Service", "RoleBinding", "example.org/Gadget", "example.org/Widget"})

// mutators are Gatekeeper's, for Pods.
var mutators = []string{
	`kind: Assign, spec: {` + applyToPods + `, location: "spec.containers[name:<*|side>].imagePullPolicy", parameters: {assign: {value: <Always|Never>}}}`,
	`kind: Assign, spec: {` + applyToPods + `, location: spec.nodeSelector.p, parameters: {assign: {value: <u|v>}` +
		`<|, pathTests: [{subPath: spec.nodeSelector.p, condition: Must<Not|>Exist}]>}}`,
	`kind: AssignImage, spec: {` + applyToPods + `, location: "spec.containers[name:*].image", parameters: {<assignDomain: u.io|assignTag: ":2">}}`,
	`kind: ModifySet, spec: {` + applyToPods + `, location: "spec.containers[name:*].args", parameters: {operation: <merge|prune>, values: {fromList: [<u|v>]}}}`,
	`kind: AssignMetadata, spec: {location: metadata.labels.<a|b>, parameters: {assign: {value: <u|v>}}}`,
}

const applyToPods = `applyTo: [{groups: [""], versions: [v1], kinds: [Pod]}]`
