package spec

import (
	"math"
	"regexp"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/kyaml/yaml"

	"admitc.dev/admitc/compiler/diag"
	"admitc.dev/admitc/compiler/document"
)

// Malformed is a document that could not be read. Its fault is an error only if it
// would have been compiled, so that other tools' files do not stop a build.
type Malformed struct {
	// Types are the kinds and apiVersions that it may have, as documents without content.
	Types []Document
	// Names has every kind and name that it mentions. They tell what a CustomResourceDefinition defines.
	Names   []string
	Problem *diag.Diagnostic
}

// Ignored returns the problem as a warning.
func (m Malformed) Ignored() *diag.Diagnostic {
	warning := *m.Problem
	warning.Severity, warning.Message = diag.Warning, "this "+m.Types[0].Kind+" is ignored: "+warning.Message
	return &warning
}

var (
	typeField = regexp.MustCompile(`(?:^|[\s{,])["']?(apiVersion|kind|name)["']?\s*:\s*["']?([\w./-]*)`)
	marker    = regexp.MustCompile(`^(---|\.\.\.)(\s|$)`)
)

// malformedAt reads what it can from the text around a syntax error. It gives no Types unless they are plain.
func malformedAt(lines []string, problem *diag.Diagnostic) Malformed {
	start := min(max(problem.Line-1, 0), len(lines)-1)
	for start > 0 && !marker.MatchString(lines[start]) {
		start--
	}
	malformed := Malformed{Problem: problem}
	var apiVersions, kinds []string
	outermost := math.MaxInt
	for i := start; i < len(lines) && (i == start || !marker.MatchString(lines[i])); i++ {
		line, _, _ := strings.Cut(lines[i], "#")
		for _, match := range typeField.FindAllStringSubmatch(line, -1) {
			field, value, indent := match[1], match[2], len(line)-len(strings.TrimLeft(line, " \t"))
			malformed.Names = append(malformed.Names, value)
			switch {
			case field == "apiVersion": // at any depth, since a spec may have been indented or listed
				apiVersions = append(apiVersions, value)
			case field == "kind" && indent < outermost:
				kinds, outermost = []string{value}, indent
			case field == "kind" && indent == outermost:
				kinds = append(kinds, value)
			}
		}
	}
	pos := problem.Pos
	if (&document.Document{Pos: pos}).IsKustomizes() && kinds == nil {
		apiVersions, kinds = append(apiVersions, "kustomize.config.k8s.io/v1beta1"), []string{"Kustomization"}
	}
	if slices.Contains(apiVersions, "") || slices.ContainsFunc(kinds, func(kind string) bool { return kind == "" || kind == "List" }) {
		return malformed
	}
	const most = 64 // bounds the pairs below
	for _, kind := range kinds[:min(len(kinds), most)] {
		for _, apiVersion := range slices.Compact(slices.Sorted(slices.Values(apiVersions))) {
			malformed.Types = append(malformed.Types, Document{Document: &document.Document{
				Node: &yaml.Node{Kind: yaml.MappingNode}, Pos: pos, APIVersion: apiVersion, Kind: kind,
			}})
		}
	}
	if len(kinds) > most {
		malformed.Types = nil
	}
	return malformed
}

// addUnreadable reports a source's syntax errors, or leaves them to be judged once it is known what is compiled.
func (l *loader) addUnreadable(source Source, problems diag.List, isRule func(Document) bool) {
	if len(problems) == 0 {
		return
	}
	lines := document.Lines(source.Content)
	for _, problem := range problems {
		switch m := malformedAt(lines, problem); {
		case m.Types == nil || slices.ContainsFunc(m.Types, Document.IsSpec):
			l.problems = append(l.problems, problem)
		case slices.ContainsFunc(m.Types, isRule) || m.IsCRD():
			l.set.Malformed = append(l.set.Malformed, m)
		default:
			l.problems = append(l.problems, m.Ignored())
		}
	}
}

// IsCRD reports whether the document is a CustomResourceDefinition.
func (m Malformed) IsCRD() bool { return slices.ContainsFunc(m.Types, Document.isCRD) }
