package dialect

import (
	"slices"
	"strconv"
	"strings"

	"github.com/google/cel-go/common/operators"

	"admitc.dev/admitc/compiler/celast"
	"admitc.dev/admitc/compiler/diag"
	"admitc.dev/admitc/compiler/kube"
	"admitc.dev/admitc/compiler/spec"
)

// Each stands in a Path for every item of a list.
const Each = "\x00"

// Path leads to a part of the object, or of its pod if it starts with PodRoot.
type Path []string

// PodRoot starts a Path in the Pod, or in a workload's pod template.
const PodRoot = "\x01"

// With returns a longer path.
func (p Path) With(fields ...string) Path { return slices.Concat(p, fields) }

// Overlaps reports whether one of the paths leads through the other.
func (p Path) Overlaps(other Path) bool {
	shared := min(len(p), len(other))
	return slices.Equal(p[:shared], other[:shared])
}

func (p Path) String() string {
	text := "object"
	for _, field := range p {
		switch {
		case field == PodRoot:
			text = "pod"
		case field == Each:
			text += "[*]"
		case celast.IsFieldName(field):
			text += "." + field
		default:
			text += "[" + strconv.Quote(field) + "]"
		}
	}
	if len(p) > 0 && celast.IsFieldName(p[0]) && !slices.Contains([]string{"pod", "containers", "object"}, p[0]) {
		return strings.TrimPrefix(text, "object.")
	}
	return text
}

// Schema returns the schema at the path, if every kind is known and has the path.
func (p Path) Schema(kinds []*kube.Kind) (found *kube.Schema) {
	for _, kind := range kinds {
		found = kind.Schema
		for _, field := range p {
			switch {
			case found == nil:
			case field == PodRoot:
				found = found.At(kind.PodPath)
			case field == Each:
				found = found.Elem
			default:
				found = found.Field(field)
			}
		}
		if found == nil {
			return nil
		}
	}
	return found
}

// PathOf returns the path that an expression selects from the object, or from the item at a path.
func PathOf(n *celast.Node, item Path) (Path, bool) {
	switch name, named := n.Field(); {
	case named:
		path, ok := PathOf(n.Target, item)
		return path.With(name), ok
	case n.IsIdent("pod"):
		return Path{PodRoot}, true
	case n.IsIdent("item"):
		return item, item != nil
	}
	return nil, n.IsIdent("object")
}

// A Verb is what a Write does.
type Verb int

// The verbs, as in a Mutation's steps.
const (
	Set Verb = iota
	Default
	Merge
	Remove
)

// Write is one change that a patch makes.
type Write struct {
	Verb  Verb
	Path  Path
	Value *spec.Value
	When  *celast.Node
	// First puts new list items at the front.
	First bool
	Pos   diag.Pos
}

// reads returns the parts of the object that the write's expressions read.
func (w Write) reads() (read []Path) {
	var item Path
	for i, field := range w.Path {
		if field == Each {
			item = w.Path[:i+1]
		}
	}
	visit := func(n *celast.Node) bool {
		if n.IsCall(operators.In) && n.Args[0].Kind == celast.LiteralKind {
			n = n.Args[1].Index(n.Args[0])
		}
		path, ok := PathOf(n, item)
		if ok {
			read = append(read, path)
		}
		return !ok
	}
	var walk func(spec.Value)
	walk = func(v spec.Value) {
		if v.CEL != nil {
			if tree, err := v.CEL.Parse(); err == nil {
				tree.Walk(visit)
			}
		}
		for _, entry := range v.Map {
			walk(entry.Value)
		}
		for _, each := range v.List {
			walk(each)
		}
	}
	if w.When.Walk(visit); w.Value != nil {
		walk(*w.Value)
	}
	return read
}

// changed returns what the write may change. A Merge has one field.
func (w Write) changed() Path {
	if w.Verb == Merge {
		return w.Path.With(w.Value.Map[0].Key.Value)
	}
	return w.Path
}

// Steps turns the writes of one patch into steps. A patch is computed from the object as it was, while a
// step sees what the last one left, so the rule is refused if a write reads what an earlier one changes.
func (r *Rule) Steps(writes []Write) (steps []spec.Step) {
	for i, w := range writes {
		read := w.reads()
		for _, earlier := range writes[:i] {
			changed := earlier.changed()
			// The Pod is also the object, so the two roots are not told apart.
			overlaps := func(p Path) bool {
				return p.Overlaps(changed) || len(p) > 0 && len(changed) > 0 && (p[0] == PodRoot) != (changed[0] == PodRoot) && !p.isType()
			}
			if slices.ContainsFunc(read, overlaps) {
				r.Refuse(w.Pos, "the patch writes %s and then reads it as it was before, which steps cannot", changed)
			}
		}
		if len(w.Path) == 0 {
			r.Refuse(w.Pos, "a step cannot write the whole object")
		}
		step := spec.Step{Pos: w.Pos, Value: w.Value, When: r.Condition(w.When, w.Pos)}
		*[]*spec.Text{Set: &step.Set, Default: &step.Default, Merge: &step.Merge, Remove: &step.Remove}[w.Verb] = spec.Text{Value: w.Path.String(), Pos: w.Pos}
		if w.First {
			step.Position = spec.Text{Value: "First", Pos: w.Pos}
		}
		steps = append(steps, step)
	}
	return steps
}

func (p Path) isType() bool { return p[0] == "kind" || p[0] == "apiVersion" }

// MergeItems is the write that merges items into the keyed list at a path.
func MergeItems(path Path, items spec.Value, when *celast.Node) Write {
	last := len(path) - 1
	value := spec.Value{Pos: items.Pos, Map: []spec.Entry{{Key: spec.Text{Value: path[last], Pos: items.Pos}, Value: items}}}
	return Write{Verb: Merge, Path: path[:last], Value: &value, When: when, Pos: items.Pos}
}

// Pointer reads a JSON pointer. It reports false for one that may name a list's item.
func Pointer(text string, root Path, kinds []*kube.Kind) (Path, bool) {
	rest, ok := strings.CutPrefix(text, "/")
	path := root
	for field := range strings.SplitSeq(rest, "/") {
		if _, err := strconv.Atoi(field); err == nil || field == "-" {
			schema := path.Schema(kinds)
			ok = ok && schema != nil && schema.Type == kube.Map
		}
		path = path.With(strings.NewReplacer("~1", "/", "~0", "~").Replace(field))
	}
	return path, ok
}
