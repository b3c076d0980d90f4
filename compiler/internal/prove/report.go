package prove

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"admitc.dev/admitc/compiler/diag"
	"admitc.dev/admitc/compiler/runtime/ir"
)

// wording has the two halves of a diagnostic for a trouble. Their operands are
// the names of its first two mutations, and the place.
type wording struct{ what, fix string }

var wordings = map[trouble]wording{
	shapeClash: {
		"%[1]s and %[2]s take %[3]s for different shapes, among map, list and single value",
		"correct the path or value of %[1]s or %[2]s; with the kind's CRD among the inputs, admitc says which",
	},
	cycle: {
		"%[1]s and %[2]s each depend on what another of them writes, such as %[3]s",
		"break the circle: narrow a condition of %[1]s or %[2]s, or write the final value in one step",
	},
	writeClash: {
		"%[1]s and %[2]s both write %[3]s",
		"add after: [%[1]s] to %[2]s, or the reverse, to choose which runs last; or give them matches that exclude each other",
	},
	positionRead: {
		"%[1]s and %[2]s both append to %[3]s, and another step can tell which came first",
		"add after: [%[1]s] to %[2]s, or the reverse, to choose the order of their items",
	},
	lateWrite: {
		"%[1]s depends on %[3]s, which %[2]s writes later",
		"put %[2]s before %[1]s; or, if both work on %[3]s, make one step of them",
	},
	reordering: {
		"%[1]s removes an item of %[3]s that %[2]s appends again, while other items are appended too",
		"narrow the step of %[1]s so that it does not remove what %[2]s adds",
	},
	unsettled: {
		"%[2]s runs after %[1]s, but may not leave %[3]s the same each time",
		"make the condition of %[2]s independent of what it writes, or keep %[1]s away from the objects that %[2]s changes",
	},
	serverUndoes: {
		"the API server fills in %[3]s again after %[1]s",
		"set %[3]s to the value that you want; or, if the server derives it from another field, have %[1]s change that field too, " +
			"or match only the objects for which it does not",
	},
	serverChanges: {
		"%[1]s reads %[3]s, which the API server changes after what %[2]s writes",
		"have %[2]s write %[3]s as the server would store it, or read it so that its default and its absence count the same",
	},
	lostOnUpdate: {
		"%[2]s overrides %[1]s at %[3]s on CREATE, but not on every UPDATE on which %[1]s runs",
		"give the steps of %[1]s and %[2]s the same onUpdate",
	},
	rematched: {
		"%[1]s takes back what %[2]s writes at %[3]s, so every UPDATE may bring the object into the match of %[2]s anew",
		"keep %[1]s away from the objects that %[2]s has changed, or give its step onUpdate: Never",
	},
	volatile: {
		"%[1]s writes %[3]s on any UPDATE, and depends on who asks or on the old object",
		"give the step of %[1]s onUpdate: Keep or Never",
	},
	hiddenChange: {
		"on UPDATE, %[1]s can change %[3]s without IfChanged noticing until the next pass",
		"give the steps of %[1]s and %[2]s the same onUpdate",
	},
	selfReading: {
		"%[1]s computes %[3]s from its own value",
		"have %[1]s leave a value that it has already changed as it is, with when or a conditional expression",
	},
}

func (d *doubt) words(format string) string {
	steps := d.steps
	if d.trouble == lostOnUpdate || d.trouble == rematched || d.trouble == volatile {
		steps = steps[max(len(steps)-2, 0):] // the openers of a gate come first
	}
	first, second := steps[0], steps[min(1, len(steps)-1)]
	if first.rule == second.rule && first != second && strings.Contains(format, "%[2]s") {
		return fmt.Sprintf(format, first.ordinal(), second.ordinal(), d.at)
	}
	return fmt.Sprintf(format, first.name(), second.name(), d.at)
}

func (s *step) ordinal() string { return fmt.Sprintf("%s (step %d)", s.name(), s.Index+1) }

// refuse reports a knot. The verdict's operand is the names of its mutations.
func (p *prover) refuse(k *knot, code diag.Code, verdict string) *diag.Diagnostic {
	chief := k.chief()
	var doubted []*step
	for _, d := range k.doubts {
		doubted = append(doubted, d.steps...)
	}
	names := namesOf(mutationsOf(doubted))
	what := chief.words(wordings[chief.trouble].what)
	if chief.trouble == cycle {
		what = fmt.Sprintf("each depends on what another writes, such as %s", chief.at)
	}
	d := p.diagnostics.Errorf(code, chief.steps[0].pos(), "%s: %s", fmt.Sprintf(verdict, listOf(names)), what)
	d.Names, d.Fix = names, chief.words(wordings[chief.trouble].fix)
	shown := map[diag.Pos]bool{d.Pos: true}
	for _, s := range slices.Concat(chief.steps, doubted) {
		if !shown[s.pos()] && len(shown) < mostListed {
			shown[s.pos()] = true
			d.Notes = append(d.Notes, diag.Note{Pos: s.pos(), Message: fmt.Sprintf("%s writes %s here", s.name(), s.target())})
		}
	}
	return d
}

