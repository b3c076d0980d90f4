// Package mutating lowers mutations to MutatingAdmissionPolicies.
//
// The API server runs policies in a random order, applies defaults between the
// mutations of one, and spends about a millisecond on each. So a kind's whole
// pass is one mutation of one policy, and its variables do the work:
//
//   - A cell is a place that steps write: a field, or a field of every item of a
//     list. Its delta is a variable with just the values that change, and is
//     empty if none does.
//   - A stage is the steps that do not read what the others write. They all see
//     one version of the object, and only if a stage follows is the next version
//     put together. So stages follow the depth of the dependencies.
//   - The patch turns the deltas into operations, stage by stage.
package mutating
