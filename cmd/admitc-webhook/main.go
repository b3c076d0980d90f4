// Command admitc-webhook serves a bundle of mutations to the Kubernetes API server.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"admitc.dev/admitc/cmd/internal/webhook"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // A second signal ends the process at once.
	os.Exit(webhook.Main(ctx, os.Args[1:], os.Stdout, os.Stderr))
}
