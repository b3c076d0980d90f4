package prove

import (
	"fmt"
	"slices"
	"strings"

	"admitc.dev/admitc/compiler/internal/check"
	"admitc.dev/admitc/compiler/internal/prove/enumerate"
	"admitc.dev/admitc/compiler/internal/prove/model"
	"admitc.dev/admitc/compiler/internal/prove/obligation"
	"admitc.dev/admitc/compiler/runtime/ir"
	"admitc.dev/admitc/compiler/spec"
)

// mostAdvised bounds the mutations that are proved again for the sake of a fix.
const mostAdvised = 24

// checkedFix returns a change of order with which the group's mutations, and those that they
// depend on, are proved. It returns "" if it finds none.
func (p *prover) checkedFix(g *enumerate.Group, ancestors []*model.Step) string {
	involved, chief := model.MutationsOf(ancestors), g.Chief()
	if len(involved) > mostAdvised {
		return ""
	}
	parties := g.Parties()
	if len(parties) == 1 {
		return p.swapFix(chief, involved)
	}
	reversed := slices.Clone(parties)
	slices.Reverse(reversed)
	var fixes []string
	for _, chain := range [][]*model.Mutation{parties, reversed} {
		if fix := p.afterFix(chain, involved); fix != "" {
			fixes = append(fixes, fix)
		}
	}
	if fixes == nil {
		return ""
	}
	return fmt.Sprintf("%s. That compiles, and the one that runs last decides %s: check that this is what you mean",
		strings.Join(fixes, "; or "), chief.At)
}

// afterFix tries the mutations of the chain in its order, dropping any after that goes against it.
func (p *prover) afterFix(chain, involved []*model.Mutation) string {
	var changes []string
	proves := p.provesWith(involved, func(m *check.Mutation) {
		place := slices.IndexFunc(chain, func(each *model.Mutation) bool { return each.Name == m.Name })
		if place < 0 {
			return
		}
		m.After = slices.DeleteFunc(m.After, func(name spec.Text) bool {
			isLater := slices.Contains(model.NamesOf(chain[place:]), name.Value)
			if isLater {
				changes = append(changes, fmt.Sprintf("take %s out of the after of %s", name.Value, m.Name))
			}
			return isLater
		})
		if place > 0 && !chain[place].IsAfter(chain[place-1]) {
			m.After = append(m.After, spec.Text{Value: chain[place-1].Name})
			changes = append(changes, fmt.Sprintf("add after: [%s] to %s", chain[place-1].Name, m.Name))
		}
	})
	if !proves {
		return ""
	}
	return strings.Join(changes, " and ")
}

// swapFix tries the later of two steps of one mutation before the earlier.
func (p *prover) swapFix(o *obligation.Obligation, involved []*model.Mutation) string {
	a, b := o.Steps[0], o.Steps[len(o.Steps)-1]
	earlier, later := min(a.Index, b.Index), max(a.Index, b.Index)
	place := func(s ir.Step) int {
		if s.Index == later {
			return 2*earlier - 1
		}
		return 2 * s.Index
	}
	moved := func(steps []ir.Step) []ir.Step {
		return slices.SortedStableFunc(slices.Values(steps), func(x, y ir.Step) int { return place(x) - place(y) })
	}
	if earlier == later || !p.provesWith(involved, func(m *check.Mutation) {
		for i := 0; i < len(m.Rules) && m.Name == a.Name(); i++ {
			m.Rules[i].Create, m.Rules[i].Update = moved(m.Rules[i].Create), moved(m.Rules[i].Update)
		}
	}) {
		return ""
	}
	return fmt.Sprintf("move step %d of %s before step %d. That compiles, but step %[3]d then works on what step %[1]d leaves at %[4]s: "+
		"check that this is what you mean", later+1, a.Name(), earlier+1, o.At)
}

// provesWith proves some of the mutations again, each as change leaves it.
func (p *prover) provesWith(involved []*model.Mutation, change func(*check.Mutation)) bool {
	checked := *p.model.Checked
	checked.Mutations, checked.Policies = nil, nil
	for _, m := range p.model.Mutations {
		// Those that after names keep the order that the others have through them.
		if !slices.ContainsFunc(involved, func(each *model.Mutation) bool { return each == m || each.IsAfter(m) }) {
			continue
		}
		changed := p.model.Checked.Mutations[m.ID]
		changed.After, changed.Rules = slices.Clone(changed.After), slices.Clone(changed.Rules)
		change(&changed)
		checked.Mutations = append(checked.Mutations, changed)
	}
	return (&prover{model: model.New(&checked, p.model.Cache), lemmas: p.lemmas}).run() != nil
}
