package argocd

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"admitc.dev/admitc/compiler/document"
	"admitc.dev/admitc/compiler/runtime/ir"
)

type resources struct {
	Group     string `json:"group"`
	Kind      string `json:"kind"`
	Name      string `json:"name,omitempty"`
	Namespace string `json:"namespace,omitempty"`
}

type ignored struct {
	resources
	JQPathExpressions []string `json:"jqPathExpressions"`
}

// IgnoreDifferences returns the part of an Application's spec that keeps it in sync
// although the program's mutations overwrite fields that Git states.
func IgnoreDifferences(program *ir.Program) ([]byte, error) {
	paths := map[resources][]string{}
	for _, mutation := range program.Mutations {
		for _, rule := range mutation.Rules {
			target := resources{rule.Kind.Group, rule.Kind.Kind, onlyName(rule.Match.Names), ""}
			if rule.Kind.Scope == ir.Namespaced {
				target.Namespace = onlyName(rule.Match.Namespaces)
			}
			for _, step := range rule.Create {
				for _, edit := range step.Edits {
					if path := step.Each.Join(edit.Path...); showsAsDrift(edit.Op, path) {
						paths[target] = append(paths[target], jqPath(path))
					}
				}
			}
		}
	}
	entries := []ignored{}
	for _, target := range slices.SortedFunc(maps.Keys(paths), func(a, b resources) int { return cmp.Compare(fmt.Sprint(a), fmt.Sprint(b)) }) {
		slices.Sort(paths[target])
		entries = append(entries, ignored{target, slices.Compact(paths[target])})
	}
	return document.Marshal(map[string][]ignored{"ignoreDifferences": entries})
}

// onlyName returns the one name that globs allow, since Argo CD takes no more.
func onlyName(globs []ir.Glob) string {
	if len(globs) != 1 || strings.Contains(string(globs[0]), "*") {
		return ""
	}
	return string(globs[0])
}

// showsAsDrift leaves out what only adds. Argo CD overlooks a field or a keyed item
// that Git does not state, but compares a list without keys as a whole.
func showsAsDrift(op ir.Op, path ir.Path) bool {
	return op != ir.Default || slices.ContainsFunc(path, func(s ir.Segment) bool { return s.Items != nil && len(s.Items.Identity) == 0 })
}

// jqPath returns the expression that Argo CD hands to jq's del.
func jqPath(path ir.Path) string {
	stages := []string{""}
	for _, segment := range path {
		if segment.Items == nil {
			stages[len(stages)-1] += jqField(segment.Field)
			continue
		}
		stages[len(stages)-1] += "[]?"
		if conditions := jqConditions(segment.Items.Where); conditions != "" {
			stages = append(stages, "select("+conditions+")", "")
		}
	}
	for i, stage := range stages {
		if strings.HasPrefix(stage, "[") {
			stages[i] = "." + stage
		}
	}
	return strings.TrimSuffix(strings.Join(stages, " | "), " | ")
}

// jqConditions leaves out computed keys, and so selects more rather than less.
func jqConditions(keys []ir.Key) string {
	var conditions []string
	for _, key := range keys {
		if !key.Value.IsConst() {
			continue
		}
		subject := ""
		for _, name := range key.Field {
			subject += jqField(name)
		}
		if !strings.HasPrefix(subject, ".") {
			subject = "." + subject
		}
		if key.Default != nil {
			subject = fmt.Sprintf("(%s // %s)", subject, jqLiteral(key.Default))
		}
		value := key.Value
		if key.Stored != nil && key.Stored.IsConst() {
			conditions = append(conditions, fmt.Sprintf("(%s | IN(%s, %s))", subject, jqLiteral(value.Const), jqLiteral(key.Stored.Const)))
		} else {
			conditions = append(conditions, subject+" == "+jqLiteral(value.Const))
		}
	}
	return strings.Join(conditions, " and ")
}

var jqIdentifier = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)

func jqField(name string) string {
	if jqIdentifier.MatchString(name) {
		return "." + name
	}
	return "[" + jqLiteral(name) + "]"
}

func jqLiteral(constant any) string {
	text, _ := json.Marshal(constant) // constants are JSON
	return string(text)
}
