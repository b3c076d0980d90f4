package check

import (
	"slices"
	"strings"

	"admitc.dev/admitc/compiler/diag"
	"admitc.dev/admitc/compiler/kube"
	"admitc.dev/admitc/compiler/runtime/ir"
	"admitc.dev/admitc/compiler/spec"
)

// podRequestNamed returns the request to a Pod whose kind a match names, or nil. A bare
// name is a CRD's if there is one, as it is for any other kind.
func (c *checker) podRequestNamed(name spec.Text, literal bool) *ir.PodRequest {
	parts := kindSyntax.FindStringSubmatch(name.Value)
	if parts == nil {
		return nil
	}
	group, kindName, bare := parts[1], parts[3], !strings.Contains(name.Value, "/") && !literal
	if versionSyntax.MatchString(group) {
		group = ""
	}
	for i, request := range ir.PodRequests {
		if request.Kind.Kind == kindName && (group == request.Kind.Group || group == ir.Any || bare) && (!bare || len(c.Catalog.Named(kindName)) == 0) {
			return &ir.PodRequests[i]
		}
	}
	return nil
}

// podRequestKind is lookUp for those kinds, and returns false for any other.
func (c *checker) podRequestKind(name spec.Text, forPolicy, literal bool) ([]*kube.Kind, bool) {
	request := c.podRequestNamed(name, literal)
	switch {
	case request == nil, strings.HasPrefix(name.Value, ir.Any):
		return nil, false
	case !forPolicy:
		c.Errorf(diag.Unsupported, name.Pos, "a %s is a request and no stored object, so only the match of a Policy can name it", request.Kind.Kind)
		return nil, true
	}
	return []*kube.Kind{kube.PodRequestKind(request.Kind.Group, request.Kind.Kind)}, true
}

// coverRequests works out the subresources that the match asks for, by their kinds or
// by name, and completes its operations.
func (p *policy) coverRequests(kinds []kind) {
	match, lenient := p.Match, p.Semantics.LiteralKinds
	for _, name := range match.Kinds {
		request := p.podRequestNamed(name, lenient)
		if request == nil {
			continue
		}
		if len(match.Operations) == 0 && !p.matches(request.Operation) {
			p.header.Operations = append([]ir.Operation{request.Operation}, p.header.Operations...)
		}
		switch {
		case p.matches(request.Operation):
			p.subresources = append(p.subresources, request.Subresource)
		case !lenient:
			p.Errorf(diag.Spec, name.Pos, "a %s comes only with %s, which operations leaves out", request.Kind.Kind, request.Operation)
		}
		if match.LabelSelector != nil && !lenient {
			p.Errorf(diag.Unsupported, name.Pos, "a %s does not show the Pod's labels, so labelSelector cannot judge it", request.Kind.Kind).
				Fix = "select by names, namespaces or namespaceSelector"
		}
	}
	connect := slices.IndexFunc(match.Operations, func(operation spec.Text) bool { return operation.Value == string(ir.Connect) })
	if connect >= 0 && !p.coverConnections(kinds) && !lenient {
		p.Errorf(diag.Spec, match.Operations[connect].Pos, "CONNECT is for the kinds PodExecOptions, PodAttachOptions and PodPortForwardOptions")
	}
	if len(match.Subresources) > 0 {
		p.coverStatus(kinds, match.Subresources[0].Pos)
	}
	slices.Sort(p.subresources)
	p.subresources = slices.Compact(p.subresources)
}

// coverConnections adds the connections that the kinds cover, wildcards too, and reports whether there are any.
func (p *policy) coverConnections(kinds []kind) (some bool) {
	for _, request := range ir.PodRequests {
		if request.Operation == ir.Connect && slices.ContainsFunc(kinds, func(k kind) bool { return k.Overlaps(request.Kind) }) {
			p.subresources, some = append(p.subresources, request.Subresource), true
		}
	}
	return some
}

func (p *policy) coverStatus(kinds []kind, pos diag.Pos) {
	switch {
	case !p.matches(ir.Update):
		p.Errorf(diag.Spec, pos, "the status subresource comes only with UPDATE, which operations leaves out")
	case !slices.ContainsFunc(kinds, func(k kind) bool { return k.facts.Schema.Field(ir.Status) != nil }):
		p.Errorf(diag.Schema, pos, "none of the matched kinds has a status")
	}
	p.subresources = append(p.subresources, ir.Status)
}

// withRequests adds those subresources to the parts that a policy is judged on.
func (p *policy) withRequests(on []string, kinds []kind) []string {
	onlyConnects := !slices.ContainsFunc(p.header.Operations, func(operation ir.Operation) bool { return operation != ir.Connect })
	if onlyConnects || !slices.ContainsFunc(kinds, kind.HasResource) {
		on = nil
	}
	return append(on, p.subresources...)
}
