package server

import (
	"cmp"
	"iter"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/nestling/nestling/server/store"
)

// mostCandidates bounds the cost of choosing among the calls of a long run.
const mostCandidates = 4000

// witness is a stored call that is made again, to see if the likelihood changed.
type witness struct {
	point []float64
	// Each holds ln L and then the derived values.
	stored, tolerance []float64
	fresh             [][]float64
	failure           string // Of the last call that failed.
}

// chooseWitnesses takes in turn a typical point of the posterior, an outlying
// one, where a new cut would show, and an excluded one nearby.
func chooseWitnesses(calls iter.Seq[store.Evaluation], shape store.Shape, count int) []*witness {
	inside, excluded, best := candidates(calls, shape.Dimensions)
	if len(inside) == 0 {
		return nil
	}
	spread := func(value func(store.Evaluation) float64) (mean, sd float64) {
		var values []float64
		for _, e := range inside {
			if x := value(e); finite(x) {
				values = append(values, x)
			}
		}
		if len(values) == 0 {
			return 0, 0
		}
		return stat.PopMeanStdDev(values, nil)
	}
	center, widths := make([]float64, shape.Dimensions), make([]float64, shape.Dimensions)
	for axis := range center {
		center[axis], widths[axis] = spread(func(e store.Evaluation) float64 { return e.Point[axis] })
	}
	distance := func(a, b []float64) (sum float64) {
		for axis, width := range widths {
			step := (a[axis] - b[axis]) / cmp.Or(width, 1)
			sum += step * step
		}
		return sum
	}
	scales := make([]float64, shape.Derived)
	for i := range scales {
		_, scales[i] = spread(func(e store.Evaluation) float64 { return e.Derived[i] })
	}

	// The tolerances allow for other compilers and libraries.
	var chosen []*witness
	add := func(e store.Evaluation) {
		w := &witness{point: e.Point, stored: append([]float64{e.LogLike}, e.Derived[:shape.Derived]...)}
		w.tolerance = []float64{max(1e-3*(1+best-e.LogLike), 1e-12*math.Abs(e.LogLike))}
		for i, scale := range scales {
			w.tolerance = append(w.tolerance, 1e-2*scale+1e-9*math.Abs(e.Derived[i]))
		}
		chosen = append(chosen, w)
	}
	gaps := make([]float64, len(inside)) // From the center or a chosen point; -1 once chosen.
	for i, e := range inside {
		gaps[i] = distance(e.Point, center)
	}
	addInside := func(i int) {
		if gaps[i] < 0 || len(chosen) == count {
			return
		}
		add(inside[i])
		for j, e := range inside {
			gaps[j] = min(gaps[j], distance(e.Point, inside[i].Point))
		}
		gaps[i] = -1
	}
	slices.SortFunc(excluded, func(a, b store.Evaluation) int {
		return cmp.Compare(distance(a.Point, center), distance(b.Point, center))
	})
	// An excluded point among allowed ones may have been excluded by chance.
	inExcludedRegion := func(e store.Evaluation) bool {
		nearest, closer := math.Inf(1), 0
		for _, other := range inside {
			nearest = min(nearest, distance(e.Point, other.Point))
		}
		for _, other := range excluded {
			if distance(e.Point, other.Point) < nearest {
				closer++
			}
		}
		return closer >= 4 // It counts itself.
	}
	untried := excluded[:min(len(excluded), 2*mostWitnesses)]
	for turn := 0; turn < count && len(chosen) < count; turn++ {
		addInside(floats.MaxIdx(gaps))
		addInside(floats.MaxIdx(gaps))
		_, place := math.Modf(float64(turn+1) * math.Phi)
		addInside(int(place * float64(len(inside))))
		if i := slices.IndexFunc(untried, inExcludedRegion); i >= 0 && len(chosen) < count {
			add(untried[i])
			untried = untried[i+1:]
		} else {
			untried = nil
		}
	}
	return chosen
}

// candidates are an even choice of the calls in the posterior and its flanks, and
// of the excluded ones.
func candidates(calls iter.Seq[store.Evaluation], dimensions int) (inside, excluded []store.Evaluation, best float64) {
	best = math.Inf(-1)
	for e := range calls {
		best = max(best, e.LogLike)
	}
	// A Gaussian posterior has nearly all of its mass above this.
	half := float64(dimensions) / 2
	floor := best - half - 3*math.Sqrt(half) - 2
	wanted := func(e store.Evaluation) bool { return e.LogLike >= floor || !finite(e.LogLike) }
	total := 0
	for e := range calls {
		if wanted(e) {
			total++
		}
	}
	stride, seen := 1+total/mostCandidates, 0
	for e := range calls {
		if !wanted(e) {
			continue
		}
		switch seen++; {
		case finite(e.LogLike) && (seen%stride == 0 || len(inside) == 0):
			inside = append(inside, e)
		case seen%stride == 0:
			excluded = append(excluded, e)
		}
	}
	return inside, excluded, best
}

func finite(x float64) bool { return !math.IsNaN(x) && !math.IsInf(x, 0) }
