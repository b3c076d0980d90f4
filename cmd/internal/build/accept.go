package build

import (
	"bytes"
	"math"
	"slices"
	"strings"

	"admitc.dev/admitc/compiler/diag"
	"admitc.dev/admitc/compiler/spec"
)

// acceptAnnotation lists the codes of the warnings that a spec accepts.
const acceptAnnotation = "admitc.dev/accept"

var acceptable = []diag.Code{
	diag.Spec, diag.CEL, diag.Schema, diag.ControllerFight, diag.InvalidResult, diag.Unsupported, diag.Ineffective, diag.SelfDenial,
	diag.Bypass, diag.Disclosure, diag.Expired,
}

// acceptance is the warnings that one document accepts.
type acceptance struct {
	codes []diag.Code
	name  string
	file  string
	// The document lies on the lines from first up to next.
	first, next int
}

func findAcceptances(sources []spec.Source) (found []acceptance, problems diag.List) {
	for _, source := range sources {
		if !bytes.Contains(source.Content, []byte(acceptAnnotation)) {
			continue
		}
		documents, _ := spec.Documents(source) // loading has reported the errors
		for i, document := range documents {
			written := document.Annotation(acceptAnnotation)
			a := acceptance{name: document.Name().Value, file: written.Pos.File, first: document.At(document.Node).Line, next: math.MaxInt}
			if i+1 < len(documents) {
				a.next = documents[i+1].At(documents[i+1].Node).Line
			}
			for code := range strings.FieldsSeq(strings.ReplaceAll(written.Value, ",", " ")) {
				if a.codes = append(a.codes, diag.Code(code)); !slices.Contains(acceptable, diag.Code(code)) {
					problems.Errorf(diag.Spec, written.Pos, "%q is not the code of a warning; those are %v", code, acceptable)
				}
			}
			found = append(found, a)
		}
	}
	return found, problems
}

// covers reports whether the diagnostic is a warning of such a code, in the document or about it.
func (a acceptance) covers(d *diag.Diagnostic) bool {
	return d.Severity == diag.Warning && slices.Contains(a.codes, d.Code) &&
		(d.File == a.file && a.first <= d.Line && d.Line < a.next || slices.Contains(d.Names, a.name))
}

// judge drops the warnings that the specs accept, and under Strict makes errors of the others.
func (s *Specs) judge(diagnostics diag.List) (judged diag.List) {
	for _, d := range diagnostics {
		if slices.ContainsFunc(s.acceptances, func(a acceptance) bool { return a.covers(d) }) {
			continue
		}
		if s.Strict != nil && d.Severity == diag.Warning && s.Strict(d.Code) {
			promoted := *d
			promoted.Severity, d = diag.Error, &promoted
		}
		judged = append(judged, d)
	}
	return judged
}
