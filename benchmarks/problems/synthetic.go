package problems

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/nestling/nestling/internal/logspace"
)

var families = map[string]func(d int) Problem{
	"shells":     shells,
	"gauss":      func(d int) Problem { return gauss(d, 0) },
	"bent":       func(d int) Problem { return gauss(d, 0.2) },
	"rosenbrock": rosenbrock,
	"rastrigin":  rastrigin,
	"loggamma":   logGamma,
	"funnel":     funnel,
}

// eggbox is from Feroz, Hobson and Bridges (arXiv:0809.3437).
func eggbox() Problem {
	p := box(2, 0, 10*math.Pi)
	p.LogLike = func(theta []float64) float64 {
		base := 2 + math.Cos(theta[0]/2)*math.Cos(theta[1]/2)
		return base * base * base * base * base
	}
	p.LogEvidence = 235.8559
	p.Mean = []float64{5 * math.Pi, 5 * math.Pi}
	inside := []float64{0.5, 1, 1, 1, 1, 0.5} // The prior's edges cut modes in half.
	for i := range inside {
		for j := i % 2; j < len(inside); j += 2 {
			center := []float64{2 * math.Pi * float64(i), 2 * math.Pi * float64(j)}
			p.Modes = append(p.Modes, Mode{center, inside[i] * inside[j] / 12.5})
		}
	}
	return p
}

// shells is from the same paper.
func shells(d int) Problem {
	const offset, radius, width = 3.5, 2, 0.1
	p := box(d, -6, 6)
	p.LogLike = func(theta []float64) float64 {
		across := floats.Dot(theta[1:], theta[1:])
		shell := func(x float64) float64 { return LogNormal(math.Sqrt(x*x+across), radius, width) }
		return logspace.Add(shell(theta[0]-offset), shell(theta[0]+offset))
	}
	n := float64(d)
	moment := func(power float64) float64 {
		return integrate(0, 2*radius, func(r float64) float64 {
			return math.Pow(r, n-1+power) * math.Exp(LogNormal(r, radius, width))
		})
	}
	p.LogEvidence = math.Log(2*n*moment(0)) + logspace.UnitBall(d) - n*math.Log(12)
	variance := moment(2) / moment(0) / n
	p.Mean, p.SD = []float64{0, 0}, []float64{math.Sqrt(offset*offset + variance), math.Sqrt(variance)}
	p.Modes = []Mode{{[]float64{-offset}, 0.5}, {[]float64{offset}, 0.5}}
	return p
}

// gauss has widths from 1 to 0.1 and a correlation of 0.9 between neighbors.
// A bend curves every second parameter, which leaves the evidence as it is.
func gauss(d int, bend float64) Problem {
	const correlation = 0.9
	p := box(d, -10, 10)
	scales := make([]float64, d)
	innovation := math.Sqrt(1 - correlation*correlation)
	logNorm := -float64(d)/2*math.Log(2*math.Pi) - float64(d-1)*math.Log(innovation)
	for i := range scales {
		scales[i] = math.Pow(10, -float64(i)/float64(d-1))
		logNorm -= math.Log(scales[i])
	}
	p.LogLike = func(theta []float64) float64 {
		previous := theta[0]
		chiSquared := previous * previous
		for i := 1; i < d; i++ {
			z := theta[i] / scales[i]
			if i%2 == 1 {
				z += bend * (previous*previous - 1)
			}
			step := (z - correlation*previous) / innovation
			chiSquared += step * step
			previous = z
		}
		return logNorm - chiSquared/2
	}
	if bend == 0 {
		p.Gradient = func(dst, theta []float64) {
			previous := theta[0]
			dst[0] = -previous
			for i := 1; i < d; i++ {
				z := theta[i] / scales[i]
				dst[i] = (correlation*previous - z) / (1 - correlation*correlation)
				dst[i-1] -= correlation * dst[i]
				previous = z
			}
			floats.Div(dst, scales)
		}
	}
	p.LogEvidence = -float64(d) * math.Log(20)
	p.Mean = make([]float64, d)
	for i, scale := range scales {
		p.SD = append(p.SD, scale*math.Sqrt(1+2*bend*bend*float64(i%2)))
	}
	return p
}

