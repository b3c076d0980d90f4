package model

import (
	"cmp"
	"slices"

	"admitc.dev/admitc/compiler/effects"
	"admitc.dev/admitc/compiler/internal/lists"
	"admitc.dev/admitc/compiler/internal/prove/place"
	"admitc.dev/admitc/compiler/internal/prove/sample"
	"admitc.dev/admitc/compiler/kube"
	"admitc.dev/admitc/compiler/runtime/eval"
	"admitc.dev/admitc/compiler/runtime/ir"
)

// KindScope is the rules that can meet in one request: those for one kind and
// subresource. A kind with a * stands for all that have no scope of their own.
type KindScope struct {
	Model       *Model
	Name        ir.Kind
	Subresource string
	place.Schema
	Rules  []*Rule
	Create *pass
	Update *pass
	defaults
	// bare is what the server makes of an object that has only a name.
	bare sample.Object
}

// defaults are what the API server may write after the pass.
type defaults struct {
	server      []*ServerWrite
	serverIndex effects.Index[[]*ServerWrite]
}

// ServerWrite is a default, with its place as a path of the IR.
type ServerWrite struct {
	kube.ServerWrite
	At ir.Path
}

func (ks *KindScope) Steps() []*Step   { return slices.Concat(ks.Create.Steps, ks.Update.Steps) }
func (ks *KindScope) Passes() []*pass  { return []*pass{ks.Create, ks.Update} }
func (ks *KindScope) IsWildcard() bool { return ks.Name.Group == ir.Any || ks.Name.Kind == ir.Any }

func (ks *KindScope) ServerWritesAt(path ir.Path) (writes []*ServerWrite) {
	for _, entry := range ks.serverIndex.Overlapping(path) {
		writes = append(writes, entry.Value...)
	}
	return writes
}

// ServerWritesWithin leaves out the defaults for the maps around the path.
func (ks *KindScope) ServerWritesWithin(path ir.Path) []*ServerWrite {
	return lists.Filter(ks.ServerWritesAt(path), func(written *ServerWrite) bool { return len(written.At) >= len(path) || written.Value == nil })
}

func (m *Model) findScopes() {
	for _, each := range m.Mutations {
		for i, r := range each.Rules {
			m.addScope(r.Kind, r.Subresource, each.Kinds[i])
			if r.Match.NamespaceSelector != nil && r.Kind.Covers("", "Namespace") {
				m.addScope(ir.Kind{Kind: "Namespace"}, ir.MainResource, nil)
			}
		}
	}
	for _, a := range lists.Filter(m.Scopes, (*KindScope).IsWildcard) {
		// apps/* and */Deployment meet in a kind that neither names.
		for _, b := range m.Scopes {
			if a.Name.Group != ir.Any && b.Name.Group == ir.Any && b.Name.Kind != ir.Any {
				m.addScope(ir.Kind{Group: a.Name.Group, Kind: b.Name.Kind}, ir.MainResource, nil)
			}
		}
		// A rule for a wildcard writes only metadata, so only defaults that involve metadata set a kind apart.
		for _, kind := range m.Checked.Catalog.Kinds() {
			if a.Name.Covers(kind.Group, kind.Kind) && slices.ContainsFunc(kind.ServerWrites(), involvesMetadata) {
				m.addScope(ir.Kind{Group: kind.Group, Kind: kind.Kind}, ir.MainResource, kind)
			}
		}
	}
	// The core group comes first, so that witnesses are of the plainest kind.
	slices.SortStableFunc(m.Scopes, func(a, b *KindScope) int {
		return cmp.Or(lists.CompareBools(!m.isNamed(a), !m.isNamed(b)), lists.CompareBools(a.IsWildcard(), b.IsWildcard()),
			cmp.Compare(a.Subresource, b.Subresource), cmp.Compare(a.Name.Group, b.Name.Group), cmp.Compare(a.Name.Kind, b.Name.Kind))
	})
}

// isNamed reports whether a rule has the scope's very kind.
func (m *Model) isNamed(ks *KindScope) bool {
	return slices.ContainsFunc(m.Mutations, func(each *Mutation) bool {
		return slices.ContainsFunc(each.Rules, func(r ir.Rule) bool { return r.Kind.Group == ks.Name.Group && r.Kind.Kind == ks.Name.Kind })
	})
}

func involvesMetadata(written kube.ServerWrite) bool {
	return slices.ContainsFunc(append(slices.Clip(written.From), written.Path), func(path kube.Path) bool { return path[0] == "metadata" })
}

func (m *Model) addScope(kind ir.Kind, subresource string, facts *kube.Kind) {
	if slices.ContainsFunc(m.Scopes, func(ks *KindScope) bool {
		return ks.Name.Group == kind.Group && ks.Name.Kind == kind.Kind && ks.Subresource == subresource
	}) {
		return
	}
	ks := m.NewScope(kind, subresource, facts)
	ks.defaults = *m.Cache.defaultsOf(ks.Schema)
	m.Scopes = append(m.Scopes, ks)
}

func (c *Cache) defaultsOf(schema place.Schema) *defaults {
	if known := c.defaults[schema.Kind]; known != nil {
		return known
	}
	d := &defaults{}
	for _, each := range schema.Kind.ServerWrites() {
		written := &ServerWrite{ServerWrite: each, At: schema.PathOf(each.Path)}
		at := d.serverIndex.At(written.At)
		d.server, *at = append(d.server, written), append(*at, written)
	}
	if c.defaults == nil {
		c.defaults = map[*kube.Kind]*defaults{}
	}
	if schema.Kind.Builtin { // any other is new in each compilation
		c.defaults[schema.Kind] = d
	}
	return d
}

func (m *Model) NewScope(kind ir.Kind, subresource string, facts *kube.Kind) *KindScope {
	ks := &KindScope{Model: m, Name: ir.Kind{Group: kind.Group, Kind: kind.Kind}, Subresource: subresource, Schema: place.Schema{Kind: facts}}
	ks.Create = &pass{KindScope: ks, Operation: ir.Create, gates: map[ir.Gate]bool{}}
	ks.Update = &pass{KindScope: ks, Operation: ir.Update, gates: map[ir.Gate]bool{}}
	if facts == nil || ks.IsWildcard() {
		ks.Kind = m.Checked.Catalog.Lookup(kind.Group, "", kind.Kind)
	}
	if ks.Kind == nil {
		ks.Kind = kube.Schemaless(orExample(kind.Group, "example.org"), "v1", orExample(kind.Kind, "Example"))
	}
	return ks
}

func orExample(name, example string) string {
	if name == ir.Any {
		return example
	}
	return name
}

// NamespaceRoot names where the namespace's labels are: a Namespace has its own.
func (ks *KindScope) NamespaceRoot() string {
	if ks.Name.IsNamespace() {
		return ir.VarObject
	}
	return ir.VarNamespace
}

func (ks *KindScope) EvaluatorOf(program ir.Program) *eval.Evaluator {
	evaluator, err := ks.Model.Cache.CEL.New(&program)
	if err != nil {
		panic("prove: checked IR does not load: " + err.Error())
	}
	return evaluator
}

// Stored returns the object as the server would keep it, or nil if it would not.
func (ks *KindScope) Stored(o sample.Object) sample.Object {
	if o = ir.Clone(o); o == nil || ks.Kind.Default(o) != nil {
		return nil
	}
	return o
}
