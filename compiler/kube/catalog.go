package kube

import (
	"cmp"
	"maps"
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/version"
)

// A Catalog holds the kinds that one cluster serves: those built into its version, and those of CRDs.
type Catalog struct {
	target  Version
	builtin *release
	custom  map[GroupKind][]*Kind // the storage version first
	crds    []*apiextensionsv1.CustomResourceDefinition
	// workloads are the custom kinds that AddWorkload was given.
	workloads []GroupKind
}

// NewCatalog returns the built-in kinds of a Kubernetes version. It is cheap: schemas are decoded on use.
func NewCatalog(target Version) *Catalog {
	return &Catalog{target: target, builtin: releaseOf(target), custom: map[GroupKind][]*Kind{}}
}

// Target returns the Kubernetes version that c describes.
func (c *Catalog) Target() Version { return c.target }

// CRDs returns what AddCRD has taken.
func (c *Catalog) CRDs() []*apiextensionsv1.CustomResourceDefinition { return c.crds }

// Lookup returns a kind, or nil if it is unknown. The version "" asks for the preferred one.
func (c *Catalog) Lookup(group, version, kind string) *Kind {
	gk := GroupKind{group, kind}
	for _, k := range c.custom[gk] {
		if version == "" || k.Version == version {
			return k
		}
	}
	versions := c.builtin.kinds[gk]
	if version == "" && len(versions) > 0 {
		version = byPreference(versions)[0]
	}
	if decode := versions[version]; decode != nil {
		return decode()
	}
	return nil
}

// Versions returns every version of a kind, the preferred one first.
func (c *Catalog) Versions(group, kind string) []*Kind {
	gk := GroupKind{group, kind}
	kinds := slices.Clone(c.custom[gk])
	for _, name := range byPreference(c.builtin.kinds[gk]) {
		kinds = append(kinds, c.builtin.kinds[gk][name]())
	}
	return kinds
}

// Named returns the preferred version of a kind in each group that has it, the core group first.
func (c *Catalog) Named(kind string) []*Kind {
	return c.preferred(slices.DeleteFunc(c.GroupKinds(), func(gk GroupKind) bool { return gk.Kind != kind }))
}

// Kinds returns the preferred version of every kind, sorted by group and name.
func (c *Catalog) Kinds() []*Kind { return c.preferred(c.GroupKinds()) }

// GroupKinds returns the names of Kinds, without decoding their schemas.
func (c *Catalog) GroupKinds() []GroupKind {
	names := slices.AppendSeq(slices.Collect(maps.Keys(c.builtin.kinds)), maps.Keys(c.custom))
	slices.SortFunc(names, func(a, b GroupKind) int {
		return cmp.Or(cmp.Compare(a.Group, b.Group), cmp.Compare(a.Kind, b.Kind))
	})
	return names
}

func (c *Catalog) preferred(names []GroupKind) []*Kind {
	var kinds []*Kind
	for _, gk := range names {
		kinds = append(kinds, c.Lookup(gk.Group, "", gk.Kind))
	}
	return kinds
}

func byPreference(versions map[string]func() *Kind) []string {
	return slices.SortedFunc(maps.Keys(versions), func(a, b string) int { return version.CompareKubeAwareVersionStrings(b, a) })
}
