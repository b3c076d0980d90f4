package gatekeeper

import (
	"fmt"
	"slices"
	"strings"

	"admitc.dev/admitc/compiler/celast"
	"admitc.dev/admitc/compiler/diag"
	"admitc.dev/admitc/compiler/internal/frontend"
	"admitc.dev/admitc/compiler/kube"
	"admitc.dev/admitc/compiler/runtime/ir"
	"admitc.dev/admitc/compiler/spec"
)

// Import rewrites Gatekeeper's documents as a YAML stream of admitc's own kinds. Those
// have admitc's meaning, so whatever Gatekeeper does otherwise is spelt out.
// What cannot be is a warning with the code diag.Unsupported, and a comment in the
// stream. After an error the stream is nil.
func Import(set *spec.Set, target kube.Version) ([]byte, diag.List) {
	copied := *set
	t := translate(frontend.NewInput(Frontend{}, &copied, target, nil), forImport)
	for _, found := range t.diags {
		if found.Code == diag.Unsupported {
			found.Severity, found.Message = diag.Warning, NotCarried+found.Message
		}
	}
	mutations, policies := t.mutations, t.policies
	t.mutations, t.policies = nil, nil
	for _, m := range mutations {
		t.importMutation(m)
	}
	for _, p := range policies {
		t.importPolicy(p)
	}
	t.resolveAfter()
	if t.diags = t.diags.Sorted(); t.diags.HasErrors() {
		return nil, t.diags
	}
	return t.write(), t.diags
}

func (t *translator) notCarried(doc document, format string, args ...any) {
	t.diags.Warnf(diag.Unsupported, doc.Name().Pos, NotCarried+"%s %s", doc, fmt.Sprintf(format, args...))
}

func (t *translator) importMutation(m mutation) {
	switch operations := spec.Strings[string](m.Match.Operations); {
	case slices.Contains(operations, string(ir.Update)):
		t.notCarried(m.from, "applies on UPDATE alone, which a Mutation cannot, so it is left out")
		return
	case len(operations) > 0:
		m.Match.Operations, m.OnUpdate = nil, spec.Text{Value: "Never"}
	}
	first := m.Steps[0]
	if first.Values != nil && t.isKeyedList(m) {
		t.notCarried(m.from, "compares whole items, while add and remove compare the items of %s by their keys", m.tested.target().Value)
	}
	m.Steps = slices.Concat(createItems(m.tested, first), m.Steps[1:])
	t.mutations = append(t.mutations, m)
	if match, ok := t.clusterScopedPart(m.from, m.Match, m.kinds); ok {
		m.Name.Value, m.Match = m.Name.Value+clusterSuffix, match
		t.mutations = append(t.mutations, m)
	}
}

// createItems puts before the step one default for each list item that it would
// create on its way, since admitc's own selectors only select there.
func createItems(p *testedLocation, step spec.Step) []spec.Step {
	if step.Remove.Given() || step.Image.Given() {
		return []spec.Step{step}
	}
	written := len(p.location)
	if p.absent > 0 {
		written = p.absent
	}
	var steps []spec.Step
	for i := len(p.walked()); i < written-1; i++ {
		if selector := p.location[i]; selector.list {
			item := p.withKey(selector, spec.Value{})
			// Where the condition fails, the later steps find no item.
			steps = append(steps, spec.Step{Default: p.path(i + 1), Value: &item, When: step.When})
			step.When = spec.Text{}
		}
	}
	return append(steps, step)
}

func (t *translator) isKeyedList(m mutation) bool {
	var path kube.Path
	for _, n := range m.tested.location {
		if path = append(path, n.field); n.list {
			path[len(path)-1] = ir.Any
		}
	}
	return slices.ContainsFunc(m.kinds, func(k kind) bool {
		known := t.Catalog.Lookup(k.Group, k.Version, k.Kind.Kind)
		return known != nil && known.Schema.At(path) != nil && len(known.Schema.At(path).Keys) > 0
	})
}

