package enumerate

import (
	"crypto/sha256"
	"iter"
	"slices"
	"strings"

	"admitc.dev/admitc/compiler/internal/lists"
	"admitc.dev/admitc/compiler/internal/prove/model"
	"admitc.dev/admitc/compiler/internal/prove/sample"
	"admitc.dev/admitc/compiler/runtime/ir"
)

// OrderSearch puts the same requests to several orders of the same steps.
type OrderSearch struct {
	Judge *Judge
	// Whole, if set, runs all the steps of the same mutations, and must find a fault too.
	Whole      *Judge
	Candidates []*Candidate
	Trials     int
	// UntilDivergence ends the contest as soon as two orders disagree.
	UntilDivergence bool
}

type Candidate struct {
	Order []*model.Mutation
	// Fault puts the order out of the contest.
	Fault *Fault
	// history sums up all that the order has given so far.
	history [sha256.Size]byte
}

func NewOrderSearch(steps []*model.Step, orders [][]*model.Mutation) *OrderSearch {
	c := &OrderSearch{Judge: NewJudge(steps)}
	for _, order := range orders {
		c.Candidates = append(c.Candidates, &Candidate{Order: order})
	}
	return c
}

func (c *OrderSearch) Survivors() []*Candidate {
	return lists.Filter(c.Candidates, func(e *Candidate) bool { return e.Fault == nil })
}

// Run reports whether it came to an end within the budget. It is told how many requests there are at least, so
// that it can give up early: an order that fails nearly always does so on one of the smallest.
func (c *OrderSearch) Run(requests iter.Seq[*Request], least, budget int) bool {
	const smallest = 300
	var last *Request
	alive, cases, runs := c.Survivors(), 0, 0
	if c.Trials+least > budget {
		return false
	}
	for r := range requests {
		if len(alive) == 0 || c.UntilDivergence && c.FirstDivergent() != nil {
			break
		}
		if runs++; r != last { // a case comes again for each result that is supposed
			cases, last = cases+1, r
		}
		if c.Trials += len(alive); c.Trials > budget || cases > smallest && c.Trials+(least-cases)*runs/cases*len(alive) > budget {
			return false
		}
		for _, e := range alive {
			var result sample.Object
			if result, e.Fault = c.Try(e.Order, r); e.Fault == nil && len(alive) > 1 {
				e.history = sha256.Sum256(append(e.history[:], c.Judge.Fingerprint(result)...))
			}
		}
		alive = slices.DeleteFunc(alive, func(e *Candidate) bool { return e.Fault != nil })
	}
	return true
}

func (c *OrderSearch) Try(order []*model.Mutation, r *Request) (sample.Object, *Fault) {
	result, f := c.Judge.try(order, r)
	if f != nil && c.Whole != nil {
		if _, confirmed := c.Whole.try(order, r); confirmed == nil {
			return nil, nil
		}
	}
	return result, f
}

// FirstDivergent returns a survivor that does not agree with the first.
func (c *OrderSearch) FirstDivergent() *Candidate {
	survivors := c.Survivors()
	for _, e := range survivors {
		if e.history != survivors[0].history {
			return e
		}
	}
	return nil
}

// Fingerprint is equal for results that differ only in where appended items stand.
func (j *Judge) Fingerprint(result sample.Object) string {
	if result == nil {
		return "denied"
	}
	if len(j.appended) > 0 {
		result = ir.Clone(result)
		for _, list := range j.appended {
			sortItems(result, list)
		}
	}
	return sample.Show(result)
}

func sortItems(value any, list ir.Path) {
	fields, _ := value.(sample.Object)
	items, _ := value.([]any)
	switch {
	case len(list) == 0:
		slices.SortFunc(items, func(a, b any) int { return strings.Compare(sample.Show(a), sample.Show(b)) })
	case list[0].Items == nil:
		sortItems(fields[list[0].Field], list[1:])
	default:
		for _, item := range items {
			sortItems(item, list[1:])
		}
	}
}
