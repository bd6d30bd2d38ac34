package modesearch

import (
	"slices"

	"github.com/nestling/nestling/sampler"
	"github.com/nestling/nestling/sampler/bound"
	"github.com/nestling/nestling/sampler/importance"
	"github.com/nestling/nestling/sampler/modes"
)

// draws are the search's own and the earlier exploration's, as they now are.
func (s *Search) draws() importance.Draws {
	all := importance.Draws{History: s.history, Earlier: s.earlier}
	for k := range s.Blocks {
		all.Blocks = append(all.Blocks, &s.Blocks[k])
	}
	return all
}

// Posterior weighs the draws.
func (s *Search) Posterior() sampler.Weighted { return s.draws().Posterior() }

// LogDensity is the draws per unit volume at some points.
func (s *Search) LogDensity(numbers []int) []float64 { return s.draws().LogDensity(numbers) }

// Regions is that of the earlier exploration, if any.
func (s *Search) Regions() [][]bound.Ellipsoid { return s.draws().Regions() }

// Reference is that of the earlier exploration, if any.
func (s *Search) Reference() sampler.Estimate { return s.draws().Reference() }

// Partition gives a point to the nearest of the Modes, in that mode's own measure,
// unless a peak that the earlier exploration knew is nearer.
func (s *Search) Partition() modes.Partition {
	partition := s.draws().Partition()
	if len(s.Modes) == 0 {
		return partition
	}
	groups, firm := len(partition.Modes), partition.Count
	if s.earlier == nil {
		firm = 0 // The one group that there is keeps no point.
	}
	peaks := append(slices.Clone(s.Modes), slices.DeleteFunc(slices.Clone(s.Peaks), func(p Peak) bool { return !p.Known })...)
	ellipsoids := s.Ellipsoids(peaks)
	partition = modes.Partition{Splits: slices.Clone(partition.Splits), Modes: slices.Clone(partition.Modes), Count: firm + len(s.Modes), Loose: len(s.Modes)}
	for m := range s.Modes {
		partition.Modes = append(partition.Modes, firm+m)
	}
	for group := range groups {
		owners := slices.Repeat([]int{group}, len(peaks))
		for m := range s.Modes {
			owners[m] = groups + m
		}
		partition.Splits = append(partition.Splits, modes.Split{From: group, Ellipsoids: ellipsoids, Owners: owners})
	}
	return partition
}
