package importance

import (
	"math"

	"gonum.org/v1/gonum/stat"

	"github.com/nestling/nestling/sampler"
	"github.com/nestling/nestling/sampler/proposal"
)

// A population's posterior may have countless pockets, such as faint peaks, of which each check meets a few. So
// its checks are judged together, and what they keep finding goes into the error.

const (
	// The mean is taken of the later half of the checks, and of at least so many. Long Markov chains have shown about residualRatio times that to be missing.
	recordedChecks, residualRatio = 3, 3
	// It may be this share of the target's error. After patientPopulation checks, twice that will do, and the round grows.
	residualShare, patientPopulation = 0.25, 6
	// While it is under mendable, a longer round is far cheaper than to begin again, and the checks go on to this many.
	mendable, mostPopulationChecks = 0.1, 24
	// A trial gives this share to the patches, and the population learns from so many of the latest blocks of draws.
	populationPatchShare, recentBlocks = 0.3, 8
)

// judgePopulation opens the round, or else has the population take in the patches and checks it again.
func (v *Verifier) judgePopulation(known sampler.Weighted) {
	c, population := v.Check, v.population()
	clean := c.Count == 1 && c.Unseen < Tolerance(v.Goal) && c.Suspected < maxSuspicion*Tolerance(v.Goal)
	c.Record = append(c.Record, c.Unseen)
	residual := residualRatio * stat.Mean(c.Record[max(len(c.Record)-max(recordedChecks, len(c.Record)/2), 0):], nil)
	switch {
	case clean || len(c.Record) >= recordedChecks && residual < v.residualLimit():
		c.Proposal, c.Patches, c.PatchShare = v.patched(c.Fit, c.Fresh, known)
		c.Fresh, c.Unseen, c.Residual = nil, 0, residual
		v.openRound(known)
	case c.Last && (c.Count >= mostPopulationChecks || residual > mendable):
		v.Finished, v.Doubt = true, unreached
	default:
		population.Adopt(c.Fresh)
		c.Fresh = nil
		v.startCheck(v.fit(known), known)
	}
}

func (v *Verifier) residualLimit() float64 {
	limit := residualShare * min(v.Goal.LogEvidenceError, 1.5/math.Sqrt(max(v.Goal.ESS, minESS)))
	if v.Check.Count > patientPopulation {
		return 2 * limit
	}
	return limit
}

// population is the adaptation's, or nil.
func (v *Verifier) population() *proposal.Population {
	if v.Adaptation == nil {
		return nil
	}
	return v.Adaptation.Population
}
