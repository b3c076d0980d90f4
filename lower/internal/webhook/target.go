package webhook

import (
	"cmp"
	"slices"

	"admitc.dev/admitc/compiler/diag"
	"admitc.dev/admitc/compiler/runtime/ir"
)

// target is a kind or wildcard that some rule names, with every rule that may act on it.
type target struct {
	kind        ir.Kind
	subresource string
	rules       []*ir.Rule
	// pinnedBy is the mutation that asked for kind.Version.
	pinnedBy string
}

// targets are sorted, so that the configuration does not depend on the order of the mutations.
func (d *deployment) targets() []*target {
	var targets []*target
	var rules []*ir.Rule
	for _, mutation := range d.program.Mutations {
		for i := range mutation.Rules {
			rule := &mutation.Rules[i]
			if len(rule.Create)+len(rule.Update) == 0 || ir.NeverAdmitted(rule.Kind.Group, rule.Kind.Kind) {
				continue
			}
			rules = append(rules, rule)
			named := &target{kind: rule.Kind, subresource: rule.Subresource, pinnedBy: mutation.Name}
			if at, known := slices.BinarySearchFunc(targets, named, compareTargets); known {
				d.agreeOnVersion(targets[at], named)
			} else {
				targets = slices.Insert(targets, at, named)
			}
		}
	}
	for _, t := range targets {
		for _, rule := range rules {
			if rule.Subresource == t.subresource && rule.Kind.Overlaps(t.kind) && !t.strictlyCovers(rule.Kind) {
				t.rules = append(t.rules, rule)
			}
		}
	}
	return targets
}

func compareTargets(a, b *target) int {
	return cmp.Or(cmp.Compare(a.kind.Group, b.kind.Group), cmp.Compare(a.kind.Kind, b.kind.Kind), cmp.Compare(a.subresource, b.subresource))
}

// agreeOnVersion matters because one call runs all mutations, on one version of the object.
func (d *deployment) agreeOnVersion(known, named *target) {
	if known.kind.Scope != named.kind.Scope {
		known.kind.Scope = ""
	}
	switch {
	case named.kind.Version == "" || named.kind.Version == known.kind.Version:
	case known.kind.Version == "":
		known.kind.Version, known.pinnedBy = named.kind.Version, named.pinnedBy
	default:
		problem := d.found.Errorf(diag.Unsupported, d.posOf(named.pinnedBy),
			"%s mutates %s as %s, and %s as %s, but the webhook gets an object in one version",
			named.pinnedBy, named.kind, named.kind.Version, known.pinnedBy, known.kind.Version)
		problem.Names, problem.Fix = []string{known.pinnedBy, named.pinnedBy}, "write both for the same version"
	}
}

// strictlyCovers reports whether the target is a wildcard over that kind, which
// then has a target of its own.
func (t *target) strictlyCovers(kind ir.Kind) bool {
	return t.kind.Covers(kind.Group, kind.Kind) && !kind.Covers(t.kind.Group, t.kind.Kind)
}

func (t *target) operations() []ir.Operation {
	return slices.DeleteFunc([]ir.Operation{ir.Create, ir.Update}, func(operation ir.Operation) bool {
		return !slices.ContainsFunc(t.rules, func(rule *ir.Rule) bool { return len(rule.Steps(operation)) > 0 })
	})
}

// scope returns the one scope that all rules ask for, or "".
func (t *target) scope() ir.Scope {
	scope := t.rules[0].Match.Scope
	if slices.ContainsFunc(t.rules, func(rule *ir.Rule) bool { return rule.Match.Scope != scope }) {
		return ""
	}
	return scope
}
