package proposal

import (
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/nestling/nestling/internal/linalg"
	"github.com/nestling/nestling/internal/resample"
)

// A family is a few draws that share their slow values, and so cost one slow call.
// Each of them alone follows the proposal, so weights stay as they are. But only
// whole families are independent, so errors are computed from their summed weights.

// Draw makes a family of so many draws, and appends those that are in the cube to dst.
func (p *Proposal) Draw(dst []float64, d int, quick []int, size int, random *rand.Rand) []float64 {
	if p.Whole != nil {
		return append(dst, p.Whole.Draw(random)...)
	}
	if p.cumulative == nil {
		p.cumulative = resample.Cumulative(p.Shares)
	}
	k, point := resample.Pick(p.cumulative, random.Float64()), make([]float64, d)
	if k >= len(p.Mixtures) {
		for range size {
			if p.Ellipsoids[k-len(p.Mixtures)].Draw(point, random) && p.Order.Holds(point) {
				dst = append(dst, point...)
			}
		}
		return dst
	}
	m, shared := &p.Mixtures[k], make([]float64, d)
	c, scale := m.drawTransformed(shared, random)
	var quickAxes [][]float64
	if size > 1 {
		quickAxes = c.removeQuick(shared, quick)
	}
	for range size {
		copy(point, shared)
		for _, axis := range quickAxes {
			floats.AddScaled(point, scale*random.NormFloat64(), axis)
		}
		if c.wrap(point) && m.Transform.backward(point) && p.Order.Holds(point) {
			dst = append(dst, point...)
		}
	}
	return dst
}

// removeQuick moves a draw to the mean of the quick coordinates, given its slow ones.
// It returns the axes of their Gaussian about that mean.
func (c *Component) removeQuick(draw []float64, quick []int) [][]float64 {
	if c.quickAxes == nil {
		c.quickAxes = linalg.ConditionalAxes(c.Whiten, len(draw), quick)
		for k, axis := range c.quickAxes {
			c.whitenedAxes = append(c.whitenedAxes, slices.Clone(axis))
			linalg.MulLower(c.Whiten, c.whitenedAxes[k])
		}
	}
	whitened := c.ToWhitened(nil, draw)
	for k, axis := range c.quickAxes {
		floats.AddScaled(draw, -floats.Dot(c.whitenedAxes[k], whitened), axis)
	}
	return c.quickAxes
}

// ForFamilies thins the defensive ellipsoids, whose draws are all slow, so that
// they cost as many slow calls as they would without families.
func (p Proposal) ForFamilies(size int) Proposal {
	if size > 1 {
		p.Shares, p.cumulative = slices.Clone(p.Shares), nil
		floats.Scale(1/float64(size), p.Shares[len(p.Mixtures):])
		p.Normalize()
	}
	return p
}
