package witness

import (
	"fmt"
	"strings"

	"admitc.dev/admitc/compiler/internal/prove/obligation"
)

// wording has the two halves of a diagnostic for a kind of obligation. Their operands are
// the names of its first two mutations, and the place. No fix here changes an order: those are tried before they are offered.
type wording struct{ what, fix string }

var wordings = map[obligation.Kind]wording{
	obligation.Language: {"no lemma knows an option of the step of %[1]s at %[3]s", "write the step of %[1]s without it"},
	obligation.SameShape: {
		"%[1]s and %[2]s take %[3]s for different shapes, among map, list and single value",
		"correct the path or value of %[1]s or %[2]s; with the kind's CRD among the inputs, admitc says which",
	},
	obligation.Cycle: {
		"%[1]s and %[2]s each depend on what another of them writes, such as %[3]s",
		"break the cycle: narrow a condition of %[1]s or %[2]s, or write the final value in one step",
	},
	obligation.Overlap: {
		"%[1]s and %[2]s both write %[3]s",
		"give %[1]s and %[2]s matches or conditions that exclude each other, or make one step of them",
	},
	obligation.Front: {
		"%[1]s adds an item to the front of %[3]s, and %[2]s adds one there too, or the same one at the end",
		"add the items in one step, in the order that you want",
	},
	obligation.Position: {
		"%[1]s and %[2]s both append to %[3]s, and another step can tell which came first",
		"add both items in one step, or read the list in a way that does not depend on its order",
	},
	obligation.Flow: {
		"%[1]s depends on %[3]s, which %[2]s writes later",
		"have %[1]s work from the final value of %[3]s, in one step with %[2]s",
	},
	obligation.ItemOrder: {
		"%[1]s removes an item of %[3]s that %[2]s appends again, while other items are appended too",
		"narrow the step of %[1]s so that it does not remove what %[2]s adds",
	},
	obligation.Composition: unsettled,
	obligation.Recurrence:  unsettled,
	obligation.Survival: {
		"the API server fills in %[3]s again after %[1]s",
		"set %[3]s to the value that you want; or, if the server derives it from another field, have %[1]s change that field too, " +
			"or match only the objects for which it does not",
	},
	obligation.Defaulting: {
		"%[1]s reads %[3]s, which the API server changes after what %[2]s writes",
		"have %[2]s write %[3]s as the server would store it, or read it so that its default and its absence count the same",
	},
	obligation.UpdateOverride: {
		"%[2]s overrides %[1]s at %[3]s on CREATE, but not on every UPDATE on which %[1]s runs",
		"give the steps of %[1]s and %[2]s the same onUpdate",
	},
	obligation.Rematch: {
		"%[1]s takes back what %[2]s writes at %[3]s, so every UPDATE may bring the object into the match of %[2]s anew",
		"keep %[1]s away from the objects that %[2]s has changed, or give its step onUpdate: Never",
	},
	obligation.IdleUpdate: {
		"%[1]s writes %[3]s on any UPDATE, and depends on who asks or on the old object",
		"give the step of %[1]s onUpdate: Keep or Never",
	},
	obligation.TargetGate:   hiddenChange,
	obligation.TemplateGate: hiddenChange,
	obligation.GateOpening:  hiddenChange,
	obligation.Guarded: {
		"%[1]s computes %[3]s from its own value",
		"have %[1]s leave a value that it has already changed as it is, with when or a conditional expression",
	},
}

var (
	unsettled = wording{
		"%[2]s runs after %[1]s, but may not leave %[3]s the same each time",
		"make the condition of %[2]s independent of what it writes, or keep %[1]s away from the objects that %[2]s changes",
	}
	hiddenChange = wording{
		"on UPDATE, %[1]s can change %[3]s without IfChanged noticing until the next pass",
		"give the steps of %[1]s and %[2]s the same onUpdate",
	}
)

func words(o *obligation.Obligation, format string) string {
	steps := o.Involved()
	first, second := steps[0], steps[min(1, len(steps)-1)]
	if first.Rule == second.Rule && first != second && strings.Contains(format, "%[2]s") {
		return fmt.Sprintf(format, first.Ordinal(), second.Ordinal(), o.At)
	}
	return fmt.Sprintf(format, first.Name(), second.Name(), o.At)
}
