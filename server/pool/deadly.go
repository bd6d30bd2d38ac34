package pool

import (
	"fmt"
	"math"
	"slices"
	"time"
)

// A point may kill its whole worker, as by exhausting a container's memory. All that the
// pool sees is a lost connection, which pre-emption gives too. So a point that has seen
// more deaths than any innocent one becomes a suspect, and is tried alone on a worker.
//
// A run has one trial at a time, with a quiet time before each. The quiet times are the
// control: workers that die at random die in them too. If deaths come at the rate r and
// no trial lasted longer than t, then k deaths in a row have a chance of at most (r t)^k.

const (
	// falseBlame is the chance that a run's first suspect is blamed though innocent.
	// For the n-th that follows a cleared suspect, it is n times less.
	falseBlame = 1e-6
	// knownDanger is how much likelier a suspect is to be deadly in a run that has had a deadly point.
	knownDanger = 100
	// quietRatio is the ratio of a quiet time to a trial that decides in the fewest trials.
	quietRatio = 200
)

// death is the loss of a worker that said no goodbye.
type death struct {
	instance string
	took     time.Duration // Of the point's call until then.
	age      time.Duration // Of the worker.
}

// deathRecord is the evidence against one point.
type deathRecord struct {
	place  int
	deaths []death
	trials []death   // Those of a suspect that was alone.
	since  time.Time // The latest death.
	// The pool's counts at the first of the trials.
	left  int
	lives time.Duration
}

// deadlyPoints is what a session knows of points that may kill workers.
type deadlyPoints struct {
	records      map[uint64]*deathRecord // By number.
	suspects     []*deathRecord          // In the order of their trials.
	mostSurvived int                     // The most deaths that an answered point has seen since the last deadly point.
	reserved     *member                 // It takes no other call.
	testing      *lane                   // Set during the trial's call.

	cleared, blamed int
}

// recordDeath notes a worker's death at the points that it had.
func (p *Pool) recordDeath(m *member) {
	if m.dead || m.ctx.Err() != nil {
		return
	}
	m.retiring, m.dead = true, true
	now, alone := time.Now(), m.busy() == 1
	for _, l := range m.lanes {
		for _, place := range l.current.places {
			if s := l.current.session; s != nil && s.err == nil && s.queue.open(place) != nil {
				s.suspect(l, place, death{m.description.Instance, now.Sub(l.began), now.Sub(m.joined)}, alone)
			}
		}
	}
}

// retractDeath takes back the death of a worker that has only lost its connection.
func (p *Pool) retractDeath(m *member) {
	same := func(d death) bool { return d.instance == m.description.Instance }
	for _, s := range p.sessions {
		for _, c := range s.deadlyPoints.records {
			c.deaths, c.trials = slices.DeleteFunc(c.deaths, same), slices.DeleteFunc(c.trials, same)
		}
		s.requeueSuspects(func(c *deathRecord) bool { return len(c.deaths) < 2 })
	}
}

func (m *member) busy() (calls int) {
	for _, l := range m.lanes {
		if !l.began.IsZero() {
			calls++
		}
	}
	return calls
}

func (s *Session) suspect(l *lane, place int, d death, alone bool) {
	q, e, p := &s.deadlyPoints, s.queue.at(place), s.pool
	c := q.records[e.number]
	if c == nil {
		c = &deathRecord{place: place}
		q.records[e.number] = c
	}
	c.deaths, c.since = append(c.deaths, d), time.Now()
	e.lostWorker, e.alone = true, true
	if !e.suspect && len(c.deaths) > q.mostSurvived {
		e.suspect, q.suspects = true, append(q.suspects, c)
	}
	if q.testing != l || !alone {
		return
	}
	p.lives.advance(len(p.members))
	if len(c.trials) == 0 {
		c.left, c.lives = p.left, p.lives.slotTime
	}
	c.trials = append(c.trials, d)
	if s.isDeadly(c) {
		s.failDeadly(l, c)
	}
}

// longest is never so short that the time to notice a death would be most of it.
func longest(deaths []death) time.Duration {
	took := time.Millisecond
	for _, d := range deaths {
		took = max(took, d.took)
	}
	return took
}

func (s *Session) isDeadly(c *deathRecord) bool {
	q, p, trials := &s.deadlyPoints, s.pool, float64(len(c.trials))
	fewest, limit := mostStrikes, falseBlame/float64(1+q.cleared)
	if q.blamed > 0 {
		fewest, limit = mostStrikes-1, limit*knownDanger
	}
	if len(c.trials) < fewest {
		return false
	}
	// The pool's rate shows a wave of deaths, and these workers' own a frail kind of host.
	var ages time.Duration
	for _, d := range c.trials {
		ages += d.age
	}
	rate := max(float64(p.left-c.left)/(p.lives.slotTime-c.lives).Seconds(), trials/ages.Seconds())
	chance := rate * longest(c.trials).Seconds()
	// Calls that outlast most workers' lives would all be blamed in the end.
	return chance < 0.5 && math.Pow(chance, trials) < limit
}

