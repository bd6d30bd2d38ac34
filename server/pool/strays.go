package pool

import (
	"errors"
	"slices"
	"time"

	pb "github.com/nestling/nestling/proto/nestling/v1"
)

// A worker finishes a call whatever becomes of the connection, so that a restart of the
// service costs nothing. A call that hangs would thus hold its slot for good, unless
// the worker is told that its run is over.

// heldPatience, in units of pace.patience, is for a restarted service to open its runs.
const heldPatience = 6

var errAbandoned = errors.New("the call's run is over")

// stray is a call that may belong to no run.
type stray struct {
	lane  *lane
	run   string
	since time.Time // When its run was last seen.
	// session made the call. It is nil for one from before the worker joined.
	session *Session
}

// orphan notes the calls of a session that has ended. They get some time, since to end
// one is to start its program again.
func (p *Pool) orphan(s *Session) {
	if s.draining || s.meter.busy == 0 {
		return
	}
	for _, m := range p.members {
		for _, l := range m.lanes {
			if l.current.session == s {
				p.strays = append(p.strays, stray{lane: l, run: s.run.ID, since: time.Now(), session: s})
			}
		}
	}
}

func (p *Pool) reclaimStrays(now time.Time) {
	for i := range p.strays {
		if c := &p.strays[i]; c.session == nil && slices.ContainsFunc(p.sessions, func(s *Session) bool { return s.run.ID == c.run }) {
			c.since = now
		}
	}
	p.strays = slices.DeleteFunc(p.strays, func(c stray) bool { return c.settle(now) })
}

// settle ends the call if it is time, and reports whether the matter is closed.
func (c stray) settle(now time.Time) bool {
	l, patience := c.lane, c.lane.pool.pace.patience
	switch {
	case l.gone() || l.member.abandon == nil:
	case c.session == nil && l.heard: // The slot has been free since.
	case c.session == nil:
		if l.began.IsZero() || l.current.session.draining || now.Sub(c.since) < heldPatience*patience {
			return false
		}
		l.member.abandon(&pb.AbandonRequest{RunId: c.run, Slot: l.process.slot})
	case l.current.session == c.session:
		if now.Sub(c.since) < patience {
			return false
		}
		l.giveUp(errAbandoned)
	}
	return true
}
