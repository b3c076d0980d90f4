package model

import (
	"maps"
	"slices"

	"github.com/google/cel-go/common/operators"

	"admitc.dev/admitc/compiler/celast"
	"admitc.dev/admitc/compiler/effects"
	"admitc.dev/admitc/compiler/internal/lists"
	"admitc.dev/admitc/compiler/internal/prove/condition"
	"admitc.dev/admitc/compiler/internal/prove/place"
	"admitc.dev/admitc/compiler/internal/prove/sample"
	"admitc.dev/admitc/compiler/kube"
	"admitc.dev/admitc/compiler/runtime/ir"
)

// computedParts yields each computed part of the value that is written, with its place.
func (w *Write) computedParts(yield func(ir.Path, ir.Value) bool) {
	var visit func(path ir.Path, value ir.Value) bool
	visit = func(path ir.Path, value ir.Value) bool {
		if value.IsOpaque() {
			return yield(path, value)
		}
		return lists.All(slices.Sorted(maps.Keys(value.Map)), func(name string) bool { return visit(path.Join(ir.Segment{Field: name}), value.Map[name]) }) &&
			lists.All(value.List, func(item ir.Value) bool { return visit(path.Join(effects.EveryItem), item) })
	}
	if w.Creates() {
		visit(w.Path, w.Value)
	}
}

// hasUnstoredParts reports whether the server may drop or respell something inside a value.
func hasUnstoredParts(schema *kube.Schema) bool {
	if schema == nil {
		return false
	}
	// Only built-in kinds drop zeros, and their schemas may hold themselves; each struct has such a field.
	return slices.ContainsFunc(slices.AppendSeq([]*kube.Schema{schema.Elem}, maps.Values(schema.Fields)), func(part *kube.Schema) bool {
		return part != nil && (part.OmitZero || part.Type == kube.Quantity)
	}) || hasUnstoredParts(schema.Elem)
}

// IsComputedAsStored reports whether the change lies in computed parts that the server is sure to
// store as they are: constants in stored form, or copies of a place that the server has treated alike.
func (f ServerFlow) IsComputedAsStored() bool {
	s, found := f.Cause.Step, false
	for path, part := range f.Cause.computedParts {
		if len(path) > len(f.Path) || !path.Overlaps(f.Path) {
			continue
		}
		if s.KindScope().DropsZero(path) && s.MayBeZero(part) || !lists.All(s.results(part), func(r result) bool { return s.isStoredAt(path, r) }) {
			return false
		}
		found = true
	}
	return found
}

// storedAlike reports whether the server drops and respells the same parts of values of the two schemas.
func storedAlike(a, b *kube.Schema, depth int) bool {
	if a == b || a == nil || b == nil || depth == 0 {
		return a == b
	}
	isAlike := func(x, y *kube.Schema) bool {
		return storedAlike(x, y, depth-1) && (x == nil || x.OmitZero == y.OmitZero)
	}
	return a.Type == b.Type && isAlike(a.Elem, b.Elem) && maps.EqualFunc(a.Fields, b.Fields, isAlike)
}

func (s *Step) isStoredAt(target ir.Path, r result) bool {
	ks := s.KindScope()
	if r.constant != nil {
		stored, err := ks.SchemaAt(target).Normalize(ir.Clone(r.constant))
		return err == nil && sample.IsScalar(r.constant) && ir.Equal(stored, r.constant)
	}
	if r.copied == nil || r.copied.Root != ir.VarObject || ks.TypeAt(r.copied.Path) != ks.TypeAt(target) || len(s.Meeting(r.copied.Path, false)) > 0 {
		return false
	}
	const deepest = 12 // some schemas hold themselves
	source := r.copied.Path
	return storedAlike(ks.SchemaAt(source), ks.SchemaAt(target), deepest) && lists.All(ks.ServerWritesWithin(target), func(written *ServerWrite) bool {
		return len(written.At) > len(target) && slices.ContainsFunc(ks.ServerWritesAt(source), func(other *ServerWrite) bool {
			return len(other.At) > len(source) && slices.Equal(other.Path[len(source):], written.Path[len(target):]) && ir.Equal(other.Value, written.Value)
		})
	})
}

// MayDropWhatIsRead reports whether the very place that is read may hold a computed zero, which the server drops.
func (f ServerFlow) MayDropWhatIsRead() bool {
	path := f.Read.Path
	return len(path) >= len(f.Path) && f.Read.Step.KindScope().DropsZero(path) && (len(path) > len(f.Path) || f.Cause.Step.MayBeZero(*f.Computed))
}

