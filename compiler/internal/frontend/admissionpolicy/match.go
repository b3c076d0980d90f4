package admissionpolicy

import (
	"cmp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"admitc.dev/admitc/compiler/celast"
	"admitc.dev/admitc/compiler/diag"
	"admitc.dev/admitc/compiler/effects"
	"admitc.dev/admitc/compiler/internal/frontend/dialect"
	sym "admitc.dev/admitc/compiler/internal/frontend/symbolic"
	"admitc.dev/admitc/compiler/kube"
	"admitc.dev/admitc/compiler/spec"
)

// MatchResources selects requests.
type MatchResources struct {
	Pos                  diag.Pos
	NamespaceSelector    *metav1.LabelSelector `spec:"namespaceSelector"`
	ObjectSelector       *metav1.LabelSelector `spec:"objectSelector"`
	ResourceRules        []ResourceRule        `spec:"resourceRules"`
	ExcludeResourceRules []ResourceRule        `spec:"excludeResourceRules"`
	MatchPolicy          spec.Text             `spec:"matchPolicy" enum:"Exact,Equivalent"`
}

// ResourceRule selects operations on resources.
type ResourceRule struct {
	Pos           diag.Pos
	APIGroups     []string    `spec:"apiGroups"`
	APIVersions   []string    `spec:"apiVersions"`
	Resources     []string    `spec:"resources"`
	ResourceNames []string    `spec:"resourceNames"`
	Operations    []spec.Text `spec:"operations" enum:"CREATE,UPDATE,DELETE,CONNECT,*"`
	Scope         spec.Text   `spec:"scope" enum:"Cluster,Namespaced,*"`
}

// operations leaves out CONNECT, which only subresources have.
func (r ResourceRule) operations() []string {
	written := spec.Strings[string](r.Operations)
	return slices.DeleteFunc([]string{dialect.Create, dialect.Delete, dialect.Update}, func(o string) bool {
		return !slices.Contains(written, o) && !slices.Contains(written, "*")
	})
}

// podSubresources are those that a Policy on Pods is sent.
var podSubresources = []string{"pods/ephemeralcontainers", "pods/resize"}

// kinds returns the kinds of a rule's resources, and whether they say all that the resources do.
func (c *Compiler) kinds(rule ResourceRule) (kinds []dialect.Kind, exact bool) {
	exact = true
	for _, group := range rule.APIGroups {
		for _, resource := range rule.Resources {
			if slices.Contains(podSubresources, resource) {
				resource, exact = "pods", false
			} else if strings.Contains(resource, "/") {
				c.Refuse(rule.Pos, "it matches the subresource %s", resource)
			}
			known := c.servedAs(group, resource)
			switch {
			case known == nil:
				kinds, exact = append(kinds, dialect.Kind{Group: group, Name: "*"}), exact && resource == "*"
			case slices.Contains(rule.APIVersions, "*") || slices.Contains(rule.APIVersions, known.Version):
				kinds = append(kinds, dialect.Kind{Group: group, Name: known.Kind})
			default:
				if i := slices.IndexFunc(rule.APIVersions, func(v string) bool { return c.Catalog.Lookup(group, v, known.Kind) != nil }); i >= 0 {
					kinds = append(kinds, dialect.Kind{Group: group, Version: rule.APIVersions[i], Name: known.Kind})
				}
			}
		}
	}
	return kinds, exact
}

func (c *Compiler) servedAs(group, resource string) *kube.Kind {
	for _, name := range c.Catalog.GroupKinds() {
		if name.Group == group {
			if kind := c.Catalog.Lookup(group, "", name.Kind); kind != nil && kind.Resource == resource {
				return kind
			}
		}
	}
	return nil
}

var isClusterScoped = celast.Snippet(`_0 == "" || request.resource.group == "" && request.resource.resource == "namespaces"`, dialect.Namespace)

