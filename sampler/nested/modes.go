package nested

import (
	"slices"

	"github.com/nestling/nestling/internal/logspace"
	"github.com/nestling/nestling/sampler/bound"
)

// minProminence is how far in ln L a group must rise above its saddle to count
// as a mode. Ellipsoids come apart by chance along a thin ridge.
const minProminence = 1.5

// partition decides which groups are modes, and joins the rest to them.
func (e *Explorer) partition(s *Survey) bound.Partition {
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
		if host := e.host(id); host >= 0 {
			leaders[leader(id)] = leader(host)
		}
	}

	splits := e.splitsAmong(func(id int) bool { return leader(id) == id })
	for id := range e.Groups {
		if leader(id) == id {
			splits = e.withClimbedTop(splits, id)
		}
	}

	logMasses := slices.Repeat([]float64{logspace.Zero}, len(e.Groups))
	for i, id := range bound.Groups(splits, e.history.Gather(s.Numbers)) {
		logMasses[leader(id)] = logspace.Add(logMasses[leader(id)], s.LogWeights[i])
	}
	heaviest := slices.Index(logMasses, slices.Max(logMasses))
	logFloor := e.logFloor(logspace.Sum(logMasses))
	partition := bound.Partition{Splits: splits, Modes: make([]int, len(e.Groups)), Count: 1}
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

// host is the group in whose ellipsoids a climb without live points has ended,
// or -1. Such a climb may well outdo the host's own, on the same peak.
func (e *Explorer) host(id int) int {
	g, enough := &e.Groups[id], bound.MinPoints(e.history.Dimensions)
	if g.Climb == nil || e.liveMembers(g) >= enough || e.peak(g) <= e.level() {
		return -1
	}
	top := e.history.Point(g.best()[0])
	return slices.IndexFunc(e.Groups, func(other Group) bool {
		return e.liveMembers(&other) >= enough &&
			slices.ContainsFunc(other.Ellipsoids, func(ellipsoid bound.Ellipsoid) bool { return ellipsoid.Distance(top) <= 1 })
	})
}

// splitsAmong returns the splits without the groups that came to nothing. Their
// points stay with the group that they left, and follow its later splits.
func (e *Explorer) splitsAmong(isMode func(id int) bool) []bound.Split {
	matters := make([]bool, len(e.Groups))
	for id := range matters {
		matters[id] = isMode(id)
	}
	var splits []bound.Split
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
func (e *Explorer) withClimbedTop(splits []bound.Split, id int) []bound.Split {
	g := &e.Groups[id]
	if g.Climb == nil || len(g.Climb.Bounds) == 0 {
		return splits
	}
	holder := bound.Groups(splits, e.history.Gather(g.best()[:1]))[0]
	if holder == id {
		return splits
	}
	top := e.climbedEllipsoid(g, e.peak(g)+logNegligible-float64(e.history.Dimensions))
	return append(splits, bound.Split{From: holder, Ellipsoids: top, Owners: []int{id}, Carved: true})
}
