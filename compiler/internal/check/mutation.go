package check

import (
	"slices"

	"admitc.dev/admitc/compiler/celast"
	"admitc.dev/admitc/compiler/diag"
	"admitc.dev/admitc/compiler/kube"
	"admitc.dev/admitc/compiler/runtime/ir"
	"admitc.dev/admitc/compiler/spec"
)

func (c *checker) mutation(written spec.Mutation) {
	name := written.Name.Value
	settings := c.Settings.Environment.Mutations[name]
	if settings.Enabled != nil && !*settings.Enabled {
		return
	}
	checked := Mutation{
		Mutation: ir.Mutation{Name: name, Description: written.Description.Value}, After: written.After,
		Origin: Origin{Pos: written.Name.Pos, Parts: mapped(written.Steps, func(s spec.Step) diag.Pos { return s.Pos })},
	}
	if c.passes(func() { c.rules(written, settings, &checked) }) && len(checked.Rules) > 0 {
		c.Mutations = append(c.Mutations, checked)
	}
}

// mutation is a spec on its way to a rule for each kind.
type mutation struct {
	*source
	spec.Mutation
	steps []*step
	match ir.Match
	// hasPod says that some of the kinds have a pod.
	hasPod bool
}

func (c *checker) rules(written spec.Mutation, settings spec.MutationSettings, checked *Mutation) {
	m := &mutation{source: c.newSource(written.Name.Value, c.params(written.Params, settings.Params)), Mutation: written}
	m.untyped, m.sortsMapWalks = written.Semantics.Untyped, true
	m.declareInventory(written.Inventory, written.Semantics)
	m.declare(written.Variables, false)
	for _, predecessor := range written.After {
		c.refer(mutationKind, predecessor)
	}
	if len(written.Match.Operations) > 0 && !written.Semantics.MutationOperations {
		c.Errorf(diag.Spec, written.Match.Operations[0].Pos, "only a Policy has operations").Fix = "onUpdate says what an UPDATE does"
	}
	for index, each := range written.Steps {
		if checkedStep, ok := c.step(each, index); ok {
			m.steps = append(m.steps, checkedStep)
		}
	}
	excluded := c.Settings.ExcludeNamespaces
	if c.Settings.Backend == Webhook {
		excluded = append(slices.Clip(excluded), ir.Glob(c.Settings.WebhookNamespace))
	}
	m.match = c.match(written.Match, written.Semantics, excluded...)
	kinds := c.ruleKinds(written.Match, false, written.Semantics)
	m.hasPod = slices.ContainsFunc(kinds, kind.hasPod)
	for i, k := range kinds {
		c.requireOneVersion(k, kinds[:i])
		for _, rule := range m.rulesFor(k) {
			m.limitAuthorizer(rule)
			if k.facts.IsPod {
				c.warnOfLoweredLimits(rule, checked.Origin)
			}
			checked.Rules, checked.Kinds = append(checked.Rules, rule), append(checked.Kinds, k.facts)
		}
	}
	checked.Inventory = m.planInventory(checked.Exprs(), nil)
	m.report()
}

// requireOneVersion refuses kinds that would have mutations see one request twice,
// or in two versions.
func (c *checker) requireOneVersion(k kind, others []kind) {
	if index := slices.IndexFunc(others, func(other kind) bool { return k.Overlaps(other.Kind) }); index >= 0 {
		c.Errorf(diag.Unsupported, k.pos, "the wildcards %s and %s overlap", others[index], k)
	}
	if version, seen := c.versions[k.facts.GroupKind()]; seen && version != k.Version {
		c.Errorf(diag.Unsupported, k.pos, "another mutation takes %s in version %s, and one pass sees an object in one version", k, version)
	} else if k.facts.Builtin {
		c.versions[k.facts.GroupKind()] = k.Version
	}
}

func (m *mutation) rulesFor(k kind) []ir.Rule {
	at := m.newContext(m.match, k)
	if m.hasPod {
		at.bindings = podBindings(ir.VarObject, k)
	}
	main := ir.Rule{Kind: k.Kind, Match: m.match, Template: k.podPath()}
	if m.Match.When.Given() {
		when := m.parse(m.Match.When)
		main.Match.When, main.Match.WhenStored = at.condition(when), at.onStored(when)
	}
	exceptions := m.exceptionsFrom(mutationKind, m.name, at)
	main.Exceptions = exceptions.compiled
	matchReads := slices.Concat(*at.envs[0].reads, selectedLabels(main.Match, k))
	for _, exception := range main.Exceptions {
		matchReads = append(matchReads, selectedLabels(exception.Match, k)...)
	}

	exceptions.noteLookAlikes([]kind{k}, "", func(kube.GroupKind) bool { return false })
	isChild := exceptions.storedChild(k)

	debug := main
	debug.Subresource = ir.EphemeralContainers
	for _, each := range m.steps {
		for _, d := range m.drafts(each, k, at) {
			if !m.passes(func() { d.finish(exceptions) }) || len(d.edits) == 0 {
				continue
			}
			created := d.onCreate()
			if d.isEphemeral() {
				debug.Update = append(debug.Update, created)
				continue
			}
			main.Create = append(main.Create, created)
			main.Update = append(main.Update, d.sparingChildren(d.onUpdate(created, mode(m.OnUpdate.Value), matchReads), isChild)...)
			if d.verb != remove && d.when == nil && d.present == nil {
				at.envs[0].assumePresent(ir.VarObject, d.whole)
			}
		}
	}
	return m.nonEmpty(main, debug)
}

