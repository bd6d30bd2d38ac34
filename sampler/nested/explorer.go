// Package nested explores a posterior by nested sampling (Skilling 2006,
// doi:10.1214/06-BA127) inside unions of ellipsoids, as MultiNest does (Feroz,
// Hobson and Bridges 2009, arXiv:0809.3437).
//
//  1. Draws of the prior become the live points. If hardly any is allowed, the contour follows the
//     penalties of the others.
//  2. Each step replaces the worst of n live points with a prior draw of higher likelihood, which shrinks
//     the log of the enclosed volume by 1/n on average. Points that tie die together, so that plateaus
//     and excluded regions get their right volume.
//  3. As the volume falls, package bound fits new ellipsoids to draw from. Those that overlap form a group,
//     which is followed as it splits. Where ellipsoids do not pay, the chains of package mcmc make the
//     new live points instead.
//  4. Once the live points could add little to the evidence, it climbs to the top of each group, and from
//     earlier draws that stand above all their neighbors. That finds spikes that the stopping rule would
//     miss, and modes that lost their live points. If they hold evidence, the live points go on.
//  5. Groups that a valley parts, and that hold some mass, are the modes.
//
// It has two estimates. The plain nested one is biased by a bound that is too tight, which a rank test may
// show. Importance nested sampling weighs every draw, but those also shaped the later bounds, so it is
// slightly biased and its error is too small. Hence the headline comes from package importance.
package nested

import (
	"fmt"
	"math"

	"github.com/nestling/nestling/internal/logspace"
	"github.com/nestling/nestling/sampler"
	"github.com/nestling/nestling/sampler/bound"
	"github.com/nestling/nestling/sampler/modes"
)

const (
	// MaxTies is how many draws must find nothing higher before a likelihood is
	// taken to be constant, or excluded everywhere.
	MaxTies = 100_000
	// refitShrinkage is how far the log-volume falls between bounds. Half of it
	// is the share of calls lost to a stale bound.
	refitShrinkage = 0.15
	// maxCallsPerPoint is the cost of a new live point at which the ellipsoids
	// are deemed to have stopped paying.
	maxCallsPerPoint = 5000
	// staleShare of the calls may be lost to the contour moving on while they are pending.
	staleShare = 0.08
	// foreign is the source of a point that another stage asked for.
	foreign = math.MinInt32
)

// Settings fix the course of an exploration.
type Settings struct {
	Axes       []sampler.Axis
	LivePoints int
	// Efficiency is the largest share of a bound that the contour may fill.
	Efficiency float64
	// ConstantEfficiency shrinks bounds to hold the acceptance at Efficiency.
	ConstantEfficiency bool
	// Tolerance is the fraction of the evidence that may be left unexplored.
	Tolerance float64
	// ModeFloor is the local log-evidence above which a mode counts however
	// small its share. +Inf means none.
	ModeFloor float64
	Draws     Draws
	// ChainLivePoints, if set, is what LivePoints falls to when chains begin.
	// Ellipsoids get cheaper with more live points, and chains do not.
	ChainLivePoints int
	// ModeLivePoints, if set, is what the live points fall to for each mode, once
	// they have seen the whole prior. LivePoints is then the most that there are,
	// and FewestLivePoints the least. If that is zero, the likelihood decides.
	ModeLivePoints, FewestLivePoints int
	// ChainLengthFactor, if set, makes chains so many times as long as they seem to need.
	ChainLengthFactor int
}

// Explorer is one exploration. It owns the points of the history from First on,
// until it has finished.
type Explorer struct {
	Settings
	Random sampler.Random
	First  int
	// Sources holds the bound that each point came from. The call at a climb's
	// center is no uniform draw, and has the complement of the climb's bound.
	Sources Sources

	Contour
	// Wanted is how many live points there are to be now.
	Wanted  int
	Bounds  []Bound
	Current int       // The bound on the live points.
	Queue   []float64 // Draws from it that are yet to be asked.
	Fit     Fit
	// Acceptance is the recent share of draws that beat the contour.
	Acceptance float64
	// Chains is nil until chains are first used, and Walking is set while they are.
	Chains  *Chains
	Walking bool

	Groups []Group
	Splits []modes.Split

	Stage    sampler.Stage
	Climbing []int // The groups whose climbs are under way, in turn.
	Searched bool  // The search for unnoticed modes has been made.
	// Shortfall says why exploration was cut short, and Failure why it failed.
	Shortfall, Failure string

	history          *sampler.History
	scratch          bound.Scratch
	ins              *INSPosterior
	followsPenalties bool // Penalties count as likelihoods.
	inProcess        func(unitCube []float64) float64
}

