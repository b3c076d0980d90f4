package gatekeeper

import (
	"cmp"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"admitc.dev/admitc/compiler/diag"
	"admitc.dev/admitc/compiler/internal/frontend/rego"
	"admitc.dev/admitc/compiler/spec"
)

// syncedKind is a kind that Gatekeeper copies into data.inventory.
type syncedKind struct {
	Group   string `spec:"group"`
	Version string `spec:"version"`
	Kind    string `spec:"kind"`
}

func storedKind(group, version, kind string) rego.StoredKind {
	return rego.StoredKind{APIVersion: schema.GroupVersion{Group: group, Version: version}.String(), Kind: kind}
}

func (t *translator) syncSet(doc document) {
	var source struct {
		Kinds []syncedKind `spec:"gvks"`
	}
	if t.decodeOrIgnore(doc, &source) {
		t.sync(source.Kinds)
	}
}

func (t *translator) sync(kinds []syncedKind) {
	for _, k := range kinds {
		if stored := storedKind(k.Group, k.Version, k.Kind); !slices.Contains(t.synced, stored) {
			t.synced = append(t.synced, stored)
		}
	}
}

func (t *translator) regoTarget(p *policy) rego.Target {
	return rego.Target{
		Minor: int(t.Catalog.Target()), Deletes: p.judgesDeletes(),
		Stored: func(apiVersion, kind string) ([]rego.StoredKind, error) {
			return t.storedKinds(p.template, apiVersion, kind)
		},
		// A Namespace has no namespaceObject, and in a suite one that is not given does not exist.
		ListsNamespaces: t.purpose == forSuite || slices.ContainsFunc(p.kinds, func(k kind) bool { return k.IsNamespace() }),
	}
}

// storedKinds completes what the Rego leaves open: from Config and SyncSet, else from
// what the template says that it needs, else from the kinds that the target serves.
func (t *translator) storedKinds(from *template, apiVersion, kind string) ([]rego.StoredKind, error) {
	if apiVersion != "" && kind != "" {
		return []rego.StoredKind{{APIVersion: apiVersion, Kind: kind}}, nil
	}
	var served []rego.StoredKind
	for _, known := range t.Catalog.Named(kind) {
		served = append(served, storedKind(known.Group, known.Version, known.Kind))
	}
	for _, candidates := range [][]rego.StoredKind{t.synced, from.requiredKinds(), served} {
		fitting := slices.DeleteFunc(slices.Clone(candidates), func(k rego.StoredKind) bool {
			return k.APIVersion != cmp.Or(apiVersion, k.APIVersion) || k.Kind != cmp.Or(kind, k.Kind) || (t.purpose != forSuite && t.isRetired(k))
		})
		if len(fitting) > 0 || t.purpose == forSuite {
			return fitting, nil
		}
	}
	return nil, errors.New("the kinds that it reads from data.inventory are not known: list them in a Config or a SyncSet among the inputs")
}

// isRetired reports a version of one of Kubernetes' own kinds that the target does not serve.
func (t *translator) isRetired(k rego.StoredKind) bool {
	gvk := schema.FromAPIVersionAndKind(k.APIVersion, k.Kind)
	return t.Catalog.Lookup(gvk.Group, gvk.Version, gvk.Kind) == nil &&
		(!strings.Contains(gvk.Group, ".") || len(t.Catalog.Versions(gvk.Group, gvk.Kind)) > 0)
}

// requiredKinds reads the annotation by which a template tells gator what must be synced.
func (from *template) requiredKinds() (kinds []rego.StoredKind) {
	var requirements [][]struct{ Groups, Versions, Kinds []string }
	text := strings.Trim(from.from.Annotation("metadata.gatekeeper.sh/requires-sync-data").Value, "\" \n")
	if json.Unmarshal([]byte(text), &requirements) != nil {
		return nil
	}
	for _, option := range slices.Concat(requirements...) {
		for _, group := range option.Groups {
			for _, version := range option.Versions {
				for _, kind := range option.Kinds {
					kinds = append(kinds, storedKind(group, version, kind))
				}
			}
		}
	}
	return kinds
}

// inventoryOf declares the lists as Gatekeeper has them: with the object being
// admitted, and empty for a kind that the cluster does not serve.
func inventoryOf(kinds map[string]rego.StoredKind, at diag.Pos) (sources []spec.InventorySource) {
	for _, name := range slices.Sorted(maps.Keys(kinds)) {
		sources = append(sources, spec.InventorySource{
			Pos: at, Name: spec.Text{Value: name, Pos: at}, Kind: spec.Text{Value: kinds[name].APIVersion + "/" + kinds[name].Kind, Pos: at},
			IncludeSelf: true, Optional: true,
		})
	}
	return sources
}
