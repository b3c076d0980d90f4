package check

import (
	"admitc.dev/admitc/compiler/celast"
	"admitc.dev/admitc/compiler/internal/celflow"
	"admitc.dev/admitc/compiler/kube"
	"admitc.dev/admitc/compiler/runtime/ir"
)

// The names that specs have and the IR does not.
const (
	namePod        = "pod"
	nameContainers = "containers"
	nameSelf       = "self"
)

// The fields of a pod's spec that hold containers.
const (
	initContainers      = "initContainers"
	regularContainers   = "containers"
	ephemeralContainers = "ephemeralContainers"
)

var containerLists = []string{initContainers, regularContainers, ephemeralContainers}

// newContext returns the context of a spec's match, to which its caller gives bindings.
func (s *source) newContext(match ir.Match, kinds ...kind) *exprContext {
	namespace := s.Catalog.Lookup("", "", "Namespace")
	return &exprContext{
		source: s, bindings: map[string]*celast.Node{}, compiled: new([]*celast.Node),
		envs: mapped(kinds, func(k kind) *kindEnv {
			v := &kindEnv{kind: k, present: map[string]bool{}, repeats: 1, reads: new([]ir.Read), needed: new([]ir.Read)}
			v.scope = celflow.Scope{Variables: s.shared, Names: map[string]celflow.Shape{
				ir.VarObject:    celflow.At(k.objectAt(nil)),
				ir.VarOldObject: celflow.At(celflow.Place{Root: ir.VarOldObject, Schema: k.facts.Schema}),
				ir.VarNamespace: celflow.At(celflow.Place{Root: ir.VarNamespace, Schema: namespace.Schema}),
				ir.VarRequest:   celflow.At(celflow.Request),
			}}
			s.addOutsideNames(v.scope.Names)
			if k.hasPod() {
				pod := k.objectAt(k.podPath())
				v.scope.Names[namePod] = celflow.At(pod)
				v.scope.Names[nameContainers] = celflow.Concatenation(mapped(containerLists, pod.Field("spec").Field)...)
			}
			for _, label := range selectedLabels(match, k) {
				v.assumePresent(label.Root, label.Path)
			}
			return v
		}),
	}
}

// assumePresent records that the path, and so all on the way to it, is taken to be present.
func (v *kindEnv) assumePresent(root string, path ir.Path) {
	for ; len(path) > 0; path = path[:len(path)-1] {
		v.present[celflow.Place{Root: root, Path: path}.String()] = true
	}
}

func (k kind) podPath() ir.Path { return ir.Fields(k.facts.PodPath...) }

func (k kind) schemaAt(path ir.Path) *kube.Schema { return k.facts.Schema.At(path.Pattern()) }

func (k kind) objectAt(path ir.Path) celflow.Place {
	return celflow.Place{Root: ir.VarObject, Path: path, Schema: k.schemaAt(path)}
}

var (
	emptyList = celast.List()
	emptyMap  = celast.Map(nil, nil)
)

// listAt gives the list at that path, or an empty one. The server shows some
// absent lists as null.
func listAt(base *celast.Node, path []string, mayBeNull bool) *celast.Node {
	list := base.FindOr(path, emptyList)
	if mayBeNull {
		return celast.Snippet("dyn(_0) == null ? [] : _0", list)
	}
	return list
}

func (k kind) mayBeNull(list ir.Path) bool {
	schema := k.schemaAt(list)
	return schema != nil && (schema.NullWhenAbsent || !k.facts.Builtin)
}

// podOf gives the pod of an object of that kind, or an empty map.
func podOf(object *celast.Node, k kind) *celast.Node {
	if !k.hasPod() {
		return celast.Dyn(emptyMap)
	}
	return object.FindOr(k.facts.PodPath, celast.Dyn(emptyMap))
}

// containersOf gives all the containers of the pod at that path.
func containersOf(object *celast.Node, podPath ...string) *celast.Node {
	return celast.Add(mapped(containerLists, func(list string) *celast.Node {
		return object.Find(podPath...).FindOr([]string{"spec", list}, emptyList)
	})...)
}
