package kyverno

import (
	"cmp"
	"strconv"
	"strings"

	"admitc.dev/admitc/compiler/celast"
	"admitc.dev/admitc/compiler/diag"
	"admitc.dev/admitc/compiler/internal/frontend/dialect"
	"admitc.dev/admitc/compiler/internal/frontend/jmespath"
	sym "admitc.dev/admitc/compiler/internal/frontend/symbolic"
	"admitc.dev/admitc/compiler/spec"
)

// finding is what a validation comes to: a message for each offence, and where it judged anything.
type finding struct {
	offences *sym.List
	judges   *celast.Node
}

func anyItem(sym.Term) *celast.Node { return sym.True }

// check translates a validation by pattern, deny or foreach.
func (s scope) check(v validation, pre verdict) spec.Check {
	if s.ignoresErrors() && (v.ForEach != nil || v.Pattern != nil && hasAnchor(*v.Pattern, conditional, existence)) {
		s.Refuse(v.Pos, "with failurePolicy: Ignore, its verdict depends on which of Kyverno's failures count as errors")
	}
	found := s.judge(v.Judgement, v.Pos)
	when, violated := sym.Or(pre.fails, pre.holds), sym.Or(pre.fails, found.offences.Exists(anyItem))
	if s.ignoresErrors() {
		when = pre.sure()
	}
	if s.t.ForTests {
		when = sym.And(when, sym.Or(pre.fails, found.judges))
	}
	check := spec.Check{Pos: v.Pos, When: s.Condition(when, v.Pos), Require: s.CEL(sym.Not(sym.Assuming(when, violated)), v.Pos)}

	written := sym.Of(sym.Constant(s.plainMessage()))
	message := s.message()
	if v.ForEach != nil && strings.Contains(v.Message.Value, "element") {
		message = found.offences.First(written)
	}
	check.Message = &spec.Value{Pos: v.Pos, Scalar: s.plainMessage()}
	if _, known := message.Constant(); !known && message.Size(maxMessageTerms) < maxMessageTerms {
		if marker, _ := sym.Refusal(message.Node()); marker == nil {
			check.Message = &spec.Value{Pos: v.Pos, CEL: new(s.CEL(message.Node(), v.Pos))}
		}
	} else if filled, ok := message.Constant(); ok && filled != "" {
		check.Message.Scalar = filled
	}
	return check
}

// maxMessageTerms is where a message is left as it was written, with its variables unfilled.
const maxMessageTerms = 1000

func (s scope) plainMessage() string {
	return cmp.Or(strings.Join(strings.Fields(s.rule.Validate.Message.Value), " "), "rule "+s.rule.Name.Value+" failed")
}

// message is the rule's message, or its text as it was written where a variable has no value.
func (s scope) message() *sym.Value {
	written := s.plainMessage()
	filled := jmespath.Fill(s.expand(spec.Text{Value: written})).Recover(sym.Of(sym.Constant(written)))
	if marker, _ := sym.Refusal(filled.Node()); marker != nil {
		return sym.Of(sym.Constant(written))
	}
	return filled
}

func (s scope) offence(when *celast.Node) *sym.List {
	message := sym.Constant(s.plainMessage())
	if s.depth > 0 && strings.Contains(s.plainMessage(), "element") {
		message = sym.Typed(sym.String, s.message().Node())
	}
	return sym.When(when, sym.One(message), nil)
}

func (s scope) judge(j Judgement, at diag.Pos) finding {
	switch {
	case j.Deny != nil:
		denies := s.conditions(j.Deny.Conditions)
		if s.ignoresErrors() {
			return finding{s.offence(denies.sure()), sym.True}
		}
		return finding{s.offence(sym.Or(denies.fails, denies.holds)), sym.True}
	case j.Pattern != nil:
		result := s.holdTo(s.judged, *j.Pattern, nil)
		return finding{s.offence(result.fails), sym.Not(result.skips)}
	case j.AnyPattern != nil:
		passes, fails := sym.False, sym.False
		for _, pattern := range j.AnyPattern {
			result := s.holdTo(s.judged, pattern, nil)
			passes, fails = sym.Or(passes, result.passes()), sym.Or(fails, result.fails)
		}
		return finding{s.offence(sym.And(sym.Not(passes), fails)), sym.Or(passes, fails)}
	case j.ForEach == nil:
		s.Refuse(at, "it has no pattern, anyPattern, deny, foreach, cel or podSecurity")
	}
	all := finding{nil, sym.False}
	for _, each := range j.ForEach {
		found := s.loop(each)
		all = finding{sym.Concat(all.offences, found.offences), sym.Or(all.judges, found.judges)}
	}
	return all
}

// maxLoopDepth bounds the nesting of foreach.
const maxLoopDepth = 4

// elements returns what a loop walks. A list that cannot be evaluated has none, and any other value is its own list.
func (s scope) elements(list spec.Text) *sym.List {
	if s.depth == maxLoopDepth {
		s.Refuse(list.Pos, "foreach is nested more than %d deep", maxLoopDepth)
		return nil
	}
	value := s.run(list.Value, nil, nil, list.Pos)
	// With controllers the query reads pod, which on DELETE is in the old object.
	if s.Controllers != nil && strings.HasPrefix(list.Value, "request.object") {
		value = sym.If(s.target.OperationIn([]string{dialect.Delete}), sym.NullValue, value)
	}
	return value.Spread(func(t sym.Term) *sym.List { return t.Elements(sym.One) }).FlatMap(sym.UnlessNull)
}

func (s scope) enter(element sym.Term) scope {
	noIndex := sym.Refused("elementIndex has no translation")
	level := strconv.Itoa(s.depth)
	s = s.define("element", sym.Of(element)).define("element"+level, sym.Of(element)).define("elementIndex", noIndex).define("elementIndex"+level, noIndex)
	s.depth++
	return s
}

func (s scope) loop(l loop) finding {
	elements := s.elements(l.List)
	each := func(element sym.Term) finding {
		inner := s.enter(element)
		if element.Type&sym.Object != 0 && !is(l.ElementScope, false) {
			inner.judged = sym.If(element.Is(sym.Object), sym.Of(element.Without(^sym.Object)), s.judged)
		}
		inner = inner.with(l.Context)
		// An element whose preconditions fail to evaluate is passed over.
		applies, found := inner.conditions(l.Preconditions).sure(), inner.judge(l.Judgement, l.List.Pos)
		return finding{sym.When(applies, found.offences, nil), sym.And(applies, found.judges)}
	}
	found := finding{elements.FlatMap(func(element sym.Term) *sym.List { return each(element).offences }), sym.True}
	if s.t.ForTests {
		found.judges = elements.Exists(func(element sym.Term) *celast.Node { return each(element).judges })
	}
	return found
}
