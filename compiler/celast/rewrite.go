package celast

import (
	"fmt"
	"maps"
	"slices"
)

// FreeNames returns the names that the node uses and no macro in it declares.
func (n *Node) FreeNames() map[string]bool {
	free := map[string]bool{}
	Rewrite(n, func(node *Node, bound Bound) *Node {
		if node.Kind == IdentKind && !bound.Has(node.Name) {
			free[node.Name] = true
		}
		return nil
	})
	return free
}

// Uses reports whether one of the names is free in the node.
func (n *Node) Uses(names ...string) bool {
	free := n.FreeNames()
	return slices.ContainsFunc(names, func(name string) bool { return free[name] })
}

// Bound is the names that the macros around a node declare.
type Bound []string

// Has reports whether a macro declares the name.
func (b Bound) Has(name string) bool { return slices.Contains(b, name) }

// Rewrite replaces each outermost node for which replace returns one. It does
// not guard against capture: see Avoiding.
func Rewrite(n *Node, replace func(*Node, Bound) *Node) *Node { return rewrite(n, nil, replace) }

func rewrite(n *Node, bound Bound, replace func(*Node, Bound) *Node) *Node {
	if replaced := replace(n, bound); replaced != nil {
		return replaced
	}
	inner := append(slices.Clip(bound), n.Binds()...)
	return n.MapParts(
		func(target *Node) *Node { return rewrite(target, bound, replace) },
		func(arg *Node) *Node { return rewrite(arg, inner, replace) })
}

// MapParts maps the parts that are expressions, and copies n only if one changes.
// What a macro declares is in scope in its arguments, and not in its target.
func (n *Node) MapParts(mapTarget, mapArg func(*Node) *Node) *Node {
	mapped := *n
	if n.Target != nil {
		mapped.Target = mapTarget(n.Target)
	}
	changed := false
	for i := len(n.Binds()); i < len(n.Args); i++ {
		if n.Kind == StructKind && i%2 == 0 {
			continue
		}
		if arg := mapArg(n.Args[i]); arg != n.Args[i] {
			if !changed {
				mapped.Args, changed = slices.Clone(n.Args), true
			}
			mapped.Args[i] = arg
		}
	}
	if !changed && mapped.Target == n.Target {
		return n
	}
	return &mapped
}

// Substitute replaces free names, all at once. Macro variables are renamed where
// they would capture a name of a replacement.
func Substitute(n *Node, replacements map[string]*Node) *Node {
	if len(replacements) == 0 {
		return n
	}
	if n.Kind == IdentKind && replacements[n.Name] != nil {
		return replacements[n.Name]
	}
	inner := replacements
	if declared := n.Binds(); declared != nil {
		used := freeInBody(n)
		inner = maps.Clone(replacements)
		maps.DeleteFunc(inner, func(name string, _ *Node) bool { return !used[name] || slices.Contains(declared, name) })
		incoming := map[string]bool{}
		for _, replacement := range inner {
			maps.Copy(incoming, replacement.FreeNames())
		}
		n = renameDeclared(n, incoming)
	}
	return n.MapParts(
		func(target *Node) *Node { return Substitute(target, replacements) },
		func(arg *Node) *Node { return Substitute(arg, inner) })
}

// Avoiding renames the macro variables that have one of the names, so that a
// Rewrite can bring those names in.
func Avoiding(n *Node, names ...string) *Node {
	taken := map[string]bool{}
	for _, name := range names {
		taken[name] = true
	}
	var avoid func(*Node) *Node
	avoid = func(n *Node) *Node { return renameDeclared(n, taken).MapParts(avoid, avoid) }
	return avoid(n)
}

func freeInBody(macro *Node) map[string]bool {
	return List(macro.Args[len(macro.Binds()):]...).FreeNames()
}

// renameDeclared gives a macro's own variables names that are not taken.
func renameDeclared(macro *Node, taken map[string]bool) *Node {
	for i, name := range macro.Binds() {
		if !taken[name] {
			continue
		}
		used, fresh := freeInBody(macro), name
		for n := 2; taken[fresh] || used[fresh] || slices.Contains(macro.Binds(), fresh); n++ {
			fresh = fmt.Sprint(name, n)
		}
		renaming := map[string]*Node{name: Ident(fresh)}
		renamed := *macro.MapParts(
			func(target *Node) *Node { return target },
			func(arg *Node) *Node { return Substitute(arg, renaming) })
		renamed.Args = slices.Clone(renamed.Args)
		renamed.Args[i] = Ident(fresh)
		macro = &renamed
	}
	return macro
}
