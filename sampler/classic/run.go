// Package classic holds the methods that came before nested sampling: Metropolis
// chains, thermodynamic integration and Laplace's approximation.
//
// None of them can see a mode that it did not start in, and nor can verification.
// So a run first climbs from dispersed points to every maximum that it can find.
// Then the method has its turn. A survey by importance sampling looks for mass
// that the method's picture leaves out, and verification follows. At any stage
// the run may find the problem unsuited to it, and end with the reason.
//
// Exported fields are the saved state. Their names are part of the stored format.
package classic

import (
	"math"
	"slices"

	"github.com/nestling/nestling/sampler"
	"github.com/nestling/nestling/sampler/bound"
	"github.com/nestling/nestling/sampler/importance"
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
}

type phase int

const (
	scattering phase = iota
	climbing
	merging
	burningIn
	sampling
	tempering
	surveying
	explored
	verifying
	unsuited
)

// job is a run of queued points that one climb or walker waits for. Each goes
// on as soon as its own are told, so the order of calls is the same for any window.
type job struct{ Owner, Calls, Told int }

// Run is one run of one of the methods.
type Run struct {
	Settings
	Goal   sampler.Goal
	Random sampler.Random
	First  int // The run's first point.
	Phase  phase
	Queue  []float64 // Points that are yet to be asked.
	Jobs   []job
	Failed []int // The failed calls before verification.
	// Unsuited says why the method was given up, if it was.
	Unsuited string

	Climbs   []climb
	Distinct int // How many of the climbs are known to be at different maxima.
	Starts   []int
	Found    int // The maxima that were known before the last wave of climbs.
	Peaks    []peak
	Bases    []peak // Those of the climbs that have ended.
	Modes    bound.Partition

	Walkers        []walker
	Stretch, Steps int // Steps of each walker, in this stretch and in earlier ones.
	Groups         []group
	Tempering      *ladder
	Own            *sampler.MethodEstimate // Nil until the method has ended.

	Blocks importance.Survey
	Tries  int // The proposals that the survey has tried.
	// CallsPerESS and WorstRatio are the mean and the greatest weight that the
	// survey expects of the latest proposal.
	CallsPerESS, WorstRatio float64
	// Surveyed is the evidence of as much of the posterior as the survey has met.
	// It is nil until that means something.
	Surveyed *sampler.Estimate
	Verifier *importance.Verifier

	history *sampler.History
}

