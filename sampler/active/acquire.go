package active

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/nestling/nestling/emulator/gp"
	"github.com/nestling/nestling/internal/geometry"
	"github.com/nestling/nestling/internal/linalg"
	"github.com/nestling/nestling/internal/logspace"
	"github.com/nestling/nestling/sampler"
)

const (
	// wildSD, times the temperature, is the doubt beyond which a mean is discounted.
	wildSD = 2
	// Above this temperature the peak is still far, and the tails can wait.
	descending = 8
	// maxPicks is how many calls one set of candidates may supply.
	maxPicks = 60
)

// candidates are the points among which a basin's next calls are chosen. The
// acquisition has too many maxima to search, so a large set of draws is ranked.
// The first is the emulated peak.
type candidates struct {
	points *linalg.Points
	means  []float64
	sds    []float64 // Before any point was believed.
	// logLeverage is how much mass at a point would count in a variance.
	logLeverage []float64
	belief      *gp.Belief
	top         float64 // The best value so far.
	temperature float64
}

// acquire plans the next point, for the unsettled basins in turn.
func (l *Learner) acquire() {
	unsettled := l.unsettled()
	if unsettled == nil { // The last points undid a streak or ended a basin.
		unsettled = []int{slices.IndexFunc(l.Basins, func(b *Basin) bool { return !b.Dropped })}
	}
	asked := (len(l.Observations) + len(l.Queue.Jobs)) / l.familySize()
	index := unsettled[asked%len(unsettled)]
	b := l.Basins[index]
	if len(b.Picks) >= maxPicks {
		l.renew(b)
	}
	if b.candidates == nil {
		b.candidates = l.propose(b)
	}
	c := b.candidates

	// The emulated peak may be a point that has been asked for already.
	peak, taken := c.points.Point(make([]float64, l.dimensions()), 0), b.Picks
	if l.asked(peak) {
		taken, b.PeakCalled = append([]int{0}, taken...), b.PeakCalled || b.Streak > 0
	}
	pick := 0
	promising := c.means[0] > b.Best+0.5 && c.sds[0] < c.means[0]-b.Best+c.temperature && c.belief.SD(0) > c.sds[0]/2
	if slices.Contains(taken, 0) || !promising && (b.PeakCalled || b.Streak == 0) {
		pick = c.best(asked/len(unsettled), taken)
	} else if b.Streak > 0 {
		b.PeakCalled = true
	}
	b.Picks = append(b.Picks, pick)
	c.belief.Believe(pick)
	l.planSiblings(index, l.planPick(Request{Phase: Learning, Index: index}, c, pick), asked/len(unsettled))
}

// planPick plans a candidate, notes what is predicted of it, and returns it.
func (l *Learner) planPick(request Request, c *candidates, pick int) []float64 {
	point := c.points.Point(make([]float64, l.dimensions()), pick)
	_, logPrior := l.warped(l.unwarped(point))
	l.Predictions = append(l.Predictions, sampler.Prediction{Number: l.Queue.Next(l.history), LogLike: c.means[pick] - logPrior, SD: c.sds[pick]})
	l.plan(request, point)
	return point
}

// asked reports whether a point has been asked for, up to rounding.
func (l *Learner) asked(point []float64) bool {
	same := func(other []float64) bool { return floats.Distance(point, other, math.Inf(1)) < 1e-15 }
	return slices.ContainsFunc(l.Observations, func(o Observation) bool { return same(o.Point) }) ||
		slices.ContainsFunc(l.Queue.Jobs, func(job sampler.Job[Request]) bool { return same(job.Owner.Point) })
}

