package pool

import "time"

const (
	// batchTime is the work that makes the cost of a message negligible. A batch
	// may take up to longestBatchTime to hide a slow network as well.
	batchTime        = 10 * time.Millisecond
	longestBatchTime = 200 * time.Millisecond
	largestBatch     = 512
	// mostBatchValues keeps a message within gRPC's usual limit of 4 MiB.
	mostBatchValues = 1 << 18
	// A worker that has audited alwaysAudited batches in a row does so for all. It gets
	// auditedBatch points at a time, to spread the cost.
	alwaysAudited, auditedBatch = 4, 8
	// A call that takes stallFactor times the usual has stalled.
	stallFactor = 4
)

// speed is a running mean over the last few calls.
type speed struct {
	callTime time.Duration // Of one point.
	overhead time.Duration // Of one batch.
	points   int
	audited  int // The latest batches in a row that came with an audit.
}

// add returns the weight that it gave the batch.
func (s *speed) add(points int, callTime, overhead time.Duration) float64 {
	const memory = 16 // Points, though no batch gets over half the weight once there are two.
	s.points += points
	weight := max(float64(points)/float64(s.points), min(0.5, float64(points)/memory))
	s.callTime = max(1, s.callTime+time.Duration(weight*float64(callTime-s.callTime)))
	// The least recent overhead is the network's; the rest is start-up and queueing.
	if s.overhead == 0 || overhead < s.overhead {
		s.overhead = overhead
	} else {
		s.overhead += min(overhead-s.overhead, s.overhead/16+1)
	}
	return weight
}

// noteAudit also says why a run whose calls are expensive makes more of them than it asks for.
func (s *Session) noteAudit(l *lane, audited bool) {
	seat := s.seat(l)
	seat.audited++
	if !audited {
		seat.audited = 0
	}
	s.meter.audited = seat.audited
	if seat.audited == alwaysAudited && s.slow() && s.notices["audit"] == 0 {
		s.notify("audit", l.name()+" is behind a wrapper that reads ahead, so each batch costs an extra call to check that its answers are in step; "+
			"a program that prints exactly one @lnL or @error for each line can print @exact at its start to save those calls")
	}
}

// meter is a session's account of time and calls.
type meter struct {
	speed
	longest  time.Duration // The slowest of the recent calls.
	slowest  time.Duration // Of all calls.
	repeated int
	slow     int

	slots, busy        int
	slotTime, busyTime time.Duration
	since              time.Time
	stopped            bool
}

// advance brings the times up to now, and sets the number of slots from now on.
func (m *meter) advance(slots int) {
	now := time.Now()
	if !m.since.IsZero() && !m.stopped {
		m.slotTime += time.Duration(m.slots) * now.Sub(m.since)
		m.busyTime += time.Duration(min(m.busy, m.slots)) * now.Sub(m.since)
	}
	m.slots, m.since = slots, now
}

// measure takes the worker's own account of its time, if it gave one.
func (s *Session) measure(l *lane, points int, seconds float64, took time.Duration) {
	work := took
	if seconds > 0 {
		work = time.Duration(seconds * float64(time.Second))
	}
	callTime, overhead := work/time.Duration(points), max(1, took-work)
	s.run.Observer.Timed(callTime, points)
	seat := s.seat(l)
	seat.add(points, callTime, overhead)
	seat.largest = max(seat.largest, points)
	m := &s.meter
	weight := m.add(points, callTime, overhead)
	m.slowest = max(m.slowest, callTime)
	m.longest = max(callTime, m.callTime, m.longest-time.Duration(weight/2*float64(m.longest-callTime)))
}

func (s *Session) batchSize(speed speed) int {
	if speed.callTime == 0 || s.run.Expensive {
		return 1
	}
	target := min(max(batchTime, 10*speed.overhead), longestBatchTime)
	size := int(target / speed.callTime)
	if speed.audited >= alwaysAudited {
		size = max(size, auditedBatch)
	}
	return max(1, min(size, largestBatch, mostBatchValues/(len(s.run.Inputs)+s.run.Derived)))
}

// share is the most points that a lane may take now.
func (s *Session) share(l *lane, now time.Time) int {
	seat := s.seat(l)
	// One quick call says little of the next, so batches grow by steps.
	limit := min(s.batchSize(seat.speed), max(1, 8*seat.largest), s.affordable(now))
	if q := &s.queue; q.waiting > 0 {
		limit = min(limit, ceilDiv(q.waiting, s.pool.idle.Len()+1), ceilDiv(q.waiting+q.flying, max(1, s.meter.slots/max(1, len(s.pool.sessions)))))
	}
	return limit
}

func ceilDiv(a, b int) int { return (a + b - 1) / b }

// stalled reports whether the oldest point has been out so much longer than is
// usual that another worker should have a copy.
func (s *Session) stalled(now time.Time) bool {
	return s.queue.oldest < s.queue.end() && s.overdue(s.queue.at(s.queue.oldest), now)
}

func (s *Session) overdue(e *entry, now time.Time) bool {
	usual := time.Duration(e.batch) * s.meter.callTime
	if s.run.Slow != nil { // The mean is mostly that of the quick calls.
		usual = time.Duration(e.batch) * s.meter.slowest
	}
	if s.run.Expensive && usual > 0 {
		usual = max(usual, s.meter.slowest, s.run.Cost)
		if s.trust.probe == nil {
			usual = max(usual, longestHold) // No call has yet run to a finite value.
		}
	}
	return !e.suspect && e.flying > 0 && e.flying < mostCopies && usual > 0 &&
		now.Sub(origin)-e.sentAt > max(s.pool.pace.stall, stallFactor*usual)
}
