package rugged

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/nestling/nestling/internal/geometry"
	"github.com/nestling/nestling/internal/resample"
	"github.com/nestling/nestling/sampler"
	"github.com/nestling/nestling/sampler/explore"
	"github.com/nestling/nestling/sampler/importance"
	"github.com/nestling/nestling/sampler/modes"
)

const (
	// A Probe looks along each axis with coarseCalls, and with fineCalls if those met coarseMaxima.
	coarseCalls, coarseMaxima, fineCalls = 16, 3, 128
	// An axis with fineMaxima has peaks too narrow for any other way of exploring to meet them all.
	fineMaxima = 16
	// A faint component makes only ripples, so this share of their range also counts as a valley.
	rippleShare = 0.05
)

// Probe finds out, in few calls, whether a likelihood is so rugged that it had best be scanned from the start.
// It finds no posterior, and so always gives up.
type Probe struct {
	Axes   []sampler.Axis
	Random sampler.Random
	From   []float64
	Queue  sampler.Queue[int]
	Rugged bool

	history *sampler.History
}

// NewProbe starts from a draw of the prior.
func NewProbe(axes []sampler.Axis, random sampler.Random, history *sampler.History) *Probe {
	p := &Probe{Axes: axes, Random: random, history: history}
	p.From = uniform(len(axes), p.Random.Stream())
	for j := range axes {
		p.Queue.Submit(j, line(p.From, j, coarseCalls, p.Random.Stream())...)
	}
	return p
}

// Attach gives a restored probe its history.
func (p *Probe) Attach(history *sampler.History) { p.history = history }

// Ask appends a point to the history, unless all wait on pending ones.
func (p *Probe) Ask() bool { return p.Queue.Ask(p.history) }

// Done reports whether it has no more to ask.
func (p *Probe) Done() bool { return len(p.Queue.Jobs) == 0 }

// Tell takes note that a point's value has entered the history.
func (p *Probe) Tell(number int) {
	j, first, whole := p.Queue.Tell(number)
	if !whole {
		return
	}
	calls := number + 1 - first
	switch count := countMaxima(p.history, first, calls, p.Axes[j].Periodic); {
	case calls == fineCalls:
		p.Rugged = p.Rugged || count >= fineMaxima
	case count >= coarseMaxima:
		p.Queue.Submit(j, line(p.From, j, fineCalls, p.Random.Stream())...)
	}
}

// Findings has none.
func (p *Probe) Findings() explore.Findings {
	return explore.Findings{Exploration: importance.Draws{History: p.history}, GaveUp: "it only probes"}
}

func uniform(d int, random *rand.Rand) []float64 {
	point := make([]float64, d)
	for j := range point {
		point[j] = geometry.Inside(random.Float64())
	}
	return point
}

// line moves a point along one axis, across the whole prior.
func line(from []float64, j, calls int, random *rand.Rand) [][]float64 {
	points := make([][]float64, calls)
	for i := range points {
		points[i] = slices.Clone(from)
		points[i][j] = geometry.Inside((float64(i) + random.Float64()) / float64(calls))
	}
	return points
}

// countMaxima counts the hills that valleys part, on a line whose answers start at the number first.
func countMaxima(history *sampler.History, first, calls int, periodic bool) int {
	values := resample.At(history.LogLikes, history.AllowedAmong(first, first+calls))
	if len(values) == 0 {
		return 0
	}
	if lowest := slices.Index(values, slices.Min(values)); periodic {
		values = slices.Concat(values[lowest:], values[:lowest])
	}
	const rounding = 1e-9
	valley := max(min(modes.CalledValley, rippleShare*(slices.Max(values)-slices.Min(values))), rounding*math.Abs(values[0]))
	return len(modes.Hills(values, valley))
}
