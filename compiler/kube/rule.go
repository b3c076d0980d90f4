package kube

import (
	"slices"

	"admitc.dev/admitc/compiler/runtime/ir"
)

type object = map[string]any

// A rule is something that the server writes into every value of one Go type, as its SetDefaults_T
// functions do. Rules both run (Kind.Default) and describe themselves (Kind.ServerWrites).
// Those of a value run in order, after those of its fields.
type rule struct {
	path Path
	from []Path
	// since and until are the first and the last version that have it, or 0.
	since, until Version

	value     any               // a constant…
	compute   func(object) any  // …or a function, which returns nil to write nothing
	condition func(object) bool // nil holds
	edit      func(object)      // replaces all of the above

	only       *Condition
	always     bool
	overwrites bool
}

// fill writes a constant where the field is absent.
func fill(path string, value any) rule {
	if small, ok := value.(int); ok {
		value = int64(small)
	}
	return rule{path: parsePath(path), value: value, always: true}
}

// derive writes a computed value where the field is absent.
func derive(path string, compute func(object) any, from ...string) rule {
	return rule{path: parsePath(path), from: parsePaths(from...), compute: compute}
}

// copyOf fills a field with the value of another.
func copyOf(path, source string) rule {
	from := parsePath(source)
	return derive(path, func(o object) any { return get(o, from...) }, source)
}

// edit changes the value in a way of its own, but only at path, and only where that is absent.
func edit(path string, change func(object), from ...string) rule {
	return rule{path: parsePath(path), from: parsePaths(from...), edit: change}
}

// when limits r to values whose field is one of these; nil stands for an absent field.
func (r rule) when(field string, values ...any) rule {
	path := parsePath(field)
	r.only = &Condition{Path: path, Values: values}
	return r.provided(func(o object) bool { return slices.Contains(values, get(o, path...)) }, field)
}

// provided limits r by a condition on those fields. Of a list it may ask only whether it is there.
func (r rule) provided(condition func(object) bool, from ...string) rule {
	r.condition, r.always = condition, false
	r.from = slices.Concat(r.from, parsePaths(from...))
	return r
}

// total says that a computed rule never leaves its field absent.
func (r rule) total() rule {
	r.always = true
	return r
}

// overwriting says that r also writes where the field is present.
func (r rule) overwriting() rule {
	r.overwrites = true
	return r
}

func (r rule) startingIn(version Version) rule {
	r.since = version
	return r
}

func (r rule) endingIn(version Version) rule {
	r.until = version
	return r
}

func (r *rule) holdsIn(target Version) bool {
	return r.since <= target && (r.until == 0 || target <= r.until)
}

func (r *rule) fills(field string, target Version) bool {
	return r.always && r.holdsIn(target) && slices.Equal(r.path, Path{field})
}

func (r *rule) apply(s *Schema, o object) *ValueError {
	if r.edit != nil {
		if r.condition == nil || r.condition(o) {
			r.edit(o)
		}
		return nil
	}
	if !r.overwrites && !r.absent(s, o) || r.condition != nil && !r.condition(o) {
		return nil
	}
	value := r.value
	if r.compute != nil {
		value = r.compute(o)
	}
	if value == nil {
		return nil
	}
	// A default has defaults of its own.
	value, err := s.At(r.path).normalize(ir.Clone(value))
	if err != nil {
		return err.under(r.path[0])
	}
	put(o, value, r.path...)
	return nil
}

func (r *rule) absent(s *Schema, o object) bool {
	if s.custom {
		_, present := o[r.path[0]]
		return !present
	}
	return get(o, r.path...) == nil
}

func get(o object, path ...string) any {
	var value any = o
	for _, name := range path {
		fields, _ := value.(object)
		value = fields[name]
	}
	return value
}

func getMap(o object, path ...string) object {
	fields, _ := get(o, path...).(object)
	return fields
}

// itemsOf returns the objects in the list at path.
func itemsOf(o object, path ...string) []object {
	list, _ := get(o, path...).([]any)
	items := make([]object, 0, len(list))
	for _, item := range list {
		if fields, ok := item.(object); ok {
			items = append(items, fields)
		}
	}
	return items
}

func put(o object, value any, path ...string) {
	for _, name := range path[:len(path)-1] {
		child, ok := o[name].(object)
		if !ok {
			child = object{}
			o[name] = child
		}
		o = child
	}
	o[path[len(path)-1]] = value
}

// fillMap gives the map at path the entries of source that it lacks.
func fillMap(o, source object, path ...string) {
	for key, value := range source {
		if getMap(o, path...)[key] == nil {
			put(o, value, append(slices.Clip(path), key)...)
		}
	}
}

// A ServerWrite is one thing that Kind.Default may write.
type ServerWrite struct {
	Path Path
	// From are the fields that decide whether and what it writes.
	From []Path
	// Value is what it writes, if that is a constant. Deeper writes may add to a map.
	Value any
	// Always says that the field is present whenever its parent is.
	Always bool
	// Overwrites says that it may also change or delete a value that is present.
	Overwrites bool
	// Only, if set, is a condition without which it writes nothing.
	Only *Condition
}

// A Condition holds where a field has one of some values. nil stands for an absent field.
type Condition struct {
	Path   Path
	Values []any
}

// ServerWrites lists the defaults that Default applies outside status. For what it drops, see Schema.OmitZero.
func (k *Kind) ServerWrites() []ServerWrite {
	k.findWrites.Do(func() { k.writes = appendWrites(nil, k.Schema, nil) })
	return k.writes
}

func appendWrites(writes []ServerWrite, s *Schema, at Path) []ServerWrite {
	if len(at) == 1 && at[0] == "status" {
		return writes
	}
	for _, r := range s.rules {
		w := ServerWrite{Path: slices.Concat(at, r.path), Value: r.value, Always: r.always, Overwrites: r.overwrites}
		for _, from := range r.from {
			w.From = append(w.From, slices.Concat(at, from))
		}
		if r.only != nil {
			w.Only = &Condition{Path: slices.Concat(at, r.only.Path), Values: r.only.Values}
		}
		if w.Path[0] != "status" {
			writes = append(writes, w)
		}
	}
	if s.Elem != nil {
		writes = appendWrites(writes, s.Elem, append(slices.Clip(at), "*"))
	}
	for _, name := range s.FieldNames() {
		writes = appendWrites(writes, s.Fields[name], append(slices.Clip(at), name))
	}
	return writes
}
