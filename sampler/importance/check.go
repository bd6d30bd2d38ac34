package importance

import (
	"fmt"
	"math"
	"slices"

	"github.com/nestling/nestling/internal/linalg"
	"github.com/nestling/nestling/internal/resample"
	"github.com/nestling/nestling/sampler"
	"github.com/nestling/nestling/sampler/proposal"
)

const (
	// A chain has escaped where one draw would hold escapeShare of a round's weight.
	// Where one would hold unseenShare, a round is likely to miss the mass.
	escapeShare, unseenShare = 1.0 / 300, 1.0 / 150
	// A shorter round is judged as one of this size, since weights a few times the mean are no fault.
	leastSize = 2000
	// A patch that seems to hold less of the evidence than this is not tried.
	faintPatch = 3e-6
	// Draws from a patch that fits badly find nothing, so they do not clear one that seems to hold so many times the tolerance.
	maxSuspicion = 4
	// Where a check has found mass, the next tends to find this share of it farther on. One that does not may have been unlucky.
	recurringShare = 0.25
	// From this check on, only what a trial has weighed counts.
	suspiciousChecks = 9
	// A check's trial gives this share to the new patches, and has trialGrowth times the calls of the last.
	trialPatchShare = 0.75
	// After patientChecks, each failure lengthens the round by roundGrowth.
	maxChecks, patientChecks, roundGrowth = 16, 4, 1.3
)

// unreached is why a verifier gives up on a proposal that it cannot mend.
const unreached = "the posterior has tails, or a second phase, that its proposal does not reach"

type checkPhase int

const (
	idle checkPhase = iota
	walking
	measuring
	weighing
)

// Check looks at a proposal from the posterior's side, before a round is staked on it. Importance
// weights cannot show mass where the proposal never goes, but Markov chains walk into it. Each place
// to which they escape gets a patch, which is a Gaussian, and draws from those weigh what is there.
// If that is more than negligible, the proposal takes it in and is checked again.
type Check struct {
	Phase checkPhase
	Queue sampler.Queue[int]
	// Proposal is the one being checked: Fit with its defenses, and PatchShare of Patches.
	Proposal, Fit, Patches proposal.Proposal
	PatchShare             float64
	// Size is the draws that the round is expected to have, and Least those that it must.
	Size, Least float64
	// LogEscape is the weight, over the evidence, beyond which a chain has escaped.
	LogEvidence, LogEscape float64

	Chains []chain
	// Steps counts those that the chains have made, and Ahead those that are being asked.
	Steps, Ahead int
	Fresh        []proposal.Mixture // The patches on trial.
	Trials       []Block
	// Count is the checks so far, and Calls are theirs. Last means that no more mending is to be tried.
	Count, Calls int
	Last         bool
	// Unseen is the share of the evidence that the last check found beyond the proposal's reach.
	// Suspected is that share as the patches' own heights and widths give it.
	// Expected is what the earlier checks suggest that the next will find.
	Unseen, Suspected, Expected float64
	// Record has the Unseen of each check of a population, and Residual is the error that they suggest.
	Record   []float64
	Residual float64
}

func (v *Verifier) checking() bool { return v.Check.Phase != idle }

// patched gives a fit its defenses, and those of some patches that help it.
func (v *Verifier) patched(fit proposal.Proposal, patches []proposal.Mixture, known sampler.Weighted) (whole, kept proposal.Proposal, share float64) {
	whole, whole.Order = fit, v.Order
	if v.Adaptation != nil && len(fit.Mixtures) > 0 {
		whole = v.Adaptation.withDefenses(whole, len(v.Axes))
	}
	if patches != nil {
		kept, share = whole.TunePatches(patches, v.history, known)
	}
	return whole.Blend(kept, share), kept, share
}

// startCheck checks a fit, with the patches so far.
func (v *Verifier) startCheck(fit proposal.Proposal, known sampler.Weighted) {
	c := v.Check
	v.Drawing, c.Fit, c.LogEvidence = true, fit, known.LogEvidence()
	c.Proposal, c.Patches, c.PatchShare = v.patched(fit, slices.Concat(c.Patches.Mixtures, c.Fresh), known)
	c.Count, c.Fresh = c.Count+1, nil
	if len(fit.Mixtures) == 0 { // There is no shape to walk by. The round will fail or not by its weights.
		v.openRound(known)
		return
	}
	expected, _ := c.Proposal.ExpectedWeights(v.history, known, 3*negligibleShare)
	// A poor proposal would take a long round, but is better mended.
	c.Size = max(v.callsNeeded(min(max(expected, 1), poorCost), 1), leastSize)
	c.Last = c.Count >= maxChecks || c.Count > 2 && expected > maxCallsPerESS
	if c.Count > patientChecks && v.population() == nil || c.Count > patientPopulation {
		c.Least = min(max(c.Least, c.Size)*roundGrowth, maxCalls)
	}
	c.Size = max(c.Size, c.Least)
	c.LogEscape = math.Log(escapeShare * c.Size)
	v.startChains(known)
}

// tellCheck reports whether a stage of the check has ended.
func (v *Verifier) tellCheck() bool {
	c := v.Check
	c.Calls++
	_, first, whole := c.Queue.Tell(v.history.Told() - 1)
	if !whole {
		return false
	}
	if c.Phase == walking {
		v.takeSteps(first)
	}
	switch {
	case c.Phase == walking && c.Steps < v.chainSteps():
		v.askSteps()
		return false
	case c.Phase == walking && c.escaped():
		v.askStencils()
	case c.Phase == walking:
		v.weigh(proposal.Proposal{})
	case c.Phase == measuring:
		v.weigh(v.readStencils(first))
	default:
		v.judgeCheck()
	}
	return true
}

