package linalg

import (
	"math"

	"gonum.org/v1/gonum/floats"
)

// PointsOf returns a block of the rows of a row-major table.
func PointsOf(rows []float64, dimensions int) *Points {
	p := NewPoints(dimensions, len(rows)/dimensions)
	for i := range p.Count {
		p.Set(i, rows[i*dimensions:(i+1)*dimensions])
	}
	return p
}

// Matrix is a view of the block with a row for each axis.
func (p *Points) Matrix() Matrix {
	return Matrix{Rows: p.Dimensions, Cols: p.Count, Stride: p.stride, Data: p.data}
}

// WeightedShape returns the mean and the Cholesky factor of the covariance, for
// weights that sum to one. The points are left whitened, and scaled by the roots
// of their weights.
func (p *Points) WeightedShape(weights []float64) (mean, factor []float64) {
	const narrowest = 1e-150 // Its square is still a normal number.
	mean, floor := make([]float64, p.Dimensions), make([]float64, p.Dimensions)
	roots := append([]float64(nil), weights...)
	Sqrt(roots)
	for j := range mean {
		// Summing offsets keeps the mean exact in a very narrow cloud.
		axis := p.Axis(j)
		origin := axis[0]
		floats.AddConst(-origin, axis)
		shift := Dot(axis, weights)
		floats.AddConst(-shift, axis)
		floats.Mul(axis, roots)
		mean[j] = origin + shift
		floor[j] = max(math.Abs(mean[j])*0x1p-52, narrowest)
	}
	return mean, p.Orthonormalize(floor)
}
