package mutating

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"admitc.dev/admitc/compiler/celast"
	"admitc.dev/admitc/compiler/celast/celopt"
	"admitc.dev/admitc/compiler/runtime/ir"
	"admitc.dev/admitc/lower/internal/admission"
	"admitc.dev/admitc/lower/internal/celgen"
)

const (
	// leastRows is the number of rules from which a table is easier to read than they are.
	leastRows      = 3
	mutationColumn = "mutation"
)

// tabulate makes one rule of those that name different namespaces, and differ in nothing else but
// the constants that they write. It looks those up by the request's namespace.
func (t *target) tabulate(variables *definitions) (rules []rule) {
	for _, group := range t.groupsByShape() {
		if len(group) < leastRows {
			rules = append(rules, group...)
		} else {
			rules = append(rules, t.merged(group, variables))
		}
	}
	return rules
}

// groupsByShape moves a rule up to an earlier one of its shape if none from there on can apply in one of its namespaces.
func (t *target) groupsByShape() (groups [][]rule) {
	byShape, lastIn := map[string]int{}, map[ir.Glob]int{}
	isNamespaced := celgen.Subject{Kinds: t.kinds}.AlwaysHas(ir.Namespaced)
	for _, r := range t.rules {
		namespaces := r.Match.Namespaces
		if _, globs := admission.ByName(namespaces); len(namespaces) == 0 || len(globs) > 0 || !isNamespaced {
			clear(byShape)
			groups = append(groups, []rule{r})
			continue
		}
		shape := shapeOf(r)
		at, isKnown := byShape[shape]
		if !isKnown || slices.ContainsFunc(namespaces, func(name ir.Glob) bool { last, isUsed := lastIn[name]; return isUsed && last >= at }) {
			at, byShape[shape], groups = len(groups), len(groups), append(groups, nil)
		}
		groups[at] = append(groups[at], r)
		for _, name := range namespaces {
			lastIn[name] = at
		}
	}
	return groups
}

// shapeOf is equal for rules that one table can stand for.
func shapeOf(r rule) string {
	blank := withConstants(r, func(int, string, any) ir.Value { return ir.Value{Const: ""} })
	return admission.Key(blank.Kind, blank.Match, blank.Exceptions, blank.steps)
}

// withConstants copies a rule without its namespaces, and replaces each constant that a table can hold.
// Those of a Rewrite go to its Value, where rewriting looks for them.
func withConstants(r rule, replace func(step int, name string, value any) ir.Value) rule {
	own := *r.Rule
	own.Match.Namespaces = nil
	r.Rule, r.steps = &own, slices.Clone(r.steps)
	for i, original := range r.steps {
		step := *original
		step.Edits, r.steps[i] = slices.Clone(step.Edits), &step
		for j := range step.Edits {
			switch edit := &step.Edits[j]; edit.Op {
			case ir.Set, ir.Default:
				edit.Value = mapConstants(edit.Value, "", func(name string, value any) ir.Value { return replace(step.Index, name, value) })
			case ir.Rewrite:
				image := *edit.Image
				edit.Image, edit.Value = &image, ir.Value{Map: map[string]ir.Value{}}
				for _, part := range imageParts(&image) {
					if form := part.form(); form != "" {
						edit.Value.Map[part.name], *part.text = replace(step.Index, part.name, *part.text), form
					}
				}
			}
		}
	}
	return r
}

func mapConstants(value ir.Value, name string, replace func(name string, value any) ir.Value) ir.Value {
	fields := value.Fields()
	if len(fields) == 0 {
		if known, ok := constant(value); ok {
			return replace(name, known)
		}
		return value
	}
	mapped := ir.Value{Map: map[string]ir.Value{}}
	for _, field := range slices.Sorted(maps.Keys(fields)) {
		mapped.Map[field] = mapConstants(fields[field], field, replace)
	}
	return mapped
}

// merged returns the rule that stands for a group, and defines its table.
func (t *target) merged(group []rule, variables *definitions) rule {
	var columns []column
	rows := make([]map[string]any, len(group))
	for i, r := range group {
		next := 0
		withConstants(r, func(step int, field string, value any) ir.Value {
			if i == 0 {
				columns = append(columns, column{step: step, field: field})
			}
			columns[next].values, next = append(columns[next].values, value), next+1
			return ir.Value{}
		})
		if rows[i] = map[string]any{}; t.records {
			rows[i][mutationColumn] = r.mutations[0]
		}
	}
	names, byContent := make([]string, len(columns)), map[string]string{}
	for i, column := range columns {
		if !slices.ContainsFunc(column.values, func(value any) bool { return !ir.Equal(value, column.values[0]) }) {
			continue
		}
		// A step for containers has the same column in each of their lists.
		content := admission.Key(column.values)
		byContent[content] = cmp.Or(byContent[content], column.nameBeside(rows[0]))
		names[i] = byContent[content]
		for j, value := range column.values {
			rows[j][names[i]] = value
		}
	}
	row, next := defineRow(group, rows, variables), -1
	merged := withConstants(group[0], func(_ int, _ string, value any) ir.Value {
		if next++; names[next] == "" {
			return ir.Value{Const: value}
		}
		expr := ir.NewExpr(row.Select(names[next]))
		expr.Total = true
		return ir.Value{Expr: expr}
	})
	merged.mutations, merged.row = nil, row
	for _, r := range group {
		merged.mutations = append(merged.mutations, r.mutations...)
	}
	return merged
}

// defineRow adds the variable that has the row for the request's namespace.
func defineRow(group []rule, rows []map[string]any, variables *definitions) *node {
	table, owner := map[string]any{}, group[0].mutations[0]
	for i, r := range group {
		for _, namespace := range r.Match.Namespaces {
			table[string(namespace)] = rows[i]
		}
	}
	lookup := celast.Snippet(`dyn(_0)[?request.namespace].orValue(dyn(null))`, celast.Literal(table))
	lookup = celopt.Splitting{Length: maxTableLength, Define: func(name string, part *node) *node {
		return variables.define(owner, owner+" and others "+name, "", part)
	}}.Split(lookup)
	return variables.define(owner, owner+" and others", "The constants of the one among these mutations that names the request's namespace.", lookup)
}

// column is the constants that the rules of a group have in one place.
type column struct {
	step   int
	field  string
	values []any
}

func (c column) nameBeside(taken map[string]any) string {
	name := fmt.Sprint("step", c.step+1)
	if celast.IsFieldName(c.field) {
		name += "_" + c.field
	}
	for taken[name] != nil {
		name += "_"
	}
	return name
}
