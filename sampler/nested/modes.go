package nested

import (
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/nestling/nestling/internal/geometry"
	"github.com/nestling/nestling/internal/logspace"
	"github.com/nestling/nestling/internal/resample"
	"github.com/nestling/nestling/sampler"
	"github.com/nestling/nestling/sampler/modes"
)

// partition decides which groups are modes, and joins the rest to them.
func (e *Explorer) partition(s *INSPosterior) modes.Partition {
	sets := modes.NewSets(len(e.Groups))
	leader := sets.Leader
	for id := range e.Groups {
		if g := &e.Groups[id]; g.Parent >= 0 && (g.Absorbed || !modes.Separate(e.peak(g), g.Saddle, modes.ContourValley)) {
			sets.Join(id, g.Parent)
		}
	}

	splits := e.splitsAmong(func(id int) bool { return leader(id) == id })
	for id := range e.Groups {
		if leader(id) == id {
			splits = e.withClimbedTop(splits, id)
		}
	}

	groups, members := modes.Groups(splits, e.history, s.Numbers), make([][]int, len(e.Groups))
	for i, id := range groups {
		members[leader(id)] = append(members[leader(id)], i)
	}
	for id := range members {
		if len(members[id]) == 0 {
			continue
		}
		if host := e.host(s, members[id]); host >= 0 {
			sets.Join(id, groups[host])
		}
	}

	logMasses := slices.Repeat([]float64{logspace.Zero}, len(e.Groups))
	for i, id := range groups {
		logMasses[leader(id)] = logspace.Add(logMasses[leader(id)], s.LogWeights[i])
	}
	heaviest := slices.Index(logMasses, slices.Max(logMasses))
	logFloor := e.logFloor(logspace.Sum(logMasses))
	partition := modes.Partition{Splits: splits, Modes: make([]int, len(e.Groups)), Count: 1}
	for id, logMass := range logMasses {
		if id != heaviest && logMass > logFloor {
			partition.Modes[id] = partition.Count
			partition.Count++
		}
	}
	for id := range sets {
		partition.Modes[id] = partition.Modes[leader(id)]
	}
	return partition
}

// host returns the sample, higher than any of a mode's own, that lies nearest
// the mode's center if that is within its bulk, or -1. A mode with a host is a
// piece cut from that sample's mode.
func (e *Explorer) host(s *INSPosterior, members []int) int {
	numbers, weights := resample.At(s.Numbers, members), resample.Weights(resample.At(s.LogWeights, members))
	best := slices.Max(resample.At(e.history.LogLikes, numbers))
	higher := slices.DeleteFunc(resample.Indices(0, len(s.Numbers)), func(i int) bool { return !(e.history.LogLikes[s.Numbers[i]] > best) })
	if len(higher) == 0 {
		return -1
	}
	bulk := geometry.FitFrame(e.history.Gather(numbers), weights, sampler.PeriodicAxes(e.Axes))
	distances := bulk.Distances(nil, e.history.Gather(resample.At(s.Numbers, higher)))
	if !(floats.Min(distances) <= float64(e.history.Dimensions+4)) {
		return -1
	}
	return higher[floats.MinIdx(distances)]
}

// splitsAmong returns the splits without the groups that came to nothing. Their
// points stay with the group that they left, and follow its later splits.
func (e *Explorer) splitsAmong(isMode func(id int) bool) []modes.Split {
	matters := make([]bool, len(e.Groups))
	for id := range matters {
		matters[id] = isMode(id)
	}
	var splits []modes.Split
	for _, split := range slices.Backward(e.Splits) {
		split.Owners = slices.Clone(split.Owners)
		divides := false
		for k, owner := range split.Owners {
			if !matters[owner] {
				split.Owners[k] = split.From
			}
			divides = divides || split.Owners[k] != split.From
		}
		if divides {
			matters[split.From] = true
			splits = append(splits, split)
		}
	}
	slices.Reverse(splits)
	return splits
}

// withClimbedTop gives a group the top that it climbed to, if that lies outside
// the ground that it had when it split off.
func (e *Explorer) withClimbedTop(splits []modes.Split, id int) []modes.Split {
	g := &e.Groups[id]
	if g.Climb == nil || len(g.Climb.Bounds) == 0 {
		return splits
	}
	holder := modes.Groups(splits, e.history, g.best()[:1])[0]
	if holder == id {
		return splits
	}
	top := e.climbedEllipsoid(g, e.peak(g)+modes.LogNegligible-float64(e.history.Dimensions))
	return append(splits, modes.Split{From: holder, Ellipsoids: top, Owners: []int{id}, Carved: true})
}
