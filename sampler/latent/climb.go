package latent

import (
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/nestling/nestling/internal/geometry"
	"github.com/nestling/nestling/internal/logspace"
	"github.com/nestling/nestling/internal/resample"
	"github.com/nestling/nestling/sampler"
	"github.com/nestling/nestling/sampler/laplace"
)

const (
	// A climb makes at most maxMoves by bounds, each of at most boundSteps. It stops making them when one would gain less than leastMove.
	maxMoves, boundSteps, leastMove = 8, 4, 0.5
	maxExactSteps                   = 25
	// The conditionals that give the bound its slopes lie one sd away, but at most this share of the prior's.
	maxSide = 0.15
	// A conditional that starts from a good guess gets so many steps.
	fewSteps = 8
)

// climb goes up the marginal posterior of the hyperparameters. Each of its values takes a whole conditional. So at first the
// climb lays a plane through a few conditionals, and goes up the variational bound that this gives, at two calls a value.
// The bound is too narrow where the plane holds only nearby, so the climb ends on true values.
type climb struct {
	Center *conditional
	// Sides are the conditionals around the Center, and Surface is their plane.
	Sides   conditionals
	Surface *surface
	Newton  laplace.Climb
	// Marginal has the values that Newton goes by, and Pending the hyperparameters at which the bound is being measured.
	Marginal sampler.History
	Pending  [][]float64
	Moves    int
	// Exact means that the values are those of the Sides.
	Exact bool
	// Starts counts the random starts that have led here.
	Starts int
	Survey *survey
}

func (s *setting) newClimb(position []float64) *climb {
	l := s.Layout
	// Along a chain of links, a change may have to pass from each parameter to the next.
	center := s.newConditional(resample.At(position, l.Hyper), l.round(resample.At(position, l.Latent), firstWidth), 40+3*min(len(l.Links), len(l.Latent)))
	c := &climb{Center: center}
	if len(l.Hyper) > 0 {
		c.Newton.Basis = laplace.RoundBasis(len(l.Hyper))
	}
	return c
}

// top is the position that it has come to.
func (c *climb) top(l *layout) []float64 { return l.join(c.Center.Hyper, l.mean(c.Center.Gaussian)) }

// logMass is Laplace's estimate of the evidence around that.
func (c *climb) logMass(l *layout) float64 {
	if len(l.Hyper) == 0 || c.Center.Height == logspace.Zero {
		return c.Center.logMass(l)
	}
	return c.Center.logMass(l) + c.Newton.Basis.LogVolume() + float64(len(l.Hyper))*laplace.LogPeriod
}

// reached reports whether another climb has ended at this one's top, or on other hills that its scans have tabulated.
func (c *climb) reached(l *layout, other *climb) bool {
	const near = 4 // In nats.
	found, expected := slices.Clone(other.Center.Gaussian), c.Surface.at(l, other.Center.Hyper)
	if c.Survey != nil {
		for _, i := range c.Survey.rugged() {
			l.mean(found)[i], l.logWidths(found)[i] = l.mean(expected)[i], l.logWidths(expected)[i]
			from, to := l.Pattern.Starts[i], l.Pattern.Starts[i+1]
			copy(l.multipliers(found)[from:to], l.multipliers(expected)[from:to])
		}
	}
	if len(l.Hyper) > 0 {
		if frame := geometry.NewFrame(c.Center.Hyper, c.Newton.Basis.Factor(), nil); frame.Distance(other.Center.Hyper)/2 > near {
			return false
		}
	}
	// A plane errs by less than it changes.
	return l.divergence(found, expected) < near+l.divergence(c.Center.Gaussian, c.Surface.at(l, other.Center.Hyper))
}

func (c *climb) conditionals() conditionals { return append(conditionals{c.Center}, c.Sides...) }

func (c *climb) calls(s *setting) int { return 2*len(c.Pending) + c.conditionals().calls(s) }

func (c *climb) position(s *setting, index int) []float64 {
	if c.Pending == nil {
		return c.conditionals().position(s, index)
	}
	l, hyper := s.Layout, c.Pending[index/2]
	return l.join(hyper, l.place(c.Surface.at(l, hyper), l.signs(float64(2*(index%2)-1))))
}

func (c *climb) read(s *setting, told []answer) {
	if c.Pending != nil {
		c.readBounds(s, told)
		return
	}
	c.conditionals().read(s, told)
	switch l := s.Layout; {
	case c.conditionals().calls(s) > 0 || c.Center.Height == logspace.Zero:
	case len(l.Hyper) == 0:
		c.Surface = interpolate(l, c.conditionals())
	case c.Exact:
		c.readSides(s)
	case c.Sides != nil:
		c.Surface = interpolate(l, c.conditionals())
		c.Marginal, c.Newton = sampler.History{Dimensions: len(l.Hyper)}, laplace.Climb{Basis: c.Newton.Basis, Newton: true}
		c.Pending = slices.Insert(c.stencil(l, c.Center.Hyper, laplace.Stride), 0, c.Center.Hyper)
	case !c.join(s):
		for _, axis := range c.Newton.Basis {
			hyper := geometry.Moved(c.Center.Hyper, min(maxSide/floats.Norm(axis, 2), 1), axis)
			c.Sides = append(c.Sides, s.newConditional(hyper, c.Center.Gaussian, fewSteps))
		}
	}
}

