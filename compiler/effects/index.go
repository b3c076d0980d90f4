package effects

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"

	"admitc.dev/admitc/compiler/runtime/ir"
)

// Index holds a value for each distinct path, and finds those whose paths overlap
// a given one without looking at the rest. The zero Index is empty.
type Index[T any] struct {
	root node[T]
	size int
}

// Entry is a path of an Index, with its value.
type Entry[T any] struct {
	Path   ir.Path
	Value  T
	number int
}

// node is a node of the trie. Its children are grouped by what they test, a
// field's name or one of an item's keys, and then by the value that they want.
type node[T any] struct {
	entries  []*Entry[T]
	children map[string]map[string]*node[T]
}

// testOf returns what the segment tests, and for which value.
func testOf(segment ir.Segment) (test, value string) {
	if segment.Items == nil && segment != AnyField {
		return "name", segment.Field
	}
	for _, key := range cmp.Or(segment.Items, EveryItem.Items).Where {
		if stored := cmp.Or(key.Stored, &key.Value); stored.IsConst() {
			return fmt.Sprint(key.Field), fmt.Sprint(stored.Const)
		}
	}
	return "nothing", ""
}

// At returns the value for a path, which starts as T's zero.
func (x *Index[T]) At(path ir.Path) *T {
	at := &x.root
	for _, segment := range path {
		test, value := testOf(segment)
		if at.children == nil {
			at.children = map[string]map[string]*node[T]{}
		}
		if at.children[test] == nil {
			at.children[test] = map[string]*node[T]{}
		}
		if at.children[test][value] == nil {
			at.children[test][value] = &node[T]{}
		}
		at = at.children[test][value]
	}
	i := slices.IndexFunc(at.entries, func(e *Entry[T]) bool {
		return slices.EqualFunc(e.Path, path, func(a, b ir.Segment) bool { return a == b || reflect.DeepEqual(a.Items, b.Items) })
	})
	if i < 0 {
		i, at.entries = len(at.entries), append(at.entries, &Entry[T]{Path: path, number: x.size})
		x.size++
	}
	return &at.entries[i].Value
}

// Overlapping returns entries in the order in which At first saw their paths.
func (x *Index[T]) Overlapping(path ir.Path) []*Entry[T] {
	found := slices.DeleteFunc(x.root.collect(path, nil), func(e *Entry[T]) bool { return !e.Path.Overlaps(path) })
	slices.SortFunc(found, func(a, b *Entry[T]) int { return a.number - b.number })
	return found
}

// Overlaps reports whether a path of the index overlaps one of these.
func (x *Index[T]) Overlaps(paths ...ir.Path) bool {
	return slices.ContainsFunc(paths, func(path ir.Path) bool { return len(x.Overlapping(path)) > 0 })
}

func (n *node[T]) collect(path ir.Path, found []*Entry[T]) []*Entry[T] {
	found = append(found, n.entries...)
	wantedTest, wanted := "", ""
	if len(path) > 0 && len(n.children) > 0 {
		wantedTest, wanted = testOf(path[0])
		path = path[1:]
	}
	for test, children := range n.children {
		if test != wantedTest {
			for _, child := range children {
				found = child.collect(path, found)
			}
		} else if child := children[wanted]; child != nil {
			found = child.collect(path, found)
		}
	}
	return found
}
