package spec

import (
	"reflect"
	"slices"
	"strings"

	"admitc.dev/admitc/compiler/diag"
	"admitc.dev/admitc/compiler/document"
)

// addEnvironments decodes each Environment over those that it extends, so that
// every setting keeps the position at which it was written.
func (l *loader) addEnvironments(documents []Document) {
	for _, d := range documents {
		var environment Environment
		ancestors, sound := l.ancestors(d, documents)
		for _, ancestor := range slices.Backward(ancestors) {
			sound = ancestor.decodeOver(&environment).isWhole() && sound // its errors are reported under its own name
			environment.Ancestors = append(environment.Ancestors, ancestor.Name().Value)
		}
		result := d.decodeOver(&environment)
		l.problems = append(l.problems, result.problems...)
		if !l.declared.Add(d, &l.problems) {
			continue
		}
		if !sound || result.problems.HasErrors() {
			l.set.Broken = append(l.set.Broken, Ref{d.Kind, d.Name().Value})
		}
		if sound && result.isWhole() {
			l.set.Environments = append(l.set.Environments, environment)
		}
	}
}

// ancestors returns the Environments that one extends, the nearest first.
func (l *loader) ancestors(d Document, all []Document) (found []Document, sound bool) {
	names := make([]string, len(all))
	for i, other := range all {
		names[i] = other.Name().Value
	}
	chain := []string{d.Name().Value}
	for child := d; ; {
		if document.Text(child.Node, "spec", "extends") == "" {
			return found, true
		}
		parent := child.Text(document.Field(child.Node, "spec", "extends"))
		index := slices.Index(names, parent.Value)
		switch {
		case index < 0 && !l.set.IsBroken("Environment", parent.Value):
			l.problems.Errorf(diag.Spec, parent.Pos, "there is no Environment %q%s", parent.Value, diag.DidYouMean(parent.Value, names))
		case parent.Value == chain[0]:
			l.problems.Errorf(diag.Spec, parent.Pos, "extends forms a cycle: %s → %s", strings.Join(chain, " → "), parent.Value).Names = chain
		}
		if index < 0 || slices.Contains(chain, parent.Value) {
			return found, false
		}
		child = all[index]
		found, chain = append(found, child), append(chain, parent.Value)
	}
}

// Is reports whether the Environment has that name, or extends the one that has.
func (e *Environment) Is(name string) bool {
	return e.Name.Value == name || slices.Contains(e.Ancestors, name)
}

// inherited reports whether a struct already has a value for a key.
func inherited(target reflect.Value, fields []field, key string) bool {
	index := slices.IndexFunc(fields, func(f field) bool { return f.key == key })
	return !target.FieldByIndex(fields[index].index).IsZero()
}

// over merges maps by key, at any depth. Any other value replaces the base.
func (v Value) over(base Value) Value {
	if v.Map == nil || base.Map == nil {
		return v
	}
	merged := slices.Clone(base.Map)
	for _, entry := range v.Map {
		if index := slices.IndexFunc(merged, func(e Entry) bool { return e.Key.Value == entry.Key.Value }); index >= 0 {
			merged[index] = Entry{entry.Key, entry.Value.over(merged[index].Value)}
		} else {
			merged = append(merged, entry)
		}
	}
	v.Map = merged
	return v
}
