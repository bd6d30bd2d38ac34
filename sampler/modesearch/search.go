// Package modesearch finds the modes of a posterior by climbing to its maxima. It works in coordinates
// where the prior is a standard normal, so a maximum on a prior's edge is no special case.
//
//  1. The first climbs start from draws of the prior and from guesses, unless an exploration or an emulator
//     has already found some peaks. Package symmetry then tries the images of the best.
//  2. Maxima with no valley between them are merged. Each of the rest is a peak, with the Gaussian of its
//     Hessian, stretched until it holds the bulk of the mass.
//  3. Around each new peak come draws from ever wider Gaussians, which look for neighbors at every scale,
//     and a scan along each axis.
//  4. The next wave of climbs starts where a scan rises again, and from the draws that the known peaks explain
//     least. A climb stops once it is plainly on a known slope. Steps 2 to 4 repeat until nothing new turns up.
//  5. Sweeps of fresh draws start more waves, until enough in a row have led to no new mode.
//  6. A mode whose longest axis is curved has its ridge traced both ways.
//
// A mode is found only if some draw lands where it stands higher than the others. The search gives up
// if the draws show no slope, if an axis has many hills, if the maxima are too many to have all been
// met, or if they lie on a level ridge. It goes on later if verification draws a point far above every peak.
package modesearch

import (
	"fmt"
	"math"
	"slices"

	"github.com/nestling/nestling/sampler"
	"github.com/nestling/nestling/sampler/importance"
	"github.com/nestling/nestling/sampler/laplace"
	"github.com/nestling/nestling/sampler/proposal"
	"github.com/nestling/nestling/sampler/symmetry"
)

const (
	// With fewer informative draws than this, a whole island may have been missed.
	minInformative = 100
	// With more than maxMaxima maxima, or maxModes that hold any mass, there are probably others that no climb reached.
	maxMaxima, maxModes = 12, 8
	// More maxima are allowed, as long as it takes climbsPerMaximum to find each.
	climbsPerMaximum = 5
	// An exploration was too coarse if it missed more than maxMissed modes with majorShare each.
	maxMissed, majorShare = 3, 0.02
	// After an exploration there are at most so many waves to a sweep, and so many of its peaks get axis scans.
	maxWaves, maxScanned = 4, 3
)

type phase int

const (
	drawing phase = iota
	screening
	climbing
	mirroring
	reordering
	merging
	polishing
	fittingWidths
	tracing
	glancing
	ended
)

// Settings decide the course of a search.
type Settings struct {
	// Effort is the factor on the numbers of climbs and of draws around the peaks, and Depth that on the sweeps.
	Effort, Depth float64
	// Orders lets it keep to one order of any components that can be swapped.
	Orders bool
	// HandsOn means that scans for many maxima follow, so that it gives up as soon as it meets a rugged axis.
	HandsOn bool
	// Exchangeable are the components that the user has declared.
	Exchangeable []symmetry.Components
	Guesses      Guesses
}

// Search is one search. As an importance.Exploration it stands for its own draws
// and those of the exploration that it follows.
type Search struct {
	laplace.Coordinates
	Settings
	Draws  int // From the prior.
	Random sampler.Random
	First  int // The first point, that of an earlier exploration included.
	Start  int // The first of the search's own.

	Phase      phase
	Queue      sampler.Queue[int]
	Blocks     []importance.Block // The prior's draws, if any, and those around the peaks.
	Waves      int
	FirstGuess int   // The first point at the user's guesses, once they have been asked.
	Starts     []int // Of all climbs so far.
	// Chosen are the next starts, and Candidates may yet join them.
	Chosen, Candidates []int
	Climbs             []climb // Those of the present wave.
	ValleyTests        []valleyTest
	AxisScans          []axisScan
	Images             []int // Of the new peaks, under the near symmetries.

	// Sweeps are not weighed. Swept is the draws of the last, while it is being followed up from the wave SweepWave on.
	Sweeps    []importance.Block
	Swept     int
	SweepWave int
	// Doubled means that the next wave stands for two: that of a new mode, and that of a sweep.
	Doubled bool
	// Quiet counts their draws since the last of the modes was Found.
	Quiet, Found int

	Known    *Known          // Nil unless it follows an emulator.
	Symmetry *symmetry.Trial // Nil until the first climbs have ended.
	// Order, if set, holds every later point. OrderHeight is that of the peak that set it.
	Order       symmetry.Order
	OrderHeight float64

	Peaks []Peak // Every distinct maximum.
	Bases []Peak // The broad Gaussians that climbs have left for spikes.
	// Modes are the peaks that matter and that no earlier exploration knew, once the search has ended.
	Modes  []Peak
	Traces []trace
	Crests []Crest
	// Resumes counts the later draws that were far above every peak.
	Resumes int
	// GaveUp says why the search was given up, if it was.
	GaveUp string
	// LevelRidge means that it was given up on a ridge of one height.
	LevelRidge bool

	history *sampler.History
	earlier importance.Exploration
}