func (p *prover) refuseAsUnproven(k *knot, obstacle string) {
	d := p.refuse(k, diag.Unproven, "cannot prove that one pass of %s is enough")
	note(d, "no witness was found, and trying cases does not settle it: %s", obstacle)
}

func (p *prover) refuseForWantOfOrder(knots []*knot) {
	knots = filter(knots, func(k *knot) bool { return len(k.mutations()) > 1 })
	merged := &knot{}
	for _, k := range knots {
		if !slices.ContainsFunc(k.orders, p.graph.allows) {
			merged.doubts = k.doubts
			break
		}
		merged.doubts = append(merged.doubts, k.doubts...)
	}
	d := p.refuse(merged, diag.Unproven, "no one order of %s suits all the kinds and fields that they write")
	d.Fix = "split the mutations by kind or by field, so that each part can take its own place in the order"
}

func (p *prover) refuseAsConflict(k *knot, r *request, outcomes ...outcome) {
	d := p.refuse(k, diag.Conflict, "the result of %s depends on their order")
	if k.chief().trouble == cycle {
		d.Fix = k.chief().words(wordings[writeClash].fix)
	}
	k.world.attach(d, r)
	places := differences(outcomes[0].result, outcomes[1].result)
	if outcomes[0].err != nil || outcomes[1].err != nil {
		places = slices.Concat(differences(r.object, outcomes[0].result), differences(r.object, outcomes[1].result))
		places = filter(places, func(d difference) bool { return d.after != nil })
	}
	for _, o := range outcomes {
		d.Orders = append(d.Orders, namesOf(o.order))
		if o.err != nil {
			note(d, "in the order %s, the request is denied: %v", sequence(o.order), o.err)
		} else {
			note(d, "in the order %s, %s", sequence(o.order), cmp.Or(describe(o.result, places), "the request is admitted"))
		}
	}
}

func (p *prover) refuseAsDiverging(k *knot, f *fault, inEveryOrder bool) {
	verdict := "one pass of %s is not enough"
	if inEveryOrder {
		verdict += ", in any order"
	}
	d := p.refuse(k, diag.Diverges, verdict)
	k.world.attach(d, f.request)
	d.Orders = [][]string{namesOf(f.order)}
	places := differences(f.result, f.next)
	note(d, "in the request, %s", describe(f.request.object, places))
	first := "after one pass"
	if len(f.order) > 1 {
		first += " in the order " + sequence(f.order)
	}
	if f.breach == afterDefaults || f.breach == restored {
		first += ", and the API server's defaulting"
	}
	note(d, "%s, %s", first, describe(f.result, places))
	switch then := describe(f.next, places); f.breach {
	case secondPass, afterDefaults:
		note(d, "after a second pass, %s", then)
	case onUpdate:
		note(d, "when %s sends the stored object back as an UPDATE, %s", anotherUser.Username, then)
	case overridden, restored:
		note(d, "%s still applies to that result, and would change it so that %s", f.step.ordinal(), then)
	}
}

// attach gives a diagnostic its witness, and notes what is unusual in the request.
func (w *world) attach(d *diag.Diagnostic, r *request) {
	sent := &diag.Request{Subresource: w.subresource, User: r.user.Username, Groups: r.user.Groups, NamespaceLabels: map[string]string{}}
	d.Witness, d.WitnessRequest = w.displayed(r.written), sent
	if r.old != nil {
		sent.OldObject = w.displayed(r.writtenOld)
		note(d, "the witness is an UPDATE%s of the stored object %s", strings.TrimSuffix(" to "+w.subresource, " to "), show(sent.OldObject))
	}
	labels, _ := partOf(ir.Value{Const: r.namespaceObject}, "metadata", "labels").Const.(object)
	for key, value := range labels {
		if key != namespaceNameLabel {
			sent.NamespaceLabels[key] = fmt.Sprint(value)
		}
	}
	if len(sent.NamespaceLabels) > 0 {
		note(d, "the witness's namespace has the labels %s", show(sent.NamespaceLabels))
	}
	if sent.User != exampleUser || len(sent.Groups) > 1 {
		note(d, "the witness is sent by %s, in the groups %s", sent.User, show(sent.Groups))
	}
}

// displayed makes a witness for any kind a ConfigMap, if it has only metadata.
func (w *world) displayed(o object) object {
	if w.name == (ir.Kind{Group: ir.Any, Kind: ir.Any}) && len(o) == len([]string{"apiVersion", "kind", "metadata"}) {
		return object{"apiVersion": "v1", "kind": "ConfigMap", "metadata": o["metadata"]}
	}
	return o
}

func note(d *diag.Diagnostic, format string, args ...any) {
	d.Notes = append(d.Notes, diag.Note{Message: fmt.Sprintf(format, args...)})
}

func sequence(order []*mutation) string { return strings.Join(namesOf(order), " → ") }

// mostListed keeps a diagnostic about a great many mutations readable. Its Names has them all.
const mostListed = 12

func listOf(names []string) string {
	if len(names) > mostListed {
		names = append(slices.Clip(names[:mostListed-1]), fmt.Sprint(len(names)-mostListed+1, " more"))
	}
	if last := len(names) - 1; last > 0 {
		return strings.Join(names[:last], ", ") + " and " + names[last]
	}
	return names[0]
}
