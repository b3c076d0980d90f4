// Package krm runs admitc as a KRM function: a ResourceList in, a ResourceList out.
package krm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"sigs.k8s.io/kustomize/kyaml/kio"
	"sigs.k8s.io/kustomize/kyaml/yaml"

	"admitc.dev/admitc/cmd/internal/build"
	"admitc.dev/admitc/compiler"
	"admitc.dev/admitc/compiler/diag"
	"admitc.dev/admitc/compiler/document"
	"admitc.dev/admitc/compiler/spec"
)

// ErrNoResourceList says that the input is not meant for a function.
var ErrNoResourceList = errors.New("standard input is no ResourceList")

// Run does the function's work, and reports whether it found nothing wrong. Findings
// go to stderr as well as into the results, which kustomize never shows. After a
// failure the items are given back as they came.
func Run(ctx context.Context, stdin io.Reader, stdout, stderr io.Writer) (ok bool, err error) {
	input := &kio.ByteReader{Reader: stdin, OmitReaderAnnotations: true}
	nodes, err := input.Read()
	if err != nil {
		return false, fmt.Errorf("%w: %w", ErrNoResourceList, err)
	}
	if input.WrappingKind != kio.ResourceListKind && (len(nodes) != 1 || nodes[0].GetKind() != kio.ResourceListKind) {
		return false, ErrNoResourceList
	} else if input.WrappingKind == "" { // kyaml leaves a list with neither items nor config wrapped
		nodes = nil
	}

	f := function{report: report{stderr: stderr}}
	if input.Results != nil {
		f.results = input.Results.Content()
	}
	output, err := f.run(ctx, input.FunctionConfig, nodes)
	if err != nil && !errors.Is(err, errReported) {
		f.add(result{Severity: diag.Error, Message: err.Error()})
	}
	if err != nil {
		output = nodes
	}
	return err == nil, f.write(stdout, output)
}

var errReported = errors.New("the failure is among the results")

type function struct {
	report
	config spec.Compile
	items  []item
}

func (f *function) run(ctx context.Context, config *yaml.RNode, nodes []*yaml.RNode) ([]*yaml.RNode, error) {
	if err := f.configure(config); err != nil {
		return nil, err
	}
	for _, node := range nodes {
		read, err := f.readItem(node)
		if err != nil {
			return nil, err
		}
		f.items = append(f.items, read)
	}
	compiled, err := f.compile()
	if err != nil {
		return nil, err
	}
	if f.admits() {
		return f.admit(ctx, compiled)
	}
	return f.generate(compiled)
}

func (f *function) admits() bool { return f.config.Mode.Value == "Admit" }

func (f *function) configure(node *yaml.RNode) error {
	if node.IsNilOrEmpty() {
		return nil
	}
	config, err := f.readItem(node)
	if err != nil {
		return err
	}
	if config.APIVersion == "v1" && config.Kind == "ConfigMap" { // kpt makes one of its KEY=VALUE arguments, even if there are none
		return f.diagnose([]spec.Source{config.source}, config.DecodeNode(document.Field(config.Node, "data"), "data", &f.config))
	}
	if config.APIVersion != spec.APIVersion || config.Kind != "Compile" {
		return fmt.Errorf("the functionConfig must be a Compile of %s or a ConfigMap, not %q of %q", spec.APIVersion, config.Kind, config.APIVersion)
	}
	return f.diagnose([]spec.Source{config.source}, config.Decode(&f.config))
}

func (f *function) compile() (*build.Result, error) {
	options := compiler.Options{Environment: f.config.Environment.Value, Now: time.Now().UTC()}
	if day := f.config.Now; day.Given() {
		var err error
		if options.Now, err = day.Date(); err != nil {
			return nil, fmt.Errorf("now must be a date as YYYY-MM-DD, not %q", day.Value)
		}
	}
	sources, err := f.sources()
	if err != nil {
		return nil, err
	}
	compiled, err := build.Load(sources).Compile(options)
	if err != nil {
		return nil, err
	}
	// Warnings about the specs and their deployment are for whoever compiles them.
	if f.admits() && !compiled.Diagnostics.HasErrors() {
		return compiled, nil
	}
	return compiled, f.diagnose(sources, compiled.Diagnostics)
}

// sources returns the files under the config's paths, and the specs among the items.
func (f *function) sources() ([]spec.Source, error) {
	files, err := build.Read(spec.Strings[string](f.config.Paths), strings.NewReader(""))
	if err != nil {
		return nil, err
	}
	sources := slices.Clone(files)
	for _, item := range f.items {
		// kpt hands over every file of a package, those under paths too.
		isRead := slices.ContainsFunc(files, item.isFrom)
		if !isRead && (compiler.IsSpec(item.Document) || item.Kind == "CustomResourceDefinition") {
			sources = append(sources, item.source)
		}
	}
	return sources, nil
}

// resourceList is the function's output.
type resourceList struct {
	APIVersion string       `yaml:"apiVersion"`
	Kind       string       `yaml:"kind"`
	Items      []*yaml.Node `yaml:"items"`
	Results    []*yaml.Node `yaml:"results,omitempty"`
}

// write does without kio.ByteWriter, which tidies up the items that pass through it.
func (f *function) write(stdout io.Writer, items []*yaml.RNode) error {
	list := resourceList{APIVersion: kio.ResourceListAPIVersion, Kind: kio.ResourceListKind, Results: f.results}
	for _, item := range items {
		list.Items = append(list.Items, item.YNode())
	}
	text, err := yaml.Marshal(list)
	if err = cmp.Or(err, f.err); err == nil {
		_, err = stdout.Write(text)
	}
	return err
}
