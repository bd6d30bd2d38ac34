// Package modes says what a mode is: a maximum that a valley parts from every higher one.
// It has the tests by which the explorers find modes, and the Partition that assigns points to them.
package modes

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/nestling/nestling/internal/geometry"
	"github.com/nestling/nestling/internal/logspace"
	"github.com/nestling/nestling/internal/resample"
	"github.com/nestling/nestling/sampler"
	"github.com/nestling/nestling/sampler/bound"
)

// A valley must be deeper, in ln L, than the error with which its floor is known.
const (
	// CalledValley is for a floor that the likelihood itself gave.
	CalledValley = 0.5
	// ContourValley is for the contour at which ellipsoids came apart, as they do by chance along a thin ridge.
	ContourValley = 1.5
	// EmulatedValley is for a floor that an emulator gave, which may ripple between its points.
	EmulatedValley = 3
)

// LogNegligible is the share of the evidence below which a mode is neither followed nor reported.
const LogNegligible = -9

// Separate is the hill-valley test: two maxima are different modes if the lowest point
// on the way between them is at least a valley's depth below the lower one.
func Separate(lowerPeak, floor, depth float64) bool { return lowerPeak-floor >= depth }

// Hills lists the maxima along a line that a valley of over this depth parts from any higher point. Of equal ones, the first counts.
func Hills(heights []float64, depth float64) (tops []int) {
	parted := func(k, step int) bool {
		for i := k + step; i >= 0 && i < len(heights) && heights[i] >= heights[k]-depth; i += step {
			if heights[i] > heights[k] || heights[i] == heights[k] && step < 0 {
				return false
			}
		}
		return true
	}
	for k, height := range heights {
		if height > logspace.Zero && parted(k, -1) && parted(k, 1) {
			tops = append(tops, k)
		}
	}
	return tops
}

// Stops returns the points at which a way is searched for a valley, given as fractions of its length.
func Stops(from, way, fractions []float64) (points [][]float64) {
	for _, fraction := range fractions {
		points = append(points, geometry.Moved(from, fraction, way))
	}
	return points
}

// NearestBetter takes the distances from one point to many, and finds the nearest that is better, or -1.
// Isolation counts those that are nearer still. A point with many is probably on a peak of its own.
func NearestBetter(distances []float64, better func(i int) bool) (nearest, isolation int) {
	nearest, least := -1, math.Inf(1)
	for i, distance := range distances {
		if distance < least && better(i) {
			nearest, least = i, distance
		}
	}
	return nearest, floats.Count(func(distance float64) bool { return distance < least }, distances)
}

// Isolation is that of NearestBetter for each of some points, which are sorted best first.
func Isolation(history *sampler.History, numbers, periodic []int) []int {
	points, counts := history.Gather(numbers), make([]int, len(numbers))
	distances := points.Vector(nil)
	for i, number := range numbers {
		geometry.Unwrap(points, periodic, history.Point(number))
		points.SquaredDistances(distances, history.Point(number))
		_, counts[i] = NearestBetter(distances, func(k int) bool { return k < i })
	}
	return counts
}

// Sets is a union-find structure over the numbers from zero, by which pieces are joined into modes.
type Sets []int

// NewSets has each of so many members alone.
func NewSets(count int) Sets { return resample.Indices(0, count) }

// Leader is the member that stands for a member's set.
func (s Sets) Leader(i int) int {
	for ; s[i] != i; i = s[i] {
		s[i] = s[s[i]]
	}
	return i
}

// Join puts the whole of one member's set under the leader of another's.
func (s Sets) Join(i, into int) { s[s.Leader(i)] = s.Leader(into) }

// Leaders returns each member's leader.
func (s Sets) Leaders() []int {
	for i := range s {
		s[i] = s.Leader(i)
	}
	return slices.Clone(s)
}

// Connect labels ellipsoids so that two have the same label if a chain of
// overlaps joins them. A label is the least index of its chain.
func Connect(ellipsoids []bound.Ellipsoid) []int {
	sets := NewSets(len(ellipsoids))
	for i := range ellipsoids {
		for j := range i {
			if a, b := sets.Leader(i), sets.Leader(j); a != b && bound.Overlap(&ellipsoids[i], &ellipsoids[j]) {
				sets.Join(max(a, b), min(a, b))
			}
		}
	}
	return sets.Leaders()
}
