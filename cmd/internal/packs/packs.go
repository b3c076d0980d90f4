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

	"admitc.dev/admitc/cmd/internal/scaffold"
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
}

// Add copies packs, with those that they need, into dir: all files or none. It overwrites nothing.
func Add(dir string, names []string) ([]File, error) {
	sources, err := filesOf(names)
	if err != nil {
		return nil, err
	}
	files, missing := make([]File, len(sources)), map[string][]byte{}
	for i, source := range sources {
		file := &files[i]
		file.Path = filepath.Join(dir, filepath.FromSlash(strings.TrimPrefix(source, "policies/")))
		content, err := manifests.Policies.ReadFile(source)
		if err != nil {
			return nil, err
		}
		present, err := os.ReadFile(file.Path)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, fmt.Errorf("nothing was written: %w", err)
		}
		if file.Existed = err == nil; !file.Existed {
			missing[file.Path] = content
		}
		file.Differs = file.Existed && !bytes.Equal(bytes.ReplaceAll(present, []byte("\r\n"), []byte("\n")), content)
	}
	return files, scaffold.Create(missing)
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
