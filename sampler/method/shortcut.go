package method

import (
	"cmp"
	"fmt"

	"github.com/nestling/nestling/sampler"
	"github.com/nestling/nestling/sampler/classic"
	"github.com/nestling/nestling/sampler/importance"
	"github.com/nestling/nestling/sampler/nested"
	"github.com/nestling/nestling/sampler/warm"
)

// shortcut tries a classic method or an earlier posterior, and goes on by nested
// sampling if that proves unsuited to the problem.
type shortcut struct {
	Seed uint64
	Goal sampler.Goal
	// One of these two is set.
	Classic *classic.Run
	Warm    *warm.Run
	// Auto means that the user chose no method, so giving Classic up needs no word.
	Auto     bool
	Nested   *run // Nil unless the attempt was given up.
	Fallback nested.Settings

	history   *sampler.History
	inProcess func(unitCube []float64) float64
}

// attempt is what the two have in common.
type attempt interface {
	Attach(*sampler.History)
	Ask() bool
	Tell(number int)
	Done() bool
	GivenUp() bool
	Progress() sampler.Progress
	Result() *sampler.Result
	Reconsider(sampler.Goal)
}

func newShortcut(config Config, fallback nested.Settings, history *sampler.History) *shortcut {
	s := &shortcut{Seed: config.Seed, Goal: config.Goal, Fallback: fallback, history: history, inProcess: config.InProcess}
	random := sampler.NewRandom(config.Seed, 0)
	if config.Start != nil {
		s.Warm = warm.New(config.Axes, config.Start, config.Goal, random, history)
	} else {
		settings := classic.Settings{Method: config.Method, Axes: config.Axes, Metropolis: config.Metropolis, Effort: config.effort()}
		if s.Auto = config.Method == "auto"; s.Auto {
			settings.Method = classic.Laplace
		}
		s.Classic = classic.New(settings, config.Goal, random, history)
	}
	s.fallBack()
	return s
}

func (s *shortcut) attempt() attempt {
	if s.Warm != nil {
		return s.Warm
	}
	return s.Classic
}

func (s *shortcut) attach(history *sampler.History) {
	s.history = history
	if s.attempt().Attach(history); s.Nested != nil {
		s.Nested.attach(history)
	}
}

func (s *shortcut) Snapshot() ([]byte, error) { return snapshot{Shortcut: s}.encode() }

func (s *shortcut) fallBack() {
	if s.attempt().GivenUp() {
		s.Nested = &run{Seed: s.Seed, Goal: s.Goal, history: s.history, inProcess: s.inProcess}
		s.Nested.explore(s.Fallback)
	}
}

// notice says why the run has become dearer than the user would expect, if it has.
func (s *shortcut) notice() string {
	switch {
	case s.Warm != nil && s.Nested != nil:
		return "the earlier posterior is no guide: " + s.Warm.Lost + ". Nested sampling has taken over"
	case s.Warm != nil && s.Warm.Resampled != "":
		return s.Warm.Resampled + ", so the run draws new samples"
	case s.Nested != nil && !s.Auto:
		return fmt.Sprintf("method %s does not suit this problem: %s. Nested sampling has taken over", s.Classic.Method, s.Classic.Unsuited)
	}
	return ""
}

func (s *shortcut) Ask() bool {
	if s.Nested != nil {
		return s.Nested.Ask()
	}
	return s.attempt().Ask()
}

func (s *shortcut) Tell(logLike float64) {
	if s.Nested != nil {
		s.Nested.Tell(logLike)
		return
	}
	s.attempt().Tell(record(s.history, logLike))
	s.fallBack()
}

func (s *shortcut) Done() bool {
	if s.Nested != nil {
		return s.Nested.Done()
	}
	return s.attempt().Done()
}

func (s *shortcut) Err() error {
	if s.Nested != nil {
		return s.Nested.Err()
	}
	return nil
}

func (s *shortcut) Depth(slots int) int {
	if s.Nested != nil {
		return s.Nested.Depth(slots)
	}
	return importance.Depth // No point that an attempt offers can go stale.
}

func (s *shortcut) Progress() (progress sampler.Progress) {
	if s.Nested != nil {
		progress = s.Nested.Progress()
	} else {
		progress = s.attempt().Progress()
	}
	progress.Notice = cmp.Or(progress.Notice, s.notice())
	return progress
}

func (s *shortcut) Result() (result *sampler.Result) {
	if s.Nested != nil {
		result = s.Nested.Result()
	}
	if result == nil {
		result = s.attempt().Result()
	} else if s.Classic != nil {
		if s.Classic.Dispute(result); !s.Auto {
			s.Classic.Describe(result)
		}
	}
	if result != nil && s.notice() != "" {
		result.Warnings = append(result.Warnings, s.notice())
	}
	return result
}

func (s *shortcut) Reconsider(goal sampler.Goal) {
	if s.Goal = goal; s.Nested != nil {
		s.Nested.Reconsider(goal)
		return
	}
	s.attempt().Reconsider(goal)
	s.fallBack()
}
