// Package webhook is the admission webhook. A process serves one bundle
// for its whole life, so each response comes wholly from one set of rules.
package webhook

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"time"

	"github.com/spf13/pflag"
)

type options struct {
	bundle                string
	listen, metricsListen string
	certFile, keyFile     string
	kubeconfig            string
	decisionLog           bool
	shutdownDelay         time.Duration
}

const usage = `Usage: admitc-webhook --bundle FILE --listen HOST:PORT --tls-cert-file FILE --tls-key-file FILE

Serves the rules of a bundle: POST /mutate, POST /validate, GET /readyz and GET /healthz.

`

// Main serves until ctx is done, and returns the exit status.
func Main(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	var o options
	flags := o.flags()
	flags.Usage = func() { fmt.Fprint(stdout, usage, flags.FlagUsages()) }
	if err := parse(flags, args); errors.Is(err, pflag.ErrHelp) {
		return 0
	} else if err != nil {
		fmt.Fprintf(stderr, "admitc-webhook: %v\nRun 'admitc-webhook --help' for usage.\n", err)
		return 2
	}
	s, err := newServer(o, slog.New(slog.NewJSONHandler(stderr, nil)), stdout)
	if err == nil {
		s.reviewer.memory = newMemory(tuneCollector())
		err = s.run(ctx)
	}
	if err != nil {
		fmt.Fprintf(stderr, "admitc-webhook: %v\n", err)
		return 1
	}
	return 0
}

func (o *options) flags() *pflag.FlagSet {
	flags := pflag.NewFlagSet("admitc-webhook", pflag.ContinueOnError)
	flags.SortFlags = false
	flags.StringVar(&o.bundle, "bundle", "", "the `FILE` that admitc bundle wrote, plain or gzipped")
	flags.StringVar(&o.listen, "listen", "", "the `HOST:PORT` for HTTPS")
	flags.StringVar(&o.certFile, "tls-cert-file", "", "the certificate's PEM `FILE`, read again when it changes")
	flags.StringVar(&o.keyFile, "tls-key-file", "", "the private key's PEM `FILE`")
	flags.StringVar(&o.metricsListen, "metrics-listen", "", "the `HOST:PORT` for /metrics over plain HTTP (default: none)")
	flags.StringVar(&o.kubeconfig, "kubeconfig", "", "the `FILE` for reaching the API server, if the bundle needs it (default: the Pod's service account)")
	flags.BoolVar(&o.decisionLog, "decision-log", false, "write a line of JSON to standard output for each decision")
	flags.DurationVar(&o.shutdownDelay, "shutdown-delay", 0, "how long to go on serving after SIGTERM, while traffic moves away")
	return flags
}

func parse(flags *pflag.FlagSet, args []string) error {
	if err := flags.Parse(args); err != nil {
		return err
	}
	if flags.NArg() > 0 {
		return fmt.Errorf("unexpected argument %q", flags.Arg(0))
	}
	for _, name := range []string{"bundle", "listen", "tls-cert-file", "tls-key-file"} {
		if flags.Lookup(name).Value.String() == "" {
			return fmt.Errorf("--%s is required", name)
		}
	}
	return nil
}