// Bound is a region that was drawn from uniformly.
type Bound struct {
	bound.Union
	Calls   int     // Its draws that have been told.
	LogLike float64 // The contour that it encloses.
	// Group is the group whose climb it served, or -1 for the live points.
	Group int
	// LogSum adds up the likelihoods of a climb's draws above the contour.
	LogSum float64
}

// Fit records the state of the run when the bound was last fitted.
type Fit struct {
	LogVolume float64
	Live      int
	Calls     int   // Told since.
	Fresh     []int // Accepted since, and not yet in a group.
	LogShrink float64
}

// New starts an exploration after the points that the history already holds.
func New(settings Settings, random sampler.Random, history *sampler.History) *Explorer {
	cube := []bound.Ellipsoid{bound.Cube(history.Dimensions)}
	e := &Explorer{
		Settings: settings, Random: random, First: history.Asked(),
		Contour:    Contour{LogEvidence: logspace.Zero, BestLogLike: logspace.Zero},
		Bounds:     []Bound{{Union: bound.NewUnion(cube), LogLike: logspace.Zero, Group: -1}},
		Wanted:     settings.LivePoints,
		Fit:        Fit{Live: settings.LivePoints},
		Acceptance: 1,
		Groups:     []Group{newGroup(-1, logspace.Zero, cube)},
		Stage:      sampler.Exploring,
		history:    history,
	}
	if settings.ModeLivePoints > 0 && settings.FewestLivePoints == 0 {
		e.queueFirstDraws()
	}
	return e
}

// Attach gives a restored explorer its history, or tells it that values in the
// history have changed.
func (e *Explorer) Attach(history *sampler.History) {
	e.history, e.ins, e.followsPenalties = history, nil, e.holdsPenalty()
}

// Calls is how many of the told points are draws of the explorer's.
func (e *Explorer) Calls() int {
	calls := 0
	for b := range e.Bounds {
		calls += e.Bounds[b].Calls
	}
	return calls
}

// End is the number after the explorer's last point.
func (e *Explorer) End() int { return e.First + e.Sources.Count }

// Ask appends a point to the history, unless the exploration has finished.
func (e *Explorer) Ask() bool {
	switch {
	case e.Stage == sampler.Exploring && e.Walking:
		e.askChain()
	case e.Stage == sampler.Exploring:
		e.draw(e.Current, &e.Queue)
	case e.Stage == sampler.Climbing:
		e.askClimb()
	default:
		return false
	}
	return true
}

func (e *Explorer) draw(source int, queue *[]float64) {
	if len(*queue) == 0 {
		*queue = e.Bounds[source].Draw(*queue, e.Random.Stream(), &e.scratch)
	}
	last := len(*queue) - e.history.Dimensions
	e.history.Points = append(e.history.Points, (*queue)[last:]...)
	e.Sources.add(int32(source))
	*queue = (*queue)[:last]
}

// Tell takes note of a point whose value has just entered the history.
func (e *Explorer) Tell(number int) {
	e.ins = nil
	logLike := e.contourValue(e.history.Answer(number))
	source := e.Sources.at(number - e.First)
	if source == walked {
		e.tellChain(number, logLike)
		return
	}
	if source < 0 {
		e.tellClimb(e.Bounds[^source].Group, number, logLike)
		return
	}
	from := &e.Bounds[source]
	from.Calls++
	if from.Group >= 0 {
		if logLike > from.LogLike {
			from.LogSum = logspace.Add(from.LogSum, logLike)
		}
		e.tellClimb(from.Group, number, logLike)
	} else if e.Stage != sampler.Finished {
		e.tellLive(number, logLike)
	}
}

