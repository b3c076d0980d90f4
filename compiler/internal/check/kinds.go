package check

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"admitc.dev/admitc/compiler/diag"
	"admitc.dev/admitc/compiler/kube"
	"admitc.dev/admitc/compiler/runtime/ir"
	"admitc.dev/admitc/compiler/spec"
)

const workload = "Workload"

// kind is a matched kind, with its facts.
type kind struct {
	ir.Kind
	facts *kube.Kind
	pos   diag.Pos
}

func newKind(facts *kube.Kind, pos diag.Pos) kind {
	scopes := map[kube.Scope]ir.Scope{kube.Namespaced: ir.Namespaced, kube.Cluster: ir.Cluster}
	return kind{facts: facts, pos: pos, Kind: ir.Kind{
		Group: facts.Group, Version: facts.Version, Kind: facts.Kind, Resource: facts.Resource, Scope: scopes[facts.Scope],
	}}
}

func (k kind) isWildcard() bool { return k.Group == ir.Any || k.Kind.Kind == ir.Any }
func (k kind) hasPod() bool     { return k.facts.PodPath != nil }
func (k kind) mayBePod() bool   { return k.Covers("", "Pod") }

func irKinds(kinds []kind) []ir.Kind { return mapped(kinds, func(k kind) ir.Kind { return k.Kind }) }

// kinds resolves a match's kinds, sorted, and without those that a wildcard
// among them covers.
func (c *checker) kinds(names []spec.Text, forPolicy bool, semantics spec.Semantics) []kind {
	var kinds []kind
	for _, name := range names {
		for _, facts := range c.lookUp(name, forPolicy, semantics.LiteralKinds) {
			k := newKind(facts, name.Pos)
			if forPolicy && semantics.VersionAsSent && strings.Count(name.Value, "/") < 2 {
				k.Version = ""
			}
			kinds = c.withKind(kinds, k)
		}
	}
	slices.SortFunc(kinds, func(a, b kind) int {
		return cmp.Or(cmp.Compare(a.Group, b.Group), cmp.Compare(a.Kind.Kind, b.Kind.Kind))
	})
	return kinds
}

func (c *checker) withKind(kinds []kind, added kind) []kind {
	index := slices.IndexFunc(kinds, func(k kind) bool { return k.Covers(added.Group, added.Kind.Kind) })
	if index < 0 {
		return append(slices.DeleteFunc(kinds, func(k kind) bool { return added.Covers(k.Group, k.Kind.Kind) }), added)
	}
	if known := &kinds[index]; known.Version != added.Version {
		if known.facts.Builtin {
			c.Errorf(diag.Unsupported, added.pos, "%s is named in two versions, %s and %s", added, known.Version, added.Version).
				Fix = "name one: the server converts requests to it"
		}
		known.Version = ""
	}
	return kinds
}

var (
	kindSyntax    = regexp.MustCompile(`^(?:([a-z0-9.-]*|\*)/)?(?:([a-z0-9]+)/)?([A-Za-z][A-Za-z0-9]*|\*)$`)
	versionSyntax = regexp.MustCompile(`^v\d+((alpha|beta)\d+)?$`)
)

func (c *checker) lookUp(name spec.Text, forPolicy, literal bool) []*kube.Kind {
	parts := kindSyntax.FindStringSubmatch(name.Value)
	if parts == nil {
		c.Errorf(diag.Spec, name.Pos, "%q is no kind: write Pod, apps/Deployment or networking.istio.io/v1/Gateway", name.Value)
		return nil
	}
	if found, isRequest := c.podRequestKind(name, forPolicy, literal); isRequest {
		return found
	}
	group, version, kindName := parts[1], parts[2], parts[3]
	if version == "" && versionSyntax.MatchString(group) {
		group, version = "", group
	}
	var facts *kube.Kind
	switch qualified := strings.Contains(name.Value, "/"); {
	case name.Value == ir.Any:
		facts = kube.Schemaless(ir.Any, "", ir.Any)
	case name.Value == workload && !literal:
		return mapped(c.Catalog.Workloads(forPolicy), func(w kube.GroupKind) *kube.Kind { return c.Catalog.Lookup(w.Group, "", w.Kind) })
	case group == ir.Any, kindName == ir.Any:
		facts = kube.Schemaless(group, version, kindName)
	case qualified || literal:
		facts = c.qualifiedKind(name, kube.GroupKind{Group: group, Kind: kindName}, version, literal)
	default:
		facts = c.bareKind(name)
	}
	if facts == nil {
		return nil
	}
	return []*kube.Kind{facts}
}

func (c *checker) bareKind(name spec.Text) *kube.Kind {
	found := c.Catalog.Named(name.Value)
	if len(found) == 0 {
		known := append(mapped(c.Catalog.GroupKinds(), func(k kube.GroupKind) string { return k.Kind }), workload)
		c.Errorf(diag.Spec, name.Pos, "unknown kind %q%s", name.Value, diag.DidYouMean(name.Value, known)).
			Fix = "write a custom kind with its group, as example.org/Widget, or put its CRD among the inputs"
		return nil
	}
	if len(found) > 1 && found[0].Group != "" {
		groups := mapped(found, func(k *kube.Kind) string { return k.Group + "/" + k.Kind })
		c.Errorf(diag.Spec, name.Pos, "%s is a kind of several groups; write %s", name.Value, strings.Join(groups, " or "))
		return nil
	}
	return found[0]
}

func (c *checker) qualifiedKind(name spec.Text, wanted kube.GroupKind, version string, literal bool) *kube.Kind {
	if facts := c.Catalog.Lookup(wanted.Group, version, wanted.Kind); facts != nil {
		return facts
	}
	if served := c.Catalog.Versions(wanted.Group, wanted.Kind); len(served) > 0 {
		if served[0].Version == "" { // a workload without a CRD is known in any version
			return served[0]
		}
		if !literal {
			c.Errorf(diag.Spec, name.Pos, "the target does not serve %s in version %s, only in %s", wanted.Kind, version,
				strings.Join(mapped(served, func(k *kube.Kind) string { return k.Version }), ", "))
		}
		return nil
	}
	if !literal && !c.mayBeCustom(name, wanted) {
		return nil
	}
	return kube.Schemaless(wanted.Group, version, wanted.Kind)
}

// mayBeCustom reports a kind that no CRD could define, since its group is Kubernetes' own.
func (c *checker) mayBeCustom(name spec.Text, wanted kube.GroupKind) bool {
	var known []string
	builtinGroup := !strings.Contains(wanted.Group, ".")
	for _, k := range c.Catalog.GroupKinds() {
		known = append(known, strings.TrimPrefix(k.Group+"/"+k.Kind, "/"))
		if k.Group == wanted.Group && !builtinGroup {
			builtinGroup = c.Catalog.Lookup(k.Group, "", k.Kind).Builtin
		}
	}
	if builtinGroup {
		c.Errorf(diag.Spec, name.Pos, "unknown kind %q%s", name.Value, diag.DidYouMean(wanted.Group+"/"+wanted.Kind, known))
	}
	return !builtinGroup
}
