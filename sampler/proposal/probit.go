package proposal

import (
	"math"
	"slices"

	"github.com/nestling/nestling/internal/geometry"
	"github.com/nestling/nestling/internal/linalg"
)

// ProbitMap leads out of the unit cube.
type ProbitMap struct {
	// Cuts are where the axes begin. A periodic axis is cut opposite the mode,
	// so that a density needs no sum over images.
	Cuts []float64
	// Probit marks axes that are stretched by the normal quantile function. That
	// makes a Gaussian of a flat or one-sided posterior, but bends a straight one.
	Probit []bool
}

func (p ProbitMap) forward(points *linalg.Points, logJacobians []float64) {
	for j, cut := range p.Cuts {
		axis := points.Axis(j)
		if cut != 0 {
			for i, u := range axis {
				axis[i] = max(u-cut-math.Floor(u-cut), geometry.MinWidth)
			}
		}
		if p.Probit[j] {
			for i, u := range axis {
				axis[i] = geometry.Probit(min(u, 1-0x1p-53))
				logJacobians[i] += (axis[i]*axis[i] + logTwoPi) / 2
			}
		}
	}
}

func (p ProbitMap) backward(point []float64) bool {
	for j, cut := range p.Cuts {
		if p.Probit[j] {
			point[j] = geometry.InverseProbit(point[j])
		}
		if !(point[j] > 0 && point[j] < 1) {
			return false
		}
		point[j] += cut - math.Floor(point[j]+cut)
	}
	return geometry.InCube(point)
}

// chooseProbit picks the coordinates in which one Gaussian fits the weighted
// points best.
func chooseProbit(points *linalg.Points, weights []float64, periodic []int) ProbitMap {
	d := points.Dimensions
	chosen := ProbitMap{Cuts: make([]float64, d), Probit: make([]bool, d)}
	for _, j := range periodic {
		mean, _ := geometry.CircularMean(points.Axis(j), weights)
		chosen.Cuts[j] = mean - 0.5
	}
	straight := new(linalg.Points).CopyFrom(points)
	chosen.forward(straight, points.Vector(nil))
	stretched := new(linalg.Points).CopyFrom(points)
	ProbitMap{chosen.Cuts, slices.Repeat([]bool{true}, d)}.forward(stretched, points.Vector(nil))

	var work linalg.Points
	score := func(probit []bool) float64 {
		logJacobian := 0.0
		work.CopyFrom(straight)
		for j, axis := range probit {
			if axis {
				copy(work.Axis(j), stretched.Axis(j))
				for i, x := range work.Axis(j) {
					logJacobian += weights[i] * (x*x + logTwoPi) / 2
				}
			}
		}
		return gaussianScore(&work, weights, logJacobian)
	}
	best := score(chosen.Probit)
	if all := slices.Repeat([]bool{true}, d); score(all) > best {
		chosen.Probit, best = all, score(all)
	}
	for j := range d {
		chosen.Probit[j] = !chosen.Probit[j]
		if flipped := score(chosen.Probit); flipped > best {
			best = flipped
		} else {
			chosen.Probit[j] = !chosen.Probit[j]
		}
	}
	return chosen
}
