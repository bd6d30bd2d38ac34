package importance

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/nestling/nestling/internal/logspace"
	"github.com/nestling/nestling/sampler"
	"github.com/nestling/nestling/sampler/proposal"
)

// decide ends a block: it adds another, starts a new round, or finishes.
func (v *Verifier) decide() {
	round := v.round()
	w, draws := v.weights()
	evidence, ess := v.estimate(w, draws)
	calls := float64(round.Calls)
	needed := max(v.callsNeeded(calls/max(ess, 1), calls/draws*v.familySize()), round.Demanded)
	needed = max(needed, min(calls*v.floorDeficit(w), 4*needed))
	limit := max(maxCalls, maxCallsPerESS*v.callsNeeded(2, 1)) * v.familySize()
	if ess > 0 {
		v.Latest = sampler.Progress{Evidence: evidence, ESS: ess, Efficiency: ess / calls, CallsLeft: int(min(needed*v.margin(), limit))}
	}

	v.Finished, v.Doubt, v.Shortfall = false, "", ""
	// A pilot is too small to judge: any one of its draws weighs a lot.
	if calls >= min(needed, v.callsExpected(), maxUnjudgedCalls) {
		v.Doubt = v.doubt(w, evidence)
	}
	hopeless := needed > limit && calls >= maxPilotCalls
	switch {
	case v.Check.Residual > v.residualLimit(): // The goal has become stricter since the check.
		v.Doubt, v.Drawing, v.Check.Residual = "", false, 0
	case (v.Doubt != "" || hopeless) && len(v.rounds()) < maxRounds && round.Proposal.Whole == nil:
		v.Doubt, v.Drawing = "", false
		if ess > 0 && slices.Max(w.LogWeights)-evidence.LogEvidence > math.Log(10*maxShare) {
			round.Heaviest = w.Numbers[floats.MaxIdx(w.LogWeights)]
		}
	case hopeless:
		v.Finished = true
		v.Shortfall = fmt.Sprintf("the target was not met: verification reached an error of %.2g and an ESS of %.0f, "+
			"and would need about %.2g calls; loosen the target, or reparameterize the model", evidence.Error, ess, needed)
	case calls < needed && (v.Doubt == "" || calls < maxDoubtfulGrowth*v.callsExpected()):
		// One large weight inflates the need far beyond what dilutes it.
		round.Planned = int(math.Ceil(min(needed*v.margin(), max(2*calls, 1.5*v.callsExpected()))))
	default:
		v.Finished = true
		v.Shortfall = cmp.Or(v.FailuresMatter(evidence), v.unseen())
	}
}

// floorDeficit is the factor by which the draws fall short for the worst of the
// modes above the floor.
func (v *Verifier) floorDeficit(w sampler.Weighted) float64 {
	deficit := 0.0
	if !math.IsInf(v.ModeFloor, 1) {
		for _, mode := range v.Partition.Divide(v.history, w) {
			if logMass, ess := logspace.SumAndESS(mode.LogWeights); logMass > v.ModeFloor {
				deficit = max(deficit, proposal.FloorModeDraws/2.5/ess)
			}
		}
	}
	return deficit
}

// Dominated reports whether a few draws decide an estimate, with the Pareto shape
// of the weights' tail.
func Dominated(logWeights []float64) (k float64, dominated bool) {
	k = paretoK(logWeights)
	return k, k > maxParetoK && slices.Max(logWeights)-logspace.Sum(logWeights) > math.Log(maxShare)
}

// doubt says why a round's estimate is not to be trusted, or is empty.
func (v *Verifier) doubt(w sampler.Weighted, evidence sampler.Estimate) string {
	if len(w.Numbers) == 0 {
		return "verification failed: none of its draws was allowed"
	}
	if k, dominated := Dominated(v.round().byFamily(w)); dominated {
		return fmt.Sprintf("verification failed: a few draws dominate its weights (Pareto k = %.2f), so the posterior "+
			"has tails or modes that exploration did not learn; raise multinest.live_points", k)
	}
	// Rounds are given up when they meet large weights, so the one that is kept
	// may simply not have met them.
	for _, earlier := range v.Rounds[:len(v.Rounds)-1] {
		if earlier.Heaviest >= 0 && v.logRatios(v.history, []int{earlier.Heaviest})[0]-evidence.LogEvidence > math.Log(float64(v.round().Calls)) {
			return "verification failed: an earlier round found posterior mass that the last one does not reach; " +
				"raise multinest.live_points"
		}
	}
	gap := v.Reference.LogEvidence - evidence.LogEvidence
	if gap > maxShortfallErrors*math.Hypot(v.Reference.Error, evidence.Error) {
		return fmt.Sprintf("verification failed: its ln Z is %.2g below the exploration's own estimate, so its draws may miss "+
			"part of the posterior; raise multinest.live_points", gap)
	}
	return ""
}
