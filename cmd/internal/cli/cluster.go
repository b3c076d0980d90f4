package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"
	_ "k8s.io/client-go/plugin/pkg/client/auth/oidc" // a kubeconfig may name this provider, which client-go links only on request
	"k8s.io/client-go/tools/clientcmd"

	"admitc.dev/admitc/cmd/internal/audit"
	"admitc.dev/admitc/compiler/runtime/ir"
)

// clusterFlags say how to reach a cluster. In a Pod without a kubeconfig, its service account does.
type clusterFlags struct{ kubeconfig, context string }

func (f *clusterFlags) register(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.kubeconfig, "kubeconfig", "", "the cluster's kubeconfig `FILE` (default $KUBECONFIG or ~/.kube/config)")
	cmd.Flags().StringVar(&f.context, "context", "", "the `NAME` of a context in that kubeconfig")
}

// connect fills the inventory of the cluster's Request, and finds the kinds.
func (f *clusterFlags) connect(cmd *cobra.Command, cluster *audit.Cluster, kinds []ir.Kind) error {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath, rules.MigrationRules = f.kubeconfig, nil
	config, err := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, &clientcmd.ConfigOverrides{CurrentContext: f.context}).ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return errors.New("found no kubeconfig for the cluster: set KUBECONFIG, or give --kubeconfig")
	} else if err != nil {
		return err
	}
	if inventory := cluster.Request.Inventory; inventory != nil {
		if err := audit.ReadInventory(cmd.Context(), config, inventory); err != nil {
			return fmt.Errorf("cannot read the cluster at %s: %w", config.Host, err)
		}
	}
	cluster.Progress = func(text string) { showProgress(cmd, text) }
	unserved, err := cluster.Connect(cmd.Context(), config, kinds)
	if err != nil {
		return fmt.Errorf("cannot read the cluster at %s: %w", config.Host, err)
	}
	for _, kind := range unserved {
		fmt.Fprintf(cmd.ErrOrStderr(), "note: the cluster does not serve %s, so it holds none\n", kind)
	}
	return nil
}
