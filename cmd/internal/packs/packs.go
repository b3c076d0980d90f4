// Package packs copies the starter policies from the binary into a repository.
package packs

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"admitc.dev/admitc/compiler/diag"
	"admitc.dev/admitc/manifests"
)

// A Pack is a folder of manifests/policies, or one file of it.
type Pack struct {
	Name, About string
	// Needs names the pack without which this one is incomplete.
	Needs string
}

// All returns the packs. A name's first part, such as mutations, stands for all that share it.
func All() []Pack {
	return []Pack{
		{Name: "istio", About: "Service ports must name their protocol"},
		{Name: "mutations/creator-stamp", About: "records who created a workload"},
		{Name: "mutations/default-resources", About: "requests CPU and memory where a container states none"},
		{Name: "mutations/hardening", About: "fills in the security settings that the restricted profile asks for"},
		{Name: "mutations/registry-mirror", About: "moves Docker Hub's images to a mirror"},
		{Name: "mutations/spread", About: "spreads a workload's pods over zones and nodes"},
		{Name: "pod-security/baseline", About: "the baseline Pod Security Standard"},
		{Name: "pod-security/restricted", About: "the restricted Pod Security Standard", Needs: "pod-security/baseline"},
	}
}

// File is one of a pack's files, in the repository.
type File struct {
	Path string
	// Existed says that the file was left as it is, and Differs that it is not the pack's own.
	Existed, Differs bool

	content []byte
}

// Add copies packs, with those that they need, into dir: all files or none. It overwrites nothing.
func Add(dir string, names []string) ([]File, error) {
	sources, err := filesOf(names)
	if err != nil {
		return nil, err
	}
	files := make([]File, len(sources))
	for i, source := range sources {
		file := &files[i]
		file.Path = filepath.Join(dir, filepath.FromSlash(strings.TrimPrefix(source, "policies/")))
		if file.content, err = manifests.Policies.ReadFile(source); err != nil {
			return nil, err
		}
		present, err := os.ReadFile(file.Path)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, fmt.Errorf("nothing was written: %w", err)
		}
		file.Existed = err == nil
		file.Differs = file.Existed && !bytes.Equal(bytes.ReplaceAll(present, []byte("\r\n"), []byte("\n")), file.content)
	}
	return files, write(slices.DeleteFunc(slices.Clone(files), func(f File) bool { return f.Existed }))
}

func write(files []File) error {
	for i, file := range files {
		if err := errors.Join(os.MkdirAll(filepath.Dir(file.Path), 0o777), os.WriteFile(file.Path, file.content, 0o666)); err != nil {
			for _, written := range files[:i+1] {
				_ = os.Remove(written.Path) // the first error is the one to report
			}
			return fmt.Errorf("nothing was written: %w", err)
		}
	}
	return nil
}

// filesOf returns the embedded files of packs and of what they need.
func filesOf(names []string) (files []string, err error) {
	var known []string
	for _, pack := range All() {
		known = append(known, pack.Name)
	}
	for wanted := slices.Clone(names); len(wanted) > 0; wanted = wanted[1:] {
		name := strings.TrimSuffix(wanted[0], "/")
		chosen := slices.DeleteFunc(All(), func(p Pack) bool { return p.Name != name && path.Dir(p.Name) != name || name == "." })
		if len(chosen) == 0 {
			if index := slices.IndexFunc(known, func(full string) bool { return path.Base(full) == name }); index >= 0 {
				return nil, fmt.Errorf("there is no pack %q; did you mean %q?", name, known[index])
			}
			return nil, fmt.Errorf("there is no pack %q%s\nRun 'admitc add' to list them", name, diag.DidYouMean(name, known))
		}
		for _, pack := range chosen {
			for _, pattern := range []string{".yaml", "/*.yaml"} {
				found, _ := fs.Glob(manifests.Policies, "policies/"+pack.Name+pattern) // the pattern is sound
				files = append(files, found...)
			}
			if pack.Needs != "" {
				wanted = append(wanted, pack.Needs)
			}
		}
	}
	slices.Sort(files)
	return slices.Compact(files), nil
}
