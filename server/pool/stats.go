package pool

import (
	"fmt"
	"slices"
	"time"
)

// Stats is the state of a session at one moment.
type Stats struct {
	// Workers and Slots leave out those that the session has turned away.
	Workers, Slots int
	// Portion is how many of the slots the session can expect beside the others.
	Portion int
	// BusySlots are in a call for the Session.
	BusySlots int
	// BusyTime and SlotTime are BusySlots and Slots summed over the session's
	// time, so their ratio is how busy the workers have been.
	BusyTime, SlotTime time.Duration
	// CallTime is the mean time of recent calls, or 0 before the first.
	CallTime  time.Duration
	BatchSize int
	// Queued and InFlight count the unanswered points.
	Queued, InFlight int
	// RepeatedCalls counts the Session's retries, copies and probes.
	RepeatedCalls int
	// SlowCalls counts the points whose slow values differed from those that the same
	// worker had just before. It is 0 without Run.Slow.
	SlowCalls int
	// Probe is for the store. It is nil until a finite value can be taken.
	Probe *Probe
	// TurnedAway says which workers were turned away, and why.
	TurnedAway []string
	// Waiting says what holds the session up, or is empty if nothing does.
	Waiting string
}

// A visit to every worker is good for censusAge for each slot beyond smallPool, so
// the visits cost about the same whatever the size of the pool.
const (
	censusAge = 500 * time.Microsecond
	smallPool = 32
)

// census is the part of Stats that takes such a visit.
type census struct {
	at             time.Time
	slots, workers int
	waiting        string
}

// Stats is for some calls a second, not for each batch.
func (s *Session) Stats() Stats {
	s.pool.mu.Lock()
	defer s.pool.mu.Unlock()
	m := &s.meter
	m.advance(m.slots)
	stats := Stats{
		Slots: m.slots, Portion: s.portion(), BusySlots: min(m.busy, m.slots), BusyTime: m.busyTime, SlotTime: m.slotTime,
		CallTime: m.callTime, BatchSize: s.batchSize(m.speed), RepeatedCalls: m.repeated, SlowCalls: m.slow,
		Queued: s.queue.waiting, InFlight: s.queue.flying,
		TurnedAway: slices.Concat(s.trust.turnedAway, s.pool.turnedAway),
	}
	if now := time.Now(); s.err != nil || s.census.slots != m.slots || now.Sub(s.census.at) >= time.Duration(s.pool.lanes-smallPool)*censusAge {
		s.census = census{now, m.slots, s.countWorkers(), s.waiting(now)}
	}
	stats.Workers, stats.Waiting = s.census.workers, s.census.waiting
	if s.trust.probe != nil && !s.trust.embargoed {
		stats.Probe = s.trust.probe.clone()
		stats.Probe.CallTime = m.callTime
	}
	return stats
}

func (s *Session) countWorkers() (workers int) {
	for _, member := range s.pool.members {
		for _, l := range member.lanes {
			if !s.refuses(l) {
				workers++
				if !member.local {
					break
				}
			}
		}
	}
	return workers
}

// NoWorkerYet is what a run waits for until a worker has been seen. One may have died before there was a run to tell.
const NoWorkerYet = "waiting for a worker to join; if one was started, look at its own output"

const flushHint = "it may be starting or slow, but check that it reads one value for each sampled and fixed parameter, " +
	"starts each answer with @lnL, ends it with a newline and flushes its output"

func (s *Session) waiting(now time.Time) string {
	switch {
	case s.err != nil:
		return ""
	case s.meter.slots == 0 && len(s.pool.members) > 0 && len(s.trust.turnedAway) > 0:
		return "waiting for a worker with the run's likelihood; " + s.trust.turnedAway[len(s.trust.turnedAway)-1]
	case s.pool.lastFailure != "" && s.meter.busy == 0:
		return "waiting for a worker that works; " + s.pool.lastFailure
	case s.meter.slots == 0 && s.pool.lastLoss != "":
		return "waiting for a worker; " + s.pool.lastLoss
	case s.meter.slots == 0:
		return NoWorkerYet
	}
	oldest, troubled, healthy := s.survey()
	if !healthy && troubled != nil {
		return fmt.Sprintf("waiting for a worker that works; %s: %s", troubled.name(), troubled.trouble)
	}
	if oldest == nil && len(s.deadlyPoints.suspects) > 0 {
		return "waiting for a worker to try, alone, a point at which workers have died: " + s.describe(s.queue.point(s.deadlyPoints.suspects[0].place))
	}
	if oldest == nil || !s.longWait(oldest, now) {
		return ""
	}
	name, age := oldest.name(), now.Sub(oldest.began).Round(time.Second)
	switch places := oldest.current.places; {
	case !s.answered:
		return fmt.Sprintf("waiting %v for the first answer of %s; %s", age, name, flushHint)
	case len(places) == 0:
		return fmt.Sprintf("waiting %v for %s to start and to answer the probe", age, name)
	case len(places) > 1:
		return fmt.Sprintf("waiting %v for %s to answer a batch of %d points%s", age, name, len(places), s.timeoutHint())
	case s.queue.open(places[0]) == nil:
		return fmt.Sprintf("waiting %v for %s to end a call%s", age, name, s.timeoutHint())
	default:
		return fmt.Sprintf("waiting %v for %s to answer at %s%s", age, name, s.describe(s.queue.point(places[0])), s.timeoutHint())
	}
}

func (s *Session) timeoutHint() string {
	if s.run.Timeout > 0 {
		return ""
	}
	return "; likelihood.timeout would end a call that hangs or that prints no answer"
}

// survey finds the lane whose call has kept the session waiting longest.
func (s *Session) survey() (oldest, troubled *lane, healthy bool) {
	for _, m := range s.pool.members {
		for _, l := range m.lanes {
			switch {
			case s.refuses(l):
				continue
			case l.trouble != "":
				troubled = l
			default:
				healthy = true
			}
			if s.awaits(l) && (oldest == nil || l.began.Before(oldest.began)) {
				oldest = l
			}
		}
	}
	return oldest, troubled, healthy
}

// awaits reports whether the session needs a lane's call to end. A call whose
// points have been answered by copies matters only if it keeps others waiting.
func (s *Session) awaits(l *lane) bool {
	if l.current.session != s {
		return false
	}
	if len(l.current.places) == 0 {
		return s.queue.flying == 0 && (s.queue.waiting > 0 || !s.answered)
	}
	return slices.ContainsFunc(l.current.places, func(place int) bool { return s.queue.open(place) != nil }) ||
		s.queue.flying == 0 && s.queue.waiting > 0
}

func (s *Session) longWait(l *lane, now time.Time) bool {
	return now.Sub(l.began) > max(s.pool.pace.patience, stallFactor*s.meter.callTime)
}

func (s *Session) hintAtFlushing(now time.Time) {
	if s.answered || s.meter.busy == 0 || s.notices["flush"] > 0 {
		return
	}
	if l, _, _ := s.survey(); l != nil && s.longWait(l, now) {
		s.notify("flush", fmt.Sprintf("no answer yet from %s; %s", l.name(), flushHint))
	}
}
