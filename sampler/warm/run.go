// Package warm starts a run from an earlier posterior, in place of exploring.
//
// If the earlier samples have a known density, they are first weighed anew. Failing
// that, a proposal is fitted to them, a survey tests and mends it, and verification
// follows. A survey that finds the posterior elsewhere does not chase it, since the
// earlier one then says nothing of its modes: the run ends with the reason.
//
// Exported fields are the saved state. Their names are part of the stored format.
package warm

import (
	"fmt"
	"math"
	"slices"

	"github.com/nestling/nestling/internal/logspace"
	"github.com/nestling/nestling/sampler"
	"github.com/nestling/nestling/sampler/bound"
	"github.com/nestling/nestling/sampler/importance"
)

type phase int

const (
	reweighting phase = iota
	reweighted
	verifying // The survey included.
	lost
)

// Run is one run from an earlier posterior.
type Run struct {
	Axes   []sampler.Axis
	Goal   sampler.Goal
	Random sampler.Random
	Phase  phase
	Queue  []float64 // Points that are yet to be asked.
	// Lost says why the earlier posterior was given up, and Resampled why its samples were.
	Lost, Resampled string

	Old      *Draws // Of the history's first points, if they are the earlier samples.
	Modes    bound.Partition
	Proposal importance.Proposal
	Verifier *importance.Verifier

	history *sampler.History
}

// New starts a run on an empty history.
func New(axes []sampler.Axis, start *Start, goal sampler.Goal, random sampler.Random, history *sampler.History) *Run {
	r := &Run{Axes: axes, Goal: goal, Random: random, Old: start.Draws, history: history}
	switch {
	case !r.guess(start):
		r.giveUp("too few of its samples lie within the priors")
	case r.Old != nil:
		r.Queue = slices.Clone(start.Points)
	default:
		r.startSurvey()
	}
	return r
}

// Attach gives a restored run its history.
func (r *Run) Attach(history *sampler.History) {
	if r.history = history; r.Verifier != nil {
		r.Verifier.Attach(history, r)
	}
}

func (r *Run) giveUp(reason string) {
	r.Phase, r.Lost, r.Verifier = lost, reason, nil
}

// GivenUp reports whether the run has ended with no result.
func (r *Run) GivenUp() bool { return r.Phase == lost }

// Ask appends a point to the history, unless all wait on pending ones.
func (r *Run) Ask() bool {
	if r.Phase == verifying {
		return r.Verifier.Ask()
	}
	if len(r.Queue) == 0 {
		return false
	}
	r.history.Points, r.Queue = append(r.history.Points, r.Queue[:len(r.Axes)]...), r.Queue[len(r.Axes):]
	return true
}

// Tell takes note that a point's value has entered the history.
func (r *Run) Tell(int) {
	switch {
	case r.Phase == verifying:
		r.Verifier.Tell()
		r.judgeVerification()
	case len(r.Queue) == 0 && r.history.Pending() == 0:
		r.judgeWeights()
	}
}

// reweigh gives the earlier samples their new weights.
func (r *Run) reweigh() (numbers []int, logWeights []float64) {
	for number, logDensity := range r.Old.LogDensities[:min(len(r.Old.LogDensities), r.history.Told())] {
		if r.history.Allowed(number) {
			numbers, logWeights = append(numbers, number), append(logWeights, r.history.LogLikes[number]-logDensity)
		}
	}
	return numbers, logWeights
}

func (r *Run) judgeWeights() {
	numbers, logWeights := r.reweigh()
	evidence, ess := importance.Estimate(logWeights, r.Old.Count)
	switch {
	case len(numbers) == 0:
		r.Resampled = "none of the earlier samples is allowed"
	case !r.Goal.ExcludeFailures && slices.ContainsFunc(r.history.LogLikes, math.IsNaN):
		r.Resampled = "some calls failed at the earlier samples"
	case ess < r.Old.LeastESS || evidence.Error > r.Goal.LogEvidenceError:
		r.Resampled = fmt.Sprintf("the new weights leave an ESS of %.0f and an error of %.2g, which miss the target", ess, evidence.Error)
	default:
		k, dominated := importance.Dominated(logWeights)
		if r.Phase = reweighted; !dominated {
			return
		}
		r.Resampled = fmt.Sprintf("a few samples dominate the new weights (Pareto k = %.2f)", k)
	}
	r.startSurvey()
}

