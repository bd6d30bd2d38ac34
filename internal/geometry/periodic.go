package geometry

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/nestling/nestling/internal/linalg"
)

// Along a periodic axis of the unit cube, 0 and 1 are the same place, and a length of one is a turn.

// Shortest takes whole periods from an offset, until it is at most half of one.
func Shortest(offset, period float64) float64 { return offset - period*math.RoundToEven(offset/period) }

// Offset writes the shortest way from one point to another into dst, and returns it. Dst may be nil.
func Offset(dst, from, to []float64, periodic []int) []float64 {
	if dst == nil {
		dst = make([]float64, len(to))
	}
	floats.SubTo(dst, to, from)
	for _, j := range periodic {
		dst[j] = Shortest(dst[j], 1)
	}
	return dst
}

// Wrap brings a point's periodic axes into the cube, and reports whether the point is then inside it.
func Wrap(point []float64, periodic []int) bool {
	for _, j := range periodic {
		point[j] -= math.Floor(point[j])
	}
	return InCube(point)
}

// Unwrap moves points by whole turns, to within half a turn of a center.
func Unwrap(points *linalg.Points, periodic []int, center []float64) {
	for _, j := range periodic {
		axis := points.Axis(j)
		for i, x := range axis {
			axis[i] = x - math.RoundToEven(x-center[j])
		}
	}
}

// WidestGap is the middle of the longest empty arc between points on a circle
// of length one. It lies within half a turn of zero.
func WidestGap(turns []float64) float64 {
	sorted := slices.Sorted(slices.Values(turns))
	previous := sorted[len(sorted)-1] - 1
	var widest, middle float64
	for _, x := range sorted {
		if x-previous > widest {
			widest, middle = x-previous, (x+previous)/2
		}
		previous = x
	}
	return middle - math.Floor(middle+0.5)
}

// CircularMean is the mean of places on a circle of length one, whose weights sum to one.
// The spread is the sd of the wrapped Gaussian with the same resultant.
func CircularMean(turns, weights []float64) (mean, spread float64) {
	var sin, cos float64
	for i, u := range turns {
		s, c := math.Sincos(2 * math.Pi * u)
		sin, cos = sin+weights[i]*s, cos+weights[i]*c
	}
	return math.Atan2(sin, cos) / (2 * math.Pi), math.Sqrt(max(-math.Log(sin*sin+cos*cos), 0)) / (2 * math.Pi)
}
