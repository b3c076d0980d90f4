package check

import (
	"fmt"
	"maps"
	"regexp"
	"slices"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common"
	"github.com/google/cel-go/common/types"

	"admitc.dev/admitc/compiler/celast"
	"admitc.dev/admitc/compiler/celast/celopt"
	"admitc.dev/admitc/compiler/diag"
	"admitc.dev/admitc/compiler/internal/celflow"
	"admitc.dev/admitc/compiler/kube"
	"admitc.dev/admitc/compiler/runtime/celenv"
	"admitc.dev/admitc/compiler/runtime/ir"
)

// exprContext is what the expressions in one part of a spec can refer to.
type exprContext struct {
	*source
	// envs has one entry for each kind that the expressions meet.
	envs []*kindEnv
	// bindings gives the names that the context has, beyond the request's, in terms of the IR's.
	bindings map[string]*celast.Node
	// compiled collects the expressions made here, and at the contexts derived from it.
	compiled *[]*celast.Node
	// define, in a policy, adds a variable.
	define func(name string, value *celast.Node) *celast.Node
}

// kindEnv is what a context's names stand for, for one kind.
type kindEnv struct {
	kind  kind
	scope celflow.Scope
	// present has the fields that a condition or an earlier step shows to exist.
	present map[string]bool
	// repeats is how often an expression at the context is taken to run.
	repeats float64
	// reads collects what is read here, and in the envs derived from it.
	reads *[]ir.Read
	// needed collects likewise the places without which an expression fails.
	needed *[]ir.Read
}

// derive returns a context that can gain names and knowledge of its own.
func (s *exprContext) derive() *exprContext {
	derived := *s
	derived.bindings = maps.Clone(s.bindings)
	derived.envs = mapped(s.envs, func(v *kindEnv) *kindEnv {
		copied := *v
		copied.present = maps.Clone(v.present)
		return &copied
	})
	return &derived
}

// reading returns the context with the CEL of another spec, such as an Exception's.
func (s *exprContext) reading(other *source) *exprContext {
	derived := s.derive()
	derived.source = other
	return derived
}

// condition compiles an expression that must give a bool.
func (s *exprContext) condition(node *celast.Node) *ir.Expr {
	return s.expect(node, kube.Bool, "a condition")
}

func (s *exprContext) expect(node *celast.Node, wanted kube.Type, what string) *ir.Expr {
	expr, result := s.compile(node)
	if result.foreign != "" || !celflow.Fits(result.kind, wanted) {
		s.Errorf(diag.CEL, position(node), "%s must have type %s, and this has type %s", what, wanted, result)
	}
	return expr
}

// unfailing compiles a condition that counts as false where it would fail.
func (s *exprContext) unfailing(node *celast.Node) (guarded *celast.Node, total bool) {
	return celflow.Holds(node, mapped(s.envs, func(v *kindEnv) celflow.Scope { return v.scope })...)
}

func (s *exprContext) compile(node *celast.Node) (*ir.Expr, typing) {
	var reads []ir.Read
	var results []kube.Type
	var mapWalks []*celast.Node
	for _, v := range s.envs {
		facts := celflow.Analyze(node, v.scope)
		s.lint(v, facts)
		reads = s.learn(v, facts, reads)
		results, mapWalks = append(results, facts.Result.Type()), append(mapWalks, facts.MapWalks...)
	}
	if s.sortsMapWalks {
		node = celflow.SortMapWalks(node, mapWalks)
	}
	expr, result := s.emit(node)
	expr.Reads = reads
	s.warnOfCost(node, result.cost)
	// The checker sees only dyn where a schema knows better, and a call may give
	// its fallback's type instead.
	if results = slices.Compact(results); result.kind == kube.Any && len(results) == 1 && node.Kind != celast.CallKind {
		result.kind = results[0]
	}
	return expr, result
}

// learn takes in the facts for one kind, and adds to reads those that are new.
func (s *exprContext) learn(v *kindEnv, facts *celflow.Facts, reads []ir.Read) []ir.Read {
	for node, fault := range facts.Faults {
		if known, judged := s.faults[node]; !judged || (known != "" && fault == "") {
			s.faults[node] = fault
		}
	}
	maps.Copy(v.present, facts.Tested)
	for _, access := range facts.Accesses {
		if place := access.Parent.Field(access.Field); place.Root == ir.VarObject && (v.mayLack(access) || isCustomSpec(place, v.kind)) {
			*v.needed = append(*v.needed, ir.Read{Root: place.Root, Path: place.Path, Shallow: true})
		}
	}
	*v.reads = append(*v.reads, facts.Reads...)
	if len(reads) == 0 {
		return facts.Reads
	}
	for _, read := range facts.Reads {
		if !slices.ContainsFunc(reads, func(r ir.Read) bool { return sameRead(r, read) }) {
			reads = append(reads, read)
		}
	}
	return reads
}

func sameRead(a, b ir.Read) bool {
	return a.Root == b.Root && a.Shallow == b.Shallow && a.Local == b.Local && slices.Equal(a.Path.Pattern(), b.Path.Pattern())
}

var whereAvailable = map[string]string{
	ir.VarItem:     "where the path of a step or forEach goes through a list",
	ir.VarParent:   "as a macro's variable",
	nameKey:        "where forEach ends in a map's entries",
	nameSelf:       "in a step of a Mutation",
	namePod:        "for a Pod or a workload",
	nameContainers: "for a Pod or a workload",
}

