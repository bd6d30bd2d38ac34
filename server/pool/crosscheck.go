package pool

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/nestling/nestling/sampler"
)

// Two likelihoods can agree at the probe and differ elsewhere, as when one has a cut.
// So workers also repeat a few of each other's calls, from all stages of the run.

const (
	// mostCheckPoints is the count at which every other check point is dropped, and half as many are kept from then on.
	mostCheckPoints = 1024
	// Of the first denseAnswers all are check points, and after that one in checkPointGap.
	denseAnswers, checkPointGap = 32, 64
	// A worker may spend firstCredit on the calls of others, and then one part in creditShare of its time.
	firstCredit = 250 * time.Millisecond
	creditShare = 50
	// confirmations is how often each of two workers has to repeat its value.
	confirmations = 4
)

// checkPoint is an answer for other workers to reproduce.
type checkPoint struct {
	serial  int
	point   []float64
	logLike float64
	source  *member
}

// crossChecks holds a session's check points.
type crossChecks struct {
	points        []checkPoint // By serial.
	answers       int
	stride        int
	discrepancies int
	noisy         bool // A worker has given two values for a point, so single values prove nothing.
	comparisons   map[*member]*comparison
}

// comparison is how far a worker has been compared with the others.
type comparison struct {
	next        int           // The serial of the first check point that it has not seen.
	spent       time.Duration // On the calls of others, less what it has earned.
	used        bool          // Some of its answers have been accepted.
	checking    bool
	discrepancy *discrepancy
}

// discrepancy is a check point for which a worker keeps giving another value. Its source has to
// repeat it, to show that this is not chance.
type discrepancy struct {
	checkPoint
	rival        string
	rivalLogLike float64
	assigned     bool
}

func (s *Session) comparison(m *member) *comparison {
	if s.crossChecks.comparisons[m] == nil {
		s.crossChecks.comparisons[m] = &comparison{}
	}
	return s.crossChecks.comparisons[m]
}

// waits reports whether a worker should take no new point for now.
func (st *comparison) waits() bool { return st.discrepancy != nil || st.checking && !st.used }

// settleOrphans decides the discrepancies that a worker's leaving has left open. A finite
// value is then believed, but an exclusion may have been chance.
func (s *Session) settleOrphans() {
	for m, comparison := range s.crossChecks.comparisons {
		if d := comparison.discrepancy; d != nil && !s.serves(d.source) {
			s.settleDiscrepancy(comparison, allowed(d.logLike))
		}
		if comparison.discrepancy == nil && s.pool.members[m.description.Instance] != m {
			delete(s.crossChecks.comparisons, m)
		}
	}
}

func (s *Session) serves(m *member) bool {
	return slices.ContainsFunc(m.lanes, func(l *lane) bool { return !l.gone() && !l.leaving && !s.refuses(l) })
}

func (s *Session) keepCheckPoints(l *lane, places []int, logLikes []float64, took time.Duration) {
	j, comparison := &s.crossChecks, s.comparison(l.member)
	comparison.used, comparison.spent = true, comparison.spent-took/creditShare
	if s.aside || j.noisy {
		return
	}
	for i, place := range places {
		j.answers++
		wanted := j.answers <= denseAnswers || j.answers%(checkPointGap*j.stride) == 0
		if !wanted || math.IsNaN(logLikes[i]) || math.IsInf(logLikes[i], 1) || s.queue.open(place) == nil {
			continue
		}
		if len(j.points) == mostCheckPoints {
			for k := range mostCheckPoints / 2 {
				j.points[k] = j.points[2*k]
			}
			j.points, j.stride = j.points[:mostCheckPoints/2], 2*j.stride
		}
		j.points = append(j.points, checkPoint{j.answers, slices.Clone(s.queue.point(place)), logLikes[i], l.member})
	}
}

