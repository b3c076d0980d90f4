package mutating_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"admitc.dev/admitc/compiler/runtime/ir"
)

// generator makes programs and objects over so few fields that steps collide.
// The programs are not proved: a pass must match the evaluator's in any order.
type generator struct {
	*rand.Rand
	// A program has gates or expressions that fail, not both. Failures that occur
	// in a baseline alone are the known difference from the evaluator.
	gated bool
	// byState gives all gated steps one state of the stored object, and some others the opposite.
	byState bool
}

var widget = ir.Kind{Group: "example.org", Kind: "Widget", Resource: "widgets", Scope: ir.Namespaced}

func pick[T any](g generator, choices ...T) T { return choices[g.IntN(len(choices))] }

func (g generator) oneIn(n int) bool { return g.IntN(n) == 0 }

func (g generator) word() string { return pick(g, "a", "b", "c") }

// shape is the schema of a place. It is a string if it has neither fields nor items.
type shape struct {
	fields map[string]*shape
	names  []string
	items  *shape
}

func fieldsOf(fields map[string]*shape) *shape {
	s := &shape{fields: fields}
	for name := range fields {
		s.names = append(s.names, name)
	}
	slices.Sort(s.names)
	return s
}

var (
	text      = &shape{}
	image     = &shape{}
	words     = &shape{items: text}
	pair      = fieldsOf(map[string]*shape{"a": text, "b/~": text})
	envVar    = fieldsOf(map[string]*shape{"name": text, "value": text})
	box       = fieldsOf(map[string]*shape{"name": text, "image": image, "opts": pair, "args": words, "env": {items: envVar}})
	template  = fieldsOf(map[string]*shape{"x": text, "conf": pair, "boxes": {items: box}, "args": words})
	specShape = fieldsOf(map[string]*shape{"x": text, "template": template})
	byName    = []ir.KeyField{{Field: []string{"name"}}}
)

func (g generator) json(s *shape) any {
	switch {
	case s == image:
		return pick(g, "nginx", "nginx:1", "team/app@sha256:00", "localhost/a:2@sha256:11", "hub.example:5000/m/a", "index.docker.io/x", "docker.io/team/y:3", "")
	case s.items != nil:
		list := []any{}
		for range g.IntN(4) {
			list = append(list, g.json(s.items))
		}
		return list
	case s.fields != nil:
		fields := map[string]any{}
		for _, name := range s.names {
			if name == "name" || !g.oneIn(4) {
				fields[name] = g.json(s.fields[name])
			}
		}
		return fields
	}
	return g.word()
}

// vary returns a copy of the value with a few parts changed, dropped or moved.
func (g generator) vary(value any, s *shape) any {
	if g.oneIn(12) {
		return g.json(s)
	}
	switch value := value.(type) {
	case map[string]any:
		varied := map[string]any{}
		for _, name := range s.names {
			if value[name] != nil && (name == "name" || !g.oneIn(15)) {
				varied[name] = g.vary(value[name], s.fields[name])
			}
		}
		return varied
	case []any:
		varied := []any{}
		for _, item := range value {
			if !g.oneIn(10) {
				varied = append(varied, g.vary(item, s.items))
			}
		}
		if g.oneIn(8) {
			slices.Reverse(varied)
		}
		return varied
	}
	return value
}

func (g generator) object(spec any) map[string]any {
	metadata := map[string]any{"name": "w", "namespace": "shop"}
	if !g.oneIn(4) {
		metadata["labels"] = map[string]any{"tier": pick(g, "a", "b")}
	}
	return map[string]any{"apiVersion": "example.org/v1", "kind": "Widget", "metadata": metadata, "spec": spec}
}

func (g generator) mutations() []ir.Mutation {
	mutations := make([]ir.Mutation, 1+g.IntN(5))
	for i := range mutations {
		rule := ir.Rule{Kind: widget, Template: ir.Fields("spec", "template"), Match: g.match(true)}
		if g.oneIn(6) {
			rule.Kind = ir.Kind{Group: ir.Any, Kind: ir.Any}
		}
		if g.oneIn(4) {
			rule.Exceptions = []ir.Exception{{Name: "e", Match: g.match(false), ItemsOnly: g.oneIn(2)}}
		}
		for index := range 1 + g.IntN(3) {
			rule.Create = append(rule.Create, g.step(&rule, index, false))
			rule.Update = append(rule.Update, g.step(&rule, index, true))
		}
		mutations[i] = ir.Mutation{Name: fmt.Sprint("m-", i), Rules: []ir.Rule{rule}}
	}
	return mutations
}

