package search

import (
	"math"
	"slices"

	"github.com/nestling/nestling/internal/logspace"
	"github.com/nestling/nestling/sampler"
	"github.com/nestling/nestling/sampler/bound"
)

// Posterior weighs the draws, each by the density of them all.
func (s *Search) Posterior() (numbers []int, logWeights []float64) {
	if s.earlier != nil {
		if numbers, logWeights = s.earlier.Posterior(); s.Blocks == nil {
			return numbers, logWeights
		}
	}
	for k := range s.Blocks {
		numbers = slices.Concat(numbers, s.Blocks[k].Allowed(s.history))
	}
	logWeights = s.LogDensity(numbers)
	for i, number := range numbers {
		logWeights[i] = s.history.LogLikes[number] - logWeights[i]
	}
	return numbers, logWeights
}

// LogDensity is the draws per unit volume at some points.
func (s *Search) LogDensity(numbers []int) []float64 {
	logDensities := slices.Repeat([]float64{logspace.Zero}, len(numbers))
	if s.earlier != nil {
		logDensities = s.earlier.LogDensity(numbers)
	}
	for k := range s.Blocks {
		s.Blocks[k].AddDensity(logDensities, s.history, numbers)
	}
	return logDensities
}

// Ladder is that of the earlier exploration, if any.
func (s *Search) Ladder() [][]bound.Ellipsoid {
	if s.earlier == nil {
		return nil
	}
	return s.earlier.Ladder()
}

// Reference is that of the earlier exploration, if any.
func (s *Search) Reference() sampler.Estimate {
	if s.earlier == nil {
		return sampler.Estimate{Error: math.Inf(1)}
	}
	return s.earlier.Reference()
}

// Partition gives a point to the nearest of the Modes, in that mode's own measure,
// unless a peak that the earlier exploration knew is nearer.
func (s *Search) Partition() bound.Partition {
	partition := bound.Partition{Modes: []int{0}, Count: 1}
	if s.earlier != nil {
		partition = s.earlier.Partition()
	}
	if len(s.Modes) == 0 {
		return partition
	}
	groups, firm := len(partition.Modes), partition.Count
	if s.earlier == nil {
		firm = 0 // The one group that there is keeps no point.
	}
	peaks := append(slices.Clone(s.Modes), slices.DeleteFunc(slices.Clone(s.Peaks), func(p Peak) bool { return !p.Known })...)
	ellipsoids := s.Ellipsoids(peaks)
	partition = bound.Partition{Splits: slices.Clone(partition.Splits), Modes: slices.Clone(partition.Modes), Count: firm + len(s.Modes), Loose: len(s.Modes)}
	for m := range s.Modes {
		partition.Modes = append(partition.Modes, firm+m)
	}
	for group := range groups {
		owners := slices.Repeat([]int{group}, len(peaks))
		for m := range s.Modes {
			owners[m] = groups + m
		}
		partition.Splits = append(partition.Splits, bound.Split{From: group, Ellipsoids: ellipsoids, Owners: owners})
	}
	return partition
}
