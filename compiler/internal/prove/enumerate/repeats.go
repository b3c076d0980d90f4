package enumerate

import (
	"slices"

	"admitc.dev/admitc/compiler/internal/prove/model"
	"admitc.dev/admitc/compiler/internal/prove/sample"
)

// Choosing an empty map or list, and also something inside it, gives what that alone would. Such choices are repeats, and are not tried.

// presence has a bit for each of the new and the stored object.
type presence uint8

const (
	inNew presence = 1 << iota
	inStored
)

// choose returns where the node is there, given its choice for each object and where something is inside it.
func (s *shape) choose(chosen, stored int, inside presence, isCompared bool) (there presence, isRepeat bool) {
	var empty presence
	for i, choice := range [...]int{chosen, stored} {
		if choice > 0 {
			there |= inNew << i
		}
		if choice > 0 && sample.IsZero(s.options[choice]) {
			empty |= inNew << i
		}
	}
	// A node that is not compared has one choice for both objects.
	return there | inside, empty&inside == inNew|inStored || isCompared && empty&inside != 0
}

// repeats reports whether the choices for the two objects are a repeat.
func (s *shape) repeats(chosen, stored, storedSizes []int) (there presence, isRepeat bool) {
	var inside presence
	for _, parts := range [...][]*shape{s.fields, s.items} {
		for _, part := range parts {
			if there, isRepeat = part.repeats(chosen, stored, storedSizes); isRepeat {
				return 0, true
			}
			inside |= there
		}
	}
	return s.choose(chosen[s.dimension], stored[s.dimension], inside, storedSizes[s.dimension] > 1)
}

// count returns how many choices are no repeats, by where the node is there, up to a little over the budget.
func (s *shape) count(sizes, storedSizes []int) (counts [4]int) {
	insides := [4]int{1}
	for _, part := range slices.Concat(s.fields, s.items) {
		var both [4]int
		for a, own := range part.count(sizes, storedSizes) {
			for b, others := range insides {
				both[a|b] = min(both[a|b]+own*others, model.MaxTrials+1)
			}
		}
		insides = both
	}
	storedSize := storedSizes[s.dimension]
	for chosen := range sizes[s.dimension] {
		for shift := range storedSize {
			for inside, count := range insides {
				if there, isRepeat := s.choose(chosen, shifted(chosen, shift, storedSize), presence(inside), storedSize > 1); !isRepeat {
					counts[there] += count
				}
			}
		}
	}
	return counts
}

// shifted returns the stored object's choice.
func shifted(chosen, shift, storedSize int) int {
	if shift == 0 {
		return chosen
	}
	return (chosen + shift) % storedSize
}
