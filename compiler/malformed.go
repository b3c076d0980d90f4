package compiler

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"admitc.dev/admitc/compiler/diag"
	"admitc.dev/admitc/compiler/document"
	"admitc.dev/admitc/compiler/kube"
	"admitc.dev/admitc/compiler/spec"
)

// judgeMalformed reports the documents that could not be read: as errors those that the
// compilation needs, and as warnings the rest. It takes invalid CRDs out of the set.
func judgeMalformed(set *spec.Set, isCompiled func(spec.Document) bool) (found diag.List) {
	malformed, catalog := slices.Clone(set.Malformed), kube.NewCatalog(kube.Newest)
	set.CRDs = slices.DeleteFunc(slices.Clone(set.CRDs), func(crd spec.CRD) bool {
		err := catalog.AddCRD(crd.Definition)
		if err != nil {
			malformed = append(malformed, spec.Malformed{
				Types:   []spec.Document{{Document: &document.Document{APIVersion: crd.Definition.APIVersion, Kind: crd.Definition.Kind}}},
				Names:   []string{crd.Definition.Name, crd.Definition.Spec.Names.Kind},
				Problem: new(diag.List).Errorf(diag.Spec, crd.Pos, "CustomResourceDefinition %s: %v", crd.Definition.Name, err),
			})
		}
		return err != nil
	})
	for _, m := range malformed {
		if slices.ContainsFunc(m.Types, isCompiled) || m.IsCRD() && slices.ContainsFunc(kindsUsed(set), func(kind spec.Text) bool { return defines(m, kind.Value) }) {
			found = append(found, m.Problem)
		} else {
			found = append(found, m.Ignored())
		}
	}
	return found
}

func kindsUsed(set *spec.Set) (kinds []spec.Text) {
	add := func(match spec.Match, inventory []spec.InventorySource) {
		kinds = append(kinds, match.Kinds...)
		for _, source := range inventory {
			kinds = append(kinds, source.Kind)
		}
	}
	for _, mutation := range set.Mutations {
		add(mutation.Match, mutation.Inventory)
	}
	for _, policy := range set.Policies {
		add(policy.Match, policy.Inventory)
	}
	for _, environment := range set.Environments {
		for _, workload := range environment.Workloads {
			kinds = append(kinds, workload.Kind)
		}
	}
	return kinds
}

// defines reports whether a malformed CRD seems to define a kind, written Kind, GROUP/Kind or GROUP/VERSION/Kind.
func defines(crd spec.Malformed, written string) bool {
	parts := strings.Split(written, "/")
	group, kind := parts[0], parts[len(parts)-1]
	plural, _ := meta.UnsafeGuessKindToResource(schema.GroupVersionKind{Kind: kind})
	if len(parts) == 1 && len(kube.NewCatalog(kube.Newest).Named(kind)) > 0 {
		return false
	}
	return slices.ContainsFunc(crd.Names, func(name string) bool {
		resource, itsGroup, _ := strings.Cut(name, ".")
		return (len(parts) == 1 || itsGroup == group) && (resource == plural.Resource || slices.Contains(crd.Names, kind))
	})
}
