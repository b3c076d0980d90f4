package prove

import (
	"cmp"
	"slices"

	"admitc.dev/admitc/compiler/diag"
	"admitc.dev/admitc/compiler/internal/lists"
	"admitc.dev/admitc/compiler/internal/prove/enumerate"
	"admitc.dev/admitc/compiler/internal/prove/lemma"
	"admitc.dev/admitc/compiler/internal/prove/model"
	"admitc.dev/admitc/compiler/internal/prove/obligation"
	"admitc.dev/admitc/compiler/internal/prove/witness"
)

// solution is a group that enumeration has proved, in any of these orders.
type solution struct {
	*enumerate.Group
	orders [][]*model.Mutation
}

// solve decides each group, and adds the orders that it proves to the graph.
func (p *prover) solve(groups []*enumerate.Group) {
	var solved []solution
	var open []*enumerate.Group
	obstacles, failed := map[*enumerate.Group]string{}, map[string]bool{}
	for _, g := range groups {
		if g.Has(obligation.Guarded) {
			open = append(open, g)
			continue
		}
		if failed[g.Signature()] {
			continue // the same steps, for another kind or list
		}
		var orders [][]*model.Mutation
		if orders, obstacles[g] = g.ProvedOrders(); orders != nil {
			slices.SortStableFunc(orders, p.compareOrders)
			solved = append(solved, solution{g, orders})
			p.assumeGuardsPass(solution{g, orders})
			continue
		}
		failed[g.Signature()], open = g.Recheckable() == nil, append(open, g)
		if failed[g.Signature()] && p.detail == verdictOnly {
			p.diagnostics = append(p.diagnostics, witness.Unproven(g, obstacles[g]))
			return
		}
	}
	tries := model.MaxTrials
	if !p.chooseOrders(solved, &tries) {
		p.refuseForWantOfOrder(solved)
		return
	}
	p.refute(open, obstacles)
}

// chooseOrders finds for each group a proved order such that the graph has no cycle.
func (p *prover) chooseOrders(solved []solution, tries *int) bool {
	if len(solved) == 0 {
		return true
	}
	why := model.Cause{Format: "trying every case of %[3]s shows that one pass is enough with %[1]s before %[2]s", At: solved[0].Chief().At}
	for _, order := range solved[0].orders {
		if *tries--; *tries < 0 {
			return false
		}
		if !p.graph.Allows(order) {
			continue
		}
		var added []int
		for i := 1; i < len(order); i++ {
			if p.graph.Add(order[i-1], order[i], why) {
				added = append(added, i)
			}
		}
		if p.chooseOrders(solved[1:], tries) {
			p.dropGuards(solved[0].Group)
			p.dischargeGroup(solved[0].Group, order, lemma.Discharge{By: "enumeration"})
			for _, o := range solved[0].Kept {
				p.proof.Record(o, p.reopened[o])
			}
			return true
		}
		for _, i := range added {
			p.graph.Remove(order[i-1], order[i])
		}
	}
	return false
}

// dropGuards gives a group the obligations of the guards that it does not need.
func (p *prover) dropGuards(g *enumerate.Group) {
	for _, s := range g.Unguarded {
		s.Guarded = false
		for o, d := range p.proof.Walk {
			if d != nil && d.Guards(s) {
				g.Obligations = append(g.Obligations, o)
			}
		}
	}
}

// dischargeGroup records one discharge, which holds in that order, for all of a group's obligations.
func (p *prover) dischargeGroup(g *enumerate.Group, order []*model.Mutation, d lemma.Discharge) {
	stepOf := func(m *model.Mutation) *model.Step {
		return g.Steps[slices.IndexFunc(g.Steps, func(s *model.Step) bool { return s.Owner() == m })]
	}
	for i := 1; i < len(order); i++ {
		d.Order = append(d.Order, lemma.Edge{First: stepOf(order[i-1]), Second: stepOf(order[i])})
	}
	for _, o := range g.Obligations {
		for _, each := range append(slices.Clip(o.Replaced), o) {
			p.proof.Record(each, &d)
		}
	}
}

// refute looks for a witness against each group that is not proved. One that has none is guarded if it can be.
func (p *prover) refute(groups []*enumerate.Group, obstacles map[*enumerate.Group]string) {
	unproved, refused, ancestors := map[*model.Step]*enumerate.Group{}, map[string]bool{}, map[*enumerate.Group][]*model.Step{}
	for _, g := range groups {
		ancestors[g] = g.Ancestors()
		for _, s := range g.Steps {
			if !g.Has(obligation.Guarded) {
				unproved[s] = g
			}
		}
	}
	slices.SortStableFunc(groups, func(a, b *enumerate.Group) int {
		return len(model.MutationsOf(ancestors[a])) - len(model.MutationsOf(ancestors[b]))
	})
	for _, g := range groups {
		// What reads an unproved group's output cannot be judged yet.
		if refused[g.Signature()] || p.diagnostics.HasErrors() &&
			slices.ContainsFunc(ancestors[g], func(s *model.Step) bool { return unproved[s] != nil && unproved[s] != g }) {
			refused[g.Signature()] = true
			continue
		}
		var d *diag.Diagnostic
		if !g.Has(obligation.Language) { // which the evaluator may not know either
			d = witness.Find(g, ancestors[g], p.graph)
		}
		if d == nil && (g.Has(obligation.Guarded) || p.guard(g)) {
			continue
		}
		if d == nil {
			d = witness.Unproven(g, obstacles[g])
		}
		if p.detail == withFix {
			d.Fix = cmp.Or(p.checkedFix(g, ancestors[g]), d.Fix)
		}
		p.diagnostics, refused[g.Signature()] = append(p.diagnostics, d), true
	}
}

func (p *prover) guard(g *enumerate.Group) bool {
	steps := g.Recheckable()
	if steps == nil || g.WouldDeny(steps) {
		return false
	}
	orders, _ := enumerate.Permutations(g.Mutations(), 1, enumerate.KeepsToAfter)
	p.dischargeGroup(g, orders[0], lemma.Discharge{By: "group-guard", Rechecks: steps})
	return true
}

func (p *prover) refuseForWantOfOrder(solved []solution) {
	merged := &enumerate.Group{}
	for _, each := range lists.Filter(solved, func(each solution) bool { return len(each.orders[0]) > 1 }) {
		if !slices.ContainsFunc(each.orders, p.graph.Allows) {
			merged.Obligations = each.Obligations
			break
		}
		merged.Obligations = append(merged.Obligations, each.Obligations...)
	}
	d := witness.Refusal(merged, diag.Unproven, "no one order of %s suits all the kinds and fields that they write")
	d.Fix = "split the mutations by kind or by field, so that each part can take its own place in the order"
	p.diagnostics = append(p.diagnostics, d)
}
