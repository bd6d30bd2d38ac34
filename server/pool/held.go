package pool

import (
	"slices"
	"time"

	pb "github.com/nestling/nestling/proto/nestling/v1"
	"github.com/nestling/nestling/worker"
)

// A worker that connects again says which points it still holds. They are
// reserved for its lanes, whether they have been submitted already or, after a
// restart of the service, are yet to be.

const (
	// heldPerSlot is a slot's last request, and the one before, whose answer may
	// have arrived too late to be stored.
	heldPerSlot = 2
	// longestRegroup caps the wait for workers whose calls are very slow.
	longestRegroup = time.Minute
)

type heldKey struct {
	run    string
	number uint64
}

type heldPoint struct {
	lane    *lane
	request *pb.EvaluateRequest
	values  []float64
}

// reservation is what a session wants of one held request. Only the same points
// together match the worker's memory of it.
type reservation struct {
	flight
	request *pb.EvaluateRequest
}

// ExpectReturns says that workers of an earlier process may hold points. For a few
// seconds, each gets only its own, so that the first back does not repeat the others'.
func (p *Pool) ExpectReturns() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.regrouped = time.Now()
}

func (s *Session) regrouping(now time.Time) bool {
	p := s.pool
	return p.pace.regroup > 0 && now.Sub(p.regrouped) < max(p.pace.regroup, min(s.meter.callTime/10, longestRegroup))
}

func (p *Pool) hold(m *member, requests []*pb.EvaluateRequest) {
	// After an outage that cut off several workers, the rest are close behind the
	// first. The limit keeps a link that often drops from stopping all work.
	if len(p.members) == 1 && p.returns(m, requests) && p.lost != 1 && time.Since(p.regrouped) > 2*longestRegroup {
		p.regrouped = time.Now()
	}
	p.lost = 0
	counts := make([]int, len(m.lanes))
	for _, request := range requests {
		if worker.CheckRequest(request, len(m.lanes)) != nil || len(request.Numbers) > largestBatch || counts[request.Slot] == heldPerSlot {
			continue
		}
		counts[request.Slot]++
		l, width := m.lanes[request.Slot], len(request.Parameters)
		l.holding = true
		p.strays = append(p.strays, stray{lane: l, run: request.RunId, since: time.Now()})
		for i, number := range request.Numbers {
			key := heldKey{request.RunId, number}
			p.held[key], m.held = heldPoint{l, request, request.Points[i*width:][:width]}, append(m.held, key)
		}
	}
	if len(requests) > 0 {
		for _, s := range p.sessions {
			p.reserveHeld(s, s.queue.oldest)
		}
	}
}

// returns reports whether a worker is back from an outage. One that listens
// outlives its callers, so what it holds may be of a run that is long over.
func (p *Pool) returns(m *member, requests []*pb.EvaluateRequest) bool {
	return slices.ContainsFunc(requests, func(request *pb.EvaluateRequest) bool {
		return len(m.description.Held) == 0 || slices.ContainsFunc(p.sessions, func(s *Session) bool { return s.run.ID == request.RunId })
	})
}

func (p *Pool) forgetHeld(m *member) {
	for _, key := range m.held {
		if held, ok := p.held[key]; ok && held.lane.member == m {
			delete(p.held, key)
		}
	}
}

// reserveHeld looks among the points of s from first on.
func (p *Pool) reserveHeld(s *Session, first int) {
	for place := first; place < s.queue.end() && len(p.held) > 0; place++ {
		e := s.queue.at(place)
		key := heldKey{s.run.ID, e.number}
		held, ok := p.held[key]
		if !ok {
			continue
		}
		delete(p.held, key)
		l := held.lane
		order, err := worker.MatchNames(s.run.Inputs, held.request.Parameters)
		if err != nil || e.done || s.refuses(l) || !slices.Equal(held.values, worker.AppendInOrder(nil, s.queue.point(place), order)) {
			continue
		}
		s.queue.launch(place)
		e.sent, e.sentAt, e.batch = true, time.Since(origin), 1
		i := slices.IndexFunc(l.reserved, func(r reservation) bool { return r.session == s && r.request == held.request })
		if i < 0 {
			i, l.reserved = len(l.reserved), append(l.reserved, reservation{flight{session: s}, held.request})
		}
		l.reserved[i].places = append(l.reserved[i].places, place)
		l.rouse()
	}
}

func (l *lane) reserves(s *Session) bool {
	return slices.ContainsFunc(l.reserved, func(r reservation) bool { return r.session == s })
}

// takeReserved gives the open points of the lane's oldest reservation for s.
func (l *lane) takeReserved(s *Session) []int {
	i := slices.IndexFunc(l.reserved, func(r reservation) bool { return r.session == s })
	places := l.reserved[i].places
	l.reserved = slices.Delete(l.reserved, i, i+1)
	return slices.DeleteFunc(places, func(place int) bool { return s.queue.open(place) == nil })
}

// dropReserved lets other workers have the points that l holds for s.
func (l *lane) dropReserved(s *Session) {
	for l.reserves(s) {
		s.queue.release(l.takeReserved(s))
		s.afterRelease()
	}
}

func (l *lane) dropAllReserved() {
	for len(l.reserved) > 0 {
		l.dropReserved(l.reserved[0].session)
	}
}
