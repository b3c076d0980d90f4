package eval

import (
	"errors"
	"fmt"
	"slices"

	"admitc.dev/admitc/compiler/runtime/ir"
)

// rule is an ir.Rule, with what can be worked out before any request.
type rule struct {
	*ir.Rule
	mutation       string
	sources        []declared
	matcher        matcher
	exceptions     exceptions
	create, update script
}

// script is a rule's steps for one operation.
type script struct {
	steps []step
	// needsStored is set if a step may run on an object that does not match.
	needsStored bool
	gated       bool
	excuses     bool
	looksUp     bool
	rechecks    bool
	// mayUndo is set if one step may take back what another did.
	mayUndo bool
}

type step struct {
	*ir.Step
	// computed are the expressions in the edits.
	computed []*ir.Expr
	looksUp  bool
	// newItems has, for each edit, the result of newItemOf.
	newItems []map[string]any
	// unread says, for each edit, that no later step reads what it adds. Only Patch fills it in.
	unread []bool
}

// newItemOf returns the item that an edit such as `set env[name=A].value` adds to a list
// that lacks it. It returns nil for other edits, and if a part is computed.
func newItemOf(edit *ir.Edit) map[string]any {
	last := len(edit.Path) - 1
	if edit.Op != ir.Set && edit.Op != ir.Default || !edit.Value.IsConst() || last < 1 || edit.Path[last].Items != nil {
		return nil
	}
	items := edit.Path[last-1].Items
	if items == nil || slices.ContainsFunc(items.Where, isComputed) {
		return nil
	}
	item := itemWith(items.Where)
	item[edit.Path[last].Field] = edit.Value.Const
	return item
}

func newRule(mutation string, given *ir.Rule) (r rule, err error) {
	r = rule{Rule: given, mutation: mutation}
	if r.matcher, err = newMatcher(&given.Match); err != nil {
		return r, err
	}
	if r.exceptions, err = newExceptions(given.Exceptions); err != nil {
		return r, err
	}
	if r.create, err = r.newScript(given.Create); err != nil {
		return r, err
	}
	r.update, err = r.newScript(given.Update)
	return r, err
}

func (r *rule) newScript(steps []ir.Step) (script, error) {
	s := script{steps: make([]step, len(steps)), mayUndo: targetsOverlap(steps)}
	for i := range steps {
		given := &steps[i]
		if err := errors.Join(checkStep(given), r.exceptions.checkReferences(given.Excuses)); err != nil {
			return s, fmt.Errorf("step %d: %w", given.Index+1, err)
		}
		s.steps[i].Step, s.steps[i].unread = given, make([]bool, len(given.Edits))
		s.needsStored = s.needsStored || given.Needs == ir.StoredMatches || given.Needs == ir.EitherMatches
		s.rechecks = s.rechecks || given.Rechecked
		s.gated = s.gated || given.Gate != ""
		s.excuses = s.excuses || len(given.Excuses) > 0
		for _, edit := range given.Edits {
			s.steps[i].computed = append(s.steps[i].computed, edit.Exprs()...)
			s.steps[i].newItems = append(s.steps[i].newItems, newItemOf(&edit))
			s.steps[i].looksUp = s.steps[i].looksUp || looksUp(&edit)
		}
		s.looksUp = s.looksUp || s.steps[i].looksUp
	}
	return s, nil
}

// looksUp looks at the keys of the edit's path too: one that restores an item has no value.
func looksUp(edit *ir.Edit) (found bool) {
	visit := func(part ir.Value) { found = found || part.Lookup != nil }
	edit.Value.Walk(visit)
	for _, segment := range edit.Path {
		if segment.Items != nil {
			for _, key := range segment.Items.Where {
				key.Value.Walk(visit)
			}
		}
	}
	return found
}

// checkStep refuses what this evaluator would otherwise have to guess at.
func checkStep(s *ir.Step) error {
	if !slices.Contains([]ir.Needs{ir.NewMatches, ir.StoredMatches, ir.EitherMatches, ir.OnlyNewMatch}, s.Needs) {
		return fmt.Errorf("unknown needs %q", s.Needs)
	}
	if s.Gate != "" && s.Gate != ir.TargetChanged && s.Gate != ir.TemplateChanged {
		return fmt.Errorf("unknown gate %q", s.Gate)
	}
	for _, edit := range s.Edits {
		switch edit.Op {
		case ir.Merge:
			continue
		case ir.Set, ir.Default, ir.Remove, ir.AddAll, ir.RemoveAll, ir.Restore, ir.RestoreOmitted:
		case ir.Rewrite:
			if edit.Image == nil {
				return errors.New("a rewrite has no image")
			}
		case ir.RemoveNew:
			if len(s.Each) == 0 || s.Each[len(s.Each)-1].Items == nil {
				return errors.New("there is no item to remove")
			}
		default:
			return fmt.Errorf("unknown op %q", edit.Op)
		}
		if len(s.Each)+len(edit.Path) == 0 {
			return fmt.Errorf("%s has the whole object as its target", edit.Op)
		}
	}
	return nil
}

func targetsOverlap(steps []ir.Step) bool {
	if len(steps) < 2 {
		return false
	}
	targets := make([]ir.Path, len(steps))
	for i := range steps {
		targets[i] = steps[i].Each.Join(steps[i].Target...)
		for j := range i {
			if steps[i].Index != steps[j].Index && targets[i].Overlaps(targets[j]) {
				return true
			}
		}
	}
	return false
}

// script takes Create or Update.
func (r *rule) script(operation ir.Operation) *script {
	if operation == ir.Update {
		return &r.update
	}
	return &r.create
}

// scriptFor returns nil if the rule has nothing to do with the request.
func (r *rule) scriptFor(request *Request) *script {
	if request.Operation != ir.Create && request.Operation != ir.Update {
		return nil
	}
	s := r.script(request.Operation)
	if len(s.steps) == 0 || r.Subresource != request.Subresource || !request.isOf(r.Kind) {
		return nil
	}
	return s
}

// readsNamespace reports whether a match, its Exceptions or some expressions may ask for the Namespace.
func readsNamespace(match *ir.Match, exceptions []ir.Exception, exprs []*ir.Expr) bool {
	return match.NamespaceSelector != nil || ir.Uses(exprs, ir.VarNamespace) ||
		slices.ContainsFunc(exceptions, func(e ir.Exception) bool { return e.Match.NamespaceSelector != nil })
}
