// Package gatekeeper is the compiler's second front end. It turns Gatekeeper's
// mutators, constraints and providers into specs, which are then checked and
// proved like any other. Every position points into the original documents.
package gatekeeper

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"admitc.dev/admitc/compiler/diag"
	"admitc.dev/admitc/compiler/kube"
	"admitc.dev/admitc/compiler/spec"
)

const (
	groupSuffix = ".gatekeeper.sh"
	constraints = "constraints"
)

// Translate replaces set.Gatekeeper by the specs that those documents amount to.
// The environment, which may be nil, can override a constraint's parameters.
// Only the Set itself is changed, not what its fields refer to.
func Translate(set *spec.Set, target kube.Version, environment *spec.Environment) diag.List {
	if len(set.Gatekeeper) == 0 {
		return nil
	}
	t := newTranslator(set, target, forCluster)
	if environment != nil {
		t.settings = environment.Policies
	}
	t.run()
	return t.finish()
}

// A purpose is what the specs are made for.
type purpose int

const (
	forCluster purpose = iota
	// forSuite judges what gator judges: every operation, at its enforcement point.
	forSuite
	// forImport keeps parameters apart from the expressions that read them.
	forImport
)

type translator struct {
	set        *spec.Set
	purpose    purpose
	catalog    *kube.Catalog
	knownKinds []kube.GroupKind
	settings   map[string]spec.PolicySettings
	diags      diag.List

	documents []document
	names     map[spec.Ref]string
	templates map[string]*template // by the kind that they define; nil if broken
	excluded  map[string][]spec.Text
	expansion *document

	mutations []mutation
	policies  []policy
	providers []spec.Provider
}

// A document is one of Gatekeeper's, of a known kind.
type document struct{ spec.Document }

func (d document) ref() spec.Ref { return spec.Ref{Kind: d.Kind, Name: d.Name().Value} }

func (d document) String() string { return d.Kind + " " + d.Name().Value }

// group returns the first word of the API group.
func (d document) group() string { return strings.TrimSuffix(d.Group(), groupSuffix) }

// specKind returns the kind of spec that the document becomes, if any.
func (d document) specKind() string {
	switch d.group() {
	case "mutations":
		return "Mutation"
	case constraints:
		return "Policy"
	case "externaldata":
		return "Provider"
	}
	return ""
}

// A group is one of Gatekeeper's API groups, with a function for each kind.
type group struct {
	versions []string
	kinds    map[string]func(*translator, document)
}

// idleGroups hold suites, statuses and the settings of Gatekeeper itself.
var idleGroups = []string{"test", "status", "syncset", "connection", "gvkmanifest", "gator", "operator"}

// groups returns the groups that bear on admission.
func groups() map[string]group {
	all, beta, alpha := []string{"v1", "v1beta1", "v1alpha1"}, []string{"v1beta1", "v1alpha1"}, []string{"v1alpha1"}
	type kinds = map[string]func(*translator, document)
	return map[string]group{
		"mutations": {all, kinds{
			"Assign": (*translator).assign, "AssignMetadata": (*translator).assignMetadata,
			"ModifySet": (*translator).modifySet, "AssignImage": (*translator).assignImage,
		}},
		"templates":    {all, kinds{"ConstraintTemplate": (*translator).template}},
		constraints:    {all, nil}, // the templates define its kinds
		"config":       {alpha, kinds{"Config": (*translator).config}},
		"externaldata": {beta, kinds{"Provider": (*translator).provider}},
		"expansion":    {beta, kinds{"ExpansionTemplate": (*translator).expansionTemplate}},
	}
}

func newTranslator(set *spec.Set, target kube.Version, purpose purpose) *translator {
	catalog := kube.NewCatalog(target)
	for _, crd := range set.CRDs {
		_ = catalog.AddCRD(crd.Definition) // reported when the specs are checked
	}
	return &translator{
		set: set, purpose: purpose, catalog: catalog, knownKinds: catalog.GroupKinds(),
		templates: map[string]*template{}, excluded: map[string][]spec.Text{},
	}
}

