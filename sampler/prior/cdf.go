package prior

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mathext"

	"github.com/nestling/nestling/internal/geometry"
)

// UnitCube is the inverse of Sampled, and writes over dst in the same way. It
// reports false if a value lies outside its prior. An integer maps to the middle
// of its step, and a periodic value is first wrapped into its range.
func (s *Space) UnitCube(dst, sampled []float64) (unitCube []float64, inside bool) {
	dst, sampled = slices.Grow(dst[:0], len(s.laws))[:len(s.laws)], s.wrapped(sampled)
	for _, b := range s.blocks {
		b.invert(dst, sampled)
	}
	return dst, !slices.ContainsFunc(dst, math.IsNaN)
}

// Locate is UnitCube for a point of which some values may be NaN. It gives NaN for those,
// and for any outside their priors, unless a known value depends on them: then it assumes
// their medians. It also lists the known values that it could not place.
func (s *Space) Locate(dst, sampled []float64) (unitCube []float64, outside []int) {
	u, inside := s.UnitCube(dst, sampled)
	if inside {
		return u, nil
	}
	x, trial, needed := slices.Clone(s.wrapped(sampled)), make([]float64, len(u)), make([]bool, len(u))
	for i, value := range x {
		needed[i] = !math.IsNaN(value)
	}
	s.addAncestors(needed)
	parents := s.parents()
	for _, b := range s.blocks {
		b.invert(u, x)
		for i, end := b.axes().first, b.axes().end; i < end; i++ {
			if !math.IsNaN(u[i]) {
				continue
			}
			if x[i] = math.NaN(); !math.IsNaN(sampled[i]) {
				outside = append(outside, i)
			}
			if needed[i] && (parents[i] || i+1 < end && needed[i+1]) {
				fill(u[i:end], 0.5)
				copy(trial, x)
				b.fill(trial, u)
				x[i] = trial[i]
				b.invert(u, x)
			}
		}
	}
	return u, outside
}

// Scatter gives random coordinates to the spare axes, which UnitCube puts in the middle.
// Without it a set of samples would seem to have no width along them.
func (s *Space) Scatter(unitCube []float64, seed int) {
	for _, b := range s.blocks {
		if spare, ok := b.(*simplex); ok {
			unitCube[spare.end-1] = offFaces(rand.New(rand.NewPCG(uint64(seed), uint64(spare.end))).Float64())
		}
	}
}

// Density is the slope of UnitCube along one axis: the density of that parameter's
// prior, given those that it depends on. It is 0 for a spare axis.
func (s *Space) Density(axis int, unitCube []float64) float64 {
	if !s.Dependent(axis) {
		l := &s.laws[axis].base
		return math.Exp(l.logDensity(l.quantile(unitCube[axis])))
	}
	if slope := s.jacobianRow(axis, unitCube)[axis]; slope != 0 {
		return 1 / slope
	}
	return 0
}

// jacobianRow is the gradient of one sampled value by the cube.
func (s *Space) jacobianRow(axis int, unitCube []float64) []float64 {
	byInputs := make([]float64, len(s.inputs))
	byInputs[s.positions[axis]] = 1
	return s.CubeGradient(unitCube, byInputs)
}

// SampledGradient turns a gradient by the unit cube into one by the sampled values. The last
// element of a simplex follows the others, and has none.
func (s *Space) SampledGradient(unitCube, byCube []float64) []float64 {
	gradient, rest := make([]float64, len(byCube)), slices.Clone(byCube)
	for _, b := range slices.Backward(s.blocks) {
		for i := b.axes().end - 1; i >= b.axes().first; i-- {
			gradient[i] = rest[i] * s.Density(i, unitCube)
			if s.Dependent(i) {
				floats.AddScaled(rest, -gradient[i], s.jacobianRow(i, unitCube))
			}
		}
	}
	return gradient
}

// wrapped brings the periodic values into their ranges, in a copy if any has to move.
func (s *Space) wrapped(sampled []float64) []float64 {
	copied := false
	for i := range s.laws {
		l, x := &s.laws[i].base, sampled[i]
		if !s.sampled[i].Periodic || l.mapped() || x >= l.lower && x <= l.upper {
			continue
		}
		if !copied {
			sampled, copied = slices.Clone(sampled), true
		}
		turns := (x - l.lower) / (l.upper - l.lower)
		sampled[i] = min(l.lower+(turns-math.Floor(turns))*(l.upper-l.lower), l.upper)
	}
	return sampled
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

// locate is cdf, or NaN for a value that the law cannot give.
func (l *law) locate(x float64) float64 {
	_, whole := l.shape.(integers)
	lower, upper := l.lower, l.upper
	if l.mapped() {
		lower, upper = 0, 1
	}
	if !(x >= lower && x <= upper) || !finite(x) || whole && x != math.Trunc(x) {
		return math.NaN()
	}
	if t, ok := l.shape.(table); ok && math.IsInf(t.logDensity((x-l.loc)/l.scale), -1) {
		return math.NaN()
	}
	return l.cdf(x)
}

func (l *law) cdf(x float64) float64 { return offFaces(l.shape.cdf((x - l.loc) / l.scale)) }

func (halfCauchy) cdf(z float64) float64  { return math.Atan(z) * 2 / math.Pi }
func (rayleigh) cdf(z float64) float64    { return -math.Expm1(-z * z / 2) }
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
