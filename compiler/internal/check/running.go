package check

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/util/validation"

	"admitc.dev/admitc/compiler/celast"
	"admitc.dev/admitc/compiler/diag"
	"admitc.dev/admitc/compiler/kube"
	"admitc.dev/admitc/compiler/runtime/ir"
	"admitc.dev/admitc/compiler/spec"
)

// What a running cluster needs is compiled to ordinary Exceptions and policies, so
// that the evaluator and the back ends share one definition of it.

// exemptions returns the Exceptions that a policy has without any being written.
func (p *policy) exemptions(compiled *ir.Policy, at *exprContext, written *applied) []ir.Exception {
	kinds, subject := at.kinds(), at.bindings[nameSubject]
	if compiled.Action == "" || compiled.Action == ir.Deny {
		written.noteLookAlikes(kinds, compiled.Severity, func(k kube.GroupKind) bool { return p.judgesAsPods(at.envs, k) })
	}
	broken := p.brokenGlass(kinds, subject, compiled.On)
	if broken != nil {
		*at.compiled = append(*at.compiled, subject)
		p.judgeOnceUnannotated(compiled, kinds)
	}
	return slices.Concat(p.trustedChildren(kinds), p.windingDown(compiled, at), broken)
}

// finishForCluster adds what concerns all of the specs together.
func (c *checker) finishForCluster() {
	for _, e := range c.exceptions {
		e.refuseLookAlikes()
	}
	c.guardBreakGlass()
	slices.SortStableFunc(c.Policies, func(a, b Policy) int { return cmp.Compare(a.Name, b.Name) })
	if len(c.Mutations) > 0 {
		c.Unmutated = append(c.brokenGlass(anyKind, celast.Ident(ir.VarObject), nil), onUpdate(WindingDown, onlyRemoves(holdingFields)))
	}
}

func (c *checker) addGenerated(policy ir.Policy, pos diag.Pos) {
	if index := slices.IndexFunc(c.Policies, func(p Policy) bool { return p.Name == policy.Name }); index >= 0 {
		c.Errorf(diag.Spec, c.Policies[index].Pos, "admitc needs the name %s for a policy of its own", policy.Name).Fix = "rename this one"
		return
	}
	policy.Generated = true
	c.Policies = append(c.Policies, Policy{Policy: policy, Origin: Origin{Pos: pos}})
}

// maxInstance leaves room for the longest of the runtime's names in 63 characters.
const maxInstance = 30

func (c *checker) instance(name spec.Text) string {
	if name.Given() && (len(name.Value) > maxInstance || len(validation.IsDNS1035Label(name.Value)) > 0) {
		c.Errorf(diag.Spec, name.Pos, "the instance %q must be at most %d lower-case letters, digits and -, "+
			"with a letter first and no - last", name.Value, maxInstance)
	}
	return name.Value
}

// Named returns the name that an emitted object has in this instance.
func (s Settings) Named(name string) string {
	if s.Instance == "" {
		return name
	}
	return s.Instance + "-" + name
}
