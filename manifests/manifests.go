// Package manifests holds what users copy into their own repositories.
package manifests

import "embed"

// Policies has the starter packs, under policies/.
//
//go:embed policies
var Policies embed.FS
