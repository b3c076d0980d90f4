package gatekeeper

import (
	"fmt"
	"strings"

	"admitc.dev/admitc/compiler/diag"
	"admitc.dev/admitc/compiler/internal/check"
	"admitc.dev/admitc/compiler/kube"
	"admitc.dev/admitc/compiler/spec"
)

// NotCarried starts the message of what an import loses.
const NotCarried = "not carried over: "

// WriteSpecs writes another front end's imported specs in the form that Import gives to Gatekeeper's.
func WriteSpecs(problems diag.List, mutations []spec.Mutation, policies []spec.Policy) []byte {
	out := newStream(problems)
	for _, m := range mutations {
		out.spec("Mutation", m.Name.Value, "From "+m.Name.Pos.File+".", m)
	}
	for _, p := range policies {
		out.spec("Policy", p.Name.Value, "From "+p.Name.Pos.File+".", p)
	}
	return out.Bytes()
}

// newStream starts with a comment for each thing that was lost.
func newStream(problems diag.List) *stream {
	out := &stream{}
	for _, found := range problems {
		if strings.HasPrefix(found.Message, NotCarried) {
			out.comment(fmt.Sprintf("%s:%d: %s", found.File, found.Line, found.Message))
		}
	}
	return out
}

// Check returns the problems that imported specs have without their dialect's meaning.
func Check(set spec.Set, target kube.Version) diag.List {
	_, found := check.Check(&set, check.Options{Cluster: &check.Cluster{Version: target}})
	return found
}

// ChooseTyping makes a policy untyped if it then has fewer problems, and returns those. A
// template is written for any kind, and a constraint picks some.
func ChooseTyping(p *spec.Policy, crds []spec.CRD, target kube.Version) diag.List {
	try := func(untyped bool) diag.List {
		p.Untyped = untyped
		return Check(spec.Set{Policies: []spec.Policy{*p}, CRDs: crds}, target)
	}
	problems := try(false)
	if len(problems) > 0 {
		if fewer := try(true); len(fewer) < len(problems) {
			return fewer
		}
	}
	p.Untyped = false
	return problems
}
