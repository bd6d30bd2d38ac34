package nested

import (
	"cmp"
	"math"
	"slices"

	"github.com/nestling/nestling/internal/linalg"
	"github.com/nestling/nestling/internal/logspace"
	"github.com/nestling/nestling/internal/resample"
	"github.com/nestling/nestling/sampler"
	"github.com/nestling/nestling/sampler/bound"
	"github.com/nestling/nestling/sampler/modes"
)

const (
	// A point whose weight is this far below the faintest mode's is dropped.
	logUnweighted = -12
	regionCount   = 8
)

// INSPosterior is the posterior by importance nested sampling (Feroz, Hobson, Cameron
// and Pettitt, arXiv:1306.2144), in which every draw counts, accepted or not.
// Once chains have been used, only the points that were live do, and the climbs'.
type INSPosterior struct {
	sampler.Weighted
	Partition modes.Partition
}

// INS weighs the points told so far. It is nil if none is allowed.
func (e *Explorer) INS() *INSPosterior {
	if e.ins != nil || !e.found() {
		return e.ins
	}
	logLeast := e.logFloor(e.logRunningEvidence()) + logUnweighted
	s := new(INSPosterior)
	// The density of its own source limits a point's weight from above.
	if e.UsedMCMC() {
		numbers := e.fairPoints()
		for i, logDensity := range e.logLiveDensity(numbers) {
			if e.history.LogLikes[numbers[i]]-logDensity > logLeast {
				s.Numbers = append(s.Numbers, numbers[i])
			}
		}
	} else {
		logDensities := e.logDensities()
		for number, source := range e.uniformDraws {
			if e.history.LogLikes[number]-logDensities[source] > logLeast {
				s.Numbers = append(s.Numbers, number)
			}
		}
	}
	s.Weighted = e.history.Weigh(s.Numbers, e.LogDensity(s.Numbers))
	s.Partition = e.partition(s)
	e.ins = s
	return s
}

// Posterior is the weighted points of INS.
func (e *Explorer) Posterior() sampler.Weighted {
	if ins := e.INS(); ins != nil {
		return ins.Weighted
	}
	return sampler.Weighted{}
}

// Partition tells their modes apart.
func (e *Explorer) Partition() modes.Partition { return e.INS().Partition }

// Peaks returns the best point of each group, if that is allowed.
func (e *Explorer) Peaks() []int {
	var peaks []int
	for id := range e.Groups {
		if members := e.Groups[id].best(); len(members) > 0 && e.history.Allowed(members[0]) {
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
	densest := resample.Indices(0, len(e.Bounds))
	slices.SortStableFunc(densest, func(a, b int) int {
		return cmp.Compare(logDensities[b], logDensities[a])
	})

	result := make([]float64, len(numbers))
	linalg.InBlocks(len(numbers), func(start, end int) {
		var scratch bound.Scratch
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

// Regions returns nested sets of ellipsoids that span the posterior's mass, from
// its far tails to its peaks.
func (e *Explorer) Regions() [][]bound.Ellipsoid {
	logTail := e.Posterior().LogEvidence() + modes.LogNegligible
	// Start at the last bound that leaves out a negligible share of the mass.
	first, logOutside, logVolumes, dead := 0, logspace.Zero, e.logVolumes(), 0
	var bounds []int
	for b := range e.Bounds {
		if e.Bounds[b].Group >= 0 {
			continue
		}
		for ; dead < len(e.Dead) && e.Dead[dead].LogLike <= e.Bounds[b].LogLike; dead++ {
			logOutside = logspace.Add(logOutside, e.Dead[dead].LogLike+logPriorMass(logVolumes[dead], e.Dead[dead].Alive))
		}
		if logOutside < logTail {
			first = len(bounds)
		}
		bounds = append(bounds, b)
	}
	bounds = bounds[first:]
	var regions [][]bound.Ellipsoid
	count := min(regionCount, len(bounds))
	for i := range count {
		regions = append(regions, e.Bounds[bounds[i*(len(bounds)-1)/max(count-1, 1)]].Ellipsoids)
	}
	return regions
}
