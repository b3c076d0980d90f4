package model

import (
	"fmt"
	"slices"
	"sort"
	"strings"

	"admitc.dev/admitc/compiler/effects"
	"admitc.dev/admitc/compiler/internal/lists"
	"admitc.dev/admitc/compiler/internal/prove/condition"
	"admitc.dev/admitc/compiler/runtime/ir"
)

// region bounds one text, such as the namespace or an item's image, wherever a step acts
// and after it has. Steps whose regions on one subject do not meet never act on one item,
// so an index of regions spares comparing them.
type region struct {
	subject string
	bounds  []condition.Bound
	// ofItem is set where the text is in the item that the step acts on.
	ofItem bool
	// tested is how many of the first bounds hold before the step acts. The others are what it writes.
	tested int
}

func globRegion(subject string, globs []ir.Glob) (r region) {
	for _, glob := range globs {
		text, anyPrefix, anySuffix := glob.Split()
		if anyPrefix {
			return region{}
		}
		r.subject, r.bounds = subject, append(r.bounds, condition.Bound{Text: text, IsPrefix: anySuffix})
	}
	return r
}

// matchRegions come from the parts of the match that disjoint goes by.
func (s *Step) matchRegions() []region {
	regions := []region{globRegion("names", s.Rule.Match.Names)}
	if s.KindScope().HasNamespace(s.Rule.Match) {
		regions = append(regions, globRegion("namespaces", s.Rule.Match.Namespaces))
	}
	for _, f := range s.Rule.labels {
		if f.Root != ir.VarObject || s.judgesNewObject() && !s.Pass.Writes.Overlaps(f.Path) {
			regions = append(regions, region{subject: f.Subject, bounds: f.Bounds})
		}
	}
	return lists.Filter(regions, func(r region) bool { return r.bounds != nil })
}

// itemRegion takes in what the step writes to the text.
func (s *Step) itemRegion(f condition.Fact) (region, bool) {
	split, ok := s.splitOn(f)
	if !ok || !f.Local || f.Bounds == nil {
		return region{}, false
	}
	r := region{subject: fmt.Sprint(len(s.Each), f.Subject), bounds: slices.Clone(f.Bounds), ofItem: true, tested: len(f.Bounds)}
	outcomes, known := split.Outcomes(s)
	for _, outcome := range outcomes {
		r.bounds, known = append(r.bounds, outcome[0].Bounds...), known && outcome[0].Bounds != nil
	}
	return r, known
}

func (in *pass) indexRegions() {
	places, bounded := map[string]ir.Path{}, map[string]map[*Rule]bool{}
	for _, s := range in.Steps {
		s.regions = s.matchRegions()
		for _, f := range s.Facts {
			if r, ok := s.itemRegion(f); ok {
				if bounded[r.subject] == nil {
					places[r.subject], bounded[r.subject] = effects.AnyItems(f.Path), map[*Rule]bool{}
				}
				s.regions, bounded[r.subject][s.Rule] = append(s.regions, r), true
			}
		}
	}
	// A text bounds nothing if a step may move it from one region to another, unless that step can run first.
	unbounded := map[string]bool{}
	for subject, path := range places {
		unbounded[subject] = !lists.All(in.WritesAt(path), func(w *Write) bool {
			return w.Step.regionOn(subject) != nil || len(w.Step.Owner().After) == 0 && !bounded[subject][w.Step.Rule]
		}) || in.hasChain(subject)
	}
	sharing := map[[2]string]int{}
	for _, s := range in.Steps {
		// Steps that only give one place its stored value do the same, so each gets a region to itself.
		if len(s.AllWrites) == 1 && s.Edits[0].Op == ir.Restore && len(s.Each) > 0 {
			subject := fmt.Sprint("restored ", len(s.Each), s.AllWrites[0].Path)
			s.regions = append(s.regions, region{subject: subject, bounds: []condition.Bound{{Text: fmt.Sprint(s.ID)}}, ofItem: true})
		}
		s.regions = lists.Filter(s.regions, func(r region) bool { return !unbounded[r.subject] })
		for _, r := range s.regions {
			sharing[r.key()]++
		}
	}
	for _, s := range in.Steps {
		// A step's writes are filed under its most telling region.
		slices.SortStableFunc(s.regions, func(a, b region) int { return sharing[a.key()] - sharing[b.key()] })
		for _, w := range s.AllWrites {
			in.Writes.At(w.Path).file(w)
		}
	}
	for _, entry := range in.Writes.Overlapping(nil) {
		for _, filed := range entry.Value.bySubject {
			slices.SortFunc(filed, byText)
		}
		entry.Value.isFiled = true
	}
}

