package latent

import (
	"math"
	"slices"

	"github.com/nestling/nestling/internal/resample"
	"github.com/nestling/nestling/sampler"
)

const (
	// maxHyper is the most hyperparameters that a surface can be fitted over.
	maxHyper = 20
	// A hyperparameter has at least leastNeighbors.
	leastNeighbors = 3
	// Parameters of a kind are few if they are at most this share of all.
	fewShare = 0.3
)

// chooseHyper picks the parameters given which the rest are likely to be near a sparse Gaussian. Those are the few that
// look like scales, since they set the others' widths, and the hubs, since links cost calls. A poor choice only makes a poor proposal.
func chooseHyper(g *graph, axes []sampler.Axis, gradients bool) (hyper []int) {
	where := func(chosen func(j int) bool) []int {
		return slices.DeleteFunc(resample.Indices(0, len(axes)), func(j int) bool { return len(g.Neighbors[j]) < leastNeighbors || !chosen(j) })
	}
	few := func(count int) bool { return count <= min(maxHyper, int(fewShare*float64(len(axes)))) }
	for _, scales := range [][]int{
		where(func(j int) bool { return !g.Quadratic[j] }),
		where(func(j int) bool { return axes[j].Parent }),
		where(func(j int) bool { return !axes[j].OpenBelow || !axes[j].OpenAbove }),
		where(func(j int) bool { return axes[j].OpenBelow != axes[j].OpenAbove }),
	} {
		if len(scales) > 0 && few(len(scales)) {
			hyper = scales
			break
		}
	}
	// Each hub saves its links, but more hyperparameters take more conditionals.
	degrees, latent := make([]int, len(axes)), where(func(j int) bool { return !slices.Contains(hyper, j) })
	for j, own := range g.Neighbors {
		degrees[j] = len(own)
	}
	slices.SortStableFunc(latent, func(a, b int) int { return degrees[b] - degrees[a] })
	scales, least := hyper, math.Inf(1)
	for count := 0; count <= len(latent) && few(len(scales)+count); count++ {
		trial := slices.Concat(scales, latent[:count])
		if cost := float64(g.stencilCalls(trial, gradients)) * math.Pow(float64(len(trial)+3), 1.5); cost < least {
			hyper, least = trial, cost
		}
	}
	slices.Sort(hyper)
	return hyper
}

// stencilCalls is about what a Hessian of the other parameters takes.
func (g *graph) stencilCalls(hyper []int, gradients bool) (calls int) {
	isHyper := make([]bool, len(g.Neighbors))
	for _, j := range hyper {
		isHyper[j] = true
	}
	for j, own := range g.Neighbors {
		links := 0
		for _, other := range own {
			if !isHyper[other] {
				links++
			}
		}
		switch {
		case isHyper[j]:
		case gradients:
			calls = max(calls, 3+2*links)
		default:
			calls += 2 + links
		}
	}
	return calls
}
