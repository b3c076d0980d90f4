package lemma

import (
	"strings"

	"admitc.dev/admitc/compiler/effects"
	"admitc.dev/admitc/compiler/internal/lists"
	"admitc.dev/admitc/compiler/internal/prove/model"
	"admitc.dev/admitc/compiler/internal/prove/obligation"
	"admitc.dev/admitc/compiler/internal/prove/place"
	"admitc.dev/admitc/compiler/runtime/ir"
)

// Computed keys that all start with a known text do not meet a key that starts otherwise.
var separateKeysLemma = Lemma{
	Name:     "separate-keys",
	Concerns: concerns(obligation.Overlap, obligation.Flow, obligation.Defaulting, obligation.TargetGate),
	Premises: []Premise{
		{"the keys of a computed map start with texts that the other place does not", func(o *obligation.Obligation) bool {
			switch o.Kind {
			case obligation.Overlap:
				return either(o, func(a, b *model.Write) bool { return avoidsKeys(a, b.Path, effects.KeyPrefixes(b.Edit)) })
			case obligation.TargetGate:
				return avoidsKeys(o.First, o.At, []string{""})
			default:
				return (o.ServerFlow == nil || place.Covers(place.ParentOf(o.First.Path), o.ServerFlow.Path, len(o.First.Path)) && len(o.ServerFlow.Path) == len(o.First.Path)) &&
					avoidsKeys(o.First, o.Read.Path, []string{""})
			}
		}},
	},
}

// avoidsKeys reports whether a merge writes none of the path's keys. If those are computed too, they have these prefixes.
func avoidsKeys(merge *model.Write, path ir.Path, prefixes []string) bool {
	last := len(merge.Path) - 1
	if merge.Path[last] != effects.AnyField || last >= len(path) || path[last].Items != nil {
		return false
	}
	return lists.All(effects.KeyPrefixes(merge.Edit), func(own string) bool {
		if path[last] != effects.AnyField {
			return !strings.HasPrefix(path[last].Field, own)
		}
		return lists.All(prefixes, func(other string) bool { return !strings.HasPrefix(own, other) && !strings.HasPrefix(other, own) })
	})
}
