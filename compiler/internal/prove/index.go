package prove

import (
	"slices"
	"strings"

	"admitc.dev/admitc/compiler/runtime/ir"
)

// index finds the entries whose paths overlap a given one, without looking at
// the rest. That keeps the proof near linear in the number of steps.
type index[T any] struct {
	root    branch
	paths   []ir.Path
	entries []T
}

// branch is a node of the trie. Its children are grouped by what they test, a
// field's name or one of an item's keys, and then by the value that they want.
type branch struct {
	entries  []int
	children map[string]map[string]*branch
}

const (
	testName    = "."
	testNothing = "*"
)

// testOf returns what the segment tests, and for which value.
func testOf(segment ir.Segment) (test, value string) {
	if segment.Items == nil {
		if segment == anyField {
			return testNothing, ""
		}
		return testName, segment.Field
	}
	for _, key := range segment.Items.Where {
		stored := key.Value
		if key.Stored != nil {
			stored = *key.Stored
		}
		if stored.IsConst() {
			return "=" + strings.Join(key.Field, "."), show(stored.Const)
		}
	}
	return testNothing, ""
}

func (x *index[T]) add(path ir.Path, entry T) {
	at := &x.root
	for _, segment := range path {
		test, value := testOf(segment)
		if at.children == nil {
			at.children = map[string]map[string]*branch{}
		}
		if at.children[test] == nil {
			at.children[test] = map[string]*branch{}
		}
		if at.children[test][value] == nil {
			at.children[test][value] = &branch{}
		}
		at = at.children[test][value]
	}
	at.entries = append(at.entries, len(x.entries))
	x.paths, x.entries = append(x.paths, path), append(x.entries, entry)
}

// overlapping returns entries in the order in which they were added.
func (x *index[T]) overlapping(path ir.Path) []T {
	candidates := x.root.collect(path, nil)
	slices.Sort(candidates)
	var found []T
	for _, i := range candidates {
		if overlap(path, x.paths[i]) {
			found = append(found, x.entries[i])
		}
	}
	return found
}

func (b *branch) collect(path ir.Path, found []int) []int {
	found = append(found, b.entries...)
	if len(b.children) == 0 {
		return found
	}
	wantedTest, wanted := "", ""
	if len(path) > 0 {
		wantedTest, wanted = testOf(path[0])
		path = path[1:]
	}
	for test, children := range b.children {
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
