package krm

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"sigs.k8s.io/kustomize/kyaml/kio/filters"
	"sigs.k8s.io/kustomize/kyaml/kio/kioutil"
	"sigs.k8s.io/kustomize/kyaml/yaml"

	"admitc.dev/admitc/compiler/spec"
)

// item is one of the ResourceList's items, as it came and as admitc reads it.
type item struct {
	node *yaml.RNode
	// source is the item's own text, named Kind/name: a function sees no line numbers.
	source spec.Source
	spec.Document
}

func (f *function) readItem(node *yaml.RNode) (item, error) {
	if node.YNode().Kind != yaml.MappingNode {
		return item{}, errors.New("the functionConfig and each of the items must be a Kubernetes object")
	}
	text, err := yaml.Marshal(node.YNode())
	if err != nil {
		return item{}, err
	}
	read := item{node: node, source: spec.Source{Name: node.GetKind() + "/" + node.GetName(), Content: text}}
	documents, problems := spec.Documents(read.source)
	if err := f.diagnose([]spec.Source{read.source}, problems); err != nil {
		return item{}, err
	}
	if len(documents) != 1 || documents[0].Kind != node.GetKind() {
		return item{}, fmt.Errorf("an item is a %s; give its objects one by one", node.GetKind())
	}
	read.Document = documents[0]
	return read, nil
}

// file returns the path of the file that the host read the item from, if it says.
func (i item) file() string {
	return cmp.Or(i.Annotation(kioutil.PathAnnotation).Value, i.Annotation("config.kubernetes.io/path").Value)
}

func (i item) isFrom(file spec.Source) bool {
	return filepath.Clean(file.Name) == filepath.FromSlash(i.file())
}

// isLocal reports whether the host will keep the item from the cluster.
func (i item) isLocal() bool {
	local := i.Annotation(filters.LocalConfigAnnotation)
	return local.Given() && local.Value != "false"
}

// isHostAnnotation reports whether an annotation is the host's bookkeeping, which
// no cluster will see.
func isHostAnnotation(key string) bool {
	switch key {
	case "config.kubernetes.io/path", "config.kubernetes.io/index", "config.k8s.io/id", "kustomize.config.k8s.io/id":
		return true
	}
	return strings.HasPrefix(key, "internal.config.kubernetes.io/")
}
