// Package admission has what validating and mutating policy objects share:
// their names, and the rules and selectors that bring requests to them.
package admission

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"admitc.dev/admitc/compiler/runtime/ir"
)

// MaxObjectSize leaves room under etcd's 1.5 MiB for managed fields and status.
const MaxObjectSize = 1300 << 10

// maxName leaves room for prefixes, kustomize's included, in a name of 253
// characters and in a file's name.
const maxName = 160

var notInName = regexp.MustCompile(`[^a-z0-9]+`)

// Name makes the text fit for an object's name. Text that has to change gets a
// digest, so that different texts keep different names.
func Name(text string) string {
	if len(text) <= maxName && len(validation.IsDNS1123Subdomain(text)) == 0 {
		return text
	}
	plain := notInName.ReplaceAllString(strings.ToLower(text), "-")
	return strings.TrimLeft(strings.TrimRight(plain[:min(len(plain), maxName-9)], "-")+"-"+Digest(text), "-")
}

// Digest returns a short, stable tag for the text.
func Digest(text string) string { return fmt.Sprintf("%.4x", sha256.Sum256([]byte(text))) }

// Key returns a text that equal API values share.
func Key(values ...any) string {
	data, _ := json.Marshal(values) // API types always encode
	return string(data)
}

// KindsName names some kinds, briefly.
func KindsName(kinds []ir.Kind) string {
	var names []string
	for _, kind := range kinds {
		names = append(names, strings.ToLower(strings.Replace(kind.Kind, ir.Any, "any", 1)))
	}
	slices.Sort(names)
	return strings.Join(slices.Compact(names), "-")
}

// Rules returns the narrowest rules that cover one subresource, or the main
// resource, of the kinds. NeedsKindTest says whether they cover more.
func Rules(kinds []ir.Kind, subresource string, operations ...ir.Operation) []admissionv1.NamedRuleWithOperations {
	var rules []admissionv1.NamedRuleWithOperations
	for _, kind := range kinds {
		version, resource := cmp.Or(kind.Version, ir.Any), cmp.Or(kind.Resource, ir.Any)
		if subresource != ir.MainResource {
			resource += "/" + subresource
		}
		// A rule may not name other resources beside a wildcard.
		at := slices.IndexFunc(rules, func(rule admissionv1.NamedRuleWithOperations) bool {
			return rule.APIGroups[0] == kind.Group && rule.APIVersions[0] == version &&
				strings.HasPrefix(rule.Resources[0], ir.Any) == strings.HasPrefix(resource, ir.Any)
		})
		if at < 0 {
			rules = append(rules, rule(kind.Group, version, resource, operations))
		} else if !slices.Contains(rules[at].Resources, resource) {
			rules[at].Resources = append(rules[at].Resources, resource)
		}
	}
	return rules
}

func rule(group, version, resource string, operations []ir.Operation) admissionv1.NamedRuleWithOperations {
	var rule admissionv1.NamedRuleWithOperations
	for _, operation := range operations {
		rule.Operations = append(rule.Operations, admissionv1.OperationType(operation))
	}
	rule.Rule = admissionv1.Rule{
		APIGroups: []string{group}, APIVersions: []string{version}, Resources: []string{resource},
		Scope: new(admissionv1.AllScopes),
	}
	return rule
}

// NeedsKindTest reports whether Rules lets other kinds through as well.
func NeedsKindTest(kinds []ir.Kind) bool {
	return slices.ContainsFunc(kinds, func(kind ir.Kind) bool {
		return kind.Resource == "" && (kind.Kind != ir.Any || kind.Scope != "")
	})
}

// Match returns match constraints with the server's defaults written out, since
// GitOps tools show a field that only the server filled in as drift.
func Match(rules []admissionv1.NamedRuleWithOperations, namespaces []metav1.LabelSelectorRequirement) *admissionv1.MatchResources {
	return &admissionv1.MatchResources{
		NamespaceSelector: &metav1.LabelSelector{MatchExpressions: namespaces},
		ObjectSelector:    &metav1.LabelSelector{},
		ResourceRules:     rules,
		MatchPolicy:       new(admissionv1.Equivalent),
	}
}

// ByName parts globs into the names that a selector can test, and the rest.
func ByName(globs []ir.Glob) (names []string, rest []ir.Glob) {
	for _, glob := range globs {
		if len(validation.IsDNS1123Label(string(glob))) == 0 {
			names = append(names, string(glob))
		} else {
			rest = append(rest, glob)
		}
	}
	return names, rest
}

// Named requires a namespace's name to be In, or NotIn, the names, if there are any.
func Named(operator metav1.LabelSelectorOperator, names []string) []metav1.LabelSelectorRequirement {
	if len(names) == 0 {
		return nil
	}
	return []metav1.LabelSelectorRequirement{{Key: corev1.LabelMetadataName, Operator: operator, Values: names}}
}

// Without returns the globs that are not among the others.
func Without(globs, others []ir.Glob) []ir.Glob {
	return slices.DeleteFunc(slices.Clone(globs), func(glob ir.Glob) bool { return slices.Contains(others, glob) })
}

// CommonExclusions returns the namespaces that every match excludes.
func CommonExclusions(matches []ir.Match) []ir.Glob {
	common := matches[0].ExcludeNamespaces
	for _, match := range matches[1:] {
		common = Without(common, Without(common, match.ExcludeNamespaces))
	}
	return common
}
