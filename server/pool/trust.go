package pool

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"gonum.org/v1/gonum/stat"

	pb "github.com/nestling/nestling/proto/nestling/v1"
	"github.com/nestling/nestling/sampler"
	"github.com/nestling/nestling/worker"
)

const (
	// probeTolerance, in ln L, allows for other compilers and libraries.
	probeTolerance = 1e-3
	// probeBand is how far below the best ln L the probe may be. The best itself
	// would, for a noisy likelihood, be the luckiest draw of the whole run.
	probeBand = 10
	// mostProbeFailures is how often a newcomer may fail to give a finite value.
	mostProbeFailures = 8
	// longestHold is how long the first answers may wait for those of other workers.
	longestHold = time.Minute
)

// Tolerance is how far two values of one likelihood may differ, at a point whose ln L lies
// some depth below the peak. Every comparison of allowed values goes by it.
func Tolerance(logLike, depth float64) float64 {
	const rounding = 1e-12
	return max(probeTolerance*(1+max(depth, 0)), rounding*math.Abs(logLike))
}

// process is what gave an answer. Each start of a program has its own instance,
// except that the copies which one command first starts share theirs.
type process struct {
	identity, instance string
	slot               uint32
}

// kind is shared by the processes that one probe stands for, if calls are slow.
func (p process) kind() process {
	if p.identity != "" {
		return process{identity: p.identity}
	}
	return process{instance: p.instance}
}

// trust is what a session knows about whose likelihood is the run's. A new run
// takes its probe from the first worker to give a finite value, but being first does
// not make that one right: if another disagrees, the run stops.
type trust struct {
	probe        *Probe
	founder      string // The first worker to be trusted.
	decisive     bool   // The probe is a stored one, which says whose likelihood is meant.
	embargoed    bool   // Answers are kept back until all workers have been heard.
	foundedAt    time.Time
	best         float64
	firstOutcome time.Time
	blind        bool // Outcomes are used though there is no probe yet.
	processes    map[process]bool
	kinds        map[process]bool
	wrong        map[string]string // The reason, by instance.
	checks       map[process]check // Slow probes under way, by kind.
	turnedAway   []string
	told         map[*member]bool
	rival        string // A worker that differed from a disputed probe before any had matched it.
}

type check struct {
	until   time.Time // After this, another lane may try.
	holding bool      // The probe is queued behind a call from an earlier connection.
}

func newTrust(probe *Probe) trust {
	t := trust{
		processes: map[process]bool{}, kinds: map[process]bool{}, wrong: map[string]string{},
		checks: map[process]check{}, told: map[*member]bool{},
	}
	if probe != nil {
		t.probe, t.best, t.decisive = probe.clone(), probe.LogLike, !probe.Disputed
	}
	return t
}

func (p *Probe) clone() *Probe {
	clone := *p
	clone.Point = slices.Clone(p.Point)
	return &clone
}

func (s *Session) slow() bool { return s.meter.callTime >= s.pool.pace.slowCall }

func (s *Session) trusts(who process) bool {
	return s.trust.processes[who] || s.slow() && s.trust.kinds[who.kind()]
}

func (s *Session) refuses(l *lane) bool {
	seat := s.seats[l]
	return seat != nil && seat.refused
}

// expected is the process that will probably answer a lane's next call. One that
// has yet to say who it is gets the benefit of the doubt, since admit checks.
func (s *Session) expected(l *lane) process {
	who := l.process
	if !l.heard && who.identity == "" {
		who.identity = s.trust.probe.Identity
	}
	return who
}

func (s *Session) needsProbe(l *lane) bool {
	return s.trust.probe != nil && (l.wedged || !s.trusts(s.expected(l)))
}

// beingChecked reports whether another lane's probe will do for this one.
func (s *Session) beingChecked(l *lane) bool {
	check, ok := s.trust.checks[s.expected(l).kind()]
	return ok && !l.wedged && (l.holding || !check.holding)
}

func (s *Session) expireChecks(now time.Time) {
	for kind, check := range s.trust.checks {
		if now.After(check.until) {
			delete(s.trust.checks, kind)
			s.pool.wakeAll()
		}
	}
}

