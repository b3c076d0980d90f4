package celenv

import (
	"strings"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"

	"admitc.dev/admitc/compiler/runtime/internal/celjson"
	"admitc.dev/admitc/compiler/runtime/internal/imageref"
	"admitc.dev/admitc/compiler/runtime/ir"
)

var imageRefFunction = cel.Function(ir.FuncImageRef,
	cel.Overload("image_ref_string", []*cel.Type{cel.StringType}, cel.MapType(cel.StringType, cel.StringType),
		cel.UnaryBinding(func(text ref.Val) ref.Val {
			image := imageref.Split(string(text.(types.String))).Canonical()
			return celjson.Value(map[string]any{
				"registry": image.Registry, "repository": image.Repository,
				"tag": strings.TrimPrefix(image.Tag, ":"), "digest": strings.TrimPrefix(image.Digest, "@"),
			})
		})))
