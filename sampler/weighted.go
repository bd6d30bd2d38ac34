package sampler

import (
	"slices"

	"github.com/nestling/nestling/internal/logspace"
	"github.com/nestling/nestling/internal/resample"
)

// Weighted is a set of points of a History, whose weights sum to their evidence.
type Weighted struct {
	Numbers    []int
	LogWeights []float64
}

// Weigh gives draws their importance weights. It overwrites their log-densities, which are in draws per unit volume.
func (h *History) Weigh(numbers []int, logDensities []float64) Weighted {
	for i, number := range numbers {
		logDensities[i] = h.LogLikes[number] - logDensities[i]
	}
	return Weighted{numbers, logDensities}
}

// Add appends a point, unless it has no weight.
func (w *Weighted) Add(number int, logWeight float64) {
	if logWeight != logspace.Zero {
		w.Numbers, w.LogWeights = append(w.Numbers, number), append(w.LogWeights, logWeight)
	}
}

// LogEvidence is the log of the sum of the weights.
func (w Weighted) LogEvidence() float64 { return logspace.Sum(w.LogWeights) }

// Clipped lowers the largest weights until they are enough to give a shape in d dimensions,
// so that no few points decide it.
func (w Weighted) Clipped(d int) Weighted {
	sorted := slices.Sorted(slices.Values(w.LogWeights))
	ceiling := sorted[max(len(sorted)-4*(d+2), len(sorted)/2)]
	for i, logWeight := range w.LogWeights {
		sorted[i] = min(logWeight, ceiling)
	}
	return Weighted{w.Numbers, sorted}
}

// Thinned keeps at most about count points, with weights that sum to one.
func (w Weighted) Thinned(count int) (numbers []int, weights []float64) {
	kept, weights := resample.Thin(resample.Weights(w.LogWeights), float64(count), 0)
	return resample.At(w.Numbers, kept), weights
}
