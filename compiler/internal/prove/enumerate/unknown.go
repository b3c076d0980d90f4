package enumerate

import (
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"

	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"

	"admitc.dev/admitc/compiler/internal/lists"
	"admitc.dev/admitc/compiler/internal/prove/model"
	"admitc.dev/admitc/compiler/internal/prove/sample"
	"admitc.dev/admitc/compiler/kube"
	"admitc.dev/admitc/compiler/runtime/eval"
	"admitc.dev/admitc/compiler/runtime/ir"
)

// function is a condition or a value that an enumeration does not compute. All that is known
// of it is that it gives the same result for the same arguments, which are what it reads and the group may change.
type function struct {
	meaning string
	// texts are the places of the first arguments.
	texts []ir.Path
	// anew is set where the arguments do not show every change. Each call may then give any
	// result, once the request has matched one of the changers.
	anew     bool
	changers []string
	// matched is set for a function that is always true, and only notes that the request has matched that mutation.
	matched string
	// mayBeZero is set where the result may be one that the server drops.
	mayBeZero bool
	// target is where the result goes. A condition has none.
	target ir.Path
	// affixes are globs that each result fits.
	affixes []ir.Glob
	// mayBeKnown is set where the last argument is the result, unless it is absent.
	mayBeKnown bool
	// extends is set where the result starts with the first argument.
	extends bool
	// isKey is set where the result says which item is meant, and known where there is only one that it can be.
	isKey bool
	known any
	// isSentBack is set for a function that only tells whether the stored object is being sent back.
	isSentBack bool
	// image is set where the function is this rewrite of its one text.
	image *ir.Image
}

// A call is a lookup among the request's options, under a key that holds the
// function's number, its arguments and, if it is volatile, the user.
const (
	callsOption    = "calls"
	separator      = "\x00"
	absentArgument = "\x01"
)

// interpretation gives the unknown functions their results. It answers the calls of one
// request as they come, and so tries only the results that are asked for.
type interpretation struct {
	traits.Mapper
	survey    *Survey
	functions []function
	request   *Request
	made      []application
	// run names the runs that get the same answers where each call is answered anew, and calls counts those in this one.
	run   string
	calls map[*function]int
	// matched are the mutations that have matched in this trial.
	matched    []string
	isSentBack bool
}

type application struct {
	key       string
	function  *function
	arguments string
	// results has the one that is tried now, and then those yet to try.
	results []any
}

// interpreted yields each request once for every combination of results.
func (v *Survey) interpreted(functions []function, requests iter.Seq[*Request]) iter.Seq[*Request] {
	return func(yield func(*Request) bool) {
		for r := range requests {
			s := &interpretation{Mapper: types.NewStringStringMap(types.DefaultTypeAdapter, nil), survey: v, functions: functions, request: r, calls: map[*function]int{}}
			r.options, r.interpretation = sample.Object{callsOption: s}, s
			for more := true; more; more = s.advance() {
				if !yield(r) {
					return
				}
			}
		}
	}
}

func (s *interpretation) advance() bool {
	for ; len(s.made) > 0; s.made = s.made[:len(s.made)-1] {
		if last := &s.made[len(s.made)-1]; len(last.results) > 1 {
			last.results = last.results[1:]
			return true
		}
	}
	return false
}

// begin starts a run of the evaluator. The runs after the first pass are judged one by one, so they can
// share their answers: each still gets every combination.
func (s *interpretation) begin(run string) {
	if s != nil {
		s.run = run
		clear(s.calls)
	}
}

// beginTrial starts the first pass in an order.
func (s *interpretation) beginTrial(order []*model.Mutation) {
	if s != nil {
		s.matched, s.isSentBack = s.matched[:0], false
		s.begin(fmt.Sprintf("%p", order))
	}
}

func (s *interpretation) isAnew(f function) bool {
	return f.anew && slices.ContainsFunc(f.changers, func(name string) bool { return slices.Contains(s.matched, name) })
}

