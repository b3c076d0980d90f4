package cli

import (
	"bufio"
	"cmp"
	"errors"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"admitc.dev/admitc/cmd/internal/audit"
	"admitc.dev/admitc/compiler/admit"
)

type impactCommand struct {
	objectFlags
	toPolicies, toKustomizations      []string
	toEnvironment, fromLevel, toLevel string
	format                            string
}

var impactFormats = map[string]func(io.Writer) (audit.ImpactWriter, error){
	"text": audit.ImpactText, "json": audit.ImpactJSON, "markdown": audit.ImpactMarkdown,
}

func newImpactCommand() *cobra.Command {
	var i impactCommand
	cmd := &cobra.Command{
		Use:   "impact -p PATH (--to-level LEVEL | --to PATH | --to-env ENV) (FILE... | --cluster)",
		Short: "Show what a stricter level or other specs would newly deny, warn about or mutate",
		Long: `Impact audits the same objects twice, as things are and as they would be, and
reports the differences by rule and namespace. A level replaces the Environment's
denyLevel, and leaves its overrides.

It exits with 1 if something would newly be denied, or could not be read.`,
		Example: `  admitc impact -p policies -e prod --to-level MED --cluster
  admitc impact -p main/policies --to policies -e prod -o markdown manifests`,
		RunE: i.run,
	}
	i.register(cmd)
	levels := []string{"OFF", "LOW", "MED", "MEDIUM", "HIGH"}
	cmd.Flags().StringArrayVar(&i.toPolicies, "to", nil, "a `PATH` with the specs as they would be; may be repeated")
	cmd.Flags().StringArrayVar(&i.toKustomizations, "to-kustomize", nil, "a `DIR` from which kustomize builds the specs as they would be; may be repeated")
	cmd.Flags().StringVar(&i.toEnvironment, "to-env", "", "the `NAME` of the Environment as it would be")
	_ = cmd.RegisterFlagCompletionFunc("to-env", completeEnvironment) // the flag exists
	cmd.Flags().Var(&choice{&i.fromLevel, levels}, "from-level", "the deny level as it is (default the Environment's)")
	cmd.Flags().Var(&choice{&i.toLevel, levels}, "to-level", "the deny level as it would be")
	addChoice(cmd, &i.format, "output", "o", "the format of the report", "text", "json", "markdown")
	return cmd
}

func (i *impactCommand) run(cmd *cobra.Command, files []string) error {
	request, err := i.request(cmd, files, i.toPolicies)
	if err != nil {
		return err
	}
	if len(i.toPolicies)+len(i.toKustomizations) == 0 && i.toEnvironment+i.fromLevel+i.toLevel == "" {
		return wrongCall(cmd, errors.New("impact needs something to compare with: --to-level, --to or --to-env"))
	}
	defer i.open(cmd, files)()
	before, after, err := i.admitters(cmd)
	if err != nil {
		return err
	}
	items, err := i.items(cmd, request, before, after)
	if err != nil {
		return err
	}
	out := bufio.NewWriter(cmd.OutOrStdout())
	writer, err := impactFormats[i.format](out)
	if err != nil {
		return err
	}
	impact, err := audit.Compare(cmd.Context(), before, after, items, writer, faultPrinter(cmd))
	if err != nil {
		return err
	}
	return finish(out, impact.Fails() || i.strict && impact.Children > 0)
}

func (i *impactCommand) admitters(cmd *cobra.Command) (before, after *admit.Admitter, err error) {
	specs, err := i.load(cmd, i.policies)
	toSpecs := specs
	if err == nil && len(i.toPolicies)+len(i.toKustomizations) > 0 {
		to := i.inputFlags
		to.kustomizations = i.toKustomizations
		toSpecs, err = to.load(cmd, i.toPolicies)
	}
	if err != nil {
		return nil, nil, err
	}
	options, toOptions := i.options(), i.options()
	options.DenyLevel, toOptions.DenyLevel = i.fromLevel, i.toLevel
	toOptions.Environment = cmp.Or(i.toEnvironment, options.Environment)

	from, err := specs.Compile(options)
	if err != nil {
		return nil, nil, err
	}
	to, err := toSpecs.Compile(toOptions)
	if err != nil {
		return nil, nil, err
	}
	if err := printErrors(cmd, slices.Concat(specs.Sources, toSpecs.Sources), slices.Concat(from.Diagnostics, to.Diagnostics)); err != nil {
		return nil, nil, err
	}
	if before, err = from.Admitter(); err == nil {
		after, err = to.Admitter()
	}
	return before, after, err
}
