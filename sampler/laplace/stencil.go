package laplace

import (
	"math"

	"gonum.org/v1/gonum/mat"

	"github.com/nestling/nestling/internal/geometry"
)

// Stencil has a pair of positions along each axis, and for a whole Hessian, between each two axes.
// It gives the one with some index.
func Stencil(f geometry.Basis, center []float64, stride float64, index int) []float64 {
	if index%2 == 1 {
		stride = -stride
	}
	if index/2 < len(f) {
		return geometry.Moved(center, stride, f[index/2])
	}
	i, k := 1, index/2-len(f)
	for ; k >= i; i++ {
		k -= i
	}
	// With all points at one distance, even a pointed peak shows its true shape.
	return geometry.Moved(center, stride/math.Sqrt2, geometry.Moved(f[i], 1, f[k]))
}

// StencilCalls is the number of positions in a stencil, with or without those between the axes.
func StencilCalls(d int, whole bool) int {
	if whole {
		return d * (d + 1)
	}
	return 2 * d
}

// ReadStencil gives the slope and the downward curvature along the basis, from the answers that
// start at the number first. The curvature along an axis that meets excluded points is
// NaN, or in a whole Hessian, one, which leaves the axis as long as it is.
func (c *Coordinates) ReadStencil(first int, center, stride float64, whole bool) (slope []float64, hessian *mat.SymDense) {
	along := func(pair int) (slope, curvature float64) {
		ahead, behind := c.Height(first+2*pair)-center, c.Height(first+2*pair+1)-center
		switch {
		case !math.IsInf(ahead+behind, 0):
			return (ahead - behind) / (2 * stride), -(ahead + behind) / (stride * stride)
		case ahead > 0:
			return ahead / stride, math.NaN()
		case behind > 0:
			return -behind / stride, math.NaN()
		}
		return 0, math.NaN()
	}
	d := len(c.Axes)
	slope, hessian = make([]float64, d), mat.NewSymDense(d, nil)
	for i := range d {
		var curvature float64
		slope[i], curvature = along(i)
		hessian.SetSym(i, i, curvature)
	}
	for i, pair := 0, d; whole && i < d; i++ {
		for k := range i {
			_, curvature := along(pair)
			if cross := curvature - (hessian.At(i, i)+hessian.At(k, k))/2; !math.IsNaN(cross) {
				hessian.SetSym(i, k, cross)
			}
			pair++
		}
	}
	for i := 0; whole && i < d; i++ {
		if math.IsNaN(hessian.At(i, i)) {
			hessian.SetSym(i, i, 1)
		}
	}
	return slope, hessian
}