// mayMissChange reports whether a pass may have changed, in items that the case leaves out, what some function reads.
func (s *interpretation) mayMissChange() bool {
	return s != nil && slices.ContainsFunc(s.functions, s.isAnew)
}

// Find is how CEL indexes a map.
func (s *interpretation) Find(index ref.Val) (ref.Val, bool) {
	key, _ := index.Value().(string)
	name, arguments, _ := strings.Cut(key, separator)
	number, _ := strconv.Atoi(name)
	f := &s.functions[number]
	if f.isSentBack {
		return types.Bool(s.isSentBack), true
	}
	if f.matched != "" {
		s.matched = append(s.matched, f.matched)
		return types.True, true
	}
	if f.image != nil && f.image.Tag != "" && len(f.image.From) == 0 {
		arguments = s.beforeRetagging(arguments)
		key = name + separator + arguments
	}
	if s.isAnew(*f) {
		s.calls[f]++
		key = s.run + separator + name + separator + strconv.Itoa(s.calls[f])
	}
	i := slices.IndexFunc(s.made, func(made application) bool { return made.key == key })
	if i < 0 {
		i, s.made = len(s.made), append(s.made, application{key, f, arguments, s.results(f, strings.Split(arguments, separator))})
	}
	return types.DefaultTypeAdapter.NativeToValue(s.made[i].results[0]), true
}

// beforeRetagging returns the image of which this one was made by giving it tags. A new tag gives the same for both.
func (s *interpretation) beforeRetagging(image string) string {
	for _, made := range slices.Backward(s.made) {
		if rewrite := made.function.image; rewrite != nil && rewrite.Tag != "" && rewrite.Registry+rewrite.Repository == "" &&
			made.results[0] == image && !isConstant(image) {
			image = made.arguments
		}
	}
	return image
}

// results has a value for each case that the group tells apart at the target.
// Where a case has many, it is one that nothing else has: that hides no change.
// Equal values matter only to a gate, which compares with the stored object, and
// to a guard, which compares with the argument.
func (s *interpretation) results(f *function, arguments []string) []any {
	schema := s.survey.KindScope.SchemaAt(f.target)
	switch {
	case f.known != nil:
		return []any{f.known}
	case f.isKey:
		return s.survey.keys[slices.IndexFunc(s.survey.keys, func(c cell) bool { return c.path.String() == f.target.String() })].values
	case f.target == nil || schema.Type == kube.Bool:
		return []any{false, true}
	case len(schema.Enum) > 0 && f.mayBeZero:
		return append(sample.Anys(schema.Enum), "")
	case len(schema.Enum) > 0:
		return sample.Anys(schema.Enum)
	}
	fresh := firstFresh + 1 + len(s.made)
	tested := s.survey.valuesAt(f.target)
	results := []any{sample.NthValue(schema, fresh)}
	for _, value := range sample.WithoutGlobs(tested) {
		if text, isText := value.(string); isText && !slices.Contains(tested, value) {
			value = strings.Replace(text, sample.OtherText, fmt.Sprint(sample.OtherText, "-", fresh+1), 1)
		}
		results = append(results, value)
	}
	if schema.Type == kube.Int {
		results = append(results, int64(0))
	} else if f.mayBeZero {
		results = append(results, "")
	}
	for i, text := range f.texts {
		if arguments[i] != absentArgument && text.Overlaps(f.target) {
			results = append(results, arguments[i])
		}
	}
	stored := leavesAt(s.request.Old, f.target)
	if known, ok := f.knownResult(arguments); ok {
		if slices.ContainsFunc(s.made, func(made application) bool { return made.function == f && made.results[0] == known }) {
			return []any{known}
		}
		// The stored object may have that very text, for which the case has another. The first call to give it decides.
		return append([]any{known}, lists.Filter(stored, func(value any) bool { return !isConstant(value) && fitsAlike(value, known, tested, nil) })...)
	}
	results = sample.Distinct(append(results, stored...))
	fitting := lists.Filter(results, func(value any) bool {
		text, _ := value.(string)
		isPassedOver := f.image != nil && len(f.image.From) > 0 && text == arguments[0]
		return isPassedOver || lists.All(f.affixes, func(glob ir.Glob) bool { return glob.Matches(text) }) &&
			(f.image == nil || fitsAlike(value, arguments[0], tested, f.image)) && mayStartWith(text, f.keptStart(arguments[0]), tested)
	})
	if len(fitting) == 0 {
		return results
	}
	return fitting
}

