package problems

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/nestling/nestling/internal/geometry"
	"github.com/nestling/nestling/internal/linalg"
	"github.com/nestling/nestling/internal/logspace"
	"github.com/nestling/nestling/sampler"
)

// HierarchicalKinds are the generators of models in which two hyperparameters govern many effects.
var HierarchicalKinds = []string{"groups", "effects", "series"}

var hierarchies = map[string]func(generator, int) hierarchy{"groups": generator.groups, "effects": generator.effects, "series": generator.series}

// hierarchy is a model whose hyperparameters are given by their places in their priors, from 0 to 1.
type hierarchy struct {
	about string
	// population gives an effect's prior: a normal whose mean may lean on the effect before it.
	population func(hyper [2]float64) func(i int) (mean, lean, sd float64)
	// logLike adds its slopes by the effects to dst.
	logLike func(dst, effects []float64) float64
	// logMarginal has the effects integrated out.
	logMarginal func(hyper [2]float64) float64
}

// effectRange bounds the effects of a centered model, far beyond their posterior.
const effectRange = 30

// Hierarchy is a numbered member of a kind, with so many effects, or if that is zero, 30 to 200. The hyperparameters come first.
// Odd members are centered: the effects are parameters, and their prior is hidden in the likelihood.
func Hierarchy(kind string, number, n int) Problem {
	g := generator{rand.New(rand.NewPCG(uint64(number), uint64(100+slices.Index(HierarchicalKinds, kind))))}
	if drawn := int(g.logBetween(30, 200)); n == 0 {
		n = drawn
	}
	h, centered := hierarchies[kind](g, n), number%2 == 1
	p := box(2+n, 0, 1)
	p.About = fmt.Sprintf("%d effects, centered %t, %s", n, centered, h.about)
	p.kinds = slices.Repeat([]sampler.Axis{{OpenBelow: !centered, OpenAbove: !centered}}, 2+n)
	p.kinds[0], p.kinds[1] = sampler.Axis{}, sampler.Axis{OpenAbove: true}
	evaluate := h.nonCentered
	if centered {
		evaluate = h.centered
	}
	p.LogLike = func(u []float64) float64 { return evaluate(make([]float64, n), [2]float64(u), u[2:]) }
	p.Gradient = func(dst, u []float64) {
		for j := range 2 {
			above, below, step := [2]float64(u), [2]float64(u), 1e-6*min(u[j], 1-u[j])
			above[j], below[j] = u[j]+step, u[j]-step
			dst[j] = (evaluate(dst[2:], above, u[2:]) - evaluate(dst[2:], below, u[2:])) / (above[j] - below[j])
		}
		clear(dst[2:])
		evaluate(dst[2:], [2]float64(u), u[2:])
	}
	p.LogEvidence, p.Mean, p.SD = integrateSquare(h.logMarginal)
	return p
}

func (h hierarchy) centered(slopes []float64, hyper [2]float64, u []float64) float64 {
	effects, population := make([]float64, len(u)), h.population(hyper)
	for i := range u {
		effects[i] = effectRange * (2*u[i] - 1)
	}
	sum := h.logLike(slopes, effects)
	for i, effect := range effects {
		mean, lean, sd := population(i)
		before := max(i-1, 0)
		mean += lean * effects[before]
		sum += LogNormal(effect, mean, sd) + math.Log(2*effectRange)
		slopes[i] -= (effect - mean) / (sd * sd)
		slopes[before] += lean * (effect - mean) / (sd * sd)
	}
	for i := range slopes {
		slopes[i] *= 2 * effectRange
	}
	return sum
}

func (h hierarchy) nonCentered(slopes []float64, hyper [2]float64, u []float64) float64 {
	effects, z, population := make([]float64, len(u)), make([]float64, len(u)), h.population(hyper)
	for i := range u {
		mean, lean, sd := population(i)
		z[i] = geometry.Probit(u[i])
		effects[i] = mean + lean*effects[max(i-1, 0)] + sd*z[i]
	}
	sum := h.logLike(slopes, effects)
	for i := len(u) - 1; i >= 0; i-- {
		_, lean, sd := population(i)
		slopes[max(i-1, 0)] += lean * slopes[i]
		slopes[i] *= sd * math.Sqrt(2*math.Pi) * math.Exp(z[i]*z[i]/2)
	}
	return sum
}

// halfNormal is the scale at a place in its prior.
func halfNormal(u float64) float64 {
	if u < 1e-4 { // A half of it would be lost beside 1/2.
		return u * math.Sqrt(math.Pi/2)
	}
	return -geometry.Probit((1 - u) / 2)
}

