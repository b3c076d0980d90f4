package jmespath

import (
	"fmt"
	"strings"

	"admitc.dev/admitc/compiler/celast"
	sym "admitc.dev/admitc/compiler/internal/frontend/symbolic"
)

// Kyverno pastes an inner variable's value into the query's text. Here a character
// for private use marks the place instead, so that a value is never read as syntax.
const (
	firstHole = '\U000F0000'
	// MaxHoles is how many inner variables one query can have.
	MaxHoles = 64
	// wholeValue marks a hole that was a JSON literal of its own.
	wholeValue = "\U000F0100"
)

// Hole is the text that stands for a value in a query: within quotes, or alone between backticks.
func Hole(index int) string { return string(rune(firstHole + index)) }

// HasHole reports whether a text has a character that stands for a value.
func HasHole(text string) bool { return strings.ContainsFunc(text, isHole) }

func isHole(r rune) bool { return firstHole <= r && r <= firstHole+0x100 }

func quoteHoles(text string, count int) string {
	for i := range count {
		text = strings.ReplaceAll(text, "`"+Hole(i)+"`", "'"+wholeValue+Hole(i)+"'")
	}
	return text
}

func (in *interpreter) literal(value any) *sym.Value {
	text, isText := value.(string)
	switch {
	case !HasHole(fmt.Sprint(value)):
		return sym.Of(sym.Constant(value))
	case !isText:
		return sym.Refused("a variable cannot stand inside a JSON list or map")
	}
	for i, hole := range in.holes {
		if text == wholeValue+Hole(i) {
			return hole.Then(func(t sym.Term) *sym.Value {
				if t.Type == sym.String {
					return parseJSON(t)
				}
				return sym.Of(t)
			})
		}
	}
	return in.text(text)
}

func (in *interpreter) text(text string) *sym.Value { return Fill(text, in.holes) }

// Fill gives a text with the values in its holes.
func Fill(text string, holes []*sym.Value) *sym.Value {
	start := strings.IndexFunc(text, isHole)
	if start < 0 {
		return sym.Of(sym.Constant(text))
	}
	index := int([]rune(text[start:])[0] - firstHole)
	if index >= len(holes) {
		return sym.Refused("the text has a character for private use")
	}
	hole, rest := holes[index].Then(sym.JSONText), Fill(text[start+len(Hole(index)):], holes)
	if text == Hole(index) {
		return hole
	}
	// One expression for each part keeps the choices of several holes from multiplying.
	always := func(sym.Term) bool { return true }
	if hole.Given(always) == nil {
		return hole
	}
	if rest.Given(always) == nil {
		return rest
	}
	joined := sym.Text(celast.Literal(text[:start]), hole.Given(always).Node(), rest.Given(always).Node())
	return sym.If(sym.Or(hole.Fails(), rest.Fails()), sym.Error("a variable has no value"), sym.Of(sym.Typed(sym.String, joined)))
}
