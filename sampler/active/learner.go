// Package active learns a posterior from few calls, with Gaussian processes that
// choose where to call next, after GPry (El Gammal, Schöneberg, Torrado and
// Fidler, arXiv:2211.02045).
//
//  1. Design: a Latin hypercube fills the prior.
//  2. Model: each basin of the posterior has a process of package gp, and classifiers for where the
//     likelihood is excluded or far too low. Constraints are not learned, but applied exactly.
//  3. Acquisition: calls go where the posterior is high and in doubt, to remote tails, and to where it could
//     be far above the model. Pending points are taken at their predicted values, so no worker waits for a
//     batch. A basin rests after several right predictions in a row.
//  4. Scouting: package modesearch makes a brief search for other modes, each of which starts a basin. It
//     sees far less of the prior than a search of its own would, and misses a mode on whose slopes no draw lands.
//  5. Check: the emulated posterior is importance-sampled, and fresh true calls correct its evidence. It
//     passes if the two posteriors are close, no one call moves ln Z by much, the derived values are right,
//     and the error meets the target. Otherwise those calls become training points.
//
// An emulator that has not passed within its budget becomes the proposal for true calls. One that is too
// rough for that, or has too many modes, is given up.
//
// All of its geometry is in the emulator's warped cube, and its values are the log-posterior there.
package active

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/nestling/nestling/emulator"
	"github.com/nestling/nestling/emulator/gp"
	"github.com/nestling/nestling/internal/geometry"
	"github.com/nestling/nestling/internal/linalg"
	"github.com/nestling/nestling/internal/logspace"
	"github.com/nestling/nestling/internal/resample"
	"github.com/nestling/nestling/sampler"
	"github.com/nestling/nestling/sampler/modesearch"
)

// Settings fix the course of the learning.
type Settings struct {
	Axes   []sampler.Axis
	Kernel gp.Kernel
	Seed   uint64
	// Start is a guess at the posterior. It is empty if there is none.
	Start Start
	// Rulers read the parameters off the axes. They may be nil.
	Rulers []gp.Ruler
	// Mapped are the axes whose parameters the worker maps. Their values are the first derived ones.
	Mapped []int
	// SearchSettings are for the search for other modes, whose depth is the goal's.
	SearchSettings modesearch.Settings
}

// Start is a place in the unit cube, with a width along each axis.
type Start struct {
	Center, Widths []float64
}

// Phase is what a learner is doing.
type Phase int

// The phases. A learner may go back to Learning from the two after it.
const (
	Designing Phase = iota // Filling the prior with points.
	Learning
	Scouting // Looking for other basins.
	Checking
	Learned // The emulator has passed its check, or none was asked for.
	// Inexact means that the emulator stays too rough to stand for the
	// posterior, though it would do as a proposal. Lost means that it would not.
	Inexact
	Lost
)

// Observation is a call of the true likelihood.
type Observation struct {
	Number  int // In the history, or -1 if it came from elsewhere.
	Point   []float64
	Value   float64 // -Inf if the point is excluded or the call failed.
	Derived []float64
	Failed  bool
	Scouted bool // The search for modes asked for it, and no basin has taken it in.
}

// Request is a point that has been planned, and not yet told.
type Request struct {
	Phase Phase
	// Index is that of the basin in Learning, and of the check in Checking.
	Index int
	Point []float64
}

// Learner is one run of active learning.
type Learner struct {
	Settings
	Goal    sampler.Goal
	Streams uint64 // How many of the seed's random streams have been taken.
	Phase   Phase
	// Reason says why the phase is Inexact or Lost.
	Reason string

	Observations []Observation
	Inherited    int // How many of them do not count against the budget.
	Queue        sampler.Queue[Request]
	Basins       []*Basin
	DesignEnd    int                // The count of observations at which the first design is done.
	Search       *modesearch.Search // The latest for other modes, if any.
	Checks       int                // How many have begun.
	Check        *Check
	Predictions  []sampler.Prediction

	history   *sampler.History
	posterior *posterior // Of the emulator as it stands, once it has been sampled.
}