// longTable is a number of nodes below which no constant needs splitting.
const longTable = 200

// emit rewrites an expression in the IR's names, and has the target's CEL check it.
func (s *exprContext) emit(node *celast.Node) (*ir.Expr, typing) {
	for _, name := range slices.Sorted(maps.Keys(node.FreeNames())) {
		if where := whereAvailable[name]; where != "" && s.bindings[name] == nil {
			s.Errorf(diag.CEL, positionOf(node, name), "%s exists only %s", name, where)
			node = unreadable
		}
	}
	final := celast.Substitute(node, s.bindings)
	if s.define != nil && exceeds(final, longTable) {
		final = celopt.Splitting{Length: celopt.MaxLength / 2, Define: s.define}.Split(final)
	}
	expr := ir.NewExpr(final)
	result := s.typeOf(expr.Source)
	if result.fault == celenv.UntypedOptional {
		final = withTypedOptionals(final)
		expr = ir.NewExpr(final)
		result = s.typeOf(expr.Source)
	}
	if result.fault != "" {
		if loose := ir.NewExpr(s.withDynParams(final)); s.typeOf(loose.Source).fault == "" {
			expr, result = loose, s.typeOf(loose.Source)
		} else {
			_, originAt := celast.PrintLocated(final)
			s.reportTyping(result, node, originAt(result.offset))
		}
	}
	*s.compiled = append(*s.compiled, expr.Tree())
	return expr, result
}

// withTypedOptionals gives an optional type to each item and value after a ?, as in {?"a": object.data[?"a"]}.
func withTypedOptionals(n *celast.Node) *celast.Node {
	typed := *n.MapParts(withTypedOptionals, withTypedOptionals)
	typed.Args = slices.Clone(typed.Args)
	for i, part := range typed.Args {
		switch {
		case part.Kind != celast.MaybeKind:
		case n.Kind == celast.ListKind:
			typed.Args[i] = &celast.Node{Kind: celast.MaybeKind, Target: celast.Snippet("optional.none().or(_0)", part.Target)}
		default:
			typed.Args[i+1] = celast.Snippet("optional.none().or(_0)", typed.Args[i+1])
		}
	}
	return &typed
}

// totalExpr is an expression of the compiler's own, which cannot fail.
func totalExpr(node *celast.Node, reads ...ir.Read) *ir.Expr {
	expr := ir.NewExpr(node)
	expr.Total, expr.Reads = true, reads
	return expr
}

func positionOf(node *celast.Node, name string) diag.Pos {
	pos := position(node)
	node.Walk(func(n *celast.Node) bool {
		if n.IsIdent(name) {
			pos = position(n)
		}
		return true
	})
	return pos
}

var undeclared = regexp.MustCompile(`^undeclared reference to '([^']*)'.*`)

func (s *exprContext) reportTyping(result typing, node *celast.Node, origin celast.Origin) {
	pos, message := originPos(origin), result.fault
	if origin.Source == nil {
		pos = position(node)
	}
	if found := undeclared.FindStringSubmatch(message); found != nil {
		name := found[1]
		known := slices.AppendSeq([]string{
			ir.VarObject, ir.VarOldObject, ir.VarRequest, ir.VarNamespace, ir.VarVariables, ir.VarItem,
			ir.VarInventory, ir.VarAuthorizer, "params", namePod, nameContainers, nameSelf,
		}, maps.Keys(celenv.ForTarget(int(s.Settings.Kubernetes)).Functions()))
		slices.Sort(known)
		message = fmt.Sprintf("CEL for Kubernetes %s has no %q%s", s.Settings.Kubernetes, name, diag.DidYouMean(name, known))
	}
	s.Errorf(diag.CEL, pos, "%s", message).Names = []string{s.name}
}

// typing is what the target's CEL says of an expression.
type typing struct {
	kind kube.Type
	// foreign names a type that JSON does not have.
	foreign string
	// foreignPart names one that is inside the value, or behind dyn.
	foreignPart string
	fault       string
	offset      int
	// cost is that of one evaluation on a large object.
	cost uint64
}

func (t typing) String() string {
	if t.foreign != "" {
		return t.foreign
	}
	return t.kind.String()
}

var jsonTypes = map[types.Kind]kube.Type{
	types.DynKind: kube.Any, types.AnyKind: kube.Any, types.TypeParamKind: kube.Any,
	types.BoolKind: kube.Bool, types.StringKind: kube.String, types.IntKind: kube.Int, types.UintKind: kube.Int,
	types.DoubleKind: kube.Number, types.ListKind: kube.List, types.MapKind: kube.Map,
}

func (c *checker) typeOf(text string) typing {
	result, known := c.types[text]
	if !known {
		result = typeCheck(celenv.ForTarget(int(c.Settings.Kubernetes)), text)
		c.types[text] = result
	}
	return result
}

func typeCheck(env *cel.Env, text string) typing {
	checked, issues := celenv.Compile(env, text)
	if issues.Err() != nil {
		first := issues.Errors()[0]
		offset, _ := common.NewTextSource(text).LocationOffset(first.Location)
		return typing{fault: first.Message, offset: int(offset)}
	}
	kind, isJSON := jsonTypes[checked.OutputType().Kind()]
	if !isJSON {
		return typing{foreign: checked.OutputType().String()}
	}
	return typing{kind: kind, foreignPart: foreignPart(checked.NativeRep(), checked.NativeRep().Expr()), cost: celopt.Sizes(celopt.Large).Estimate(checked)}
}
