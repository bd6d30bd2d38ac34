package prior

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"reflect"
	"slices"
	"strings"
)

// strayMass is the most of a parent's prior that may lie beyond either limit of a shape argument.
const strayMass = 1e-3

// endlessTail is the mass beyond where a prior with no end is taken to reach.
const endlessTail = 1e-5

// ParameterError is a fault that lies in one parameter.
type ParameterError struct {
	Parameter Parameter
	Err       error
}

func (e *ParameterError) Error() string {
	return fmt.Sprintf("parameter %q: %v", e.Parameter.Name, e.Err)
}

func (e *ParameterError) Unwrap() error { return e.Err }

type interval struct{ lower, upper float64 }

// hierarchy gives a space its laws and its blocks, parents first.
type hierarchy struct {
	*Space
	axes     map[string]int
	done     []bool
	path     []int // The first axes of the blocks that wait for their parents.
	medians  []float64
	corner   []float64 // For reach to write over.
	supports []interval
	bulks    []interval // All but strayMass at either end.
}

func (s *Space) resolve() error {
	d := len(s.sampled)
	h := hierarchy{
		Space: s, axes: make(map[string]int, d), done: make([]bool, d),
		medians: make([]float64, d), corner: make([]float64, d), supports: make([]interval, d), bulks: make([]interval, d),
	}
	s.laws = make([]conditional, d)
	for axis, p := range s.sampled {
		h.axes[p.Name] = axis
	}
	for axis := range d {
		if err := h.add(axis); err != nil {
			return err
		}
	}
	for axis, p := range s.sampled {
		if s.laws[axis].twin = axis; axis > 0 && s.laws[axis].rebuilt() && reflect.DeepEqual(p.Prior, s.sampled[axis-1].Prior) {
			s.laws[axis].twin = s.laws[axis-1].twin
		}
		if p.Prior.Parents != nil {
			s.sampled[axis].support = &h.supports[axis]
			s.parameters[s.places[p.Name]] = s.sampled[axis]
		}
	}
	return nil
}

// add resolves the block that holds an axis, after those of its parents.
func (h *hierarchy) add(axis int) error {
	if h.done[axis] {
		return nil
	}
	p, axes := h.sampled[axis], span{axis, axis + 1}
	if p.joint() {
		axes.first -= p.Index
		for axes.end < len(h.sampled) && h.sampled[axes.end].Vector == p.Vector {
			axes.end++
		}
	}
	if start := slices.Index(h.path, axes.first); start >= 0 {
		var names []string
		for _, waiting := range append(h.path[start:], axis) {
			names = append(names, h.sampled[waiting].Name)
		}
		return &ParameterError{p, fmt.Errorf("its prior depends on itself (%.300s); give one of these numbers for arguments", strings.Join(names, " needs "))}
	}
	h.path = append(h.path, axes.first)
	for i := axes.first; i < axes.end; i++ {
		if err := h.addLaw(i); err != nil {
			if _, ofAParent := errors.AsType[*ParameterError](err); !ofAParent {
				err = &ParameterError{h.sampled[i], err}
			}
			return err
		}
	}
	h.path = h.path[:len(h.path)-1]
	b, err := newBlock(axes, h.sampled[axes.first:axes.end], h.laws[axes.first:axes.end])
	if err != nil {
		return &ParameterError{p, err}
	}
	h.blocks = append(h.blocks, b)
	for i := axes.first; i < axes.end; i++ {
		h.done[i] = true
	}
	return nil
}

func (h *hierarchy) addLaw(axis int) error {
	p, c := h.sampled[axis], &h.laws[axis]
	family, err := p.Prior.family()
	if err != nil {
		return err
	}
	c.dist, c.singular, c.given = p.Prior.Name, family.singular, arguments{}
	maps.Copy(c.given, p.Prior.Arguments)
	for _, argument := range slices.Sorted(maps.Keys(p.Prior.Parents)) {
		if err := h.link(p, c, family, argument); err != nil {
			return err
		}
	}
	if err := h.checkEnds(c); err != nil {
		return err
	}
	typical := c.argumentsAt(h.medians)
	c.shifted = p.Prior.Name == MultivariateNormal || c.links != nil && !typical.has("min", "max") &&
		!slices.ContainsFunc(c.links, func(k link) bool { return k.argument != "loc" && k.argument != "scale" })
	if c.shifted {
		c.loc, c.scale = c.given["loc"]+c.given["mean"], c.given.or("scale", 1)
		if err := c.given.positive("scale"); err != nil {
			return err
		}
		if c.links != nil {
			typical["loc"], typical["mean"], typical["scale"] = 0, 0, 1
		}
	}
	if c.base, err = p.Prior.checked(family, typical); err != nil {
		return err
	}
	l := c.at(h.medians)
	h.medians[axis], h.supports[axis], h.bulks[axis] = l.quantile(0.5), h.support(c), c.reach(h.bulks, strayMass, h.corner)
	if p.Periodic && !p.Mapped() && (c.moves() || !finite(l.upper-l.lower)) {
		return errors.New("a periodic parameter needs a range with two ends that no other parameter moves")
	}
	return nil
}