// PriorDraws is how many draws start a search. In many dimensions a mode stands
// highest over very little of the prior.
func PriorDraws(d int, effort float64) int { return int(effort * float64(min(400+25*d*d, 500*d))) }

// New starts a search from so many draws of the prior, after whatever the history holds.
func New(axes []sampler.Axis, draws int, settings Settings, random sampler.Random, history *sampler.History) *Search {
	s := &Search{Coordinates: laplace.New(axes, history), history: history, Settings: settings, Draws: draws, Random: random, First: history.Asked(), Start: history.Asked()}
	_, family := sampler.QuickAxes(axes)
	calls := (draws + family - 1) / family * family
	s.Blocks = []importance.Block{{Proposal: proposal.Prior(len(axes)), First: s.Start, Calls: calls, Tries: calls}}
	s.Queue.Promise(0, calls)
	return s
}

// after starts a search among the draws of an exploration, which run from the number
// first to the end of the history. Tops has the best point of each mode that it found.
func after(earlier importance.Exploration, first int, tops []int, axes []sampler.Axis, settings Settings,
	random sampler.Random, history *sampler.History,
) *Search {
	s := &Search{Coordinates: laplace.New(axes, history), history: history, Settings: settings, Random: random, First: first, Start: history.Asked(), earlier: earlier}
	s.Phase = polishing
	for id, top := range tops {
		s.Climbs = append(s.Climbs, climb{Climb: laplace.Climb{At: top, Basis: laplace.RoundBasis(len(axes)), Newton: true}})
		s.askStencil(id)
	}
	return s
}

// Attach gives a restored search what it refers to.
func (s *Search) Attach(history *sampler.History, earlier importance.Exploration) {
	s.Coordinates.Attach(history)
	s.history, s.earlier = history, earlier
}

// Ask appends a point to the history, unless all wait on pending ones.
// The prior's draws and the points of a Hessian are too many to be made in advance.
func (s *Search) Ask() bool {
	job, index, due := s.Queue.Due(s.history.Asked() - max(s.history.Told(), s.Start))
	switch {
	case due && s.Phase == drawing:
		prior := importance.Block{Proposal: s.Blocks[0].Proposal} // The block itself has its tries counted already.
		s.Queue.Backlog = prior.DrawFamily(s.Axes, s.Random.Stream())
	case due && s.Phase == tracing:
		s.Queue.Backlog, _ = s.UnitCube(s.Traces[job.Owner].position(index))
	case due:
		s.Queue.Backlog, _ = s.UnitCube(s.Climbs[job.Owner].Position(&s.Coordinates, index))
	}
	if len(s.Queue.Backlog) > 0 {
		s.Order.Arrange(s.Queue.Backlog[:len(s.Axes)])
	}
	return s.Queue.Ask(s.history)
}

// Done reports whether the search has ended. No point is pending then.
func (s *Search) Done() bool { return s.Phase == ended }

// Stage names what the search is doing.
func (s *Search) Stage() sampler.Stage {
	if s.Phase == drawing {
		return sampler.Exploring
	}
	return sampler.Climbing
}

// Tell takes note that a point's value has entered the history.
func (s *Search) Tell(number int) {
	if number < s.Start {
		return
	}
	owner, first, whole := s.Queue.Tell(number)
	if s.Phase == climbing || s.Phase == polishing || s.Phase == tracing {
		s.NoteGradient(number, first)
	}
	switch {
	case !whole || s.Phase == drawing || s.Phase == glancing || s.Phase == mirroring || s.Phase == reordering:
	case s.Phase == screening:
		s.chooseByDips(first)
	case s.Phase == merging:
		s.merge(first)
	case s.Phase == tracing:
		s.tellTrace(owner, first)
	case s.Phase == fittingWidths:
		s.fitWidths(owner, first)
	default:
		s.tellClimb(owner, first)
	}
	for len(s.Queue.Jobs) == 0 && !s.Done() {
		s.advance()
	}
}

func (s *Search) advance() {
	if s.Symmetry == nil && s.Climbs != nil || s.Phase == mirroring {
		s.trySymmetries()
		return
	}
	switch s.Phase {
	case drawing:
		s.startWave()
	case glancing:
		s.glance()
	case screening:
		s.startClimbs()
	case climbing, reordering:
		s.testValleys()
	case merging:
		s.polish()
	case polishing:
		s.listPeaks()
	case fittingWidths:
		s.endWave()
	default:
		s.Phase, s.Traces = ended, nil
	}
}

