package celast

import (
	"slices"
	"strings"

	"github.com/google/cel-go/common/operators"
)

// orderBlind are the functions that take no list, and those whose result is the same, but for the
// order of its own items, in whatever order the items of an operand come.
var orderBlind = strings.Fields(`
	size has hasValue value of ofNonZeroValue none or orValue optMap optFlatMap dyn type
	all exists exists_one existsOne map filter sort min max sum distinct flatten reverse having sortedKeys
	int uint double string bool bytes duration timestamp contains startsWith endsWith matches find findAll
	charAt lowerAscii upperAscii replace split substring trim quote labelValue imageRef encode decode
	quantity isQuantity isLessThan isGreaterThan compareTo add sub sign isInteger asInteger asApproximateFloat
	url isURL getScheme getHost getHostname getPort getEscapedPath getQuery semver isSemver major minor patch
	ip isIP cidr isCIDR containsIP containsCIDR family masked prefixLength`)

// IgnoresOrder reports whether the call cannot tell in which order the items of a list come, or
// a macro walks a map. Equality and "in" can, where they compare lists. So can a macro that names an index.
func IgnoresOrder(call *Node) bool {
	_, isOperator := operators.FindReverse(call.Name)
	return len(call.Binds()) < 2 && (isOperator || call.IsCall(operators.Conditional) || slices.Contains(orderBlind, call.Name))
}
