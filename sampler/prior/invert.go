package prior

import (
	"math"

	"gonum.org/v1/gonum/mathext"
	"gonum.org/v1/gonum/stat/distuv"
)

// solve finds the x between tiny and upper at which an increasing function is
// zero. The function also returns its derivative with respect to ln x.
//
// Callers compare logarithms of tail masses, which keeps the relative accuracy
// of a far tail and makes the function nearly straight, so that Newton's method
// needs few steps.
func solve(x, upper float64, f func(x float64) (value, slope float64)) float64 {
	lower := tiny
	x = min(max(x, lower), upper)
	for step := 0; ; step++ {
		value, slope := f(x)
		if value < 0 {
			lower = x
		} else {
			upper = x
		}
		next := x * math.Exp(-value/slope)
		if math.Abs(value) < 1e-8 && math.Abs(next-x) <= 1e-9*x {
			return min(max(next, lower), upper)
		}
		if !(next > lower && next < upper) || step > 30 {
			// Halving the bit patterns ends within 64 steps at any magnitude.
			next = math.Float64frombits((math.Float64bits(lower) + math.Float64bits(upper)) / 2)
			if next == lower {
				return upper
			}
		}
		x = next
	}
}

// logPower is ln(x^exponent), with 0^0 = 1.
func logPower(x, exponent float64) float64 {
	if exponent == 0 {
		return 0
	}
	return exponent * math.Log(x)
}

// gamma inverts its own distribution function, because mathext.GammaIncRegInv
// returns NaN or zero in the lower tail.
type gamma struct{ a, logNorm float64 }

func newGamma(a float64) gamma {
	logNorm, _ := math.Lgamma(a)
	return gamma{a, logNorm}
}

func (g gamma) logDensity(z float64) float64 { return logPower(max(z, tiny), g.a-1) - z - g.logNorm }

func (g gamma) quantile(u float64) float64 { return g.between(u, 1-u) }

// between finds the z that has the given masses below and above it.
func (g gamma) between(below, above float64) float64 {
	// The guess is the series' first term, or Wilson and Hilferty's cube.
	root := 1 - 1/(9*g.a) + normalScore(below, above)/(3*math.Sqrt(g.a))
	guess := max(math.Exp((math.Log(below*g.a)+g.logNorm)/g.a), g.a*root*root*root)
	tail, target, sign := mathext.GammaIncReg, math.Log(below), 1.0
	if below > 0.5 {
		tail, target, sign = mathext.GammaIncRegComp, math.Log(above), -1
	}
	return solve(guess, 2*g.a+max(200, -4*math.Log(above)), func(z float64) (float64, float64) {
		logTail := math.Log(tail(g.a, z))
		return sign * (logTail - target), math.Exp(g.a*math.Log(z) - z - g.logNorm - logTail)
	})
}

func normalScore(below, above float64) float64 {
	return math.Copysign(mathext.NormalQuantile(min(below, above)), below-above)
}

type inverseGamma struct{ reciprocal gamma }

func (g inverseGamma) standard() distuv.InverseGamma {
	return distuv.InverseGamma{Alpha: g.reciprocal.a, Beta: 1}
}

func (g inverseGamma) quantile(u float64) float64 { return 1 / g.reciprocal.between(1-u, u) }
func (g inverseGamma) cdf(z float64) float64      { return g.standard().CDF(max(z, tiny)) }
func (g inverseGamma) logDensity(z float64) float64 {
	return g.standard().LogProb(min(z, math.MaxFloat64))
}

// student is Student's t, for which z²/(df+z²) has a beta distribution. The quantile and
// distribution function of distuv.StudentsT lose their digits near the median.
type student struct{ ratio beta }

// farthestStudent has a finite square.
const farthestStudent = 1e150

func (s student) standard() distuv.StudentsT { return distuv.StudentsT{Sigma: 1, Nu: 2 * s.ratio.b} }

func (s student) logDensity(z float64) float64 {
	return s.standard().LogProb(min(math.Abs(z), farthestStudent))
}

func (s student) quantile(u float64) float64 {
	if u == 0.5 {
		return 0
	}
	ratio, rest := s.ratio.split(math.Abs(2*u-1), 2*min(u, 1-u))
	return math.Copysign(min(math.Sqrt(2*s.ratio.b*ratio/rest), farthestStudent), u-0.5)
}

func (s student) cdf(z float64) float64 {
	if df := 2 * s.ratio.b; z*z < min(df, 1) {
		return 0.5 + math.Copysign(s.ratio.cdf(z*z/(df+z*z)), z)/2
	}
	return s.standard().CDF(z)
}

type beta struct{ a, b, logNorm, massBelowHalf, massAboveHalf float64 }

func newBeta(a, b float64) beta {
	return beta{a, b, mathext.Lbeta(a, b), mathext.RegIncBeta(a, b, 0.5), mathext.RegIncBeta(b, a, 0.5)}
}

func (d beta) logDensity(z float64) float64 {
	// Shifting and scaling may have rounded an inner point onto an end.
	return logPower(max(z, tiny), d.a-1) + logPower(max(1-z, 0x1p-54), d.b-1) - d.logNorm
}

func (d beta) quantile(u float64) float64 {
	z, _ := d.split(u, 1-u)
	return z
}

// split finds the z that has the given masses below and above it, and 1-z.
func (d beta) split(below, above float64) (z, rest float64) {
	if (below <= 0.5 && below <= d.massBelowHalf) || (below > 0.5 && above >= d.massAboveHalf) {
		z = d.fromNearerEnd(d.a, d.b, below, above)
		return z, 1 - z
	}
	rest = d.fromNearerEnd(d.b, d.a, above, below)
	return 1 - rest, rest
}

// fromNearerEnd finds the z of at most one half that has the given masses below
// and above it.
func (d beta) fromNearerEnd(a, b, below, above float64) float64 {
	mean := a / (a + b)
	guess := math.Exp((math.Log(below*a) + d.logNorm) / a)
	if a > 1 {
		guess = max(guess, mean+normalScore(below, above)*math.Sqrt(mean*(1-mean)/(a+b+1)))
	}
	return solve(guess, 0.5, func(z float64) (float64, float64) {
		var tail float64
		switch {
		case below <= above:
			tail = mathext.RegIncBeta(a, b, z)
		case z < above: // Forming 1-z would lose more digits than this difference.
			tail = 1 - mathext.RegIncBeta(a, b, z)
		default:
			tail = mathext.RegIncBeta(b, a, 1-z)
		}
		logTail := math.Log(max(tail, 0))
		slope := math.Exp(a*math.Log(z) + (b-1)*math.Log1p(-z) - d.logNorm - logTail)
		if below <= above {
			return logTail - math.Log(below), slope
		}
		return math.Log(above) - logTail, slope
	})
}
