package modesearch

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/nestling/nestling/internal/geometry"
	"github.com/nestling/nestling/internal/linalg"
	"github.com/nestling/nestling/internal/resample"
	"github.com/nestling/nestling/sampler"
	"github.com/nestling/nestling/sampler/laplace"
	"github.com/nestling/nestling/sampler/symmetry"
)

// A search that follows an emulator has few calls to spend. It takes the emulator's modes as they are, makes one
// small sweep, and climbs only from draws that they do not explain. It sweeps on only if it meets a deep valley or a second mode.

const (
	// thriftyEffort is the factor on the draws around each new peak.
	thriftyEffort = 0.2
	// A draw starts a climb untested if it lies above the slopes by so many times their scatter.
	clearSurprise = 4
	// The slopes fit if the log of the fall is off by less than tightFit at nine draws in ten.
	tightFit = 0.15
	// So many draws of each ranking are tested for a valley, and so many of those may start climbs.
	thriftyCandidates, thriftyStarts = 5, 3
	// A valley is deep if it adds this part to the fall from the best point.
	deepValley = 0.25
	// An even sweep picks from so many times as many draws, which takes too long for a sweep of over mostEven.
	evenPool, mostEven = 12, 2000
)

// KnownMode is one that an emulator has.
type KnownMode struct {
	Top []float64 // In the unit cube.
	// Bulk is its Gaussian in the plain coordinates.
	Bulk geometry.Basis
}

// Known is what a search takes over from an emulator.
type Known struct {
	Modes []KnownMode
	// Draws is the size of the first sweep, at a depth of one.
	Draws int
	// Tested are the draws that have been tested for a valley, and Parted means that one had a deep one.
	Tested []int
	Parted bool

	explains func(number int) bool
}

// Beside starts a search for modes other than some known ones. Every earlier point of the history may start a climb.
func Beside(known Known, axes []sampler.Axis, settings Settings, random sampler.Random, history *sampler.History) *Search {
	settings.Effort, settings.Orders, settings.HandsOn = thriftyEffort*settings.Effort, false, true
	s := &Search{
		Coordinates: laplace.New(axes, history), history: history, Settings: settings, Random: random, Start: history.Asked(),
		Known: &known, Phase: glancing, Waves: 1,
	}
	for _, mode := range known.Modes {
		s.Queue.Submit(0, mode.Top)
	}
	return s
}

// Continue counts the draws and the climbs of an earlier search from Beside, whose modes the emulator has since learned.
func (s *Search) Continue(earlier *Search) {
	s.Quiet, s.Starts, s.Known.Tested = earlier.Quiet, earlier.Starts, earlier.Known.Tested
	s.Known.Parted, s.Guesses = true, nil
}

// Trust gives a search from Beside, new or restored, its test of whether the emulator foresaw a point's value.
func (s *Search) Trust(explains func(number int) bool) { s.Known.explains = explains }

// arrived reports whether a point lies in the emulated posterior, where a climb has nothing more to find.
// Lower down, the emulator may have learned the foot of a mode whose top it does not know.
func (s *Search) arrived(number int) bool {
	if s.Known == nil {
		return false
	}
	near := func(p Peak) bool { return p.Wave == 0 && s.LogLike(p.At)-s.LogLike(number) < float64(10+2*len(s.Axes)) }
	return slices.ContainsFunc(s.Peaks, near) && s.Known.explains(number)
}

// glance takes the steps before the first wave: the sweep, and the trial of symmetries unless the known modes explain its draws.
func (s *Search) glance() {
	switch {
	case s.Peaks == nil:
		s.takeKnownModes()
		return
	case s.Symmetry == nil:
		top := slices.MaxFunc(s.Peaks, func(a, b Peak) int { return s.history.Compare(a.At, b.At) })
		s.Symmetry = &symmetry.Trial{
			Axes: s.Axes, Declared: s.Exchangeable, Point: slices.Clone(s.history.Point(top.At)), Widths: s.marginalWidths(top.At, top.Bulk), Flips: true,
		}
		if _, fits := s.clearSurprises(s.informative()); fits && len(s.Peaks) == 1 {
			s.Phase = drawing
			return
		}
	}
	if points := s.Symmetry.Next(s.history, s.Random.Stream()); points != nil {
		s.Queue.Submit(0, points...)
		return
	}
	if groups := s.Symmetry.Groups; len(groups) > 2 || slices.ContainsFunc(groups, func(c symmetry.Components) bool { return len(c) > 2 }) {
		s.giveUp("its components can be swapped, which gives each mode many copies")
		return
	}
	s.Phase = drawing
	s.askImages()
}

func (s *Search) takeKnownModes() {
	for k, mode := range s.Known.Modes {
		if top := s.Start + k; s.history.Allowed(top) {
			p := s.newPeak(top, mode.Bulk.Stretched(s.PlainSlopes(top), -1))
			p.Wave = 0
			s.Peaks = append(s.Peaks, p)
		}
	}
	if s.Peaks == nil {
		s.giveUp("the likelihood is excluded where the emulator is highest")
		return
	}
	s.Found = s.significant()
	s.sweep(max(int(s.Depth*float64(s.Known.Draws)), 1))
	s.Phase = glancing
}

