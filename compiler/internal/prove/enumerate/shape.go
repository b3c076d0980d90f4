package enumerate

import (
	"maps"
	"slices"
	"strings"

	"admitc.dev/admitc/compiler/internal/lists"
	"admitc.dev/admitc/compiler/internal/prove/condition"
	"admitc.dev/admitc/compiler/internal/prove/model"
	"admitc.dev/admitc/compiler/internal/prove/place"
	"admitc.dev/admitc/compiler/internal/prove/sample"
	"admitc.dev/admitc/compiler/kube"
	"admitc.dev/admitc/compiler/runtime/ir"
)

// shape is the tree of some cells. Choosing one option at each node gives a
// value, and all choices together give every case that the cells tell apart.
type shape struct {
	// options start with nil: absent, unless something inside is present.
	options []any
	// dimension is the node's place in a list of choices.
	dimension int
	names     []string
	fields    []*shape
	items     []*shape
	// keys are what an item has in any case.
	keys []ir.Key
}

type shaper struct {
	// sizes has the number of options of each dimension, and storedSizes how many
	// the stored object chooses from: with one, it has what the new object has.
	sizes, storedSizes []int
	update             bool
	// written are the constants that the steps write. A value that stands for all
	// others must be none of them, or writing it would look like no change.
	written []any
	// isApart reports whether an item can be tried without the others of which that holds, and apart has the dimensions of each.
	isApart func(item ir.Path) bool
	apart   []span
	// irregular says why the choices may miss a case.
	irregular string
}

// span is the dimensions from first up to, but not including, end.
type span struct{ first, end int }

func (b *shaper) dimension(size, storedSize int) int {
	b.sizes, b.storedSizes = append(b.sizes, size), append(b.storedSizes, storedSize)
	return len(b.sizes) - 1
}

// grow makes the node for cells whose paths agree up to depth.
func (b *shaper) grow(cells []cell, depth int, schema *kube.Schema) *shape {
	node := &shape{options: []any{nil}}
	named := map[string][]cell{}
	var listed []cell
	touched := slices.ContainsFunc(cells, func(c cell) bool { return len(c.path) == depth && !c.isPresence })
	compared := b.update && slices.ContainsFunc(cells, func(c cell) bool { return len(c.path) == depth && c.compared })
	for _, c := range cells {
		switch c.compared = c.compared || compared; {
		case len(c.path) == depth:
			node.options = append(node.options, c.values...)
		case c.path[depth].Items == nil:
			named[c.path[depth].Field] = append(named[c.path[depth].Field], c)
		default:
			listed = append(listed, c)
		}
	}
	node.names = slices.Sorted(maps.Keys(named))
	if compared && len(node.options) > 1 && len(named)+len(listed) > 0 && !splitWholes(node.options[1:], named, cells[0].path[:depth]) {
		b.irregular = "a whole and its parts are compared on UPDATE"
	}
	if len(named) > 0 && len(listed) > 0 {
		b.irregular = "one place is taken for a map and for a list"
	}
	for _, name := range node.names {
		node.fields = append(node.fields, b.grow(named[name], depth+1, schema.Field(name)))
	}
	var storedOnly []any
	switch {
	case len(named) > 0 && touched:
		node.options = append(sample.WithoutGlobs(node.options), surroundings(schema, node.names)...)
	case len(named) > 0:
		if place.FinalItems(cells[0].path[:depth]) != nil {
			node.options = append(node.options, sample.Object{})
		}
	case len(listed) > 0:
		first := len(b.sizes)
		node.items = b.growItems(listed, depth, schema)
		for _, item := range node.items {
			end := item.dimension + 1 // an item's own dimension is its last
			if b.isApart != nil && !touched && b.isApart(listed[0].path[:depth].Join(ir.Segment{Items: &ir.Items{Where: item.keys}})) {
				b.apart = append(b.apart, span{first, end})
			}
			first = end
		}
		if place.TypeOf(schema) == kube.Any || !schema.OmitZero {
			node.options = append(node.options, []any{})
		}
	case slices.ContainsFunc(cells, func(c cell) bool { return c.isComplete }):
		node.options = []any{nil}
		for _, c := range lists.Filter(cells, func(c cell) bool { return c.isComplete }) {
			node.options = append(node.options, rounded(c.values, schema)...)
		}
	case !touched && len(cells) > 0 && place.TypeOf(schema) == kube.Object:
		node.options = append(node.options, sample.Object{})
	default:
		node.options = rounded(b.withOther(sample.WithoutGlobs(node.options, b.written...), schema), schema)
		storedOnly = rounded(neighbours(node.options, schema), schema)
	}
	node.options = sample.Distinct(node.options)
	size, storedSize := len(node.options), 1
	if node.options = sample.Distinct(append(node.options, storedOnly...)); compared {
		storedSize = len(node.options)
	}
	node.dimension = b.dimension(size, storedSize)
	return node
}

