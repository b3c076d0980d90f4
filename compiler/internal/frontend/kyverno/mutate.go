package kyverno

import (
	"regexp"
	"slices"
	"strings"

	kubejson "k8s.io/apimachinery/pkg/util/json"
	kubeyaml "sigs.k8s.io/yaml"

	"admitc.dev/admitc/compiler/celast"
	"admitc.dev/admitc/compiler/internal/frontend/dialect"
	sym "admitc.dev/admitc/compiler/internal/frontend/symbolic"
	"admitc.dev/admitc/compiler/kube"
	"admitc.dev/admitc/compiler/spec"
)

func (c *compiler) mutating() spec.Mutation {
	m := spec.Mutation{Description: description(c.From)}
	if c.Failed() {
		return m
	}
	c.chooseTarget(false)
	when := c.match(&m.Match)
	s := c.newScope().with(c.rule.Context)
	p := &patcher{scope: s, kinds: c.target.Facts(c.Catalog), whole: c.applies(s.conditions(c.rule.Preconditions))}
	if c.Controllers != nil {
		p.root = dialect.Path{dialect.PodRoot}
	}
	switch written := c.rule.Mutate; {
	case written.ForEach != nil:
		for _, each := range written.ForEach {
			m.Steps = append(m.Steps, c.Steps(p.loop(each))...)
		}
	case written.StrategicMerge != nil:
		m.Steps = c.Steps(p.merge(*written.StrategicMerge, p.root, s.judged, sym.True))
	case written.JSONPatch.Given():
		m.Steps = c.Steps(p.jsonPatch(written.JSONPatch))
	}
	m.Match.When = c.Condition(celast.And(when, p.whole), m.Match.Pos)
	return m
}

// patcher reads the writes out of a rule's patch.
type patcher struct {
	scope
	kinds []*kube.Kind
	root  dialect.Path
	// whole gathers the conditions that hold for the patch as a whole.
	whole *celast.Node
}

// value returns a patch's value, with CEL for each string that has a variable.
func (p *patcher) value(written spec.Value) spec.Value {
	value := spec.Value{Pos: written.Pos}
	switch {
	case written.Map != nil:
		value.Map = []spec.Entry{}
		for _, entry := range written.Map {
			anchor, key := parseAnchor(entry.Key.Value)
			if anchor != noAnchor && anchor != ifAbsent || strings.Contains(key, "{{") || strings.HasPrefix(key, "$") {
				p.Refuse(entry.Key.Pos, "a key inside a value cannot be computed, a condition or a directive")
			}
			value.Map = append(value.Map, spec.Entry{Key: spec.Text{Value: key, Pos: entry.Key.Pos}, Value: p.value(entry.Value)})
		}
	case written.List != nil:
		value.List = []spec.Value{}
		for _, item := range written.List {
			value.List = append(value.List, p.value(item))
		}
	case written.Scalar == nil:
		p.Refuse(written.Pos, "a value cannot be null")
	default:
		filled := p.substitute(written)
		if known, ok := filled.Constant(); ok {
			return spec.ValueOf(known, written.Pos)
		}
		if p.ignoresErrors() && !filled.Fails().IsBool(false) {
			p.Refuse(written.Pos, "a Mutation whose variable has no value denies the request, so it cannot have failurePolicy: Ignore")
		}
		value.CEL = new(p.CEL(filled.Node(), written.Pos))
	}
	return value
}

var elementName = regexp.MustCompile(`^\{\{\s*element\.name\s*\}\}$`)

// loop takes a foreach over a list with names whose patch changes only the element of that name.
func (p *patcher) loop(l mutation) []dialect.Write {
	fields, isOfObject := strings.CutPrefix(strings.TrimSuffix(l.List.Value, "[]"), "request.object.")
	path, item := p.root, l.StrategicMerge
	for field := range strings.SplitSeq(fields, ".") {
		if item == nil || len(item.Map) != 1 {
			item = nil
			break
		}
		path, item = path.With(field), item.Field(field)
	}
	isOwn := func(e spec.Entry) bool {
		written, _ := e.Value.Scalar.(string)
		return (e.Key.Value == "name" || e.Key.Value == "(name)") && elementName.MatchString(written)
	}
	if !isOfObject || item == nil || len(item.List) != 1 || !slices.ContainsFunc(item.List[0].Map, isOwn) || !p.isKeyedByName(path) {
		p.Refuse(l.Pos, "a foreach is translated only if its patchStrategicMerge changes the element that it names, in the list that it walks")
		return nil
	}
	element := p.itemAt(path)
	inner := *p
	inner.scope = p.enter(element).with(l.Context)
	own := spec.Value{Pos: item.Pos, Map: slices.DeleteFunc(slices.Clone(item.List[0].Map), isOwn)}
	when := inner.applies(inner.conditions(l.Preconditions))
	return inner.mergeItem(own, path, when)
}

func fieldOf(object *sym.Value, name string) *sym.Value {
	return object.Then(func(t sym.Term) *sym.Value {
		if t.Type != sym.Object {
			return sym.Missing(name)
		}
		return t.Field(name)
	})
}

// jsonPatch takes operations on fields. Kyverno creates the parents of what it adds, and lets a removal find nothing.
func (p *patcher) jsonPatch(written spec.Text) (writes []dialect.Write) {
	var operations []struct {
		Op    string `json:"op"`
		Path  string `json:"path"`
		Value any    `json:"value"`
	}
	encoded, err := kubeyaml.YAMLToJSON([]byte(written.Value))
	if err == nil {
		err = kubejson.Unmarshal(encoded, &operations)
	}
	if err != nil {
		p.Refuse(written.Pos, "patchesJson6902 is not a list of operations until its variables are filled in")
	}
	for _, o := range operations {
		path, isField := dialect.Pointer(o.Path, nil, p.kinds)
		w := dialect.Write{Verb: dialect.Remove, Path: path, When: sym.True, Pos: written.Pos}
		switch {
		case !isField || strings.Contains(o.Path, "{{"):
			p.Refuse(written.Pos, "the path %s is computed or names a list's item by its position, and steps select items by key", o.Path)
		case o.Op == "add":
			w.Verb, w.Value = dialect.Set, new(p.value(spec.ValueOf(o.Value, written.Pos)))
		case o.Op == "replace":
			target := p.judged
			for _, field := range path {
				target = fieldOf(target, field)
			}
			if p.ignoresErrors() {
				p.whole = sym.And(p.whole, sym.Not(target.Fails()))
			} else {
				w.When = celast.If(target.Fails(), sym.Fail("there is nothing to replace at "+o.Path), sym.True)
			}
			w.Verb, w.Value = dialect.Set, new(p.value(spec.ValueOf(o.Value, written.Pos)))
			if slices.ContainsFunc(writes, func(earlier dialect.Write) bool { return earlier.Path.Overlaps(path) }) {
				p.Refuse(written.Pos, "it replaces %s after another operation there", o.Path)
			}
		case o.Op != "remove":
			p.Refuse(written.Pos, "no step does what the operation %q does", o.Op)
		}
		writes = append(writes, w)
	}
	return writes
}
