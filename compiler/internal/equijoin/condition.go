package equijoin

import (
	"maps"
	"slices"

	"github.com/google/cel-go/common/operators"

	"admitc.dev/admitc/compiler/celast"
	"admitc.dev/admitc/compiler/kube"
	"admitc.dev/admitc/compiler/runtime/ir"
)

// condition says that an object has one of some keys at a path. The keys do not depend on the object.
type condition struct {
	path ir.Path
	// keys has the form that ir.FuncHaving takes.
	keys *celast.Node
}

// scope has the names that depend on the object. Each stands for a part of it, or is nil for anything else.
type scope map[string]*part

// part is what stands at a path of the object, or the fallback where that is absent.
type part struct {
	path     ir.Path
	fallback *celast.Node
	// object is the schema of the whole object.
	object *kube.Schema
}

func objectScope(name string, schema *kube.Schema) scope { return scope{name: {object: schema}} }

func (s scope) independent(n *celast.Node) bool { return !n.Uses(slices.Collect(maps.Keys(s))...) }

// kept returns what holds of each item that counts for a macro's result.
func (s scope) kept(macro *celast.Node) []condition {
	body := macro.Args[1]
	switch {
	case macro.Name == operators.All:
		return s.gives(body, false)
	case macro.Name == operators.Map && len(macro.Args) == 2:
		return nil
	}
	if slices.Contains([]string{operators.Exists, operators.ExistsOne, "existsOne", operators.Filter, operators.Map}, macro.Name) {
		return s.gives(body, true)
	}
	return nil
}

// gives returns what holds wherever a condition has that value.
func (s scope) gives(n *celast.Node, value bool) []condition {
	switch n = withoutDyn(n); {
	case n.Kind == celast.CommentKind:
		return s.gives(n.Target, value)
	case n.IsCall(operators.LogicalNot):
		return s.gives(n.Args[0], !value)
	case n.IsCall(operators.LogicalAnd) && value, n.IsCall(operators.LogicalOr) && !value:
		return slices.Concat(s.gives(n.Args[0], value), s.gives(n.Args[1], value))
	case n.IsCall(operators.Conditional) && n.Args[2].IsBool(!value):
		return slices.Concat(s.gives(n.Args[0], true), s.gives(n.Args[1], value))
	case n.IsCall(operators.Conditional) && n.Args[1].IsBool(!value):
		return slices.Concat(s.gives(n.Args[0], false), s.gives(n.Args[2], value))
	case n.IsCall(operators.Equals) && value, n.IsCall(operators.NotEquals) && !value:
		return slices.Concat(s.equal(n.Args[0], n.Args[1]), s.equal(n.Args[1], n.Args[0]))
	case n.IsCall(operators.In) && value:
		return s.contains(n.Args[1], n.Args[0])
	case len(n.Binds()) == 1 && n.IsCall(operators.All) != value && n.Name != operators.Filter && n.Name != operators.Map:
		// exists is true, or all false, only through an item that counts.
		if n.IsCall(operators.All) || value {
			return s.inSomeItem(n)
		}
	}
	return nil
}

// inSomeItem returns what holds if some item counts for a macro inside the loop.
func (s scope) inSomeItem(macro *celast.Node) []condition {
	name, inner := macro.Binds()[0], maps.Clone(s)
	if !s.independent(macro.Target) {
		inner[name] = s.items(macro.Target)
		return inner.kept(macro)
	}
	// The keys are then those for any item.
	delete(inner, name)
	conditions := inner.kept(macro)
	for i, c := range conditions {
		if c.keys.Uses(name) {
			conditions[i].keys = macro.Target.Call(operators.Map, celast.Ident(name), celast.Dyn(c.keys))
		}
	}
	return conditions
}

// items returns the part that an item of a list is, or nil.
func (s scope) items(list *celast.Node) *part {
	if list = withoutDyn(list); list.IsCall(operators.Filter) && list.Binds() != nil {
		return s.items(list.Target)
	}
	if subject := valuesOf(list); subject != nil {
		if p := s.part(subject); p != nil && p.isList() {
			return s.items(subject)
		}
	}
	if p := s.part(list); p != nil && isEmpty(p.fallback) {
		return &part{path: p.path.Join(ir.Segment{Items: &ir.Items{}}), object: p.object}
	}
	return nil
}

// valuesOf returns x of `type(x) == list ? x : type(x) == map ? … : []`, which is how translated Rego walks it.
func valuesOf(n *celast.Node) *celast.Node {
	if !n.IsCall(operators.Conditional) {
		return nil
	}
	subject, otherwise := withoutDyn(n.Args[1]), withoutDyn(n.Args[2])
	if n.Args[0].Same(celast.Snippet("type(_0) == list", subject)) && otherwise.IsCall(operators.Conditional) &&
		otherwise.Args[0].Same(celast.Snippet("type(_0) == map", subject)) && isEmpty(otherwise.Args[2]) {
		return subject
	}
	return nil
}

// isList reports whether the schema rules out that the part is a map.
func (p *part) isList() bool {
	schema := p.object.At(p.path.Pattern())
	return schema != nil && schema.Type == kube.List
}

// part returns the part of the object that an expression gives, or nil.
func (s scope) part(n *celast.Node) *part {
	n = withoutDyn(n)
	if n.Kind == celast.IdentKind {
		return s[n.Name]
	}
	if n.Target == nil {
		return nil
	}
	target := s.part(n.Target)
	switch field, named := n.Field(); {
	case target == nil:
	case named && isEmpty(target.fallback):
		return &part{path: target.path.Join(ir.Segment{Field: field}), object: target.object}
	case n.IsCall("value") && len(n.Args) == 0:
		return target
	case n.IsCall("orValue") && len(n.Args) == 1 && target.fallback == nil && s.independent(n.Args[0]):
		return &part{path: target.path, fallback: n.Args[0], object: target.object}
	}
	return nil
}

// isEmpty reports whether a fallback, if there is one, has no parts.
func isEmpty(fallback *celast.Node) bool {
	if fallback == nil {
		return true
	}
	n := withoutDyn(fallback)
	return (n.Kind == celast.LiteralKind && n.Value == nil) || ((n.Kind == celast.ListKind || n.Kind == celast.MapKind) && len(n.Args) == 0)
}

func (s scope) equal(side, other *celast.Node) []condition {
	if p := s.part(side); p != nil && len(p.path) > 0 && s.independent(other) {
		return []condition{{p.path, p.keysFor(other)}}
	}
	return nil
}

func (s scope) contains(list, element *celast.Node) []condition {
	if item := s.items(list); item != nil && s.independent(element) {
		return []condition{{item.path, item.keysFor(element)}}
	}
	if p := s.part(element); p != nil && len(p.path) > 0 && s.independent(list) {
		const key = "key"
		if p.fallback == nil || !p.fallback.Uses(key) {
			return []condition{{p.path, list.Call(operators.Map, celast.Ident(key), celast.Dyn(p.keysFor(celast.Ident(key))))}}
		}
	}
	return nil
}

// keysFor returns the keys of the objects whose part equals a value.
func (p *part) keysFor(value *celast.Node) *celast.Node {
	if p.fallback == nil {
		return celast.Snippet(`optional.of(_0)`, value)
	}
	return celast.Snippet(`[optional.of(dyn(_0))] + (dyn(_0) == _1 ? [optional.none()] : [])`, value, p.fallback)
}
