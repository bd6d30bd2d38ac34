package nested

import (
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/nestling/nestling/internal/linalg"
	"github.com/nestling/nestling/internal/logspace"
	"github.com/nestling/nestling/sampler"
	"github.com/nestling/nestling/sampler/bound"
	"github.com/nestling/nestling/sampler/modes"
)

// minProminence is how far in ln L a group must rise above its saddle to count
// as a mode. Ellipsoids come apart by chance along a thin ridge.
const minProminence = 1.5

// partition decides which groups are modes, and joins the rest to them.
func (e *Explorer) partition(s *INSPosterior) modes.Partition {
	leaders := make([]int, len(e.Groups))
	for id := range leaders {
		leaders[id] = id
	}
	leader := func(id int) int {
		for leaders[id] != id {
			id = leaders[id]
		}
		return id
	}
	for id := range e.Groups {
		if g := &e.Groups[id]; g.Parent >= 0 && (g.Absorbed || !(e.peak(g)-g.Saddle >= minProminence)) {
			leaders[leader(id)] = leader(g.Parent)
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
			leaders[leader(id)] = leader(groups[host])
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
	for id := range leaders {
		partition.Modes[id] = partition.Modes[leader(id)]
	}
	return partition
}

// host returns the sample, higher than any of a mode's own, that lies nearest
// the mode's center if that is within its bulk, or -1. A mode with a host is a
// piece cut from that sample's mode.
func (e *Explorer) host(s *INSPosterior, members []int) int {
	d := e.history.Dimensions
	numbers, weights := make([]int, len(members)), make([]float64, len(members))
	best := logspace.Zero
	for k, i := range members {
		numbers[k], weights[k], best = s.Numbers[i], s.LogWeights[i], max(best, e.history.LogLikes[s.Numbers[i]])
	}
	floats.AddConst(-logspace.Sum(weights), weights)
	linalg.Exp(weights)
	var higher, higherNumbers []int
	for i, number := range s.Numbers {
		if e.history.LogLikes[number] > best {
			higher, higherNumbers = append(higher, i), append(higherNumbers, number)
		}
	}
	if higher == nil {
		return -1
	}
	periodic, points := sampler.PeriodicAxes(e.Axes), e.history.Gather(numbers)
	bound.Unwrap(points, periodic, e.history.Point(numbers[floats.MaxIdx(weights)]))
	center, factor := points.WeightedShape(weights)
	_, distances := bound.NearestDistances([]bound.Ellipsoid{bound.NewEllipsoid(center, factor, periodic)}, e.history.Gather(higherNumbers))
	if floats.Min(distances) > float64(d+4) {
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
	top := e.climbedEllipsoid(g, e.peak(g)+logNegligible-float64(e.history.Dimensions))
	return append(splits, modes.Split{From: holder, Ellipsoids: top, Owners: []int{id}, Carved: true})
}
