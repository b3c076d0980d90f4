package cli

import (
	"errors"
	"regexp"
	"slices"

	"admitc.dev/admitc/cmd/internal/kyvernotest"

	"github.com/spf13/cobra"

	"admitc.dev/admitc/cmd/internal/build"
	"admitc.dev/admitc/cmd/internal/externaldata"
	"admitc.dev/admitc/cmd/internal/suite"
	"admitc.dev/admitc/compiler"
	"admitc.dev/admitc/compiler/gatekeeper"
	"admitc.dev/admitc/compiler/kube"
	"admitc.dev/admitc/compiler/spec"
)

type testCommand struct {
	specFlags
	format, pattern, externalData string
	verbose, requireCovered       bool
}

func newTestCommand() *cobra.Command {
	var t testCommand
	cmd := &cobra.Command{
		Use:   "test PATH...",
		Short: "Run the Tests among the specs, gator's suites and Kyverno's tests",
		Long: `Test sends each case of each Test through the specs, with no cluster, and lists
the rules that no case exercised. -e is for the cases that name no Environment.
It exits with 1 if a case fails.`,
		Args: t.needsSpecs,
		RunE: t.run,
	}
	t.register(cmd)
	cmd.Flags().StringVar(&t.pattern, "run", "", "run only the cases whose TEST/CASE name matches this `REGEXP`")
	cmd.Flags().BoolVarP(&t.verbose, "verbose", "v", false, "list the cases that pass too")
	cmd.Flags().BoolVar(&t.requireCovered, "fail-unexercised", false, "exit with 1 if a step or check is not exercised")
	cmd.Flags().StringVar(&t.externalData, "external-data", "", externaldata.Usage)
	addChoice(cmd, &t.format, "output", "o", "the format of the results", "text", "json", "junit")
	cmd.MarkFlagsMutuallyExclusive("run", "fail-unexercised")
	return cmd
}

func (t *testCommand) run(cmd *cobra.Command, paths []string) error {
	pattern, err := regexp.Compile(t.pattern)
	if err != nil {
		return wrongCall(cmd, err)
	}
	specs, err := t.load(cmd, paths)
	if err != nil {
		return err
	}
	diagnostics := slices.DeleteFunc(slices.Clone(specs.Diagnostics), spec.IsNoSpec) // a suite names its own
	runner := suite.Runner{
		Targets: &suite.Targets{Specs: specs, Options: t.options()},
		Selects: func(test, name string) bool { return pattern.MatchString(test + "/" + name) },
	}
	if runner.Request.Resolve, err = externaldata.Read(t.externalData); err != nil {
		return err
	}
	version, err := t.version(specs)
	if err != nil {
		return err
	}

	// The specs are compiled only for Tests: beside gator's suites stand constraints that exclude each other.
	var results suite.Results
	for _, test := range specs.Set.Tests {
		results.Cases = append(results.Cases, runner.Run(cmd.Context(), test)...)
	}
	if len(specs.Set.Tests) > 0 && t.pattern == "" {
		runner.CoverAllRules()
	}
	suites, problems := gatekeeper.Suites(specs.Set.Gatekeeper)
	for _, found := range suites {
		results.Cases = append(results.Cases, runner.RunGator(cmd.Context(), found, version)...)
	}
	kyvernoCases, err := t.runKyverno(cmd, specs, version, runner.Selects)
	if err != nil {
		return err
	}
	results.Cases = append(results.Cases, kyvernoCases...)
	problems = slices.Concat(problems, diagnostics, runner.Targets.Diagnostics, runner.Problems)
	if err := printErrors(cmd, slices.Concat(specs.Sources, runner.Sources), problems); err != nil {
		return err
	}
	if len(results.Cases) == 0 {
		return errors.New("there is no test case to run")
	}
	if t.pattern == "" {
		results.Unexercised = runner.Coverage.Unexercised()
	}
	return t.write(cmd, results)
}

// runKyverno runs Kyverno's test files, each of which names its own policies.
func (t *testCommand) runKyverno(cmd *cobra.Command, specs *build.Specs, version kube.Version, selects func(suite, name string) bool) (cases []suite.Case, err error) {
	files, err := kyvernotest.Find(specs.Sources, t.exclude)
	for _, file := range files {
		found, err := kyvernotest.Run(cmd.Context(), file, version)
		if err != nil {
			return nil, err
		}
		cases = append(cases, slices.DeleteFunc(found, func(c suite.Case) bool { return !selects(c.Suite, c.Name) })...)
	}
	return cases, err
}

// version returns the Kubernetes version for other tools' tests, and the error of a wrong -e.
func (t *testCommand) version(specs *build.Specs) (kube.Version, error) {
	name := t.options().Environment
	environment, err := compiler.ChooseEnvironment(specs.Set, name)
	if err != nil && name != "" && !specs.Diagnostics.HasErrors() {
		return 0, err
	}
	if environment != nil {
		if version, err := kube.ParseVersion(environment.Kubernetes.Value); err == nil {
			return version, nil
		}
	}
	return kube.Newest, nil
}

func (t *testCommand) write(cmd *cobra.Command, results suite.Results) (err error) {
	switch t.format {
	case "json":
		err = results.JSON(cmd.OutOrStdout())
	case "junit":
		err = results.JUnit(cmd.OutOrStdout())
	default:
		err = results.Text(cmd.OutOrStdout(), t.verbose)
	}
	if err == nil && (results.Tally().Failures > 0 || (t.requireCovered && len(results.Unexercised) > 0)) {
		return errFindings
	}
	return err
}
