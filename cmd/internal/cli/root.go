// Package cli is admitc's command line: one file for each command.
//
// A command returns errFindings once it has reported them. Any other error is a
// wrong call or an unreadable path, and Run prints it.
package cli

import (
	"errors"
	"fmt"
	"io"
	"runtime/debug"
	"strings"

	"github.com/spf13/cobra"
)

// The exit statuses.
const (
	exitOK        = 0
	exitFindings  = 1
	exitWrongCall = 2
)

var errFindings = errors.New("findings were reported")

// version is set by the linker in a release.
var version string

// Run carries out one call of admitc, and returns its exit status.
func Run(args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	tuneOnce()
	root := newRootCommand()
	root.SetArgs(append([]string{}, args...)) // to cobra, nil means os.Args
	root.SetIn(stdin)
	root.SetOut(stdout)
	root.SetErr(stderr)
	addCompletion(root)
	switch err := root.Execute(); {
	case err == nil:
		return exitOK
	case errors.Is(err, errFindings):
		return exitFindings
	default:
		fmt.Fprintln(stderr, "admitc:", err)
		return exitWrongCall
	}
}

func newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "admitc",
		Short: "Compile and prove Kubernetes admission rules",
		Long: `admitc compiles Mutations and Policies into Kubernetes admission objects, after
proving that the mutations converge.

A PATH is a file, a folder or - for standard input.
Exit status: 0 fine; 1 findings; 2 wrong call or unreadable path.`,
		Version:       buildVersion(),
		RunE:          runBare,
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetFlagErrorFunc(wrongCall)
	cobra.AddTemplateFunc("plainSwitches", plainSwitches)
	root.SetUsageTemplate(strings.ReplaceAll(root.UsageTemplate(), ".FlagUsages", ".FlagUsages | plainSwitches"))
	root.AddCommand(
		newGenerateCommand(),
		newVerifyCommand(),
		newBundleCommand(),
		newEvalCommand(),
		newTestCommand(),
		newAuditCommand(),
		newImpactCommand(),
		newReportCommand(),
		newFunctionCommand(),
		newArgoCDCommand(),
		newImportCommand(),
		newInitCommand(),
		newAddCommand(),
		newSchemaCommand(),
	)
	return root
}

// addCompletion makes an unknown shell an error. cobra would print help, for the shell to run.
func addCompletion(root *cobra.Command) {
	root.InitDefaultCompletionCmd()
	completion, _, _ := root.Find([]string{"completion"})
	completion.RunE = func(cmd *cobra.Command, _ []string) error {
		return wrongCall(cmd, errors.New("name a shell: bash, zsh, fish or powershell"))
	}
}

// plainSwitches blanks out what pflag writes after each flag that takes no value.
func plainSwitches(usages string) string {
	const suffix = "[=true|false]"
	return strings.ReplaceAll(usages, suffix, strings.Repeat(" ", len(suffix)))
}

// wrongCall adds to an error where to read how the command is called.
func wrongCall(cmd *cobra.Command, err error) error {
	return fmt.Errorf("%w\nSee '%s --help'", err, cmd.CommandPath())
}

// needs is the check for a command that takes one or more of something.
func needs(what string) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) == 0 {
			return wrongCall(cmd, fmt.Errorf("%s needs a %s", cmd.Name(), what))
		}
		return nil
	}
}

func buildVersion() string {
	if info, ok := debug.ReadBuildInfo(); ok && version == "" {
		return info.Main.Version
	}
	return version
}
