package svm

import (
	"cmp"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/nestling/nestling/internal/linalg"
)

const (
	newcomers = 64   // From each side, to a working set.
	maxFree   = 1024 // In a working set. This bounds its matrix to about 10 MB.
)

// trainer solves the whole problem through a series of small working sets, since
// most points lie far from the boundary and never get a weight.
type trainer struct {
	dual
	points      *linalg.Points
	gamma       float64
	center, row []float64
}

func newTrainer(points *linalg.Points, labels []bool, settings Settings) *trainer {
	t := &trainer{points: points, gamma: settings.Gamma, center: make([]float64, points.Dimensions), row: points.Vector(nil)}
	for _, label := range labels {
		if label {
			t.add(0, 0, settings.C, 1)
		} else {
			t.add(0, -settings.C, 0, -1)
		}
	}
	return t
}

func (t *trainer) setWeight(i int, weight float64) {
	if weight != t.weights[i] {
		kernel(t.row, t.points, t.points.Point(t.center, i), t.gamma)
		linalg.AddScaled(t.residuals, t.weights[i]-weight, t.row)
		t.weights[i] = weight
	}
}

// startFrom takes over as much of the earlier weights as is feasible and helps.
func (t *trainer) startFrom(earlier *Classifier) {
	weights := make([]float64, len(t.weights))
	var positive, negative float64
	for k, i := range earlier.Indices {
		if i < len(weights) {
			weights[i] = min(max(earlier.Weights[k], t.low[i]), t.high[i])
			positive, negative = positive+max(weights[i], 0), negative-min(weights[i], 0)
		}
	}
	labels := slices.Clone(t.residuals)
	// Rescaling for a mere rounding error would move weights off their bounds.
	balanced := max(positive, negative) <= min(positive, negative)*(1+1e-12)
	for i, weight := range weights {
		switch {
		case !balanced && weight > 0:
			weight *= min(1, negative/positive)
		case !balanced && weight < 0:
			weight *= min(1, positive/negative)
		}
		t.setWeight(i, weight)
	}
	// The objective is w·(y + r)/2, and zero for a start from nothing.
	if floats.Dot(t.weights, labels)+floats.Dot(t.weights, t.residuals) <= 0 {
		clear(t.weights)
		t.residuals = labels
	}
}

// solve reports whether it reached the tolerance in a number of steps proportional to the points.
func (t *trainer) solve() bool {
	for steps := 50_000 + 200*len(t.weights); ; {
		_, highest, lowest := t.extremes()
		if converged := highest-lowest < tolerance; converged || steps <= 0 {
			return converged
		}
		chosen := t.workingSet()
		set := workingSet{kernel: linalg.NewMatrix(len(chosen), len(chosen))}
		points := t.points.Select(chosen)
		row := points.Vector(nil)
		for k, i := range chosen {
			set.add(t.weights[i], t.low[i], t.high[i], t.residuals[i])
			kernel(row, points, points.Point(t.center, k), t.gamma)
			copy(set.kernel.Row(k), row)
		}
		// A set's exact solution is wasted while points outside it are far off.
		steps -= len(chosen) + set.solve(max(tolerance, (highest-lowest)/10)/2, min(steps, 50*len(chosen)))
		for k, i := range chosen {
			t.setWeight(i, set.weights[k])
		}
	}
}

// workingSet is the points that most want a higher weight, those that most want
// a lower one, and those whose weights are free to answer them.
func (t *trainer) workingSet() []int {
	order := make([]int, len(t.weights))
	for i := range order {
		order[i] = i
	}
	slices.SortFunc(order, func(i, j int) int { return cmp.Or(cmp.Compare(t.residuals[i], t.residuals[j]), i-j) })
	chosen := t.free()
	if len(chosen) > maxFree {
		chosen = nil
	}
	falling, rising := 0, 0
	for k, i := range order {
		if falling < newcomers && t.weights[i] > t.low[i] {
			chosen, falling = append(chosen, i), falling+1
		}
		if j := order[len(order)-1-k]; rising < newcomers && t.weights[j] < t.high[j] {
			chosen, rising = append(chosen, j), rising+1
		}
	}
	slices.Sort(chosen)
	return slices.Compact(chosen)
}
