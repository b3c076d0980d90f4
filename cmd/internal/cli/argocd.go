package cli

import (
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"admitc.dev/admitc/cmd/internal/argocd"
	"admitc.dev/admitc/cmd/internal/build"
	"admitc.dev/admitc/compiler"
)

func newArgoCDCommand() *cobra.Command {
	var discover bool
	cmd := &cobra.Command{
		Use:   "argocd",
		Short: "Run as an Argo CD config management plugin",
		Long: `Compile the working directory, as the generate command of an Argo CD plugin.

The parameters environment and paths come from ARGOCD_APP_PARAMETERS, and the
cluster's abilities from KUBE_VERSION and KUBE_API_VERSIONS.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return runPlugin(cmd, discover) },
	}
	cmd.Flags().BoolVar(&discover, "discover", false, "print a line if the working directory is a folder of specs")
	return cmd
}

func runPlugin(cmd *cobra.Command, discover bool) error {
	call, err := argocd.ReadCall(os.Getenv)
	if discover && err != nil {
		// Argo CD shows no error of discovery, so leave this one to generate.
		call.Paths, err = []string{"."}, nil
	}
	if err != nil {
		return err
	}
	sources, err := build.Read(call.Paths, cmd.InOrStdin())
	if err != nil {
		return err
	}
	if discover {
		if !call.Claims(sources) {
			return nil
		}
		return printResult(cmd, []byte("admitc\n"))
	}
	result, err := compileAndReport(cmd, build.Load(sources), compiler.Options{Environment: call.Environment, Now: time.Now().UTC(), Cluster: call.Cluster})
	if err != nil {
		return err
	}
	if len(result.Output.Objects()) == 0 {
		fmt.Fprintln(cmd.ErrOrStderr(), "admitc: the specs give no object, and empty output would make Argo CD prune every policy; delete the Application if that is meant")
		return errFindings
	}
	return printResult(cmd, result.Output.Stream())
}
