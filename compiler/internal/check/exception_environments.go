package check

import (
	"slices"

	"admitc.dev/admitc/compiler/diag"
	"admitc.dev/admitc/compiler/spec"
)

// holdsHere reports whether an Exception is meant for the chosen Environment.
func (c *checker) holdsHere(written spec.Exception) bool {
	if written.Environments == nil {
		return true
	}
	if len(written.Environments) == 0 {
		c.Errorf(diag.Spec, written.Name.Pos, "the Exception %s has an empty list of environments", written.Name.Value).
			Fix = "name some, or leave the field out for all"
	}
	known := mapped(c.set.Environments, func(e spec.Environment) string { return e.Name.Value })
	for _, name := range written.Environments {
		if !slices.Contains(known, name.Value) && !c.set.IsBroken("Environment", name.Value) {
			c.Errorf(diag.Spec, name.Pos, "there is no Environment %q%s", name.Value, diag.DidYouMean(name.Value, known))
		}
	}
	return slices.ContainsFunc(written.Environments, func(name spec.Text) bool { return c.Settings.Environment.Is(name.Value) })
}
