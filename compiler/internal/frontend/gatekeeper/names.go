package gatekeeper

import (
	"slices"
	"strconv"
	"strings"

	"admitc.dev/admitc/compiler/diag"
	"admitc.dev/admitc/compiler/spec"
)

// chooseNames names the spec of each mutator and constraint. Gatekeeper's names
// are unique only within a kind, so one that is not unique among mutations, or
// among policies, gets its kind in front: assign-x and modifyset-x.
func (t *translator) chooseNames() map[spec.Ref]string {
	uses := map[spec.Ref]int{}
	for _, m := range t.Set.Mutations {
		uses[spec.Ref{Kind: "Mutation", Name: m.Name.Value}]++
	}
	for _, p := range t.Set.Policies {
		uses[spec.Ref{Kind: "Policy", Name: p.Name.Value}]++
	}
	for _, doc := range t.documents {
		uses[spec.Ref{Kind: doc.specKind(), Name: t.plainName(doc)}]++
	}
	names := map[spec.Ref]string{}
	for _, doc := range t.documents {
		chosen := spec.Ref{Kind: doc.specKind(), Name: t.plainName(doc)}
		if chosen.Kind != "" && uses[chosen] > 1 {
			qualified := strings.ToLower(doc.Kind) + "-" + chosen.Name
			chosen.Name = qualified
			for n := 2; uses[chosen] > 0; n++ {
				chosen.Name = qualified + "-" + strconv.Itoa(n)
			}
			uses[chosen]++
		}
		names[doc.ref()] = chosen.Name
	}
	return names
}

// plainName is in lower case for an import, since admitc's own kinds insist on that.
func (t *translator) plainName(doc document) string {
	if t.purpose == forImport {
		return strings.ToLower(doc.Name().Value)
	}
	return doc.Name().Value
}

func (t *translator) specName(doc document, suffix string) spec.Text {
	return spec.Text{Value: t.names[doc.ref()] + suffix, Pos: doc.Name().Pos}
}

// resolveAfter turns each word of admitc.dev/after, a NAME or a Kind/NAME, into
// the names of all other mutations that it may mean.
func (t *translator) resolveAfter() {
	candidates := map[string][]string{}
	for _, doc := range t.documents {
		if doc.specKind() == "Mutation" {
			for _, word := range t.wordsFor(doc) {
				candidates[word] = nil // known, even if it is left out
			}
		}
	}
	for _, m := range t.mutations {
		for _, word := range t.wordsFor(m.from) {
			candidates[word] = append(candidates[word], m.Name.Value)
		}
	}
	for _, own := range t.Set.Mutations {
		for _, word := range []string{own.Name.Value, "Mutation/" + own.Name.Value} {
			candidates[word] = append(candidates[word], own.Name.Value)
		}
	}
	for i := range t.mutations {
		m := &t.mutations[i]
		for _, word := range m.from.listed(afterAnnotation) {
			names, known := candidates[word.Value]
			if !known {
				names = []string{word.Value} // reported, with a suggestion, when the specs are checked
			}
			others := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return name == m.Name.Value })
			if len(others) == 0 && len(names) > 0 {
				t.diags.Errorf(diag.Spec, word.Pos, "%s cannot come after itself", m.from)
			}
			for _, name := range others {
				m.After = append(m.After, spec.Text{Value: name, Pos: word.Pos})
			}
		}
	}
}

func (t *translator) wordsFor(doc document) []string {
	return slices.Compact([]string{t.names[doc.ref()], doc.Name().Value, doc.Kind + "/" + doc.Name().Value})
}
