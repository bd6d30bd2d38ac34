package corner

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/nestling/nestling/report/posterior"
	"github.com/nestling/nestling/report/summary"
	"github.com/nestling/nestling/report/tex"
)

const (
	// tailShare is the weight at each end that the view may leave out.
	tailShare = 0.005
	// A mode with this share of the posterior is always in view.
	visibleShare = 0.001
	// The view grows by up to this factor to take in failed points.
	maxWidening = 3
)

// axis is one parameter's view. Its coordinate is the parameter's value, or the
// log of that, unrolled if periodic.
type axis struct {
	index    int // Among the source's columns.
	column   posterior.Column
	marginal *posterior.Marginal
	label    string // LaTeX.
	// constraint follows the label in the title.
	constraint string

	logarithmic bool
	circular    bool    // The view is one whole period.
	min, max    float64 // The prior's edges.
	first, last float64 // The posterior is zero beyond these.
	start, end  float64 // The view.
}

// newAxis returns nil for a parameter with no spread that can be drawn. A
// sampled one that keeps to a single value is still a result worth showing.
func newAxis(index int, column posterior.Column, values, weights []float64, modes [][]int) *axis {
	m := posterior.NewMarginal(column, values, weights)
	if !(m.SD < math.MaxFloat64/1e3) || m.SD == 0 && column.Derived {
		return nil
	}
	a := &axis{index: index, column: column, marginal: m, label: tex.Label(column.Name, column.Latex)}
	if tex.Parse(a.label).Typeset().Incomplete {
		a.label = tex.Numbered(index)
	}
	described := summary.Describe(column, m, 0)
	a.constraint = described.Constraint()
	a.min, a.max = m.Bounds()
	lower, upper := m.Quantile(tailShare), m.Quantile(1-tailShare)
	a.logarithmic = column.Logarithmic && !column.Periodic && upper > 30*lower
	switch {
	case a.logarithmic:
		a.min, a.max, lower, upper = math.Log10(a.min), math.Log10(a.max), math.Log10(lower), math.Log10(upper)
	case column.Periodic && described.Interval95.Kind == posterior.Unconstrained:
		a.min, a.max = column.Min, column.Max
		lower, upper = a.min, a.max
	}
	for _, members := range modes {
		if centre, ok := a.modeCentre(values, weights, members); ok && len(modes) > 1 {
			lower, upper = min(lower, centre), max(upper, centre)
		}
	}
	padding := 0.15 * (upper - lower)
	if padding == 0 {
		padding = m.SD
	}
	if column.Integer {
		a.min, a.max = a.min-0.5, a.max+0.5
		padding = math.Round(padding) + 0.5
	} else {
		// The view must span enough distinct numbers to carry ticks.
		padding = max(padding, 2e-15*math.Abs(lower), 1e-300)
	}
	a.first, a.last = a.min, a.max
	if !column.Integer && !column.Periodic {
		first, last := m.Support()
		a.first, a.last = a.coordinate(first), a.coordinate(last)
	}
	a.setView(lower-padding, upper+padding)
	if !measurable(a.start, a.end) {
		return nil
	}
	return a
}

// measurable reports whether a view has a width that positions can be divided by.
func measurable(start, end float64) bool { return end > start && posterior.Finite(end-start) }

// modeCentre is the coordinate of a mode's heaviest sample, if the mode matters.
func (a *axis) modeCentre(values, weights []float64, members []int) (float64, bool) {
	share, heaviest := 0.0, -1
	for _, i := range members {
		share += weights[i]
		if posterior.Finite(values[i]) && (heaviest < 0 || weights[i] > weights[heaviest]) {
			heaviest = i
		}
	}
	if share < visibleShare || heaviest < 0 {
		return 0, false
	}
	return a.coordinate(values[heaviest]), true
}

// setView keeps the view as it is if the new one could not be measured.
func (a *axis) setView(start, end float64) {
	start, end = max(start, a.min), min(end, a.max)
	if !measurable(start, end) {
		return
	}
	a.start, a.end = start, end
	if a.column.Periodic && a.end-a.start > 0.9*(a.max-a.min) {
		a.start, a.end, a.circular = a.min, a.max, true
	}
}

// widen brings the failed points into view, as far as the posterior stays legible.
func (a *axis) widen(failed []float64) {
	width, start, end := a.end-a.start, a.start, a.end
	for _, value := range failed {
		start, end = min(start, a.coordinate(value)-0.03*width), max(end, a.coordinate(value)+0.03*width)
	}
	if end-start <= maxWidening*width {
		a.setView(start, end)
	}
}

func (a *axis) coordinate(value float64) float64 {
	switch {
	case a.logarithmic:
		return math.Log10(value)
	case a.column.Periodic:
		return posterior.Wrap(value, a.min, a.max-a.min)
	}
	return value
}

// position is 0 at the start of the view and 1 at its end.
func (a *axis) position(value float64) float64 {
	return (a.coordinate(value) - a.start) / (a.end - a.start)
}

// intervalPositions returns where the ends of a credible interval lie in the
// view. They are equal if there is none to show.
func (a *axis) intervalPositions(share float64) (start, end float64) {
	kind, lower, upper := a.marginal.Interval(share)
	switch {
	case kind == posterior.Unconstrained:
		return 0, 0
	case a.column.Periodic && a.min == a.column.Min:
		return 0, 0 // The view is the prior's period, which the interval may straddle.
	}
	return a.position(lower), a.position(upper)
}

func (a *axis) span(cells int) span {
	cell := func(x float64) float64 { return (x - a.start) / (a.end - a.start) * float64(cells) }
	return span{cells, math.Floor(cell(a.first)), math.Ceil(cell(a.last)), a.circular}
}

// place converts values to cells, and scatters them by the grid's resolution.
// Contours of a feature too thin for the grid would otherwise shrink to nothing.
func (a *axis) place(values []float64, cells int, random *rand.Rand) []float64 {
	s, placed := a.span(cells), slices.Clone(values)
	for i, value := range values {
		x := a.position(value)*float64(cells) + resolution*random.NormFloat64()
		if a.column.Integer {
			x += (random.Float64() - 0.5) * float64(cells) / (a.end - a.start)
		}
		switch {
		case !posterior.Finite(x):
			x = math.NaN()
		case s.circular:
			x = posterior.Wrap(x, 0, float64(cells))
		case x < s.min:
			x = 2*s.min - x
		case x > s.max:
			x = 2*s.max - x
		}
		// A heavy tail must not stretch the kernels of what is in view.
		placed[i] = min(max(x, -0.5*float64(cells)), 1.5*float64(cells))
	}
	return placed
}