func (s *Session) failDeadly(l *lane, c *deathRecord) {
	q, point := &s.deadlyPoints, s.describe(s.queue.point(c.place))
	message := fmt.Sprintf("this point kills the whole worker, as running out of memory does: %d workers died at it, %d of them with no other call",
		len(c.deaths), len(c.trials))
	s.notify("deadly", fmt.Sprintf("%s died at %s: %s", l.member.name, point, message))
	q.blamed, q.mostSurvived, c.deaths = q.blamed+1, 1, nil
	defer s.count(l, len(s.answers.LogLikes))
	s.failCall(s.queue.at(c.place), message)
	s.signal()
	if !s.answered && q.blamed >= hopelessCrashes {
		s.fail(fmt.Errorf("the likelihood failed at each of its first %d points; at %s, %s", q.blamed, point, message))
	}
}

// forgetDeaths is for a point that has been answered.
func (s *Session) forgetDeaths(number uint64) {
	q := &s.deadlyPoints
	c := q.records[number]
	delete(q.records, number)
	i := slices.Index(q.suspects, c)
	if i >= 0 {
		q.suspects = slices.Delete(q.suspects, i, i+1)
	}
	if c == nil || c.deaths == nil {
		return
	}
	q.mostSurvived = max(q.mostSurvived, len(c.deaths))
	if i < 0 {
		return
	}
	q.cleared++
	if s.slow() { // To try them all in turn would leave the pool idle.
		spared := false
		s.requeueSuspects(func(*deathRecord) bool {
			spared = !spared
			return !spared
		})
	}
}

// requeueSuspects lets some suspects wait in the queue like any point.
func (s *Session) requeueSuspects(chosen func(*deathRecord) bool) {
	s.deadlyPoints.suspects = slices.DeleteFunc(s.deadlyPoints.suspects, func(c *deathRecord) bool {
		if !chosen(c) {
			return false
		}
		s.queue.at(c.place).suspect = false
		s.queue.requeue(c.place)
		return true
	})
	slices.Sort(s.queue.again)
}

// quietTime is the quiet time that a suspect's next trial needs. It grows by steps where
// a death is slow to come.
func (c *deathRecord) quietTime(patience time.Duration) time.Duration {
	if len(c.trials) == 0 {
		return 0
	}
	took := longest(c.trials)
	return min(quietRatio*took, max(2*time.Duration(len(c.trials))*took, patience/2))
}

// dueSuspect gives the suspect whose trial is due, if the lane's worker could hold it.
func (s *Session) dueSuspect(l *lane, now time.Time) *deathRecord {
	q, m, p := &s.deadlyPoints, l.member, s.pool
	if len(q.suspects) == 0 || q.testing != nil || l.gone() || l.leaving || s.refuses(l) || s.affordable(now) == 0 || m.trial != nil && m.trial != s {
		return nil
	}
	c := q.suspects[0]
	quietTime, quiet := c.quietTime(p.pace.patience), now.Sub(c.since)
	switch {
	case s.queue.at(c.place).flying > 0, quiet < quietTime/time.Duration(len(p.members)):
	case now.Sub(m.joined) < quietTime && quiet < 2*quietTime: // An older worker may come free.
	case slices.ContainsFunc(m.lanes, func(l *lane) bool { return !l.began.IsZero() && l.current.session.longWait(l, now) }):
	default:
		return c
	}
	return nil
}

// try empties the lane's worker for a suspect, and then sends it. It reports whether
// it made a call.
func (l *lane) try(s *Session) bool {
	q, m := &s.deadlyPoints, l.member
	if len(q.suspects) == 0 {
		return false
	}
	now := time.Now()
	c := s.dueSuspect(l, now)
	if c == nil || q.reserved != nil && q.reserved != m && m.busy() > 0 {
		return false
	}
	if s.rejects(l) {
		return true
	}
	if s.needsProbe(l) || s.trust.probe != nil && !l.heard { // A worker that dies at every point proves nothing.
		if m.trial != nil && m.busy() > 0 {
			return false
		}
		l.probe(s)
		return true
	}
	if q.reserved != m {
		s.releaseWorker()
		q.reserved, m.trial = m, s
	}
	if m.busy() > 0 {
		return false
	}
	q.testing = l
	s.queue.launch(c.place)
	l.compute(s, append(l.current.places[:0], c.place), true, now)
	q.testing = nil
	s.releaseWorker()
	return true
}

// releaseWorker gives a worker that was kept for a trial back to the pool.
func (s *Session) releaseWorker() {
	if m := s.deadlyPoints.reserved; m != nil {
		m.trial, s.deadlyPoints.reserved = nil, nil
		for _, l := range m.lanes {
			l.rouse()
		}
	}
}

// reviewTrial wakes a lane for a trial that has come due, and frees a worker that can
// no longer hold one.
func (s *Session) reviewTrial(now time.Time) {
	q := &s.deadlyPoints
	fit := func(l *lane) bool { return s.dueSuspect(l, now) != nil }
	if q.reserved != nil && q.testing == nil && !slices.ContainsFunc(q.reserved.lanes, fit) {
		s.releaseWorker()
	}
	if len(q.suspects) == 0 {
		return
	}
	for e := s.pool.idle.Front(); e != nil; e = e.Next() {
		if l := e.Value.(*lane); (q.reserved == nil || l.member.busy() == 0) && fit(l) {
			l.rouse()
			return
		}
	}
}
