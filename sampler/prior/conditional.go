package prior

import (
	"maps"
	"math"
	"slices"
)

// conditional is the law of one axis, given the values of its parents.
type conditional struct {
	// base is the law itself if there are no links. Otherwise it is the law with the
	// parents at their medians, and if only loc and scale vary, with those at 0 and 1.
	base     law
	links    []link
	dist     string
	singular bool // As its family is.
	given    arguments
	// shifted means that only loc and scale vary, so that no law need be built.
	shifted    bool
	loc, scale float64
	// twin is the first of a run of axes that have this same law, as a population's elements do.
	twin int
}

// built keeps the last law that was built at a point, for its twins.
type built struct {
	of  *conditional
	law law
}

func (b *built) at(c *conditional, x []float64) *law {
	if b.of == nil || b.of.twin != c.twin {
		b.of, b.law = c, c.at(x)
	}
	return &b.law
}

// rebuilt reports whether each point needs a new law.
func (c *conditional) rebuilt() bool { return c.links != nil && !c.shifted }

// link is an argument that has the value of another axis.
type link struct {
	argument string
	axis     int
	domain   domain
}

// domain is the range of an argument that may name a parent. Values are held to it,
// which NewSpace has checked to matter only where the parent has next to no mass.
type domain struct{ least, greatest float64 }

var (
	anyNumber      = domain{-math.MaxFloat64, math.MaxFloat64}
	positiveNumber = domain{tiny, math.MaxFloat64}
	shapeNumber    = domain{MinShape, MaxShape}
)

func (d domain) hold(x float64) float64 { return min(max(x, d.least), d.greatest) }

// known reports whether the parents have values.
func (c *conditional) known(x []float64) bool {
	return !slices.ContainsFunc(c.links, func(k link) bool { return math.IsNaN(x[k.axis]) })
}

// at is the law where the sampled parameters have the values x.
func (c *conditional) at(x []float64) law {
	switch {
	case c.links == nil:
		return c.base
	case c.shifted:
		loc, scale := c.placement(x)
		l := law{shape: c.base.shape, loc: loc + scale*c.base.loc, scale: positiveNumber.hold(scale * c.base.scale)}
		l.lower, l.upper = loc+scale*c.base.lower, loc+scale*c.base.upper
		l.holdDraws(c.singular)
		return l
	}
	return c.build(c.argumentsAt(x))
}

func (c *conditional) placement(x []float64) (loc, scale float64) {
	loc, scale = c.loc, c.scale
	for _, k := range c.links {
		if k.argument == "scale" {
			scale = k.domain.hold(x[k.axis])
		} else {
			loc = x[k.axis]
		}
	}
	return loc, scale
}

func (c *conditional) argumentsAt(x []float64) arguments {
	given := maps.Clone(c.given)
	for _, k := range c.links {
		given[k.argument] = k.domain.hold(x[k.axis])
	}
	return given
}

// build gives a point where the parents leave no range that can be resolved.
func (c *conditional) build(given arguments) law {
	l, err := families[c.dist].build(given)
	if err != nil || !(l.scale > 0 && l.lower < l.upper) {
		point := min(max(given["loc"], given.or("min", math.Inf(-1))), given.or("max", math.Inf(1)))
		l = law{shape: uniform{}, loc: point, scale: tiny, lower: point, upper: point}
	}
	l.holdDraws(c.singular)
	return l
}

// pullBack takes the gradient by the value at the quantile u of l, its law at x. It adds the parents'
// shares to byX, and returns the gradient by u.
func (c *conditional) pullBack(l *law, byX, x []float64, u, value, byValue float64) (byU float64) {
	if byValue == 0 {
		return 0
	}
	u = offFaces(u)
	z := l.standardized(u, value)
	logDensity := l.shape.logDensity(z)
	if c.shifted {
		c.pullBackPlacement(byX, c.base.loc+c.base.scale*z, byValue)
	} else if c.links != nil {
		for _, k := range c.links {
			slope, ok := c.slopeByTail(k, x, l, u, z, logDensity)
			if !ok {
				slope = c.slope(k, c.argumentsAt(x), l, u, z)
			}
			byX[k.axis] += byValue * slope
		}
	}
	return byValue * l.scale * math.Exp(-logDensity)
}

