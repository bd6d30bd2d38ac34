package posterior

import (
	"cmp"
	"math"
	"slices"
	"sort"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat/distuv"
)

// Marginal is the posterior of one column. A periodic column is cut opposite
// its mean and unrolled, so its quantiles may lie outside the prior's range.
type Marginal struct {
	Moments
	// Undefined is the share of the weight whose value is NaN or infinite. All
	// else describes the rest.
	Undefined float64

	column Column    // With the edges of the unrolled period, if periodic.
	values []float64 // Distinct and rising.
	below  []float64 // below[i] is the weight of values[:i].
	ess    float64
}

// NewMarginal takes a column's values, and their weights, which sum to one.
func NewMarginal(column Column, values, weights []float64) *Marginal {
	m := &Marginal{column: column}
	kept, keptWeights := make([]float64, 0, len(values)), make([]float64, 0, len(values))
	for i, value := range values {
		if !Finite(value) {
			m.Undefined += weights[i]
		} else if weights[i] > 0 {
			kept, keptWeights = append(kept, value), append(keptWeights, weights[i])
		}
	}
	if len(kept) == 0 {
		m.Moments, m.Undefined = WeightedMoments(nil, nil), math.Ceil(min(m.Undefined, 1))
		return m
	}
	total := floats.Sum(keptWeights)
	for i := range keptWeights {
		keptWeights[i] /= total
	}
	m.ess = 1 / floats.Dot(keptWeights, keptWeights)
	if column.Periodic {
		m.unroll(kept, keptWeights)
		m.accumulate(kept, keptWeights)
		return m
	}
	m.Moments = WeightedMoments(kept, keptWeights)
	m.accumulate(kept, keptWeights)
	// Nothing holds a worker's value to the range that was stated for it.
	if (column.Derived || column.Mapped) && m.values[0] < column.Min {
		m.column.Min = math.Inf(-1)
	}
	if (column.Derived || column.Mapped) && m.values[len(m.values)-1] > column.Max {
		m.column.Max = math.Inf(1)
	}
	return m
}

// Bounds returns the edges within which all values lie. Those of a periodic
// column are half a period to either side of its mean.
func (m *Marginal) Bounds() (lower, upper float64) { return m.column.Min, m.column.Max }

// unroll moves the values into the period around their mean, and sets the moments.
func (m *Marginal) unroll(values, weights []float64) {
	period := m.column.Max - m.column.Min
	centre := circularCentre(m.column, values, weights)
	m.column.Min, m.column.Max = centre-period/2, centre+period/2
	const farSide = 0.1 // Share of the circle that counts as opposite the mean.
	opposite := 0.0
	for i, value := range values {
		values[i] = Wrap(value, m.column.Min, period)
		if math.Abs(values[i]-centre) > period*(1-farSide)/2 {
			opposite += weights[i]
		}
	}
	m.Moments = WeightedMoments(values, weights)
	// When the mean moves, mass crosses the cut and pulls it further, the more
	// so the nearer the density at the cut is to that of a flat posterior.
	if opposite > 0 {
		m.MeanError = min(m.MeanError/max(1-opposite/farSide, 0), m.SD)
	}
}

func (m *Marginal) accumulate(values, weights []float64) {
	type pair struct{ value, weight float64 }
	pairs := make([]pair, 0, len(values))
	for i, value := range values {
		// Most dead points of a long run are too light to move a quantile.
		if weights[i] > 1e-18 {
			pairs = append(pairs, pair{value, weights[i]})
		}
	}
	slices.SortFunc(pairs, func(a, b pair) int { return cmp.Compare(a.value, b.value) })
	m.values, m.below = make([]float64, 0, len(pairs)), make([]float64, 1, len(pairs)+1)
	for i, p := range pairs {
		if i == 0 || p.value != pairs[i-1].value {
			m.values, m.below = append(m.values, p.value), append(m.below, m.below[len(m.values)])
		}
		m.below[len(m.values)] += p.weight
	}
}

// rank is the index of the first value at which the weight reaches share.
func (m *Marginal) rank(share float64) int {
	return min(sort.SearchFloat64s(m.below[1:], share), len(m.values)-1)
}

// Quantile is the lowest value with the given share of the weight at or below
// it. It is always a sample's own value, and NaN if there is none.
func (m *Marginal) Quantile(share float64) float64 {
	if len(m.values) == 0 {
		return math.NaN()
	}
	return m.values[m.rank(share)]
}

