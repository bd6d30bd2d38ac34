package search

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/nestling/nestling/sampler/importance"
)

const maxHalos, drawsPerHalo = 24, 30

func (s *Search) askBlock(p importance.Proposal, calls int) {
	block, points := importance.NewBlock(p, s.Errands.Next(s.history), calls, s.Axes, s.Random.Stream())
	s.Blocks = append(s.Blocks, block)
	s.Errands.Submit(0, points...)
}

// halos are ever wider Gaussians around each peak, from its own width to the
// prior's. Their shares count them.
func (s *Search) halos(peaks, bases []Peak) (p importance.Proposal) {
	d := len(s.Axes)
	for _, top := range peaks {
		span := -math.Log(floats.Norm(top.Frame[d-1], 2))
		frames := make([]Frame, min(int(span*math.Sqrt(float64(d)))+2, maxHalos))
		for k := range frames {
			frames[k] = top.Frame.scaled(math.Exp(span * float64(k) / float64(len(frames)-1)))
		}
		// Heights within one mixture must not differ by more than a float can hold.
		for some := range slices.Chunk(frames, 3) {
			p.Mixtures, p.Shares = append(p.Mixtures, s.gaussians(s.history.Point(top.At), some)), append(p.Shares, float64(len(some)))
		}
	}
	// A base may be wider than its spike along only some axes, which no such halo fits.
	logFloor := s.logFloor()
	for _, base := range bases {
		if base.LogMass > logFloor {
			frames := []Frame{base.Frame.scaled(1), base.Frame.scaled(importance.Widening(d))}
			p.Mixtures, p.Shares = append(p.Mixtures, s.gaussians(s.history.Point(base.At), frames)), append(p.Shares, 2)
		}
	}
	return p
}

func (s *Search) askHalos(peaks []Peak) {
	halos := s.halos(peaks, s.Bases)
	count := floats.Sum(halos.Shares)
	floats.Scale(1/count, halos.Shares)
	s.askBlock(halos, int(s.Effort*drawsPerHalo*count))
}

// Survey starts from the Gaussians of the modes and their ridges. It is guarded by the modes'
// halos, which meet a spike that chains have passed by, or a broad base.
func (s *Search) Survey() (survey importance.Survey) {
	if len(s.Modes) == 0 {
		return survey
	}
	survey = importance.Survey{Proposal: s.ridges(1), Guard: s.halos(s.Modes, s.Bases), Ridges: s.ridges(0.5)}
	p, logSum := &survey.Proposal, s.logEvidence()
	for m, top := range s.Modes {
		share := math.Exp(top.logBulk() - logSum)
		if slices.ContainsFunc(s.Crests, func(c Crest) bool { return c.Mode == m }) {
			share /= 10
		}
		p.Mixtures, p.Shares = append(p.Mixtures, s.gaussians(s.history.Point(top.At), []Frame{top.Bulk})), append(p.Shares, max(share, 0.015))
	}
	for _, base := range s.Peaks {
		if base.Outdone && base.LogMass > s.logFloor() {
			p.Mixtures = append(p.Mixtures, s.gaussians(s.history.Point(base.At), []Frame{base.Bulk}))
			p.Shares = append(p.Shares, math.Exp(base.logBulk()-logSum))
		}
	}
	for _, shares := range [][]float64{p.Shares, survey.Guard.Shares, survey.Ridges.Shares} {
		floats.Scale(1/floats.Sum(shares), shares)
	}
	return survey
}
