package bound

import (
	"math"

	"gonum.org/v1/gonum/mat"

	"github.com/nestling/nestling/internal/geometry"
	"github.com/nestling/nestling/internal/linalg"
)

// Overlap reports whether two ellipsoids share a point. The test is exact: they
// are disjoint if and only if some s in (0, 1) gives δᵀ(A/(1-s) + B/s)⁻¹δ > 1,
// for shapes A and B and the offset δ between the centers (Perram and
// Wertheim's contact function), and that expression is concave in s.
func Overlap(a, b *Ellipsoid) bool {
	// An axis that either leaves free cannot keep them apart.
	var axes []int
	var offset []float64
	for j, step := range a.Offset(nil, b.Center) {
		if a.free(j) || b.free(j) {
			continue
		}
		if math.Abs(step) > a.HalfWidth(j)+b.HalfWidth(j) {
			return false
		}
		axes, offset = append(axes, j), append(offset, step)
	}
	k := len(axes)
	if k == 0 || 1/math.Sqrt(a.Distance(b.Center))+1/math.Sqrt(b.Distance(a.Center)) >= 1 {
		return true // They meet on the line between their centers.
	}

	// Where a is the unit ball and b lies along the axes, the inverse is a sum.
	whiten := linalg.InvertLower(a.projected(axes), k)
	linalg.MulLower(whiten, offset)
	var shape mat.Dense
	shape.Mul(mat.NewDense(k, k, whiten), mat.NewDense(k, k, b.projected(axes)))
	var svd mat.SVD
	if !svd.Factorize(&shape, mat.SVDThinU) {
		return true
	}
	var rotation mat.Dense
	svd.UTo(&rotation)
	var rotated mat.VecDense
	rotated.MulVec(rotation.T(), mat.NewVecDense(k, offset))
	lengths := svd.Values(nil)
	contact := func(s float64) float64 {
		sum := 0.0
		for j, length := range lengths {
			sum += rotated.AtVec(j) * rotated.AtVec(j) / (1/(1-s) + length*length/s)
		}
		return sum
	}
	for low, high := 0.0, 1.0; high-low > 1e-9; {
		left, right := (2*low+high)/3, (low+2*high)/3
		switch atLeft, atRight := contact(left), contact(right); {
		case max(atLeft, atRight) > 1:
			return false
		case atLeft < atRight:
			low = left
		default:
			high = right
		}
	}
	return true
}

// projected is the factor of the ellipsoid's shadow on some of its axes.
func (e *Ellipsoid) projected(axes []int) []float64 {
	d := len(e.Center)
	rows := linalg.NewPoints(len(axes), d)
	for i, j := range axes {
		copy(rows.Axis(i), e.Factor[j*d:(j+1)*d])
	}
	return geometry.Orthonormalize(rows)
}
