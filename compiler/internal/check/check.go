package check

import (
	"slices"
	"time"

	"admitc.dev/admitc/compiler/diag"
	"admitc.dev/admitc/compiler/kube"
	"admitc.dev/admitc/compiler/runtime/ir"
	"admitc.dev/admitc/compiler/spec"
)

// Options is what a compilation knows beside the specs.
type Options struct {
	// Environment names the one to compile for. It may be empty unless there are several.
	Environment string
	// Now decides which Exceptions have expired.
	Now time.Time
	// DenyLevel, if set, replaces the Environment's own. Its overrides stay.
	DenyLevel string
	// Cluster, if set, is what the target is known to serve.
	Cluster *Cluster
	// SkipLint leaves out the warnings that come from trying the proved rules on sample objects.
	SkipLint bool
}

// Cluster is what a real API server has said of itself.
type Cluster struct {
	// Version is 0 if it is not known.
	Version kube.Version
	// MutatingPolicyVersion is empty if it does not serve MutatingAdmissionPolicies.
	MutatingPolicyVersion string
}

// Check turns specs, which must be sorted, into IR. With errors, the result holds the specs that have none.
func Check(set *spec.Set, options Options) (*Checked, diag.List) {
	c := &checker{set: set, types: map[string]typing{}, versions: map[kube.GroupKind]string{}}
	c.SkipLint = options.SkipLint
	c.environment(options)
	c.Catalog = kube.NewCatalog(c.Settings.Kubernetes)
	for _, crd := range set.CRDs {
		if err := c.Catalog.AddCRD(crd.Definition); err != nil {
			c.Errorf(diag.Spec, crd.Pos, "CustomResourceDefinition %s: %v", crd.Definition.Name, err)
		}
	}
	c.addWorkloads()
	for _, provider := range set.Providers {
		c.Providers = append(c.Providers, ir.Provider{
			Name: provider.Name.Value, URL: provider.URL, CABundle: provider.CABundle, TimeoutSeconds: provider.TimeoutSeconds,
		})
	}
	for _, exception := range set.Exceptions {
		if c.holdsHere(exception) {
			c.exception(exception, options.Now)
		}
	}
	for _, mutation := range set.Mutations {
		c.mutation(mutation)
	}
	for _, policy := range set.Policies {
		c.policy(policy)
	}
	for _, exception := range c.exceptions {
		exception.finish()
	}
	c.finishForCluster()
	c.dropMissingPredecessors()
	return &c.Checked, firstAtEachPosition(c.List)
}

type checker struct {
	Checked
	diag.List
	set        *spec.Set
	exceptions []*exception
	// types has the outcome of type-checking each distinct expression.
	types map[string]typing
	// versions has the version in which mutations see each built-in kind.
	versions map[kube.GroupKind]string
}

// passes reports whether work adds no error.
func (c *checker) passes(work func()) bool {
	before := len(c.List)
	work()
	return !c.List[before:].HasErrors()
}

// firstAtEachPosition drops the repeats that come from checking a spec once for each of its kinds.
func firstAtEachPosition(list diag.List) diag.List {
	type origin struct {
		severity diag.Severity
		code     diag.Code
		pos      diag.Pos
	}
	seen := map[origin]bool{}
	return slices.DeleteFunc(list, func(d *diag.Diagnostic) bool {
		key := origin{d.Severity, d.Code, d.Pos}
		repeat := seen[key]
		seen[key] = true
		return repeat
	})
}

// The kinds of spec that others refer to by name.
const (
	mutationKind = "Mutation"
	policyKind   = "Policy"
	providerKind = "Provider"
)

// refer reports a reference to a spec that does not exist.
func (c *checker) refer(kind string, name spec.Text) {
	var known []string
	switch kind {
	case mutationKind:
		known = mapped(c.set.Mutations, func(m spec.Mutation) string { return m.Name.Value })
	case policyKind:
		known = mapped(c.set.Policies, func(p spec.Policy) string { return p.Name.Value })
	case providerKind:
		known = mapped(c.set.Providers, func(p spec.Provider) string { return p.Name.Value })
	}
	if !slices.Contains(known, name.Value) && !c.set.IsBroken(kind, name.Value) {
		c.Errorf(diag.Spec, name.Pos, "there is no %s %q%s", kind, name.Value, diag.DidYouMean(name.Value, known))
	}
}

func mapped[From, To any](items []From, convert func(From) To) []To {
	var converted []To
	for _, item := range items {
		converted = append(converted, convert(item))
	}
	return converted
}
