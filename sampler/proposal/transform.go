package proposal

import (
	"encoding/gob"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/nestling/nestling/internal/linalg"
	"github.com/nestling/nestling/sampler"
)

// FewDimensions is the most in which a mixture follows any shape well enough by itself.
// If draws cost little, it does so up to fewEmulatedDimensions.
const FewDimensions, fewEmulatedDimensions = 4, 10

// A Map is an invertible change of coordinates with a known Jacobian.
type Map interface {
	// forward maps points in place, and adds the log-Jacobian at each to logJacobians.
	forward(points *linalg.Points, logJacobians []float64)
	// backward undoes that for one point. It reports false if no point maps there.
	backward(point []float64) bool
}

// Maps has a value of each kind of Map, for the sake of snapshots.
var Maps = []Map{Winding{}, ProbitMap{}, QuadraticShift{}, ConditionalGaussian{}, MarginalMap{}, RadialMap{}}

func init() {
	for _, m := range Maps {
		gob.Register(m)
	}
}

// Transform is a series of maps, from the unit cube to the coordinates in which a mode
// is fitted by Gaussians. Any windings come first, and then a ProbitMap.
type Transform []Map

// forward maps points of the cube in place, and returns the log-Jacobians.
func (t Transform) forward(points *linalg.Points) []float64 {
	logJacobians := points.Vector(nil)
	for _, m := range t {
		m.forward(points, logJacobians)
	}
	return logJacobians
}

// backward maps one point in place, and reports whether it is in the cube.
func (t Transform) backward(point []float64) bool {
	for _, m := range slices.Backward(t) {
		if !m.backward(point) {
			return false
		}
	}
	return true
}

// chooseTransform seeks the maps that bring weighted points nearest to one Gaussian. Maps can spoil
// one another, as one of a single axis bends a straight ridge, so each must beat the best transform without it.
// Unthinned gives more of the points, for the maps that learn from tails.
func chooseTransform(points *linalg.Points, weights []float64, unthinned func() (*linalg.Points, []float64), settings Settings) Transform {
	var work linalg.Points
	d, plain := points.Dimensions, chooseWindings(work.CopyFrom(points), weights, settings)
	plain = append(plain, chooseProbit(&work, weights, sampler.PeriodicAxes(settings.Axes)))
	many := d > FewDimensions && !settings.Emulated || d > fewEmulatedDimensions
	if !many && settings.Emulated {
		return plain
	}
	score := func(t Transform) float64 {
		logJacobian := floats.Dot(weights, t.forward(work.CopyFrom(points)))
		return gaussianScore(&work, weights, logJacobian)
	}
	best, highest := plain, score(plain)
	quick, _ := sampler.QuickAxes(settings.Axes)
	// try extends a transform by the maps that suit its output, and returns nil if there are none.
	try := func(t Transform, choose func(points *linalg.Points, weights []float64, quick []int) []Map) Transform {
		t.forward(work.CopyFrom(points))
		maps := choose(&work, weights, quick)
		if maps == nil {
			return nil
		}
		t = slices.Concat(t, maps)
		if s := score(t); s > highest+minGain {
			best, highest = t, s
		}
		return t
	}
	tryConditionals := func(t Transform) {
		try(t, func(points *linalg.Points, weights []float64, quick []int) []Map {
			leaders := chooseLeaders(points, weights, quick)
			if leaders == nil {
				return nil
			}
			points, weights = unthinned()
			t.forward(points)
			return fitConditionals(points, weights, leaders, quick)
		})
	}
	if many {
		if shifted := try(plain, chooseShifts); shifted != nil {
			tryConditionals(shifted)
		}
	}
	tryConditionals(plain)
	base := best
	if many || settings.UsedMCMC {
		try(base, chooseMarginals)
	}
	if many {
		try(base, chooseRadial)
	}
	return best
}

// gaussianScore is the mean log-density of the best Gaussian for some mapped points, but for a
// constant, given their mean log-Jacobian. It overwrites the points.
func gaussianScore(mapped *linalg.Points, weights []float64, logJacobian float64) float64 {
	_, factor := mapped.WeightedShape(weights)
	return logJacobian - linalg.LogDiagonal(factor, mapped.Dimensions)
}
