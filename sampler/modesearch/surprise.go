package modesearch

import (
	"cmp"
	"math"
	"slices"
	"sort"

	"github.com/nestling/nestling/internal/linalg"
)

// A peak's slope is judged in rings of at least so many draws.
const ringDraws, maxRings = 24, 40

// ring sums up the draws at about one distance from a peak: the log of the squared distance,
// the log of the drop in ln L from the top, and the scatter of that.
type ring struct{ distance, fall, spread float64 }

// slope is how a peak falls off, from its top outward.
type slope []ring

func measureSlope(draws []ring) (rings slope) {
	slices.SortFunc(draws, func(a, b ring) int { return cmp.Compare(a.distance, b.distance) })
	count := min(len(draws)/ringDraws, maxRings)
	for k := range count {
		some := draws[k*len(draws)/count : (k+1)*len(draws)/count]
		middle, falls := some[len(some)/2].distance, make([]float64, len(some))
		for i, draw := range some {
			falls[i] = draw.fall - 0.75*(draw.distance-middle)
		}
		slices.Sort(falls)
		rings = append(rings, ring{middle, falls[len(falls)/2], 0})
	}
	for k := range rings {
		var misses []float64
		for _, draw := range draws[k*len(draws)/count : (k+1)*len(draws)/count] {
			misses = append(misses, math.Abs(draw.fall-rings.at(draw.distance).fall))
		}
		slices.Sort(misses)
		rings[k].spread = misses[len(misses)*2/3]
	}
	return rings
}

// at interpolates between the rings. With too few, it takes the peak for a Gaussian.
func (s slope) at(distance float64) ring {
	if len(s) < 2 {
		return ring{distance, distance - math.Ln2, 0.3}
	}
	k := min(max(sort.Search(len(s), func(k int) bool { return s[k].distance > distance }), 1), len(s)-1)
	inner, outer := s[k-1], s[k]
	power := min(max((outer.fall-inner.fall)/(outer.distance-inner.distance+1e-9), 0), 3)
	return ring{distance, inner.fall + power*(distance-inner.distance), max(inner.spread, outer.spread)}
}

// surprise is the log of the fall that was expected at a draw over the true one, with the usual scatter of that.
type surprise struct{ rise, spread float64 }

func (s surprise) score() float64 { return s.rise / (s.spread + 0.01) }

// bySurprise ranks the draws by how far they lie above the slopes of the known peaks.
func (s *Search) bySurprise(numbers []int) []int {
	ranked, _ := s.surprises(numbers)
	return ranked
}

func (s *Search) surprises(numbers []int) ([]int, map[int]surprise) {
	_, tops := s.Plain(s.Tops()...)
	distances, slopes := make([][]float64, len(s.Peaks)), make([]slope, len(s.Peaks))
	var heights []float64
	for some := range slices.Chunk(numbers, cachedDraws) {
		points, theirs := s.Plain(some...)
		heights = append(heights, theirs...)
		squares := points.Vector(nil)
		for k := range distances {
			s.Peaks[k].Shape.Distances(squares, points)
			for _, square := range squares {
				distances[k] = append(distances[k], math.Log(square+1e-9))
			}
		}
	}
	// owner is the peak that would stand highest at a draw.
	owner := func(i int) (best int, expected ring) {
		highest := math.Inf(-1)
		for k := range slopes {
			if at := slopes[k].at(distances[k][i]); k == 0 || tops[k]-math.Exp(at.fall) > highest {
				best, expected, highest = k, at, tops[k]-math.Exp(at.fall)
			}
		}
		return best, expected
	}
	for range 3 {
		owned := make([][]ring, len(slopes))
		for i, height := range heights {
			if k, _ := owner(i); tops[k]-height > 0.5 {
				owned[k] = append(owned[k], ring{distances[k][i], math.Log(tops[k] - height), 0})
			}
		}
		linalg.Each(len(slopes), func(k int) { slopes[k] = measureSlope(owned[k]) })
	}
	surprises, ranked := map[int]surprise{}, slices.Clone(numbers)
	for i, number := range numbers {
		k, expected := owner(i)
		// Near a top, a few nats are no surprise.
		margin := 2 + float64(len(s.Axes))
		surprises[number] = surprise{math.Log((margin + math.Exp(expected.fall)) / max(margin+tops[k]-heights[i], 1e-3)), expected.spread}
	}
	slices.SortStableFunc(ranked, func(a, b int) int { return cmp.Compare(surprises[b].score(), surprises[a].score()) })
	return ranked, surprises
}
