package classic

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/nestling/nestling/internal/linalg"
	"github.com/nestling/nestling/internal/logspace"
	"github.com/nestling/nestling/sampler"
	"github.com/nestling/nestling/sampler/bound"
)

const (
	// The first climbs start from among scatterDraws. In many dimensions a mode stands
	// highest over very little of the prior, so later ones have drawsPerAxis to choose from.
	scatterDraws, drawsPerAxis = 2000, 500
	// With fewer informative draws than this, a whole island may have been missed.
	minInformative = 100
	// Climbs start from the draws that are farthest from any better one, and from
	// others at random.
	isolatedStarts, randomStarts = 16, 8
	// Each later wave starts from the draws that the known maxima explain least.
	unexplainedStarts = 6
	// valley is the dip below the lower of two maxima that makes them distinct.
	valley = 0.5
	// With more modes than maxModes, there are probably others that no climb reached.
	maxModes = 6
	// logFaint is the share of the evidence below which a maximum is dropped.
	logFaint = -15
)

// stops are where the way between two maxima is tested.
var stops = []float64{0.01, 0.05, 0.2, 0.4, 0.6, 0.8, 0.95}

// peak is a distinct maximum, with its Gaussian.
type peak struct {
	At      int
	Frame   frame
	LogMass float64
}

func (r *Run) scatter() {
	r.Phase = scattering
	cube, points := bound.Cube(len(r.Axes)), make([][]float64, r.priorDraws())
	for i := range points {
		for points[i] = make([]float64, len(r.Axes)); !cube.Draw(points[i], r.Random.Stream()); {
			continue
		}
	}
	r.submit(0, points...)
}

func (r *Run) priorDraws() int { return max(scatterDraws, drawsPerAxis*len(r.Axes)) }

// scattered returns the allowed draws from the prior that have been told.
func (r *Run) scattered() []int { return r.allowed(r.First, r.priorDraws()) }

func (r *Run) allowed(first, count int) (numbers []int) {
	for number := first; number < min(first+count, r.history.Told()); number++ {
		if r.history.Allowed(number) {
			numbers = append(numbers, number)
		}
	}
	return numbers
}

func (r *Run) startClimbs() {
	numbers, lowest := r.allowed(r.First, scatterDraws), math.Inf(1)
	for _, number := range numbers {
		lowest = min(lowest, r.logLike(number))
	}
	// A floor value has no slope to follow.
	numbers = slices.DeleteFunc(numbers, func(number int) bool { return r.logLike(number) == lowest })
	if len(numbers) < minInformative {
		r.giveUp(fmt.Sprintf("the likelihood is excluded or flat at all but %d of %d draws from the prior", len(numbers), scatterDraws))
		return
	}
	points, isolation := r.history.Gather(numbers), map[int]float64{}
	distances := points.Vector(nil)
	for _, number := range numbers {
		bound.Unwrap(points, sampler.PeriodicAxes(r.Axes), r.history.Point(number))
		points.SquaredDistances(distances, r.history.Point(number))
		nearest := math.Inf(1)
		for k, other := range numbers {
			if distances[k] < nearest && r.history.LogLikes[other] > r.history.LogLikes[number] {
				nearest = distances[k]
			}
		}
		isolation[number] = nearest
	}
	slices.SortStableFunc(numbers[randomStarts:], func(a, b int) int { return cmp.Compare(isolation[b], isolation[a]) })
	r.climbFrom(numbers[:randomStarts+isolatedStarts])
}

func (r *Run) climbFrom(numbers []int) {
	r.Phase, r.Distinct, r.Starts = climbing, 0, append(r.Starts, numbers...)
	for _, number := range numbers {
		axes := make(frame, len(r.Axes))
		for j := range axes {
			axes[j] = make([]float64, len(axes))
			axes[j][j] = 0.01
		}
		r.Climbs = append(r.Climbs, climb{At: number, Frame: axes})
		r.askStencil(len(r.Climbs) - 1)
	}
}

// climbAgain starts another wave, unless the last one found no new maximum. A draw
// that has fallen far less than each maximum's Gaussian would may lie on another's slope.
func (r *Run) climbAgain() bool {
	if len(r.Climbs) <= r.Found {
		return false
	}
	r.Found = len(r.Climbs)
	numbers := slices.DeleteFunc(r.scattered(), func(number int) bool { return slices.Contains(r.Starts, number) })
	points, best := r.history.Gather(numbers), r.logLike(r.best())
	distances, expected := points.Vector(nil), slices.Repeat([]float64{math.Inf(1)}, len(numbers))
	for _, c := range r.Climbs {
		ellipsoid := r.ellipsoid(c.At, c.Frame.scaled(1))
		ellipsoid.Distances(distances, points)
		for i, distance := range distances {
			expected[i] = min(expected[i], best-r.logLike(c.At)+distance/2)
		}
	}
	fallen := map[int]float64{}
	for i, number := range numbers {
		fallen[number] = (1 + best - r.logLike(number)) / (1 + expected[i])
	}
	slices.SortStableFunc(numbers, func(a, b int) int { return cmp.Compare(fallen[a], fallen[b]) })
	r.climbFrom(numbers[:unexplainedStarts])
	return true
}

