package importance

import (
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/nestling/nestling/internal/linalg"
	"github.com/nestling/nestling/internal/logspace"
	"github.com/nestling/nestling/sampler"
)

// A family is a few draws that share their slow values, and so cost one slow call.
// Each of them alone follows the proposal, so weights stay as they are. But only
// whole families are independent, so errors are computed from their summed weights.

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
	c, scale := m.drawCharted(charted, random)
	if c.quickAxes == nil {
		c.quickAxes = linalg.ConditionalAxes(c.Whiten, d, quick)
		for _, axis := range c.quickAxes {
			c.whitenedAxes = append(c.whitenedAxes, slices.Clone(axis))
			linalg.MulLower(c.Whiten, c.whitenedAxes[len(c.whitenedAxes)-1])
		}
	}
	// The draw's own place along each of those axes is taken away, and a new one added.
	whitened := floats.SubTo(make([]float64, d), charted, c.Mean)
	linalg.MulLower(c.Whiten, whitened)
	for k, axis := range c.quickAxes {
		floats.AddScaled(charted, -floats.Dot(c.whitenedAxes[k], whitened), axis)
	}
	for range size {
		copy(point, charted)
		for _, axis := range c.quickAxes {
			floats.AddScaled(point, scale*random.NormFloat64(), axis)
		}
		if m.Chart.backward(point) {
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

// byFamily sums the weights of each of the round's families.
func (r *Round) byFamily(w weighted) []float64 {
	if r.Families == nil {
		return w.logWeights
	}
	var sums []float64
	last := -1
	for i, number := range w.numbers {
		if family, _ := slices.BinarySearch(r.Families, number+1); family != last {
			sums, last = append(sums, logspace.Zero), family
		}
		sums[len(sums)-1] = logspace.Add(sums[len(sums)-1], w.logWeights[i])
	}
	return sums
}

func (v *Verifier) familySize() float64 {
	_, size := sampler.QuickAxes(v.Axes)
	return float64(size)
}

// estimate is Estimate for some of the last round's draws.
func (v *Verifier) estimate(w weighted, draws float64) (sampler.Estimate, float64) {
	return Estimate(v.round().byFamily(w), draws/v.familySize())
}

// widenErrors gives a result the errors and the ESS of whole families.
func (v *Verifier) widenErrors(result *sampler.Result, draws float64) {
	modes := make([]weighted, len(result.Modes))
	for _, sample := range result.Samples {
		mode := &modes[sample.Mode]
		mode.numbers, mode.logWeights = append(mode.numbers, sample.Number), append(mode.logWeights, sample.LogWeight)
	}
	for m, mode := range modes {
		evidence, ess := v.estimate(mode, draws)
		result.Modes[m].Evidence.Error, result.Modes[m].ESS = evidence.Error, ess
	}
	w, _ := v.weights()
	result.Evidence, result.ESS = v.estimate(w, draws)
}
