package pool

import (
	"fmt"
	"math"
	"slices"
	"time"
)

// Two likelihoods can agree at the probe and differ elsewhere, as when one has a cut.
// So workers also repeat a few of each other's calls, from all stages of the run.

const (
	// mostWitnesses is when every other witness is dropped, and half as many are kept from then on.
	mostWitnesses = 1024
	// Of the first denseAnswers all are witnesses, and after that one in witnessGap.
	denseAnswers, witnessGap = 32, 64
	// A worker may spend firstCredit on the calls of others, and then one part in creditShare of its time.
	firstCredit = 250 * time.Millisecond
	creditShare = 50
	// confirmations is how often each of two workers has to stand by its value.
	confirmations = 4
)

// witness is an answer for other workers to reproduce.
type witness struct {
	serial  int
	point   []float64
	logLike float64
	author  *member
}

// jury holds a session's witnesses.
type jury struct {
	witnesses []witness // By serial.
	answers   int
	stride    int
	doubts    int
	noisy     bool // A worker has given two values for a point, so single values prove nothing.
	standings map[*member]*standing
}

// standing is how far a worker has been compared with the others.
type standing struct {
	next     int           // The serial of the first witness that it has not seen.
	spent    time.Duration // On the calls of others, less what it has earned.
	used     bool          // Some of its answers have been accepted.
	checking bool
	doubt    *doubt
}

// doubt is a witness for which a worker keeps giving another value. Its author has to
// repeat it, to show that this is not chance.
type doubt struct {
	witness
	rival        string
	rivalLogLike float64
	assigned     bool
}

func (s *Session) standing(m *member) *standing {
	if s.jury.standings[m] == nil {
		s.jury.standings[m] = &standing{}
	}
	return s.jury.standings[m]
}

// waits reports whether a worker should take no new point for now.
func (st *standing) waits() bool { return st.doubt != nil || st.checking && !st.used }

// settleOrphans decides the doubts that a worker's leaving has left open. A finite
// value is then believed, but an exclusion may have been chance.
func (s *Session) settleOrphans() {
	for m, standing := range s.jury.standings {
		if d := standing.doubt; d != nil && !s.serves(d.author) {
			s.settleDoubt(standing, allowed(d.logLike))
		}
		if standing.doubt == nil && s.pool.members[m.description.Instance] != m {
			delete(s.jury.standings, m)
		}
	}
}

func (s *Session) serves(m *member) bool {
	return slices.ContainsFunc(m.lanes, func(l *lane) bool { return !l.gone() && !l.leaving && !s.refuses(l) })
}

func (s *Session) keepWitnesses(l *lane, places []int, logLikes []float64, took time.Duration) {
	j, standing := &s.jury, s.standing(l.member)
	standing.used, standing.spent = true, standing.spent-took/creditShare
	if s.aside || j.noisy {
		return
	}
	for i, place := range places {
		j.answers++
		wanted := j.answers <= denseAnswers || j.answers%(witnessGap*j.stride) == 0
		if !wanted || math.IsNaN(logLikes[i]) || math.IsInf(logLikes[i], 1) || s.queue.open(place) == nil {
			continue
		}
		if len(j.witnesses) == mostWitnesses {
			for k := range mostWitnesses / 2 {
				j.witnesses[k] = j.witnesses[2*k]
			}
			j.witnesses, j.stride = j.witnesses[:mostWitnesses/2], 2*j.stride
		}
		j.witnesses = append(j.witnesses, witness{j.answers, slices.Clone(s.queue.point(place)), logLikes[i], l.member})
	}
}

