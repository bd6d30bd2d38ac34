package pool

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/nestling/nestling/sampler"
)

// ErrMismatch is wrapped by the error of a session whose workers were all turned
// away, since their parameters, identity or value at the probe are not the run's,
// or whose workers disagree.
var ErrMismatch = errors.New("the likelihood is not the run's")

// ErrClosed is the error of a session after it, or its pool, has been closed.
var ErrClosed = errors.New("the pool session is closed")

// Run describes the points that a session will be given.
type Run struct {
	// ID stays the same when a run is resumed, so that workers know their work.
	ID string
	// Inputs names the values of a point: the sampled and fixed parameters.
	Inputs []string
	// Derived is how many derived values come with each answer.
	Derived int
	// Slow, if set, holds the places of the inputs that are expensive to change. Points
	// that share them go to one worker in a row.
	Slow []int
	// Family is about how many points in a row share them.
	Family int
	// Gradients asks the workers for theirs.
	Gradients bool
	// Timeout limits one call, from when a worker begins it. Zero is no limit.
	Timeout time.Duration
	// Probe is the last Stats.Probe of a run that is resumed, and otherwise nil.
	Probe *Probe
	// Expensive means that the run makes few calls, and that each may be slow however
	// quick the last ones were, as when a code rejects some points at once. Points
	// then go one at a time, and only one that is far slower than all before it,
	// and than the declared Cost, is copied.
	Expensive bool
	Cost      time.Duration
	// Observer may be nil.
	Observer Observer
}

// Probe is what a likelihood is recognised by. It is plain data, with finite
// numbers, for the store to keep as it is.
type Probe struct {
	Identity string        `json:"identity,omitempty"`
	Point    []float64     `json:"point"`
	LogLike  float64       `json:"log_like"`
	CallTime time.Duration `json:"call_time_ns"`
	// Disputed means that workers have disagreed on it, so it cannot say who is right.
	Disputed bool `json:"disputed,omitempty"`
	// Tainted means that some of the run's answers may be wrong, so none can be used.
	Tainted bool `json:"tainted,omitempty"`
}

// Answers is a batch of outcomes, in no particular order. Each submitted point
// is answered once.
type Answers struct {
	Numbers []uint64
	// LogLikes is -Inf for an excluded point and NaN for a failed call.
	LogLikes []float64
	// Penalties is empty, or has a value for each answer: the worker's own ln L where
	// that was finite but low enough to exclude the point, and 0 elsewhere.
	Penalties []float64
	// Derived holds Run.Derived values for each answer; NaN where there are none.
	Derived []float64
	// Gradients, if the run asked, has one by Run.Inputs, or nil, for each answer.
	Gradients [][]float64
	// Failures has an entry for each NaN in LogLikes, in the same order.
	Failures []Failure
	// Notices are for the user to see now: a worker that crashed, was lost or
	// was turned away, or a hint about flushing. Their number is bounded.
	Notices []string
}

// Failure is a failed call. Its message is the worker's own, free of control
// characters other than newlines and tabs.
type Failure struct {
	Number  uint64
	Message string
}

// Session is one run's use of a pool. Its methods are safe for concurrent use,
// and none blocks but Verify.
type Session struct {
	pool    *Pool
	run     Run
	ready   chan struct{}
	settled chan struct{} // Closed once a worker is trusted or the session has failed.

	// The pool's mutex guards the rest.
	queue        queue
	answers      Answers
	err          error
	trust        trust
	crossChecks  crossChecks
	deadlyPoints deadlyPoints
	meter        meter
	seats        map[*lane]*seat
	hosts        map[uint64]*lane // By family.
	census       census
	used         time.Duration // Its slot time, by the pool's clock.

	aside    bool // Its calls are probes.
	draining bool
	deadline time.Time

	answered   bool // Some call has returned.
	crashed    int  // Points that crashed a worker before any call returned.
	firstCrash time.Time
	notices    map[string]int // How many of each kind have been given.
}

// Open starts a session. Workers need not have joined yet. Sessions that are
// open at once get equal shares of the slots' time.
func (p *Pool) Open(run Run) (*Session, error) { return p.open(run, func(*Session) {}) }