// rounded gives quantities the precision that the server keeps.
func rounded(values []any, schema *kube.Schema) []any {
	values = slices.Clone(values)
	for i := 0; i < len(values) && place.TypeOf(schema) == kube.Quantity; i++ {
		stored, err := schema.Normalize(values[i])
		before, _ := condition.QuantityOf(values[i])
		if after, isAmount := condition.QuantityOf(stored); err == nil && isAmount && !after.Equal(before) {
			values[i] = stored
		}
	}
	return values
}

// splitWholes moves the named entries out of the options, if these are maps and the entries scalars, and into cells.
// The cases then have all that agrees with an option but for those entries.
func splitWholes(options []any, named map[string][]cell, at ir.Path) bool {
	for i, option := range options {
		whole, isMap := option.(sample.Object)
		if !isMap || len(named) == 0 {
			return false
		}
		rest := maps.Clone(whole)
		for name, value := range whole {
			if named[name] != nil && !sample.IsScalar(value) {
				return false
			} else if named[name] != nil {
				named[name] = append(named[name], cell{path: at.Join(ir.Segment{Field: name}), values: []any{value}, compared: true})
				delete(rest, name)
			}
		}
		options[i] = rest
	}
	return true
}

func (b *shaper) withOther(options []any, schema *kube.Schema) []any {
	switch place.TypeOf(schema) {
	case kube.Bool:
		return append(options, true, false)
	case kube.Object:
		return append(options, sample.Object{}, sample.OtherValue(schema, options))
	}
	for _, value := range b.written { // a fraction that is written cannot stand for its range
		if fraction, ok := value.(float64); ok && slices.Contains(options, value) {
			options = append(options, fraction+1.0/1024)
		}
	}
	// A comparison brings three numbers. Each range between the constants then needs one.
	if len(sample.Adjacent(options)) >= 2*3 {
		options = append(options, sample.Adjacent(options)...)
	}
	options = append(options, sample.Adjacent(lists.Filter(b.written, func(value any) bool { return slices.Contains(options, value) }))...)
	if other := sample.OtherValue(schema, slices.Concat(options, b.written)); other != nil {
		return append(options, other)
	}
	return append(options, sample.Anys(schema.Enum)...)
}

// neighbours returns a second value for each case that has many, so that the
// stored value can be in the same case as the new one and yet differ.
func neighbours(options []any, schema *kube.Schema) []any {
	values := append(sample.Adjacent(options), sample.OtherValue(schema, options))
	if place.TypeOf(schema) == kube.Quantity && len(options) > len(condition.NearQuantities([]any{"1"})) {
		values = append(values, condition.NearQuantities(options)...)
	}
	for _, option := range options {
		if text, ok := option.(string); ok && text != sample.OtherText && strings.Contains(text, sample.OtherText) {
			values = append(values, strings.Replace(text, sample.OtherText, sample.OtherText+"-2", 1))
		}
	}
	return values
}

// surroundings returns what a map may hold beside the fields that matter.
func surroundings(schema *kube.Schema, names []string) []any {
	if place.TypeOf(schema) == kube.Object {
		return []any{sample.Object{}, sample.NthObject(schema, 0, names)}
	}
	key, _ := sample.OtherValue(nil, sample.Anys(names)).(string)
	options := []any{sample.Object{key: sample.NthValue(schema.Field(key), 0)}}
	if schema == nil || !schema.OmitZero {
		options = append(options, sample.Object{})
	}
	return options
}

