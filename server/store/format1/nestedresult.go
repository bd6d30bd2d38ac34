package format1

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"sort"

	"github.com/nestling/nestling/internal/linalg"
	"github.com/nestling/nestling/internal/logspace"
	"github.com/nestling/nestling/sampler"
)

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

// Caveat says why the plain nested estimate is not to be trusted, if so.
func (e *Explorer) Caveat() string {
	if e.Settings.ConstantEfficiency {
		return "constant-efficiency mode cuts into the contour"
	}
	if p := e.RankPValue(); p < minRankPValue {
		return fmt.Sprintf("new live points did not rank uniformly (p = %.1g)", p)
	}
	return ""
}

// Record is the trace of the run, with modes left at zero.
func (e *Explorer) Record() *sampler.NestedRecord {
	describe := func(point Point, logPriorMass float64) sampler.NestedPoint {
		birth := math.NaN()
		if point.Born > 0 {
			birth = e.Dead[point.Born-1].LogLike
		}
		return sampler.NestedPoint{Number: point.Number, LogLike: point.LogLike, Birth: birth, LogPriorMass: logPriorMass}
	}
	record := &sampler.NestedRecord{
		LivePoints: e.Settings.LivePoints, RankPValue: e.RankPValue(), Dead: make([]sampler.NestedPoint, len(e.Dead)),
	}
	logVolume := 0.0
	for i, point := range e.Dead {
		record.Dead[i] = describe(point, logPriorMass(logVolume, point.Alive))
		logVolume -= 1 / float64(point.Alive)
	}
	for _, point := range e.sortedLive() {
		record.Live = append(record.Live, describe(point, logVolume-math.Log(float64(e.live()))))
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

// A point whose weight is this far below the faintest mode's is dropped.
const logUnweighted = -12

// nestedSurvey is the posterior by importance nested sampling (Feroz, Hobson, Cameron
// and Pettitt, arXiv:1306.2144), in which every draw counts, accepted or not.
// Once chains have been used, only the points that were live do, and the climbs'.
type nestedSurvey struct {
	Numbers    []int
	LogWeights []float64
	Partition  Partition
}

// pooledSurvey weighs the points told so far. It is nil if none is allowed.
func (e *Explorer) pooledSurvey() *nestedSurvey {
	if e.survey != nil || e.BestLogLike == logspace.Zero {
		return e.survey
	}
	logLeast := e.logFloor(logspace.Add(e.LogEvidence, e.logLiveEvidence())) + logUnweighted
	s := new(nestedSurvey)
	// The density of its own source limits a point's weight from above.
	if e.Walked() {
		numbers := e.fairPoints()
		for i, logDensity := range e.logLiveDensity(numbers) {
			if e.history.LogLikes[numbers[i]]-logDensity > logLeast {
				s.Numbers = append(s.Numbers, numbers[i])
			}
		}
	} else {
		logDensities := e.logDensities()
		for number := e.First; number < min(e.End(), e.history.Told()); number++ {
			if source := e.Sources[number-e.First]; source >= 0 && e.history.LogLikes[number]-logDensities[source] > logLeast {
				s.Numbers = append(s.Numbers, number)
			}
		}
	}
	s.LogWeights = e.LogDensity(s.Numbers)
	for i, number := range s.Numbers {
		s.LogWeights[i] = e.history.LogLikes[number] - s.LogWeights[i]
	}
	s.Partition = e.partition(s)
	e.survey = s
	return s
}

// Posterior is the survey's weighted points.
func (e *Explorer) Posterior() (numbers []int, logWeights []float64) {
	return e.pooledSurvey().Numbers, e.pooledSurvey().LogWeights
}

// Partition tells the survey's modes apart.
func (e *Explorer) Partition() Partition { return e.pooledSurvey().Partition }

// Peaks returns the best point of each group.
func (e *Explorer) Peaks() []int {
	var peaks []int
	for id := range e.Groups {
		if members := e.Groups[id].best(); len(members) > 0 {
			peaks = append(peaks, members[0])
		}
	}
	return peaks
}

// logDensities gives each bound's draws per unit volume.
func (e *Explorer) logDensities() []float64 {
	logDensities := slices.Repeat([]float64{logspace.Zero}, len(e.Bounds))
	for b := range e.Bounds {
		if calls := e.Bounds[b].Calls; calls > 0 {
			logDensities[b] = math.Log(float64(calls)) - e.Bounds[b].LogVolume()
		}
	}
	return logDensities
}

// logDrawDensity adds up the bounds' densities at each point.
// Every bound is tested, since later ones do not lie inside earlier ones.
func (e *Explorer) logDrawDensity(numbers []int, logDensities []float64) []float64 {
	densest := make([]int, len(e.Bounds))
	for b := range densest {
		densest[b] = b
	}
	slices.SortStableFunc(densest, func(a, b int) int {
		return cmp.Compare(logDensities[b], logDensities[a])
	})

	result := make([]float64, len(numbers))
	linalg.InBlocks(len(numbers), func(start, end int) {
		var scratch Scratch
		points := e.history.Gather(numbers[start:end])
		// Each point's sum is kept relative to the densest bound that holds it.
		first, sums := make([]int, points.Count), make([]float64, points.Count)
		ratios := make([]float64, len(densest))
		unplaced, logLast := points.Count, 0.0
		for rank, b := range densest {
			if logDensities[b] == logspace.Zero || unplaced == 0 && logDensities[b] < logLast-20 {
				break
			}
			clear(ratios[:rank+1])
			for i, count := range e.Bounds[b].Count(points, &scratch) {
				if count == 0 {
					continue
				}
				if sums[i] == 0 {
					first[i], unplaced, logLast = rank, unplaced-1, logDensities[b]
				}
				if ratios[first[i]] == 0 {
					ratios[first[i]] = math.Exp(logDensities[b] - logDensities[densest[first[i]]])
				}
				sums[i] += ratios[first[i]]
			}
		}
		for i, sum := range sums {
			result[start+i] = logDensities[densest[first[i]]] + math.Log(sum)
		}
	})
	return result
}

// Walked reports whether chains made any live points. Their steps have no known
// density, so the posterior then rests on the nested weights.
func (e *Explorer) Walked() bool { return e.Chains != nil }

// AllCalls is what an exploration that has walked has cost.
func (e *Explorer) AllCalls() float64 { return float64(len(e.Sources) + e.Chains.InProcess) }

// ESS is that of the survey.
func (e *Explorer) ESS() float64 {
	_, ess := logspace.SumAndESS(e.pooledSurvey().LogWeights)
	return ess
}

// fairPoints returns, in order, the allowed points that are or were live, and the
// draws of the climbs.
func (e *Explorer) fairPoints() []int {
	var numbers []int
	for _, points := range [][]Point{e.Dead, e.Lowest, e.Higher} {
		for _, point := range points {
			if point.LogLike > logspace.Zero {
				numbers = append(numbers, point.Number)
			}
		}
	}
	for number := e.First; number < min(e.End(), e.history.Told()); number++ {
		if source := e.Sources[number-e.First]; source >= 0 && e.Bounds[source].Group >= 0 && e.history.Allowed(number) {
			numbers = append(numbers, number)
		}
	}
	slices.Sort(numbers)
	return numbers
}

// logLiveDensity returns the points that were ever live, per unit volume, at the
// likelihood of each of the given points.
func (e *Explorer) logLiveDensity(numbers []int) []float64 {
	logVolumes := make([]float64, len(e.Dead)+1)
	for i, point := range e.Dead {
		logVolumes[i+1] = logVolumes[i] - 1/float64(point.Alive)
	}
	logDensities := make([]float64, len(numbers))
	for i, number := range numbers {
		logLike := e.history.LogLikes[number]
		from := sort.Search(len(e.Dead), func(k int) bool { return e.Dead[k].LogLike >= logLike })
		if from == len(e.Dead) {
			logDensities[i] = math.Log(float64(e.live())) - e.LogVolume
			continue
		}
		// Points that tie share their plateau equally.
		to := sort.Search(len(e.Dead), func(k int) bool { return e.Dead[k].LogLike > e.Dead[from].LogLike })
		logDensities[i] = math.Log(float64(to-from)/-math.Expm1(logVolumes[to]-logVolumes[from])) - logVolumes[from]
	}
	return logDensities
}

// LogDensity returns the density of the survey's points at each allowed point.
func (e *Explorer) LogDensity(numbers []int) []float64 {
	if !e.Walked() {
		return e.logDrawDensity(numbers, e.logDensities())
	}
	climbs := e.logDensities()
	for b := range climbs {
		if e.Bounds[b].Group < 0 {
			climbs[b] = logspace.Zero
		}
	}
	logDensities := e.logDrawDensity(numbers, climbs)
	for i, logLive := range e.logLiveDensity(numbers) {
		logDensities[i] = logspace.Add(logDensities[i], logLive)
	}
	return logDensities
}

// LogCallDensity returns the calls per unit volume at each point, allowed or not.
// For the steps of chains it is rough: the density inside their contour.
func (e *Explorer) LogCallDensity(numbers []int) []float64 {
	logDensities := e.logDrawDensity(numbers, e.logDensities())
	for i, number := range numbers {
		if number >= e.First && number < e.End() && e.Sources[number-e.First] == walked {
			legs := e.Chains.Legs
			leg := sort.Search(len(legs), func(k int) bool { return legs[k].First > number }) - 1
			logDensities[i] = logspace.Add(logDensities[i], legs[leg].LogDensity)
		}
	}
	return logDensities
}
