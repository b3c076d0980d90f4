package check

import (
	"slices"
	"time"

	"admitc.dev/admitc/compiler/diag"
	"admitc.dev/admitc/compiler/runtime/ir"
	"admitc.dev/admitc/compiler/spec"
)

// exception is an Exception that is in force.
type exception struct {
	*source
	written spec.Exception
	about   ir.WrittenException
	kinds   []kind
	match   ir.Match
	// referenced is set once a rule of its has been compiled, and applied once it can
	// excuse something there.
	referenced, applied bool
	lookAlikes          lookAlikes
}

func (c *checker) exception(written spec.Exception, now time.Time) {
	e := &exception{source: c.newSource(written.Name.Value, nil), written: written}
	e.about = ir.WrittenException{Name: e.name, Reason: written.Reason.Value}
	sound := c.passes(func() {
		e.kinds, e.match = c.kinds(written.Match.Kinds, true, spec.Semantics{}), c.match(written.Match, spec.Semantics{})
		e.validate()
	})
	if !e.expired(now) && sound {
		c.exceptions = append(c.exceptions, e)
	}
}

func (e *exception) validate() {
	if len(e.written.Policies)+len(e.written.Mutations) == 0 {
		e.Errorf(diag.Spec, e.written.Name.Pos, "an Exception names policies, mutations or both")
	}
	for _, specKind := range []string{policyKind, mutationKind} {
		for _, name := range e.rules(specKind) {
			if name.Value != ir.Any {
				e.refer(specKind, name)
			}
		}
	}
	match := e.written.Match
	if len(match.Operations) > 0 && len(e.written.Mutations) > 0 {
		e.Errorf(diag.Spec, match.Operations[0].Pos, "only an Exception from policies has operations")
	}
	narrowing := len(match.Kinds) + len(match.Names) + len(match.Namespaces) + len(match.ExcludeNamespaces) + len(match.Operations) +
		len(selectorKeys(match.LabelSelector)) + len(selectorKeys(match.NamespaceSelector)) + len(match.When.Value) + len(match.Scope.Value)
	if narrowing == 0 {
		e.Errorf(diag.Spec, match.Pos, "an Exception's match cannot be empty").Fix = "to turn a rule off, disable it in the Environment"
	}
	for _, text := range []spec.Text{match.When, e.written.Items} {
		if text.Given() {
			e.parse(text)
		}
	}
}

// rules returns the names of the policies, or of the mutations, that the Exception is from.
func (e *exception) rules(specKind string) []spec.Text {
	if specKind == mutationKind {
		return e.written.Mutations
	}
	return e.written.Policies
}

// isFrom reports whether the Exception names a rule, or names all. One from all
// that reads a pod leaves out the rules whose kinds have none.
func (e *exception) isFrom(specKind, name string, at *exprContext) bool {
	names := spec.Strings[string](e.rules(specKind))
	readsPod := func(text spec.Text) bool { return text.Given() && e.parse(text).Uses(namePod, nameContainers) }
	return slices.Contains(names, name) || (slices.Contains(names, ir.Any) &&
		(at.bindings[namePod] != nil || (!readsPod(e.written.Match.When) && !readsPod(e.written.Items))))
}

func (e *exception) expired(now time.Time) bool {
	if !e.written.Expires.Given() {
		return false
	}
	expiry, err := e.written.Expires.Date()
	if err != nil {
		e.Errorf(diag.Spec, e.written.Expires.Pos, "expires is a date such as 2027-03-01, not %q", e.written.Expires.Value)
		return true
	}
	if e.about.Expires = expiry.Format(time.DateOnly); now.Before(expiry) {
		return false
	}
	warning := e.Warnf(diag.Expired, e.written.Expires.Pos, "the Exception %s expired on %s, and is left out", e.name, e.about.Expires)
	warning.Names, warning.Fix = []string{e.name}, "delete it, or set a later date"
	return true
}

func (e *exception) finish() {
	e.report()
	if e.referenced && !e.applied {
		e.Warnf(diag.Ineffective, e.written.Name.Pos, "the Exception %s can excuse nothing: its rules match none of its kinds, "+
			"or it has items and they walk no list", e.name).Names = []string{e.name}
	}
}

// applied is the Exceptions of one rule or policy.
type applied struct {
	from     []*exception
	compiled []ir.Exception
}

// exceptionsFrom compiles the Exceptions from a spec, for the kinds of its context.
func (c *checker) exceptionsFrom(specKind, name string, at *exprContext) *applied {
	all := &applied{}
	for _, e := range c.exceptions {
		if !e.isFrom(specKind, name, at) {
			continue
		}
		e.referenced = true
		if compiled, applies := e.compileAt(at.reading(e.source), specKind); applies {
			e.applied = e.applied || !compiled.ItemsOnly
			all.from, all.compiled = append(all.from, e), append(all.compiled, compiled)
		}
		if compiled, applies := e.forChildren(at, specKind); applies {
			e.applied = e.applied || !compiled.ItemsOnly
			all.from, all.compiled = append(all.from, e), append(all.compiled, compiled)
		}
	}
	return all
}

func (e *exception) compileAt(at *exprContext, specKind string) (ir.Exception, bool) {
	compiled := ir.Exception{
		Name: e.name, Written: &e.about, Match: e.match, ItemsOnly: e.written.Items.Given(),
		Operations: spec.Strings[ir.Operation](e.written.Match.Operations),
	}
	for _, k := range e.kinds {
		if slices.ContainsFunc(at.envs, func(v *kindEnv) bool { return v.kind.Overlaps(k.Kind) }) {
			compiled.Kinds = append(compiled.Kinds, k.Kind)
		}
	}
	if len(e.kinds) > 0 && compiled.Kinds == nil {
		return compiled, false
	}
	uncovered := func(v *kindEnv) bool {
		return !slices.ContainsFunc(compiled.Kinds, func(k ir.Kind) bool { return k.Covers(v.kind.Group, v.kind.Kind.Kind) })
	}
	if !slices.ContainsFunc(at.envs, uncovered) {
		compiled.Kinds = nil
	}
	if e.written.Match.When.Given() {
		compiled.Match.When = at.excusing(e.written.Match.When)
		if specKind == mutationKind {
			compiled.Match.WhenStored = at.onStored(e.parse(e.written.Match.When))
		}
	}
	return compiled, true
}

// excusing compiles a condition of an Exception, which excuses nothing if it fails.
func (s *exprContext) excusing(text spec.Text) *ir.Expr {
	guarded, total := s.unfailing(s.parse(text))
	expr := s.condition(guarded)
	expr.Total = total
	return expr
}

// excuses compiles the Exceptions that have items, for a step or check that has one.
func (a *applied) excuses(at *exprContext) []ir.Excuse {
	var excuses []ir.Excuse
	for index, e := range a.from {
		if items := e.written.Items; items.Given() && at.bindings[ir.VarItem] != nil && (at.bindings[nameKey] != nil || !e.parse(items).Uses(nameKey)) {
			e.applied = true
			excuses = append(excuses, ir.Excuse{Exception: index, Items: *at.reading(e.source).excusing(e.written.Items)})
		}
	}
	return excuses
}
