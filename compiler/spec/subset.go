package spec

import (
	"maps"
	"slices"
)

// Only returns the set with just the Policies and Mutations of those names, and
// without what refers to the others. Other tools' rules are left out too.
func (s *Set) Only(names []string) *Set {
	isOther := func(name string) bool { return !slices.Contains(names, name) }
	narrow := func(references []Text) []Text {
		return slices.DeleteFunc(slices.Clone(references), func(name Text) bool { return name.Value != "*" && isOther(name.Value) })
	}
	only := &Set{Providers: s.Providers, CRDs: s.CRDs, Broken: s.Broken}
	for _, d := range s.Gatekeeper {
		if d.Kind == "Provider" {
			only.Gatekeeper = append(only.Gatekeeper, d)
		}
	}
	only.Policies = slices.DeleteFunc(slices.Clone(s.Policies), func(p Policy) bool { return isOther(p.Name.Value) })
	for _, mutation := range s.Mutations {
		if mutation.After = narrow(mutation.After); !isOther(mutation.Name.Value) {
			only.Mutations = append(only.Mutations, mutation)
		}
	}
	for _, exception := range s.Exceptions {
		exception.Policies, exception.Mutations = narrow(exception.Policies), narrow(exception.Mutations)
		if len(exception.Policies)+len(exception.Mutations) > 0 {
			only.Exceptions = append(only.Exceptions, exception)
		}
	}
	for _, environment := range s.Environments {
		environment.Policies, environment.Mutations = maps.Clone(environment.Policies), maps.Clone(environment.Mutations)
		maps.DeleteFunc(environment.Policies, func(name string, _ PolicySettings) bool { return isOther(name) })
		maps.DeleteFunc(environment.Mutations, func(name string, _ MutationSettings) bool { return isOther(name) })
		only.Environments = append(only.Environments, environment)
	}
	return only
}

// RuleNames returns the names of the Policies and Mutations, broken ones included.
func (s *Set) RuleNames() (names []string) {
	for _, policy := range s.Policies {
		names = append(names, policy.Name.Value)
	}
	for _, mutation := range s.Mutations {
		names = append(names, mutation.Name.Value)
	}
	for _, broken := range s.Broken {
		names = append(names, broken.Name)
	}
	return names
}
