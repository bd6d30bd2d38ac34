package gp

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/nestling/nestling/internal/linalg"
)

// Frame is a set of coordinates in which some points have no correlation and
// unit variance.
type Frame struct {
	Center []float64
	Factor []float64 // The Cholesky factor of the points' covariance.
	Whiten []float64 // Its inverse.
	// Periodic axes have period one, and are cut opposite the center.
	Periodic []int
}

// NewFrame fits a frame to weighted points. Periodic axes are unwrapped around
// the first point.
func NewFrame(points *linalg.Points, weights []float64, periodic []int) Frame {
	d := points.Dimensions
	f := Frame{Center: points.Point(make([]float64, d), 0), Periodic: periodic}
	weights = floats.ScaleTo(make([]float64, len(weights)), 1/floats.Sum(weights), weights)
	shift, factor := f.offsets(points).WeightedShape(weights)
	floats.Add(f.Center, shift)
	for j, center := range f.Center {
		factor[j*d+j] = max(factor[j*d+j], math.Abs(center)*0x1p-50)
	}
	f.Factor, f.Whiten = factor, linalg.InvertLower(factor, d)
	return f
}

// offsets returns the shortest way from the center to each point.
func (f *Frame) offsets(points *linalg.Points) *linalg.Points {
	offsets := new(linalg.Points).CopyFrom(points)
	for j, center := range f.Center {
		floats.AddConst(-center, offsets.Axis(j))
	}
	for _, j := range f.Periodic {
		axis := offsets.Axis(j)
		for i, x := range axis {
			axis[i] = x - math.RoundToEven(x)
		}
	}
	return offsets
}

// Whitened returns the points in the frame's coordinates.
func (f *Frame) Whitened(points *linalg.Points) *linalg.Points {
	return f.whiten(f.offsets(points))
}

func (f *Frame) whiten(offsets *linalg.Points) *linalg.Points {
	d := offsets.Dimensions
	whitened := linalg.NewPoints(d, offsets.Count)
	for j := range d {
		for k, scale := range f.Whiten[j*d : j*d+j+1] {
			linalg.AddScaled(whitened.Axis(j), scale, offsets.Axis(k))
		}
	}
	return whitened
}

// sd is the spread of the frame's points along an original axis.
func (f *Frame) sd(j int) float64 {
	d := len(f.Center)
	return floats.Norm(f.Factor[j*d:(j+1)*d], 2)
}

// variables returns the d whitened coordinates, followed by the d original axes
// in units of their spread. Terms are products of these.
func (f *Frame) variables(points *linalg.Points) [][]float64 {
	offsets := f.offsets(points)
	whitened, d := f.whiten(offsets), points.Dimensions
	variables := make([][]float64, 2*d)
	for j := range d {
		floats.Scale(1/f.sd(j), offsets.Axis(j))
		variables[j], variables[d+j] = whitened.Axis(j), offsets.Axis(j)
	}
	return variables
}
