package prove

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"admitc.dev/admitc/compiler/diag"
	"admitc.dev/admitc/compiler/runtime/ir"
)

// graph holds which mutation must run before which.
type graph struct {
	mutations []*mutation
	// edges has, by a mutation's id, the first cause found for each that follows it.
	edges []map[int]cause
}

// cause is the reason for an edge. It is put into words only if the edge stays.
type cause struct {
	format string
	at     ir.Path
}

func newGraph(mutations []*mutation) graph {
	return graph{mutations: mutations, edges: make([]map[int]cause, len(mutations))}
}

// add reports whether the edge is new.
func (g *graph) add(before, after *mutation, why cause) bool {
	if _, known := g.edges[before.id][after.id]; known {
		return false
	}
	if g.edges[before.id] == nil {
		g.edges[before.id] = map[int]cause{}
	}
	g.edges[before.id][after.id] = why
	return true
}

func (g *graph) remove(before, after *mutation) { delete(g.edges[before.id], after.id) }

// reachable returns the ids of the mutations that must follow m.
func (g *graph) reachable(m *mutation) map[int]bool {
	seen := map[int]bool{}
	for queue := []int{m.id}; len(queue) > 0; queue = queue[1:] {
		for id := range g.edges[queue[0]] {
			if !seen[id] {
				seen[id], queue = true, append(queue, id)
			}
		}
	}
	return seen
}

// order sorts topologically, smallest ready name first. A chain, if given, keeps
// its own order, even at the cost of some edges.
func (g *graph) order(chain []*mutation) []*mutation {
	waiting := make([]int, len(g.mutations))
	for _, edges := range g.edges {
		for id := range edges {
			waiting[id]++
		}
	}
	rest := slices.Clone(g.mutations)
	order := make([]*mutation, 0, len(rest))
	for len(rest) > 0 {
		i := slices.IndexFunc(rest, func(m *mutation) bool { return waiting[m.id] == 0 && slices.Index(chain, m) <= 0 })
		if i < 0 && len(chain) > 0 {
			i = slices.Index(rest, chain[0])
		}
		i = max(i, 0)
		next := rest[i]
		copy(rest[1:], rest[:i])
		order, rest = append(order, next), rest[1:]
		if len(chain) > 0 && chain[0] == next {
			chain = chain[1:]
		}
		for id := range g.edges[next.id] {
			waiting[id]--
		}
	}
	return order
}

// components numbers the mutations so that those on a common cycle get the same
// number. It is Tarjan's algorithm.
func (g *graph) components() []int {
	const open = -1
	component, visited := make([]int, len(g.edges)), make([]int, len(g.edges))
	var stack []int
	clock := 0
	var visit func(id int) int
	visit = func(id int) int {
		clock++
		visited[id], component[id] = clock, open
		low, height := clock, len(stack)
		stack = append(stack, id)
		for next := range g.edges[id] {
			if visited[next] == 0 {
				low = min(low, visit(next))
			} else if component[next] == open {
				low = min(low, visited[next])
			}
		}
		if low == visited[id] {
			first := slices.Min(stack[height:])
			for _, member := range stack[height:] {
				component[member] = first
			}
			stack = stack[:height]
		}
		return low
	}
	for id := range g.edges {
		if visited[id] == 0 {
			visit(id)
		}
	}
	return component
}

// explain lists the edges in the order in which their mutations run.
func (g *graph) explain(order []*mutation) []Edge {
	rank := make([]int, len(order))
	for i, m := range order {
		rank[m.id] = i
	}
	var edges []Edge
	for _, before := range order {
		byRank := func(a, b int) int { return cmp.Compare(rank[a], rank[b]) }
		for _, id := range slices.SortedFunc(maps.Keys(g.edges[before.id]), byRank) {
			why, after := g.edges[before.id][id], g.mutations[id].Name
			edges = append(edges, Edge{Before: before.Name, After: after, Reason: fmt.Sprintf(why.format, before.Name, after, why.at)})
		}
	}
	return edges
}

// orderByAfter adds the edges that the specs ask for, and reports whether they can all hold.
func (p *prover) orderByAfter() bool {
	for _, m := range p.mutations {
		for _, name := range m.After {
			if earlier := p.mutationNamed(name.Value); earlier != nil {
				p.graph.add(earlier, m, cause{format: "%[2]s has after: [%[1]s]"})
			}
		}
	}
	component := p.graph.components()
	for _, m := range p.mutations {
		if component[m.id] == m.id {
			p.refuseAfterCycle(m, component)
		}
	}
	for _, m := range p.graph.order(nil) {
		for id := range p.graph.edges[m.id] {
			follows := &p.mutations[id].follows
			follows.Or(follows, &m.follows).SetBit(follows, m.id, 1)
		}
	}
	return !p.diagnostics.HasErrors()
}

func (p *prover) refuseAfterCycle(first *mutation, component []int) {
	for _, name := range first.After {
		if earlier := p.mutationNamed(name.Value); earlier != nil && component[earlier.id] == first.id {
			names := namesOf(filter(p.mutations, func(m *mutation) bool { return component[m.id] == first.id }))
			d := p.diagnostics.Errorf(diag.Spec, name.Pos, "after goes round in a circle through %s", listOf(names))
			d.Names, d.Fix = names, "take one of these names out of its after"
			return
		}
	}
}

func (p *prover) mutationNamed(name string) *mutation {
	if i, found := slices.BinarySearchFunc(p.mutations, name, func(m *mutation, name string) int { return cmp.Compare(m.Name, name) }); found {
		return p.mutations[i]
	}
	return nil
}

func namesOf(mutations []*mutation) []string {
	names := make([]string, len(mutations))
	for i, m := range mutations {
		names[i] = m.Name
	}
	return names
}
