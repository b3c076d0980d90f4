package enumerate

import (
	"slices"

	"admitc.dev/admitc/compiler/celast"
	"admitc.dev/admitc/compiler/effects"
	"admitc.dev/admitc/compiler/internal/lists"
	"admitc.dev/admitc/compiler/internal/prove/condition"
	"admitc.dev/admitc/compiler/internal/prove/model"
	"admitc.dev/admitc/compiler/internal/prove/obligation"
	"admitc.dev/admitc/compiler/internal/prove/place"
	"admitc.dev/admitc/compiler/internal/prove/sample"
	"admitc.dev/admitc/compiler/kube"
	"admitc.dev/admitc/compiler/runtime/ir"
)

// cell is a place that some steps look at or write, with the values that matter there.
type cell struct {
	path   ir.Path
	values []any
	// neighbours is how many of the first values only stand for the ranges between the others.
	neighbours int
	// compared is set where it matters what the stored object has.
	compared bool
	// isPresence is set for an item of which it matters only whether it is there.
	isPresence bool
	// isComplete is set where the values need no others beside them.
	isComplete bool
}

// Survey collects the cells of some steps, by the part of the request that they lie in.
type Survey struct {
	// obstacle says why the cells may miss a case.
	obstacle                   string
	KindScope                  *model.KindScope
	object, namespace, request []cell
	names, namespaces          []ir.Glob
	// written are the scalar constants in the steps' values.
	written []any
	// Guessing adds values that may make a computed part misbehave.
	Guessing bool
	update   bool
	// comparing is what the cells that are being added get as compared.
	comparing bool
	// template is the place of the pod template, if a gate looks at it.
	template ir.Path
	// watched are the places that gates compare with the stored object.
	watched []ir.Path
	// searched are the items that a test looks for.
	searched []ir.Path
	// copied are the sources of defaults, of which it matters only whether the stored object has them.
	copied []ir.Path
	// growing are the lists in which a step treats a new item unlike any that is stored.
	growing []ir.Path
	// keys has the texts that each computed key can be.
	keys []cell
	// isGated is set where the group must show something of a gate.
	isGated bool
	// members are the steps of the group.
	members []*model.Step
}

func (g *Group) Survey(steps []*model.Step, operation ir.Operation, guessing bool) *Survey {
	v := &Survey{KindScope: g.KindScope, Guessing: guessing, update: operation == ir.Update, members: g.Steps, isGated: g.hasGateObligation()}
	for _, s := range steps {
		if v.update && !s.IsUngated() {
			v.watched = append(v.watched, s.Watched())
		}
		for _, w := range s.AllWrites {
			v.written = sample.AppendScalars(v.written, w.Value)
		}
	}
	for _, s := range steps {
		v.AddStep(s)
	}
	for _, s := range g.Steps {
		v.addSources(g, s)
	}
	v.comparing = false // what is added from here on is read from the new object alone
	for _, w := range g.writes() {
		if guessing && w.Edit.Image != nil && w.Step.Pass.Operation == operation {
			v.add(ir.VarObject, v.concrete(w.Path), sample.RewrittenTo(v.valuesAt(w.Path), w.Edit.Image)...)
		}
	}
	return v
}

// WithParents adds the maps without which some steps would deny the request.
func (v *Survey) WithParents(steps []*model.Step) *Survey {
	for _, s := range steps {
		for _, parent := range s.NeededParents() {
			v.add(ir.VarObject, parent)
		}
	}
	return v
}

func (v *Survey) add(root string, path ir.Path, values ...any) {
	v.addCell(root, cell{path: path, values: values})
}

func (v *Survey) addCell(root string, c cell) {
	path, values := c.path, c.values
	switch c.compared = v.comparing || root == ir.VarOldObject; {
	case place.IsNamespaceName(root, path):
		v.namespaces = append(v.namespaces, globsOf(values)...)
	case root == ir.VarRequest && place.SameLists(path, ir.Fields("name")), root != ir.VarNamespace && place.SameLists(path, place.NamePath):
		v.names = append(v.names, globsOf(values)...)
	case root == ir.VarRequest:
		if len(path) > 1 && condition.RequestSchema.Fields[path[0].Field] != nil {
			v.request = append(v.request, c)
		}
	case len(path) == 0 || path[0].Field == "kind" || path[0].Field == "apiVersion":
	case v.Guessing && isForbidden(v.KindScope, path):
	case root == ir.VarNamespace:
		v.namespace = append(v.namespace, c)
	default:
		v.object = append(v.object, c)
	}
}

