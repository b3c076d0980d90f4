package prove

import (
	"slices"

	"github.com/google/cel-go/common/operators"

	"admitc.dev/admitc/compiler/celast"
	"admitc.dev/admitc/compiler/kube"
	"admitc.dev/admitc/compiler/runtime/ir"
)

// doubtPositions finds the steps that can tell in which order two mutations
// appended to a list, where nothing but their names decides that.
func (p *prover) doubtPositions(in *pass) {
	for _, s := range in.steps {
		for _, expr := range s.allExprs() {
			if !p.seesPositions(s, expr) {
				continue
			}
			for _, r := range expr.Reads {
				if a, b := p.unorderedAppenders(&read{Read: r, step: s}); a != nil {
					p.doubt(positionRead, parentOf(a.path), a.step, b.step, s)
				}
			}
		}
	}
}

// allExprs returns the step's expressions, with those of its match and Exceptions.
func (s *step) allExprs() []*ir.Expr {
	exprs := append(s.Exprs(), s.rule.Match.When)
	for _, exception := range s.rule.Exceptions {
		exprs = append(exprs, exception.Match.When)
	}
	return filter(exprs, func(expr *ir.Expr) bool { return expr != nil })
}

// unorderedAppenders returns two writes that add different items to a list that is read, in either order.
func (p *prover) unorderedAppenders(r *read) (a, b *write) {
	appenders := filter(r.writers(), func(w *write) bool {
		return w.creates() && finalItems(w.path) != nil && len(w.path) > max(len(w.step.Each), r.shared())
	})
	for i, a := range appenders {
		ahead := p.graph.reachable(a.step.mutation())
		for _, b := range appenders[:i] {
			list := len(a.path) - 1
			switch {
			case a.step.rule == b.step.rule || !sameLists(a.path, b.path) || !overlap(a.path[:list], b.path[:list]) || exclusive(a.step, b.step):
			case covers(a.path, b.path, list) && covers(b.path, a.path, list):
			case !ahead[b.step.mutation().id] && !p.graph.reachable(b.step.mutation())[a.step.mutation().id]:
				return b, a
			}
		}
	}
	return nil, nil
}

// seesPositions reports whether the result may depend on the order of a list's items.
func (p *prover) seesPositions(s *step, expr *ir.Expr) bool {
	within := scope{world: s.pass.world, each: s.Each}
	found := slices.ContainsFunc(s.writes, func(w *write) bool {
		return !w.stub && w.mayWriteList(w.value, w.path, expr) ||
			(w.edit.Op == ir.AddAll || w.edit.Op == ir.Merge) && slices.Contains(w.edit.Value.Exprs(), expr)
	})
	p.parse(expr).Walk(func(n *celast.Node) bool {
		_, isField := n.Field()
		switch {
		case n.Kind == celast.IndexKind && !isField:
			found = found || within.mayBeOrdered(n.Target) && !p.isOwnFirstContainer(s, n)
		case n.IsCall(operators.Equals), n.IsCall(operators.NotEquals):
			found = found || within.mayHoldList(n.Args[0]) && within.mayHoldList(n.Args[1])
		case slices.ContainsFunc(positionalCalls, n.IsCall), len(n.Binds()) == 2:
			found = found || n.Target == nil || within.mayBeOrdered(n.Target)
		case n.IsCall("format") && len(n.Args) == 1:
			found = found || slices.ContainsFunc(n.Args[0].Args, within.mayHoldList) || n.Args[0].Kind != celast.ListKind
		}
		return !found
	})
	return found
}

var positionalCalls = []string{"join", "indexOf", "lastIndexOf", "first", "last", "slice", "isSorted", "sortBy"}

// mayWriteList reports whether the expression's result goes where a list may be.
func (w *write) mayWriteList(value ir.Value, path ir.Path, expr *ir.Expr) bool {
	for name, field := range value.Map {
		if w.mayWriteList(field, path.Join(ir.Segment{Field: name}), expr) {
			return true
		}
	}
	return value.Expr == expr && !isScalarType(w.step.pass.world.typeAt(path)) ||
		slices.ContainsFunc(value.List, func(item ir.Value) bool { return w.mayWriteList(item, path.Join(everyItem), expr) })
}

func isScalarType(t kube.Type) bool {
	return t != kube.Any && t != kube.List && t != kube.Map && t != kube.Object
}

// mayBeOrdered reports whether the value may be a list with items in the object's order.
func (s scope) mayBeOrdered(n *celast.Node) bool {
	if at, ok := s.lookup(n); ok {
		return at.root == ir.VarObject && (s.typeOf(at) == kube.List || s.typeOf(at) == kube.Any)
	}
	if n.IsCall("map") || n.IsCall("filter") {
		return s.mayBeOrdered(n.Target)
	}
	return n.Kind != celast.LiteralKind && n.Kind != celast.ListKind && n.Kind != celast.MapKind && !n.IsCall("split")
}

// mayHoldList reports whether the value may be, or hold, a list of two items or more.
func (s scope) mayHoldList(n *celast.Node) bool {
	if at, ok := s.lookup(n); ok {
		return !isScalarType(s.typeOf(at))
	}
	switch n.Kind {
	case celast.LiteralKind:
		return false
	case celast.ListKind:
		return len(n.Args) > 1 || slices.ContainsFunc(n.Args, s.mayHoldList)
	}
	return !n.IsCall("size")
}

// isOwnFirstContainer accepts containers[0]: a valid Pod brings one, so none that is appended comes first.
func (p *prover) isOwnFirstContainer(s *step, index *celast.Node) bool {
	world := s.pass.world
	list := ir.Fields(world.kind.PodPath...).Join(ir.Fields("spec", "containers")...)
	at, ok := scope{world: world, each: s.Each}.lookup(index.Target)
	if !ok || world.kind.PodPath == nil || index.Args[0].Value != int64(0) || !sameLists(at.path, list) ||
		slices.ContainsFunc(s.pass.writes.overlapping(list), func(w *write) bool {
			return w.resets() && len(w.path) <= len(list) || w.verb == removes && len(w.path) == len(list)+1
		}) {
		return false
	}
	if len(s.pass.appenders(list)) > 1 {
		p.assume("a request has a container of its own, which is the first that %s sees", s.name())
	}
	return true
}
