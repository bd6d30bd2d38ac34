package importance

import (
	"slices"

	"github.com/nestling/nestling/internal/logspace"
	"github.com/nestling/nestling/sampler"
)

// byFamily sums the weights of each of the round's families.
func (r *Round) byFamily(w sampler.Weighted) []float64 {
	if r.Families == nil {
		return w.LogWeights
	}
	var sums []float64
	last := -1
	for i, number := range w.Numbers {
		if family, _ := slices.BinarySearch(r.Families, number+1); family != last {
			sums, last = append(sums, logspace.Zero), family
		}
		sums[len(sums)-1] = logspace.Add(sums[len(sums)-1], w.LogWeights[i])
	}
	return sums
}

func (v *Verifier) familySize() float64 {
	_, size := sampler.QuickAxes(v.Axes)
	return float64(size)
}

// estimate is Estimate for some of the last round's draws.
func (v *Verifier) estimate(w sampler.Weighted, draws float64) (sampler.Estimate, float64) {
	return Estimate(v.round().byFamily(w), draws/v.familySize())
}

// widenErrors gives a result the errors and the ESS of whole families.
func (v *Verifier) widenErrors(result *sampler.Result, draws float64) {
	modes := make([]sampler.Weighted, len(result.Modes))
	for _, sample := range result.Samples {
		modes[sample.Mode].Add(sample.Number, sample.LogWeight)
	}
	for m, mode := range modes {
		evidence, ess := v.estimate(mode, draws)
		result.Modes[m].Evidence.Error, result.Modes[m].ESS = evidence.Error, ess
	}
	w, _ := v.weights()
	result.Evidence, result.ESS = v.estimate(w, draws)
}
