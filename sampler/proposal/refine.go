package proposal

import (
	"gonum.org/v1/gonum/floats"

	"github.com/nestling/nestling/internal/linalg"
	"github.com/nestling/nestling/sampler"
)

// Up to FewDimensions, a mixture follows any shape well enough by itself. If draws
// cost little, it does so up to fewEmulatedDimensions.
const FewDimensions, fewEmulatedDimensions = 4, 10

// refining seeks the maps that bring weighted points nearest to one Gaussian.
type refining struct {
	points  *linalg.Points
	weights []float64
	best    Transform
	score   float64
	work    linalg.Points
}

// refine adds maps to a chart. They can spoil one another, as a warp bends a straight
// ridge, so each must beat the best chart without it.
func refine(plain Transform, points *linalg.Points, weights []float64, settings Settings) Transform {
	many := points.Dimensions > FewDimensions && !settings.Emulated || points.Dimensions > fewEmulatedDimensions
	if !many && !settings.UsedMCMC {
		return plain
	}
	r := &refining{points: points, weights: weights, best: plain}
	r.score = r.judge(plain)
	quick, _ := sampler.QuickAxes(settings.Axes)
	if many {
		bent := plain
		bent.Bends = chooseShifts(r.charted(plain), weights, quick)
		r.consider(bent, bent.Bends != nil)
		for _, c := range []Transform{plain, bent}[:min(len(bent.Bends)+1, 2)] {
			c.Flares = chooseScales(r.charted(c), weights, quick)
			r.consider(c, c.Flares != nil)
		}
	}
	warped, radial := r.best, r.best
	warped.Warps = chooseMarginals(r.charted(warped), weights)
	r.consider(warped, true)
	// A radius mixes slow axes with quick ones.
	if many && quick == nil {
		radial.Radial = chooseRadial(r.charted(radial), weights)
		r.consider(radial, radial.Radial != nil)
	}
	return r.best
}

func (r *refining) charted(c Transform) *linalg.Points {
	c.forward(r.work.CopyFrom(r.points))
	return &r.work
}

// judge is the mean log-density of the best Gaussian on a chart, but for a constant.
func (r *refining) judge(c Transform) float64 {
	logJacobian := floats.Dot(r.weights, c.forward(r.work.CopyFrom(r.points)))
	_, factor := r.work.WeightedShape(r.weights)
	return logJacobian - linalg.LogDiagonal(factor, r.points.Dimensions)
}

func (r *refining) consider(c Transform, differs bool) {
	if !differs {
		return
	}
	if score := r.judge(c); score > r.score+minGain {
		r.best, r.score = c, score
	}
}
