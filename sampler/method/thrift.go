package method

import (
	"slices"

	"github.com/nestling/nestling/sampler/search"
)

// search follows an exploration that had few live points with climbs, to find the
// modes that it lost. It reports whether there are points to ask.
func (r *run) search() bool {
	e := r.Explorer
	switch {
	case r.Search != nil && r.Search.Unsuited != "":
		if r.Search, r.Effort = nil, 0; e.FewestLivePoints > 0 {
			return false // It had many live points after all.
		}
		r.exploreInFull()
		return true
	case r.Search != nil || r.Effort == 0:
		return false
	}
	partition, peaks := e.Partition(), e.Peaks()
	slices.SortStableFunc(peaks, func(a, b int) int { return r.history.Compare(b, a) })
	modes := partition.Classify(r.history, peaks)
	var tops []int
	for m := range partition.Count {
		if i := slices.Index(modes, m); i >= 0 {
			tops = append(tops, peaks[i])
		}
	}
	r.Search = search.After(e, e.First, tops, e.Axes, r.Effort, r.newStream(), r.history)
	return true
}

// exploreInFull starts again, and keeps all the live points to the end.
func (r *run) exploreInFull() {
	settings := r.Explorer.Settings
	r.Effort, settings.FewestLivePoints = 0, settings.LivePoints
	r.explore(settings)
}
