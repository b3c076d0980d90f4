package mutating

import (
	"slices"
	"strings"

	"admitc.dev/admitc/compiler/celast"
	"admitc.dev/admitc/compiler/kube"
	"admitc.dev/admitc/compiler/runtime/ir"
	"admitc.dev/admitc/lower/internal/celgen"
)

// dropPresenceTests takes out the tests for maps that every object of the kind has, so that
// object.?spec.?template.orValue({}) becomes object.spec.template.
func (t *target) dropPresenceTests(root *node) *node {
	return celast.Rewrite(root, func(n *node, bound celast.Bound) *node {
		if n.Target == nil || bound.Has(ir.VarObject) || bound.Has(ir.VarOldObject) {
			return nil
		}
		operand, _ := t.presentMap(n.Target)
		switch {
		case operand != nil && n.IsCall("orValue"):
			return operand
		case operand != nil && n.IsCall("hasValue"):
			return celgen.True
		case operand != nil && n.Optional:
			selection := *n
			selection.Target = operand
			return &selection
		case n.IsCall("hasValue") && n.Target.Kind == celast.SelectKind && n.Target.Optional:
			if parent, _ := t.presentMap(n.Target.Target); parent != nil {
				return parent.Has(n.Target.Name)
			}
		}
		return nil
	})
}

// presentMap returns a plain selection of what the node reads, and its path, if that is a map which is always there.
func (t *target) presentMap(n *node) (*node, []string) {
	switch {
	case n.IsIdent(ir.VarObject), n.IsIdent(ir.VarOldObject) && t.operation == ir.Update:
		return n, nil
	case n.IsCall("orValue") && n.Target != nil:
		return t.presentMap(n.Target)
	case n.Kind == celast.SelectKind:
		if parent, fields := t.presentMap(n.Target); parent != nil {
			if fields = append(fields, n.Name); t.alwaysPresent(fields) {
				return parent.Select(n.Name), fields
			}
		}
	}
	return nil, nil
}

// alwaysPresent reports whether every object of the kind has a map there.
func (t *target) alwaysPresent(fields []string) bool {
	if t.skeleton == nil {
		t.skeleton = map[string]any{"metadata": map[string]any{}}
		if t.typed() {
			_ = t.facts.Default(t.skeleton) // an empty object has no value of a wrong type
		}
	}
	// Only the way to a pod is taken on trust. A default elsewhere may depend on other fields.
	topOfPod := isPrefix(t.facts.PodPath, fields) && len(fields) == len(t.facts.PodPath)+1
	if len(fields) != 1 && !isPrefix(fields, t.facts.PodPath) && !topOfPod {
		return false
	}
	found := t.skeleton
	for _, field := range fields {
		found, _ = found[field].(map[string]any)
	}
	return found != nil
}

// alwaysHas is alwaysPresent that also knows the maps which the server fills in, in a pod's spec and its containers.
func (t *target) alwaysHas(c cell) bool {
	if !c.isColumn && t.alwaysPresent(c.outer) {
		return true
	}
	podSpec, path := append(slices.Clone(t.facts.PodPath), "spec"), c.path().Pattern()
	if !t.typed() || t.facts.PodPath == nil || !t.alwaysPresent(podSpec) || len(c.outer) != len(podSpec)+1 || !isPrefix(podSpec, c.outer) {
		return false
	}
	if c.isColumn {
		return strings.HasSuffix(strings.ToLower(c.outer[len(podSpec)]), regularList) && slices.Equal(c.inner, []string{"resources"})
	}
	schema := t.facts.Schema.At(path)
	return schema != nil && schema.Default != nil
}

// neverNull reports whether the server leaves the field out where it has no value, so that a test for null is needless.
func (t *target) neverNull(path ir.Path) bool {
	schema := t.facts.Schema.At(path.Pattern())
	return t.typed() && schema != nil && schema.Type != kube.Any && !schema.NullWhenAbsent &&
		!slices.Contains([]string{kube.FormatTime, kube.FormatMicroTime, kube.FormatBytes}, schema.Format)
}

// place is where an expression finds a value that may be absent.
type place struct {
	from   *node
	fields []string
	// neverNull says that the last field is missing where it is absent.
	neverNull bool
}

// value is null where the place is absent.
func (p place) value() *node { return celgen.Get(p.from, p.fields...) }

// known is the value of a place that is present.
func (p place) known() *node { return p.from.Select(p.fields...) }

func (p place) present() *node {
	if p.neverNull {
		return p.from.Has(p.fields...)
	}
	return celgen.Present(p.value())
}

func (p place) absent() *node { return celast.Not(p.present()) }

// items takes an absent list for an empty one.
func (p place) items() *node {
	if p.neverNull {
		return p.from.FindOr(p.fields, celgen.EmptyList)
	}
	return itemsOf(p.value())
}
