package krm

import (
	"bytes"
	"os"
	"slices"

	"sigs.k8s.io/kustomize/kyaml/kio"
	"sigs.k8s.io/kustomize/kyaml/kio/kioutil"
	"sigs.k8s.io/kustomize/kyaml/yaml"

	"admitc.dev/admitc/cmd/internal/build"
	"admitc.dev/admitc/compiler"
	"admitc.dev/admitc/compiler/diag"
)

// generate puts the compiled objects in the place of the specs, and of their own
// copies from an earlier run. A package keeps its specs, and loses what they no longer give.
func (f *function) generate(compiled *build.Result) ([]*yaml.RNode, error) {
	generated, err := (&kio.ByteReader{Reader: bytes.NewReader(compiled.Output.Stream()), OmitReaderAnnotations: true}).Read()
	if err != nil {
		return nil, err
	}
	isGenerated := map[yaml.ResourceIdentifier]bool{}
	for _, node := range generated {
		isGenerated[identify(node)] = true
	}
	var output []*yaml.RNode
	for _, item := range f.items {
		goes := compiler.IsSpec(item.Document)
		if isPackageFile(item.node) {
			labels := item.node.GetLabels()
			goes = labels["app.kubernetes.io/managed-by"] == "admitc" && labels["app.kubernetes.io/part-of"] == "admitc" &&
				labels["admitc.dev/instance"] == compiled.Program.Settings().Instance
		}
		if item.isLocal() || !goes && !isGenerated[identify(item.node)] {
			output = append(output, item.node)
		}
	}
	needsReferences := slices.ContainsFunc(generated, func(node *yaml.RNode) bool {
		return node.GetKind() == "MutatingAdmissionPolicyBinding" || node.GetKind() == "Certificate"
	})
	if needsReferences && lacksConfigurations() {
		f.add(result{Severity: diag.Warning, Message: "kustomization.yaml has no configurations, so an overlay's namePrefix would " +
			"break mutation; copy them from admitc's manifests/kustomize/generator"})
	}
	return append(output, generated...), nil
}

func identify(node *yaml.RNode) yaml.ResourceIdentifier {
	return yaml.ResourceIdentifier{
		TypeMeta: yaml.TypeMeta{APIVersion: node.GetApiVersion(), Kind: node.GetKind()},
		NameMeta: yaml.NameMeta{Name: node.GetName(), Namespace: node.GetNamespace()},
	}
}

// lacksConfigurations looks at the kustomization that runs the function, if one
// does. A function has no way to hand kustomize a nameReference itself.
func lacksConfigurations() bool {
	text, err := os.ReadFile("kustomization.yaml")
	return err == nil && !bytes.Contains(text, []byte("configurations"))
}

// isPackageFile reports whether the host writes the output back to the files that it read, as
// kpt does. Leaving such an item out would delete its file. kustomize marks its items with an id.
func isPackageFile(node *yaml.RNode) bool {
	path, _, _ := kioutil.GetFileAnnotations(node) // which has no error to give
	return path != "" && node.GetAnnotations()["kustomize.config.k8s.io/id"] == ""
}
