package condition

import (
	"regexp/syntax"
	"slices"
	"strings"

	"admitc.dev/admitc/compiler/celast"
	"admitc.dev/admitc/compiler/runtime/ir"
)

// mostAlternatives bounds the texts that a regular expression is spelt out to.
const mostAlternatives = 8

// speltOut turns text.matches("^(a|b)/") into text.startsWith("a/") || text.startsWith("b/"), and likewise for its end.
func speltOut(n *celast.Node) *celast.Node {
	if !n.IsCall("matches") || n.Target == nil || len(n.Args) != 1 {
		return nil
	}
	source, _ := n.Args[0].Value.(string)
	pattern, err := syntax.Parse(source, syntax.Perl)
	if err != nil || pattern.Op != syntax.OpConcat {
		return nil
	}
	parts := pattern.Sub
	atStart, atEnd := parts[0].Op == syntax.OpBeginText, parts[len(parts)-1].Op == syntax.OpEndText
	if atStart {
		parts = parts[1:]
	}
	if atEnd {
		parts = parts[:len(parts)-1]
	}
	texts := textsOf(&syntax.Regexp{Op: syntax.OpConcat, Sub: parts})
	if texts == nil || atStart == atEnd || slices.ContainsFunc(texts, func(text string) bool { return text == "" || strings.Contains(text, ir.Any) }) {
		return nil
	}
	terms := make([]*celast.Node, len(texts))
	for i, text := range texts {
		if terms[i] = n.Target.Call("startsWith", celast.Literal(text)); atEnd {
			terms[i] = n.Target.Call("endsWith", celast.Literal(text))
		}
	}
	return celast.Or(terms...)
}

// textsOf returns all that the pattern stands for, or nil if that is too much.
func textsOf(pattern *syntax.Regexp) (texts []string) {
	switch pattern.Op {
	case syntax.OpLiteral:
		if pattern.Flags&syntax.FoldCase == 0 {
			texts = []string{string(pattern.Rune)}
		}
	case syntax.OpCharClass:
		for bounds := range slices.Chunk(pattern.Rune, 2) {
			for char := bounds[0]; char <= bounds[1] && len(texts) <= mostAlternatives; char++ {
				texts = append(texts, string(char))
			}
		}
	case syntax.OpAlternate:
		for _, part := range pattern.Sub {
			own := textsOf(part)
			if texts = append(texts, own...); own == nil {
				return nil
			}
		}
	case syntax.OpConcat, syntax.OpCapture:
		texts = []string{""}
		for _, part := range pattern.Sub {
			var longer []string
			for _, end := range textsOf(part) {
				for _, start := range texts[:min(len(texts), mostAlternatives+1)] {
					longer = append(longer, start+end)
				}
			}
			texts = longer
		}
	default:
	}
	if len(texts) > mostAlternatives {
		return nil
	}
	return texts
}
