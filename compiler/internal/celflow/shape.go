// Package celflow follows the parts of a request through a CEL expression, to
// learn what it reads, whether those fields exist, and where it can fail.
package celflow

import (
	"slices"

	"admitc.dev/admitc/compiler/kube"
	"admitc.dev/admitc/compiler/runtime/ir"
)

// Place is a part of the request.
type Place struct {
	Root   string
	Path   ir.Path
	Schema *kube.Schema
	// Local marks a place reached through a step's own item.
	Local bool
}

func (p Place) String() string { return ir.Fields(p.Root).Join(p.Path...).String() }

// Field returns the place of a field. Its Schema is nil if there can be none.
func (p Place) Field(name string) Place {
	p.Path, p.Schema = p.Path.Join(ir.Segment{Field: name}), p.Schema.Field(name)
	return p
}

// Items returns the place of each item of a list.
func (p Place) Items() Place {
	p.Path, p.Schema = p.Path.Join(ir.Segment{Items: &ir.Items{}}), p.Schema.At(kube.Path{ir.Any})
	return p
}

// Shape is what a value may be made of, as far as that has not been read yet.
// The zero Shape is a value whose sources are all accounted for.
type Shape struct {
	// Places are the parts of the request that the value may be.
	Places []Place
	// Elements is set for a list that the expression built.
	Elements *Shape
	// Members are the lists whose lengths such a list depends on.
	Members []Place
}

// At is the shape of one place.
func At(place Place) Shape { return Shape{Places: []Place{place}} }

// Concatenation is the shape of some lists joined.
func Concatenation(lists ...Place) Shape {
	joined := Shape{Elements: &Shape{}}
	for _, list := range lists {
		joined.Members = append(joined.Members, list.Items())
		joined.Elements.Places = append(joined.Elements.Places, list.Items())
	}
	return joined
}

func (s Shape) union(other Shape) Shape {
	merged := Shape{Places: distinct(s.Places, other.Places), Members: distinct(s.Members, other.Members)}
	switch {
	case s.Elements == nil:
		merged.Elements = other.Elements
	case other.Elements == nil:
		merged.Elements = s.Elements
	default:
		merged.Elements = new(s.Elements.union(*other.Elements))
	}
	return merged
}

func distinct(known, more []Place) []Place {
	all := slices.Clip(known)
	for _, place := range more {
		if !slices.ContainsFunc(known, func(p Place) bool { return p.Local == place.Local && p.String() == place.String() }) {
			all = append(all, place)
		}
	}
	return all
}

// Type returns the type that all of the shape's places have, or kube.Any.
func (s Shape) Type() kube.Type {
	if len(s.Places) == 0 {
		if s.Elements != nil {
			return kube.List
		}
		return kube.Any
	}
	first := s.Places[0].Schema.Type
	if slices.ContainsFunc(s.Places, func(p Place) bool { return p.Schema.Type != first }) {
		return kube.Any
	}
	return first
}

var (
	text     = &kube.Schema{Type: kube.String}
	texts    = &kube.Schema{Type: kube.List, Elem: text}
	anything = &kube.Schema{Type: kube.Any}
)

func record(fields map[string]*kube.Schema, required ...string) *kube.Schema {
	return &kube.Schema{Type: kube.Object, Fields: fields, Required: required}
}

var (
	kindName     = record(map[string]*kube.Schema{"group": text, "version": text, "kind": text}, "group", "version", "kind")
	resourceName = record(map[string]*kube.Schema{"group": text, "version": text, "resource": text}, "group", "version", "resource")
)

// Request is the place of `request`, with the fields that a policy is given.
var Request = Place{Root: ir.VarRequest, Schema: record(map[string]*kube.Schema{
	"kind": kindName, "requestKind": kindName, "resource": resourceName, "requestResource": resourceName,
	"subResource": text, "requestSubResource": text, "name": text, "namespace": text, "operation": text,
	"dryRun": {Type: kube.Bool}, "options": anything,
	"userInfo": record(map[string]*kube.Schema{
		"username": text, "uid": text, "groups": texts, "extra": {Type: kube.Map, Elem: texts},
	}, "username", "groups"),
}, "kind", "requestKind", "resource", "requestResource", "name", "namespace", "operation", "dryRun", "options", "userInfo")}
