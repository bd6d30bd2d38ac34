package modes

import (
	"gonum.org/v1/gonum/floats"

	"github.com/nestling/nestling/sampler"
	"github.com/nestling/nestling/sampler/bound"
)

// Isolation counts, for each of some points that are sorted best first, those that are nearer
// to it than any better one is. It counts itself, and the best point counts them all.
func Isolation(history *sampler.History, numbers, periodic []int) []int {
	points, counts := history.Gather(numbers), make([]int, len(numbers))
	distances := points.Vector(nil)
	for i, number := range numbers {
		if i == 0 {
			counts[i] = len(numbers)
			continue
		}
		bound.Unwrap(points, periodic, history.Point(number))
		points.SquaredDistances(distances, history.Point(number))
		nearestBetter := floats.Min(distances[:i])
		counts[i] = floats.Count(func(distance float64) bool { return distance < nearestBetter }, distances[i:])
	}
	return counts
}
