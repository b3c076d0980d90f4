package check

import (
	"cmp"
	"maps"
	"slices"

	"admitc.dev/admitc/compiler/celast"
	"admitc.dev/admitc/compiler/runtime/ir"
)

// unchanged compiles the test for existing: Allow, that an UPDATE changes no
// image and nothing that was read at the context.
func unchanged(at *exprContext, onScale bool) *ir.Expr {
	var object, pod outline
	var kept []*celast.Node
	for _, v := range at.envs {
		reads := slices.Clone(*v.reads)
		for _, read := range *v.needed {
			if len(selectors(read.Path)) > 0 {
				reads = append(reads, read)
			} else if term := stays(read.Path); v.mayDecide(read) && !slices.ContainsFunc(kept, term.Same) {
				kept = append(kept, term)
			}
		}
		for _, read := range reads {
			// An untyped policy may read a field that the server has and the target's schema lacks.
			if read.Root != ir.VarObject || v.kind.schemaAt(read.Path) == nil && !at.untyped {
				continue
			}
			if v.kind.hasPod() && !onScale && within(read.Path, v.kind.facts.PodPath...) {
				pod.add(read, v.kind, len(v.kind.facts.PodPath))
			} else {
				object.add(read, v.kind, 0)
			}
		}
		if v.kind.hasPod() && !onScale {
			for _, list := range containerLists {
				image := v.kind.podPath().Join(ir.Fields("spec", list)...).Join(ir.Segment{Items: &ir.Items{}}, ir.Segment{Field: "image"})
				pod.add(ir.Read{Path: image}, v.kind, len(v.kind.facts.PodPath))
			}
		}
	}
	containers := pod.takeContainers()
	expr, _ := at.emit(celast.And(
		object.same(celast.Ident(ir.VarObject), celast.Ident(ir.VarOldObject)),
		pod.same(celast.Ident(namePod), celast.Ident(nameOldPod)),
		containers.same(celast.Ident(nameContainers), celast.Ident(nameOldContainers)),
		celast.And(kept...)))
	expr.Total = true
	return expr
}

// stays is the condition that an UPDATE does not take away a place without which an expression fails.
// Adding one can only turn a failure, which is a violation, into something else.
func stays(path ir.Path) *celast.Node {
	return celast.Or(celast.Ident(ir.VarObject).Has(path.Pattern()...), celast.Not(celast.Ident(ir.VarOldObject).Has(path.Pattern()...)))
}

// mayDecide reports whether a needed place can go without a change in what is compared anyway.
func (v *kindEnv) mayDecide(needed ir.Read) bool {
	return !slices.ContainsFunc(*v.reads, func(read ir.Read) bool {
		return read.Root == ir.VarObject && within(needed.Path, read.Path.Pattern()...) && (!read.Shallow || len(read.Path) == len(needed.Path))
	})
}

// outline is a set of paths, as a tree.
type outline struct {
	whole, presence, length bool
	mayBeNull               bool
	fields                  map[string]*outline
	items                   *outline
}

// add takes in a read, without the first skip segments of its path.
func (o *outline) add(read ir.Read, k kind, skip int) {
	for i := skip; i < len(read.Path); i++ {
		if read.Path[i].Items != nil {
			o.items, o.mayBeNull = cmp.Or(o.items, &outline{}), o.mayBeNull || k.mayBeNull(read.Path[:i])
			o = o.items
			continue
		}
		if o.fields == nil {
			o.fields = map[string]*outline{}
		}
		name := read.Path[i].Field
		o.fields[name] = cmp.Or(o.fields[name], &outline{})
		o = o.fields[name]
	}
	o.whole, o.presence = o.whole || !read.Shallow, o.presence || read.Shallow
}

// takeContainers moves a pod's three lists of containers into one outline, if
// the same is read of each, which keeps the expression short.
func (o *outline) takeContainers() *outline {
	podSpec := o.fields["spec"]
	if podSpec == nil || podSpec.whole || o.whole {
		return &outline{}
	}
	regular := podSpec.fields[regularContainers]
	for _, name := range containerLists {
		list := podSpec.fields[name]
		if list == nil || list.presence || list.summary().String() != regular.summary().String() {
			return &outline{}
		}
	}
	// With two of the lengths, it still shows which list a container is in.
	delete(podSpec.fields, regularContainers)
	podSpec.fields[initContainers], podSpec.fields[ephemeralContainers] = &outline{length: true}, &outline{length: true}
	return regular
}

// same is the condition that two values agree in all that the outline holds.
func (o *outline) same(a, b *celast.Node) *celast.Node {
	now, before := o.parts(a, nil), o.parts(b, nil)
	terms := make([]*celast.Node, len(now))
	for i := range now {
		terms[i] = celast.Equals(now[i], before[i])
	}
	return celast.And(terms...)
}

// parts returns an expression for each piece of the outline, which lies at path from base.
func (o *outline) parts(base *celast.Node, path []string) []*celast.Node {
	if o.whole {
		return []*celast.Node{base.Find(path...)}
	}
	var parts []*celast.Node
	if o.presence && len(path) > 0 {
		parts = append(parts, base.Find(path...).Call("hasValue"))
	}
	for _, name := range slices.Sorted(maps.Keys(o.fields)) {
		parts = append(parts, o.fields[name].parts(base, append(slices.Clip(path), name))...)
	}
	if o.length {
		parts = append(parts, listAt(base, path, false).Call("size"))
	}
	if o.items != nil {
		parts = append(parts, listAt(base, path, o.mayBeNull).Call("map", celast.Ident("x"), o.items.summary()))
	}
	return parts
}

// summary is one value for all the pieces of the item x.
func (o *outline) summary() *celast.Node {
	parts := o.parts(celast.Ident("x"), nil)
	if len(parts) == 1 {
		return parts[0]
	}
	if slices.ContainsFunc(parts, func(part *celast.Node) bool { return part.Kind == celast.CallKind }) {
		parts = mapped(parts, celast.Dyn)
	}
	return celast.List(parts...)
}
