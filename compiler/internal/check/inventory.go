package check

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"admitc.dev/admitc/compiler/celast"
	"admitc.dev/admitc/compiler/diag"
	"admitc.dev/admitc/compiler/effects"
	"admitc.dev/admitc/compiler/internal/celflow"
	"admitc.dev/admitc/compiler/internal/equijoin"
	"admitc.dev/admitc/compiler/kube"
	"admitc.dev/admitc/compiler/runtime/ir"
	"admitc.dev/admitc/compiler/spec"
)

// inventory is the sources that a spec declares.
type inventory struct {
	sources []ir.Source
	// positions and lists are by name. Lists has what CEL sees as inventory.NAME.
	positions map[string]diag.Pos
	lists     *kube.Schema
	kinds     map[string]kind
	used      map[string]bool
}

var resourceSyntax = regexp.MustCompile(`^[a-z][a-z0-9-]*$`)

func (s *source) declareInventory(written []spec.InventorySource, semantics spec.Semantics) {
	s.inventory = inventory{
		positions: map[string]diag.Pos{}, kinds: map[string]kind{}, used: map[string]bool{},
		lists: &kube.Schema{Type: kube.Object, Fields: map[string]*kube.Schema{}},
	}
	for _, each := range written {
		name := each.Name.Value
		switch {
		case !celast.IsFieldName(name):
			s.Errorf(diag.Spec, each.Name.Pos, "the inventory's name %q is not a CEL identifier", name)
		case s.inventory.lists.Fields[name] != nil:
			s.Errorf(diag.Spec, each.Name.Pos, "there are two inventories named %s", name)
		}
		item := &kube.Schema{Type: kube.Any}
		if k, ok := s.inventoryKind(each, semantics); ok {
			item, s.inventory.kinds[name] = k.facts.Schema, k
			s.inventory.sources = append(s.inventory.sources, s.inventorySource(each, k))
		}
		s.inventory.positions[name] = each.Name.Pos
		s.inventory.lists.Fields[name] = &kube.Schema{Type: kube.List, Elem: item}
		s.inventory.lists.Required = append(s.inventory.lists.Required, name)
	}
}

func (s *source) inventoryKind(written spec.InventorySource, semantics spec.Semantics) (kind, bool) {
	var found []kind
	if !s.passes(func() {
		found = s.kinds([]spec.Text{written.Kind}, false, spec.Semantics{LiteralKinds: semantics.LiteralKinds})
	}) {
		return kind{}, false
	}
	if parts := strings.Split(written.Kind.Value, "/"); len(found) == 0 && len(parts) == 3 {
		// A front end asks for a version that the target does not serve.
		found = []kind{newKind(kube.Schemaless(parts[0], parts[1], parts[2]), written.Kind.Pos)}
	}
	if len(found) != 1 || found[0].isWildcard() {
		s.Errorf(diag.Spec, written.Kind.Pos, "an inventory has one kind, and %s stands for several", written.Kind.Value).
			Fix = "declare one for each kind, and join the lists with +"
		return kind{}, false
	}
	k := found[0]
	switch resource := written.Resource; {
	case resource.Given() && !resourceSyntax.MatchString(resource.Value):
		s.Errorf(diag.Spec, resource.Pos, "%q is not the plural of a kind, such as rollouts", resource.Value)
	case resource.Given() && k.Resource != "" && resource.Value != k.Resource:
		s.Errorf(diag.Spec, resource.Pos, "the resource of %s is %s", k, k.Resource)
	}
	k.Resource = cmp.Or(k.Resource, written.Resource.Value, kube.GuessResource(k.Kind.Kind))
	return k, true
}

func (s *source) inventorySource(written spec.InventorySource, k kind) ir.Source {
	match := s.match(spec.Match{Pos: written.Pos, Names: written.Names, Namespaces: written.Namespaces}, spec.Semantics{})
	byNamespace := written.SameNamespace || len(written.Namespaces) > 0
	switch {
	case byNamespace && k.Scope == ir.Cluster && (!k.IsNamespace() || written.SameNamespace):
		problem := s.Errorf(diag.Spec, written.Kind.Pos, "a %s is in no namespace, so sameNamespace and namespaces would find none", k)
		if k.IsNamespace() {
			problem.Fix = "the request's own Namespace is namespaceObject"
		}
	case byNamespace && k.Scope == "":
		k.Scope = ir.Namespaced
	}
	return ir.Source{
		Name: written.Name.Value, Kind: k.Kind, SameNamespace: written.SameNamespace, Namespaces: match.Namespaces, Names: match.Names,
		LabelSelector: written.LabelSelector, SelfToo: written.IncludeSelf, Optional: written.Optional,
	}
}

// asOwn returns an access to a stored object as if that were the request's, with the env of its kind.
func (s *source) asOwn(v *kindEnv, access celflow.Access) (*kindEnv, celflow.Access) {
	if parent := &access.Parent; parent.Root == ir.VarInventory && len(parent.Path) >= toObject {
		if k, known := s.inventory.kinds[parent.Path[0].Field]; known {
			parent.Root, parent.Path = ir.VarObject, parent.Path[toObject:]
			return &kindEnv{kind: k}, access
		}
	}
	return v, access
}

// toObject is the length of an inventory's path up to an object: the source's name, and its items.
const toObject = 2

