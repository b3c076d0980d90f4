// Package kustomize reads specs as a kustomization builds them, with kustomize's own library.
package kustomize

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/api/resource"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/filesys"
	"sigs.k8s.io/kustomize/kyaml/yaml"
	sigsyaml "sigs.k8s.io/yaml"

	"admitc.dev/admitc/compiler/spec"
)

// Result is what a kustomization builds.
type Result struct {
	Files []File
	// Read has the absolute path, without links, of each file that kustomize read.
	Read map[string]bool
}

// File holds the built objects that came from one file.
type File struct {
	// Origin is that file's path, or for a remote one its address.
	Origin string
	// Source is that file itself if kustomize changed nothing, so that diagnostics point into it.
	Source spec.Source
	// original has the file's documents, if it is a local one.
	original []spec.Document
}

// Build does what `kustomize build` does without flags: it fetches remote bases, and runs no plugin.
func Build(folder string) (*Result, error) {
	if isKustomization(folder) {
		folder = filepath.Dir(folder)
	}
	result, err := build(folder, &files{})
	if err != nil {
		return nil, fmt.Errorf("kustomize cannot build %s: %w", folder, err)
	}
	return result, nil
}

func build(folder string, disk *files) (result *Result, err error) {
	defer func() {
		// kustomize panics on some malformed input, such as a patch whose name is a map.
		if failure := recover(); failure != nil {
			result, err = nil, fmt.Errorf("%v", failure)
		}
	}()
	disk.FileSystem, disk.read = filesys.MakeFsOnDisk(), map[string]bool{}
	resources, err := krusty.MakeKustomizer(krusty.MakeDefaultOptions()).Run(disk, folder)
	if err != nil {
		return nil, err
	}
	result = &Result{Read: disk.read}
	indexOf := map[string]int{}
	for _, built := range resources.Resources() {
		origin, text, err := describe(folder, built)
		if err != nil {
			return nil, err
		}
		if _, known := indexOf[origin]; !known {
			indexOf[origin] = len(result.Files)
			result.Files = append(result.Files, File{Origin: origin, Source: spec.Source{Name: origin + " (kustomized)"}})
		}
		source := &result.Files[indexOf[origin]].Source
		source.Content = fmt.Appendf(source.Content, "---\n%s", text)
	}
	for i := range result.Files {
		result.Files[i].compareWithOrigin()
	}
	return result, nil
}

// describe returns where an object came from, and its text. The text keeps the
// spelling of scalars, which kustomize's own printing loses: 1.30 would become 1.3.
func describe(folder string, built *resource.Resource) (origin string, text []byte, err error) {
	from, err := built.GetOrigin()
	if err != nil {
		return "", nil, err
	}
	switch {
	case from == nil:
		origin = filepath.Join(folder, konfig.DefaultKustomizationFileName())
	case from.Repo != "":
		origin = from.Repo + "/" + filepath.ToSlash(from.Path)
	default:
		origin = filepath.Join(folder, cmp.Or(from.Path, from.ConfiguredIn))
	}
	if err := built.SetOrigin(nil); err != nil {
		return "", nil, err
	}
	text, err = yaml.Marshal(built.YNode())
	return origin, text, err
}

func (f *File) compareWithOrigin() {
	content, err := os.ReadFile(f.Origin)
	if err != nil {
		return
	}
	original := spec.Source{Name: f.Origin, Content: content}
	f.original, _ = spec.Documents(original) // kustomize has read it
	built, _ := spec.Documents(f.Source)
	if slices.EqualFunc(f.original, built, func(a, b spec.Document) bool { return reflect.DeepEqual(a.Object(), b.Object()) }) {
		f.Source = original
	}
}

func isKustomization(path string) bool {
	return slices.Contains(konfig.RecognizedKustomizationFileNames(), filepath.Base(path))
}

// files is the disk as kustomize is shown it.
type files struct {
	filesys.FileSystem
	read map[string]bool
	// rewrite, if set, edits each kustomization before kustomize sees it.
	rewrite func(k *types.Kustomization, folder string) error
	sawRoot bool
}

// ReadFile makes the first kustomization ask for the origin of each object.
func (f *files) ReadFile(path string) ([]byte, error) {
	content, err := f.FileSystem.ReadFile(path)
	if err != nil {
		return nil, err
	}
	f.read[path] = true
	if !isKustomization(path) || f.sawRoot && f.rewrite == nil || len(bytes.TrimSpace(content)) == 0 {
		return content, nil
	}
	var k types.Kustomization
	if err := k.Unmarshal(content); err != nil {
		return nil, err
	}
	if !f.sawRoot {
		f.sawRoot, k.BuildMetadata = true, []string{types.OriginAnnotations}
	}
	if f.rewrite != nil {
		if err := f.rewrite(&k, filepath.Dir(path)); err != nil {
			return nil, err
		}
	}
	return sigsyaml.Marshal(k)
}
