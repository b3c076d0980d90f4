package model

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/google/cel-go/common/operators"

	"admitc.dev/admitc/compiler/celast"
	"admitc.dev/admitc/compiler/celast/celopt"
	"admitc.dev/admitc/compiler/internal/lists"
	"admitc.dev/admitc/compiler/internal/prove/condition"
	"admitc.dev/admitc/compiler/internal/prove/place"
	"admitc.dev/admitc/compiler/internal/prove/sample"
	"admitc.dev/admitc/compiler/kube"
	"admitc.dev/admitc/compiler/runtime/ir"
)

// result is what is known of one way in which a value can come out. The zero result is any value.
type result struct {
	// constant, if set, is the value.
	constant any
	// A text starts with prefix and ends in suffix.
	prefix, suffix string
	// copied, if set, is the place whose value it is.
	copied *condition.Lookup
	// nonZero is set where only that is known.
	nonZero bool
}

// results returns all the ways in which the step's value can come out.
func (s *Step) results(value ir.Value) []result {
	switch {
	case value.IsConst():
		return []result{constantResult(value.Const)}
	case value.Lookup != nil:
		// That a provider's answer is not empty is a stated assumption.
		return []result{{nonZero: value.Lookup.OnFailure != ir.LookupUseDefault || value.Lookup.Default != ""}}
	case value.Expr != nil && value.Expr.Source != "":
		return s.resultsOf(condition.SyntaxOf(value.Expr))
	}
	return []result{{nonZero: len(value.Map)+len(value.List) > 0}}
}

func constantResult(value any) result {
	text, _ := value.(string)
	return result{constant: value, prefix: text, suffix: text}
}

func (s *Step) resultsOf(n *celast.Node) []result {
	if value, ok := condition.Constant(n); ok {
		return []result{constantResult(value)}
	}
	if at, ok := s.Scope().Lookup(n); ok && at.Fallback != nil {
		return []result{{copied: &at}, constantResult(at.Fallback)}
	} else if ok {
		return []result{{copied: &at}}
	}
	switch {
	case n.IsCall("dyn"):
		return s.resultsOf(n.Args[0])
	case n.IsCall(operators.Conditional):
		return slices.Concat(s.resultsOf(n.Args[1]), s.resultsOf(n.Args[2]))
	case n.IsCall("orValue"):
		return slices.Concat(s.resultsOf(n.Target), s.resultsOf(n.Args[0]))
	case n.Kind == celast.IndexKind && n.Target.Kind == celast.MapKind:
		var entries []result
		for pair := range slices.Chunk(n.Target.Args, 2) {
			entries = append(entries, s.resultsOf(pair[1])...)
		}
		return entries
	case n.IsCall(operators.Add):
		return s.sumOf(s.resultsOf(n.Args[0]), s.resultsOf(n.Args[1]))
	case n.IsCall("replace") && n.Target != nil:
		return []result{s.replaced(n)}
	case n.IsCall("lowerAscii"), n.IsCall("upperAscii"):
		return []result{{nonZero: lists.All(s.resultsOf(n.Target), s.isNonZero)}}
	case n.IsCall("string") && len(n.Args) == 1:
		at, ok := s.Scope().Lookup(n.Args[0])
		kind := s.Scope().TypeOf(at)
		return []result{{nonZero: ok && (kind == kube.Int || kind == kube.Bool) || n.Args[0].IsCall("size") || celopt.IsPredicate(n.Args[0])}}
	case n.Kind == celast.ListKind:
		return []result{{nonZero: slices.ContainsFunc(n.Args, func(item *celast.Node) bool { return item.Kind != celast.MaybeKind })}}
	}
	return []result{{}}
}

// sumOf knows of texts. The sum of numbers that are not zero may be.
func (s *Step) sumOf(lefts, rights []result) []result {
	const most = 64
	if len(lefts)*len(rights) > most {
		return []result{{}}
	}
	isText := func(r result) bool {
		return r.prefix+r.suffix != "" || r.copied != nil && s.Scope().TypeOf(*r.copied) == kube.String
	}
	var sums []result
	for _, left := range lefts {
		for _, right := range rights {
			sum := result{prefix: left.prefix, suffix: right.suffix}
			sum.nonZero = (isText(left) || isText(right)) && (s.isNonZero(left) || s.isNonZero(right))
			if left.constant != nil {
				sum.prefix += right.prefix
			}
			sums = append(sums, sum)
		}
	}
	return sums
}