// New starts learning after the points that the history holds. Known are earlier
// calls of the same likelihood, and may be nil.
func New(settings Settings, goal sampler.Goal, history, known *sampler.History) *Learner {
	l := &Learner{Settings: settings, Goal: goal, history: history}
	if known != nil {
		for number := range known.Told() {
			o := l.observation(known, number)
			o.Number = -1
			l.Observations = append(l.Observations, o)
		}
	}
	l.Inherited = len(l.Observations)
	l.plan(Request{Phase: Designing}, l.withoutKnownGround(l.design(l.designSize()))...)
	l.DesignEnd = l.Inherited + len(l.Queue.Jobs)
	l.advance()
	return l
}

// Attach gives a restored learner its history.
func (l *Learner) Attach(history *sampler.History) {
	l.history = history
	if l.Search != nil {
		l.Search.Attach(history, nil)
		l.Search.Trust(l.foresaw)
	}
	for _, basin := range l.Basins {
		basin.Patch.Model.Prepare()
	}
}

func (l *Learner) dimensions() int { return len(l.Axes) }

// minPoints is the fewest points that a model is fitted to.
func (l *Learner) minPoints() int { return pointsForModel(l.dimensions()) }

func pointsForModel(d int) int { return (d+1)*(d+2)/2 + d + 2 }

// budget is the calls after which learning is no longer the cheaper way.
func (l *Learner) budget() int { return min(500+30*l.minPoints(), 1500+8*l.minPoints()) }

func (l *Learner) newStream() uint64 {
	l.Streams++
	return l.Streams
}

func (l *Learner) random(stream uint64) *rand.Rand {
	random := sampler.NewRandom(l.Seed, stream)
	return random.Stream()
}

func (l *Learner) warp() emulator.Warp { return sampler.OpenAxes(l.Axes) }

// warped maps one point of the unit cube, and gives the prior's log-density.
func (l *Learner) warped(point []float64) ([]float64, float64) {
	warped, logPriors := l.warp().Forward(linalg.PointsOf(point, len(point)))
	return warped.Point(make([]float64, len(point)), 0), logPriors[0]
}

// unwarped is the point of the unit cube that a warped one stands for.
func (l *Learner) unwarped(point []float64) []float64 { return l.warp().Backward(slices.Clone(point)) }

// everything lists all the observations.
func (l *Learner) everything() []int { return resample.Indices(0, len(l.Observations)) }

// live lists the basins that have not been dropped.
func (l *Learner) live() []*Basin {
	return slices.DeleteFunc(slices.Clone(l.Basins), func(b *Basin) bool { return b.Dropped })
}

// best is the highest value in any of them.
func (l *Learner) best() float64 {
	best := logspace.Zero
	for _, b := range l.live() {
		best = max(best, b.Best)
	}
	return best
}

// offset is the shortest way from one point to another.
func (l *Learner) offset(from, to []float64) []float64 {
	return geometry.Offset(nil, from, to, sampler.PeriodicAxes(l.Axes))
}

func (l *Learner) gather(observations []int) *linalg.Points {
	points := linalg.NewPoints(l.dimensions(), len(observations))
	for i, index := range observations {
		points.Set(i, l.Observations[index].Point)
	}
	return points
}

// Emulator is the emulator as it stands, or nil before there is one.
func (l *Learner) Emulator() *emulator.PiecewiseGP {
	piecewise := &emulator.PiecewiseGP{Warp: l.warp()}
	for _, basin := range l.live() {
		piecewise.Patches = append(piecewise.Patches, &basin.Patch)
	}
	if piecewise.Patches == nil {
		return nil
	}
	return piecewise
}

// plan queues a request at each of some warped points.
func (l *Learner) plan(request Request, points ...[]float64) {
	for _, request.Point = range points {
		l.Queue.Submit(request, l.unwarped(request.Point))
	}
}

