package modesearch

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/nestling/nestling/internal/geometry"
	"github.com/nestling/nestling/sampler"
	"github.com/nestling/nestling/sampler/laplace"
	"github.com/nestling/nestling/sampler/modes"
)

const (
	// stride is the step of a finite difference, in standard deviations. It is
	// long, so that numerical noise in the likelihood does not swamp a curvature.
	stride = 0.3
	// A climb ends when it gains less than this twice in a row.
	settled = 0.005
	// maxLeap limits a step, in the prior's standard deviations.
	maxLeap = 1
	// A Gaussian that loses this much log-volume in one step was the broad base under a narrow spike.
	collapse = 1.5
	// An axis is far from true if it has to change by this factor.
	rescaling = 2
	// A climb is in a funnel's neck if it has gone on rising for neckSteps, while its Gaussian's mass became negligible.
	neckSteps = 6
	narrowest = 1e-14
	// maxNewtonSteps limits the costly steps that measure the whole Hessian.
	maxNewtonSteps = 8
)

// stepMultiples are the multiples of a step that are tried at once.
var stepMultiples = []float64{3, 1, 0.3, 0.03}

// climb goes up to a maximum by quasi-Newton steps (BFGS, in product form), or
// by Newton's. Differences are taken along the axes of the Gaussian that it has
// learned so far, which keeps them accurate however thin the peak is.
// Each value is a true call, so it measures no more than it must.
type climb struct {
	At     int // The best point so far.
	Basis  geometry.Basis
	Newton bool
	// Stepping is set while steps are out, and not a stencil.
	Stepping bool
	Stride   float64
	// Slope is the last gradient, and Step the move since, both along the basis.
	Slope, Step []float64
	// Rescaled is set if the last stencil found the basis far from true.
	Rescaled    bool
	Steps, Idle int
	Pace        float64 // The recent gain for each step.
	// Explained is set if it was stopped on its way to a known peak.
	Explained bool
	OnRidge   bool // As that of a Peak.
	// Base is the most massive Gaussian that the climb left for a much narrower one.
	Base *Peak
	// Heaviest is the most massive of all its Gaussians, which it had at HeaviestStep.
	Heaviest     *Peak
	HeaviestStep int
	// InNeck is set if it has gone back there, since a neck has no top and little mass.
	InNeck bool
}

func (s *Search) askStencil(id int) {
	c := &s.Climbs[id]
	// Far from a narrow peak, ln L is too large for a short stride to register.
	c.Stepping, c.Stride = false, max(stride, 1e-4*floats.Norm(c.Step, 2))
	if quick, _ := sampler.QuickAxes(s.Axes); quick != nil {
		c.Basis.Separate(quick, c.Slope, c.Step)
	}
	if d := len(s.Axes); c.Newton {
		s.askClimb(id, d*(d+1))
	} else {
		s.askClimb(id, 2*d)
	}
}

// climbPosition is one of the steps or of the stencil that a climb has out.
func (s *Search) climbPosition(c *climb, index int) []float64 {
	if c.Stepping {
		return geometry.Moved(s.Position(c.At), stepMultiples[index], c.Basis.Combine(c.Step))
	}
	return laplace.Stencil(c.Basis, s.Position(c.At), c.Stride, index)
}

// askClimb asks for so many of its positions. Newton's climbs have a phase to themselves.
func (s *Search) askClimb(id, count int) {
	c := &s.Climbs[id]
	if c.Newton {
		s.Queue.Promise(id, count)
		return
	}
	positions := make([][]float64, count)
	for i := range positions {
		positions[i] = s.climbPosition(c, i)
	}
	if c.Stepping && s.checksWay(c) {
		positions = append(positions, s.Stops(c.At, s.nearestPeak(c.At).At, risingStops)...)
	}
	s.submitPositions(id, positions)
}

