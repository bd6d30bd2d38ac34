package emulator

import (
	"math"

	"github.com/nestling/nestling/emulator/gp"
	"github.com/nestling/nestling/internal/geometry"
	"github.com/nestling/nestling/internal/linalg"
)

// Warp lists the axes of the unit cube that are stretched by the normal quantile
// function, and scaled back into (0, 1). It undoes the crowding of an unbounded
// prior's tails against the cube's faces, where no smooth model could follow.
type Warp []int

// Forward returns the warped points, and the log-density of the prior there.
func (w Warp) Forward(points *linalg.Points) (warped *linalg.Points, logPriors []float64) {
	warped, logPriors = new(linalg.Points).CopyFrom(points), make([]float64, points.Count)
	for _, j := range w {
		axis := warped.Axis(j)
		for i, u := range axis {
			x := geometry.Probit(u)
			axis[i] = 0.5 + x/gp.OpenSigmas
			logPriors[i] += math.Log(gp.OpenSigmas/math.Sqrt(2*math.Pi)) - x*x/2
		}
	}
	return warped, logPriors
}

// Backward maps one warped point back to the unit cube, in place.
func (w Warp) Backward(point []float64) []float64 {
	for _, j := range w {
		point[j] = geometry.InverseProbit((point[j] - 0.5) * gp.OpenSigmas)
	}
	return point
}

// backwardGradient turns a gradient at a warped point into that of the
// log-likelihood on the unit cube, in place. It may include the prior's.
func (w Warp) backwardGradient(gradient, warped []float64, withPrior bool) []float64 {
	for _, j := range w {
		x := (warped[j] - 0.5) * gp.OpenSigmas
		gradient[j] /= gp.OpenSigmas
		if withPrior {
			gradient[j] += x
		}
		gradient[j] *= math.Sqrt(2*math.Pi) * math.Exp(x*x/2)
	}
	return gradient
}
