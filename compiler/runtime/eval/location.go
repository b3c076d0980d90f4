package eval

import (
	"fmt"
	"strconv"
	"strings"

	"admitc.dev/admitc/compiler/runtime/ir"
)

// place is a field or a list item of the object, which need not exist yet.
type place struct {
	arena  *arena
	parent *place
	// value is nil where the place is absent.
	value any
	field string
	// items is the selector that led to a list item, with constant keys.
	items *ir.Items
	index int
}

// atEnd is the index of an item that a write would append.
const atEnd = -1

// arena hands out places, which would otherwise be most of a pass's garbage.
// None outlives its step.
type arena struct{ places []place }

func (a *arena) add(p place) *place {
	if len(a.places) == cap(a.places) {
		a.places = make([]place, 0, max(32, 2*cap(a.places))) // Those handed out stay where they are.
	}
	p.arena = a
	a.places = append(a.places, p)
	return &a.places[len(a.places)-1]
}

// root frees all places, and returns that of the whole object.
func (a *arena) root(object map[string]any) *place {
	a.places = a.places[:0]
	return a.add(place{value: object})
}

func (p *place) child(name string) (*place, error) {
	fields, ok := p.value.(map[string]any)
	if !ok && p.value != nil {
		return nil, p.misshapen("a map")
	}
	return p.arena.add(place{parent: p, value: fields[name], field: name}), nil
}

func (p *place) list() ([]any, error) {
	list, ok := p.value.([]any)
	if !ok && p.value != nil {
		return nil, p.misshapen("a list")
	}
	return list, nil
}

var everyItem = &ir.Items{}

// item returns the place of an item of the list at p.
func (p *place) item(index int, items *ir.Items) *place {
	item := p.arena.add(place{parent: p, items: items, index: index})
	if list, _ := p.value.([]any); index != atEnd && index < len(list) {
		item.value = list[index]
	}
	return item
}

func (p *place) misshapen(needed string) error {
	return fmt.Errorf("%s is %s, not %s", p.appendPointer(nil), shapeOf(p.value), needed)
}

// each visits the places that exist at the end of a step's Each.
func (p *place) each(path ir.Path, stored map[string]any, visit func(*place) error) error {
	if p.value == nil {
		return nil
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
		if !selected(list[i], items.Where) {
			continue
		}
		if item := p.item(i, items); !items.OnlyNew || item.counterpartIn(stored) == nil {
			err = item.each(path[1:], stored, visit)
		}
	}
	return err
}

// innermostItems returns the last two list items on the way here, the inner one first.
func (p *place) innermostItems() (item, parent any) {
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

// counterpartIn returns what is at this place in another version of the object, or nil.
func (p *place) counterpartIn(object map[string]any) any {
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

// appendPointer appends the place's JSON Pointer.
func (p *place) appendPointer(pointer []byte) []byte {
	if p.parent == nil {
		return pointer
	}
	pointer = append(p.parent.appendPointer(pointer), '/')
	if p.items != nil {
		return strconv.AppendInt(pointer, int64(p.index), 10)
	}
	return append(pointer, pointerEscapes.Replace(p.field)...)
}

var pointerEscapes = strings.NewReplacer("~", "~0", "/", "~1")
