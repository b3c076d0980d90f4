package admissionpolicy

import (
	"cmp"
	"path"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"admitc.dev/admitc/compiler/celast"
	"admitc.dev/admitc/compiler/diag"
	"admitc.dev/admitc/compiler/document"
	"admitc.dev/admitc/compiler/internal/frontend/dialect"
	sym "admitc.dev/admitc/compiler/internal/frontend/symbolic"
	"admitc.dev/admitc/compiler/kube"
	"admitc.dev/admitc/compiler/spec"
)

// Body is what every kind of CEL policy has.
type Body struct {
	MatchConstraints MatchResources  `spec:"matchConstraints,required"`
	MatchConditions  []spec.Variable `spec:"matchConditions"`
	Variables        []spec.Variable `spec:"variables"`
	Validations      []Validation    `spec:"validations"`
	AuditAnnotations []spec.Value    `spec:"auditAnnotations,literal"`
	Mutations        []patch         `spec:"mutations"`
	FailurePolicy    spec.Text       `spec:"failurePolicy" enum:"Fail,Ignore"`
	// ReinvocationPolicy has no effect, since proved mutations have nothing to do in a second pass.
	ReinvocationPolicy spec.Text `spec:"reinvocationPolicy" enum:"Never,IfNeeded"`
}

// Validation is an expression that must hold.
type Validation struct {
	Expression        spec.Text `spec:"expression,required"`
	Message           spec.Text `spec:"message"`
	MessageExpression spec.Text `spec:"messageExpression"`
	Reason            spec.Text `spec:"reason"`
}

// ParamKind names the kind of a policy's parameters.
type ParamKind struct {
	Pos        diag.Pos
	APIVersion string `spec:"apiVersion,required"`
	Kind       string `spec:"kind,required"`
}

// ParamRef finds the parameter objects.
type ParamRef struct {
	Pos       diag.Pos
	Name      string                `spec:"name"`
	Namespace string                `spec:"namespace"`
	Selector  *metav1.LabelSelector `spec:"selector"`
	NotFound  spec.Text             `spec:"parameterNotFoundAction" enum:"Allow,Deny"`
}

// Compiler translates the CEL parts of one rule.
type Compiler struct {
	*dialect.Rule
	// Controllers are kinds that the rule also matches, and Adapt rewrites each expression for them.
	Controllers []dialect.Kind
	Adapt       func(*celast.Node) *celast.Node
	// Unless is a condition under which the rule does not apply, or nil.
	Unless *celast.Node

	params *celast.Node
}

// BindParams compiles in the parameter object, which must be among the inputs.
func (c *Compiler) BindParams(kind *ParamKind, ref *ParamRef) {
	if kind == nil || ref == nil {
		return
	}
	known := c.Catalog.Named(kind.Kind)
	if ref.Selector != nil || ref.Namespace == "" && len(known) > 0 && known[0].Scope == kube.Namespaced {
		c.Refuse(ref.Pos, "its parameters are chosen in the cluster, by a selector or by the request's namespace")
	}
	for _, d := range c.Set.Foreign {
		if d.APIVersion == kind.APIVersion && d.Kind == kind.Kind && d.Name().Value == ref.Name && document.Text(d.Node, "metadata", "namespace") == ref.Namespace {
			c.params = celast.Dyn(celast.Literal(d.Object()))
			return
		}
	}
	c.Refuse(ref.Pos, "its parameters, the %s %s, are not among the inputs", kind.Kind, path.Join(ref.Namespace, ref.Name))
}

var (
	// kyvernoNames and kyvernoFunctions are what Kyverno adds to Kubernetes' CEL.
	kyvernoNames     = []string{"resource", "http", "globalContext", "image", "images", "exceptions", "generator", "json", "yaml", "time", "x509", "user"}
	kyvernoFunctions = []string{"image", "isImage", "parseImageReference", "parseServiceAccount", "random", "md5", "sha1", "sha256", "listObjToMap"}
)

// Expression parses one of the rule's expressions.
func (c *Compiler) Expression(text spec.Text) *celast.Node {
	tree := c.Parse(text)
	for _, name := range kyvernoNames {
		if tree.Uses(name) {
			c.Refuse(text.Pos, "Kubernetes' CEL has no %s", name)
		}
	}
	tree.Walk(func(n *celast.Node) bool {
		if n.Target == nil && slices.ContainsFunc(kyvernoFunctions, n.IsCall) {
			c.Refuse(text.Pos, "Kubernetes' CEL has no %s()", n.Name)
		}
		return true
	})
	tree = celast.Substitute(tree, map[string]*celast.Node{"params": cmp.Or(c.params, celast.Dyn(celast.Literal(nil)))})
	if c.Adapt != nil {
		return c.Adapt(tree)
	}
	return tree
}

// AllOf joins match conditions.
func (c *Compiler) AllOf(conditions []spec.Variable) *celast.Node {
	all := sym.True
	for _, condition := range conditions {
		all = celast.And(all, c.Expression(condition.Expression))
	}
	return all
}

// Checks gives a Policy its variables and checks.
func (c *Compiler) Checks(p *spec.Policy, variables []spec.Variable, validations []Validation) {
	cel := func(text spec.Text) spec.Text { return c.CEL(c.Expression(text), text.Pos) }
	for _, v := range variables {
		p.Variables = append(p.Variables, spec.Variable{Name: v.Name, Expression: cel(v.Expression)})
	}
	if len(validations) == 0 {
		c.Refuse(c.Name.Pos, "it has no validations")
	}
	for _, v := range validations {
		fallback := "failed expression: " + strings.Join(strings.Fields(v.Expression.Value), " ")
		message := spec.Value{Pos: v.Expression.Pos, Scalar: cmp.Or(strings.TrimSpace(v.Message.Value), fallback)}
		if v.MessageExpression.Value != "" {
			message = spec.Value{Pos: v.MessageExpression.Pos, CEL: new(cel(v.MessageExpression))}
		}
		p.Checks = append(p.Checks, spec.Check{Pos: v.Expression.Pos, Require: cel(v.Expression), Message: &message})
	}
}

// Policy translates a policy that validates. The binding's match may be nil.
func (c *Compiler) Policy(body Body, narrowed *MatchResources) spec.Policy {
	p := spec.Policy{Existing: spec.Text{Value: "Deny"}, Semantics: spec.Semantics{ClusterScopedToo: true, OldLabelsToo: true}}
	if body.FailurePolicy.Value == "Ignore" {
		p.FailurePolicy = body.FailurePolicy
	}
	if len(body.AuditAnnotations) > 0 {
		c.Refuse(body.AuditAnnotations[0].Pos, "a Policy has no auditAnnotations")
	}
	p.Match, _ = c.match(body, narrowed, true)
	c.Checks(&p, body.Variables, body.Validations)
	return p
}
