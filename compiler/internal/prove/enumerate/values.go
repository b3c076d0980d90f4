package enumerate

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/google/cel-go/common/operators"

	"admitc.dev/admitc/compiler/celast"
	"admitc.dev/admitc/compiler/effects"
	"admitc.dev/admitc/compiler/internal/prove/condition"
	"admitc.dev/admitc/compiler/internal/prove/model"
	"admitc.dev/admitc/compiler/internal/prove/obligation"
	"admitc.dev/admitc/compiler/internal/prove/place"
	"admitc.dev/admitc/compiler/internal/prove/sample"
	"admitc.dev/admitc/compiler/kube"
	"admitc.dev/admitc/compiler/runtime/ir"
)

// values abstracts what one step writes.
type values struct {
	*abstraction
	step   *model.Step
	within reader
	// ofChanging counts the computed parts that may differ when the step runs again, and ofTarget those that are one function of their own place.
	ofChanging, ofTarget int
}

func (v *values) refuse(path ir.Path) {
	v.abstraction.refuse("%s computes what it writes to %s", v.step.Name(), path)
}

// abstract puts a call in place of each computed part. Unless plain, the part also says which item or entry is meant.
func (v *values) abstract(value ir.Value, path ir.Path, plain bool) ir.Value {
	switch {
	case value.Map != nil:
		fields := map[string]ir.Value{}
		for _, name := range slices.Sorted(maps.Keys(value.Map)) {
			fields[name] = v.abstract(value.Map[name], path.Join(ir.Segment{Field: name}), plain)
		}
		return ir.Value{Map: fields}
	case value.List != nil:
		items := make([]ir.Value, len(value.List))
		for i, item := range value.List {
			items[i] = v.abstract(item, path.Join(effects.EveryItem), plain && item.Map != nil)
		}
		return ir.Value{List: items}
	case !value.IsOpaque():
		return value
	}
	schema := v.step.KindScope().SchemaAt(path)
	switch {
	case plain && place.TypeOf(schema) == kube.Any && v.exact && value.Expr != nil && v.linksCopy(condition.SyntaxOf(value.Expr), path, v.within.Scope):
		v.ofChanging++
		return value
	case !plain || place.TypeOf(schema) == kube.Any || !sample.IsScalar(sample.NthValue(schema, 0)) || v.group.selectsBy(path):
	case value.Lookup != nil:
		return ir.Value{Expr: ir.NewExpr(v.lookup(value, path))}
	case value.Expr != nil:
		return ir.Value{Expr: ir.NewExpr(v.computed(condition.SyntaxOf(value.Expr), value.Expr, path))}
	}
	v.refuse(path)
	return value
}

// computed keeps, if the abstraction is exact, the choices, constants and copies that a part of whole is made of.
func (v *values) computed(n *celast.Node, whole *ir.Expr, path ir.Path) *celast.Node {
	constant, isConstant := condition.Constant(n)
	switch {
	case !v.exact:
	case n.IsCall("dyn"):
		return v.computed(n.Args[0], whole, path)
	case isConstant:
		v.mayWrite(path, constant)
		return n
	case n.IsCall(operators.Conditional):
		v.isRefined, v.ofChanging = true, v.ofChanging+2 // too many for a guard
		return celast.Call(operators.Conditional, v.predicate(n.Args[0], whole, v.within),
			celast.Dyn(v.computed(n.Args[1], whole, path)), celast.Dyn(v.computed(n.Args[2], whole, path)))
	case v.linksCopy(n, path, v.within.Scope):
		v.ofChanging++
		return n
	}
	f, in, part := v.functionAt(path, v.within.meaning(n)), v.inputsOf(n, whole, v.within), ir.Value{Expr: ir.NewExpr(n)}
	f.mayBeZero = v.step.KindScope().DropsZero(path) && v.step.MayBeZero(part)
	if !isPlainText(v.step.KindScope().SchemaAt(path)) {
		return v.call(f, in)
	}
	v.withAffixes(&f, v.step.Affixes(part))
	if v.exact && n.IsCall(operators.Add) && len(in.texts) > 0 {
		at, isPlace := v.within.Lookup(n.Args[0])
		f.extends = isPlace && at.Root == ir.VarObject && at.Path.String() == in.texts[0].path.String() && (at.Local || place.FirstItem(at.Path) == 0)
		v.isRefined = v.isRefined || f.extends
	}
	if known := v.whereKnown(in); known != nil && !strings.Contains(celast.Print(n), sample.OtherText) {
		f.mayBeKnown = true
		return v.call(f, in, celast.If(known, celast.Dyn(n), celast.Dyn(celast.Literal(absentArgument))))
	}
	return v.call(f, in)
}

