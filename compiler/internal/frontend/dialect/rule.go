// Package dialect has what the front ends for Kyverno and for hand-written admission
// policies share: naming and refusing a rule, matching, and turning writes into steps.
package dialect

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"admitc.dev/admitc/compiler/celast"
	"admitc.dev/admitc/compiler/diag"
	"admitc.dev/admitc/compiler/internal/frontend"
	sym "admitc.dev/admitc/compiler/internal/frontend/symbolic"
	"admitc.dev/admitc/compiler/spec"
)

// SeverityAnnotation puts a policy under the deny level.
const SeverityAnnotation = "admitc.dev/severity"

// maxTerms bounds one translated expression. The API server takes 100,000 characters.
const maxTerms = 20_000

// Translation is one run of a front end.
type Translation struct {
	frontend.Input
	Problems diag.List
}

// Decode reports whether a document's spec was read without an error.
func (t *Translation) Decode(d spec.Document, into any) bool {
	problems := d.Decode(into)
	t.Problems = append(t.Problems, problems...)
	return !problems.HasErrors()
}

// Rule is a Policy or a Mutation in the making.
type Rule struct {
	*Translation
	From     spec.Document
	Name     spec.Text
	mutates  bool
	problems diag.List
}

var notInName = regexp.MustCompile(`[^a-z0-9.]+`)

// NewRule starts a spec, whose name is the parts that are not empty, joined by dots.
func (t *Translation) NewRule(from spec.Document, mutates bool, at diag.Pos, parts ...string) *Rule {
	var words []string
	for _, part := range parts {
		if part != "" && len(validation.IsDNS1123Subdomain(part)) > 0 {
			part = strings.Trim(notInName.ReplaceAllString(strings.ToLower(strings.ReplaceAll(part, ".", "-")), "-"), "-")
		}
		if part != "" {
			words = append(words, part)
		}
	}
	return &Rule{Translation: t, From: from, mutates: mutates, Name: spec.Text{Value: strings.Join(words, "."), Pos: at}}
}

// Refuse notes that the rule has no exact translation. Only its first reason is reported.
func (r *Rule) Refuse(at diag.Pos, format string, args ...any) {
	if r.Failed() {
		return
	}
	field := "policies"
	if r.mutates {
		field = "mutations"
	}
	problem := r.problems.Errorf(diag.Unsupported, cmp.Or(at, r.Name.Pos), "%s: %s", r.Name.Value, fmt.Sprintf(format, args...))
	problem.Names = []string{r.Name.Value}
	problem.Fix = fmt.Sprintf("leave it with the tool that runs it now: set %s: {%s: {enabled: false}} in the Environment, or --exclude its file", field, r.Name.Value)
}

// Failed reports whether the rule cannot be compiled.
func (r *Rule) Failed() bool { return r.problems.HasErrors() }

// Parse reads CEL that a user wrote. After an error it gives true.
func (r *Rule) Parse(text spec.Text) *celast.Node {
	tree, err := text.Parse()
	if err != nil {
		r.problems.Errorf(diag.CEL, text.At(celast.ErrorOffset(err)), "%v", err)
		return sym.True
	}
	return tree
}

// CEL returns a finished expression, and refuses the rule if a part of it stands for a refusal.
func (r *Rule) CEL(tree *celast.Node, at diag.Pos) spec.Text {
	if sym.Size(tree, maxTerms) >= maxTerms {
		r.Refuse(at, "as CEL it has more than %d terms", maxTerms)
		tree = sym.True
	} else if marker, reason := sym.Refusal(tree); marker != nil {
		if source, ok := marker.Origin.Source.(*spec.Text); ok {
			at = source.Pos
		}
		r.Refuse(at, "%s", reason)
		tree = sym.True
	}
	return spec.CEL(tree, at)
}

// Condition is CEL for a field that is left out where it always holds.
func (r *Rule) Condition(tree *celast.Node, at diag.Pos) spec.Text {
	if tree.IsBool(true) {
		return spec.Text{}
	}
	return r.CEL(tree, at)
}

var severities = map[string]string{"critical": "HIGH", "high": "HIGH", "medium": "MED", "med": "MED", "low": "LOW", "info": "LOW"}

// AddPolicy finishes a Policy. It has the action, unless an annotation gives it a severity.
func (r *Rule) AddPolicy(p spec.Policy, action string) {
	p.Name = r.Name
	p.Semantics.LiteralKinds, p.Semantics.Untyped, p.Semantics.WholePod, p.Semantics.ScaleByKind = true, true, true, true
	written := r.From.Annotation(SeverityAnnotation)
	if other := r.Environment.SeverityAnnotation; !written.Given() && other.Given() {
		written = r.From.Annotation(other.Value)
	}
	if !written.Given() {
		p.Action = spec.Text{Value: action, Pos: r.Name.Pos}
	} else if p.Severity = (spec.Text{Value: severities[strings.ToLower(written.Value)], Pos: written.Pos}); p.Severity.Value == "" {
		r.problems.Errorf(diag.Spec, written.Pos, "the severity %q is not LOW, MED, HIGH or critical", written.Value)
	}
	if r.finish("Policy", r.Environment.Policies[r.Name.Value].Enabled, p.Match) {
		r.Set.Policies = append(r.Set.Policies, p)
	}
}

// AddMutation finishes a Mutation.
func (r *Rule) AddMutation(m spec.Mutation) {
	m.Name = r.Name
	m.Semantics.LiteralKinds, m.Semantics.Untyped, m.Semantics.MutationOperations = true, true, true
	m.Match.Operations = slices.DeleteFunc(m.Match.Operations, func(o spec.Text) bool { return o.Value != Create && o.Value != Update })
	if len(m.Match.Operations) == 0 {
		m.Match.Kinds = nil
	}
	if len(m.Steps) == 0 {
		r.Refuse(r.Name.Pos, "it changes nothing")
	}
	if r.finish("Mutation", r.Environment.Mutations[r.Name.Value].Enabled, m.Match) {
		r.Set.Mutations = append(r.Set.Mutations, m)
	}
}

// finish reports whether the spec goes in the set. One that does not is listed as broken, so that naming it is no error.
func (r *Rule) finish(kind string, enabled *bool, match spec.Match) bool {
	if first, taken := r.declared(); taken {
		r.problems.Errorf(diag.Spec, r.Name.Pos, "duplicate name: %s %q is declared twice", kind, r.Name.Value).
			Notes = []diag.Note{{Message: "first declared here", Pos: first}}
	}
	idle := len(match.Kinds) == 0 || len(match.Operations) == 0
	if idle && !r.Failed() {
		r.problems.Warnf(diag.Ineffective, r.Name.Pos, "%s is left out: it matches no request that Kubernetes %s sends to it", r.Name.Value, r.Catalog.Target())
	}
	if enabled == nil || *enabled {
		r.Problems = append(r.Problems, r.problems...)
	}
	if idle || r.Failed() {
		r.Set.Broken = append(r.Set.Broken, spec.Ref{Kind: kind, Name: r.Name.Value})
		return false
	}
	return true
}

func (r *Rule) declared() (diag.Pos, bool) {
	if i := slices.IndexFunc(r.Set.Mutations, func(m spec.Mutation) bool { return m.Name.Value == r.Name.Value }); r.mutates && i >= 0 {
		return r.Set.Mutations[i].Name.Pos, true
	}
	if i := slices.IndexFunc(r.Set.Policies, func(p spec.Policy) bool { return p.Name.Value == r.Name.Value }); !r.mutates && i >= 0 {
		return r.Set.Policies[i].Name.Pos, true
	}
	return diag.Pos{}, false
}
