package proposal

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/nestling/nestling/sampler/bound"
)

// Prior is the uniform density on the cube.
func Prior(d int) Proposal {
	return Proposal{Ellipsoids: []bound.Ellipsoid{bound.Cube(d)}, Shares: []float64{1}}
}

// Widening is about as far as a Gaussian can be stretched, and still give useful draws.
func Widening(d int) float64 { return 1 + 2/math.Sqrt(float64(d)) }

// Widened is a proposal's mixtures, with every component stretched by Widening.
func (p Proposal) Widened(d int) Proposal {
	scale := Widening(d)
	wide := Proposal{Mixtures: slices.Clone(p.Mixtures), Shares: slices.Clone(p.Shares[:len(p.Mixtures)])}
	floats.Scale(1/floats.Sum(wide.Shares), wide.Shares)
	for m, mixture := range p.Mixtures {
		wide.Mixtures[m].Components = nil
		for _, c := range mixture.Components {
			wide.Mixtures[m].Components = append(wide.Mixtures[m].Components,
				Component{Weight: c.Weight, Center: c.Center, Factor: times(scale, c.Factor), Whiten: times(1/scale, c.Whiten)})
		}
	}
	return wide
}

// Blend gives a share of a proposal to another, unless that is empty.
func (p Proposal) Blend(other Proposal, share float64) Proposal {
	if other.Shares == nil {
		return p
	}
	mine, theirs, m, t := times(1-share, p.Shares), times(share, other.Shares), len(p.Mixtures), len(other.Mixtures)
	return Proposal{
		Mixtures: slices.Concat(other.Mixtures, p.Mixtures), Ellipsoids: slices.Concat(other.Ellipsoids, p.Ellipsoids),
		Shares: slices.Concat(theirs[:t], mine[:m], theirs[t:], mine[m:]),
	}
}

func times(scale float64, x []float64) []float64 {
	return floats.ScaleTo(make([]float64, len(x)), scale, x)
}
