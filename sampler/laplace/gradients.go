package laplace

import (
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/nestling/nestling/internal/geometry"
)

// Sloped reports whether the points that are asked now should come with gradients.
func (c *Coordinates) Sloped() bool { return c.history.Sloped }

// NoteGradient keeps that of the height at the point being told, until the next job. First is the first point of its own.
func (c *Coordinates) NoteGradient(number, first int) {
	if number == first {
		c.Gradients = nil
	}
	if gradient := c.Gradient(number); gradient != nil {
		if c.Gradients == nil {
			c.Gradients = map[int][]float64{}
		}
		c.Gradients[number] = gradient
	}
}

// Gradient is that of the height at the point being told, or nil.
func (c *Coordinates) Gradient(number int) []float64 {
	if c.history.Gradient == nil {
		return nil
	}
	gradient := c.Slopes(c.history.Point(number))
	floats.Mul(gradient, c.history.Gradient)
	for j, y := range c.Position(number) {
		if !c.Axes[j].Periodic {
			gradient[j] -= y
		}
	}
	return gradient
}

// CrossTerms completes a Hessian that ReadStencil has given the diagonal of, from the gradients at the same points.
// The values of ln L keep the say on each axis's own curvature. It reports false, and changes nothing, if
// a gradient is missing or tells of quite another curvature, as on a jagged top.
func (c *Coordinates) CrossTerms(hessian *mat.SymDense, basis geometry.Basis, first int, stride float64) bool {
	// Curvatures agree within a factor of four, or if both are slight. Those of a cusp differ by two.
	const slight, apart = 0.1, 0.75
	rows, scales := make([][]float64, len(basis)), make([]float64, len(basis))
	for i := range basis {
		ahead, behind := c.Gradients[first+2*i], c.Gradients[first+2*i+1]
		if ahead == nil || behind == nil {
			return false
		}
		rows[i], scales[i] = basis.Along(geometry.Moved(behind, -1, ahead)), 1
		floats.Scale(1/(2*stride), rows[i])
		byValues, byGradients := hessian.At(i, i), rows[i][i]
		if !(math.Abs(byValues-byGradients) <= slight+apart*max(math.Abs(byValues), math.Abs(byGradients))) {
			return false
		}
		if min(byValues, byGradients) > slight {
			scales[i] = math.Sqrt(byValues / byGradients)
		}
	}
	for i, row := range rows {
		for k := range i + 1 {
			hessian.SetSym(i, k, scales[i]*scales[k]*(row[k]+rows[k][i])/2)
		}
	}
	return true
}