// growItems makes an item for each selector, and last one that none selects.
// Items do not see each other, so one of each is enough.
func (b *shaper) growItems(cells []cell, depth int, list *kube.Schema) []*shape {
	schema := list.At(kube.Path{ir.Any})
	selectors := map[string]*ir.Items{}
	for _, c := range cells {
		if items := c.path[depth].Items; len(items.Where) > 0 {
			selectors[items.String()] = items
		}
	}
	var nodes []*shape
	var taken []any
	compared := b.update && slices.ContainsFunc(cells, func(c cell) bool { return c.compared })
	for _, text := range slices.Sorted(maps.Keys(selectors)) {
		selector := ir.Segment{Items: selectors[text]}
		own := lists.Filter(cells, func(c cell) bool {
			return place.SelectsAllOf(&ir.Items{Where: c.path[depth].Items.Where}, selector.Items)
		})
		for _, other := range slices.Sorted(maps.Keys(selectors)) {
			if other != text && !selector.Excludes(ir.Segment{Items: selectors[other]}) {
				// An item that is asked for as a whole is in the cases as it is, whatever else selects it.
				if !model.ByWholeItem(ir.Path{selector}) && !model.ByWholeItem(ir.Path{{Items: selectors[other]}}) {
					b.irregular = "the selectors [" + text + "] and [" + other + "] may find the same item"
				}
				own = append(own, keyCells(cells[0].path[:depth+1], selectors[other])...)
			}
		}
		nodes = append(nodes, b.growItem(own, depth, schema, selector.Items.Where, compared))
		for _, key := range selector.Items.Where {
			taken = append(taken, key.Value.Const)
		}
	}
	rest := lists.Filter(cells, func(c cell) bool { return len(c.path[depth].Items.Where) == 0 })
	if len(rest) == 0 {
		return append(nodes, b.growItem(nil, depth, schema, wholeItem(sample.OtherValue(schema, taken)), compared))
	}
	return append(nodes, b.growItem(rest, depth, schema, otherKeys(list, rest, depth+1, taken), compared))
}

func wholeItem(value any) []ir.Key { return []ir.Key{{Value: ir.Value{Const: value}}} }

func keyCells(item ir.Path, selector *ir.Items) []cell {
	var cells []cell
	for _, key := range selector.Where {
		cells = append(cells, cell{path: item.Join(ir.Fields(key.Field...)...), values: []any{key.Value.Const}})
	}
	return cells
}

// otherKeys gives the unselected item its first key, unless that is a cell.
func otherKeys(list *kube.Schema, cells []cell, depth int, taken []any) []ir.Key {
	if list == nil || len(list.Keys) == 0 || list.Elem.Field(list.Keys[0]) == nil ||
		slices.ContainsFunc(cells, func(c cell) bool { return len(c.path) > depth && c.path[depth].Field == list.Keys[0] }) {
		return nil
	}
	value := sample.OtherValue(list.Elem.Field(list.Keys[0]), taken)
	return []ir.Key{{KeyField: ir.KeyField{Field: list.Keys[:1]}, Value: ir.Value{Const: value}}}
}

func (b *shaper) growItem(cells []cell, depth int, schema *kube.Schema, keys []ir.Key, compared bool) *shape {
	// A key is the same in every case.
	cells = lists.Filter(cells, func(c cell) bool {
		return !slices.ContainsFunc(keys, func(key ir.Key) bool { return slices.Equal(key.Field, c.path[depth+1:].Pattern()) })
	})
	var node *shape
	switch {
	case len(keys) == 1 && len(keys[0].Field) == 0:
		node = &shape{options: []any{nil, keys[0].Value.Const}, dimension: b.dimension(2, 1)}
	case place.TypeOf(schema) == kube.Any && len(keys) > 0:
		node = b.grow(cells, depth+1, &kube.Schema{Type: kube.Object, Open: true})
	default:
		node = b.grow(cells, depth+1, schema)
	}
	if node.keys = keys; compared {
		b.storedSizes[node.dimension] = len(node.options) // the item itself may be new
	}
	return node
}

// build returns the value for some choices, or nil if it is absent.
func (s *shape) build(choices []int) any {
	value := ir.Clone(s.options[choices[s.dimension]])
	for i, field := range s.fields {
		if built := field.build(choices); built != nil {
			value = sample.With(value, s.names[i:i+1], built)
		}
	}
	for _, item := range s.items {
		if built := item.build(choices); built != nil {
			items, _ := value.([]any)
			value = append(items, built)
		}
	}
	if value != nil {
		for _, key := range s.keys {
			value = sample.With(value, key.Field, ir.Clone(key.Value.Const))
		}
	}
	return value
}
