package gatekeeper

import (
	"admitc.dev/admitc/compiler/spec"
)

// WriteSpecs writes another front end's imported specs in the form that Import gives to Gatekeeper's. The notes come first, as comments.
func WriteSpecs(notes []string, mutations []spec.Mutation, policies []spec.Policy) []byte {
	var out stream
	for _, note := range notes {
		out.comment(note)
	}
	for _, m := range mutations {
		out.spec("Mutation", m.Name.Value, "From "+m.Name.Pos.File+".", m)
	}
	for _, p := range policies {
		out.spec("Policy", p.Name.Value, "From "+p.Name.Pos.File+".", p)
	}
	return out.Bytes()
}
