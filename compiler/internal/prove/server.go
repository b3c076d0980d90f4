package prove

import (
	"maps"
	"slices"

	"admitc.dev/admitc/compiler/kube"
	"admitc.dev/admitc/compiler/runtime/ir"
)

// change is something that the server does after the pass, because of a write.
type change struct {
	path ir.Path
	// shallow is set where only an empty map or list comes or goes.
	shallow bool
}

func (c change) reaches(r *read, cause *write) bool {
	switch depth := len(r.Path); {
	case len(c.path) < depth:
		return !c.shallow
	case len(c.path) == depth || !r.Shallow:
		return true
	case finalItems(r.Path) != nil || firstItem(c.path[depth:]) > 0:
		return false // the server adds no items
	case len(cause.path) <= depth:
		return !overlap(cause.path, r.Path) || isOpaque(cause.value) || !mayContain(cause.value, r.Path[len(cause.path):])
	}
	// What the write lies in is there already.
	return !overlap(cause.path, r.Path)
}

// allowForServer treats the server as one more writer, which always comes last.
// Its input is defaulted already, so it acts only where a step gave it cause.
func (p *prover) allowForServer(in *pass) {
	var reads index[*read]
	defaultsAreRead := false
	for _, s := range in.steps {
		for _, r := range filter(s.reads, (*read).seesServer) {
			reads.add(r.Path, r)
			defaultsAreRead = defaultsAreRead || len(in.world.server.overlapping(r.Path)) > 0
		}
	}
	for _, s := range in.steps {
		for _, w := range s.writes {
			if !w.stub && (defaultsAreRead || len(reads.overlapping(w.path)) > 0) {
				p.relateChanges(w, &reads)
			}
			if w.undone = w.isUndone(); w.undone {
				p.doubt(serverUndoes, w.path, s)
			}
		}
	}
}

// seesServer leaves out the keys that allow for the server's defaults themselves.
func (r *read) seesServer() bool {
	if r.below == 0 {
		return r.Root == ir.VarObject
	}
	return slices.ContainsFunc(r.Path[r.below-1].Items.Where, func(key ir.Key) bool {
		return len(key.Field) > 0 && key.Default == nil && slices.Equal(key.Field, r.Path[r.below:].Pattern())
	}) && len(r.step.pass.world.server.overlapping(r.Path)) > 0
}

func (p *prover) relateChanges(w *write, reads *index[*read]) {
	for _, c := range w.serverChanges() {
		for _, r := range reads.overlapping(c.path) {
			switch own := r.step == w.step; {
			case !c.reaches(r, w) || strangers(w.step, r.step) || r.feedsOneTimeValue() || r.use == forValue && r.step.spentBy != nil:
			case r.use == forGate && (own || c.shallow || covers(r.Path, w.path, r.shared())):
				// The gate has seen the write itself.
			case !overlap(c.path, w.path) && w.step.knowsPresent(c.path):
			case own && r.isOwnCondition(),
				r.step.rule == w.step.rule && r.use == forMatch && w.step.needsNewMatch():
				r.step.fickle = append(r.step.fickle, r)
			default:
				p.doubt(serverChanges, deeper(c.path, r.Path), r.step, w.step)
			}
		}
	}
	if len(reads.overlapping(w.path)) > 0 {
		p.assumeStoredForm(w)
	}
}

// knowsPresent reports whether the step acts only where the place has a value,
// which no default then replaces.
func (s *step) knowsPresent(path ir.Path) bool {
	if slices.ContainsFunc(s.pass.world.server.overlapping(path), func(w kube.ServerWrite) bool { return w.Overwrites }) {
		return false
	}
	return slices.ContainsFunc(s.facts, func(f fact) bool {
		return f.root == ir.VarObject && sameLists(f.path, path) && (f.local || firstItem(path) == 0) && !f.holds(nil)
	})
}

// assumeStoredForm notes a computed value that is read, and that the server
// would respell or drop if it were not in the form that it stores.
func (p *prover) assumeStoredForm(w *write) {
	world := w.step.pass.world
	switch {
	case !w.creates() || w.restores() || !isOpaque(w.value) || w.vanishes():
	case world.typeAt(w.path) == kube.Quantity:
		p.assume("%s computes %s in canonical form, such as 1 and not 1000m", w.step.name(), w.path)
	case world.dropsZero(w.path):
		p.assume("%s does not compute an empty %s", w.step.name(), w.path)
	}
}

func (w *write) serverChanges() []change {
	var changes []change
	if w.empties() {
		changes = append(changes, change{path: parentOf(w.path), shallow: true})
	}
	if w.restores() {
		return changes
	}
	if w.vanishes() {
		changes = append(changes, change{path: w.path, shallow: isZero(w.value.Const) && !isScalar(w.value.Const)})
	}
	world := w.step.pass.world
	for i, written := range world.server.entries {
		if path := world.server.paths[i]; w.mayTrigger(written, path) {
			changes = append(changes, change{path: w.narrow(path)})
		}
	}
	return append(changes, w.observedChanges()...)
}

// mayTrigger covers the defaults that depend on more than the write, which
// observedChanges therefore cannot see.
func (w *write) mayTrigger(written kube.ServerWrite, path ir.Path) bool {
	if overlap(w.path, path) && w.creates() && len(path) > len(w.path) && w.hasComputedPartOn(path) {
		return true
	}
	if written.Always && !written.Overwrites || len(written.From) == 0 {
		return false
	}
	world, inside, touched := w.step.pass.world, 0, false
	for _, from := range written.From {
		source := world.pathOf(from)
		if overlap(w.path, source) && (len(source) <= len(w.path) || mayContain(w.value, source[len(w.path):])) {
			touched = true
		}
		if len(source) >= len(w.path) && overlap(w.path, source) {
			inside++
		}
	}
	if overlap(w.path, path) {
		if written.Overwrites && inside == 0 {
			return true
		}
		return w.leavesRoomFor(path) && (inside == 0 || touched && w.creates() && inside < len(written.From))
	}
	isCopy := len(written.From) == 1 && written.Value == nil && !written.Overwrites
	return touched && !isCopy
}

