package cli

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"

	"github.com/spf13/cobra"

	"admitc.dev/admitc/cmd/internal/audit"
	"admitc.dev/admitc/cmd/internal/build"
	"admitc.dev/admitc/compiler/admit"
	"admitc.dev/admitc/compiler/runtime/ir"
)

// objectFlags say where audit and impact find objects: in files, or in a cluster.
type objectFlags struct {
	requestFlags
	clusterFlags
	cluster bool
	// connected is the cluster that items reads.
	connected *audit.Cluster
	// files is the other source, and unreadable why there is none.
	files      *audit.Files
	unreadable error
}

// open begins to read the files, until stop is called. A fault in their paths waits for items, since those of the specs come first.
func (f *objectFlags) open(cmd *cobra.Command, paths []string) (stop func()) {
	ctx, stop := context.WithCancel(cmd.Context())
	if !f.cluster {
		f.files = &audit.Files{Stdin: cmd.InOrStdin()}
		f.files.Paths, f.unreadable = build.Files(paths, f.exclude...)
		f.files.ReadAhead(ctx)
	}
	return stop
}

func (f *objectFlags) register(cmd *cobra.Command) {
	f.requestFlags.register(cmd)
	cmd.Flags().BoolVar(&f.cluster, "cluster", false, "read the objects from a cluster, or with -n from one of its namespaces")
	f.clusterFlags.register(cmd)
	cmd.Args = func(cmd *cobra.Command, files []string) error {
		switch {
		case f.cluster && len(files) > 0:
			return wrongCall(cmd, errors.New("give FILEs or --cluster, not both"))
		case f.cluster:
			return nil
		case f.kubeconfig != "" || f.context != "":
			return wrongCall(cmd, errors.New("--kubeconfig and --context need --cluster"))
		}
		return needs("FILE, or --cluster")(cmd, files)
	}
}

// items returns the objects that the admitters may have something to say about.
func (f *objectFlags) items(cmd *cobra.Command, request admit.Request, admitters ...*admit.Admitter) (iter.Seq[audit.Item], error) {
	if f.externalData == "" {
		request.Resolve = nil // the mutations that look something up are then not judged
	}
	inventory, err := f.inventory(cmd, request, admitters...)
	if err != nil {
		return nil, err
	}
	request.Inventory = inventory
	findNamespaces := slices.ContainsFunc(admitters, (*admit.Admitter).ReadsNamespaces)
	if !f.cluster {
		f.files.Request, f.files.FindNamespaces = request, findNamespaces
		return f.files.Items(), f.unreadable
	}

	var kinds []ir.Kind
	for _, admitter := range admitters {
		kinds = append(kinds, admitter.Kinds()...)
	}
	f.connected = &audit.Cluster{Namespace: f.namespace, FindNamespaces: findNamespaces, Request: request}
	return f.connected.Items(cmd.Context()), f.connect(cmd, f.connected, kinds)
}

// showProgress replaces the last line of a terminal. Whatever is written next overwrites it.
func showProgress(cmd *cobra.Command, text string) {
	if isTerminal(cmd.ErrOrStderr()) {
		fmt.Fprintf(cmd.ErrOrStderr(), "\x1b[K%s\r", text)
	}
}

func faultPrinter(cmd *cobra.Command) func(audit.Fault) {
	return func(fault audit.Fault) {
		showProgress(cmd, "")
		fmt.Fprintln(cmd.ErrOrStderr(), fault)
	}
}
