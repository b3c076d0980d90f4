package check

import (
	"admitc.dev/admitc/compiler/diag"
	"admitc.dev/admitc/compiler/spec"
)

// refusePending refuses the fields that specs can spell and the evaluator does not run yet.
func (c *checker) refusePending() {
	refuse := func(given bool, pos diag.Pos, what string) {
		if given {
			c.Errorf(diag.Unsupported, pos, "%s is not supported yet", what)
		}
	}
	for _, m := range c.set.Mutations {
		refuse(m.Inventory != nil, m.Name.Pos, "inventory")
	}
	for _, p := range c.set.Policies {
		for _, check := range p.Checks {
			path, _ := spec.ParsePath(check.ForEach)
			for _, segment := range path.Segments {
				refuse(segment.Index != nil, segment.Pos, "an index in forEach")
			}
		}
		refuse(p.Inventory != nil, p.Name.Pos, "inventory")
		refuse(p.Existing.Value == "AllowViolating", p.Existing.Pos, "existing: AllowViolating")
		refuse(p.FailurePolicy.Value == "Ignore", p.FailurePolicy.Pos, "failurePolicy: Ignore")
		refuse(p.Match.Subresources != nil, p.Match.Pos, "subresources")
		for _, operation := range spec.Strings[string](p.Match.Operations) {
			refuse(operation == "CONNECT", p.Match.Pos, "CONNECT")
		}
	}
	refuse(c.Settings.Environment.Workloads != nil, c.Settings.Environment.Name.Pos, "workloads")
}
