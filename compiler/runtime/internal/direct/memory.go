package direct

import (
	"slices"

	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"
)

// itemBytes is allowed for each item that a loop collects, with the small values in it.
const itemBytes = 256

// builders make a string, list or map that can be as large as the request. The others pass a value on, or give a small one.
var builders = []string{
	operators.Add, "cel.@mapInsert", "bytes", "join", "split", "replace", "format", "lowerAscii", "upperAscii", "substring", "strings.quote",
	"findAll", "reverse", "slice", "flatten", "distinct", "sort", "@sortByAssociatedKeys", "lists.range", "sortedKeys",
}

// Builds reports whether a function's results count as memory.
func Builds(function string) bool { return slices.Contains(builders, function) }

// ResultBytes is about the memory that such a function has taken for its result, and 0 for a small one.
func ResultBytes(function string, result ref.Val) (bytes int) {
	switch result := result.(type) {
	case types.String:
		bytes = len(result)
	case types.Bytes:
		bytes = len(result)
	case traits.MutableLister, traits.MutableMapper:
		bytes = itemBytes
	case traits.Lister:
		if function != operators.Add { // which copies nothing
			bytes = 16 * int(result.Size().(types.Int))
		}
	}
	if bytes < itemBytes {
		return 0
	}
	return bytes
}

func building(function string, call node) node {
	if !Builds(function) {
		return call
	}
	return func(f *frame) ref.Val {
		result := call(f)
		if bytes := ResultBytes(function, result); bytes > 0 {
			require(f.Build(bytes))
		}
		return result
	}
}
