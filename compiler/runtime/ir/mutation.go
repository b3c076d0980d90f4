package ir

import "slices"

// Mutation is one spec, worked out for each kind that it matches. At most one of
// its rules covers a request. Any failure denies the request and names it.
type Mutation struct {
	Name        string   `json:"name"`
	Description string   `json:"-"`
	Inventory   []Source `json:"inventory,omitempty"`
	Rules       []Rule   `json:"rules"`
}

// Rule is a mutation's steps for one kind.
//
// The object matches if Match holds and no Exception for the whole object does.
// That and the other Exceptions are judged once, before the first step, on the
// object as earlier mutations left it. The stored object is judged likewise.
// What no step asks about is not judged, and so cannot fail.
type Rule struct {
	Kind Kind `json:"kind"`
	// Subresource is MainResource or EphemeralContainers, which has only Update.
	Subresource string      `json:"subresource,omitempty"`
	Match       Match       `json:"match"`
	Exceptions  []Exception `json:"exceptions,omitempty"`
	// Template is the place of the kind's pod template, for TemplateChanged.
	Template Path   `json:"template,omitempty"`
	Create   []Step `json:"create,omitempty"`
	Update   []Step `json:"update,omitempty"`
}

// Steps returns the steps for an operation.
func (r *Rule) Steps(operation Operation) []Step {
	if operation == Create {
		return r.Create
	}
	if operation == Update {
		return r.Update
	}
	return nil
}

// Step edits each item that Each selects, or the object if Each is empty.
//
// All of its conditions and values, for all items, see the object as it was
// before the step. For each item, Gate, Excuses and When are judged in that
// order, and no further once one of them rules it out; then Edits run in order.
// A value is evaluated only if it is written.
type Step struct {
	// Index is the place of the step in its spec, from 0. Steps that share one
	// never act on one place in one request: they walk different lists, or their
	// Needs or Stored exclude each other.
	Index int   `json:"index"`
	Needs Needs `json:"needs,omitempty"`
	// Stored, if set, must be true. It reads only oldObject and cannot fail.
	Stored *Expr `json:"stored,omitempty"`
	// Each only selects, and ends in a list's items. An absent list has none.
	Each Path `json:"each,omitempty"`
	// Target is the path that the spec names, from the item on.
	Target  Path     `json:"target,omitempty"`
	Gate    Gate     `json:"gate,omitempty"`
	Excuses []Excuse `json:"excuses,omitempty"`
	When    []Expr   `json:"when,omitempty"`
	Edits   []Edit   `json:"edits"`
	// Guarded is set by the prover. The step then runs a second time, on its own
	// result, and fails if that changes anything.
	Guarded bool `json:"guarded,omitempty"`
	// Rechecked is set by the prover. The step then runs once more on the result of the whole
	// pass, with its rule's match judged anew, and fails if that changes anything.
	Rechecked bool `json:"rechecked,omitempty"`
}

// Needs says which objects must match for a step to run.
type Needs string

// All but NewMatches occur only on UPDATE.
const (
	NewMatches    Needs = ""
	StoredMatches Needs = "Stored" // whether or not the new object does
	EitherMatches Needs = "Either"
	OnlyNewMatch  Needs = "OnlyNew" // the UPDATE brings the object into the match
)

// Gate holds a step back on an UPDATE that leaves its target alone.
//
// So that a gate does not depend on the order of other gated steps, it looks at
// the baseline: the request after a pass in which no TargetChanged step runs,
// and TemplateChanged steps run only for rules that the stored object does not
// match. The result of the request is then a pass of its own, from the start.
type Gate string

const (
	// TargetChanged opens for an item whose Target differs from that of its
	// stored counterpart, either now or in the baseline. Absent is a value; a
	// Target that ends in a selector is the list of the items that it selects.
	TargetChanged Gate = "TargetChanged"
	// TemplateChanged opens if the baseline's pod template differs from the
	// stored one, or the stored object does not match the rule.
	TemplateChanged Gate = "TemplateChanged"
)

// Edit is one write, at Path from the step's item on.
//
// Path has no [*]. An edit that writes creates what is missing on the way: maps,
// lists, and, for a selector that matches nothing, an item at the end of the
// list that has the selector's keys. Nothing is created unless something is
// written. Meeting a value of another shape than Path needs is a failure.
type Edit struct {
	Op    Op    `json:"op"`
	Path  Path  `json:"path,omitempty"`
	Value Value `json:"value,omitzero"`
	// First puts each item that the edit creates at the front of its list, and not at
	// the end. AddAll keeps the order of the items that it adds.
	First bool `json:"first,omitempty"`
	// Identity, for AddAll and RemoveAll, tells when two items are the same. With
	// none, they must be equal.
	Identity []KeyField `json:"identity,omitempty"`
	Image    *Image     `json:"image,omitempty"`
}

