// Package kube holds what admitc knows about the Kubernetes API server, as tables: kinds and their
// schemas, list keys, defaults, immutable fields, and features by version.
//
// Schemas are generated from k8s.io/api (builtin.txt). The rest is not published in any machine-readable
// form, so it is written here and the end-to-end tests hold it to a real server.
//
// Kinds and schemas are shared and must not be modified. Everything but Catalog.AddCRD is safe for
// concurrent use.
package kube

//go:generate go run ./internal/gen builtin.txt
