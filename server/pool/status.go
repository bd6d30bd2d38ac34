package pool

import (
	"cmp"
	"slices"
	"time"

	"github.com/nestling/nestling/sampler"
)

// Outcome is how the call at a point ended.
type Outcome string

// The outcomes of calls.
const (
	Succeeded Outcome = "ok"
	Excluded  Outcome = "excluded"
	Failed    Outcome = "failed"
)

// Repeat is the reason for a call at a point that has been sent before.
type Repeat string

// The reasons for repeated calls.
const (
	Retried Repeat = "retry" // Its worker crashed, timed out, left or was turned away.
	Copied  Repeat = "copy"  // Its first call has stalled.
	Probed  Repeat = "probe" // A worker's likelihood is being checked.
)

// Observer is told of a session's calls. Its methods run with the pool locked,
// so they must be quick and must not use the pool.
type Observer interface {
	// Answered counts each point once, whatever the number of its calls.
	Answered(outcome Outcome, points int)
	// Timed gives the mean time of the calls in a batch.
	Timed(callTime time.Duration, calls int)
	Repeated(reason Repeat, calls int)
}

type noObserver struct{}

func (noObserver) Answered(Outcome, int)    {}
func (noObserver) Timed(time.Duration, int) {}
func (noObserver) Repeated(Repeat, int)     {}

// Status is the state of a whole pool at one moment.
type Status struct {
	Workers          []WorkerStatus // Oldest first.
	Slots, BusySlots int
	// BusyTime and SlotTime are BusySlots and Slots summed over the pool's life.
	BusyTime, SlotTime time.Duration
	// Departures counts the workers that have left or been lost over the pool's life.
	Departures int
	// Queued and InFlight count the unanswered points of all its Runs.
	Runs, Queued, InFlight int
}

// WorkerStatus is the state of one worker since it last joined. Its strings come
// from the worker.
type WorkerStatus struct {
	Name, Identity     string
	Joined             time.Time
	Slots, BusySlots   int
	Calls, FailedCalls int
	BusyTime           time.Duration
	// Trouble is why a recent call came to nothing. It may quote any run's point.
	Trouble string
}

// Status visits every worker, so it is for some calls a second.
func (p *Pool) Status() Status {
	p.mu.Lock()
	p.meter.advance(p.lanes)
	status := Status{
		Slots: p.lanes, BusySlots: p.meter.busy, BusyTime: p.meter.busyTime, SlotTime: p.meter.slotTime,
		Departures: p.left, Runs: len(p.sessions), Workers: make([]WorkerStatus, 0, len(p.members)),
	}
	for _, s := range p.sessions {
		status.Queued += s.queue.waiting
		status.InFlight += s.queue.flying
	}
	now := time.Now()
	for _, m := range p.members {
		w := WorkerStatus{
			Name: m.name, Identity: m.lanes[0].process.identity, Joined: m.joined, Slots: len(m.lanes),
			Calls: m.calls, FailedCalls: m.failedCalls, BusyTime: m.busyTime,
		}
		for _, l := range m.lanes {
			w.Trouble = cmp.Or(w.Trouble, l.trouble)
			if !l.began.IsZero() {
				w.BusySlots++
				w.BusyTime += now.Sub(l.began)
			}
		}
		status.Workers = append(status.Workers, w)
	}
	p.mu.Unlock()
	slices.SortFunc(status.Workers, func(a, b WorkerStatus) int { return a.Joined.Compare(b.Joined) })
	return status
}

// count notes the answers that a call has added to those from first on.
func (s *Session) count(l *lane, first int) {
	var succeeded, excluded, failed int
	for _, logLike := range s.answers.LogLikes[first:] {
		switch {
		case allowed(logLike):
			succeeded++
		case logLike <= sampler.HighestPenalty:
			excluded++
		default:
			failed++
		}
	}
	l.member.calls += succeeded + excluded + failed
	l.member.failedCalls += failed
	for i, points := range [...]int{succeeded, excluded, failed} {
		if points > 0 {
			s.run.Observer.Answered([...]Outcome{Succeeded, Excluded, Failed}[i], points)
		}
	}
}
