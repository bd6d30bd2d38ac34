package nested

import (
	"math"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat/distmv"
	"gonum.org/v1/gonum/stat/samplemv"

	"github.com/nestling/nestling/sampler"
	"github.com/nestling/nestling/sampler/bound"
	"github.com/nestling/nestling/sampler/modes"
)

// A likelihood with more than maxBumps among its first bumpDraws is too rugged for few live points.
const bumpDraws, maxBumps = 500, 7

// queueFirstDraws queues the first draws. Quasi-random ones leave no gaps, in which a narrow mode could hide.
func (e *Explorer) queueFirstDraws() {
	d := e.history.Dimensions
	draws := mat.NewDense(e.LivePoints, d, nil)
	samplemv.Halton{Kind: samplemv.Owen, Q: distmv.NewUnitUniform(d, nil), Src: e.Random.Stream()}.Sample(draws)
	e.Queue, e.Bounds[0].Tries, e.Bounds[0].Hits = draws.RawMatrix().Data, e.LivePoints, e.LivePoints
}

// reduceLivePoints lets the live points fall, to cross the prior's empty volume quickly (dynamic nested
// sampling, Higson et al., arXiv:1704.03459). More are kept for more modes, and on a rugged
// likelihood. As many as are pending cost nothing, since fewer would go stale.
func (e *Explorer) reduceLivePoints(modeCount int) {
	if e.ModeLivePoints == 0 {
		return
	}
	if len(e.Bounds) == 1 && e.FewestLivePoints == 0 && e.bumps() > maxBumps {
		e.FewestLivePoints = bumpDraws
	}
	needed := max(e.ModeLivePoints*(modeCount+1)/2, e.FewestLivePoints, e.history.Pending())
	e.Wanted = min(max(int(float64(e.Wanted)*math.Exp(-0.75*refitShrinkage)), needed), e.LivePoints)
}

// bumps counts the first draws that are higher than all their nearest neighbors.
func (e *Explorer) bumps() (count int) {
	numbers := e.history.AllowedAmong(e.First, e.First+bumpDraws)
	e.sortBestFirst(numbers)
	for i, nearer := range modes.Isolation(e.history, numbers, sampler.PeriodicAxes(e.Axes)) {
		if i > 0 && nearer > bound.MinPoints(e.history.Dimensions) && e.history.Compare(numbers[i], numbers[i-1]) < 0 {
			count++
		}
	}
	return count
}
