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
}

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

// pullBack takes the gradient by the value at the quantile u. It adds the parents'
// shares to byX, and returns the gradient by u.
func (c *conditional) pullBack(byX, x []float64, u, byValue float64) (byU float64) {
	if byValue == 0 {
		return 0
	}
	u = offFaces(u)
	l := c.at(x)
	z := l.shape.quantile(u) // Recovered from the value, it would have no digits where the scale is small.
	logDensity := l.shape.logDensity(z)
	if c.shifted {
		c.pullBackPlacement(byX, c.base.loc+c.base.scale*z, byValue)
	} else if c.links != nil {
		given := c.argumentsAt(x)
		for _, k := range c.links {
			byX[k.axis] += byValue * c.slope(k, given, &l, u, z)
		}
	}
	return byValue * l.scale * math.Exp(-logDensity)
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
