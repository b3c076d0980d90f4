package check

import (
	"cmp"
	"slices"

	"admitc.dev/admitc/compiler/celast"
	"admitc.dev/admitc/compiler/diag"
	"admitc.dev/admitc/compiler/effects"
	"admitc.dev/admitc/compiler/internal/celflow"
	"admitc.dev/admitc/compiler/kube"
	"admitc.dev/admitc/compiler/runtime/ir"
)

// mode is a value of onUpdate.
type mode string

const (
	keep      mode = "Keep"
	ifChanged mode = "IfChanged"
	always    mode = "Always"
	never     mode = "Never"
)

// update works out what one step does on UPDATE.
type update struct {
	*draft
	created ir.Step
	// chosen is the spec's onUpdate, if it has one.
	chosen mode
	// volatile names what the step reads that differs between requests for one
	// object, and volatileMatch what its match and Exceptions do.
	volatile, volatileMatch string
}

func (d *draft) onUpdate(created ir.Step, forAllSteps mode, matchReads []ir.Read) []ir.Step {
	for _, excuse := range created.Excuses {
		matchReads = slices.Concat(matchReads, excuse.Items.Reads)
	}
	u := d.newUpdate(created, cmp.Or(mode(d.OnUpdate.Value), forAllSteps), matchReads)
	if d.kind.isWildcard() {
		return u.forEachKind(matchReads)
	}
	return u.byState()
}

func (d *draft) newUpdate(created ir.Step, chosen mode, matchReads []ir.Read) *update {
	own := created
	own.Excuses = nil
	return &update{
		draft: d, created: created, chosen: chosen,
		volatile: d.kind.volatile(effects.Reads(own.Exprs()...)), volatileMatch: d.kind.volatile(matchReads),
	}
}

// byState returns the steps, for each state of the stored object that they depend on.
func (u *update) byState() []ir.Step {

	mutability := u.mutability()
	if u.chosen == always && !u.mayRunAlways(mutability) {
		return nil
	}
	usual := u.steps(mutability.Immutable)
	state := mutability.FrozenWhen
	if mutability.Immutable {
		state = mutability.ThawedWhen
	}
	if state == "" || (u.chosen != "" && u.chosen != always) {
		return usual
	}
	special := celast.Snippet(state)
	return slices.Concat(u.inState(celast.Not(special), usual), u.inState(special, u.steps(!mutability.Immutable)))
}

func (u *update) inState(state *celast.Node, steps []ir.Step) []ir.Step {
	stored := totalExpr(state, celflow.Analyze(state, u.envs[0].scope).Reads...)
	for i := range steps {
		steps[i].Stored = stored
	}
	return steps
}

// mutability returns that of the least mutable field that the step writes.
func (u *update) mutability() kube.Mutability {
	var least kube.Mutability
	for _, write := range u.created.Writes() {
		switch next := u.kind.facts.Mutability(write.Pattern()); {
		case next.Immutable && least.Immutable && next.ThawedWhen != least.ThawedWhen:
			least.ThawedWhen = ""
		case next.Immutable && !least.Immutable, !least.Immutable && least.FrozenWhen == "":
			least = next
		}
	}
	return least
}

func (u *update) mayRunAlways(mutability kube.Mutability) bool {
	const fix = "leave onUpdate out, or choose Keep, IfChanged or Never"
	switch volatile := cmp.Or(u.volatile, u.volatileMatch); {
	case mutability.Immutable:
		u.fault(diag.Immutable, "%s cannot change once the object exists, so with onUpdate: Always, %s would block every update "+
			"of an object that is older than it", u.kind.describe(u.whole), u.source.name).Fix = fix
	case volatile != "":
		u.fault(diag.Immutable, "%s depends on %s, which differs from one request to the next, so with onUpdate: Always "+
			"any update could change %s", u.source.name, volatile, u.whole).Fix = fix
	default:
		return true
	}
	return false
}

// steps returns the steps for a stored object in which the target is immutable, or is not.
func (u *update) steps(immutable bool) []ir.Step {
	step := u.created
	step.Edits = mapped(step.Edits, u.sparingImmutableKeys)
	switch u.mode(immutable) {
	case never:
		return nil
	case keep:
		return u.keep(immutable)
	case ifChanged:
		step.Gate = ir.TargetChanged
		if u.inTemplate() {
			step.Gate = ir.TemplateChanged
		}
	case always:
	}
	return []ir.Step{step}
}

func (u *update) mode(immutable bool) mode {
	switch {
	case u.chosen == always && immutable:
		return keep
	case u.chosen != "":
		return u.chosen
	case within(u.whole, "metadata", "finalizers"),
		u.kind.hasPod() && within(u.whole, slices.Concat(u.kind.facts.PodPath, []string{"spec", "schedulingGates"})...):
		return never
	case immutable, u.volatile != "":
		return keep
	case u.inTemplate(), u.kind.facts.IsPod && within(u.whole, "spec"), u.volatileMatch != "":
		return ifChanged
	}
	return always
}

