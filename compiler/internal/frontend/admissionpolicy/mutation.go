package admissionpolicy

import (
	"slices"
	"strings"

	"github.com/google/cel-go/common/operators"

	"admitc.dev/admitc/compiler/celast"
	"admitc.dev/admitc/compiler/diag"
	"admitc.dev/admitc/compiler/internal/frontend/dialect"
	sym "admitc.dev/admitc/compiler/internal/frontend/symbolic"
	"admitc.dev/admitc/compiler/kube"
	"admitc.dev/admitc/compiler/spec"
)

type patch struct {
	Pos                diag.Pos
	PatchType          spec.Text        `spec:"patchType,required" enum:"ApplyConfiguration,JSONPatch"`
	ApplyConfiguration *patchExpression `spec:"applyConfiguration"`
	JSONPatch          *patchExpression `spec:"jsonPatch"`
}

type patchExpression struct {
	Expression spec.Text `spec:"expression,required"`
}

// patcher reads the writes out of one patch's expression.
type patcher struct {
	*Compiler
	kinds []*kube.Kind
	// root is the object, or its pod where the rule is extended to controllers.
	root dialect.Path
	at   diag.Pos
}

// maxInlined bounds the terms of an expression with its variables written out.
const maxInlined = 10_000

// Mutation translates a policy that mutates. The binding's match may be nil.
func (c *Compiler) Mutation(body Body, narrowed *MatchResources) spec.Mutation {
	m := spec.Mutation{Semantics: spec.Semantics{ClusterScopedToo: true}}
	match, target := c.match(body, narrowed, false)
	m.Match = match
	// Variables are written out, since a patch's shape may be in one.
	variables := map[string]*celast.Node{}
	inlined := func(text spec.Text) *celast.Node {
		tree := celast.Rewrite(celast.Avoiding(c.Expression(text), "item", "pod"), func(n *celast.Node, bound celast.Bound) *celast.Node {
			if name, named := n.Field(); named && n.Target.IsIdent("variables") && !bound.Has("variables") {
				return variables[name]
			}
			return nil
		})
		if sym.Size(tree, maxInlined) >= maxInlined {
			c.Refuse(text.Pos, "with its variables it has more than %d terms", maxInlined)
			return sym.True
		}
		return tree
	}
	readsPod := false
	for _, v := range body.Variables {
		variables[v.Name.Value] = inlined(v.Expression)
		readsPod = readsPod || variables[v.Name.Value].Uses("pod")
	}
	for _, each := range body.Mutations {
		written := each.ApplyConfiguration
		if each.PatchType.Value == "JSONPatch" {
			written = each.JSONPatch
		}
		if written == nil {
			c.Refuse(each.Pos, "the mutation has no expression for its patchType")
			continue
		}
		p := patcher{Compiler: c, kinds: target.Facts(c.Catalog), at: written.Expression.Pos}
		if len(c.Controllers) > 0 {
			p.root = dialect.Path{dialect.PodRoot}
			if written == each.JSONPatch || !strings.HasPrefix(strings.TrimSpace(written.Expression.Value), "Object") || readsPod {
				c.Refuse(p.at, "Kyverno applies it to controllers without moving it into their pod template; set autogen.podControllers.controllers to []")
			}
		}
		if tree := inlined(written.Expression); written == each.JSONPatch {
			m.Steps = append(m.Steps, c.Steps(p.jsonPatches(tree, sym.True, sym.True))...)
		} else {
			m.Steps = append(m.Steps, c.Steps(p.apply(tree, p.root, sym.True))...)
		}
	}
	if body.FailurePolicy.Value == "Ignore" && (len(body.MatchConditions) > 0 || slices.ContainsFunc(m.Steps, computes)) {
		c.Refuse(body.FailurePolicy.Pos, "a Mutation whose expression fails denies the request, so it cannot have failurePolicy: Ignore")
	}
	return m
}

func computes(step spec.Step) bool {
	if step.Value == nil {
		return step.When.Given()
	}
	_, constant := step.Value.Plain()
	return step.When.Given() || !constant
}

// entries returns the fields of a message or map that is written out, with constant keys.
func entries(n *celast.Node) (keys []string, values []*celast.Node, ok bool) {
	if n.Kind != celast.StructKind && n.Kind != celast.MapKind {
		return nil, nil, false
	}
	for pair := range slices.Chunk(n.Args, 2) {
		key, isText := pair[0].Value.(string)
		if n.Kind == celast.StructKind && pair[0].Kind == celast.IdentKind {
			key, isText = pair[0].Name, true
		}
		if !isText {
			return nil, nil, false
		}
		keys, values = append(keys, key), append(values, pair[1])
	}
	return keys, values, true
}

func withoutDyn(n *celast.Node) *celast.Node {
	for n.IsCall("dyn") && n.Target == nil && len(n.Args) == 1 {
		n = n.Args[0]
	}
	return n
}

// value keeps as data what is written out, so that the proof can see it.
func (p patcher) value(n *celast.Node) spec.Value {
	n = withoutDyn(n)
	value := spec.Value{Pos: p.at}
	if keys, values, ok := entries(n); ok {
		value.Map = []spec.Entry{}
		for i, key := range keys {
			value.Map = append(value.Map, spec.Entry{Key: spec.Text{Value: key, Pos: p.at}, Value: p.value(values[i])})
		}
		return value
	}
	if n.Kind == celast.ListKind && !slices.ContainsFunc(n.Args, func(item *celast.Node) bool { return item.Kind == celast.MaybeKind }) {
		value.List = []spec.Value{}
		for _, item := range n.Args {
			value.List = append(value.List, p.value(item))
		}
		return value
	}
	switch n.Value.(type) {
	case string, bool, int64, float64:
		value.Scalar = n.Value
		return value
	}
	n.Walk(func(part *celast.Node) bool {
		if part.Kind == celast.StructKind {
			p.Refuse(p.at, "it computes where %s{…} goes, and a step needs a fixed path", part.Name)
		}
		return true
	})
	value.CEL = new(p.CEL(n, p.at))
	return value
}

// presence returns the deepest path that a condition tests for, if it does nothing but test the way there.
func presence(condition *celast.Node, item dialect.Path) (deepest dialect.Path, ok bool) {
	for _, term := range condition.Conjuncts() {
		path, isTest := testedPath(term, item)
		if !isTest || !path.Overlaps(deepest) {
			return nil, false
		}
		if len(path) > len(deepest) {
			deepest = path
		}
	}
	return deepest, deepest != nil
}

func testedPath(term *celast.Node, item dialect.Path) (dialect.Path, bool) {
	switch {
	case term.IsCall("has") && len(term.Args) == 1:
		return dialect.PathOf(term.Args[0], item)
	case term.IsCall(operators.In):
		return dialect.PathOf(term.Args[1].Index(term.Args[0]), item)
	}
	return nil, false
}
