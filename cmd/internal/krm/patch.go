package krm

import (
	"maps"
	"reflect"

	"sigs.k8s.io/kustomize/kyaml/yaml"

	"admitc.dev/admitc/compiler/admit"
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
	// A wrong guess can misplace a comment, but never changes a value.
	for to, from := range admit.PairItems(before, after) {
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
