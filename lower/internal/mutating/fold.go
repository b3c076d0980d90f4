package mutating

import (
	"slices"

	"admitc.dev/admitc/compiler/runtime/ir"
	"admitc.dev/admitc/lower/internal/admission"
)

const regularList, initList = "containers", "initContainers"

// initContainersBeside returns the place of the init containers of the pod that has these containers.
func initContainersBeside(containers []string) []string {
	return append(slices.Clone(containers[:len(containers)-1]), initList)
}

// foldInitContainers lets the columns of a pod's containers run on through its init containers, if
// all that the stage does to those it does to these as well. Each such step is then written once.
func (s *stage) foldInitContainers() {
	var leaders, followers []*delta
	for _, d := range s.deltas {
		if !s.typed() || !d.isColumn || d.key() != initList {
			continue
		}
		twin := cell{outer: append(slices.Clone(d.outer[:len(d.outer)-1]), regularList), isColumn: true, inner: d.inner}
		at := slices.IndexFunc(s.deltas, twin.is)
		if at < 0 || !slices.EqualFunc(s.deltas[at].actions, d.actions, action.isTwin) {
			return
		}
		leaders, followers = append(leaders, s.deltas[at]), append(followers, d)
	}
	for i, leader := range leaders {
		leader.withInit, followers[i].leader = true, leader
		for j := range leader.actions {
			leader.actions[j].withInit = true
		}
	}
}

func (c cell) is(d *delta) bool {
	return d.isColumn == c.isColumn && slices.Equal(d.outer, c.outer) && slices.Equal(d.inner, c.inner)
}

// isTwin reports whether the actions differ only in the list that they walk.
func (a action) isTwin(other action) bool {
	list := len(a.outer) - 1
	onOwnList := *other.step
	onOwnList.Each = ir.Fields(a.outer...).Join(other.step.Each[list+1:]...)
	return a.rule == other.rule && a.runs == other.runs && a.conditionIsTotal() == other.conditionIsTotal() &&
		a.step.Each[list+1].Items.Index == nil && admission.Key(a.step, a.edits) == admission.Key(&onOwnList, other.edits)
}
