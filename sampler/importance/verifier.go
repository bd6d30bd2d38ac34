// Package importance verifies an exploration by plain importance sampling. It
// freezes a proposal fitted to what was learned, draws fresh points from it and
// weighs them by the true likelihood. The evidence is then unbiased, its error
// is measured, and the weights show when they cannot be trusted.
//
//  1. Package proposal fits a mixture to each mode, and adds defensive parts.
//  2. Adaptation tests and mends that by trial rounds, until no weight stands out. It is not needed where
//     the explorer's own draws are enough for a fit, as after nested sampling with all its live points.
//  3. The Check runs Markov chains from the posterior's edges, since weights cannot show mass where the
//     proposal never goes. Mass that they find is patched in, and the proposal is checked again.
//  4. A Round draws from the frozen proposal: a pilot block to size it, and then more until the goal is met.
//     The evidence is the mean weight, and the error of ln Z is √(1/ESS - 1/n) for n draws.
//  5. The round fails if a few weights dominate it, if it is well below the explorer's own estimate, or if it
//     cannot reach a point that dominated an earlier one. An explorer that can do so then climbs from the
//     heaviest draws, and a new fit starts a new round.
//  6. Failed calls count as excluded. Each is then given the likelihood that its good neighbors suggest,
//     and the result has not converged if that would move the evidence by much.
//
// An explorer may bring a proposal that it has adapted itself, as package rugged does, or checked too, as latent does.
package importance

import (
	"math"
	"slices"

	"github.com/nestling/nestling/internal/logspace"
	"github.com/nestling/nestling/sampler"
	"github.com/nestling/nestling/sampler/bound"
	"github.com/nestling/nestling/sampler/modes"
	"github.com/nestling/nestling/sampler/proposal"
	"github.com/nestling/nestling/sampler/symmetry"
)

// Depth is how many draws may be pending. They do not depend on one another.
const Depth = 1 << 16

const (
	maxRounds = 4
	// minESS is the least for which the error and the diagnostics mean much.
	minESS = 200
	// A round fails if its tail is heavier than maxParetoK while one draw holds
	// more than maxShare of the weight.
	maxParetoK = 0.7
	maxShare   = 0.01
	// A round is given up if it would take more than both of these.
	maxCalls       = 2_000_000
	maxCallsPerESS = 200
	// A round's first block has at most maxPilotCalls, which show whether it is hopeless.
	// From maxUnjudgedCalls on it is judged, however many more it needs.
	maxPilotCalls, maxUnjudgedCalls = 20_000, 100_000
	// A round whose weights are in doubt may grow to this many times its forecast, to dilute them.
	maxDoubtfulGrowth = 10
	// A round fails if it is this many combined errors below the exploration's own estimate.
	maxShortfallErrors = 4
	// A point is within a proposal's reach if its weight is under this many times the usual one.
	maxCoveredRatio = 30
)

// Exploration is what verification needs to know of the stage before it.
type Exploration interface {
	// Posterior gives points whose weights sum to a rough evidence.
	Posterior() sampler.Weighted
	// LogDensity is the exploration's draws per unit volume at some points.
	LogDensity(numbers []int) []float64
	// Regions gives nested sets of ellipsoids that span the posterior's mass.
	Regions() [][]bound.Ellipsoid
	// Partition tells the modes apart.
	Partition() modes.Partition
	// Reference is an independent estimate that a round must not fall far
	// below. Its error is +Inf if there is none.
	Reference() sampler.Estimate
}

// Verifier is the verification stage of one run.
type Verifier struct {
	proposal.Settings
	First      int // The exploration's first point.
	Goal       sampler.Goal
	Random     sampler.Random
	Adaptation *Adaptation // Nil if the first round starts at once.
	Rounds     []Round     // The trials of adaptation come first.
	Check      *Check
	// Order, if set, is the one copy of a symmetric posterior that it draws from.
	Order symmetry.Order
	// Drawing is false before a round, while the exploration may go on.
	Drawing bool
	// The exploration's modes and estimate, as of the last round's start.
	Partition modes.Partition
	Reference sampler.Estimate
	// Finished is set when the last round has met the goal or been given up.
	// Doubt then says why its weights cannot be trusted, and Shortfall why the
	// result does not count as converged even so.
	Finished         bool
	Doubt, Shortfall string
	Latest           sampler.Progress // As of the last block.

	history     *sampler.History
	exploration Exploration
	// logProposals caches the last round's density at its points.
	logProposals []float64
}

// Round is a run of draws from one proposal. Only the last round counts: the
// draws of the others helped to shape it.
type Round struct {
	Block
	Planned int // The calls by the end of the present block.
	// Expected is the calls for each effective sample, as the points that
	// shaped the proposal predict it.
	Expected float64
	// Demanded is the calls that reach all but a negligible share of those points' mass.
	Demanded float64
	// Heaviest is the draw that made the round fail by dominating it, or -1.
	Heaviest int
	// Families are the first numbers of the groups of draws that share their slow parameters.
	// Unasked are the draws of the last group that are yet to be asked.
	Families []int
	Unasked  sampler.Backlog
}

// New returns a verifier that waits for StartRound.
func New(settings proposal.Settings, first int, goal sampler.Goal, random sampler.Random, history *sampler.History, exploration Exploration) *Verifier {
	v := &Verifier{Settings: settings, First: first, Goal: goal, Random: random, Check: &Check{}}
	v.Attach(history, exploration)
	v.Latest.Evidence = sampler.Estimate{LogEvidence: logspace.Zero}
	return v
}