// join has the climb drop out if it has come close behind another, to which it leaves its starts.
func (c *climb) join(s *setting) (joined bool) {
	l := s.Layout
	for _, other := range s.climbs {
		if other.Surface != nil && !other.Newton.Rescaled && other.Center.logMass(l) > c.Center.logMass(l) && other.reached(l, c) {
			other.Starts, c.Center.Height = other.Starts+c.Starts, logspace.Zero
			return true
		}
	}
	return false
}

func (c *climb) stencil(l *layout, center []float64, stride float64) [][]float64 {
	normal := l.hyperSpace(&c.Marginal)
	c.Newton.PlanStencil(&normal, stride)
	places := make([][]float64, c.Newton.Calls())
	for i := range places {
		places[i] = laplace.Stencil(c.Newton.Basis, center, c.Newton.Stride, i)
	}
	return places
}

// note adds a value of the marginal posterior.
func (c *climb) note(l *layout, hyper []float64, height float64) {
	normal := l.hyperSpace(&c.Marginal)
	point, inside := normal.UnitCube(hyper)
	if !inside {
		height = logspace.Zero
	}
	c.Marginal.Points, c.Marginal.LogLikes = append(c.Marginal.Points, point...), append(c.Marginal.LogLikes, height-normal.LogPrior(hyper))
}

func (c *climb) readBounds(s *setting, told []answer) {
	l, first := s.Layout, max(c.Marginal.Told(), 1)
	for i, hyper := range c.Pending {
		c.note(l, hyper, (told[2*i].Height+told[2*i+1].Height)/2+l.logVolume(c.Surface.at(l, hyper)))
	}
	c.Pending = nil
	switch normal := l.hyperSpace(&c.Marginal); {
	case !c.Marginal.Allowed(0):
	case !c.Newton.Stepping:
		c.Newton.ReadSlopes(&normal, first)
		c.Newton.PlanSteps()
		c.Pending = c.Newton.Positions(&normal)
	case !c.Newton.TakeStep(&normal, first) && c.Newton.Steps < boundSteps:
		c.Pending = c.stencil(l, normal.Position(c.Newton.At), laplace.Stride)
	case normal.Height(c.Newton.At)-normal.Height(0) > leastMove && c.Moves < maxMoves:
		hyper := normal.Position(c.Newton.At)
		c.Center, c.Sides = s.newConditional(hyper, c.Surface.at(l, hyper), max(3*fewSteps, c.Center.StepsLeft)), nil
		c.Moves++
	}
}

// waiting reports whether it has gone as far as bounds take it, and has yet to go on by true values.
func (c *climb) waiting() bool {
	return !c.Exact && len(c.Center.Hyper) > 0 && c.Center.Height > logspace.Zero
}

func (c *climb) startExact(s *setting) {
	l := s.Layout
	c.Exact, c.Marginal, c.Newton = true, sampler.History{Dimensions: len(l.Hyper)}, laplace.Climb{Basis: c.Newton.Basis, Newton: true}
	c.note(l, c.Center.Hyper, c.Center.logMass(l))
	c.measureSlopes(s)
}

// measureSlopes takes long strides, since a conditional's mass is only good to about closeGain.
func (c *climb) measureSlopes(s *setting) {
	if !c.join(s) {
		c.measure(s, c.stencil(s.Layout, c.Center.Hyper, 1))
	}
}

func (c *climb) measure(s *setting, places [][]float64) {
	c.Sides = nil
	for _, hyper := range places {
		c.Sides = append(c.Sides, s.newConditional(hyper, c.Surface.at(s.Layout, hyper), 2*fewSteps))
	}
}

func (c *climb) readSides(s *setting) {
	l, first := s.Layout, c.Marginal.Told()
	for _, side := range c.Sides {
		c.note(l, side.Hyper, side.logMass(l))
	}
	normal := l.hyperSpace(&c.Marginal)
	if c.Newton.Stepping {
		before := c.Center.logMass(l)
		c.Newton.TakeStep(&normal, first)
		if c.Newton.At >= first {
			c.Center = c.Sides[c.Newton.At-first]
		}
		if c.Sides = nil; c.Newton.Steps < maxExactSteps && (c.Newton.Rescaled || c.Center.logMass(l) > before+2*leastMove) {
			c.measureSlopes(s)
		}
		return
	}
	c.Surface = interpolate(l, c.conditionals())
	c.Newton.ReadSlopes(&normal, first)
	if c.Newton.Rescaled || floats.Dot(c.Newton.Slope, c.Newton.Slope)/2 > leastMove {
		c.Newton.PlanSteps()
		c.measure(s, c.Newton.Positions(&normal))
	}
}
