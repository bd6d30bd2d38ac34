package prior

import (
	"math"

	"gonum.org/v1/gonum/mathext"
	"gonum.org/v1/gonum/stat/distuv"
)

// solve finds the x between tiny and upper at which an increasing function is
// zero. The function also returns its slope with respect to ln x, and that of ln slope.
//
// Callers compare logarithms of tail masses, which keeps the relative accuracy
// of a far tail and makes the function nearly straight, so that Halley's method
// needs few steps.
func solve(x, upper float64, f func(x float64) (value, slope, bend float64)) float64 {
	lower := tiny
	x = min(max(x, lower), upper)
	for step := 0; ; step++ {
		value, slope, bend := f(x)
		if value < 0 {
			lower = x
		} else {
			upper = x
		}
		move := -value / slope
		correction := move * bend / 2
		if math.Abs(correction) < 0.5 { // Farther out, Newton's step is the safer.
			move /= 1 + correction
		}
		next := x * math.Exp(move)
		if max(math.Abs(value), math.Abs(move), math.Abs(correction)) < 5e-6 { // What is left is of the order of its cube.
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

// inverted is a shape whose quantile takes a search, and so costs several times what a tail does.
type inverted interface {
	// tail is the distribution function at z, which is about u, with another value for
	// one argument. A constant is taken off it, so that it keeps its digits.
	tail(argument string, value, z, u float64) float64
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
	return solve(guess, 2*g.a+max(200, -4*math.Log(above)), func(z float64) (value, slope, bend float64) {
		logTail := math.Log(tail(g.a, z))
		slope = math.Exp(g.a*math.Log(z) - z - g.logNorm - logTail)
		return sign * (logTail - target), slope, g.a - z - sign*slope
	})
}

func (gamma) tail(_ string, a, z, u float64) float64 {
	if u > 0.5 {
		return -mathext.GammaIncRegComp(a, z)
	}
	return mathext.GammaIncReg(a, z)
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

func (g inverseGamma) tail(argument string, a, z, u float64) float64 {
	return -g.reciprocal.tail(argument, a, 1/z, 1-u)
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

func (student) tail(_ string, df, z, _ float64) float64 {
	if z*z < min(df, 1) {
		return math.Copysign(mathext.RegIncBeta(0.5, df/2, z*z/(df+z*z)), z) / 2
	}
	return math.Copysign(mathext.RegIncBeta(df/2, 0.5, df/(df+z*z)), -z) / 2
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
	target, sign := math.Log(min(below, above)), math.Copysign(1, above-below)
	return solve(guess, 0.5, func(z float64) (value, slope, bend float64) {
		logTail := math.Log(betaTail(a, b, z, below, above))
		slope = math.Exp(a*math.Log(z) + (b-1)*math.Log1p(-z) - d.logNorm - logTail)
		return sign * (logTail - target), slope, a - (b-1)*z/(1-z) - sign*slope
	})
}

// betaTail is the mass on the lighter side of z, given roughly those below and above it.
func betaTail(a, b, z, below, above float64) float64 {
	switch {
	case below <= above:
		return mathext.RegIncBeta(a, b, z)
	case z < above: // Forming 1-z would lose more digits than this difference.
		return max(1-mathext.RegIncBeta(a, b, z), 0)
	}
	return mathext.RegIncBeta(b, a, 1-z)
}

func (d beta) tail(argument string, value, z, u float64) float64 {
	a, b := value, d.b
	if argument == "b" {
		a, b = d.a, value
	}
	return math.Copysign(betaTail(a, b, z, u, 1-u), 0.5-u)
}
