package prior

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/mathext"

	"github.com/nestling/nestling/internal/geometry"
)

// UnitCube is the inverse of Sampled, and writes over dst in the same way. It
// reports false if a value lies outside its prior. An integer maps to the middle
// of its step, and a periodic value is first wrapped into its range.
func (s *Space) UnitCube(dst, sampled []float64) (unitCube []float64, inside bool) {
	dst, inside = slices.Grow(dst[:0], len(s.laws))[:len(s.laws)], true
	for i := range s.laws {
		l, x := &s.laws[i], s.wrap(i, sampled[i])
		_, whole := l.shape.(integers)
		lower, upper := l.lower, l.upper
		if l.mapped() {
			lower, upper = 0, 1
		}
		if !(x >= lower && x <= upper) || !finite(x) || whole && x != math.Trunc(x) {
			dst[i], inside = math.NaN(), false
			continue
		}
		dst[i] = l.cdf(x)
	}
	return dst, inside
}

// Density is the prior's density along one axis, which is the slope of UnitCube.
func (s *Space) Density(axis int, value float64) float64 {
	return math.Exp(s.laws[axis].logDensity(s.wrap(axis, value)))
}

func (s *Space) wrap(axis int, x float64) float64 {
	l := &s.laws[axis]
	if !s.periodic[axis] || l.mapped() || x >= l.lower && x <= l.upper {
		return x
	}
	turns := (x - l.lower) / (l.upper - l.lower)
	return min(l.lower+(turns-math.Floor(turns))*(l.upper-l.lower), l.upper)
}

// Spread gives the median of a valid distribution and half the width of its
// central 68%, which stand in for a mean and an sd that may not exist.
func (d *Distribution) Spread() (median, halfWidth float64) {
	l, err := d.law()
	if err != nil {
		return math.NaN(), math.NaN()
	}
	return l.quantile(0.5), l.quantile(normal{}.cdf(1))/2 - l.quantile(normal{}.cdf(-1))/2
}

// cdf stays off the faces of the cube, as quantile does.
func (l *law) cdf(x float64) float64 {
	return min(max(l.shape.cdf((x-l.loc)/l.scale), 1e-300), 1-0x1p-53)
}

func (uniform) cdf(z float64) float64     { return z }
func (normal) cdf(z float64) float64      { return geometry.InverseProbit(z) }
func (halfNormal) cdf(z float64) float64  { return math.Erf(z / math.Sqrt2) }
func (exponential) cdf(z float64) float64 { return -math.Expm1(-z) }
func (cauchy) cdf(z float64) float64      { return math.Atan2(1, -z) / math.Pi }
func (n integers) cdf(z float64) float64  { return (z + 0.5) / n.count }
func (l logNormal) cdf(z float64) float64 { return normal{}.cdf(math.Log(z) / l.s) }

func (l logUniform) cdf(z float64) float64 {
	return (math.Log(max(z, l.lower)) - math.Log(l.lower)) / l.logRatio
}

func (g gamma) cdf(z float64) float64 { return mathext.GammaIncReg(g.a, min(z, math.MaxFloat64)) }
func (d beta) cdf(z float64) float64  { return mathext.RegIncBeta(d.a, d.b, min(z, 1)) }

func (t truncatedNormal) cdf(z float64) float64 {
	total := t.left.mass + t.right.mass
	if z >= 0 {
		return (t.left.mass + gaussianMass(t.right.start, z)) / total
	}
	return math.Exp(-drop(t.left.start, -z)) * gaussianMass(t.left.start-z, max(t.left.width+z, 0)) / total
}
