// Package classic holds the methods that came before nested sampling: Metropolis
// chains, thermodynamic integration and Laplace's approximation.
//
// None of them can see a mode that it did not start in, and nor can verification.
// So a run first searches for every maximum that it can find. Then the method has
// its turn. A survey by importance sampling looks for mass that the method's picture
// leaves out, and verification follows. At any stage the run may find the problem
// unsuited to it, and end with the reason.
//
// Exported fields are the saved state. Their names are part of the stored format.
package classic

import (
	"math"
	"slices"

	"github.com/nestling/nestling/internal/linalg"
	"github.com/nestling/nestling/sampler"
	"github.com/nestling/nestling/sampler/bound"
	"github.com/nestling/nestling/sampler/importance"
	"github.com/nestling/nestling/sampler/search"
)

// The methods.
const (
	MetropolisHastings = "metropolis"
	Thermodynamic      = "thermodynamic"
	Laplace            = "laplace"
)

// Names lists the methods.
func Names() []string { return []string{MetropolisHastings, Thermodynamic, Laplace} }

// Settings decide the course of a run.
type Settings struct {
	Method     string
	Axes       []sampler.Axis
	Metropolis Metropolis
	// Effort, from 1, is the factor on the calls of the search.
	Effort float64
}

// temperingDraws is the fewest draws from the prior that start the walkers of thermodynamic integration.
const temperingDraws = 2000

type phase int

const (
	searching phase = iota
	burningIn
	sampling
	tempering
	verifying // The survey included.
	unsuited
)

// Run is one run of one of the methods.
type Run struct {
	Settings
	Goal   sampler.Goal
	Random sampler.Random
	Phase  phase
	Failed []int // The failed calls before verification.
	// Unsuited says why the method was given up, if it was.
	Unsuited string

	Search *search.Search
	Bulks  []bound.Ellipsoid // Of the search's modes.

	Errands        sampler.Errands
	Walkers        []walker
	Stretch, Steps int // Steps of each walker, in this stretch and in earlier ones.
	Groups         []group
	Tempering      *ladder
	Own            *sampler.MethodEstimate // Nil until the method has ended.

	Verifier *importance.Verifier
	// Surveyed is the survey's evidence, which outlasts a verifier that is given up.
	Surveyed *sampler.Estimate

	history *sampler.History
}

// New starts a run after whatever the history holds.
func New(settings Settings, goal sampler.Goal, random sampler.Random, history *sampler.History) *Run {
	r := &Run{Settings: settings, Goal: goal, Random: random, history: history}
	draws := search.PriorDraws(len(r.Axes), r.Effort)
	if r.Method == Thermodynamic {
		draws = max(draws, temperingDraws)
	}
	r.Search = search.New(r.Axes, draws, r.Effort, r.newStream(), history)
	if settings.Method == Laplace && slices.ContainsFunc(settings.Axes, func(axis sampler.Axis) bool { return axis.Integer }) {
		r.giveUp("an integer parameter has no Hessian")
	}
	return r
}

func (r *Run) newStream() sampler.Random { return sampler.NewRandom(r.Random.Stream().Uint64(), 0) }

// Attach gives a restored run its history.
func (r *Run) Attach(history *sampler.History) {
	r.history = history
	if r.Search.Attach(history, nil); r.Verifier != nil {
		r.Verifier.Attach(history, exploration{r.Search, r})
	}
}

func (r *Run) giveUp(reason string) {
	r.Phase, r.Unsuited = unsuited, reason
	r.Walkers, r.Tempering, r.Verifier = nil, nil, nil
}

// GivenUp reports whether the run has ended with no result.
func (r *Run) GivenUp() bool { return r.Phase == unsuited }

// Ask appends a point to the history, unless all wait on pending ones.
func (r *Run) Ask() bool {
	switch r.Phase {
	case searching:
		return r.Search.Ask()
	case verifying:
		return r.Verifier.Ask()
	}
	return r.Errands.Ask(r.history)
}

