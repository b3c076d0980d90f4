// Admitc compiles admission specs into Kubernetes objects.
package main

import (
	"os"

	"admitc.dev/admitc/cmd/internal/cli"
)

func main() { os.Exit(cli.Run(os.Args[1:], os.Stdin, os.Stdout, os.Stderr)) }
