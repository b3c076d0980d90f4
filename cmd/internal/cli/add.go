package cli

import (
	"fmt"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"admitc.dev/admitc/cmd/internal/packs"
)

func newAddCommand() *cobra.Command {
	var dir string
	cmd := &cobra.Command{
		Use:   "add [PACK...]",
		Short: "Copy starter policies into the repository, or list them",
		Long: `Add copies starter packs, with the packs that they need and their tests, into
policies/. The copies are yours to edit: a file that exists is left as it is.
Without a PACK it lists them.`,
		Example: "  admitc add pod-security/restricted istio",
		RunE: func(cmd *cobra.Command, names []string) error {
			if len(names) == 0 {
				return listPacks(cmd)
			}
			files, err := packs.Add(dir, names)
			if err != nil {
				return err
			}
			for _, file := range files {
				if file.Differs {
					fmt.Fprintf(cmd.ErrOrStderr(), "note: kept %s, which differs from the pack's\n", file.Path)
				} else if !file.Existed {
					fmt.Fprintln(cmd.OutOrStdout(), "created", file.Path)
				}
			}
			return nil
		},
	}
	for _, pack := range packs.All() {
		cmd.ValidArgs = append(cmd.ValidArgs, cobra.CompletionWithDesc(pack.Name, pack.About))
	}
	cmd.Flags().StringVar(&dir, "out", "policies", "the `DIR` to copy into")
	_ = cmd.MarkFlagDirname("out") // the flag exists
	return cmd
}

func listPacks(cmd *cobra.Command) error {
	table := tabwriter.NewWriter(cmd.OutOrStdout(), 0, 0, 2, ' ', 0)
	for _, pack := range packs.All() {
		if pack.Needs != "" {
			pack.About += ", with " + pack.Needs
		}
		fmt.Fprintf(table, "%s\t%s\n", pack.Name, pack.About)
	}
	return table.Flush()
}
