package prove

import (
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"

	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"

	"admitc.dev/admitc/compiler/celast"
	"admitc.dev/admitc/compiler/kube"
	"admitc.dev/admitc/compiler/runtime/ir"
)

// function is a condition or a value that an enumeration does not compute. All
// that is known of it is that it gives the same result for the same arguments,
// which are the texts that it reads and the knot may change.
type function struct {
	meaning   string
	arguments []ir.Path
	// volatile is set where another request for the same object may get another result.
	volatile bool
	// target is where the result goes. A condition has none.
	target ir.Path
}

func (f function) equals(other function) bool {
	return f.meaning == other.meaning && fmt.Sprint(f.target, f.arguments) == fmt.Sprint(other.target, other.arguments)
}

// A call is a lookup among the request's options, under a key that holds the
// function's number, its arguments and, if it is volatile, the user.
const (
	callsOption    = "calls"
	separator      = "\x00"
	absentArgument = "\x01"
)

func call(number int, arguments []*celast.Node) *celast.Node {
	key := []*celast.Node{celast.Literal(strconv.Itoa(number))}
	for _, argument := range arguments {
		key = append(key, celast.Literal(separator), argument)
	}
	return celast.Ident(ir.VarRequest).Select("options", callsOption).Index(celast.Add(key...))
}

// suppositions answers the calls of one request as they come, and so tries only
// the results that are asked for.
type suppositions struct {
	traits.Mapper
	survey    *survey
	functions []function
	request   *request
	made      []supposition
}

type supposition struct {
	key string
	// results has the one that is supposed first, and then those yet to try.
	results []any
}

// supposing yields each request once for every combination of results.
func (v *survey) supposing(functions []function, requests iter.Seq[*request]) iter.Seq[*request] {
	return func(yield func(*request) bool) {
		for r := range requests {
			s := &suppositions{Mapper: types.NewStringStringMap(types.DefaultTypeAdapter, nil), survey: v, functions: functions, request: r}
			r.options = object{callsOption: s}
			for more := true; more; more = s.advance() {
				if !yield(r) {
					return
				}
			}
		}
	}
}

func (s *suppositions) advance() bool {
	for ; len(s.made) > 0; s.made = s.made[:len(s.made)-1] {
		if last := &s.made[len(s.made)-1]; len(last.results) > 1 {
			last.results = last.results[1:]
			return true
		}
	}
	return false
}

// Find is how CEL indexes a map.
func (s *suppositions) Find(index ref.Val) (ref.Val, bool) {
	key, _ := index.Value().(string)
	i := slices.IndexFunc(s.made, func(made supposition) bool { return made.key == key })
	if i < 0 {
		name, arguments, _ := strings.Cut(key, separator)
		number, _ := strconv.Atoi(name)
		f := s.functions[number]
		i, s.made = len(s.made), append(s.made, supposition{key, s.results(f, strings.Split(arguments, separator)[:len(f.arguments)])})
	}
	return types.DefaultTypeAdapter.NativeToValue(s.made[i].results[0]), true
}

// results has a value for each case that the knot tells apart at the target.
// Where a case has many, it is one that nothing else has: that hides no change.
// Equal values matter only to a gate, which compares with the stored object, and
// to a guard, which compares with the argument.
func (s *suppositions) results(f function, arguments []string) []any {
	schema := s.survey.world.schemaAt(f.target)
	switch {
	case f.target == nil || schema.Type == kube.Bool:
		return []any{false, true}
	case len(schema.Enum) > 0:
		return anys(schema.Enum)
	}
	fresh := firstFresh + 1 + len(s.made)
	tested := s.survey.valuesAt(f.target)
	results := []any{nthValue(schema, fresh)}
	for _, value := range withoutGlobs(tested) {
		if text, isText := value.(string); isText && !slices.Contains(tested, value) {
			value = strings.Replace(text, otherText, fmt.Sprint(otherText, "-", fresh+1), 1)
		}
		results = append(results, value)
	}
	if schema.Type == kube.Int {
		results = append(results, int64(0))
	}
	for i, argument := range arguments {
		if argument != absentArgument && overlap(f.arguments[i], f.target) {
			results = append(results, argument)
		}
	}
	return distinct(append(results, leavesAt(s.request.old, f.target)...))
}

// firstFresh numbers a value that no spec is likely to have, unlike the first ones.
const firstFresh = 1000

func (v *survey) valuesAt(path ir.Path) []any {
	var values []any
	for _, c := range v.object {
		if len(c.path) == len(path) && overlap(c.path, path) {
			values = append(values, c.values...)
		}
	}
	return values
}

// withArguments adds the places that the functions read.
func (v *survey) withArguments(functions []function) *survey {
	for _, f := range functions {
		for _, path := range f.arguments {
			v.add(ir.VarObject, path)
		}
	}
	return v
}

// leavesAt takes every item of each list on the way.
func leavesAt(value any, path ir.Path) []any {
	fields, _ := value.(object)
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