// enter changes the phase, and drops the points that were planned for the last one.
func (l *Learner) enter(phase Phase) {
	l.Phase = phase
	l.Queue.Cancel(l.history)
}

// Ask appends a point to the history, unless it must wait or has ended.
func (l *Learner) Ask() bool {
	switch {
	case len(l.Queue.Backlog) > 0:
	case l.Phase == Designing: // Workers are idle, or too few points were allowed.
		l.plan(Request{Phase: Designing}, l.design(l.minPoints())...)
	case l.Phase == Learning:
		l.acquire()
	case l.Phase == Scouting:
		return l.askSearch()
	}
	return l.Queue.Ask(l.history)
}

func (l *Learner) observation(history *sampler.History, number int) Observation {
	point, logPrior := l.warped(history.Point(number))
	o := Observation{Number: number, Point: point, Value: logspace.Zero, Failed: math.IsNaN(history.LogLikes[number])}
	if history.Allowed(number) {
		o.Value, o.Derived = history.LogLikes[number]+logPrior, slices.Clone(history.DerivedAt(number))
	}
	return o
}

// Tell takes note of a point whose value has just entered the history.
func (l *Learner) Tell(number int) {
	request, _, _ := l.Queue.Tell(number)
	index := len(l.Observations)
	l.Observations = append(l.Observations, l.observation(l.history, number))
	switch {
	case request.Phase == Learning:
		l.judge(l.Basins[request.Index], index)
	case request.Phase == Scouting:
		l.scouted(number, index)
	case request.Phase == Checking && l.Phase == Checking && request.Index == l.Checks:
		l.checked(number, index)
	default:
		l.assign(index)
	}
	l.advance()
}

// advance moves on to the phase that the observations call for.
func (l *Learner) advance() {
	if l.Phase == Designing {
		l.endDesign()
	}
	if l.Phase != Learning {
		return
	}
	for _, basin := range l.Basins {
		l.update(basin, false)
	}
	if len(l.unsettled()) > 0 && !l.spent() {
		return
	}
	for _, basin := range l.Basins {
		l.update(basin, true)
	}
	switch {
	case !l.Goal.Verify:
		l.Phase = Learned
	case !l.scout():
		l.startCheck()
	}
}

func (l *Learner) spent() bool { return len(l.Observations)-l.Inherited >= l.budget() }

// Reconsider takes a new goal, and new values for failed calls. Either may send
// the learner back to learning, so it never has to begin again.
func (l *Learner) Reconsider(goal sampler.Goal, _ []int, _ bool) (misled bool) {
	stricter := goal.ESS > l.Goal.ESS || goal.LogEvidenceError < l.Goal.LogEvidenceError
	l.Goal, l.posterior = goal, nil
	mended := false
	for index, o := range l.Observations {
		if o.Failed && o.Number >= 0 && !math.IsNaN(l.history.LogLikes[o.Number]) {
			l.Observations[index], mended = l.observation(l.history, o.Number), true
		}
	}
	switch {
	case mended && len(l.Basins) > 0:
		for _, b := range l.Basins {
			l.refit(b)
			l.renew(b)
		}
		l.Inherited, l.Search = len(l.Observations), nil
		l.learnAgain()
	case l.Phase == Learned && goal.Verify &&
		(l.Check == nil || l.Search.Depth < goal.Depth() || stricter && (l.Check.estimate().Error > goal.LogEvidenceError || l.Check.ESS < goal.ESS)):
		l.Phase, l.Check = Learning, nil
		l.advance()
	}
	return false
}

func (l *Learner) learnAgain() {
	l.enter(Learning)
	l.Check = nil
	for _, b := range l.Basins {
		b.Streak = 0
	}
}

// Depth is how many points can be pending, for so many workers. A point that is chosen
// before the last ones are known teaches less, so the queue is kept short.
func (l *Learner) Depth(slots int) int {
	if l.Phase == Learning && slots == 1 {
		return 1
	}
	if l.Phase == Learning {
		return (slots + (slots+1)/2) * l.familySize()
	}
	return 2 * slots * l.familySize()
}
