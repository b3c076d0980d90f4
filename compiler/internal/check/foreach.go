package check

import (
	"slices"

	"admitc.dev/admitc/compiler/celast"
	"admitc.dev/admitc/compiler/diag"
	"admitc.dev/admitc/compiler/internal/celflow"
	"admitc.dev/admitc/compiler/kube"
	"admitc.dev/admitc/compiler/runtime/ir"
	"admitc.dev/admitc/compiler/spec"
)

// nameKey is the key of the entry, where forEach walks a map.
const nameKey = "key"

// walk is one level of a forEach. Over a map, its list has a pair of key and value for each entry.
type walk struct {
	list    *celast.Node
	overMap bool
	// whole is the list or map as the object has it, and filter what is asked of its item c.
	whole, filter *celast.Node
}

// loops returns the lists that forEach walks, outermost first.
func (p *policy) loops(check spec.Check, at *exprContext) ([]walk, bool) {
	text := check.ForEach
	path, ok := p.parsePath(text)
	if !ok {
		return nil, false
	}
	resolved, k, ok := p.resolveForAny(path, at)
	if !ok {
		return nil, false
	}
	if resolved[len(resolved)-1].Items == nil {
		p.Errorf(diag.Spec, text.Pos, "forEach must end in a list's items or a map's entries").Fix = "end it with [*] or [key=value]"
		return nil, false
	}
	from, rest := celast.Ident(nameSubject), resolved
	switch path.Root {
	case spec.ContainersRoot:
		from, rest = celast.Ident(nameJudged), resolved[len(k.facts.PodPath)+2:]
	case spec.PodRoot:
		from, rest = celast.Ident(namePod), resolved[len(k.facts.PodPath):]
	case spec.ObjectRoot:
	}
	var loops []walk
	start := 0
	for _, end := range selectors(rest) {
		whole := resolved[:len(resolved)-len(rest)+end-1]
		// Without a schema, only the use of key tells a map from a list.
		selector, held := rest[end-1].Items, k.schemaAt(whole).Type
		if held == kube.Map || (held == kube.Any && end == len(rest) && selector.Where == nil && selector.Index == nil && p.usesKey(check)) {
			entries := from.FindOr(rest[start:end-1].Pattern(), emptyMap)
			loops, from, start = append(loops, walk{list: entriesOf(entries), overMap: true, whole: entries}), celast.Ident(ir.VarItem), end
			continue
		}
		fields := rest[start : end-1].Pattern()
		mayBeNull := !from.IsIdent(nameJudged) && slices.ContainsFunc(at.envs, func(v *kindEnv) bool { return v.kind.mayBeNull(whole) })
		list := listAt(from, fields, mayBeNull)
		if selector.Index != nil {
			list = celast.Snippet("size(_0) > _1 ? [_0[_1]] : []", list, celast.Literal(*selector.Index))
		}
		filter := selects(selector, "c")
		if start == 0 && at.bindings[nameJudged] != nil && within(rest, "spec", ephemeralContainers) {
			filter = celast.And(filter, celast.Snippet("_0.exists(judged, judged.name == c.name)", celast.Ident(nameJudged)))
		}
		if !filter.IsBool(true) {
			list = list.Call("filter", celast.Ident("c"), filter)
		}
		loops, from, start = append(loops, walk{list: list, whole: listAt(from, fields, false), filter: selects(selector, "c")}), celast.Ident(ir.VarItem), end
	}
	return loops, true
}

// resolveForAny resolves a path for the first kind that has it. The others have no items.
func (p *policy) resolveForAny(path spec.Path, at *exprContext) (resolved ir.Path, found kind, ok bool) {
	var first *diag.Diagnostic
	for _, v := range at.envs {
		switch each, fault := v.kind.resolveWalk(path); {
		case fault != nil && first == nil:
			first = fault
		case fault == nil && !ok:
			resolved, found, ok = each, v.kind, true
		}
	}
	if first != nil {
		first.Names = []string{p.name}
		if ok {
			first.Severity, first.Code = diag.Warning, diag.Ineffective
			first.Message = "this check judges only some of the matched kinds: " + first.Message
		}
		p.List = append(p.List, first)
	}
	return resolved, found, ok
}

// loop compiles a list to walk, and makes its items the context's item.
func (s *exprContext) loop(w walk) ir.Expr {
	expr, _ := s.emit(w.list)
	for _, v := range s.envs {
		facts := celflow.AnalyzeLoop(w.list, v.scope)
		expr.Reads = s.learn(v, facts, expr.Reads)
		if w.overMap {
			facts.Result = celflow.Shape{} // the map has been read whole
		}
		v.scope = v.scope.With(ir.VarItem, facts.Result)
		v.repeats *= assumedLength(facts.Result)
	}
	item := celast.Ident(ir.VarItem)
	s.bindings[ir.VarItem] = item
	delete(s.bindings, nameKey)
	if w.overMap {
		s.bindings[nameKey], s.bindings[ir.VarItem] = item.Index(celast.Literal(0)), item.Index(celast.Literal(1))
	}
	expr.Total = true
	return *expr
}

// resolveWalk is resolve for forEach, where [*] also selects the entries of a map.
func (k kind) resolveWalk(path spec.Path) (ir.Path, *diag.Diagnostic) {
	return k.resolveBy(path, regularContainers, func(at ir.Path, segment spec.Segment) (ir.Segment, *diag.Diagnostic) {
		if segment.Selector && segment.Keys == nil && segment.Index == nil && k.schemaAt(at).Type == kube.Map {
			return ir.Segment{Items: &ir.Items{}}, nil
		}
		return k.descend(at, segment)
	})
}

// entriesOf lists a map's entries by their keys.
func entriesOf(entries *celast.Node) *celast.Node {
	return celast.Snippet(ir.FuncSortedKeys+`(_0).map(name, [dyn(name), dyn(_0[name])])`, celast.Dyn(entries))
}

// usesKey reports whether one of a check's expressions has the name key.
func (p *policy) usesKey(check spec.Check) bool {
	texts := append(expressionsOf(check.Message), check.When, check.Require, check.Violations)
	return slices.ContainsFunc(texts, func(text spec.Text) bool { return text.Given() && p.parse(text).Uses(nameKey) })
}
