package method

import (
	"encoding/gob"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/nestling/nestling/sampler"
	"github.com/nestling/nestling/sampler/explore"
	"github.com/nestling/nestling/sampler/importance"
)

// Explorers see a worker's gradients only once these have been compared with differences of ln L,
// and only until they prove wrong. No weight depends on one, so a fault that slips through costs calls.

const (
	// A slope may be off by slopeTolerance of itself, and ln L or a parameter by rounding of itself, as in single precision.
	slopeTolerance, rounding = 0.02, 1e-6
	// Noise is measured by so many calls, a nudge apart, and differences may be off by noiseMargin times its range.
	noiseCalls, nudge, noiseMargin = 4, 1e-11, 4
	// An attempt makes way for the check only within its first few values, since it has to begin again.
	restartValues = 100
	// Two later points are compared if they are so near along each axis of the cube. A miss below slightMiss does no harm.
	nearby, slightMiss = 0.05, 0.05
	// The gradient is wrong once so many more of those pairs contradict it than do not. A rugged likelihood contradicts it in some.
	mostDoubts = 20
	// Far out in the priors a gradient may overflow. It is given up after so many such points, if they are one in so many.
	mostNotFinite = 10
)

// checkSteps are tried in turn along an axis until one confirms its slope. They are parts of the way to the nearer
// face, and step k is ten times step k-1. Noise needs long ones, and fine structure short ones.
var (
	checkSteps = [...]float64{2e-6, 2e-5, 2e-4, 2e-3, 2e-2, 2e-1}
	checkOrder = []int{3, 1, 4, 2, 5, 0}
)

// sloped is a told point with its gradient.
type sloped struct {
	Number   int
	Gradient []float64
}

// difference is what happens between two points: the rise of ln L, and what the gradient at each foretells of it.
type difference struct {
	Rise, AtStart, AtEnd, Rounding float64
	// Bend sums how far the forecasts differ along each axis, since they may agree in all by symmetry.
	Bend float64
}

func between(history *sampler.History, a, b sloped) difference {
	d := difference{Rise: history.LogLikes[b.Number] - history.LogLikes[a.Number], Rounding: rounding * math.Abs(history.LogLikes[a.Number])}
	from := history.Point(a.Number)
	for j, u := range history.Point(b.Number) {
		if step := u - from[j]; step != 0 {
			d.AtStart, d.AtEnd = d.AtStart+a.Gradient[j]*step, d.AtEnd+b.Gradient[j]*step
			d.Bend += math.Abs((b.Gradient[j] - a.Gradient[j]) * step)
			d.Rounding += rounding * math.Abs(a.Gradient[j]) * min(u, 1-u)
		}
	}
	return d
}

// foretold is the rise by the trapezoid rule.
func (d difference) foretold() float64 { return (d.AtStart + d.AtEnd) / 2 }

func (d difference) miss() float64 { return d.Rise - d.foretold() }

func (d difference) confirms() bool { return math.Abs(d.miss()) <= slopeTolerance*math.Abs(d.Rise) }

// contradicts reports a rise that lies well outside the two forecasts, which no smooth bend explains.
func (d difference) contradicts(noise float64) bool {
	return math.Abs(d.miss()) > slopeTolerance*math.Abs(d.Rise)+d.Bend+d.Rounding+noise
}

// gradientTrust is what a run knows of its workers' gradients.
type gradientTrust struct {
	Checked bool
	Fault   string  // Why they are not used, once that is so.
	Noise   float64 // By how much a difference of ln L may be off.
	// Last is the latest point with a gradient, and Doubts the score against it.
	Last            sloped
	Doubts          int
	Seen, NotFinite int
}

func (g *gradientTrust) trusted() bool { return g.Checked && g.Fault == "" }

func (g *gradientTrust) warning() string {
	if g.Fault == "" {
		return ""
	}
	return "the likelihood's gradient " + g.Fault + ". The run goes on without it, which takes more calls; " +
		"give the derivatives of ln L alone, without the prior, by each parameter in order, and start the run afresh"
}

