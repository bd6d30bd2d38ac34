package gp

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/nestling/nestling/internal/geometry"
	"github.com/nestling/nestling/internal/linalg"
)

// NewFrame is geometry.FitFrame for any positive weights, or equal ones if those are nil.
// It keeps each width above the rounding of the center, since a model divides by them.
func NewFrame(points *linalg.Points, weights []float64, periodic []int) geometry.Frame {
	if weights == nil {
		weights = slices.Repeat([]float64{1}, points.Count)
	}
	f, d := geometry.FitFrame(points, geometry.Scaled(1/floats.Sum(weights), weights), periodic), points.Dimensions
	for j, x := range f.Center {
		f.Factor[j*d+j] = max(f.Factor[j*d+j], math.Abs(x)*0x1p-50)
	}
	return geometry.NewFrame(f.Center, f.Factor, periodic)
}

// variablesIn returns the d whitened coordinates, followed by the d original axes
// in units of their spread. Terms are products of these.
func variablesIn(f *geometry.Frame, points *linalg.Points) [][]float64 {
	offsets, whitened, d := f.Offsets(points), f.Whitened(points), points.Dimensions
	variables := make([][]float64, 2*d)
	for j := range d {
		floats.Scale(1/f.Width(j), offsets.Axis(j))
		variables[j], variables[d+j] = whitened.Axis(j), offsets.Axis(j)
	}
	return variables
}
