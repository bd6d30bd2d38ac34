package method

import (
	"github.com/nestling/nestling/sampler"
	"github.com/nestling/nestling/sampler/bambi"
	"github.com/nestling/nestling/sampler/nested"
)

// screened is a nested run in which networks, or a saved emulator, answer for the
// likelihood where they are sure.
type screened struct {
	Screen *bambi.Screen
	Inner  *run

	history *sampler.History
}

func newScreened(config Config, settings nested.Settings, history *sampler.History) *screened {
	s := &screened{Screen: bambi.New(config.Axes, config.Seed, config.Guide)}
	s.Inner = &run{Seed: config.Seed, Goal: config.Goal, history: s.Screen.Mixed}
	s.Inner.explore(settings)
	s.attach(history)
	s.Screen.Pump()
	return s
}

func (s *screened) attach(history *sampler.History) {
	s.history = history
	s.Inner.attach(s.Screen.Mixed)
	s.Screen.Attach(s.Inner, history)
}

// Exploring returns the explorer while it is drawing live points, or nil.
func (r *run) Exploring() *nested.Explorer {
	if r.verifying() || r.Explorer.Stage != sampler.Exploring {
		return nil
	}
	return r.Explorer
}

func (s *screened) Ask() bool                    { return s.Screen.Ask() }
func (s *screened) Tell(logLike float64)         { s.Screen.Tell(record(s.history, logLike)) }
func (s *screened) Done() bool                   { return s.Inner.Done() }
func (s *screened) Err() error                   { return s.Inner.Err() }
func (s *screened) Result() *sampler.Result      { return s.Screen.Result() }
func (s *screened) Reconsider(goal sampler.Goal) { s.Screen.Reconsider(goal) }
func (s *screened) Snapshot() ([]byte, error)    { return snapshot{Screened: s}.encode() }

// Depth is short while exploring, since each true call has many emulated ones behind it.
func (s *screened) Depth(slots int) int {
	if s.Inner.Exploring() != nil {
		return 2 * slots
	}
	return s.Inner.Depth(slots)
}

func (s *screened) Progress() sampler.Progress {
	progress := s.Screen.Progress()
	progress.EmulatorError = recentError(s.Screen.Predictions, s.history)
	return progress
}
