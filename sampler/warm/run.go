// Package warm starts a run from an earlier posterior, in place of exploring.
//
// If the earlier samples have a known density, they are first weighed anew. Failing
// that, a proposal is fitted to them, for the trial rounds to test and mend. If those
// find the posterior elsewhere they do not chase it, since the earlier one then says
// nothing of its modes.
package warm

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/nestling/nestling/internal/resample"
	"github.com/nestling/nestling/sampler"
	"github.com/nestling/nestling/sampler/bound"
	"github.com/nestling/nestling/sampler/explore"
	"github.com/nestling/nestling/sampler/importance"
	"github.com/nestling/nestling/sampler/modes"
	"github.com/nestling/nestling/sampler/proposal"
	"github.com/nestling/nestling/sampler/symmetry"
)

type phase int

const (
	reweighting phase = iota
	reweighted
	swapping
	drawingAfresh
	lost
)

const tooFewSamples = "too few of its samples lie within the priors"

// Run is one run from an earlier posterior.
type Run struct {
	Axes   []sampler.Axis
	Goal   sampler.Goal
	Random sampler.Random
	Phase  phase
	Queue  sampler.Queue[int]
	// GaveUp says why the earlier posterior was given up, and Resampled why its samples were.
	GaveUp, Resampled string

	Old *Draws // Of the history's first points, if they are the earlier samples.
	// Samples, with their LogWeights, are kept until the proposal has been fitted to them.
	Samples    *sampler.History
	LogWeights []float64
	Swaps      symmetry.Trial
	Order      symmetry.Order
	Modes      modes.Partition
	Proposal   proposal.Proposal

	history *sampler.History
}

// New starts a run. Samples can be weighed anew only on an empty history.
func New(axes []sampler.Axis, start *Start, goal sampler.Goal, random sampler.Random, history *sampler.History) *Run {
	r := &Run{Axes: axes, Goal: goal, Random: random, Old: start.Draws, history: history}
	r.Samples, r.LogWeights = start.samples(len(axes), r.Random.Stream())
	switch {
	case r.Samples.Told() < 4*bound.MinPoints(len(axes)):
		r.Phase, r.GaveUp = lost, tooFewSamples
	case r.Old != nil:
		r.guess()
		if r.Phase != lost {
			r.Queue.Submit(0, slices.Collect(slices.Chunk(start.Points, len(axes)))...)
		}
	default:
		heaviest := slices.Clone(r.Samples.Point(floats.MaxIdx(r.LogWeights)))
		r.Phase, r.Swaps = swapping, symmetry.Trial{Axes: axes, Declared: start.Exchangeable, Point: heaviest}
		r.trySwaps()
	}
	return r
}

// Attach gives a restored run its history.
func (r *Run) Attach(history *sampler.History) { r.history = history }

// Ask appends an earlier sample to the history, if any is left.
func (r *Run) Ask() bool { return r.Queue.Ask(r.history) }

// Tell takes note that a point's value has entered the history.
func (r *Run) Tell(number int) {
	_, _, whole := r.Queue.Tell(number)
	if whole && r.Phase == swapping {
		r.trySwaps()
	} else if whole {
		r.judgeWeights()
	}
}

// reweigh gives the earlier samples their new weights.
func (r *Run) reweigh() sampler.Weighted {
	numbers := r.history.AllowedAmong(0, len(r.Old.LogDensities))
	return r.history.Weigh(numbers, resample.At(r.Old.LogDensities, numbers))
}

func (r *Run) judgeWeights() {
	logWeights := r.reweigh().LogWeights
	evidence, ess := importance.Estimate(logWeights, r.Old.Count)
	switch {
	case len(logWeights) == 0:
		r.Resampled = "none of the earlier samples is allowed"
	case !r.Goal.ExcludeFailures && slices.ContainsFunc(r.history.LogLikes, math.IsNaN):
		r.Resampled = "some calls failed at the earlier samples"
	case ess < r.Old.LeastESS || evidence.Error > r.Goal.LogEvidenceError:
		r.Resampled = fmt.Sprintf("the new weights leave an ESS of %.0f and an error of %.2g, which miss the target", ess, evidence.Error)
	default:
		k, dominated := importance.Dominated(logWeights)
		if !dominated {
			r.Phase = reweighted
			return
		}
		r.Resampled = fmt.Sprintf("a few samples dominate the new weights (Pareto k = %.2f)", k)
	}
	r.Phase = drawingAfresh
}

// Findings has no draws, since the trial rounds make them all.
func (r *Run) Findings() explore.Findings {
	return explore.Findings{
		Exploration: importance.Draws{History: r.history, Modes: func() modes.Partition { return r.Modes }},
		Adaptation: func() importance.Adaptation {
			return importance.Adaptation{Proposal: r.Proposal, Defensive: proposal.Prior(len(r.Axes)), Anchored: true}
		},
		Order: r.Order, MostCalls: r.mostCalls(), Verified: r.Phase == reweighted, GaveUp: r.GaveUp,
	}
}

// mostCalls is several times what exploring afresh would take.
func (r *Run) mostCalls() float64 {
	_, family := sampler.QuickAxes(r.Axes)
	d, samples := float64(len(r.Axes)), max(r.Goal.ESS, 1/(r.Goal.LogEvidenceError*r.Goal.LogEvidenceError))
	return float64(family) * (10*samples + 1000*d*d)
}

// Done reports whether the earlier samples have been weighed, or need not be.
func (r *Run) Done() bool { return r.Phase != reweighting && r.Phase != swapping }

// Reconsider judges the new weights again. Revived points cannot have misled it, since it did not explore.
func (r *Run) Reconsider(goal sampler.Goal, _ []int, _ bool) (misled bool) {
	if r.Phase <= reweighted && goal.ESS != r.Goal.ESS {
		r.Old.LeastESS = goal.ESS
	}
	r.Goal = goal
	if r.Phase == reweighted {
		r.judgeWeights()
	}
	return false
}

// Progress says so if weighing the earlier samples anew was not enough.
func (r *Run) Progress() sampler.Progress {
	progress := sampler.Progress{Stage: sampler.Exploring}
	if r.Resampled != "" {
		progress.Notice = r.Resampled + ", so the run draws new samples"
	}
	return progress
}

// Result is the earlier samples under their new weights, if those will do.
func (r *Run) Result() *sampler.Result {
	if r.Phase != reweighted {
		return nil
	}
	w := r.reweigh()
	k, _ := importance.Dominated(w.LogWeights)
	result := importance.Summarize(r.history, w, r.Old.Count, r.Modes, nil, nil)
	result.Converged, result.Verification = true, &sampler.Verification{Draws: int(math.Round(r.Old.Count)), ParetoK: k}
	return result
}

// Describe says what such a run cannot see.
func (r *Run) Describe(result *sampler.Result, _ *sampler.Estimate) {
	result.Warnings = append(result.Warnings, "the run started from an earlier posterior, so only that one's modes were considered")
}
