package gp

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/interp"
)

// Curve is a rising function of one axis, such as a parameter that a worker maps from the unit cube.
type Curve struct {
	spline      interp.AkimaSpline
	first, last knot
	// The slopes with which it goes on beyond them.
	below, above float64
}

type knot struct{ x, y float64 }

// NewCurve joins values at places on an axis. It is nil unless they are finite and rise with it,
// as those of a map that mixes axes or has steps do not.
func NewCurve(places, values []float64) *Curve {
	knots := make([]knot, len(places))
	for i, x := range places {
		knots[i] = knot{x, values[i]}
	}
	slices.SortFunc(knots, func(a, b knot) int { return cmp.Compare(a.x, b.x) })
	var xs, ys []float64
	for i, k := range knots {
		last := len(xs) - 1
		switch {
		case math.IsNaN(k.y) || math.IsInf(k.y, 0):
			return nil
		case i > 0 && k.x-xs[last] <= 1e-9*math.Abs(k.x): // Rounding would set the slope.
		case i > 0 && k.y <= ys[last]:
			return nil
		default:
			xs, ys = append(xs, k.x), append(ys, k.y)
		}
	}
	n := len(xs)
	if n < 5 {
		return nil
	}
	c := &Curve{
		first: knot{xs[0], ys[0]}, last: knot{xs[n-1], ys[n-1]},
		below: (ys[1] - ys[0]) / (xs[1] - xs[0]), above: (ys[n-1] - ys[n-2]) / (xs[n-1] - xs[n-2]),
	}
	if c.spline.Fit(xs, ys) != nil {
		return nil
	}
	return c
}

// At is the value at a place.
func (c *Curve) At(x float64) float64 {
	switch {
	case x > c.last.x:
		return c.last.y + c.above*(x-c.last.x)
	case x >= c.first.x:
		return c.spline.Predict(x)
	}
	return c.first.y + c.below*(x-c.first.x)
}
