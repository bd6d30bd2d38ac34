package gp

import (
	"math"

	"github.com/nestling/nestling/internal/linalg"
)

// Kernel is a correlation as a function of scaled distance.
type Kernel string

// The kernels. RBF suits smooth functions, and Matern (of order 3/2) rough ones.
const (
	RBF    Kernel = "rbf"
	Matern Kernel = "matern"
)

// farthest keeps correlations, and products of them, clear of denormals.
const farthest = -100

// correlate turns squared distances into correlations, in place. If slopes is
// not nil, it gets -2 times their derivatives by the squared distance.
func (k Kernel) correlate(values, slopes []float64) {
	if k == RBF {
		for i, squared := range values {
			values[i] = -squared / 2
			if values[i] < farthest {
				values[i] = farthest
			}
		}
		linalg.Exp(values)
		copy(slopes, values)
		return
	}
	for i, squared := range values {
		scaled := math.Sqrt(3 * squared)
		decay := math.Exp(max(-scaled, farthest))
		values[i] = (1 + scaled) * decay
		if slopes != nil {
			slopes[i] = 3 * decay
		}
	}
}