// integrateSquare closes in on the one peak of a function on the unit square, in normal coordinates.
func integrateSquare(logf func([2]float64) float64) (logIntegral float64, mean, sd []float64) {
	low, high := [2]float64{-6, -6}, [2]float64{6, 6}
	for steps, last := 16, false; ; {
		var places [][2]float64
		var logs []float64
		cell := [2]float64{(high[0] - low[0]) / float64(steps), (high[1] - low[1]) / float64(steps)}
		for i := range steps * steps {
			y := [2]float64{low[0] + (float64(i/steps)+0.5)*cell[0], low[1] + (float64(i%steps)+0.5)*cell[1]}
			u := [2]float64{geometry.InverseProbit(y[0]), geometry.InverseProbit(y[1])}
			places, logs = append(places, y), append(logs, logf(u)+LogNormal(y[0], 0, 1)+LogNormal(y[1], 0, 1)+math.Log(cell[0]*cell[1]))
		}
		if logIntegral = logspace.Sum(logs); last {
			mean, sd = make([]float64, 2), make([]float64, 2)
			for j := range 2 {
				for i, y := range places {
					u, weight := geometry.InverseProbit(y[j]), math.Exp(logs[i]-logIntegral)
					mean[j], sd[j] = mean[j]+weight*u, sd[j]+weight*u*u
				}
				sd[j] = math.Sqrt(sd[j] - mean[j]*mean[j])
			}
			return logIntegral, mean, sd
		}
		before := [2][2]float64{low, high}
		low, high, last = high, low, true
		for j := range 2 {
			for i, y := range places {
				if logs[i] > logIntegral-14 {
					low[j], high[j] = max(min(low[j], y[j]-2*cell[j]), -6), min(max(high[j], y[j]+2*cell[j]), 6)
				}
			}
			last = last && high[j]-low[j] > 0.7*cell[j]*float64(steps) && low[j] > before[0][j]-cell[j] && high[j] < before[1][j]+cell[j]
		}
		if last {
			steps = 40
		}
	}
}

// groups has independent effects about a common mean, each measured by normal, Poisson, binomial or Student data.
func (g generator) groups(n int) hierarchy {
	family, strength, spread, center := g.IntN(4), g.logBetween(0.5, 50), g.logBetween(0.05, 1.2), g.between(-1, 1)
	sizes, data := make([]float64, n), make([]float64, n)
	for i := range data {
		effect := center + spread*g.NormFloat64()
		sizes[i] = math.Ceil(strength * g.logBetween(0.3, 3))
		data[i] = []float64{
			effect + g.NormFloat64()/math.Sqrt(sizes[i]),
			distuv.Poisson{Lambda: sizes[i] * math.Exp(effect), Src: g}.Rand(),
			distuv.Binomial{N: sizes[i], P: 1 / (1 + math.Exp(-effect)), Src: g}.Rand(),
			effect + distuv.StudentsT{Sigma: 1, Nu: 5, Src: g}.Rand()/math.Sqrt(sizes[i]),
		}[family]
	}
	term := func(i int, effect float64) (logLike, slope float64) {
		switch size, miss := sizes[i], data[i]-effect; family {
		case 0:
			return -size * miss * miss / 2, size * miss
		case 1:
			rate := size * math.Exp(effect)
			return data[i]*effect - rate, data[i] - rate
		case 2:
			return data[i]*effect - size*logspace.Add(0, effect), data[i] - size/(1+math.Exp(-effect))
		default:
			return -3 * math.Log1p(size*miss*miss/5), 6 * size * miss / (5 + size*miss*miss)
		}
	}
	population := func(hyper [2]float64) func(int) (mean, lean, sd float64) {
		mean, sd := 10*hyper[0]-5, halfNormal(hyper[1])
		return func(int) (float64, float64, float64) { return mean, 0, sd }
	}
	return hierarchy{
		about:      fmt.Sprintf("%s data of weight %.2g, spread %.2g", []string{"normal", "Poisson", "binomial", "Student"}[family], strength, spread),
		population: population,
		logLike: func(dst, effects []float64) (sum float64) {
			for i, effect := range effects {
				logLike, slope := term(i, effect)
				sum, dst[i] = sum+logLike, dst[i]+slope
			}
			return sum
		},
		logMarginal: func(hyper [2]float64) (sum float64) {
			mean, _, sd := population(hyper)(0)
			var logs []float64
			for i, size := range sizes {
				if family == 0 {
					sum += LogNormal(data[i], mean, math.Sqrt(sd*sd+1/size)) + math.Log(2*math.Pi/size)/2
					continue
				}
				step := min(max(0.6/sd/math.Sqrt(max(size, data[i])), 0.03), 0.6)
				logs = logs[:0]
				for z := -7.0; z < 7; z += step {
					logLike, _ := term(i, mean+sd*z)
					logs = append(logs, logLike-z*z/2)
				}
				sum += logspace.Sum(logs) + math.Log(step/math.Sqrt(2*math.Pi))
			}
			return sum
		},
	}
}

