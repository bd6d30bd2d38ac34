package method

import (
	"github.com/nestling/nestling/sampler"
	"github.com/nestling/nestling/sampler/importance"
	"github.com/nestling/nestling/sampler/nested"
	"github.com/nestling/nestling/sampler/warm"
)

// warmed starts from an earlier posterior, and explores by nested sampling if that
// proves to be no guide.
type warmed struct {
	Seed     uint64
	Warm     *warm.Run
	Nested   *run // Nil unless the earlier posterior was given up.
	Fallback nested.Settings

	history *sampler.History
}

func newWarmed(config Config, fallback nested.Settings, history *sampler.History) *warmed {
	w := &warmed{Seed: config.Seed, Fallback: fallback, history: history}
	w.Warm = warm.New(config.Axes, config.Start, config.Goal, sampler.NewRandom(config.Seed, 0), history)
	w.fallBack()
	return w
}

func (w *warmed) attach(history *sampler.History) {
	w.history = history
	if w.Warm.Attach(history); w.Nested != nil {
		w.Nested.attach(history)
	}
}

func (w *warmed) Snapshot() ([]byte, error) { return snapshot{Warmed: w}.encode() }

func (w *warmed) fallBack() {
	if w.Warm.Lost != "" {
		w.Nested = &run{Seed: w.Seed, Goal: w.Warm.Goal, history: w.history}
		w.Nested.explore(w.Fallback)
	}
}

func (w *warmed) notice() string {
	switch {
	case w.Nested != nil:
		return "the earlier posterior is no guide: " + w.Warm.Lost + ". Nested sampling has taken over"
	case w.Warm.Resampled != "":
		return w.Warm.Resampled + ", so the run draws new samples"
	}
	return ""
}

func (w *warmed) Ask() bool {
	if w.Nested != nil {
		return w.Nested.Ask()
	}
	return w.Warm.Ask()
}

func (w *warmed) Tell(logLike float64) {
	if w.Nested != nil {
		w.Nested.Tell(logLike)
		return
	}
	record(w.history, logLike)
	w.Warm.Tell()
	w.fallBack()
}

func (w *warmed) Done() bool {
	if w.Nested != nil {
		return w.Nested.Done()
	}
	return w.Warm.Done()
}

func (w *warmed) Err() error {
	if w.Nested != nil {
		return w.Nested.Err()
	}
	return nil
}

func (w *warmed) Depth(slots int) int {
	if w.Nested != nil {
		return w.Nested.Depth(slots)
	}
	return importance.Depth
}

func (w *warmed) Progress() sampler.Progress {
	progress := w.Warm.Progress()
	if w.Nested != nil {
		progress = w.Nested.Progress()
	}
	progress.Notice = w.notice()
	return progress
}

func (w *warmed) Result() *sampler.Result {
	result := w.Warm.Result()
	if w.Nested != nil {
		result = w.Nested.Result()
	}
	if result != nil && w.notice() != "" {
		result.Warnings = append(result.Warnings, w.notice())
	}
	return result
}

func (w *warmed) Reconsider(goal sampler.Goal) {
	if w.Nested != nil {
		w.Nested.Reconsider(goal)
		return
	}
	w.Warm.Reconsider(goal)
	w.fallBack()
}
