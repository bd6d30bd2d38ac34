package proposal

import (
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/nestling/nestling/internal/linalg"
)

// DrawFamily makes size draws, and appends those that are in the cube to dst.
func (p *Proposal) DrawFamily(dst []float64, d int, quick []int, size int, random *rand.Rand) []float64 {
	point := make([]float64, d)
	k := p.pick(random)
	if k >= len(p.Mixtures) {
		for range size {
			if p.Ellipsoids[k-len(p.Mixtures)].Draw(point, random) {
				dst = append(dst, point...)
			}
		}
		return dst
	}
	if size == 1 {
		if p.Mixtures[k].draw(point, random) {
			dst = append(dst, point...)
		}
		return dst
	}
	m, charted := &p.Mixtures[k], make([]float64, d)
	c, scale := m.drawTransformed(charted, random)
	if c.quickAxes == nil {
		c.quickAxes = linalg.ConditionalAxes(c.Whiten, d, quick)
		for _, axis := range c.quickAxes {
			c.whitenedAxes = append(c.whitenedAxes, slices.Clone(axis))
			linalg.MulLower(c.Whiten, c.whitenedAxes[len(c.whitenedAxes)-1])
		}
	}
	// The draw's own place along each of those axes is taken away, and a new one added.
	whitened := floats.SubTo(make([]float64, d), charted, c.Center)
	linalg.MulLower(c.Whiten, whitened)
	for k, axis := range c.quickAxes {
		floats.AddScaled(charted, -floats.Dot(c.whitenedAxes[k], whitened), axis)
	}
	for range size {
		copy(point, charted)
		for _, axis := range c.quickAxes {
			floats.AddScaled(point, scale*random.NormFloat64(), axis)
		}
		if m.Transform.backward(point) {
			dst = append(dst, point...)
		}
	}
	return dst
}

// ForFamilies thins the defensive ellipsoids, whose draws are all slow, so that
// they cost as many slow calls as they would without families.
func (p Proposal) ForFamilies(size int) Proposal {
	if size > 1 {
		p.Shares, p.cumulative = slices.Clone(p.Shares), nil
		floats.Scale(1/float64(size), p.Shares[len(p.Mixtures):])
		floats.Scale(1/floats.Sum(p.Shares), p.Shares)
	}
	return p
}
