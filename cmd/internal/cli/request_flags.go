package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"admitc.dev/admitc/cmd/internal/build"
	"admitc.dev/admitc/cmd/internal/externaldata"
	"admitc.dev/admitc/cmd/internal/kustomize"
	"admitc.dev/admitc/compiler/admit"
	"admitc.dev/admitc/compiler/diag"
	"admitc.dev/admitc/compiler/spec"
)

// requestFlags are those of the commands that judge objects from outside the specs.
type requestFlags struct {
	specFlags
	policies        []string
	namespace       string
	namespaceLabels []string
	noDefaults      bool
	inventoryFiles  []string
	externalData    string
}

func (f *requestFlags) register(cmd *cobra.Command) {
	f.specFlags.register(cmd)
	flags := cmd.Flags()
	flags.StringArrayVarP(&f.policies, "policies", "p", nil, "a `PATH` with specs; may be repeated")
	flags.StringVarP(&f.namespace, "namespace", "n", "", "the `NAME` of the namespace of objects that name none (default \"default\")")
	flags.StringArrayVar(&f.namespaceLabels, "namespace-label", nil, "a label `K=V` of the objects' namespace; may be repeated")
	flags.BoolVar(&f.noDefaults, "no-defaults", false, "judge objects as they are written, without the API server's defaults")
	flags.StringArrayVar(&f.inventoryFiles, "inventory", nil, "a `FILE` with stored objects for the rules that read others; may be repeated")
	flags.StringVar(&f.externalData, "external-data", "", externaldata.Usage)
}

// request checks the flags, and returns what all requests have in common. The
// other paths are those that the command reads beside the specs.
func (f *requestFlags) request(cmd *cobra.Command, otherPaths ...[]string) (admit.Request, error) {
	request := admit.Request{DefaultNamespace: f.namespace, NamespaceLabels: map[string]string{}, NoDefaults: f.noDefaults}
	if len(f.policies)+len(f.kustomizations) == 0 {
		return request, wrongCall(cmd, fmt.Errorf("%s needs specs: -p PATH, or -k DIR", cmd.Name()))
	}
	readers := slices.DeleteFunc(append(otherPaths, f.policies, f.inventoryFiles), func(paths []string) bool { return !slices.Contains(paths, build.Stdin) })
	if len(readers) > 1 {
		return request, wrongCall(cmd, errors.New("standard input can be read only once"))
	}
	for _, label := range f.namespaceLabels {
		key, value, found := strings.Cut(label, "=")
		if !found || key == "" {
			return request, wrongCall(cmd, fmt.Errorf("--namespace-label %q is not of the form K=V", label))
		}
		request.NamespaceLabels[key] = value
	}
	var err error
	request.Resolve, err = externaldata.Read(f.externalData)
	return request, err
}

// admitter compiles the specs of -p.
func (f *requestFlags) admitter(cmd *cobra.Command) (*admit.Admitter, error) {
	specs, err := f.load(cmd, f.policies)
	if err != nil {
		return nil, err
	}
	options := f.options()
	options.SkipLint = specs.Strict == nil // its warnings would not be shown
	result, err := specs.Compile(options)
	if err == nil {
		err = printErrors(cmd, specs.Sources, result.Diagnostics)
	}
	if err != nil {
		return nil, err
	}
	return result.Admitter()
}

// printErrors is printDiagnostics for a command that is about objects. It leaves
// warnings to verify, but for those that change the answers.
func printErrors(cmd *cobra.Command, sources []spec.Source, diagnostics diag.List) error {
	return printDiagnostics(cmd, sources, slices.DeleteFunc(slices.Clone(diagnostics), func(d *diag.Diagnostic) bool {
		return d.Severity == diag.Warning && d.Code != diag.Expired && d.Code != kustomize.Unapplied
	}))
}
