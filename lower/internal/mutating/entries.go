package mutating

import (
	"fmt"
	"slices"
	"strings"

	"admitc.dev/admitc/compiler/celast"
	"admitc.dev/admitc/compiler/celast/celopt"
	"admitc.dev/admitc/compiler/runtime/ir"
	"admitc.dev/admitc/lower/internal/celgen"
)

// maxTableLength is the number of characters of constants that one expression gets.
const maxTableLength = celopt.MaxLength / 4

// length is about the number of characters that the action adds to an expression that it shares.
func (a action) length() int {
	length := len(a.edits[0].Path.String())
	a.edits[0].Value.Walk(func(part ir.Value) { length += len(fmt.Sprint(part.Const)) })
	for _, expr := range a.edits[0].Exprs() {
		length += len(expr.Source)
	}
	for _, expr := range a.step.When {
		length += len(expr.Source)
	}
	return length
}

// groupEntries makes siblings of the cells of one map that get a constant in the same way and under the same conditions.
func (s *stage) groupEntries() {
	type group struct {
		deltas []*delta
		length int
	}
	var groups []*group
	open := map[string][]*group{}
	for _, d := range s.deltas {
		if !d.isConstantEntry() {
			continue
		}
		a := d.actions[0]
		parent := fmt.Sprintf("%s %q", a.edits[0].Op, d.outer[:len(d.outer)-1])
		at := slices.IndexFunc(open[parent], func(g *group) bool {
			first := g.deltas[0].actions[0]
			return first.hasConditionsOf(a) && (!s.records || first.rule == a.rule) && g.length+a.length() < maxTableLength
		})
		if at < 0 {
			at, groups = len(open[parent]), append(groups, &group{})
			open[parent] = append(open[parent], groups[len(groups)-1])
		}
		g := open[parent][at]
		g.deltas, g.length = append(g.deltas, d), g.length+a.length()
	}
	for _, g := range slices.DeleteFunc(groups, func(g *group) bool { return len(g.deltas) == 1 }) {
		for _, d := range g.deltas {
			d.siblings = g.deltas
		}
	}
}

func (d *delta) isConstantEntry() bool {
	a := d.actions[0]
	edit := a.edits[0]
	_, isConstant := constant(edit.Value)
	return len(d.actions) == 1 && !d.isColumn && len(a.unit.walk) == 0 && len(a.inside()) == 0 &&
		isConstant && (edit.Op == ir.Set || edit.Op == ir.Default)
}

// defineEntries gives siblings one variable, which filters a table of their constants.
func (s *stage) defineEntries(siblings []*delta) {
	if siblings[0].variable != nil {
		return
	}
	table, actions := map[string]any{}, make([]action, len(siblings))
	for i, d := range siblings {
		actions[i] = d.actions[0]
		table[d.key()], _ = constant(actions[i].edits[0].Value)
	}
	first := actions[0]
	op, parent := first.edits[0].Op, cell{outer: first.outer[:len(first.outer)-1]}
	name := "object"
	if len(parent.outer) > 0 {
		name = parent.outer[len(parent.outer)-1]
	}
	existing := s.part(name, celgen.AsDyn(s.placeIn(parent, nil).value()))
	changes := celgen.Macro(celast.Literal(table), "transformMap", []string{"key", "value"}, func(v []*node) []*node {
		found := celast.Snippet(`_0[?_1].orValue(dyn(null))`, existing, v[0])
		if op == ir.Default {
			return []*node{celgen.Absent(found), v[1]}
		}
		return []*node{celgen.Differ(found, v[1]), v[1]}
	})
	changes = celast.If(first.runs, celast.If(first.onlyWhereDue(first.root, nil, celgen.True), changes, celgen.EmptyMap), celgen.EmptyMap)
	variable := defineForAll(actions, strings.ToLower(string(op))+" "+name, fmt.Sprintf("%s in %s", op, parent.path()), changes)
	for _, d := range siblings {
		d.variable = variable
	}
	s.note(first, anyChanged(siblings[:1], nil))
}

// defineForAll adds a variable that does the work of several actions.
func defineForAll(actions []action, name, description string, value *node) *node {
	first := actions[0]
	if !slices.ContainsFunc(actions, func(a action) bool { return a.stepper != first.stepper }) {
		return first.defineFor(first.rule, first.label(first.listName()), first.comment(description), value)
	}
	var rules []string
	for _, a := range actions {
		rules = append(rules, a.rule.name())
	}
	return first.define("", first.prefix+name, first.prefix+strings.Join(slices.Compact(rules), ", ")+": "+description, value)
}
