package proposal

import (
	"math"
	"slices"
	"sort"

	"gonum.org/v1/gonum/floats"

	"github.com/nestling/nestling/internal/geometry"
	"github.com/nestling/nestling/internal/linalg"
)

const (
	maxBumps = 12
	// bumpGroups is how many groups of neighboring values a marginal is fitted to.
	bumpGroups = 400
	// floorShare goes to one broad bump, so that the gaps between others are drawn from.
	floorShare = 0.002
)

// MarginalMap is a rising, piecewise linear map of one axis that makes its marginal
// posterior a standard normal. Skews and bumps that are slight along each axis
// multiply in many dimensions, beyond what any mixture of Gaussians can follow.
type MarginalMap struct {
	Axis     int
	From, To []float64 // Its knots.
}

func (m MarginalMap) forward(points *linalg.Points, logJacobians []float64) {
	axis := points.Axis(m.Axis)
	for i, x := range axis {
		z, slope := m.At(x)
		axis[i], logJacobians[i] = z, logJacobians[i]+math.Log(slope)
	}
}

func (m MarginalMap) backward(point []float64) bool {
	point[m.Axis], _ = m.Inverse().At(point[m.Axis])
	return true
}

// Inverse maps the other way.
func (m MarginalMap) Inverse() MarginalMap { return MarginalMap{m.Axis, m.To, m.From} }

// At continues the end segments outward.
func (m MarginalMap) At(x float64) (y, slope float64) {
	i := min(max(sort.SearchFloat64s(m.From, x), 1), len(m.From)-1)
	slope = (m.To[i] - m.To[i-1]) / (m.From[i] - m.From[i-1])
	return m.To[i-1] + slope*(x-m.From[i-1]), slope
}

// bump is one Gaussian of a marginal, or one group of the values that it is fitted to.
type bump struct{ weight, mean, variance float64 }

// chooseMarginals returns a map for each axis whose marginal is not a Gaussian.
func chooseMarginals(points *linalg.Points, weights []float64, _ []int) (maps []Map) {
	fits := make([][]bump, points.Dimensions)
	linalg.Each(len(fits), func(j int) { fits[j] = fitMarginal(points.Axis(j), weights) })
	for j, bumps := range fits {
		if bumps != nil {
			maps = append(maps, tabulate(j, bumps))
		}
	}
	return maps
}

// fitMarginal returns nil if one Gaussian will do.
func fitMarginal(values, weights []float64) []bump {
	groups := groupValues(values, weights)
	whole := mergeBumps(groups)
	if len(groups) < 10 || !(whole.variance > 0) {
		return nil
	}
	// Bumps are added by the Bayesian information criterion.
	ess := 1 / floats.Dot(weights, weights)
	penalty := 1.5 * math.Log(ess) / ess
	bumps := []bump{whole}
	best, highest := slices.Clone(bumps), fitBumps(bumps, groups)-penalty
	for misses := 0; misses < min(len(best)+1, 3) && len(bumps) < maxBumps; misses++ {
		var next []bump
		nextScore := math.Inf(-1)
		for k, b := range bumps {
			shift := 0.8 * math.Sqrt(b.variance)
			trial := append(slices.Clone(bumps), bump{b.weight / 2, b.mean + shift, b.variance / 3})
			trial[k] = bump{b.weight / 2, b.mean - shift, b.variance / 3}
			score := fitBumps(trial, groups)
			if score > nextScore {
				next, nextScore = trial, score
			}
		}
		bumps = next
		if next == nil {
			break
		}
		score := fitBumps(bumps, groups) - penalty*float64(len(bumps))
		if score > highest {
			best, highest, misses = slices.Clone(bumps), score, -1
		}
	}
	if len(best) == 1 {
		return nil
	}
	return append(best, bump{floorShare, whole.mean, 6 * whole.variance})
}

// groupValues sums up values in bins of equal width.
func groupValues(values, weights []float64) []bump {
	low := floats.Min(values)
	width := (floats.Max(values) - low) / bumpGroups
	if !(width > 0) {
		return nil
	}
	groups := make([]bump, bumpGroups+1)
	for i, x := range values {
		k := int((x - low) / width)
		groups[k] = bump{groups[k].weight + weights[i], low + (float64(k)+0.5)*width, width * width / 12}
	}
	return slices.DeleteFunc(groups, func(g bump) bool { return g.weight == 0 })
}

func mergeBumps(parts []bump) (whole bump) {
	if len(parts) == 0 {
		return whole
	}
	// Summing offsets keeps the variance exact on a very narrow axis.
	var first, second float64
	for _, p := range parts {
		offset := p.mean - parts[0].mean
		whole.weight, first, second = whole.weight+p.weight, first+p.weight*offset, second+p.weight*(offset*offset+p.variance)
	}
	first /= whole.weight
	return bump{whole.weight, parts[0].mean + first, second/whole.weight - first*first}
}

// fitBumps improves the bumps by EM, and returns their mean log-density.
func fitBumps(bumps, groups []bump) (score float64) {
	densities, sums := make([][]float64, len(bumps)), make([]float64, len(groups))
	for k := range densities {
		densities[k] = make([]float64, len(groups))
	}
	parts := slices.Clone(groups)
	for range 25 {
		clear(sums)
		for k, b := range bumps {
			logHeight := math.Log(b.weight) - math.Log(b.variance/groups[0].variance)/2
			for i, g := range groups {
				densities[k][i] = max(logHeight-((g.mean-b.mean)*(g.mean-b.mean)+g.variance)/(2*b.variance), -200)
			}
			linalg.Exp(densities[k])
			floats.Add(sums, densities[k])
		}
		for k := range bumps {
			for i, g := range groups {
				parts[i].weight = g.weight * densities[k][i] / sums[i]
			}
			bumps[k] = mergeBumps(parts)
			bumps[k].variance = max(bumps[k].variance, 12*groups[0].variance)
		}
	}
	for i, g := range groups {
		score += g.weight * math.Log(sums[i])
	}
	return score
}

// tabulate lays knots through each bump, and maps them by the bumps' distribution function.
func tabulate(axis int, bumps []bump) MarginalMap {
	var knots []float64
	total := 0.0
	for _, b := range bumps {
		total += b.weight
		for z := -4.0; z <= 4; z += 0.25 {
			knots = append(knots, b.mean+z*math.Sqrt(b.variance))
		}
	}
	slices.Sort(knots)
	w := MarginalMap{Axis: axis}
	for _, x := range slices.Compact(knots) {
		below := 0.0
		for _, b := range bumps {
			below += b.weight / total * math.Erfc((b.mean-x)/math.Sqrt(2*b.variance)) / 2
		}
		z := geometry.Probit(min(max(below, 1e-15), 1-1e-15))
		if len(w.To) == 0 || z > w.To[len(w.To)-1]+1e-6 {
			w.From, w.To = append(w.From, x), append(w.To, z)
		}
	}
	return w
}
