package prove

import (
	"maps"
	"slices"

	"admitc.dev/admitc/compiler/kube"
	"admitc.dev/admitc/compiler/runtime/ir"
)

// serverChanges returns what the server may do after the pass because of the write.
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
	if written.Only != nil && w.step.rulesOut(written.Only) {
		return false
	}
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

// rulesOut reports whether the step acts only where the condition is false, and nothing makes it true.
func (s *step) rulesOut(only *kube.Condition) bool {
	path := s.pass.world.pathOf(only.Path)
	makesTrue := func(w *write) bool {
		return len(w.path) != len(path) || w.erases() && slices.Contains(only.Values, nil) ||
			w.creates() && (!w.value.IsConst() || slices.Contains(only.Values, w.value.Const))
	}
	return firstItem(path) == 0 && !slices.ContainsFunc(s.pass.writes.overlapping(path), makesTrue) &&
		slices.ContainsFunc(s.certainFacts(), func(f fact) bool {
			return f.root == ir.VarObject && sameLists(f.path, path) && !slices.ContainsFunc(only.Values, f.holds)
		})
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
