package linalg

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// Regression is weighted least squares, to which columns are added one at a time.
type Regression struct {
	roots []float64 // Of the weights.
	rest  []float64 // The residual, times the roots.
	// The columns so far are units times upper, and the fit is units times along.
	units, upper [][]float64
	along        []float64
}

// NewRegression has no column yet.
func NewRegression(target, weights []float64) *Regression {
	roots := make([]float64, len(weights))
	for i, weight := range weights {
		roots[i] = math.Sqrt(weight)
	}
	return &Regression{roots: roots, rest: floats.MulTo(make([]float64, len(roots)), roots, target)}
}

// A Candidate is a column, less its projection on as many of a regression's as it has met.
type Candidate struct {
	rest, overlaps []float64
	squared        float64 // Its length at first.
}

// Candidate prepares a column for Share and Add.
func (r *Regression) Candidate(column []float64) *Candidate {
	rest := floats.MulTo(make([]float64, len(column)), r.roots, column)
	return &Candidate{rest: rest, squared: Dot(rest, rest)}
}

// update returns the squared length that is new in a candidate, or zero if that is mere rounding.
func (r *Regression) update(c *Candidate) float64 {
	for _, unit := range r.units[len(c.overlaps):] {
		c.overlaps = append(c.overlaps, Dot(c.rest, unit))
		AddScaled(c.rest, -c.overlaps[len(c.overlaps)-1], unit)
	}
	if squared := Dot(c.rest, c.rest); squared > 1e-20*c.squared {
		return squared
	}
	return 0
}

// Explains is the part of Squares that a candidate would take away.
func (r *Regression) Explains(c *Candidate) float64 {
	if squared := r.update(c); squared > 0 {
		return math.Pow(Dot(c.rest, r.rest), 2) / squared
	}
	return 0
}

// Squares is the weighted sum of the squared residuals.
func (r *Regression) Squares() float64 { return Dot(r.rest, r.rest) }

// Add takes a candidate in, and uses it up. One that the others span gets a coefficient of zero.
func (r *Regression) Add(c *Candidate) {
	length := math.Sqrt(r.update(c))
	if length == 0 {
		length = math.Inf(1)
	}
	floats.Scale(1/length, c.rest)
	r.units, r.upper, r.along = append(r.units, c.rest), append(r.upper, append(c.overlaps, length)), append(r.along, Dot(c.rest, r.rest))
	AddScaled(r.rest, -r.along[len(r.along)-1], c.rest)
}

// Coefficients are those of the columns, in the order added.
func (r *Regression) Coefficients() []float64 {
	coefficients := slices.Clone(r.along)
	for k, column := range slices.Backward(r.upper) {
		coefficients[k] /= column[k]
		floats.AddScaled(coefficients[:k], -coefficients[k], column[:k])
	}
	return coefficients
}

// LeastSquares fits all of some columns. The residuals are times the roots of their weights.
func LeastSquares(columns [][]float64, target, weights []float64) (coefficients, residuals []float64) {
	r := NewRegression(target, weights)
	for _, column := range columns {
		r.Add(r.Candidate(column))
	}
	return r.Coefficients(), r.rest
}
