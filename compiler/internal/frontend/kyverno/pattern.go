package kyverno

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"admitc.dev/admitc/compiler/celast"
	"admitc.dev/admitc/compiler/internal/frontend/dialect"
	sym "admitc.dev/admitc/compiler/internal/frontend/symbolic"
	"admitc.dev/admitc/compiler/spec"
)

// outcome is the result of holding a value to a pattern. At most one of the two holds, and with neither it passes.
type outcome struct{ fails, skips *celast.Node }

var passed = outcome{sym.False, sym.False}

func failsUnless(holds *celast.Node) outcome { return outcome{sym.Not(holds), sym.False} }

func (o outcome) passes() *celast.Node { return sym.And(sym.Not(o.fails), sym.Not(o.skips)) }

// then goes on to the next outcome where this one passes.
func (o outcome) then(next outcome) outcome {
	return outcome{sym.Or(o.fails, sym.And(sym.Not(o.skips), next.fails)), sym.Or(o.skips, sym.And(sym.Not(o.fails), next.skips))}
}

// The anchors, by what stands before the parenthesis.
const (
	noAnchor    = "none"
	conditional = ""
	global      = "<"
	equality    = "="
	existence   = "^"
	negation    = "X"
	ifAbsent    = "+"
)

var anchorSyntax = regexp.MustCompile(`^([+<=X^])?\((.+)\)$`)

func parseAnchor(written string) (anchor, key string) {
	if parts := anchorSyntax.FindStringSubmatch(strings.TrimSpace(written)); parts != nil {
		return parts[1], parts[2]
	}
	return noAnchor, written
}

// hasAnchor reports whether a pattern has one of the anchors, at any depth.
func hasAnchor(pattern spec.Value, anchors ...string) bool {
	return slices.ContainsFunc(pattern.List, func(item spec.Value) bool { return hasAnchor(item, anchors...) }) ||
		slices.ContainsFunc(pattern.Map, func(e spec.Entry) bool {
			anchor, _ := parseAnchor(e.Key.Value)
			return slices.Contains(anchors, anchor) || hasAnchor(e.Value, anchors...)
		})
}

// maxPatternDepth bounds the work, which can double with each level of anchors.
const maxPatternDepth = 24

// holdTo holds a value to a pattern. The path has the keys on the way there.
func (s scope) holdTo(value *sym.Value, pattern spec.Value, path []string) outcome {
	if len(path) > maxPatternDepth {
		s.Refuse(pattern.Pos, "the pattern is more than %d levels deep", maxPatternDepth)
		return passed
	}
	return outcome{
		fails: s.test(value, pattern, path, func(o outcome) *celast.Node { return o.fails }),
		skips: s.skips(value, pattern, path),
	}
}

func (s scope) skips(value *sym.Value, pattern spec.Value, path []string) *celast.Node {
	if !hasAnchor(pattern, conditional, global) {
		return sym.False
	}
	return s.test(value, pattern, path, func(o outcome) *celast.Node { return o.skips })
}

func (s scope) test(value *sym.Value, pattern spec.Value, path []string, part func(outcome) *celast.Node) *celast.Node {
	if s.steps++; s.steps > maxPatternSteps {
		s.Refuse(pattern.Pos, "the pattern is too large as CEL")
	}
	if s.Failed() {
		return sym.False
	}
	return value.Test(sym.False, func(t sym.Term) *celast.Node {
		switch {
		case pattern.Map != nil && t.Type == sym.Object:
			return part(s.holdMap(t, pattern, path))
		case len(pattern.List) > 0 && t.Type == sym.Array:
			return part(s.holdList(t, pattern, path))
		case pattern.Map != nil || pattern.List != nil:
			return part(failsUnless(sym.False))
		}
		scalar := s.scalar(pattern)
		return part(failsUnless(t.Elements(sym.One).All(func(item sym.Term) *celast.Node {
			return sym.Of(item).Test(sym.False, func(t sym.Term) *celast.Node { return matchesScalar(t, scalar) })
		})))
	})
}

// maxPatternSteps bounds the parts of one rule's patterns that are visited, each time that they are.
const maxPatternSteps = 50_000

// scalar returns a pattern's leaf. What a variable gives would be read for operators, so it must be known.
func (s scope) scalar(pattern spec.Value) any {
	known, isKnown := s.substitute(pattern).Constant()
	switch known.(type) {
	case []any, map[string]any:
		isKnown = false
	}
	if !isKnown {
		s.Refuse(pattern.Pos, "a pattern cannot have a variable that depends on the request; write it as deny conditions")
		return nil
	}
	return known
}

func (s scope) holdList(list sym.Term, pattern spec.Value, path []string) outcome {
	first := pattern.List[0]
	if first.List != nil {
		s.Refuse(first.Pos, "a pattern cannot have a list of lists")
	}
	if first.Map == nil {
		return s.holdTo(sym.Of(list), first, path)
	}
	// Kyverno reads only the pattern's first item, and skips only if every item of the list does.
	inner := append(slices.Clip(path), dialect.Each)
	return outcome{
		fails: list.Items().Exists(func(item sym.Term) *celast.Node {
			return s.test(sym.Of(item), first, inner, func(o outcome) *celast.Node { return o.fails })
		}),
		skips: s.allSkip(list, first, inner),
	}
}

