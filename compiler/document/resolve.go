package document

import (
	"math"
	"slices"

	"sigs.k8s.io/kustomize/kyaml/yaml"

	"admitc.dev/admitc/compiler/diag"
)

// resolve replaces aliases and merge keys in place, and refuses what JSON cannot
// hold. size is the length of the document's text.
func resolve(file string, root *yaml.Node, size int) diag.List {
	// Without aliases, a node costs no more than twice its text.
	r := resolver{file: file, budget: 2*size + maxAliasGrowth}
	r.walk(root, 0)
	return r.problems.Sorted()
}

type resolver struct {
	file     string
	budget   int
	gaveUp   bool
	problems diag.List
}

func (r *resolver) at(node *yaml.Node) diag.Pos {
	return diag.Pos{File: r.file, Line: node.Line, Column: node.Column}
}

func (r *resolver) walk(node *yaml.Node, depth int) {
	if r.budget -= 1 + len(node.Value); r.budget < 0 {
		r.gaveUp = true
		r.problems.Errorf(diag.Syntax, r.at(node), "aliases make the document over %d MiB larger", maxAliasGrowth>>20)
	} else if depth > maxDepth {
		r.gaveUp = true
		r.problems.Errorf(diag.Syntax, r.at(node), "%v, or holds an alias of itself", errTooDeep)
	}
	for i := 0; i < len(node.Content) && !r.gaveUp; i++ {
		if node.Content[i].Kind == yaml.AliasNode {
			node.Content[i] = node.Content[i].Alias
		}
		r.walk(node.Content[i], depth+1)
	}
	switch {
	case r.gaveUp:
	case node.Kind == yaml.MappingNode:
		r.mapping(node)
	case node.Kind == yaml.ScalarNode:
		value, _ := convert(node)
		if number, ok := value.(float64); ok && (math.IsNaN(number) || math.IsInf(number, 0)) {
			r.problems.Errorf(diag.Syntax, r.at(node), "JSON has no number %s; quote it if it is text", node.Value)
		}
	}
}

// mapping checks a map's keys, and puts merged fields after its own, which win.
func (r *resolver) mapping(node *yaml.Node) {
	seen := make(map[string]*yaml.Node, len(node.Content)/2)
	var merged []*yaml.Node
	own := node.Content[:0]
	for key, value := range Fields(node) {
		switch first := seen[key.Value]; {
		case key.Kind != yaml.ScalarNode:
			r.problems.Errorf(diag.Syntax, r.at(key), "a key must be text").Fix = "quote a value that starts with {{"
		case key.Tag == yaml.MergeTag && value.Kind == yaml.SequenceNode:
			merged = append(merged, value.Content...)
		case key.Tag == yaml.MergeTag:
			merged = append(merged, value)
		case first != nil:
			r.problems.Errorf(diag.Syntax, r.at(key), "duplicate key %q", key.Value).Notes = []diag.Note{
				{Message: "first given here", Pos: r.at(first)},
			}
		default:
			seen[key.Value], own = key, append(own, key, value)
		}
	}
	node.Content = slices.Clip(own)
	for _, source := range merged {
		if source.Kind != yaml.MappingNode {
			r.problems.Errorf(diag.Syntax, r.at(source), "<< merges maps only")
		}
		for key, value := range Fields(source) {
			if seen[key.Value] == nil {
				seen[key.Value], node.Content = key, append(node.Content, key, value)
			}
		}
	}
}
