package lower

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"

	"admitc.dev/admitc/compiler/runtime/ir"
	"admitc.dev/admitc/lower/internal/render"
)

// maxAnnotation lets two annotations fit, with their copy from a client-side apply, in the 256 KiB that all may take.
const maxAnnotation = 32 << 10

// annotate puts on each policy and webhook configuration what only its specs would
// otherwise say: the descriptions of its rules, and why and until when Exceptions hold.
func annotate(groups []render.Group, program *ir.Program) error {
	type rule struct {
		component render.Component
		name      string
	}
	descriptions, exceptions := map[rule]string{}, map[rule][]ir.Exception{}
	for _, policy := range program.Policies {
		key := rule{render.Validation, policy.Name}
		descriptions[key], exceptions[key] = policy.Description, append(exceptions[key], policy.Exceptions...)
	}
	for _, mutation := range program.Mutations {
		key := rule{render.Mutation, mutation.Name}
		descriptions[key] = mutation.Description
		for _, each := range mutation.Rules {
			exceptions[key] = append(exceptions[key], each.Exceptions...)
		}
	}
	for _, group := range groups {
		var described, excepted []string
		names := slices.Compact(slices.Sorted(slices.Values(group.Rules)))
		for _, name := range names {
			key := rule{group.Component, name}
			if description := strings.TrimSpace(descriptions[key]); description != "" && len(names) > 1 {
				described = append(described, name+": "+description)
			} else if description != "" {
				described = append(described, description)
			}
			for _, e := range exceptions[key] {
				if w := e.Written; w != nil {
					excepted = append(excepted, fmt.Sprintf("%s (from %s, expires %s): %s", w.Name, name, cmp.Or(w.Expires, "never"), strings.TrimSpace(w.Reason)))
				}
			}
		}
		slices.Sort(excepted)
		for key, lines := range map[string][]string{"admitc.dev/description": described, "admitc.dev/exceptions": slices.Compact(excepted)} {
			if err := setLines(group, key, lines); err != nil {
				return err
			}
		}
	}
	return nil
}

func setLines(group render.Group, key string, lines []string) error {
	size := 0
	for i, line := range lines {
		if size += len(line) + 1; size > maxAnnotation {
			lines = append(lines[:i], fmt.Sprintf("… and %d more", len(lines)-i))
			break
		}
	}
	for _, object := range group.Objects {
		if len(lines) == 0 || strings.HasSuffix(object.GetObjectKind().GroupVersionKind().Kind, "Binding") {
			continue
		}
		metadata, err := meta.Accessor(object)
		if err != nil {
			return err
		}
		annotations := map[string]string{key: strings.Join(lines, "\n")}
		maps.Copy(annotations, metadata.GetAnnotations())
		metadata.SetAnnotations(annotations)
	}
	return nil
}
