package audit

import (
	"cmp"
	"io"
	"slices"
	"strings"

	"admitc.dev/admitc/cmd/internal/report"
	"admitc.dev/admitc/compiler/admit"
)

// exceptionUse is what an Exception does for the objects that were read.
type exceptionUse struct {
	admit.Exception
	Objects int `json:"objects"`
	// Unused says that it excuses none of them, and that nothing kept the audit from seeing it.
	Unused bool `json:"unused"`
}

// exceptionUses are sorted by name.
type exceptionUses []exceptionUse

func newExceptionUses(admitter *admit.Admitter) (uses exceptionUses) {
	for _, exception := range admitter.Exceptions() {
		uses = append(uses, exceptionUse{Exception: exception, Unused: exception.Needs == ""})
	}
	return uses
}

func (uses exceptionUses) count(f *Finding) {
	for i, excused := range f.Excused {
		if slices.ContainsFunc(f.Excused[:i], func(earlier admit.Excused) bool { return earlier.Exception == excused.Exception }) {
			continue
		}
		at, _ := slices.BinarySearchFunc(uses, excused.Exception.Name, func(use exceptionUse, name string) int { return cmp.Compare(use.Name, name) })
		uses[at].Objects++
		uses[at].Unused = false
	}
}

func (uses exceptionUses) write(w io.Writer) error {
	exceptions := newTable(2, "EXCEPTION", "EXCUSES", "EXPIRES", "REASON")
	for _, use := range uses {
		excuses := report.Count(use.Objects, "object")
		if use.Unused {
			excuses = "nothing"
		} else if use.Objects == 0 {
			excuses = "not judged: needs " + use.Needs
		}
		if err := exceptions.add(oneIf(!use.Unused), use.Name, excuses, cmp.Or(use.Expires, "never"), strings.TrimSpace(use.Reason)); err != nil {
			return err
		}
	}
	return exceptions.write(w)
}
