package document

import (
	"bytes"
	"errors"
	"strings"

	yamlv4 "go.yaml.in/yaml/v4"

	"admitc.dev/admitc/compiler/diag"
)

const noBreakSpace = "\u00A0"

// syntaxError reports broken YAML that starts at firstLine. The nodes are kustomize's,
// whose parser does not say where it failed, so that parser's successor is asked.
func syntaxError(file string, text []byte, firstLine int, err error) *diag.Diagnostic {
	lines := strings.Split(strings.TrimSuffix(string(text), "\n"), "\n")
	problem, index := strings.TrimPrefix(err.Error(), "yaml: "), 0
	if failure, ok := errors.AsType[*yamlv4.LoadError](yamlv4.Load(text, new([]yamlv4.Node), yamlv4.WithAllDocuments())); ok {
		problem, index = failure.Message, failure.Mark.Line-1
		switch {
		case failure.Stage == yamlv4.ReaderStage:
			index = bytes.Count(text[:min(failure.Mark.Index, len(text))], []byte("\n"))
		case failure.Stage == yamlv4.ScannerStage && strings.Contains(problem, "end of stream"), strings.Contains(problem, "expected ':'"):
			index = failure.ContextMark.Line - 1 // where the quote or the key began
		}
		index = min(max(index, 0), len(lines)-1)
	}
	fix := advice(problem, lines[index])
	// A key that such a space has spoilt fails only with the line after it.
	if index > 0 && strings.Contains(lines[index-1], ":"+noBreakSpace) {
		index--
	}
	if strings.Contains(lines[index], noBreakSpace) {
		fix = "replace the no-break spaces (U+00A0) on this line with plain ones"
	}
	return &diag.Diagnostic{
		Severity: diag.Error, Code: diag.Syntax, Message: "invalid YAML: " + problem, Fix: fix,
		Pos: diag.Pos{File: file, Line: firstLine + index, Column: indentation(lines[index]) + 1},
	}
}

// advice names the usual cause of a parser's error.
func advice(problem, line string) string {
	has := func(part string) bool { return strings.Contains(problem, part) }
	switch {
	case strings.HasPrefix(line[indentation(line):], "\t"):
		return "indent with spaces, not tabs"
	case strings.HasPrefix(line, "```"):
		return "remove the Markdown fence"
	case has("UTF-8"), has("Unicode"), has("control characters"):
		return "save the file as UTF-8"
	case has("unexpected end of stream"):
		return "close the quote that opens on this line"
	case has("unknown escape"):
		return "write a backslash twice, or use single quotes"
	case has("unknown anchor"), has("alphabetic or numeric"), strings.Contains(line, ": !"):
		return "quote a value that starts with *, & or !"
	case has("expected ',' or"):
		return "close the bracket, and inside { } or [ ] quote a value that holds any of , ? [ ] { }"
	case has("mapping values are not allowed"):
		return `check the indentation, and quote a value that holds ": "`
	case has("expected key"), has("expected '-'"):
		return "check the indentation; a value that starts with a quote must end with it"
	}
	return ""
}
