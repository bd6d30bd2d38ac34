package pool

import (
	"cmp"
	"container/list"
	"context"
	"errors"
	"fmt"
	"maps"
	"time"

	pb "github.com/nestling/nestling/proto/nestling/v1"
	"github.com/nestling/nestling/worker"
)

// lane feeds one slot of one worker. Its methods run with the pool's mutex held,
// and let go of it only to wait.
type lane struct {
	pool   *Pool
	member *member
	wake   chan struct{}
	idle   *list.Element

	process process // Who will answer next, as far as is known.
	heard   bool    // The slot has answered or crashed, so its identity is known.
	wedged  bool    // It timed out and was not restarted, so it has to pass a probe again.
	holding bool    // It joined with a call from an earlier connection.
	leaving bool    // Its worker is stopping, and only hands over the points that it holds.

	trouble   string // Why its last call came to nothing.
	pause     time.Duration
	restUntil time.Time

	reserved []reservation // Points that the worker held when it joined.
	current  flight
	began    time.Time               // Of the call under way; zero if there is none.
	giveUp   context.CancelCauseFunc // Ends that call.
}

// flight is the points of one call.
type flight struct {
	session *Session
	places  []int // Empty for a probe.
}

// seat is what a session knows of one lane.
type seat struct {
	speed
	order    []int // Of the inputs, as the worker wants them.
	misnamed error
	family   uint64 // Of the last point that it was sent.
	largest  int    // The largest batch so far.
	tried    bool   // A call of it has ended.
	accepted bool   // It has been trusted at some time.
	vouched  bool   // Its answers were used before there was a probe.
	refused  bool
	failures int // Probes in a row that gave no finite value.
}

func (s *Session) seat(l *lane) *seat {
	if s.seats[l] == nil {
		seat := &seat{}
		seat.order, seat.misnamed = worker.MatchNames(s.run.Inputs, l.member.description.Parameters)
		s.seats[l] = seat
	}
	return s.seats[l]
}

func (l *lane) name() string {
	switch {
	case l.member.local:
		return fmt.Sprintf("%s %d", l.member.name, l.process.slot+1)
	case len(l.member.lanes) > 1:
		return fmt.Sprintf("%s (slot %d)", l.member.name, l.process.slot+1)
	}
	return l.member.name
}

func (l *lane) gone() bool { return l.member.retiring || l.member.ctx.Err() != nil }

// available reports whether the lane may be given new points.
func (l *lane) available() bool { return !l.leaving && l.member.trial == nil }

func (l *lane) run() {
	p := l.pool
	p.mu.Lock()
	defer p.mu.Unlock()
	for !l.gone() {
		l.rest()
		if !l.step() {
			l.wait()
		}
	}
	l.dropAllReserved()
	p.lanes--
	p.meter.advance(p.lanes)
	for _, s := range p.sessions {
		if !s.refuses(l) {
			s.meter.advance(s.meter.slots - 1)
		}
		maps.DeleteFunc(s.hosts, func(_ uint64, host *lane) bool { return host == l })
		delete(s.seats, l)
		p.wakeFor(s) // This lane may have been woken for points that it now leaves.
	}
}

// rest sits out the pause after a call that came to nothing, so that a broken
// worker does not spin.
func (l *lane) rest() {
	if pause := time.Until(l.restUntil); pause > 0 {
		l.pool.mu.Unlock()
		sleep(l.member.ctx, pause)
		l.pool.mu.Lock()
	}
}

// step does one piece of work for the session that is owed most and has any. Held
// points come first, since the slot is at work on them.
func (l *lane) step() bool {
	for _, r := range l.reserved {
		if r.session.err == nil && l.serve(r.session) {
			return true
		}
	}
	for _, s := range l.pool.byClaim() {
		if l.try(s) || l.available() && l.serve(s) {
			return true
		}
	}
	l.dropAllReserved()
	return false
}