// weigh asks for a trial of some patches. With none the check has passed, unless an earlier one has
// found mass along a conditional map, where a chain moves slowly and draws may see more.
func (v *Verifier) weigh(patches proposal.Proposal) {
	c := v.Check
	c.Fresh = patches.Mixtures
	if c.Fresh == nil {
		c.Unseen, c.Suspected, patches = 0, 0, c.Fit.Stretched()
		if v.population() != nil && c.Count > 1 {
			v.judgePopulation(v.draws().Posterior())
			return
		}
		if c.Count == 1 || patches.Mixtures == nil {
			v.openRound(v.draws().Posterior())
			return
		}
	}
	calls := TrialCalls(len(v.Axes)) * math.Pow(trialGrowth, float64(min(c.Count, patientChecks)))
	trial := c.Proposal.Blend(patches, trialPatchShare).Blend(c.Fit.Stretched(), trialStretchShare)
	if population := v.population(); population != nil {
		trial, calls = population.Learning(v.Order).Blend(patches, populationPatchShare), max(calls, float64(population.Generation()))
	}
	block, points := NewBlock(trial, v.history.Asked(), int(calls), v.Axes, v.Random.Stream())
	c.Phase, c.Trials = weighing, append(c.Trials, block)
	c.Queue.Submit(0, points...)
}

// judgeCheck weighs what the trial found beyond the proposal's reach.
func (v *Verifier) judgeCheck() {
	c, known := v.Check, v.draws().Posterior()
	from := len(known.Numbers) - len(c.Trials[len(c.Trials)-1].Allowed(v.history))
	c.Unseen = 0
	for i, logRatio := range c.logRatios(v.history, known.Numbers[from:]) {
		if logRatio > math.Log(unseenShare*c.Size) {
			c.Unseen += math.Exp(known.LogWeights[from+i] - c.LogEvidence)
		}
	}
	if v.population() != nil {
		v.judgePopulation(known)
		return
	}
	if c.Unseen >= Tolerance(v.Goal) && c.Last && v.Adaptation != nil {
		v.Finished, v.Doubt = true, unreached
		return
	}
	suspicious := c.Count <= suspiciousChecks && (c.Suspected > maxSuspicion*Tolerance(v.Goal) || c.Expected > Tolerance(v.Goal))
	c.Expected = max(c.Expected, min(c.Unseen, 1)) * recurringShare
	if c.Unseen < Tolerance(v.Goal) && !suspicious || c.Last {
		c.Proposal, c.Patches, c.PatchShare = v.patched(c.Fit, slices.Concat(c.Patches.Mixtures, c.Fresh), known)
		c.Fresh = nil
		v.openRound(known)
		return
	}
	// A fit does better on its own points than on new ones, by its parameters over their ESS.
	_, ess := Estimate(known.LogWeights, math.Inf(1))
	fit, cost := v.fit(known), func(fit proposal.Proposal) float64 {
		whole, _, _ := v.patched(fit, slices.Concat(c.Patches.Mixtures, c.Fresh), known)
		cost, _ := whole.ExpectedWeights(v.history, known, negligibleShare/3)
		return cost
	}
	if len(fit.Mixtures) == 0 || cost(fit)*math.Exp(min(fit.Parameters()/ess, 1)) > cost(c.Fit) {
		fit = c.Fit
	}
	v.startCheck(fit, known)
}

// Tolerance is the share of the evidence that may go unseen. A check meets only the near part
// of a long tail, so this is a small part of the error that the round will have.
func Tolerance(goal sampler.Goal) float64 {
	return max(negligibleShare/4, min(goal.LogEvidenceError, 1/math.Sqrt(max(goal.ESS, minESS)))/25)
}

// residual is the error in ln Z that a mended proposal may have left. Each check reaches
// less far than the last, so a few times the tolerance tends to lie beyond them all.
func (v *Verifier) residual() float64 {
	if v.population() != nil {
		return v.Check.Residual
	}
	if v.Check.Count <= 2 {
		return 0
	}
	return min(maxSuspicion*Tolerance(v.Goal), v.Goal.LogEvidenceError/2)
}

// unseen says so if the chains and the proposal could not be made to agree.
func (v *Verifier) unseen() string {
	if v.Check.Unseen < Tolerance(v.Goal) {
		return ""
	}
	return fmt.Sprintf("Markov chains keep finding posterior mass that the proposal does not reach (%.2g%% at the last of %d tries), "+
		"so ln Z may be too low; reparameterize the model, or narrow the priors", 100*v.Check.Unseen, v.Check.Count)
}

// CheckAtOnce checks a proposal against a likelihood that costs next to nothing, such as an emulator. It returns
// the proposal as mended, and what remains unseen, if anything. The history gains the check's points.
func (v *Verifier) CheckAtOnce(fit proposal.Proposal, logLikes func(*linalg.Points) []float64) (mended proposal.Proposal, unseen string) {
	v.startCheck(fit, v.draws().Posterior())
	for h := v.history; v.checking(); {
		for v.Ask() {
			continue
		}
		for _, logLike := range logLikes(h.Gather(resample.Indices(h.Told(), h.Asked()))) {
			h.LogLikes = append(h.LogLikes, logLike)
			v.Tell()
		}
	}
	return v.Check.Proposal, v.unseen()
}
