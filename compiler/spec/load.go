package spec

import (
	"cmp"
	"encoding/json"
	"reflect"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"admitc.dev/admitc/compiler/diag"
	"admitc.dev/admitc/compiler/document"
)

// The API group of admitc's kinds, and its one version.
const (
	Group      = "admitc.dev"
	APIVersion = Group + "/v1"
)

// LoadWith reads the sources' specs, and checks their shape and names. It reports every
// error, and the Set holds the specs that had none, or only misspelt keys: later
// phases can then find their other errors in the same run. isRule tells the foreign
// documents that count as specs.
func LoadWith(sources []Source, isRule func(Document) bool) (*Set, diag.List) {
	l := loader{declared: Declared{}}
	sources = slices.SortedStableFunc(slices.Values(sources), func(a, b Source) int { return cmp.Compare(a.Name, b.Name) })
	for _, source := range sources {
		documents, problems := Documents(source)
		l.addUnreadable(source, problems, isRule)
		for _, d := range documents {
			l.add(d)
			l.foundSpec = l.foundSpec || isRule(d)
		}
	}
	l.addEnvironments(l.environments)
	if !l.foundSpec && !l.problems.HasErrors() && !slices.ContainsFunc(l.set.Malformed, func(m Malformed) bool { return !m.IsCRD() }) {
		var pos diag.Pos
		if len(sources) > 0 {
			pos = diag.Pos{File: sources[0].Name, Line: 1, Column: 1}
		}
		l.problems.Errorf(diag.Spec, pos, noSpec)
	}
	l.set.SortRules()
	sortByName(l.set.Environments, func(e Environment) string { return e.Name.Value })
	sortByName(l.set.Tests, func(t Test) string { return t.Name.Value })
	sortByName(l.set.CRDs, func(c CRD) string { return c.Definition.Name })
	return &l.set, l.problems.Sorted()
}

const noSpec = "found no spec: no input has a Mutation, Policy or Environment of " + APIVersion + ", or one of Gatekeeper's kinds"

// IsNoSpec tells Load's error for inputs without a spec, which a caller that finds
// its specs elsewhere may drop.
func IsNoSpec(problem *diag.Diagnostic) bool { return problem.Message == noSpec }

func sortByName[T any](specs []T, name func(T) string) {
	slices.SortStableFunc(specs, func(a, b T) int { return cmp.Compare(name(a), name(b)) })
}

type loader struct {
	set       Set
	problems  diag.List
	declared  Declared
	foundSpec bool
	// environments are decoded last, as they may extend each other.
	environments []Document
}

func (l *loader) add(d Document) {
	switch {
	case d.APIVersion == APIVersion:
		l.addOwn(d)
	case d.IsOwn():
		l.set.Broken = append(l.set.Broken, Ref{d.Kind, d.Name().Value})
		if d.APIVersion == "" {
			l.problems.Errorf(diag.Spec, d.Pos, "this %s needs apiVersion: %s", d.Kind, APIVersion)
		} else {
			l.problems.Errorf(diag.Spec, d.At(document.Field(d.Node, "apiVersion")), "unknown apiVersion %q; did you mean %q?", d.APIVersion, APIVersion)
		}
	case d.isCRD():
		l.addCRD(d)
	case (d.APIVersion == "" || d.Kind == "") && !d.IsKustomizes():
		l.problems.Warnf(diag.Spec, d.Pos, "this document is ignored: it lacks apiVersion or kind")
	default:
		l.set.addForeign(d)
	}
}

// IsOwn reports whether the document is admitc's, even with a wrong apiVersion. If
// it were taken for another tool's, a policy would be dropped in silence.
func (d Document) IsOwn() bool {
	group, _, _ := strings.Cut(strings.ToLower(d.APIVersion), "/")
	if group == Group {
		return true
	}
	return slices.Contains(kinds, d.Kind) &&
		(d.Group() == "" || strings.Contains(group, "admitc") || diag.Suggest(group, []string{Group}) != "")
}

