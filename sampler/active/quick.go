package active

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/nestling/nestling/internal/geometry"
	"github.com/nestling/nestling/internal/linalg"
	"github.com/nestling/nestling/internal/logspace"
	"github.com/nestling/nestling/sampler"
)

// With quick parameters, points come in families that share their slow values. A family is
// asked for in a row, so one worker gets it, and it costs one slow call.

// siblingCandidates is how many points each of a family's later members is chosen among.
const siblingCandidates = 12

// slowDimensions counts the axes that are not quick.
func (l *Learner) slowDimensions() int {
	quick, _ := sampler.QuickAxes(l.Axes)
	return l.dimensions() - len(quick)
}

// familySize is at most the oversampling. Only a new family tells how ln L depends on the slow parameters
// alone, so families are small enough that the fewest points of a model hold enough of them for that.
func (l *Learner) familySize() int {
	if l.slowDimensions() == 0 {
		return 1
	}
	_, oversample := sampler.QuickAxes(l.Axes)
	return min(oversample, l.minPoints()/pointsForModel(l.slowDimensions()))
}

// shareSlow gives a point the slow values of another.
func (l *Learner) shareSlow(point, leader []float64) {
	for j, axis := range l.Axes {
		if axis.Oversample <= 1 {
			point[j] = leader[j]
		}
	}
}

// inFamilies gives each run of a design's points the slow values of its first.
func (l *Learner) inFamilies(points [][]float64) [][]float64 {
	for family := range slices.Chunk(points, l.familySize()) {
		for _, point := range family[1:] {
			l.shareSlow(point, family[0])
		}
	}
	return points
}

// planSiblings completes the family of a point that has just been acquired for a basin. The
// members are picked as it was, among draws that have its slow values.
func (l *Learner) planSiblings(index int, leader []float64, turn int) {
	size, b := l.familySize(), l.Basins[index]
	if size == 1 {
		return
	}
	// The leader comes first, and is believed.
	c := l.siblingCandidates(b, leader, siblingCandidates*size, l.random(l.newStream()))
	taken := []int{0}
	for len(taken) < min(size, c.points.Count) {
		c.belief.Believe(taken[len(taken)-1])
		pick := c.best(turn+len(taken), taken)
		taken = append(taken, pick)
		l.planPick(Request{Phase: Learning, Index: index}, c, pick)
	}
	l.renew(b)
}

// siblingCandidates are a leader, and draws of the quick parameters given its slow ones, at a few temperatures.
func (l *Learner) siblingCandidates(b *Basin, leader []float64, count int, random *rand.Rand) *candidates {
	d := l.dimensions()
	quick, _ := sampler.QuickAxes(l.Axes)
	peak, shape := l.climb(b)
	gaussian := geometry.NewFrame(peak, shape.Factor(), b.Patch.Trust.Periodic)
	axes := geometry.Basis(linalg.ConditionalAxes(gaussian.Whiten, d, quick))
	// The leader may lie far out along the quick axes, so half of the walkers start about the Gaussian's mean for its slow values.
	away := axes.Along(linalg.MulTransposed(gaussian.Whiten, gaussian.ToWhitened(nil, leader)))
	centers := [][]float64{leader, geometry.Moved(leader, -1, axes.Combine(away))}

	walkers, temperatures, normal := linalg.NewPoints(d, count), make([]float64, count), make([]float64, len(quick))
	for i := range count {
		temperatures[i] = b.Temperature * []float64{1, 3, 10}[i%3]
		for k := range normal {
			normal[k] = random.NormFloat64()
		}
		walkers.Set(i, l.fold(geometry.Moved(centers[i%2], math.Sqrt(temperatures[i]), axes.Combine(normal))))
	}
	rows, point := slices.Clone(leader), make([]float64, d)
	for i, mean := range l.walk(&b.Patch, walkers, temperatures, 12, random) {
		if mean > logspace.Zero {
			l.shareSlow(walkers.Point(point, i), leader)
			rows = append(rows, point...)
		}
	}

	c := &candidates{points: linalg.PointsOf(rows, d), top: b.Best, temperature: b.Temperature}
	c.means, c.belief = b.Patch.Model.Means(c.points, 1)[0], b.Patch.Model.Belief(c.points)
	for i := range c.means {
		c.means[i] += b.Patch.Offset
		c.sds = append(c.sds, c.belief.SD(i))
		c.logLeverage = append(c.logLeverage, math.Log(float64(d)+gaussian.Distance(c.points.Point(point, i))))
	}
	return c
}
