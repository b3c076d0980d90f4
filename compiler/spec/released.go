package spec

import (
	"slices"
	"strings"

	"admitc.dev/admitc/compiler/diag"
)

// These names were released when Gatekeeper was the only other tool that admitc read.

// Load is LoadWith for admitc's and Gatekeeper's kinds. compiler.Load knows every front end.
func Load(sources []Source) (*Set, diag.List) {
	set, problems := LoadWith(sources, func(d Document) bool { return d.isGatekeepers() && d.Group() != "test.gatekeeper.sh" })
	for _, malformed := range set.Malformed {
		problems = append(problems, malformed.Problem)
	}
	set.Malformed = nil
	return set, problems.Sorted()
}

// IsSpec reports whether the document is admitc's or Gatekeeper's. compiler.IsSpec knows every front end.
func (d Document) IsSpec() bool { return d.IsOwn() || d.isGatekeepers() }

func (d Document) isGatekeepers() bool { return strings.HasSuffix(d.Group(), ".gatekeeper.sh") }

func (s *Set) addForeign(d Document) {
	if d.isGatekeepers() {
		s.Gatekeeper = append(s.Gatekeeper, d)
	} else {
		s.Foreign = append(s.Foreign, d)
	}
}

// TakeForeign removes the wanted documents from Foreign and Gatekeeper, and returns them.
func (s *Set) TakeForeign(wanted func(Document) bool) (taken []Document) {
	all := slices.Concat(s.Gatekeeper, s.Foreign)
	s.Gatekeeper, s.Foreign = nil, nil
	for _, d := range all {
		if wanted(d) {
			taken = append(taken, d)
		} else {
			s.addForeign(d)
		}
	}
	return taken
}
