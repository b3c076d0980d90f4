package prove

import (
	"slices"

	"admitc.dev/admitc/compiler/runtime/ir"
)

// findFickle looks at the steps that read what they, or for a match their mutation, write.
func (p *prover) findFickle(in *pass) {
	for w, r := range in.flows {
		switch {
		case w.feedsOwnMatch(r):
			p.relateOwnMatch(w, r)
		case w.step == r.step:
			p.relateOwnStep(w, r)
		}
	}
}

// orderReaders puts every writer before its other readers. A second pass then
// shows each step what the first did, so it makes the same edits.
func (p *prover) orderReaders(in *pass) {
	for w, r := range in.flows {
		switch writer, reader := w.step, r.step; {
		case w.feedsOwnMatch(r) || writer == reader:
		case !reader.precedes(writer):
			p.depend(writer, reader, "%[1]s writes %[3]s, which %[2]s reads", deeper(w.path, r.Path))
		case r.isOverBefore(writer):
			r.markFickle(writer)
			reader.link(writer)
		case r.feedsOneTimeValue() || w.overwrites(r):
			reader.link(writer)
		default:
			p.doubt(lateWrite, deeper(w.path, r.Path), reader, writer)
		}
	}
}

// flows yields each write with each read that may see it.
func (in *pass) flows(yield func(*write, *read) bool) {
	for _, s := range in.steps {
		for _, r := range s.reads {
			for _, w := range r.writers() {
				if !yield(w, r) {
					return
				}
			}
		}
	}
}

func (w *write) feedsOwnMatch(r *read) bool { return w.step.rule == r.step.rule && r.use <= forExcuse }

// writers returns the writes that may change what is read.
func (r *read) writers() []*write {
	if r.Root != ir.VarObject || r.use == forGate {
		return nil
	}
	return filter(r.step.pass.writes.overlapping(r.Path), func(w *write) bool {
		return w.reaches(r) && !strangers(w.step, r.step)
	})
}

func (w *write) reaches(r *read) bool {
	switch {
	case len(w.path) <= r.below:
		return false
	case w.verb == removes && w.step != r.step && len(w.path) <= r.shared():
		return false // the item goes, whatever the reader did to it
	case w.step != r.step && (w.step.skips(r.Path) || r.shared() == len(r.step.Each) && r.step.skips(w.path)):
		return false
	case !r.Shallow:
		return true
	case len(w.path) <= len(r.Path):
		return w.verb != rewrites
	}
	// Of the writes further in, only one that creates the place on its way counts.
	return w.creates() && finalItems(r.Path) == nil && len(w.step.Each) < len(r.Path)
}

// relateOwnMatch lets a mutation change what it matches on: a second pass then
// either runs the same steps, or none.
func (p *prover) relateOwnMatch(w *write, r *read) {
	r.markFickle(w.step)
	// A step that runs without the match could bring the object into it.
	if r.use == forExcuse || !w.step.needsNewMatch() && r.step.needsNewMatch() {
		p.doubt(lateWrite, r.Path, r.step, w.step)
	}
}

func (s *step) needsNewMatch() bool { return s.Needs == ir.NewMatches || s.Needs == ir.OnlyNewMatch }

// relateOwnStep deals with a step that reads what it writes.
func (p *prover) relateOwnStep(w *write, r *read) {
	if r.feedsOneTimeValue() {
		return
	}
	s := r.step
	r.markFickle(s)
	switch {
	case r.isOverBefore(s):
	case r.isOwnCondition():
		// A clamp: a second pass writes the same again, or nothing.
	case r.use == forPairing:
		p.doubt(lateWrite, r.Path, s)
	case w.edit.Value.Lookup != nil:
		p.assume("provider %s gives the same answer again when asked about its own answer (%s)", w.edit.Value.Lookup.Provider, s.name())
	default:
		s.Guarded = true
	}
}

// feedsOneTimeValue reports whether the read only goes into defaults that no
// second pass can fire again.
func (r *read) feedsOneTimeValue() bool {
	return r.use == forValue && !slices.ContainsFunc(r.step.writes, func(own *write) bool {
		return own.verb != fills || slices.ContainsFunc(r.step.pass.writes.overlapping(own.path), func(other *write) bool {
			return other.takesAway(own) && !strangers(other.step, own.step)
		})
	})
}

// takesAway reports whether the place of a default may be absent after w.
func (w *write) takesAway(filled *write) bool {
	switch depth := len(filled.path); {
	case len(w.path) < depth:
		return w.resets()
	case len(w.path) == depth:
		return w.erases() || w.resets() && crossed(w, filled)
	default:
		return w.empties() && len(w.path) == depth+1
	}
}

// overwrites reports whether w, if it runs, replaces all that the reader wrote,
// so that it does not matter what a second pass reads.
func (w *write) overwrites(r *read) bool {
	return w.verb == sets && !w.restores() && len(w.step.Each) <= r.shared() && len(w.step.fickle) == 0 && w.step.spentBy == nil &&
		!slices.ContainsFunc(r.step.writes, func(own *write) bool { return !covers(w.path, own.path, r.shared()) })
}