func (s *Search) tellClimb(id, first int) {
	c := &s.Climbs[id]
	if c.Stepping {
		s.takeStep(id, first)
		return
	}
	c.Explained = !c.Newton && s.headsForPeak(c.At, first)
	if c.Explained {
		return
	}
	slope, hessian := s.ReadStencil(first, s.Height(c.At), c.Stride, c.Newton)
	before := Peak{At: c.At, Basis: c.Basis.Clone()}
	if c.Newton {
		c.newton(slope, hessian)
	} else {
		c.quasiNewton(slope, hessian)
	}
	if c.Rescaled && before.Basis.LogVolume()-c.Basis.LogVolume() > collapse {
		before.LogMass = s.logMass(c.At, before.Basis)
		if c.Base == nil || before.LogMass > c.Base.LogMass {
			c.Base = &before
		}
	}
	c.InNeck = !c.Newton && s.descendsNeck(c)
	if c.InNeck {
		c.At, c.Basis, c.Base = c.Heaviest.At, c.Heaviest.Basis, nil
		return
	}

	c.Stepping, c.Step = true, slices.Clone(c.Slope)
	if length := floats.Norm(c.Basis.Combine(c.Step), 2); length > maxLeap {
		floats.Scale(maxLeap/length, c.Step)
	}
	s.askClimb(id, len(stepMultiples))
}

// descendsNeck notes the mass of a climb's Gaussian. A pointed top also loses that, but rises no more than about d.
func (s *Search) descendsNeck(c *climb) bool {
	// Below rounding a neck seems to stop narrowing, and so to gain mass without end.
	if c.Heaviest != nil && (c.Basis.NarrowerThan(narrowest) || floats.Min(s.history.Point(c.At)) <= laplace.Least) {
		return true
	}
	logMass := s.logMass(c.At, c.Basis)
	if c.Heaviest == nil || logMass > c.Heaviest.LogMass {
		c.Heaviest, c.HeaviestStep = &Peak{At: c.At, Basis: c.Basis.Clone(), LogMass: logMass}, c.Steps
	}
	return c.Steps >= c.HeaviestStep+neckSteps && logMass < c.Heaviest.LogMass+modes.LogNegligible &&
		s.Height(c.At) > s.Height(c.Heaviest.At)+float64(10+2*len(s.Axes))
}

// unitCurvature is the factor that gives an axis a curvature of one.
func unitCurvature(curvature float64) float64 {
	return min(max(1/math.Sqrt(math.Abs(curvature)), 1e-4), 10)
}

func (c *climb) quasiNewton(slope []float64, hessian *mat.SymDense) {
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
func (c *climb) newton(slope []float64, hessian *mat.SymDense) {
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

// ended reports whether a climb has stopped gaining while its basis was true, or has used up its steps.
func (c *climb) ended(gain float64) bool {
	if c.Newton {
		return c.Steps == maxNewtonSteps || gain < 10*settled && !c.Rescaled
	}
	return c.Idle >= 2 && !c.Rescaled || c.Idle >= 5 || c.stepsLeft() < 0
}

func (c *climb) stepsLeft() int { return 60 + 10*len(c.Basis) - c.Steps }

func (s *Search) takeStep(id, first int) {
	c := &s.Climbs[id]
	c.Explained = s.checksWay(c) && s.risesToPeak(c.At, first+len(stepMultiples))
	if c.Explained {
		return
	}
	before, multiple := s.Height(c.At), 0.0
	for i := range stepMultiples {
		if s.Height(first+i) > s.Height(c.At) {
			c.At, multiple = first+i, stepMultiples[i]
		}
	}
	floats.Scale(multiple, c.Step)
	c.Steps++
	gain := s.Height(c.At) - before
	c.Idle++
	if gain > settled {
		c.Idle = 0
	}
	c.Pace += (gain - c.Pace) / 2
	c.Explained = !c.Newton && s.hopeless(c)
	if c.Explained {
		return
	}
	if c.ended(gain) {
		if c.Base != nil {
			s.Bases, c.Base = append(s.Bases, *c.Base), nil
		}
		return
	}
	s.askStencil(id)
}
