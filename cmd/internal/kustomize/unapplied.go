package kustomize

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/filesys"

	"admitc.dev/admitc/compiler"
	"admitc.dev/admitc/compiler/diag"
	"admitc.dev/admitc/compiler/spec"
)

// Unapplied is the code of WarnIfUnapplied's warning.
const Unapplied diag.Code = "kustomize"

// WarnIfUnapplied warns if a source is a kustomization that would change or delete a spec, or fetch
// more, since the files are then not what reaches the cluster. It uses no network.
func WarnIfUnapplied(source spec.Source) (found diag.List) {
	var k types.Kustomization
	if !isKustomization(source.Name) || k.Unmarshal(source.Content) != nil || k.Kind == types.ComponentKind {
		return nil
	}
	k.FixKustomization()
	if !transforms(&k) && !slices.ContainsFunc(k.Resources, func(entry string) bool { return isRemote(entry) || !filepath.IsLocal(entry) }) {
		return nil
	}
	folder := filepath.Dir(source.Name)
	if effect := effectOn(folder, &k); effect != "" {
		found.Warnf(Unapplied, diag.Pos{File: source.Name, Line: 1, Column: 1}, "this kustomization %s, but is applied only with -k", effect).
			Fix = fmt.Sprintf("give -k %s, or leave the file out with --exclude", folder)
	}
	return found
}

func transforms(k *types.Kustomization) bool {
	return k.NamePrefix+k.NameSuffix+k.Namespace != "" || len(k.CommonAnnotations)+len(k.Components)+len(k.Transformers)+len(k.Labels) > 0 || patches(k)
}

func patches(k *types.Kustomization) bool {
	return len(k.Patches)+len(k.PatchesStrategicMerge)+len(k.PatchesJson6902)+len(k.Replacements)+len(k.Vars) > 0
}

// effectOn says what building a folder would do to specs, or returns "".
func effectOn(folder string, k *types.Kustomization) string {
	var offline offline
	result, err := build(folder, &files{rewrite: offline.rewrite})
	if err != nil {
		if patches(k) && slices.ContainsFunc(k.Resources, func(entry string) bool { return mayHoldSpecs(filepath.Join(folder, entry)) }) {
			return "has patches that may change specs"
		}
		return ""
	}
	hasSpecs := false
	for _, file := range result.Files {
		built, _ := spec.Documents(file.Source) // kustomize has written it
		for _, d := range slices.DeleteFunc(built, func(d spec.Document) bool { return !isRule(d) }) {
			hasSpecs = true
			if !slices.ContainsFunc(file.original, func(original spec.Document) bool { return reflect.DeepEqual(meaning(original), meaning(d)) }) {
				return fmt.Sprintf("would change a spec, giving %s %s", d.Kind, d.Name().Value)
			}
		}
	}
	if deleted := deletedSpec(result, offline.resources); deleted != "" {
		return "would delete " + deleted
	}
	if hasSpecs && offline.remote != "" {
		return "may add specs from " + offline.remote
	}
	return ""
}

func isRule(d spec.Document) bool {
	return compiler.IsSpec(d) && d.Kind != "Compile" || compiler.DialectOf(d) != ""
}

// mayHoldSpecs is true of a folder, which is not looked into.
func mayHoldSpecs(path string) bool {
	info, err := os.Stat(path)
	return err == nil && (info.IsDir() || len(rulesIn(path)) > 0)
}

func rulesIn(file string) []spec.Document {
	content, _ := os.ReadFile(file) // a folder has none
	documents, _ := spec.Documents(spec.Source{Name: file, Content: content})
	return slices.DeleteFunc(documents, func(d spec.Document) bool { return !isRule(d) })
}

