package prior

import (
	"errors"
	"fmt"
	"math"
	"slices"
)

// The shape arguments of gamma, beta and their kin lie in this range, over which their
// quantiles have been checked.
const (
	MinShape = 1e-4
	MaxShape = 1e6
)

// maxInteger keeps every value of a randint, and their count, exact.
const maxInteger = 1e15

type builder func(arguments) (law, error)

type family struct {
	takes []string
	build builder
	// lists are the arguments that are lists, from which withLists makes build.
	lists     []string
	withLists func(map[string][]float64) (builder, error)
	// varies has the arguments, other than loc and scale, that may name a sampled parameter.
	varies map[string]domain
	// singular means that the density may be zero or infinite at a bound, so
	// that a draw must not be rounded onto one.
	singular bool
	// stretches means that min and max move the whole shape, and do not cut it.
	stretches bool
}

// domainOf reports whether an argument may name a sampled parameter, and what values it needs.
func (f family) domainOf(argument string) (limits domain, varies bool) {
	switch argument {
	case "loc":
		return anyNumber, slices.Contains(f.takes, "scale") // Whole numbers have no scale, and cannot slide.
	case "scale":
		return positiveNumber, true
	}
	limits, varies = f.varies[argument]
	return limits, varies
}

func locAndScale(others ...string) []string { return append(others, "loc", "scale") }

func shapeOnly(name string) map[string]domain { return map[string]domain{name: shapeNumber} }

var families = map[string]family{
	"uniform": {
		takes: locAndScale("min", "max"), build: buildUniform, stretches: true,
		varies: map[string]domain{"min": anyNumber, "max": anyNumber},
	},
	"truncnorm": {
		takes: locAndScale("a", "b", "min", "max"), build: buildTruncatedNormal,
		varies: map[string]domain{"min": anyNumber, "max": anyNumber},
	},
	"loguniform": {
		takes: locAndScale("a", "b", "min", "max"), build: buildLogUniform,
		varies: map[string]domain{"min": positiveNumber, "max": positiveNumber},
	},
	"powerlaw": {
		takes: locAndScale("alpha", "min", "max", "a"), build: buildPowerLaw, singular: true,
		varies: map[string]domain{"alpha": anyNumber, "min": positiveNumber, "max": positiveNumber, "a": shapeNumber},
	},
	"beta": {
		takes: locAndScale("a", "b", "min", "max"), build: buildBeta, singular: true, stretches: true,
		varies: map[string]domain{"a": shapeNumber, "b": shapeNumber, "min": anyNumber, "max": anyNumber},
	},
	"norm":       {takes: locAndScale(), build: unboundedFrom(math.Inf(-1), normal{})},
	"cauchy":     {takes: locAndScale(), build: unboundedFrom(math.Inf(-1), cauchy{})},
	"halfnorm":   {takes: locAndScale(), build: unboundedFrom(0, halfNormal{})},
	"halfcauchy": {takes: locAndScale(), build: unboundedFrom(0, halfCauchy{})},
	"expon":      {takes: locAndScale(), build: unboundedFrom(0, exponential{})},
	"rayleigh":   {takes: locAndScale(), build: unboundedFrom(0, rayleigh{}), singular: true},
	"lognorm":    {takes: locAndScale("s"), build: buildLogNormal, singular: true, varies: map[string]domain{"s": positiveNumber}},
	"gamma":      {takes: locAndScale("a"), build: buildGamma, singular: true, varies: shapeOnly("a")},
	"invgamma":   {takes: locAndScale("a"), build: buildInverseGamma, singular: true, varies: shapeOnly("a")},
	"t":          {takes: locAndScale("df"), build: buildStudent, varies: shapeOnly("df")},
	"vonmises":   {takes: locAndScale("kappa"), build: buildVonMises, varies: shapeOnly("kappa")},
	"sine":       {takes: []string{"min", "max"}, build: halfWave(0), singular: true},
	"cosine":     {takes: []string{"min", "max"}, build: halfWave(-math.Pi / 2), singular: true},
	"table":      {takes: locAndScale("x", "pdf"), lists: []string{"x", "pdf"}, withLists: tabulate, singular: true},
	"randint":    {takes: []string{"low", "high", "loc"}, build: buildIntegers},
}

type arguments map[string]float64

func (g arguments) has(names ...string) bool {
	for _, name := range names {
		if _, ok := g[name]; ok {
			return true
		}
	}
	return false
}

func (g arguments) or(name string, otherwise float64) float64 {
	if g.has(name) {
		return g[name]
	}
	return otherwise
}

func (g arguments) need(names ...string) error {
	for _, name := range names {
		if !g.has(name) {
			return badArgument(name, "is missing from the prior")
		}
	}
	return nil
}

func (g arguments) positive(name string) error {
	if g.or(name, 1) <= 0 {
		return badArgument(name, "must be greater than 0, not %v", g[name])
	}
	return nil
}

func (g arguments) ordered(lower, upper string) error {
	if g.has(lower) && g.has(upper) && g[lower] >= g[upper] {
		return badArgument(lower, "(%v) must be less than %s (%v)", g[lower], upper, g[upper])
	}
	return nil
}

func (g arguments) shapeArgument(name string) error {
	if g.has(name) && (g[name] < MinShape || g[name] > MaxShape) {
		return badArgument(name, "must be from %v to %v, not %v", MinShape, MaxShape, g[name])
	}
	return g.need(name)
}

