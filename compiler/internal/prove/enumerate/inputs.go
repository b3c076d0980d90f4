package enumerate

import (
	"reflect"
	"slices"
	"strconv"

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

// reader is a step, or a mutation's match, with the scope of its expressions.
type reader struct {
	condition.Scope
	owner   *model.Mutation
	index   int
	isMatch bool
}

// meaning is the same for two expressions only if their value is.
func (r reader) meaning(n *celast.Node) string {
	if n.Uses(ir.VarItem, ir.VarParent) {
		return celast.Print(n) + " in " + r.Each.String()
	}
	return celast.Print(n)
}

// inputs are what may differ between two calls of a function for one object.
type inputs struct {
	// texts are the arguments that are plain texts, and others the rest, as texts that are equal only if the values are.
	texts, others []argument
	// volatile is set where another request may get another result, and anew where every call may.
	volatile, anew bool
	// changers are the mutations that may change what the arguments do not show.
	changers []string
	// isClosed is set where the function reads nothing but its texts, and needsMaps where it may fail for want of a map.
	isClosed, needsMaps bool
}

type argument struct {
	path  ir.Path
	value *celast.Node
}

func (in inputs) vary() bool { return len(in.texts)+len(in.others) > 0 || in.anew }

// inputsOf goes by the reads of whole that lie in the term.
func (a *abstraction) inputsOf(term *celast.Node, whole *ir.Expr, within reader) inputs {
	if whole == nil {
		return inputs{}
	}
	in := inputs{isClosed: true}
	for name := range term.FreeNames() {
		in.isClosed = in.isClosed && (name == ir.VarObject || name == ir.VarItem)
	}
	mentioned := within.Lookups(term)
	in.needsMaps = !whole.Total && slices.ContainsFunc(mentioned, func(at condition.Lookup) bool { return a.group.KindScope.MayLack(at.Path[:at.Needs]) })
	for _, each := range within.ReadsOf(whole) {
		switch r := a.group.readOf(each, term); {
		case !slices.ContainsFunc(mentioned, func(at condition.Lookup) bool { return at.Root == r.Root && at.Path.Overlaps(r.Path) }):
		case r.Root == ir.VarObject && a.group.mayChange(r):
			a.addInput(&in, r, within)
		default:
			in.isClosed, in.volatile = false, in.volatile || model.IsVolatile(each)
		}
	}
	return in
}

// readOf is a read that the term makes.
func (g *Group) readOf(r ir.Read, term *celast.Node) *model.Read {
	return &model.Read{Read: effects.Read{Read: r, Expr: ir.NewExpr(term)}, Step: g.Steps[0]}
}

func (a *abstraction) addInput(in *inputs, r *model.Read, within reader) {
	from, fields := route(within.Scope, r.Read.Read)
	add := func(to *[]argument, value *celast.Node) {
		if !slices.ContainsFunc(*to, func(known argument) bool { return known.value.Same(value) }) {
			*to = append(*to, argument{r.Path, value})
		}
	}
	switch {
	case from != nil && isPlainText(within.Of.SchemaAt(r.Path)):
		add(&in.texts, from.FindOr(fields, celast.Literal(absentArgument)))
		return
	case a.group.isFinalFor(within, r):
	case from != nil && r.Shallow:
		add(&in.others, celast.Call("string", from.Find(fields...).Call("hasValue")))
	case from != nil && lists.All(a.group.changers(r), func(w *model.Write) bool { return showsItsChange(w, r.Path) }):
		fallback := r.EmptyFallback()
		if fallback == nil {
			fallback = absentArgument
		}
		add(&in.others, asText(from.FindOr(fields, celast.Dyn(celast.Literal(fallback)))))
	default:
		if items := a.listed(r, within); items != nil {
			add(&in.others, asText(items))
		} else {
			in.anew, in.changers = true, append(in.changers, a.group.mutationsChanging(r)...)
		}
	}
	in.isClosed = false
}

func asText(value *celast.Node) *celast.Node {
	return celast.Literal("%s").Call("format", celast.List(celast.List(celast.Dyn(value))))
}

func isPlainText(schema *kube.Schema) bool {
	return place.TypeOf(schema) == kube.String && schema.Format == "" && len(schema.Enum) == 0
}

// showsItsChange reports whether the write changes the place in some case wherever it does in a request that the case stands for.
// One that goes into a list there may change only items that the case leaves out, and computed numbers may fall on one case.
func showsItsChange(w *model.Write, at ir.Path) bool {
	return place.FirstItem(w.Path[min(len(at), len(w.Path)):]) == 0 && !slices.Contains(w.Path, effects.AnyField) &&
		(w.Value.IsConst() || w.Verb == effects.Removes || w.Restores() || isPlainText(w.Step.KindScope().SchemaAt(w.Path)))
}

// isFinalFor reports whether all that the group writes at the place is written before the reader runs, in any order
// that is tried. It then reads the same in each pass, as it does of what other groups write.
func (g *Group) isFinalFor(within reader, r *model.Read) bool {
	if g.isDefaulted(r) || g.Has(obligation.Position) || g.hasGateObligation() {
		return false
	}
	return lists.All(g.changers(r), func(w *model.Write) bool {
		return lists.All(g.Steps, func(s *model.Step) bool {
			if s.Pass != w.Step.Pass || s.Owner() != within.owner || !within.isMatch && s.Index != within.index {
				return true
			}
			return w.Step.Precedes(s) && (w.Step.Rule != s.Rule || !within.isMatch && w.Step.Index != s.Index) || staysBefore(w.Step, s)
		})
	})
}

// route leads to what is read by fields alone. It starts from nil if none does.
func route(s condition.Scope, r ir.Read) (from *celast.Node, fields []string) {
	switch rest := r.Path[min(len(s.Each), len(r.Path)):]; {
	case r.Root != ir.VarObject || len(r.Path) == 0 || slices.Contains(r.Path, effects.AnyField):
	case place.FirstItem(r.Path) == 0:
		return celast.Ident(ir.VarObject), r.Path.Pattern()
	case r.Local && len(rest) > 0 && place.FirstItem(rest) == 0 && place.Covers(s.Each, r.Path, len(s.Each)):
		return celast.Ident(ir.VarItem), rest.Pattern()
	}
	return nil, nil
}

func (g *Group) mayChange(r *model.Read) bool { return len(g.changers(r)) > 0 || g.isDefaulted(r) }

func (g *Group) changers(r *model.Read) []*model.Write {
	writes := lists.Filter(g.writes(), func(w *model.Write) bool {
		return w.Path.Overlaps(r.Path) && r.Sees(w) && !w.AvoidsKeys(r.Path, "") && !w.KeepsTestsOf(r) && !w.IsIdle()
	})
	// The item that a step walks stays as it is if items only come, or only go.
	item := place.FirstItem(r.Path)
	if r.Local && lists.All(writes, func(w *model.Write) bool {
		return len(w.Path) == item && item < len(r.Path) && w.Verb != effects.Sets && w.Verb == writes[0].Verb
	}) {
		return nil
	}
	return writes
}

// mutationsChanging names those without which nothing changes what is read. Any of them may give the server cause to.
func (g *Group) mutationsChanging(r *model.Read) (names []string) {
	if g.isDefaulted(r) {
		return model.NamesOf(g.Mutations())
	}
	for _, w := range g.changers(r) {
		names = append(names, w.Step.Name())
	}
	return names
}

// isDefaulted reports whether the server may change what is read. A lemma may have shown that this only
// stops the reader, which still matters where the reader overrides another step.
func (g *Group) isDefaulted(r *model.Read) bool {
	return slices.ContainsFunc(g.Obligations, func(o *obligation.Obligation) bool { return o.Kind == obligation.Defaulting && o.At.Overlaps(r.Path) }) ||
		slices.ContainsFunc(g.Steps, func(s *model.Step) bool { return slices.ContainsFunc(s.InvalidatedByServer, r.Path.Overlaps) })
}

func (g *Group) writes() (all []*model.Write) {
	for _, s := range g.Steps {
		all = append(all, s.AllWrites...)
	}
	return all
}

// whereKnown returns the condition under which a function can be computed after all, or nil: its
// arguments are constants, and not values that stand for others.
func (a *abstraction) whereKnown(in inputs) *celast.Node {
	if !a.exact || !in.isClosed || len(in.texts) == 0 {
		return nil
	}
	a.isRefined = true
	var terms []*celast.Node
	for _, text := range in.texts {
		terms = append(terms, celast.Not(text.value.Call("contains", celast.Literal(sample.OtherText))))
		if in.needsMaps { // which only the case may lack
			terms = append(terms, celast.Not(text.value.Call("contains", celast.Literal(absentArgument))))
		}
	}
	return celast.And(terms...)
}

// call gives the function its inputs, and then any further texts.
func (a *abstraction) call(f function, in inputs, further ...*celast.Node) *celast.Node {
	var arguments []*celast.Node
	for _, each := range slices.Concat(in.texts, in.others) {
		f.meaning += separator + each.path.String()
		arguments, a.cells = append(arguments, each.value), append(a.cells, cell{path: each.path})
	}
	for _, text := range in.texts {
		f.texts = append(f.texts, text.path)
	}
	if f.anew, f.changers = in.anew, in.changers; in.volatile {
		arguments = append(arguments, celast.Ident(ir.VarRequest).Select("userInfo", "username"))
	}
	return a.callWith(f, append(arguments, further...)...)
}

func (a *abstraction) callWith(f function, arguments ...*celast.Node) *celast.Node {
	number := slices.IndexFunc(a.functions, func(known function) bool { return reflect.DeepEqual(known, f) })
	if number < 0 {
		number, a.functions = len(a.functions), append(a.functions, f)
	}
	key := []*celast.Node{celast.Literal(strconv.Itoa(number))}
	for _, argument := range arguments {
		key = append(key, celast.Literal(separator), argument)
	}
	return celast.Ident(ir.VarRequest).Select("options", callsOption).Index(celast.Add(key...))
}
