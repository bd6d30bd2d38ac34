package geometry

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/nestling/nestling/internal/linalg"
)

// Frame is the affine map x = Center + Factor z. It gives a Gaussian, an ellipsoid or a set
// of points the whitened coordinates z, in which they are round and of unit size.
type Frame struct {
	Center []float64
	Factor []float64 // Lower triangular, row by row.
	Whiten []float64 // The inverse of Factor.
	// Periodic axes are cut opposite the center.
	Periodic []int
}

// NewFrame takes ownership of center and factor.
func NewFrame(center, factor []float64, periodic []int) Frame {
	return Frame{Center: center, Factor: factor, Whiten: linalg.InvertLower(factor, len(center)), Periodic: periodic}
}

// FitFrame has the mean and the covariance of points whose weights sum to one. Periodic
// axes are cut opposite the heaviest point.
func FitFrame(points *linalg.Points, weights []float64, periodic []int) Frame {
	unwrapped := new(linalg.Points).CopyFrom(points)
	Unwrap(unwrapped, periodic, points.Point(make([]float64, points.Dimensions), floats.MaxIdx(weights)))
	center, factor := unwrapped.WeightedShape(weights)
	return NewFrame(center, factor, periodic)
}

// Scaled is the frame with every length multiplied by a scale.
func (f *Frame) Scaled(scale float64) Frame {
	return Frame{Center: f.Center, Factor: Scaled(scale, f.Factor), Whiten: Scaled(1/scale, f.Whiten), Periodic: f.Periodic}
}

// LogDeterminant is the log-volume of a unit of whitened volume.
func (f *Frame) LogDeterminant() float64 { return linalg.LogDiagonal(f.Factor, len(f.Center)) }

// Width is the standard deviation along an axis.
func (f *Frame) Width(j int) float64 {
	d := len(f.Center)
	return floats.Norm(f.Factor[j*d:(j+1)*d], 2)
}

// Widths has the Width along each axis.
func (f *Frame) Widths() []float64 {
	widths := make([]float64, len(f.Center))
	for j := range widths {
		widths[j] = f.Width(j)
	}
	return widths
}

// ConditionalWidth is the standard deviation along an axis while the others are fixed.
func (f *Frame) ConditionalWidth(j int) float64 {
	d, length := len(f.Center), 0.0
	for i := range d {
		length = math.Hypot(length, f.Whiten[i*d+j])
	}
	return 1 / length
}

// Offset writes the shortest way from the center to a point into dst, which may be nil.
func (f *Frame) Offset(dst, point []float64) []float64 {
	return Offset(dst, f.Center, point, f.Periodic)
}

// ToWhitened writes a point's whitened coordinates into dst, which may be nil or the point itself.
func (f *Frame) ToWhitened(dst, point []float64) []float64 {
	dst = f.Offset(dst, point)
	linalg.MulLower(f.Whiten, dst)
	return dst
}

// FromWhitened is the inverse of ToWhitened, in place. It does not wrap periodic axes.
func (f *Frame) FromWhitened(z []float64) []float64 {
	linalg.MulLower(f.Factor, z)
	floats.Add(z, f.Center)
	return z
}

// Distance is the squared length of a point's whitened coordinates.
func (f *Frame) Distance(point []float64) float64 {
	z := f.ToWhitened(nil, point)
	return floats.Dot(z, z)
}

// Distances is Distance for a block of points, which it moves by whole turns along periodic
// axes. It reuses dst, which may be nil.
func (f *Frame) Distances(dst []float64, points *linalg.Points) []float64 {
	dst = points.Vector(dst)
	Unwrap(points, f.Periodic, f.Center)
	points.Mahalanobis(dst, f.Center, f.Whiten)
	return dst
}

// Offsets is Offset for a block of points.
func (f *Frame) Offsets(points *linalg.Points) *linalg.Points {
	offsets := new(linalg.Points).CopyFrom(points)
	for j, center := range f.Center {
		floats.AddConst(-center, offsets.Axis(j))
	}
	Unwrap(offsets, f.Periodic, make([]float64, points.Dimensions))
	return offsets
}

// Whitened is ToWhitened for a block of points.
func (f *Frame) Whitened(points *linalg.Points) *linalg.Points {
	d, offsets := points.Dimensions, f.Offsets(points)
	whitened := linalg.NewPoints(d, points.Count)
	for j := range d {
		for k, scale := range f.Whiten[j*d : j*d+j+1] {
			linalg.AddScaled(whitened.Axis(j), scale, offsets.Axis(k))
		}
	}
	return whitened
}

// Orthonormalize makes the axes of a block orthonormal, and returns the Cholesky factor of their
// products. No width in that is below MinWidth.
func Orthonormalize(points *linalg.Points) []float64 {
	return points.Orthonormalize(slices.Repeat([]float64{MinWidth}, points.Dimensions))
}
