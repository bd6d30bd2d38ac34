// Package sparse factorizes symmetric matrices most of whose entries are zero, as L D Lᵀ with a unit lower triangle L.
package sparse

import (
	"slices"
)

// Pattern says which entries of L, below its diagonal, may be nonzero. Rows and columns count in the order of elimination.
// A matrix with the pattern is a slice with one value for each of Rows.
type Pattern struct {
	// Order lists the graph's vertices as they are eliminated.
	Order []int
	// Column c has the entries from Starts[c] up to Starts[c+1], in rising rows.
	Starts, Rows []int
}

// NewPattern takes each vertex's neighbors, in rising order. It always eliminates a vertex
// with the fewest, which leaves chains, trees and blocks as sparse as they were.
func NewPattern(neighbors [][]int) Pattern {
	n := len(neighbors)
	p, left, places := Pattern{Starts: []int{0}}, slices.Clone(neighbors), slices.Repeat([]int{-1}, n)
	for complete := false; len(p.Order) < n; {
		next := -1
		for v, own := range left {
			if places[v] < 0 && (next < 0 || !complete && len(own) < len(left[next])) {
				next = v
			}
		}
		places[next], p.Order = len(p.Order), append(p.Order, next)
		later := slices.DeleteFunc(slices.Clone(left[next]), func(v int) bool { return places[v] >= 0 })
		p.Rows = append(p.Rows, later...)
		p.Starts = append(p.Starts, len(p.Rows))
		// Once all that are left are linked, no link can be added.
		complete = len(later) == n-len(p.Order)
		for i := 0; !complete && i < len(later); i++ {
			joined := slices.Compact(slices.Sorted(slices.Values(slices.Concat(left[later[i]], later))))
			left[later[i]] = slices.DeleteFunc(joined, func(v int) bool { return v == later[i] || v == next })
		}
	}
	for at, v := range p.Rows {
		p.Rows[at] = places[v]
	}
	for c := range n {
		slices.Sort(p.Rows[p.Starts[c]:p.Starts[c+1]])
	}
	return p
}

// Colors gives the vertices numbers from zero, so that no two of one color are neighbors or share a neighbor.
// One difference of gradients then measures the Hessian's columns for a whole color (Curtis, Powell and Reid 1974).
func Colors(neighbors [][]int) []int {
	colors := make([]int, len(neighbors))
	takenFor := slices.Repeat([]int{-1}, len(neighbors)) // By color, the last vertex that could not have it.
	for v, own := range neighbors {
		if len(own) == len(neighbors)-1 { // Every two share this neighbor.
			for u := range colors {
				colors[u] = u
			}
			break
		}
		for _, u := range own {
			for _, w := range append(slices.Clip(neighbors[u]), u) {
				if w < v {
					takenFor[colors[w]] = v
				}
			}
		}
		colors[v] = slices.IndexFunc(takenFor, func(last int) bool { return last != v })
	}
	return colors
}