// checksDue gives the next witnesses for a worker, as many as it has time for.
func (s *Session) checksDue(m *member, standing *standing, now time.Time) (due []witness) {
	if m.attached || s.jury.noisy || standing.doubt != nil || standing.checking || s.trust.probe == nil {
		return nil
	}
	cost := max(s.meter.callTime, 1)
	if s.run.Slow != nil || s.run.Dear {
		cost = max(cost, s.meter.slowest, s.run.Cost)
	}
	limit := min(int((firstCredit-standing.spent)/cost), denseAnswers, s.batchSize(s.meter.speed), s.affordable(now))
	first, _ := slices.BinarySearchFunc(s.jury.witnesses, standing.next, func(w witness, serial int) int { return w.serial - serial })
	for _, w := range s.jury.witnesses[first:] {
		switch own := w.author.description.Instance == m.description.Instance; {
		case own && due == nil:
			standing.next = w.serial + 1
		case len(due) >= limit:
			return due
		case !own:
			due = append(due, w)
		}
	}
	return due
}

// agrees has a tolerance that grows away from the peak, where builds differ more and it matters less.
func (s *Session) agrees(a, b float64) bool {
	a, b = max(a, excludedBelow), max(b, excludedBelow)
	return math.Abs(a-b) <= Tolerance(max(a, b), s.trust.best-max(a, b))
}

// crossCheck does a lane's share of the comparing, and reports whether there was any.
func (l *lane) crossCheck(s *Session, now time.Time) bool {
	if l.reserves(s) || l.holding && s.regrouping(now) {
		return false
	}
	if s.jury.doubts > 0 && l.testify(s) {
		return true
	}
	standing := s.standing(l.member)
	due := s.checksDue(l.member, standing, now)
	if due == nil {
		return false
	}
	standing.checking, standing.next = true, due[len(due)-1].serial+1
	defer s.pool.wakeFor(s)
	defer func() { standing.checking = false }()
	points := make([][]float64, len(due))
	for i, w := range due {
		points[i] = w.point
	}
	response, who, took := l.callAgain(s, points...)
	standing.spent += took
	if response.Fault != nil || !s.trusts(who) {
		return true
	}
	for i, w := range due {
		logLike := response.LogLikes[i]
		if math.IsNaN(logLike) || math.IsInf(logLike, 1) || s.agrees(logLike, w.logLike) || !l.standsBy(s, w.point, logLike) {
			continue
		}
		standing.doubt = &doubt{witness: w, rival: l.name(), rivalLogLike: logLike}
		s.jury.doubts++
		s.settleOrphans()
		s.pool.wakeAll()
		break
	}
	return true
}

// standsBy reports whether a lane gives the same value again and again.
func (l *lane) standsBy(s *Session, point []float64, logLike float64) bool {
	for range confirmations {
		if s.err != nil || s.jury.noisy || s.affordable(time.Now()) == 0 {
			return false
		}
		response, _, _ := l.callAgain(s, point)
		if response.Fault != nil || math.IsNaN(response.LogLikes[0]) {
			return false
		}
		again := response.LogLikes[0]
		s.jury.noisy = s.jury.noisy || math.Abs(max(again, excludedBelow)-max(logLike, excludedBelow)) > probeTolerance/10
	}
	return !s.jury.noisy
}

// testify repeats an answer of the lane's worker that another one doubts.
func (l *lane) testify(s *Session) bool {
	for _, standing := range s.jury.standings {
		if d := standing.doubt; d != nil && d.author == l.member && !d.assigned {
			d.assigned = true
			if confirmed := l.standsBy(s, d.point, d.logLike); standing.doubt == d {
				s.settleDoubt(standing, confirmed)
			}
			return true
		}
	}
	return false
}

func (s *Session) settleDoubt(standing *standing, confirmed bool) {
	d := standing.doubt
	standing.doubt = nil
	s.jury.doubts--
	s.pool.wakeAll()
	if confirmed {
		s.fail(&distrust{reason: fmt.Sprintf("the workers disagree. At %s, %s gives ln L = %.10g, but %s gives %.10g; %s",
			s.describe(d.point), d.author.name, d.logLike, d.rival, d.rivalLogLike, disputeRemedy), taints: standing.used, disputed: true})
	}
}
