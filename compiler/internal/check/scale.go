package check

import (
	"slices"

	"admitc.dev/admitc/compiler/diag"
	"admitc.dev/admitc/compiler/effects"
	"admitc.dev/admitc/compiler/internal/celflow"
	"admitc.dev/admitc/compiler/kube"
	"admitc.dev/admitc/compiler/runtime/ir"
)

var replicas = ir.Fields("spec", "replicas")

// scaledKinds returns the kinds whose scale subresource the policy is judged on
// too, and warns of those where scaling bypasses it.
func (p *policy) scaledKinds(main ir.Policy, envs []*kindEnv) []kind {
	if !p.matches(ir.Update) {
		return nil
	}
	if p.Semantics.ScaleByKind {
		if slices.ContainsFunc(main.Kinds, func(k ir.Kind) bool { return k.Kind == "Scale" && k.Covers("autoscaling", "Scale") }) {
			return []kind{newKind(kube.Schemaless(ir.Any, "", ir.Any), p.Name.Pos)}
		}
		return nil
	}
	var scaled []kind
	for _, v := range p.withCoveredKinds(envs) {
		if !v.kind.facts.Scale || !slices.ContainsFunc(*v.reads, v.kind.readsReplicas) {
			continue
		}
		var lacking []string
		for _, read := range *v.reads {
			if !v.kind.scaleHolds(read) {
				lacking = append(lacking, celflow.Place{Root: read.Root, Path: read.Path}.String())
			}
		}
		if lacking == nil {
			scaled = append(scaled, v.kind)
			continue
		}
		warning := p.Warnf(diag.Bypass, p.Name.Pos, "the scale subresource changes a %s's replicas without passing %s, "+
			"since a Scale does not hold %s", v.kind, p.name, slices.Min(lacking))
		warning.Names = []string{p.name}
		warning.Fix = "give the rule on replicas a Policy of its own that reads only spec.replicas, the name and the namespace"
	}
	return scaled
}

func (k kind) readsReplicas(read ir.Read) bool {
	return effects.Sees(read, ir.VarObject, ir.Fields(k.facts.ReplicasPath...))
}

// scaleHolds reports whether a request to scale shows what the read would see in
// a request to the object.
func (k kind) scaleHolds(read ir.Read) bool {
	switch read.Root {
	case ir.VarNamespace, ir.VarInventory:
		return true
	case ir.VarRequest:
		return slices.ContainsFunc([]string{"name", "namespace", "operation", "userInfo", "dryRun", "resource"},
			func(field string) bool { return within(read.Path, field) })
	}
	if within(read.Path, replicas.Pattern()...) {
		return slices.Equal(k.facts.ReplicasPath, replicas.Pattern())
	}
	return within(read.Path, "metadata", "name") || within(read.Path, "metadata", "namespace") ||
		(read.Shallow && (len(read.Path) == 0 || (len(read.Path) == 1 && read.Path[0].Field != "status")))
}

// withCoveredKinds puts in place of a wildcard the kinds that it covers, with what is read of it.
func (p *policy) withCoveredKinds(envs []*kindEnv) (all []*kindEnv) {
	for _, v := range envs {
		all = append(all, v)
		for _, k := range p.covered(v.kind) {
			all = append(all, &kindEnv{kind: k, reads: v.reads})
		}
	}
	return all
}
