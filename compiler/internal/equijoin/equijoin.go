// Package equijoin finds where a loop over the inventory compares each object with
// the request for equality, and has the loop start from an index.
//
// The loop keeps its body. It only loses objects for which the body is sure to
// be false, or empty, unless it fails.
package equijoin

import (
	"slices"

	"admitc.dev/admitc/compiler/celast"
	"admitc.dev/admitc/compiler/kube"
	"admitc.dev/admitc/compiler/runtime/ir"
)

// Planner rewrites the expressions of one rule.
type Planner struct {
	// Sources gain the Indexes that the rewritten expressions ask for.
	Sources []ir.Source
	// Lists is the schema of inventory, which has a list for each source.
	Lists *kube.Schema
	// Variables are the rule's, as they were before any rewriting.
	Variables map[string]*celast.Node
}

// Rewrite returns the same node if no loop in it can use an index.
func (p *Planner) Rewrite(root *celast.Node) *celast.Node {
	var rewrite func(*celast.Node, celast.Bound) *celast.Node
	rewrite = func(n *celast.Node, bound celast.Bound) *celast.Node {
		if loop := p.indexed(n, bound); loop != nil {
			n = loop
		}
		inner := append(slices.Clip(bound), n.Binds()...)
		return n.MapParts(
			func(target *celast.Node) *celast.Node { return rewrite(target, bound) },
			func(arg *celast.Node) *celast.Node { return rewrite(arg, inner) })
	}
	return rewrite(root, nil)
}

// indexed rewrites a loop over a source, or over filters of one.
func (p *Planner) indexed(loop *celast.Node, bound celast.Bound) *celast.Node {
	if len(loop.Binds()) != 1 || bound.Has(ir.VarInventory) {
		return nil
	}
	loops := []*celast.Node{loop}
	list := p.resolve(loop.Target, bound)
	for list.IsCall("filter") && list.Binds() != nil {
		loops, list = append(loops, list), p.resolve(list.Target, bound)
	}
	name, named := list.Field()
	at := slices.IndexFunc(p.Sources, func(source ir.Source) bool { return source.Name == name })
	if !named || at < 0 || list.Optional || !list.Target.IsIdent(ir.VarInventory) {
		return nil
	}
	var conditions []condition
	for _, each := range loops {
		conditions = append(conditions, objectScope(each.Binds()[0], p.Lists.Fields[name].Elem).kept(each)...)
	}
	if len(conditions) == 0 {
		return nil
	}
	list = celast.Ident(ir.VarInventory).Call(ir.FuncHaving, celast.Literal(name), keysByIndex(&p.Sources[at], conditions))
	for _, each := range slices.Backward(loops) {
		list = list.Call(each.Name, each.Args...)
	}
	return list
}

// resolve looks through dyn() and through a variable, unless a macro would capture one of its names.
func (p *Planner) resolve(n *celast.Node, bound celast.Bound) *celast.Node {
	n = withoutDyn(n)
	name, named := n.Field()
	if !named || !n.Target.IsIdent(ir.VarVariables) || bound.Has(ir.VarVariables) || p.Variables[name] == nil || p.Variables[name].Uses(bound...) {
		return n
	}
	return p.resolve(p.Variables[name], bound)
}

func withoutDyn(n *celast.Node) *celast.Node {
	for n.IsCall("dyn") && len(n.Args) == 1 {
		n = n.Args[0]
	}
	return n
}

// keysByIndex returns the argument of ir.FuncHaving. Of two conditions on one path the first is enough.
func keysByIndex(source *ir.Source, conditions []condition) *celast.Node {
	byIndex, asked := &celast.Node{Kind: celast.MapKind}, map[int]bool{}
	for _, c := range conditions {
		index := slices.IndexFunc(source.Indexes, func(path ir.Path) bool { return path.String() == c.path.String() })
		if index < 0 {
			index, source.Indexes = len(source.Indexes), append(source.Indexes, c.path)
		}
		if !asked[index] {
			asked[index], byIndex.Args = true, append(byIndex.Args, celast.Literal(index), celast.Dyn(c.keys))
		}
	}
	return byIndex
}
