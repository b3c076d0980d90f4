package prove

import (
	"crypto/sha256"
	"iter"
	"slices"
	"strings"

	"admitc.dev/admitc/compiler/runtime/ir"
)

// contest puts the same requests to several orders of the same steps.
type contest struct {
	judge *judge
	// whole, if set, runs all the steps of the same mutations, and must find a fault too.
	whole    *judge
	entrants []*entrant
	trials   int
	// untilDissent ends the contest as soon as two orders disagree.
	untilDissent bool
}

type entrant struct {
	order []*mutation
	// fault puts the order out of the contest.
	fault *fault
	// history sums up all that the order has given so far.
	history [sha256.Size]byte
}

func newContest(steps []*step, orders [][]*mutation) *contest {
	c := &contest{judge: newJudge(steps)}
	for _, order := range orders {
		c.entrants = append(c.entrants, &entrant{order: order})
	}
	return c
}

func (c *contest) survivors() []*entrant {
	return filter(c.entrants, func(e *entrant) bool { return e.fault == nil })
}

// leastOrders is how many orders can be expected to see all cases. CREATE weeds them out.
func (c *contest) leastOrders(operation ir.Operation) int {
	if operation == ir.Create {
		return 1
	}
	return len(c.survivors())
}

// run reports whether it came to an end within the budget.
func (c *contest) run(requests iter.Seq[*request], budget int) bool {
	alive := c.survivors()
	for r := range requests {
		if len(alive) == 0 || c.untilDissent && c.dissenter() != nil {
			break
		}
		if c.trials += len(alive); c.trials > budget {
			return false
		}
		for _, e := range alive {
			var result object
			if result, e.fault = c.try(e.order, r); e.fault == nil && len(alive) > 1 {
				e.history = sha256.Sum256(append(e.history[:], c.judge.fingerprint(result)...))
			}
		}
		alive = slices.DeleteFunc(alive, func(e *entrant) bool { return e.fault != nil })
	}
	return true
}

func (c *contest) try(order []*mutation, r *request) (object, *fault) {
	result, f := c.judge.try(order, r)
	if f != nil && c.whole != nil {
		if _, confirmed := c.whole.try(order, r); confirmed == nil {
			return nil, nil
		}
	}
	return result, f
}

// dissenter returns a survivor that does not agree with the first.
func (c *contest) dissenter() *entrant {
	survivors := c.survivors()
	for _, e := range survivors {
		if e.history != survivors[0].history {
			return e
		}
	}
	return nil
}

// fingerprint is equal for results that differ only in where appended items stand.
func (j *judge) fingerprint(result object) string {
	if result == nil {
		return "denied"
	}
	if len(j.appended) > 0 {
		result = ir.Clone(result)
		for _, list := range j.appended {
			sortItems(result, list)
		}
	}
	return show(result)
}

func sortItems(value any, list ir.Path) {
	fields, _ := value.(object)
	items, _ := value.([]any)
	switch {
	case len(list) == 0:
		slices.SortFunc(items, func(a, b any) int { return strings.Compare(show(a), show(b)) })
	case list[0].Items == nil:
		sortItems(fields[list[0].Field], list[1:])
	default:
		for _, item := range items {
			sortItems(item, list[1:])
		}
	}
}
