package enumerate

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"admitc.dev/admitc/compiler/effects"
	"admitc.dev/admitc/compiler/internal/lists"
	"admitc.dev/admitc/compiler/internal/prove/model"
	"admitc.dev/admitc/compiler/internal/prove/obligation"
	"admitc.dev/admitc/compiler/internal/prove/place"
)

// Group is some steps of one kind scope that are judged together. The rest of the
// kind scope only hands them their input or reads their output.
type Group struct {
	KindScope   *model.KindScope
	Steps       []*model.Step
	Obligations []*obligation.Obligation
	// Kept are those of a cycle that were not enumerated, since the proved orders are such as their lemmas asked for.
	Kept []*obligation.Obligation
	// Unguarded are the steps that are proved without the guards that a lemma gave them.
	Unguarded []*model.Step
	// lead, if set, only supplies input, and so has no place in the orders that are proved.
	lead *model.Mutation
}

func (g *Group) Mutations() []*model.Mutation { return model.MutationsOf(g.Steps) }

func (g *Group) Has(kinds ...obligation.Kind) bool {
	return slices.ContainsFunc(g.Obligations, func(d *obligation.Obligation) bool { return slices.Contains(kinds, d.Kind) })
}

// Chief returns the doubt that says most.
func (g *Group) Chief() *obligation.Obligation {
	return slices.MinFunc(g.Obligations, func(a, b *obligation.Obligation) int { return cmp.Compare(a.Kind, b.Kind) })
}

// grouping grows groups, and merges those that come to share a step.
type grouping map[*model.Step]*Group

// Groups gathers the open obligations. A guarded step that is in none of their groups
// gets one of its own, in which to look for a witness.
func Groups(open []*obligation.Obligation, m *model.Model) []*Group {
	owners := gather(open)
	groups := owners.groups()
	for _, ks := range m.Scopes {
		for _, s := range ks.Steps() {
			if s.Guarded && owners[s] == nil {
				g := &Group{KindScope: ks, Obligations: []*obligation.Obligation{{Kind: obligation.Guarded, At: s.TargetPath(), Steps: []*model.Step{s}}}}
				owners.absorb(g, s.Counterparts())
				groups = append(groups, g)
			}
		}
	}
	return groups
}

func gather(open []*obligation.Obligation) grouping {
	owners := grouping{}
	for _, o := range open {
		g := owners[o.Steps[0]]
		if g == nil {
			g = &Group{KindScope: o.Steps[0].KindScope()}
		}
		g.Obligations = append(g.Obligations, o)
		owners.absorb(g, o.Involved())
		if o.Kind == obligation.Survival {
			markUndone(o.First)
		}
	}
	for _, g := range owners.groups() {
		owners.close(g)
	}
	return owners
}

// markUndone marks the write for both operations, since the cases of CREATE may stand in for those of UPDATE.
func markUndone(w *model.Write) {
	for _, s := range w.Step.Counterparts() {
		for _, same := range s.AllWrites {
			same.Undone = same.Undone || same.Verb == w.Verb && same.Edit.Op == w.Edit.Op && same.Path.String() == w.Path.String()
		}
	}
}

// close adds to a group all that it needs.
func (owners grouping) close(g *Group) {
	for size := 0; size < len(g.Steps); {
		size = len(g.Steps)
		owners.absorb(g, g.companions())
		owners.absorb(g, g.between())
	}
}

func (owners grouping) absorb(g *Group, steps []*model.Step) {
	for _, s := range steps {
		switch other := owners[s]; other {
		case g:
		case nil:
			owners[s], g.Steps = g, append(g.Steps, s)
		default:
			for _, member := range other.Steps {
				owners[member] = g
			}
			g.Steps, g.Obligations = append(g.Steps, other.Steps...), append(g.Obligations, other.Obligations...)
			other.Steps = nil
		}
	}
}

func (owners grouping) groups() []*Group {
	var groups []*Group
	seen := map[*Group]bool{}
	for _, s := range slices.SortedFunc(maps.Keys(owners), model.ByID) {
		if g := owners[s]; !seen[g] {
			slices.SortFunc(g.Steps, model.ByID)
			seen[g], groups = true, append(groups, g)
		}
	}
	return groups
}

// companions returns the steps without which the group's cannot be judged.
func (g *Group) companions() []*model.Step {
	var steps []*model.Step
	for _, s := range g.Steps {
		openers, _ := s.Rerun()
		steps = append(steps, slices.Concat(s.Counterparts(), openers, s.InvalidatedBy)...)
		for _, other := range s.Rule.Members {
			if s.MovesMatchOf(other) || other.MovesMatchOf(s) {
				steps = append(steps, other)
			}
		}
		for _, w := range s.AllWrites {
			for _, other := range s.Pass.WritesAt(w.Path) {
				if !other.Stub && !model.Disjoint(other.Step, s) && !g.startsFrom(other, w) && !other.AvoidsKeys(w.Path, effects.KeyPrefixes(w.Edit)...) {
					steps = append(steps, other.Step)
				}
			}
		}
	}
	return steps
}

// startsFrom reports whether an earlier write only supplies an item for the group
// to work on. Each pass then starts on that item afresh, or else not at all.
func (g *Group) startsFrom(earlier, w *model.Write) bool {
	item := place.FirstItem(w.Step.Each)
	return earlier.Creates() && len(earlier.Path) <= item && len(w.Path) > item && !w.Step.Precedes(earlier.Step) &&
		!slices.ContainsFunc(g.Steps, func(s *model.Step) bool {
			return !place.Covers(s.Each[:place.FirstItem(s.Each)], w.Path, item) || len(s.Each) == 0
		})
}

// between returns the steps that both depend on the group and are depended on by it.
func (g *Group) between() []*model.Step {
	ahead := model.Descendants(g.Steps)
	if len(ahead) == 0 {
		return nil
	}
	return lists.Filter(g.Ancestors(), func(s *model.Step) bool { return ahead[s] })
}

// Ancestors returns the group's steps and all that they depend on.
func (g *Group) Ancestors() []*model.Step {
	seen := map[*model.Step]bool{}
	for queue := slices.Clone(g.Steps); len(queue) > 0; queue = queue[1:] {
		if s := queue[0]; !seen[s] {
			seen[s] = true
			queue = append(append(queue, s.Previous...), s.Counterparts()...)
		}
	}
	return slices.SortedFunc(maps.Keys(seen), model.ByID)
}

func (g *Group) Signature() string {
	parts := make([]string, len(g.Steps))
	for i, s := range g.Steps {
		parts[i] = fmt.Sprint(s.Name(), s.Index)
	}
	slices.Sort(parts)
	return fmt.Sprint(slices.Compact(parts))
}

// Parties returns the mutations that the open obligations are about.
func (g *Group) Parties() []*model.Mutation { return model.MutationsOf(g.Concerned()) }

func (g *Group) Concerned() (steps []*model.Step) {
	for _, o := range g.Obligations {
		steps = append(steps, o.Involved()...)
	}
	return steps
}
