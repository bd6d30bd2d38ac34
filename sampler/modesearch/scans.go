package modesearch

import (
	"cmp"
	"math"
	"slices"

	"github.com/nestling/nestling/sampler/modes"
)

// An axis scan has stops that double from a few widths out, until they are a part of the prior apart.
const firstStop, scanSpacing = 4, 0.07

// axisScan is a run of points that leaves a peak along one parameter. Modes often differ
// in one parameter alone, which hardly shows among draws that are off in all of them.
type axisScan struct{ From, First, Calls int }

func (s *Search) askAxisScans(p *Peak) {
	top, bulk := s.history.Point(p.At), s.Ellipsoids([]Peak{*p})[0]
	for j, axis := range s.Axes {
		for _, sign := range []float64{-1, 1} {
			var points [][]float64
			for way := max(firstStop*bulk.ConditionalWidth(j), 1e-4); way < 0.5 || !axis.Periodic; way += min(way, scanSpacing) {
				point := slices.Clone(top)
				point[j] += sign * way
				if axis.Periodic {
					point[j] -= math.Floor(point[j])
				}
				if !(point[j] > 0 && point[j] < 1) {
					break
				}
				points = append(points, point)
			}
			if len(points) > 1 {
				s.AxisScans = append(s.AxisScans, axisScan{p.At, s.Queue.Next(s.history), len(points)})
				s.Queue.Submit(0, points...)
			}
		}
	}
}

// rises lists, highest first, the tops of the hills that the axis scans met beyond a valley.
func (s *Search) rises() (numbers []int) {
	for _, r := range s.AxisScans {
		lowest := s.LogLike(r.From)
		for number := r.First; number < r.First+r.Calls; number++ {
			here := s.LogLike(number)
			if here > lowest+modes.CalledValley && (number+1 == r.First+r.Calls || s.LogLike(number+1) < here) {
				numbers = append(numbers, number)
			}
			lowest = min(lowest, here)
		}
	}
	slices.SortStableFunc(numbers, func(a, b int) int { return cmp.Compare(s.LogLike(b), s.LogLike(a)) })
	return numbers
}
