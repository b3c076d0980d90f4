package rego

import (
	"slices"
	"strings"

	"github.com/open-policy-agent/opa/v1/ast"

	"admitc.dev/admitc/compiler/internal/rego/expr"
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

// term continues with each value of a term. A reference binds the variables in its path.
func (t *translator) term(term *ast.Term, e *env, k func(*env, value) plan) plan {
	var parts []*ast.Term
	add := func(part *ast.Term) { parts = append(parts, part) }
	switch v := term.Value.(type) {
	case ast.Null, ast.Boolean, ast.Number, ast.String:
		return k(e, constant{v})
	case ast.Var:
		return t.reference(ast.Ref{term}, e, k)
	case ast.Ref:
		return t.reference(v, e, k)
	case *ast.Array:
		v.Foreach(add)
		return t.terms(parts, e, func(e *env, items []value) plan { return k(e, arrayOf(items)) })
	case ast.Set:
		return t.terms(v.Slice(), e, func(e *env, items []value) plan {
			return t.gather(listed(set, items), func(v value) plan { return k(e, v) })
		})
	case ast.Object:
		v.Foreach(func(key, item *ast.Term) { add(ast.ArrayTerm(key, item)) })
		return t.terms(parts, e, func(e *env, pairs []value) plan { return k(e, t.object(pairs)) })
	case *ast.ArrayComprehension:
		return t.comprehension(expr.Array, v.Term, v.Body, e, k)
	case *ast.SetComprehension:
		return t.comprehension(set, v.Term, v.Body, e, k)
	case *ast.ObjectComprehension:
		return t.comprehension(expr.Object, ast.ArrayTerm(v.Key, v.Value), v.Body, e, k)
	}
	t.refuse("the term %v is not translated", term)
	return nil
}

func (t *translator) terms(terms []*ast.Term, e *env, k func(*env, []value) plan) plan {
	var from func([]value, *env) plan
	from = func(values []value, e *env) plan {
		if len(values) == len(terms) {
			return k(e, values)
		}
		return t.term(terms[len(values)], e, func(e *env, v value) plan { return from(append(slices.Clip(values), v), e) })
	}
	return from(nil, e)
}

// object makes the value of an object literal from its [key, value] pairs.
func (t *translator) object(pairs []value) value {
	if terms, ok := constants(pairs); ok {
		return constantOf(expr.Object, terms)
	}
	var r record
	for _, pair := range pairs {
		parts, _ := asTuple(pair)
		key, ok := asText(parts[0])
		if !ok && len(pairs) == 1 {
			return listed(expr.Object, pairs)
		}
		if !ok || slices.ContainsFunc(r.fields, func(f field) bool { return f.key == key }) {
			t.refuse("an object literal with several keys is translated only if they are distinct, known strings")
		}
		r.fields = append(r.fields, always(key, parts[1]))
	}
	slices.SortFunc(r.fields, func(a, b field) int { return strings.Compare(a.key, b.key) })
	return r
}

func (t *translator) comprehension(kind expr.Kinds, head *ast.Term, body ast.Body, e *env, k func(*env, value) plan) plan {
	items := func() plan { return t.heads(head, body, e) }
	return t.gather(stream{kind: kind, items: items, name: t.target}, func(v value) plan { return k(e, v) })
}

// heads returns a plan for the value of head under each solution of body.
func (t *translator) heads(head *ast.Term, body ast.Body, e *env) plan {
	return t.body(body, e, func(e *env) plan {
		return t.term(head, e, func(_ *env, v value) plan { return yield(v) })
	})
}

func (t *translator) reference(ref ast.Ref, e *env, k func(*env, value) plan) plan {
	name, ok := ref[0].Value.(ast.Var)
	if !ok {
		return t.term(ref[0], e, func(e *env, v value) plan { return t.walk(v, ref[1:], e, k) })
	}
	switch v, bound := e.lookup(name); {
	case bound:
		return t.walk(v, ref[1:], e, k)
	case ref[0].Equal(ast.InputRootDocument):
		return t.walk(t.input, ref[1:], e, k)
	case ref[0].Equal(ast.DefaultRootDocument):
		return t.data(ref, e, k)
	}
	t.refuse("the variable %s is read before it is bound", t.sourceName(name))
	return nil
}

// walk follows a reference's path from v. A pattern in the path loops over the keys.
func (t *translator) walk(v value, path []*ast.Term, e *env, k func(*env, value) plan) plan {
	if len(path) == 0 {
		return k(e, v)
	}
	if len(path) > 1 {
		if inner, ok := t.descend(v, path[0].Value, path[1].Value); ok {
			return t.walk(inner, path[1:], e, k)
		}
	}
	target := t.target
	rest := func(e *env, item value) plan {
		defer func(before string) { t.target = before }(t.target)
		t.target = target
		return t.walk(item, path[1:], e, k)
	}
	if !e.isPattern(path[0]) {
		return t.term(path[0], e, func(e *env, key value) plan {
			return t.lookup(v, key, func(item value) plan { return rest(e, item) })
		})
	}
	want := t.wants(path[0], nil)
	if len(path) == 1 {
		want.item = target
	}
	return t.each(v, want, func(key, item value) plan {
		return t.match(path[0], key, e, func(e *env) plan { return rest(e, item) })
	})
}

// wants says what a loop with these patterns needs.
func (t *translator) wants(key, item *ast.Term) wanted {
	name, isVar := key.Value.(ast.Var)
	want := wanted{key: t.sourceName(name)}
	want.keyed = !isVar || want.key != ""
	if item != nil {
		name, _ := item.Value.(ast.Var)
		want.item = t.sourceName(name)
	}
	return want
}