func (g generator) match(mayFail bool) (match ir.Match) {
	if g.oneIn(3) {
		match.LabelSelector = &metav1.LabelSelector{MatchLabels: map[string]string{"tier": "a"}}
	}
	if g.oneIn(5) {
		match.When = g.condition(nil, mayFail)
		match.WhenStored = &ir.Expr{Source: strings.Replace(match.When.Source, "object", "oldObject", 1), Total: match.When.Total}
	}
	return match
}

// read returns an expression for a string, which may look at the items of each.
func (g generator) read(each ir.Path, mayFail bool) *ir.Expr {
	root, from, fields := "object", ir.Path{}, pick(g, []string{"spec", "x"}, []string{"spec", "template", "conf", "a"}, []string{"metadata", "labels", "tier"})
	if len(each) > 0 && !g.oneIn(3) {
		root, from, fields = "item", each, nil
		switch each[len(each)-2].Field {
		case "boxes":
			fields = pick(g, []string{"name"}, []string{"opts", "a"})
		case "env":
			if fields = []string{"value"}; g.oneIn(3) {
				root, from, fields = "parent", each[:len(each)-2], []string{"opts", "a"}
			}
		}
	}
	expr := &ir.Expr{Source: root, Total: true, Reads: []ir.Read{{Root: ir.VarObject, Path: from.Join(ir.Fields(fields...)...)}}}
	if len(fields) > 0 && mayFail && !g.gated && g.oneIn(8) {
		expr.Source, expr.Total = root+"."+strings.Join(fields, "."), false
	} else if len(fields) > 0 {
		expr.Source = root + ".?" + strings.Join(fields, ".?") + `.orValue("c")`
	}
	return expr
}

func (g generator) condition(each ir.Path, mayFail bool) *ir.Expr {
	expr := g.read(each, mayFail)
	expr.Source += fmt.Sprintf(" %s %q", pick(g, "==", "!=", "!="), g.word())
	return expr
}

// path returns a way into the shape, with [*] only if walking is allowed.
func (g generator) path(s *shape, walking bool) (ir.Path, *shape) {
	var path ir.Path
	for (s.fields != nil || s.items != nil) && (len(path) == 0 || !g.oneIn(4)) {
		if s.fields != nil {
			name := pick(g, s.names...)
			if s.fields["boxes"] != nil && g.oneIn(2) {
				name = "boxes"
			}
			path, s = append(path, ir.Segment{Field: name}), s.fields[name]
			continue
		}
		items := &ir.Items{}
		if s = s.items; s != text {
			items.Identity = byName
		}
		if !walking || g.oneIn(3) {
			items.Where = []ir.Key{{Value: ir.Value{Const: g.word()}}}
			if s != text {
				items.Where[0].KeyField = byName[0]
			}
		}
		path = append(path, ir.Segment{Items: items})
	}
	return path, s
}

func (g generator) step(rule *ir.Rule, index int, update bool) ir.Step {
	step := ir.Step{Index: index, Guarded: !g.gated && g.oneIn(8), Rechecked: !g.gated && g.oneIn(16)}
	if g.oneIn(8) {
		step.Target = ir.Fields("metadata", "labels", "tier")
		step.Edits = []ir.Edit{g.edit(nil, step.Target, text, update)}
		return step
	}
	path, target := g.path(specShape, true)
	path = ir.Fields("spec").Join(path...)
	for i, segment := range path {
		if segment.Items != nil && (segment.Items.Where == nil || g.oneIn(2)) {
			step.Each = path[:i+1]
		}
	}
	step.Target = path[len(step.Each):]
	step.Edits = []ir.Edit{g.edit(step.Each, step.Target, target, update)}
	if (target.fields != nil || target.items != nil) && g.oneIn(2) {
		step.Edits, step.Guarded, step.Rechecked = nil, false, false // the evaluator's guard also fails on edits that undo each other
		for range 1 + g.IntN(3) {
			inside, part := g.path(target, false)
			edit := g.edit(step.Each, step.Target.Join(inside...), part, update)
			// No step removes what it has itself written.
			if removes := edit.Op == ir.Remove || edit.Op == ir.Restore; !removes || !slices.ContainsFunc(step.Edits, func(other ir.Edit) bool {
				return other.Path.Overlaps(edit.Path)
			}) {
				step.Edits = append(step.Edits, edit)
			}
		}
	}
	for g.oneIn(3) {
		step.When = append(step.When, *g.condition(step.Each, true))
	}
	if len(rule.Exceptions) > 0 && len(step.Each) > 0 {
		step.Excuses = []ir.Excuse{{Items: *g.condition(step.Each, false)}}
	}
	if update {
		g.gate(&step)
	}
	return step
}

