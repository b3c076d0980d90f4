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
func (d *definitions) dropPresenceTests(root *node) *node {
	return celast.Rewrite(root, func(n *node, bound celast.Bound) *node {
		if n.Target == nil || bound.Has(ir.VarObject) || bound.Has(ir.VarOldObject) {
			return nil
		}
		switch operand, _ := d.of.presentMap(n.Target, d.isObject); {
		case operand == nil:
		case n.IsCall("orValue"):
			return operand
		case n.IsCall("hasValue"):
			return celgen.True
		case n.Optional:
			return withTarget(n, operand)
		}
		return nil
	})
}

// useHas writes has(object.spec.a) for object.spec.?a.hasValue().
func (d *definitions) useHas(root *node) *node {
	return celast.Rewrite(root, func(n *node, bound celast.Bound) *node {
		if n.IsCall("hasValue") && n.Target != nil && n.Target.Kind == celast.SelectKind && n.Target.Optional && !bound.Has(ir.VarObject) && !bound.Has(ir.VarOldObject) {
			if parent, _ := d.of.presentMap(n.Target.Target, d.isObject); parent != nil {
				return parent.Has(n.Target.Name)
			}
		}
		return nil
	})
}

// isObject reports whether the node is a version of the object.
func (d *definitions) isObject(n *node) bool {
	return d.of.isObject(n) || celgen.IsVariable(n) && d.outputs[n.Name] != nil
}

func (t *target) isObject(n *node) bool {
	return n.IsIdent(ir.VarObject) || n.IsIdent(ir.VarOldObject) && t.operation == ir.Update
}

// presentMap returns a plain selection of what the node reads, and its path, if that is a map which is always there.
func (t *target) presentMap(n *node, isObject func(*node) bool) (*node, []string) {
	switch {
	case isObject(n):
		return n, nil
	case n.IsCall("orValue") && n.Target != nil:
		return t.presentMap(n.Target, isObject)
	case n.Kind == celast.SelectKind:
		if parent, fields := t.presentMap(n.Target, isObject); parent != nil {
			if fields = append(fields, n.Name); t.keeps(fields) {
				return parent.Select(n.Name), fields
			}
		}
	}
	return nil, nil
}

// keeps reports whether a map is always present, and no step can take it away.
func (t *target) keeps(fields []string) bool {
	if !t.alwaysPresent(fields) {
		return false
	}
	around, same, _ := t.written().find(ir.Fields(fields...))
	return around+same == 0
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
func (p place) items() *node { return p.or(celgen.EmptyList) }

// or gives an empty list or map where the place is absent.
func (p place) or(empty *node) *node {
	if p.neverNull || p.from == celgen.Object && len(p.fields) == 0 {
		return p.from.FindOr(p.fields, empty)
	}
	return orEmpty(p.value(), empty)
}