func (s scope) allSkip(list sym.Term, pattern spec.Value, path []string) *celast.Node {
	if !hasAnchor(pattern, conditional, global) {
		return sym.False
	}
	return sym.And(sym.Not(list.Empty()), list.Items().All(func(item sym.Term) *celast.Node { return s.skips(sym.Of(item), pattern, path) }))
}

// holdMap takes the conditions first, then the other anchors, then the fields with anchors in them, and last the rest.
func (s scope) holdMap(object sym.Term, pattern spec.Value, path []string) outcome {
	entries := slices.SortedFunc(slices.Values(pattern.Map), func(a, b spec.Entry) int { return cmp.Compare(a.Key.Value, b.Key.Value) })
	conditions, anchors, hasAnchors := passed, outcome{sym.False, sym.True}, false
	var fields []outcome
	for _, entry := range entries {
		anchor, _ := parseAnchor(entry.Key.Value)
		result := s.holdField(object, entry, path)
		switch anchor {
		case conditional:
			conditions, anchors.skips = conditions.then(result), sym.False
		case equality, existence, negation:
			if anchor == equality && len(entries) > 1 && slices.ContainsFunc(entry.Value.Map, isGlobal) {
				s.Refuse(entry.Key.Pos, "a global anchor directly inside =() cannot have other fields beside that")
			}
			anchors, hasAnchors = outcome{sym.Or(anchors.fails, result.fails), sym.And(anchors.skips, result.skips)}, true
		case global:
			fields = slices.Insert(fields, 0, result)
		default:
			if hasAnchor(entry.Value, conditional, global, equality, existence, negation) {
				fields = slices.Insert(fields, 0, result)
			} else {
				fields = append(fields, result)
			}
		}
	}
	if hasAnchors {
		conditions = conditions.then(anchors)
	}
	for _, next := range fields {
		conditions = conditions.then(next)
	}
	return conditions
}

func isGlobal(e spec.Entry) bool { anchor, _ := parseAnchor(e.Key.Value); return anchor == global }

func (s scope) holdField(object sym.Term, entry spec.Entry, path []string) outcome {
	anchor, key := parseAnchor(entry.Key.Value)
	inner := append(slices.Clip(path), key)
	if strings.Contains(key, "{{") || anchor == ifAbsent {
		s.Refuse(entry.Key.Pos, "a pattern's key cannot be computed, or have the anchor +()")
	}
	if end := len(path); sym.HasWildcard(key) && end >= 2 && path[end-2] == "metadata" && (path[end-1] == "labels" || path[end-1] == "annotations") {
		return s.holdMatchingKeys(object, entry, inner)
	}
	value := object.Field(key)
	present := sym.Not(value.Fails())
	switch anchor {
	case negation:
		return failsUnless(sym.Not(present))
	case existence:
		return failsUnless(value.Test(sym.True, func(list sym.Term) *celast.Node {
			all := celast.Literal(list.Type == sym.Array && entry.Value.List != nil)
			for _, wanted := range entry.Value.List {
				if list.Type != sym.Array || wanted.Map == nil {
					return sym.False
				}
				all = sym.And(all, list.Items().Exists(func(item sym.Term) *celast.Node { return s.holdTo(sym.Of(item), wanted, inner).passes() }))
			}
			return all
		}))
	case conditional:
		return outcome{sym.False, sym.Not(sym.And(present, s.holdTo(value, entry.Value, inner).passes()))}
	case global:
		return outcome{sym.False, sym.And(present, sym.Not(s.holdTo(value, entry.Value, inner).passes()))}
	case equality:
		return s.holdTo(value, entry.Value, inner)
	}
	if entry.Value.Scalar == "*" {
		return failsUnless(value.TestAny(sym.False, func(t sym.Term) *celast.Node { return sym.Not(t.Is(sym.Null)) }))
	}
	return s.holdTo(value.Otherwise(sym.NullValue), entry.Value, inner)
}

// holdMatchingKeys is for a label or annotation whose key has a wildcard. Kyverno judges one of
// the matching keys, chosen at random, so this fails wherever Kyverno can.
func (s scope) holdMatchingKeys(object sym.Term, entry spec.Entry, path []string) outcome {
	anchor, pattern := parseAnchor(entry.Key.Value)
	some := func(holds func(*sym.Value) *celast.Node) *celast.Node {
		return object.Entries(func(key sym.Term, value *sym.Value) *sym.List {
			return sym.When(sym.And(glob(pattern, key.Node()), holds(value)), sym.One(key), nil)
		}).Exists(func(sym.Term) *celast.Node { return sym.True })
	}
	fails := func(value *sym.Value) *celast.Node { return s.holdTo(value, entry.Value, path).fails }
	present := some(func(*sym.Value) *celast.Node { return sym.True })
	switch anchor {
	case negation:
		return outcome{present, sym.False}
	case equality:
		return outcome{some(fails), sym.False}
	case conditional:
		return outcome{sym.False, sym.Not(some(func(value *sym.Value) *celast.Node { return sym.Not(fails(value)) }))}
	case noAnchor:
		return outcome{sym.Or(some(fails), sym.And(sym.Not(present), fails(sym.NullValue))), sym.False}
	}
	s.Refuse(entry.Key.Pos, "a key with a wildcard cannot have this anchor")
	return passed
}
