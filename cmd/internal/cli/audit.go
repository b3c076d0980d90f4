package cli

import (
	"bufio"
	"errors"
	"fmt"
	"io"

	"admitc.dev/admitc/cmd/internal/report"
	"admitc.dev/admitc/compiler/admit"

	"github.com/spf13/cobra"

	"admitc.dev/admitc/cmd/internal/audit"
)

type auditCommand struct {
	objectFlags
	format, failOn      string
	fix, yes, templates bool
}

var auditFormats = map[string]func(io.Writer) (audit.Writer, error){
	"text": audit.Text, "json": audit.JSON, "sarif": audit.SARIF, "policyreport": audit.PolicyReport,
}

func newAuditCommand() *cobra.Command {
	var a auditCommand
	cmd := &cobra.Command{
		Use:   "audit -p PATH (FILE... | --cluster)",
		Short: "Show what existing objects violate, and what would be mutated",
		Long: `Audit judges each object as if it were created now. Rules that need a user or an
old object are listed as not judged. It writes to a cluster only with --fix --yes.

It exits with 1 if something would be denied, or could not be read.`,
		Example: `  helm template . | admitc audit -p policies -e prod -
  admitc audit -p policies -e prod --cluster --fail-on MED`,
		RunE: a.run,
	}
	a.register(cmd)
	cmd.Flags().BoolVar(&a.fix, "fix", false, "with --cluster, show the patches that bring objects in line with the mutations")
	cmd.Flags().BoolVar(&a.yes, "yes", false, "with --fix, write those patches")
	cmd.Flags().BoolVar(&a.templates, "templates", false, "with --fix, change pod templates too, which starts rollouts")
	addChoice(cmd, &a.format, "output", "o", "the format of the report", "text", "json", "sarif", "policyreport")
	addChoice(cmd, &a.failOn, "fail-on", "", "what fails the run: a denial, a violation of at least that severity, or nothing",
		string(audit.Denied), "HIGH", "MED", "MEDIUM", "LOW", string(audit.Never))
	return cmd
}

func (a *auditCommand) run(cmd *cobra.Command, files []string) error {
	if a.fix && (!a.cluster || a.format != "text") || !a.fix && (a.yes || a.templates) {
		return wrongCall(cmd, errors.New("--fix needs --cluster and writes text; --yes and --templates need --fix"))
	}
	request, err := a.request(cmd, files)
	if err != nil {
		return err
	}
	defer a.open(cmd, files)()
	admitter, err := a.admitter(cmd)
	if err != nil {
		return err
	}
	items, err := a.items(cmd, request, admitter)
	if err != nil {
		return err
	}
	if a.fix {
		return a.runFix(cmd, admitter)
	}
	out := bufio.NewWriterSize(cmd.OutOrStdout(), 64<<10)
	writer, err := auditFormats[a.format](out)
	if err != nil {
		return err
	}
	summary, err := audit.Run(cmd.Context(), admitter, items, fieldWarner{writer, cmd.ErrOrStderr()}, faultPrinter(cmd))
	if err != nil {
		return err
	}
	if a.failOn == "MEDIUM" {
		a.failOn = "MED"
	}
	return finish(out, summary.Fails(audit.Threshold(a.failOn)) || a.strict && summary.Children > 0)
}

func (a *auditCommand) runFix(cmd *cobra.Command, admitter *admit.Admitter) error {
	fixer := audit.Fixer{Cluster: a.connected, Admitter: admitter, Templates: a.templates, Write: a.yes, Out: cmd.OutOrStdout()}
	fixes, faults := fixer.Run(cmd.Context(), faultPrinter(cmd))
	summary := " to fix. Nothing was written; --yes does that.\n"
	if a.yes {
		summary = " fixed.\n"
	}
	if err := printResult(cmd, []byte(report.Count(fixes, "object")+summary)); err != nil || faults == 0 {
		return err
	}
	return errFindings
}

type fieldWarner struct {
	audit.Writer
	stderr io.Writer
}

func (w fieldWarner) Finding(finding *audit.Finding) error {
	for _, field := range finding.UnknownFields {
		fmt.Fprintf(w.stderr, "%s: warning: %s: %s\n", finding.Subject.Pos, finding.Subject, field)
	}
	return w.Writer.Finding(finding)
}

func finish(out *bufio.Writer, failed bool) error {
	if err := out.Flush(); err != nil || !failed {
		return err
	}
	return errFindings
}
