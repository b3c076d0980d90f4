package eval

// Event is something that happened to a mutation or a policy.
type Event struct {
	Kind EventKind
	// Name is the mutation's or the policy's.
	Name string
	// Index is the step's or the check's, and Whole for the other events.
	Index int
}

// Whole stands in for the index of a step or check where none is concerned.
const Whole = -1

// EventKind says what happened.
type EventKind int

// Each is reported once for a step or check, however many items it has. Only the
// pass that gives the result is reported.
const (
	MutationSelected EventKind = iota // the new object matches, the match's When aside
	MutationMatched                   // the new object matches
	StepRan                           // its conditions held, for some item
	StepChanged                       // it changed the object
	PolicySelected                    // as MutationSelected
	PolicyMatched                     // its checks are judged
	CheckRan                          // its conditions held, for some item
	CheckViolated                     // it found an offender
)

func (s *scope) report(kind EventKind, index int) {
	if s.trace != nil {
		s.trace(Event{Kind: kind, Name: s.name, Index: index})
	}
}
