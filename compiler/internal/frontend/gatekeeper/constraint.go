package gatekeeper

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"admitc.dev/admitc/compiler/celast"
	"admitc.dev/admitc/compiler/diag"
	"admitc.dev/admitc/compiler/runtime/ir"
	"admitc.dev/admitc/compiler/spec"
)

type constraintSpec struct {
	Match         match      `spec:"match"`
	Parameters    spec.Value `spec:"parameters,literal"`
	Action        spec.Text  `spec:"enforcementAction" enum:"deny,warn,dryrun,scoped"`
	ScopedActions []struct {
		Action spec.Text `spec:"action,required" enum:"deny,warn,dryrun"`
		Points []struct {
			Name spec.Text `spec:"name,required" enum:"validation.gatekeeper.sh,vap.k8s.io,audit.gatekeeper.sh,gator.gatekeeper.sh,*"`
		} `spec:"enforcementPoints,required"`
	} `spec:"scopedEnforcementActions"`
}

// A policy is a translated constraint, with what an import needs to know of it.
type policy struct {
	spec.Policy
	from     document
	kinds    []kind
	template *template
	// source is match.source, which says whether originals or expanded objects are judged.
	source spec.Text
}

// objectOrDeleted is the object that Gatekeeper shows to a template.
const objectOrDeleted = `object == null ? oldObject : object`

func (p *policy) judgesDeletes() bool {
	return slices.Contains(spec.Strings[string](p.Match.Operations), string(ir.Delete))
}

// subject reads oldObject only where it must, since an audit has no old object.
func (p *policy) subject() *celast.Node {
	if p.judgesDeletes() {
		return celast.Snippet(objectOrDeleted)
	}
	return celast.Ident(ir.VarObject)
}

func (t *translator) constraint(doc document) {
	var source constraintSpec
	decoded := t.decode(doc, &source)
	made := policy{from: doc, template: t.templateOf(doc), source: source.Match.Source}
	if !decoded || made.template == nil || t.onlyGenerated(doc, source.Match) {
		return
	}
	t.checkAnnotations(doc, severityAnnotation, operationsAnnotation)
	made.Policy = spec.Policy{Name: t.specName(doc, ""), Existing: spec.Text{Value: "Deny", Pos: doc.Name().Pos}, Gatekeeper: true}
	made.kinds = t.matchedKinds(source.Match.Kinds, doc.Name().Pos)

	action, process := t.action(doc, source), validationProcess
	if severity := doc.Annotation(severityAnnotation); severity.Given() {
		made.Severity = t.oneOf(severity, severityAnnotation, "LOW", "MED", "MEDIUM", "HIGH")
		made.Severity.Value = strings.TrimSuffix(made.Severity.Value, "IUM")
	} else if made.Action = (spec.Text{Value: string(action), Pos: doc.Name().Pos}); action == ir.Audit {
		process = auditProcess
	}
	made.Match = t.match(doc, source.Match, made.kinds, process)
	made.Match.Operations = t.operations(doc, made.template, made.kinds)

	if t.addChecks(&made, source.Parameters) && action != "" && len(made.kinds) > 0 && len(made.Match.Operations) > 0 {
		t.policies = append(t.policies, made)
	}
}

// templateOf returns nil if the template is missing or has errors.
func (t *translator) templateOf(doc document) *template {
	found, known := t.templates[doc.Kind]
	if !known {
		t.diags.Errorf(diag.Spec, doc.Pos, "no ConstraintTemplate among the inputs defines the kind %q%s",
			doc.Kind, diag.DidYouMean(doc.Kind, slices.Sorted(maps.Keys(t.templates))))
	}
	return found
}

// action returns what a violation leads to, or "" if the constraint is not enforced.
func (t *translator) action(doc document, source constraintSpec) ir.Action {
	actions := map[string]ir.Action{"": ir.Deny, "deny": ir.Deny, "warn": ir.Warn, "dryrun": ir.Audit}
	if source.Action.Value != "scoped" {
		if len(source.ScopedActions) > 0 {
			t.diags.Warnf(diag.Ineffective, source.ScopedActions[0].Action.Pos, "scopedEnforcementActions count only with enforcementAction: scoped")
		}
		return actions[source.Action.Value]
	}
	if len(source.ScopedActions) == 0 {
		t.diags.Errorf(diag.Spec, source.Action.Pos, "enforcementAction: scoped needs scopedEnforcementActions")
		return ""
	}
	enforcing := []string{ir.Any, "validation.gatekeeper.sh", "vap.k8s.io"}
	if t.purpose == forSuite {
		enforcing = []string{ir.Any, "gator.gatekeeper.sh"}
	}
	taken := map[ir.Action]bool{}
	for _, scoped := range source.ScopedActions {
		for _, point := range scoped.Points {
			if slices.Contains(enforcing, point.Name.Value) {
				taken[actions[scoped.Action.Value]] = true
			} else if point.Name.Value == "audit.gatekeeper.sh" && t.purpose != forSuite {
				taken[ir.Audit] = true
			}
		}
	}
	for _, strictest := range []ir.Action{ir.Deny, ir.Warn, ir.Audit} {
		if taken[strictest] {
			return strictest
		}
	}
	t.diags.Warnf(diag.Ineffective, source.Action.Pos, "%s is left out: none of its enforcement points applies here", doc)
	return ""
}