func (f *function) knownResult(arguments []string) (string, bool) {
	if f.image != nil && isConstant(arguments[0]) {
		return eval.RewriteImage(arguments[0], f.image), true
	}
	last := arguments[len(arguments)-1]
	return last, f.mayBeKnown && last != absentArgument
}

// keptStart returns what the result is sure to start with, given the first argument.
func (f *function) keptStart(argument string) string {
	// The character before the filling may belong to it.
	start, _, isCut := strings.Cut(argument, sample.OtherText)
	if isCut && start != "" && !strings.ContainsAny(start[len(start)-1:], "/:.-@") {
		start = start[:len(start)-1]
	}
	switch {
	case f.extends && argument != absentArgument:
		return start
	case f.image != nil && f.image.Registry+f.image.Repository == "" && !strings.Contains(start, "@"):
		return start[:strings.LastIndex(start, "/")+1]
	}
	return ""
}

// mayStartWith reports whether a text of a case may stand for one that starts so.
func mayStartWith(text, start string, tested []any) bool {
	if isConstant(text) {
		return strings.HasPrefix(text, start)
	}
	return lists.All(tested, func(each any) bool {
		glob, _ := each.(ir.Glob)
		prefix, anyPrefix, anySuffix := glob.Split()
		if anyPrefix || !anySuffix {
			return true
		}
		if strings.HasPrefix(start, prefix) {
			return glob.Matches(text)
		}
		return !glob.Matches(text) || strings.HasPrefix(prefix, start)
	})
}

// isConstant reports whether a text of a case stands for itself alone.
func isConstant(value any) bool {
	text, _ := value.(string)
	return !strings.Contains(text, sample.OtherText)
}

// fitsAlike reports whether two texts fit the same of the tested globs, or of those that a rewrite cannot affect.
func fitsAlike(value any, other string, tested []any, rewrite *ir.Image) bool {
	text, _ := value.(string)
	return lists.All(tested, func(each any) bool {
		glob, isGlob := each.(ir.Glob)
		return !isGlob || rewrite != nil && !model.KeepsFit(rewrite, glob) || glob.Matches(text) == glob.Matches(other)
	})
}

// firstFresh numbers a value that no spec is likely to have, unlike the first ones.
const firstFresh = 1000

func (v *Survey) valuesAt(path ir.Path) []any {
	var values []any
	for _, c := range v.object {
		if len(c.path) == len(path) && c.path.Overlaps(path) {
			values = append(values, c.values...)
		}
	}
	return values
}

// with adds what the abstraction needs beside its steps.
func (v *Survey) with(a *abstraction) *Survey {
	v.written = append(v.written, a.written...)
	for _, c := range a.cells {
		v.add(ir.VarObject, c.path, c.values...)
	}
	for _, n := range a.conditions {
		v.addExpr(ir.NewExpr(n), nil)
	}
	v.searched = append(v.searched, a.searched...)
	v.addKeyed(a.keyedItems, a.functions)
	return v.withLinks(slices.Concat(a.linked, v.copiedEntries(a.copies)), a.functions)
}

// leavesAt takes every item of each list on the way.
func leavesAt(value any, path ir.Path) []any {
	fields, _ := value.(sample.Object)
	items, _ := value.([]any)
	switch {
	case value == nil:
		return nil
	case len(path) == 0:
		return []any{value}
	case path[0].Items == nil:
		return leavesAt(fields[path[0].Field], path[1:])
	}
	var leaves []any
	for _, item := range items {
		leaves = append(leaves, leavesAt(item, path[1:])...)
	}
	return leaves
}
