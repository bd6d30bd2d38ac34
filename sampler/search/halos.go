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

// Proposal has the Gaussian of each mode.
func (s *Search) Proposal() (p importance.Proposal) {
	logSum := s.logFloor() - logFaint
	for _, top := range s.Modes {
		p.Mixtures = append(p.Mixtures, s.gaussians(s.history.Point(top.At), []Frame{top.Bulk}))
		p.Shares = append(p.Shares, max(math.Exp(top.logBulk()-logSum), 0.015))
	}
	floats.Scale(1/floats.Sum(p.Shares), p.Shares)
	return p
}

// Guard has the halos of the modes. They meet a spike that chains have passed by,
// and a broad base that the Hessian knows nothing of.
func (s *Search) Guard() importance.Proposal {
	if len(s.Modes) == 0 {
		return importance.Proposal{}
	}
	halos := s.halos(s.Modes, s.Bases)
	floats.Scale(1/floats.Sum(halos.Shares), halos.Shares)
	return halos
}
