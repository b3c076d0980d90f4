package check

import (
	"slices"

	"github.com/google/cel-go/common/operators"

	"admitc.dev/admitc/compiler/celast"
	"admitc.dev/admitc/compiler/diag"
	"admitc.dev/admitc/compiler/internal/celflow"
	"admitc.dev/admitc/compiler/kube"
	"admitc.dev/admitc/compiler/runtime/ir"
)

// lint warns about what compiles, but can fail on a valid object.
func (s *exprContext) lint(v *kindEnv, facts *celflow.Facts) {
	if s.untyped {
		return
	}
	for _, access := range facts.Accesses {
		field := access.Parent.Field(access.Field)
		name := field.String()
		holder, own := s.asOwn(v, access)
		if access.Node.Origin.Source == nil || facts.Guarded[name] || v.present[name] || !holder.mayLack(own) {
			continue
		}
		s.unguarded = append(s.unguarded, unguardedRead{access.Node, name, holder.kind})
		return // the first is the one that fails
	}
}

// unguardedRead is a read that fails where its field is absent.
type unguardedRead struct {
	node  *celast.Node
	field string
	kind  kind
}

func (s *source) warnOfUnguardedReads() {
	for _, read := range s.unguarded {
		if s.faults[read.node] != "" {
			continue // it has an error of its own
		}
		warning := s.Warnf(diag.CEL, position(read.node), "%s may be absent in a %s, and then this expression fails", read.field, read.kind)
		warning.Names, warning.Fix = []string{s.name}, "test it with has(), or write .?field.orValue(…)"
	}
}

// Validation or the server provides these, though no schema requires them.
var providedFields = []string{"apiVersion", "kind", "metadata", "spec", "template", "jobTemplate", "image"}

func (v *kindEnv) mayLack(access celflow.Access) bool {
	parent, schema := access.Parent, access.Parent.Schema.Field(access.Field)
	path := parent.Field(access.Field).Path.Pattern()
	switch {
	case schema == nil:
		return true
	case parent.Schema.Type == kube.Any, schema.Default != nil, slices.Contains(parent.Schema.Required, access.Field):
		return false
	case parent.Schema.Type == kube.Object && slices.Contains(providedFields, access.Field):
		return false
	case len(path) == 2 && path[0] == "metadata" && (path[1] == "name" || path[1] == "namespace"):
		return false
	case parent.Root == ir.VarNamespace:
		return !slices.Equal(path, kube.Path{"metadata", "labels"}) && access.Field != "kubernetes.io/metadata.name"
	case parent.Root == ir.VarRequest:
		return true
	}
	return !v.kind.alwaysDefaulted(path)
}

// alwaysDefaulted reports whether the server fills the field in wherever its parent exists.
func (k kind) alwaysDefaulted(path kube.Path) bool {
	return slices.ContainsFunc(k.facts.ServerWrites(), func(w kube.ServerWrite) bool { return w.Always && slices.Equal(w.Path, path) })
}

// holdsLabelValues reports whether the entries of the map at path are label values.
func holdsLabelValues(path ir.Path) bool {
	last := len(path) - 1
	return last >= 0 && (path[last].Field == "matchLabels" || path[last].Field == "nodeSelector" ||
		(last > 0 && path[last].Field == "labels" && path[last-1].Field == "metadata"))
}

// givesLabelValue reports whether the expression is sure to give a valid label value.
func givesLabelValue(node *celast.Node, scope celflow.Scope) bool {
	switch {
	case node.IsCall(ir.FuncLabelValue), node.Kind == celast.LiteralKind:
		return true
	case node.IsCall(operators.Conditional):
		return givesLabelValue(node.Args[1], scope) && givesLabelValue(node.Args[2], scope)
	case node.IsCall("orValue") && len(node.Args) == 1:
		return givesLabelValue(node.Target, scope) && givesLabelValue(node.Args[0], scope)
	case node.Kind == celast.CallKind:
		return false
	}
	places := celflow.Analyze(node, scope).Result.Places
	return len(places) > 0 && !slices.ContainsFunc(places, func(p celflow.Place) bool {
		namespaceName := slices.Contains([]string{"request.namespace", "object.metadata.namespace", "namespaceObject.metadata.name"}, p.String())
		return !namespaceName && (len(p.Path) == 0 || !holdsLabelValues(p.Path[:len(p.Path)-1]))
	})
}

// isCustomSpec reports the spec of a custom kind, which is usually there but which nothing requires.
func isCustomSpec(place celflow.Place, k kind) bool {
	return !k.facts.Builtin && !within(place.Path, "metadata") && len(place.Path) > 0 && place.Path[0].Field == "spec"
}
