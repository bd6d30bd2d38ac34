package problems

import (
	"math"
	"math/bits"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/nestling/nestling/internal/logspace"
	"github.com/nestling/nestling/sampler"
)

// Kinds are the generators of posteriors whose mass lies far from their maximum, or has copies.
var Kinds = []string{"winding", "ring", "neck", "tail", "swap"}

// A core is the part of a generated likelihood that gives it its kind. It integrates to one over its unit cube.
type core struct {
	periodic []bool // One for each of its axes.
	logLike  func(u []float64) float64
}

var cores = map[string]func(generator, int) core{
	"winding": generator.winding, "ring": generator.ring, "neck": generator.neck, "tail": generator.tail, "swap": generator.swap,
}

type generator struct{ *rand.Rand }

func (g generator) between(low, high float64) float64 { return low + (high-low)*g.Float64() }

func (g generator) logBetween(low, high float64) float64 {
	return math.Exp(g.between(math.Log(low), math.Log(high)))
}

// generate is a numbered member of a kind, in 2 to 20 dimensions. The axes that its core leaves
// over hold a correlated Gaussian, so the evidence is one.
func generate(kind string, number int) Problem {
	g := generator{rand.New(rand.NewPCG(uint64(number), uint64(1+slices.Index(Kinds, kind))))}
	d := int(g.logBetween(2, 21))
	c := cores[kind](g, d)
	own := len(c.periodic)
	rest := lump{center: make([]float64, d-own), whiten: rotation(d-own, g.Rand), bends: make([]float64, d-own)}
	rest.logHeight = -rest.logVolume()
	for j, axis := range rest.whiten {
		width := g.logBetween(0.003, 0.04)
		rest.center[j], rest.logHeight = g.between(0.3, 0.7), rest.logHeight-math.Log(width)
		for i := range axis {
			axis[i] /= width
		}
	}
	p, first := box(d, 0, 1), g.IntN(d-own+1)
	p.kinds = make([]sampler.Axis, d)
	for j, periodic := range c.periodic {
		p.kinds[first+j].Periodic = periodic
	}
	p.LogLike = func(u []float64) float64 {
		return c.logLike(u[first:first+own]) + rest.logDensity(slices.Concat(u[:first], u[first+own:]))
	}
	return p
}

// vonMises is the log-density of a phase, in turns.
func vonMises(concentration float64) func(turns float64) float64 {
	shape := func(turns float64) float64 { return concentration * (math.Cos(2*math.Pi*turns) - 1) }
	logArea := math.Log(integrate(0, 1, func(turns float64) float64 { return math.Exp(shape(turns)) }))
	return func(turns float64) float64 { return shape(turns) - logArea }
}

// winding has a phase that turns with up to three other parameters, in every second member at a changing rate.
func (g generator) winding(d int) core {
	drivers := 1 + g.IntN(min(d-1, 3))
	var centers, widths, rates []float64
	for range drivers {
		centers, widths, rates = append(centers, g.between(0.3, 0.7)), append(widths, g.logBetween(0.003, 0.04)), append(rates, g.logBetween(0.1, 2))
	}
	phase, start, chirp := vonMises(g.logBetween(5, 500)), g.Float64(), float64(g.IntN(2))*g.between(0, 0.05)
	return core{append(make([]bool, drivers), true), func(u []float64) (sum float64) {
		turns := u[drivers] + start
		for j, rate := range rates {
			z := (u[j] - centers[j]) / widths[j]
			sum, turns = sum+LogNormal(u[j], centers[j], widths[j]), turns+rate*z*(1+chirp*z)
		}
		return sum + phase(turns)
	}}
}

// ring is a circle of uneven height in a plane, or two angles of which the data fix only the sum,
// beside an amplitude that is near zero, as for a nearly circular orbit.
func (g generator) ring(d int) core {
	start := g.Float64()
	if d < 3 || g.IntN(2) == 0 {
		radius, along := g.between(0.1, 0.25), vonMises(g.between(0, 3))
		width := radius * g.logBetween(0.01, 0.12)
		return core{make([]bool, 2), func(u []float64) float64 {
			r := math.Hypot(u[0]-0.5, u[1]-0.5)
			return LogNormal(r, radius, width) + along(math.Atan2(u[1]-0.5, u[0]-0.5)/(2*math.Pi)+start) - math.Log(2*math.Pi*radius)
		}}
	}
	width, sum := g.logBetween(0.01, 0.1), vonMises(g.logBetween(5, 500))
	best := width * g.between(0, 3)
	polar := func(amplitude, turns float64) float64 {
		return -(amplitude*amplitude + best*best - 2*amplitude*best*math.Cos(2*math.Pi*turns)) / (2 * width * width)
	}
	const angles = 64
	area := 0.0
	for i := range angles {
		area += integrate(0, 1, func(amplitude float64) float64 { return math.Exp(polar(amplitude, float64(i)/angles)) }) / angles
	}
	return core{[]bool{false, true, true}, func(u []float64) float64 { return polar(u[0], u[1]+start) + sum(u[1]+u[2]) - math.Log(area) }}
}

