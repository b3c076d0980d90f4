package kube

import (
	"regexp"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

var vowelBeforeY = regexp.MustCompile(`([aeou])ies$`)

// GuessResource returns the plural that the usual English rules give a kind.
func GuessResource(kind string) string {
	guessed, _ := meta.UnsafeGuessKindToResource(schema.GroupVersionKind{Kind: kind})
	// The library makes gatewaies of Gateway.
	return vowelBeforeY.ReplaceAllString(guessed.Resource, "${1}ys")
}
