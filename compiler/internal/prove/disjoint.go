package prove

import (
	"math"
	"slices"
	"strings"

	"github.com/google/cel-go/common/operators"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"admitc.dev/admitc/compiler/celast"
	"admitc.dev/admitc/compiler/kube"
	"admitc.dev/admitc/compiler/runtime/ir"
)

// fact is something that holds wherever a step acts.
type fact struct {
	test
	// subject is equal for facts about one place, or about one opaque term.
	subject string
	// basis is what in the object the subject depends on.
	basis []ir.Path
}

func newFact(t test, wanted bool) fact {
	f := fact{test: t, subject: t.root + "." + t.path.String()}
	f.holds = func(value any) bool { return !t.fails(value) && t.holds(value) == wanted }
	if t.root == ir.VarObject {
		f.basis = []ir.Path{t.path}
	}
	return f
}

func (p *prover) factsOf(expr *ir.Expr, within scope) []fact {
	if expr == nil {
		return nil
	}
	var facts []fact
	var visit func(n *celast.Node, wanted bool)
	visit = func(n *celast.Node, wanted bool) {
		t, isTest := within.test(n)
		switch {
		case isTest:
			facts = append(facts, newFact(t, wanted))
		case n.IsCall(operators.LogicalNot):
			visit(n.Args[0], !wanted)
		case wanted && n.IsCall(operators.LogicalAnd), !wanted && n.IsCall(operators.LogicalOr):
			for _, term := range n.Args {
				visit(term, wanted)
			}
		case n.Kind == celast.LiteralKind:
			facts = append(facts, newFact(test{holds: func(any) bool { return n.IsBool(true) }}, wanted))
		default:
			facts = append(facts, opaqueFact(n, wanted, expr.Reads))
		}
	}
	visit(p.parse(expr), true)
	return facts
}

func opaqueFact(n *celast.Node, wanted bool, reads []ir.Read) fact {
	f := fact{test: oneOf(lookup{local: n.Uses(ir.VarItem, ir.VarParent)}, wanted), subject: celast.Print(n)}
	for _, r := range reads {
		if r.Root == ir.VarObject {
			f.basis = append(f.basis, r.Path)
		}
	}
	return f
}

func (p *prover) findFacts(r *rule) {
	r.labels = labelFacts(ir.VarObject, r.Match.LabelSelector)
	if r.world.hasNamespace(r.Match) {
		r.labels = append(r.labels, labelFacts(r.world.namespaceRoot(), r.Match.NamespaceSelector)...)
	}
	r.facts = slices.Concat(r.labels, p.factsOf(r.Match.When, scope{world: r.world}))
}

func labelFacts(root string, selector *metav1.LabelSelector) []fact {
	var facts []fact
	for _, requirement := range requirements(selector) {
		at := lookup{root: root, path: labelPath(requirement.Key)}
		t := presence(at)
		if len(requirement.Values) > 0 {
			t = oneOf(at, anys(requirement.Values)...)
		}
		positive := requirement.Operator == metav1.LabelSelectorOpIn || requirement.Operator == metav1.LabelSelectorOpExists
		facts = append(facts, newFact(t, positive))
	}
	return facts
}

func anys(texts []string) []any {
	values := make([]any, len(texts))
	for i, text := range texts {
		values[i] = text
	}
	return values
}

// otherValues stand for all that no fact singles out.
var otherValues = []any{nil, "\x00", int64(math.MinInt64), int64(math.MaxInt64)}

// contradict reports whether no value satisfies both facts.
func contradict(a, b fact) bool {
	if a.subject != b.subject {
		return false
	}
	for _, cases := range [][]any{withoutGlobs(slices.Concat(a.cases(), b.cases())), otherValues} {
		if slices.ContainsFunc(cases, func(value any) bool { return a.holds(value) && b.holds(value) }) {
			return false
		}
	}
	return true
}

// anyContradict reports whether two facts do, on a basis that the caller trusts.
func anyContradict(as, bs []fact, trusted func(a, b fact) bool) bool {
	return slices.ContainsFunc(as, func(a fact) bool {
		return slices.ContainsFunc(bs, func(b fact) bool { return contradict(a, b) && trusted(a, b) })
	})
}

