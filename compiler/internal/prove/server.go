package prove

import (
	"slices"

	"admitc.dev/admitc/compiler/kube"
	"admitc.dev/admitc/compiler/runtime/ir"
)

// change is something that the server does after the pass, because of a write.
type change struct {
	path ir.Path
	// shallow is set where only an empty map or list comes or goes.
	shallow bool
}

func (c change) reaches(r *read, cause *write) bool {
	switch depth := len(r.Path); {
	case len(c.path) < depth:
		return !c.shallow
	case len(c.path) == depth || !r.Shallow:
		return true
	case finalItems(r.Path) != nil || firstItem(c.path[depth:]) > 0:
		return false // the server adds no items
	case len(cause.path) <= depth:
		return !overlap(cause.path, r.Path) || isOpaque(cause.value) || !mayContain(cause.value, r.Path[len(cause.path):])
	}
	// What the write lies in is there already.
	return !overlap(cause.path, r.Path)
}

// allowForServer treats the server as one more writer, which always comes last.
// Its input is defaulted already, so it acts only where a step gave it cause.
func (p *prover) allowForServer(in *pass) {
	var reads index[*read]
	defaultsAreRead := false
	for _, s := range in.steps {
		for _, r := range filter(s.reads, (*read).seesServer) {
			reads.add(r.Path, r)
			defaultsAreRead = defaultsAreRead || len(in.world.server.overlapping(r.Path)) > 0
		}
	}
	for _, s := range in.steps {
		for _, w := range s.writes {
			if !w.stub && (defaultsAreRead || len(reads.overlapping(w.path)) > 0) {
				p.relateChanges(w, &reads)
			}
			if w.undone = w.isUndone(); w.undone {
				p.doubt(serverUndoes, w.path, s)
			}
		}
	}
}

// seesServer leaves out the keys that allow for the server's defaults themselves,
// and those that it can only make empty.
func (r *read) seesServer() bool {
	if r.below == 0 {
		return r.Root == ir.VarObject
	}
	return slices.ContainsFunc(r.Path[r.below-1].Items.Where, func(key ir.Key) bool {
		return len(key.Field) > 0 && key.Default == nil && slices.Equal(key.Field, r.Path[r.below:].Pattern()) &&
			slices.ContainsFunc(r.step.pass.world.server.overlapping(r.Path), func(w kube.ServerWrite) bool {
				return !isZero(w.Value) || isZero(key.Value.Const)
			})
	})
}

func (p *prover) relateChanges(w *write, reads *index[*read]) {
	for _, c := range w.serverChanges() {
		for _, r := range reads.overlapping(c.path) {
			switch own := r.step == w.step; {
			case !c.reaches(r, w) || strangers(w.step, r.step) || r.feedsOneTimeValue() || r.use == forValue && r.step.spentBy != nil:
			case r.use == forGate && (own || c.shallow || covers(r.Path, w.path, r.shared())):
				// The gate has seen the write itself.
			case !overlap(c.path, w.path) && (p.knowsPresent(w.step, c.path) || r.use == forValue && p.knowsPresent(r.step, c.path)):
			case own && r.isOwnCondition(),
				r.step.rule == w.step.rule && r.use == forMatch && w.step.needsNewMatch():
				r.markFickle(w.step)
			default:
				p.doubt(serverChanges, deeper(c.path, r.Path), r.step, w.step)
			}
		}
	}
	if len(reads.overlapping(w.path)) > 0 {
		p.assumeStoredForm(w)
	}
}

// knowsPresent reports whether the step acts only where the place has a value,
// which no default then replaces.
func (p *prover) knowsPresent(s *step, path ir.Path) bool {
	if slices.ContainsFunc(s.pass.world.server.overlapping(path), func(w kube.ServerWrite) bool { return w.Overwrites }) {
		return false
	}
	return p.needs(s, path) || slices.ContainsFunc(s.facts, func(f fact) bool {
		return f.root == ir.VarObject && sameLists(f.path, path) && (f.local || firstItem(path) == 0) && !f.holds(nil)
	})
}

// isUndone reports whether the server may put back what the write removes, or
// replace what it sets.
func (w *write) isUndone() bool {
	if w.restores() || w.stub {
		return false
	}
	world := w.step.pass.world
	return slices.ContainsFunc(world.server.overlapping(w.path), func(written kube.ServerWrite) bool {
		path := world.pathOf(written.Path)
		switch {
		case w.verb != removes && !w.vanishes():
			return written.Overwrites && len(written.From) > 0 && len(path) <= len(w.path) && !w.step.alsoWrites(written, w)
		case written.Always:
			return len(path) == len(w.path) && !isZero(written.Value)
		}
		return w.mayTrigger(written, path) && !w.step.alsoWrites(written, w)
	})
}

// alsoWrites reports whether the rule does to a default's source what w does to
// the default, so that the two agree.
func (s *step) alsoWrites(written kube.ServerWrite, w *write) bool {
	if len(written.From) != 1 {
		return false
	}
	source, path := s.pass.world.pathOf(written.From[0]), s.pass.world.pathOf(written.Path)
	if len(w.path) > len(path) {
		source = source.Join(w.path[len(path):]...)
	} else if len(w.path) == len(path) && path[len(path)-1] == anyField {
		source = parentOf(source).Join(w.path[len(path)-1])
	}
	source = w.narrow(source)
	return slices.ContainsFunc(s.pass.writes.overlapping(source), func(other *write) bool {
		return other.step.rule == s.rule && other.step.isUnconditional() && covers(other.path, source, 0) &&
			(other.erases() && w.erases() || other.verb == sets && w.verb == sets && other.sameValue(w))
	})
}

func (s *step) isUnconditional() bool {
	return len(s.When) == 0 && len(s.Excuses) == 0 && s.Stored == nil
}
