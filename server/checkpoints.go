package server

import (
	"cmp"
	"iter"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/nestling/nestling/internal/resample"
	"github.com/nestling/nestling/server/pool"
	"github.com/nestling/nestling/server/store"
)

// mostCandidates bounds the cost of choosing among the calls of a long run.
const mostCandidates = 4000

// weightlessDepth, for each parameter, is how far in ln L below the posterior's flanks
// a point has no weight, even beside a peak that fills only e^-20 of that parameter's range.
const weightlessDepth = 20

// checkPoint is a stored call that is made again, to see if the likelihood changed.
type checkPoint struct {
	point []float64
	// Each holds ln L and then the derived values.
	stored, tolerance []float64
	fresh             [][]float64
	failure           string  // Of the last call that failed.
	answer            float64 // The last fresh ln L, or penalty.
	// weightless is set if the point is so low that only a higher value would matter.
	weightless bool
}

// candidates are even choices of a run's calls.
type candidates struct {
	calls iter.Seq[store.Evaluation]
	shape store.Shape
	total int
	best  float64
	floor float64 // A Gaussian posterior has nearly all of its mass above this ln L.
	// Those in the posterior and on its flanks, the other allowed ones, and the rest.
	inside, outside, excluded []store.Evaluation
}

func findCandidates(calls iter.Seq[store.Evaluation], shape store.Shape) *candidates {
	c := &candidates{calls: calls, shape: shape, best: math.Inf(-1)}
	for e := range calls {
		c.best, c.total = max(c.best, e.LogLike), c.total+1
	}
	half := float64(shape.Dimensions) / 2
	c.floor = c.best - half - 3*math.Sqrt(half) - 2
	// One stride serves both, so that their densities can be compared.
	for _, e := range evenly(calls, mostCandidates, func(e store.Evaluation) bool { return e.LogLike >= c.floor || !finite(e.LogLike) }) {
		if finite(e.LogLike) {
			c.inside = append(c.inside, e)
		} else {
			c.excluded = append(c.excluded, e)
		}
	}
	if len(c.inside) == 0 {
		c.inside = evenly(calls, 1, func(e store.Evaluation) bool { return finite(e.LogLike) && e.LogLike == c.best })
	}
	c.outside = evenly(calls, mostCandidates, func(e store.Evaluation) bool { return finite(e.LogLike) && e.LogLike < c.floor })
	return c
}

// evenly takes at most the given number of the wanted calls, at equal intervals.
func evenly(calls iter.Seq[store.Evaluation], most int, wanted func(store.Evaluation) bool) []store.Evaluation {
	return resample.EvenlyFrom(func(yield func(store.Evaluation) bool) {
		for e := range calls {
			if wanted(e) && !yield(e) {
				return
			}
		}
	}, most)
}

// checkPoint has tolerances that allow for other compilers and libraries.
func (c *candidates) checkPoint(e store.Evaluation, scales []float64) *checkPoint {
	w := &checkPoint{point: e.Point, stored: append([]float64{e.LogLike}, e.Derived[:c.shape.Derived]...)}
	w.tolerance = []float64{pool.Tolerance(e.LogLike, c.best-e.LogLike)}
	for i, scale := range scales {
		w.tolerance = append(w.tolerance, 1e-2*scale+1e-9*math.Abs(e.Derived[i]))
	}
	return w
}

// inExcludedRegion is false for an excluded point among allowed ones, which may
// have been excluded by chance.
func (c *candidates) inExcludedRegion(e store.Evaluation, distance func(a, b []float64) float64) bool {
	nearest, closer := math.Inf(1), 0
	for _, allowed := range [][]store.Evaluation{c.inside, c.outside} {
		for _, other := range allowed {
			nearest = min(nearest, distance(e.Point, other.Point))
		}
	}
	for _, other := range c.excluded {
		if distance(e.Point, other.Point) < nearest {
			closer++
		}
	}
	return closer >= 4 // It counts itself.
}

// overPrior spreads its check points over all that the run has seen of the prior. A new
// mode shows wherever its tail rises above the old likelihood, which is far from the old peak.
func (c *candidates) overPrior(count int) (chosen []*checkPoint) {
	if len(c.inside) == 0 {
		return nil
	}
	unscaled := slices.Repeat([]float64{math.MaxFloat64}, c.shape.Derived) // The posterior's check points judge these.
	add := func(e store.Evaluation) {
		w := c.checkPoint(e, unscaled)
		w.weightless = e.LogLike < c.floor-weightlessDepth*float64(c.shape.Dimensions)
		chosen = append(chosen, w)
	}
	distance := func(a, b []float64) float64 { return floats.Distance(a, b, 2) }
	distant := slices.Concat(c.outside, c.excluded)
	gaps := make([]float64, len(distant)) // From the posterior or a chosen point; -1 once tried.
	for i, e := range distant {
		gaps[i] = distance(e.Point, c.inside[0].Point)
	}
	taken := map[*float64]bool{}
	for tries := 0; tries < min(len(distant), 2*mostCheckPoints) && len(chosen) < min(count, mostCheckPoints); tries++ {
		i := floats.MaxIdx(gaps)
		gaps[i] = -1
		if e := distant[i]; finite(e.LogLike) || c.inExcludedRegion(e, distance) {
			add(e)
			taken[&e.Point[0]] = true
			for j, other := range distant {
				gaps[j] = min(gaps[j], distance(e.Point, other.Point))
			}
		}
	}
	// So many calls show whether exclusions come by chance, so none needs to be passed over.
	if count > mostCheckPoints {
		for _, e := range evenly(c.calls, count-len(chosen), func(e store.Evaluation) bool { return !taken[&e.Point[0]] }) {
			add(e)
		}
	}
	return chosen
}

// nearPosterior takes in turn a typical point of the posterior, an outlying one,
// where a new cut would show, and an excluded one nearby.
func (c *candidates) nearPosterior(count int) []*checkPoint {
	inside, shape := c.inside, c.shape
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

	var chosen []*checkPoint
	add := func(e store.Evaluation) { chosen = append(chosen, c.checkPoint(e, scales)) }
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
	excluded := slices.SortedFunc(slices.Values(c.excluded), func(a, b store.Evaluation) int {
		return cmp.Compare(distance(a.Point, center), distance(b.Point, center))
	})
	inExcludedRegion := func(e store.Evaluation) bool { return c.inExcludedRegion(e, distance) }
	untried := excluded[:min(len(excluded), 2*mostCheckPoints)]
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

func finite(x float64) bool { return !math.IsNaN(x) && !math.IsInf(x, 0) }