// replaced is the result of text.replace(old, new), which starts with new if the step knows that text starts with old.
func (s *Step) replaced(call *celast.Node) result {
	at, ok := s.Scope().Lookup(call.Target)
	old, _ := call.Args[0].Value.(string)
	replacement, _ := call.Args[1].Value.(string)
	r := result{nonZero: replacement != "" && lists.All(s.resultsOf(call.Target), s.isNonZero)}
	replacesFirst := len(call.Args) == 2 || call.Args[2].Value == int64(1)
	if ok && old != "" && replacesFirst && s.rulesOutFact(condition.NewFact(condition.Matching(at, regexp.MustCompile("^"+regexp.QuoteMeta(old))), false)) {
		r.prefix = replacement
	}
	return r
}

// rulesOutFact reports whether the fact cannot hold where the step's conditions do.
func (s *Step) rulesOutFact(f condition.Fact) bool {
	return !condition.Satisfiable(append(condition.FactsOn(f.Subject, s.Facts), f)...)
}

// Affixes returns globs that a computed text is sure to fit.
func (s *Step) Affixes(value ir.Value) (globs []ir.Glob) {
	results := s.results(value)
	if len(results) == 0 {
		return nil
	}
	prefix, suffix := results[0].prefix, results[0].suffix
	if prefix != "" && !strings.Contains(prefix, ir.Any) && lists.All(results, func(r result) bool { return strings.HasPrefix(r.prefix, prefix) }) {
		globs = append(globs, ir.Glob(prefix+ir.Any))
	}
	if suffix != "" && !strings.Contains(suffix, ir.Any) && lists.All(results, func(r result) bool { return strings.HasSuffix(r.suffix, suffix) }) {
		globs = append(globs, ir.Glob(ir.Any+suffix))
	}
	return globs
}

func (s *Step) MayBeZero(value ir.Value) bool { return !lists.All(s.results(value), s.isNonZero) }

func (s *Step) isNonZero(r result) bool {
	switch {
	case r.constant != nil:
		return !sample.IsZero(r.constant)
	case r.copied == nil:
		return r.nonZero || r.prefix+r.suffix != ""
	}
	at, ks := *r.copied, s.KindScope()
	switch {
	case place.IsNamespaceName(at.Root, at.Path):
		return at.Root != ir.VarRequest || ks.Kind.Scope == kube.Namespaced
	case at.Root == ir.VarRequest:
		return place.SameLists(at.Path, ir.Fields("userInfo", "username"))
	case at.Root != ir.VarNamespace && ks.DropsZero(at.Path) && lists.All(s.Meeting(at.Path, false), (*Write).keepsNonZero):
		return true
	}
	at.Fallback = nil
	return ks.TypeAt(at.Path) != kube.Any && s.rulesOutFact(condition.NewFact(condition.OneOf(at, "", false, int64(0)), true))
}

// keepsNonZero reports whether the write plainly leaves no zero, there or further in.
func (w *Write) keepsNonZero() bool {
	var hasZero func(ir.Value) bool
	hasZero = func(v ir.Value) bool {
		return v.IsOpaque() || sample.IsZero(v.Const) || slices.ContainsFunc(slices.AppendSeq(v.Items(), maps.Values(v.Fields())), hasZero)
	}
	return !w.Creates() || w.Stub || w.Restores() || !hasZero(w.Value)
}

// facts returns what the result makes true of a place that it is written to, or nothing if that is too little to say.
func (r result) facts(at condition.Lookup) []condition.Fact {
	at.Fallback, at.Needs = nil, 0
	switch {
	case sample.IsScalar(r.constant):
		return []condition.Fact{condition.NewFact(condition.OneOf(at, r.constant), true)}
	case r.constant != nil || r.prefix+r.suffix == "":
		return nil
	}
	prefix := condition.Matching(at, regexp.MustCompile("^"+regexp.QuoteMeta(r.prefix)))
	prefix.Bounds = at.BoundsOf([]any{r.prefix}, true)
	return []condition.Fact{condition.NewFact(prefix, true), condition.NewFact(condition.Matching(at, regexp.MustCompile(regexp.QuoteMeta(r.suffix)+"$")), true)}
}
