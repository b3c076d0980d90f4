package cli

import (
	"fmt"

	"github.com/spf13/cobra"
)

func newBundleCommand() *cobra.Command {
	var flags specFlags
	cmd := &cobra.Command{
		Use:     "bundle [-e ENV] PATH...",
		Short:   "Print the bundle of rules that admitc-webhook serves",
		Example: "  admitc bundle -e prod policies > bundle.json",
		Args:    flags.needsSpecs,
		RunE: func(cmd *cobra.Command, paths []string) error {
			result, err := flags.compile(cmd, paths)
			if err != nil {
				return err
			}
			if native := result.Output.NativeMutations(); native > 0 {
				fmt.Fprintf(cmd.ErrOrStderr(), "note: the bundle leaves out the mutations that run in the API server: %d\n", native)
			}
			return printResult(cmd, result.Output.Bundle())
		},
	}
	flags.register(cmd)
	return cmd
}
