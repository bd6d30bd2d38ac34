package method

import (
	"cmp"
	"errors"
	"math"

	"github.com/nestling/nestling/internal/logspace"
	"github.com/nestling/nestling/sampler"
	"github.com/nestling/nestling/sampler/importance"
	"github.com/nestling/nestling/sampler/nested"
	"github.com/nestling/nestling/sampler/search"
)

// run explores and then verifies. Its exported fields are the snapshot.
type run struct {
	Seed     uint64
	Streams  uint64 // How many of the seed's random streams have been taken.
	Goal     sampler.Goal
	Explorer *nested.Explorer
	// Effort is that of the Search, which follows an exploration with few live points.
	Effort   float64
	Search   *search.Search
	Verifier *importance.Verifier // Nil until verification starts.
	Failed   []int                // The exploration's failed calls.
	// Investigating is set while the explorer climbs between rounds.
	Investigating bool
	// Earlier is the exploration that this one repeats with longer chains, if any.
	Earlier *nested.Explorer

	history   *sampler.History
	inProcess func(unitCube []float64) float64
}

func (r *run) attach(history *sampler.History) {
	r.history = history
	r.Explorer.Attach(history)
	if r.Earlier != nil {
		r.Earlier.Attach(history)
	}
	if r.Search != nil {
		r.Search.Attach(history, r.Explorer)
	}
	if r.Verifier != nil {
		r.Verifier.Attach(history, r.exploration())
	}
}

func (r *run) exploration() importance.Exploration {
	if r.Search != nil {
		return r.Search
	}
	return r.Explorer
}

func (r *run) searching() bool { return r.Search != nil && !r.Search.Done() }

func (r *run) Snapshot() ([]byte, error) { return snapshot{Nested: r}.encode() }

func (r *run) newStream() sampler.Random {
	r.Streams++
	return sampler.NewRandom(r.Seed, r.Streams)
}

func (r *run) explore(settings nested.Settings) {
	r.Explorer, r.Search, r.Verifier, r.Failed = nested.New(settings, r.newStream(), r.history), nil, nil, nil
	r.Explorer.WalkInProcess(r.inProcess)
}

func (r *run) verifying() bool { return r.Verifier != nil && r.Verifier.Drawing }

func (r *run) Ask() bool {
	switch {
	case r.verifying():
		return r.Verifier.Ask()
	case r.searching():
		return r.Search.Ask()
	}
	return r.Explorer.Ask()
}

// record adds the oldest pending point's value to a history, and returns its number.
func record(history *sampler.History, logLike float64) int {
	if math.IsInf(logLike, 1) {
		logLike = math.NaN()
	}
	history.LogLikes = append(history.LogLikes, logLike)
	history.SetAnswer(history.Told()-1, logLike)
	return history.Told() - 1
}

func (r *run) Tell(logLike float64) {
	number := record(r.history, logLike)
	switch {
	case r.verifying():
		if r.Search != nil {
			r.Search.Watch(number)
		}
		if blockEnded := r.Verifier.Tell(); blockEnded && r.Search != nil && r.Search.Resume() {
			r.Verifier = nil
		} else {
			r.exploreAgainIfNeeded()
		}
	case number >= r.Explorer.First:
		if math.IsNaN(r.history.LogLikes[number]) {
			r.Failed = append(r.Failed, number)
		}
		if r.searching() {
			r.Search.Tell(number)
		} else {
			r.Explorer.Tell(number)
		}
	}
	r.verifyIfReady()
}

func (r *run) explored() bool {
	return r.Explorer.Stage == sampler.Finished && r.history.Pending() == 0 && !r.searching()
}

