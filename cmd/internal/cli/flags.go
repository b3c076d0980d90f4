package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
)

// addChoice adds a flag that takes one of some words, in any letter case. The first
// is the default.
func addChoice(cmd *cobra.Command, into *string, name, shorthand, usage string, words ...string) {
	*into = words[0]
	cmd.Flags().VarP(&choice{into, words}, name, shorthand, usage)
	_ = cmd.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(words, cobra.ShellCompDirectiveNoFileComp)) // the flag exists
}

type choice struct {
	chosen *string
	words  []string
}

func (c *choice) String() string { return *c.chosen }
func (c *choice) Type() string   { return strings.Join(c.words, "|") }

func (c *choice) Set(text string) error {
	index := slices.IndexFunc(c.words, func(word string) bool { return strings.EqualFold(word, text) })
	if index < 0 {
		return fmt.Errorf("want one of %s", strings.Join(c.words, ", "))
	}
	*c.chosen = c.words[index]
	return nil
}

// date is a flag's day. Its zero value is today.
type date struct{ time.Time }

func (d *date) Type() string { return "DATE" }

func (d *date) String() string {
	if d.IsZero() {
		return ""
	}
	return d.Format(time.DateOnly)
}

func (d *date) Set(text string) (err error) {
	for _, layout := range []string{time.DateOnly, time.RFC3339} {
		if d.Time, err = time.Parse(layout, text); err == nil {
			return nil
		}
	}
	return errors.New("want a date as YYYY-MM-DD")
}

func (d *date) orToday() time.Time {
	if d.IsZero() {
		return time.Now().UTC()
	}
	return d.UTC()
}