// rejects deals with a lane that is known to be unfit with no further call.
func (s *Session) rejects(l *lane) bool {
	switch probe, identity := s.trust.probe, l.process.identity; {
	case s.seat(l).misnamed != nil:
		s.refuse(l, s.seat(l).misnamed.Error())
	case probe != nil && probe.Identity != "" && identity != "" && identity != probe.Identity:
		s.differ(l, fmt.Sprintf("its identity is %q, but the run's is %q", identity, probe.Identity))
	case s.trust.wrong[l.process.instance] != "":
		s.refuse(l, s.trust.wrong[l.process.instance])
	default:
		return false
	}
	return true
}

func (s *Session) accept(l *lane, who process) {
	t := &s.trust
	t.processes[who], t.kinds[who.kind()] = true, true
	if t.founder == "" && !t.decisive {
		t.foundedAt, t.embargoed = time.Now(), len(s.pool.members) > 1 && s.pool.pace.embargo > 0
	}
	if t.probe.Identity == "" && who.identity != "" {
		t.probe.Identity, t.founder = who.identity, l.name()
	}
	t.founder = cmp.Or(t.founder, l.name())
	seat := s.seat(l)
	seat.accepted, seat.vouched, seat.failures = true, false, 0
	s.settle()
	if t.rival != "" {
		s.dispute(t.rival)
	}
}

// refuse turns a lane away for the rest of the session.
func (s *Session) refuse(l *lane, reason string) {
	seat := s.seat(l)
	if seat.refused || s.err != nil || l.gone() {
		return
	}
	seat.refused = true
	s.meter.advance(s.meter.slots - 1)
	l.dropReserved(s)
	message := fmt.Sprintf("%s was turned away: %s", l.name(), reason)
	first := !s.trust.told[l.member]
	if first && l.member.tell != nil {
		l.member.tell(fmt.Sprintf("run %s turned this worker away: %s", s.run.ID, reason))
	}
	switch {
	case seat.vouched:
		s.fail(&distrust{reason: message + "; the run has used its answers", taints: true, disputed: true})
	case s.meter.slots == 0 && (len(s.trust.processes) == 0 || l.member.local):
		s.fail(fmt.Errorf("%w: %s", ErrMismatch, message))
	}
	const mostKept = 20
	if first && len(s.trust.turnedAway) < mostKept {
		s.trust.told[l.member] = true
		s.trust.turnedAway = append(s.trust.turnedAway, message)
		if s.err == nil {
			s.notify("refused", message)
		}
	}
}

// admit reports whether the answers of a process may be used, and holds them
// until it knows.
func (s *Session) admit(l *lane, who process, places []int, logLikes []float64) bool {
	t := &s.trust
	for probed := false; s.err == nil && !s.refuses(l); {
		switch {
		case s.trusts(who):
			seat := s.seat(l)
			seat.accepted, seat.vouched = true, false
			return true
		case s.rejects(l):
			return false
		case t.probe == nil && best(logLikes) >= 0 && s.queue.open(places[best(logLikes)]) != nil:
			t.probe, t.best = &Probe{}, math.Inf(-1)
			s.updateProbe(places, logLikes)
			s.accept(l, who)
			s.pool.wakeAll()
		case t.probe == nil && s.goesBlind():
			s.seat(l).vouched = true
			return true
		case probed || l.gone():
			return false
		case t.probe == nil || s.beingChecked(l):
			s.pool.probeJudged.Wait()
		default:
			l.probe(s)
			probed = true
		}
	}
	return false
}

// goesBlind reports whether exclusions and failures count before there is a probe.
// The allowed region may be hard to find, so in the end they must, and a worker
// that fails the probe later then ends the run. But a broken worker is often the
// quickest, so the others first get their chance to give a finite value.
func (s *Session) goesBlind() bool {
	t := &s.trust
	if t.firstOutcome.IsZero() {
		t.firstOutcome = time.Now()
	}
	waited := time.Since(t.firstOutcome)
	t.blind = t.blind || len(s.pool.members) == 1 || waited > longestHold
	if t.blind || waited < s.pool.pace.stall {
		return t.blind
	}
	for l, seat := range s.seats {
		if l.current.session == s && !seat.tried {
			return false
		}
	}
	t.blind = true
	return true
}

