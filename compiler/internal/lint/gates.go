package lint

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/google/cel-go/common/operators"

	"admitc.dev/admitc/compiler/celast"
	"admitc.dev/admitc/compiler/diag"
	"admitc.dev/admitc/compiler/effects"
	"admitc.dev/admitc/compiler/internal/check"
	"admitc.dev/admitc/compiler/internal/lists"
	"admitc.dev/admitc/compiler/internal/prove/enumerate"
	"admitc.dev/admitc/compiler/internal/prove/model"
	"admitc.dev/admitc/compiler/kube"
	"admitc.dev/admitc/compiler/runtime/eval"
	"admitc.dev/admitc/compiler/runtime/ir"
)

// A droppedField is one whose feature gate is off in the target.
type droppedField struct {
	name string
	gate *kube.Gate
}

// warnOfDroppedFields finds the steps that write such a field, and the checks that ask for one.
func (l *linter) warnOfDroppedFields() {
	for _, m := range l.model.Mutations {
		for i, rule := range m.Rules {
			for _, step := range slices.Concat(rule.Create, rule.Update) {
				for _, edit := range step.Edits {
					if edit.Op != ir.Set && edit.Op != ir.Default && edit.Op != ir.Merge && edit.Op != ir.AddAll {
						continue
					}
					for _, field := range droppedAt(m.Kinds[i].Schema, step.Each.Join(edit.Path...).Pattern(), edit.Value) {
						l.warnOfGate(m.PartPos(step.Index), m.Name, field, "writes")
					}
				}
			}
		}
	}
	for _, policy := range l.writtenPolicies() {
		for _, c := range policy.Checks {
			l.findNeededField(policy, c)
		}
	}
}

func (l *linter) warnOfGate(pos diag.Pos, name string, field droppedField, verb string) {
	d := l.warnOnce(diag.Ineffective, pos, name, "Kubernetes %s drops the %s that %s %s, unless the feature gate %s is on",
		l.model.Checked.Settings.Kubernetes, field.name, name, verb, field.gate.Name)
	d.Fix = "if you have turned it on, accept this warning"
	if field.gate.Since != 0 {
		d.Fix = fmt.Sprintf("it is on by default from %s; %s", field.gate.Since, d.Fix)
	}
}

// droppedAt returns the fields that are dropped on a path, and in the value at its end as far as that is written out.
func droppedAt(s *kube.Schema, path kube.Path, value ir.Value) (found []droppedField) {
	for i, name := range path {
		if s = s.At(path[i : i+1]); s == nil {
			return nil
		}
		if s.GateOff.Drops(value.Const) {
			return []droppedField{{name, s.GateOff}}
		}
	}
	shapes := []ir.Value{value}
	if value.Expr != nil && value.Expr != ir.Unknown.Expr {
		shapes = shapesOf(value.Expr.Tree())
	}
	for _, shape := range shapes {
		fields := shape.Fields()
		for _, name := range slices.Sorted(maps.Keys(fields)) {
			found = append(found, droppedAt(s, kube.Path{name}, fields[name])...)
		}
		for _, item := range shape.Items() {
			found = append(found, droppedAt(s, kube.Path{ir.Any}, item)...)
		}
	}
	return found
}

// shapesOf returns the maps, lists and constants that an expression is seen to give.
func shapesOf(n *celast.Node) (shapes []ir.Value) {
	switch {
	case n.Kind == celast.LiteralKind:
		return []ir.Value{{Const: n.Value}}
	case n.Kind == celast.MapKind:
		for entry := range slices.Chunk(n.Args, 2) {
			if key, isText := entry[0].Value.(string); isText {
				for _, field := range shapesOf(entry[1]) {
					shapes = append(shapes, ir.Value{Map: map[string]ir.Value{key: field}})
				}
			}
		}
	case n.Kind == celast.ListKind:
		return []ir.Value{{List: shapesOfAll(n.Args)}}
	case n.IsCall("map") && n.Binds() != nil:
		return []ir.Value{{List: shapesOf(n.Args[len(n.Args)-1])}}
	case n.IsCall(operators.Conditional):
		return shapesOfAll(n.Args[1:])
	case n.IsCall("dyn"), n.IsCall(operators.Add):
		return shapesOfAll(n.Args)
	}
	return append(shapes, ir.Unknown)
}

func shapesOfAll(nodes []*celast.Node) (shapes []ir.Value) {
	for _, n := range nodes {
		shapes = append(shapes, shapesOf(n)...)
	}
	return shapes
}

// findNeededField looks for an object that meets a check only until the server has dropped a field.
// A check that forbids the field is of no harm, and holds on the day that the gate opens.
func (l *linter) findNeededField(policy check.Policy, c ir.Check) {
	for _, kind := range policy.Kinds {
		facts := l.model.Checked.Catalog.Lookup(kind.Group, "", kind.Kind)
		if facts == nil || !facts.Builtin {
			continue
		}
		for _, read := range lists.Filter(effects.CheckReads(c), func(r ir.Read) bool { return r.Root == ir.VarObject }) {
			if fields := droppedAt(facts.Schema, read.Path.Pattern(), ir.Unknown); fields != nil {
				if l.needsField(policy, c, l.model.NewScope(kind, ir.MainResource, nil)) {
					l.warnOfGate(policy.PartPos(c.Index), policy.Name, fields[0], "asks for")
				}
				return
			}
		}
	}
}

func (l *linter) needsField(policy check.Policy, c ir.Check, ks *model.KindScope) bool {
	alone := policy.Policy
	alone.Checks, alone.Exceptions = []ir.Check{c}, nil
	evaluator := ks.EvaluatorOf(ir.Program{Policies: []ir.Policy{alone}, Levels: ir.Levels{Default: ir.DenyHigh}})
	for r := range l.requestsFor(check.Policy{Policy: alone}, ks.Name) {
		violations := func(object map[string]any) []eval.Violation {
			return evaluator.Validate(context.Background(), enumerate.Admission(ks, r, object))
		}
		if dropped := ir.Clone(r.Object); len(violations(r.Object)) == 0 {
			if ks.Kind.Schema.DropGated(dropped); len(violations(dropped)) > 0 {
				return true
			}
		}
	}
	return false
}
