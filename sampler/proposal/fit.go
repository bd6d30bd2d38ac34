package proposal

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/nestling/nestling/internal/geometry"
	"github.com/nestling/nestling/internal/linalg"
	"github.com/nestling/nestling/sampler"
)

const (
	maxComponents = 64
	// tailPoints are enough to keep some in a tail with a thousandth of the mass.
	tailPoints = 50_000
	// A mixture is refined until it is this close to the posterior, in nats, or
	// gains less than minGain on held-out points twice in a row.
	closeEnough = 0.04
	minGain     = 0.015
	// coverShare goes to one Gaussian over the whole mode, to bridge the others.
	coverShare = 0.03
	// Each leader of a conditional map gets a Gaussian with this share, and this many times its width.
	leaderShare, leaderStretch = 0.05, 2.2
)

// fitMixture fits a density to one mode's weighted points. It fails if there
// are too few to give a shape.
func fitMixture(history *sampler.History, mode sampler.Weighted, scaled bool, settings Settings) (Mixture, bool) {
	d := history.Dimensions
	if len(mode.Numbers) < d+3 {
		return Mixture{}, false
	}
	logEvidence := mode.LogEvidence()
	numbers, weights := mode.Clipped(d).Thinned(min(3000+30*d*d, 40_000))
	points := history.Gather(numbers)
	mixture := Mixture{Transform: chooseTransform(points, weights, func() (*linalg.Points, []float64) {
		numbers, weights := mode.Clipped(d).Thinned(tailPoints)
		return history.Gather(numbers), weights
	}, settings)}
	logJacobians := mixture.Transform.forward(points)

	// EM forms covariances, which are only safe once the points are whitened.
	whole := geometry.FitFrame(points, weights, nil)
	if sparse, parameters := sparsen(whole.Factor, d, 1/floats.Dot(weights, weights)); sparse != nil {
		mixture.Components, mixture.Parameters = []Component{NewComponent(1, whole.Center, sparse)}, parameters
		mixture.stretchLeaders(mixture.Components[0].Frame)
		return mixture, true
	}
	all := &fitting{points: points, weights: weights, logTargets: make([]float64, len(numbers))}
	point := make([]float64, d)
	for i, number := range numbers {
		points.Set(i, whole.ToWhitened(point, points.Point(point, i)))
		all.logTargets[i] = history.LogLikes[number] - logEvidence - logJacobians[i] + whole.LogDeterminant()
	}

	// Long axes are judged with each parameter scaled to its own width.
	view := slices.Clone(whole.Factor)
	for j := range d {
		floats.Scale(1/whole.Width(j), view[j*d:(j+1)*d])
	}
	var clusters []cluster
	switch {
	case scaled && settings.UsedMCMC:
		// The nested evidence is too rough to say how close the mixture is.
		clusters = all.widen(all.converge(all.grow(view, math.Inf(-1)), 5))
	case scaled:
		clusters = all.widen(all.converge(all.grow(view, closeEnough), 5))
	default:
		// The divergence is known only up to a constant. This one makes it zero
		// for a single Gaussian.
		floats.AddConst(-float64(d)*(1+logTwoPi)/2-floats.Dot(weights, all.logTargets), all.logTargets)
		clusters = all.converge(all.grow(view, math.Inf(-1)), 5)
	}
	for _, c := range clusters {
		mixture.Components = append(mixture.Components, NewComponent(c.Weight, whole.FromWhitened(c.Center), linalg.MulLowers(whole.Factor, c.Factor, d)))
	}
	mixture.Parameters = len(clusters) * (d + 1) * (d + 2) / 2
	if len(clusters) > 1 {
		mixture.add(whole, coverShare)
	}
	mixture.stretchLeaders(whole)
	return mixture, true
}

func (m *Mixture) add(frame geometry.Frame, share float64) {
	for k := range m.Components {
		m.Components[k].Weight *= 1 - share
	}
	m.Components = append(m.Components, Component{Weight: share, Frame: frame})
}

// stretchLeaders adds a copy of a Gaussian that is far longer along each axis on which others depend.
// Its draws go where the transform says that the posterior goes on, beyond the points that it was fitted to.
func (m *Mixture) stretchLeaders(whole geometry.Frame) {
	for _, j := range m.Transform.leaders() {
		stretch := slices.Repeat([]float64{1}, len(whole.Center))
		stretch[j] = leaderStretch
		m.add(geometry.NewFrame(whole.Center, whole.Basis().Stretched(stretch, 1).Factor(), nil), leaderShare)
	}
}

// neckScales narrow the axes whose widths depend on a leader. Points at the edge of what has been
// sampled come from wider places, so a fit to them makes a neck too wide beyond that edge.
var neckScales = []float64{1, 0.6, 0.35}

// Stretched has only those Gaussians, of the mixtures that have any, each at all the neckScales.
func (p Proposal) Stretched() (stretched Proposal) {
	for k, m := range p.Mixtures {
		count, own := len(m.Transform.leaders()), Mixture{Transform: m.Transform}
		for _, c := range m.Components[len(m.Components)-count:] {
			for _, scale := range neckScales {
				scales := slices.Repeat([]float64{1}, len(c.Center))
				for _, step := range m.Transform {
					if conditional, ok := step.(ConditionalGaussian); ok && len(conditional.LogWidth) > 1 {
						scales[conditional.Axis] = scale
					}
				}
				own.Components = append(own.Components, NewComponent(1/float64(count*len(neckScales)), c.Center, c.Basis().Stretched(scales, 1).Factor()))
			}
		}
		if count > 0 {
			stretched.Add(own, p.Shares[k])
		}
	}
	stretched.Normalize()
	return stretched
}

// Leaders lists the axes that bend or scale others in any of the mixtures.
func (p Proposal) Leaders() []int {
	var all Transform
	for _, m := range p.Mixtures {
		all = append(all, m.Transform...)
	}
	return all.leaders()
}

// grow doubles the number of clusters for as long as held-out points gain by it.
// It splits either along their length, which follows a curve, or by likelihood,
// which finds a narrow core within a broad one.
func (f *fitting) grow(view []float64, enough float64) []cluster {
	d := f.points.Dimensions
	unit := NewComponent(1, make([]float64, d), geometry.Identity(d))
	best := []cluster{{unit, unit}}
	training := f.subset(func(i int) bool { return i%4 != 0 })
	heldOut := f.subset(func(i int) bool { return i%4 == 0 })

	clusters := training.converge(best, 1)
	least := heldOut.expect(clusters)
	for misses := 0; misses < 2 && least > enough && 2*len(clusters) <= maxComponents; {
		lengthwise := training.converge(training.halve(clusters, func(c *cluster) []float64 { return training.along(c, view) }), 15)
		byLikelihood := training.converge(training.halve(clusters, func(*cluster) []float64 { return training.logTargets }), 15)
		divergence, other := heldOut.expect(lengthwise), heldOut.expect(byLikelihood)
		clusters = lengthwise
		if other < divergence {
			clusters, divergence = byLikelihood, other
		}
		misses++
		if divergence < least-minGain {
			best, least, misses = clusters, divergence, 0
		}
	}
	return best
}
