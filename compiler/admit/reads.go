package admit

import (
	"slices"

	"admitc.dev/admitc/compiler/effects"
	"admitc.dev/admitc/compiler/runtime/eval"
	"admitc.dev/admitc/compiler/runtime/ir"
)

// mutationReads is what a mutation's expressions read, over all of its kinds.
type mutationReads struct {
	*ir.Mutation
	match, exceptions []ir.Read
	steps             map[ir.Operation][]ir.Read
}

// policyReads is what a policy's expressions read.
type policyReads struct {
	match, exceptions, allChecks []ir.Read
	// An audit asks about these for each object: the match, the checks of the main resource, and each of those with the match.
	ofMatch, ofMainChecks readSet
	ofCheck               map[int]readSet
	// onCreate says that the policy judges an object when it is created.
	onCreate    bool
	description string
}

// readSet is some reads, with the two questions about them whose answers never change.
type readSet struct {
	reads                 []ir.Read
	hasUser, hasOldObject bool
}

func (s readSet) with(reads []ir.Read) readSet {
	return readSet{
		append(s.reads, reads...),
		s.hasUser || slices.ContainsFunc(reads, isOfUser), s.hasOldObject || slices.ContainsFunc(reads, isOfOldObject),
	}
}

func readsOfMutations(program *ir.Program) map[string]*mutationReads {
	all := make(map[string]*mutationReads, len(program.Mutations))
	for i := range program.Mutations {
		m := &mutationReads{Mutation: &program.Mutations[i], steps: map[ir.Operation][]ir.Read{}}
		for _, rule := range m.Rules {
			m.match = append(m.match, readsOfMatch(rule.Match)...)
			m.exceptions = append(m.exceptions, readsOfMatch(ir.Match{}, rule.Exceptions...)...)
			for _, operation := range []ir.Operation{ir.Create, ir.Update} {
				for _, step := range rule.Steps(operation) {
					m.exceptions = append(m.exceptions, readsOfExcuses(step.Excuses)...)
					step.Excuses = nil
					m.steps[operation] = append(m.steps[operation], effects.Reads(step.Exprs()...)...)
				}
			}
		}
		all[m.Name] = m
	}
	return all
}

func readsOfPolicies(program *ir.Program) map[string]*policyReads {
	all := make(map[string]*policyReads, len(program.Policies))
	for _, policy := range program.Policies {
		if all[policy.Name] == nil {
			all[policy.Name] = &policyReads{ofCheck: map[int]readSet{}, description: policy.Description}
		}
		if !slices.ContainsFunc(policy.On, func(on string) bool { return on != ir.Scale }) {
			continue // no request from a file is for a scale
		}
		p := all[policy.Name]
		p.match, p.exceptions = readsOfMatch(policy.Match), readsOfMatch(ir.Match{}, policy.Exceptions...)
		p.ofMatch = readSet{}.with(p.match)
		p.ofCheck[eval.Whole] = p.ofMatch
		p.onCreate = slices.Contains(policy.Operations, ir.Create)
		for _, check := range policy.Checks {
			reads := effects.CheckReads(check)
			p.allChecks = append(p.allChecks, reads...)
			p.exceptions = append(p.exceptions, readsOfExcuses(check.Excuses)...)
			if slices.ContainsFunc(check.On, func(on string) bool { return on == ir.MainResource || ir.PodRequestOn(on) != nil }) {
				p.ofMainChecks, p.ofCheck[check.Index] = p.ofMainChecks.with(reads), p.ofCheck[check.Index].with(p.match).with(reads)
			}
		}
	}
	return all
}

func readsOfMatch(match ir.Match, exceptions ...ir.Exception) (reads []ir.Read) {
	for _, read := range effects.MatchReads(ir.Kind{}, match, exceptions...) {
		reads = append(reads, read.Read)
	}
	return reads
}

func readsOfExcuses(excuses []ir.Excuse) (reads []ir.Read) {
	for _, excuse := range excuses {
		reads = append(reads, excuse.Items.Reads...)
	}
	return reads
}

func isOfUser(read ir.Read) bool { return effects.Sees(read, ir.VarRequest, ir.Fields("userInfo")) }

func isOfAuthorizer(read ir.Read) bool { return read.Root == ir.VarAuthorizer }

func isOfOldObject(read ir.Read) bool { return read.Root == ir.VarOldObject }

// ReadsNamespaces reports whether an answer can depend on Request.Namespace.
func (a *Admitter) ReadsNamespaces() bool {
	if a.evaluator.MutationsReadNamespaces() {
		return true
	}
	for _, override := range a.program.Levels.Overrides {
		if override.NamespaceSelector != nil {
			return true
		}
	}
	return slices.ContainsFunc(a.program.Policies, func(policy ir.Policy) bool {
		reads := a.policies[policy.Name]
		return slices.ContainsFunc(slices.Concat(reads.match, reads.exceptions, reads.allChecks),
			func(read ir.Read) bool { return read.Root == ir.VarNamespace })
	})
}

// Kinds returns the kinds of the objects that some rule can match.
func (a *Admitter) Kinds() []ir.Kind { return a.kinds(true) }

// WrittenKinds is Kinds without the policies that the compiler adds, of which some match every kind.
func (a *Admitter) WrittenKinds() []ir.Kind { return a.kinds(false) }

// PolicyDescription returns the description of one of the program's policies.
func (a *Admitter) PolicyDescription(name string) string { return a.policies[name].description }

func (a *Admitter) kinds(generatedToo bool) []ir.Kind {
	var kinds []ir.Kind
	add := func(kind ir.Kind) {
		if !slices.Contains(kinds, kind) {
			kinds = append(kinds, kind)
		}
	}
	for _, mutation := range a.program.Mutations {
		for _, rule := range mutation.Rules {
			add(rule.Kind)
		}
	}
	for _, policy := range a.program.Policies {
		for _, kind := range policy.Kinds {
			if (generatedToo || !policy.Generated) && slices.Contains(policy.On, ir.MainResource) && ir.PodRequestOf(kind.Group, kind.Kind) == nil {
				add(kind)
			}
		}
	}
	return kinds
}
