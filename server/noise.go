package server

import (
	"cmp"
	"math"
	"slices"
)

// noiseMargin multiplies the widest range of the repeated values at any point.
const noiseMargin = 6

// noiseModel is what repeated calls have shown of a likelihood's randomness.
type noiseModel struct {
	ranges   []float64 // Of ln L and of each derived value.
	flickers bool      // One point has been both allowed and excluded.
}

func hasValue(answer []float64) bool { return finite(answer[0]) }

// unexplained keeps the check points whose difference the noise does not explain.
func (d *noiseModel) unexplained(points []*checkPoint) []*checkPoint {
	for _, w := range points {
		for _, a := range w.fresh {
			for _, b := range w.fresh {
				d.flickers = d.flickers || hasValue(a) && math.IsInf(b[0], -1)
				if hasValue(a) && hasValue(b) {
					for column := range d.ranges {
						d.ranges[column] = max(d.ranges[column], gap(a[column], b[column]))
					}
				}
			}
		}
	}
	return slices.DeleteFunc(points, func(w *checkPoint) bool { return d.column(w) < 0 })
}

// column is the first value that differs, or -1.
func (d *noiseModel) column(w *checkPoint) int {
	for column := range d.ranges {
		if d.excess(w, column) > 0 {
			return column
		}
	}
	return -1
}

// excess is how far the nearest fresh value is beyond what is allowed.
func (d *noiseModel) excess(w *checkPoint, column int) float64 {
	stillWeightless := func(answer []float64) bool { return !(answer[0] > w.stored[0]) }
	if w.weightless && slices.ContainsFunc(w.fresh, stillWeightless) {
		return 0
	}
	if column > 0 && d.ranges[column] > 0 && d.ranges[0] == 0 {
		return 0 // It varies where ln L does not, so it is a diagnostic, such as a count or a time.
	}
	if !hasValue(w.stored) || !slices.ContainsFunc(w.fresh, hasValue) {
		agrees := func(answer []float64) bool { return hasValue(answer) == hasValue(w.stored) }
		if column > 0 || d.flickers || slices.ContainsFunc(w.fresh, agrees) {
			return 0
		}
		return math.Inf(1)
	}
	least, allowed := math.Inf(1), noiseMargin*d.ranges[column]
	for _, answer := range w.fresh {
		if hasValue(answer) {
			least = min(least, gap(answer[column], w.stored[column]))
		}
	}
	if finite(w.tolerance[column]) {
		allowed += w.tolerance[column]
	}
	if least <= allowed {
		return 0
	}
	return least - allowed
}

// worst keeps a few check points for each value, since with noise they all differ.
// Failures are ranked apart, so that chance ones do not crowd out the rest.
func (d *noiseModel) worst(points []*checkPoint, each int) (kept []*checkPoint) {
	for column := range d.ranges {
		slices.SortStableFunc(points, func(a, b *checkPoint) int { return cmp.Compare(d.excess(b, column), d.excess(a, column)) })
		taken := map[bool]int{}
		for _, w := range points {
			failed := w.failure != ""
			if d.excess(w, column) == 0 || taken[failed] == each {
				continue
			}
			if taken[failed]++; !slices.Contains(kept, w) {
				kept = append(kept, w)
			}
		}
	}
	return kept
}

// gap is infinite between a finite value and one that is not.
func gap(a, b float64) float64 {
	switch {
	case finite(a) && finite(b):
		return math.Abs(a - b)
	case finite(a) || finite(b):
		return math.Inf(1)
	}
	return 0
}
