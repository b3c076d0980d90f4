package cli

import (
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"admitc.dev/admitc/cmd/internal/argocd"
	"admitc.dev/admitc/cmd/internal/build"
	"admitc.dev/admitc/cmd/internal/outdir"
	"admitc.dev/admitc/compiler/diag"
	"admitc.dev/admitc/lower"
)

type generateFlags struct {
	specFlags
	out                                       string
	check, allEnvironments, ignoreDifferences bool
}

func newGenerateCommand() *cobra.Command {
	var f generateFlags
	cmd := &cobra.Command{
		Use:   "generate [-e ENV] [--out DIR [--check]] PATH...",
		Short: "Compile specs into Kubernetes objects",
		Long:  "Compile specs into Kubernetes objects: a YAML stream in apply order, or a folder.",
		Example: `  admitc generate -e prod policies | kubectl apply --server-side -f -
  admitc generate --all-environments --out deploy policies
  admitc generate --all-environments --out deploy --check policies`,
		Args: f.needsSpecs,
		RunE: f.run,
	}
	f.register(cmd)
	flags := cmd.Flags()
	flags.StringVar(&f.out, "out", "", "write a folder for kustomize to `DIR`, and remove stale files from it")
	flags.BoolVar(&f.check, "check", false, "write nothing; print a diff and exit 1 if DIR is stale")
	flags.BoolVar(&f.allEnvironments, "all-environments", false, "write DIR/NAME for each Environment")
	flags.BoolVar(&f.ignoreDifferences, "ignore-differences", false, "print Argo CD's ignoreDifferences for what the mutations overwrite")
	cmd.MarkFlagsMutuallyExclusive("all-environments", "environment")
	cmd.MarkFlagsMutuallyExclusive("ignore-differences", "out")
	_ = cmd.MarkFlagDirname("out") // the flag exists
	return cmd
}

func (f *generateFlags) run(cmd *cobra.Command, paths []string) error {
	if f.out == "" {
		if f.check || f.allEnvironments || cmd.Flags().Changed("out") {
			return wrongCall(cmd, errors.New("a folder must be named with --out DIR"))
		}
		return f.printStream(cmd, paths)
	}
	specs, err := f.load(cmd, paths)
	if err != nil {
		return err
	}
	files, err := f.files(cmd, specs)
	if err != nil {
		return err
	}
	folder := outdir.Folder{Dir: f.out, Files: files, Header: lower.Header, Trees: []string{"runtime", "policies", "audit"}}
	if f.allEnvironments {
		folder.Trees = append(folder.Trees, "*/runtime", "*/policies", "*/audit")
	}
	if f.check {
		return checkFolder(cmd, folder)
	}
	return writeFolder(cmd, folder)
}

func (f *generateFlags) printStream(cmd *cobra.Command, paths []string) error {
	result, err := f.compile(cmd, paths)
	if err != nil {
		return err
	}
	if !f.ignoreDifferences {
		return printResult(cmd, result.Output.Stream())
	}
	fragment, err := argocd.IgnoreDifferences(result.Program.IR())
	if err != nil {
		return err
	}
	return printResult(cmd, fragment)
}

// files compiles for every Environment that is asked for, before anything is written.
func (f *generateFlags) files(cmd *cobra.Command, specs *build.Specs) (map[string][]byte, error) {
	if !f.allEnvironments || len(specs.Environments()) == 0 && specs.Diagnostics.HasErrors() {
		result, err := compileAndReport(cmd, specs, f.options())
		if err != nil {
			return nil, err
		}
		return result.Output.Files(), nil
	}
	if len(specs.Environments()) == 0 {
		return nil, errors.New("--all-environments found no Environment among the inputs")
	}
	files, options := map[string][]byte{}, f.options()
	foundIn := map[string][]string{}
	var diagnostics diag.List
	for _, options.Environment = range specs.Environments() {
		result, err := specs.Compile(options)
		if err != nil {
			return nil, err
		}
		for _, found := range result.Diagnostics {
			foundIn[found.String()] = append(foundIn[found.String()], options.Environment)
		}
		if diagnostics = append(diagnostics, result.Diagnostics...); result.Output != nil {
			for name, content := range result.Output.Files() {
				files[path.Join(options.Environment, name)] = content
			}
		}
	}
	diagnostics = diagnostics.Sorted()
	for _, found := range diagnostics {
		if names := foundIn[found.String()]; len(names) < len(specs.Environments()) {
			found.Notes = append(found.Notes, diag.Note{Message: "when compiled for " + strings.Join(names, ", ")})
		}
	}
	return files, printDiagnostics(cmd, specs.Sources, diagnostics)
}

func checkFolder(cmd *cobra.Command, folder outdir.Folder) error {
	changes, err := folder.Changes()
	if err != nil || len(changes) == 0 {
		return err
	}
	for _, change := range changes {
		fmt.Fprint(cmd.OutOrStdout(), change.Diff(folder.Dir))
	}
	fmt.Fprintf(cmd.ErrOrStderr(), "admitc: %s is stale; run the same command without --check\n", folder.Dir)
	return errFindings
}

func writeFolder(cmd *cobra.Command, folder outdir.Folder) error {
	// A signal must not end the process between two renames.
	ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	changes, err := folder.Write(ctx)
	if err != nil {
		return fmt.Errorf("cannot write %s: %w", folder.Dir, err)
	}
	for _, change := range changes {
		fmt.Fprintln(cmd.OutOrStdout(), change.Action, filepath.Join(folder.Dir, filepath.FromSlash(change.Path)))
	}
	return nil
}
