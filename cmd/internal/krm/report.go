package krm

import (
	"errors"
	"fmt"
	"io"

	"sigs.k8s.io/kustomize/kyaml/yaml"

	"admitc.dev/admitc/compiler/diag"
	"admitc.dev/admitc/compiler/spec"
)

// result is an entry of a ResourceList's results.
type result struct {
	Message     string                   `yaml:"message"`
	Severity    diag.Severity            `yaml:"severity"`
	ResourceRef *yaml.ResourceIdentifier `yaml:"resourceRef,omitempty"`
	File        file                     `yaml:"file,omitempty"`
	Tags        map[string]string        `yaml:"tags,omitempty"`
}

type file struct {
	Path string `yaml:"path,omitempty"`
}

// report says each finding twice: on stderr, and in the results.
type report struct {
	stderr io.Writer
	// results start with those of earlier functions.
	results []*yaml.Node
	err     error
}

func (r *report) add(found result) {
	fmt.Fprintf(r.stderr, "admitc: %s: %s\n", found.Severity, found.Message)
	r.record(found)
}

func (r *report) record(found result) {
	node := new(yaml.Node)
	r.err = errors.Join(r.err, node.Encode(found))
	r.results = append(r.results, node)
}

// diagnose reports diagnostics, and returns errReported if one is an error.
func (r *report) diagnose(sources []spec.Source, diagnostics diag.List) error {
	fmt.Fprint(r.stderr, diag.Printer{Lines: spec.Lines(sources)}.Text(diagnostics))
	for _, found := range diagnostics {
		r.record(result{
			Message: found.String(), Severity: found.Severity, File: file{found.File},
			Tags: map[string]string{"code": string(found.Code)},
		})
	}
	if diagnostics.HasErrors() {
		return errReported
	}
	return nil
}