func (u *update) inTemplate() bool {
	return len(u.kind.facts.PodPath) > 0 &&
		slices.ContainsFunc(u.created.Writes(), func(write ir.Path) bool { return write.Overlaps(u.kind.podPath()) })
}

func (u *update) keep(immutable bool) []ir.Step {
	kept := u.created
	kept.Edits = nil
	var valueReads []ir.Read
	for _, edit := range u.edits {
		kept.Edits = append(kept.Edits, u.restoring(edit, immutable))
		valueReads = append(valueReads, effects.Reads(edit.Exprs()...)...)
	}
	switch {
	case readsUser(valueReads):
		// A condition that an update can turn off would let the value be forged.
		kept.When = u.conditions(u.isFixed)
	case u.volatile != "":
		kept.When = u.conditions(func(term *ir.Expr) bool { return u.kind.volatile(term.Reads) == "" })
	}
	if !readsUser(effects.Reads(u.created.Exprs()...)) || u.volatile == "" {
		return []ir.Step{kept}
	}
	if immutable {
		kept.Needs = ir.EitherMatches
		return []ir.Step{kept}
	}
	afresh := u.created
	kept.Needs, afresh.Needs = ir.StoredMatches, ir.OnlyNewMatch
	return []ir.Step{kept, afresh}
}

// isFixed reports whether no update of the object can change a condition: it
// reads only what names the object or the item.
func (u *update) isFixed(term *ir.Expr) bool {
	return u.kind.volatile(term.Reads) == "" && !slices.ContainsFunc(term.Reads, func(read ir.Read) bool {
		if read.Root != ir.VarObject {
			return false
		}
		if ends := selectors(read.Path); read.Local && len(ends) > 0 {
			end := ends[len(ends)-1]
			return !slices.ContainsFunc(read.Path[end-1].Items.Identity, func(key ir.KeyField) bool {
				return slices.Equal(key.Field, read.Path[end:].Pattern())
			})
		}
		return !within(read.Path, "kind") && !within(read.Path, "metadata", "name") && !within(read.Path, "metadata", "namespace")
	})
}

// restoring returns the edit that gives what edit states its stored value.
func (u *update) restoring(edit ir.Edit, immutable bool) ir.Edit {
	computedKey := slices.IndexFunc(edit.Path, func(segment ir.Segment) bool {
		return segment.Items != nil && slices.ContainsFunc(segment.Items.Where, func(key ir.Key) bool { return !key.Value.IsConst() })
	})
	switch {
	case edit.Op == ir.Remove && len(edit.Path) == 0:
		return ir.Edit{Op: ir.RemoveNew, Identity: u.each[len(u.each)-1].Items.Identity}
	case computedKey >= 0 && (immutable || u.volatile != ""):
		// The key need not come out as it did on CREATE, so the list is kept whole.
		u.requireImmutable(immutable)
		return ir.Edit{Op: ir.Restore, Path: edit.Path[:computedKey]}
	case edit.Op == ir.Merge, edit.Op == ir.AddAll, edit.Op == ir.RemoveAll:
		u.requireImmutable(immutable)
	case u.verb == fallback && immutable:
		return ir.Edit{Op: ir.RestoreOmitted, Path: edit.Path}
	}
	return ir.Edit{Op: ir.Restore, Path: edit.Path}
}

// requireImmutable refuses to keep all of a list or map that its owner may edit.
func (u *update) requireImmutable(immutable bool) {
	if !immutable {
		u.fault(diag.Unsupported, "on UPDATE, %s keeps what it wrote to %s, but the keys are computed, so its entries "+
			"cannot be told from the owner's", u.source.name, u.whole).
			Fix = "write the keys out and compute only the values, or set onUpdate to IfChanged or Never"
	}
}

func readsUser(reads []ir.Read) bool {
	return slices.ContainsFunc(reads, func(read ir.Read) bool { return effects.Sees(read, ir.VarRequest, ir.Fields("userInfo")) })
}

// volatile names the least of the reads that can differ between two requests
// that hold the same object, or returns "".
func (k kind) volatile(reads []ir.Read) string {
	least := ""
	for _, read := range reads {
		if name := (celflow.Place{Root: read.Root, Path: read.Path}).String(); k.isVolatile(read) && (least == "" || name < least) {
			least = name
		}
	}
	return least
}

func (k kind) isVolatile(read ir.Read) bool {
	switch read.Root {
	case ir.VarRequest:
		stable := func(field string) bool { return within(read.Path, field) }
		return !slices.ContainsFunc([]string{"namespace", "kind", "resource"}, stable) && (!stable("name") || k.mayBePod())
	case ir.VarObject:
		path := read.Path.Pattern()
		if read.Shallow {
			// That a map is there does not depend on what the server puts in it.
			path = append(path, "")
		}
		return k.facts.ServerAssigned(path) || (k.mayBePod() && within(read.Path, "metadata", "name"))
	}
	return read.Root == ir.VarOldObject
}
