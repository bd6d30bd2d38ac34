package latent

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/nestling/nestling/internal/geometry"
	"github.com/nestling/nestling/internal/logspace"
	"github.com/nestling/nestling/internal/resample"
	"github.com/nestling/nestling/sampler/laplace"
)

const (
	// firstWidth is the guess at a width of which nothing is known, in the prior's.
	firstWidth = 0.03
	// No width is taken for more than twice the prior's, and no step goes farther than the prior's.
	leastPrecision, maxLeap = 0.25, 1
	// A step that would gain less than closeGain is taken on trust, unless a width has changed by over the factor rescaling.
	closeGain, rescaling = 0.2, 3
	// The posterior counts as quadratic if a step's gain is as predicted, to this share over the number of parameters.
	quadraticError = 0.15
)

// stepMultiples are the multiples of Newton's step that are tried at once.
var stepMultiples = []float64{1, 2.5, 0.4, 0.1, 0.01}

// conditional finds Laplace's approximation to the latent parameters' posterior, at fixed hyperparameters, by Newton's method.
type conditional struct {
	Hyper []float64
	// Gaussian has the best point so far for its mean.
	Gaussian gaussian
	Height   float64
	// Step is set while its multiples are out, and Gain is what it should gain.
	Step       []float64
	Gain       float64
	ByGradient bool
	StepsLeft  int
	// Settled means that it has ended at a maximum.
	Ended, Settled bool

	strides []float64
}

func (s *setting) newConditional(hyper []float64, guess gaussian, steps int) *conditional {
	return &conditional{Hyper: hyper, Gaussian: slices.Clone(guess), Height: logspace.Zero, ByGradient: s.history.Sloped, StepsLeft: steps}
}

// logMass is the marginal posterior of the hyperparameters.
func (c *conditional) logMass(l *layout) float64 { return c.Height + l.logVolume(c.Gaussian) }

func (c *conditional) calls(s *setting) int {
	switch {
	case c.Ended:
		return 0
	case c.Step != nil:
		return len(stepMultiples)
	}
	return s.Layout.stencilCalls(c.ByGradient)
}

func (c *conditional) stride(l *layout) []float64 {
	if c.strides == nil {
		c.strides = geometry.Scaled(laplace.Stride, l.conditionalWidths(c.Gaussian))
	}
	return c.strides
}

// position gives a stencil's center first. Then come opposite pairs: along each color, or else along each parameter and each link.
func (c *conditional) position(s *setting, index int) []float64 {
	l := s.Layout
	if c.Step != nil {
		return l.join(c.Hyper, c.stepped(stepMultiples[index]))
	}
	position, pair := l.join(c.Hyper, l.mean(c.Gaussian)), (index-1)/2
	move := func(i int) { position[l.Latent[i]] += float64(2*(index%2)-1) * c.stride(l)[i] }
	switch {
	case index == 0:
	case c.ByGradient:
		for i, color := range l.Colors {
			if color == pair {
				move(i)
			}
		}
	case pair < len(l.Latent):
		move(pair)
	default:
		move(l.Links[pair-len(l.Latent)].Row)
		move(l.Links[pair-len(l.Latent)].Column)
	}
	return position
}

func (c *conditional) stepped(multiple float64) []float64 {
	latent := make([]float64, len(c.Step))
	for i, step := range c.Step {
		latent[i] = resolved(c.Gaussian[i] + multiple*step)
	}
	return latent
}

func (c *conditional) read(s *setting, told []answer) {
	switch {
	case c.Step != nil:
		c.takeStep(told)
		c.ByGradient = s.history.Sloped
	case !told[0].allowed():
		c.Ended = true
	case !c.ByGradient:
		c.Height = told[0].Height
		c.planStep(s.Layout, c.fromHeights(s.Layout, told))
	case slices.ContainsFunc(told, func(a answer) bool { return a.allowed() && a.Gradient == nil }):
		c.ByGradient = false
	default:
		c.Height = told[0].Height
		c.planStep(s.Layout, c.fromGradients(s.Layout, told))
	}
}

// quadratic is a slope and a downward curvature, in the layout's pattern.
type quadratic struct{ slope, diagonal, below []float64 }

// walled is the curvature along an axis whose stencil met excluded points. It halves the stride.
func walled(stride float64) float64 { return 4 * laplace.Stride * laplace.Stride / (stride * stride) }

func (c *conditional) fromHeights(l *layout, told []answer) quadratic {
	n, strides := len(l.Latent), c.stride(l)
	q := quadratic{make([]float64, n), make([]float64, n), make([]float64, len(l.Pattern.Rows))}
	fall := func(pair int) float64 { return 2*c.Height - told[1+2*pair].Height - told[2+2*pair].Height }
	for i, stride := range strides {
		q.diagonal[i] = walled(stride)
		if !math.IsInf(fall(i), 0) {
			q.slope[i], q.diagonal[i] = (told[1+2*i].Height-told[2+2*i].Height)/(2*stride), fall(i)/(stride*stride)
		}
	}
	for at, k := range l.Links {
		if cross := fall(n+at) - fall(k.Row) - fall(k.Column); finite(cross) {
			q.below[k.Entry] = cross / (2 * strides[k.Row] * strides[k.Column])
		}
	}
	return q
}

