package prove

import (
	"slices"

	"admitc.dev/admitc/compiler/celast"
	"admitc.dev/admitc/compiler/kube"
	"admitc.dev/admitc/compiler/runtime/ir"
)

// cell is a place that some steps look at or write, with the values that matter there.
type cell struct {
	path   ir.Path
	values []any
	// compared is set where it matters what the stored object has.
	compared bool
}

// survey collects the cells of some steps, by the part of the request that they lie in.
type survey struct {
	*prover
	world                      *world
	object, namespace, request []cell
	names, namespaces          []ir.Glob
	// written are the scalar constants in the steps' values.
	written []any
	// guessing adds values that may make a computed part misbehave.
	guessing bool
	update   bool
	// comparing is what the cells that are being added get as compared.
	comparing bool
	// template is the place of the pod template, if a gate looks at it.
	template ir.Path
	// watched are the places that gates compare with the stored object.
	watched []ir.Path
}

func (p *prover) survey(k *knot, steps []*step, operation ir.Operation, guessing bool) *survey {
	v := &survey{prover: p, world: k.world, guessing: guessing, update: operation == ir.Update}
	for _, s := range steps {
		if v.update && !s.isUngated() {
			v.watched = append(v.watched, s.watched())
		}
	}
	for _, s := range steps {
		v.addStep(s)
	}
	v.comparing = false // what is added from here on is read from the new object alone
	for _, s := range k.steps {
		v.addSources(k, s)
	}
	return v
}

// withParents adds the maps without which some steps would deny the request.
func (v *survey) withParents(steps []*step) *survey {
	for _, s := range steps {
		for _, parent := range v.neededParents(s) {
			v.add(ir.VarObject, parent)
		}
	}
	return v
}

func (v *survey) add(root string, path ir.Path, values ...any) {
	switch c := (cell{path: path, values: values, compared: v.comparing || root == ir.VarOldObject}); {
	case isNamespaceName(root, path):
		v.namespaces = append(v.namespaces, globsOf(values)...)
	case root == ir.VarRequest && sameLists(path, ir.Fields("name")), root != ir.VarNamespace && sameLists(path, namePath):
		v.names = append(v.names, globsOf(values)...)
	case root == ir.VarRequest:
		if len(path) > 1 && requestSchema.Fields[path[0].Field] != nil {
			v.request = append(v.request, c)
		}
	case len(path) == 0 || path[0].Field == "kind" || path[0].Field == "apiVersion":
	case v.guessing && v.world.isForbidden(path):
	case root == ir.VarNamespace:
		v.namespace = append(v.namespace, c)
	default:
		v.object = append(v.object, c)
	}
}

// isForbidden reports whether a valid request cannot bring anything at the path.
func (w *world) isForbidden(path ir.Path) bool {
	ephemeral := ir.Fields(w.kind.PodPath...).Join(ir.Fields("spec", "ephemeralContainers")...)
	return w.kind.PodPath != nil && w.subresource == ir.MainResource && covers(ephemeral, path, 0)
}

func isNamespaceName(root string, path ir.Path) bool {
	switch root {
	case ir.VarRequest:
		return sameLists(path, ir.Fields("namespace"))
	case ir.VarNamespace:
		return sameLists(path, namePath) || sameLists(path, labelPath(namespaceNameLabel))
	}
	return sameLists(path, ir.Fields("metadata", "namespace"))
}

const namespaceNameLabel = "kubernetes.io/metadata.name"

func globsOf(values []any) []ir.Glob {
	var globs []ir.Glob
	for _, value := range values {
		if glob, ok := value.(ir.Glob); ok {
			globs = append(globs, glob)
		} else if text, ok := value.(string); ok && text != "" {
			globs = append(globs, ir.Glob(text))
		}
	}
	return globs
}

func (v *survey) addMatch(match ir.Match) {
	v.names = append(v.names, match.Names...)
	v.namespaces = slices.Concat(v.namespaces, match.Namespaces, match.ExcludeNamespaces)
	for _, f := range slices.Concat(labelFacts(ir.VarObject, match.LabelSelector), labelFacts(v.world.namespaceRoot(), match.NamespaceSelector)) {
		v.add(f.root, f.path, f.values...)
	}
	v.addExpr(match.When, nil)
	if v.comparing && !v.guessing {
		v.addExpr(match.WhenStored, nil)
	}
}

