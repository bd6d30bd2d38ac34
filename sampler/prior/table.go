package prior

import (
	"math"
	"slices"
	"sort"

	"gonum.org/v1/gonum/floats"
)

// table is a density that is linear between given points.
type table struct {
	z, density []float64
	below      []float64 // The mass below each point.
}

func tabulate(lists map[string][]float64) (builder, error) {
	z, density := lists["x"], slices.Clone(lists["pdf"])
	if len(z) < 2 || len(density) != len(z) {
		return nil, badArgument("x", "and pdf must be lists of one length, at least 2, and have %d and %d numbers", len(z), len(density))
	}
	for i := range z[1:] {
		if z[i] >= z[i+1] {
			return nil, badArgument("x", "must rise, but has %v after %v", z[i+1], z[i])
		}
	}
	peak := slices.Max(density)
	if slices.Min(density) < 0 || peak == 0 {
		return nil, badArgument("pdf", "must have no negative value, and some above 0; give the density, not its logarithm")
	}
	for density[0]+density[1] == 0 {
		z, density = z[1:], density[1:]
	}
	for n := len(z); density[n-1]+density[n-2] == 0; n-- {
		z, density = z[:n-1], density[:n-1]
	}
	t := table{z, density, make([]float64, len(z))}
	for i := range z[1:] {
		t.below[i+1] = t.below[i] + (z[i+1]-z[i])*(density[i]/peak+density[i+1]/peak)/2
	}
	total := t.below[len(z)-1]
	floats.Scale(1/total, t.below)
	for i := range density {
		density[i] = density[i] / peak / total
	}
	return func(g arguments) (law, error) { return g.place(t, z[0], z[len(z)-1]), nil }, nil
}

// segment finds the two neighbors in a rising list between which a value lies, and gives the first.
func segment(list []float64, value float64) int {
	return min(max(sort.SearchFloat64s(list, value)-1, 0), len(list)-2)
}

func (t table) quantile(u float64) float64 {
	i := segment(t.below, u)
	width := t.z[i+1] - t.z[i]
	mass, left, right := u-t.below[i], t.density[i]*width, t.density[i+1]*width
	return t.z[i] + width*min(2*mass/(left+math.Sqrt(max(left*left+2*(right-left)*mass, 0))), 1)
}

func (t table) densityAt(i int, z float64) float64 {
	return (t.density[i]*max(t.z[i+1]-z, 0) + t.density[i+1]*max(z-t.z[i], 0)) / (t.z[i+1] - t.z[i])
}

func (t table) cdf(z float64) float64 {
	i := segment(t.z, z)
	return t.below[i] + (z-t.z[i])*(t.density[i]+t.densityAt(i, z))/2
}

func (t table) logDensity(z float64) float64 {
	i := segment(t.z, z)
	if t.density[i]+t.density[i+1] == 0 {
		return math.Inf(-1)
	}
	return math.Log(max(t.densityAt(i, z), tiny)) // Rounding may put a draw on a zero.
}

// gapped reports whether the density is zero along some part of its range.
func (t table) gapped() bool {
	for i := 1; i < len(t.z); i++ {
		if t.density[i-1]+t.density[i] == 0 {
			return true
		}
	}
	return false
}
