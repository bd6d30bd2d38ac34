package gp

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/nestling/nestling/internal/geometry"
	"github.com/nestling/nestling/internal/linalg"
)

// Chart gives a model coordinates in which its first output is nearer a quadratic. Each is a
// power of a parameter (Box and Cox 1964). A scale, such as a noise level, also multiplies the
// whole model by a power of itself, as σ does in -χ²/2σ² - n ln σ.
//
// It adds to the 2d variables of a frame: number 2d is that factor, and 2d+1+j is the reading of axis j.
type Chart struct {
	Coordinates []Coordinate
	Frame       geometry.Frame // In those coordinates.
}

// Coordinate is what a chart makes of one axis.
type Coordinate struct {
	Ruler
	Center float64 // Readings are taken from here.
	// Bent means that it is the Power of the parameter, with 0 for the log. Otherwise it is the axis itself.
	Bent  bool
	Power float64
	// Exponent is the power of the parameter in the model's factor.
	Exponent float64
}

// maxLog keeps the powers of a far point, and products of them, finite.
const maxLog = 40

func bounded(log float64) float64 { return min(max(log, -maxLog), maxLog) }

// place gives the coordinate and the reading at x, with their derivatives.
func (c *Coordinate) place(x float64) (z, zSlope, reading, slope float64) {
	if !c.Bent && c.Exponent == 0 {
		return x, 1, 0, 0
	}
	reading, slope = c.read(x)
	reading -= c.Center
	switch {
	case !c.Bent:
		return x, 1, reading, slope
	case c.Power == 0:
		return reading, slope, reading, slope
	}
	growth := math.Expm1(bounded(c.Power * reading))
	return growth / c.Power, (1 + growth) * slope, reading, slope
}

// place gives the points' coordinates, and the variables that follow those of the frame.
func (c *Chart) place(points *linalg.Points) (placed *linalg.Points, further [][]float64) {
	placed = new(linalg.Points).CopyFrom(points)
	factors := make([]float64, points.Count)
	further = append(further, factors)
	for j := range c.Coordinates {
		coordinate, axis, readings := &c.Coordinates[j], placed.Axis(j), make([]float64, points.Count)
		for i, x := range axis {
			axis[i], _, readings[i], _ = coordinate.place(x)
		}
		floats.AddScaled(factors, coordinate.Exponent, readings)
		further = append(further, readings)
	}
	for i, log := range factors {
		factors[i] = math.Exp(bounded(log))
	}
	return placed, further
}

func (c *Chart) variables(points *linalg.Points) [][]float64 {
	placed, further := c.place(points)
	return append(variablesIn(&c.Frame, placed), further...)
}

// scaled reports whether the model has a factor. The chart may be nil.
func (c *Chart) scaled() bool {
	return c != nil && slices.ContainsFunc(c.Coordinates, func(c Coordinate) bool { return c.Exponent != 0 })
}

// times multiplies terms by the factor, if there is one.
func (c *Chart) times(terms []Term) []Term {
	if c.scaled() {
		for t, term := range terms {
			terms[t] = append(slices.Clip(term), 2*len(c.Coordinates))
		}
	}
	return terms
}

// quadratic is the least terms of a mean: the quadratic times the factor, and the logs of the scales.
func (c *Chart) quadratic(d int) []Term {
	terms := c.times(Quadratic(d))
	if !c.scaled() {
		return terms
	}
	for j, coordinate := range c.Coordinates {
		if coordinate.Exponent != 0 {
			terms = append(terms, Term{2*d + 1 + j})
		}
	}
	return append(terms, Term{})
}

// addPrior adds a multiple of the log of the open axes' normal prior to values. A
// quadratic in the axes holds that already, but one in a chart does not.
func (c *Chart) addPrior(values []float64, multiple float64, points *linalg.Points) {
	if c == nil {
		return
	}
	for j, coordinate := range c.Coordinates {
		if coordinate.Open {
			for i, x := range points.Axis(j) {
				values[i] -= multiple * (x - 0.5) * (x - 0.5) * OpenSigmas * OpenSigmas / 2
			}
		}
	}
}

// pullBack turns a gradient by the coordinates into one along the axes, in place.
// It adds the prior's, and those by the further variables.
func (c *Chart) pullBack(gradient, point, byFurther []float64, factor float64) {
	for j, x := range point {
		coordinate := &c.Coordinates[j]
		_, zSlope, _, slope := coordinate.place(x)
		gradient[j] = gradient[j]*zSlope + (byFurther[0]*factor*coordinate.Exponent+byFurther[1+j])*slope
		if coordinate.Open {
			gradient[j] -= (x - 0.5) * OpenSigmas * OpenSigmas
		}
	}
}

// Same reports whether two charts, which may be nil, have the same powers.
func (c *Chart) Same(other *Chart) bool {
	if c == nil || other == nil {
		return c == other
	}
	return slices.EqualFunc(c.Coordinates, other.Coordinates, func(a, b Coordinate) bool {
		return a.Bent == b.Bent && a.Power == b.Power && a.Exponent == b.Exponent
	})
}
