package laplace

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/nestling/nestling/internal/geometry"
	"github.com/nestling/nestling/sampler"
)

const (
	// Stride is the step of a finite difference, in standard deviations. It is
	// long, so that numerical noise in the likelihood does not swamp a curvature.
	Stride = 0.3
	// A climb ends when it gains less than this twice in a row.
	settled = 0.005
	// maxLeap limits a step, in the prior's standard deviations.
	maxLeap = 1
	// An axis is far from true if it has to change by this factor.
	rescaling = 2
	// maxNewtonSteps limits the costly steps that measure the whole Hessian.
	maxNewtonSteps = 8
)

// stepMultiples are the multiples of a step that are tried at once.
var stepMultiples = []float64{3, 1, 0.3, 0.03}

// Climb goes up to a maximum by quasi-Newton steps (BFGS, in product form), or
// by Newton's. Differences are taken along the axes of the Gaussian that it has
// learned so far, which keeps them accurate however thin the peak is.
// Each value is a true call, so it measures no more than it must.
//
// With gradients, the pairs along the axes give the whole Hessian, and a climb glides on between
// stencils by gradients alone. It still moves only uphill, and ends only by a stencil's values.
//
// Its owner takes turns: PlanStencil and ReadSlopes, then PlanSteps, Glide while it will, and TakeStep.
type Climb struct {
	At     int // The best point so far.
	Basis  geometry.Basis
	Newton bool
	// Whole has a quasi-Newton climb measure the whole Hessian too, which takes more calls and fewer steps.
	Whole bool
	// Stepping is set while steps are out, and not a stencil.
	Stepping bool
	Stride   float64
	// Slope is the last gradient, and Step the move since, both along the basis.
	Slope, Step []float64
	// Rescaled is set if the last stencil found the basis far from true.
	Rescaled    bool
	Steps, Idle int
	Pace        float64 // The recent gain for each step.
	// Sloped means that the stencil counts on gradients, and Jagged that those of a Newton step have not served.
	Sloped, Jagged bool
	// Glides counts the steps since the stencil, and Glided is their gain.
	Glides int
	Glided float64
}

// RoundBasis is the first guess at a peak of which nothing is known: a hundredth as wide as the prior.
func RoundBasis(d int) geometry.Basis {
	return slices.Collect(slices.Chunk(geometry.Scaled(0.01, geometry.Identity(d)), d))
}

// PlanStencil has the climb measure its slopes next, over so many standard deviations.
func (c *Climb) PlanStencil(normal *Coordinates, stride float64) {
	c.Sloped = normal.Sloped() && !c.Jagged
	// Far from a narrow peak, ln L is too large for a short stride to register.
	c.Stepping, c.Stride = false, max(stride, 1e-4*floats.Norm(c.Step, 2))
	// Differences along the quick axes then share their slow values.
	if quick, _ := sampler.QuickAxes(normal.Axes); quick != nil {
		c.Basis.Separate(quick, c.Slope, c.Step)
	}
}

// PlanSteps has the climb try steps along its slope next.
func (c *Climb) PlanSteps() {
	c.Stepping, c.Step = true, slices.Clone(c.Slope)
	if length := floats.Norm(c.Basis.Combine(c.Step), 2); length > maxLeap {
		floats.Scale(maxLeap/length, c.Step)
	}
}

// Calls is the number of positions in the plan.
func (c *Climb) Calls() int {
	if c.Stepping {
		return len(stepMultiples)
	}
	return StencilCalls(len(c.Basis), c.whole())
}

func (c *Climb) whole() bool { return (c.Newton || c.Whole) && !c.Sloped }

// Position is one of them.
func (c *Climb) Position(normal *Coordinates, index int) []float64 {
	if c.Stepping {
		return geometry.Moved(normal.Position(c.At), stepMultiples[index], c.Basis.Combine(c.Step))
	}
	return Stencil(c.Basis, normal.Position(c.At), c.Stride, index)
}

// Positions are all of them.
func (c *Climb) Positions(normal *Coordinates) [][]float64 {
	positions := make([][]float64, c.Calls())
	for i := range positions {
		positions[i] = c.Position(normal, i)
	}
	return positions
}

// likelySteps index the multiples of a step, from the one that is best most often.
var likelySteps = []int{1, 2, 0}

// StencilsAhead has the stencils around the ends of up to so many of the planned steps, which saves a round if one of those is taken.
// It also says which steps they are.
func (c *Climb) StencilsAhead(normal *Coordinates, count int) (positions [][]float64, steps []int) {
	for _, step := range likelySteps[:min(count, len(likelySteps))] {
		end := c.Position(normal, step)
		if _, inside := normal.UnitCube(end); !inside {
			continue
		}
		for index := range StencilCalls(len(c.Basis), c.whole()) {
			positions = append(positions, Stencil(c.Basis, end, c.Stride, index))
		}
		steps = append(steps, step)
	}
	return positions, steps
}

// ReadSlopes learns from the stencil's answers, which start at the number first.
func (c *Climb) ReadSlopes(normal *Coordinates, first int) {
	whole := c.whole()
	slope, hessian := normal.ReadStencil(first, normal.Height(c.At), c.Stride, whole)
	if whole || c.Sloped && normal.CrossTerms(hessian, c.Basis, first, c.Stride) {
		c.newton(slope, hessian)
		return
	}
	c.rescale(slope, hessian)
	c.quasiNewton(slope)
	if c.Newton {
		c.Jagged, c.Rescaled = true, true
	}
}

