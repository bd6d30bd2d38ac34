package classic

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/nestling/nestling/sampler"
	"github.com/nestling/nestling/sampler/bound"
	"github.com/nestling/nestling/sampler/importance"
)

const (
	maxHalos, drawsPerHalo = 24, 40
	haloShare, wideShare   = 0.05, 0.1
	maxTries               = 7
	// fitESS sets how much of a proposal the faint modes get.
	fitESS = 2000
)

// laplaceProposal has each peak's Gaussian.
func (r *Run) laplaceProposal() (p importance.Proposal) {
	for _, top := range r.Peaks {
		p.Mixtures = append(p.Mixtures, r.gaussians(top.At, []frame{top.Frame}))
		p.Shares = append(p.Shares, max(math.Exp(top.LogMass-r.logLaplace()), 0.015))
	}
	floats.Scale(1/floats.Sum(p.Shares), p.Shares)
	return p
}

// halos are ever wider Gaussians around each peak, from its own width to the
// prior's. They meet a spike that chains have passed by, and a broad base that
// the Hessian knows nothing of.
func (r *Run) halos() (p importance.Proposal, count int) {
	d := float64(len(r.Axes))
	for _, top := range r.Peaks {
		span := -math.Log(floats.Norm(top.Frame[len(top.Frame)-1], 2))
		frames := make([]frame, min(int(span*math.Sqrt(d))+2, maxHalos))
		for k := range frames {
			frames[k] = top.Frame.scaled(math.Exp(span * float64(k) / float64(len(frames)-1)))
		}
		// Heights within one mixture must not differ by more than a float can hold.
		for some := range slices.Chunk(frames, 3) {
			p.Mixtures, p.Shares = append(p.Mixtures, r.gaussians(top.At, some)), append(p.Shares, float64(len(some)))
		}
		count += len(frames)
	}
	// A base may be wider than its spike along only some axes, which no such halo fits.
	for _, base := range r.Bases {
		frames := []frame{base.Frame.scaled(1), base.Frame.scaled(1 + 2/math.Sqrt(d))}
		p.Mixtures, p.Shares, count = append(p.Mixtures, r.gaussians(base.At, frames)), append(p.Shares, 2), count+2
	}
	floats.Scale(1/float64(count), p.Shares)
	return p, count
}

func (r *Run) startSurvey(proposal importance.Proposal) {
	r.Phase, r.Walkers, r.Tempering = surveying, nil, nil
	halos, count := r.halos()
	r.askBlock(halos, drawsPerHalo*count)
	r.tryProposal(proposal)
}

// tryProposal asks for a block from a proposal, and one from a wider copy. That
// reaches on along a curved tail, which the halos are too round to follow.
func (r *Run) tryProposal(p importance.Proposal) {
	if len(p.Mixtures) == 0 { // The points were too few to fit.
		p = r.laplaceProposal()
	}
	d := float64(len(r.Axes))
	wide, calls := p.Widened(len(r.Axes)), int((600+100*d)*math.Pow(1.6, float64(r.Tries)))
	r.Tries++
	r.askBlock(wide, calls)
	r.askBlock(p.Blend(wide, wideShare).Blend(r.Blocks[0].Proposal, haloShare), calls)
}

func (r *Run) askBlock(p importance.Proposal, calls int) {
	block, points := importance.NewBlock(p, r.history.Asked()+len(r.Queue)/len(r.Axes), calls, r.Axes, r.Random.Stream())
	r.Blocks = append(r.Blocks, block)
	r.submit(0, slices.Collect(slices.Chunk(points, len(r.Axes)))...)
}

// judgeSurvey keeps the latest proposal if it reaches all the mass that the
// survey has met, and otherwise fits another.
func (r *Run) judgeSurvey() {
	numbers, logWeights := r.Posterior()
	evidence, ess := importance.Estimate(logWeights, math.Inf(1))
	if ess > 30 {
		r.Surveyed = &evidence
	}
	if r.Method == Laplace {
		// The approximation has no error of its own, so the survey measures one.
		gap := r.logLaplace() - evidence.LogEvidence
		r.Own = &sampler.MethodEstimate{Name: r.Method, Estimate: sampler.Estimate{LogEvidence: r.logLaplace(), Error: math.Hypot(gap, evidence.Error)}}
	}
	r.CallsPerESS, r.WorstRatio = r.Blocks[len(r.Blocks)-1].Proposal.Reach(r.history, numbers, logWeights)
	heaviest := math.Exp(slices.Max(logWeights) - evidence.LogEvidence)
	switch {
	case ess > 300 && heaviest < 0.01 && (r.CallsPerESS < 2 && r.WorstRatio < 20 || r.Tries >= 3 && heaviest < 0.003 && r.WorstRatio < 1000):
		r.Phase = explored
		r.joinRidges(numbers, logWeights)
	case r.Tries == maxTries:
		r.giveUp("the posterior has tails, or a second phase, that its proposal does not reach")
	default:
		r.tryProposal(importance.FitWeighted(r.history, numbers, logWeights, &r.Modes, nil, r.verification(), fitESS))
	}
}

// Posterior weighs the survey's points, each by the density of all its draws.
func (r *Run) Posterior() (numbers []int, logWeights []float64) {
	numbers = append(r.scattered(), r.Blocks.Allowed(r.history)...)
	logWeights = r.LogDensity(numbers)
	for i, number := range numbers {
		logWeights[i] = r.logLike(number) - logWeights[i]
	}
	return numbers, logWeights
}

// LogDensity is the survey's draws per unit volume at some points.
func (r *Run) LogDensity(numbers []int) []float64 {
	return r.Blocks.LogDensity(r.history, numbers, min(r.priorDraws(), r.history.Told()-r.First))
}

// Ladder is empty: these methods make no nested regions.
func (r *Run) Ladder() [][]bound.Ellipsoid { return nil }

// Partition gives each point to the nearest peak, in that peak's own measure.
func (r *Run) Partition() bound.Partition { return r.Modes }

// Reference is the thermodynamic integral, since only that is independent of the
// proposal and has an error that holds whatever the posterior's shape.
func (r *Run) Reference() sampler.Estimate {
	if r.Method == Thermodynamic {
		return r.Own.Estimate
	}
	return sampler.Estimate{Error: math.Inf(1)}
}
