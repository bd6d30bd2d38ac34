package importance

import (
	"cmp"
	"math"
	"slices"

	"github.com/nestling/nestling/internal/logspace"
	"github.com/nestling/nestling/sampler"
)

const maxSuspects = 4

// draws are those of the exploration and of every round.
func (v *Verifier) draws() Draws {
	all := Draws{History: v.history, Earlier: v.exploration}
	for r := range v.Rounds {
		all.Blocks = append(all.Blocks, &v.Rounds[r].Block)
	}
	return all
}

// pooled weighs all of those together.
func (v *Verifier) pooled() weighted {
	numbers, logWeights := v.draws().Posterior()
	return weighted{numbers, logWeights}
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
