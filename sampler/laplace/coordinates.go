// Package laplace fits Gaussians to the posterior around a point, by finite differences of ln L and of any gradients.
package laplace

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/nestling/nestling/internal/geometry"
	"github.com/nestling/nestling/internal/linalg"
	"github.com/nestling/nestling/internal/logspace"
	"github.com/nestling/nestling/sampler"
	"github.com/nestling/nestling/sampler/bound"
	"github.com/nestling/nestling/sampler/modes"
	"github.com/nestling/nestling/sampler/proposal"
)

// Coordinates are the probit, or normal, ones, in which the prior is a standard normal. They have no
// edges, so every maximum is a stationary point, and a parameter that the data
// leave free is exactly Gaussian.
type Coordinates struct {
	Axes []sampler.Axis
	// Gradients are those of the height at the points of the latest job, by number.
	Gradients map[int][]float64

	history *sampler.History
}

// New gives the coordinates of a history's points.
func New(axes []sampler.Axis, history *sampler.History) Coordinates {
	return Coordinates{Axes: axes, history: history}
}

// Attach gives restored coordinates their history.
func (c *Coordinates) Attach(history *sampler.History) { c.history = history }

// A periodic axis is only scaled, to the length Period, at which its uniform prior is as high as a standard normal's peak.
var (
	Period    = math.Sqrt(2 * math.Pi)
	LogPeriod = math.Log(Period)
)

// Position is where a point of the history lies in normal coordinates.
func (c *Coordinates) Position(number int) []float64 { return c.position(c.history.Point(number)) }

func (c *Coordinates) position(point []float64) []float64 {
	y := slices.Clone(point)
	for j, u := range y {
		y[j] = u * Period
		if !c.Axes[j].Periodic {
			y[j] = geometry.Probit(u)
		}
	}
	return y
}

// Least is as near as a position comes to a lower face. Nearer still, a likelihood's squares would underflow.
const Least = 1e-100

// UnitCube is the inverse of position. It reports false if rounding has put the
// point on a face, from which it is then moved inside.
func (c *Coordinates) UnitCube(y []float64) ([]float64, bool) {
	point := make([]float64, len(y))
	for j := range y {
		point[j] = y[j]/Period - math.Floor(y[j]/Period)
		if !c.Axes[j].Periodic {
			point[j] = geometry.InverseProbit(y[j])
		}
	}
	inside := geometry.InCube(point)
	for j, u := range point {
		point[j] = max(geometry.Inside(u), Least)
	}
	return point, inside
}

// LogPrior is the prior's density at a position.
func (c *Coordinates) LogPrior(y []float64) float64 {
	sum := -float64(len(y)) * LogPeriod
	for j, x := range y {
		if !c.Axes[j].Periodic {
			sum -= x * x / 2
		}
	}
	return sum
}

// LogLike takes a failed call for an excluded point.
func (c *Coordinates) LogLike(number int) float64 {
	if !c.history.Allowed(number) {
		return logspace.Zero
	}
	return c.history.LogLikes[number]
}

// Height is the log of likelihood times prior, in normal coordinates.
func (c *Coordinates) Height(number int) float64 {
	return c.LogLike(number) + c.LogPrior(c.Position(number))
}

// Offset is the shortest way between two positions.
func (c *Coordinates) Offset(from, to []float64) []float64 {
	way := floats.SubTo(make([]float64, len(to)), to, from)
	for j := range way {
		if c.Axes[j].Periodic {
			way[j] = geometry.Shortest(way[j], Period)
		}
	}
	return way
}

// Stops returns the positions at some fractions of the straight way between two points of the history.
func (c *Coordinates) Stops(from, to int, fractions []float64) [][]float64 {
	return modes.Stops(c.Position(from), c.Offset(c.Position(from), c.Position(to)), fractions)
}

// Gaussians is an even mixture of Gaussians around a point of the cube. They follow the
// first one's windings, since a Gaussian would be cut off at a periodic axis's seam.
func (c *Coordinates) Gaussians(center []float64, bases []geometry.Basis) proposal.Mixture {
	d, slopes := len(c.Axes), c.Slopes(center)
	probit := proposal.ProbitMap{Cuts: make([]float64, d), Probit: make([]bool, d)}
	windings := proposal.WindingsOf(center, bases[0].Stretched(slopes, 1), c.Axes)
	var mixture proposal.Mixture
	for _, w := range windings {
		mixture.Transform = append(mixture.Transform, w)
	}
	mixture.Transform = append(mixture.Transform, probit)
	for _, basis := range bases {
		if windings != nil {
			basis = proposal.Unwind(basis.Stretched(slopes, 1), windings).Stretched(slopes, -1)
		}
		mean, factor := c.position(center), basis.Factor()
		for j, axis := range c.Axes {
			probit.Probit[j] = !axis.Periodic
			if axis.Periodic {
				probit.Cuts[j], mean[j] = center[j]-0.5, 0.5
				floats.Scale(1/Period, factor[j*d:(j+1)*d])
			}
		}
		mixture.Components = append(mixture.Components, proposal.NewComponent(1/float64(len(bases)), mean, factor))
	}
	return mixture
}

// AddTo gives a population a Gaussian around a position.
func (c *Coordinates) AddTo(p *proposal.Population, weight float64, center []float64, axes geometry.Basis) {
	scales := slices.Repeat([]float64{1}, len(c.Axes))
	for _, j := range p.Periodic {
		scales[j] = 1 / Period
	}
	p.Add(weight, floats.MulTo(make([]float64, len(center)), center, scales), axes.Stretched(scales, 1))
}

// Slopes are the derivatives of the unit cube's coordinates by the normal ones.
func (c *Coordinates) Slopes(point []float64) []float64 {
	slopes := make([]float64, len(point))
	for j, u := range point {
		slopes[j] = 1 / Period
		if !c.Axes[j].Periodic {
			slopes[j] *= math.Exp(-math.Pow(geometry.Probit(u), 2) / 2)
		}
	}
	return slopes
}

// The plain coordinates are those of the parameters themselves, as nearly as a sampler can
// know: the unit cube's for a bounded prior, and the normal ones for an open one. Far from its peak a
// likelihood is simpler in them than in normal coordinates.

// Plain returns some points in those coordinates, with the posterior's height in them.
func (c *Coordinates) Plain(numbers ...int) (points *linalg.Points, heights []float64) {
	points, heights = c.history.Gather(numbers), make([]float64, len(numbers))
	for i, number := range numbers {
		heights[i] = c.LogLike(number)
	}
	for j, axis := range c.Axes {
		for i := 0; axis.Open() && i < len(numbers); i++ {
			y := geometry.Probit(points.Axis(j)[i])
			points.Axis(j)[i], heights[i] = y, heights[i]-y*y/2
		}
	}
	return points, heights
}

// PlainSlopes is Slopes for the plain coordinates.
func (c *Coordinates) PlainSlopes(number int) []float64 {
	slopes := c.Slopes(c.history.Point(number))
	for j, axis := range c.Axes {
		if axis.Open() {
			slopes[j] = 1
		}
	}
	return slopes
}

// Ellipsoid is a Gaussian, one sd wide, in coordinates that have the given slopes by the normal ones.
func (c *Coordinates) Ellipsoid(center, slopes []float64, axes geometry.Basis) bound.Ellipsoid {
	d, factor := len(c.Axes), axes.Factor()
	for j, slope := range slopes {
		floats.Scale(slope, factor[j*d:(j+1)*d])
	}
	return bound.NewEllipsoid(slices.Clone(center), factor, sampler.PeriodicAxes(c.Axes))
}
