package audit

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"admitc.dev/admitc/cmd/internal/report"
)

type impactJSON struct{ *jsonStream }

// ImpactJSON writes every object that is treated differently, and then the sums.
func ImpactJSON(w io.Writer) (ImpactWriter, error) {
	stream, err := newJSONStream(w)
	return impactJSON{stream}, err
}

func (j impactJSON) Difference(d *Difference) error { return j.results.Add(d) }

func (j impactJSON) Close(impact *Impact) error { return j.close(impact) }

// sumsOnly is a format that waits for the end.
type sumsOnly func(*Impact) error

func (sumsOnly) Difference(*Difference) error { return nil }

func (sumsOnly) Fault(Fault) error { return nil }

func (write sumsOnly) Close(impact *Impact) error { return write(impact) }

// ImpactText writes a table of the changes by rule and namespace.
func ImpactText(w io.Writer) (ImpactWriter, error) {
	return sumsOnly(func(impact *Impact) error {
		groups := newTable(1, "CHANGE", "RULE", "SEVERITY", "NAMESPACE", "OBJECTS", "SUCH AS")
		for _, group := range impact.Groups {
			if err := groups.add(0, append([]string{string(group.Change)}, group.cells()...)...); err != nil {
				return err
			}
		}
		if err := errors.Join(groups.write(w), impact.NotJudged.write(w)); err != nil {
			return err
		}
		_, err := fmt.Fprintln(w, impact.headline())
		return err
	}), nil
}

func (g *Group) cells() []string {
	examples := strings.Join(g.Examples, ", ")
	if more := g.Objects - len(g.Examples); more > 0 {
		examples += fmt.Sprintf(" and %d more", more)
	}
	return []string{g.Rule, cmp.Or(string(g.Severity), "-"), cmp.Or(g.Namespace, "-"), strconv.Itoa(g.Objects), examples}
}

func (i *Impact) headline() string {
	var counts []string
	for _, change := range changes {
		count := i.Changed[change]
		if count == 0 {
			continue
		}
		text := fmt.Sprintf("%d %s", count, change)
		if already := count - i.NewlyRefused; change == NewlyDenied && already > 0 {
			text += fmt.Sprintf(" (%d already denied by another rule)", already)
		}
		counts = append(counts, text)
	}
	return report.Count(i.Objects, "object") + ": " + cmp.Or(strings.Join(counts, ", "), "no change") + incomplete(i.Errors)
}

// maxMarkdownRows keeps each table within what a pull request's comment can hold.
const maxMarkdownRows = 50

// ImpactMarkdown writes the changes as a comment for a pull request.
func ImpactMarkdown(w io.Writer) (ImpactWriter, error) {
	return sumsOnly(func(impact *Impact) error {
		var text strings.Builder
		fmt.Fprintf(&text, "## Admission impact\n\n%s\n", impact.headline())
		for _, change := range changes {
			var rows [][]string
			for _, group := range impact.Groups {
				if group.Change == change {
					rows = append(rows, group.cells())
				}
			}
			title := strings.ToUpper(string(change[:1])) + string(change[1:])
			text.WriteString(markdownTable(title, []string{"rule", "severity", "namespace", "objects", "such as"}, rows))
		}
		var rows [][]string
		for _, rule := range impact.NotJudged.sorted() {
			rows = append(rows, []string{rule.Kind + " " + rule.Name, strconv.Itoa(rule.Objects), rule.Needs})
		}
		text.WriteString(markdownTable("Not judged", []string{"rule", "objects", "needs"}, rows))
		_, err := io.WriteString(w, text.String())
		return err
	}), nil
}

// markdownEscapes keeps names from becoming markup, or mentions.
var markdownEscapes = strings.NewReplacer(
	`\`, `\\`, "|", `\|`, "*", `\*`, "_", `\_`, "`", "\\`", "[", `\[`, "<", "&lt;", "@", "@&#8203;")

func markdownTable(title string, header []string, rows [][]string) string {
	if len(rows) == 0 {
		return ""
	}
	var text strings.Builder
	fmt.Fprintf(&text, "\n### %s\n\n| %s |\n|%s\n", title, strings.Join(header, " | "), strings.Repeat("---|", len(header)))
	for _, row := range rows[:min(len(rows), maxMarkdownRows)] {
		for _, cell := range row {
			fmt.Fprintf(&text, "| %s ", markdownEscapes.Replace(printable(cell)))
		}
		text.WriteString("|\n")
	}
	if more := len(rows) - maxMarkdownRows; more > 0 {
		fmt.Fprintf(&text, "\n%s more. `-o json` has them all.\n", report.Count(more, "row"))
	}
	return text.String()
}