// screenGradient judges the gradient of the point being told, and leaves it in the history only if it is trusted.
func (p *pipeline) screenGradient(number int) {
	g, point := &p.Gradients, sloped{number, p.history.Gradient}
	a := p.present()
	if number >= a.First && p.history.Allowed(number) {
		a.Values++
	}
	if point.Gradient == nil {
		return
	}
	usable := g.Fault == "" && p.history.Allowed(number) && g.finite(point, &p.Config)
	switch check, checking := a.Explorer.(*gradientCheck); {
	case !usable:
	case checking:
		check.note(point)
	case g.Checked:
		g.watch(p.history, point, p.Config.Axes)
	case p.Config.UsesGradients() && a.Phase == exploring && a.Values <= restartValues && p.Route[a.Step] != warmStart:
		a.First, a.Failed = p.history.Asked(), nil
		a.Explorer = newGradientCheck(point, p.Config.Axes, p.history)
	}
	if p.history.Sloped = g.trusted(); !usable || !g.trusted() {
		p.history.Gradient = nil
	}
}

// afterCheck takes the verdict, and begins the attempt that made way for it again. Its stage keeps the calls so far.
func (p *pipeline) afterCheck(a *attempt, check *gradientCheck) {
	g := &p.Gradients
	g.Checked, g.Noise = true, check.Noise
	if wrong := check.verdict(&p.Config); wrong != "" {
		g.Fault = wrong
	}
	p.history.Sloped = g.trusted()
	stages, reason := slices.Clone(p.Stages), ""
	if p.Attempts = p.Attempts[:len(p.Attempts)-1]; len(p.Attempts) > 0 {
		reason = p.present().Left
	} else {
		a.Step = 0 // Later steps build on those before.
	}
	p.begin(a.Step, reason)
	p.Stages = stages
}

// finite reports whether a gradient is, and gives them all up if too many are not.
func (g *gradientTrust) finite(point sloped, config *Config) bool {
	g.Seen++
	var faulty []int
	for j, slope := range point.Gradient {
		if math.IsNaN(slope) || math.IsInf(slope, 0) {
			faulty = append(faulty, j)
		}
	}
	if faulty == nil {
		return true
	}
	if g.NotFinite++; g.NotFinite >= mostNotFinite && g.NotFinite*mostNotFinite > g.Seen {
		g.Fault = fmt.Sprintf("is NaN or infinite for %s, at %d of %d points where ln L is finite", someOf(config.Axes, config.toBlame(faulty)), g.NotFinite, g.Seen)
	}
	return false
}

// watch compares a point with the one before, if they are near. That finds a fault that shows only around the posterior.
func (g *gradientTrust) watch(history *sampler.History, point sloped, axes []sampler.Axis) {
	last := g.Last
	g.Last = sloped{point.Number, slices.Clone(point.Gradient)}
	if last.Gradient == nil {
		return
	}
	from := history.Point(last.Number)
	for j, u := range history.Point(point.Number) {
		if math.Abs(u-from[j]) > nearby || axes[j].Integer && u != from[j] {
			return
		}
	}
	switch d := between(history, last, point); {
	case d.contradicts(g.Noise + slightMiss):
		g.Doubts++
	case max(math.Abs(d.Rise), math.Abs(d.foretold())) > slightMiss:
		g.Doubts = max(g.Doubts-1, 0)
	}
	if g.Doubts == mostDoubts {
		g.Fault = fmt.Sprintf("is wrong where ln L is about %.6g: it does not match the differences between nearby calls", history.LogLikes[point.Number])
	}
}

// toBlame leaves out the ancestors of faulty axes, since a parent's slope in the cube includes its children's.
// Those that are no parents come first.
func (c Config) toBlame(faulty []int) []int {
	ancestor := make([]bool, len(c.Axes))
	for open := slices.Clone(faulty); c.Parents != nil && len(open) > 0; open = open[1:] {
		for _, parent := range c.Parents[open[0]] {
			if !ancestor[parent] {
				ancestor[parent], open = true, append(open, parent)
			}
		}
	}
	var others, parents []int
	for _, j := range faulty {
		if !c.Axes[j].Parent {
			others = append(others, j)
		} else if !ancestor[j] {
			parents = append(parents, j)
		}
	}
	return append(others, parents...)
}

func someOf(axes []sampler.Axis, chosen []int) string {
	const most = 8
	var names []string
	for _, j := range chosen {
		names = append(names, axes[j].Name)
	}
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}