// open calls prepare with the mutex held, before any lane sees the session.
func (p *Pool) open(run Run, prepare func(*Session)) (*Session, error) {
	switch {
	case len(run.Inputs) == 0 || run.Derived < 0:
		return nil, errors.New("pool: a run needs at least one input, and no negative number of derived values")
	case run.Probe != nil && run.Probe.Tainted:
		return nil, fmt.Errorf("%w: some of its stored answers came from a faulty program or from another likelihood", ErrMismatch)
	case run.Probe != nil && len(run.Probe.Point) != len(run.Inputs):
		return nil, fmt.Errorf("%w: it had %d inputs and now has %d", ErrMismatch, len(run.Probe.Point), len(run.Inputs))
	}
	run.Inputs = slices.Clone(run.Inputs)
	if run.Observer == nil {
		run.Observer = noObserver{}
	}
	s := &Session{
		pool: p, run: run, ready: make(chan struct{}, 1), settled: make(chan struct{}),
		queue: queue{width: len(run.Inputs)}, trust: newTrust(run.Probe), notices: map[string]int{},
		seats: map[*lane]*seat{}, crossChecks: crossChecks{comparisons: map[*member]*comparison{}, stride: 1}, hosts: map[uint64]*lane{},
		deadlyPoints: deadlyPoints{records: map[uint64]*deathRecord{}, mostSurvived: 1},
	}
	if run.Probe != nil {
		s.meter.callTime, s.meter.longest, s.meter.slowest = run.Probe.CallTime, run.Probe.CallTime, run.Probe.CallTime
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.err != nil {
		return nil, p.err
	}
	prepare(s)
	p.sessions = append(p.sessions, s)
	s.meter.advance(p.lanes)
	for _, problem := range p.unreachable {
		s.notify("unreachable", problem)
	}
	p.wakeAll()
	return s, nil
}

// Verify waits until a worker has reproduced Run.Probe, and returns nil, or the
// session has failed, as with ErrMismatch. Without a probe it returns at once.
// Stats.Waiting says meanwhile what it is waiting for.
func (s *Session) Verify(ctx context.Context) error {
	if s.run.Probe != nil {
		select {
		case <-s.settled:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return s.Err()
}

// Submit queues points, which are sent in the order given. It copies its
// arguments. points holds len(Run.Inputs) values for each number.
func (s *Session) Submit(numbers []uint64, points []float64) {
	if len(points) != len(numbers)*len(s.run.Inputs) {
		panic("pool: Submit needs one point for each number")
	}
	s.pool.mu.Lock()
	defer s.pool.mu.Unlock()
	if s.err != nil || len(numbers) == 0 {
		return
	}
	first := s.queue.push(numbers, points)
	s.pool.reserveHeld(s, first)
	s.pool.wakeFor(s)
}

// Ready receives when Take, Err or Drained may have something new to say.
func (s *Session) Ready() <-chan struct{} { return s.ready }

// Take replaces the contents of dst with all that has arrived since the last
// call, and keeps dst's arrays for reuse. It returns Err; answers that come with
// an error are good.
func (s *Session) Take(dst *Answers) error {
	s.pool.mu.Lock()
	defer s.pool.mu.Unlock()
	if s.trust.embargoed {
		*dst, s.answers.Notices = Answers{Notices: s.answers.Notices}, nil
		return s.err
	}
	*dst, s.answers = s.answers, Answers{Numbers: dst.Numbers[:0], LogLikes: dst.LogLikes[:0], Derived: dst.Derived[:0], Gradients: dst.Gradients[:0]}
	return s.err
}

// Err is the reason why the session cannot go on, or nil: a program that fails
// in start-up or on every first call, ErrMismatch, or ErrClosed.
func (s *Session) Err() error {
	s.pool.mu.Lock()
	defer s.pool.mu.Unlock()
	return s.err
}

// Depth is how many unanswered points would keep every slot busy. It follows the
// slots and the batch size, and is at least 1.
func (s *Session) Depth() int {
	s.pool.mu.Lock()
	defer s.pool.mu.Unlock()
	batches := sampler.Window(s.portion())
	return max(1, batches, min(batches*max(s.batchSize(s.meter.speed), s.run.Family), s.MostAtOnce()))
}

// MostAtOnce is how many points can be submitted together at a modest cost in memory.
func (s *Session) MostAtOnce() int {
	const mostValues = 4 << 20
	return max(1, mostValues/(len(s.run.Inputs)+s.run.Derived))
}

// Relax ends Run.Expensive, for a run that has come to need many calls.
func (s *Session) Relax() {
	s.pool.mu.Lock()
	defer s.pool.mu.Unlock()
	s.run.Expensive = false
}

// Drain makes the session start no call that is unlikely to finish by deadline.
// It may be called long before. With time.Now(), no call starts any more.
func (s *Session) Drain(deadline time.Time) {
	s.pool.mu.Lock()
	defer s.pool.mu.Unlock()
	s.draining, s.deadline = true, deadline
	s.signal()
}

// Drained reports that it is too late to start a call and that no point is in
// flight. One more Take then gets the last answers.
func (s *Session) Drained() bool {
	s.pool.mu.Lock()
	defer s.pool.mu.Unlock()
	return s.drained(time.Now())
}

// Withdraw takes back the points that no worker has been sent, and returns their
// numbers in the order of submission. They will not be answered. It also works
// after Close.
func (s *Session) Withdraw() []uint64 {
	s.pool.mu.Lock()
	defer s.pool.mu.Unlock()
	return s.queue.withdraw()
}

// Close ends the session without waiting for calls in flight. Those that go on for
// some seconds more are ended, unless the session was draining, and so is expected
// back. Take and Stats still give what had arrived.
func (s *Session) Close() {
	s.pool.mu.Lock()
	defer s.pool.mu.Unlock()
	s.fail(ErrClosed)
}

func (s *Session) drained(now time.Time) bool {
	return s.affordable(now) == 0 && s.queue.flying == 0
}

// affordable is how many calls in a row could finish before the deadline.
func (s *Session) affordable(now time.Time) int {
	if !s.draining {
		return math.MaxInt
	}
	return int(max(0, s.deadline.Sub(now)/(s.meter.longest*5/4+1)))
}

func (s *Session) fail(err error) {
	if s.err != nil {
		return
	}
	s.err = s.recordDistrust(err)
	s.meter.advance(s.meter.slots)
	s.meter.stopped = true
	s.pool.sessions = slices.DeleteFunc(s.pool.sessions, func(other *Session) bool { return other == s })
	s.releaseWorker()
	s.pool.orphan(s)
	s.settle()
	s.signal()
	s.pool.probeJudged.Broadcast()
}

func (s *Session) settle() {
	select {
	case <-s.settled:
	default:
		close(s.settled)
	}
}

func (s *Session) signal() {
	select {
	case s.ready <- struct{}{}:
	default:
	}
}

// notify passes on the first few messages of each kind.
func (s *Session) notify(kind, message string) {
	const most = 3
	s.notices[kind]++
	if s.notices[kind] > most {
		return
	}
	if s.notices[kind] == most {
		message += "\n(no more messages of this kind are shown)"
	}
	s.answers.Notices = append(s.answers.Notices, message)
	s.signal()
}