// standardized is the shape's quantile u. It is recovered from the law's, which is the
// value, if that saves a search and loses few digits.
func (l *law) standardized(u, value float64) float64 {
	if _, dear := l.shape.(inverted); dear && min(math.Abs(value-l.loc), l.greatest-value) > max(1e-3*math.Abs(value), 1e-100) {
		return (value - l.loc) / l.scale
	}
	return l.shape.quantile(u)
}

// slopeByTail is slope for a shape argument, with no search: the quantile moves so as to keep
// the mass beyond it. It fails for a quantile that was held to a limit, and for
// large arguments, whose tails are too coarse for so short a step.
func (c *conditional) slopeByTail(k link, x []float64, l *law, u, z, logDensity float64) (slope float64, ok bool) {
	const greatest = 1000
	shape, ok := l.shape.(inverted)
	if !ok || k.domain != shapeNumber || math.Abs(z) < 1e-100 || math.Abs(z) > 1e100 {
		return 0, false
	}
	value := x[k.axis]
	smaller, larger := value, value
	switch d := shape.(type) {
	case beta:
		smaller, larger = min(d.a, d.b), max(d.a, d.b)
	case student:
		smaller = d.ratio.a
	}
	if value <= MinShape || larger > greatest {
		return 0, false
	}
	step := 1e-4 / math.Sqrt(1+smaller) // It moves the law by about 1e-4 of its width.
	below, above := shape.tail(k.argument, value*(1-step), z, u), shape.tail(k.argument, value*(1+step), z, u)
	logBelow, logAbove := math.Log(math.Abs(below)), math.Log(math.Abs(above))
	tailOverDensity := math.Copysign(math.Exp((logBelow+logAbove)/2-logDensity), above)
	slope = -l.scale * tailOverDensity * (logAbove - logBelow) / (2 * step * value)
	return slope, finite(slope)
}

// pullBackPlacement does so for the value loc + scale z.
func (c *conditional) pullBackPlacement(byX []float64, z, byValue float64) {
	for _, k := range c.links {
		if k.argument == "scale" {
			byX[k.axis] += byValue * z
		} else {
			byX[k.axis] += byValue
		}
	}
}

// slope is the derivative of the quantile u of l by one argument.
func (c *conditional) slope(k link, given arguments, l *law, u, z float64) float64 {
	// Moving an end of the range drags the value along. The sum is over the ends that are given.
	var byMin, byMax, stretch float64
	drag := func(end, massBeyond, ifStretched float64) (slope float64) {
		slope = ifStretched
		if !families[c.dist].stretches {
			slope = massBeyond * math.Exp(l.shape.logDensity((end-l.loc)/l.scale)-l.shape.logDensity(z))
		}
		stretch += slope * (end - given["loc"])
		return slope
	}
	if given.has("min") {
		byMin = drag(l.lower, 1-u, 1-z)
	}
	if given.has("max") {
		byMax = drag(l.upper, u, z)
	}
	switch k.argument {
	case "min":
		return byMin
	case "max":
		return byMax
	case "loc": // Shifting or scaling every argument together does the same to the value.
		return 1 - byMin - byMax
	case "scale":
		return (l.loc - given["loc"] + l.scale*z - stretch) / given["scale"]
	}
	// The derivatives of the incomplete beta and gamma functions by their shapes have no closed form.
	const step = 1e-4
	value, other := given[k.argument], maps.Clone(given)
	width := step * value
	if k.domain == anyNumber {
		width = step
	} else if value == k.domain.least || value == k.domain.greatest {
		return 0
	}
	below, above := k.domain.hold(value-width), k.domain.hold(value+width)
	offset := func(argument float64) float64 {
		other[k.argument] = argument
		near := c.build(other)
		return near.loc - l.loc + near.scale*near.shape.quantile(u)
	}
	return (offset(above) - offset(below)) / (above - below)
}
