package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"admitc.dev/admitc/cmd/internal/build"
	"admitc.dev/admitc/compiler"
)

// specFlags are the flags of every command that compiles.
type specFlags struct {
	inputFlags
	environment string
	now         date
	dialects    []string
}

func (f *specFlags) register(cmd *cobra.Command) {
	f.inputFlags.register(cmd)
	cmd.Flags().StringVarP(&f.environment, "environment", "e", "", "compile for the Environment `NAME`; needed if there are several")
	cmd.Flags().Var(&f.now, "now", "judge the expiry of Exceptions on this day (default today, in UTC)")
	cmd.Flags().StringArrayVar(&f.dialects, "dialect", nil, "also compile the policies of `NAME`, "+strings.Join(compiler.Dialects(), " or ")+"; may be repeated")
	_ = cmd.RegisterFlagCompletionFunc("dialect", cobra.FixedCompletions(compiler.Dialects(), cobra.ShellCompDirectiveNoFileComp)) // the flag exists
	_ = cmd.RegisterFlagCompletionFunc("environment", completeEnvironment)                                                         // the flag exists
}

func (f *specFlags) options() compiler.Options {
	return compiler.Options{Environment: f.environment, Now: f.now.orToday()}
}

// load reads the specs, and gives each Environment the dialects of the command line.
func (f *specFlags) load(cmd *cobra.Command, paths []string) (*build.Specs, error) {
	known, chosen := compiler.Dialects(), make([]string, len(f.dialects))
	for i, given := range f.dialects {
		index := slices.IndexFunc(known, func(name string) bool { return strings.EqualFold(name, given) })
		if index < 0 {
			return nil, wrongCall(cmd, fmt.Errorf("unknown dialect %q; there are %s", given, strings.Join(known, " and ")))
		}
		chosen[i] = known[index]
	}
	specs, err := f.inputFlags.load(cmd, paths)
	if err == nil {
		specs.Set = compiler.WithDialects(specs.Set, chosen...)
	}
	return specs, err
}

// load also warns of policies that are left out. That changes the answers, and a command about objects prints few warnings.
func (f *requestFlags) load(cmd *cobra.Command, paths []string) (*build.Specs, error) {
	specs, err := f.specFlags.load(cmd, paths)
	if err != nil {
		return nil, err
	}
	environment, _ := compiler.ChooseEnvironment(specs.Set, f.environment) // compiling reports a bad choice
	if leftOut := compiler.LeftOut(specs.Set, environment); len(leftOut) > 0 && !leftOut.HasErrors() {
		err = printDiagnostics(cmd, specs.Sources, leftOut)
	}
	return specs, err
}

// compile builds the specs under paths, and prints the diagnostics.
func (f *specFlags) compile(cmd *cobra.Command, paths []string) (*build.Result, error) {
	specs, err := f.load(cmd, paths)
	if err != nil {
		return nil, err
	}
	return compileAndReport(cmd, specs, f.options())
}

func compileAndReport(cmd *cobra.Command, specs *build.Specs, options compiler.Options) (*build.Result, error) {
	result, err := specs.Compile(options)
	if err != nil {
		return nil, err
	}
	return result, printDiagnostics(cmd, specs.Sources, result.Diagnostics)
}

// completeEnvironment offers the Environments under the PATHs typed so far, or else
// under the working directory.
func completeEnvironment(_ *cobra.Command, paths []string, _ string) ([]cobra.Completion, cobra.ShellCompDirective) {
	if len(paths) == 0 {
		paths = []string{"."}
	}
	var names []cobra.Completion
	if sources, err := build.Read(paths, strings.NewReader("")); err == nil {
		names = build.Load(sources).Environments()
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}
