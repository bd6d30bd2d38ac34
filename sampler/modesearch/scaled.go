package modesearch

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/nestling/nestling/sampler/importance"
	"github.com/nestling/nestling/sampler/proposal"
)

const maxScales, drawsPerScale = 24, 30

func (s *Search) askBlock(p proposal.Proposal, calls int) {
	block, points := importance.NewBlock(p, s.Queue.Next(s.history), calls, s.Axes, s.Random.Stream())
	s.Blocks = append(s.Blocks, block)
	s.Queue.Submit(0, points...)
}

// scaledProposals are ever wider Gaussians around each peak, from its own width to the
// prior's. Their shares count them.
func (s *Search) scaledProposals(peaks, bases []Peak) (p proposal.Proposal) {
	d := len(s.Axes)
	for _, top := range peaks {
		span := -math.Log(floats.Norm(top.Basis[d-1], 2))
		frames := make([]Basis, min(int(span*math.Sqrt(float64(d)))+2, maxScales))
		for k := range frames {
			frames[k] = top.Basis.scaled(math.Exp(span * float64(k) / float64(len(frames)-1)))
		}
		// Heights within one mixture must not differ by more than a float can hold.
		for some := range slices.Chunk(frames, 3) {
			p.Add(s.gaussians(s.history.Point(top.At), some), float64(len(some)))
		}
	}
	// A base may be wider than its spike along only some axes, which no such halo fits.
	logFloor := s.logFloor()
	for _, base := range bases {
		if base.LogMass > logFloor {
			frames := []Basis{base.Basis.scaled(1), base.Basis.scaled(proposal.Widening(d))}
			p.Add(s.gaussians(s.history.Point(base.At), frames), 2)
		}
	}
	return p
}

func (s *Search) askScaledProposals(peaks []Peak) {
	halos := s.scaledProposals(peaks, s.Bases)
	count := floats.Sum(halos.Shares)
	halos.Normalize()
	s.askBlock(halos, int(s.Effort*drawsPerScale*count))
}

// Adaptation starts from the Gaussians of the modes and their ridges. It is guarded by the modes'
// halos, which meet a spike that chains have passed by, or a broad base.
func (s *Search) Adaptation() (survey importance.Adaptation) {
	if len(s.Modes) == 0 {
		return survey
	}
	survey = importance.Adaptation{Proposal: s.ridges(1), Defensive: s.scaledProposals(s.Modes, s.Bases), Ridges: s.ridges(0.5)}
	p, logSum := &survey.Proposal, s.logEvidence()
	for m, top := range s.Modes {
		share := math.Exp(top.logBulk() - logSum)
		if slices.ContainsFunc(s.Crests, func(c Crest) bool { return c.Mode == m }) {
			share /= 10
		}
		p.Add(s.gaussians(s.history.Point(top.At), []Basis{top.Bulk}), max(share, 0.015))
	}
	for _, base := range s.Peaks {
		if base.Surpassed && base.LogMass > s.logFloor() {
			p.Add(s.gaussians(s.history.Point(base.At), []Basis{base.Bulk}), math.Exp(base.logBulk()-logSum))
		}
	}
	p.Normalize()
	survey.Defensive.Normalize()
	survey.Ridges.Normalize()
	return survey
}