func (v *values) functionAt(path ir.Path, meaning string) function {
	if v.exact && v.step.KindScope().TypeAt(path) == kube.Quantity && v.group.Has(obligation.Defaulting) {
		v.abstraction.refuse("the cases do not cover every spelling of a quantity")
	}
	return function{meaning: meaning, target: path}
}

func (v *values) call(f function, in inputs, further ...*celast.Node) *celast.Node {
	if in.vary() {
		v.ofChanging++
	}
	if !in.anew && slices.ContainsFunc(in.texts, func(text argument) bool { return text.path.Overlaps(f.target) }) {
		v.ofTarget++
	}
	return v.abstraction.call(f, in, further...)
}

// withAffixes says how each result starts and ends, and has the cases tell that of every value at the place.
func (v *values) withAffixes(f *function, affixes []ir.Glob) {
	if v.exact && len(affixes) > 0 {
		v.isRefined, f.affixes = true, affixes
		for _, glob := range affixes {
			v.cells = append(v.cells, cell{path: f.target, values: []any{glob}})
		}
	}
}

// lookup takes a provider for any function of the key.
func (v *values) lookup(value ir.Value, path ir.Path) *celast.Node {
	in := v.inputsOf(condition.SyntaxOf(&value.Lookup.Key), &value.Lookup.Key, v.within)
	f := v.functionAt(path, v.ask(value.Lookup, in, path))
	f.mayBeZero = v.step.KindScope().DropsZero(path) && v.step.MayBeZero(value)
	if in.vary() {
		v.ofChanging++
	}
	return v.abstraction.call(f, in)
}

// ask returns the meaning of a lookup. If the step does nothing without an answer, whether there is one is a function too.
func (v *values) ask(lookup *ir.Lookup, in inputs, path ir.Path) string {
	question := lookup.Provider + " " + v.within.meaning(condition.SyntaxOf(&lookup.Key))
	if lookup.OnFailure == ir.LookupIgnore {
		if len(v.step.Edits) > 1 {
			v.refuse(path)
		}
		v.step.When = append(v.step.When, *ir.NewExpr(v.abstraction.call(function{meaning: question}, in)))
	}
	return fmt.Sprint(question, lookup.OnFailure, lookup.Default)
}

// rewrite takes an image rewrite for any function that a guard would pass.
func (v *values) rewrite(edit *ir.Edit, path ir.Path) {
	s, image := v.step, ir.Read{Root: ir.VarObject, Path: path, Local: true}
	from, fields := route(v.within.Scope, image)
	if from == nil || !isPlainText(s.KindScope().SchemaAt(path)) || len(s.Edits) > 1 || v.group.selectsBy(path) {
		v.refuse(path)
		return
	}
	f := function{meaning: sample.Show(edit.Image), target: path}
	if v.exact && !strings.Contains(f.meaning, sample.OtherText) {
		v.isRefined, f.image = true, edit.Image
		v.withAffixes(&f, imageAffixes(edit.Image))
	}
	result := v.call(f, inputs{texts: []argument{{path, from.FindOr(fields, celast.Literal(absentArgument))}}})
	s.When, s.Guarded = append(s.When, ir.Expr{Source: celast.Print(from.Has(fields...))}), true
	*edit = ir.Edit{Op: ir.Set, Path: edit.Path, Value: ir.Value{Expr: ir.NewExpr(result)}}
}

// imageAffixes returns globs that each image fits which the rewrite has not passed over.
func imageAffixes(image *ir.Image) (globs []ir.Glob) {
	if image.Registry != "" && !strings.Contains(image.Registry, "docker.io") { // which an image need not spell out
		globs = append(globs, ir.Glob(image.Registry+"/"+ir.Any))
	}
	if image.Digest != "" {
		return append(globs, ir.Glob(ir.Any+"@"+image.Digest))
	} else if image.Tag != "" {
		return append(globs, ir.Glob(ir.Any+":"+image.Tag))
	}
	return globs
}