// deletedSpec names a spec among the resources that the result lacks.
func deletedSpec(result *Result, resources []string) string {
	kept := map[spec.Ref]bool{}
	for _, file := range result.Files {
		built, _ := spec.Documents(file.Source)
		for _, d := range built {
			kept[spec.Ref{Kind: d.Kind, Name: d.Name().Value}] = true
		}
	}
	for _, file := range resources {
		for _, d := range rulesIn(file) {
			if !kept[spec.Ref{Kind: d.Kind, Name: d.Name().Value}] && d.Annotation("config.kubernetes.io/local-config").Value != "true" {
				return d.Kind + " " + d.Name().Value
			}
		}
	}
	return ""
}

// meaning returns a spec without the metadata that only its delivery reads.
func meaning(d spec.Document) map[string]any {
	object := d.Object()
	metadata, _ := object["metadata"].(map[string]any)
	annotations, _ := metadata["annotations"].(map[string]any)
	maps.DeleteFunc(annotations, func(key string, _ any) bool {
		return strings.Contains(key, "argoproj.io/") || strings.Contains(key, "fluxcd.io/") || strings.Contains(key, "config.kubernetes.io/")
	})
	if len(annotations) == 0 {
		delete(metadata, "annotations")
	}
	delete(metadata, "labels")
	if !strings.HasSuffix(d.Group(), "kyverno.io") || d.Kind == "ClusterPolicy" { // only there does a namespace confine a rule
		delete(metadata, "namespace")
	}
	return object
}

// offline cuts kustomizations down to what needs no network and no plugin.
type offline struct {
	// remote is an address that was left out.
	remote string
	// resources are the paths of those that were kept.
	resources []string
}

func isRemote(entry string) bool {
	entry = strings.ToLower(entry)
	return strings.Contains(entry, "://") || strings.Contains(entry, "@") || strings.HasPrefix(entry, "github.com") || strings.HasPrefix(entry, "git::")
}

func (o *offline) rewrite(k *types.Kustomization, folder string) error {
	k.FixKustomization()
	leaveOut := func(entry string) bool {
		if isRemote(entry) {
			o.remote = entry
		}
		return isRemote(entry)
	}
	k.Resources, k.Components = slices.DeleteFunc(k.Resources, leaveOut), slices.DeleteFunc(k.Components, leaveOut)
	for _, entry := range k.Resources {
		o.resources = append(o.resources, filepath.Join(folder, entry))
	}
	k.Transformers = slices.DeleteFunc(k.Transformers, func(entry string) bool {
		config, err := os.ReadFile(filepath.Join(folder, entry))
		if err != nil {
			config = []byte(entry) // it may be inline
		}
		return !bytes.Contains(config, []byte("apiVersion: builtin")) || bytes.Contains(config, []byte("://"))
	})
	k.Generators, k.Validators, k.HelmCharts, k.HelmChartInflationGenerator, k.Crds, k.OpenAPI = nil, nil, nil, nil, nil, nil
	k.ConfigMapGenerator, k.SecretGenerator, k.Configurations = nil, nil, slices.DeleteFunc(k.Configurations, isRemote)

	// In their newer forms the fields cause no notice on stderr.
	k.Labels, k.CommonLabels = slices.DeleteFunc(k.Labels, func(l types.Label) bool { return len(l.FieldSpecs) == 0 }), nil
	if err := k.FixKustomizationPreMarshalling(within{filesys.MakeFsOnDisk(), folder}); err != nil {
		return err
	}
	if len(k.Vars) > 0 || slices.ContainsFunc(k.Patches, func(p types.Patch) bool { return isRemote(p.Path) }) ||
		slices.ContainsFunc(k.Replacements, func(r types.ReplacementField) bool { return isRemote(r.Path) }) {
		return errors.New("it has vars or a remote patch")
	}
	k.BuildMetadata = []string{types.OriginAnnotations} // also keeps it from being empty
	return nil
}

// within reads paths relative to a folder.
type within struct {
	filesys.FileSystem
	folder string
}

func (w within) ReadFile(path string) ([]byte, error) {
	return w.FileSystem.ReadFile(filepath.Join(w.folder, path))
}