// operations returns what a constraint judges. In Gatekeeper that is set on its
// webhook, which gets no DELETE unless somebody asks; here a template asks by
// naming it, and a constraint by an annotation.
func (t *translator) operations(doc document, from *template, kinds []kind) []spec.Text {
	all := []string{string(ir.Create), string(ir.Update), string(ir.Delete), string(ir.Connect)}
	named := spec.Strings[string](from.operations)
	narrowed := len(named) > 0 && !slices.Contains(named, ir.Any)
	var wanted []string
	for _, word := range doc.listed(operationsAnnotation) {
		wanted = append(wanted, t.oneOf(word, operationsAnnotation, all...).Value)
	}
	switch {
	case wanted != nil:
	case !narrowed && t.purpose != forSuite && slices.ContainsFunc(kinds, kind.isConnection):
		wanted = []string{string(ir.Create), string(ir.Update), string(ir.Connect)}
	case narrowed || t.purpose == forSuite:
		wanted = all
	default:
		wanted = all[:2]
		if from.testsForDelete() {
			t.diags.Warnf(diag.Ineffective, doc.Name().Pos, "%s tests for DELETE, but %s judges only CREATE and UPDATE, as Gatekeeper does by default", from.from, doc).
				Fix = `annotate it with ` + operationsAnnotation + `: "CREATE,UPDATE,DELETE", or with the first two to say that this is meant`
		}
	}
	var operations []spec.Text
	for _, operation := range all {
		if slices.Contains(wanted, operation) && (!narrowed || slices.Contains(named, operation)) {
			operations = append(operations, spec.Text{Value: operation, Pos: doc.Name().Pos})
		}
	}
	if operations == nil {
		t.diags.Warnf(diag.Ineffective, doc.Name().Pos, "%s is left out: its template judges none of its operations", doc)
	}
	return operations
}

// A validation says what it allows, and a Rego rule what it objects to.
var (
	celTestsForDelete  = regexp.MustCompile(`!=\s*["']DELETE["']`)
	regoTestsForDelete = regexp.MustCompile(`[^!]=\s*"DELETE"`)
)

// testsForDelete guesses whether the template is meant to refuse a DELETE.
func (from *template) testsForDelete() bool {
	if from.cel != nil {
		return slices.ContainsFunc(from.cel.expressions(), func(text *spec.Text) bool { return celTestsForDelete.MatchString(text.Value) })
	}
	return regoTestsForDelete.MatchString(from.rego.Rego.Value)
}

// addChecks applies the template to the parameters, and reports whether it could.
func (t *translator) addChecks(into *policy, given spec.Value) bool {
	if given.Pos == (diag.Pos{}) {
		given.Pos = into.Name.Pos
	}
	var problems diag.List
	parameters := into.template.parameters.check(overridden(given, t.Environment.Policies[into.Name.Value].Params), &problems)
	if _, isMap := parameters.(map[string]any); isMap {
		params := spec.ValueOf(parameters, given.Pos)
		into.Params = &params
	}
	switch source := into.template; {
	case problems.HasErrors():
	case source.rego != nil:
		problems = append(problems, source.rego.translate(into, parameters, t.regoTarget(into))...)
	case t.purpose == forImport && into.Params != nil:
		source.cel.translate(into, celast.Ident(paramsVariable))
	default:
		source.cel.translate(into, celast.Literal(parameters))
	}
	t.diags = append(t.diags, problems...)
	return !problems.HasErrors()
}

// overridden replaces parameters, key by key, by an Environment's.
func overridden(given spec.Value, by *spec.Value) spec.Value {
	if by == nil || len(by.Map) == 0 {
		return given
	}
	kept := slices.DeleteFunc(slices.Clone(given.Map), func(entry spec.Entry) bool { return by.Field(entry.Key.Value) != nil })
	return spec.Value{Pos: given.Pos, Map: slices.Concat(kept, by.Map)}
}
