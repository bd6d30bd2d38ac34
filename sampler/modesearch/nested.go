package modesearch

import (
	"cmp"
	"slices"

	"github.com/nestling/nestling/sampler"
	"github.com/nestling/nestling/sampler/explore"
	"github.com/nestling/nestling/sampler/importance"
	"github.com/nestling/nestling/sampler/nested"
	"github.com/nestling/nestling/sampler/proposal"
)

// AfterNested explores by nested sampling with few live points, which is cheap but
// loses modes. It then searches for those among the draws.
type AfterNested struct {
	*nested.Explorer
	Search         *Search // Nil until nested sampling has ended, and if KeptManyLivePoints.
	SearchSettings Settings
	SearchRandom   sampler.Random
	// KeptManyLivePoints means that the search was given up, but that nested sampling had found the
	// likelihood rugged and kept many live points. It then stands by itself.
	KeptManyLivePoints bool

	history *sampler.History
}

// Follow has a search follow an exploration that has just been made.
func Follow(first *nested.Explorer, settings Settings, random sampler.Random, history *sampler.History) *AfterNested {
	return &AfterNested{Explorer: first, SearchSettings: settings, SearchRandom: random, history: history}
}

// Attach gives a restored explorer its history.
func (a *AfterNested) Attach(history *sampler.History) {
	a.history = history
	a.Explorer.Attach(history)
	if a.Search != nil {
		a.Search.Attach(history, a.Explorer)
	}
}

func (a *AfterNested) searching() bool { return a.Search != nil && !a.Search.Done() }

// Ask appends a point to the history, unless it must wait or is done.
func (a *AfterNested) Ask() bool {
	if a.searching() {
		return a.Search.Ask()
	}
	return a.Explorer.Ask()
}

// Tell takes note that a point's value has entered the history.
func (a *AfterNested) Tell(number int) {
	if a.searching() {
		a.Search.Tell(number)
	} else {
		a.Explorer.Tell(number)
	}
	switch {
	case a.Search != nil && a.Search.GaveUp != "" && a.FewestLivePoints > 0:
		a.Search, a.KeptManyLivePoints = nil, true
	case a.Search == nil && !a.KeptManyLivePoints && a.Explorer.Done() && a.Failure == "" && a.history.Pending() == 0:
		a.Search = after(a.Explorer, a.First, a.tops(), a.Axes, a.SearchSettings, a.SearchRandom, a.history)
	}
}

// tops has the best point of each mode that nested sampling found.
func (a *AfterNested) tops() (tops []int) {
	partition, peaks := a.Partition(), a.Peaks()
	slices.SortStableFunc(peaks, func(i, j int) int { return a.history.Compare(j, i) })
	modes := partition.Classify(a.history, peaks)
	for m := range partition.Count {
		if i := slices.Index(modes, m); i >= 0 {
			tops = append(tops, peaks[i])
		}
	}
	return tops
}

// Done reports whether both have ended.
func (a *AfterNested) Done() bool { return a.Explorer.Done() && !a.searching() }

// Findings has the draws and the peaks of both.
func (a *AfterNested) Findings() explore.Findings {
	f := a.Explorer.Findings()
	if a.Search == nil {
		return f
	}
	f.Exploration, f.Peaks, f.GaveUp = a.Search, append(f.Peaks, a.Search.Tops()...), a.Search.GaveUp
	f.Adaptation = func() importance.Adaptation {
		adaptation := a.Search.Adaptation()
		adaptation.Proposal = proposal.Proposal{} // That has only the modes that the search added.
		return adaptation
	}
	return f
}

// Refine has the search climb on.
func (a *AfterNested) Refine(numbers []int) bool {
	return a.Search != nil && a.Search.Refine(numbers)
}

// Reconsider also takes the depth of the search.
func (a *AfterNested) Reconsider(goal sampler.Goal, revived []int, verifying bool) (misled bool) {
	a.SearchSettings.Depth = goal.Depth()
	misled = a.Explorer.Reconsider(goal, revived, verifying)
	if a.Search != nil && !misled {
		a.Search.Deepen(goal.Depth())
	}
	return misled
}

// Describe adds the estimates of nested sampling.
func (a *AfterNested) Describe(result *sampler.Result, adapted *sampler.Estimate) {
	plain := len(result.Estimates)
	a.Explorer.Describe(result, adapted)
	if a.Search == nil {
		return
	}
	a.Search.Describe(result)
	if len(a.Search.Modes) > 0 {
		result.Estimates[plain].Caveat = cmp.Or(result.Estimates[plain].Caveat, "it may lack peaks that later climbs found")
	}
}

// Depth is unlimited in the search, none of whose points goes stale. Before it, each point in flight takes a live point.
func (a *AfterNested) Depth(slots int) int {
	if a.searching() {
		return importance.Depth
	}
	if a.history.Wide() {
		return min(a.Explorer.Depth(slots), 2*slots)
	}
	return a.Explorer.Depth(slots)
}

// Progress has no forecast, since what the search will find is not known.
func (a *AfterNested) Progress() sampler.Progress {
	progress := a.Explorer.Progress()
	progress.CallsLeft = 0
	return progress
}
