package obligation

import (
	"admitc.dev/admitc/compiler/internal/lists"
	"admitc.dev/admitc/compiler/internal/prove/model"
	"admitc.dev/admitc/compiler/internal/prove/place"
	"admitc.dev/admitc/compiler/kube"
	"admitc.dev/admitc/compiler/runtime/ir"
)

// Of returns the obligations that follow from what the steps read and write. They err on the
// side of too many. Steps that never act on one item of one request have none in common.
func Of(m *model.Model) []*Obligation {
	var found list
	for _, ks := range m.Scopes {
		for _, in := range ks.Passes() {
			for _, s := range in.Steps {
				found.addOwn(s)
				found.addFlows(s)
			}
			for i := range in.ServerFlows {
				f := &in.ServerFlows[i]
				found.add(&Obligation{Kind: Defaulting, At: place.Deeper(f.Path, f.Read.Path), Steps: []*model.Step{f.Read.Step, f.Cause.Step}, First: f.Cause, Read: f.Read, ServerFlow: f})
			}
			for _, s := range in.Steps {
				found.addOverlaps(s)
			}
		}
		for _, s := range ks.Update.Steps {
			found.addGates(s)
		}
	}
	return found
}

type list []*Obligation

func (l *list) add(o *Obligation) { *l = append(*l, o) }

func (l *list) addOwn(s *model.Step) {
	l.add(&Obligation{Kind: Language, At: s.TargetPath(), Steps: []*model.Step{s}})
	for _, w := range lists.Filter(s.AllWrites, func(w *model.Write) bool { return !w.Stub && !w.Restores() }) {
		for _, written := range s.KindScope().ServerWritesAt(w.Path) {
			if written.Always && !written.Overwrites && len(written.At) < len(w.Path) {
				continue // it only sees to it that a map around the place is there
			}
			l.add(&Obligation{Kind: Survival, At: w.Path, Steps: []*model.Step{s}, First: w, Server: written})
		}
	}
}

func (l *list) addFlows(s *model.Step) {
	for _, r := range s.Reads {
		for _, w := range r.Sources() {
			l.add(&Obligation{Kind: Flow, At: place.Deeper(w.Path, r.Path), Steps: []*model.Step{s, w.Step}, First: w, Read: r})
		}
	}
}

func (l *list) addOverlaps(s *model.Step) {
	isLater := func(other *model.Write) bool { return other.Step.ID > s.ID && !other.Step.IsTwinOf(s) }
	for _, w := range s.AllWrites {
		for _, other := range lists.Filter(w.Meeting(), isLater) {
			a, b := w, other
			if len(b.Path) < len(a.Path) {
				a, b = b, a
			}
			if s.KindScope().TypeAt(b.Path) == kube.Any {
				l.add(Between(SameShape, a, b))
			}
			l.add(Between(Overlap, a, b))
		}
		for _, other := range lists.Filter(w.RivalsForFront(), func(other *model.Write) bool { return isLater(other) || !other.Edit.First }) {
			o := Between(Front, w, other)
			o.At = place.ParentOf(w.Path)
			l.add(o)
		}
	}
}

func (l *list) addGates(s *model.Step) {
	if s.IsVolatile() {
		l.add(&Obligation{Kind: IdleUpdate, At: s.TargetPath(), Steps: []*model.Step{s}})
	}
	if s.Gate == ir.TargetChanged {
		for _, w := range lists.Filter(s.Meeting(s.TargetPath(), true), func(w *model.Write) bool { return w.Step != s }) {
			l.add(&Obligation{Kind: TargetGate, At: s.TargetPath(), Steps: []*model.Step{s, w.Step}, First: w})
		}
	}
	if len(s.Rule.Template) > 0 && s.Touches(s.Rule.Template) {
		l.add(&Obligation{Kind: TemplateGate, At: s.Rule.Template, Steps: []*model.Step{s}})
	}
}

// Positions returns the obligations that remain once the order of the mutations is known as far as the graph has it.
func Positions(m *model.Model, g *model.Graph) []*Obligation {
	var found list
	for _, ks := range m.Scopes {
		for _, s := range ks.Steps() {
			for _, r := range lists.Filter(s.Reads, func(r *model.Read) bool { return r.Expr != nil || r.IsByIndex() }) {
				if a, b := unordered(r.Appenders(), g); a != nil {
					found.add(&Obligation{Kind: Position, At: place.ParentOf(a.Path), Steps: []*model.Step{a.Step, b.Step, s}, Read: r})
				}
			}
		}
	}
	return found
}

func unordered(appenders []*model.Write, g *model.Graph) (a, b *model.Write) {
	for i, b := range appenders {
		for _, a := range appenders[:i] {
			if a.CompetesWith(b) && !g.Leads(a.Step.Owner(), b.Step.Owner()) && !g.Leads(b.Step.Owner(), a.Step.Owner()) {
				return a, b
			}
		}
	}
	return nil, nil
}
