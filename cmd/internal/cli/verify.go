package cli

import (
	"io"

	"github.com/spf13/cobra"

	"admitc.dev/admitc/cmd/internal/report"
)

func newVerifyCommand() *cobra.Command {
	var flags specFlags
	var format string
	var obligations bool
	cmd := &cobra.Command{
		Use:   "verify PATH...",
		Short: "Prove the specs, and show the order of the mutations and its reasons",
		Long: `Verify runs all that generate does, and writes no objects. It shows the order of
the mutations, the reason for each edge, the steps that are guarded at run time,
and what the proof assumes. JSON and SARIF are written whether or not the specs pass.`,
		Args: flags.needsSpecs,
		RunE: func(cmd *cobra.Command, paths []string) error {
			specs, err := flags.load(cmd, paths)
			if err != nil {
				return err
			}
			result, err := specs.Compile(flags.options())
			if err != nil {
				return err
			}
			verdict := printDiagnostics(cmd, specs.Sources, result.Diagnostics)
			proof := report.NewProof(result.Program, result.Diagnostics)
			if obligations && result.Program != nil {
				proof.Obligations = result.Program.Obligations()
			}
			formats := map[string]func(io.Writer) error{"text": proof.Text, "json": proof.JSON, "sarif": proof.SARIF, "mermaid": proof.Mermaid}
			if err := formats[format](cmd.OutOrStdout()); err != nil {
				return err
			}
			return verdict
		},
	}
	flags.register(cmd)
	cmd.Flags().BoolVar(&obligations, "obligations", false, "list each obligation of the proof, with what discharged it")
	addChoice(cmd, &format, "output", "o", "the format of the report", "text", "json", "sarif", "mermaid")
	return cmd
}
