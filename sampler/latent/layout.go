package latent

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/nestling/nestling/internal/resample"
	"github.com/nestling/nestling/internal/sparse"
	"github.com/nestling/nestling/sampler"
	"github.com/nestling/nestling/sampler/laplace"
)

// layout divides the axes into hyperparameters and latent ones, and says which of the latter interact.
type layout struct {
	Hyper []int
	// Latent are in the Pattern's order, as are all vectors of latent values.
	Latent  []int
	Pattern sparse.Pattern
	Links   []link
	Colors  []int
	// ColorCount is the differences of gradients that a Hessian takes.
	ColorCount int
}

// link is an interaction of two latent parameters, with its entry in the pattern.
type link struct{ Row, Column, Entry int }

// newLayout takes the neighbors of every axis.
func newLayout(neighbors [][]int, hyper []int) *layout {
	places, latent := slices.Repeat([]int{-1}, len(neighbors)), []int(nil)
	for j := range neighbors {
		if !slices.Contains(hyper, j) {
			places[j], latent = len(latent), append(latent, j)
		}
	}
	among := make([][]int, len(latent))
	for i, j := range latent {
		among[i] = slices.DeleteFunc(resample.At(places, neighbors[j]), func(place int) bool { return place < 0 })
	}
	p := sparse.NewPattern(among)
	l := &layout{Hyper: hyper, Latent: resample.At(latent, p.Order), Pattern: p, Colors: resample.At(sparse.Colors(among), p.Order)}
	l.ColorCount = slices.Max(l.Colors) + 1
	for c, v := range p.Order {
		for a := p.Starts[c]; a < p.Starts[c+1]; a++ {
			if _, linked := slices.BinarySearch(among[v], p.Order[p.Rows[a]]); linked {
				l.Links = append(l.Links, link{p.Rows[a], c, a})
			}
		}
	}
	return l
}

// stencilCalls is what a slope and a Hessian of the latent parameters take.
func (l *layout) stencilCalls(gradients bool) int {
	if gradients {
		return 1 + 2*l.ColorCount
	}
	return 1 + 2*(len(l.Latent)+len(l.Links))
}

// linked marks the latent parameters that interact with another.
func (l *layout) linked() []bool {
	marks := make([]bool, len(l.Latent))
	for _, k := range l.Links {
		marks[k.Row], marks[k.Column] = true, true
	}
	return marks
}

// leaves are those that no other is drawn from, so that each can be given any shape.
func (l *layout) leaves() []int {
	inner := make([]bool, len(l.Latent))
	for _, row := range l.Pattern.Rows {
		inner[row] = true
	}
	return slices.DeleteFunc(resample.Indices(0, len(inner)), func(i int) bool { return inner[i] })
}

// join gives the position with some hyperparameters and latent values.
func (l *layout) join(hyper, latent []float64) []float64 {
	position := make([]float64, len(hyper)+len(latent))
	for i, j := range l.Hyper {
		position[j] = hyper[i]
	}
	for i, j := range l.Latent {
		position[j] = latent[i]
	}
	return position
}

// hyperSpace is a history of the hyperparameters alone, with its coordinates.
func (l *layout) hyperSpace(history *sampler.History) laplace.Coordinates {
	return laplace.New(make([]sampler.Axis, len(l.Hyper)), history)
}

// resolved holds a latent value to where the unit cube can tell it from its neighbors.
func resolved(y float64) float64 { return min(max(y, -15), 6) }

// gaussian is a normal density of the latent parameters, as one vector that can be interpolated: the means, the logs of
// each one's width given the later ones, and the multipliers of the precision's factor.
type gaussian []float64

// round has one width for all, and no correlation.
func (l *layout) round(mean []float64, width float64) gaussian {
	return slices.Concat(mean, slices.Repeat([]float64{math.Log(width)}, len(mean)), make([]float64, len(l.Pattern.Rows)))
}

func (l *layout) mean(g gaussian) []float64        { return g[:len(l.Latent)] }
func (l *layout) logWidths(g gaussian) []float64   { return g[len(l.Latent) : 2*len(l.Latent)] }
func (l *layout) multipliers(g gaussian) []float64 { return g[2*len(l.Latent):] }

// logVolume is the integral of the Gaussian over its peak's height.
func (l *layout) logVolume(g gaussian) float64 {
	return floats.Sum(l.logWidths(g)) + float64(len(l.Latent))*laplace.LogPeriod
}

// scale multiplies each entry by a power of its width.
func (l *layout) scale(g gaussian, x []float64, power float64) []float64 {
	for i, logWidth := range l.logWidths(g) {
		x[i] *= math.Exp(power * logWidth)
	}
	return x
}

// offset is the way from the mean to where the whitened values are r.
func (l *layout) offset(g gaussian, r []float64) []float64 {
	x := l.scale(g, slices.Clone(r), 1)
	l.Pattern.SolveTransposed(l.multipliers(g), x)
	return x
}

// place is the latent values whose whitened ones are r.
func (l *layout) place(g gaussian, r []float64) []float64 {
	x := l.offset(g, r)
	floats.Add(x, l.mean(g))
	return x
}

// whiten undoes place.
func (l *layout) whiten(g gaussian, latent []float64) []float64 {
	r := floats.SubTo(make([]float64, len(latent)), latent, l.mean(g))
	l.Pattern.MulTransposed(l.multipliers(g), r)
	return l.scale(g, r, -1)
}

// whitenSlope turns a gradient by the latent values into one by the whitened ones.
func (l *layout) whitenSlope(g gaussian, slope []float64) []float64 {
	slope = slices.Clone(slope)
	l.Pattern.Solve(l.multipliers(g), slope)
	return l.scale(g, slope, 1)
}

// conditionalWidths are each parameter's while all the others are fixed.
func (l *layout) conditionalWidths(g gaussian) []float64 {
	widths, p := make([]float64, len(l.Latent)), &l.Pattern
	for c, logWidth := range l.logWidths(g) {
		precision := math.Exp(-2 * logWidth)
		for a := p.Starts[c]; a < p.Starts[c+1]; a++ {
			widths[p.Rows[a]] += precision * l.multipliers(g)[a] * l.multipliers(g)[a]
		}
		widths[c] = 1 / math.Sqrt(widths[c]+precision)
	}
	return widths
}

// signs are a fixed pattern of ±1. As whitened values, they and their opposites average
// a quadratic as the Gaussian does: exactly if it is diagonal, and else on the whole.
func (l *layout) signs(sign float64) []float64 {
	r, random := make([]float64, len(l.Latent)), sampler.NewRandom(0, 0)
	for i := range r {
		r[i] = sign * float64(2*random.Stream().IntN(2)-1)
	}
	return r
}

// divergence is about that of a Gaussian from the true one, in nats, while it is small.
func (l *layout) divergence(truth, guess gaussian) float64 {
	sum := math.Pow(floats.Distance(l.logWidths(truth), l.logWidths(guess), 2), 2) / 2
	for _, sign := range []float64{1, -1} {
		r := l.signs(sign)
		sum += math.Pow(floats.Distance(l.whiten(guess, l.place(truth, r)), r, 2), 2) / 4
	}
	return sum
}
