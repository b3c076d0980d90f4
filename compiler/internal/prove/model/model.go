// Package model takes mutations apart into what each step reads and writes, for each kind and
// operation, and answers the questions that lemmas ask about them. It accepts nothing itself.
package model

import (
	"cmp"
	"math/big"
	"slices"

	"admitc.dev/admitc/compiler/effects"
	"admitc.dev/admitc/compiler/internal/check"
	"admitc.dev/admitc/compiler/kube"
	"admitc.dev/admitc/compiler/runtime/eval"
	"admitc.dev/admitc/compiler/runtime/ir"
)

// Model is the mutations of one compilation, taken apart into what each step reads and writes.
type Model struct {
	Checked *check.Checked
	// Mutations are in the order of their names.
	Mutations []*Mutation
	Scopes    []*KindScope
	// MaxTrials is the budget for enumerating one group. A trial is one case in one order.
	MaxTrials int
	Cache     *Cache
	// count numbers the steps and the writes.
	count int
}

type Mutation struct {
	check.Mutation
	// ID is the mutation's place in the order of names.
	ID int
	// follows has a bit for each mutation that after puts first, however indirectly.
	follows big.Int
	// depth is the length of the longest chain of after that ends here.
	depth int
	// Component is the same for mutations that the lemmas would put on one cycle.
	Component int
}

func (m *Mutation) IsAfter(other *Mutation) bool { return m.follows.Bit(other.ID) == 1 }

// MaxTrials is the budget of a compilation. Only tests have a smaller one.
const MaxTrials = 100_000

// Cache holds what models have in common whatever their specs. The zero value is ready.
type Cache struct {
	CEL      eval.Cache
	defaults map[*kube.Kind]*defaults
}

func New(checked *check.Checked, cache *Cache) *Model {
	m := &Model{Checked: checked, MaxTrials: MaxTrials, Cache: cache}
	for id, each := range checked.Mutations {
		// The rules are copied, since guards are marked in them.
		each.Rules = slices.Clone(each.Rules)
		for i := range each.Rules {
			each.Rules[i].Create, each.Rules[i].Update = slices.Clone(each.Rules[i].Create), slices.Clone(each.Rules[i].Update)
		}
		m.Mutations = append(m.Mutations, &Mutation{Mutation: each, ID: id})
	}
	for _, each := range m.Mutations {
		m.findPredecessors(each)
	}
	m.findScopes()
	// Searches draw their samples in the order of the steps, so names should decide that only where after does not.
	ordered := slices.SortedStableFunc(slices.Values(m.Mutations), func(a, b *Mutation) int { return a.depth - b.depth })
	for _, ks := range m.Scopes {
		m.addRules(ks, ordered)
		for _, in := range ks.Passes() {
			in.indexRegions()
			in.findDisabled()
			in.findServerFlows()
			in.findInvalidated()
		}
	}
	return m
}

func (m *Model) findPredecessors(later *Mutation) {
	if later.follows.Sign() != 0 {
		return
	}
	for _, name := range later.After {
		if earlier := m.MutationNamed(name.Value); earlier != nil {
			later.follows.SetBit(&later.follows, earlier.ID, 1)
			m.findPredecessors(earlier)
			later.follows.Or(&later.follows, &earlier.follows)
			later.depth = max(later.depth, earlier.depth+1)
		}
	}
}

func (m *Model) MutationNamed(name string) *Mutation {
	if i, found := slices.BinarySearchFunc(m.Mutations, name, func(m *Mutation, name string) int { return cmp.Compare(m.Name, name) }); found {
		return m.Mutations[i]
	}
	return nil
}

func (m *Model) addRules(ks *KindScope, mutations []*Mutation) {
	for _, each := range mutations {
		i := slices.IndexFunc(each.Rules, func(r ir.Rule) bool {
			return r.Subresource == ks.Subresource && r.Kind.Covers(ks.Name.Group, ks.Name.Kind)
		})
		if i >= 0 {
			m.addRule(ks.NewRule(&each.Rules[i], each))
		}
	}
}

func (m *Model) addRule(r *Rule) {
	r.KindScope.Rules = append(r.KindScope.Rules, r)
	matchReads := effects.MatchReads(r.KindScope.Name, r.Match, r.ApplicableExceptions()...)
	r.readsObject = slices.ContainsFunc(matchReads, func(each effects.Read) bool { return each.Root == ir.VarObject })
	for _, in := range r.KindScope.Passes() {
		steps := r.Steps(in.Operation)
		for i := range steps {
			s := &Step{Step: &steps[i], Rule: r, Pass: in, ID: m.nextID()}
			s.findEffects(matchReads)
			in.gates[s.Gate] = true
			r.Members, in.Steps = append(r.Members, s), append(in.Steps, s)
			for _, w := range s.AllWrites {
				w.id = m.nextID()
				at := in.Writes.At(w.Path)
				at.all = append(at.all, w)
			}
		}
	}
}

func (m *Model) nextID() int {
	m.count++
	return m.count
}
func NamesOf(mutations []*Mutation) []string {
	names := make([]string, len(mutations))
	for i, m := range mutations {
		names[i] = m.Name
	}
	return names
}

func MutationsOf(steps []*Step) []*Mutation {
	mutations := make([]*Mutation, len(steps))
	for i, s := range steps {
		mutations[i] = s.Owner()
	}
	slices.SortFunc(mutations, func(a, b *Mutation) int { return cmp.Compare(a.ID, b.ID) })
	return slices.Compact(mutations)
}

func ByID(a, b *Step) int { return cmp.Compare(a.ID, b.ID) }