// Op is what an edit does.
type Op string

const (
	// Set makes the target Value. An item's Value already holds its keys.
	Set Op = "Set"
	// Default is Set where the target is absent. A spec's add is a Default of the
	// item that a selector finds by its keys, or as a whole.
	Default Op = "Default"
	// Remove deletes the field or the selected items; with an empty Path, the
	// step's item. A map or list that becomes empty stays.
	Remove Op = "Remove"
	// Merge sets each entry of Value, a computed map, in the map at Path. A spec's
	// merge of a written-out map is a Set for each leaf.
	Merge Op = "Merge"
	// AddAll appends, in turn, each item of the computed list that is not there.
	AddAll Op = "AddAll"
	// RemoveAll deletes each item that is in the computed list.
	RemoveAll Op = "RemoveAll"
	// Rewrite changes parts of the image reference at Path, if there is one.
	Rewrite Op = "Rewrite"

	// Restore gives the target the value that it has in the stored counterpart of
	// the step's item, or removes it if it has none there.
	//
	// At a final selector, nothing happens if it selects equal items in both
	// lists. Otherwise the selected items are replaced by the stored list's, as one
	// run, at the place of the first of them. If there was none, that place is the
	// first one's stored index, moved on past the last item that only preceded it in
	// the stored list, and then back to the first that only followed it. Items are
	// told by Identity, or else as a whole.
	// A selector before the end that matches nothing acts as a final one.
	Restore Op = "Restore"
	// RestoreOmitted is Restore where the target is absent.
	RestoreOmitted Op = "RestoreOmitted"
	// RemoveNew deletes the step's item unless the stored list has it, by Identity
	// or else as a whole. Its Path is empty.
	RemoveNew Op = "RemoveNew"
)

// Restores reports whether the edit's outcome comes from the stored object.
func (op Op) Restores() bool { return op == Restore || op == RestoreOmitted || op == RemoveNew }

// Image says which parts of a reference [registry/]repository[:tag][@digest] to
// rewrite. The first component is a registry if more follow and it has a dot, a
// colon or an upper-case letter, or is localhost. Text is split, never
// validated, so a rewrite cannot fail on a string.
type Image struct {
	// From, if given, limits the rewrite to images of these registries, or under
	// these registry/prefix paths. No registry, and index.docker.io, are docker.io.
	From []string `json:"from,omitempty"`
	// Registry may carry a path prefix. An image already under it keeps its name,
	// unless Repository is given. Otherwise a docker.io repository of one
	// component gains library/.
	Registry string `json:"registry,omitempty"`
	// Repository replaces all between the registry, or Registry, and the tag.
	Repository string `json:"repository,omitempty"`
	// Tag drops a digest, unless Digest is given too. Digest leaves a tag.
	Tag    string `json:"tag,omitempty"`
	Digest string `json:"digest,omitempty"`
	// AsWritten is Gatekeeper's rewriting: no library/ is added, and Tag or Digest
	// replaces both tag and digest.
	AsWritten bool `json:"asWritten,omitempty"`
}

// Writes returns the whole path of each edit, from the object on.
func (s *Step) Writes() []Path {
	writes := make([]Path, len(s.Edits))
	for i, edit := range s.Edits {
		writes[i] = s.Each.Join(edit.Path...)
	}
	return writes
}

// Exprs returns all of the step's expressions: conditions, keys and values.
func (s *Step) Exprs() []*Expr {
	var exprs []*Expr
	if s.Stored != nil {
		exprs = append(exprs, s.Stored)
	}
	for i := range s.Excuses {
		exprs = append(exprs, &s.Excuses[i].Items)
	}
	for i := range s.When {
		exprs = append(exprs, &s.When[i])
	}
	for _, edit := range s.Edits {
		exprs = append(exprs, edit.Exprs()...)
	}
	return exprs
}

// Exprs returns the expressions of the edit's value and of the keys on its path.
func (e Edit) Exprs() []*Expr {
	exprs := e.Value.Exprs()
	for _, segment := range e.Path {
		if segment.Items == nil {
			continue
		}
		for _, key := range segment.Items.Where {
			for _, value := range key.Spellings() {
				exprs = slices.Concat(exprs, value.Exprs())
			}
		}
	}
	return exprs
}