func (v *survey) addStep(s *step) {
	// Even after CREATE the stored object's match is judged, when it comes back.
	v.comparing = s.Needs != ir.NewMatches || s.Gate == ir.TemplateChanged || s.rule.Match.OldLabelsToo
	v.addMatch(s.rule.Match)
	for _, exception := range s.rule.exceptions() {
		v.addMatch(exception.Match)
	}
	v.comparing = false
	for _, expr := range s.Exprs() {
		// A witness keeps to the usual state, since few updates may leave the other.
		if expr != s.Stored || !v.guessing {
			v.addExpr(expr, s.Each)
		}
	}
	v.comparing = v.update && (s.Gate != "" || s.pass.world.subresource != ir.MainResource || slices.ContainsFunc(s.writes, (*write).restores))
	// A write that gives back the stored value shuts another step's gate.
	v.comparing = v.comparing || slices.ContainsFunc(v.watched, s.writesAt)
	for _, w := range s.writes {
		v.written = appendScalars(v.written, w.value)
		switch path := v.concrete(w.path); {
		case w.edit.Image != nil:
			v.add(ir.VarObject, path, imageSamples(w.edit.Image)...)
		case w.value.IsConst() && v.comparing:
			// Otherwise it is as good as any other value to start from.
			v.add(ir.VarObject, path, w.value.Const)
		default:
			v.add(ir.VarObject, path)
		}
	}
	if !v.update {
		return
	}
	switch s.Gate {
	case ir.TargetChanged:
		v.add(ir.VarObject, v.concrete(s.target()))
	case ir.TemplateChanged:
		v.template = s.rule.Template
	}
}

// concrete cuts a path at its first computed key.
func (v *survey) concrete(path ir.Path) ir.Path {
	for i, segment := range path {
		if segment == anyField {
			return path[:i]
		}
		if segment.Items != nil && slices.ContainsFunc(segment.Items.Where, func(key ir.Key) bool { return !key.Value.IsConst() }) {
			return path[:i].Join(everyItem)
		}
	}
	return path
}

func (v *survey) addExpr(expr *ir.Expr, each ir.Path) {
	if expr == nil {
		return
	}
	tests, others := scope{world: v.world, each: each}.tests(v.parse(expr))
	for _, t := range tests {
		v.add(t.root, t.path, t.cases()...)
		// A test that needs a map fails without it, so there must be a case with the map alone.
		if needed := t.path[:min(t.needs, len(t.path))]; len(needed) < len(t.path) && (t.root == ir.VarNamespace || v.world.mayLack(needed)) {
			v.add(t.root, needed)
		}
	}
	if !v.guessing || len(others) == 0 {
		return
	}
	literals := literalsIn(v.parse(expr))
	for _, r := range expr.Reads {
		schema := v.world.schemaAt(r.Path)
		if r.Root == ir.VarRequest {
			schema = requestSchema.At(r.Path.Pattern())
		}
		if r.Shallow {
			v.add(r.Root, r.Path)
		} else {
			v.add(r.Root, r.Path, guesses(schema, r.Path, literals)...)
		}
	}
}

func literalsIn(n *celast.Node) []any {
	var literals []any
	n.Walk(func(part *celast.Node) bool {
		if part.Kind == celast.LiteralKind && isScalar(part.Value) && !slices.Contains(literals, part.Value) {
			literals = append(literals, part.Value)
		}
		return part.Kind != celast.IndexKind || literalsOf(part.Target, &literals)
	})
	return literals
}

// literalsOf passes over an index, which names a place and not a value.
func literalsOf(target *celast.Node, literals *[]any) bool {
	*literals = append(*literals, literalsIn(target)...)
	return false
}

// derivedDefaults returns the server's writes that depend on other fields, and
// that the knot is in doubt about for this step.
func (k *knot) derivedDefaults(s *step) []kube.ServerWrite {
	var found []kube.ServerWrite
	for _, d := range k.doubts {
		if (d.trouble == serverChanges || d.trouble == serverUndoes) && d.steps[0].id == s.id {
			found = append(found, filter(k.world.server.overlapping(d.at), func(w kube.ServerWrite) bool { return len(w.From) > 0 })...)
		}
	}
	return found
}

// addSources adds the fields from which the server derives what is in doubt.
func (v *survey) addSources(k *knot, s *step) {
	for _, written := range k.derivedDefaults(s) {
		for _, from := range written.From {
			source, path := v.world.pathOf(from), v.world.pathOf(written.Path)
			v.add(ir.VarObject, v.concrete(source))
			for _, c := range filter(v.object, func(c cell) bool { return len(c.path) >= len(path) && overlap(c.path, path) }) {
				if source[len(source)-1] == anyField {
					v.add(ir.VarObject, parentOf(source).Join(c.path[len(c.path)-1]), c.values...)
				} else if len(written.From) == 1 && len(c.path) > len(path) {
					v.add(ir.VarObject, source.Join(c.path[len(path):]...), c.values...)
				}
			}
		}
	}
}
