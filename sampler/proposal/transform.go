package proposal

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/mathext"

	"github.com/nestling/nestling/internal/linalg"
	"github.com/nestling/nestling/sampler/bound"
)

// Transform gives the coordinates in which a mode is fitted by Gaussians.
type Transform struct {
	// Cuts are where the axes begin. A periodic axis is cut opposite the mode,
	// so that a density on the chart needs no sum over images.
	Cuts []float64
	// Probit marks axes that are stretched by the normal quantile function. That
	// makes a Gaussian of a flat or one-sided posterior, but bends a straight one.
	Probit []bool
	// Bends, Flares, Warps and Radial, if there are any, come last and in that order.
	Bends  []QuadraticShift
	Flares []ConditionalScale
	Warps  []MarginalMap
	Radial *RadialMap
}

// forward maps points of the cube in place, and returns the log-Jacobians.
func (c *Transform) forward(points *linalg.Points) []float64 {
	logJacobians := points.Vector(nil)
	for j, cut := range c.Cuts {
		axis := points.Axis(j)
		if cut != 0 {
			for i, u := range axis {
				axis[i] = max(u-cut-math.Floor(u-cut), bound.MinWidth)
			}
		}
		if c.Probit[j] {
			for i, u := range axis {
				axis[i] = mathext.NormalQuantile(min(u, 1-0x1p-53))
				logJacobians[i] += (axis[i]*axis[i] + logTwoPi) / 2
			}
		}
	}
	// Each bend reads an axis as it was before its own.
	for _, b := range slices.Backward(c.Bends) {
		axis := points.Axis(b.Axis)
		for i, by := range points.Axis(b.By) {
			axis[i] -= b.shift(by)
		}
	}
	for _, f := range c.Flares {
		axis := points.Axis(f.Axis)
		for i, by := range points.Axis(f.By) {
			axis[i], logJacobians[i] = (axis[i]-f.Center)*math.Exp(-f.logWidth(by)), logJacobians[i]-f.logWidth(by)
		}
	}
	for j, warp := range c.Warps {
		if warp.From == nil {
			continue
		}
		axis := points.Axis(j)
		for i, x := range axis {
			z, slope := interpolate(warp.From, warp.To, x)
			axis[i], logJacobians[i] = z, logJacobians[i]+math.Log(slope)
		}
	}
	if c.Radial != nil {
		c.Radial.forward(points, logJacobians)
	}
	return logJacobians
}

// backward maps one point in place, and reports whether it is in the cube.
func (c *Transform) backward(point []float64) bool {
	if c.Radial != nil {
		c.Radial.backward(point)
	}
	for j, warp := range c.Warps {
		if warp.From != nil {
			point[j], _ = interpolate(warp.To, warp.From, point[j])
		}
	}
	for _, f := range c.Flares {
		point[f.Axis] = f.Center + point[f.Axis]*math.Exp(f.logWidth(point[f.By]))
	}
	for _, b := range c.Bends {
		point[b.Axis] += b.shift(point[b.By])
	}
	for j, cut := range c.Cuts {
		if c.Probit[j] {
			point[j] = math.Erfc(-point[j]/math.Sqrt2) / 2
		}
		if !(point[j] > 0 && point[j] < 1) {
			return false
		}
		point[j] += cut - math.Floor(point[j]+cut)
	}
	return bound.InCube(point)
}

// chooseProbit picks the coordinates in which one Gaussian fits the weighted
// points best.
func chooseProbit(points *linalg.Points, weights []float64, periodic []int) Transform {
	d := points.Dimensions
	chart := Transform{Cuts: make([]float64, d), Probit: make([]bool, d)}
	for _, j := range periodic {
		var sin, cos float64
		for i, u := range points.Axis(j) {
			sin += weights[i] * math.Sin(2*math.Pi*u)
			cos += weights[i] * math.Cos(2*math.Pi*u)
		}
		chart.Cuts[j] = math.Atan2(-sin, -cos) / (2 * math.Pi)
	}
	straight := new(linalg.Points).CopyFrom(points)
	chart.forward(straight)
	stretched := new(linalg.Points).CopyFrom(points)
	(&Transform{Cuts: chart.Cuts, Probit: slices.Repeat([]bool{true}, d)}).forward(stretched)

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
		_, factor := work.WeightedShape(weights)
		return logJacobian - linalg.LogDiagonal(factor, d)
	}
	best := score(chart.Probit)
	if all := slices.Repeat([]bool{true}, d); score(all) > best {
		chart.Probit, best = all, score(all)
	}
	for j := range d {
		chart.Probit[j] = !chart.Probit[j]
		if flipped := score(chart.Probit); flipped > best {
			best = flipped
		} else {
			chart.Probit[j] = !chart.Probit[j]
		}
	}
	return chart
}
