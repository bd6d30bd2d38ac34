package modesearch

import (
	"math"
	"slices"

	"github.com/nestling/nestling/internal/geometry"
	"github.com/nestling/nestling/sampler"
	"github.com/nestling/nestling/sampler/importance"
	"github.com/nestling/nestling/sampler/proposal"
)

// A sweep is a block of fresh draws, from the most promising of which climbs start. Draws are
// independent, so if n in a row lead to no new mode, then with 95% confidence the modes that are
// still unknown attract under 3/n of them. The search ends by that rule.

const (
	// QuietDraws must lead to no new mode, at a depth of one. Where there are several modes there are
	// likely to be more, so two take half as many again, and more take twice as many.
	QuietDraws = 4000
	// A sweep has QuietDraws, and grows with the draws so far, up to maxSweepValues coordinates. One under leastSweep is not made.
	leastSweep, maxSweepValues = 200, 200_000
	// In many dimensions nearly every draw from the prior is near some face, where people seldom leave
	// a mode. So centralShare of a sweep has the prior's sd in normal coordinates times centralWidth.
	centralShare, centralWidth = 0.6, 0.6
	// peakShare goes to the scaled proposals, since modes come in clusters.
	peakShare = 0.15
)

// significant counts the modes that climbing has told apart.
func (s *Search) significant() int {
	logFloor := s.logFloor()
	return countOffRidges(slices.DeleteFunc(slices.Clone(s.Peaks), func(p Peak) bool {
		return p.Surpassed || p.Sampled && p.Wave > 0 || p.logBulk()+p.LogDoubt < logFloor
	}))
}

func (s *Search) quietEnough() int {
	draws := QuietDraws
	if s.Known != nil {
		draws = s.thriftyQuiet()
	}
	return int(s.Depth * float64(draws) * float64(1+min(max(s.Found, 1), 3)) / 2)
}

// sweepOrEnd follows a wave that has left nothing to climb from.
func (s *Search) sweepOrEnd() {
	s.Quiet, s.Swept = s.Quiet+s.Swept, 0
	if found := s.significant(); found > s.Found {
		s.Found, s.Quiet = found, 0
	}
	left := s.quietEnough() - s.Quiet
	if left < leastSweep || len(s.Peaks) == 0 {
		s.end()
		return
	}
	size := max(QuietDraws, min(s.Quiet/2, maxSweepValues/len(s.Axes)))
	if s.Known != nil { // A new mode starts the count again, so those that are easy to find get a small sweep.
		size = min(size, max(leastSweep, s.history.Slots, 8*s.Quiet))
	}
	s.sweep(min(left, size))
}

func (s *Search) sweep(count int) {
	s.Swept = count
	p, even := s.sweepProposal(), 0
	if s.Known != nil && count <= mostEven {
		p, even = s.aroundPeaks(), int((1-peakShare/2)*float64(count))
	}
	block, points := importance.NewBlock(p, s.Queue.Next(s.history), count-even, s.Axes, s.Random.Stream())
	if even > 0 { // They have no known density, which only a verifier of the search's own would ask for.
		points, block.Calls = append(points, s.evenDraws(even)...), block.Calls+even
	}
	s.Phase, s.Sweeps, s.SweepWave = drawing, append(s.Sweeps, block), s.Waves
	s.Queue.Submit(0, points...)
}

// wideProposal is the part of a sweep that does not depend on the peaks.
func (s *Search) wideProposal() proposal.Proposal {
	d := len(s.Axes)
	factor := geometry.Scaled(centralWidth, geometry.Identity(d))
	for _, j := range sampler.PeriodicAxes(s.Axes) {
		factor[j*d+j] = 1
	}
	var central proposal.Proposal
	central.Add(proposal.Mixture{
		Transform:  proposal.Transform{proposal.ProbitMap{Cuts: make([]float64, d), Probit: slices.Repeat([]bool{true}, d)}},
		Components: []proposal.Component{proposal.NewComponent(1, make([]float64, d), factor)},
	}, 1)
	return proposal.Prior(d).Blend(central, centralShare/(1-peakShare))
}

func (s *Search) aroundPeaks() proposal.Proposal {
	scaled := s.scaledProposals(s.Peaks[:min(len(s.Peaks), maxModes)], nil)
	scaled.Normalize()
	return scaled
}

func (s *Search) sweepProposal() proposal.Proposal {
	return s.wideProposal().Blend(s.aroundPeaks(), peakShare)
}

// Deepen takes a new depth, and reports whether a search that had ended goes on. No point of its own may be pending then.
func (s *Search) Deepen(depth float64) bool {
	deeper := depth > s.Depth
	s.Depth = depth
	if !deeper || !s.Done() || s.GaveUp != "" || s.quietEnough()-s.Quiet < leastSweep {
		return false
	}
	s.Modes, s.Crests = nil, nil
	s.sweepOrEnd()
	return true
}

// LogCallDensity counts the sweeps too, which have no part in the weights.
func (s *Search) LogCallDensity(numbers []int) []float64 {
	logDensities := s.draws().LogCallDensity(numbers)
	for k := range s.Sweeps {
		s.Sweeps[k].AddDensity(logDensities, s.history, numbers)
	}
	return logDensities
}

// Describe says how thorough the search was, and what it made of symmetries.
func (s *Search) Describe(result *sampler.Result) {
	if s.Done() && s.GaveUp == "" {
		fromPrior := (1 - centralShare - peakShare) * float64(s.Quiet)
		result.Search = &sampler.Search{Depth: max(s.Depth, math.Floor(s.Depth*float64(s.Quiet)/float64(max(s.quietEnough(), 1)))), Climbs: len(s.Starts), QuietDraws: s.Quiet, UnseenShare: math.Min(3/fromPrior, 1)}
	}
	if s.Symmetry != nil && s.Symmetry.Refuted != "" {
		result.Warnings = append(result.Warnings, s.Symmetry.Refuted)
	}
}
