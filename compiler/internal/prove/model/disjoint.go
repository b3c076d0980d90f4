package model

import (
	"slices"
	"strings"

	"admitc.dev/admitc/compiler/internal/lists"
	"admitc.dev/admitc/compiler/internal/prove/condition"
	"admitc.dev/admitc/compiler/internal/prove/place"
	"admitc.dev/admitc/compiler/kube"
	"admitc.dev/admitc/compiler/runtime/ir"
)

// Disjoint reports whether no request runs both steps, by what no mutation can change.
func Disjoint(a, b *Step) bool {
	if a.Stored != nil && b.Stored != nil && (a.otherState == b.Stored.Source || b.otherState == a.Stored.Source) {
		return true
	}
	if a.Rule == b.Rule {
		return a != b && a.Index == b.Index && place.SameLists(a.Each, b.Each) ||
			a.Needs == ir.StoredMatches && b.Needs == ir.OnlyNewMatch || b.Needs == ir.StoredMatches && a.Needs == ir.OnlyNewMatch
	}
	return a.Rule.avoids(b.Rule) || b.Rule.avoids(a.Rule) ||
		condition.AnyContradict(a.Rule.labels, b.Rule.labels, func(f, _ condition.Fact) bool {
			return f.Root != ir.VarObject || a.judgesSameObject(b) && !a.Pass.Writes.Overlaps(f.Path)
		})
}

// Exclusive reports whether the steps never act on one item. Their facts may
// rest on what third mutations write, since those run before both.
func Exclusive(a, b *Step) bool {
	trusted := func(x, y condition.Fact) bool {
		return x.Local == y.Local && (!x.Local || place.SameLists(a.Each, b.Each)) && lists.All(slices.Concat(x.Basis, y.Basis), func(path ir.Path) bool {
			return lists.All(a.Pass.WritesAt(path), func(w *Write) bool { return w.Step.canLead(a) && w.Step.canLead(b) })
		})
	}
	return Disjoint(a, b) || condition.AnyContradict(a.certainFacts(), b.certainFacts(), trusted)
}

func (s *Step) canLead(reader *Step) bool { return s.Rule != reader.Rule && !reader.Precedes(s) }

func (s *Step) certainFacts() []condition.Fact {
	if s.judgesNewObject() {
		return slices.Concat(s.Rule.Facts, s.Facts)
	}
	return s.Facts
}

func (s *Step) judgesNewObject() bool {
	return s.Pass.Operation == ir.Create || !s.Rule.Match.OldLabelsToo && (s.Needs == ir.NewMatches || s.Needs == ir.OnlyNewMatch)
}

func (s *Step) judgesSameObject(other *Step) bool {
	return s.judgesNewObject() && other.judgesNewObject() || s.Needs == ir.StoredMatches && other.Needs == ir.StoredMatches
}

// HasNamespace reports whether what the match asks of namespaces binds all its objects.
func (ks *KindScope) HasNamespace(match ir.Match) bool {
	return !match.ClusterScopedToo || match.Scope == ir.Namespaced || ks.Kind.Scope == kube.Namespaced || ks.Name.IsNamespace()
}

// avoids reports whether the scopes, names or namespaces of r are none of other's.
func (r *Rule) avoids(other *Rule) bool {
	a, b := &r.Match, &other.Match
	if a.Scope == ir.Namespaced && b.Scope == ir.Cluster || !globsMeet(a.Names, b.Names) {
		return true
	}
	if len(a.Namespaces) == 0 || !r.KindScope.HasNamespace(*a) {
		return false
	}
	return !slices.ContainsFunc(a.Namespaces, func(glob ir.Glob) bool {
		return globsMeet([]ir.Glob{glob}, b.Namespaces) && !r.excludes(glob) && !other.excludes(glob)
	})
}

// excludes reports whether the rule leaves out all the namespaces that fit the glob.
func (r *Rule) excludes(glob ir.Glob) bool {
	return AnyGlobCovers(r.Match.ExcludeNamespaces, glob) || slices.ContainsFunc(r.Exceptions, func(e ir.Exception) bool {
		m := e.Match
		return len(e.Kinds) == 0 && !e.ItemsOnly && AnyGlobCovers(m.Namespaces, glob) && !globsMeetAny(m.ExcludeNamespaces, glob) &&
			m.Scope == "" && m.Names == nil && m.LabelSelector == nil && m.NamespaceSelector == nil && m.When == nil
	})
}

// globsMeet reports whether one name can fit both lists. An empty list takes any.
func globsMeet(as, bs []ir.Glob) bool {
	return len(as) == 0 || len(bs) == 0 || slices.ContainsFunc(as, func(a ir.Glob) bool { return globsMeetAny(bs, a) })
}

func globsMeetAny(globs []ir.Glob, a ir.Glob) bool {
	aText, aPrefix, aSuffix := a.Split()
	return slices.ContainsFunc(globs, func(b ir.Glob) bool {
		bText, bPrefix, bSuffix := b.Split()
		return a.Matches(bText) || b.Matches(aText) || aPrefix && bSuffix || aSuffix && bPrefix
	})
}

func AnyGlobCovers(globs []ir.Glob, inner ir.Glob) bool {
	// No name has a *, so one in the text stands for whatever else inner allows.
	return slices.ContainsFunc(globs, func(outer ir.Glob) bool {
		text, _, _ := outer.Split()
		return !strings.Contains(text, ir.Any) && outer.Matches(string(inner))
	})
}
