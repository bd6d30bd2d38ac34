package prior

import (
	"errors"
	"math"
)

// powerLaw has a density in proportion to z^(power-1) between two ends. The power is not 0.
type powerLaw struct{ power, lower, upper float64 }

func buildPowerLaw(g arguments) (law, error) {
	if !g.has("alpha", "min", "max") {
		return g.place(powerLaw{g["a"], 0, 1}, 0, 1), g.shapeArgument("a")
	}
	if g.has("a", "loc", "scale") {
		return law{}, errors.New("give a powerlaw alpha, min and max, for a density in proportion to x^alpha, or scipy's a, loc and scale, not both")
	}
	if err := g.need("alpha", "min", "max"); err != nil {
		return law{}, err
	}
	power, lower, upper := g["alpha"]+1, g["min"], g["max"]
	switch {
	case lower < 0 || lower == 0 && power <= 0:
		return law{}, badArgument("min", "must be greater than 0, not %v; it may be 0 only if alpha is above -1", lower)
	case power == 0:
		return buildLogUniform(g)
	}
	return g.place(powerLaw{power, lower, upper}, lower, upper), nil
}

// growth is the log of the ratio of z^power at z and at the lower end.
func (p powerLaw) growth(z float64) float64 {
	return p.power * (math.Log(max(z, p.lower, tiny)) - math.Log(p.lower))
}

func (p powerLaw) quantile(u float64) float64 {
	switch growth := p.growth(p.upper); {
	case growth > 1:
		return p.upper * math.Pow(u+(1-u)*math.Exp(-growth), 1/p.power)
	case growth < -1:
		return p.lower * math.Pow(1-u+u*math.Exp(growth), 1/p.power)
	default:
		return p.lower * math.Exp(math.Log1p(u*math.Expm1(growth))/p.power)
	}
}

// logRelative is the log of z^power over its greatest value.
func (p powerLaw) logRelative(z float64) float64 {
	if p.power < 0 {
		return p.growth(z)
	}
	return p.power * (math.Log(max(z, tiny)) - math.Log(p.upper))
}

func (p powerLaw) cdf(z float64) float64 {
	share := math.Expm1(-math.Abs(p.growth(z))) / math.Expm1(-math.Abs(p.growth(p.upper)))
	if p.power < 0 {
		return share
	}
	return share * math.Exp(p.logRelative(z))
}

func (p powerLaw) logDensity(z float64) float64 {
	return p.logRelative(z) - math.Log(max(z, tiny)) + math.Log(math.Abs(p.power)/-math.Expm1(-math.Abs(p.growth(p.upper))))
}
