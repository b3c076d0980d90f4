package diag

import (
	"fmt"
	"strings"
	"unicode"

	"golang.org/x/text/width"
	"sigs.k8s.io/yaml"
)

// Printer renders diagnostics for people.
type Printer struct {
	// Lines returns a file's lines, or nil. Without it no source is shown.
	Lines func(file string) []string
	Color bool
}

// ANSI styles.
const (
	bold   = "1"
	red    = "1;31"
	green  = "1;32"
	yellow = "1;33"
	cyan   = "1;36"
)

// excerptWidth is how much of a source line is shown, since minified JSON is all one line.
const excerptWidth = 160

// Text renders each diagnostic with its source line, notes, witness and fix.
func (p Printer) Text(list List) string {
	var out strings.Builder
	for _, d := range list {
		style := red
		if d.Severity == Warning {
			style = yellow
		}
		label := p.paint(style, fmt.Sprintf("%s[%s]:", d.Severity, d.Code))
		fmt.Fprintf(&out, "%s%s %s\n%s", p.paint(bold, d.prefix()), label, continued(d.Message), p.excerpt(d.Pos))
		for _, note := range d.Notes {
			fmt.Fprintf(&out, "  %s%s %s\n%s", note.prefix(), p.paint(cyan, "note:"), continued(note.Message), p.excerpt(note.Pos))
		}
		if witness, err := yaml.Marshal(d.Witness); err == nil && d.Witness != nil {
			fmt.Fprintf(&out, "  %s%s\n", p.paint(cyan, "witness:"), continued("\n"+string(witness)))
		}
		if d.Fix != "" {
			fmt.Fprintf(&out, "  %s %s\n", p.paint(green, "fix:"), continued(d.Fix))
		}
	}
	return out.String()
}

// prefix is the place as it leads a message, as far as it is known.
func (p Pos) prefix() string {
	switch {
	case p.File == "":
		return ""
	case p.Line == 0:
		return p.File + ": "
	}
	return p.String() + ": "
}

// excerpt shows the first line of a span, and underlines the span.
func (p Printer) excerpt(pos Pos) string {
	if p.Lines == nil {
		return ""
	}
	lines := p.Lines(pos.File)
	if pos.Line < 1 || pos.Line > len(lines) {
		return ""
	}
	line := []rune(printable(lines[pos.Line-1]))
	column := min(max(pos.Column-1, 0), len(line))
	length := pos.EndColumn - pos.Column
	if pos.EndLine > pos.Line {
		length = len(line) - column
	}
	if cut := min(column-excerptWidth/2, len(line)-excerptWidth); cut > 0 {
		line, column = line[cut:], column-cut
		line[0] = '…'
	}
	if len(line) > excerptWidth {
		line = append(line[:excerptWidth], '…')
	}
	underline := "^"
	if end := min(column+length, len(line)); end > column {
		underline += strings.Repeat("~", max(len(blanks(line[column:end]))-1, 0))
	}
	number := fmt.Sprintf("%5d", pos.Line)
	return fmt.Sprintf("%s | %s\n%*s | %s%s\n", number, string(line), len(number), "", blanks(line[:column]), p.paint(green, underline))
}

// blanks returns white space as wide on a terminal as text.
func blanks(text []rune) string {
	var out strings.Builder
	for _, r := range text {
		switch kind := width.LookupRune(r).Kind(); {
		case r == '\t':
			out.WriteByte('\t')
		case kind == width.EastAsianWide || kind == width.EastAsianFullwidth:
			out.WriteString("  ")
		case !unicode.Is(unicode.Mn, r):
			out.WriteByte(' ')
		}
	}
	return out.String()
}

// continued indents all lines but the first.
func continued(text string) string {
	return strings.ReplaceAll(printable(strings.TrimRight(text, "\n")), "\n", "\n    ")
}

// printable keeps an input's control characters from the terminal.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' && r != '\t' {
			return unicode.ReplacementChar
		}
		return r
	}, text)
}

func (p Printer) paint(style, text string) string {
	if !p.Color || text == "" {
		return text
	}
	return "\x1b[" + style + "m" + text + "\x1b[0m"
}