// endWave gives the new peaks their scaled proposals and axis scans, which another wave follows.
func (s *Search) endWave() {
	logFloor := s.logFloor()
	fresh := slices.DeleteFunc(slices.Clone(s.Peaks), func(p Peak) bool {
		return p.Wave < s.Waves || p.OnRidge || p.Sampled || p.logBulk()+p.LogDoubt < logFloor
	})
	if s.outgrowsOrder() {
		s.reorder()
		return
	}
	if s.Order != nil && !s.orderSuits(fresh) {
		s.dropOrder()
	}
	s.Phase = drawing
	switch {
	case len(s.newModes()) > maxMaxima:
		s.giveUp("the search found %d modes, so there may be more", len(s.newModes()))
		return
	case len(fresh) > 0:
		s.askScaledProposals(fresh)
		for k := range fresh {
			s.askAxisScans(&fresh[k])
		}
	case s.Waves == 0:
		for k := range min(len(s.Peaks), maxScanned) {
			s.askAxisScans(&s.Peaks[k])
		}
	}
	s.askImages()
	s.Doubled = len(s.Queue.Jobs) > 0 && s.sweepsEarly()
	if len(s.Queue.Jobs) == 0 || s.Doubled {
		s.sweepOrEnd()
	}
}

func (s *Search) giveUp(format string, values ...any) {
	s.Phase, s.GaveUp = ended, fmt.Sprintf(format, values...)
	s.Climbs, s.Bases = nil, nil
}

func (s *Search) startWave() {
	numbers := s.informative()
	switch {
	case s.HandsOn && s.ruggedAxis() >= 0:
		s.giveUp("the likelihood has many maxima along %s", s.Axes[s.ruggedAxis()].Name)
	case s.earlier == nil && s.Waves == 0 && len(numbers) < minInformative:
		s.giveUp("the likelihood is excluded or flat at all but %d of %d draws from the prior", len(numbers), s.Draws)
	case len(numbers) == 0 || s.earlier != nil && s.Waves >= s.SweepWave+maxWaves:
		s.sweepOrEnd()
	case s.askGuesses(numbers):
	default:
		s.screenStarts(numbers)
	}
}

func (s *Search) startClimbs() {
	s.Chosen = s.fresh(s.Chosen, slices.DeleteFunc(s.guessedStarts(), s.arrived), guessStarts)
	s.Phase, s.Starts = climbing, append(s.Starts, s.Chosen...)
	for id, start := range s.Chosen {
		s.Climbs = append(s.Climbs, climb{Climb: laplace.Climb{At: start, Basis: s.firstBasis(start)}})
		s.askStencil(id)
	}
	s.Waves++
	if s.Climbs == nil {
		s.sweepOrEnd()
	}
}

// informative lists the draws that have a slope to follow, which a floor value has not.
func (s *Search) informative() []int {
	var numbers []int
	if s.Swept > 0 {
		numbers = s.Sweeps[len(s.Sweeps)-1].Allowed(s.history)
	}
	numbers = append(numbers, s.history.AllowedAmong(s.First, s.Start)...)
	for k := range s.Blocks {
		numbers = append(numbers, s.Blocks[k].Allowed(s.history)...)
	}
	if len(numbers) == 0 {
		return nil
	}
	lowest := slices.MinFunc(numbers, s.history.Compare)
	return slices.DeleteFunc(numbers, func(number int) bool { return s.history.Compare(number, lowest) == 0 })
}

func (s *Search) end() {
	s.Phase, s.Modes = ended, s.newModes()
	logMajor := s.logEvidence() + math.Log(majorShare)
	major := countOffRidges(slices.DeleteFunc(slices.Clone(s.Modes), func(p Peak) bool { return p.logBulk() < logMajor }))
	if count := countOffRidges(s.Modes); s.earlier == nil && count > maxModes || s.earlier != nil && major > maxMissed {
		s.giveUp("the search found %d modes, so there may be more", count)
	} else if len(s.Axes) > 1 && s.Known == nil {
		s.startTraces()
	}
}

// PriorPoints returns the allowed draws from the prior that have been told.
func (s *Search) PriorPoints() []int { return s.history.AllowedAmong(s.Start, s.Start+s.Draws) }

// Tops lists the best point of each peak.
func (s *Search) Tops() (numbers []int) {
	for _, p := range s.Peaks {
		numbers = append(numbers, p.At)
	}
	return numbers
}

func (s *Search) submitPositions(owner int, positions [][]float64) {
	s.Queue.Submit(owner, s.Points(positions)...)
}
