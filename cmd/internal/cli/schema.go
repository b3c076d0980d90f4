package cli

import (
	"github.com/spf13/cobra"

	"admitc.dev/admitc/compiler/spec"
)

func newSchemaCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "schema",
		Short: "Print the JSON Schema of admitc's kinds, for editors",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			schema, err := spec.JSONSchema()
			if err != nil {
				return err
			}
			return printResult(cmd, schema)
		},
	}
}