// thriftyQuiet stands for QuietDraws. In few dimensions, even draws leave only small gaps.
func (s *Search) thriftyQuiet() int {
	switch {
	case s.Found <= 1 && s.Known.Parted:
		return s.Known.Draws + 2*leastSweep
	case s.Found <= 1:
		return s.Known.Draws
	}
	d := len(s.Axes)
	return min(max(150*d, 10*d*d*d), QuietDraws)
}

// clearSurprises lists the draws that lie well above the known slopes, the clearest first, and reports whether those fit the others.
func (s *Search) clearSurprises(numbers []int) (clearest []int, fits bool) {
	ranked, surprises := s.surprises(numbers)
	ranked = slices.DeleteFunc(ranked, s.Known.explains)
	// Where the emulator foresees nearly every draw, any other stands out.
	exact, misfits := 20*len(ranked) <= len(numbers), 0
	for _, number := range ranked {
		if math.Abs(surprises[number].rise) > tightFit {
			misfits++
		}
		if score := surprises[number].score(); score > clearSurprise || exact && score > 0 && number >= s.Start {
			clearest = append(clearest, number)
		}
	}
	return clearest, 10*misfits <= len(numbers)
}

// suspects reports whether there is reason to think that one mode is not all.
func (s *Search) suspects() bool { return s.Known.Parted || s.significant() > 1 }

// pickThriftily chooses the starts and the candidates of a wave.
func (s *Search) pickThriftily(numbers, isolated []int) {
	clearest, fits := s.clearSurprises(numbers)
	several := s.significant() > 1
	if !fits && !several { // A skewed posterior has such draws too, so they must pass the test for a valley.
		clearest = nil
	}
	s.Chosen = s.fresh(s.fresh(nil, slices.DeleteFunc(s.rises(), s.arrived), risingStarts), clearest, thriftyStarts)
	images := slices.DeleteFunc(s.newImages(), s.arrived)
	if several {
		s.Chosen = s.fresh(s.Chosen, slices.DeleteFunc(s.bySurprise(numbers), s.Known.explains), thriftyStarts)
	}
	if fits && images == nil {
		return
	}
	settled := func(number int) bool { return slices.Contains(s.Known.Tested, number) || s.arrived(number) }
	count := thriftyCandidates * math.Sqrt(max(s.Depth, 1))
	if s.suspects() {
		count *= 3
	}
	s.Candidates = s.fresh(s.fresh(slices.Clone(s.Chosen), images, imageStarts), slices.DeleteFunc(s.bySurprise(numbers), settled), count)
	s.Candidates = s.fresh(s.Candidates, slices.DeleteFunc(isolated, settled), count)[len(s.Chosen):]
	s.Known.Tested = append(s.Known.Tested, s.Candidates...)
}

// chooseThriftily takes some of the candidates, which are sorted by their dips. Until there is reason for more, it
// takes only those beyond deep valleys, since a curved ridge makes shallow ones. One that the emulator foresaw is no such reason.
func (s *Search) chooseThriftily(dips map[int]float64) {
	deep := slices.DeleteFunc(slices.Clone(s.Candidates), func(number int) bool { return dips[number] < deepValley/max(s.Depth, 1) })
	s.Known.Parted = s.Known.Parted || slices.ContainsFunc(deep, func(number int) bool { return !s.Known.explains(number) })
	if !s.suspects() {
		s.Candidates = deep
	}
	s.Chosen = s.fresh(s.Chosen, s.Candidates, thriftyStarts*math.Sqrt(max(s.Depth, 1)))
}

// evenDraws spreads draws of the wide part of a sweep into the gaps between the calls so far. In few dimensions that
// meets a small patch with a third of the draws. They favor places far from the peaks, where another mode stands highest over more ground.
func (s *Search) evenDraws(count int) (points [][]float64) {
	d, wide := len(s.Axes), s.wideProposal()
	pool := &sampler.History{Dimensions: d}
	for pool.Asked() < evenPool*count {
		pool.Points = wide.Draw(pool.Points, d, nil, 1, s.Random.Stream())
	}
	all := resample.Indices(0, pool.Asked())
	draws := linalg.PointsOf(pool.Points, d)
	gaps, squares := slices.Repeat([]float64{math.Inf(1)}, len(all)), draws.Vector(nil)
	narrow := func(point []float64) {
		draws.SquaredDistances(squares, point)
		for i, square := range squares {
			gaps[i] = min(gaps[i], square)
		}
	}
	for _, top := range s.Tops() {
		narrow(s.history.Point(top))
	}
	// A draw's worth is the volume of its gap, times the density there, times its distance from the peaks.
	weights := wide.LogDensity(pool, all)
	for i := range weights {
		weights[i] = math.Exp((2*weights[i] + math.Log(gaps[i])) / float64(d))
	}
	for _, number := range resample.Evenly(resample.Indices(0, s.history.Asked()), 4*mostEven) {
		narrow(s.history.Point(number))
	}
	for range count {
		point := pool.Point(floats.MaxIdx(floats.MulTo(squares, gaps, weights)))
		points = append(points, point)
		narrow(point)
	}
	return points
}
