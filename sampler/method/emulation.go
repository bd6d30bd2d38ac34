package method

import (
	"cmp"
	"fmt"
	"math"

	"github.com/nestling/nestling/emulator/gp"
	"github.com/nestling/nestling/sampler"
	"github.com/nestling/nestling/sampler/active"
	"github.com/nestling/nestling/sampler/importance"
	"github.com/nestling/nestling/sampler/nested"
)

// fallbackStreams is the first random stream that the learner leaves to others.
const fallbackStreams = 1 << 40

// emulation learns an emulator and checks it. Where that fails the run gets
// dearer and stays right: it importance-samples the true likelihood from the
// emulator, or failing that, starts nested sampling.
type emulation struct {
	Learner *active.Learner
	// At most one of these is set.
	Verifier *importance.Verifier
	Nested   *run
	Fallback nested.Settings
	Notice   string

	history *sampler.History
}

func newEmulation(config Config, fallback nested.Settings, history *sampler.History) *emulation {
	settings := active.Settings{Axes: config.Axes, Kernel: cmp.Or(config.GP.Kernel, gp.RBF), Seed: config.Seed, Start: config.GP.Start}
	return &emulation{Learner: active.New(settings, config.Goal, history, config.GP.Known), Fallback: fallback, history: history}
}

func (e *emulation) attach(history *sampler.History) {
	e.history = history
	e.Learner.Attach(history)
	if e.Verifier != nil {
		e.Verifier.Attach(history, nil)
	}
	if e.Nested != nil {
		e.Nested.attach(history)
	}
}

func (e *emulation) Snapshot() ([]byte, error) { return snapshot{Emulation: e}.encode() }

func (e *emulation) Ask() bool {
	switch {
	case e.Nested != nil:
		return e.Nested.Ask()
	case e.Verifier != nil:
		return e.Verifier.Ask()
	}
	return e.Learner.Ask()
}

func (e *emulation) Tell(logLike float64) {
	switch {
	case e.Nested != nil:
		e.Nested.Tell(logLike)
	case e.Verifier != nil:
		record(e.history, logLike)
		e.Verifier.Tell()
	default:
		e.Learner.Tell(record(e.history, logLike))
	}
	e.fallBack()
}

// fallBack moves on to the next dearer way, if the present one has failed.
func (e *emulation) fallBack() {
	learner := e.Learner
	if e.Nested != nil || e.history.Pending() > 0 {
		return
	}
	switch {
	case e.Verifier != nil && !e.Verifier.Drawing:
		e.explore("importance sampling from the emulator failed")
	case e.Verifier != nil:
	case learner.Phase == active.Lost:
		e.explore("the emulator cannot follow this likelihood: " + learner.Reason)
	case learner.Phase == active.Inexact:
		settings := importance.Settings{Axes: learner.Axes, ModeFloor: math.Inf(1), First: e.history.Asked()}
		e.Verifier = importance.New(settings, learner.Goal, sampler.NewRandom(learner.Seed, fallbackStreams), e.history, nil)
		proposal, modes, callsPerESS := learner.Handover()
		e.Verifier.StartFrom(proposal, modes, learner.Check.Emulated.LogEvidence, callsPerESS)
		e.Notice = fmt.Sprintf("the emulator cannot reach the target: %s. The run goes on by importance sampling of the "+
			"true likelihood, which takes about %d more calls", learner.Reason, e.Verifier.Progress().CallsLeft)
	}
}

func (e *emulation) explore(reason string) {
	e.Verifier = nil
	e.Nested = &run{Seed: e.Learner.Seed, Streams: fallbackStreams, Goal: e.Learner.Goal, history: e.history}
	e.Nested.explore(e.Fallback)
	e.Notice = fmt.Sprintf("%s. The run goes on by nested sampling, which takes some %d more calls",
		reason, 10*e.Fallback.LivePoints*len(e.Fallback.Axes))
}

func (e *emulation) Done() bool {
	switch {
	case e.Nested != nil:
		return e.Nested.Done()
	case e.Verifier != nil:
		return e.Verifier.Finished
	}
	return e.Learner.Phase == active.Learned && e.history.Pending() == 0
}

func (e *emulation) Err() error {
	if e.Nested != nil {
		return e.Nested.Err()
	}
	return nil
}

func (e *emulation) Depth(slots int) int {
	switch {
	case e.Nested != nil:
		return e.Nested.Depth(slots)
	case e.Verifier != nil:
		return importance.Depth
	}
	return e.Learner.Depth(slots)
}

// recentError judges the emulator by what it predicted before it was told.
func recentError(predictions []sampler.Prediction, history *sampler.History) float64 {
	const recent = 10
	var sum, count float64
	for i := len(predictions) - 1; i >= 0 && count < recent; i-- {
		if p := predictions[i]; p.Number < history.Told() {
			if miss := history.LogLikes[p.Number] - p.LogLike; !math.IsNaN(miss) && !math.IsInf(miss, 0) {
				sum, count = sum+miss*miss, count+1
			}
		}
	}
	return math.Sqrt(sum / max(count, 1))
}

func (e *emulation) Progress() sampler.Progress {
	var progress sampler.Progress
	switch {
	case e.Nested != nil:
		progress = e.Nested.Progress()
	case e.Verifier != nil:
		progress = e.Verifier.Progress()
	default:
		progress = e.Learner.Progress()
	}
	progress.EmulatorError = recentError(e.Learner.Predictions, e.history)
	if progress.Notice = e.Notice; e.Done() {
		progress.Stage, progress.CallsLeft = sampler.Finished, 0
	}
	return progress
}

func (e *emulation) Result() *sampler.Result {
	var result *sampler.Result
	switch {
	case e.Nested != nil && (e.Nested.Explorer.Stage != sampler.Exploring || e.Learner.Emulator() == nil):
		result = e.Nested.Result()
	case e.Verifier != nil:
		if result = e.Verifier.Result(nil, nil); result != nil {
			e.Learner.Describe(result)
			result.Warnings = append(result.Warnings, e.Verifier.Warnings()...)
			result.Converged = result.Converged && len(result.Warnings) == 0
			break
		}
		fallthrough
	default:
		result = e.Learner.Result()
	}
	if result != nil && e.Notice != "" {
		result.Warnings = append(result.Warnings, e.Notice)
	}
	return result
}

func (e *emulation) Reconsider(goal sampler.Goal) {
	if e.Nested != nil {
		e.Nested.Reconsider(goal)
		return
	}
	if e.Learner.Reconsider(goal); e.Verifier != nil {
		e.Verifier.Reconsider(goal)
	}
	if e.Verifier != nil && e.Learner.Phase != active.Inexact { // It is learning again.
		e.Verifier, e.Notice = nil, ""
	}
	e.fallBack()
}
