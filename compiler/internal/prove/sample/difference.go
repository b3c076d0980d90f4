package sample

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"admitc.dev/admitc/compiler/effects"
	"admitc.dev/admitc/compiler/runtime/ir"
)

type Object = map[string]any

// Difference is a place where two objects disagree. Absent is nil.
type Difference struct {
	// Path has [*] for an item, and indexes says which.
	Path          ir.Path
	indexes       []int
	Before, After any
}

// Differences goes into maps that one side lacks, so that it names leaves. A
// list that changes its length is one difference.
func Differences(before, after Object) []Difference {
	var found []Difference
	var compare func(d Difference)
	compare = func(d Difference) {
		if ir.Equal(d.Before, d.After) {
			return
		}
		aFields, aIsMap := d.Before.(Object)
		bFields, bIsMap := d.After.(Object)
		aItems, _ := d.Before.([]any)
		bItems, _ := d.After.([]any)
		switch {
		case (aIsMap || d.Before == nil) && (bIsMap || d.After == nil) && len(aFields)+len(bFields) > 0:
			names := slices.AppendSeq(slices.Collect(maps.Keys(aFields)), maps.Keys(bFields))
			slices.Sort(names)
			for _, name := range slices.Compact(names) {
				compare(Difference{d.Path.Join(ir.Segment{Field: name}), d.indexes, aFields[name], bFields[name]})
			}
		case len(aItems) == len(bItems) && len(aItems) > 0:
			for i := range aItems {
				compare(Difference{d.Path.Join(effects.EveryItem), append(slices.Clip(d.indexes), i), aItems[i], bItems[i]})
			}
		default:
			found = append(found, d)
		}
	}
	compare(Difference{Before: before, After: after})
	return found
}

func (d Difference) place() string {
	place := d.Path.String()
	for _, i := range d.indexes {
		place = strings.Replace(place, "[*]", "["+strconv.Itoa(i)+"]", 1)
	}
	return place
}

// ValueIn returns what another object has at the place.
func (d Difference) ValueIn(value any) any {
	indexes := d.indexes
	for _, segment := range d.Path {
		fields, _ := value.(Object)
		items, _ := value.([]any)
		switch {
		case segment.Items == nil:
			value = fields[segment.Field]
		case indexes[0] < len(items):
			value, indexes = items[indexes[0]], indexes[1:]
		default:
			return nil
		}
	}
	return value
}

// Describe says what an object has at the first few of the places.
func Describe(o Object, places []Difference) string {
	const most = 3
	var parts []string
	for _, d := range places[:min(len(places), most)] {
		parts = append(parts, fmt.Sprintf("%s is %s", d.place(), Show(d.ValueIn(o))))
	}
	return strings.Join(parts, ", ")
}