// neck is a centered hierarchy: up to ten effects scatter about a mean by a width that may be zero.
func (g generator) neck(d int) core {
	const noise = 0.02 // About that of an effect's datum.
	free := min(d-2, 1)
	effects, widest, scatter := 1+g.IntN(min(d-1-free, 10)), noise*g.between(1, 3), noise*g.between(0, 1.5)
	var data, sds []float64
	for range effects {
		sd := noise * g.between(0.6, 1.5)
		data, sds = append(data, 0.5+math.Hypot(sd, scatter)*g.NormFloat64()), append(sds, sd)
	}
	area := integrate(0, 1, func(u float64) float64 {
		var logHeight, precision, pull float64
		for j, y := range data {
			sd := math.Hypot(sds[j], widest*u)
			logHeight, precision, pull = logHeight+LogNormal(y, 0.5, sd), precision+1/(sd*sd), pull+(y-0.5)/(sd*sd)
		}
		if free == 1 {
			logHeight += pull*pull/(2*precision) + math.Log(2*math.Pi/precision)/2
		}
		return math.Exp(logHeight)
	})
	return core{make([]bool, effects+1+free), func(u []float64) float64 {
		mean, sum := 0.5, -math.Log(area)
		if free == 1 {
			mean = u[effects+1]
		}
		for j, y := range data {
			sum += LogNormal(y, u[j], sds[j]) + LogNormal(u[j], mean, widest*u[effects])
		}
		return sum
	}}
}

// tail has up to three parameters with Student's tails, and a further one that follows the first along a curve.
func (g generator) tail(d int) core {
	laws, logArea := make([]distuv.StudentsT, 1+g.IntN(min(d-1, 3))), 0.0
	for j := range laws {
		laws[j] = distuv.StudentsT{Mu: g.between(0.2, 0.8), Sigma: g.logBetween(0.001, 0.02), Nu: g.between(1, 4)}
		logArea += math.Log(laws[j].CDF(1) - laws[j].CDF(0))
	}
	width, reach := g.logBetween(0.002, 0.02), g.between(0, 0.3)
	return core{make([]bool, len(laws)+1), func(u []float64) float64 {
		bend := math.Asinh((u[0]-laws[0].Mu)/laws[0].Sigma/3) / math.Asinh(1/laws[0].Sigma/3)
		sum := LogNormal(u[len(laws)], 0.5+reach*bend, width) - logArea
		for j, law := range laws {
			sum += law.LogProb(u[j])
		}
		return sum
	}}
}

// swap has two to six components of up to three parameters, which fit as many sources in any order.
// Their parameters are listed component by component, or kind by kind. Some sources overlap.
func (g generator) swap(d int) core {
	count := 2 + g.IntN(min(d, 6)-1)
	size := 1 + g.IntN(min(d/count, 3))
	componentStride, kindStride := size, 1
	if g.IntN(2) == 0 {
		componentStride, kindStride = 1, count
	}
	centers, widths := make([]float64, count*size), make([]float64, count*size)
	for i := range centers {
		centers[i], widths[i] = g.between(0.2, 0.8), g.logBetween(0.005, 0.03)
	}
	logOrders, _ := math.Lgamma(float64(count + 1))
	return core{make([]bool, count*size), func(u []float64) float64 {
		fits := make([]float64, count*count)
		for i := range fits {
			for k := range size {
				source := i%count*size + k
				fits[i] += LogNormal(u[i/count*componentStride+k*kindStride], centers[source], widths[source])
			}
		}
		// The sum over all orders, built up over the sets of sources that the first components have taken.
		sums := slices.Repeat([]float64{logspace.Zero}, 1<<count)
		sums[0] = 0
		for taken, sum := range sums {
			for source := range count {
				if more := taken | 1<<source; more != taken {
					sums[more] = logspace.Add(sums[more], sum+fits[bits.OnesCount(uint(taken))*count+source])
				}
			}
		}
		return sums[len(sums)-1] - logOrders
	}}
}