// nonEmpty returns the rules that have steps for an operation that the spec matches.
func (m *mutation) nonEmpty(rules ...ir.Rule) []ir.Rule {
	operations := spec.Strings[ir.Operation](m.Match.Operations)
	for i := range rules {
		if operations != nil && !slices.Contains(operations, ir.Create) {
			rules[i].Create = nil
		}
		if operations != nil && !slices.Contains(operations, ir.Update) {
			rules[i].Update = nil
		}
	}
	return slices.DeleteFunc(rules, func(rule ir.Rule) bool { return rule.Create == nil && rule.Update == nil })
}

func podBindings(object string, k kind) map[string]*celast.Node {
	containers := emptyList
	if k.hasPod() {
		containers = containersOf(celast.Ident(object), k.facts.PodPath...)
	}
	return map[string]*celast.Node{namePod: podOf(celast.Ident(object), k), nameContainers: containers}
}

// onStored compiles a match's condition for the stored object. That may be older
// than the spec, and so is not failed for a field that it lacks.
func (s *exprContext) onStored(condition *celast.Node) *ir.Expr {
	guarded, total := s.unfailing(condition)
	stored := s.derive()
	stored.envs[0].reads = new([]ir.Read)
	if s.bindings[namePod] != nil {
		stored.bindings = podBindings(ir.VarOldObject, s.envs[0].kind)
	}
	stored.bindings[ir.VarObject] = celast.Ident(ir.VarOldObject)
	expr := stored.condition(guarded)
	expr.Total = total
	for i, read := range expr.Reads {
		if read.Root == ir.VarObject {
			expr.Reads[i].Root = ir.VarOldObject
		}
	}
	return expr
}

// drafts starts a draft for each list of containers that the step's path goes through.
func (m *mutation) drafts(s *step, k kind, at *exprContext) []*draft {
	lists := []string{regularContainers}
	if s.path.Root == spec.ContainersRoot {
		lists = containerLists
	}
	var drafts []*draft
	for _, list := range lists {
		whole, fault := k.resolve(s.path, list)
		if fault != nil {
			if list == regularContainers {
				fault.Names = []string{m.name}
				m.List = append(m.List, fault)
			}
			continue
		}
		d := &draft{exprContext: at.derive(), step: s, kind: k, whole: whole, semantics: m.Semantics}
		namesContainer := s.path.Root == spec.ContainersRoot && len(s.path.Segments) == 1 && d.creates()
		if d.isEphemeral() && !d.narrowToNewContainer() {
			continue
		}
		if namesContainer && list != regularContainers && s.verb == fallback {
			continue
		}
		d.split(namesContainer && list != regularContainers)
		if namesContainer && list == regularContainers && len(d.each) == 0 {
			d.unlessInitContainer()
		}
		d.requireTemplate()
		drafts = append(drafts, d)
	}
	return drafts
}

func (d *draft) finish(exceptions *applied) {
	d.excuses = exceptions.excuses(d.exprContext)
	if d.When.Given() {
		d.when = d.parse(d.When)
	}
	d.conditions(nil) // so that what they test counts as guarded in the value
	if d.passes(d.makeEdits) {
		d.applyPosition()
	}
	if d.isEphemeral() {
		d.edits = slices.DeleteFunc(d.edits, func(edit ir.Edit) bool { return forbiddenWhenEphemeral(d.each.Join(edit.Path...)) })
	}
	d.checkWrites()
}

func (d *draft) isEphemeral() bool {
	return d.kind.hasPod() && within(d.whole, slices.Concat(d.kind.facts.PodPath, []string{"spec", ephemeralContainers})...)
}

// narrowToNewContainer reports whether the step can act on an ephemeral container.
// Only a Pod has any, and only the fields of one that is being added can change.
func (d *draft) narrowToNewContainer() bool {
	const container = 2 // in spec.ephemeralContainers[…]
	if !d.kind.facts.IsPod || len(d.whole) <= container || (len(d.whole) == container+1 && d.verb != merge) {
		if d.path.Root != spec.ContainersRoot && !d.untyped {
			d.warn(diag.Ineffective, "a mutation can change only the fields of an ephemeral container that is being added to a Pod")
		}
		return false
	}
	d.whole[container].Items.OnlyNew = true
	return true
}

// forbiddenWhenEphemeral reports a field for which the server would reject the container.
func forbiddenWhenEphemeral(path ir.Path) bool {
	return slices.ContainsFunc(
		[]string{"ports", "resources", "resizePolicy", "restartPolicy", "lifecycle", "livenessProbe", "readinessProbe", "startupProbe"},
		func(field string) bool { return within(path, "spec", ephemeralContainers, ir.Any, field) })
}

// dropMissingPredecessors takes out of `after` the mutations that are disabled,
// or have errors.
func (c *checker) dropMissingPredecessors() {
	present := map[string]bool{}
	for _, each := range c.Mutations {
		present[each.Name] = true
	}
	for i := range c.Mutations {
		after := slices.Clone(c.Mutations[i].After)
		c.Mutations[i].After = slices.DeleteFunc(after, func(name spec.Text) bool { return !present[name.Value] })
	}
}