// place applies loc and scale to a shape with the given support.
func (g arguments) place(s shape, lower, upper float64) law {
	loc, scale := g.or("loc", 0), g.or("scale", 1)
	return law{shape: s, loc: loc, scale: scale, lower: loc + scale*lower, upper: loc + scale*upper}
}

// stretch places a shape on (0, 1), by min and max or by loc and scale.
func (g arguments) stretch(s shape) (law, error) {
	if !g.has("min", "max") {
		l := g.place(s, 0, 1)
		l.scale = l.upper - l.lower
		return l, nil
	}
	if g.has("loc", "scale") {
		return law{}, errors.New("give the range as min and max or as loc and scale, not both")
	}
	if err := g.need("min", "max"); err != nil {
		return law{}, fmt.Errorf("%w, which cannot be unbounded; give both min and max", err)
	}
	return law{shape: s, loc: g["min"], scale: g["max"] - g["min"], lower: g["min"], upper: g["max"]}, nil
}

func unboundedFrom(lower float64, s shape) builder {
	return func(g arguments) (law, error) { return g.place(s, lower, math.Inf(1)), nil }
}

func buildUniform(g arguments) (law, error) {
	if len(g) == 0 {
		return law{}, errors.New("a uniform prior cannot be unbounded; give min and max")
	}
	return g.stretch(uniform{})
}

func buildLogNormal(g arguments) (law, error) {
	return g.place(logNormal{g["s"]}, 0, math.Inf(1)), firstError(g.need("s"), g.positive("s"))
}

func buildGamma(g arguments) (law, error) {
	if err := g.shapeArgument("a"); err != nil {
		return law{}, err
	}
	return g.place(newGamma(g["a"]), 0, math.Inf(1)), nil
}

func buildInverseGamma(g arguments) (law, error) {
	return g.place(inverseGamma{newGamma(g["a"])}, 0, math.Inf(1)), g.shapeArgument("a")
}

func buildStudent(g arguments) (law, error) {
	if err := g.shapeArgument("df"); err != nil {
		return law{}, err
	}
	return g.place(student{newBeta(0.5, g["df"]/2)}, math.Inf(-1), math.Inf(1)), nil
}

// marginalNormal builds the law of one element of a multivariate normal vector.
func marginalNormal(variance float64) builder {
	return func(g arguments) (law, error) {
		return law{shape: normal{}, loc: g["mean"], scale: g.or("scale", 1) * math.Sqrt(variance), lower: math.Inf(-1), upper: math.Inf(1)}, nil
	}
}

func buildBeta(g arguments) (law, error) {
	if err := firstError(g.shapeArgument("a"), g.shapeArgument("b")); err != nil {
		return law{}, err
	}
	return g.stretch(newBeta(g["a"], g["b"]))
}

func buildLogUniform(g arguments) (law, error) {
	lower, upper := "a", "b"
	if g.has("min", "max") {
		if g.has("a", "b", "loc", "scale") {
			return law{}, errors.New("give the range of a loguniform as min and max or as scipy's a and b, not both")
		}
		lower, upper = "min", "max"
	}
	if err := firstError(g.need(lower, upper), g.positive(lower), g.ordered(lower, upper)); err != nil {
		return law{}, err
	}
	return g.place(logUniform{g[lower], math.Log(g[upper]) - math.Log(g[lower])}, g[lower], g[upper]), nil
}

func buildIntegers(g arguments) (law, error) {
	if err := firstError(g.need("low", "high"), g.ordered("low", "high")); err != nil {
		return law{}, err
	}
	for _, name := range []string{"low", "high", "loc"} {
		if value := g[name]; value != math.Trunc(value) || math.Abs(value) > maxInteger {
			return law{}, badArgument(name, "must be a whole number within ±%v, not %v", maxInteger, value)
		}
	}
	first, count := g["loc"]+g["low"], g["high"]-g["low"]
	if count == 1 {
		return law{}, badArgument("high", "is excluded, which leaves only the value %v; raise it, or fix the parameter", first)
	}
	return law{shape: integers{count}, loc: first, scale: 1, lower: first, upper: first + count - 1}, nil
}

func buildTruncatedNormal(g arguments) (law, error) {
	if g.has("a", "b") == g.has("min", "max") {
		return law{}, errors.New("give the cuts of a truncnorm either as min and max, or as scipy's a and b, " +
			"which count standard deviations from loc")
	}
	if err := g.ordered("a", "b"); err != nil {
		return law{}, err
	}
	loc, scale := g.or("loc", 0), g.or("scale", 1)
	lower := g.or("min", loc+scale*g.or("a", math.Inf(-1)))
	upper := g.or("max", loc+scale*g.or("b", math.Inf(1)))
	// Measuring from the highest point keeps the digits of a range that lies
	// far from the mean.
	peak := min(max(loc, lower), upper)
	s := newTruncatedNormal(math.Abs(peak-loc)/scale, (peak-lower)/scale, (upper-peak)/scale)
	if mass := s.left.mass + s.right.mass; !(mass > 1e-150) {
		return law{}, errors.New("the cuts leave no range that double precision can resolve; widen them, or bring them nearer to loc")
	}
	return law{shape: s, loc: peak, scale: scale, lower: lower, upper: upper}, nil
}

func firstError(errs ...error) error {
	for _, err := range errs {
		if err != nil {
			return err
		}
	}
	return nil
}