func (g generator) gate(step *ir.Step) {
	step.Needs = pick(g, ir.NewMatches, ir.NewMatches, ir.NewMatches, ir.StoredMatches, ir.EitherMatches, ir.OnlyNewMatch)
	if g.gated {
		step.Gate = pick(g, "", ir.TargetChanged, ir.TemplateChanged)
	}
	const state = `oldObject.?spec.?x.hasValue()`
	if g.byState && step.Gate != "" || g.oneIn(8) {
		step.Stored = &ir.Expr{Source: state, Total: true}
	} else if g.byState && g.oneIn(2) {
		step.Stored = &ir.Expr{Source: "!" + state, Total: true}
	}
	if len(step.Each) > 0 && g.oneIn(8) {
		step.Each[len(step.Each)-1].Items.OnlyNew = true
	}
}

func (g generator) edit(each, path ir.Path, target *shape, update bool) ir.Edit {
	edit := ir.Edit{Path: path}
	ops := []ir.Op{ir.Set, ir.Set, ir.Default, ir.Default, ir.Remove}
	switch {
	case target == image:
		ops = []ir.Op{ir.Rewrite, ir.Rewrite, ir.Rewrite, ir.Set}
	case target == pair:
		ops = append(ops, ir.Merge, ir.Merge)
	case target.items != nil:
		ops = append(ops, ir.AddAll, ir.AddAll, ir.RemoveAll, ir.RemoveAll)
	}
	if update {
		ops = append(ops, ir.Restore, ir.Restore, ir.RestoreOmitted)
		if len(path) == 0 {
			ops = append(ops, ir.RemoveNew, ir.RemoveNew)
		}
	}
	if len(path) > 0 && path[len(path)-1].Field == "name" {
		ops = []ir.Op{ir.Set}
	}
	switch edit.Op = pick(g, ops...); edit.Op {
	case ir.Rewrite:
		edit.Image = g.rewrite()
	case ir.Set, ir.Default:
		edit.Value = g.value(each, target)
	case ir.Merge, ir.AddAll, ir.RemoveAll:
		edit.Value.Expr = g.collection(each, target)
		if target.items != nil && target.items != text && g.oneIn(2) {
			edit.Identity = byName
		}
	}
	if last := len(path) - 1; last >= 0 && path[last].Items != nil && g.oneIn(4) {
		items := *path[last].Items
		items.Where = []ir.Key{{KeyField: items.Where[0].KeyField, Value: ir.Value{Expr: g.read(each, false)}}}
		edit.Path = path[:last].Join(ir.Segment{Items: &items})
	}
	return edit
}

func (g generator) value(each ir.Path, target *shape) ir.Value {
	switch {
	case target == text && g.oneIn(2):
		return ir.Value{Expr: g.read(each, true)}
	case target == envVar && g.oneIn(2):
		return ir.Value{Map: map[string]ir.Value{"name": {Const: g.word()}, "value": g.value(each, text)}}
	case target == words && g.oneIn(2):
		return ir.Value{List: []ir.Value{{Const: g.word()}, g.value(each, text)}}
	}
	return ir.Value{Const: g.json(target)}
}

func (g generator) collection(each ir.Path, target *shape) *ir.Expr {
	expr := g.read(each, true)
	switch target {
	case pair:
		expr.Source = fmt.Sprintf(`%[1]s == "a" ? {} : {"a": %[1]s}`, expr.Source)
	case words:
		expr.Source = fmt.Sprintf(`[string(%s), "a", "b"].filter(w, w != %q)`, expr.Source, g.word())
	default:
		expr.Source = fmt.Sprintf(`[string(%s), "a"].map(w, w != %q, {"name": w})`, expr.Source, g.word())
	}
	return expr
}

func (g generator) rewrite() *ir.Image {
	return &ir.Image{
		From:       pick(g, nil, nil, []string{"docker.io"}, []string{"docker.io/library", "localhost"}, []string{"index.docker.io/team"}),
		Registry:   pick(g, "", "hub.example:5000/m", "docker.io", "docker.io/team", "localhost"),
		Repository: pick(g, "", "", "r/s"),
		Tag:        pick(g, "", "9"),
		Digest:     pick(g, "", "", "sha256:99"),
		AsWritten:  g.oneIn(3),
	}
}
