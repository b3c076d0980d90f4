package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"admitc.dev/admitc/cmd/internal/scaffold"
)

func newInitCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "init [DIR]",
		Short: "Start a policy repository",
		Long:  "Write specs, dev and prod Environments, a test, a Makefile and a CI workflow to DIR, or here.",
		Args:  cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			dir := append(args, ".")[0]
			paths, err := scaffold.Write(dir)
			if err != nil {
				return err
			}
			for _, path := range paths {
				fmt.Fprintln(cmd.OutOrStdout(), "created", path)
			}
			if strings.ContainsAny(dir, " \t") {
				dir = `"` + dir + `"`
			}
			fmt.Fprintf(cmd.ErrOrStderr(), "Next: make -C %s generate check\n", dir)
			return nil
		},
	}
}
