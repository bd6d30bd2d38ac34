package importance

import (
	"fmt"
	"math"
	"slices"

	"github.com/nestling/nestling/sampler"
	"github.com/nestling/nestling/sampler/proposal"
)

const (
	// A trial gives large shares to a wider copy of its proposal, which reaches farther along a tail,
	// and to the ridges and the defensive proposal. The rounds after it keep less of each.
	trialWideShare, trialRidgeShare, trialDefensiveShare = 0.4, 0.4, 0.05
	wideShare, ridgeShare, defensiveShare                = 0.05, 0.2, 0.02
	// This share of every trial follows the fit's conditional maps outward.
	trialStretchShare = 0.4
	// Each trial is trialGrowth times as long as the last, so that a few reach rare tails.
	maxTrials, trialGrowth = 10, 1.4
	// After patientTrials the check takes over, since its chains reach what more draws would not.
	// Above mostPatchedDimensions a patch fits too poorly to do better than more trials.
	patientTrials, mostPatchedDimensions = 4, 24
	// An Anchored proposal gets maxPilots trials to show pilotESS, and 2 more for each
	// dimension. A part of the posterior with a tenth of the mass has then been met.
	maxPilots, pilotESS = 4, 30
	// negligibleShare of the posterior may lie beyond the reach of a trial's proposal.
	negligibleShare = 0.001

	// Weights have no outlier if no draw holds evenShare of the evidence, and the proposal would
	// give none evenRatio times the mean weight. Some tails are never fitted well, so from
	// lateTrial on a higher ratio passes, if so many draws have been made that each holds less.
	evenShare, evenRatio            = 0.015, 20
	lateTrial, lateShare, lateRatio = 3, 0.004, 150
	// Looser limits hold if no fit improves the proposal. That ratio is in units of its calls for each effective sample.
	lastShare, lastRatio = 0.01, 30
	// In calls for each effective sample, a proposal under goodCost is not worth fitting again,
	// and one over poorCost is worth replacing by any fit. Others must be bettered by refitMargin.
	goodCost, poorCost, refitMargin = 1.2, 5, 1.05
)

// Adaptation tests and mends a proposal by trial rounds, before verification stakes
// one on it. Their draws are weighed together with the exploration's.
type Adaptation struct {
	// Proposal is the one on trial, or the one that was kept. It may start empty.
	Proposal proposal.Proposal
	// Defensive has a small share of every round, to meet what the fits leave out.
	Defensive proposal.Proposal
	// Ridges, if it is not empty, follows tails that a fit would cut short.
	Ridges proposal.Proposal
	// Population, if set, made the proposal. It then makes the later fits too, and takes in the check's patches.
	Population *proposal.Population
	// Anchored means that the posterior is not to be chased far from the first proposal.
	Anchored bool
	// Checked is set if the explorer has adapted and checked the proposal itself. One round then follows.
	Checked *Checked

	Trials, Fits int
	Told         int // The points that the history held when adaptation ended.
	// Evidence is that of as much of the posterior as the trials have met. It is
	// nil until that means something.
	Evidence *sampler.Estimate
}

// Checked is what an explorer's own check has found.
type Checked struct {
	First int     // Its first point that was drawn from a proposal.
	Calls float64 // The least that the round must have.
}

// StartAdaptation comes before StartRound. No point may be pending.
func (v *Verifier) StartAdaptation(adaptation Adaptation) {
	adaptation.Proposal.Order = v.Order
	v.Adaptation, v.Drawing = &adaptation, true
	if checked := adaptation.Checked; checked != nil {
		v.First, v.Check.Least = checked.First, checked.Calls
	}
	switch {
	case adaptation.Population != nil || adaptation.Checked != nil: // Its generations were the trials.
		evidence, _ := Estimate(v.draws().Posterior().LogWeights, math.Inf(1))
		adaptation.Evidence, adaptation.Told, v.Drawing = &evidence, v.history.Told(), false
	case len(adaptation.Proposal.Mixtures) > 0:
		v.startTrial()
	default:
		v.judgeTrial()
	}
}

