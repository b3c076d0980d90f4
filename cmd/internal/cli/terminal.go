package cli

import (
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"admitc.dev/admitc/compiler/diag"
	"admitc.dev/admitc/compiler/spec"
)

func isTerminal(stream any) bool {
	file, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// usesColor reports whether to colour what is written to a stream.
func usesColor(stream io.Writer) bool {
	return isTerminal(stream) && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"
}

// printDiagnostics writes diagnostics to stderr, with lines from the sources, and
// returns errFindings if there is an error among them.
func printDiagnostics(cmd *cobra.Command, sources []spec.Source, diagnostics diag.List) error {
	printer := diag.Printer{Lines: spec.Lines(sources), Color: usesColor(cmd.ErrOrStderr())}
	fmt.Fprint(cmd.ErrOrStderr(), printer.Text(diagnostics.Sorted()))
	if diagnostics.HasErrors() {
		return errFindings
	}
	return nil
}

// printResult writes to stdout. A full disk must not pass for success.
func printResult(cmd *cobra.Command, result []byte) error {
	_, err := cmd.OutOrStdout().Write(result)
	return err
}