// updateProbe moves the probe toward high likelihood, where two builds of one
// code differ least.
func (s *Session) updateProbe(places []int, logLikes []float64) {
	t, latest := &s.trust, -1
	if t.probe == nil {
		return
	}
	for i, logLike := range logLikes {
		if allowed(logLike) && logLike >= t.best-probeBand && s.queue.open(places[i]) != nil {
			t.best, latest = max(t.best, logLike), i
		}
	}
	if latest >= 0 {
		t.probe.Point, t.probe.LogLike = append(t.probe.Point[:0], s.queue.point(places[latest])...), logLikes[latest]
	}
}

// probe calls the likelihood at the probe until the lane is accepted or refused,
// or a call fails.
func (l *lane) probe(s *Session) {
	probe := s.trust.probe.clone()
	if s.slow() {
		kind := s.expected(l).kind()
		s.trust.checks[kind] = check{until: time.Now().Add(stallFactor*s.meter.longest + l.pool.pace.patience), holding: l.holding}
		defer l.pool.wakeAll()
		defer delete(s.trust.checks, kind)
	}
	var values []float64
	var last process
	for s.err == nil && s.affordable(time.Now()) > 0 {
		response, who, _ := l.callAgain(s, probe.Point)
		if response.Fault != nil && response.Fault.Kind != pb.Fault_KIND_CRASHED {
			return
		}
		if s.rejects(l) {
			return
		}
		if response.Fault != nil || !allowed(response.LogLikes[0]) {
			l.failProbe(s, probe, response)
			return
		}
		if who != last {
			values, last = nil, who
		}
		values = append(values, response.LogLikes[0])
		switch same, sure := judge(probe.LogLike, values); {
		case same:
			l.trouble = ""
			s.accept(l, who)
			return
		case sure:
			reason := fmt.Sprintf("at %s it gives ln L = %.10g, but the run has %.10g", s.describe(probe.Point), stat.Mean(values, nil), probe.LogLike)
			if s.slow() {
				s.trust.wrong[who.instance] = reason
			}
			s.differ(l, reason)
			return
		}
	}
}

// callAgain has a lane compute points whose values the run already has.
func (l *lane) callAgain(s *Session, points ...[]float64) (*pb.EvaluateResponse, process, time.Duration) {
	request := l.request(s, len(points))
	request.Probe, request.Fresh, request.Numbers = true, true, make([]uint64, len(points))
	for _, point := range points {
		request.Points = worker.AppendInOrder(request.Points, point, s.seat(l).order)
	}
	s.countProbes(len(points))
	return l.call(flight{session: s}, request)
}

func (s *Session) countProbes(calls int) {
	s.meter.repeated += calls
	s.run.Observer.Repeated(Probed, calls)
}

// failProbe handles a probe with no finite value. A lane that has passed before
// goes on trying, since a likelihood that fails at random is still the run's.
func (l *lane) failProbe(s *Session, probe *Probe, response *pb.EvaluateResponse) {
	outcome := response.GetFault().GetMessage()
	switch {
	case response.Fault != nil:
	case len(response.Errors) > 0:
		outcome = worker.Printable(response.Errors[0].Message)
	default:
		outcome = fmt.Sprintf("the likelihood returned %v", response.LogLikes[0])
	}
	reason := fmt.Sprintf("at %s, where the run has ln L = %.10g, it failed: %s", s.describe(probe.Point), probe.LogLike, outcome)
	l.stumble(reason)
	seat := s.seat(l)
	switch seat.failures++; {
	case seat.failures < mostProbeFailures || seat.accepted:
	case response.Fault == nil && response.LogLikes[0] <= sampler.HighestPenalty: // It works, and has a cut.
		s.differ(l, reason)
	default:
		s.refuse(l, reason)
	}
}

// judge compares the run's value at the probe with a worker's repeated values,
// whose scatter measures the noise. If it is not sure, it needs another value.
//
// For one likelihood with Gaussian noise, the difference over the scatter follows
// Student's t, and the two ways to fail below have about two chances in a million.
func judge(want float64, values []float64) (same, sure bool) {
	mean, scatter := values[0], 0.0
	if len(values) > 1 {
		mean, scatter = stat.MeanStdDev(values, nil)
	}
	excess := math.Abs(mean-want) - Tolerance(want, 0)
	switch n := len(values); {
	case excess <= 3*scatter:
		return true, true
	case n >= 32:
		return excess <= 6*scatter, true
	case n >= 6:
		return false, excess > 40*scatter
	case n >= 3:
		return false, excess > 1e4*scatter
	}
	return false, false
}
