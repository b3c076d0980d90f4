package witness

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"admitc.dev/admitc/compiler/diag"
	"admitc.dev/admitc/compiler/internal/lists"
	"admitc.dev/admitc/compiler/internal/prove/enumerate"
	"admitc.dev/admitc/compiler/internal/prove/model"
	"admitc.dev/admitc/compiler/internal/prove/obligation"
	"admitc.dev/admitc/compiler/internal/prove/place"
	"admitc.dev/admitc/compiler/internal/prove/sample"
	"admitc.dev/admitc/compiler/runtime/ir"
)

// Refusal reports a group. The verdict's operand is the names of its mutations.
func Refusal(g *enumerate.Group, code diag.Code, verdict string) *diag.Diagnostic {
	chief := g.Chief()
	concerned := g.Concerned()
	var reported diag.List
	names := model.NamesOf(model.MutationsOf(concerned))
	what := words(chief, wordings[chief.Kind].what)
	if chief.Kind == obligation.Cycle {
		what = fmt.Sprintf("each depends on what another writes, such as %s", chief.At)
	}
	d := reported.Errorf(code, chief.Steps[0].Position(), "%s: %s", fmt.Sprintf(verdict, model.ListOf(names)), what)
	d.Names, d.Fix = names, words(chief, wordings[chief.Kind].fix)
	shown := map[diag.Pos]bool{d.Pos: true}
	for _, s := range slices.Concat(chief.Steps, concerned) {
		if !shown[s.Position()] && len(shown) < model.MostListed {
			shown[s.Position()] = true
			d.Notes = append(d.Notes, diag.Note{Pos: s.Position(), Message: fmt.Sprintf("%s writes %s here", s.Name(), s.TargetPath())})
		}
	}
	return d
}

func Unproven(g *enumerate.Group, obstacle string) *diag.Diagnostic {
	d := Refusal(g, diag.Unproven, "cannot prove that one pass of %s is enough")
	note(d, "no witness was found, and trying cases does not settle it: %s", obstacle)
	return d
}

func conflict(g *enumerate.Group, r *enumerate.Request, outcomes ...outcome) *diag.Diagnostic {
	d := Refusal(g, diag.Conflict, "the result of %s depends on their order")
	if g.Chief().Kind == obligation.Cycle {
		d.Fix = words(g.Chief(), wordings[obligation.Overlap].fix)
	}
	Attach(g.KindScope, d, r)
	places := sample.Differences(outcomes[0].result, outcomes[1].result)
	if outcomes[0].err != nil || outcomes[1].err != nil {
		places = slices.Concat(sample.Differences(r.Object, outcomes[0].result), sample.Differences(r.Object, outcomes[1].result))
		places = lists.Filter(places, func(d sample.Difference) bool { return d.After != nil })
	}
	for _, o := range outcomes {
		d.Orders = append(d.Orders, model.NamesOf(o.order))
		if o.err != nil {
			note(d, "in the order %s, the request is denied: %v", sequence(o.order), o.err)
		} else {
			note(d, "in the order %s, %s", sequence(o.order), cmp.Or(sample.Describe(o.result, places), "the request is admitted"))
		}
	}
	return d
}

func divergence(g *enumerate.Group, f *enumerate.Fault, inEveryOrder bool) *diag.Diagnostic {
	verdict := "one pass of %s is not enough"
	if inEveryOrder {
		verdict += ", in any order"
	}
	d := Refusal(g, diag.Diverges, verdict)
	Attach(g.KindScope, d, f.Request)
	d.Orders = [][]string{model.NamesOf(f.Order)}
	places := sample.Differences(f.Result, f.Next)
	note(d, "in the request, %s", sample.Describe(f.Request.Object, places))
	first := "after one pass"
	if len(f.Order) > 1 {
		first += " in the order " + sequence(f.Order)
	}
	if f.Kind == enumerate.AfterDefaults || f.Kind == enumerate.Restored {
		first += ", and the API server's defaulting"
	}
	note(d, "%s, %s", first, sample.Describe(f.Result, places))
	switch then := sample.Describe(f.Next, places); f.Kind {
	case enumerate.SecondPass, enumerate.AfterDefaults:
		note(d, "after a second pass, %s", then)
	case enumerate.OnUpdate:
		note(d, "when %s sends the stored object back as an UPDATE, %s", enumerate.AnotherUser.Username, then)
	case enumerate.Overridden, enumerate.Restored:
		note(d, "%s still applies to that result, and would change it so that %s", f.Step.Ordinal(), then)
	}
	return d
}

// Attach gives a diagnostic its witness, and notes what is unusual in the request.
func Attach(ks *model.KindScope, d *diag.Diagnostic, r *enumerate.Request) {
	sent := &diag.Request{Subresource: ks.Subresource, User: r.User.Username, Groups: r.User.Groups, NamespaceLabels: map[string]string{}}
	d.Witness, d.WitnessRequest = displayed(ks, r.Written), sent
	if r.Old != nil {
		sent.OldObject = displayed(ks, r.WrittenOld)
		note(d, "the witness is an UPDATE%s of the stored object %s", strings.TrimSuffix(" to "+ks.Subresource, " to "), sample.Show(sent.OldObject))
	}
	labels, _ := ir.Value{Const: r.NamespaceObject}.Part("metadata", "labels").Const.(sample.Object)
	for key, value := range labels {
		if key != place.NamespaceNameLabel {
			sent.NamespaceLabels[key] = fmt.Sprint(value)
		}
	}
	if len(sent.NamespaceLabels) > 0 {
		note(d, "the witness's namespace has the labels %s", sample.Show(sent.NamespaceLabels))
	}
	if sent.User != enumerate.ExampleUser || len(sent.Groups) > 1 {
		note(d, "the witness is sent by %s, in the groups %s", sent.User, sample.Show(sent.Groups))
	}
}

// displayed makes a witness for any kind a ConfigMap, if it has only metadata.
func displayed(ks *model.KindScope, o sample.Object) sample.Object {
	if ks.Name == (ir.Kind{Group: ir.Any, Kind: ir.Any}) && len(o) == len([]string{"apiVersion", "kind", "metadata"}) {
		return sample.Object{"apiVersion": "v1", "kind": "ConfigMap", "metadata": o["metadata"]}
	}
	return o
}

func note(d *diag.Diagnostic, format string, args ...any) {
	d.Notes = append(d.Notes, diag.Note{Message: fmt.Sprintf(format, args...)})
}

func sequence(order []*model.Mutation) string { return strings.Join(model.NamesOf(order), " → ") }
