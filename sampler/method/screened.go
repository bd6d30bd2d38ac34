package method

import (
	"github.com/nestling/nestling/sampler"
	"github.com/nestling/nestling/sampler/bambi"
	"github.com/nestling/nestling/sampler/nested"
)

// screened is a nested run in which networks, or a saved emulator, answer for the
// likelihood where they are sure.
type screened struct {
	*bambi.Screen
	Inner *pipeline

	history *sampler.History
}

func newScreened(inner *pipeline, history *sampler.History) *screened {
	c := &inner.Config
	s := &screened{Screen: bambi.New(c.Axes, c.Seed, c.Guide, history), Inner: inner}
	c.InProcess = nil // The screen has to see every call.
	inner.start(s.Mixed)
	s.attach(history)
	s.Pump()
	return s
}

func (s *screened) attach(history *sampler.History) {
	s.history = history
	s.Inner.attach(s.Mixed)
	s.Attach(s.Inner, history)
}

// Exploring returns the explorer while it is drawing live points, or nil.
func (p *pipeline) Exploring() *nested.Explorer {
	if explorer := p.present().nestedExplorer(); explorer != nil && p.present().Phase != verifying && explorer.Stage == sampler.Exploring {
		return explorer
	}
	return nil
}

func (s *screened) Tell(logLike float64)      { s.Screen.Tell(record(s.history, logLike)) }
func (s *screened) Done() bool                { return s.Inner.Done() }
func (s *screened) Err() error                { return s.Inner.Err() }
func (s *screened) Snapshot() ([]byte, error) { return snapshot{Screened: s}.encode() }

// Depth is short while exploring, since each true call has many emulated ones behind it.
func (s *screened) Depth(slots int) int {
	if s.Inner.Exploring() != nil {
		return 2 * slots
	}
	return s.Inner.Depth(slots)
}
