// Package eval runs a compiled program on admission requests. It is the one
// definition of what a spec does: the webhook, the offline commands and the
// prover's witnesses all go through it.
package eval

import (
	"fmt"
	"slices"
	"sync"

	"admitc.dev/admitc/compiler/runtime/ir"
)

// Evaluator decides requests. It is safe for concurrent use.
type Evaluator struct {
	program   *ir.Program
	cache     *Cache
	rules     []rule
	ruleIndex index
	policies  []policy
	// policyIndex serves the main resource and those subresources that keep its kind.
	policyIndex index
	overrides   []override
	unmutated   exceptions
	// markUnread does its work once, and only for Patch.
	markUnread func()
}

// New prepares a program, which must not change afterwards. It is cheap: CEL is
// compiled on first use.
func New(program *ir.Program) (*Evaluator, error) { return new(Cache).New(program) }

// New is the function New, for an evaluator that keeps its compiled CEL in the cache.
func (c *Cache) New(program *ir.Program) (*Evaluator, error) {
	e := &Evaluator{program: program, cache: c, ruleIndex: newIndex(program.Mutations), policyIndex: newIndex(nil)}
	e.markUnread = sync.OnceFunc(func() {
		markUnread(e.rules, ir.Create)
		markUnread(e.rules, ir.Update)
	})
	for _, mutation := range program.Mutations {
		for i := range mutation.Rules {
			prepared, err := newRule(mutation.Name, &mutation.Rules[i])
			if err != nil {
				return nil, fmt.Errorf("mutation %s: %w", mutation.Name, err)
			}
			prepared.sources = declare(mutation.Inventory)
			e.ruleIndex.add(len(e.rules), prepared.Kind, &prepared.Match)
			e.rules = append(e.rules, prepared)
		}
	}
	for i := range program.Policies {
		prepared, err := newPolicy(&program.Policies[i])
		if err != nil {
			return nil, fmt.Errorf("policy %s: %w", program.Policies[i].Name, err)
		}
		for _, kind := range prepared.Kinds {
			e.policyIndex.add(i, kind, &prepared.Match)
		}
		e.policies = append(e.policies, prepared)
	}
	for i, given := range program.Levels.Overrides {
		match, err := newMatcher(&ir.Match{Namespaces: given.Namespaces, NamespaceSelector: given.NamespaceSelector})
		if err != nil {
			return nil, fmt.Errorf("override %d: %w", i, err)
		}
		e.overrides = append(e.overrides, override{match, given.Level})
	}
	var err error
	if e.unmutated, err = newExceptions(program.Unmutated); err != nil {
		return nil, err
	}
	return e, nil
}

// Compile compiles all expressions now, so that no request
// waits for that, and reports the first that is not valid.
func (e *Evaluator) Compile() error {
	e.markUnread()
	for i := range e.rules {
		for _, expr := range e.rules[i].Exprs() {
			if _, err := e.cache.compiled(expr).unmetered(); err != nil {
				return fmt.Errorf("mutation %s: %w", e.rules[i].mutation, err)
			}
		}
	}
	for _, p := range e.policies {
		for _, expr := range p.Exprs() {
			if _, err := e.cache.compiled(expr).unmetered(); err != nil {
				return fmt.Errorf("policy %s: %w", p.Name, err)
			}
		}
	}
	return nil
}

// ReadsNamespaces reports whether Mutate or Validate may ask for a request's Namespace.
func (e *Evaluator) ReadsNamespaces() bool {
	return e.MutationsReadNamespaces() ||
		slices.ContainsFunc(e.overrides, func(o override) bool { return o.matcher.namespaceSelector != nil }) ||
		slices.ContainsFunc(e.policies, func(p policy) bool { return readsNamespace(&p.Match, p.Exceptions, p.Exprs()) })
}

// MutationsReadNamespaces reports whether Mutate may ask for a request's Namespace.
func (e *Evaluator) MutationsReadNamespaces() bool {
	return slices.ContainsFunc(e.rules, func(r rule) bool {
		return r.Kind.Scope != ir.Cluster && readsNamespace(&r.Match, r.Exceptions, r.Exprs())
	})
}