func (t *translator) run() {
	known := groups()
	declared := map[spec.Ref]document{}
	for _, raw := range t.set.Gatekeeper {
		if doc := (document{raw}); t.bearsOnAdmission(doc, known) && t.declare(doc, declared) {
			t.documents = append(t.documents, doc)
		}
	}
	t.names = t.chooseNames()
	// Templates, Config and the like come first, since the others build on them.
	for _, becomesSpec := range []bool{false, true} {
		for _, doc := range t.documents {
			switch {
			case (doc.specKind() != "") != becomesSpec:
			case doc.group() == constraints:
				t.constraint(doc)
			default:
				known[doc.group()].kinds[doc.Kind](t, doc)
			}
		}
	}
}

// bearsOnAdmission also reports what looks misspelt, which would drop a rule in silence.
func (t *translator) bearsOnAdmission(doc document, known map[string]group) bool {
	_, version, _ := strings.Cut(doc.APIVersion, "/")
	switch g, ok := known[doc.group()]; {
	case !ok:
		if meant := diag.Suggest(doc.group(), slices.Sorted(maps.Keys(known))); meant != "" {
			t.diags.Errorf(diag.Spec, doc.Pos, "unknown API group %q; did you mean %q?", doc.Group(), meant+groupSuffix)
		} else if !slices.Contains(idleGroups, doc.group()) {
			t.diags.Warnf(diag.Spec, doc.Pos, "%s is passed over: its API group, %s, is not known", doc, doc.Group())
		}
	case !slices.Contains(g.versions, version):
		t.diags.Errorf(diag.Spec, doc.Pos, "unknown version %q of %s, which has %s", version, doc.Group(), strings.Join(g.versions, ", "))
	case g.kinds != nil && g.kinds[doc.Kind] == nil:
		t.diags.Errorf(diag.Spec, doc.Pos, "unknown kind %q in %s%s", doc.Kind, doc.Group(), diag.DidYouMean(doc.Kind, slices.Sorted(maps.Keys(g.kinds))))
	default:
		return true
	}
	return false
}

// declare reports whether the document is the first of its kind with its name.
// Configs all have the same name, and add up.
func (t *translator) declare(doc document, declared map[spec.Ref]document) bool {
	first, taken := declared[doc.ref()]
	if !taken || doc.Kind == "Config" || doc.Name().Value == "" {
		declared[doc.ref()] = doc
		return true
	}
	duplicate := t.diags.Errorf(diag.Spec, doc.Name().Pos, "duplicate name: %s %q is declared twice", doc.Kind, doc.Name().Value)
	duplicate.Names = []string{doc.Name().Value}
	duplicate.Notes = []diag.Note{{Message: "first declared here", Pos: first.Name().Pos}}
	return false
}

// decode reports whether the document's spec was read without an error.
func (t *translator) decode(doc document, into any) bool {
	problems := doc.Decode(into)
	t.diags = append(t.diags, problems...)
	return !problems.HasErrors()
}

// finish puts the specs in the set, and lists there as broken those that were
// left out, so that naming them is no further error.
func (t *translator) finish() diag.List {
	t.resolveAfter()
	set, made := t.set, map[spec.Ref]bool{}
	set.Mutations, set.Policies, set.Broken = slices.Clone(set.Mutations), slices.Clone(set.Policies), slices.Clone(set.Broken)
	for _, m := range t.mutations {
		set.Mutations, made[m.from.ref()] = append(set.Mutations, m.Mutation), true
	}
	for _, p := range t.policies {
		set.Policies, made[p.from.ref()] = append(set.Policies, p.Policy), true
	}
	for _, p := range t.providers {
		made[spec.Ref{Kind: "Provider", Name: p.Name.Value}] = true
	}
	for _, doc := range t.documents {
		if kind := doc.specKind(); kind != "" && !made[doc.ref()] {
			set.Broken = append(set.Broken, spec.Ref{Kind: kind, Name: t.names[doc.ref()]})
		}
	}
	set.Providers, set.Gatekeeper = slices.Concat(set.Providers, t.providers), nil
	slices.SortFunc(set.Mutations, func(a, b spec.Mutation) int { return cmp.Compare(a.Name.Value, b.Name.Value) })
	slices.SortFunc(set.Policies, func(a, b spec.Policy) int { return cmp.Compare(a.Name.Value, b.Name.Value) })
	slices.SortFunc(set.Providers, func(a, b spec.Provider) int { return cmp.Compare(a.Name.Value, b.Name.Value) })
	return t.diags.Sorted()
}

func values(texts []spec.Text) []string {
	words := make([]string, len(texts))
	for i, text := range texts {
		words[i] = text.Value
	}
	return words
}
