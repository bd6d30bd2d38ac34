package importance

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/nestling/nestling/internal/logspace"
	"github.com/nestling/nestling/sampler"
)

// sliver is the share of the posterior that a proposal need not reach.
const sliver = 0.001

// Survey is some blocks of draws, each of known density. Weighed together, they
// show where a proposal falls short before verification stakes a round on it.
type Survey []Block

// Block is a run of draws from one proposal.
type Block struct {
	Proposal            Proposal
	First, Calls, Tries int

	logProposals map[int]float64 // By number, since a survey weighs its points again after each block.
}

// NewBlock draws at least so many points, which the caller must ask for from the
// number first on. They come in families if some axes are quick.
func NewBlock(p Proposal, first, calls int, axes []sampler.Axis, random *rand.Rand) (Block, []float64) {
	quick, size := sampler.QuickAxes(axes)
	b, d := Block{Proposal: p.ForFamilies(size), First: first}, len(axes)
	var points []float64
	// Siblings are cheap, and tell less than strangers do.
	for ; float64(len(points)) < float64(calls*d)*math.Sqrt(float64(size)); b.Tries += size {
		points = b.Proposal.DrawFamily(points, d, quick, size, random)
	}
	b.Calls = len(points) / d
	return b, points
}

// told are the blocks that have been told to their ends.
func (s Survey) told(history *sampler.History) Survey {
	for len(s) > 0 && s[len(s)-1].First+s[len(s)-1].Calls > history.Told() {
		s = s[:len(s)-1]
	}
	return s
}

func (b *Block) learnDensity(history *sampler.History, numbers []int) {
	if b.logProposals == nil {
		b.logProposals = map[int]float64{}
	}
	unknown := slices.DeleteFunc(slices.Clone(numbers), func(number int) bool {
		_, known := b.logProposals[number]
		return known
	})
	for i, logProposal := range b.Proposal.LogDensity(history, unknown) {
		b.logProposals[unknown[i]] = logProposal
	}
}

// Allowed lists the points of those blocks that have a finite value.
func (s Survey) Allowed(history *sampler.History) (numbers []int) {
	for _, b := range s.told(history) {
		for number := b.First; number < b.First+b.Calls; number++ {
			if history.Allowed(number) {
				numbers = append(numbers, number)
			}
		}
	}
	return numbers
}

// LogDensity is the draws per unit volume at some points, counting so many more
// from the prior.
func (s Survey) LogDensity(history *sampler.History, numbers []int, priorDraws int) []float64 {
	sums := slices.Repeat([]float64{math.Log(float64(priorDraws))}, len(numbers))
	for k := range s.told(history) {
		b, logTries := &s[k], math.Log(float64(s[k].Tries))
		b.learnDensity(history, numbers)
		for i, number := range numbers {
			sums[i] = logspace.Add(sums[i], logTries+b.logProposals[number])
		}
	}
	return sums
}

// Reach is the mean and the greatest weight, over the evidence, that a proposal's
// draws would have on all but a sliver of some weighted points.
func (p *Proposal) Reach(history *sampler.History, numbers []int, logWeights []float64) (callsPerESS, worstRatio float64) {
	type draw struct{ weight, ratio float64 }
	draws, logEvidence := make([]draw, len(numbers)), logspace.Sum(logWeights)
	for i, logProposal := range p.LogDensity(history, numbers) {
		draws[i] = draw{math.Exp(logWeights[i] - logEvidence), math.Exp(history.LogLikes[numbers[i]] - logEvidence - logProposal)}
	}
	slices.SortFunc(draws, func(a, b draw) int { return cmp.Compare(b.ratio, a.ratio) })
	beyond := 0.0
	for _, d := range draws {
		if beyond += d.weight; beyond > sliver {
			callsPerESS, worstRatio = callsPerESS+d.weight*d.ratio, max(worstRatio, d.ratio)
		}
	}
	return callsPerESS, worstRatio
}

// Widened is a proposal's mixtures, with every component stretched about as far as
// still gives useful draws in d dimensions.
func (p Proposal) Widened(d int) Proposal {
	scale := 1 + 2/math.Sqrt(float64(d))
	wide := Proposal{Mixtures: slices.Clone(p.Mixtures), Shares: slices.Clone(p.Shares[:len(p.Mixtures)])}
	floats.Scale(1/floats.Sum(wide.Shares), wide.Shares)
	for m, mixture := range p.Mixtures {
		wide.Mixtures[m].Components = nil
		for _, c := range mixture.Components {
			wide.Mixtures[m].Components = append(wide.Mixtures[m].Components,
				Component{Weight: c.Weight, Mean: c.Mean, Factor: times(scale, c.Factor), Whiten: times(1/scale, c.Whiten)})
		}
	}
	return wide
}

// Blend gives a share of a proposal to another.
func (p Proposal) Blend(other Proposal, share float64) Proposal {
	mine, theirs, m, t := times(1-share, p.Shares), times(share, other.Shares), len(p.Mixtures), len(other.Mixtures)
	return Proposal{
		Mixtures: slices.Concat(other.Mixtures, p.Mixtures), Ellipsoids: slices.Concat(other.Ellipsoids, p.Ellipsoids),
		Shares: slices.Concat(theirs[:t], mine[:m], theirs[t:], mine[m:]),
	}
}

func times(scale float64, x []float64) []float64 {
	return floats.ScaleTo(make([]float64, len(x)), scale, x)
}