// ellipsoid is a Gaussian around a point, one sd wide, in the unit cube.
func (r *Run) ellipsoid(center int, axes frame) bound.Ellipsoid {
	d, factor := len(r.Axes), axes.factor()
	for j, slope := range r.slopes(r.history.Point(center)) {
		floats.Scale(slope, factor[j*d:(j+1)*d])
	}
	return bound.NewEllipsoid(slices.Clone(r.history.Point(center)), factor, sampler.PeriodicAxes(r.Axes))
}

// testValleys asks for the ways from the highest climb that is not yet known to
// be distinct to all the lower ones.
func (r *Run) testValleys() {
	rest := r.Climbs[r.Distinct:]
	slices.SortStableFunc(rest, func(a, b climb) int { return cmp.Compare(r.height(b.At), r.height(a.At)) })
	r.Phase = merging
	r.Distinct++
	var ways [][]float64
	for _, c := range rest[1:] {
		from := r.position(c.At)
		way := r.offset(from, r.position(rest[0].At))
		for _, stop := range stops {
			ways = append(ways, moved(from, stop, way))
		}
	}
	if ways != nil {
		r.submitPositions(0, ways)
	}
}

// merge drops the climbs that no valley parts from the higher one.
func (r *Run) merge(number int) {
	kept := r.Climbs[:r.Distinct]
	for _, c := range r.Climbs[r.Distinct:] {
		lowest := math.Inf(1)
		for range stops {
			lowest, number = min(lowest, r.height(number)), number+1
		}
		if lowest < r.height(c.At)-valley {
			kept = append(kept, c)
		}
	}
	r.Climbs = kept
}

// polish measures the Hessian at each distinct maximum.
func (r *Run) polish() {
	if 2*len(r.Climbs) > isolatedStarts+randomStarts {
		r.giveUp(fmt.Sprintf("%d climbs ended at %d different maxima, so there are many modes or a curved ridge", len(r.Starts), len(r.Climbs)))
		return
	}
	r.Phase, r.Distinct = climbing, 0
	for id, c := range r.Climbs {
		if !c.Newton {
			r.Climbs[id] = climb{At: c.At, Frame: c.Frame.scaled(1), Newton: true}
			r.askStencil(id)
		}
	}
}

// listPeaks ends the search, and makes Laplace's approximation at each maximum.
func (r *Run) listPeaks() {
	for _, c := range r.Climbs {
		axes := c.Frame.scaled(1)
		r.Peaks = append(r.Peaks, peak{c.At, axes, r.logMass(c.At, axes)})
	}
	logFloor := r.logLaplace() + logFaint
	r.Climbs, r.Peaks = nil, slices.DeleteFunc(r.Peaks, func(p peak) bool { return p.LogMass < logFloor })
	r.Bases = slices.DeleteFunc(r.Bases, func(p peak) bool { return p.LogMass < logFloor })
	if len(r.Peaks) > maxModes {
		r.giveUp(fmt.Sprintf("the search found %d modes, so there may be more", len(r.Peaks)))
		return
	}
	var split bound.Split
	for m, p := range r.Peaks {
		split.Ellipsoids = append(split.Ellipsoids, r.ellipsoid(p.At, p.Frame))
		split.Owners = append(split.Owners, m)
	}
	r.Modes = bound.Partition{Splits: []bound.Split{split}, Modes: split.Owners, Count: len(r.Peaks)}
}

func (r *Run) logMass(top int, axes frame) float64 {
	return r.height(top) + axes.logVolume() + float64(len(axes))*logPeriod
}

func (r *Run) logLaplace() float64 {
	sum := logspace.Zero
	for _, p := range r.Peaks {
		sum = logspace.Add(sum, p.LogMass)
	}
	return sum
}

// modeOf is the mode that a point of the unit cube belongs to.
func (r *Run) modeOf(point []float64) int {
	if len(r.Peaks) == 1 {
		return 0
	}
	return bound.Nearest(r.Modes.Splits[0].Ellipsoids, linalg.PointsOf(point, len(point)))[0]
}
