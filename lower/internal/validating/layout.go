package validating

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"admitc.dev/admitc/compiler/runtime/ir"
	"admitc.dev/admitc/lower/internal/admission"
	"admitc.dev/admitc/lower/internal/celgen"
)

// batch is the policies that share a ValidatingAdmissionPolicy. They have the
// same severity, or action, and meet the same requests, but for added ephemeral containers.
type batch struct {
	name     string
	fused    bool
	policies []*ir.Policy
}

// objectName is admitc[-VARIANT…].SEVERITY.NAME. Metrics know a policy by its
// name alone, so alerts take the severity from it.
func (b batch) objectName(variants ...string) string {
	prefix := []string{"admitc"}
	if b.fused {
		prefix = append(prefix, "fused")
	}
	if b.subject().Scaled {
		prefix = append(prefix, ir.Scale)
	}
	return strings.Join(append(prefix, variants...), "-") + "." + b.severity() + "." + b.name
}

func (b batch) fileName() string {
	if b.fused {
		return b.severity() + "." + b.name
	}
	return b.name
}

func (b batch) severity() string {
	return cmp.Or(strings.ToLower(string(b.policies[0].Severity)), "none")
}

func (b batch) subject() celgen.Subject { return subjectOf(b.policies[0]) }

// widest returns a policy that meets all of the batch's requests.
func (b batch) widest() *ir.Policy {
	return slices.MaxFunc(b.policies, func(p, q *ir.Policy) int { return len(p.On) - len(q.On) })
}

func alone(policy *ir.Policy) batch {
	return batch{name: admission.Name(policy.Name), policies: []*ir.Policy{policy}}
}

// fuse groups the policies by severity and scope. A group's name depends on
// those alone, so that adding a policy renames nothing.
func fuse(policies []*ir.Policy) []batch {
	var scopes []string
	members := map[string][]*ir.Policy{}
	for _, policy := range policies {
		// That a policy leaves out ephemeral containers is worth no object of its own.
		widened := *policy
		if at := slices.Index(policy.On, ir.Resize); at >= 0 && !slices.Contains(policy.On, ir.EphemeralContainers) {
			widened.On = slices.Insert(slices.Clone(policy.On), at, ir.EphemeralContainers)
		}
		scope := admission.Key(policy.Severity, policy.Action, policy.Kinds, Rules(&widened))
		if policy.IgnoreFailures {
			scope += " ignoring failures"
		}
		if members[scope] == nil {
			scopes = append(scopes, scope)
		}
		members[scope] = append(members[scope], policy)
	}
	var batches []batch
	for _, scope := range scopes {
		kinds := admission.KindsName(members[scope][0].Kinds)
		if len(members[scope][0].Kinds) > 3 {
			kinds = fmt.Sprint(len(members[scope][0].Kinds), "-kinds")
		}
		name := admission.Name(kinds + "-" + admission.Digest(scope))
		for i, part := range withinLimits(members[scope]) {
			batches = append(batches, batch{name: numbered(name, i), fused: true, policies: part})
		}
	}
	return batches
}

// numbered tells the parts of something apart, and leaves the first as it is.
func numbered(name string, index int) string {
	if index == 0 {
		return name
	}
	return fmt.Sprint(name, "-", index+1)
}