// Tell takes note that a point's value has entered the history.
func (r *Run) Tell(number int) {
	if number < r.Search.First {
		return
	}
	if math.IsNaN(r.history.LogLikes[number]) && (r.Phase != verifying || r.Verifier.Surveying()) {
		r.Failed = append(r.Failed, number)
	}
	switch r.Phase {
	case searching:
		r.Search.Tell(number)
	case verifying:
		if r.Search.Watch(number); r.Verifier.Tell() && r.Search.Resume() {
			r.Phase, r.Verifier, r.Groups, r.Steps, r.Own = searching, nil, nil, 0, nil
		}
	default:
		owner, _, _ := r.Errands.Tell(number)
		r.tellWalker(owner, number)
	}
	r.advance()
}

// advance moves on until there is something to ask, or the run has ended.
func (r *Run) advance() {
	if r.Phase == searching && r.Search.Done() {
		r.startMethod()
	}
	for len(r.Errands.Open) == 0 && r.Phase > searching && r.Phase < verifying {
		if r.Phase == tempering {
			r.nextRung()
		} else {
			r.judgeChains()
		}
	}
	if r.Phase != verifying {
		return
	}
	v := r.Verifier
	if r.Surveyed = v.Survey.Evidence; r.Method == Laplace && r.Surveyed != nil && v.Surveying() {
		// The approximation has no error of its own, so the survey measures one.
		own := sampler.Estimate{LogEvidence: r.Search.LogLaplace()}
		own.Error = math.Hypot(own.LogEvidence-r.Surveyed.LogEvidence, r.Surveyed.Error)
		r.Own = &sampler.MethodEstimate{Name: r.Method, Estimate: own}
	}
	if !v.Drawing && r.Goal.Verify {
		v.StartRound()
	} else if fault := v.Fault(); fault != "" {
		r.giveUp(fault)
	}
}

func (r *Run) startMethod() {
	switch r.Bulks = r.Search.Ellipsoids(r.Search.Modes); {
	case r.Search.Unsuited != "":
		r.giveUp(r.Search.Unsuited)
	case r.Method == MetropolisHastings:
		r.startChains()
	case r.Method == Thermodynamic:
		r.startTempering()
	default:
		r.startSurvey(importance.Proposal{})
	}
}

// modeOf is the mode that a point of the unit cube belongs to.
func (r *Run) modeOf(point []float64) int {
	if len(r.Bulks) == 1 {
		return 0
	}
	return bound.Nearest(r.Bulks, linalg.PointsOf(point, len(point)))[0]
}

// startSurvey tries the proposal that was fitted to the method's samples, if there is one.
func (r *Run) startSurvey(fitted importance.Proposal) {
	survey := r.Search.Survey()
	if len(fitted.Mixtures) > 0 {
		survey.Proposal = fitted
	}
	r.Phase, r.Walkers, r.Tempering = verifying, nil, nil
	r.Verifier = importance.New(r.verification(), r.Goal, r.newStream(), r.history, exploration{r.Search, r})
	r.Verifier.StartSurvey(survey)
}

func (r *Run) verification() importance.Settings {
	return importance.Settings{Axes: r.Axes, ModeFloor: math.Inf(1), First: r.Search.First}
}

// exploration is the search, with the method's own estimate.
type exploration struct {
	*search.Search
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

// Done reports whether the run has its result.
func (r *Run) Done() bool {
	return r.Phase == verifying && (r.Verifier.Finished || !r.Verifier.Drawing)
}

// Reconsider takes a new goal, and new values of failed calls. If those show that
// the search was kept from a part of the prior that matters, it starts again.
func (r *Run) Reconsider(goal sampler.Goal) {
	r.Goal = goal
	revived := slices.DeleteFunc(slices.Clone(r.Failed), func(number int) bool { return !r.history.Allowed(number) })
	r.Failed = slices.DeleteFunc(r.Failed, func(number int) bool { return !math.IsNaN(r.history.LogLikes[number]) })
	scattered, _ := slices.BinarySearch(revived, r.Search.First+r.Search.Draws)
	if len(revived) > 0 && (r.Phase != verifying || scattered > r.Search.Draws/50 || !r.Verifier.Covers(revived)) {
		*r = *New(r.Settings, goal, r.Random, r.history)
	} else if r.Phase == verifying {
		r.Verifier.Reconsider(goal)
		r.advance()
	}
}
