package model

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"admitc.dev/admitc/compiler/runtime/ir"
)

// Graph holds which mutation must run before which.
type Graph struct {
	mutations []*Mutation
	// edges has, by a mutation's id, the first cause found for each that follows it.
	edges []map[int]Cause
	// reached remembers what reachable has found since the last change.
	reached map[int]map[int]bool
}

// Cause is the reason for an edge. It is put into words only if the edge stays.
type Cause struct {
	Format string
	At     ir.Path
}

// NewGraph starts with the edges that the specs ask for.
func NewGraph(m *Model) *Graph {
	g := &Graph{mutations: m.Mutations, edges: make([]map[int]Cause, len(m.Mutations)), reached: map[int]map[int]bool{}}
	for _, later := range m.Mutations {
		for _, name := range later.After {
			if earlier := m.MutationNamed(name.Value); earlier != nil {
				g.Add(earlier, later, Cause{Format: "%[2]s has after: [%[1]s]"})
			}
		}
	}
	return g
}

// Add reports whether the edge is new.
func (g *Graph) Add(before, after *Mutation, why Cause) bool {
	if _, known := g.edges[before.ID][after.ID]; known {
		return false
	}
	if g.edges[before.ID] == nil {
		g.edges[before.ID] = map[int]Cause{}
	}
	g.edges[before.ID][after.ID] = why
	clear(g.reached)
	return true
}

func (g *Graph) Remove(before, after *Mutation) {
	delete(g.edges[before.ID], after.ID)
	clear(g.reached)
}

// Leads reports whether a chain of edges puts one mutation before the other.
func (g *Graph) Leads(before, after *Mutation) bool { return g.reachable(before)[after.ID] }
func (g *Graph) Allows(order []*Mutation) bool {
	for i := 1; i < len(order); i++ {
		ahead := g.reachable(order[i])
		if slices.ContainsFunc(order[:i], func(earlier *Mutation) bool { return ahead[earlier.ID] }) {
			return false
		}
	}
	return true
}

// reachable returns the ids of the mutations that must follow m.
func (g *Graph) reachable(m *Mutation) map[int]bool {
	if seen := g.reached[m.ID]; seen != nil {
		return seen
	}
	seen := map[int]bool{}
	g.reached[m.ID] = seen
	for queue := []int{m.ID}; len(queue) > 0; queue = queue[1:] {
		for id := range g.edges[queue[0]] {
			if !seen[id] {
				seen[id], queue = true, append(queue, id)
			}
		}
	}
	return seen
}

// Sorted sorts topologically, smallest ready name first. A chain, if given, keeps
// its own order, even at the cost of some edges.
func (g *Graph) Sorted(chain []*Mutation) []*Mutation {
	waiting := make([]int, len(g.mutations))
	for _, edges := range g.edges {
		for id := range edges {
			waiting[id]++
		}
	}
	rest := slices.Clone(g.mutations)
	order := make([]*Mutation, 0, len(rest))
	for len(rest) > 0 {
		i := slices.IndexFunc(rest, func(m *Mutation) bool { return waiting[m.ID] == 0 && slices.Index(chain, m) <= 0 })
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
		for id := range g.edges[next.ID] {
			waiting[id]--
		}
	}
	return order
}

// Components numbers the mutations so that those on a common cycle get the same
// number. It is Tarjan's algorithm.
func (g *Graph) Components() []int {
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

// Explain lists the edges in the order in which their mutations run.
func (g *Graph) Explain(order []*Mutation) []Edge {
	rank := make([]int, len(order))
	for i, m := range order {
		rank[m.ID] = i
	}
	var edges []Edge
	for _, before := range order {
		byRank := func(a, b int) int { return cmp.Compare(rank[a], rank[b]) }
		for _, id := range slices.SortedFunc(maps.Keys(g.edges[before.ID]), byRank) {
			why, after := g.edges[before.ID][id], g.mutations[id].Name
			edges = append(edges, Edge{Before: before.Name, After: after, Reason: fmt.Sprintf(why.Format, before.Name, after, why.At)})
		}
	}
	return edges
}

// Edge says why one mutation runs before another.
type Edge struct {
	Before string `json:"before"`
	After  string `json:"after"`
	Reason string `json:"reason"`
}
