package cli

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/validation"

	"admitc.dev/admitc/cmd/internal/audit"
	"admitc.dev/admitc/cmd/internal/build"
	"admitc.dev/admitc/compiler/admit"
)

type reportCommand struct {
	clusterFlags
	rules, name string
}

func newReportCommand() *cobra.Command {
	var r reportCommand
	cmd := &cobra.Command{
		Use:   "report --rules FILE --name NAME",
		Short: "Keep a cluster's PolicyReports up to date, as the scheduled audit does",
		Long: `Report is what the CronJob of an Environment's audit runs. It audits the cluster,
writes the PolicyReports that differ, and deletes those of its own that are stale.

It exits with 1 if something could not be read or written. Violations do not fail it.`,
		Args: cobra.NoArgs,
		RunE: r.run,
	}
	r.register(cmd)
	cmd.Flags().StringVar(&r.rules, "rules", "", "the `FILE` in the ConfigMap that generate emits beside the CronJob")
	cmd.Flags().StringVar(&r.name, "name", "", "the `NAME` that tells this audit's reports from all others")
	return cmd
}

func (r *reportCommand) run(cmd *cobra.Command, _ []string) error {
	if r.rules == "" || len(validation.IsDNS1123Label(r.name)) > 0 {
		return wrongCall(cmd, errors.New("report needs --rules, and a --name of up to 63 lower-case letters, digits and dashes"))
	}
	admitter, err := readRules(r.rules, cmd.InOrStdin())
	if err != nil {
		return err
	}
	cluster := &audit.Cluster{FindNamespaces: admitter.ReadsNamespaces()}
	if cluster.Request.Inventory, err = admit.NewInventory(admitter); err != nil {
		return err
	}
	if err := r.connect(cmd, cluster, admitter.WrittenKinds()); err != nil {
		return err
	}
	publisher := audit.Publisher{Cluster: cluster, Admitter: admitter, Name: r.name, Out: cmd.OutOrStdout(), OnFault: faultPrinter(cmd)}
	if faults, err := publisher.Run(cmd.Context()); err != nil || faults == 0 {
		return err
	}
	return errFindings
}

func readRules(file string, stdin io.Reader) (admitter *admit.Admitter, err error) {
	name, input, err := build.Open(file, stdin)
	if err != nil {
		return nil, err
	}
	defer input.Close()
	content, err := io.ReadAll(input)
	if packed, notPacked := gzip.NewReader(bytes.NewReader(content)); err == nil && notPacked == nil {
		content, err = io.ReadAll(packed)
	}
	if err == nil {
		admitter, err = admit.Decode(content)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read %s: %w", name, err)
	}
	return admitter, nil
}
