package rego

import (
	"slices"
	"strings"

	"github.com/open-policy-agent/opa/v1/ast"

	"admitc.dev/admitc/compiler/internal/frontend/rego/expr"
)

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