// IsWhole reports whether the read takes in more than one scalar that the server may drop or respell.
func (f ServerFlow) IsWhole() bool {
	r := f.Read
	return !r.Shallow && (len(r.Path) < len(f.Path) || hasUnstoredParts(r.Step.KindScope().SchemaAt(r.Path)))
}

// isRequiredToExist reports whether the step acts only where the place that is read has a value.
func (r *Read) isRequiredToExist() bool {
	return r.Expr != nil && (r.Use == effects.ForCondition || r.Use == effects.ForMatch) &&
		slices.ContainsFunc(r.Step.certainFacts(), func(f condition.Fact) bool {
			return f.Root == ir.VarObject && f.Local == r.Local && f.Values == nil && place.SameLists(f.Path, r.Path) && !f.Holds(nil) &&
				(f.Local || place.FirstItem(f.Path) == 0)
		})
}

// TakesAbsentForZero reports whether, without the place, the expression does as for a zero there, or fails.
func (r *Read) TakesAbsentForZero() bool {
	return r.isRequiredToExist() || r.everyUse(func(use []*celast.Node) bool {
		field, parent := use[0], use[1]
		if parent.IsCall("orValue") && parent.Target == field {
			fallback, isConstant := condition.Constant(parent.Args[0])
			return isConstant && sample.IsZero(fallback)
		}
		return !isOptional(field) && !parent.IsCall(operators.Has)
	})
}

// EmptyFallback returns the empty map or list that the expression always has in place of a missing one, or nil.
func (r *Read) EmptyFallback() (fallback any) {
	isEmpty := len(r.Path) > 0 && r.everyUse(func(use []*celast.Node) bool {
		if !use[1].IsCall("orValue") || use[1].Target != use[0] {
			return false
		}
		constant, isConstant := condition.Constant(use[1].Args[0])
		_, isList := constant.([]any)
		fallback = constant
		return isConstant && sample.IsZero(fallback) && !sample.IsScalar(fallback) && isList == (r.Step.KindScope().TypeAt(r.Path) == kube.List)
	})
	if !isEmpty {
		return nil
	}
	return fallback
}

func isOptional(n *celast.Node) bool {
	_, isField := n.Field()
	return isField && (n.Optional || isOptional(n.Target))
}

// IgnoresSpelling reports whether the expression only parses the quantity, or copies it to another.
func (r *Read) IgnoresSpelling() bool {
	return r.Shallow || r.everyUse(func(use []*celast.Node) bool {
		for i, parent := range use[1 : len(use)-1] {
			switch {
			case parent.IsCall("quantity"), parent.IsCall("isQuantity"), parent.IsCall(operators.Has), parent.IsCall("hasValue"):
				return true
			case parent.IsCall("dyn"), parent.IsCall("orValue"), parent.IsCall("string"), parent.IsCall(operators.Conditional) && parent.Args[0] != use[i]:
			default:
				return false
			}
		}
		return r.Use == effects.ForValue && lists.All(r.Step.AllWrites, func(w *Write) bool { return w.holdsOnlyAsQuantity(r.Expr) })
	})
}

func (w *Write) holdsOnlyAsQuantity(expr *ir.Expr) bool {
	for path, part := range w.computedParts {
		if slices.Contains(part.Exprs(), expr) && w.Step.KindScope().TypeAt(path) != kube.Quantity {
			return false
		}
	}
	return true
}

// everyUse looks at each selection of a field that has the name of the one that is read. It is given
// the selection and what lies around it, from the inside out, with an empty node last. It fails
// if there is none, since the field is then reached in some other way.
func (r *Read) everyUse(accepts func(use []*celast.Node) bool) bool {
	if r.Expr == nil {
		return false
	}
	var uses [][]*celast.Node
	var visit func(n *celast.Node, around []*celast.Node)
	visit = func(n *celast.Node, around []*celast.Node) {
		around = append([]*celast.Node{n}, around...)
		if name, isField := n.Field(); isField && name == r.Path[len(r.Path)-1].Field {
			uses = append(uses, around)
		}
		for _, part := range append(slices.Clip(n.Args), n.Target) {
			if part != nil {
				visit(part, around)
			}
		}
	}
	visit(condition.SyntaxOf(r.Expr), []*celast.Node{{}})
	return len(uses) > 0 && lists.All(uses, accepts)
}
