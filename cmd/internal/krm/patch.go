package krm

import (
	"maps"
	"reflect"
	"slices"

	"sigs.k8s.io/kustomize/kyaml/yaml"

	"admitc.dev/admitc/compiler/document"
)

// expand copies a resolved tree, in which a node may stand in several places.
func expand(node *yaml.Node) *yaml.Node {
	copied := *node
	copied.Anchor, copied.Content = "", nil
	for _, child := range node.Content {
		copied.Content = append(copied.Content, expand(child))
	}
	return &copied
}

// patch makes a node that means before mean after. What is the same in both keeps
// its comments, its style and its order.
func patch(node *yaml.Node, before, after any) (*yaml.Node, error) {
	if reflect.DeepEqual(before, after) {
		return node, nil
	}
	switch before := before.(type) {
	case map[string]any:
		if after, ok := after.(map[string]any); ok && len(before) > 0 {
			return node, patchMap(node, before, after)
		}
	case []any:
		if after, ok := after.([]any); ok && len(before) > 0 {
			return node, patchList(node, before, after)
		}
	}
	fresh, err := document.NodeOf(after)
	if err != nil {
		return nil, err
	}
	if _, isText := after.(string); isText && fresh.Style == 0 {
		fresh.Style = node.Style & (yaml.SingleQuotedStyle | yaml.DoubleQuotedStyle)
	}
	fresh.HeadComment, fresh.LineComment, fresh.FootComment = node.HeadComment, node.LineComment, node.FootComment
	return fresh, nil
}

func patchMap(node *yaml.Node, before, after map[string]any) error {
	var content []*yaml.Node
	for key, value := range document.Fields(node) {
		name := document.Key(key)
		if wanted, stays := after[name]; stays {
			patched, err := patch(value, before[name], wanted)
			if err != nil {
				return err
			}
			content = append(content, key, patched)
		}
	}
	added := maps.Clone(after)
	maps.DeleteFunc(added, func(name string, _ any) bool { _, had := before[name]; return had })
	fresh, err := document.NodeOf(added)
	if err == nil {
		node.Content = append(content, fresh.Content...)
	}
	return err
}

func patchList(node *yaml.Node, before, after []any) error {
	content := make([]*yaml.Node, len(after))
	for to, from := range pairItems(before, after) {
		var err error
		if from < 0 {
			content[to], err = document.NodeOf(after[to])
		} else {
			content[to], err = patch(node.Content[from], before[from], after[to])
		}
		if err != nil {
			return err
		}
	}
	node.Content = content
	return nil
}

// pairItems returns for each item of after its index in before, or -1 if it is new.
// A wrong guess can misplace a comment, but never changes a value.
func pairItems(before, after []any) []int {
	origins := slices.Repeat([]int{-1}, len(after))
	taken := make([]bool, len(before))
	for _, same := range []func(a, b any) bool{reflect.DeepEqual, sameName, shareAField} {
		for to := range after {
			for from := 0; from < len(before) && origins[to] < 0; from++ {
				if !taken[from] && same(before[from], after[to]) {
					origins[to], taken[from] = from, true
				}
			}
		}
	}
	return origins
}

func sameName(a, b any) bool {
	first, _ := a.(map[string]any)
	second, _ := b.(map[string]any)
	return first["name"] != nil && reflect.DeepEqual(first["name"], second["name"])
}

func shareAField(a, b any) bool {
	first, _ := a.(map[string]any)
	second, _ := b.(map[string]any)
	for key, value := range first {
		if first["name"] == nil && reflect.DeepEqual(value, second[key]) {
			return true
		}
	}
	return false
}
