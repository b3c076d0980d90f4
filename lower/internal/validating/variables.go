package validating

import (
	"admitc.dev/admitc/compiler/celast"
	"admitc.dev/admitc/compiler/celast/celopt"
	"admitc.dev/admitc/lower/internal/celgen"
)

// variables are those of one policy object. The zero value is ready.
type variables struct {
	celgen.Variables
	values []*celast.Node
	shared map[string]*celast.Node
}

func (v *variables) define(owner, name string, value *celast.Node) *celast.Node {
	v.values = append(v.values, value)
	return v.Define(owner, name, celopt.Simplify(value))
}

// share is define for a value that other policies may have too, such as their pod. The server then computes it once.
func (v *variables) share(owner, name string, value *celast.Node) *celast.Node {
	if v.shared == nil {
		v.shared = map[string]*celast.Node{}
	}
	key := name + " " + value.String()
	if v.shared[key] == nil {
		v.shared[key] = v.define(owner, name, value)
	}
	return v.shared[key]
}
