package gatekeeper

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"admitc.dev/admitc/compiler/diag"
	"admitc.dev/admitc/compiler/kube"
	"admitc.dev/admitc/compiler/runtime/ir"
	"admitc.dev/admitc/compiler/spec"
)

// Gatekeeper names kinds as products of groups and kinds, in which most pairs,
// such as apps/Pod, do not exist. This file keeps those that may.

var kindName = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9]*$`)

// kindsEntry is one entry of match.kinds. An empty list stands for *.
type kindsEntry struct {
	Pos       diag.Pos
	APIGroups []spec.Text `spec:"apiGroups"`
	Kinds     []spec.Text `spec:"kinds"`
}

// applyTo is one entry of a mutator's applyTo, which has no wildcards.
type applyTo struct {
	Pos        diag.Pos
	Groups     []spec.Text `spec:"groups,required"`
	Versions   []spec.Text `spec:"versions,required"`
	Kinds      []spec.Text `spec:"kinds,required"`
	Operations []spec.Text `spec:"operations" enum:"CREATE,UPDATE,*"`
}

// A kind is a group and a kind, either of which may be ir.Any.
type kind struct {
	ir.Kind
	pos diag.Pos
}

func (k kind) text() spec.Text {
	name := k.Group + "/" + k.Kind.Kind
	switch {
	case k.Version != "" && k.Group != "":
		name = k.Group + "/" + k.Version + "/" + k.Kind.Kind
	case k.Group == ir.Any && k.Kind.Kind == ir.Any, k.Group == "" && k.Kind.Kind != ir.Any:
		name = k.Kind.Kind
	}
	return spec.Text{Value: name, Pos: k.pos}
}

func (k kind) covers(other kind) bool { return k.Covers(other.Group, other.Kind.Kind) }

// podRequest returns the request to a Pod that the kind names, or nil.
func (k kind) podRequest() *ir.PodRequest {
	if k.Group == ir.Any {
		return cmp.Or(ir.PodRequestOf("", k.Kind.Kind), ir.PodRequestOf("policy", k.Kind.Kind))
	}
	return ir.PodRequestOf(k.Group, k.Kind.Kind)
}

func (k kind) isConnection() bool {
	request := k.podRequest()
	return request != nil && request.Operation == ir.Connect
}

func kindTexts(kinds []kind) []spec.Text {
	texts := make([]spec.Text, len(kinds))
	for i, k := range kinds {
		texts[i] = k.text()
	}
	return texts
}

// matchedKinds returns the kinds of a match, without those that another covers.
func (t *translator) matchedKinds(entries []kindsEntry, pos diag.Pos) []kind {
	if len(entries) == 0 {
		entries = []kindsEntry{{Pos: pos}}
	}
	var kinds []kind
	for _, entry := range entries {
		for _, k := range t.product(orAny(entry.APIGroups, entry.Pos), orAny(entry.Kinds, entry.Pos)) {
			if !slices.ContainsFunc(kinds, func(earlier kind) bool { return earlier.covers(k) }) {
				kinds = append(slices.DeleteFunc(kinds, k.covers), k)
			}
		}
	}
	return kinds
}

func orAny(names []spec.Text, pos diag.Pos) []spec.Text {
	if len(names) == 0 {
		return []spec.Text{{Value: ir.Any, Pos: pos}}
	}
	return names
}

// product returns the pairs that may exist, and warns of a kind that has none.
func (t *translator) product(groups, names []spec.Text) []kind {
	var kinds []kind
	for _, name := range names {
		before := len(kinds)
		for _, group := range groups {
			if t.mayExist(group.Value, name.Value) {
				kinds = append(kinds, kind{ir.Kind{Group: group.Value, Kind: name.Value}, name.Pos})
			}
		}
		if len(kinds) == before {
			t.reportMissingKind(name, groups)
		}
	}
	return kinds
}

// mayExist accepts a kind that the catalog lacks, since it may be a CRD's or an
// older version's, unless it is plainly in the wrong group.
func (t *translator) mayExist(group, name string) bool {
	switch {
	case unjudgedSubresource(group, name) != "":
		return false
	case (kind{Kind: ir.Kind{Group: group, Kind: name}}).podRequest() != nil:
		return true
	case name == ir.Any || t.Catalog.Lookup(group, "", name) != nil:
		return true
	case !kindName.MatchString(name):
		return false
	case group == ir.Any || isScale(group, name) || t.purpose == forSuite:
		return true
	case group == "":
		return false
	}
	first := slices.IndexFunc(t.knownKinds, func(known kube.GroupKind) bool { return known.Group == group })
	if t.purpose == forImport {
		// A spec of admitc's own cannot name a kind that Kubernetes has retired.
		return strings.Contains(group, ".") && (first < 0 || !t.Catalog.Lookup(group, "", t.knownKinds[first].Kind).Builtin)
	}
	return first < 0 || !slices.ContainsFunc(t.knownKinds, func(known kube.GroupKind) bool { return known.Kind == name })
}

// isScale reports whether the kind is that of a request to a scale subresource.
func isScale(group, name string) bool { return group == "autoscaling" && name == "Scale" }

// subresourceKinds are what Gatekeeper's webhook gets from subresources that admitc does not judge.
var subresourceKinds = map[kube.GroupKind]string{
	{Kind: "PodProxyOptions"}: "pods/proxy", {Kind: "NodeProxyOptions"}: "nodes/proxy", {Kind: "ServiceProxyOptions"}: "services/proxy",
}

func unjudgedSubresource(group, name string) string {
	if group == ir.Any {
		return unjudgedSubresource("", name)
	}
	return subresourceKinds[kube.GroupKind{Group: group, Kind: name}]
}

func (t *translator) reportMissingKind(name spec.Text, groups []spec.Text) {
	for _, group := range groups {
		if subresource := unjudgedSubresource(group.Value, name.Value); subresource != "" {
			t.diags.Errorf(diag.Unsupported, name.Pos, "%s comes with requests to %s, which admitc does not judge", name.Value, subresource)
			return
		}
	}
	warning := t.diags.Warnf(diag.Ineffective, name.Pos, "no kind %q is in the groups %q, so it never matches", name.Value, spec.Strings[string](groups))
	var names []string
	for _, known := range t.knownKinds {
		if known.Kind == name.Value {
			warning.Fix = fmt.Sprintf("add the group %q", known.Group)
			return
		}
		names = append(names, known.Kind)
	}
	if closest := diag.Suggest(name.Value, names); closest != "" {
		warning.Fix = fmt.Sprintf("did you mean %q?", closest)
	}
}

// appliedKind is a kind that a mutator applies to.
type appliedKind struct {
	kind
	versions       []string
	create, update bool
}

// appliedKinds returns each kind of applyTo once, if the match admits it.
func (t *translator) appliedKinds(entries []applyTo, matched []kind) []appliedKind {
	var applied []appliedKind
	for _, entry := range entries {
		if !t.checkApplyTo(entry) {
			continue
		}
		operations := spec.Strings[string](entry.Operations)
		all := len(operations) == 0 || slices.Contains(operations, ir.Any)
		for _, k := range t.product(entry.Groups, entry.Kinds) {
			i := slices.IndexFunc(applied, func(earlier appliedKind) bool { return earlier.Kind == k.Kind })
			if i < 0 {
				i, applied = len(applied), append(applied, appliedKind{kind: k})
			}
			applied[i].versions = append(applied[i].versions, spec.Strings[string](entry.Versions)...)
			applied[i].create = applied[i].create || all || slices.Contains(operations, string(ir.Create))
			applied[i].update = applied[i].update || all || slices.Contains(operations, string(ir.Update))
		}
	}
	var kept []appliedKind
	for _, k := range applied {
		if slices.ContainsFunc(matched, func(m kind) bool { return m.covers(k.kind) }) && t.chooseVersion(&k) {
			kept = append(kept, k)
		}
	}
	return kept
}

func (t *translator) checkApplyTo(entry applyTo) bool {
	if len(entry.Groups) == 0 || len(entry.Versions) == 0 || len(entry.Kinds) == 0 {
		t.diags.Errorf(diag.Spec, entry.Pos, "applyTo needs at least one each of groups, versions and kinds")
		return false
	}
	for _, name := range slices.Concat(entry.Groups, entry.Versions, entry.Kinds) {
		if strings.ContainsAny(name.Value, "*/") {
			t.diags.Errorf(diag.Spec, name.Pos, "applyTo takes exact names, so %q never matches", name.Value)
			return false
		}
	}
	return true
}

// chooseVersion picks the version whose schema the location is held to. The
// server converts requests for the kind's other versions to it.
func (t *translator) chooseVersion(k *appliedKind) (served bool) {
	known := t.Catalog.Versions(k.Group, k.Kind.Kind)
	if len(known) == 0 {
		if versions := slices.Compact(slices.Sorted(slices.Values(k.versions))); len(versions) == 1 {
			k.Version = versions[0]
		}
		return true
	}
	for i, version := range known {
		if slices.Contains(k.versions, version.Version) {
			if i > 0 {
				k.Version = version.Version
			}
			return true
		}
	}
	t.diags.Warnf(diag.Ineffective, k.pos, "Kubernetes %s serves %s in none of the versions %q, so it never matches",
		t.Catalog.Target(), k.Kind, k.versions).Fix = fmt.Sprintf("add the version %q", known[0].Version)
	return false
}
