package cli

import (
	"github.com/spf13/cobra"

	"admitc.dev/admitc/cmd/internal/build"
	"admitc.dev/admitc/cmd/internal/manifest"
	"admitc.dev/admitc/compiler/admit"
	"admitc.dev/admitc/compiler/diag"
)

// inventory returns the objects of --inventory, or nil if no rule reads any.
func (f *requestFlags) inventory(cmd *cobra.Command, stored admit.Request, admitters ...*admit.Admitter) (*admit.Inventory, error) {
	inventory, err := admit.NewInventory(admitters...)
	if err != nil || len(f.inventoryFiles) == 0 {
		return inventory, err
	}
	sources, err := build.Read(f.inventoryFiles, cmd.InOrStdin())
	if err != nil {
		return nil, err
	}
	objects, problems := manifest.ReadAll(sources)
	for i := 0; inventory != nil && i < len(objects); i++ {
		stored.Object = objects[i].Content
		if err := inventory.Add(stored); err != nil {
			problems.Errorf(diag.Schema, objects[i].Pos, "%s: %v", manifest.RefOf(stored.Object), err)
		}
	}
	return inventory, printDiagnostics(cmd, sources, problems)
}
