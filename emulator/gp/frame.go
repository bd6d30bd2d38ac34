package gp

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/nestling/nestling/internal/geometry"
	"github.com/nestling/nestling/internal/linalg"
)

// NewFrame fits a frame to points with any positive weights, or equal ones if those are nil.
// Periodic axes are cut opposite the first point, and no width is lost to rounding.
func NewFrame(points *linalg.Points, weights []float64, periodic []int) geometry.Frame {
	d := points.Dimensions
	if weights == nil {
		weights = slices.Repeat([]float64{1}, points.Count)
	}
	first := geometry.Frame{Center: points.Point(make([]float64, d), 0), Periodic: periodic}
	center, factor := first.Offsets(points).WeightedShape(geometry.Scaled(1/floats.Sum(weights), weights))
	floats.Add(center, first.Center)
	for j, x := range center {
		factor[j*d+j] = max(factor[j*d+j], math.Abs(x)*0x1p-50)
	}
	return geometry.NewFrame(center, factor, periodic)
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