func (r *Run) startSurvey() {
	r.Phase, r.Verifier = verifying, importance.New(r.verification(), r.Goal, sampler.NewRandom(r.Random.Stream().Uint64(), 0), r.history, r)
	r.Verifier.StartSurvey(importance.Survey{Proposal: r.Proposal, Guard: importance.Prior(len(r.Axes)), Stays: true})
}

func (r *Run) verification() importance.Settings {
	return importance.Settings{Axes: r.Axes, ModeFloor: math.Inf(1), First: r.first()}
}

func (r *Run) first() int {
	if r.Old == nil {
		return 0
	}
	return len(r.Old.LogDensities)
}

func (r *Run) judgeVerification() {
	switch v := r.Verifier; {
	case !v.Drawing:
		v.StartRound()
	case !v.Finished && float64(v.Latest.CallsLeft) > r.mostCalls():
		r.giveUp("verification found mass that its samples leave out")
	case v.Fault() != "":
		r.giveUp(v.Fault())
	}
}

// mostCalls is several times what exploring afresh would take.
func (r *Run) mostCalls() float64 {
	_, family := sampler.QuickAxes(r.Axes)
	d, samples := float64(len(r.Axes)), max(r.Goal.ESS, 1/(r.Goal.LogEvidenceError*r.Goal.LogEvidenceError))
	return float64(family) * (10*samples + 1000*d*d)
}

// Done reports whether the run has its result.
func (r *Run) Done() bool {
	return r.Phase == reweighted || r.Phase == verifying && r.Verifier.Finished
}

// Reconsider takes a new goal, and new values of failed calls.
func (r *Run) Reconsider(goal sampler.Goal) {
	if r.Phase <= reweighted && goal.ESS != r.Goal.ESS {
		r.Old.LeastESS = goal.ESS
	}
	switch r.Goal = goal; r.Phase {
	case reweighted:
		r.judgeWeights()
	case verifying:
		r.Verifier.Reconsider(goal)
		r.judgeVerification()
	}
}

// Posterior is empty, since the survey makes all the draws.
func (r *Run) Posterior() (numbers []int, logWeights []float64) { return nil, nil }

// LogDensity is that of no draws.
func (r *Run) LogDensity(numbers []int) []float64 {
	return slices.Repeat([]float64{logspace.Zero}, len(numbers))
}

// Ladder is empty, since the run makes no nested regions.
func (r *Run) Ladder() [][]bound.Ellipsoid { return nil }

// Partition has the modes of the earlier posterior.
func (r *Run) Partition() bound.Partition { return r.Modes }

// Reference says that there is no independent estimate.
func (r *Run) Reference() sampler.Estimate { return sampler.Estimate{Error: math.Inf(1)} }

// Progress has no estimate before verification.
func (r *Run) Progress() sampler.Progress {
	progress := sampler.Progress{Stage: sampler.Exploring, Evidence: sampler.Estimate{LogEvidence: logspace.Zero}}
	if r.Phase == verifying {
		progress = r.Verifier.Progress()
	}
	if r.Done() {
		progress.Stage, progress.CallsLeft = sampler.Finished, 0
	}
	return progress
}

// Result is the best answer so far, or nil.
func (r *Run) Result() *sampler.Result {
	var result *sampler.Result
	switch r.Phase {
	case reweighted:
		numbers, logWeights := r.reweigh()
		k, _ := importance.Dominated(logWeights)
		result = importance.Summarize(r.history, numbers, logWeights, r.Old.Count, &r.Modes, nil, nil)
		result.Converged, result.Verification = true, &sampler.Verification{Draws: int(math.Round(r.Old.Count)), ParetoK: k}
	case verifying:
		result = r.Verifier.Result(nil, nil)
	}
	if result == nil {
		if r.Phase == verifying {
			result = r.Verifier.Pooled(nil)
		}
		if result == nil {
			return nil
		}
		result.Warnings = []string{"verification has not finished, so the evidence and the constraints may be far from right"}
	}
	if r.Phase == verifying {
		result.Warnings = append(result.Warnings, r.Verifier.Warnings()...)
	}
	result.Warnings = append(result.Warnings, "the run started from an earlier posterior, so only that one's modes were considered")
	return result
}
