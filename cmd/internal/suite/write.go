package suite

import (
	"encoding/xml"
	"fmt"
	"io"
	"strings"

	"admitc.dev/admitc/cmd/internal/report"
)

// Results is what a run of tests reports.
type Results struct {
	Cases       []Case        `json:"cases"`
	Unexercised []Unexercised `json:"unexercised"`
}

// Tally counts cases.
type Tally struct {
	Tests    int `xml:"tests,attr"`
	Failures int `xml:"failures,attr"`
	Skipped  int `xml:"skipped,attr"`
	// Errors is required by JUnit's schema. It stays 0, as a Test with an error stops the run.
	Errors int `xml:"errors,attr"`
}

func (t *Tally) count(c Case) {
	t.Tests++
	if c.Skipped {
		t.Skipped++
	} else if len(c.Failures) > 0 {
		t.Failures++
	}
}

// Tally counts all the cases.
func (r Results) Tally() (tally Tally) {
	for _, c := range r.Cases {
		tally.count(c)
	}
	return tally
}

// Text writes the failed cases, or all if verbose, and then what was not exercised.
func (r Results) Text(w io.Writer, verbose bool) error {
	var text strings.Builder
	for _, c := range r.Cases {
		switch {
		case len(c.Failures) > 0:
			fmt.Fprintf(&text, "FAIL  %s: %s (%s:%d)\n", c.Suite, c.Name, c.File, c.Line)
			for line := range strings.Lines(strings.Join(c.Failures, "\n") + "\n") {
				text.WriteString("      " + line)
			}
		case verbose && c.Skipped:
			fmt.Fprintf(&text, "skip  %s: %s\n", c.Suite, c.Name)
		case verbose:
			fmt.Fprintf(&text, "ok    %s: %s\n", c.Suite, c.Name)
		}
	}
	if len(r.Unexercised) > 0 {
		text.WriteString("Not exercised by any test:\n")
	}
	for _, rule := range r.Unexercised {
		fmt.Fprintf(&text, "      %s (%s:%d)\n", rule, rule.File, rule.Line)
	}
	tally := r.Tally()
	fmt.Fprintf(&text, "%d passed, %d failed", tally.Tests-tally.Failures-tally.Skipped, tally.Failures)
	if tally.Skipped > 0 {
		fmt.Fprintf(&text, ", %d skipped", tally.Skipped)
	}
	_, err := fmt.Fprintln(w, text.String())
	return err
}

// JSON writes every case.
func (r Results) JSON(w io.Writer) error {
	return report.JSON(w, struct {
		OK bool `json:"ok"`
		Results
	}{r.Tally().Failures == 0, Results{report.OrEmpty(r.Cases), report.OrEmpty(r.Unexercised)}})
}

type (
	junitSuites struct {
		XMLName xml.Name `xml:"testsuites"`
		Name    string   `xml:"name,attr"`
		Tally
		Suites []*junitSuite `xml:"testsuite"`
	}
	junitSuite struct {
		Name string `xml:"name,attr"`
		Tally
		Cases []junitCase `xml:"testcase"`
	}
	junitCase struct {
		Class   string        `xml:"classname,attr"`
		Name    string        `xml:"name,attr"`
		File    string        `xml:"file,attr,omitempty"`
		Line    int           `xml:"line,attr,omitempty"`
		Failure *junitFailure `xml:"failure"`
		Skipped *struct{}     `xml:"skipped"`
	}
	junitFailure struct {
		Message string `xml:"message,attr"`
		Details string `xml:",chardata"`
	}
)

// JUnit writes the XML that CI systems show.
func (r Results) JUnit(w io.Writer) error {
	all := junitSuites{Name: "admitc", Tally: r.Tally()}
	var suite *junitSuite
	for _, c := range r.Cases {
		if suite == nil || suite.Name != c.Suite {
			suite = &junitSuite{Name: c.Suite}
			all.Suites = append(all.Suites, suite)
		}
		written := junitCase{Class: c.Suite, Name: c.Name, File: c.File, Line: c.Line}
		if c.Skipped {
			written.Skipped = &struct{}{}
		} else if len(c.Failures) > 0 {
			headline, _, _ := strings.Cut(c.Failures[0], "\n")
			written.Failure = &junitFailure{headline, strings.Join(c.Failures, "\n")}
		}
		suite.count(c)
		suite.Cases = append(suite.Cases, written)
	}
	encoded, err := xml.MarshalIndent(all, "", "  ")
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(w, "%s%s\n", xml.Header, encoded)
	return err
}
