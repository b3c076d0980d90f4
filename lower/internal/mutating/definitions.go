package mutating

import (
	"admitc.dev/admitc/compiler/celast"
	"admitc.dev/admitc/compiler/celast/celopt"
	"admitc.dev/admitc/lower/internal/celgen"
)

// definitions are the variables of one policy.
type definitions struct {
	celgen.Variables
	// present is the pass that uses what is known of the kind's objects.
	present func(*node) *node
	shared  map[string]*node
}

func (d *definitions) optimise(n *node) *node { return celopt.Simplify(d.present(n)) }

// define adds a variable. Its owner is the mutation to blame if the server would refuse it.
func (d *definitions) define(owner, name, comment string, value *node) *node {
	if value = d.optimise(value); comment != "" {
		value = value.Commented(comment)
	}
	return d.Define(owner, name, value)
}

// share is define for a value that others may need too. A constant or a variable stands for itself.
func (d *definitions) share(owner, name, comment string, value *node) *node {
	if value.Kind == celast.LiteralKind || celgen.IsVariable(value) {
		return value
	}
	text := value.String()
	if d.shared[text] == nil {
		d.shared[text] = d.define(owner, name, comment, value)
	}
	return d.shared[text]
}
