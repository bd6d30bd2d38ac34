package sampler

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/nestling/nestling/internal/logspace"
)

// Weighted is a set of points whose weights sum to their evidence.
type Weighted struct {
	Numbers    []int
	LogWeights []float64
}

// Clipped lowers the largest weights to the count-th largest, so that no few
// points decide a shape.
func (w Weighted) Clipped(count int) Weighted {
	sorted := slices.Sorted(slices.Values(w.LogWeights))
	ceiling := sorted[max(len(sorted)-count, len(sorted)/2)]
	clipped := Weighted{Numbers: w.Numbers, LogWeights: slices.Clone(w.LogWeights)}
	for i, logWeight := range clipped.LogWeights {
		clipped.LogWeights[i] = min(logWeight, ceiling)
	}
	return clipped
}

// Thinned keeps at most about count points, with weights that sum to one. Heavy
// points are kept, and light ones are merged into every so many of them.
func (w Weighted) Thinned(count int) (numbers []int, weights []float64) {
	logSum := logspace.Sum(w.LogWeights)
	least, carried := 1/float64(count), 0.0
	for i, logWeight := range w.LogWeights {
		weight := math.Exp(logWeight - logSum)
		if weight < least {
			if carried += weight; carried < least {
				continue
			}
			weight, carried = least, carried-least
		}
		numbers, weights = append(numbers, w.Numbers[i]), append(weights, weight)
	}
	floats.Scale(1/floats.Sum(weights), weights)
	return numbers, weights
}
