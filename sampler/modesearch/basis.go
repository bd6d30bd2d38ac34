package modesearch

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/nestling/nestling/internal/geometry"
	"github.com/nestling/nestling/internal/linalg"
)

// Basis holds the axes of a Gaussian, each one standard deviation long.
type Basis [][]float64

func (f Basis) clone() Basis { return f.stretched(nil, 1) }

// combine is the sum of the axes, each times its coefficient.
func (f Basis) combine(coefficients []float64) []float64 {
	sum := make([]float64, len(f[0]))
	for k, axis := range f {
		floats.AddScaled(sum, coefficients[k], axis)
	}
	return sum
}

// principal returns the axes of the same Gaussian that are at right angles, longest first.
func (f Basis) principal() Basis {
	d := len(f)
	var svd mat.SVD
	if !svd.Factorize(mat.NewDense(d, d, slices.Concat(f...)), mat.SVDFullV) {
		return f.clone()
	}
	var directions mat.Dense
	svd.VTo(&directions)
	axes := make(Basis, d)
	for k, width := range svd.Values(nil) {
		axes[k] = mat.Col(nil, k, &directions)
		floats.Scale(max(width, geometry.MinWidth), axes[k])
	}
	return axes
}

// scaled returns the principal axes times a scale, with none longer than the prior's.
func (f Basis) scaled(scale float64) Basis {
	axes := f.principal()
	for _, axis := range axes {
		floats.Scale(min(scale, 1/floats.Norm(axis, 2)), axis)
	}
	return axes
}

// stretched multiplies each coordinate by a power of its own factor.
func (f Basis) stretched(factors []float64, power float64) Basis {
	axes := make(Basis, len(f))
	for k, axis := range f {
		axes[k] = slices.Clone(axis)
		for j, factor := range factors {
			axes[k][j] *= math.Pow(factor, power)
		}
	}
	return axes
}

// separate turns the frame within its Gaussian, until its last axes change only the
// quick coordinates. Vectors that are given along the frame turn with it.
func (f Basis) separate(quick []int, along ...[]float64) {
	pivot := 0
	for j := range f {
		if slices.Contains(quick, j) {
			continue
		}
		for k := pivot + 1; k < len(f); k++ {
			length := math.Hypot(f[pivot][j], f[k][j])
			if length == 0 {
				continue
			}
			cos, sin := f[pivot][j]/length, f[k][j]/length
			turn := func(a, b *float64) { *a, *b = cos**a+sin**b, cos**b-sin**a }
			for i := range f {
				turn(&f[pivot][i], &f[k][i])
			}
			for _, vector := range along {
				if vector != nil {
					turn(&vector[pivot], &vector[k])
				}
			}
			f[k][j] = 0
		}
		pivot++
	}
}

// Factor is the Cholesky factor of the covariance.
func (f Basis) Factor() []float64 {
	return geometry.Orthonormalize(linalg.PointsOf(slices.Concat(f...), len(f)))
}

func (f Basis) logVolume() float64 { return linalg.LogDiagonal(f.Factor(), len(f)) }

func roundBasis(d int) Basis {
	axes := make(Basis, d)
	for j := range axes {
		axes[j] = make([]float64, d)
		axes[j][j] = 0.01
	}
	return axes
}