func (t *translator) importPolicy(p policy) {
	scales := func(k kind) bool { return isScale(k.Group, k.Kind.Kind) }
	if slices.ContainsFunc(p.kinds, scales) {
		t.notCarried(p.from, "judges autoscaling/Scale; a Policy covers scaling by itself if it reads no more than a workload's spec.replicas")
		if p.kinds = slices.DeleteFunc(p.kinds, scales); len(p.kinds) == 0 {
			return
		}
		p.Match.Kinds = kindTexts(p.kinds)
	}
	operations := spec.Strings[string](p.Match.Operations)
	if p.Match.LabelSelector != nil && slices.Contains(operations, string(ir.Update)) {
		t.notCarried(p.from, "also judges the UPDATE that takes an object out of its labelSelector; a Policy does not")
	}
	if slices.Equal(operations, []string{string(ir.Create), string(ir.Update)}) {
		p.Match.Operations = nil
	}
	if p.template.rego != nil || !p.template.cel.mentions(paramsVariable) {
		p.Params = nil
	}
	p.Gatekeeper = false
	if problems := ChooseTyping(&p.Policy, t.Set.CRDs, t.Catalog.Target()); problems.HasErrors() {
		first := slices.IndexFunc(problems, func(d *diag.Diagnostic) bool { return d.Severity == diag.Error })
		t.notCarried(p.from, "would not compile as a Policy, so it is left out: %s", problems[first].Message)
		return
	}
	t.policies = append(t.policies, p)
	if match, ok := t.clusterScopedPart(p.from, p.Match, p.kinds); ok {
		p.Name.Value, p.Match = p.Name.Value+clusterSuffix, match
		t.policies = append(t.policies, p)
	}
}

const clusterSuffix = "-cluster-scoped"

// clusterScopedPart returns a match for the cluster-scoped objects that pass
// Gatekeeper's tests of namespaces, and fail admitc's.
func (t *translator) clusterScopedPart(doc document, match spec.Match, kinds []kind) (spec.Match, bool) {
	if (match.Namespaces == nil && match.NamespaceSelector == nil) || match.Scope.Value == string(ir.Namespaced) {
		return match, false
	}
	var clusterScoped []kind
	for _, k := range kinds {
		switch known := t.Catalog.Lookup(k.Group, "", k.Kind.Kind); {
		case k.IsNamespace():
		case k.Kind.Kind == ir.Any || (known != nil && known.Scope == kube.Cluster):
			clusterScoped = append(clusterScoped, k)
		case known != nil:
		case k.Group == ir.Any && len(t.Catalog.Named(k.Kind.Kind)) > 0:
			if named := t.Catalog.Named(k.Kind.Kind)[0]; named.Scope == kube.Cluster && named.Kind != "Namespace" {
				clusterScoped = append(clusterScoped, k)
			}
		default:
			t.notCarried(doc, "matches %s whatever its namespaces say, if that kind is cluster-scoped; add its CRD to the inputs to settle that", k.Kind)
		}
	}
	match.Kinds, match.Scope = kindTexts(clusterScoped), spec.Text{Value: string(ir.Cluster)}
	match.Namespaces, match.ExcludeNamespaces, match.NamespaceSelector = nil, nil, nil
	if slices.ContainsFunc(clusterScoped, func(k kind) bool { return k.Covers("", "Namespace") }) {
		match.When = both(match.When, spec.CEL(celast.Snippet(`request.kind.kind != "Namespace"`), diag.Pos{}))
	}
	return match, len(clusterScoped) > 0
}

// write puts what was lost first, then the specs in the order of their sources.
func (t *translator) write() []byte {
	out := newStream(t.diags)
	for _, p := range t.providers {
		out.provider(p)
	}
	for _, m := range t.mutations {
		out.spec("Mutation", m.Name.Value, "From "+m.from.String()+".", m.Mutation)
	}
	for _, p := range t.policies {
		origin := "From " + p.from.String() + "."
		if source := p.template.rego; source != nil {
			origin += " Its parameters are folded into the CEL, which is this Rego:\n\n" +
				strings.Join(spec.Strings[string](slices.Concat([]spec.Text{source.Rego}, source.Libs)), "\n")
		}
		out.spec("Policy", p.Name.Value, origin, p.Policy)
	}
	return out.Bytes()
}
