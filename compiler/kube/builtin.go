package kube

import (
	_ "embed"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// builtinText has a line "kind GROUP/VERSION/KIND RESOURCE TYPE FLAG…" for each kind, and for each Go
// struct a line "type NAME" followed by lines "\tFIELD TYPE FLAG…".
//
//go:embed builtin.txt
var builtinText string

// evidentKeys are lists that Kubernetes declares atomic, though one field tells their items apart.
var evidentKeys = map[string][]string{
	"apps/v1.StatefulSetSpec.volumeClaimTemplates":           {"metadata.name"},
	"core/v1.Container.resizePolicy":                         {"resourceName"},
	"core/v1.ConfigMapVolumeSource.items":                    {"path"},
	"core/v1.DownwardAPIVolumeSource.items":                  {"path"},
	"core/v1.LimitRangeSpec.limits":                          {"type"},
	"core/v1.NodeSpec.taints":                                {"key", "effect"},
	"core/v1.PodDNSConfig.options":                           {"name"},
	"core/v1.PodSecurityContext.sysctls":                     {"name"},
	"core/v1.PodSpec.readinessGates":                         {"conditionType"},
	"core/v1.SecretVolumeSource.items":                       {"path"},
	"core/v1.ServiceAccount.imagePullSecrets":                {"name"},
	"apiextensions/v1.CustomResourceDefinitionSpec.versions": {"name"},
}

// An entry is one line of builtinText.
type entry []string

func (e entry) has(flag string) bool { return slices.Contains(e[1:], flag) }

func (e entry) values(flag string) []string {
	for _, word := range e {
		if name, value, ok := strings.Cut(word, "="); ok && name == flag {
			return strings.Split(value, ",")
		}
	}
	return nil
}

func (e entry) existsIn(target Version) bool {
	bound := func(flag string) Version {
		if values := e.values(flag); values != nil {
			minor, _ := strconv.Atoi(values[0])
			return Version(minor)
		}
		return target
	}
	return bound("since") <= target && target <= bound("until")
}

// builtinIndex finds the lines of builtinText without decoding any field.
type builtinIndex struct {
	kinds  []entry
	fields map[string]string // by type
}

var indexBuiltins = sync.OnceValue(func() builtinIndex {
	sections := strings.Split(builtinText, "\ntype ")
	index := builtinIndex{fields: make(map[string]string, len(sections))}
	for line := range strings.Lines(sections[0]) {
		if kind, ok := strings.CutPrefix(line, "kind "); ok {
			index.kinds = append(index.kinds, strings.Fields(kind))
		}
	}
	for _, section := range sections[1:] {
		name, fields, _ := strings.Cut(section, "\n")
		index.fields[name] = fields
	}
	return index
})

// A release decodes the built-in kinds of one Kubernetes version, each when it is first asked for.
type release struct {
	target Version
	kinds  map[GroupKind]map[string]func() *Kind // by API version
	off    map[string]*Gate

	decoding sync.Mutex
	structs  map[string]*Schema
}

// releases has one entry for each supported version, so that catalogs share their schemas.
var releases [Newest - Oldest + 1]struct {
	once sync.Once
	*release
}

func releaseOf(target Version) *release {
	target = min(max(target, Oldest), Newest)
	shared := &releases[target-Oldest]
	shared.once.Do(func() { shared.release = newRelease(target) })
	return shared.release
}

func newRelease(target Version) *release {
	r := &release{target: target, kinds: map[GroupKind]map[string]func() *Kind{}, off: gatesOff(target), structs: map[string]*Schema{}}
	for _, e := range indexBuiltins().kinds {
		if !e.existsIn(target) {
			continue
		}
		parts := strings.Split(e[0], "/")
		gk, version := GroupKind{parts[0], parts[2]}, parts[1]
		if r.kinds[gk] == nil {
			r.kinds[gk] = map[string]func() *Kind{}
		}
		r.kinds[gk][version] = sync.OnceValue(func() *Kind { return r.decodeKind(gk, version, e) })
	}
	return r
}

func (r *release) decodeKind(gk GroupKind, version string, e entry) *Kind {
	k := &Kind{
		Group: gk.Group, Version: version, Kind: gk.Kind, Resource: e[1],
		Scope: Namespaced, Builtin: true, Schema: r.schema(e[2]), Scale: e.has("scale"),
		IsPod: gk == pod, PodPath: podPaths[gk],
		target: r.target, changes: changesOf(gk, r.target),
	}
	if e.has("cluster") {
		k.Scope = Cluster
	}
	if k.Scale {
		k.ReplicasPath = Path{"spec", "replicas"}
	}
	return k
}

func (r *release) schema(typ string) *Schema {
	r.decoding.Lock()
	defer r.decoding.Unlock()
	return r.decodeType(typ)
}

var scalarTypes = map[string]Schema{
	"any": {Type: Any}, "bool": {Type: Bool}, "number": {Type: Number}, "intstr": {Type: IntOrString},
	"int32": {Type: Int, Format: FormatInt32}, "int64": {Type: Int},
	"string": {Type: String}, "bytes": {Type: String, Format: FormatBytes}, "time": {Type: String, Format: FormatTime},
	"microtime": {Type: String, Format: FormatMicroTime},
	"quantity":  {Type: Quantity}, "milliquantity": {Type: Quantity, Format: FormatMilli},
}

// decodeType returns a schema that the caller may annotate; what lies below it is shared.
func (r *release) decodeType(typ string) *Schema {
	if elem, ok := strings.CutPrefix(typ, "[]"); ok {
		return &Schema{Type: List, Elem: r.decodeType(elem)}
	}
	if elem, ok := strings.CutPrefix(typ, "{}"); ok {
		return &Schema{Type: Map, Elem: r.decodeType(elem)}
	}
	if scalar, ok := scalarTypes[typ]; ok {
		return &scalar
	}
	if r.structs[typ] == nil {
		r.structs[typ] = anything // where a type holds itself, so that schemas are finite
		r.structs[typ] = r.decodeStruct(typ)
	}
	own := *r.structs[typ]
	return &own
}

func (r *release) decodeStruct(name string) *Schema {
	s := &Schema{Type: Object, Fields: map[string]*Schema{}, name: name}
	target := r.target
	for line := range strings.Lines(indexBuiltins().fields[name]) {
		e := entry(strings.Fields(line))
		if !e.existsIn(target) {
			continue
		}
		field := r.decodeField(name, e)
		s.Fields[e[0]] = field
		if e.has("required") {
			s.Required = append(s.Required, e[0])
		}
		switch {
		case !e.has("always"):
		case slices.ContainsFunc(defaults[name], func(r rule) bool { return r.fills(e[0], target) }):
			field.OmitZero = true // Go cannot tell zero from absent here, so the default replaces both.
		default:
			s.rules = append(s.rules, fill(e[0], field.zero()))
		}
	}
	for _, rule := range defaults[name] {
		field := s.At(rule.path)
		if field == nil || !rule.holdsIn(target) {
			continue
		}
		s.rules = append(s.rules, rule)
		if len(rule.path) == 1 && rule.always {
			field.Default = rule.value
		}
	}
	return s
}

func (r *release) decodeField(owner string, e entry) *Schema {
	field := r.decodeType(e[1])
	field.OmitZero, field.NullWhenAbsent = e.has("omitzero"), e.has("null")
	field.GateOff = r.off[owner+"."+e[0]]
	if field.Type != List {
		field.Enum = e.values("enum")
		return field
	}
	field.Elem.Enum = e.values("enum")
	// This gate also takes the restartPolicy, but leaves that of an init container, which has the same type.
	if rules := field.Elem.Fields["restartPolicyRules"]; rules != nil && e[0] == "containers" {
		policy := *field.Elem.Fields["restartPolicy"]
		policy.GateOff = rules.GateOff
		field.Elem = field.Elem.with(Path{"restartPolicy"}, &policy)
	}
	if field.Keys = e.values("keys"); field.Keys == nil {
		field.Keys = evidentKeys[owner+"."+e[0]]
	}
	return field
}
