package gatekeeper

import (
	"slices"
	"strings"

	"admitc.dev/admitc/compiler/diag"
	"admitc.dev/admitc/compiler/effects"
	"admitc.dev/admitc/compiler/internal/check"
	"admitc.dev/admitc/compiler/runtime/ir"
	"admitc.dev/admitc/compiler/spec"
)

// The values of match.source that leave something out.
const original, generated = "Original", "Generated"

// An expansion says how Gatekeeper makes up the object that a workload will create, in order to judge it early.
type expansion struct {
	from document
	// name tells the policies of this expansion from those of others.
	name  string
	kinds []kind
	// template leads to the object in the workload, and suffix is added to the workload's name.
	template []string
	suffix   string
	made     syncedKind
	action   spec.Text
}

func (t *translator) expansionTemplate(doc document) {
	var source struct {
		ApplyTo  []applyTo  `spec:"applyTo,required"`
		Template spec.Text  `spec:"templateSource,required"`
		Made     syncedKind `spec:"generatedGVK,required"`
		Action   spec.Text  `spec:"enforcementAction" enum:"deny,warn,dryrun"`
	}
	if t.purpose == forImport {
		t.diags.Warnf(diag.Unsupported, doc.Name().Pos, "%s has no counterpart; let the Policies match Workload, and read pod", doc)
		return
	}
	if !t.decodeOrIgnore(doc, &source) {
		return
	}
	e := expansion{
		from: doc, name: doc.Name().Value, template: strings.Split(source.Template.Value, "."),
		suffix: "-" + strings.ToLower(source.Made.Kind), made: source.Made, action: source.Action,
	}
	if slices.Contains(e.template, "") || e.made.Kind == "" || e.made.Version == "" {
		t.diags.Warnf(diag.Spec, source.Template.Pos, "%s is ignored: it needs a templateSource such as spec.template, and a generatedGVK with a version and a kind", doc)
		return
	}
	for _, applied := range t.appliedKinds(source.ApplyTo, []kind{{Kind: ir.Kind{Group: ir.Any, Kind: ir.Any}}}) {
		e.kinds = append(e.kinds, applied.kind)
	}
	if len(e.kinds) > 0 {
		t.expansions = append(t.expansions, e)
	}
}

func (e expansion) makesOneOf(kinds []kind) bool {
	return slices.ContainsFunc(kinds, func(k kind) bool { return k.Covers(e.made.Group, e.made.Kind) })
}

// chains returns the expansion, and those that go on from it, as from a CronJob through its Job to a Pod.
func (e expansion) chains(others []expansion) []expansion {
	all := []expansion{e}
	others = slices.DeleteFunc(slices.Clone(others), func(other expansion) bool { return other.from.ref() == e.from.ref() })
	for _, next := range others {
		if e.makesOneOf(next.kinds) {
			next.name, next.kinds = e.name+"."+next.name, e.kinds
			next.template, next.suffix = slices.Concat(e.template, next.template), e.suffix+next.suffix
			all = append(all, next.chains(others)...)
		}
	}
	return all
}

// expand gives each constraint a policy on the workloads that expand to one of its kinds.
func (t *translator) expand() {
	if len(t.expansions) == 0 {
		return
	}
	var all []expansion
	for _, e := range t.expansions {
		all = append(all, e.chains(t.expansions)...)
	}
	constraints, mutations := t.policies, t.checkedMutations()
	t.policies = nil
	for _, p := range constraints {
		if p.source.Value != generated {
			t.policies = append(t.policies, p)
		}
		if p.source.Value == original || t.isDisabled(p.from) {
			continue
		}
		judgesCreates := slices.Contains(spec.Strings[string](p.Match.Operations), string(ir.Create))
		applying := slices.DeleteFunc(slices.Clone(all), func(e expansion) bool { return !judgesCreates || !e.makesOneOf(p.kinds) })
		if len(applying) == 0 && p.source.Value == generated {
			t.diags.Warnf(diag.Ineffective, p.source.Pos, "%s is left out: no ExpansionTemplate makes an object that it judges", p.from)
		}
		for _, e := range applying {
			if mutator := t.changesVerdict(p, e, mutations); mutator != "" {
				t.refuseExpansion(p, e, mutator)
				continue
			}
			t.addExpanded(p, e)
		}
	}
}

