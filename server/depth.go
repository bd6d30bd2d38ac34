package server

import (
	"fmt"
	"math"
	"time"

	"github.com/nestling/nestling/runfile"
	"github.com/nestling/nestling/sampler"
	"github.com/nestling/nestling/sampler/method"
	"github.com/nestling/nestling/server/store"
)

// timedCalls are enough to leave out start-up, and fewer than any search draws before it could end.
const timedCalls = 300

// callsPerDepth keeps a search that nobody asked for to a small part of max_calls.
const callsPerDepth = 50_000

// goal is the run file's, with what the measured cost has decided.
func (m *manifest) goal(file *runfile.File) sampler.Goal {
	goal := file.Goal()
	if goal.SearchDepth == 0 && m.MeasuredCost > 0 {
		goal.SearchDepth = method.SearchDepth(time.Duration(m.MeasuredCost))
		if file.MaxCalls > 0 {
			goal.SearchDepth = min(goal.SearchDepth, float64(max(file.MaxCalls/callsPerDepth, 1)))
		}
	}
	goal.Emulate = m.Emulates
	return goal
}

func (l *loop) goal() sampler.Goal { return l.manifest.goal(l.file) }

// measureCost times the first calls of a run that has no declared cost, and no window by which it should be repeatable.
// Rounding to a power of ten gives most runs of one likelihood the same search.
func (l *loop) measureCost() error {
	callTime := l.gauge.callTime.Load()
	if l.timed || l.history.Told() < timedCalls || callTime == 0 {
		return nil
	}
	l.timed = true
	config := l.file.MethodConfig()
	if l.options.Parallel > 0 || l.manifest.MeasuredCost > 0 || config.Goal.SearchDepth > 0 || !config.Searches() || l.capped || l.sentBefore >= 10*timedCalls {
		return nil
	}
	cost := time.Duration(math.Pow(10, math.Round(math.Log10(float64(callTime)))))
	encoded, err := l.amend(func(m *manifest) { m.MeasuredCost = runfile.Duration(cost) })
	if err != nil {
		return err
	}
	if depth := l.goal().Depth(); depth > 1 {
		l.notice(fmt.Sprintf("a call takes about %v, so the search for modes goes %g times as deep; search: 1 would save those calls", cost, depth))
		l.sampler.Reconsider(l.goal())
	}
	// The snapshot keeps any replay from crossing the change.
	return l.save(store.Checkpoint{Manifest: encoded})
}
