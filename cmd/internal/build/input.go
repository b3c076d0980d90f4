package build

import (
	"io"
	"path/filepath"
	"slices"

	"admitc.dev/admitc/cmd/internal/kustomize"
	"admitc.dev/admitc/compiler/diag"
	"admitc.dev/admitc/compiler/spec"
)

// Input says where the specs are.
type Input struct {
	Paths []string
	// Kustomizations are folders whose specs count as kustomize builds them.
	Kustomizations []string
	// Exclude has patterns of files and folders to leave out.
	Exclude []string
	Stdin   io.Reader
}

// Load reads the specs. Its error is a path that cannot be read, or built.
func (in Input) Load() (*Specs, error) {
	sources, err := Read(in.Paths, in.Stdin, in.Exclude...)
	if err != nil {
		return nil, err
	}
	var built []spec.Source
	for _, folder := range in.Kustomizations {
		more, read, err := in.kustomize(folder)
		if err != nil {
			return nil, err
		}
		// Paths may lead to the same files, for the Tests and Environments beside them.
		sources = slices.DeleteFunc(sources, func(s spec.Source) bool { return read[canonical(s.Name)] })
		built = append(built, more...)
	}
	var unapplied diag.List
	for _, source := range sources {
		unapplied = append(unapplied, kustomize.WarnIfUnapplied(source)...)
	}
	specs := Load(append(sources, built...))
	specs.Diagnostics = slices.Concat(specs.Diagnostics, unapplied).Sorted()
	return specs, nil
}

// kustomize returns what a folder builds, but for what comes from ignored files, and the files that were read for it.
func (in Input) kustomize(folder string) (sources []spec.Source, read map[string]bool, err error) {
	excluded, err := excludeRules(in.Exclude, folder)
	if err != nil {
		return nil, nil, err
	}
	built, err := kustomize.Build(folder)
	if err != nil {
		return nil, nil, err
	}
	for _, file := range built.Files {
		rules, err := rulesAbove(filepath.Dir(file.Origin))
		if err == nil {
			rules, err = rules.addFileIn(filepath.Dir(file.Origin))
		}
		if err != nil {
			return nil, nil, err
		}
		if !append(rules, excluded...).ignoresAnyOf(file.Origin, false) {
			sources = append(sources, file.Source)
		}
	}
	return sources, built.Read, nil
}
