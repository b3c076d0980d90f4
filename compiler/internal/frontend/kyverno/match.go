package kyverno

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"admitc.dev/admitc/compiler/celast"
	"admitc.dev/admitc/compiler/internal/frontend/dialect"
	sym "admitc.dev/admitc/compiler/internal/frontend/symbolic"
	"admitc.dev/admitc/compiler/kube"
	"admitc.dev/admitc/compiler/spec"
)

func (s selection) filters() []filter {
	switch own := (filter{s.Resources, s.Subjects, s.Roles, s.ClusterRoles}); {
	case len(s.Any) > 0:
		return s.Any
	case len(s.All) > 0:
		return s.All
	case !own.isEmpty():
		return []filter{own}
	}
	return nil
}

func (f filter) isEmpty() bool {
	r := f.Resources
	return r.Name == "" && r.Selector == nil && r.NamespaceSelector == nil &&
		len(r.Kinds)+len(r.Names)+len(r.Namespaces)+len(r.Annotations)+len(r.Operations)+len(f.Subjects)+len(f.Roles)+len(f.ClusterRoles) == 0
}

type kindSelector struct{ group, version, name, subresource string }

var versionSyntax = regexp.MustCompile(`^(v\d+((alpha|beta)\d+)?|\*)$`)

// parseKind reads [[GROUP/]VERSION/]KIND[/SUBRESOURCE], where a dot may stand for the last slash.
func parseKind(text string) kindSelector {
	parts := strings.Split(text, "/")
	parts = append(parts[:len(parts)-1:len(parts)-1], strings.Split(parts[len(parts)-1], ".")...)
	switch {
	case len(parts) == 1, len(parts) == 2 && (!versionSyntax.MatchString(parts[0]) || parts[0] == "*" && strings.ToLower(parts[1]) == parts[1]):
		parts = append([]string{"*", "*"}, parts...)
	case len(parts) == 2, len(parts) == 3 && versionSyntax.MatchString(parts[0]):
		parts = append([]string{"*"}, parts...)
	}
	parts = append(parts, "")
	return kindSelector{parts[0], parts[1], parts[2], parts[3]}
}

// kinds resolves a filter's kinds. A name without a group stands for the known kinds of that name, if there are any.
func (c *compiler) kinds(f filter) (kinds []dialect.Kind) {
	for _, written := range f.Resources.Kinds {
		s := parseKind(written.Value)
		if s.subresource != "" {
			c.Refuse(written.Pos, "it matches the subresource %s", written.Value)
		} else if s.name != "*" && sym.HasWildcard(s.name) || s.group != "*" && sym.HasWildcard(s.group) || s.version != "*" && sym.HasWildcard(s.version) {
			c.Refuse(written.Pos, "a kind can be *, but cannot hold a wildcard")
		}
		version, known := strings.TrimPrefix(s.version, "*"), c.Catalog.Named(s.name)
		if s.group != "*" || len(known) == 0 {
			kinds = append(kinds, dialect.Kind{Group: s.group, Version: version, Name: s.name})
			continue
		}
		for _, k := range known {
			if c.Catalog.Lookup(k.Group, version, k.Kind) != nil {
				kinds = append(kinds, dialect.Kind{Group: k.Group, Name: k.Kind})
			}
		}
	}
	if f.namesPod() {
		kinds = append(kinds, c.Controllers...)
	}
	return kinds
}

// chooseTarget finds the kinds and operations that the match can hold for.
func (c *compiler) chooseTarget(deletes bool) {
	c.target = dialect.Target{}
	for _, f := range c.rule.Match.filters() {
		operations := slices.DeleteFunc([]string{dialect.Create, dialect.Delete, dialect.Update}, func(o string) bool {
			listed := spec.Strings[string](f.Resources.Operations)
			return o == dialect.Delete && !deletes || len(listed) > 0 && !slices.Contains(listed, o)
		})
		kinds := c.kinds(f)
		if len(f.Resources.Kinds) == 0 && len(c.rule.Match.All) == 0 {
			kinds = []dialect.Kind{{Group: "*", Name: "*"}}
		}
		if c.Controllers != nil && !f.namesPod() && len(kinds) > 0 {
			c.Refuse(f.Resources.Pos, "Kyverno would also look for a pod template in these kinds; give Pods a rule of their own")
		}
		c.target.Add(kinds, operations)
	}
}

// match fills in what a Match can say itself, and returns the rest as a condition.
func (c *compiler) match(into *spec.Match) *celast.Node {
	c.target.Fill(into, c.rule.Match.Pos)
	limitToNamespace(c.From, into)
	matched := c.rule.Match
	if filters := matched.filters(); len(filters) == 1 {
		only := filters[0]
		c.lift(&only.Resources, into)
		matched = selection{All: []filter{only}}
	}
	when := sym.And(c.selects(matched), sym.Not(c.selects(c.rule.Exclude)), sym.Not(c.excused()))
	if c.rule.Validate != nil && c.target.UpdatesPods() {
		when = celast.And(celast.Not(sym.OneOf(dialect.Subresource, "resize")), when)
	}
	return celast.And(when, c.AllOf(c.policy.Webhook.MatchConditions))
}

var (
	plainGlob      = regexp.MustCompile(`^\*?[a-z0-9-]+\*?$`)
	isNamespace    = dialect.Kind{Name: "Namespace"}
	namespaceLabel = celast.Snippet("namespaceObject == null ? {} : _0", dialect.LabelsOf(celast.Ident("namespaceObject")))
)

