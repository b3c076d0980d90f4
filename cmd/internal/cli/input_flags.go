package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"admitc.dev/admitc/cmd/internal/build"
	"admitc.dev/admitc/compiler/diag"
)

// inputFlags say, beside a command's PATHs, which specs it reads.
type inputFlags struct {
	kustomizations, exclude []string
	strict                  bool
}

func (f *inputFlags) register(cmd *cobra.Command) {
	cmd.Flags().StringArrayVarP(&f.kustomizations, "kustomize", "k", nil, "read the specs that kustomize builds from `DIR`; may be repeated")
	cmd.Flags().StringArrayVar(&f.exclude, "exclude", nil, "leave out the files and folders that match `GLOB`, as in .gitignore; may be repeated")
	cmd.Flags().BoolVar(&f.strict, "strict", false, "fail on any warning, and on a workload whose children would not last")
	_ = cmd.MarkFlagDirname("kustomize") // the flag exists
}

// needsSpecs is the check for a command whose arguments are PATHs of specs.
func (f *inputFlags) needsSpecs(cmd *cobra.Command, paths []string) error {
	if len(paths)+len(f.kustomizations) == 0 {
		return wrongCall(cmd, fmt.Errorf("%s needs a PATH, or -k DIR", cmd.Name()))
	}
	return nil
}

func (f *inputFlags) load(cmd *cobra.Command, paths []string) (*build.Specs, error) {
	specs, err := build.Input{Paths: paths, Kustomizations: f.kustomizations, Exclude: f.exclude, Stdin: cmd.InOrStdin()}.Load()
	if err == nil && f.strict {
		// Were an expiry to stop the output, the old one would stay in force, with the Exception in it.
		emits := cmd.Name() == "generate" || cmd.Name() == "bundle"
		specs.Strict = func(code diag.Code) bool { return code != diag.Expired || !emits }
	}
	return specs, err
}