// isForbidden reports whether a valid request cannot bring anything at the path.
func isForbidden(ks *model.KindScope, path ir.Path) bool {
	ephemeral := ir.Fields(ks.Kind.PodPath...).Join(ir.Fields("spec", "ephemeralContainers")...)
	return ks.Kind.PodPath != nil && ks.Subresource == ir.MainResource && place.Covers(ephemeral, path, 0)
}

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

func (v *Survey) AddMatch(match ir.Match) {
	v.names = append(v.names, match.Names...)
	v.namespaces = slices.Concat(v.namespaces, match.Namespaces, match.ExcludeNamespaces)
	for _, f := range slices.Concat(condition.LabelFacts(ir.VarObject, match.LabelSelector), condition.LabelFacts(v.KindScope.NamespaceRoot(), match.NamespaceSelector)) {
		v.add(f.Root, f.Path, f.Values...)
	}
	v.addExpr(match.When, nil)
	if v.comparing && !v.Guessing {
		v.addExpr(match.WhenStored, nil)
	}
}

func (v *Survey) AddStep(s *model.Step) {
	// Even after CREATE the stored object's match is judged, when it comes back.
	v.comparing = s.Needs != ir.NewMatches || s.Gate == ir.TemplateChanged || s.Rule.Match.OldLabelsToo
	v.AddMatch(s.Rule.Match)
	for _, exception := range s.Rule.ApplicableExceptions() {
		v.AddMatch(exception.Match)
	}
	v.comparing = false
	for _, expr := range s.Exprs() {
		// A witness keeps to the usual state, since few updates may leave the other.
		if expr != s.Stored || !v.Guessing {
			v.addExpr(expr, s.Each)
		}
	}
	v.comparing = v.update && (s.Gate != "" || s.KindScope().Subresource != ir.MainResource || slices.ContainsFunc(s.AllWrites, (*model.Write).Restores))
	// A write that gives back the stored value shuts another step's gate.
	v.comparing = v.comparing || slices.ContainsFunc(v.watched, s.Touches)
	for _, w := range s.AllWrites {
		switch path := v.concrete(w.Path); {
		case place.FinalItems(path) != nil && w.Verb != effects.Sets && w.Edit.Op != ir.RemoveNew && !v.Guessing && (w.Stub || !v.comparing):
			v.addCell(ir.VarObject, cell{path: path, isPresence: true})
		case w.Edit.Image != nil:
			v.add(ir.VarObject, path, sample.ImageSamples(w.Edit.Image)...)
		case w.Value.IsConst() && v.comparing:
			// Otherwise it is as good as any other value to start from.
			v.add(ir.VarObject, path, w.Value.Const)
		default:
			v.add(ir.VarObject, path)
		}
	}
	if !v.update {
		return
	}
	if s.TellsNewItems() {
		v.growing = append(v.growing, s.Each[:place.FirstItem(s.Each)-1])
	}
	switch s.Gate {
	case ir.TargetChanged:
		v.add(ir.VarObject, v.concrete(s.TargetPath()))
	case ir.TemplateChanged:
		v.template = s.Rule.Template
	}
}

// concrete cuts a path at its first computed key.
func (v *Survey) concrete(path ir.Path) ir.Path {
	for i, segment := range path {
		if segment == effects.AnyField {
			return path[:i]
		}
		if segment.Items != nil && slices.ContainsFunc(segment.Items.Where, func(key ir.Key) bool { return !key.Value.IsConst() }) {
			return path[:i].Join(effects.EveryItem)
		}
	}
	return path
}

