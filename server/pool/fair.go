package pool

import (
	"cmp"
	"slices"
)

// Sessions share a pool by time, not by calls, or the run with the slowest
// likelihood would come to hold nearly every slot.

// byClaim puts first the session that holds the fewest slots. Among equals, as when
// there are more sessions than slots, it is the one that has had the least time.
func (p *Pool) byClaim() []*Session {
	// One call changes the order little, so a stable sort has little to move.
	slices.SortStableFunc(p.sessions, func(a, b *Session) int {
		return cmp.Or(cmp.Compare(a.meter.busy, b.meter.busy), cmp.Compare(a.used, b.used))
	})
	return p.sessions
}

// beginTurn keeps a session that is new, or has been idle, from saving up a claim.
// This is start-time fair queueing (Goyal, Vin and Cheng 1996).
func (s *Session) beginTurn() {
	s.used = max(s.used, s.pool.clock)
	s.pool.clock = s.used
}

// portion is an equal share of the slots, and as many more as the other sessions
// leave unused. Whole shares keep the window that follows it steady.
func (s *Session) portion() int {
	slots := s.meter.slots
	if slots == 0 || len(s.pool.sessions) < 2 {
		return slots
	}
	share, spare := ceilDiv(slots, len(s.pool.sessions)), slots
	for _, other := range s.pool.sessions {
		if other != s {
			spare -= other.meter.busy + ceilDiv(other.queue.waiting, other.batchSize(other.meter.speed))
		}
	}
	return max(share, spare/share*share)
}
