package pool

import (
	"errors"
	"fmt"
	"slices"
	"time"

	pb "github.com/nestling/nestling/proto/nestling/v1"
)

// distrust is the error of a session that cannot tell right answers from wrong.
type distrust struct {
	reason   string
	taints   bool // Answers that were given out may be wrong.
	disputed bool // Workers disagree.
}

func (d *distrust) Error() string { return d.reason }

// Is makes a disagreement an ErrMismatch.
func (d *distrust) Is(target error) bool { return d.disputed && target == ErrMismatch }

// recordDistrust notes in the probe what a later execution has to know about the end of this one.
func (s *Session) recordDistrust(err error) error {
	t := &s.trust
	cause, ok := errors.AsType[*distrust](err)
	switch {
	case !ok:
		t.embargoed = false
	case t.probe == nil || t.embargoed: // No finite value has been given out.
	case cause.taints:
		t.probe.Tainted = true
		if !errors.Is(err, errTainted) {
			return fmt.Errorf("%w\n%w", err, errTainted)
		}
	case cause.disputed:
		t.probe.Disputed = true
	}
	return err
}

var errTainted = errors.New("answers that the run has stored may be wrong, so it cannot be resumed and has to begin again")

// miscount ends s, and any other run that may have had wrong answers from the lane.
func (s *Session) miscount(l *lane, fault *pb.Fault) {
	err := &distrust{reason: fmt.Sprintf("%s broke the line protocol: %s", l.name(), fault.Message), taints: fault.Taints}
	s.fail(err)
	for _, other := range slices.Clone(s.pool.sessions) {
		if fault.Taints && other.comparison(l.member).used { // The program's output is not this run's to see.
			other.fail(&distrust{reason: l.name() + " broke the line protocol: it gave more answers than it had requests", taints: true})
		}
	}
}

// differ deals with a lane that works, but has another likelihood than the probe's.
func (s *Session) differ(l *lane, reason string) {
	t, rival := &s.trust, l.name()+" differs: "+reason
	switch seat := s.seat(l); {
	case t.decisive || seat.accepted || seat.vouched || l.gone(): // One that was accepted has changed since.
	case t.founder != "":
		s.dispute(rival)
	default:
		t.rival = rival
	}
	s.refuse(l, reason)
}

const disputeRemedy = "nothing says which likelihood is meant, so stop or update the stale worker and run again"

func (s *Session) dispute(rival string) {
	s.fail(&distrust{reason: fmt.Sprintf("the workers disagree. The run has the values of %s, but %s; %s", s.trust.founder, rival, disputeRemedy), disputed: true})
}

// reviewEmbargo lets a new run's first answers out once every worker has been compared
// with the others. A dispute thus leaves nothing stored, whoever answered first.
func (s *Session) reviewEmbargo(now time.Time) {
	t := &s.trust
	if !t.embargoed || s.err != nil {
		return
	}
	const callsToJudge = 8
	if now.Sub(t.foundedAt) < s.pool.pace.embargo+min(callsToJudge*s.meter.callTime, longestHold) && !s.drained(now) {
		for _, m := range s.pool.members {
			if !s.isCompared(m, now) {
				return
			}
		}
	}
	t.embargoed = false
	s.signal()
}

// isCompared reports whether a worker has been compared as far as it can be for now.
func (s *Session) isCompared(m *member, now time.Time) bool {
	if m.attached || !s.serves(m) {
		return true
	}
	trusted := slices.ContainsFunc(m.lanes, func(l *lane) bool { return s.trusts(l.process) })
	comparison := s.comparison(m)
	if trusted && s.checksDue(m, comparison, now) != nil {
		for _, l := range m.lanes {
			l.rouse()
		}
		return false
	}
	return trusted && !comparison.checking && comparison.discrepancy == nil
}
