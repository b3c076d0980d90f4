package validating

import (
	"slices"

	"admitc.dev/admitc/compiler/celast"
	"admitc.dev/admitc/lower/internal/celgen"
)

// denyTogether makes a denial name every violated policy, though the server reports only the first validation that is
// not met. Where denies holds, a last validation speaks for all. The others then pass unless they fail, and so
// still come first with a failure, which no message could get past. Warnings stay one for each policy.
func (b batch) denyTogether(validations []validation, variables *variables, denies *celast.Node) []validation {
	joins := func(v validation) bool { return v.said != nil }
	if denies.IsBool(false) || len(slices.DeleteFunc(slices.Clone(validations), func(v validation) bool { return !joins(v) })) < 2 {
		return validations
	}
	together := variables.define(b.policies[0].Name, "deny together",
		denies.Commented("A denial is left to the last validation, which names every violated policy."))
	var passes, texts []*celast.Node
	for i, v := range validations {
		if !joins(v) {
			continue
		}
		if !celgen.IsVariable(v.passes) {
			v.passes = variables.define(v.policy.Name, v.policy.Name+" passes", v.passes)
		}
		passes, texts = append(passes, v.passes), append(texts, celast.If(v.passes, celgen.EmptyList, celast.List(v.said)))
		if v.passes = celast.If(v.passes, celgen.True, together); denies.IsBool(true) {
			v.static, v.text = "", nil
		}
		validations[i] = v
	}
	all := celast.And(passes...)
	if !denies.IsBool(true) {
		all = celast.Or(celast.Not(together), all)
	}
	all = variables.define(b.policies[0].Name, "all pass", all)
	first := *b.policies[0]
	first.Name = b.name
	return append(validations, validation{
		policy: &first, passes: all, static: heading(&first) + "one of the policies is violated",
		text: celast.If(all, celast.Literal(""), fairShares(celast.Sum(texts...))),
	})
}

// fairShares joins the texts of several policies, and cuts each so that a long one leaves room for the others.
func fairShares(texts *celast.Node) *celast.Node {
	shares := celast.Snippet(`[_0].map(texts, texts.map(text, size(text) * size(texts) <= _1 ? text : text.substring(0, _1 / size(texts)) + _2))[0]`,
		texts, celast.Literal(sharedLimit), celast.Literal(ellipsis))
	return text("", shares, denialLimit)
}