func (v *Survey) addExpr(expr *ir.Expr, each ir.Path) {
	if expr == nil {
		return
	}
	tests, others := condition.Scope{Of: v.KindScope.Schema, Each: each}.Tests(condition.SyntaxOf(expr))
	for _, t := range tests {
		cases := t.Cases()
		v.addCell(t.Root, cell{path: t.Path, values: cases, neighbours: len(cases) - len(t.Values), isPresence: place.FinalItems(t.Path) != nil && t.Values == nil})
		if place.FinalItems(t.Path) != nil && len(t.Path) > t.ItemDepth {
			v.searched = append(v.searched, t.Path)
		}
		// A test that needs a map fails without it, so there must be a case with the map alone.
		if needed := t.Path[:min(t.Needs, len(t.Path))]; len(needed) < len(t.Path) && (t.Root == ir.VarNamespace || v.KindScope.MayLack(needed)) {
			v.add(t.Root, needed)
		}
	}
	if !v.Guessing || len(others) == 0 {
		return
	}
	literals := literalsIn(condition.SyntaxOf(expr))
	for _, r := range expr.Reads {
		schema := v.KindScope.SchemaAt(r.Path)
		if r.Root == ir.VarRequest {
			schema = condition.RequestSchema.At(r.Path.Pattern())
		}
		if r.Shallow {
			v.add(r.Root, r.Path)
		} else {
			v.add(r.Root, r.Path, sample.Guesses(schema, r.Path, literals, v.written)...)
		}
	}
}

func literalsIn(n *celast.Node) []any {
	var literals []any
	n.Walk(func(part *celast.Node) bool {
		if part.Kind == celast.LiteralKind && sample.IsScalar(part.Value) && !slices.Contains(literals, part.Value) {
			literals = append(literals, part.Value)
		}
		return part.Kind != celast.IndexKind || literalsOf(part.Target, &literals)
	})
	return literals
}

// literalsOf ignores an index, which names a place and not a value.
func literalsOf(target *celast.Node, literals *[]any) bool {
	*literals = append(*literals, literalsIn(target)...)
	return false
}

// derivedDefaults returns the server's writes that depend on other fields, and
// that the group is in doubt about for this step.
func (g *Group) derivedDefaults(s *model.Step) []*model.ServerWrite {
	var found []*model.ServerWrite
	for _, d := range g.Obligations {
		if (d.Kind == obligation.Defaulting || d.Kind == obligation.Survival) && d.Steps[0].ID == s.ID {
			found = append(found, lists.Filter(g.KindScope.ServerWritesAt(d.At), func(w *model.ServerWrite) bool { return len(w.From) > 0 })...)
		}
	}
	return found
}

// addSources adds the fields from which the server derives what is in doubt.
func (v *Survey) addSources(g *Group, s *model.Step) {
	for _, written := range g.derivedDefaults(s) {
		for _, from := range written.From {
			source, path := v.KindScope.PathOf(from), v.KindScope.PathOf(written.Path)
			// The stored object may lack the default, for having other sources.
			v.comparing = v.isCompared(path) && !v.KindScope.Kind.Frozen(from, false, false)
			if v.comparing && written.Value == nil && place.FirstItem(source) == 0 {
				v.comparing, v.copied = false, append(v.copied, mapOf(source))
			}
			v.add(ir.VarObject, v.concrete(source), v.decidingValues(written, from)...)
			for _, c := range lists.Filter(v.object, func(c cell) bool { return len(c.path) >= len(path) && c.path.Overlaps(path) }) {
				if source[len(source)-1] == effects.AnyField {
					c.path = withItemsOf(c.path, place.ParentOf(source)).Join(c.path[len(c.path)-1])
					v.addCell(ir.VarObject, c)
				} else if len(written.From) == 1 && len(c.path) > len(path) {
					v.add(ir.VarObject, source.Join(c.path[len(path):]...), c.values...)
				}
			}
		}
	}
}

// decidingValues returns the values of a field that the condition of a constant default may tell apart.
func (v *Survey) decidingValues(written *model.ServerWrite, from kube.Path) []any {
	if schema := v.KindScope.Kind.Schema.At(from); written.Value != nil && schema != nil && len(schema.Enum) > 0 {
		return sample.Anys(schema.Enum)
	} else if written.Only != nil && slices.Equal(written.Only.Path, from) {
		return written.Only.Values
	}
	return nil
}

// AddCheck adds what a policy's check reads of the survey's kind.
func (v *Survey) AddCheck(check ir.Check) {
	for _, expr := range lists.Filter([]*ir.Expr{check.When, check.Require, check.Violations}, func(e *ir.Expr) bool { return e != nil }) {
		own := *expr
		own.Reads = lists.Filter(expr.Reads, func(r ir.Read) bool { return r.Root != ir.VarObject || v.KindScope.SchemaAt(r.Path) != nil })
		v.addExpr(&own, nil)
	}
}