// bestStep is the highest of the steps, whose answers start at the number first, and of the place that they left.
func (c *Climb) bestStep(normal *Coordinates, first int) (number int, multiple float64) {
	number = c.At
	for i := range stepMultiples {
		if normal.Height(first+i) > normal.Height(number) {
			number, multiple = first+i, stepMultiples[i]
		}
	}
	return number, multiple
}

// Glide takes the best of the steps and plans the next, if it gains and has a gradient, and reports whether it did.
// It stops when its steps have cost as much as a stencil.
func (c *Climb) Glide(normal *Coordinates, first int) bool {
	if !c.Sloped || c.Newton || c.Glides*len(stepMultiples) >= StencilCalls(len(c.Basis), false) {
		return false
	}
	best, multiple := c.bestStep(normal, first)
	gain := normal.Height(best) - normal.Height(c.At)
	if gain <= settled || normal.Gradients[best] == nil {
		return false
	}
	c.At, c.Glides, c.Glided = best, c.Glides+1, c.Glided+gain
	floats.Scale(multiple, c.Step)
	c.quasiNewton(c.Basis.Along(normal.Gradients[best]))
	c.PlanSteps()
	return true
}

// TakeStep moves to the best of the steps, whose answers start at the number first, and reports
// whether the climb has ended: it has stopped gaining while its basis was true, or has used up its steps.
func (c *Climb) TakeStep(normal *Coordinates, first int) (ended bool) {
	best, multiple := c.bestStep(normal, first)
	gain := normal.Height(best) - normal.Height(c.At) + c.Glided
	c.At, c.Glides, c.Glided = best, 0, 0
	floats.Scale(multiple, c.Step)
	c.Steps++
	c.Idle++
	if gain > settled {
		c.Idle = 0
	}
	c.Pace += (gain - c.Pace) / 2
	if c.Newton {
		return c.Steps == maxNewtonSteps || gain < 10*settled && !c.Rescaled
	}
	return (c.Idle >= 2 || c.Whole && gain < 10*settled) && !c.Rescaled || c.Idle >= 5 || c.StepsLeft() < 0
}

// StepsLeft is how many more it may take.
func (c *Climb) StepsLeft() int { return 60 + 10*len(c.Basis) - c.Steps }

// LogMass is that of a Gaussian around a point, by Laplace's approximation.
func (c *Coordinates) LogMass(top int, axes geometry.Basis) float64 {
	return c.Height(top) + axes.LogVolume() + float64(len(axes))*LogPeriod
}

// Points are those of the unit cube at some positions, which they replace.
func (c *Coordinates) Points(positions [][]float64) [][]float64 {
	for i, y := range positions {
		positions[i], _ = c.UnitCube(y)
	}
	return positions
}

// unitCurvature is the factor that gives an axis a curvature of one.
func unitCurvature(curvature float64) float64 {
	return min(max(1/math.Sqrt(math.Abs(curvature)), 1e-4), 10)
}

// rescale gives each axis that is far from true the length that its own curvature calls for.
func (c *Climb) rescale(slope []float64, hessian *mat.SymDense) {
	c.Rescaled = false
	for i, axis := range c.Basis {
		factor := 0.4
		if curvature := hessian.At(i, i); !math.IsNaN(curvature) {
			factor = min(unitCurvature(curvature), 1/floats.Norm(axis, 2))
		}
		// Small corrections would only undo what the BFGS updates have learned.
		if factor > 1.0/rescaling && factor < rescaling {
			continue
		}
		c.Rescaled = true
		floats.Scale(factor, axis)
		slope[i] *= factor
		if c.Step != nil {
			c.Slope[i], c.Step[i] = c.Slope[i]*factor, c.Step[i]/factor
		}
	}
}

// quasiNewton bends the basis by the change of the slope over the last step.
func (c *Climb) quasiNewton(slope []float64) {
	if c.Step != nil {
		change := geometry.Moved(c.Slope, -1, slope)
		squared, bend := floats.Dot(c.Step, c.Step), floats.Dot(c.Step, change)
		if bend > 0.01*math.Sqrt(squared)*floats.Norm(change, 2) && bend > 1e-3*squared {
			way, along := c.Basis.Combine(c.Step), floats.Dot(c.Step, slope)
			for i, axis := range c.Basis {
				v := c.Step[i]/math.Sqrt(squared*bend) - change[i]/bend
				floats.AddScaled(axis, v, way)
				slope[i] += v * along
			}
		}
	}
	c.Slope = slope
}

// newton turns and scales the basis until the Hessian along it is the identity, so that the slope is Newton's step.
func (c *Climb) newton(slope []float64, hessian *mat.SymDense) {
	c.Slope, c.Rescaled = slope, false
	axes, coefficients, curvatures := c.Basis.Diagonalize(hessian)
	if axes == nil {
		return
	}
	c.Basis, c.Slope = axes, coefficients.Along(slope)
	for k, axis := range axes {
		factor := min(unitCurvature(curvatures[k]), 1/floats.Norm(axis, 2))
		floats.Scale(factor, axis)
		c.Slope[k], c.Rescaled = factor*c.Slope[k], c.Rescaled || factor < 1.0/rescaling || factor > rescaling
	}
}