func (l *lane) serve(s *Session) bool {
	if l.gone() || s.refuses(l) {
		return false
	}
	if s.rejects(l) {
		return true
	}
	now := time.Now()
	if s.needsProbe(l) {
		if s.affordable(now) == 0 {
			return false
		}
		if s.beingChecked(l) {
			if !l.reserves(s) {
				return false
			}
			l.pool.probeJudged.Wait() // Going idle would give up the reserved points.
			return true
		}
		l.probe(s)
		return true
	}
	if l.crossCheck(s, now) {
		return true
	}
	if s.comparison(l.member).waits() && !l.reserves(s) {
		return false
	}
	places, repeats := l.current.places[:0], true
	switch limit := s.share(l, now); {
	case l.reserves(s):
		places, repeats = l.takeReserved(s), false
		if len(places) == 0 {
			return true
		}
	case limit == 0 || s.regrouping(now):
		return false
	case s.queue.waiting > 0 && s.run.Slow != nil && s.answered:
		places = s.takeByFamily(places, l, limit)
		if len(places) > 0 {
			break
		}
		if !s.stalled(now) {
			return false
		}
		places = s.queue.takeCopies(places, limit, func(e *entry) bool { return s.overdue(e, now) })
	case s.queue.waiting > 0:
		// Until a call has returned, trying new points tells a likelihood that
		// always crashes from one that crashes here and there.
		places = s.queue.take(places, limit, !s.answered)
	case s.stalled(now):
		places = s.queue.takeCopies(places, limit, func(e *entry) bool { return s.overdue(e, now) })
	default:
		return false
	}
	l.holding = l.holding && s.aside
	l.compute(s, places, repeats, now)
	return true
}

// compute sends points to the worker and deals with the outcome.
func (l *lane) compute(s *Session, places []int, repeats bool, now time.Time) {
	request := l.request(s, len(places))
	order := s.seat(l).order
	sentAt := now.Sub(origin)
	for _, place := range places {
		e := s.queue.at(place)
		if e.sent && repeats {
			s.meter.repeated++
			if e.flying > 1 {
				s.run.Observer.Repeated(Copied, 1)
			} else {
				s.run.Observer.Repeated(Retried, 1)
			}
		}
		e.sent, e.sentAt, e.batch = true, sentAt, uint16(len(places))
		request.Fresh = request.Fresh || e.fresh && repeats
		request.Numbers = append(request.Numbers, e.number)
		request.Points = worker.AppendInOrder(request.Points, s.queue.point(place), order)
	}
	if s.run.Slow != nil {
		s.countSlow(l, places)
	}
	response, who, took := l.call(flight{s, places}, request)
	if s.err == nil {
		s.land(l, places, response, who, took)
	}
	s.queue.release(places)
	s.afterRelease()
}

func (s *Session) afterRelease() {
	if s.queue.waiting > 0 {
		s.pool.wakeFor(s)
	}
	if s.draining {
		s.signal()
	}
}

// request is new each time, since a transport may keep it.
func (l *lane) request(s *Session, points int) *pb.EvaluateRequest {
	request := &pb.EvaluateRequest{
		RunId: s.run.ID, Parameters: s.run.Inputs, DerivedCount: uint32(s.run.Derived),
		TimeoutSeconds: s.run.Timeout.Seconds(), Slot: l.process.slot, Probe: s.aside, Fresh: s.aside, WantsGradients: s.run.Gradients,
		Numbers: make([]uint64, 0, points), Points: make([]float64, 0, points*len(s.run.Inputs)),
	}
	if names := l.member.description.Parameters; len(names) > 0 {
		request.Parameters = names
	}
	return request
}

