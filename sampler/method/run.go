package method

import (
	"bytes"
	"encoding/gob"
	"errors"
	"fmt"
	"math"

	"github.com/nestling/nestling/internal/logspace"
	"github.com/nestling/nestling/sampler"
	"github.com/nestling/nestling/sampler/importance"
	"github.com/nestling/nestling/sampler/nested"
)

// run explores and then verifies. Its exported fields are the snapshot.
type run struct {
	Seed     uint64
	Streams  uint64 // How many of the seed's random streams have been taken.
	Goal     sampler.Goal
	Explorer *nested.Explorer
	Verifier *importance.Verifier // Nil until verification starts.
	Failed   []int                // The exploration's failed calls.
	// Investigating is set while the explorer climbs between rounds.
	Investigating bool

	history *sampler.History
}

// Restore continues a run. The history must be as it was at the snapshot.
func Restore(snapshot []byte, history *sampler.History) (sampler.Sampler, error) {
	r := &run{history: history}
	if err := gob.NewDecoder(bytes.NewReader(snapshot)).Decode(r); err != nil {
		return nil, fmt.Errorf("the sampler's snapshot is unreadable: %w", err)
	}
	if r.Explorer == nil || r.Explorer.End() > history.Asked() {
		return nil, errors.New("the sampler's snapshot refers to points that were not stored")
	}
	r.Explorer.Attach(history)
	if r.Verifier != nil {
		r.Verifier.Attach(history, r.Explorer)
	}
	return r, nil
}

func (r *run) Snapshot() ([]byte, error) {
	var snapshot bytes.Buffer
	err := gob.NewEncoder(&snapshot).Encode(r)
	return snapshot.Bytes(), err
}

func (r *run) newStream() sampler.Random {
	r.Streams++
	return sampler.NewRandom(r.Seed, r.Streams)
}

func (r *run) explore(settings nested.Settings) {
	r.Explorer, r.Verifier, r.Failed = nested.New(settings, r.newStream(), r.history), nil, nil
}

func (r *run) verifying() bool { return r.Verifier != nil && r.Verifier.Drawing }

func (r *run) Ask() bool {
	if r.verifying() {
		return r.Verifier.Ask()
	}
	return r.Explorer.Ask()
}

func (r *run) Tell(logLike float64) {
	number := r.history.Told()
	if math.IsInf(logLike, 1) {
		logLike = math.NaN()
	}
	r.history.LogLikes = append(r.history.LogLikes, logLike)
	switch {
	case r.verifying():
		r.Verifier.Tell()
	case number >= r.Explorer.First:
		if math.IsNaN(logLike) {
			r.Failed = append(r.Failed, number)
		}
		r.Explorer.Tell(number)
	}
	r.verifyIfReady()
}

func (r *run) explored() bool {
	return r.Explorer.Stage == sampler.Finished && r.history.Pending() == 0
}

// verifyIfReady starts a round of verification if one is due. First the explorer
// gets one chance to climb from any points that weigh too much.
func (r *run) verifyIfReady() {
	if r.verifying() || !r.explored() || !r.Goal.Verify || r.Explorer.Failure != "" {
		return
	}
	if r.Verifier == nil {
		settings := importance.Settings{Axes: r.Explorer.Axes, ModeFloor: r.Explorer.ModeFloor, First: r.Explorer.First}
		r.Verifier = importance.New(settings, r.Goal, r.newStream(), r.history, r.Explorer)
	}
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

func (r *run) Depth() int {
	if r.verifying() {
		return 1 << 16 // Its draws do not depend on one another.
	}
	return r.Explorer.Depth()
}

func (r *run) Progress() sampler.Progress {
	var progress sampler.Progress
	if r.verifying() {
		progress = r.Verifier.Progress()
	} else if progress = r.Explorer.Progress(); progress.CallsLeft > 0 && r.Goal.Verify {
		progress.CallsLeft += int(2 * r.Goal.ESS)
	}
	if r.Done() {
		progress.Stage, progress.CallsLeft = sampler.Finished, 0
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
		r.explore(r.Explorer.Settings)
	case r.Verifier != nil:
		r.Verifier.Reconsider(goal)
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
	for i, logDensity := range r.Explorer.LogDensity(revived) {
		logMass = logspace.Add(logMass, r.history.LogLikes[revived[i]]-logDensity)
	}
	return logMass > r.Explorer.Progress().Evidence.LogEvidence+math.Log(0.05)
}
