package model

import (
	"slices"

	"github.com/google/cel-go/common/operators"

	"admitc.dev/admitc/compiler/celast"
	"admitc.dev/admitc/compiler/effects"
	"admitc.dev/admitc/compiler/internal/lists"
	"admitc.dev/admitc/compiler/internal/prove/condition"
	"admitc.dev/admitc/compiler/internal/prove/place"
	"admitc.dev/admitc/compiler/internal/prove/sample"
	"admitc.dev/admitc/compiler/runtime/ir"
)

// MayEnable reports whether the write may, through the read, make a step act where it did not, or write something else.
func (w *Write) MayEnable(r *Read) bool {
	s := r.Step
	switch {
	case r.Item > 0:
		return w.mayBringIntoSelector(r)
	case r.Use == effects.ForMatch:
		exceptions := effects.MatchReads(s.KindScope().Name, ir.Match{Names: s.Rule.Match.Names}, s.Rule.ApplicableExceptions()...)
		return slices.ContainsFunc(exceptions, func(other effects.Read) bool { return other.Root == ir.VarObject && other.Path.Overlaps(w.Path) }) ||
			slices.ContainsFunc(s.Rule.labels, w.mayEstablish) || r.Expr != nil && w.mayTurn(r.scope(), condition.SyntaxOf(r.Expr), true)
	case r.Use == effects.ForCondition && r.Expr != nil && !r.isOfExcuse():
		return w.mayTurn(r.scope(), condition.SyntaxOf(r.Expr), true)
	}
	return true
}

func (r *Read) isOfExcuse() bool {
	return slices.ContainsFunc(r.Step.Excuses, func(e ir.Excuse) bool { return e.Items.Source == r.Expr.Source })
}

// mayBringIntoSelector is MayEnable for the key of a selector. A step that would add the item is enabled by its loss.
func (w *Write) mayBringIntoSelector(r *Read) bool {
	isWalked := r.Use == effects.ForCondition || r.Use == effects.ForKey && lists.All(r.Step.AllWrites, func(own *Write) bool { return own.Edit.Op == ir.Remove })
	if !isWalked || len(w.Path) <= r.Item || place.FirstItem(w.Path[r.Item:]) > 0 || !w.Creates() || w.MayVanish() || !sample.IsScalar(w.Value.Const) {
		return true
	}
	field := w.Path[r.Item:].Pattern()
	return !slices.ContainsFunc(r.Path[r.Item-1].Items.Where, func(key ir.Key) bool {
		return len(key.Field) <= len(field) && slices.Equal(key.Field, field[:len(key.Field)]) &&
			lists.All(key.Spellings(), func(wanted ir.Value) bool {
				return wanted.IsConst() && !ir.Equal(wanted.Part(field[len(key.Field):]...).Const, w.Value.Const)
			})
	})
}

// mayTurn reports whether the write may give a condition that outcome where it had the other.
func (w *Write) mayTurn(within condition.Scope, n *celast.Node, outcome bool) bool {
	switch t, isTest := within.Test(n); {
	case !within.Mentions(n, w.Path):
		return false
	case isTest:
		return w.mayEstablish(condition.NewFact(t, outcome))
	case n.IsCall(operators.LogicalNot):
		return w.mayTurn(within, n.Args[0], !outcome)
	case n.IsCall(operators.LogicalAnd), n.IsCall(operators.LogicalOr):
		return slices.ContainsFunc(n.Args, func(term *celast.Node) bool { return w.mayTurn(within, term, outcome) })
	case outcome && (n.IsCall(operators.Equals) || n.IsCall(operators.In)) && within.IsList(n.Args[0], place.ParentOf(w.Path)):
		wanted := n.Args[1:]
		if n.IsCall(operators.In) && n.Args[1].Kind == celast.ListKind {
			wanted = n.Args[1].Args
		}
		return n.IsCall(operators.In) && n.Args[1].Kind != celast.ListKind || slices.ContainsFunc(wanted, w.mayLeaveList)
	case (n.IsCall("exists") || n.IsCall("all")) && len(n.Args) == 2 && n.Binds() != nil:
		return w.mayTurnQuantifier(within, n, outcome)
	}
	return true
}

// mayLeaveList reports whether the write of an item can have changed its list into that one.
func (w *Write) mayLeaveList(list *celast.Node) bool {
	constant, _ := condition.Constant(list)
	items, _ := constant.([]any)
	if len(items) == 0 || !ByWholeItem(w.Path) || w.Restores() || w.Edit.First {
		return true
	}
	switch item := place.FinalItems(w.Path).Where[0].Value.Const; {
	case !sample.IsScalar(item):
	case w.Verb == effects.Removes:
		return !slices.Contains(items, item)
	case w.Verb == effects.Fills:
		return items[len(items)-1] == item
	}
	return true
}

func (w *Write) mayEstablish(f condition.Fact) bool {
	switch depth := len(w.Path); {
	case f.Root != ir.VarObject || !f.Path.Overlaps(w.Path):
		return false
	case w.Verb == effects.Removes && depth <= len(f.Path):
		return f.Holds(nil)
	case w.Edit.Op == ir.Restore || w.Verb == effects.Rewrites || depth <= f.ItemDepth:
		return true // the last may bring an item that is new to the step
	case depth > len(f.Path):
		return f.Values != nil || w.WritesKeyOf(f.Path) || w.Creates() && f.Holds(true)
	case depth == len(f.Path) && f.Values == nil:
		return f.Holds(true) || w.Verb == effects.Sets && place.FinalItems(w.Path) != nil
	}
	rest := f.Path[len(w.Path):]
	items := place.FinalItems(rest)
	if items != nil {
		rest = place.ParentOf(rest)
	}
	switch part := w.Value.Part(rest.Pattern()...); {
	case !w.Value.IsConst() || place.FirstItem(rest) > 0:
		return true
	case items != nil:
		return f.Holds(nil) || slices.ContainsFunc(part.Items(), func(item ir.Value) bool { return place.MaySelect(items, item) })
	default:
		return f.Holds(part.Const)
	}
}

// mayTurnQuantifier is mayTurn for exists and all. One item can turn exists true, and all false.
// The other way round, an item must go or change.
func (w *Write) mayTurnQuantifier(within condition.Scope, n *celast.Node, outcome bool) bool {
	at, isPlace := within.Lookup(n.Target)
	name, body := n.Args[0].Name, n.Args[1]
	if !isPlace || at.Fallback != nil && !sample.IsZero(at.Fallback) || body.Uses(ir.VarItem, ir.VarParent) || within.Mentions(body, w.Path) {
		return true
	}
	depth, oneIsEnough := len(at.Path)+1, n.IsCall("exists") == outcome
	body = celast.Substitute(body, map[string]*celast.Node{name: celast.Ident(ir.VarItem)})
	switch {
	case w.Verb == effects.Removes && len(w.Path) <= depth:
		return !oneIsEnough
	case len(w.Path) < depth:
		return true
	case w.Path[depth-1].Items == nil: // a map, of which only the keys are seen
		return oneIsEnough || w.Edit.Op == ir.Restore
	case len(w.Path) > depth:
		return w.mayTurn(condition.Scope{Of: within.Of, Each: at.Path.Join(effects.EveryItem)}, body, outcome)
	case w.Verb == effects.Fills && !oneIsEnough:
		return false
	}
	if !outcome {
		body = celast.Not(body)
	}
	return !w.Value.IsConst() || !condition.UsesOnly(body, ir.VarItem) || !w.Step.KindScope().isFalseFor(body, w.Value.Const)
}
