// Package format1 gives the figures of a run that was stored in format 1, which has no
// result, only a snapshot of the sampler.
//
// It is frozen: it has the fields of that release's sampler that its figures rest on,
// and the arithmetic that gave them, and can neither ask nor learn. Do not tidy it, and do not
// have it share the present samplers' code, since those change and these runs' figures must not.
//
// Three things differ from what that release showed. The posterior of gp is sampled anew, and so agrees only
// within its errors. A run that was killed has the figures of its last snapshot. And there are no stages.
package format1

import (
	"bytes"
	"encoding/gob"
	"errors"
	"fmt"

	"github.com/nestling/nestling/sampler"
)

// Outcome is what a snapshot had found.
type Outcome struct {
	Result  *sampler.Result // Nil if the run had none yet.
	Done    bool
	Failure string // Why a run that is done has no result.
}

func outcome(done bool, result *sampler.Result, err error) Outcome {
	if done && err != nil {
		return Outcome{Done: true, Failure: err.Error()}
	}
	return Outcome{Result: result, Done: done}
}

// Read needs the history as it was at the snapshot. Answer adds the value of the oldest
// pending point to the history, and reports whether that was stored.
func Read(encoded []byte, history *sampler.History, answer func() bool) (Outcome, error) {
	var s snapshot
	if err := gob.NewDecoder(bytes.NewReader(encoded)).Decode(&s); err != nil {
		return Outcome{}, fmt.Errorf("the sampler's snapshot is unreadable: %w", err)
	}
	// A run that reached max_calls was told its pending points after its last snapshot.
	// They are counted, but lead to no decision.
	takeAnswers := func(r *run) {
		for history.Pending() > 0 && answer() {
			if r != nil {
				r.Explorer.Count(history.Told() - 1)
			}
		}
	}
	switch {
	case s.Screened != nil:
		s.Screened.attach(history)
		return outcome(s.Screened.Inner.Done(), s.Screened.Screen.Result(), s.Screened.Inner.Err()), nil
	case s.Emulation != nil:
		s.Emulation.attach(history)
		return outcome(s.Emulation.Done(), s.Emulation.Result(), s.Emulation.Err()), nil
	case s.Shortcut != nil:
		s.Shortcut.attach(history)
		done := s.Shortcut.Done()
		takeAnswers(s.Shortcut.Nested)
		return outcome(done, s.Shortcut.Result(), s.Shortcut.Err()), nil
	case s.Nested == nil || s.Nested.Explorer.End() > history.Asked():
		return Outcome{}, errors.New("the sampler's snapshot refers to points that were not stored")
	}
	s.Nested.attach(history)
	done := s.Nested.Done()
	takeAnswers(s.Nested)
	return outcome(done, s.Nested.Result(), s.Nested.Err()), nil
}
