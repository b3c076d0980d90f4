package gatekeeper

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"admitc.dev/admitc/compiler/diag"
	"admitc.dev/admitc/compiler/spec"
)

// A Suite is a file of gator's tests. The files that it names are relative to it.
type Suite struct {
	Pos   diag.Pos
	Skip  bool        `spec:"skip"`
	Tests []SuiteTest `spec:"tests"`
}

// A SuiteTest tries one constraint.
type SuiteTest struct {
	Pos        diag.Pos
	Name       string    `spec:"name"`
	Template   spec.Text `spec:"template,required"`
	Constraint spec.Text `spec:"constraint,required"`
	Expansion  spec.Text `spec:"expansion"`
	// Invalid says that the template's schema must refuse the constraint.
	Invalid bool        `spec:"invalid"`
	Skip    bool        `spec:"skip"`
	Cases   []SuiteCase `spec:"cases"`
}

// A SuiteCase is an object, or an AdmissionReview, with what is expected of it.
type SuiteCase struct {
	Pos        diag.Pos
	Name       string      `spec:"name"`
	Object     spec.Text   `spec:"object,required"`
	Inventory  []spec.Text `spec:"inventory"`
	Assertions []Assertion `spec:"assertions,required"`
	Skip       bool        `spec:"skip"`
}

// An Assertion counts the violations whose message matches a regular expression.
type Assertion struct {
	Pos diag.Pos
	// Violations is a number, "no", or "yes", which is the default.
	Violations string `spec:"violations"`
	Message    string `spec:"message"`
}

// Suites returns the suites among the documents.
func Suites(documents []spec.Document) (suites []Suite, problems diag.List) {
	for _, doc := range documents {
		if doc.Group() != "test.gatekeeper.sh" || doc.Kind != "Suite" {
			continue
		}
		var read struct {
			APIVersion any `spec:"apiVersion"`
			Kind       any `spec:"kind"`
			Metadata   any `spec:"metadata"`
			Name       any `spec:"name"`
			Suite
		}
		faults := doc.DecodeNode(doc.Node, "this Suite", &read)
		if problems = append(problems, faults...); !faults.HasErrors() {
			suites = append(suites, read.Suite)
		}
	}
	return suites, problems
}

// Check says how the messages of a case's violations fall short of the assertion.
func (a Assertion) Check(messages []string) error {
	pattern, err := regexp.Compile(a.Message)
	if err != nil {
		return fmt.Errorf("message is not a regular expression: %w", err)
	}
	count := 0
	for _, message := range messages {
		if pattern.MatchString(message) {
			count++
		}
	}
	var want string
	var holds bool
	switch word := strings.ToLower(cmp.Or(a.Violations, "yes")); word {
	case "yes", "true":
		want, holds = "at least 1", count > 0
	case "no", "false":
		want, holds = "none", count == 0
	default:
		exactly, err := strconv.Atoi(word)
		if err != nil || exactly < 0 {
			return fmt.Errorf("violations must be yes, no or a count, not %q", a.Violations)
		}
		want, holds = word, count == exactly
	}
	switch {
	case holds:
		return nil
	case a.Message != "":
		return fmt.Errorf("violations that match %q: got %d, want %s", a.Message, count, want)
	}
	return fmt.Errorf("violations: got %d, want %s", count, want)
}
