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

	"admitc.dev/admitc/compiler/celast"
	"admitc.dev/admitc/compiler/internal/prove/sample"
	"admitc.dev/admitc/compiler/kube"
	"admitc.dev/admitc/compiler/runtime/ir"
)

// function is a condition or a value that an enumeration does not compute. All
// that is known of it is that it gives the same result for the same arguments,
// which are the texts that it reads and the group may change.
type function struct {
	meaning   string
	arguments []ir.Path
	// volatile is set where another request for the same object may get another result.
	volatile bool
	// mayBeZero is set where the result may be one that the server drops.
	mayBeZero bool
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
	survey    *Survey
	functions []function
	request   *Request
	made      []supposition
}

type supposition struct {
	key string
	// results has the one that is supposed first, and then those yet to try.
	results []any
}

// supposing yields each request once for every combination of results.
func (v *Survey) supposing(functions []function, requests iter.Seq[*Request]) iter.Seq[*Request] {
	return func(yield func(*Request) bool) {
		for r := range requests {
			s := &suppositions{Mapper: types.NewStringStringMap(types.DefaultTypeAdapter, nil), survey: v, functions: functions, request: r}
			r.options = sample.Object{callsOption: s}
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

// results has a value for each case that the group tells apart at the target.
// Where a case has many, it is one that nothing else has: that hides no change.
// Equal values matter only to a gate, which compares with the stored object, and
// to a guard, which compares with the argument.
func (s *suppositions) results(f function, arguments []string) []any {
	schema := s.survey.KindScope.SchemaAt(f.target)
	switch {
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
	for i, argument := range arguments {
		if argument != absentArgument && f.arguments[i].Overlaps(f.target) {
			results = append(results, argument)
		}
	}
	return sample.Distinct(append(results, leavesAt(s.request.Old, f.target)...))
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

// withArguments adds the places that the functions read.
func (v *Survey) withArguments(functions []function) *Survey {
	for _, f := range functions {
		for _, path := range f.arguments {
			v.add(ir.VarObject, path)
		}
	}
	return v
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