// refuseExpansion is an error only where the constraint would otherwise judge nothing.
func (t *translator) refuseExpansion(p policy, e expansion, mutator string) {
	refusal := t.diags.Warnf(diag.Unsupported, p.Name.Pos,
		"%s does not judge the workloads of %s: %s may change what it reads, and admitc does not mutate an expanded object", p.from, e.from, mutator)
	refusal.Names, refusal.Fix = []string{p.Name.Value}, "use source: Original; each "+e.made.Kind+" is judged when it is created"
	if p.source.Value == generated {
		refusal.Severity = diag.Error
	}
}

func (t *translator) addExpanded(p policy, e expansion) {
	name := p.Name.Value
	p.Policy = e.judging(p.Policy)
	p.Name.Value += "." + e.name
	if severity := t.Environment.Policies[name].Severity; severity.Given() {
		p.Severity, p.Action = severity, spec.Text{}
	}
	t.policies = append(t.policies, p)
	for i, exception := range t.Set.Exceptions {
		if at := slices.Index(spec.Strings[string](exception.Policies), name); at >= 0 {
			t.Set.Exceptions[i].Policies = append(slices.Clip(exception.Policies), spec.Text{Value: p.Name.Value, Pos: exception.Policies[at].Pos})
		}
	}
}

// checked compiles some specs on their own. Their errors are reported when all are.
func (t *translator) checked(set spec.Set) *check.Checked {
	set.CRDs, set.Providers = t.Set.CRDs, slices.Concat(t.Set.Providers, t.providers)
	checked, _ := check.Check(&set, check.Options{Cluster: &check.Cluster{Version: t.Catalog.Target()}})
	return checked
}

func (t *translator) checkedMutations() []check.Mutation {
	all := slices.Clone(t.Set.Mutations)
	for _, m := range t.mutations {
		m.Semantics = semantics
		all = append(all, m.Mutation)
	}
	for i := range all {
		all[i].After = nil
	}
	return t.checked(spec.Set{Mutations: slices.DeleteFunc(all, func(m spec.Mutation) bool {
		enabled := t.Environment.Mutations[m.Name.Value].Enabled
		return enabled != nil && !*enabled
	})}).Mutations
}

// changesVerdict names a mutation that writes what a constraint reads of an expanded object, or returns "".
func (t *translator) changesVerdict(p policy, e expansion, mutations []check.Mutation) string {
	if t.mutatesGenerated != nil {
		return t.mutatesGenerated.String()
	}
	if len(mutations) == 0 {
		return ""
	}
	var reads []ir.Read
	p.Semantics = semantics
	for _, compiled := range t.checked(spec.Set{Policies: []spec.Policy{p.Policy}}).Policies {
		reads = append(reads, effects.Reads(compiled.Exprs()...)...)
	}
	for _, label := range effects.Requirements(p.Match.LabelSelector) {
		reads = append(reads, ir.Read{Root: ir.VarObject, Path: ir.Fields("metadata", "labels", label.Key)})
	}
	isRead := func(path ir.Path) bool {
		return slices.ContainsFunc(reads, func(read ir.Read) bool { return effects.Sees(read, ir.VarObject, path) })
	}
	for _, m := range mutations {
		for _, rule := range m.Rules {
			if rule.Kind.Covers(e.made.Group, e.made.Kind) &&
				slices.ContainsFunc(rule.Create, func(step ir.Step) bool { return slices.ContainsFunc(step.Writes(), isRead) }) {
				return "the mutation " + m.Name
			}
		}
	}
	return ""
}