// best picks the candidate with the highest acquisition function. Two turns of four maximize
// exp(2ζμ)σ with ζ = d^-0.85, as GPry does. One favors remote tails, such as a thin ridge. The
// last goes where the posterior could be farthest above the mean, which is how other modes are found.
func (c *candidates) best(turn int, taken []int) int {
	if c.temperature > descending && turn%8 != 7 {
		turn = 0
	}
	zeta := math.Pow(float64(c.points.Dimensions), -0.85)
	scores := make([]float64, len(c.means))
	for i, mean := range c.means {
		mean, sd := (mean-c.top)/c.temperature, max(c.belief.SD(i), 1e-9)/c.temperature
		// A wild extrapolation is rarely right, and is left to the last turn.
		if wild := c.sds[i]/c.temperature - wildSD; wild > 0 && turn%4 != 3 {
			mean = min(mean, wildSD) - wild
		}
		// A call is worth little where the doubt is already well within tolerance.
		logWorth := math.Log(sd * sd * sd / (sd*sd + tolerance*tolerance))
		switch turn % 4 {
		case 1:
			scores[i] = zeta*(mean+min(sd, wildSD)) + logWorth + c.logLeverage[i]
		case 3:
			scores[i] = mean + 2.5*sd + math.Log(-math.Expm1(-2.5*sd))
		default:
			scores[i] = 2*zeta*mean + logWorth
		}
	}
	for _, i := range taken {
		scores[i] = logspace.Zero
	}
	return floats.MaxIdx(scores)
}

// temperature flattens the posterior to the scale at which the model can be
// believed, so that points spread out while it is still far from the peak.
func (l *Learner) temperature(b *Basin) float64 {
	temperature := b.Spread / l.depth(1)
	if len(b.Errors) > 0 {
		temperature = min(temperature, slices.Sorted(slices.Values(b.Errors))[len(b.Errors)/2])
	}
	return max(temperature, 1)
}

// propose draws a basin's candidates, and takes the pending points as known at their predicted values.
func (l *Learner) propose(b *Basin) *candidates {
	random, d := l.random(b.Stream), l.dimensions()
	c := &candidates{top: b.Best, temperature: b.Temperature}
	peak, shape := l.climb(b)
	count := 240 + 30*d
	walkers := l.scatter(b, peak, shape, count, c.temperature, random)
	temperatures := make([]float64, walkers.Count)
	for i := range temperatures {
		temperatures[i] = c.temperature * []float64{1, 3, 10}[i%3]
	}
	means := l.walk(&b.Patch, walkers, temperatures, 12, random)

	// Walkers keep to high ground. Other modes lie where the mean is still low.
	rows, point := slices.Clone(peak), make([]float64, d)
	for i, mean := range means {
		if mean > logspace.Zero {
			rows = append(rows, walkers.Point(point, i)...)
		}
	}
	spread := linalg.NewPoints(d, count/2)
	for i := range spread.Count {
		spread.Set(i, l.drawTrusted(point, b, random))
	}
	for i, mean := range l.logPosteriors(&b.Patch, spread) {
		if mean > logspace.Zero {
			rows = append(rows, spread.Point(point, i)...)
		}
	}
	offered := len(rows) / d
	c.points = linalg.PointsOf(append(rows, slices.Concat(b.Awaited...)...), d)
	c.means = b.Patch.Model.Means(c.points, 1)[0][:offered]
	floats.AddConst(b.Patch.Offset, c.means)
	c.belief = b.Patch.Model.Belief(c.points)
	weights := make([]float64, walkers.Count)
	for i, mean := range means {
		weights[i] = math.Exp(min(max(mean-b.Best, -600), 0) * (1/c.temperature - 1/temperatures[i]))
	}
	bulk := gp.NewFrame(walkers, weights, b.Patch.Trust.Periodic)
	distances := geometry.SquaredLengths(bulk.Whitened(c.points))
	for i := range offered {
		c.sds, c.logLeverage = append(c.sds, c.belief.SD(i)), append(c.logLeverage, math.Log(float64(d)+distances[i]))
	}
	for i := range b.Awaited {
		c.belief.Believe(offered + i)
	}
	// Another build or processor may offer fewer candidates than a restored basin picked from.
	b.Picks = slices.DeleteFunc(b.Picks, func(pick int) bool { return pick >= offered })
	for _, pick := range b.Picks {
		c.belief.Believe(pick)
	}
	return c
}

// drawTrusted writes a uniform draw from a basin's trust region, folded into the
// cube, into dst.
func (l *Learner) drawTrusted(dst []float64, b *Basin, random *rand.Rand) []float64 {
	for j := range dst {
		dst[j] = random.NormFloat64()
	}
	floats.Scale(b.Patch.Radius*math.Pow(random.Float64(), 1/float64(len(dst)))/floats.Norm(dst, 2), dst)
	return l.fold(b.Patch.Trust.FromWhitened(dst))
}
