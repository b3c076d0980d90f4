package gatekeeper

import (
	"cmp"
	"slices"
	"strings"

	"admitc.dev/admitc/compiler/diag"
	yamldocument "admitc.dev/admitc/compiler/document"
	"admitc.dev/admitc/compiler/spec"
)

// The annotations by which Gatekeeper's documents say what only admitc needs.
const (
	afterAnnotation      = "admitc.dev/after"
	severityAnnotation   = "admitc.dev/severity"
	operationsAnnotation = "admitc.dev/operations"
)

// listed returns the comma-separated words of an annotation.
func (d document) listed(annotation string) []spec.Text {
	text := d.Annotation(annotation)
	var words []spec.Text
	for _, word := range strings.FieldsFunc(text.Value, func(r rune) bool { return strings.ContainsRune(", \t\n", r) }) {
		words = append(words, spec.Text{Value: word, Pos: text.At(strings.Index(text.Value, word))})
	}
	return words
}

// oneOf returns the canonical spelling of a word of an annotation.
func (t *translator) oneOf(word spec.Text, annotation string, allowed ...string) spec.Text {
	word.Value = strings.ToUpper(word.Value)
	if !slices.Contains(allowed, word.Value) {
		t.diags.Errorf(diag.Spec, word.Pos, "%s must be one of %s, not %q", annotation, strings.Join(allowed, ", "), word.Value)
		word.Value = allowed[0]
	}
	return word
}

// checkAnnotations reports those of admitc's annotations that the document cannot have.
func (t *translator) checkAnnotations(doc document, allowed ...string) {
	for name := range yamldocument.Fields(yamldocument.Field(doc.Node, "metadata", "annotations")) {
		if key := name.Value; strings.HasPrefix(key, spec.Group+"/") && !slices.Contains(allowed, key) {
			hint := cmp.Or(diag.DidYouMean(key, allowed), "; it may have "+strings.Join(allowed, " and "))
			t.diags.Errorf(diag.Spec, doc.At(name), "%s cannot have the annotation %q%s", doc, key, hint)
		}
	}
}