// leavesRoomFor reports whether the place may be absent after the write while
// the list item that it belongs to is there.
func (w *write) leavesRoomFor(path ir.Path) bool {
	if len(w.path) > len(path) {
		return w.empties() && len(w.path) == len(path)+1
	}
	rest := path[len(w.path):]
	if w.verb == removes {
		return firstItem(rest) == 0 && (finalItems(w.path) == nil || len(rest) == 0)
	}
	return w.creates() && (len(rest) > 0 || w.vanishes())
}

func mayContain(value ir.Value, path ir.Path) bool {
	return slices.ContainsFunc(partsAlong(value, path), func(part ir.Value) bool { return !isAbsent(part) })
}

func (w *write) hasComputedPartOn(path ir.Path) bool {
	return slices.ContainsFunc(partsAlong(w.value, parentOf(path[len(w.path):])), isOpaque)
}

// partsAlong returns what lies at the path in the value, or the computed parts that hide it.
func partsAlong(value ir.Value, path ir.Path) []ir.Value {
	if len(path) == 0 || isOpaque(value) {
		return []ir.Value{value}
	}
	parts, _ := itemsOf(value)
	if fields, isMap := fieldsOf(value); isMap && path[0] == anyField {
		parts = slices.Collect(maps.Values(fields))
	} else if isMap {
		parts = []ir.Value{fields[path[0].Field]}
	}
	var found []ir.Value
	for _, part := range parts {
		found = append(found, partsAlong(part, path[1:])...)
	}
	return found
}

// narrow gives a path of the server's the write's selectors, and its last key.
func (w *write) narrow(path ir.Path) ir.Path {
	path = slices.Clone(path)
	for i := 0; i < min(len(path), len(w.path)) && !apart(path[i], w.path[i]); i++ {
		path[i] = w.path[i]
	}
	return path
}

// observedChanges defaults an object that holds nothing but the write, and
// returns what comes of it that would not have come without.
func (w *write) observedChanges() []change {
	world := w.step.pass.world
	bare := world.defaultsOf(skeleton(w.step.Each, object{}))
	written := skeleton(parentOf(w.path), object{})
	if w.creates() {
		written = skeleton(w.path, sampleOf(w.value, world.schemaAt(w.path)))
	} else if finalItems(w.path) != nil || w.verb == rewrites {
		return nil
	}
	var changes []change
	for _, c := range world.defaultsOf(written) {
		inside := len(c.path) >= len(w.path) && overlap(c.path, w.path)
		anyway := slices.ContainsFunc(bare, func(other change) bool { return sameLists(other.path, c.path) })
		if inside || w.creates() && !anyway {
			changes = append(changes, change{path: w.narrow(w.withAnyField(c.path)), shallow: c.shallow})
		}
	}
	return changes
}

// withAnyField undoes what skeleton made of the entries of a computed map.
func (w *write) withAnyField(path ir.Path) ir.Path {
	if w.edit.Op == ir.Merge && len(path) > 0 && path[len(path)-1].Field == otherText {
		return parentOf(path).Join(anyField)
	}
	return path
}

func (w *world) defaultsOf(value any) []change {
	before, isMap := value.(object)
	after := ir.Clone(before)
	if !isMap || w.kind.Default(after) != nil {
		return nil
	}
	var changes []change
	for _, d := range differences(before, after) {
		changes = append(changes, change{path: d.path, shallow: !isScalar(d.before) && !isScalar(d.after)})
	}
	return changes
}

// isUndone reports whether the server may put back what the write removes, or
// replace what it sets.
func (w *write) isUndone() bool {
	if w.restores() || w.stub {
		return false
	}
	world := w.step.pass.world
	return slices.ContainsFunc(world.server.overlapping(w.path), func(written kube.ServerWrite) bool {
		path := world.pathOf(written.Path)
		switch {
		case w.verb != removes && !w.vanishes():
			return written.Overwrites && len(written.From) > 0 && len(path) <= len(w.path) && !w.step.alsoWrites(written, w)
		case written.Always:
			return len(path) == len(w.path) && !isZero(written.Value)
		}
		return w.mayTrigger(written, path) && !w.step.alsoWrites(written, w)
	})
}

// alsoWrites reports whether the rule does to a default's source what w does to
// the default, so that the two agree.
func (s *step) alsoWrites(written kube.ServerWrite, w *write) bool {
	if len(written.From) != 1 {
		return false
	}
	source, path := s.pass.world.pathOf(written.From[0]), s.pass.world.pathOf(written.Path)
	if len(w.path) > len(path) {
		source = source.Join(w.path[len(path):]...)
	} else if len(w.path) == len(path) && path[len(path)-1] == anyField {
		source = parentOf(source).Join(w.path[len(path)-1])
	}
	source = w.narrow(source)
	return slices.ContainsFunc(s.pass.writes.overlapping(source), func(other *write) bool {
		return other.step.rule == s.rule && other.step.isUnconditional() && covers(other.path, source, 0) &&
			(other.erases() && w.erases() || other.verb == sets && w.verb == sets && other.sameValue(w))
	})
}

func (s *step) isUnconditional() bool {
	return len(s.When) == 0 && len(s.Excuses) == 0 && s.Stored == nil
}
