package admissionpolicy

import (
	"slices"
	"strings"

	"github.com/google/cel-go/common/operators"

	"admitc.dev/admitc/compiler/celast"
	"admitc.dev/admitc/compiler/internal/frontend/dialect"
	sym "admitc.dev/admitc/compiler/internal/frontend/symbolic"
	"admitc.dev/admitc/compiler/spec"
)

// jsonPatches returns the writes of a list of JSONPatches, which apply where when holds. There, known holds too.
func (p patcher) jsonPatches(n, when, known *celast.Node) (writes []dialect.Write) {
	switch n = withoutDyn(n); {
	case n.Kind == celast.ListKind:
		for _, each := range n.Args {
			writes = append(writes, p.jsonPatch(each, when, known)...)
		}
	case n.IsCall(operators.Add):
		writes = slices.Concat(p.jsonPatches(n.Args[0], when, known), p.jsonPatches(n.Args[1], when, known))
	case n.IsCall(operators.Conditional):
		condition, then, otherwise := n.Args[0], n.Args[1], n.Args[2]
		if condition.IsCall(operators.LogicalNot) {
			condition, then, otherwise = condition.Args[0], otherwise, then
		}
		branches := func(ifSo, ifNot *celast.Node) (a, b []dialect.Write) {
			return p.jsonPatches(then, ifSo, celast.And(known, condition)), p.jsonPatches(otherwise, ifNot, celast.And(known, sym.Not(condition)))
		}
		if tested, isTest := presence(condition, nil); isTest {
			if present, absent := branches(when, when); len(absent) == 1 && absent[0].Verb == dialect.Set && slices.Equal(absent[0].Path, tested) {
				if len(present) == 0 {
					absent[0].Verb = dialect.Default
					return absent
				}
				if setsFields(present, absent[0]) {
					return present
				}
			}
		}
		writes = slices.Concat(branches(celast.And(when, condition), celast.And(when, sym.Not(condition))))
	default:
		p.Refuse(p.at, "it computes its list of patches, and steps need fixed paths")
	}
	return writes
}

// setsFields reports whether some writes set exactly the fields of the map that another sets as a whole.
// A step creates missing maps, so they then do for both.
func setsFields(parts []dialect.Write, whole dialect.Write) bool {
	return slices.EqualFunc(parts, whole.Value.Map, func(part dialect.Write, field spec.Entry) bool {
		if part.Verb != dialect.Set || !slices.Equal(part.Path, whole.Path.With(field.Key.Value)) || !part.When.Same(whole.When) {
			return false
		}
		if part.Value.CEL != nil && field.Value.CEL != nil {
			return part.Value.CEL.Value == field.Value.CEL.Value
		}
		return part.Value.Scalar != nil && part.Value.Scalar == field.Value.Scalar
	})
}

func (p patcher) jsonPatch(n, when, known *celast.Node) []dialect.Write {
	keys, values, _ := entries(withoutDyn(n))
	field := func(name string) *celast.Node {
		if i := slices.Index(keys, name); i >= 0 {
			return values[i]
		}
		return celast.Literal(nil)
	}
	op, _ := constantText(field("op"))
	pointer, isConstant := constantText(field("path"))
	path, isField := dialect.Pointer(pointer, p.root, p.kinds)
	needed := path
	if op == "add" && len(path) > 0 {
		needed = path[:len(path)-1]
	}
	switch {
	case !isConstant:
		p.Refuse(p.at, "it computes a patch or its path, and steps need fixed paths")
	case op != "add" && op != "replace" && op != "remove":
		p.Refuse(p.at, "no step does what the operation %q does", op)
	case !isField:
		p.Refuse(p.at, "the path %s names a list's item by its position, and steps select items by key", pointer)
	case !isPresent(needed, known):
		p.Refuse(p.at, "the patch fails where %s is absent, and a step does not; test for it with has()", needed)
	case op == "remove":
		return []dialect.Write{{Verb: dialect.Remove, Path: path, When: when, Pos: p.at}}
	default:
		return []dialect.Write{{Verb: dialect.Set, Path: path, Value: new(p.value(field("value"))), When: when, Pos: p.at}}
	}
	return nil
}

// alwaysPresent are the maps that every valid object has, if its kind has them at all.
var alwaysPresent = []string{
	"object", "pod", "metadata", "spec", "pod.spec", "spec.template", "spec.template.spec",
	"spec.jobTemplate.spec.template", "spec.jobTemplate.spec.template.spec",
}

func isPresent(path dialect.Path, known *celast.Node) bool {
	return slices.Contains(alwaysPresent, path.String()) || slices.ContainsFunc(known.Conjuncts(), func(term *celast.Node) bool {
		tested, isTest := testedPath(term, nil)
		return isTest && len(tested) >= len(path) && tested.Overlaps(path)
	})
}

func constantText(n *celast.Node) (string, bool) {
	switch {
	case n.IsCall(operators.Add):
		left, leftKnown := constantText(n.Args[0])
		right, rightKnown := constantText(n.Args[1])
		return left + right, leftKnown && rightKnown
	case len(n.Args) == 1 && (n.IsCall("jsonpatch.escapeKey") || n.IsCall("escapeKey")):
		key, known := constantText(n.Args[0])
		return strings.NewReplacer("~", "~0", "/", "~1").Replace(key), known
	}
	text, known := n.Value.(string)
	return text, known
}
