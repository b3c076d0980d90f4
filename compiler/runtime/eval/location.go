package eval

import (
	"fmt"
	"strconv"
	"strings"

	"admitc.dev/admitc/compiler/runtime/ir"
)

// location is a field or a list item of the object, which need not exist yet.
type location struct {
	arena  *arena
	parent *location
	// value is nil where the location is absent.
	value any
	field string
	// items is the selector that led to a list item, with constant keys.
	items *ir.Items
	index int
}

// atEnd is the index of an item that a write would create.
const atEnd = -1

// arena hands out locations, which would otherwise be most of a pass's garbage.
// None outlives its step.
type arena struct {
	run       *run
	locations []location
	// reserved is the memory that the step at hand has reserved for its own duration.
	reserved int
}

func (a *arena) reserve(bytes int) {
	a.reserved += bytes
	a.run.reserve(bytes)
}

// add returns a location to be filled in, which is quicker than copying one.
func (a *arena) add(parent *location, value any) *location {
	if len(a.locations) == cap(a.locations) {
		const least, most, locationBytes = 32, 1024, 64
		size := min(max(least, 2*cap(a.locations)), most)
		a.reserve(size * locationBytes)
		a.locations = make([]location, 0, size) // Those handed out stay where they are.
	}
	a.locations = a.locations[:len(a.locations)+1]
	p := &a.locations[len(a.locations)-1]
	p.arena, p.parent, p.value, p.field, p.items = a, parent, value, "", nil
	return p
}

// root frees all locations, and returns that of the whole object.
func (a *arena) root(object map[string]any) *location {
	a.locations = a.locations[:0]
	a.reserve(-a.reserved)
	return a.add(nil, object)
}

func (p *location) child(name string) (*location, error) {
	fields, ok := p.value.(map[string]any)
	if !ok && p.value != nil {
		return nil, p.shapeError("a map")
	}
	child := p.arena.add(p, fields[name])
	child.field = name
	return child, nil
}

func (p *location) list() ([]any, error) {
	list, ok := p.value.([]any)
	if !ok && p.value != nil {
		return nil, p.shapeError("a list")
	}
	return list, nil
}

var everyItem = &ir.Items{}

// item returns the location of an item of the list at p.
func (p *location) item(index int, items *ir.Items) *location {
	item := p.arena.add(p, nil)
	item.items, item.index = items, index
	if list, _ := p.value.([]any); index != atEnd && index < len(list) {
		item.value = list[index]
	}
	return item
}

func (p *location) shapeError(needed string) error {
	return fmt.Errorf("%s is %s, not %s", p.appendPointer(nil), shapeOf(p.value), needed)
}

// each visits the locations that exist at the end of a step's Each.
func (p *location) each(path ir.Path, stored map[string]any, visit func(*location) error) error {
	if p.value == nil {
		return nil
	}
	if fault := p.arena.run.fault; fault != nil {
		return fault
	}
	if len(path) == 0 {
		return visit(p)
	}
	items := path[0].Items
	if items == nil {
		child, err := p.child(path[0].Field)
		if err != nil {
			return err
		}
		return child.each(path[1:], stored, visit)
	}
	list, err := p.list()
	for i := 0; i < len(list) && err == nil; i++ {
		if !selected(list[i], items.Where) || (items.Index != nil && *items.Index != i) {
			continue
		}
		if item := p.item(i, items); !items.OnlyNew || item.counterpartIn(stored) == nil {
			err = item.each(path[1:], stored, visit)
		}
	}
	return err
}

// innermostItems returns the last two list items on the way here, the inner one first.
func (p *location) innermostItems() (item, parent any) {
	for ; p != nil && parent == nil; p = p.parent {
		switch {
		case p.items == nil:
		case item == nil:
			item = p.value
		default:
			parent = p.value
		}
	}
	return item, parent
}

// counterpartIn returns what is at this location in another version of the object, or nil.
func (p *location) counterpartIn(object map[string]any) any {
	if p.parent == nil {
		return object
	}
	around := p.parent.counterpartIn(object)
	if p.items == nil {
		fields, _ := around.(map[string]any)
		return fields[p.field]
	}
	list, _ := around.([]any)
	return counterpart(list, p.value, p.index, p.items.Identity)
}

// appendPointer appends the location's JSON Pointer.
func (p *location) appendPointer(pointer []byte) []byte {
	if p.parent == nil {
		return pointer
	}
	pointer = append(p.parent.appendPointer(pointer), '/')
	if p.items != nil && p.index == atEnd {
		return append(pointer, '-')
	} else if p.items != nil {
		return strconv.AppendInt(pointer, int64(p.index), 10)
	}
	for i := range len(p.field) {
		if c := p.field[i]; c == '/' || c == '~' {
			return append(pointer, pointerEscapes.Replace(p.field)...)
		}
	}
	return append(pointer, p.field...)
}

var pointerEscapes = strings.NewReplacer("~", "~0", "/", "~1")
