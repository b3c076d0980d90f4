package cli

import (
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"admitc.dev/admitc/compiler"
	"admitc.dev/admitc/compiler/diag"
	"admitc.dev/admitc/compiler/gatekeeper"
	"admitc.dev/admitc/compiler/kube"
	"admitc.dev/admitc/compiler/kyverno"
	"admitc.dev/admitc/compiler/spec"
)

func newImportCommand() *cobra.Command {
	var input inputFlags
	var kubernetes string
	cmd := &cobra.Command{
		Use:   "import PATH...",
		Short: "Rewrite other tools' policies as admitc specs",
		Long: `Rewrite Gatekeeper's mutators and constraints, Kyverno's policies, and hand-written
admission policies as Mutations and Policies, on stdout.
What cannot be carried over is listed on stderr, and in a comment at the top.

Importing is optional: every command reads Gatekeeper's kinds as they are, and the
others with --dialect.`,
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
			more, problems := kyverno.Import(specs.Set, target)
			if err := printDiagnostics(cmd, specs.Sources, slices.Concat(diagnostics, problems, specs.Diagnostics, unreadPolicies(specs.Set))); err != nil {
				return err
			}
			if len(imported) > 0 && len(more) > 0 {
				imported = append(imported, "---\n"...)
			}
			imported = append(imported, more...)
			if len(imported) == 0 {
				return errors.New("found no mutator, constraint or Provider to import, and no policy of a dialect")
			}
			return printResult(cmd, imported)
		},
	}
	input.register(cmd)
	cmd.Flags().StringVar(&kubernetes, "kubernetes", kube.Oldest.String(), "write CEL for Kubernetes `VERSION` and later")
	return cmd
}

// unreadPolicies returns the errors of the dialects' documents that are broken, which would else be missing in silence.
func unreadPolicies(set *spec.Set) (problems diag.List) {
	for _, m := range set.Malformed {
		if slices.ContainsFunc(m.Types, func(d spec.Document) bool { return compiler.DialectOf(d) != "" }) {
			problems = append(problems, m.Problem)
		}
	}
	return problems
}
