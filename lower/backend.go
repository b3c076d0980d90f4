package lower

import (
	"fmt"
	"slices"
	"strings"

	"admitc.dev/admitc/compiler"
	"admitc.dev/admitc/compiler/diag"
	"admitc.dev/admitc/compiler/runtime/ir"
	"admitc.dev/admitc/lower/internal/mutating"
	"admitc.dev/admitc/lower/internal/render"
)

// native is the mutations that run inside the API server, and those left to the webhook.
type native struct {
	mutations, left []ir.Mutation
	groups          []render.Group
}

func lowerNative(program *compiler.Program) (native, diag.List) {
	settings, all := program.Settings(), program.IR().Mutations
	if settings.Backend == compiler.Webhook {
		return native{left: all}, nil
	}
	var diagnostics diag.List
	var result native
	moved := map[string]bool{}
	for _, mutation := range all {
		if len(mutation.Inventory) > 0 && !moved[mutation.Name] {
			// Its author has asked for the runtime, so only the others that go with it are news.
			found := move(program, mutating.Refusal{Mutations: []string{mutation.Name}, Step: -1, Reason: "it reads other objects"}, moved)
			if len(found[0].Names) > 1 {
				diagnostics = append(diagnostics, found...)
			}
		}
	}
	for {
		result.mutations = slices.DeleteFunc(slices.Clone(all), func(m ir.Mutation) bool { return moved[m.Name] })
		var refusals []mutating.Refusal
		record := program.IR().RecordMutations
		if result.groups, refusals = mutating.Lower(result.mutations, program.Catalog(), settings.MutatingPolicyVersion, record); record && refusals == nil {
			refusals = showingRecord(result.mutations)
		}
		if len(refusals) == 0 {
			break
		}
		if settings.Backend == compiler.Native {
			return native{}, refuse(program, refusals)
		}
		for _, refusal := range refusals {
			diagnostics = append(diagnostics, move(program, refusal, moved)...)
		}
	}
	for _, mutation := range all {
		if moved[mutation.Name] {
			result.left = append(result.left, excluding(mutation, ir.Glob(settings.WebhookNamespace)))
		}
	}
	return result, diagnostics
}

func refuse(program *compiler.Program, refusals []mutating.Refusal) diag.List {
	var diagnostics diag.List
	for _, refusal := range refusals {
		name := refusal.Mutations[0]
		found := diagnostics.Errorf(diag.Unsupported, program.MutationPos(name, refusal.Step),
			"mutation %s cannot run inside the API server: %s", name, refusal.Reason)
		found.Names, found.Fix = refusal.Mutations, "set mutationBackend to Auto, which sends it to the webhook"
	}
	return diagnostics
}

// move marks the refused mutations for the webhook, with all that must go with them.
func move(program *compiler.Program, refusal mutating.Refusal, moved map[string]bool) diag.List {
	names := slices.Clone(refusal.Mutations)
	for _, name := range names {
		moved[name] = true
	}
	for i := 0; i < len(names); i++ {
		for _, follower := range followers(program, names[i]) {
			if !moved[follower] {
				moved[follower], names = true, append(names, follower)
			}
		}
	}
	message := fmt.Sprintf("mutation %s runs in the webhook, and so not in namespace %s: %s",
		names[0], program.Settings().WebhookNamespace, refusal.Reason)
	if len(names) > 1 {
		message += "; so do those that depend on it: " + strings.Join(names[1:], ", ")
	}
	var diagnostics diag.List
	diagnostics.Warnf(diag.Unsupported, program.MutationPos(names[0], refusal.Step), "%s", message).Names = names
	return diagnostics
}

// followers returns the mutations that cannot run natively if the named one does
// not. The webhook comes second, so they are those ordered after it, and those
// whose effect depends on sharing a pass with it.
func followers(program *compiler.Program, name string) []string {
	var names []string
	for _, edge := range program.Edges() {
		if edge.Before == name {
			names = append(names, edge.After)
		}
	}
	mutations := program.IR().Mutations
	late := mutations[slices.IndexFunc(mutations, func(m ir.Mutation) bool { return m.Name == name })]
	for _, early := range mutations {
		if mutating.Inseparable(early, late, program.Catalog()) {
			names = append(names, early.Name)
		}
	}
	return names
}

// excluding keeps a mutation out of the webhook's own namespace, so that the webhook can always start.
func excluding(mutation ir.Mutation, namespace ir.Glob) ir.Mutation {
	mutation.Rules = slices.Clone(mutation.Rules)
	for i := range mutation.Rules {
		if match := &mutation.Rules[i].Match; !ir.MatchesAny(match.ExcludeNamespaces, string(namespace)) {
			match.ExcludeNamespaces = append(slices.Clip(match.ExcludeNamespaces), namespace)
		}
	}
	return mutation
}
