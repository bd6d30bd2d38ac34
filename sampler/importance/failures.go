package importance

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"sort"

	"gonum.org/v1/gonum/floats"

	"github.com/nestling/nestling/internal/linalg"
	"github.com/nestling/nestling/internal/logspace"
	"github.com/nestling/nestling/internal/resample"
	"github.com/nestling/nestling/sampler"
	"github.com/nestling/nestling/sampler/modes"
)

const (
	// Beyond these counts, evenly spaced points stand for the rest.
	maxFailures = 4000
	maxGood     = 200_000
	// peerCount is how many good points a failed one is compared with.
	peerCount = 2000
	// Slopes from farther than this below the peak are too steep to extrapolate.
	maxFlank = 15
	// Failed points within batchWidth in the log-density of draws share their peers, which lie within peerWidth.
	batchWidth, peerWidth = 0.5, 1.5
	// So many failed points together are not by chance.
	minFellows = 8
)

// FailuresMatter says so if failed calls could move the evidence by over half
// its error.
func (v *Verifier) FailuresMatter(evidence sampler.Estimate) string {
	if v.Goal.ExcludeFailures {
		return ""
	}
	logHidden, failures := v.logHiddenMass()
	shift := logspace.Add(evidence.LogEvidence, logHidden) - evidence.LogEvidence
	if failures == 0 || shift <= evidence.Error/2 {
		return ""
	}
	return fmt.Sprintf("the %d failed calls may hide posterior mass: judged by their good neighbors, they could raise ln Z "+
		"by as much as %.2g; %s", failures, shift, sampler.FailureRemedy)
}

// located is a point with the density of draws around it.
type located struct {
	number     int
	logDensity float64
}

// locate returns up to limit of the points, from the sparsest places to the densest.
func (v *Verifier) locate(numbers []int, limit int) []located {
	kept := resample.Evenly(numbers, limit)
	places := make([]located, len(kept))
	for i, logDensity := range v.draws().LogCallDensity(kept) {
		places[i] = located{kept[i], logDensity}
	}
	slices.SortStableFunc(places, func(a, b located) int { return cmp.Compare(a.logDensity, b.logDensity) })
	return places
}

// logHiddenMass is the evidence that the failed calls of all stages would add if
// each had the likelihood that its good neighbors suggest.
func (v *Verifier) logHiddenMass() (logMass float64, failures int) {
	var failed, good []int
	logBest := logspace.Zero
	for number := v.First; number < v.history.Told(); number++ {
		if logLike := v.history.LogLikes[number]; math.IsNaN(logLike) {
			failed = append(failed, number)
		} else {
			good, logBest = append(good, number), max(logBest, logLike)
		}
	}
	if failed == nil {
		return logspace.Zero, 0
	}
	lost, peers := v.locate(failed, maxFailures), v.locate(good, maxGood)

	// In many dimensions the point nearest to anything is near the crowded peak.
	// So neighbors are sought only where draws are about as sparse.
	logMass = logspace.Zero
	for rest := lost; len(rest) > 0; {
		count := sort.Search(len(rest), func(i int) bool { return rest[i].logDensity > rest[0].logDensity+batchWidth })
		from := sort.Search(len(peers), func(i int) bool { return peers[i].logDensity > rest[0].logDensity-peerWidth })
		to := sort.Search(len(peers), func(i int) bool { return peers[i].logDensity > rest[0].logDensity+peerWidth })
		to = max(to, min(len(peers), 50))
		from = max(min(from, to-peerCount/4), 0)
		for i, logLike := range v.impute(rest[:count], peers[from:to], logBest-maxFlank-float64(len(v.Axes))) {
			logMass = logspace.Add(logMass, min(logLike, logBest)-rest[i].logDensity)
		}
		rest = rest[count:]
	}
	return logMass + math.Log(float64(len(failed))/float64(len(lost))), len(failed)
}

// impute guesses the likelihood of each lost point from the nearest peer. Deep
// in a region that always fails, it carries on the slope that leads into it,
// since such a region may be the top of a mode, unless it starts below logFlank.
func (v *Verifier) impute(lost, peers []located, logFlank float64) []float64 {
	peers = resample.Evenly(peers, 4*peerCount)
	d, count := v.history.Dimensions, len(peers)
	var numbers []int
	for _, place := range slices.Concat(peers, lost) {
		numbers = append(numbers, place.number)
	}
	points := v.history.Gather(numbers)
	points.WeightedShape(resample.Equal(len(numbers)))

	logLikes := make([]float64, len(lost))
	distances := points.Vector(nil)
	point, edge, behind := make([]float64, d), make([]float64, d), make([]float64, d)
	for i := range lost {
		points.SquaredDistances(distances, points.Point(point, count+i))
		distances[count+i] = math.Inf(1)
		// Failed points that are nearer than any good one show a region that always fails.
		nearest, fellows := modes.NearestBetter(distances, func(k int) bool { return k < count })
		nearest = max(nearest, 0)
		depth := distances[nearest]
		logLikes[i] = v.history.LogLikes[numbers[nearest]]
		if fellows < minFellows || logLikes[i] < logFlank {
			continue
		}
		outward := floats.SubTo(point, points.Point(edge, nearest), point)
		points.SquaredDistances(distances, floats.AddTo(behind, edge, outward))
		farther := floats.MinIdx(distances[:count])
		floats.Sub(points.Point(behind, farther), edge)
		// The slope counts only if it was measured over a fair part of the way.
		if way := linalg.Dot(behind, outward) / depth; way > 0.3 && v.history.Allowed(numbers[farther]) {
			logLikes[i] += max(0, logLikes[i]-v.history.LogLikes[numbers[farther]]) / way / 2
		}
	}
	return logLikes
}
