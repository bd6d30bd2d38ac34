package importance

import (
	"cmp"
	"math"
	"slices"

	"github.com/nestling/nestling/internal/resample"
	"github.com/nestling/nestling/sampler"
	"github.com/nestling/nestling/sampler/modes"
	"github.com/nestling/nestling/sampler/proposal"
)

const (
	maxHeavyDraws             = 4
	manyDimensions, fewBlocks = 40, 3
)

// draws are those of the exploration of every round and of the checks' trials.
func (v *Verifier) draws() Draws {
	all := Draws{History: v.history, Earlier: v.exploration}
	for r := range v.Rounds {
		all.Blocks = append(all.Blocks, &v.Rounds[r].Block)
	}
	for t := range v.Check.Trials {
		all.Blocks = append(all.Blocks, &v.Check.Trials[t])
	}
	slices.SortStableFunc(all.Blocks, func(a, b *Block) int { return a.First - b.First })
	if old := len(all.Blocks) - v.pooledBlocks(); old > 0 {
		for _, block := range all.Blocks[:old] {
			block.Proposal, block.logProposals = proposal.Proposal{}, nil
		}
		all.Earlier, all.Blocks, all.Modes = nil, all.Blocks[old:], v.exploration.Partition
	}
	return all
}

// pooledBlocks is how many of the latest blocks are weighed together. Each point takes a density from
// each, and in many dimensions a proposal takes much time and memory.
func (v *Verifier) pooledBlocks() int {
	switch {
	case v.population() != nil:
		return recentBlocks
	case len(v.Axes) > manyDimensions:
		return fewBlocks
	}
	return math.MaxInt
}

// HeavyDraws returns the points so far that hold a large part of the evidence
// alone. Each may lie on a peak that the exploration has not resolved.
func (v *Verifier) HeavyDraws() []int {
	known := v.draws().Posterior()
	logLimit := known.LogEvidence() + math.Log(maxShare/2)
	var heavy []int
	for i, logWeight := range known.LogWeights {
		if logWeight > logLimit {
			heavy = append(heavy, i)
		}
	}
	slices.SortStableFunc(heavy, func(a, b int) int { return cmp.Compare(known.LogWeights[b], known.LogWeights[a]) })
	return resample.At(known.Numbers, heavy[:min(len(heavy), maxHeavyDraws)])
}

// Pooled is the unverified result of all the draws so far, or nil if none is allowed.
func (v *Verifier) Pooled(peaks []int) *sampler.Result {
	known := v.draws().Posterior()
	if len(known.Numbers) == 0 {
		return nil
	}
	return Summarize(v.history, known, math.Inf(1), v.partition(known), peaks, nil)
}

// partition is the exploration's, redrawn to fit some weighted points.
func (v *Verifier) partition(known sampler.Weighted) modes.Partition {
	return modes.Redraw(v.exploration.Partition(), v.history, known, sampler.PeriodicAxes(v.Axes))
}

// Surprises lists the draws of the latest block that weigh far more than the rest. One may be on an unknown peak.
func (v *Verifier) Surprises() (numbers []int) {
	blocks := v.draws().Blocks
	if len(blocks) == 0 || v.history.Told() != blocks[len(blocks)-1].First+blocks[len(blocks)-1].Calls {
		return nil
	}
	last := blocks[len(blocks)-1]
	allowed := last.Allowed(v.history)
	w := v.history.Weigh(allowed, last.logDensity(v.history, allowed))
	logLimit := w.LogEvidence() + math.Log(min(maxShare, maxCoveredRatio/float64(last.Calls)))
	for i, logWeight := range w.LogWeights {
		if logWeight > logLimit {
			numbers = append(numbers, w.Numbers[i])
		}
	}
	return numbers
}
