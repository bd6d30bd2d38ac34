package prior

import (
	"math"

	"gonum.org/v1/gonum/mathext"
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

func (g gamma) quantile(u float64) float64 {
	// The guess is the series' first term, or Wilson and Hilferty's cube.
	root := 1 - 1/(9*g.a) + mathext.NormalQuantile(u)/(3*math.Sqrt(g.a))
	guess := max(math.Exp((math.Log(u*g.a)+g.logNorm)/g.a), g.a*root*root*root)
	tail, target, sign := mathext.GammaIncReg, math.Log(u), 1.0
	if u > 0.5 {
		tail, target, sign = mathext.GammaIncRegComp, math.Log(1-u), -1
	}
	return solve(guess, 2*g.a+200, func(z float64) (float64, float64) {
		logTail := math.Log(tail(g.a, z))
		return sign * (logTail - target), math.Exp(g.a*math.Log(z) - z - g.logNorm - logTail)
	})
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
	if (u <= 0.5 && u <= d.massBelowHalf) || (u > 0.5 && 1-u >= d.massAboveHalf) {
		return d.fromNearerEnd(d.a, d.b, u, 1-u)
	}
	return 1 - d.fromNearerEnd(d.b, d.a, 1-u, u)
}

// fromNearerEnd finds the z of at most one half that has the given masses below
// and above it.
func (d beta) fromNearerEnd(a, b, below, above float64) float64 {
	mean := a / (a + b)
	guess := math.Exp((math.Log(below*a) + d.logNorm) / a)
	if a > 1 {
		score := math.Copysign(mathext.NormalQuantile(min(below, above)), below-above)
		guess = max(guess, mean+score*math.Sqrt(mean*(1-mean)/(a+b+1)))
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
