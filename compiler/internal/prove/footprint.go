package prove

import (
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"admitc.dev/admitc/compiler/kube"
	"admitc.dev/admitc/compiler/runtime/ir"
)

// verb is what a write does to its place. Every edit comes down to these four.
type verb int

const (
	sets     verb = iota // whatever was there
	fills                // only where nothing is
	removes              // and creates nothing
	rewrites             // an image, if there is one
)

type write struct {
	step  *step
	edit  *ir.Edit
	verb  verb
	path  ir.Path
	value ir.Value
	// stub marks the item that an edit creates on the way to its target.
	stub bool
	// undone is set where the server may take the write back.
	undone bool
}

func (w *write) restores() bool { return w.edit.Op.Restores() }
func (w *write) creates() bool  { return w.verb == sets || w.verb == fills }

// resets reports whether nothing of what was at the place survives.
func (w *write) resets() bool { return w.verb == sets || w.verb == removes }

// erases reports whether the place may be absent once the object is stored.
func (w *write) erases() bool {
	return w.verb == removes || w.edit.Op == ir.Restore && !w.stub || w.vanishes()
}

// vanishes reports whether the server may drop the value. That a computed text
// or list is not empty is an assumption; see assumeStoredForm.
func (w *write) vanishes() bool {
	world := w.step.pass.world
	if !w.creates() || w.restores() || !world.dropsZero(w.path) {
		return false
	}
	kind := world.typeAt(w.path)
	return isZero(w.value.Const) || isOpaque(w.value) && (kind == kube.Bool || kind == kube.Int)
}

// empties reports whether the write may take the last entry of a map or list
// that the server then drops.
func (w *write) empties() bool { return w.erases() && w.step.pass.world.dropsZero(parentOf(w.path)) }

// use is what a step reads something for.
type use int

const (
	forMatch     use = iota // judged once, before the mutation's first step
	forExcuse               // likewise, but it decides which items are spared
	forCondition            // whether the step acts
	forValue                // what it writes
	forKey                  // which item an edit lands on
	forPairing              // which stored item an item is compared with
	forGate                 // whether the target changed
)

type read struct {
	ir.Read
	step *step
	use  use
	// below, for a selector's key, is the length of the path to the item. Writes
	// of whole items are a matter between writers.
	below int
}

// shared returns how much of the path leads to the item that the step acts on.
func (r *read) shared() int {
	shared := 0
	for i, segment := range r.step.Each {
		if !r.Local || i == len(r.Path) || !covers(r.step.Each[i:i+1], r.Path[i:i+1], 0) {
			break
		}
		if segment.Items != nil {
			shared = i + 1
		}
	}
	return shared
}

// isOwnCondition reports whether the read decides about one item by that item alone.
func (r *read) isOwnCondition() bool { return r.use == forCondition && r.shared() == len(r.step.Each) }

var (
	labelsPath = ir.Fields("metadata", "labels")
	namePath   = ir.Fields("metadata", "name")
)

func labelPath(key string) ir.Path { return labelsPath.Join(ir.Segment{Field: key}) }

func (p *prover) findFootprint(s *step, matchReads []read) {
	for i := range s.Edits {
		s.addWrites(&s.Edits[i])
	}
	for _, r := range matchReads {
		// A step that goes by the stored object alone does not see the new one.
		if s.Needs != ir.StoredMatches || r.Root != ir.VarObject || r.use == forExcuse {
			s.addRead(r)
		}
	}
	within := scope{world: s.pass.world, each: s.Each}
	add := func(use use, exprs ...*ir.Expr) {
		for _, expr := range exprs {
			for _, r := range p.readsOf(expr, within) {
				s.addRead(read{Read: r, use: use})
			}
		}
	}
	for i := range s.Excuses {
		add(forCondition, &s.Excuses[i].Items)
	}
	for i := range s.When {
		add(forCondition, &s.When[i])
		s.facts = append(s.facts, p.factsOf(&s.When[i], within)...)
	}
	s.addKeyReads(s.Each, 0, forCondition)
	for _, edit := range s.Edits {
		add(forValue, edit.Value.Exprs()...)
		add(forKey, ir.Edit{Path: edit.Path}.Exprs()...)
		if edit.Op == ir.AddAll || edit.Op == ir.RemoveAll || edit.Op == ir.Merge {
			add(forKey, edit.Value.Exprs()...)
		}
	}
	for _, w := range s.writes {
		s.addKeyReads(w.path, len(s.Each), forKey)
	}
	s.addStoredReads()
	p.findItemTerms(s)
}

func (s *step) addRead(r read) {
	r.step = s
	s.reads = append(s.reads, &r)
}