// Attach gives a restored verifier what it refers to.
func (v *Verifier) Attach(history *sampler.History, exploration Exploration) {
	v.history, v.exploration = history, exploration
}

func (v *Verifier) round() *Round { return &v.Rounds[len(v.Rounds)-1] }

// Ask appends a draw to the history, unless the present block is all asked.
func (v *Verifier) Ask() bool {
	if v.checking() {
		return v.Check.Queue.Ask(v.history)
	}
	round := v.round()
	if round.Calls == round.Planned {
		return false
	}
	if len(round.Unasked) == 0 {
		round.Unasked = round.DrawFamily(v.Axes, v.Random.Stream())
		if v.familySize() > 1 {
			round.Families = append(round.Families, v.history.Asked())
		}
		// A block ends only where a family does.
		round.Planned = max(round.Planned, round.Calls+len(round.Unasked)/len(v.Axes))
	}
	round.Calls++
	return round.Unasked.Ask(v.history)
}

// Tell takes note that a value has entered the history, and reports whether that ended a block.
func (v *Verifier) Tell() bool {
	if v.checking() {
		return v.tellCheck()
	}
	switch round := v.round(); {
	case v.history.Told() < round.First+round.Planned:
		return false
	case v.Adapting():
		v.judgeTrial()
	default:
		v.decide()
	}
	return true
}

// Reconsider takes a new goal, or new values for failed calls.
func (v *Verifier) Reconsider(goal sampler.Goal) {
	v.Goal = goal
	if v.Finished && !v.Adapting() {
		v.decide()
	}
}

// Progress has no forecast during the trials, since those show whether the proposal will do at all.
func (v *Verifier) Progress() sampler.Progress {
	if v.Adapting() {
		return sampler.Progress{Stage: sampler.Exploring}
	}
	round, progress := v.round(), v.Latest
	progress.Stage = sampler.Verifying
	progress.CallsLeft = max(progress.CallsLeft, round.Planned) - (v.history.Told() - round.First)
	return progress
}

// callsNeeded is the size of a round that meets the goal, given the calls for
// each effective sample and the share of draws that stay in the cube.
func (v *Verifier) callsNeeded(callsPerESS, inCube float64) float64 {
	forError := (callsPerESS - inCube) / (v.Goal.LogEvidenceError*v.Goal.LogEvidenceError - v.residual()*v.residual())
	return max(callsPerESS*max(v.Goal.ESS, minESS), forError)
}

// margin oversizes a block, so that the stop seldom depends on the draws.
func (v *Verifier) margin() float64 { return 1 + 3/math.Sqrt(max(v.Goal.ESS, 1000)) }

// callsExpected is that size as it was foreseen. A family's draws are correlated,
// so they even out their weights only by about the square root of their number.
func (v *Verifier) callsExpected() float64 {
	size, expected := v.familySize(), v.round().Expected
	return v.callsNeeded(size+(expected-1)*math.Sqrt(size), size)
}

// StartRound checks the proposal that adaptation has just kept, or else one fitted
// to everything so far. The round then follows. No point may be pending.
func (v *Verifier) StartRound() {
	known, s := v.draws().Posterior(), v.Adaptation
	if v.Adapting() && s.Told == v.history.Told() {
		v.Partition = v.partition(known)
		v.startCheck(s.Proposal, known)
	} else {
		v.startCheck(v.fit(known), known)
	}
}

func (v *Verifier) fit(known sampler.Weighted) proposal.Proposal {
	if population := v.population(); population != nil {
		population.Update(v.history, known)
		return population.Settled(v.Order)
	}
	settings := v.Settings
	settings.Windings = slices.Concat(v.Check.Fit.Windings(), v.Check.Patches.Windings())
	if s := v.Adaptation; s != nil {
		settings.Windings = slices.Concat(settings.Windings, s.Proposal.Windings(), s.Ridges.Windings(), s.Defensive.Windings())
	}
	v.Partition = v.partition(known)
	fit := proposal.FitWeighted(v.history, known, &v.Partition, v.exploration.Regions(), settings, max(v.Goal.ESS, minESS))
	fit.Order = v.Order
	return fit
}

func (v *Verifier) open(q proposal.Proposal) *Round {
	q.Order = v.Order
	block := Block{Proposal: q.ForFamilies(int(v.familySize())), First: v.history.Asked()}
	v.Drawing, v.Rounds, v.logProposals = true, append(v.Rounds, Round{Block: block, Heaviest: -1}), nil
	return v.round()
}

// openRound plans a pilot block from the proposal that has been checked.
func (v *Verifier) openRound(known sampler.Weighted) {
	c := v.Check
	round := v.open(c.Proposal)
	expected, worst := round.Proposal.ExpectedWeights(v.history, known, 3*negligibleShare)
	v.Reference, round.Expected, round.Demanded = v.exploration.Reference(), max(expected, 1), max(3*worst, c.Least)
	c.Phase, c.Chains = idle, nil
	needed := v.callsExpected()
	round.Planned = int(min(max(needed/2, minESS), maxPilotCalls*v.familySize()))
	v.Latest = sampler.Progress{Evidence: v.Reference, CallsLeft: int(min(needed*v.margin(), 1e12))}
	if math.IsInf(v.Reference.Error, 1) {
		v.Latest.Evidence = sampler.Estimate{LogEvidence: known.LogEvidence(), Error: 1}
	}
}
