package eval

import (
	"slices"
	"strings"

	"admitc.dev/admitc/compiler/runtime/ir"
)

// index finds the rules that may apply to a request, so that the others cost it
// nothing. It holds their positions.
type index map[bucket][]int

type bucket struct{ kind, namespace string }

// noNamespace files rules for cluster-scoped objects, which may match whatever
// namespaces a rule names.
const noNamespace = ""

func (x index) add(position int, kind ir.Kind, match *ir.Match) {
	namespaces := []ir.Glob{ir.Any}
	isPattern := func(glob ir.Glob) bool { return strings.Contains(string(glob), ir.Any) }
	if len(match.Namespaces) > 0 && !slices.ContainsFunc(match.Namespaces, isPattern) {
		namespaces = append(slices.Clone(match.Namespaces), noNamespace)
	}
	for _, namespace := range namespaces {
		key := bucket{kind.Kind, string(namespace)}
		x[key] = append(x[key], position)
	}
}

// find returns the candidates in ascending order.
func (x index) find(request *Request) []int {
	namespace := noNamespace
	if request.namespaced() {
		namespace = request.Namespace
	}
	kind := request.Kind.Kind
	found := slices.Concat(x[bucket{kind, namespace}], x[bucket{kind, ir.Any}],
		x[bucket{ir.Any, namespace}], x[bucket{ir.Any, ir.Any}])
	slices.Sort(found)
	return slices.Compact(found)
}