// hasChain reports whether a step may write a text on which another acts, and so hand an item on.
func (in *pass) hasChain(subject string) bool {
	var tested []filedWrite
	steps := lists.Filter(in.Steps, func(s *Step) bool { return s.regionOn(subject) != nil })
	for _, s := range steps {
		r := s.regionOn(subject)
		for _, b := range r.bounds[:r.tested] {
			tested = append(tested, filedWrite{b, s.AllWrites[0]})
		}
	}
	slices.SortFunc(tested, byText)
	return slices.ContainsFunc(steps, func(s *Step) bool {
		r := s.regionOn(subject)
		return slices.ContainsFunc(r.bounds[r.tested:], func(written condition.Bound) bool {
			return slices.ContainsFunc(appendMeeting(written, nil, tested), func(w *Write) bool { return !w.Step.IsTwinOf(s) })
		})
	})
}

func byText(a, b filedWrite) int { return strings.Compare(a.Text, b.Text) }

func (r region) key() [2]string { return [2]string{r.subject, r.bounds[0].Text} }

func (s *Step) regionOn(subject string) *region {
	if i := slices.IndexFunc(s.regions, func(r region) bool { return r.subject == subject }); i >= 0 {
		return &s.regions[i]
	}
	return nil
}

// writers are the writes to one path.
type writers struct {
	all []*Write
	// Once isFiled, each is in bySubject, in the order of the texts, or else in unbounded.
	isFiled   bool
	bySubject map[string][]filedWrite
	unbounded []*Write
}

type filedWrite struct {
	condition.Bound
	write *Write
}

func (ws *writers) file(w *Write) {
	// A region in an item says nothing about a write that creates or replaces the item.
	regions := lists.Filter(w.Step.regions, func(r region) bool { return !r.ofItem || len(w.Path) > len(w.Step.Each) || w.Verb == effects.Removes })
	if len(regions) == 0 {
		ws.unbounded = append(ws.unbounded, w)
		return
	}
	if ws.bySubject == nil {
		ws.bySubject = map[string][]filedWrite{}
	}
	for _, b := range regions[0].bounds {
		ws.bySubject[regions[0].subject] = append(ws.bySubject[regions[0].subject], filedWrite{b, w})
	}
}

func (ws *writers) appendMeeting(found []*Write, s *Step, ofItem bool) []*Write {
	if !ws.isFiled {
		return append(found, ws.all...)
	}
	found = append(found, ws.unbounded...)
	for subject, filed := range ws.bySubject {
		bounds := []condition.Bound{{IsPrefix: true}}
		if r := s.regionOn(subject); r != nil && (ofItem || !r.ofItem) {
			bounds = r.bounds
		}
		for _, b := range bounds {
			found = appendMeeting(b, found, filed)
		}
	}
	return found
}

// appendMeeting finds the prefixes of the bound's text, and the texts that fit the bound.
func appendMeeting(b condition.Bound, found []*Write, filed []filedWrite) []*Write {
	for end := range len(b.Text) + 1 {
		text, isWhole := b.Text[:end], end == len(b.Text)
		filed = filed[sort.Search(len(filed), func(i int) bool { return filed[i].Text >= text }):]
		for _, other := range filed {
			if other.Text != text && (!isWhole || !b.IsPrefix || !strings.HasPrefix(other.Text, text)) {
				break
			}
			if isWhole || other.IsPrefix {
				found = append(found, other.write)
			}
		}
	}
	return found
}

// WritesAt returns all the writes that overlap the path.
func (in *pass) WritesAt(path ir.Path) (found []*Write) {
	for _, entry := range in.Writes.Overlapping(path) {
		found = append(found, entry.Value.all...)
	}
	return inOrder(found)
}

// Meeting returns the writes that overlap the path in a request that runs the step.
// With ofItem, only the path inside the item on which the step acts is meant.
func (s *Step) Meeting(path ir.Path, ofItem bool) (found []*Write) {
	for _, entry := range s.Pass.Writes.Overlapping(path) {
		found = entry.Value.appendMeeting(found, s, ofItem)
	}
	return slices.DeleteFunc(inOrder(found), func(w *Write) bool { return Disjoint(w.Step, s) })
}

// Meeting returns the writes that may touch what this one does, itself among them.
func (w *Write) Meeting() []*Write { return w.Step.Meeting(w.Path, true) }

func inOrder(writes []*Write) []*Write {
	slices.SortFunc(writes, func(a, b *Write) int { return a.id - b.id })
	return slices.Compact(writes)
}