// strangers reports whether no request runs both steps, by what no mutation can change.
func strangers(a, b *step) bool {
	if a.rule == b.rule {
		return a != b && a.Index == b.Index && sameLists(a.Each, b.Each) ||
			a.Needs == ir.StoredMatches && b.Needs == ir.OnlyNewMatch || b.Needs == ir.StoredMatches && a.Needs == ir.OnlyNewMatch
	}
	return a.rule.avoids(b.rule) || b.rule.avoids(a.rule) ||
		anyContradict(a.rule.labels, b.rule.labels, func(f, _ fact) bool {
			return f.root != ir.VarObject || a.judgesSameObject(b) && len(a.pass.writes.overlapping(f.path)) == 0
		})
}

// exclusive reports whether the steps never act on one item. Their facts may
// rest on what third mutations write, since those run before both.
func exclusive(a, b *step) bool {
	trusted := func(x, y fact) bool {
		return x.local == y.local && (!x.local || sameLists(a.Each, b.Each)) &&
			!slices.ContainsFunc(slices.Concat(x.basis, y.basis), func(path ir.Path) bool {
				return slices.ContainsFunc(a.pass.writes.overlapping(path), func(w *write) bool {
					return !w.step.canLead(a) || !w.step.canLead(b)
				})
			})
	}
	return strangers(a, b) || anyContradict(a.certainFacts(), b.certainFacts(), trusted)
}

func (s *step) canLead(reader *step) bool { return s.rule != reader.rule && !reader.precedes(s) }

func (s *step) certainFacts() []fact {
	if s.judgesNewObject() {
		return slices.Concat(s.rule.facts, s.facts)
	}
	return s.facts
}

func (s *step) judgesNewObject() bool {
	return s.pass.operation == ir.Create || !s.rule.Match.OldLabelsToo && (s.Needs == ir.NewMatches || s.Needs == ir.OnlyNewMatch)
}

func (s *step) judgesSameObject(other *step) bool {
	return s.judgesNewObject() && other.judgesNewObject() || s.Needs == ir.StoredMatches && other.Needs == ir.StoredMatches
}

// hasNamespace reports whether what the match asks of namespaces binds all its objects.
func (w *world) hasNamespace(match ir.Match) bool {
	return !match.ClusterScopedToo || match.Scope == ir.Namespaced || w.kind.Scope == kube.Namespaced || w.name.IsNamespace()
}

// avoids reports whether the scopes, names or namespaces of r are none of other's.
func (r *rule) avoids(other *rule) bool {
	a, b := &r.Match, &other.Match
	if a.Scope == ir.Namespaced && b.Scope == ir.Cluster || !globsMeet(a.Names, b.Names) {
		return true
	}
	if len(a.Namespaces) == 0 || !r.world.hasNamespace(*a) {
		return false
	}
	return !slices.ContainsFunc(a.Namespaces, func(glob ir.Glob) bool {
		return globsMeet([]ir.Glob{glob}, b.Namespaces) && !r.excludes(glob) && !other.excludes(glob)
	})
}

// excludes reports whether the rule leaves out all the namespaces that fit the glob.
func (r *rule) excludes(glob ir.Glob) bool {
	return anyGlobCovers(r.Match.ExcludeNamespaces, glob) || slices.ContainsFunc(r.Exceptions, func(e ir.Exception) bool {
		m := e.Match
		return len(e.Kinds) == 0 && !e.ItemsOnly && anyGlobCovers(m.Namespaces, glob) && !globsMeetAny(m.ExcludeNamespaces, glob) &&
			m.Scope == "" && m.Names == nil && m.LabelSelector == nil && m.NamespaceSelector == nil && m.When == nil
	})
}

// globsMeet reports whether one name can fit both lists. An empty list takes any.
func globsMeet(as, bs []ir.Glob) bool {
	return len(as) == 0 || len(bs) == 0 || slices.ContainsFunc(as, func(a ir.Glob) bool { return globsMeetAny(bs, a) })
}

func globsMeetAny(globs []ir.Glob, a ir.Glob) bool {
	aText, aPrefix, aSuffix := a.Split()
	return slices.ContainsFunc(globs, func(b ir.Glob) bool {
		bText, bPrefix, bSuffix := b.Split()
		return a.Matches(bText) || b.Matches(aText) || aPrefix && bSuffix || aSuffix && bPrefix
	})
}

func anyGlobCovers(globs []ir.Glob, inner ir.Glob) bool {
	// No name has a *, so one in the text stands for whatever else inner allows.
	return slices.ContainsFunc(globs, func(outer ir.Glob) bool {
		text, _, _ := outer.Split()
		return !strings.Contains(text, ir.Any) && outer.Matches(string(inner))
	})
}
