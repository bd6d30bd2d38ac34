package nn

import (
	"gonum.org/v1/gonum/floats"

	"github.com/nestling/nestling/internal/linalg"
)

// direct steps by forming and factoring the curvature, as Levenberg and Marquardt did.
type direct struct {
	matrix, factor linalg.Matrix
	ridge          float64 // What the factor adds to the diagonal.
}

func newDirect(order int) *direct {
	return &direct{matrix: linalg.NewMatrix(order, order), factor: linalg.NewMatrix(order, order)}
}

func (d *direct) factorize(ridge float64) bool {
	d.ridge = ridge
	for i := range d.matrix.Rows {
		copy(d.factor.Row(i), d.matrix.Row(i)[:i+1])
		d.factor.Row(i)[i] += ridge
	}
	return linalg.Factorize(d.factor)
}

// factorizeSurely raises the ridge until it outweighs the matrix's rounding.
func (d *direct) factorizeSurely(ridge float64) bool {
	for ; !notFinite(ridge); ridge *= 10 {
		if d.factorize(ridge) {
			return true
		}
	}
	return false
}

// descend overwrites a gradient with the step against it.
func (d *direct) descend(x []float64) {
	floats.Scale(-1, x)
	linalg.SolveLowerVector(d.factor, x)
	linalg.SolveLowerTransposedVector(d.factor, x)
}

func trace(m linalg.Matrix) float64 {
	sum := 0.0
	for i := range m.Rows {
		sum += m.Row(i)[i]
	}
	return sum
}

// determined spoils the factor.
func (d *direct) determined() float64 {
	linalg.InverseFromFactor(d.factor, d.factor)
	return max(0, float64(d.factor.Rows)-d.ridge*trace(d.factor))
}

func (d *direct) step(f *fit, c *curvature) {
	c.matrix(d.matrix)
	if f.damping == 0 {
		f.damping = firstDamping * trace(d.matrix) / float64(d.matrix.Rows)
	}
	correction := make([]float64, len(f.weights))
	for range maxRetries {
		if !d.factorize(f.decay() + f.damping) {
			f.damping = 10 * (f.decay() + f.damping)
			continue
		}
		copy(f.step, f.slope)
		d.descend(f.step)
		expected := 0.5 * (f.damping*linalg.Dot(f.step, f.step) - linalg.Dot(f.step, f.slope))
		if f.net.Task != Classification {
			// A second solve lets the step follow a curved valley (Transtrum and Sethna, arXiv:1201.5885).
			floats.AddTo(f.trial, f.weights, f.step)
			c.bend(correction, f.step, f.trial)
			d.descend(correction)
			if linalg.Dot(correction, correction) < linalg.Dot(f.step, f.step) {
				floats.Add(f.step, correction)
			}
		}
		gain := f.try(1)
		f.adaptDamping(gain / expected)
		if gain > 0 {
			f.accept()
			if f.iteration%2 == 0 {
				f.determined = d.determined()
			}
			return
		}
	}
}
