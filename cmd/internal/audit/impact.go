package audit

import (
	"cmp"
	"context"
	"iter"
	"maps"
	"reflect"
	"slices"
	"strings"

	"admitc.dev/admitc/cmd/internal/report"

	"admitc.dev/admitc/compiler/admit"
	"admitc.dev/admitc/compiler/runtime/ir"
)

// Change is one way in which a rule treats an object differently.
type Change string

// The changes.
const (
	NewlyDenied     Change = "newly denied"
	NewlyWarned     Change = "newly warned"
	NewlyMutated    Change = "newly mutated"
	NoLongerDenied  Change = "no longer denied"
	NoLongerWarned  Change = "no longer warned"
	NoLongerMutated Change = "no longer mutated"
	// ChildrenAtRisk is a workload that is admitted, and whose children would newly be denied or leave its selector.
	ChildrenAtRisk Change = "children at risk"
)

// changes are in the order of a report.
var changes = []Change{NewlyDenied, NewlyWarned, NewlyMutated, NoLongerDenied, NoLongerWarned, NoLongerMutated, ChildrenAtRisk}

// Difference is how two programs differ on one object.
type Difference struct {
	Subject Subject       `json:"object"`
	Before  admit.Verdict `json:"before"`
	After   admit.Verdict `json:"after"`
	Changes []RuleChange  `json:"changes"`
	// Children are those that would newly not last.
	Children []admit.Child `json:"children,omitempty"`

	notJudged []admit.NotJudged
}

// RuleChange is a change in what one policy or mutation does.
type RuleChange struct {
	Change   Change      `json:"change"`
	Rule     string      `json:"rule"`
	Severity ir.Severity `json:"severity,omitempty"`
	Message  string      `json:"message"`
}

// objection is all that one rule holds against an object.
type objection struct {
	action   ir.Action
	severity ir.Severity
	messages []string
}

func objections(f *Finding) map[string]objection {
	byRule := map[string]objection{}
	for _, v := range f.Violations {
		byRule[v.Policy] = objection{v.Action, v.Severity, append(byRule[v.Policy].messages, v.Message)}
	}
	if f.Failure != nil {
		byRule[f.Failure.Mutation] = objection{action: ir.Deny, messages: []string{f.Failure.Message}}
	}
	return byRule
}

func compare(before, after *Finding) *Difference {
	d := &Difference{Subject: after.Subject, Before: before.Verdict, After: after.Verdict, notJudged: after.NotJudged}
	d.addGains(before, after, NewlyDenied, NewlyWarned)
	// A rule that could not be judged has not become less strict.
	if after.Failure == nil {
		d.addGains(after, before, NoLongerDenied, NoLongerWarned)
		d.addDrift(before, after)
	}
	d.Changes = slices.DeleteFunc(d.Changes, func(c RuleChange) bool {
		return slices.Index(changes, c.Change) >= slices.Index(changes, NoLongerDenied) &&
			slices.ContainsFunc(after.NotJudged, func(rule admit.NotJudged) bool { return rule.Name == c.Rule })
	})
	if len(before.Children) == 0 && len(after.Children) > 0 {
		child := after.Children[0]
		rule := append(report.Violations(child.Violations), report.Violation{Policy: "mutations"})[0]
		d.Children = after.Children
		d.Changes = append(d.Changes, RuleChange{Change: ChildrenAtRisk, Rule: rule.Policy, Severity: rule.Severity, Message: child.String()})
	}
	return d
}

// addGains adds the rules that are stricter in to than in from.
func (d *Difference) addGains(from, to *Finding, denied, warned Change) {
	earlier, later := objections(from), objections(to)
	for _, rule := range slices.Sorted(maps.Keys(later)) {
		was, now := earlier[rule].action, later[rule]
		change := RuleChange{Change: denied, Rule: rule, Severity: now.severity, Message: strings.Join(now.messages, "; ")}
		if was == ir.Deny || now.action == was || now.action == ir.Audit {
			continue
		}
		if now.action == ir.Warn {
			change.Change = warned
		}
		d.Changes = append(d.Changes, change)
	}
}