// gradientCheck stands in for an explorer, and steps along each axis from the best point so far.
// A true gradient takes it about one call for each.
type gradientCheck struct {
	Axes  []sampler.Axis
	Base  sloped
	Noise float64
	// Round 0 measures the noise, and each later one takes a step of checkOrder along the Open axes.
	// Its points begin at the number First.
	Round, First int
	Open         []int
	Differences  [][len(checkSteps)]difference // By axis and step.

	history *sampler.History
}

func init() { gob.Register(&gradientCheck{}) }

func newGradientCheck(base sloped, axes []sampler.Axis, history *sampler.History) *gradientCheck {
	c := &gradientCheck{
		Axes: axes, Base: sloped{base.Number, slices.Clone(base.Gradient)}, First: history.Asked(),
		Differences: make([][len(checkSteps)]difference, len(axes)), history: history,
	}
	for j, axis := range axes {
		if !axis.Integer {
			c.Open = append(c.Open, j)
		}
	}
	return c
}

func (c *gradientCheck) Attach(history *sampler.History) { c.history = history }

func (c *gradientCheck) Done() bool { return len(c.Open) == 0 || c.Round > len(checkOrder) }

func (c *gradientCheck) Findings() explore.Findings {
	return explore.Findings{Exploration: importance.Draws{History: c.history}}
}

func (c *gradientCheck) calls() int {
	if c.Round == 0 {
		return noiseCalls
	}
	return len(c.Open)
}

// Ask waits for the points that were pending at the start, since one may be a better base.
func (c *gradientCheck) Ask() bool {
	index := c.history.Asked() - c.First
	if c.Done() || c.history.Told() < c.First || index == c.calls() {
		return false
	}
	point := slices.Clone(c.history.Point(c.Base.Number))
	inward := func(j int, step float64) { point[j] += math.Copysign(step*min(point[j], 1-point[j]), 0.5-point[j]) }
	if c.Round > 0 {
		inward(c.Open[index], checkSteps[checkOrder[c.Round-1]])
	} else {
		for _, j := range c.Open {
			inward(j, nudge*float64(1+index))
		}
	}
	c.history.Points = append(c.history.Points, point...)
	return true
}

// note is given each point that has a finite gradient, before Tell.
func (c *gradientCheck) note(point sloped) {
	switch {
	case point.Number < c.First:
		if c.history.Compare(point.Number, c.Base.Number) > 0 {
			c.Base = sloped{point.Number, slices.Clone(point.Gradient)}
		}
	case c.Round == 0:
		c.Noise = max(c.Noise, noiseMargin*math.Abs(between(c.history, c.Base, point).miss()))
	default:
		c.Differences[c.Open[point.Number-c.First]][checkOrder[c.Round-1]] = between(c.history, c.Base, point)
	}
}

func (c *gradientCheck) Tell(number int) {
	if number+1 < c.First+c.calls() {
		return
	}
	if c.Round > 0 {
		c.Open = slices.DeleteFunc(c.Open, func(j int) bool {
			d := c.Differences[j][checkOrder[c.Round-1]]
			return d != difference{} && d.confirms() // The call may have had no gradient.
		})
	}
	c.Round, c.First = c.Round+1, number+1
}

// verdict describes the wrong slopes, if there are any. The miss of a wrong slope grows with the step, which
// that of noise, rounding or a jump does not.
func (c *gradientCheck) verdict(config *Config) string {
	var wrong []int
	examples := map[int]difference{}
	for _, j := range c.Open {
		steps := c.Differences[j]
		grows := func(k int) bool { return steps[k-1].miss() != 0 && steps[k].miss()/steps[k-1].miss() > 5 }
		for k := 2; k < len(steps); k++ {
			if steps[k].contradicts(c.Noise) && grows(k) && grows(k-1) {
				wrong, examples[j] = append(wrong, j), steps[k]
				break
			}
		}
	}
	if wrong == nil {
		return ""
	}
	wrong = config.toBlame(wrong)
	first := examples[wrong[0]]
	return fmt.Sprintf("is wrong for %s: a small step in %s changed ln L by %.3g, where the gradient gave %.3g",
		someOf(c.Axes, wrong), c.Axes[wrong[0]].Name, first.Rise, first.foretold())
}