func (s *step) addWrites(edit *ir.Edit) {
	w := &write{step: s, edit: edit, path: s.Each.Join(edit.Path...), value: unknown}
	switch edit.Op {
	case ir.Set:
		w.value = edit.Value
	case ir.Default:
		w.verb, w.value = fills, edit.Value
	case ir.Remove, ir.RemoveNew:
		w.verb = removes
	case ir.Merge:
		w.path = w.path.Join(anyField)
	case ir.AddAll:
		w.verb, w.path = fills, w.path.Join(someItems(edit.Identity))
	case ir.RemoveAll:
		w.verb, w.path = removes, w.path.Join(someItems(edit.Identity))
	case ir.Rewrite:
		w.verb = rewrites
	case ir.RestoreOmitted:
		w.verb = fills
	case ir.Restore:
	}
	for end := len(s.Each) + 1; end < len(w.path) && w.creates(); end++ {
		if w.path[end-1].Items != nil {
			s.writes = append(s.writes, &write{step: s, edit: edit, verb: fills, path: w.path[:end], value: unknown, stub: true})
		}
	}
	s.writes = append(s.writes, w)
}

// someItems selects items by keys that are not known until the request.
func someItems(identity []ir.KeyField) ir.Segment {
	if len(identity) == 0 {
		identity = []ir.KeyField{{}}
	}
	items := &ir.Items{}
	for _, field := range identity {
		items.Where = append(items.Where, ir.Key{KeyField: field, Value: unknown})
	}
	return ir.Segment{Items: items}
}

func (s *step) addKeyReads(path ir.Path, from int, use use) {
	for i := from; i < len(path); i++ {
		if path[i].Items == nil {
			continue
		}
		for _, key := range path[i].Items.Where {
			at := path[:i+1].Join(ir.Fields(key.Field...)...)
			s.addRead(read{Read: ir.Read{Root: ir.VarObject, Path: at, Local: true}, use: use, below: i + 1})
		}
	}
}

// addStoredReads adds what comparing with the stored object depends on.
func (s *step) addStoredReads() {
	if s.Gate == ir.TargetChanged {
		s.addRead(read{Read: ir.Read{Root: ir.VarObject, Path: s.target(), Local: true}, use: forGate})
	} else if !slices.ContainsFunc(s.writes, func(w *write) bool { return w.restores() && w.creates() }) {
		return
	}
	for i, segment := range s.Each {
		if segment.Items != nil && len(segment.Items.Identity) == 0 {
			all := s.Each[:i].Join(ir.Segment{Items: &ir.Items{}})
			s.addRead(read{Read: ir.Read{Root: ir.VarObject, Path: all, Shallow: true}, use: forPairing})
		}
	}
}

func (p *prover) matchReads(r *rule) []read {
	var reads []read
	add := func(match ir.Match, use use) {
		for _, each := range slices.Concat(r.world.selectorReads(match), p.readsOf(match.When, scope{world: r.world})) {
			reads = append(reads, read{Read: each, use: use})
		}
	}
	add(r.Match, forMatch)
	for _, exception := range r.exceptions() {
		if exception.ItemsOnly {
			add(exception.Match, forExcuse)
		} else {
			add(exception.Match, forMatch)
		}
	}
	return reads
}

// exceptions returns those that can match in the rule's world.
func (r *rule) exceptions() []ir.Exception {
	return filter(r.Exceptions, func(e ir.Exception) bool {
		return len(e.Kinds) == 0 || slices.ContainsFunc(e.Kinds, r.world.name.Overlaps)
	})
}

func (w *world) selectorReads(match ir.Match) []ir.Read {
	var reads []ir.Read
	if len(match.Names) > 0 {
		reads = append(reads, ir.Read{Root: ir.VarObject, Path: ir.Fields("metadata", "generateName")})
	}
	for _, requirement := range requirements(match.LabelSelector) {
		reads = append(reads, ir.Read{Root: ir.VarObject, Path: labelPath(requirement.Key)})
	}
	for _, requirement := range requirements(match.NamespaceSelector) {
		reads = append(reads, ir.Read{Root: w.namespaceRoot(), Path: labelPath(requirement.Key)})
	}
	return reads
}

// namespaceRoot names where the namespace's labels are: a Namespace has its own.
func (w *world) namespaceRoot() string {
	if w.name.IsNamespace() {
		return ir.VarObject
	}
	return ir.VarNamespace
}

func requirements(selector *metav1.LabelSelector) []metav1.LabelSelectorRequirement {
	if selector == nil {
		return nil
	}
	all := slices.Clone(selector.MatchExpressions)
	for _, key := range slices.Sorted(maps.Keys(selector.MatchLabels)) {
		values := []string{selector.MatchLabels[key]}
		all = append(all, metav1.LabelSelectorRequirement{Key: key, Operator: metav1.LabelSelectorOpIn, Values: values})
	}
	return all
}
