package eval

import "admitc.dev/admitc/compiler/runtime/ir"

// projection is the parts of a value that a rule reads. An empty one keeps only that the value is there.
type projection struct {
	whole  bool
	fields map[string]*projection
	items  *projection
}

func newProjection(source ir.Source) *projection {
	root := &projection{}
	for _, path := range source.Fields {
		root.at(path).whole = true
	}
	for _, path := range source.Tested {
		root.at(path)
	}
	return root
}

func (p *projection) at(path ir.Path) *projection {
	for _, segment := range path {
		if segment.Items != nil {
			if p.items == nil {
				p.items = &projection{}
			}
			p = p.items
			continue
		}
		if p.fields == nil {
			p.fields = map[string]*projection{}
		}
		if p.fields[segment.Field] == nil {
			p.fields[segment.Field] = &projection{}
		}
		p = p.fields[segment.Field]
	}
	return p
}

// of returns a copy of those parts.
func (p *projection) of(value any) any {
	if p.whole {
		return ir.Clone(value)
	}
	switch value := value.(type) {
	case map[string]any:
		kept := make(map[string]any, len(p.fields))
		for name, part := range p.fields {
			if field, present := value[name]; present {
				kept[name] = part.of(field)
			}
		}
		return kept
	case []any:
		kept := []any{}
		for i := 0; p.items != nil && i < len(value); i++ {
			kept = append(kept, p.items.of(value[i]))
		}
		return kept
	}
	return value
}
