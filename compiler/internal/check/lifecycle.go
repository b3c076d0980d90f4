package check

import (
	"slices"

	"admitc.dev/admitc/compiler/diag"
	"admitc.dev/admitc/compiler/runtime/ir"
)

// identifying are the fields that say which object a request is about.
var identifying = []ir.Path{
	ir.Fields("apiVersion"), ir.Fields("kind"), ir.Fields("metadata", "name"), ir.Fields("metadata", "generateName"),
	ir.Fields("metadata", "namespace"), ir.Fields("metadata", "uid"), ir.Fields("metadata", "resourceVersion"),
}

// checkWrites holds each of the step's writes to the life cycle of its kind.
func (d *draft) checkWrites() {
	for _, edit := range d.edits {
		path := d.each.Join(edit.Path...)
		d.refuseHarmful(path, edit)
		d.warnOfIneffective(path, edit)
		d.warnOfBypass(path, edit)
	}
}

func (d *draft) refuseHarmful(path ir.Path, edit ir.Edit) {
	controller := d.kind.facts.ControllerOwned(path.Pattern())
	switch index := slices.IndexFunc(identifying, path.Overlaps); {
	case index >= 0:
		d.fault(diag.Immutable, "%s says which object this is, so no mutation may write it", identifying[index])
	case d.kind.isWildcard() && !within(path, "metadata"):
		d.fault(diag.Schema, "only metadata is common to all of %s", d.kind).Fix = "name the kinds that have " + path.String()
	case d.kind.facts.Builtin && d.kind.facts.Kind == "Secret" && within(path, "stringData"):
		d.fault(diag.Schema, "the server has moved a Secret's stringData into data before any mutation runs, and would do so again after").
			Fix = "write to data, in base64"
	case controller != "":
		d.fault(diag.ControllerFight, "the %s controller compares %s with what it wrote, and would write it again without end",
			controller, d.kind.describe(path)).Fix = "mutate the object that the controller works from, or the Pods"
	case rewritesKey(path, edit):
		d.fault(diag.Spec, "%s rewrites the key that it selects by", path).Fix = "to rename an item, remove one and set another"
	}
}

func rewritesKey(path ir.Path, edit ir.Edit) bool {
	if edit.Op == ir.Default {
		return false
	}
	for _, end := range selectors(path) {
		for _, key := range path[end-1].Items.Where {
			if end == len(path) || len(key.Field) == 0 || !path[end:].Overlaps(ir.Fields(key.Field...)) {
				continue
			}
			// Writing a map around a nested key is fine if it states the same key.
			written, _, _ := fieldOf(edit.Value, key.Field[min(len(path)-end, len(key.Field)):])
			if !sameConstant(written, key.Value) {
				return true
			}
		}
	}
	return false
}

func (d *draft) warnOfIneffective(path ir.Path, edit ir.Edit) {
	pattern := path.Pattern()
	switch reason := d.kind.facts.TooLate(pattern); {
	case reason != "":
		d.warn(diag.Ineffective, "it is too late to write %s: %s", d.kind.describe(path), reason).
			Fix = "mutate the pod template of the workload instead"
	case within(path, "status") && d.kind.facts.Builtin:
		d.warn(diag.Ineffective, "the server takes %s only from the status subresource, which is not mutated", d.kind.describe(path))
	case d.verb == fallback && edit.Op == ir.Default && d.kind.facts.IsPod && slices.Equal(pattern, []string{"spec", "tolerations"}):
		d.warn(diag.Ineffective, "the server has given every Pod two tolerations before any mutation runs, so this default never applies").
			Fix = "use add"
	case d.verb == fallback && edit.Op == ir.Default && d.kind.alwaysDefaulted(pattern):
		// Below a parent that is absent, such as a probe, the default does fire.
		if d.parentsExist(path) {
			d.warn(diag.Ineffective, "the server has filled in %s before any mutation runs, so this default never applies",
				d.kind.describe(path)).Fix = "use set, with a `when` on self if the owner's own choice should stand"
		}
	}
}

// parentsExist reports whether every valid object has the maps between the step's item and the path's end.
func (d *draft) parentsExist(path ir.Path) bool {
	for end := len(d.each) + 1; end < len(path); end++ {
		name := path[end-1].Field
		if !slices.Contains(providedFields, name) && !d.kind.alwaysDefaulted(path[:end].Pattern()) {
			return false
		}
	}
	return true
}

func (d *draft) warnOfBypass(path ir.Path, edit ir.Edit) {
	facts := d.kind.facts
	resources := ir.Fields("spec", regularContainers).Join(ir.Segment{Items: &ir.Items{}}, ir.Segment{Field: "resources"})
	switch {
	case edit.Op == ir.Default:
	case facts.Scale && path.Overlaps(ir.Fields(facts.ReplicasPath...)):
		d.warn(diag.Bypass, "the scale subresource changes %s without passing this mutation", d.kind.describe(path)).
			Fix = "add a Policy on it, which covers scale too"
	case facts.IsPod && within(path, resources.Pattern()...) && d.Settings.Kubernetes.Features().PodResize:
		d.warn(diag.Bypass, "the resize subresource changes %s without passing this mutation", d.kind.describe(path)).
			Fix = "add a Policy on it, which covers resize too"
	}
}

// warnOfLoweredLimits finds the limits that a rule sets while leaving the request
// alone. The server has copied the old limit to a missing request by then, and
// rejects a request above its limit.
func (c *checker) warnOfLoweredLimits(rule ir.Rule, origin Origin) {
	var writes []ir.Path
	for _, step := range rule.Create {
		writes = append(writes, step.Writes()...)
	}
	for _, step := range rule.Create {
		for i, limit := range step.Writes() {
			at := slices.IndexFunc(limit, func(segment ir.Segment) bool { return segment.Field == "limits" })
			if at < 1 || limit[at-1].Field != "resources" || step.Edits[i].Op != ir.Set {
				continue
			}
			request := slices.Clone(limit)
			request[at].Field = "requests"
			if !slices.ContainsFunc(writes, request.Overlaps) {
				c.Warnf(diag.SelfDenial, origin.Parts[step.Index], "if this lowers %s, the request can end up above it, and the server "+
					"rejects the Pod: a missing request has been given the old limit by now", limit).
					Fix = "lower " + request.String() + " in the same mutation"
			}
		}
	}
}