// verifyIfReady starts a round of verification if one is due. First the explorer
// gets one chance to climb from any points that weigh too much.
func (r *run) verifyIfReady() {
	if r.verifying() || !r.explored() || !r.Goal.Verify || r.Explorer.Failure != "" {
		return
	}
	if r.Verifier == nil && r.search() {
		return
	}
	if r.Verifier == nil {
		settings := importance.Settings{Axes: r.Explorer.Axes, ModeFloor: r.Explorer.ModeFloor, First: r.Explorer.First}
		r.Verifier = importance.New(settings, r.Goal, r.newStream(), r.history, r.exploration())
		if r.Search != nil {
			survey := r.Search.Survey()
			survey.Proposal = importance.Proposal{} // That has only the modes that the search added.
			if r.Verifier.StartSurvey(survey); r.verifying() {
				r.exploreAgainIfNeeded()
				return
			}
		}
	}
	r.Verifier.Walked = r.Explorer.Walked()
	if !r.Investigating {
		if suspects := r.Verifier.Suspects(); suspects != nil && r.Explorer.Investigate(suspects) {
			r.Investigating = true
			return
		}
	}
	r.Investigating = false
	r.Verifier.StartRound()
}

func (r *run) Done() bool {
	if r.verifying() {
		return r.Verifier.Finished
	}
	return r.explored()
}

func (r *run) Err() error {
	if r.Explorer.Failure == "" {
		return nil
	}
	return errors.New(r.Explorer.Failure)
}

func (r *run) Depth(slots int) int {
	switch quick, _ := sampler.QuickAxes(r.Explorer.Axes); {
	case r.verifying() || r.searching():
		return importance.Depth
	case quick != nil && r.Explorer.Walking && r.Explorer.Stage == sampler.Exploring:
		return slots // Two chains on one worker would empty its cache for each other.
	case slots <= 1:
		return max(r.Explorer.Depth(), 2)
	}
	// Four for each slot ride out calls that take several times the median. A crowd
	// needs more, which pays only as far as the live points keep up.
	return max(r.Explorer.Depth(), 4*slots, min(sampler.Window(slots), r.Explorer.LivePoints))
}

func (r *run) Progress() sampler.Progress {
	var progress sampler.Progress
	if r.verifying() {
		progress = r.Verifier.Progress()
	} else if progress = r.Explorer.Progress(); progress.CallsLeft > 0 && r.Goal.Verify {
		progress.CallsLeft += int(2 * r.Goal.ESS)
	}
	if r.Earlier != nil {
		progress.Notice = "no proposal fits this posterior, so the run explores again with chains twice as long, at twice the cost"
	}
	if r.Done() {
		progress.Stage, progress.CallsLeft = sampler.Finished, 0
	} else if progress.Stage == sampler.Finished { // The explorer's last points are still out.
		progress.Stage = sampler.Climbing
	}
	return progress
}

func (r *run) Reconsider(goal sampler.Goal) {
	r.Goal = goal
	r.Explorer.Attach(r.history)
	var revived, failed []int
	for _, number := range r.Failed {
		if r.history.Allowed(number) {
			revived = append(revived, number)
		} else if math.IsNaN(r.history.LogLikes[number]) {
			failed = append(failed, number)
		}
	}
	r.Failed = failed
	switch {
	case revived != nil && r.misled(revived):
		settings := cmp.Or(r.Earlier, r.Explorer).Settings
		r.Earlier = nil
		r.explore(settings)
	case r.Verifier != nil:
		r.Verifier.Reconsider(goal)
		r.exploreAgainIfNeeded()
	}
	r.verifyIfReady()
}

// misled reports whether taking some points for excluded kept the run away from
// posterior mass. Then only a new exploration can find its shape.
func (r *run) misled(revived []int) bool {
	if r.verifying() {
		return !r.Verifier.Covers(revived)
	}
	logMass := logspace.Zero
	for i, logDensity := range r.Explorer.LogCallDensity(revived) {
		logMass = logspace.Add(logMass, r.history.LogLikes[revived[i]]-logDensity)
	}
	return logMass > r.Explorer.Progress().Evidence.LogEvidence+math.Log(0.05)
}
