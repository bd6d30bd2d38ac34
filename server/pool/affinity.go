package pool

import (
	"hash/maphash"
	"math"
	"time"
)

var familySeed = maphash.MakeSeed()

// family is the same for points that share their slow values, and is never 0.
func (s *Session) family(place int) uint64 {
	e := s.queue.at(place)
	if e.family == 0 {
		for _, j := range s.run.Slow {
			e.family = maphash.Comparable(familySeed, [2]uint64{e.family, math.Float64bits(s.queue.point(place)[j])}) | 1
		}
	}
	return e.family
}

// host is the lane whose worker has a family's slow work in its cache, or nil.
func (s *Session) host(family uint64) *lane {
	l := s.hosts[family]
	if l == nil || l.gone() || !l.available() || s.refuses(l) || l.trouble != "" || l.wedged {
		return nil
	}
	if usual := time.Duration(len(l.current.places)) * s.meter.slowest; !l.began.IsZero() && time.Since(l.began) > max(s.pool.pace.stall, stallFactor*usual) {
		return nil // It may never come back.
	}
	return l
}

// takeByFamily is queue.take for a run with quick parameters. A lane first takes
// the points that its cache can answer, and leaves other lanes theirs.
func (s *Session) takeByFamily(dst []int, l *lane, limit int) []int {
	q := &s.queue
	var others []int
	// A family's points wait side by side, so a few for each lane are enough to look at.
	sight := limit + 64*(len(s.hosts)+1)
	for place := q.oldest; place < q.end() && sight > 0; place++ {
		if !q.at(place).waiting {
			continue
		}
		sight--
		switch host := s.host(s.family(place)); {
		case q.at(place).alone:
			return q.take(dst[:0], 1, false)
		case host == l:
			dst = append(dst, place)
		case host == nil:
			others = append(others, place)
		default:
			host.rouse()
		}
	}
	if len(dst) == 0 {
		dst = append(dst, others...)
	}
	dst = dst[:min(len(dst), limit)]
	for _, place := range dst {
		q.launch(place)
	}
	return dst
}

// countSlow notes the points of a call that make the worker redo its slow work.
func (s *Session) countSlow(l *lane, places []int) {
	seat := s.seat(l)
	if s.hosts[seat.family] == l {
		delete(s.hosts, seat.family)
	}
	for _, place := range places {
		if family := s.family(place); family != seat.family {
			seat.family = family
			s.meter.slow++
		}
	}
	s.hosts[seat.family] = l
}
