package diag_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"admitc.dev/admitc/compiler/diag"
)

func TestOnlyALikelyMisspellingGetsASuggestion(t *testing.T) {
	known := []string{"kinds", "names", "namespaces", "excludeNamespaces", "set", "get", "x"}
	for word, want := range map[string]string{
		"knids": "kinds", "NAMES": "names", "namespace": "namespaces", "excludedNamespaces": "excludeNamespaces",
		"let": "get", "labels": "", "y": "", "": "",
	} {
		if got := diag.Suggest(word, known); got != want {
			t.Errorf("%q: got %q, want %q", word, got, want)
		}
	}
}

func TestDiagnosticsArePrintedByPlaceEachOnce(t *testing.T) {
	var list diag.List
	for range 2 {
		list.Warnf(diag.Expired, diag.Pos{File: "p.yaml", Line: 10, Column: 1}, "beyond the \x1b[2Jend")
	}
	conflict := list.Errorf(diag.Conflict, diag.Pos{File: "p.yaml", Line: 2, Column: 5, EndLine: 2, EndColumn: 6}, "a and b differ")
	conflict.Notes = []diag.Note{{Message: "b", Pos: diag.Pos{File: "p.yaml", Line: 1, Column: 1, EndLine: 2, EndColumn: 2}}, {Message: "two\nlines"}}
	conflict.Witness = map[string]any{"kind": "Pod"}
	conflict.Fix = "add after"
	printer := diag.Printer{Lines: func(string) []string { return []string{"first", "\t名: x"} }}
	want := `p.yaml:2:5: error[conflict]: a and b differ
    2 | 	名: x
      | 	    ^
  p.yaml:1:1: note: b
    1 | first
      | ^~~~~
  note: two
    lines
  witness:
    kind: Pod
  fix: add after
p.yaml:10:1: warning[expired]: beyond the �[2Jend
`
	if diff := cmp.Diff(want, printer.Text(list.Sorted())); diff != "" {
		t.Error(diff)
	}
}

func TestALongLineIsShownAroundTheCaret(t *testing.T) {
	var list diag.List
	list.Errorf(diag.Syntax, diag.Pos{File: "p.json", Line: 1, Column: 5001}, "here")
	line := strings.Repeat("a", 5000) + "X" + strings.Repeat("b", 5000)
	printed := strings.Split(diag.Printer{Lines: func(string) []string { return []string{line} }}.Text(list), "\n")
	if shown := []rune(printed[1]); len(shown) > 200 || shown[strings.Index(printed[2], "^")] != 'X' {
		t.Errorf("got\n%s\n%s", printed[1], printed[2])
	}
}