func (l *loader) addOwn(d Document) {
	switch d.Kind {
	case "Mutation":
		addSpec(l, d, &l.set.Mutations)
	case "Policy":
		addSpec(l, d, &l.set.Policies)
	case "Exception":
		addSpec(l, d, &l.set.Exceptions)
	case "Environment":
		l.environments, l.foundSpec = append(l.environments, d), true
	case "Test":
		addSpec(l, d, &l.set.Tests)
	case "Compile": // the KRM function's own config
	case "":
		l.problems.Errorf(diag.Spec, d.Pos, "the document needs a kind: one of %s", strings.Join(kinds, ", "))
	default:
		l.problems.Errorf(diag.Spec, d.At(document.Field(d.Node, "kind")), "unknown kind %q in %s%s",
			d.Kind, APIVersion, cmp.Or(diag.DidYouMean(d.Kind, kinds), "; it has "+strings.Join(kinds, ", ")))
	}
}

func addSpec[T any](l *loader, d Document, specs *[]T) {
	l.foundSpec = l.foundSpec || d.Kind != "Test"
	var decoded T
	result := d.decode(&decoded)
	l.problems = append(l.problems, result.problems...)
	if !l.declared.Add(d, &l.problems) {
		return
	}
	if result.problems.HasErrors() {
		l.set.Broken = append(l.set.Broken, Ref{d.Kind, d.Name().Value})
	}
	if result.isWhole() {
		*specs = append(*specs, decoded)
	}
}

// Declared has the position of each name that a document has declared.
type Declared map[Ref]diag.Pos

// Add reports whether the document is the first of its kind with its name.
func (declared Declared) Add(d Document, problems *diag.List) bool {
	name := d.Name()
	first, taken := declared[Ref{d.Kind, name.Value}]
	if !taken || name.Value == "" {
		declared[Ref{d.Kind, name.Value}] = name.Pos
		return true
	}
	problem := problems.Errorf(diag.Spec, name.Pos, "duplicate name: %s %q is declared twice", d.Kind, name.Value)
	problem.Names = []string{name.Value}
	problem.Notes = []diag.Note{{Message: "first declared here", Pos: first}}
	return false
}

func (d Document) isCRD() bool {
	return d.Group() == apiextensionsv1.GroupName && d.Kind == "CustomResourceDefinition"
}

// addCRD leaves it to the compilation to report an invalid one, which may be of no use to it.
func (l *loader) addCRD(d Document) {
	if want := apiextensionsv1.SchemeGroupVersion.String(); d.APIVersion != want {
		l.problems.Warnf(diag.Spec, d.Pos, "this CustomResourceDefinition is ignored: only %s is read", want)
		return
	}
	definition := new(apiextensionsv1.CustomResourceDefinition)
	encoded, err := json.Marshal(d.Object())
	if err == nil {
		err = json.Unmarshal(encoded, definition)
	}
	var problems diag.List
	switch given := definition.Spec; {
	case err != nil:
		problems.Errorf(diag.Spec, d.Pos, "invalid CustomResourceDefinition: %s", strings.TrimPrefix(err.Error(), "json: "))
	case given.Group == "" || given.Names.Kind == "" || given.Names.Plural == "" || len(given.Versions) == 0:
		problems.Errorf(diag.Spec, d.Pos, "a CustomResourceDefinition needs spec.group, spec.names.kind, spec.names.plural and spec.versions")
	case slices.ContainsFunc(l.set.CRDs, func(c CRD) bool { return reflect.DeepEqual(c.Definition.Spec, given) }):
		// Two charts may well vendor the same one.
	case l.declared.Add(d, &problems):
		l.set.CRDs = append(l.set.CRDs, CRD{Pos: d.Pos, Definition: definition})
	}
	for _, problem := range problems {
		names := []string{d.Name().Value, document.Text(d.Node, "spec", "names", "kind")}
		l.set.Malformed = append(l.set.Malformed, Malformed{Types: []Document{d}, Names: names, Problem: problem})
	}
}
