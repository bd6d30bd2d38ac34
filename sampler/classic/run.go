// Package classic holds the methods that came before nested sampling: Metropolis
// chains, thermodynamic integration and Laplace's approximation.
//
// None of them can see a mode that it did not start in, and nor can verification. So a run first has
// package modesearch find every maximum that it can. Then the method has its turn:
//
//   - Metropolis chains keep to their own modes. They learn their steps during burn-in, and then run with those
//     frozen until R-1 is small. The estimate is Gelfand and Dey's reciprocal mean.
//   - Thermodynamic integration takes islands of walkers from the prior to the posterior, up a ladder of powers
//     of the likelihood whose steps follow the spread of ln L. The estimate is the integral of the mean of ln L.
//   - Laplace's approximation makes no more calls. The estimate is the sum of the Gaussians at the maxima.
//
// Trial rounds then look for mass that the method left out, such as a slab under a spike, and verification
// gives the headline and the modes' weights. A run finds the problem unsuited, and ends with the reason, if
// the search gives up, the chains do not come to agree, or the ladder does not reach the posterior.
package classic

import (
	"slices"

	"github.com/nestling/nestling/internal/linalg"
	"github.com/nestling/nestling/sampler"
	"github.com/nestling/nestling/sampler/bound"
	"github.com/nestling/nestling/sampler/explore"
	"github.com/nestling/nestling/sampler/importance"
	"github.com/nestling/nestling/sampler/modesearch"
	"github.com/nestling/nestling/sampler/proposal"
)

// The methods.
const (
	MetropolisHastings = "metropolis"
	Thermodynamic      = "thermodynamic"
	Laplace            = "laplace"
)

// Settings decide the course of a run.
type Settings struct {
	Method         string
	Axes           []sampler.Axis
	Metropolis     Metropolis
	SearchSettings modesearch.Settings
}

// temperingDraws is the fewest draws from the prior that start the walkers of thermodynamic integration.
const temperingDraws = 2000

type phase int

const (
	searching phase = iota
	burningIn
	sampling
	tempering
	explored
	unsuited
)

// Run is one run of one of the methods.
type Run struct {
	Settings
	Goal   sampler.Goal
	Random sampler.Random
	Phase  phase
	// GaveUp says why the method was given up, if it was.
	GaveUp string

	Search *modesearch.Search
	Bulks  []bound.Ellipsoid // Of the search's modes.

	Queue        sampler.Queue[int]
	Walkers      []walker
	Batch, Steps int // Slow steps of each walker, in this batch and in earlier ones.
	Cycle        cycle
	Groups       []group
	Tempering    *ladder
	Own          *sampler.MethodEstimate // Nil until the method has ended.

	// Fitted is the proposal that the method's samples gave, if it has any.
	Fitted proposal.Proposal

	history *sampler.History
}

// New starts a run after whatever the history holds.
func New(settings Settings, goal sampler.Goal, random sampler.Random, history *sampler.History) *Run {
	r := &Run{Settings: settings, Goal: goal, Random: random, history: history}
	draws := modesearch.PriorDraws(len(r.Axes), r.SearchSettings.Effort)
	if r.Method == Thermodynamic {
		draws = max(draws, temperingDraws)
	}
	r.Search = modesearch.New(r.Axes, draws, r.SearchSettings, r.Random.Split(), history)
	if settings.Method == Laplace && slices.ContainsFunc(settings.Axes, func(axis sampler.Axis) bool { return axis.Integer }) {
		r.giveUp("an integer parameter has no Hessian")
	}
	return r
}

// Attach gives a restored run its history.
func (r *Run) Attach(history *sampler.History) {
	r.history = history
	r.Search.Attach(history, nil)
}

func (r *Run) giveUp(reason string) {
	r.Phase, r.GaveUp = unsuited, reason
	r.Walkers, r.Tempering = nil, nil
}

// Ask appends a point to the history, unless all wait on pending ones.
func (r *Run) Ask() bool {
	if r.Phase == searching {
		return r.Search.Ask()
	}
	return r.Queue.Ask(r.history)
}

// Tell takes note that a point's value has entered the history.
func (r *Run) Tell(number int) {
	if r.Phase == searching {
		r.Search.Tell(number)
	} else {
		owner, _, _ := r.Queue.Tell(number)
		r.tellWalker(owner, number)
	}
	if r.Phase == searching && r.Search.Done() {
		r.startMethod()
	}
	for len(r.Queue.Jobs) == 0 && r.Phase != searching && !r.Done() {
		if r.Phase == tempering {
			r.nextRung()
		} else if !r.nextTurn() {
			r.judgeChains()
		}
	}
}

func (r *Run) startMethod() {
	r.Bulks = r.Search.Ellipsoids(r.Search.Modes)
	switch {
	case r.Search.GaveUp != "":
		r.giveUp(r.Search.GaveUp)
	case r.Method == MetropolisHastings:
		r.startChains()
	case r.Method == Thermodynamic:
		r.startTempering()
	default:
		r.finish(proposal.Proposal{})
	}
}

// modeOf is the mode that a point of the unit cube belongs to.
func (r *Run) modeOf(point []float64) int {
	if len(r.Bulks) == 1 {
		return 0
	}
	return bound.Nearest(r.Bulks, linalg.PointsOf(point, len(point)))[0]
}

func (r *Run) finish(fitted proposal.Proposal) {
	r.Phase, r.Fitted, r.Walkers, r.Tempering = explored, fitted, nil, nil
}

// Findings starts the trial rounds from the method's samples, or else from the search's Gaussians.
func (r *Run) Findings() explore.Findings {
	return explore.Findings{
		Exploration: exploration{r.Search, r}, Peaks: r.Search.Tops(), Order: r.Search.Order, GaveUp: r.GaveUp,
		Adaptation: func() importance.Adaptation {
			adaptation := r.Search.Adaptation()
			if len(r.Fitted.Mixtures) > 0 {
				adaptation.Proposal = r.Fitted
			}
			return adaptation
		},
	}
}

// Refine has the search climb on, after which the method has its turn again.
func (r *Run) Refine(numbers []int) bool {
	if !r.Search.Refine(numbers) {
		return false
	}
	r.searchAgain()
	return true
}

func (r *Run) searchAgain() { r.Phase, r.Groups, r.Steps, r.Own = searching, nil, 0, nil }

// exploration is the search, with the method's own estimate.
type exploration struct {
	*modesearch.Search
	run *Run
}

// Reference is the thermodynamic integral, since only that is independent of the
// proposal and has an error that holds whatever the posterior's shape.
func (e exploration) Reference() sampler.Estimate {
	if e.run.Method == Thermodynamic {
		return e.run.Own.Estimate
	}
	return e.Search.Reference()
}

// Done reports whether the method has ended or been given up.
func (r *Run) Done() bool { return r.Phase == explored || r.Phase == unsuited }

// misleadingShare of the draws from the prior may have hidden a mode from the search.
const misleadingShare = 0.02

// Reconsider is misled by any revived point, until verification can show that it does not matter.
func (r *Run) Reconsider(goal sampler.Goal, revived []int, verifying bool) (misled bool) {
	r.Goal = goal
	scattered, _ := slices.BinarySearch(revived, r.Search.First+r.Search.Draws)
	misled = len(revived) > 0 && (!verifying || float64(scattered) > misleadingShare*float64(r.Search.Draws))
	if !misled && (r.Phase == searching || r.Phase == explored) && r.Search.Deepen(goal.Depth()) {
		r.searchAgain()
	}
	return misled
}
