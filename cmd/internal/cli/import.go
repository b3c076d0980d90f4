package cli

import (
	"errors"

	"github.com/spf13/cobra"

	"admitc.dev/admitc/compiler/gatekeeper"
	"admitc.dev/admitc/compiler/kube"
)

func newImportCommand() *cobra.Command {
	var input inputFlags
	var kubernetes string
	cmd := &cobra.Command{
		Use:   "import PATH...",
		Short: "Rewrite Gatekeeper documents as admitc specs",
		Long: `Rewrite Gatekeeper's mutators and constraints as Mutations and Policies, on stdout.
What cannot be carried over is listed on stderr, and in a comment at the top.

Importing is optional: every command reads Gatekeeper's kinds as they are.`,
		Example: "  admitc import gatekeeper > policies/imported.yaml",
		Args:    input.needsSpecs,
		RunE: func(cmd *cobra.Command, paths []string) error {
			target, err := kube.ParseVersion(kubernetes)
			if err != nil {
				return wrongCall(cmd, err)
			}
			specs, err := input.load(cmd, paths)
			if err != nil {
				return err
			}
			imported, diagnostics := gatekeeper.Import(specs.Set, target)
			if err := printDiagnostics(cmd, specs.Sources, append(diagnostics, specs.Diagnostics...)); err != nil {
				return err
			}
			if len(imported) == 0 {
				return errors.New("found no mutator, constraint or Provider to import")
			}
			return printResult(cmd, imported)
		},
	}
	input.register(cmd)
	cmd.Flags().StringVar(&kubernetes, "kubernetes", kube.Oldest.String(), "write CEL for Kubernetes `VERSION` and later")
	return cmd
}