// addOutsideNames gives a scope the names that lead beyond the request.
func (s *source) addOutsideNames(names map[string]celflow.Shape) {
	if len(s.inventory.positions) > 0 {
		names[ir.VarInventory] = celflow.At(celflow.Place{Root: ir.VarInventory, Schema: s.inventory.lists})
	}
	// The authorizer's answers depend on the user.
	anything := &kube.Schema{Type: kube.Any}
	names[ir.VarAuthorizer] = celflow.Shape{Places: []celflow.Place{
		{Root: ir.VarAuthorizer, Schema: anything}, {Root: ir.VarRequest, Path: ir.Fields("userInfo"), Schema: anything},
	}}
}

// planInventory returns the sources that the expressions read, with the fields to
// keep, and rewrites the loops that can use an index.
func (s *source) planInventory(exprs []*ir.Expr, variables []ir.Variable) []ir.Source {
	if len(s.inventory.positions) == 0 {
		for _, expr := range exprs {
			if ir.Uses([]*ir.Expr{expr}, ir.VarInventory) {
				s.Errorf(diag.CEL, positionOf(expr.Tree(), ir.VarInventory), "%s declares no inventory", s.name).
					Fix = "add one to its spec, as in inventory: [{name: ingresses, kind: Ingress}]"
			}
		}
		return nil
	}
	reads := slices.DeleteFunc(effects.Reads(exprs...), func(read ir.Read) bool { return read.Root != ir.VarInventory })
	planner := equijoin.Planner{Lists: s.inventory.lists, Variables: map[string]*celast.Node{}}
	for _, source := range s.inventory.sources {
		if keepFields(&source, reads) {
			planner.Sources, s.inventory.used[source.Name] = append(planner.Sources, source), true
		}
	}
	for _, variable := range variables {
		planner.Variables[variable.Name] = variable.Expr.Tree()
	}
	for _, expr := range exprs {
		s.requireDeclared(expr.Tree())
		if rewritten := planner.Rewrite(expr.Tree()); rewritten != expr.Tree() {
			indexed := ir.NewExpr(rewritten)
			indexed.Reads, indexed.Total = expr.Reads, expr.Total
			*expr = *indexed
		}
	}
	return planner.Sources
}

// requireDeclared does for untyped CEL what the schema of inventory does for the rest.
func (s *source) requireDeclared(tree *celast.Node) {
	celast.Rewrite(tree, func(n *celast.Node, bound celast.Bound) *celast.Node {
		name, named := n.Field()
		if named && s.untyped && n.Target.IsIdent(ir.VarInventory) && !bound.Has(ir.VarInventory) && s.inventory.lists.Fields[name] == nil {
			s.Errorf(diag.Schema, position(n), "inventory has no field %q%s", name, diag.DidYouMean(name, s.inventory.lists.FieldNames()))
		}
		return nil
	})
}

// keepFields notes what the reads see of a source's objects, and reports whether any concerns it.
func keepFields(source *ir.Source, reads []ir.Read) (used bool) {
	for _, read := range reads {
		if len(read.Path) > 0 && read.Path[0].Field != source.Name {
			continue
		}
		used = true
		inside := append(ir.Path{}, read.Path[min(len(read.Path), toObject):]...)
		switch {
		case !read.Shallow:
			source.Fields = append(source.Fields, inside)
		case len(inside) > 0:
			source.Tested = append(source.Tested, inside)
		}
	}
	source.Fields = outermost(source.Fields)
	// What lies on the way to a kept field, or inside one, is kept anyway.
	source.Tested = slices.DeleteFunc(sortedPaths(source.Tested), func(tested ir.Path) bool {
		return slices.ContainsFunc(source.Fields, func(field ir.Path) bool { return startsWith(field, tested) || startsWith(tested, field) })
	})
	return used
}

func startsWith(path, prefix ir.Path) bool {
	return len(prefix) <= len(path) && path[:len(prefix)].String() == prefix.String()
}

func sortedPaths(paths []ir.Path) []ir.Path {
	slices.SortFunc(paths, func(a, b ir.Path) int { return cmp.Compare(a.String(), b.String()) })
	return slices.CompactFunc(paths, func(a, b ir.Path) bool { return a.String() == b.String() })
}

func outermost(paths []ir.Path) []ir.Path {
	paths = sortedPaths(paths)
	return slices.DeleteFunc(slices.Clone(paths), func(path ir.Path) bool {
		return slices.ContainsFunc(paths, func(other ir.Path) bool { return len(other) < len(path) && startsWith(path, other) })
	})
}

// reportInventory warns of the sources that no expression reads, and of those that are Secrets.
func (s *source) reportInventory() {
	for _, source := range s.inventory.sources {
		pos := s.inventory.positions[source.Name]
		switch {
		case !s.inventory.used[source.Name] && !s.untyped:
			s.Warnf(diag.Ineffective, pos, "nothing reads inventory.%s, so it is left out", source.Name).Names = []string{s.name}
		case s.inventory.used[source.Name] && source.Kind.Covers("", "Secret"):
			warning := s.Warnf(diag.Disclosure, pos, "%s reads Secrets, so the runtime gets the right to list them, "+
				"and a message or a mutation could reveal them to anyone who sends a request", s.name)
			warning.Names = []string{s.name}
			warning.Fix = "narrow it with namespaces and names, and add the annotation admitc.dev/accept: disclosure once that is reviewed"
		}
	}
}