// call returns a response that is a fault or has the right shape, the process
// that gave it, and the time that it took.
func (l *lane) call(f flight, request *pb.EvaluateRequest) (*pb.EvaluateResponse, process, time.Duration) {
	p, s, description := l.pool, f.session, l.member.description
	for _, other := range p.sessions {
		if other.queue.waiting > 0 {
			p.wakeFor(other)
		}
	}
	l.current, l.began = f, time.Now()
	s.meter.advance(s.meter.slots)
	s.meter.busy++
	p.meter.advance(p.lanes)
	p.meter.busy++
	s.beginTurn()
	ctx := l.member.ctx
	if l.member.abandon != nil {
		ctx, l.giveUp = context.WithCancelCause(ctx)
		defer l.giveUp(nil)
	}
	p.mu.Unlock()
	raw := l.member.evaluate(ctx, request)
	response := checked(request, raw)
	took := time.Since(l.began)
	p.mu.Lock()
	s.meter.advance(s.meter.slots)
	s.meter.busy--
	p.meter.advance(p.lanes)
	p.meter.busy--
	l.member.busyTime += took
	s.used += took
	if raw == lostConnection {
		p.recordDeath(l.member)
	}
	l.current.session, l.began = nil, time.Time{}
	if errors.Is(context.Cause(ctx), errAbandoned) {
		l.member.abandon(&pb.AbandonRequest{RunId: request.RunId, Slot: request.Slot})
		return response, l.process, took
	}

	who := process{identity: description.Identity, instance: description.Instance, slot: l.process.slot}
	if response.Identity != "" {
		who.identity = response.Identity
	}
	if response.Instance != "" {
		who.instance = response.Instance
	}
	if response.RepeatedCalls > 0 {
		s.countProbes(int(response.RepeatedCalls))
	}
	switch {
	case response.Fault == nil:
		l.process, l.heard, l.wedged, s.answered = who, true, false, true
		p.lastFailure = ""
		if len(f.places) > 0 {
			l.trouble, l.pause = "", 0
		}
	case response.Fault.Kind == pb.Fault_KIND_CRASHED:
		l.process, l.heard, l.wedged = who, true, response.Instance == ""
		if !l.wedged {
			l.process.instance = "" // Its successor is a stranger.
		}
	case response.Fault.Kind == pb.Fault_KIND_REFUSED:
		s.refuse(l, response.Fault.Message)
	case response.Fault.Kind == pb.Fault_KIND_MISCOUNTED:
		s.miscount(l, response.Fault)
	case response.Fault.Kind == pb.Fault_KIND_LEAVING:
		l.depart(response.Fault.Message)
	case !l.gone():
		l.stumble(response.Fault.Message)
		if response.Fault.Message != "" {
			s.notify("interrupted", l.name()+": "+response.Fault.Message)
		}
	}
	return response, who, took
}

// depart takes a lane's notice. Only runs on this pool hear why its likelihood failed.
func (l *lane) depart(failure string) {
	p := l.pool
	l.leaving = true
	l.stumble(cmp.Or(failure, "it is stopping"))
	if failure == "" {
		return
	}
	l.member.unstarted = true
	p.lastFailure = fmt.Sprintf("%s cannot start: %s", l.member.name, failure)
	for _, s := range p.sessions {
		s.notify("unstarted", p.lastFailure)
	}
}

// stumble notes a call that came to nothing, and lengthens the pause after it.
func (l *lane) stumble(reason string) {
	l.trouble, l.pause = reason, min(2*l.pause+time.Millisecond, time.Second)
	l.restUntil = time.Now().Add(l.pause)
}

func (l *lane) wait() {
	p := l.pool
	l.idle = p.idle.PushBack(l)
	p.mu.Unlock()
	select {
	case <-l.wake:
	case <-l.member.ctx.Done():
	}
	p.mu.Lock()
	if l.idle != nil {
		p.idle.Remove(l.idle)
		l.idle = nil
	}
}

// rouse ends the wait of an idle lane.
func (l *lane) rouse() {
	if l.idle == nil {
		return
	}
	l.pool.idle.Remove(l.idle)
	l.idle = nil
	select {
	case l.wake <- struct{}{}:
	default:
	}
}
