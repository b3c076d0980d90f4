package sample

import (
	"encoding/binary"
	"regexp"
	"regexp/syntax"
	"slices"
	"unicode"

	"admitc.dev/admitc/compiler/runtime/ir"
)

func IsPattern(value any) bool {
	switch value.(type) {
	case ir.Glob, *regexp.Regexp:
		return true
	}
	return false
}

// Representatives puts texts in place of the globs and regular expressions among the
// values, one for each way of fitting them. It gives up on patterns with too many states.
func Representatives(values []any) (plain []any, complete bool) {
	if !slices.ContainsFunc(values, func(value any) bool { _, isRegexp := value.(*regexp.Regexp); return isRegexp }) {
		return WithoutGlobs(values), true
	}
	var patterns product
	for _, value := range values {
		source, isText := sourceOf(value)
		if !isText {
			plain = append(plain, value)
		} else if !patterns.add(source) {
			return nil, false
		}
	}
	texts, complete := patterns.explore()
	return append(plain, Anys(texts)...), complete
}

// sourceOf returns a regular expression for the texts that fit the value.
func sourceOf(value any) (source string, isText bool) {
	switch value := value.(type) {
	case *regexp.Regexp:
		return value.String(), true
	case string:
		return "^" + regexp.QuoteMeta(value) + "$", true
	case ir.Glob:
		text, anyPrefix, anySuffix := value.Split()
		return map[bool]string{false: "^"}[anyPrefix] + regexp.QuoteMeta(text) + map[bool]string{false: "$"}[anySuffix], true
	}
	return "", false
}

// product runs several regular expressions side by side, as one deterministic automaton.
type product struct {
	programs []*syntax.Prog
	// alphabet has a character for each range that the programs tell apart.
	alphabet []rune
}

// maxStates bounds the exploration, which can be exponential in the size of the patterns.
const maxStates = 2000

// add refuses what depends on more than the position in the text, such as \b.
func (p *product) add(source string) bool {
	parsed, err := syntax.Parse("(?s:.*)(?:"+source+")(?s:.*)$", syntax.Perl)
	if err != nil {
		return false
	}
	program, err := syntax.Compile(parsed.Simplify())
	if err != nil {
		return false
	}
	for _, inst := range program.Inst {
		if inst.Op == syntax.InstEmptyWidth && syntax.EmptyOp(inst.Arg)&^(syntax.EmptyBeginText|syntax.EmptyEndText) != 0 ||
			inst.Op == syntax.InstRune && syntax.Flags(inst.Arg)&syntax.FoldCase != 0 {
			return false
		}
		for _, edge := range inst.Rune {
			p.alphabet = append(p.alphabet, edge, min(edge+1, unicode.MaxRune))
		}
	}
	p.programs, p.alphabet = append(p.programs, program), slices.Compact(slices.Sorted(slices.Values(p.alphabet)))
	return true
}

// explore returns a text that leads to each state.
func (p *product) explore() (texts []string, complete bool) {
	type state struct {
		text string
		// threads has the instructions at which each program stands.
		threads [][]uint32
	}
	start := state{}
	for _, program := range p.programs {
		start.threads = append(start.threads, closure(program, []uint32{uint32(program.Start)}, syntax.EmptyBeginText))
	}
	seen := map[string]bool{}
	for queue := []state{start}; len(queue) > 0 && len(seen) <= maxStates; queue = queue[1:] {
		texts = append(texts, queue[0].text)
		for _, char := range p.alphabet {
			next := state{text: queue[0].text + string(char)}
			for i, program := range p.programs {
				next.threads = append(next.threads, closure(program, advance(program, queue[0].threads[i], char), 0))
			}
			if key := keyOf(next.threads); !seen[key] {
				seen[key], queue = true, append(queue, next)
			}
		}
	}
	return texts, len(seen) <= maxStates
}

func keyOf(threads [][]uint32) string {
	var key []byte
	for _, each := range threads {
		key, _ = binary.Append(append(key, byte(len(each)), byte(len(each)>>8)), binary.LittleEndian, each) // any []uint32 encodes
	}
	return string(key)
}

func advance(program *syntax.Prog, threads []uint32, char rune) (next []uint32) {
	for _, at := range threads {
		if inst := &program.Inst[at]; len(inst.Rune) > 0 && inst.MatchRune(char) {
			next = append(next, inst.Out)
		}
	}
	return next
}

// closure adds the instructions that are reached without reading a character.
func closure(program *syntax.Prog, threads []uint32, position syntax.EmptyOp) (reached []uint32) {
	for ; len(threads) > 0; threads = threads[1:] {
		if slices.Contains(reached, threads[0]) {
			continue
		}
		reached = append(reached, threads[0])
		switch inst := &program.Inst[threads[0]]; {
		case inst.Op == syntax.InstAlt, inst.Op == syntax.InstAltMatch:
			threads = append(threads, inst.Out, inst.Arg)
		case inst.Op == syntax.InstCapture, inst.Op == syntax.InstNop,
			inst.Op == syntax.InstEmptyWidth && syntax.EmptyOp(inst.Arg)&^position == 0:
			threads = append(threads, inst.Out)
		}
	}
	slices.Sort(reached)
	return reached
}
