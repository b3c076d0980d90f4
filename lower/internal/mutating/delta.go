package mutating

import (
	"admitc.dev/admitc/compiler/celast"
	"admitc.dev/admitc/lower/internal/celgen"
)

// delta is what a stage changes in a cell. For a column, its variable maps the index of each item that changes to the
// new value, which is null for a removal. For any other cell it is a list of one new value, or of none.
type delta struct {
	cell
	changes
	actions  []action
	variable *node
	// appended, if it is not 0, says that the values are lists of at most so many items to append.
	appended int
	// siblings, if set, are the cells of one map that share the variable. It maps their keys to new values.
	siblings []*delta
	// leader, if set, is the column of the containers that runs on through this one.
	leader *delta
}

func (d *delta) isFolded() bool { return d.withInit || d.leader != nil }

func (d *delta) key() string { return d.outer[len(d.outer)-1] }

func (d *delta) changed(index *node) *node {
	if d.siblings != nil {
		return celast.In(celast.Literal(d.key()), d.variable)
	}
	return anyChanged([]*delta{d}, index)
}

// anyChanged tells whether one of the variables has a change: for the item at that index, or else any.
func anyChanged(deltas []*delta, index *node) *node {
	terms := make([]*node, len(deltas))
	for i, d := range deltas {
		if terms[i] = size(d.variable); index != nil {
			terms[i] = celast.In(index, d.variable)
		}
	}
	if index != nil || len(terms) == 0 {
		return celast.Or(terms...)
	}
	return celast.Snippet(`_0 > 0`, celast.Sum(terms...))
}

// position is where the variable has the cell's value, for the item at that index if it is a column.
func (d *delta) position(index *node) *node {
	switch {
	case d.siblings != nil:
		return celast.Literal(d.key())
	case index == nil:
		return celast.Literal(0)
	}
	return index
}

// ifChanged gives the cell's new value as an optional of dyn. On a plain dyn in its place, cel-go's checker panics.
func (d *delta) ifChanged(index *node) *node {
	return celast.Snippet(`_0[?_1].optMap(v, dyn(v))`, d.variable, d.position(index))
}

// after gives the value of a cell that has changed.
func (d *delta) after(index *node, before place) *node {
	value := celast.Dyn(d.variable.Index(d.position(index))) // the variable has the type of its values
	if d.appended > 0 {
		return celast.Dyn(celast.Add(before.items(), value))
	}
	return value
}

func (s *stage) defineDeltas() {
	s.groupEntries()
	s.foldInitContainers()
	for _, d := range s.deltas {
		switch links := s.linksOf(d.actions); {
		case d.leader != nil:
		case d.siblings != nil:
			s.defineEntries(d.siblings)
		case len(links) == 1:
			s.defineDirectly(d, links[0])
		default:
			s.defineChain(d, links)
		}
	}
	for _, d := range s.deltas {
		if d.leader != nil {
			d.variable, d.appended = d.leader.variable, d.leader.appended
		}
	}
}

// defineDirectly computes only the values that change.
func (s *stage) defineDirectly(d *delta, l link) {
	differs := s.differsFromInput(d.cell)
	if l.appends() {
		d.appended = len(l)
		differs = func(_, items *node) *node { return celast.Not(isEmpty(items)) }
	}
	var w write
	var changes *node
	runs := l.runs()
	if d.isColumn {
		changes = indexed(s.list(d.cell), "transformMap", func(index, item *node) []*node {
			if w = l.write(index, item, s.placeIn(d.cell, item)); w.when.IsBool(true) {
				return []*node{w.value}
			}
			return []*node{w.when, w.value}
		})
		changes = celast.If(runs, keepWhere(d.cell, changes, w.mayBeIdle, differs), celgen.EmptyMap)
	} else {
		w = l.write(nil, nil, s.placeIn(d.cell, nil))
		if !l[0].rule.matchMayFail() {
			runs, w.when = celgen.True, celast.And(runs, w.when)
		}
		changes = celast.If(w.when, keepWhere(d.cell, celast.List(w.value), w.mayBeIdle, differs), celgen.EmptyList)
		changes = celast.If(runs, changes, celgen.EmptyList)
	}
	if w.mayBeIdle {
		changes = d.unlessAsStored(changes)
	}
	d.variable = l.define(changes)
	s.note(l[0], anyChanged([]*delta{d}, nil))
}

func (s *stage) differsFromInput(c cell) func(index, value *node) *node {
	return func(index, value *node) *node { return celgen.Differ(value, s.placeAt(c, index).value()) }
}

// keepWhere filters the values of a delta, if that is needed.
func keepWhere(c cell, values *node, isNeeded bool, test func(index, value *node) *node) *node {
	switch {
	case !isNeeded:
		return values
	case c.isColumn:
		return celgen.Macro(values, "transformMap", []string{"i", "value"}, func(v []*node) []*node { return []*node{test(v[0], v[1]), v[1]} })
	}
	return celgen.Over(values, "filter", "value", func(value *node) *node { return test(nil, value) })
}

// defineChain gives each link a variable with all of the cell's next values, and compares the last with the input.
func (s *stage) defineChain(d *delta, links []link) {
	var previous *node
	for _, l := range links {
		before := func(index, item *node) place {
			if previous == nil {
				return s.placeIn(d.cell, item)
			}
			return place{from: indexInto(previous, index)}
		}
		next := l.define(s.overCell(d.cell, func(index, item *node) *node { return l.next(index, item, before(index, item)) }))
		for _, a := range l {
			if a.rule.matchMayFail() {
				s.check(a.runs)
			}
			if a.mayFail() {
				s.check(next)
			}
		}
		if s.records {
			s.note(l[0], celgen.Differ(next, s.overCell(d.cell, func(index, item *node) *node { return before(index, item).value() })))
		}
		previous = next
	}
	if !d.isColumn {
		previous = celast.List(previous)
	}
	changes := d.unlessAsStored(keepWhere(d.cell, previous, true, s.differsFromInput(d.cell)))
	d.variable = s.define("", s.prefix+"new "+d.name(), "What the steps above change in "+d.path().String(), changes)
}
