package modesearch

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/nestling/nestling/internal/geometry"
	"github.com/nestling/nestling/sampler/importance"
	"github.com/nestling/nestling/sampler/proposal"
)

// A peak gets up to maxScales widths, each with enough draws to meet a neighbor of that size.
const maxScales, drawsPerScale = 24, 30

// minModeShare of the first trial goes to each mode, whose mass may be far above its estimate.
const minModeShare = 0.015

func (s *Search) askBlock(p proposal.Proposal, calls int) {
	p.Order = s.Order
	block, points := importance.NewBlock(p, s.Queue.Next(s.history), calls, s.Axes, s.Random.Stream())
	s.Blocks = append(s.Blocks, block)
	s.Queue.Submit(0, points...)
}

// scaledProposals are ever wider Gaussians around each peak, from its own width to the
// prior's. A mixture's share is the number of its Gaussians.
func (s *Search) scaledProposals(peaks, bases []Peak) (p proposal.Proposal) {
	d := len(s.Axes)
	for _, top := range peaks {
		span := -math.Log(floats.Norm(top.Basis[d-1], 2))
		widths := make([]geometry.Basis, min(int(span*math.Sqrt(float64(d)))+2, maxScales))
		for k := range widths {
			widths[k] = top.Basis.Scaled(math.Exp(span * float64(k) / float64(len(widths)-1)))
		}
		// Heights within one mixture must not differ by more than a float can hold.
		for some := range slices.Chunk(widths, 3) {
			p.Add(s.Gaussians(s.history.Point(top.At), some), float64(len(some)))
		}
	}
	// A base may be wider than its spike along only some axes, which no scaling fits.
	logFloor := s.logFloor()
	for _, base := range bases {
		if base.LogMass > logFloor {
			widths := []geometry.Basis{base.Basis.Scaled(1), base.Basis.Scaled(proposal.Widening(d))}
			p.Add(s.Gaussians(s.history.Point(base.At), widths), 2)
		}
	}
	return p
}

func (s *Search) askScaledProposals(peaks []Peak) {
	scaled := s.scaledProposals(peaks, s.Bases)
	count := floats.Sum(scaled.Shares)
	scaled.Normalize()
	s.askBlock(scaled, int(s.Effort*drawsPerScale*count))
}

// Adaptation starts from the Gaussians of the modes and their ridges. Its defensive part is the
// scaled proposals, which meet a spike that chains have passed by, or a broad base.
func (s *Search) Adaptation() (adaptation importance.Adaptation) {
	if len(s.Modes) == 0 {
		return adaptation
	}
	adaptation = importance.Adaptation{Proposal: s.ridges(1), Defensive: s.scaledProposals(s.Modes, s.Bases), Ridges: s.ridges(0.5)}
	p, logSum := &adaptation.Proposal, s.logEvidence()
	for m, top := range s.Modes {
		share := math.Exp(top.logBulk() - logSum)
		if slices.ContainsFunc(s.Crests, func(c Crest) bool { return c.Mode == m }) {
			share /= 10 // The Gaussians along its ridge stand for it better.
		}
		p.Add(s.Gaussians(s.history.Point(top.At), []geometry.Basis{top.Bulk}), max(share, minModeShare))
	}
	for _, base := range s.Peaks {
		if base.Surpassed && base.LogMass > s.logFloor() {
			p.Add(s.Gaussians(s.history.Point(base.At), []geometry.Basis{base.Bulk}), math.Exp(base.logBulk()-logSum))
		}
	}
	p.Normalize()
	adaptation.Defensive.Normalize()
	adaptation.Ridges.Normalize()
	return adaptation
}