// lift moves to the Match the tests that mean the same there, since the server makes some of them without CEL.
func (c *compiler) lift(r *resources, into *spec.Match) {
	if len(r.Kinds) == 0 {
		return
	}
	if !dialect.IsEmpty(r.Selector) && !hasWildcard(r.Selector) {
		into.LabelSelector, r.Selector = r.Selector, nil
	}
	facts := c.target.Facts(c.Catalog)
	if !dialect.IsEmpty(r.NamespaceSelector) && !hasWildcard(r.NamespaceSelector) &&
		facts != nil && !slices.ContainsFunc(facts, func(k *kube.Kind) bool { return k.Scope != kube.Namespaced }) {
		into.NamespaceSelector, r.NamespaceSelector = r.NamespaceSelector, nil
	}
	if into.Namespaces == nil && !slices.ContainsFunc(r.Namespaces, func(n string) bool { return !plainGlob.MatchString(n) }) {
		for _, name := range r.Namespaces {
			into.Namespaces = append(into.Namespaces, spec.Text{Value: name, Pos: r.Pos})
		}
		r.Namespaces = nil
	}
}

func hasWildcard(s *metav1.LabelSelector) bool {
	return slices.ContainsFunc(slices.AppendSeq(slices.Collect(maps.Keys(s.MatchLabels)), maps.Values(s.MatchLabels)), sym.HasWildcard)
}

func (c *compiler) selects(s selection) *celast.Node {
	var tests []*celast.Node
	for _, f := range s.filters() {
		tests = append(tests, c.passes(f))
	}
	if len(s.Any) == 0 && len(s.All) > 0 {
		return sym.And(tests...)
	}
	return sym.Or(tests...)
}

// subject is the object that is matched, which on DELETE is the old one.
func (c *compiler) subject() *celast.Node {
	if !c.target.Has(dialect.Delete) {
		return dialect.Object
	}
	return celast.If(sym.OneOf(dialect.Operation, dialect.Delete), dialect.OldObject, dialect.Object)
}

func (c *compiler) passes(f filter) *celast.Node {
	if f.isEmpty() {
		return sym.False
	}
	if roles := slices.Concat(f.Roles, f.ClusterRoles); len(roles) > 0 {
		c.Refuse(roles[0].Pos, "a request does not say which roles its user has; match subjects instead")
	}
	r, subject := f.Resources, c.subject()
	name := celast.Snippet(`_0.metadata.?name.orValue(_0.metadata.?generateName.orValue(""))`, subject)
	onNamespace := sym.False
	if slices.ContainsFunc(c.target.Kinds, func(k dialect.Kind) bool { return k.Name == "*" || k.Name == isNamespace.Name }) {
		onNamespace = c.target.KindIn([]dialect.Kind{isNamespace})
	}
	all := []*celast.Node{matchesAny(r.Names, name), matchesAny(r.Namespaces, celast.If(onNamespace, name, dialect.Namespace)), isFrom(f.Subjects)}
	if len(r.Operations) > 0 {
		all = append(all, c.target.OperationIn(spec.Strings[string](r.Operations)))
	}
	if len(r.Kinds) > 0 {
		all = append(all, c.target.KindIn(c.kinds(f)))
	}
	if r.Name != "" {
		all = append(all, glob(r.Name, name))
	}
	all = append(all, hasEntries(r.Annotations, celast.Snippet("_0.metadata.?annotations.orValue({})", subject)), selects(r.Selector, dialect.LabelsOf(subject)))
	if r.NamespaceSelector != nil {
		all = append(all, sym.Not(onNamespace), selects(r.NamespaceSelector, namespaceLabel))
	}
	return sym.And(all...)
}

func glob(pattern string, text *celast.Node) *celast.Node {
	return sym.Glob(sym.Constant(pattern), text)
}

// matchesAny holds if there are no patterns.
func matchesAny(patterns []string, text *celast.Node) *celast.Node {
	if len(patterns) == 0 {
		return sym.True
	}
	some := sym.OneOf(text, slices.DeleteFunc(slices.Clone(patterns), sym.HasWildcard)...)
	for _, pattern := range patterns {
		if sym.HasWildcard(pattern) {
			some = celast.Or(some, glob(pattern, text))
		}
	}
	return some
}

// hasEntries tests that a map has an entry for each pair of patterns.
func hasEntries(patterns map[string]string, entries *celast.Node) *celast.Node {
	all := sym.True
	for _, key := range slices.Sorted(maps.Keys(patterns)) {
		test := celast.And(celast.In(celast.Literal(key), entries), glob(patterns[key], entries.Index(celast.Literal(key))))
		if sym.HasWildcard(key) {
			test = sym.Exists(entries, "k", func(k *celast.Node) *celast.Node {
				return celast.And(glob(key, k), glob(patterns[key], entries.Index(k)))
			})
		}
		all = celast.And(all, test)
	}
	return all
}

func selects(s *metav1.LabelSelector, labels *celast.Node) *celast.Node {
	if s == nil {
		return sym.True
	}
	return celast.And(hasEntries(s.MatchLabels, labels), dialect.Selects(&metav1.LabelSelector{MatchExpressions: s.MatchExpressions}, labels))
}

var (
	username = celast.Snippet(`request.userInfo.?username.orValue("")`)
	groups   = celast.Snippet(`request.userInfo.?groups.orValue([])`)
)

func isFrom(subjects []subject) *celast.Node {
	some := celast.Literal(len(subjects) == 0)
	for _, s := range subjects {
		switch s.Kind {
		case "ServiceAccount":
			some = celast.Or(some, glob(serviceAccountPrefix+s.Namespace+":"+s.Name, username))
		case "User":
			some = celast.Or(some, glob(s.Name, username))
		case "Group":
			some = celast.Or(some, sym.Exists(groups, "g", func(g *celast.Node) *celast.Node { return glob(s.Name, g) }))
		}
	}
	return some
}
