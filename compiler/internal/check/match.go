package check

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"admitc.dev/admitc/compiler/diag"
	"admitc.dev/admitc/compiler/runtime/ir"
	"admitc.dev/admitc/compiler/spec"
)

// match converts all of a match but its kinds, operations and condition.
func (c *checker) match(match spec.Match, semantics spec.Semantics, excluded ...ir.Glob) ir.Match {
	for field, list := range map[string][]spec.Text{"names": match.Names, "namespaces": match.Namespaces} {
		// Left to mean "all", an emptied list would widen a rule or an Exception.
		if list != nil && len(list) == 0 {
			c.Errorf(diag.Spec, match.Pos, "an empty list of names or namespaces would match nothing").
				Fix = "list some " + field + ", or leave the field out to match all"
		}
	}
	excluded = slices.Concat(excluded, c.namespaceGlobs(match.ExcludeNamespaces))
	slices.Sort(excluded)
	return ir.Match{
		Scope:             ir.Scope(match.Scope.Value),
		Names:             c.globs(match.Names),
		Namespaces:        c.namespaceGlobs(match.Namespaces),
		ExcludeNamespaces: slices.Compact(excluded),
		LabelSelector:     match.LabelSelector,
		NamespaceSelector: match.NamespaceSelector,
		ClusterScopedToo:  semantics.ClusterScopedToo && (len(match.Namespaces) > 0 || match.NamespaceSelector != nil),
	}
}

// ruleKinds resolves the kinds of a Mutation or Policy.
func (c *checker) ruleKinds(match spec.Match, forPolicy bool, semantics spec.Semantics) []kind {
	if len(match.Kinds) == 0 {
		c.Errorf(diag.Spec, match.Pos, "match needs kinds, such as [Pod], [Workload] or [\"*\"]")
	}
	return c.kinds(match.Kinds, forPolicy, semantics)
}

func (c *checker) globs(patterns []spec.Text) []ir.Glob {
	for _, pattern := range patterns {
		if text, _, _ := ir.Glob(pattern.Value).Split(); pattern.Value == "" || strings.ContainsAny(text, "*?") {
			c.Errorf(diag.Spec, pattern.Pos, "bad pattern %q: a name is exact, or has * at either end", pattern.Value)
		}
	}
	return spec.Strings[ir.Glob](patterns)
}

var namespacePattern = regexp.MustCompile(`^[*a-z0-9-]*$`)

func (c *checker) namespaceGlobs(patterns []spec.Text) []ir.Glob {
	globs := c.globs(patterns)
	for _, pattern := range patterns {
		if !namespacePattern.MatchString(pattern.Value) {
			c.Errorf(diag.Spec, pattern.Pos, "%q can match no namespace, whose names have only a-z, 0-9 and -", pattern.Value)
		}
	}
	return globs
}

// selectedLabels returns the labels that the selectors of a match look at.
func selectedLabels(match ir.Match, k kind) []ir.Read {
	var reads []ir.Read
	for root, keys := range map[string][]string{
		ir.VarObject: selectorKeys(match.LabelSelector), ir.VarNamespace: selectorKeys(match.NamespaceSelector),
	} {
		if root == ir.VarNamespace && k.Covers("", "Namespace") {
			root = ir.VarObject
		}
		for _, key := range keys {
			reads = append(reads, ir.Read{Root: root, Path: ir.Fields("metadata", "labels", key)})
		}
	}
	return reads
}

func selectorKeys(selector *metav1.LabelSelector) []string {
	if selector == nil {
		return nil
	}
	return slices.AppendSeq(
		mapped(selector.MatchExpressions, func(e metav1.LabelSelectorRequirement) string { return e.Key }),
		maps.Keys(selector.MatchLabels))
}