// New starts a run after whatever the history holds.
func New(settings Settings, goal sampler.Goal, random sampler.Random, history *sampler.History) *Run {
	r := &Run{Settings: settings, Goal: goal, Random: random, First: history.Asked(), history: history}
	if settings.Method == Laplace && slices.ContainsFunc(settings.Axes, func(axis sampler.Axis) bool { return axis.Integer }) {
		r.giveUp("an integer parameter has no Hessian")
	} else {
		r.scatter()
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
	r.Phase, r.Unsuited = unsuited, reason
	r.Climbs, r.Bases, r.Walkers, r.Tempering, r.Blocks, r.Verifier = nil, nil, nil, nil, nil, nil
}

// GivenUp reports whether the run has ended with no result.
func (r *Run) GivenUp() bool { return r.Phase == unsuited }

func (r *Run) submit(owner int, points ...[]float64) {
	for _, point := range points {
		r.Queue = append(r.Queue, point...)
	}
	r.Jobs = append(r.Jobs, job{Owner: owner, Calls: len(points)})
}

func (r *Run) submitPositions(owner int, positions [][]float64) {
	for i, y := range positions {
		positions[i], _ = r.unitCube(y)
	}
	r.submit(owner, positions...)
}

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
func (r *Run) Tell(number int) {
	if r.Phase == verifying {
		r.Verifier.Tell()
		r.judgeVerification()
		return
	}
	if number < r.First {
		return
	}
	if math.IsNaN(r.history.LogLikes[number]) {
		r.Failed = append(r.Failed, number)
	}
	if r.Jobs[0].Told++; r.Jobs[0].Told < r.Jobs[0].Calls {
		return
	}
	owner, first := r.Jobs[0].Owner, number+1-r.Jobs[0].Calls
	r.Jobs = r.Jobs[1:]
	switch r.Phase {
	case climbing:
		r.tellClimb(owner, first)
	case merging:
		r.merge(first)
	case burningIn, sampling:
		r.tellWalker(owner, number, 1)
	case tempering:
		r.tellWalker(owner, number, r.Tempering.Power)
	}
	r.advance()
}

// advance moves on until there is something to ask, or the run has ended.
func (r *Run) advance() {
	for len(r.Jobs) == 0 && r.Phase < explored {
		switch {
		case r.Phase == scattering:
			r.startClimbs()
		case r.Phase <= merging && r.Distinct < len(r.Climbs):
			r.testValleys()
		case r.Phase == merging && slices.ContainsFunc(r.Climbs, func(c climb) bool { return !c.Newton }):
			r.polish()
		case r.Phase == merging && r.climbAgain():
		case r.Phase == merging:
			if r.listPeaks(); r.Phase != unsuited {
				r.startMethod()
			}
		case r.Phase == tempering:
			r.nextRung()
		case r.Phase == surveying:
			r.judgeSurvey()
		default:
			r.judgeChains()
		}
	}
	if r.Phase == explored && r.Goal.Verify {
		r.Phase, r.Verifier = verifying, importance.New(r.verification(), r.Goal, sampler.NewRandom(r.Random.Stream().Uint64(), 0), r.history, r)
		_, logWeights := r.Posterior()
		rough, _ := importance.Estimate(logWeights, math.Inf(1))
		r.Verifier.StartFrom(r.Blocks[len(r.Blocks)-1].Proposal, r.Modes, rough.LogEvidence, r.CallsPerESS)
		r.Verifier.Reference, r.Verifier.Rounds[0].Demanded = r.Reference(), 10*r.WorstRatio
	}
}

func (r *Run) startMethod() {
	switch r.Method {
	case MetropolisHastings:
		r.startChains()
	case Thermodynamic:
		r.startTempering()
	default:
		r.startSurvey(r.laplaceProposal())
	}
}

func (r *Run) verification() importance.Settings {
	return importance.Settings{Axes: r.Axes, ModeFloor: math.Inf(1), First: r.First}
}

func (r *Run) judgeVerification() {
	switch v := r.Verifier; {
	case !v.Drawing:
		v.StartRound()
	case !v.Finished:
	case v.Doubt != "" || v.Latest.ESS < r.Goal.ESS || v.Latest.Evidence.Error > r.Goal.LogEvidenceError:
		r.giveUp("verification failed with the proposal that it gave")
	case !v.Covers([]int{r.best()}):
		r.giveUp("the likelihood has a spike that its proposal does not reach")
	}
}

// best is the point of highest likelihood.
func (r *Run) best() int {
	best := r.First
	for number := r.First; number < r.history.Told(); number++ {
		if r.logLike(number) > r.logLike(best) {
			best = number
		}
	}
	return best
}

// Done reports whether the run has its result.
func (r *Run) Done() bool { return r.Phase == explored || r.Phase == verifying && r.Verifier.Finished }

// Reconsider takes a new goal, and new values of failed calls. If those show that
// the search was kept from a part of the prior that matters, it starts again.
func (r *Run) Reconsider(goal sampler.Goal) {
	r.Goal = goal
	revived := slices.DeleteFunc(slices.Clone(r.Failed), func(number int) bool { return !r.history.Allowed(number) })
	r.Failed = slices.DeleteFunc(r.Failed, func(number int) bool { return !math.IsNaN(r.history.LogLikes[number]) })
	scattered, _ := slices.BinarySearch(revived, r.First+r.priorDraws())
	switch {
	case len(revived) > 0 && (r.Phase != verifying || scattered > r.priorDraws()/50 || !r.Verifier.Covers(revived)):
		*r = *New(r.Settings, goal, r.Random, r.history)
	case r.Phase == verifying:
		r.Verifier.Reconsider(goal)
		r.judgeVerification()
	default:
		r.advance()
	}
}
