package prior

import (
	"math"

	"gonum.org/v1/gonum/mathext"
)

const (
	logSqrt2Pi = 0.91893853320467274178
	// tiny is the least normal float64. Some languages cannot read smaller ones.
	tiny = 0x1p-1022
)

type uniform struct{}

func (uniform) quantile(u float64) float64 { return u }
func (uniform) logDensity(float64) float64 { return 0 }

type normal struct{}

func (normal) quantile(u float64) float64   { return mathext.NormalQuantile(u) }
func (normal) logDensity(z float64) float64 { return -z*z/2 - logSqrt2Pi }

type halfNormal struct{}

func (halfNormal) quantile(u float64) float64 {
	if u < 0.5 {
		return math.Sqrt2 * math.Erfinv(u)
	}
	return -mathext.NormalQuantile((1 - u) / 2)
}

func (halfNormal) logDensity(z float64) float64 { return math.Ln2 + normal{}.logDensity(z) }

type logNormal struct{ s float64 }

func (l logNormal) quantile(u float64) float64 {
	return min(max(math.Exp(l.s*mathext.NormalQuantile(u)), tiny), math.MaxFloat64)
}

func (l logNormal) logDensity(z float64) float64 {
	if z <= 0 {
		return math.Inf(-1)
	}
	return normal{}.logDensity(math.Log(z)/l.s) - math.Log(z) - math.Log(l.s)
}

type logUniform struct{ lower, logRatio float64 }

func (l logUniform) quantile(u float64) float64 {
	// In two halves, since the ratio of the ends may overflow.
	half := math.Exp(u * l.logRatio / 2)
	return l.lower * half * half
}

func (l logUniform) logDensity(z float64) float64 {
	return -math.Log(max(z, l.lower)) - math.Log(l.logRatio)
}

type exponential struct{}

func (exponential) quantile(u float64) float64   { return -math.Log1p(-u) }
func (exponential) logDensity(z float64) float64 { return -z }

type cauchy struct{}

func (cauchy) quantile(u float64) float64 {
	// Near a pole, the tangent would magnify the rounding of its argument.
	switch {
	case u < 0.25:
		return -1 / math.Tan(math.Pi*u)
	case u > 0.75:
		return 1 / math.Tan(math.Pi*(1-u))
	}
	return math.Tan(math.Pi * (u - 0.5))
}

func (cauchy) logDensity(z float64) float64 {
	return -math.Log(math.Pi) - 2*math.Log(math.Hypot(1, z))
}

type halfCauchy struct{}

func (halfCauchy) quantile(u float64) float64 {
	if u > 0.5 {
		return -cauchy{}.quantile((1 - u) / 2)
	}
	return math.Tan(math.Pi / 2 * u)
}

func (halfCauchy) logDensity(z float64) float64 { return math.Ln2 + cauchy{}.logDensity(z) }

// rayleigh is not distuv's Weibull, whose quantile is 0 below 1e-16.
type rayleigh struct{}

func (rayleigh) quantile(u float64) float64   { return math.Sqrt(-2 * math.Log1p(-u)) }
func (rayleigh) logDensity(z float64) float64 { return math.Log(max(z, tiny)) - z*z/2 }

// integers gives equal mass to 0, 1, ..., count-1.
type integers struct{ count float64 }

func (n integers) quantile(u float64) float64 { return math.Floor(u * n.count) }

func (n integers) logDensity(z float64) float64 {
	if z != math.Trunc(z) {
		return math.Inf(-1)
	}
	return -math.Log(n.count)
}
