package audit

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode"
	"unicode/utf8"
)

// table aligns rows, as text/tabwriter does, but does not hold them in memory.
type table struct {
	header []string
	widths []int
	// sections are written in order, whatever the order in which rows were added.
	sections []spool
	rows     int
}

func newTable(sections int, header ...string) *table {
	t := &table{header: header, widths: make([]int, len(header)), sections: make([]spool, sections)}
	t.measure(header)
	return t
}

func (t *table) measure(cells []string) {
	for i, cell := range cells {
		t.widths[i] = max(t.widths[i], utf8.RuneCountInString(cell))
	}
}

func (t *table) add(section int, cells ...string) error {
	for i, cell := range cells {
		cells[i] = printable(cell)
	}
	t.measure(cells)
	t.rows++
	_, err := io.WriteString(&t.sections[section], strings.Join(cells, "\t")+"\n")
	return err
}

// printable keeps text from an object on its line, and from steering the terminal.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, text)
}

// write writes the table and a blank line, or nothing if there are no rows.
func (t *table) write(w io.Writer) error {
	if t.rows == 0 {
		return nil
	}
	out := bufio.NewWriter(w) // it keeps the first error for Flush
	t.writeRow(out, t.header)
	for i := range t.sections {
		defer t.sections[i].discard()
		for rows := bufio.NewReader(t.sections[i].reader()); ; {
			row, err := rows.ReadString('\n')
			if errors.Is(err, io.EOF) {
				break
			} else if err != nil {
				return err
			}
			t.writeRow(out, strings.Split(strings.TrimSuffix(row, "\n"), "\t"))
		}
	}
	_ = out.WriteByte('\n')
	return out.Flush()
}

func (t *table) writeRow(out *bufio.Writer, cells []string) {
	last := len(cells) - 1
	for i, cell := range cells[:last] {
		_, _ = fmt.Fprintf(out, "%-*s  ", t.widths[i], cell)
	}
	_, _ = fmt.Fprintln(out, cells[last])
}
