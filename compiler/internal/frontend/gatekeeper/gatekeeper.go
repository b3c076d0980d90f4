// Package gatekeeper is the front end for Gatekeeper's mutators, constraints and providers.
package gatekeeper

import (
	"maps"
	"slices"
	"strings"

	"admitc.dev/admitc/compiler/internal/frontend/rego"

	"admitc.dev/admitc/compiler/diag"
	"admitc.dev/admitc/compiler/internal/frontend"
	"admitc.dev/admitc/compiler/kube"
	"admitc.dev/admitc/compiler/spec"
)

const (
	groupSuffix = ".gatekeeper.sh"
	constraints = "constraints"
)

// semantics is where Gatekeeper's rules differ from admitc's own.
var semantics = spec.Semantics{
	LiteralKinds: true, ClusterScopedToo: true, Untyped: true,
	MutationOperations: true, SelectorsCreate: true, WholeItems: true,
	VersionAsSent: true, OldLabelsToo: true, WholePod: true, ScaleByKind: true,
}

// Frontend reads Gatekeeper's kinds.
type Frontend struct {
	// ForSuite makes constraints judge what gator judges: every operation, at its enforcement point.
	ForSuite bool
}

// Claims takes every group of Gatekeeper's, so that a misspelt one is reported.
func (Frontend) Claims(d spec.Document) (claimed, isTest bool) {
	return strings.HasSuffix(d.Group(), groupSuffix), d.Group() == "test"+groupSuffix
}

// Translate lets the Environment override a constraint's parameters.
func (f Frontend) Translate(in frontend.Input) diag.List {
	purpose := forCluster
	if f.ForSuite {
		purpose = forSuite
	}
	return translate(in, purpose).finish()
}

// A purpose is what the specs are made for.
type purpose int

const (
	forCluster purpose = iota
	forSuite
	// forImport keeps parameters apart from the expressions that read them.
	forImport
)

type translator struct {
	frontend.Input
	purpose    purpose
	knownKinds []kube.GroupKind
	diags      diag.List

	documents  []document
	names      map[spec.Ref]string
	templates  map[string]*template // by the kind that they define; nil if broken
	excluded   map[string][]spec.Text
	synced     []rego.StoredKind
	expansions []expansion
	// mutatesGenerated is a mutator that is only for expanded objects, if there is one.
	mutatesGenerated *document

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

// ignoredGroups hold suites, statuses and the settings of Gatekeeper itself.
var ignoredGroups = []string{"test", "status", "connection", "gvkmanifest", "gator", "operator"}

// groups returns the groups that affect admission.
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
		"syncset":      {alpha, kinds{"SyncSet": (*translator).syncSet}},
		"externaldata": {beta, kinds{"Provider": (*translator).provider}},
		"expansion":    {beta, kinds{"ExpansionTemplate": (*translator).expansionTemplate}},
	}
}

func translate(in frontend.Input, purpose purpose) *translator {
	t := &translator{
		Input: in, purpose: purpose, knownKinds: in.Catalog.GroupKinds(),
		templates: map[string]*template{}, excluded: map[string][]spec.Text{},
	}
	known, declared := groups(), spec.Declared{}
	for _, raw := range in.Documents {
		// Configs all have the same name, and add up.
		if doc := (document{raw}); t.affectsAdmission(doc, known) && (doc.Kind == "Config" || declared.Add(raw, &t.diags)) {
			t.documents = append(t.documents, doc)
		}
	}
	t.names = t.chooseNames()
	// Templates, Config and the like come first, since the others build on them.
	for _, becomesSpec := range []bool{false, true} {
		for _, doc := range t.documents {
			reported := len(t.diags)
			switch {
			case (doc.specKind() != "") != becomesSpec:
			case doc.group() == constraints:
				t.constraint(doc)
			default:
				known[doc.group()].kinds[doc.Kind](t, doc)
			}
			if t.isDisabled(doc) {
				t.diags = t.diags[:reported]
			}
		}
	}
	return t
}

// affectsAdmission also reports what looks misspelt, which would drop a rule in silence.
func (t *translator) affectsAdmission(doc document, known map[string]group) bool {
	_, version, _ := strings.Cut(doc.APIVersion, "/")
	switch g, ok := known[doc.group()]; {
	case !ok:
		if meant := diag.Suggest(doc.group(), slices.Sorted(maps.Keys(known))); meant != "" {
			t.diags.Errorf(diag.Spec, doc.Pos, "unknown API group %q; did you mean %q?", doc.Group(), meant+groupSuffix)
		} else if !slices.Contains(ignoredGroups, doc.group()) {
			t.diags.Warnf(diag.Spec, doc.Pos, "%s is ignored: its API group, %s, is not known", doc, doc.Group())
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

// decode reports whether the document's spec was read without an error.
func (t *translator) decode(doc document, into any) bool {
	problems := doc.Decode(into)
	t.diags = append(t.diags, problems...)
	return !problems.HasErrors()
}

// decodeOrIgnore is decode for the kinds that earlier releases passed over, where a fault must not stop the build.
func (t *translator) decodeOrIgnore(doc document, into any) bool {
	problems := doc.Decode(into)
	sound := !problems.HasErrors()
	for _, problem := range problems {
		if problem.Severity == diag.Error {
			problem.Severity, problem.Message = diag.Warning, doc.String()+" is ignored: "+problem.Message
		}
	}
	t.diags = append(t.diags, problems...)
	return sound
}

// finish puts the specs in the set, and lists there as broken those that were
// left out, so that naming them is no further error.
func (t *translator) finish() diag.List {
	t.resolveAfter()
	t.expand()
	set, made := t.Set, map[spec.Ref]bool{}
	for _, m := range t.mutations {
		set.Mutations, made[m.from.ref()] = append(set.Mutations, m.Mutation), true
	}
	for _, p := range t.policies {
		set.Policies, made[p.from.ref()] = append(set.Policies, p.Policy), made[p.from.ref()] || p.Name.Value == t.names[p.from.ref()]
	}
	for _, p := range t.providers {
		set.Providers, made[spec.Ref{Kind: "Provider", Name: p.Name.Value}] = append(set.Providers, p), true
	}
	for _, doc := range t.documents {
		if kind := doc.specKind(); kind != "" && !made[doc.ref()] {
			set.Broken = append(set.Broken, spec.Ref{Kind: kind, Name: t.names[doc.ref()]})
		}
	}
	// A program may have made specs of its own with the flag.
	for i, m := range set.Mutations {
		if m.Gatekeeper {
			set.Mutations[i].Semantics = semantics
		}
	}
	for i, p := range set.Policies {
		if p.Gatekeeper {
			set.Policies[i].Semantics = semantics
		}
	}
	return t.diags
}

// isDisabled reports whether the Environment switches a rule off. It then need not compile.
func (t *translator) isDisabled(doc document) bool {
	var enabled *bool
	switch name := t.names[doc.ref()]; doc.specKind() {
	case "Policy":
		enabled = t.Environment.Policies[name].Enabled
	case "Mutation":
		enabled = t.Environment.Mutations[name].Enabled
	}
	return enabled != nil && !*enabled && t.purpose != forImport
}
