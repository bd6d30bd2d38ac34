package importance

import (
	"cmp"
	"math"
	"slices"

	"github.com/nestling/nestling/internal/logspace"
	"github.com/nestling/nestling/sampler"
)

const maxSuspects = 4

// pooled weighs the points of the exploration and of every round together, each
// by the density of all the draws.
func (v *Verifier) pooled() weighted {
	numbers, logWeights := v.exploration.Posterior()
	if len(v.Rounds) == 0 {
		return weighted{numbers, logWeights}
	}
	numbers = slices.Clone(numbers)
	for r := range v.Rounds {
		numbers = append(numbers, v.Rounds[r].Allowed(v.history)...)
	}
	logWeights = v.logDensity(numbers)
	for i, number := range numbers {
		logWeights[i] = v.history.LogLikes[number] - logWeights[i]
	}
	return weighted{numbers, logWeights}
}

// logDensity is the draws of all stages per unit volume at some points.
func (v *Verifier) logDensity(numbers []int) []float64 {
	logDensities := slices.Repeat([]float64{logspace.Zero}, len(numbers))
	if v.exploration != nil {
		logDensities = v.exploration.LogDensity(numbers)
	}
	return v.withRounds(logDensities, numbers)
}

// withRounds adds the density of the rounds' draws to that of the exploration's.
func (v *Verifier) withRounds(logDensities []float64, numbers []int) []float64 {
	for r := range v.Rounds {
		v.Rounds[r].AddDensity(logDensities, v.history, numbers)
	}
	return logDensities
}

// Suspects returns the points so far that hold a large part of the evidence
// alone. Each may lie on a peak that the exploration has not resolved.
func (v *Verifier) Suspects() []int {
	known := v.pooled()
	logLimit := logspace.Sum(known.logWeights) + math.Log(maxShare/2)
	var heavy []int
	for i, logWeight := range known.logWeights {
		if logWeight > logLimit {
			heavy = append(heavy, i)
		}
	}
	slices.SortStableFunc(heavy, func(a, b int) int { return cmp.Compare(known.logWeights[b], known.logWeights[a]) })
	heavy = heavy[:min(len(heavy), maxSuspects)]
	for k, i := range heavy {
		heavy[k] = known.numbers[i]
	}
	return heavy
}

// Pooled is the unverified result of all the draws so far, or nil if none is allowed.
func (v *Verifier) Pooled(peaks []int) *sampler.Result {
	known := v.pooled()
	if len(known.numbers) == 0 {
		return nil
	}
	modes := v.modes(known)
	return Summarize(v.history, known.numbers, known.logWeights, math.Inf(1), &modes, peaks, nil)
}
