package summary

import (
	"fmt"
	"math"
	"slices"

	"github.com/nestling/nestling/internal/geometry"
)

const (
	shownModes = 20
	// Modes that are this many standard deviations apart in a parameter plainly differ in it.
	plainSeparation = 3
)

// StrongestModes are those that a table shows. The sentence says what is left out, if anything is.
func (s Summary) StrongestModes() (modes []Mode, omitted string) {
	if len(s.Modes) <= shownModes {
		return s.Modes, ""
	}
	var share Number
	for _, mode := range s.Modes[shownModes:] {
		share += mode.Probability
	}
	return s.Modes[:shownModes], fmt.Sprintf("and %d more, with a share of %s.", len(s.Modes)-shownModes, percent(share))
}

// SeparatingOrder lists every parameter's position, and says how many of them separate the strongest
// modes. Those come first, led by a few with which no two modes read as one point.
func (s Summary) SeparatingOrder() (order []int, separating int) {
	pairs := s.modePairs()
	for alike := slices.Clone(pairs); len(alike) > 0; {
		order, alike = addSeparating(order, alike, pairs, len(s.Parameters))
	}
	leading, separated := len(order), make([]int, len(s.Parameters))
	for j := range separated {
		if separated[j] = countSeparated(pairs, j); separated[j] > 0 {
			separating++
		}
		if !slices.Contains(order[:leading], j) {
			order = append(order, j)
		}
	}
	slices.SortStableFunc(order[leading:], func(a, b int) int { return separated[b] - separated[a] })
	return order, separating
}

func (s Summary) modePairs() (pairs []modePair) {
	for i, mode := range s.Modes[:min(len(s.Modes), shownModes)] {
		for _, earlier := range s.Modes[:i] {
			if by := differences(earlier.Parameters, mode.Parameters); slices.Contains(by, true) {
				pairs = append(pairs, by)
			}
		}
	}
	return pairs
}

func countSeparated(pairs []modePair, column int) (n int) {
	for _, p := range pairs {
		if p.separatedBy(column) {
			n++
		}
	}
	return n
}

// modePair says of each parameter whether it separates two modes.
type modePair []bool

// differences marks the parameters in which two modes plainly differ, or if there
// are none, those in which they differ most. A difference in width counts too.
func differences(a, b []Parameter) []bool {
	separations, widest := make([]float64, min(len(a), len(b))), 0.0
	for j := range separations {
		p, q := a[j], b[j]
		distance := float64(p.Mean - q.Mean)
		if p.Period > 0 {
			distance = geometry.Shortest(distance, float64(p.Period))
		}
		if x := math.Hypot(distance, float64(p.SD-q.SD)) / math.Hypot(float64(p.SD), float64(q.SD)); x > 0 {
			separations[j], widest = x, max(widest, x)
		}
	}
	by := make([]bool, len(separations))
	for j, x := range separations {
		by[j] = x > 0 && x >= min(plainSeparation, 0.7*widest)
	}
	return by
}

// addSeparating adds the column that separates most of the pairs that still look
// alike, or at a tie most of all pairs, and returns the pairs that it leaves alike.
func addSeparating(chosen []int, alike, all []modePair, columns int) ([]int, []modePair) {
	best, most := 0, -1
	for j := range columns {
		if score := countSeparated(alike, j)*(len(all)+1) + countSeparated(all, j); score > most && !slices.Contains(chosen, j) {
			best, most = j, score
		}
	}
	return append(chosen, best), slices.DeleteFunc(alike, func(p modePair) bool { return p.separatedBy(best) })
}

func (p modePair) separatedBy(column int) bool { return column < len(p) && p[column] }