// checksDue gives the next check points for a worker, as many as it has time for.
func (s *Session) checksDue(m *member, comparison *comparison, now time.Time) (due []checkPoint) {
	if m.attached || s.crossChecks.noisy || comparison.discrepancy != nil || comparison.checking || s.trust.probe == nil {
		return nil
	}
	cost := max(s.meter.callTime, 1)
	if s.run.Slow != nil || s.run.Expensive {
		cost = max(cost, s.meter.slowest, s.run.Cost)
	}
	limit := min(int((firstCredit-comparison.spent)/cost), denseAnswers, s.batchSize(s.meter.speed), s.affordable(now))
	first, _ := slices.BinarySearchFunc(s.crossChecks.points, comparison.next, func(w checkPoint, serial int) int { return w.serial - serial })
	for _, w := range s.crossChecks.points[first:] {
		switch own := w.source.description.Instance == m.description.Instance; {
		case own && due == nil:
			comparison.next = w.serial + 1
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
	a, b = max(a, sampler.HighestPenalty), max(b, sampler.HighestPenalty)
	return math.Abs(a-b) <= Tolerance(max(a, b), s.trust.best-max(a, b))
}

// crossCheck does a lane's share of the comparing, and reports whether there was any.
func (l *lane) crossCheck(s *Session, now time.Time) bool {
	if l.reserves(s) || l.holding && s.regrouping(now) {
		return false
	}
	if s.crossChecks.discrepancies > 0 && l.repeatOwnAnswer(s) {
		return true
	}
	comparison := s.comparison(l.member)
	due := s.checksDue(l.member, comparison, now)
	if due == nil {
		return false
	}
	comparison.checking, comparison.next = true, due[len(due)-1].serial+1
	defer s.pool.wakeFor(s)
	defer func() { comparison.checking = false }()
	points := make([][]float64, len(due))
	for i, w := range due {
		points[i] = w.point
	}
	response, who, took := l.callAgain(s, points...)
	comparison.spent += took
	if response.Fault != nil || !s.trusts(who) {
		return true
	}
	for i, w := range due {
		logLike := response.LogLikes[i]
		if math.IsNaN(logLike) || math.IsInf(logLike, 1) || s.agrees(logLike, w.logLike) || !l.repeatsValue(s, w.point, logLike) {
			continue
		}
		comparison.discrepancy = &discrepancy{checkPoint: w, rival: l.name(), rivalLogLike: logLike}
		s.crossChecks.discrepancies++
		s.settleOrphans()
		s.pool.wakeAll()
		break
	}
	return true
}

// repeatsValue reports whether a lane gives the same value again and again.
func (l *lane) repeatsValue(s *Session, point []float64, logLike float64) bool {
	for range confirmations {
		if s.err != nil || s.crossChecks.noisy || s.affordable(time.Now()) == 0 {
			return false
		}
		response, _, _ := l.callAgain(s, point)
		if response.Fault != nil || math.IsNaN(response.LogLikes[0]) {
			return false
		}
		again := response.LogLikes[0]
		s.crossChecks.noisy = s.crossChecks.noisy || math.Abs(max(again, sampler.HighestPenalty)-max(logLike, sampler.HighestPenalty)) > probeTolerance/10
	}
	return !s.crossChecks.noisy
}

// repeatOwnAnswer repeats an answer of the lane's worker that another one could not reproduce.
func (l *lane) repeatOwnAnswer(s *Session) bool {
	for _, comparison := range s.crossChecks.comparisons {
		if d := comparison.discrepancy; d != nil && d.source == l.member && !d.assigned {
			d.assigned = true
			if confirmed := l.repeatsValue(s, d.point, d.logLike); comparison.discrepancy == d {
				s.settleDiscrepancy(comparison, confirmed)
			}
			return true
		}
	}
	return false
}

func (s *Session) settleDiscrepancy(comparison *comparison, confirmed bool) {
	d := comparison.discrepancy
	comparison.discrepancy = nil
	s.crossChecks.discrepancies--
	s.pool.wakeAll()
	if confirmed {
		s.fail(&distrust{reason: fmt.Sprintf("the workers disagree. At %s, %s gives ln L = %.10g, but %s gives %.10g; %s",
			s.describe(d.point), d.source.name, d.logLike, d.rival, d.rivalLogLike, disputeRemedy), taints: comparison.used, disputed: true})
	}
}
