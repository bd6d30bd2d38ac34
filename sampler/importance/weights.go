package importance

import (
	"cmp"
	"math"
	"slices"

	"github.com/nestling/nestling/internal/logspace"
	"github.com/nestling/nestling/sampler"
	"github.com/nestling/nestling/sampler/modes"
)

// Estimate is the mean weight of some draws, of which those not listed have
// none, with its standard error and the effective sample size.
func Estimate(logWeights []float64, draws float64) (sampler.Estimate, float64) {
	logSum, ess := logspace.SumAndESS(logWeights)
	return sampler.Estimate{LogEvidence: logSum, Error: math.Sqrt(max(1/ess-1/draws, 0))}, ess
}

// Summarize makes a result of importance samples whose weights sum to the
// evidence, or nil if there are none. Its record of nested sampling, if any, has its modes filled in.
func Summarize(history *sampler.History, w sampler.Weighted, draws float64, partition modes.Partition, peaks []int, record *sampler.NestedRecord) *sampler.Result {
	if len(w.Numbers) == 0 {
		return nil
	}
	result := &sampler.Result{Nested: record, Samples: make([]sampler.Sample, 0, len(w.Numbers))}
	result.Evidence, result.ESS = Estimate(w.LogWeights, draws)

	modes := partition.Divide(history, w)
	found := make([]sampler.Mode, len(modes))
	var order []int
	for m, mode := range modes {
		if len(mode.Numbers) > 0 {
			found[m].Evidence, found[m].ESS = Estimate(mode.LogWeights, draws)
			found[m].Best = slices.MaxFunc(mode.Numbers, history.Compare)
			order = append(order, m)
		}
	}
	for i, m := range partition.Classify(history, peaks) {
		found[m].Best = slices.MaxFunc([]int{found[m].Best, peaks[i]}, history.Compare)
	}
	slices.SortStableFunc(order, func(a, b int) int {
		return cmp.Compare(found[b].Evidence.LogEvidence, found[a].Evidence.LogEvidence)
	})
	places := make([]int, len(modes))
	for place, m := range order {
		places[m] = place
		result.Modes = append(result.Modes, found[m])
		for i, number := range modes[m].Numbers {
			logWeight := modes[m].LogWeights[i] - result.Evidence.LogEvidence
			result.Samples = append(result.Samples, sampler.Sample{Number: number, LogWeight: logWeight, Mode: place})
			result.Information += math.Exp(logWeight) * (history.LogLikes[number] - result.Evidence.LogEvidence)
		}
	}
	result.Information = max(result.Information, 0)
	result.Best = history.Best(0)

	if record != nil && partition.Count > 1 {
		for _, points := range [][]sampler.NestedPoint{record.Dead, record.Live} {
			numbers := make([]int, len(points))
			for i, point := range points {
				numbers[i] = point.Number
			}
			for i, m := range partition.Classify(history, numbers) {
				points[i].Mode = places[m]
			}
		}
	}
	return result
}
