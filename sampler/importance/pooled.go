package importance

import (
	"cmp"
	"math"
	"slices"

	"github.com/nestling/nestling/internal/logspace"
	"github.com/nestling/nestling/sampler"
	"github.com/nestling/nestling/sampler/modes"
)

const maxHeavyDraws = 4

// draws are those of the exploration and of every round.
func (v *Verifier) draws() Draws {
	all := Draws{History: v.history, Earlier: v.exploration}
	for r := range v.Rounds {
		all.Blocks = append(all.Blocks, &v.Rounds[r].Block)
	}
	return all
}

// pooled weighs all of those together.
func (v *Verifier) pooled() sampler.Weighted {
	numbers, logWeights := v.draws().Posterior()
	return sampler.Weighted{Numbers: numbers, LogWeights: logWeights}
}

// HeavyDraws returns the points so far that hold a large part of the evidence
// alone. Each may lie on a peak that the exploration has not resolved.
func (v *Verifier) HeavyDraws() []int {
	known := v.pooled()
	logLimit := logspace.Sum(known.LogWeights) + math.Log(maxShare/2)
	var heavy []int
	for i, logWeight := range known.LogWeights {
		if logWeight > logLimit {
			heavy = append(heavy, i)
		}
	}
	slices.SortStableFunc(heavy, func(a, b int) int { return cmp.Compare(known.LogWeights[b], known.LogWeights[a]) })
	heavy = heavy[:min(len(heavy), maxHeavyDraws)]
	for k, i := range heavy {
		heavy[k] = known.Numbers[i]
	}
	return heavy
}

// Pooled is the unverified result of all the draws so far, or nil if none is allowed.
func (v *Verifier) Pooled(peaks []int) *sampler.Result {
	known := v.pooled()
	if len(known.Numbers) == 0 {
		return nil
	}
	modes := v.partition(known)
	return Summarize(v.history, known.Numbers, known.LogWeights, math.Inf(1), &modes, peaks, nil)
}

// partition is the exploration's, redrawn to fit some weighted points.
func (v *Verifier) partition(known sampler.Weighted) modes.Partition {
	return modes.Redraw(v.exploration.Partition(), v.history, known, sampler.PeriodicAxes(v.Axes))
}
