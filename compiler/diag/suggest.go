package diag

import (
	"fmt"
	"strings"

	"github.com/agnivade/levenshtein"
)

// Suggest returns the known word that word most likely misspells, or "".
func Suggest(word string, known []string) string {
	best, limit := "", min((len(word)+2)/3, len(word)-1, 4)
	for _, candidate := range known {
		if candidate == word || max(len(word)-len(candidate), len(candidate)-len(word)) > limit {
			continue
		}
		distance := levenshtein.ComputeDistance(strings.ToLower(word), strings.ToLower(candidate))
		// A tie goes to the smaller word, so the order of known does not matter.
		if distance < limit || distance == limit && (best == "" || candidate < best) {
			best, limit = candidate, distance
		}
	}
	return best
}

// DidYouMean returns `; did you mean "x"?` to end a message with, or "".
func DidYouMean(word string, known []string) string {
	if suggestion := Suggest(word, known); suggestion != "" {
		return fmt.Sprintf("; did you mean %q?", suggestion)
	}
	return ""
}
