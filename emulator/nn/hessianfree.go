package nn

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/nestling/nestling/internal/linalg"
)

const (
	maxConjugateSteps = 50
	// Conjugate gradients stop when the last few steps gained under this share each.
	conjugateTolerance, conjugateMemory = 2e-3, 5
	// carriedShare of a step starts the search for the next.
	carriedShare = 0.9
	// countEvery is how many iterations share one count of the determined weights, which costs as much as a step.
	countEvery = 8
)

// hessianFree steps by preconditioned conjugate gradients on curvature products
// (Martens 2010, "Deep learning via Hessian-free optimization").
type hessianFree struct {
	preconditioner, residual, direction, product []float64
}

func newHessianFree(order int) *hessianFree {
	vector := func() []float64 { return make([]float64, order) }
	return &hessianFree{vector(), vector(), vector(), vector()}
}

// minimize moves x toward the minimum of q(x) = ½xᵀ(G + ridge)x + slope·x, and returns q there.
func (h *hessianFree) minimize(c *curvature, ridge float64, x, slope []float64) float64 {
	apply := func(v []float64) {
		c.product(h.product, v)
		linalg.AddScaled(h.product, ridge, v)
	}
	floats.ScaleTo(h.residual, -1, slope)
	value := 0.0
	if linalg.Dot(x, slope) < 0 {
		apply(x)
		value = 0.5*linalg.Dot(x, h.product) + linalg.Dot(x, slope)
	}
	if value < 0 {
		floats.Sub(h.residual, h.product)
	} else { // Zero is the better start.
		clear(x)
		value = 0
	}
	clear(h.direction)
	values, lastSize := []float64{value}, 1.0
	for step := 1; step <= maxConjugateSteps; step++ {
		multiply(h.product, h.preconditioner, h.residual)
		size := linalg.Dot(h.residual, h.product)
		floats.AddScaledTo(h.direction, h.product, size/lastSize, h.direction)
		apply(h.direction)
		length := size / linalg.Dot(h.direction, h.product)
		if !(length > 0) || notFinite(length) {
			break
		}
		linalg.AddScaled(x, length, h.direction)
		linalg.AddScaled(h.residual, -length, h.product)
		value, lastSize = value-0.5*length*size, size
		values = append(values, value)
		if step >= conjugateMemory && values[step-conjugateMemory]-value < -value*conjugateMemory*conjugateTolerance {
			break
		}
	}
	return value
}

// determined estimates the trace of G(G + ridge)⁻¹, which is the mean of
// bᵀ(G + ridge)⁻¹b over vectors b of covariance G, from one of them. It spoils the slope and the trial.
func (h *hessianFree) determined(f *fit, c *curvature, ridge float64) float64 {
	c.draw(f.slope, f.rng.Uint64())
	clear(f.trial)
	return min(-2*h.minimize(c, ridge, f.trial, f.slope), float64(len(f.weights)))
}

func (h *hessianFree) step(f *fit, c *curvature) {
	c.diagonal(h.preconditioner, f.rng.Uint64())
	if f.damping == 0 {
		f.damping = firstDamping * floats.Sum(h.preconditioner) / float64(len(f.weights))
	}
	ridge := f.decay() + f.damping
	for i, entry := range h.preconditioner {
		root := math.Sqrt(entry + ridge)
		h.preconditioner[i] = 1 / (root * math.Sqrt(root)) // Martens's power of 3/4 tempers the extremes.
	}
	floats.Scale(carriedShare, f.step)
	expected := -h.minimize(c, ridge, f.step, f.slope)
	expected += 0.5 * f.damping * linalg.Dot(f.step, f.step)
	if f.iteration%countEvery == 2 {
		f.determined = h.determined(f, c, ridge)
	}
	// Solving again would cost as much as a new iteration, so a poor step is shortened.
	length, gain := 1.0, f.try(1)
	f.adaptDamping(gain / expected)
	for retry := 0; !(gain > 0) && retry < maxRetries; retry++ {
		length /= 2
		gain = f.try(length)
	}
	if !(gain > 0) {
		clear(f.step)
		return
	}
	floats.Scale(length, f.step)
	f.accept()
}