func (d *Difference) addDrift(before, after *Finding) {
	for _, drift := range after.Drift {
		if !slices.ContainsFunc(before.Drift, func(old admit.Drift) bool { return reflect.DeepEqual(old, drift) }) {
			d.Changes = append(d.Changes, RuleChange{Change: NewlyMutated, Rule: drift.Mutation, Message: describeDrift(drift)})
		}
	}
	for _, drift := range before.Drift {
		if !slices.ContainsFunc(after.Drift, func(now admit.Drift) bool { return now.Mutation == drift.Mutation }) {
			d.Changes = append(d.Changes, RuleChange{Change: NoLongerMutated, Rule: drift.Mutation, Message: describeDrift(drift)})
		}
	}
}

// Impact sums up the differences.
type Impact struct {
	Objects int `json:"objects"`
	// NewlyRefused counts the objects that were admitted before and are not now.
	NewlyRefused int `json:"newlyRefused"`
	// Changed counts the objects with each kind of change.
	Changed   map[Change]int `json:"changed"`
	Groups    []*Group       `json:"groups"`
	NotJudged notJudged      `json:"notJudged"`
	Errors    int            `json:"errors"`
	// Children counts the workloads whose children would newly not last.
	Children int `json:"children,omitempty"`

	groups map[groupKey]*Group
}

// Group is the objects of one namespace for which one rule changes in one way.
type Group struct {
	groupKey
	Objects  int      `json:"objects"`
	Examples []string `json:"examples"`
}

type groupKey struct {
	Change    Change      `json:"change"`
	Rule      string      `json:"rule"`
	Severity  ir.Severity `json:"severity,omitempty"`
	Namespace string      `json:"namespace"`
}

const maxExamples = 3

func (i *Impact) count(d *Difference) {
	i.Objects++
	i.Children += oneIf(len(d.Children) > 0)
	i.NewlyRefused += oneIf(d.After == admit.Denied && d.Before != admit.Denied)
	i.NotJudged.count(d.notJudged)
	for _, change := range changes {
		if change == ChildrenAtRisk && len(d.Children) == 0 {
			continue // it is listed only where it occurs
		}
		i.Changed[change] += oneIf(slices.ContainsFunc(d.Changes, func(c RuleChange) bool { return c.Change == change }))
	}
	for _, change := range d.Changes {
		key := groupKey{change.Change, change.Rule, change.Severity, d.Subject.Namespace}
		group := i.groups[key]
		if group == nil {
			group = &Group{groupKey: key}
			i.groups[key], i.Groups = group, append(i.Groups, group)
		}
		if group.Objects++; group.Objects <= maxExamples {
			group.Examples = append(group.Examples, strings.TrimSpace(d.Subject.Kind+" "+d.Subject.Name))
		}
	}
}

// Fails reports whether a rule would newly deny something, or some input was not judged.
func (i *Impact) Fails() bool { return i.Changed[NewlyDenied] > 0 || i.Errors > 0 }

// ImpactWriter is an output format. It gets differences and faults in the order of the input.
type ImpactWriter interface {
	Difference(*Difference) error
	Fault(Fault) error
	Close(*Impact) error
}

// Compare judges the items under two programs, on every core. Each fault also goes to onFault.
func Compare(ctx context.Context, before, after *admit.Admitter, items iter.Seq[Item], out ImpactWriter, onFault func(Fault)) (*Impact, error) {
	impact := &Impact{Changed: map[Change]int{}, Groups: []*Group{}, NotJudged: notJudged{}, groups: map[groupKey]*Group{}}
	differ := func(item Item) (*Difference, *Fault) {
		earlier, fault := judge(ctx, before, item)
		later, laterFault := judge(ctx, after, item)
		if fault = cmp.Or(fault, laterFault); fault != nil {
			return nil, fault
		}
		return compare(earlier, later), nil
	}
	faults, err := consume(ctx, inParallel(items, differ), onFault, out.Fault, func(d *Difference) error {
		if impact.count(d); len(d.Changes) == 0 {
			return nil
		}
		return out.Difference(d)
	})
	if err != nil {
		return nil, err
	}
	impact.Errors = faults
	slices.SortFunc(impact.Groups, func(a, b *Group) int {
		return cmp.Or(slices.Index(changes, a.Change)-slices.Index(changes, b.Change), cmp.Compare(a.Rule, b.Rule), cmp.Compare(a.Namespace, b.Namespace))
	})
	return impact, out.Close(impact)
}