// tellLive takes a draw from the present bound or an older, larger one. Either
// is a fair draw inside the contour if it beats it.
func (e *Explorer) tellLive(number int, logLike float64) {
	e.Fit.Calls++
	e.Acceptance -= e.Acceptance / 1024
	accepted := e.accept(number, logLike)
	if accepted {
		e.Acceptance += 1.0 / 1024
		e.considerPenalties(number)
		e.advance(e.Wanted, e.history.Dimensions)
	}
	if e.Stage != sampler.Exploring {
		return
	}
	switch flat := e.flat(e.LivePoints); {
	case flat || e.BestLogLike+e.LogVolume < e.LogEvidence+math.Log(e.Tolerance) && e.reached():
		e.startClimbs()
	case e.Draws == Cheapest && len(e.Dead) > 0 && !e.Walking && 2*e.live() >= e.Wanted &&
		float64(e.Fit.Calls) > e.switchCost()*float64(len(e.Fit.Fresh)+100):
		e.refit()
	case e.Fit.Calls > maxCallsPerPoint*(len(e.Fit.Fresh)+100):
		e.Shortfall = fmt.Sprintf("exploration was cut short because fewer than 1 in %d calls beat the contour; "+
			"the posterior has too many dimensions or modes for ellipsoids, or the likelihood is very noisy", maxCallsPerPoint)
		e.startClimbs()
	case len(e.Dead) > 0 && (e.LogVolume < e.Fit.LogVolume-e.refitInterval() ||
		e.Fit.Live < e.Wanted/2 && 2*e.live() > 3*e.Fit.Live):
		e.refit()
	}
}

// accept makes a point live if it is inside the contour.
func (e *Explorer) accept(number int, logLike float64) bool {
	admitted := e.admit(number, logLike)
	if admitted && logLike > logspace.Zero {
		e.Fit.Fresh = append(e.Fit.Fresh, number)
	}
	return admitted
}

func (e *Explorer) fail(reason string) { e.Stage, e.Failure = sampler.Finished, reason }

// efficiency is the recent number of new live points for each call.
func (e *Explorer) efficiency() float64 {
	if e.Walking {
		return e.Acceptance / e.Chains.Cost
	}
	return e.Acceptance
}

// Depth keeps so many slots busy, as far as the live points keep up.
func (e *Explorer) Depth(slots int) int {
	switch quick, _ := sampler.QuickAxes(e.Axes); {
	case quick != nil && e.Walking && e.Stage == sampler.Exploring:
		return slots // Two chains on one worker would empty its cache for each other.
	case slots <= 1:
		return max(e.freshDepth(), 2)
	}
	// Four for each slot ride out calls that take several times the median. A crowd needs more.
	return max(e.freshDepth(), 4*slots, min(sampler.Window(slots), e.LivePoints))
}

// freshDepth is how many points can be pending while only staleShare of the calls are lost.
func (e *Explorer) freshDepth() int {
	if e.Stage == sampler.Climbing {
		return len(e.Climbing) * bound.MinPoints(e.history.Dimensions)
	}
	if e.Walking {
		return int(staleShare*float64(e.Wanted)) + 1
	}
	return int(min(staleShare*float64(e.Wanted)/e.Acceptance, 1<<14)) + 1
}

func (e *Explorer) logRunningEvidence() float64 {
	if !e.found() {
		return logspace.Zero
	}
	return logspace.Add(e.LogEvidence, e.logLiveEvidence())
}

// projectedDepth is how far the peak lies above the contour, if it is a Gaussian's, whose
// volume goes as its depth to the power d/2. It is 0 unless the contour is on its way up.
func (e *Explorer) projectedDepth() float64 {
	if e.Stage != sampler.Exploring || e.level() <= sampler.HighestPenalty {
		return 0
	}
	return (e.BestLogLike - e.level()) / (1 - math.Pow(float64(e.Wanted), -2/float64(e.history.Dimensions)))
}

// unseenPeak is the doubt in ln Z while the best point holds much of the evidence,
// since the peak above that point is unknown.
func (e *Explorer) unseenPeak() float64 {
	depth := e.projectedDepth()
	if depth == 0 {
		return 0
	}
	share := math.Exp(e.BestLogLike+e.LogVolume-e.logRunningEvidence()) / float64(e.live())
	return share * (e.level() + depth - e.BestLogLike)
}

// Progress projects the calls that are left.
func (e *Explorer) Progress() sampler.Progress {
	progress := sampler.Progress{Stage: e.Stage, Efficiency: e.efficiency()}
	if depth, d := e.projectedDepth(), float64(e.history.Dimensions); depth > 0 {
		shrinkage := max(d/2*math.Log(depth/(d/4)), 0)
		progress.CallsLeft = int(min(shrinkage*float64(e.Wanted)/e.efficiency(), 1e12))
	}
	if lag := e.lag(); lag != "" && e.Stage != sampler.Finished {
		progress.Notice = "the nested estimate is not to be trusted: " + lag + "; try method auto, or galilean with gradients, or reparameterize the model"
	}
	return progress
}
