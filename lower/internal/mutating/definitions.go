package mutating

import (
	"admitc.dev/admitc/compiler/celast"
	"admitc.dev/admitc/compiler/celast/celopt"
	"admitc.dev/admitc/lower/internal/celgen"
)

// definitions are the variables of one policy.
type definitions struct {
	celgen.Variables
	// of is what the policy is for.
	of     *target
	shared map[string]*node
	// ofBaselines has the rules' variables in a baseline, by their comments and values.
	ofBaselines map[string]*node
	// outputs has the stages by the names of the variables that hold their results.
	outputs map[string]*stage
}

func newDefinitions(of *target) *definitions {
	return &definitions{of: of, shared: map[string]*node{}, ofBaselines: map[string]*node{}, outputs: map[string]*stage{}}
}

// optimise runs the passes that each expression gets. Reads are narrowed once it is plain where they go.
func (d *definitions) optimise(n *node) *node {
	return celopt.Simplify(d.useHas(d.narrowReads(d.dropPresenceTests(n))))
}

// define adds a variable. Its owner is the mutation to blame if the server would refuse it.
func (d *definitions) define(owner, name, comment string, value *node) *node {
	if value = d.optimise(value); comment != "" {
		value = value.Commented(comment)
	}
	return d.Define(owner, name, value)
}

// share is define for a value that others may need too, and gives one node for equal values.
// A constant or a variable stands for itself.
func (d *definitions) share(owner, name, comment string, value *node) *node {
	text := value.String()
	switch {
	case d.shared[text] != nil:
	case value.Kind == celast.LiteralKind || celgen.IsVariable(value):
		d.shared[text] = value
	default:
		d.shared[text] = d.define(owner, name, comment, value)
		d.shared[d.shared[text].String()] = d.shared[text]
	}
	return d.shared[text]
}
