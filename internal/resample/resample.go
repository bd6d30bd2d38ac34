// Package resample picks subsets of samples: evenly, or by their weights.
package resample

import (
	"iter"
	"math"
	"math/rand/v2"
	"slices"
	"sort"

	"gonum.org/v1/gonum/floats"

	"github.com/nestling/nestling/internal/logspace"
)

// Indices lists the whole numbers from first up to end.
func Indices(first, end int) []int {
	indices := make([]int, max(end-first, 0))
	for i := range indices {
		indices[i] = first + i
	}
	return indices
}

// Evenly returns a new slice of at most so many of the items, evenly spaced and in order.
func Evenly[T any](items []T, most int) []T {
	kept := make([]T, min(len(items), most))
	for i := range kept {
		kept[i] = items[i*len(items)/len(kept)]
	}
	return kept
}

// EvenlyFrom is Evenly for items that are too many to hold. It goes through them twice.
func EvenlyFrom[T any](items iter.Seq[T], most int) (kept []T) {
	total, seen := 0, 0
	for range items {
		total++
	}
	count := min(total, most)
	for item := range items {
		if len(kept) < count && seen == len(kept)*total/count {
			kept = append(kept, item)
		}
		seen++
	}
	return kept
}

// At returns a new slice of the items at some positions.
func At[T any](items []T, positions []int) []T {
	picked := make([]T, len(positions))
	for k, i := range positions {
		picked[k] = items[i]
	}
	return picked
}

// Places gives the position of each item among some others, or -1.
func Places[T comparable](items, among []T) (places []int) {
	for _, item := range items {
		places = append(places, slices.Index(among, item))
	}
	return places
}

// Equal returns so many equal weights that sum to one.
func Equal(count int) []float64 { return slices.Repeat([]float64{1 / float64(count)}, count) }

// Weights turns log-weights into weights that sum to one.
func Weights(logWeights []float64) []float64 {
	logSum, weights := logspace.Sum(logWeights), make([]float64, len(logWeights))
	for i, logWeight := range logWeights {
		weights[i] = math.Exp(logWeight - logSum)
	}
	return weights
}

// Cumulative returns the running sums of weights, for Pick.
func Cumulative(weights []float64) []float64 {
	return floats.CumSum(make([]float64, len(weights)), weights)
}

// Pick returns the position that a number in [0, 1) falls on, given the running sums of weights
// that add up to one. The last position takes up any rounding.
func Pick(cumulative []float64, u float64) int {
	return sort.SearchFloat64s(cumulative[:len(cumulative)-1], u)
}

// Multinomial draws so many positions independently, by weights that sum to one.
func Multinomial(weights []float64, count int, random *rand.Rand) []int {
	cumulative, picks := Cumulative(weights), make([]int, count)
	for k := range picks {
		picks[k] = Pick(cumulative, random.Float64())
	}
	return picks
}

// Systematic draws so many positions, in order, at equal steps through weights that sum to one.
// Each comes within one of its expected count. Start, in [0, 1), is where in its step each draw lies.
func Systematic(weights []float64, count int, start float64) []int {
	cumulative, picks := Cumulative(weights), make([]int, count)
	for k := range picks {
		picks[k] = Pick(cumulative, (start+float64(k))/float64(count))
	}
	return picks
}

// Thin cuts weights that sum to one down to about so many. It keeps the heavy samples as
// they are, and resamples the light ones systematically, from a start in [0, 1). It returns
// the positions kept and their new weights, which also sum to one.
func Thin(weights []float64, count, start float64) (kept []int, keptWeights []float64) {
	unit := 1 / count
	owed := start * unit
	for i, weight := range weights {
		if weight < unit {
			owed += weight
			if owed < unit {
				continue
			}
			owed, weight = owed-unit, unit
		}
		kept, keptWeights = append(kept, i), append(keptWeights, weight)
	}
	floats.Scale(1/floats.Sum(keptWeights), keptWeights)
	return kept, keptWeights
}