// link gives an argument the value of the parameter that it names.
func (h *hierarchy) link(p Parameter, c *conditional, family family, argument string) error {
	name := p.Prior.Parents[argument]
	place, ok := h.places[name]
	if !ok {
		return badArgument(argument, "names %.130q, which is no parameter; add it under params, or give a number", name)
	}
	parent := h.parameters[place]
	limits, varies := family.domainOf(argument)
	switch {
	case parent.Value != nil:
		c.given[argument] = *parent.Value
		return nil
	case parent.Derived || parent.Mapped():
		return badArgument(argument, "names %s, which is known only after a call; name a fixed parameter, or one with a prior that nestling applies", name)
	case !varies:
		return badArgument(argument, "of a %s prior cannot be a sampled parameter; give a number", p.Prior.Name)
	case parent.Quick && !p.Quick:
		return badArgument(argument, "names %s, which cannot be quick, since it moves this slow parameter; make both quick, or neither", name)
	}
	axis := h.axes[name]
	if err := h.add(axis); err != nil {
		return err
	}
	if argument == "alpha" && c.given.or("min", 1) == 0 {
		return badArgument("min", "must be greater than 0 where alpha is sampled")
	}
	switch least, bulk := h.supports[axis].lower, h.bulks[axis]; {
	case limits.least > 0 && (least < 0 || least == 0 && parent.Integer()):
		return badArgument(argument, "must be greater than 0, but %s can be as low as %v; give that a positive prior, such as halfnorm or lognorm", name, least)
	case limits == shapeNumber && (bulk.lower < MinShape*(1-1e-9) || bulk.upper > MaxShape):
		return badArgument(argument, "must be from %v to %v, but the prior of %s reaches from %.3g to %.3g; narrow that", MinShape, MaxShape, name, bulk.lower, bulk.upper)
	}
	c.links = append(c.links, link{argument, axis, limits})
	return nil
}

// rangeOf is the range of an argument, which has the given value if it is absent.
func (h *hierarchy) rangeOf(c *conditional, argument string, otherwise float64) interval {
	for _, k := range c.links {
		if k.argument == argument {
			return h.supports[k.axis]
		}
	}
	return interval{c.given.or(argument, otherwise), c.given.or(argument, otherwise)}
}

func (h *hierarchy) checkEnds(c *conditional) error {
	lower, upper := h.rangeOf(c, "min", math.Inf(-1)), h.rangeOf(c, "max", math.Inf(1))
	if c.links != nil && lower.upper > upper.lower {
		return badArgument("min", "can be as high as %v, and max as low as %v; narrow the priors that they name, or write a constraint", lower.upper, upper.lower)
	}
	return nil
}

// support is the range of a law's values, whatever its parents are.
func (h *hierarchy) support(c *conditional) interval {
	typical := c.argumentsAt(h.medians)
	switch {
	case !c.moves():
		l := c.at(h.medians)
		return interval{l.lower, l.upper}
	case typical.has("min", "max"):
		return interval{h.rangeOf(c, "min", math.Inf(-1)).lower, h.rangeOf(c, "max", math.Inf(1)).upper}
	}
	standard, loc, scale := c.base, h.rangeOf(c, "loc", 0), h.rangeOf(c, "scale", 1)
	if !c.shifted {
		typical["loc"], typical["scale"] = 0, 1
		standard = c.build(typical)
	}
	stretched := func(z float64, widest bool) float64 {
		if z == 0 || math.IsInf(z, 0) {
			return z
		} else if widest {
			return z * scale.upper
		}
		return z * scale.lower
	}
	return interval{loc.lower + stretched(standard.lower, standard.lower < 0), loc.upper + stretched(standard.upper, standard.upper > 0)}
}

// moves reports whether a parent can move an end of the range.
func (c *conditional) moves() bool {
	cut := c.given.has("min", "max")
	return slices.ContainsFunc(c.links, func(k link) bool {
		switch k.argument {
		case "loc":
			return !cut && (finite(c.base.lower) || finite(c.base.upper))
		case "scale": // It leaves an end that lies at loc.
			loc := 0.0
			if !c.shifted {
				loc = c.given["loc"]
			}
			return !cut && (finite(c.base.lower) && c.base.lower != loc || finite(c.base.upper))
		}
		return k.argument == "min" || k.argument == "max"
	})
}

// reach is the range that leaves a tail at either end, with each parent at either end
// of its own reach. It writes over x.
func (c *conditional) reach(parents []interval, tail float64, x []float64) interval {
	found := interval{math.Inf(1), math.Inf(-1)}
	for corner := range 1 << len(c.links) {
		for bit, k := range c.links {
			if x[k.axis] = parents[k.axis].lower; corner>>bit&1 == 1 {
				x[k.axis] = parents[k.axis].upper
			}
		}
		l := c.at(x)
		found = interval{min(found.lower, l.quantile(tail)), max(found.upper, l.quantile(1-tail))}
	}
	return found
}

// Reach gives the range of each input. One with no end stops where it leaves endlessTail.
func (s *Space) Reach() (lowest, highest []float64) {
	lowest, highest = slices.Clone(s.inputs), slices.Clone(s.inputs)
	reaches, x := make([]interval, len(s.laws)), make([]float64, len(s.laws))
	for _, b := range s.blocks {
		for i := b.axes().first; i < b.axes().end; i++ {
			reaches[i] = s.laws[i].reach(reaches, endlessTail, x)
			lower, upper := s.sampled[i].Bounds()
			if !finite(lower) {
				lower = reaches[i].lower
			}
			if !finite(upper) {
				upper = reaches[i].upper
			}
			lowest[s.positions[i]], highest[s.positions[i]] = lower, upper
		}
	}
	return lowest, highest
}

// Dependent reports whether a sampled parameter's value depends on other axes than its own.
func (s *Space) Dependent(axis int) bool { return s.laws[axis].links != nil || s.sampled[axis].joint() }

// addAncestors marks the axes on which the marked ones depend.
func (s *Space) addAncestors(marked []bool) {
	for _, b := range slices.Backward(s.blocks) {
		needed := false
		for i := b.axes().end - 1; i >= b.axes().first; i-- {
			if needed = needed || marked[i]; needed {
				marked[i] = true
				for _, k := range s.laws[i].links {
					marked[k.axis] = true
				}
			}
		}
	}
}
