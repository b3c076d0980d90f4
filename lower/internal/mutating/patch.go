package mutating

import (
	"fmt"
	"slices"
	"strings"

	"admitc.dev/admitc/compiler/celast"
	"admitc.dev/admitc/compiler/runtime/ir"
	"admitc.dev/admitc/lower/internal/celgen"
)

// maxTerms keeps an expression of the patch inside the limits on length, and on
// cost with 200 items in a list.
const maxTerms = 48

// skip is a patch whose test fails. The server then keeps the object that it has,
// where after an empty patch it would decode the object again.
var skip = celast.Snippet(`[JSONPatch{op: "test", path: "/kind", value: "nothing to do"}]`)

// patch returns the expression of the policy's one mutation, or nil if no step can run.
func (p *pass) patch() *node {
	terms := p.terms(func(op, path, value *node) *node {
		if celgen.IsNull(value) {
			return celast.Snippet(`JSONPatch{op: _0, path: _1}`, op, path)
		}
		return celast.Snippet(`JSONPatch{op: _0, path: _1, value: _2}`, op, path, value)
	})
	if len(terms) == 0 {
		return nil
	}
	patch := celast.Sum(terms...)
	if len(terms) > maxTerms {
		patch = p.splitPatch(maxTerms)
	} else if p.operation == ir.Update && p.copiedLists() > 1 {
		patch = p.splitPatch(1) // One restored list may lie in another, and to copy both can cost more than an expression may.
	}
	patch = p.optimise(celast.If(celast.Equals(p.changeCount(), celast.Literal(0)), skip, patch))
	if len(p.fallible) == 0 {
		return patch
	}
	// The server quotes the expression when it fails, and so names the mutation.
	slices.Sort(p.fallible)
	return patch.Commented("Mutations that can fail: " + strings.Join(slices.Compact(p.fallible), ", "))
}

// splitPatch spreads the patch over variables of so many terms. Those cannot hold a
// JSONPatch, so an operation is a list of its parts there.
func (p *pass) splitPatch(each int) *node {
	terms := p.terms(func(op, path, value *node) *node {
		return celast.List(celgen.AsDyn(op), celgen.AsDyn(path), celast.Dyn(value))
	})
	var parts []*node
	for part := range slices.Chunk(terms, each) {
		parts = append(parts, p.define("", fmt.Sprint("patch ", len(parts)+1), "", celast.Sum(part...)))
	}
	return celast.Snippet(`_0.map(p, JSONPatch{op: p[0], path: p[1], value: p[2]})`, celast.Sum(parts...))
}

// changeCount adds up the sizes of all deltas, and fails if a delta or a check does.
func (p *pass) changeCount() *node {
	var terms []*node
	for _, stage := range p.stages {
		for _, d := range stage.cells.below() {
			terms = append(terms, size(d.variable))
		}
	}
	for part := range slices.Chunk(p.checks, maxUnits) {
		values := make([]*node, len(part))
		for i, check := range part {
			values[i] = celast.Dyn(check)
		}
		const why = "What can fail denies the request, even if a later step overwrites it."
		terms = append(terms, p.define("", "evaluated", why, celast.Snippet(`0 * size(_0)`, celast.List(values...))))
	}
	for len(terms) > 1 {
		var sums []*node
		for part := range slices.Chunk(terms, maxUnits) {
			sums = append(sums, p.define("", "changes", "", celast.Sum(part...)))
		}
		terms = sums
	}
	return terms[0]
}
