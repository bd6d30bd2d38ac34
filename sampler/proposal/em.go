package proposal

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/nestling/nestling/internal/geometry"
	"github.com/nestling/nestling/internal/linalg"
	"github.com/nestling/nestling/internal/logspace"
	"github.com/nestling/nestling/internal/resample"
)

// cluster is a component being fitted. Its covariance leans toward the shape of
// the component that it was split from, which keeps a small one from collapsing.
type cluster struct {
	Component
	anchor Component
}

// fitting is weighted expectation-maximization on one set of points.
type fitting struct {
	points  *linalg.Points
	weights []float64 // They sum to one.
	// logTargets is the posterior's own log-density at the points.
	logTargets []float64

	// shares[k][i] is the part of point i that belongs to cluster k.
	shares            [][]float64
	logDensities      []float64
	offsets, weighted linalg.Points
	sums              []float64
}

// subset returns the fitting of every point for which keep is true.
func (f *fitting) subset(keep func(i int) bool) *fitting {
	kept := slices.DeleteFunc(resample.Indices(0, len(f.weights)), func(i int) bool { return !keep(i) })
	part := &fitting{points: f.points.Select(kept), weights: resample.At(f.weights, kept), logTargets: resample.At(f.logTargets, kept)}
	floats.Scale(1/floats.Sum(part.weights), part.weights)
	return part
}

// expect shares out the points, and returns the divergence of the mixture from
// the posterior.
func (f *fitting) expect(clusters []cluster) float64 {
	for len(f.shares) < len(clusters) {
		f.shares = append(f.shares, f.points.Vector(nil))
	}
	f.logDensities, f.sums = f.points.Vector(f.logDensities), f.points.Vector(f.sums)
	tops := f.logDensities
	for i := range tops {
		tops[i] = logspace.Zero
	}
	for k, c := range clusters {
		shares, logHeight := f.shares[k], c.logHeight()
		for i, distance := range c.Distances(shares, f.points) {
			shares[i] = logHeight - distance/2
			tops[i] = max(tops[i], shares[i])
		}
	}
	clear(f.sums)
	for _, shares := range f.shares[:len(clusters)] {
		linalg.AddScaled(shares, -1, tops)
		for i, logShare := range shares {
			shares[i] = max(logShare, -200) // Denormal products are very slow.
		}
		linalg.Exp(shares)
		linalg.AddScaled(f.sums, 1, shares)
	}
	divergence := 0.0
	for i, sum := range f.sums {
		f.logDensities[i] += math.Log(sum)
		f.sums[i] = 1 / sum
		// The proposal's heavy tails limit what a stray point can cost.
		divergence += f.weights[i] * min(f.logTargets[i]-f.logDensities[i], 12)
	}
	for _, shares := range f.shares[:len(clusters)] {
		floats.Mul(shares, f.sums)
	}
	return divergence
}

// maximize refits each cluster to its shares under the given weights, and drops
// those with too few points.
func (f *fitting) maximize(clusters []cluster, weights []float64) []cluster {
	var fitted []cluster
	total := 0.0
	for k, c := range clusters {
		floats.Mul(f.shares[k], weights)
		if component, ok := f.estimate(f.shares[k], c.anchor); ok {
			fitted = append(fitted, cluster{component, c.anchor})
			total += component.Weight
		}
	}
	if fitted == nil {
		return clusters
	}
	for k := range fitted {
		fitted[k].Weight /= total
	}
	return fitted
}

// estimate fits one Gaussian to the points under the given weights.
func (f *fitting) estimate(weights []float64, anchor Component) (Component, bool) {
	d, n := f.points.Dimensions, f.points.Count
	total := floats.Sum(weights)
	count := total * total / linalg.Dot(weights, weights)
	if !(count > float64(d+2)) || total < 1e-6 {
		return Component{}, false
	}
	f.offsets.CopyFrom(f.points)
	f.weighted.Resize(d, n)
	mean, covariance := make([]float64, d), make([]float64, d*d)
	for j := range d {
		mean[j] = linalg.Dot(weights, f.points.Axis(j)) / total
		floats.AddConst(-mean[j], f.offsets.Axis(j))
		floats.MulTo(f.weighted.Axis(j), f.offsets.Axis(j), weights)
	}
	linalg.Mul(linalg.Matrix{Rows: d, Cols: d, Stride: d, Data: covariance}, 1/total, f.weighted.Matrix(), false, f.offsets.Matrix(), true, 0)
	// The anchor lends its shape, scaled to this cluster's size.
	size := 0.0
	for i := range d {
		row := anchor.Whiten[i*d : (i+1)*d]
		for j, entry := range row {
			size += entry * linalg.Dot(covariance[j*d:(j+1)*d], row) / float64(d)
		}
	}
	lean := size * float64(d+2) / count
	for j := range d {
		for k := range j + 1 {
			covariance[j*d+k] += lean * linalg.Dot(anchor.Factor[j*d:(j+1)*d], anchor.Factor[k*d:])
		}
	}
	if !linalg.Cholesky(covariance, d) {
		return Component{}, false
	}
	return NewComponent(total, mean, covariance), true
}

// converge runs EM until a round gains little.
func (f *fitting) converge(clusters []cluster, rounds int) []cluster {
	previous := math.Inf(1)
	for round := range rounds {
		divergence := f.expect(clusters)
		if round > 3 && previous-divergence < 0.002 {
			break
		}
		previous, clusters = divergence, f.maximize(clusters, f.weights)
	}
	return clusters
}

// halve splits every cluster in two at the weighted mean of some measure of its
// points. A cluster with too few points stays whole.
func (f *fitting) halve(clusters []cluster, measure func(c *cluster) []float64) []cluster {
	f.expect(clusters)
	var halves []cluster
	upper := f.points.Vector(nil)
	for k, c := range clusters {
		lower, values := f.shares[k], measure(&c)
		floats.Mul(lower, f.weights)
		middle := linalg.Dot(lower, values) / floats.Sum(lower)
		for i, value := range values {
			upper[i] = 0
			if value > middle {
				upper[i], lower[i] = lower[i], 0
			}
		}
		a, fitsA := f.estimate(lower, c.Component)
		b, fitsB := f.estimate(upper, c.Component)
		if fitsA && fitsB {
			halves = append(halves, cluster{a, c.Component}, cluster{b, c.Component})
		} else {
			halves = append(halves, c)
		}
	}
	return halves
}

// along returns the points' places along a cluster's longest axis, as seen
// through the given lower-triangular map.
func (f *fitting) along(c *cluster, view []float64) []float64 {
	d := f.points.Dimensions
	shape := linalg.MulLowers(view, c.Factor, d)
	direction := slices.Repeat([]float64{1}, d)
	for range 20 { // Power iteration.
		direction = linalg.MulTransposed(shape, direction)
		linalg.MulLower(shape, direction)
		floats.Scale(1/floats.Norm(direction, 2), direction)
	}
	return geometry.Project(f.points, linalg.MulTransposed(view, direction), make([]float64, d))
}

// widen moves the mixture toward the least variance of the importance weights.
// Maximum likelihood puts up with thin tails, which that variance does not.
func (f *fitting) widen(clusters []cluster) []cluster {
	stressed := slices.Clone(f.weights)
	for round := range 4 {
		f.expect(clusters)
		for i, weight := range f.weights {
			ratio := math.Exp(min(f.logTargets[i]-f.logDensities[i], 3))
			stressed[i] += (weight*ratio - stressed[i]) / float64(round+2)
		}
		clusters = f.maximize(clusters, stressed)
	}
	return clusters
}
