package prior

import (
	"math"

	"gonum.org/v1/gonum/integrate/quad"
)

// sine has a density in proportion to sin z, between two ends from 0 to π.
type sine struct{ lower, upper float64 }

// halfWave builds a sine whose arch begins at start.
func halfWave(start float64) builder {
	return func(g arguments) (law, error) {
		lower, upper := g.or("min", start), g.or("max", start+math.Pi)
		for _, name := range []string{"min", "max"} {
			if value := g.or(name, start); value < start || value > start+math.Pi || lower >= upper && g.has(name) {
				return law{}, badArgument(name, "must leave a range within %.6f to %.6f radians, and is %v; leave it out for the whole range",
					start, start+math.Pi, value)
			}
		}
		return law{shape: sine{lower - start, upper - start}, loc: start, scale: 1, lower: lower, upper: upper}, nil
	}
}

// mass is half the integral of sin from the lower end to z.
func (s sine) mass(z float64) float64 { return math.Sin((z-s.lower)/2) * math.Sin((z+s.lower)/2) }

func (s sine) cdf(z float64) float64 { return s.mass(z) / s.mass(s.upper) }

func (s sine) logDensity(z float64) float64 {
	return math.Log(max(math.Sin(z), tiny) / (2 * s.mass(s.upper)))
}

// quantile works in half angles, since the arccosine has no digits at the poles.
func (s sine) quantile(u float64) float64 {
	sinLower, cosLower := math.Sincos(s.lower / 2)
	sinUpper, cosUpper := math.Sincos(s.upper / 2)
	return 2 * math.Atan2(math.Sqrt((1-u)*sinLower*sinLower+u*sinUpper*sinUpper), math.Sqrt((1-u)*cosLower*cosLower+u*cosUpper*cosUpper))
}

// vonMises lies between -π and π.
type vonMises struct{ kappa, logNorm float64 }

func buildVonMises(g arguments) (law, error) {
	v := vonMises{kappa: g["kappa"]}
	v.logNorm = math.Log(2 * v.massAbove(0))
	return g.place(v, -math.Pi, math.Pi), g.shapeArgument("kappa")
}

var legendreNodes, legendreWeights = func() (nodes, weights [40]float64) {
	quad.Legendre{}.FixedLocations(nodes[:], weights[:], 0, 1)
	return nodes, weights
}()

// massAbove is the mass above z >= 0, relative to the density at z. It integrates as
// far as the density has fallen by e^40.
func (v vonMises) massAbove(z float64) float64 {
	sin := math.Sin(z / 2)
	width, sum := 2*math.Asin(math.Sqrt(min(sin*sin+20/v.kappa, 1)))-z, 0.0
	for i, node := range legendreNodes {
		half := node * width / 2
		sum += legendreWeights[i] * math.Exp(-2*v.kappa*math.Sin(half)*math.Sin(z+half))
	}
	return max(width, 0) * sum
}

func (v vonMises) logDensity(z float64) float64 {
	sin := math.Sin(z / 2)
	return -2*v.kappa*sin*sin - v.logNorm
}

func (v vonMises) cdf(z float64) float64 {
	tail := v.massAbove(math.Abs(z)) * math.Exp(v.logDensity(z))
	if z > 0 {
		return 1 - tail
	}
	return tail
}

func (v vonMises) quantile(u float64) float64 {
	if u == 0.5 {
		return 0
	}
	tail := min(u, 1-u)
	guess := min(-normal{}.quantile(tail)/math.Sqrt(v.kappa), math.Pi*(1-2*tail))
	return math.Copysign(solve(guess, math.Pi, func(z float64) (value, slope, bend float64) {
		mass := v.massAbove(z)
		return math.Log(tail) - math.Log(mass) - v.logDensity(z), z / mass, 1 - v.kappa*z*math.Sin(z) + z/mass
	}), u-0.5)
}