// Atoms returns the distinct values and the weight of each.
func (m *Marginal) Atoms() (values, weights []float64) {
	weights = make([]float64, len(m.values))
	for i := range weights {
		weights[i] = m.below[i+1] - m.below[i]
	}
	return m.values, weights
}

// Kind says which ends of an interval the data set.
type Kind string

// The kinds of interval. An end that the data do not set is the prior's edge.
const (
	TwoSided      Kind = "two_sided"
	UpperLimit    Kind = "upper_limit"
	LowerLimit    Kind = "lower_limit"
	Unconstrained Kind = "unconstrained"
)

// Interval returns the credible interval that holds the given share of the
// posterior. It has equal tails unless the posterior reaches a prior's edge.
//
// The rule for that is GetDist's: the density at the edge, relative to the
// peak, exceeds that of a Gaussian at the ends of its own interval.
func (m *Marginal) Interval(level float64) (kind Kind, lower, upper float64) {
	lower, upper = m.Quantile((1-level)/2), m.Quantile((1+level)/2)
	if !(lower < upper) || m.hasGap() {
		return TwoSided, lower, upper
	}
	z := distuv.UnitNormal.Quantile((1 + level) / 2)
	threshold := math.Exp(-z*z/2) * m.peakDensity()
	// The window is well inside the tail, yet holds enough samples to be steady.
	window := min(max(0.3*(1-level), 20/m.ess), 0.25)
	i, j := m.rank(window), m.rank(1-window)
	atMin := m.below[i+1] > threshold*m.width(m.column.Min, m.values[i])
	atMax := 1-m.below[j] > threshold*m.width(m.values[j], m.column.Max)
	switch {
	case atMin && atMax:
		return Unconstrained, m.column.Min, m.column.Max
	case m.column.Periodic:
		return TwoSided, lower, upper
	case atMin:
		return UpperLimit, m.column.Min, m.Quantile(level)
	case atMax:
		return LowerLimit, m.Quantile(1 - level), m.column.Max
	}
	return TwoSided, lower, upper
}

// hasGap reports whether nearly empty ground parts the posterior. A limit would
// then say little, even if one of the parts lies at an edge.
func (m *Marginal) hasGap() bool {
	var densities [20]float64
	if m.ess < 5*float64(len(densities)) {
		return false
	}
	for k := range densities {
		step := 1 / float64(len(densities))
		densities[k] = step / m.width(m.Quantile(float64(k)*step), m.Quantile(float64(k+1)*step))
	}
	for k := 1; k < len(densities)-1; k++ {
		if densities[k] < 0.05*min(slices.Max(densities[:k]), slices.Max(densities[k+1:])) {
			return true
		}
	}
	return false
}

// peakDensity is the highest mean density over a stretch with a fifth of the weight.
func (m *Marginal) peakDensity() float64 {
	peak, j := 0.0, 0
	for i := range m.values {
		for j < len(m.values) && (j < i || m.below[j+1]-m.below[i] < 0.2) {
			j++
		}
		if j == len(m.values) {
			break
		}
		peak = max(peak, (m.below[j+1]-m.below[i])/m.width(m.values[i], m.values[j]))
	}
	return peak
}

// Support returns the edges beyond which the posterior is zero: the Bounds, or
// the outermost sample where the density ends in a cliff, as at an excluded region.
func (m *Marginal) Support() (lower, upper float64) {
	lower, upper = m.Bounds()
	window := max(0.005, 20/m.ess)
	if m.column.Integer || m.column.Periodic || window > 0.1 {
		return lower, upper
	}
	peak := m.peakDensity()
	if first := m.values[0]; window > 0.2*peak*m.width(first, m.Quantile(window)) {
		lower = first
	}
	if last := m.values[len(m.values)-1]; window > 0.2*peak*m.width(m.Quantile(1-window), last) {
		upper = last
	}
	return lower, upper
}

// width measures the stretch from a to b, both included. A log-uniform prior is
// measured in logs, or its own slope would pass for an upper limit.
func (m *Marginal) width(a, b float64) float64 {
	switch {
	case m.column.Integer:
		return b - a + 1
	case m.column.Logarithmic && !m.column.Periodic:
		return math.Log(b) - math.Log(a)
	}
	return b - a
}
