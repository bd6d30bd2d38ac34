package format1

import (
	"cmp"
	"fmt"
	"math"

	"github.com/nestling/nestling/internal/logspace"
	"github.com/nestling/nestling/sampler"
)

const defaultChains = 16

// Metropolis holds the settings of the Markov chains. Zero values are defaults.
type Metropolis struct {
	Chains int
}

// group is the chains of one mode. Mean is an offset from the mode's peak.
type group struct {
	RMinusOne, ESS float64
}

func (r *classicRun) chains() int { return cmp.Or(r.Settings.Metropolis.Chains, defaultChains) }

func (r *classicRun) members(mode int) []walker {
	return r.Walkers[mode*r.chains() : (mode+1)*r.chains()]
}

// maxLaplaceError is the error past which the posterior is called far from Gaussian.
const maxLaplaceError = 0.3

// Result is the best answer so far, or nil if no point has been allowed.
func (r *classicRun) Result() *sampler.Result {
	peaks := r.Search.Tops()
	var result *sampler.Result
	if r.Phase == classicVerifying {
		result = r.Verifier.Result(peaks, nil)
	}
	if result == nil {
		if result = r.unverified(peaks); result == nil {
			return nil
		}
	}
	if r.Done() || r.Phase == classicVerifying && !r.Verifier.Surveying() {
		result.Warnings = r.Verifier.Warnings()
	} else {
		result.Warnings = []string{"exploration has not finished, so the evidence and the constraints may be far from right"}
	}
	r.Describe(result)
	return result
}

// unverified is the survey's posterior, or before that a rough one: the chains'
// samples, each mode with its mass by Laplace, or else the draws from the prior.
func (r *classicRun) unverified(peaks []int) *sampler.Result {
	if r.Phase == burningIn || r.Phase == sampling {
		if result := r.fromChains(peaks); result != nil {
			return result
		}
	}
	if r.Phase == classicVerifying {
		return r.Verifier.Pooled(peaks)
	}
	numbers, logWeights := r.Search.Posterior()
	if len(numbers) == 0 {
		return nil
	}
	modes := r.Search.Partition()
	return Summarize(r.history, numbers, logWeights, math.Inf(1), &modes, peaks, nil)
}

func (r *classicRun) fromChains(peaks []int) *sampler.Result {
	var numbers []int
	var logWeights []float64
	for m, g := range r.Groups {
		// Thinned to their ESS, the samples are about independent.
		samples := trails(r.members(m), int(g.ESS)+1)
		for _, number := range samples {
			numbers, logWeights = append(numbers, number), append(logWeights, r.Search.Modes[m].LogMass-math.Log(float64(len(samples))))
		}
	}
	if logspace.Sum(logWeights) == logspace.Zero {
		return nil
	}
	modes := r.Search.Partition()
	result := Summarize(r.history, numbers, logWeights, math.Inf(1), &modes, peaks, nil)
	result.Evidence.Error = 1
	for m := range result.Modes {
		result.Modes[m].Evidence.Error = 1
	}
	return result
}

// Describe adds the method's own figures to a result, and judges them by it.
func (r *classicRun) Describe(result *sampler.Result) {
	if len(r.Groups) > 0 && r.Steps > 0 {
		result.Chains = &sampler.Chains{Count: r.chains() * len(r.Groups), Steps: r.Steps}
		for _, g := range r.Groups {
			result.Chains.RMinusOne, result.Chains.ESS = max(result.Chains.RMinusOne, g.RMinusOne), result.Chains.ESS+g.ESS
		}
	}
	if r.Own == nil {
		return
	}
	own := *r.Own
	gap := math.Abs(own.LogEvidence - result.Evidence.LogEvidence)
	switch {
	case r.Unsuited != "":
		own.Caveat = r.Unsuited
	case r.Settings.Method == laplaceMethod && own.Error > maxLaplaceError:
		own.Caveat = "the posterior is far from Gaussian"
	case !(gap < 4*math.Hypot(own.Error, result.Evidence.Error)):
		own.Caveat = fmt.Sprintf("it is %.2g from the importance-sampled value, so its chains have missed a phase or not mixed", gap)
	}
	result.Estimates = append(result.Estimates, own)
}

// Dispute takes convergence from another method's result that is well below what
// the survey has already found, as when nested sampling passes a narrow phase by.
func (r *classicRun) Dispute(result *sampler.Result) {
	if r.Surveyed == nil {
		return
	}
	if gap := r.Surveyed.LogEvidence - result.Evidence.LogEvidence; gap > 5*math.Hypot(r.Surveyed.Error, result.Evidence.Error) {
		result.Converged = false
		result.Warnings = append(result.Warnings, fmt.Sprintf("ln Z is too low by %.2g or more: draws around the highest maxima gave %.6g, "+
			"and nested sampling has not reached them; reparameterize the model, or narrow the priors", gap, r.Surveyed.LogEvidence))
	}
}

const laplaceMethod = "laplace"

// classicSettings decide the course of a run.
type classicSettings struct {
	Method     string
	Metropolis Metropolis
}

type classicPhase int

const (
	searching classicPhase = iota
	burningIn
	sampling
	tempering
	classicVerifying // The survey included.
	unsuited
)

// classicRun is one run of one of the methods.
type classicRun struct {
	Settings classicSettings
	Phase    classicPhase
	Unsuited string
	Search   *Search
	Walkers  []walker
	Steps    int
	Groups   []group
	Own      *sampler.MethodEstimate
	Verifier *Verifier
	Surveyed *sampler.Estimate
	history  *sampler.History
}

// Attach gives a restored run its history.
func (r *classicRun) Attach(history *sampler.History) {
	r.history = history
	if r.Search.Attach(history, nil); r.Verifier != nil {
		r.Verifier.Attach(history, exploration{r.Search, r})
	}
}

// exploration is the search, with the method's own estimate.
type exploration struct {
	*Search
	run *classicRun
}

// Done reports whether the run has its result.
func (r *classicRun) Done() bool {
	return r.Phase == classicVerifying && (r.Verifier.Finished || !r.Verifier.Drawing)
}

// walker is a Markov chain with one call out at a time.
type walker struct {
	Trail []int
}

// trails returns about so many evenly spaced points of the walkers' trails.
func trails(walkers []walker, count int) (numbers []int) {
	for _, w := range walkers {
		spacing := max(len(w.Trail)*len(walkers)/count, 1)
		for i := len(w.Trail) - 1; i >= 0; i -= spacing {
			numbers = append(numbers, w.Trail[i])
		}
	}
	return numbers
}
