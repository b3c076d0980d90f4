// Package report writes the commands' results, for people and for programs.
package report

import (
	"encoding/json"
	"io"
)

// JSON writes an indented value. It leaves <, > and & alone, since CEL is full of them.
func JSON(w io.Writer, value any) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
}

// OrEmpty makes a nil list print as [].
func OrEmpty[List ~[]Item, Item any](list List) List {
	if list == nil {
		return List{}
	}
	return list
}

// Array writes a JSON array as its items come, one on each line.
type Array struct {
	w       io.Writer
	started bool
}

// NewArray starts an array. Nothing is written before the first call to Add or Close.
func NewArray(w io.Writer) *Array { return &Array{w: w} }

// Add writes an item.
func (a *Array) Add(item any) error {
	lead := ","
	if !a.started {
		lead, a.started = "[\n ", true
	}
	if _, err := io.WriteString(a.w, lead); err != nil {
		return err
	}
	encoder := json.NewEncoder(a.w)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(item)
}

// Close ends the array.
func (a *Array) Close() error {
	end := "]"
	if !a.started {
		end = "[]"
	}
	_, err := io.WriteString(a.w, end)
	return err
}