// anyRule is the condition that one of the rules matches a request that the target is sent.
func (c *Compiler) anyRule(m *MatchResources, rules []ResourceRule, target dialect.Target, subresources bool) *celast.Node {
	some := sym.False
	for _, rule := range rules {
		kinds, exact := c.kinds(rule)
		resource, subresource := target.KindIn(slices.Concat(kinds, c.Controllers)), sym.True
		if subresources {
			subresource = sym.OneOf(dialect.Subresource, "")
		}
		if !exact {
			resource = sym.False
			var whole []string
			for _, name := range rule.Resources {
				if parent, part, found := strings.Cut(name, "/"); found {
					resource = celast.Or(resource, celast.And(sym.OneOf(celast.Snippet("request.resource.resource"), parent), sym.OneOf(dialect.Subresource, part)))
				} else {
					whole = append(whole, name)
				}
			}
			resource = celast.Or(celast.And(dialect.IsAmong(celast.Snippet("request.resource.resource"), whole...), subresource), resource)
			resource, subresource = celast.And(dialect.IsAmong(celast.Snippet("request.resource.group"), rule.APIGroups...), resource), sym.True
		}
		all := []*celast.Node{target.OperationIn(rule.operations()), resource, subresource}
		if m.MatchPolicy.Value == "Exact" {
			all = append(all, dialect.IsAmong(celast.Snippet("request.requestKind.version"), rule.APIVersions...))
		}
		if len(rule.ResourceNames) > 0 {
			all = append(all, sym.OneOf(celast.Snippet(`request.?name.orValue("")`), rule.ResourceNames...))
		}
		all = append(all, map[string]*celast.Node{"Cluster": isClusterScoped, "Namespaced": celast.Not(isClusterScoped)}[rule.Scope.Value])
		some = sym.Or(some, celast.And(all...))
	}
	return some
}

// match joins a policy's constraints and conditions with those of its binding.
func (c *Compiler) match(body Body, narrowed *MatchResources, validates bool) (match spec.Match, target dialect.Target) {
	for _, rule := range body.MatchConstraints.ResourceRules {
		kinds, _ := c.kinds(rule)
		target.Add(slices.Concat(kinds, c.Controllers), rule.operations())
	}
	target.Fill(&match, body.MatchConstraints.Pos)
	subresources := validates && target.UpdatesPods()
	var all []*celast.Node
	for _, m := range []*MatchResources{&body.MatchConstraints, narrowed} {
		if m == nil {
			continue
		}
		if len(m.ResourceRules) > 0 {
			all = append(all, c.anyRule(m, m.ResourceRules, target, subresources))
		}
		all = append(all, sym.Not(c.anyRule(m, m.ExcludeResourceRules, target, subresources)))
		match.NamespaceSelector = both(match.NamespaceSelector, m.NamespaceSelector)
		switch selector := m.ObjectSelector; {
		case dialect.IsEmpty(selector):
		case match.LabelSelector == nil:
			match.LabelSelector = selector
		default: // Each selector may hold for the new object or for the old one.
			selects := func(object *celast.Node) *celast.Node {
				return celast.And(celast.Snippet("_0 != null", object), dialect.Selects(selector, dialect.LabelsOf(object)))
			}
			all = append(all, celast.Or(selects(dialect.Object), selects(dialect.OldObject)))
		}
	}
	when := celast.And(sym.And(all...), c.AllOf(body.MatchConditions), celast.Not(cmp.Or(c.Unless, sym.False)))
	match.When = c.Condition(when, match.Pos)
	return match, target
}

// both returns a selector that holds where the two do. The first is nil or not empty.
func both(first, second *metav1.LabelSelector) *metav1.LabelSelector {
	if dialect.IsEmpty(second) {
		return first
	}
	if first == nil {
		return second
	}
	return &metav1.LabelSelector{MatchLabels: first.MatchLabels, MatchExpressions: slices.Concat(first.MatchExpressions, effects.Requirements(second))}
}
