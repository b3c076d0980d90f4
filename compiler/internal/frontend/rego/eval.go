package rego

import (
	"github.com/open-policy-agent/opa/v1/ast"

	"admitc.dev/admitc/compiler/internal/frontend/rego/expr"
)

// An env binds a body's variables. The nil *env binds none.
type env struct {
	name  ast.Var
	value value
	outer *env
}

func (e *env) lookup(name ast.Var) (value, bool) {
	for ; e != nil; e = e.outer {
		if e.name == name {
			return e.value, true
		}
	}
	return nil, false
}

// isPattern reports whether a term has variables that only a match can bind.
func (e *env) isPattern(term *ast.Term) bool {
	switch v := term.Value.(type) {
	case ast.Var:
		_, bound := e.lookup(v)
		return !bound && !ast.RootDocumentNames.Contains(term)
	case *ast.Array:
		return v.Until(e.isPattern)
	case ast.Object:
		return v.Until(func(_, item *ast.Term) bool { return e.isPattern(item) })
	}
	return false
}

// body continues with each way in which all the expressions hold. OPA's compiler has ordered them so that every
// variable is bound before it is read, and has given each call an expression of its own.
func (t *translator) body(body ast.Body, e *env, k func(*env) plan) plan {
	if len(body) == 0 {
		return k(e)
	}
	t.step()
	defer t.locate(body[0].Location)()
	if len(body[0].With) > 0 {
		t.refuse("the keyword with is not translated")
	}
	rest := func(e *env) plan { return t.body(body[1:], e, k) }
	if body[0].Negated {
		return t.unless(func() plan { return t.expression(body[0], e, func(*env) plan { return succeed() }) }, func() plan { return rest(e) })
	}
	return t.expression(body[0], e, rest)
}

// holds returns a plan that has a result if the body holds.
func (t *translator) holds(body ast.Body, e *env) plan {
	return t.body(body, e, func(*env) plan { return succeed() })
}

// unless continues if the negated plan has no result.
func (t *translator) unless(negated, k func() plan) plan {
	p := t.solve(asSet, negated)
	return either(only[fault](p), t.when(expr.Not(t.exists(p)), k))
}

func (t *translator) expression(x *ast.Expr, e *env, k func(*env) plan) plan {
	unlessFalse := func(e *env, v value) plan {
		return t.when(expr.Not(t.equal(v, no)), func() plan { return k(e) })
	}
	switch terms := x.Terms.(type) {
	case *ast.Term:
		return t.term(terms, e, unlessFalse)
	case *ast.Every:
		return t.every(terms, e, k)
	case *ast.Not:
		return t.unless(func() plan { return t.holds(terms.Body, e) }, func() plan { return k(e) })
	case []*ast.Term:
		operands := x.Operands()
		if x.IsEquality() {
			return t.unify(operands[0], operands[1], e, k)
		}
		arity := t.compiler.GetArity(x.Operator())
		return t.terms(operands[:arity], e, func(e *env, args []value) plan {
			return t.call(x.Operator(), args, func(v value) plan {
				if len(operands) > arity {
					return t.match(operands[arity], v, e, k)
				}
				return unlessFalse(e, v)
			})
		})
	}
	t.refuse("this form of expression is not translated")
	return nil
}

func (t *translator) every(x *ast.Every, e *env, k func(*env) plan) plan {
	return t.term(x.Domain, e, func(e *env, domain value) plan {
		counterexamples := func() plan {
			return t.each(domain, t.wants(x.Key, x.Value), func(key, item value) plan {
				return t.matchAll([]*ast.Term{x.Key, x.Value}, []value{key, item}, e, func(e *env) plan {
					return t.unless(func() plan { return t.holds(x.Body, e) }, succeed)
				})
			})
		}
		return t.when(t.is(domain, collections), func() plan {
			return t.unless(counterexamples, func() plan { return k(e) })
		})
	})
}

func (t *translator) unify(a, b *ast.Term, e *env, k func(*env) plan) plan {
	if e.isPattern(b) {
		a, b = b, a
	}
	if !e.isPattern(b) {
		defer t.expect(a)()
		return t.term(b, e, func(e *env, v value) plan { return t.match(a, v, e, k) })
	}
	// Both sides bind variables, as in [x, 1] = [2, y].
	these, _ := a.Value.(*ast.Array)
	those, _ := b.Value.(*ast.Array)
	if these == nil || those == nil || these.Len() != those.Len() {
		t.refuse("a unification with unbound variables on both sides is not translated")
	}
	pairs := make(ast.Body, these.Len())
	for i := range pairs {
		pairs[i] = ast.Equality.Expr(these.Elem(i), those.Elem(i))
	}
	return t.body(pairs, e, k)
}

// expect notes the variable that is about to be assigned, as a name for the loop that may do so.
func (t *translator) expect(target *ast.Term) (restore func()) {
	before := t.target
	name, _ := target.Value.(ast.Var)
	t.target = t.sourceName(name)
	return func() { t.target = before }
}

// match binds the pattern's variables to the parts of v, and compares the rest.
func (t *translator) match(pattern *ast.Term, v value, e *env, k func(*env) plan) plan {
	if !e.isPattern(pattern) {
		return t.term(pattern, e, func(e *env, other value) plan {
			return t.when(t.equal(v, other), func() plan { return k(e) })
		})
	}
	var keys, parts []*ast.Term
	switch pattern := pattern.Value.(type) {
	case ast.Var:
		return k(&env{pattern, v, e})
	case *ast.Array:
		for i := range pattern.Len() {
			keys, parts = append(keys, ast.IntNumberTerm(i)), append(parts, pattern.Elem(i))
		}
	case ast.Object:
		pattern.Foreach(func(key, part *ast.Term) { keys, parts = append(keys, key), append(parts, part) })
	}
	var matchFrom func(int, *env) plan
	matchFrom = func(i int, e *env) plan {
		if i == len(keys) {
			return k(e)
		}
		return t.walk(v, keys[i:i+1], e, func(e *env, part value) plan {
			return t.match(parts[i], part, e, func(e *env) plan { return matchFrom(i+1, e) })
		})
	}
	return t.when(t.is(v, t.kinds(constant{pattern.Value})), func() plan {
		return t.when(t.equal(t.size(v), number(len(keys))), func() plan { return matchFrom(0, e) })
	})
}

func (t *translator) matchAll(patterns []*ast.Term, values []value, e *env, k func(*env) plan) plan {
	if len(patterns) == 0 {
		return k(e)
	}
	return t.match(patterns[0], values[0], e, func(e *env) plan { return t.matchAll(patterns[1:], values[1:], e, k) })
}
