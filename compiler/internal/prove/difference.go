package prove

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"admitc.dev/admitc/compiler/runtime/ir"
)

type object = map[string]any

// difference is a place where two objects disagree. Absent is nil.
type difference struct {
	// path has [*] for an item, and indexes says which.
	path          ir.Path
	indexes       []int
	before, after any
}

// differences goes into maps that one side lacks, so that it names leaves. A
// list that changes its length is one difference.
func differences(before, after object) []difference {
	var found []difference
	var compare func(d difference)
	compare = func(d difference) {
		if ir.Equal(d.before, d.after) {
			return
		}
		aFields, aIsMap := d.before.(object)
		bFields, bIsMap := d.after.(object)
		aItems, _ := d.before.([]any)
		bItems, _ := d.after.([]any)
		switch {
		case (aIsMap || d.before == nil) && (bIsMap || d.after == nil) && len(aFields)+len(bFields) > 0:
			names := slices.AppendSeq(slices.Collect(maps.Keys(aFields)), maps.Keys(bFields))
			slices.Sort(names)
			for _, name := range slices.Compact(names) {
				compare(difference{d.path.Join(ir.Segment{Field: name}), d.indexes, aFields[name], bFields[name]})
			}
		case len(aItems) == len(bItems) && len(aItems) > 0:
			for i := range aItems {
				compare(difference{d.path.Join(everyItem), append(slices.Clip(d.indexes), i), aItems[i], bItems[i]})
			}
		default:
			found = append(found, d)
		}
	}
	compare(difference{before: before, after: after})
	return found
}

var everyItem = ir.Segment{Items: &ir.Items{}}

func (d difference) place() string {
	place := d.path.String()
	for _, i := range d.indexes {
		place = strings.Replace(place, "[*]", "["+strconv.Itoa(i)+"]", 1)
	}
	return place
}

// in returns what another object has at the place.
func (d difference) in(value any) any {
	indexes := d.indexes
	for _, segment := range d.path {
		fields, _ := value.(object)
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

// describe says what an object has at the first few of the places.
func describe(o object, places []difference) string {
	const most = 3
	var parts []string
	for _, d := range places[:min(len(places), most)] {
		parts = append(parts, fmt.Sprintf("%s is %s", d.place(), show(d.in(o))))
	}
	return strings.Join(parts, ", ")
}
