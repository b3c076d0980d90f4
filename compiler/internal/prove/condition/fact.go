package condition

import (
	"cmp"
	"math"
	"regexp"
	"slices"

	"github.com/google/cel-go/common/operators"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"admitc.dev/admitc/compiler/celast"
	"admitc.dev/admitc/compiler/effects"
	"admitc.dev/admitc/compiler/internal/lists"
	"admitc.dev/admitc/compiler/internal/prove/sample"
	"admitc.dev/admitc/compiler/runtime/ir"
)

// Fact is something that holds wherever a step acts.
type Fact struct {
	test
	// Subject is equal for facts about one place, or about one opaque term.
	Subject string
	// Basis is what in the object the subject depends on.
	Basis []ir.Path
}

func NewFact(t test, wanted bool) Fact {
	f := Fact{test: t, Subject: t.subject()}
	if !wanted {
		f.Bounds = nil
	}
	f.Holds = func(value any) bool { return !t.fails(value) && t.Holds(value) == wanted }
	if t.Root == ir.VarObject {
		f.Basis = []ir.Path{t.Path}
	}
	return f
}

func (s Scope) FactsOf(expr *ir.Expr) []Fact {
	if expr == nil {
		return nil
	}
	var facts []Fact
	var visit func(n *celast.Node, wanted bool)
	visit = func(n *celast.Node, wanted bool) {
		t, isTest := s.factTest(n)
		switch {
		case isTest:
			facts = append(facts, NewFact(t, wanted))
		case n.IsCall(operators.LogicalNot):
			visit(n.Args[0], !wanted)
		case wanted && n.IsCall(operators.LogicalAnd), !wanted && n.IsCall(operators.LogicalOr):
			for _, term := range n.Args {
				visit(term, wanted)
			}
		case n.Kind == celast.LiteralKind:
			facts = append(facts, NewFact(test{Holds: func(any) bool { return n.IsBool(true) }}, wanted))
		default:
			facts = append(facts, opaqueFact(n, wanted, expr.Reads))
		}
	}
	// A regular expression or an optMap says more as one fact than as the tests that it comes to.
	visit(rewritten(expr, distributed), true)
	return facts
}

func opaqueFact(n *celast.Node, wanted bool, reads []ir.Read) Fact {
	f := Fact{test: OneOf(Lookup{Local: n.Uses(ir.VarItem, ir.VarParent)}, wanted), Subject: celast.Print(n)}
	for _, r := range reads {
		if r.Root == ir.VarObject {
			f.Basis = append(f.Basis, r.Path)
		}
	}
	return f
}

func LabelFacts(root string, selector *metav1.LabelSelector) []Fact {
	var facts []Fact
	for _, requirement := range effects.Requirements(selector) {
		at := Lookup{Root: root, Path: effects.Label(requirement.Key)}
		t := presence(at)
		if len(requirement.Values) > 0 {
			t = OneOf(at, sample.Anys(requirement.Values)...)
		}
		positive := requirement.Operator == metav1.LabelSelectorOpIn || requirement.Operator == metav1.LabelSelectorOpExists
		facts = append(facts, NewFact(t, positive))
	}
	return facts
}

// factTest is test, with the conditions on text that have too many cases to enumerate.
func (s Scope) factTest(n *celast.Node) (test, bool) {
	if !n.IsCall("matches") && !n.IsCall("contains") || n.Target == nil || len(n.Args) != 1 {
		return s.Test(n)
	}
	at, ok := s.Lookup(n.Target)
	text, isText := n.Args[0].Value.(string)
	if n.IsCall("contains") {
		text = regexp.QuoteMeta(text)
	}
	pattern, err := regexp.Compile(text)
	return Matching(at, pattern), ok && !at.Optional && isText && err == nil
}

func Matching(at Lookup, pattern *regexp.Regexp) test {
	return test{Lookup: at, Values: []any{pattern}, Holds: func(value any) bool {
		text, ok := cmp.Or(value, at.Fallback).(string)
		return ok && pattern.MatchString(text)
	}}
}

// otherValues stand for all that no fact singles out.
var otherValues = []any{nil, "\x00", int64(math.MinInt64), int64(math.MaxInt64)}

// Satisfiable reports whether one value may satisfy all the facts, which have one subject.
func Satisfiable(facts ...Fact) bool {
	var cases []any
	for _, f := range facts {
		cases = append(cases, f.Cases()...)
	}
	// A range must keep a case when other facts rule out those at its ends.
	if slices.ContainsFunc(facts, func(f Fact) bool { return f.ordered }) {
		cases = append(cases, sample.Adjacent(cases)...)
	}
	byAmount := slices.ContainsFunc(facts, func(f Fact) bool { return f.ofQuantity })
	if byAmount {
		cases = append(cases, NearQuantities(cases)...)
	}
	cases, complete := sample.Representatives(cases)
	// The cases of a quantity's spelling and those of its amount do not combine.
	if !complete || byAmount && slices.ContainsFunc(facts, func(f Fact) bool { return !f.ofQuantity && slices.ContainsFunc(f.Values, sample.IsPattern) }) {
		return true
	}
	return slices.ContainsFunc(slices.Concat(cases, otherValues), func(value any) bool {
		return lists.All(facts, func(f Fact) bool { return f.Holds(value) })
	})
}

func contradict(a, b Fact) bool { return a.Subject == b.Subject && !Satisfiable(a, b) }

// AnyContradict reports whether two facts do, on a basis that the caller trusts.
func AnyContradict(as, bs []Fact, trusted func(a, b Fact) bool) bool {
	return slices.ContainsFunc(as, func(a Fact) bool {
		return slices.ContainsFunc(bs, func(b Fact) bool { return contradict(a, b) && trusted(a, b) })
	})
}

func Impossible(as, bs []Fact) bool {
	return AnyContradict(as, bs, func(_, _ Fact) bool { return true })
}

func FactsOn(subject string, facts []Fact) []Fact {
	return lists.Filter(facts, func(f Fact) bool { return f.Subject == subject })
}