// effects is a linear model with two classes of effect, each with its own scale: an intercept and a slope for each group,
// groups within larger ones, two crossed factors, or the coefficients of a dense regression.
func (g generator) effects(n int) hierarchy {
	design, noise := g.IntN(4), g.logBetween(0.2, 2)
	first := []int{n / 2, n / 8, n / 4, n / 2}[design] // The effects of the first class.
	truth, scales := make([]float64, n), [2]float64{g.between(0.2, 1.5), g.between(0.2, 1.5)}
	for i := range truth {
		truth[i] = scales[min(i/first, 1)] * g.NormFloat64()
	}
	// The likelihood is a parabola in the effects, with this curvature and this slope at zero.
	curvature, pull := make([]float64, n*n), make([]float64, n)
	for range 3 * n {
		row, own := make([]float64, n), g.IntN(n-first)
		switch design {
		case 0:
			row[own%first], row[first+own] = 1, g.NormFloat64()
		case 1:
			row[own%first], row[first+own] = 1, 1
		case 2:
			row[g.IntN(first)], row[first+own] = 1, 1
		default:
			for i := range row {
				row[i] = g.NormFloat64() / math.Sqrt(float64(n))
			}
		}
		linalg.AddScaled(pull, (linalg.Dot(row, truth)+noise*g.NormFloat64())/(noise*noise), row)
		for i, x := range row {
			linalg.AddScaled(curvature[i*n:(i+1)*n], x/(noise*noise), row)
		}
	}
	population := func(hyper [2]float64) func(int) (mean, lean, sd float64) {
		sds := [2]float64{3 * hyper[0], halfNormal(hyper[1])}
		return func(i int) (float64, float64, float64) { return 0, 0, sds[min(i/first, 1)] }
	}
	return hierarchy{
		about:      fmt.Sprintf("%s, noise %.2g", []string{"slopes", "nested", "crossed", "dense"}[design], noise),
		population: population,
		logLike: func(dst, effects []float64) (sum float64) {
			for i, effect := range effects {
				push := linalg.Dot(effects, curvature[i*n:])
				sum, dst[i] = sum+effect*(pull[i]-push/2), dst[i]+pull[i]-push
			}
			return sum
		},
		logMarginal: func(hyper [2]float64) float64 {
			precision, scaled, prior := linalg.NewMatrix(n, n), make([]float64, n), population(hyper)
			for i := range n {
				_, _, sd := prior(i)
				for j := range i + 1 {
					_, _, other := prior(j)
					precision.Row(i)[j] = sd * other * curvature[i*n+j]
				}
				precision.Row(i)[i], scaled[i] = precision.Row(i)[i]+1, sd*pull[i]
			}
			linalg.Factorize(precision)
			linalg.SolveLowerVector(precision, scaled)
			return linalg.Dot(scaled, scaled)/2 - linalg.LogDiagonal(precision.Data, n)
		},
	}
}

// series is an autoregression of first order, seen through noise.
func (g generator) series(n int) hierarchy {
	lean, spread, noise, data := g.between(0.3, 0.97), g.between(0.2, 1), g.logBetween(0.1, 1.5), make([]float64, n)
	for i, state := 0, 0.0; i < n; i++ {
		state = lean*state + spread*g.NormFloat64()
		data[i] = state + noise*g.NormFloat64()
	}
	return hierarchy{
		about: fmt.Sprintf("memory %.2g, spread %.2g, noise %.2g", lean, spread, noise),
		population: func(hyper [2]float64) func(int) (mean, lean, sd float64) {
			sd := halfNormal(hyper[1])
			return func(i int) (float64, float64, float64) { return 0, float64(min(i, 1)) * (2*hyper[0] - 1), sd }
		},
		logLike: func(dst, effects []float64) (sum float64) {
			for i, effect := range effects {
				sum, dst[i] = sum+LogNormal(data[i], effect, noise), dst[i]+(data[i]-effect)/(noise*noise)
			}
			return sum
		},
		logMarginal: func(hyper [2]float64) (sum float64) { // By Kalman's filter.
			lean, sd, mean, variance := 2*hyper[0]-1, halfNormal(hyper[1]), 0.0, 0.0
			for _, y := range data {
				mean, variance = lean*mean, lean*lean*variance+sd*sd
				sum += LogNormal(y, mean, math.Sqrt(variance+noise*noise))
				gain := variance / (variance + noise*noise)
				mean, variance = mean+gain*(y-mean), (1-gain)*variance
			}
			return sum
		},
	}
}
