package check

import (
	"maps"
	"slices"

	"admitc.dev/admitc/compiler/celast"
	"admitc.dev/admitc/compiler/diag"
	"admitc.dev/admitc/compiler/runtime/ir"
	"admitc.dev/admitc/compiler/spec"
)

// source reads the CEL of one spec, and compiles in its params and variables.
type source struct {
	*checker
	name string
	// untyped CEL is not held to schemas, nor to the fields of params.
	untyped bool
	// sortsMapWalks is set in a mutation, whose result must be the same on every engine and in every pass.
	sortsMapWalks bool
	inventory     inventory
	params        *constant
	// declared names the variables, in order.
	declared  []string
	variables map[string]*celast.Node
	// shared are the variables that stay such, and are not inlined.
	shared map[string]*celast.Node
	// constants are the nodes that stand for params.
	constants map[*celast.Node]*constant
	parsed    map[sourceKey]*celast.Node
	// faults has, for each node held to a schema, "" once it has fitted any kind.
	faults    map[*celast.Node]string
	unguarded []unguardedRead
}

type sourceKey struct {
	pos  diag.Pos
	text string
}

// unreadable stands in for an expression whose error has been reported.
var unreadable = celast.Dyn(celast.Literal(nil))

func (c *checker) newSource(name string, params map[string]spec.Value) *source {
	s := &source{
		checker: c, name: name,
		variables: map[string]*celast.Node{}, shared: map[string]*celast.Node{},
		constants: map[*celast.Node]*constant{}, parsed: map[sourceKey]*celast.Node{}, faults: map[*celast.Node]string{},
	}
	all := spec.Value{Map: []spec.Entry{}}
	for _, key := range slices.Sorted(maps.Keys(params)) {
		if _, isConstant := params[key].Plain(); !isConstant {
			c.Errorf(diag.Spec, params[key].Pos, "the param %s is computed, but params are constants", key).Fix = "use a variable"
			continue
		}
		all.Map = append(all.Map, spec.Entry{Key: spec.Text{Value: key, Pos: params[key].Pos}, Value: params[key]})
	}
	s.params = &constant{name: "params", value: all}
	return s
}

// declare reads the variables. With share, those that need no item are left for
// the back end to evaluate once.
func (s *source) declare(variables []spec.Variable, share bool) {
	for _, variable := range variables {
		name := variable.Name.Value
		if !celast.IsFieldName(name) {
			s.Errorf(diag.Spec, variable.Name.Pos, "the variable name %q is not a CEL identifier", name)
		} else if s.variables[name] != nil {
			s.Errorf(diag.Spec, variable.Name.Pos, "there are two variables named %s", name)
		}
		definition := s.parse(variable.Expression)
		s.declared, s.variables[name] = append(s.declared, name), definition
		if share && s.constants[definition] == nil && !definition.Uses(ir.VarItem, nameKey) {
			s.shared[name] = definition
		}
	}
}

// parse reads an expression. The same text gives the same nodes, so that what
// is learnt about them for each kind adds up.
func (s *source) parse(text spec.Text) *celast.Node {
	key := sourceKey{text.Pos, text.Value}
	if node := s.parsed[key]; node != nil {
		return node
	}
	node, err := text.Parse()
	if err != nil {
		s.Errorf(diag.CEL, text.At(celast.ErrorOffset(err)), "%v", err)
		node = unreadable
	} else {
		node = s.foldParams(s.inline(node, false))
	}
	s.parsed[key] = node
	return node
}

// position returns where the node, or else the first of its parts, was written.
func position(node *celast.Node) diag.Pos {
	var pos diag.Pos
	node.Walk(func(n *celast.Node) bool {
		if pos == (diag.Pos{}) {
			pos = originPos(n.Origin)
		}
		return pos == diag.Pos{}
	})
	return pos
}

func originPos(origin celast.Origin) diag.Pos {
	if text, written := origin.Source.(*spec.Text); written {
		return text.At(origin.Offset)
	}
	return diag.Pos{}
}

// report says what is known only once all of the spec's kinds have been seen,
// such as the fields that none of them has.
func (s *source) report() {
	var found diag.List
	for node, fault := range s.faults {
		if fault != "" && node.Origin.Source != nil && !s.untyped {
			found.Errorf(diag.Schema, position(node), "%s", fault).Names = []string{s.name}
		}
	}
	s.List = append(s.List, found.Sorted()...)
	s.warnOfUnguardedReads()
	s.reportInventory()
}
