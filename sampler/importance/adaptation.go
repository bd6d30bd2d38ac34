package importance

import (
	"fmt"
	"math"
	"slices"

	"github.com/nestling/nestling/sampler"
	"github.com/nestling/nestling/sampler/proposal"
)

const (
	// A trial draws much from a wider copy of its proposal, which reaches on along a tail,
	// and from the ridges and the guard. The rounds after it keep less of each.
	trialWideShare, trialRidgeShare, trialDefensiveShare = 0.4, 0.4, 0.05
	wideShare, ridgeShare, defensiveShare                = 0.05, 0.2, 0.02
	maxTrials                                            = 10
	// A proposal that Stays gets maxPilots trials to show pilotESS, and 2 more for each
	// dimension. A part of the posterior with a tenth of the mass has then been met.
	maxPilots, pilotESS = 4, 30
	// negligibleShare is the share of the posterior that a trial's proposal need not reach.
	negligibleShare = 0.001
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
	// Anchored means that the posterior is not to be chased far from the first proposal.
	Anchored bool

	Trials, Fits int
	Told         int // The points that the history held when the survey ended.
	// Evidence is that of as much of the posterior as the survey has met. It is
	// nil until that means something.
	Evidence *sampler.Estimate
}

// StartAdaptation comes before StartRound. No point may be pending.
func (v *Verifier) StartAdaptation(survey Adaptation) {
	if v.Adaptation, v.Drawing = &survey, true; len(survey.Proposal.Mixtures) > 0 {
		v.startTrial()
	} else {
		v.judgeTrial()
	}
}

// Adapting reports whether the latest draws are those of a trial.
func (v *Verifier) Adapting() bool {
	return v.Adaptation != nil && len(v.Rounds) == v.Adaptation.Trials
}

// rounds are those that are not trials.
func (v *Verifier) rounds() []Round {
	if v.Adaptation == nil {
		return v.Rounds
	}
	return v.Rounds[v.Adaptation.Trials:]
}

func (s *Adaptation) withDefenses(p proposal.Proposal, d int) proposal.Proposal {
	return p.Blend(s.Ridges, ridgeShare).Blend(p.Widened(d), wideShare).Blend(s.Defensive, defensiveShare)
}

func (v *Verifier) startTrial() {
	s, d := v.Adaptation, len(v.Axes)
	calls := float64(200+50*d+d*d) * math.Sqrt(float64(v.exploration.Partition().Count)) * math.Pow(1.4, float64(s.Trials))
	s.Trials++
	round := v.open(s.Proposal.Blend(s.Ridges, trialRidgeShare).Blend(s.Proposal.Widened(d), trialWideShare).Blend(s.Defensive, trialDefensiveShare))
	round.Planned = enlargedForFamilies(int(calls), int(v.familySize()))
}

// judgeTrial ends the survey once a trial has met no mass that its proposal
// does not reach, and more draws would not pay for themselves in a better fit.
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
	tried, worst := math.Inf(1), 0.0
	if s.Trials > 0 {
		guarded := s.withDefenses(s.Proposal, d)
		tried, worst = guarded.ExpectedWeights(v.history, known, negligibleShare)
	}
	// Some tails are never fitted well, and then more even weights must do.
	steady := heaviest < 0.015 && worst < 20 || s.Trials >= 3 && heaviest < 0.004 && worst < 150
	if !steady || tried > 1.2 {
		// A fit does better on its own points than on new ones, by its parameters over their ESS.
		refit := v.fit(known)
		optimism := refit.Parameters() / ess
		foreseen, _ := refit.ExpectedWeights(v.history, known, negligibleShare)
		if len(refit.Mixtures) > 0 && (heaviest > 0.015 && tried > 5 || 1.05*foreseen*math.Exp(optimism) < tried) {
			s.Proposal, s.Fits = refit, s.Fits+1
			// Doubling the ESS would halve that loss.
			steady = steady && -math.Expm1(-optimism/2)*v.callsNeeded(1, 1) < 1.7*ess
		} else {
			// No fit does better, so the proposal stays if a round from it would not cost too much.
			affordable := tried < 5 || v.callsNeeded(tried, 1) < float64(v.history.Told()-v.First)/2
			steady = affordable && (steady || heaviest < 0.01 && worst < 30*max(tried, 5))
		}
	}
	switch {
	case steady:
		s.Told, v.Drawing = v.history.Told(), false
	case s.Trials == maxTrials || len(s.Proposal.Mixtures) == 0:
		v.Finished, v.Doubt = true, "the posterior has tails, or a second phase, that its proposal does not reach"
	default:
		v.startTrial()
	}
}
