package celenv

import (
	"strings"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"

	"admitc.dev/admitc/compiler/runtime/ir"
)

const maxLabelLength = 63

var labelValueFunction = cel.Function(ir.FuncLabelValue,
	cel.Overload("label_value_string", []*cel.Type{cel.StringType}, cel.StringType,
		cel.UnaryBinding(func(text ref.Val) ref.Val {
			return types.String(LabelValue(string(text.(types.String))))
		})))

// LabelValue makes text a valid label value: each character that a label cannot
// hold becomes a dash, the result is cut to 63, and both ends are trimmed to a
// letter or digit.
func LabelValue(text string) string {
	value := make([]byte, 0, maxLabelLength)
	for _, r := range text {
		if len(value) == maxLabelLength {
			break
		}
		if allowed := 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' || r == '.' || r == '_'; !allowed {
			r = '-'
		}
		value = append(value, byte(r))
	}
	return strings.Trim(string(value), "._-")
}
