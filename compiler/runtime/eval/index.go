package eval

import (
	"maps"
	"slices"
	"strings"

	"admitc.dev/admitc/compiler/runtime/ir"
)

// index finds the rules that may apply to a request, so that the others cost it
// nothing. It files the position of each under what tells it apart best: the
// namespaces it names, else a label it asks for, else its kind alone.
type index struct {
	byPlace map[bucket][]int
	byLabel map[label][]int
	// unstable has the keys of the labels that mutations write, or Any.
	unstable map[string]bool
}

type (
	bucket struct{ kind, namespace string }
	label  struct{ key, value string }
)

// noNamespace files rules for cluster-scoped objects, which may match whatever
// namespaces a rule names.
const noNamespace = ""

// newIndex takes the mutations that can change an object between the look-up and a match.
func newIndex(mutations []ir.Mutation) index {
	x := index{byPlace: map[bucket][]int{}, byLabel: map[label][]int{}, unstable: map[string]bool{}}
	for _, mutation := range mutations {
		for _, rule := range mutation.Rules {
			for _, step := range slices.Concat(rule.Create, rule.Update) {
				for _, path := range step.Writes() {
					x.noteWrite(path)
				}
			}
		}
	}
	return x
}

var labelsPath = ir.Fields("metadata", "labels")

func (x index) noteWrite(path ir.Path) {
	switch {
	case !path.Overlaps(labelsPath):
	case len(path) > len(labelsPath):
		x.unstable[path[len(labelsPath)].Field] = true
	default:
		x.unstable[ir.Any] = true
	}
}

func (x index) add(position int, kind ir.Kind, match *ir.Match) {
	namespaces := []ir.Glob{ir.Any}
	isPattern := func(glob ir.Glob) bool { return strings.Contains(string(glob), ir.Any) }
	if len(match.Namespaces) > 0 && !slices.ContainsFunc(match.Namespaces, isPattern) {
		namespaces = append(slices.Clone(match.Namespaces), noNamespace)
	} else if needed, ok := x.stableLabel(match); ok {
		x.byLabel[needed] = append(x.byLabel[needed], position)
		return
	}
	for _, namespace := range namespaces {
		key := bucket{kind.Kind, string(namespace)}
		x.byPlace[key] = append(x.byPlace[key], position)
	}
}

func (x index) stableLabel(match *ir.Match) (label, bool) {
	if match.LabelSelector != nil && !x.unstable[ir.Any] {
		for _, key := range slices.Sorted(maps.Keys(match.LabelSelector.MatchLabels)) {
			if !x.unstable[key] {
				return label{key, match.LabelSelector.MatchLabels[key]}, true
			}
		}
	}
	return label{}, false
}

// find returns the candidates in ascending order.
func (x index) find(request *Request) []int {
	namespace := noNamespace
	if request.namespaced() {
		namespace = request.Namespace
	}
	kind := request.Kind.Kind
	found := slices.Concat(x.byPlace[bucket{kind, namespace}], x.byPlace[bucket{kind, ir.Any}],
		x.byPlace[bucket{ir.Any, namespace}], x.byPlace[bucket{ir.Any, ir.Any}])
	for _, object := range []map[string]any{request.Object, request.OldObject} {
		for key, value := range subjectOf(object).labels {
			text, _ := value.(string)
			found = append(found, x.byLabel[label{key, text}]...)
		}
	}
	slices.Sort(found)
	return slices.Compact(found)
}
