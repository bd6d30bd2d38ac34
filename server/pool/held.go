package pool

import (
	"maps"
	"slices"
	"time"

	"github.com/nestling/nestling/internal/worker"
	pb "github.com/nestling/nestling/proto/nestling/v1"
)

// A worker that dials in again says which points it still holds. They are
// reserved for its lanes, whether they have been submitted already or, after a
// restart of the service, are yet to be.

type heldKey struct {
	run    string
	number uint64
}

type heldPoint struct {
	lane   *lane
	names  []string
	values []float64
}

func (p *Pool) hold(m *member, requests []*pb.EvaluateRequest) {
	for _, request := range requests {
		if worker.CheckRequest(request, len(m.lanes)) != nil || len(request.Numbers) > largestBatch || m.lanes[request.Slot].holding {
			continue
		}
		l, width := m.lanes[request.Slot], len(request.Parameters)
		l.holding = true
		for i, number := range request.Numbers {
			p.held[heldKey{request.RunId, number}] = heldPoint{l, request.Parameters, request.Points[i*width:][:width]}
		}
	}
	if len(requests) > 0 {
		for _, s := range p.sessions {
			p.reserveHeld(s, s.queue.oldest)
		}
	}
}

func (p *Pool) forgetHeld(m *member) {
	maps.DeleteFunc(p.held, func(_ heldKey, held heldPoint) bool { return held.lane.member == m })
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
		order, err := worker.MatchNames(s.run.Inputs, held.names)
		if err != nil || e.done || s.refuses(l) || l.reserved.session != nil && l.reserved.session != s ||
			!slices.Equal(held.values, worker.AppendInOrder(nil, s.queue.point(place), order)) {
			continue
		}
		s.queue.launch(place)
		e.sent, e.sentAt, e.batch = true, time.Since(origin), 1
		l.reserved = flight{s, append(l.reserved.places, place)}
		l.rouse()
	}
}

func (l *lane) dropReserved() {
	if s := l.reserved.session; s != nil {
		s.queue.release(l.reserved.places)
		l.reserved = flight{}
		s.afterRelease()
	}
}