// Adapting reports whether the latest draws are those of a trial or a check, and not of a round.
func (v *Verifier) Adapting() bool {
	return v.checking() || v.Adaptation != nil && len(v.Rounds) == v.Adaptation.Trials
}

// rounds are those that are not trials.
func (v *Verifier) rounds() []Round {
	if v.Adaptation == nil {
		return v.Rounds
	}
	return v.Rounds[v.Adaptation.Trials:]
}

func (s *Adaptation) withDefenses(p proposal.Proposal, d int) proposal.Proposal {
	if s.Population != nil {
		return p
	}
	return p.Blend(s.Ridges, ridgeShare).Blend(p.Widened(d), wideShare).Blend(s.Defensive, defensiveShare)
}

// TrialCalls is the size of a first trial.
func TrialCalls(d int) float64 { return float64(200 + 50*d + d*d) }

func (v *Verifier) startTrial() {
	s, d := v.Adaptation, len(v.Axes)
	calls := TrialCalls(d) * math.Sqrt(float64(v.exploration.Partition().Count)) * math.Pow(trialGrowth, float64(s.Trials))
	s.Trials++
	round := v.open(s.Proposal.Blend(s.Ridges, trialRidgeShare).Blend(s.Proposal.Widened(d), trialWideShare).
		Blend(s.Proposal.Stretched(), trialStretchShare).Blend(s.Defensive, trialDefensiveShare))
	round.Planned = enlargedForFamilies(int(calls), int(v.familySize()))
}

// judgeTrial ends adaptation when a trial has no outlying importance weight, and more draws
// would cost more than a better fit saves.
func (v *Verifier) judgeTrial() {
	s, d, known := v.Adaptation, len(v.Axes), v.draws().Posterior()
	evidence, ess := Estimate(known.LogWeights, math.Inf(1))
	if ess > pilotESS {
		s.Evidence, v.Latest.Evidence = &evidence, evidence
	}
	if s.Anchored && s.Fits == 0 && !(ess >= float64(pilotESS+2*d)) {
		if s.Trials < maxPilots {
			v.startTrial()
		} else {
			v.Finished, v.Doubt = true, fmt.Sprintf("its samples do not match this posterior: %d calls around them gave an ESS of %.0f",
				v.history.Told()-v.Rounds[0].First, max(ess, 0))
		}
		return
	}
	heaviest := math.Exp(slices.Max(known.LogWeights) - evidence.LogEvidence)
	cost, worst := math.Inf(1), 0.0
	if s.Trials > 0 {
		guarded := s.withDefenses(s.Proposal, d)
		cost, worst = guarded.ExpectedWeights(v.history, known, negligibleShare)
	}
	steady := heaviest < evenShare && worst < evenRatio || s.Trials >= lateTrial && heaviest < lateShare && worst < lateRatio
	if !steady || cost > goodCost {
		// A fit does better on its own points than on new ones, by its parameters over their ESS.
		refit := v.fit(known)
		optimism := refit.Parameters() / ess
		refitCost, _ := refit.ExpectedWeights(v.history, known, negligibleShare)
		if len(refit.Mixtures) > 0 && (heaviest > evenShare && cost > poorCost || refitMargin*refitCost*math.Exp(optimism) < cost) {
			s.Proposal, s.Fits = refit, s.Fits+1
			// Doubling the ESS would halve that loss, and is worth it if the round saves more calls than that takes.
			steady = steady && -math.Expm1(-optimism/2)*v.callsNeeded(1, 1) < 1.7*ess
		} else {
			// No fit does better, so the proposal stays if a round from it would not cost too much.
			affordable := cost < poorCost || v.callsNeeded(cost, 1) < float64(v.history.Told()-v.First)/2
			steady = affordable && (steady || heaviest < lastShare && worst < lastRatio*max(cost, poorCost))
		}
	}
	switch {
	case steady || s.Trials >= patientTrials && s.Fits > 0 && !s.Anchored && d <= mostPatchedDimensions:
		s.Told, v.Drawing = v.history.Told(), false
	case s.Trials == maxTrials || len(s.Proposal.Mixtures) == 0:
		v.Finished, v.Doubt = true, unreached
	default:
		v.startTrial()
	}
}
