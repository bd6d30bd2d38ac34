package nested

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/nestling/nestling/internal/logspace"
	"github.com/nestling/nestling/sampler"
)

// minRankPValue is the level at which the rank test discredits nested sampling.
const minRankPValue = 1e-3

// lagError is the doubt in ln Z for each fall of one in the log-volume while the live points
// lag. Where the truth was known, the miss was a tenth to a half of that fall.
const lagError = 0.25

// sortedLive returns the live points, worst first.
func (c *Contour) sortedLive() []Point {
	live := slices.Concat(c.Lowest, c.Higher)
	slices.SortStableFunc(live, func(a, b Point) int { return cmp.Compare(a.LogLike, b.LogLike) })
	return live
}

// Estimate is the plain nested evidence. Its error follows each shrinkage's
// scatter of 1/n through the sum, so it holds when the live count varies too.
// For a fixed count it is close to Skilling's sqrt(H/n).
func (c *Contour) Estimate() sampler.Estimate {
	logEvidence := logspace.Add(c.LogEvidence, c.logLiveEvidence())
	logVolume, inside, variance := 0.0, 1.0, 0.0
	for _, point := range c.Dead {
		n := float64(point.Alive)
		inside -= math.Exp(point.LogLike - logEvidence + logPriorMass(logVolume, point.Alive))
		logVolume -= 1 / n
		variance += math.Pow((inside-math.Exp(point.LogLike-logEvidence+logVolume))/n, 2)
	}
	n := float64(c.live())
	for _, point := range slices.Concat(c.Lowest, c.Higher) {
		variance += math.Pow((math.Exp(point.LogLike-logEvidence+logVolume)-inside)/n, 2)
	}
	return sampler.Estimate{LogEvidence: logEvidence, Error: math.Sqrt(variance)}
}

// Estimate is the plain nested evidence, with a wider error if the live points have lagged.
func (e *Explorer) Estimate() sampler.Estimate {
	estimate := e.Contour.Estimate()
	if behind := e.behind(); behind > 0 {
		estimate.Error = math.Hypot(estimate.Error, lagError*behind)
	}
	return estimate
}

// Caveat says why the plain nested estimate is not to be trusted, if so.
func (e *Explorer) Caveat() string { return cmp.Or(e.lag(), e.unfairness()) }

// behind is how far the log-volume fell while chains left the live points behind the contour.
func (e *Explorer) behind() float64 {
	if !e.UsedMCMC() {
		return 0
	}
	return e.Chains.Plans[len(e.Chains.Plans)-1].Drift.Behind
}

func (e *Explorer) lag() string {
	if e.behind() == 0 {
		return ""
	}
	return fmt.Sprintf("chains did not mix while ln of the prior volume fell by %.0f, so ln Z may be too low by much of that", math.Ceil(e.behind()))
}

// unfairness says why new live points were no fair draws, if so.
func (e *Explorer) unfairness() string {
	if e.ConstantEfficiency {
		return "constant-efficiency mode cuts into the contour"
	}
	if p := e.RankPValue(); p < minRankPValue {
		return fmt.Sprintf("new live points did not rank uniformly (p = %.1g)", p)
	}
	return ""
}

// Reference is the nested estimate, with an infinite error if the draws were unfair.
// A lag only lowers it, and so leaves it good as a floor.
func (e *Explorer) Reference() sampler.Estimate {
	estimate := e.Contour.Estimate()
	if e.unfairness() != "" {
		estimate.Error = math.Inf(1)
	}
	return estimate
}

// Record is the trace of the run, with modes left at zero.
func (e *Explorer) Record() *sampler.NestedRecord {
	dead := e.withoutPenalties()
	describe := func(point Point, logPriorMass float64) sampler.NestedPoint {
		birth := math.NaN()
		if point.Born > 0 {
			birth = dead[point.Born-1].LogLike
		}
		return sampler.NestedPoint{Number: point.Number, LogLike: point.LogLike, Birth: birth, LogPriorMass: logPriorMass}
	}
	record := &sampler.NestedRecord{
		LivePoints: e.LivePoints, RankPValue: e.RankPValue(), Dead: make([]sampler.NestedPoint, len(e.Dead)),
	}
	logVolumes := e.logVolumes()
	for i, point := range dead {
		record.Dead[i] = describe(point, logPriorMass(logVolumes[i], point.Alive))
	}
	for _, point := range e.sortedLive() {
		if sampler.IsPenalty(point.LogLike) { // The run was stopped on its way up.
			point.LogLike = sampler.HighestPenalty / 10
		}
		record.Live = append(record.Live, describe(point, e.LogVolume-math.Log(float64(e.live()))))
	}
	return record
}

// RankPValue tests that each new point ranked uniformly among the live ones
// (Fowlie, Handley and Su, arXiv:2006.03371), by Kolmogorov and Smirnov's test.
// Points that tie are left out.
func (c *Contour) RankPValue() float64 {
	const bins = 32
	points := slices.Concat(c.Dead, c.sortedLive())
	arrivals := make([]int32, len(points))
	for i := range arrivals {
		arrivals[i] = int32(i)
	}
	slices.SortFunc(arrivals, func(a, b int32) int {
		// Chains are not merged in the order of their ends' numbers.
		return cmp.Or(int(points[a].Born-points[b].Born), points[a].Number-points[b].Number)
	})

	var counts [bins]float64
	total := 0.0
	arrived := make([]int32, len(points)+1) // A Fenwick tree over places by likelihood.
	for earlier, place := range arrivals {
		point := points[place]
		rank := -point.Born
		for i := place; i > 0; i -= i & -i {
			rank += arrived[i]
		}
		for i := int(place) + 1; i < len(arrived); i += i & -i {
			arrived[i]++
		}
		if point.Born == 0 || points[place-1].LogLike == point.LogLike ||
			int(place)+1 < len(points) && points[place+1].LogLike == point.LogLike {
			continue
		}
		// An equidistributed offset makes the discrete rank continuous.
		_, offset := math.Modf(float64(earlier) * math.Phi)
		counts[int(bins*(float64(rank)+offset)/float64(earlier-int(point.Born)+1))]++
		total++
	}
	if total < bins {
		return 1
	}
	distance, below := 0.0, 0.0
	for bin, count := range counts {
		below += count
		distance = max(distance, math.Abs(below/total-float64(bin+1)/bins))
	}
	p := 0.0
	for k := 1.0; k < 100; k += 2 {
		p += 2 * (math.Exp(-2*k*k*total*distance*distance) - math.Exp(-2*(k+1)*(k+1)*total*distance*distance))
	}
	return min(p, 1)
}
