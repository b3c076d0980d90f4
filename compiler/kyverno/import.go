package kyverno

import (
	"fmt"
	"path"
	"slices"

	"admitc.dev/admitc/compiler/diag"
	"admitc.dev/admitc/compiler/internal/frontend"
	"admitc.dev/admitc/compiler/internal/frontend/admissionpolicy"
	"admitc.dev/admitc/compiler/internal/frontend/dialect"
	"admitc.dev/admitc/compiler/internal/frontend/gatekeeper"
	"admitc.dev/admitc/compiler/internal/frontend/kyverno"
	"admitc.dev/admitc/compiler/kube"
	"admitc.dev/admitc/compiler/spec"
)

// Import rewrites Kyverno's policies, and hand-written admission policies, as a YAML stream of admitc's own kinds. What
// cannot be carried over is a warning with the code diag.Unsupported, and a comment. After an error the stream is nil.
func Import(set *spec.Set, target kube.Version) ([]byte, diag.List) {
	own := spec.Set{Foreign: set.Foreign, CRDs: set.CRDs}
	i := importer{crds: set.CRDs, catalog: frontend.NewInput(kyverno.Frontend{}, &spec.Set{CRDs: set.CRDs}, target, nil).Catalog}
	i.problems = frontend.Translate(&own, target, nil, admissionpolicy.Frontend{}, kyverno.Frontend{})
	for _, found := range i.problems {
		if found.Code == diag.Unsupported {
			found.Severity, found.Message, found.Fix = diag.Warning, gatekeeper.NotCarried+found.Message, ""
		}
	}
	for _, m := range own.Mutations {
		i.mutation(m)
	}
	for _, p := range own.Policies {
		i.policy(p)
	}
	if i.problems = i.problems.Sorted(); i.problems.HasErrors() {
		return nil, i.problems
	}
	for at, m := range i.mutations {
		i.mutations[at].After = slices.DeleteFunc(m.After, func(name spec.Text) bool {
			return !slices.ContainsFunc(i.mutations, func(other spec.Mutation) bool { return other.Name.Value == name.Value })
		})
		if len(i.mutations[at].After) == 0 {
			i.mutations[at].After = nil
		}
	}
	return gatekeeper.WriteSpecs(i.problems, i.mutations, i.policies), i.problems
}

type importer struct {
	crds      []spec.CRD
	catalog   *kube.Catalog
	problems  diag.List
	mutations []spec.Mutation
	policies  []spec.Policy
}

func (i *importer) lose(name spec.Text, format string, args ...any) {
	i.problems.Warnf(diag.Unsupported, name.Pos, "%s%s %s", gatekeeper.NotCarried, name.Value, fmt.Sprintf(format, args...))
}

// compiles reports a spec that needed its dialect's meaning.
func (i *importer) compiles(name spec.Text, problems diag.List) bool {
	first := slices.IndexFunc(problems, func(d *diag.Diagnostic) bool { return d.Severity == diag.Error })
	if first >= 0 {
		i.lose(name, "would not compile as a spec, so it is left out: %s", problems[first].Message)
	}
	return first < 0
}

// match drops what is a default, and reports what an admitc match means otherwise.
func (i *importer) match(name spec.Text, m *spec.Match, semantics spec.Semantics) {
	operations := spec.Strings[string](m.Operations)
	if slices.Equal(operations, []string{dialect.Create, dialect.Update}) {
		m.Operations = nil
	}
	if semantics.OldLabelsToo && m.LabelSelector != nil && slices.Contains(operations, dialect.Update) {
		i.lose(name, "also judges the UPDATE that takes an object out of its objectSelector; a Policy does not")
	}
	mayBeClusterScoped := func(kind spec.Text) bool {
		known := i.catalog.Named(path.Base(kind.Value))
		return len(known) == 0 || known[0].Scope != kube.Namespaced && known[0].Kind != "Namespace"
	}
	if semantics.ClusterScopedToo && m.NamespaceSelector != nil && slices.ContainsFunc(m.Kinds, mayBeClusterScoped) {
		i.lose(name, "matches cluster-scoped objects whatever its namespaceSelector says; a spec does not")
	}
}

func (i *importer) mutation(m spec.Mutation) {
	i.match(m.Name, &m.Match, m.Semantics)
	if operations := spec.Strings[string](m.Match.Operations); slices.Contains(operations, dialect.Update) {
		i.lose(m.Name, "applies on UPDATE alone, which a Mutation cannot, so it is left out")
		return
	} else if operations != nil {
		m.Match.Operations, m.OnUpdate = nil, spec.Text{Value: "Never"}
	}
	m.Semantics = spec.Semantics{}
	alone := m
	if alone.After = nil; i.compiles(m.Name, gatekeeper.Check(spec.Set{Mutations: []spec.Mutation{alone}, CRDs: i.crds}, i.catalog.Target())) {
		i.mutations = append(i.mutations, m)
	}
}

func (i *importer) policy(p spec.Policy) {
	i.match(p.Name, &p.Match, p.Semantics)
	p.Semantics = spec.Semantics{}
	if i.compiles(p.Name, gatekeeper.ChooseTyping(&p, i.crds, i.catalog.Target())) {
		i.policies = append(i.policies, p)
	}
}
