// Package geometry holds the geometry of the unit cube that samplers and emulators share:
// periodic axes, the probit map, and frames given by a center and a Cholesky factor.
package geometry

import (
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mathext"

	"github.com/nestling/nestling/internal/linalg"
)

// MinWidth is the least length whose square float64 can hold.
const MinWidth = 1e-150

// InCube reports whether a point is strictly inside the unit cube, where every
// prior maps it to a finite value.
func InCube(point []float64) bool {
	for _, u := range point {
		if !(u > 0 && u < 1) {
			return false
		}
	}
	return true
}

// Inside moves a coordinate that lies on or beyond a face of the cube to just inside it.
func Inside(u float64) float64 {
	if !(u > 0) {
		return MinWidth
	}
	return min(u, 1-0x1p-53)
}

// Probit maps a coordinate that is uniform on (0, 1) to one that is standard normal.
func Probit(u float64) float64 { return mathext.NormalQuantile(u) }

// InverseProbit is the standard normal distribution function.
func InverseProbit(x float64) float64 { return math.Erfc(-x/math.Sqrt2) / 2 }

// Moved is a new point: from, plus a multiple of an offset.
func Moved(from []float64, scale float64, offset []float64) []float64 {
	return floats.AddScaledTo(make([]float64, len(from)), from, scale, offset)
}

// Scaled is a new vector: a multiple of x.
func Scaled(scale float64, x []float64) []float64 {
	return floats.ScaleTo(make([]float64, len(x)), scale, x)
}

// SquaredLengths returns each point's squared distance from the origin.
func SquaredLengths(points *linalg.Points) []float64 {
	squares := points.Vector(nil)
	points.SquaredDistances(squares, make([]float64, points.Dimensions))
	return squares
}

// SquaredDistancesFrom returns each point's squared distance from the i-th. It reuses dst, which may be nil.
func SquaredDistancesFrom(dst []float64, points *linalg.Points, i int) []float64 {
	dst = points.Vector(dst)
	points.SquaredDistances(dst, points.Point(make([]float64, points.Dimensions), i))
	return dst
}

// Identity is the d by d unit matrix.
func Identity(d int) []float64 {
	matrix := make([]float64, d*d)
	for j := range d {
		matrix[j*d+j] = 1
	}
	return matrix
}

// Project returns each point's place along a direction, measured from origin.
func Project(points *linalg.Points, direction, origin []float64) []float64 {
	places := points.Vector(nil)
	floats.AddConst(-floats.Dot(direction, origin), places)
	for j, weight := range direction {
		linalg.AddScaled(places, weight, points.Axis(j))
	}
	return places
}