func (c *conditional) fromGradients(l *layout, told []answer) quadratic {
	strides := c.stride(l)
	q := quadratic{resample.At(told[0].Gradient, l.Latent), make([]float64, len(strides)), make([]float64, len(l.Pattern.Rows))}
	entry := func(row, column int, otherwise float64) float64 {
		ahead, behind := told[1+2*l.Colors[column]], told[2+2*l.Colors[column]]
		if !ahead.allowed() || !behind.allowed() {
			return otherwise
		}
		return (behind.Gradient[l.Latent[row]] - ahead.Gradient[l.Latent[row]]) / (2 * strides[column])
	}
	for i, stride := range strides {
		q.diagonal[i] = entry(i, i, walled(stride))
	}
	for _, k := range l.Links {
		q.below[k.Entry] = (entry(k.Row, k.Column, 0) + entry(k.Column, k.Row, 0)) / 2
	}
	return q
}

// planStep takes the curvature for the Gaussian's, and ends if the top is near.
func (c *conditional) planStep(l *layout, q quadratic) {
	if !finite(floats.Sum(q.slope) + floats.Sum(q.diagonal) + floats.Sum(q.below)) {
		c.Ended = true
		return
	}
	g, rescaled := c.Gaussian, false
	for i, stride := range c.stride(l) {
		q.diagonal[i] = max(math.Abs(q.diagonal[i]), leastPrecision)
		if resolved(g[i]+math.Copysign(1e-9, q.slope[i])) == g[i] { // It can go no farther.
			q.slope[i] = 0
		}
		change := stride / laplace.Stride * math.Sqrt(q.diagonal[i])
		rescaled = rescaled || change > rescaling || change < 1.0/rescaling
	}
	c.strides = nil
	// Marquardt's damping, for as long as the curvature is not that of a peak.
	pivots := l.logWidths(g)
	for damping := 0.0; ; damping = max(1e-6, 4*damping) {
		floats.ScaleTo(pivots, 1+damping, q.diagonal)
		copy(l.multipliers(g), q.below)
		if l.Pattern.Factorize(pivots, l.multipliers(g), leastPrecision) {
			break
		}
	}
	for i, pivot := range pivots {
		pivots[i] = -math.Log(pivot) / 2
	}
	whitened := l.whitenSlope(g, q.slope)
	c.Step, c.Gain = l.offset(g, whitened), floats.Dot(whitened, whitened)/2
	if c.Gain < closeGain && !rescaled {
		copy(g, c.stepped(1))
		c.Height, c.Step, c.Ended, c.Settled = c.Height+c.Gain, nil, true, true
		return
	}
	// A parameter with no link is a problem of its own, so its leap does not hold back the others.
	linked, longest := l.linked(), 0.0
	for i, step := range c.Step {
		if linked[i] {
			longest = max(longest, math.Abs(step))
		}
	}
	for i, step := range c.Step {
		c.Step[i] = step / max(math.Abs(step)/maxLeap, 1)
		if linked[i] {
			c.Step[i] = step / max(longest/maxLeap, 1)
		}
	}
}

func (c *conditional) takeStep(told []answer) {
	exact := c.Gain > closeGain && math.Abs(told[0].Height-c.Height-c.Gain) < c.Gain*quadraticError/float64(len(c.Step))
	before, multiple := c.Height, 0.0
	for i, a := range told {
		if a.Height > c.Height {
			c.Height, multiple = a.Height, stepMultiples[i]
		}
	}
	copy(c.Gaussian, c.stepped(multiple))
	c.Step, c.StepsLeft = nil, c.StepsLeft-1
	if c.Height-before < closeGain/100 { // It is stuck, unless new strides help.
		c.StepsLeft = min(c.StepsLeft, 4)
	}
	c.Ended, c.Settled = exact || c.StepsLeft <= 0, exact
}

func finite(x float64) bool { return !math.IsNaN(x - x) }

// conditionals are worked on together.
type conditionals []*conditional

func (cs conditionals) calls(s *setting) (count int) {
	for _, c := range cs {
		count += c.calls(s)
	}
	return count
}

func (cs conditionals) position(s *setting, index int) []float64 {
	for ; index >= cs[0].calls(s); cs = cs[1:] {
		index -= cs[0].calls(s)
	}
	return cs[0].position(s, index)
}

func (cs conditionals) read(s *setting, told []answer) {
	for _, c := range cs {
		if count := c.calls(s); count > 0 {
			c.read(s, told[:count])
			told = told[count:]
		}
	}
}
