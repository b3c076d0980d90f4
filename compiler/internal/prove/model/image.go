package model

import (
	"strings"

	"github.com/google/cel-go/common/operators"

	"admitc.dev/admitc/compiler/celast"
	"admitc.dev/admitc/compiler/runtime/ir"
)

// KeepsFit reports whether an image fits the glob after the rewrite just if it did before.
func KeepsFit(image *ir.Image, glob ir.Glob) bool {
	text, isSuffix, _ := glob.Split()
	if isSuffix {
		return image.Tag+image.Digest == "" && strings.HasPrefix(text, ":") && !strings.ContainsAny(text[1:], ":/@")
	}
	host, path, _ := strings.Cut(text, "/")
	keepsPrefix := image.Repository == "" || path == "" && strings.Contains(host, ".") && !strings.HasPrefix(image.Repository, text)
	return image.Registry == "" && keepsPrefix && strings.HasSuffix(text, "/") && !strings.Contains(text, "@")
}

// KeepsTestsOf reports whether the write rewrites an image, of which the read only tests what the rewrite leaves alone.
func (w *Write) KeepsTestsOf(r *Read) bool {
	return w.Edit.Image != nil && !r.Shallow && len(r.Path) == len(w.Path) && r.everyUse(func(use []*celast.Node) bool {
		field, call := use[0], use[1]
		if call.IsCall(operators.Has) || call.IsCall("hasValue") {
			return true
		}
		if call.Target != field || !call.IsCall("startsWith") && !call.IsCall("endsWith") {
			return false
		}
		text, _ := call.Args[0].Value.(string)
		glob := ir.Glob(text + ir.Any)
		if call.IsCall("endsWith") {
			glob = ir.Glob(ir.Any + text)
		}
		return text != "" && !strings.Contains(text, ir.Any) && KeepsFit(w.Edit.Image, glob)
	})
}
