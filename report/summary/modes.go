package summary

import (
	"fmt"
	"math"
	"slices"

	"github.com/nestling/nestling/internal/geometry"
)

const (
	shownModes = 20
	// modeColumns is how many parameters are shown of every mode.
	modeColumns = 4
	// Modes that are this many standard deviations apart in a parameter plainly differ in it.
	plainSeparation = 3
)

// ModeRows has the strongest modes, with enough parameters that no two read as
// one point. The first few are the same for all. A mode has further ones if those do
// not tell it from an earlier mode. The sentences say what is left out.
func (s Summary) ModeRows() (modes []Mode, omitted []string) {
	modes = slices.Clone(s.Modes[:min(len(s.Modes), shownModes)])
	pairs := s.modePairs()
	var shared []int
	alike := slices.Clone(pairs)
	for len(shared) < min(len(s.Parameters), modeColumns) {
		shared, alike = addSeparating(shared, alike, pairs, len(s.Parameters))
	}
	for i, mode := range modes {
		columns := slices.Clone(shared)
		own := slices.DeleteFunc(slices.Clone(alike), func(p modePair) bool { return p.later != i })
		for len(own) > 0 {
			columns, own = addSeparating(columns, own, pairs, len(s.Parameters))
		}
		modes[i].Parameters = []Parameter{}
		for _, j := range columns {
			if j < len(mode.Parameters) {
				modes[i].Parameters = append(modes[i].Parameters, mode.Parameters[j])
			}
		}
	}
	if rest := s.Modes[len(modes):]; len(rest) > 0 {
		var share Number
		for _, mode := range rest {
			share += mode.Probability
		}
		omitted = append(omitted, fmt.Sprintf("and %d more, with a share of %s.", len(rest), percent(share)))
	}
	if len(modes) > 1 && len(shared) < len(s.Parameters) {
		omitted = append(omitted, fmt.Sprintf("Not all %d parameters are shown; those that separate the modes come first.", len(s.Parameters)))
	}
	if omitted != nil {
		omitted = append(omitted, "result.json has every parameter of every mode.")
	}
	return modes, omitted
}

// SeparatingOrder lists every parameter's position, first those that separate the most pairs of ModeRows.
func (s Summary) SeparatingOrder() []int {
	order, separated := make([]int, len(s.Parameters)), make([]int, len(s.Parameters))
	pairs := s.modePairs()
	for j := range order {
		order[j], separated[j] = j, countSeparated(pairs, j)
	}
	slices.SortStableFunc(order, func(a, b int) int { return separated[b] - separated[a] })
	return order
}

func (s Summary) modePairs() (pairs []modePair) {
	for i, mode := range s.Modes[:min(len(s.Modes), shownModes)] {
		for _, earlier := range s.Modes[:i] {
			if by := separating(earlier.Parameters, mode.Parameters); slices.Contains(by, true) {
				pairs = append(pairs, modePair{i, by})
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

// modePair is a mode and an earlier one.
type modePair struct {
	later int
	by    []bool // Whether each parameter separates them.
}

// separating marks the parameters in which two modes plainly differ, or if there
// are none, those in which they differ most. A difference in width counts too.
func separating(a, b []Parameter) []bool {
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

func (p modePair) separatedBy(column int) bool { return column < len(p.by) && p.by[column] }
