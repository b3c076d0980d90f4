package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"admitc.dev/admitc/cmd/internal/krm"
)

func newFunctionCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "fn",
		Short: "Run as a KRM function, for kustomize",
		Long: `Read a ResourceList on standard input and write one to standard output.

A Compile document is the function's config. With mode: Generate the compiled
objects are added; with mode: Admit the items are mutated and validated.
Run with no arguments on a ResourceList, admitc does the same.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return runFunction(cmd) },
	}
}

func runFunction(cmd *cobra.Command) error {
	ok, err := krm.Run(cmd.Context(), cmd.InOrStdin(), cmd.OutOrStdout(), cmd.ErrOrStderr())
	if err == nil && !ok {
		return errFindings
	}
	return err
}

// runBare is admitc without a command, which is how kustomize starts a function.
func runBare(cmd *cobra.Command, _ []string) error {
	if !isTerminal(cmd.InOrStdin()) {
		if err := runFunction(cmd); !errors.Is(err, krm.ErrNoResourceList) {
			return err
		}
	}
	fmt.Fprintln(cmd.ErrOrStderr(), cmd.UsageString())
	return errors.New("name a command, or give a ResourceList on standard input")
}