func rosenbrock(d int) Problem {
	p := box(d, -5, 5)
	term := func(x, next float64) float64 { return -100*(next-x*x)*(next-x*x) - (1-x)*(1-x) }
	p.LogLike = func(theta []float64) float64 {
		sum := 0.0
		for i, x := range theta[:d-1] {
			sum += term(x, theta[i+1])
		}
		return sum
	}
	p.Gradient = func(dst, theta []float64) {
		dst[0] = 0
		for i, x := range theta[:d-1] {
			dst[i+1] = -200 * (theta[i+1] - x*x)
			dst[i] += 2*(1-x) - 2*x*dst[i+1]
		}
	}
	// Each term ties only two neighbors, so the parameters can be integrated out in turn.
	const steps, step = 1000, 0.01
	marginal := slices.Repeat([]float64{1.0 / steps}, steps)
	for range d - 1 {
		next := make([]float64, steps)
		for i, mass := range marginal {
			x := -5 + (float64(i)+0.5)*step
			for k := max(int((x*x+4.4)/step), 0); k < min(int((x*x+5.6)/step), steps); k++ {
				next[k] += mass * math.Exp(term(x, -5+(float64(k)+0.5)*step)) / steps
			}
		}
		sum := floats.Sum(next)
		p.LogEvidence, marginal = p.LogEvidence+math.Log(sum), floats.ScaleTo(next, 1/sum, next)
	}
	if d == 2 {
		p.setFirstMoments(func(x float64) float64 { return math.Exp(-(1-x)*(1-x)) * math.Erfc(10*(x*x-5)) })
	}
	return p
}

func rastrigin(d int) Problem {
	p := box(d, -5.12, 5.12)
	p.LogLike = func(theta []float64) float64 {
		sum := 0.0
		for _, x := range theta {
			sum -= 10 + x*x - 10*math.Cos(2*math.Pi*x)
		}
		return sum
	}
	p.Gradient = func(dst, theta []float64) {
		for i, x := range theta {
			dst[i] = -2*x - 20*math.Pi*math.Sin(2*math.Pi*x)
		}
	}
	marginal := func(x float64) float64 { return math.Exp(p.LogLike([]float64{x})) }
	mass := p.setFirstMoments(marginal)
	p.LogEvidence = float64(d) * math.Log(mass/10.24)
	if d == 2 {
		share := func(x float64) float64 { return integrate(x-0.5, x+0.5, marginal) / mass }
		for _, x := range []float64{-1, 0, 1} {
			for _, y := range []float64{-1, 0, 1} {
				p.Modes = append(p.Modes, Mode{[]float64{x, y}, share(x) * share(y)})
			}
		}
	}
	return p
}

// logGamma is a product of skewed and normal densities, with four modes.
func logGamma(d int) Problem {
	const scale, low, high = 1.0 / 30, 1.0 / 3, 2.0 / 3
	skewed := func(x, location float64) float64 {
		z := (x - location) / scale
		return z - math.Exp(z) - math.Log(scale)
	}
	first := func(x float64) float64 { return logspace.Add(skewed(x, low), skewed(x, high)) - math.Ln2 }
	p := box(d, 0, 1)
	p.LogLike = func(theta []float64) float64 {
		sum := first(theta[0]) + logspace.Add(LogNormal(theta[1], low, scale), LogNormal(theta[1], high, scale)) - math.Ln2
		for i := 2; i < d; i++ {
			if 2*i < d+2 {
				sum += skewed(theta[i], high)
			} else {
				sum += LogNormal(theta[i], high, scale)
			}
		}
		return sum
	}
	p.setFirstMoments(func(x float64) float64 { return math.Exp(first(x)) })
	p.Modes = []Mode{{[]float64{low, low}, 0.25}, {[]float64{low, high}, 0.25},
		{[]float64{high, low}, 0.25}, {[]float64{high, high}, 0.25}}
	return p
}

// funnel is Neal's: the first parameter is the log-variance of the others.
func funnel(d int) Problem {
	p := box(d, -10, 10)
	others := float64(d - 1)
	p.LogLike = func(theta []float64) float64 {
		return LogNormal(theta[0], 0, 1) -
			(floats.Dot(theta[1:], theta[1:])*math.Exp(-theta[0])+others*(theta[0]+math.Log(2*math.Pi)))/2
	}
	mass := p.setFirstMoments(func(x float64) float64 {
		return math.Exp(LogNormal(x, 0, 1)) * math.Pow(math.Erf(10/math.Sqrt(2*math.Exp(x))), others)
	})
	p.LogEvidence = math.Log(mass) - float64(d)*math.Log(20)
	return p
}

// setFirstMoments sets the first parameter's mean and sd from its marginal,
// and returns the marginal's integral.
func (p *Problem) setFirstMoments(marginal func(float64) float64) float64 {
	moment := func(power float64) float64 {
		return integrate(p.Min[0], p.Max[0], func(x float64) float64 { return math.Pow(x, power) * marginal(x) })
	}
	mass := moment(0)
	mean := moment(1) / mass
	p.Mean, p.SD = []float64{mean}, []float64{math.Sqrt(moment(2)/mass - mean*mean)}
	return mass
}
