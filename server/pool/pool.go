// Package pool spreads the points of runs over workers, which may be slow, may
// fail, and may join or leave at any time.
//
// A Pool gets its workers from StartCommand, from Dial, and from those that
// dial in to the service of NewWorkersServer. A run opens a Session on it,
// submits points, and takes the answers whenever Ready says so:
//
//	session.Submit(numbers, points)
//	<-session.Ready()
//	err := session.Take(&answers)
//
// Scheduling is by pull. Each slot of each worker has a goroutine, a lane, that
// takes the oldest waiting points whenever it is free, so faster workers get
// more and no step visits every worker. One mutex guards a pool and its
// sessions; it is taken once a batch, and is not held during a call.
//
// A session guards its answers in these ways:
//
//  1. Each process must reproduce the probe, a point of high likelihood, before its answers are used (trust.go).
//     Workers also repeat a few of each other's calls (crosscheck.go), and a new run keeps back its first
//     answers until they have been compared (dispute.go).
//  2. The points of a lost worker go to others, and a stalled point is copied to an idle one. The first answer wins.
//  3. After a crash or a timeout each point of the batch is sent alone, and one that keeps doing that is a failed
//     call (outcome.go). One that may be killing whole workers is put on trial (deadly.go).
//  4. A worker that connects again hands over the answers that it holds (held.go).
package pool

import (
	"container/list"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	pb "github.com/nestling/nestling/proto/nestling/v1"
	"github.com/nestling/nestling/worker"
	"github.com/nestling/nestling/worker/lineproto"
)

// MaxSlots is the most slots of one pool.
const MaxSlots = 1 << 16

// tick is how often a pool looks for stalls and passed deadlines.
const tick = 50 * time.Millisecond

// Pool is a set of workers. It is safe for concurrent use.
type Pool struct {
	ctx   context.Context
	stop  context.CancelFunc
	tasks sync.WaitGroup
	pace  pace

	mu          sync.Mutex
	probeJudged *sync.Cond // Wakes lanes that hold answers until a probe is judged.
	err         error
	members     map[string]*member // By instance.
	lanes       int
	meter       meter     // Of all sessions together.
	idle        list.List // Of *lane, longest idle first.
	sessions    []*Session
	clock       time.Duration // The most slot time that a session had used at the start of a call.
	lost        int           // Workers that have left since one last joined.
	regrouped   time.Time     // When the pool last began to wait for workers to come back.
	held        map[heldKey]heldPoint
	unreachable []string // Addresses that were down when Dial returned.
	lastLoss    string
	lastFailure string // Of a likelihood that could not start, until a call is answered.
	left        int    // Workers that have ever left.
	lives       meter  // Its slots are the workers.
	strays      []stray
	turnedAway  []string // By the terms of a sum.
}

// pace holds the times that decide when something counts as slow.
type pace struct {
	slowCall time.Duration // From here on, a probe is too expensive to give to every process.
	stall    time.Duration // No point is copied sooner.
	patience time.Duration // A longer wait is explained to the user.
	lookUp   time.Duration // Between look-ups of a DNS name.
	regroup  time.Duration // Longer than a worker waits between tries to connect.
	ping     time.Duration // Between health checks, each of which may take a third longer.
	embargo  time.Duration // How long a new run's first answers may wait for all workers to agree.
}

// member is a worker in a pool.
type member struct {
	name        string
	description *pb.DescribeResponse
	local       bool
	attached    bool // It is a pool's only worker, or one of several fronts to the same sum.
	// evaluate never fails: it puts what went wrong into a fault.
	evaluate func(context.Context, *pb.EvaluateRequest) *pb.EvaluateResponse
	// tell, if set, passes a message to the worker without blocking.
	tell func(string)
	// abandon, if set, asks the worker to end a call that nobody awaits, without blocking.
	abandon func(*pb.AbandonRequest)

	ctx       context.Context
	stop      context.CancelFunc
	lanes     []*lane
	retiring  bool // It takes no more calls.
	held      []heldKey
	trial     *Session // If set, the run for which the worker is reserved, to retry a point suspected of killing workers.
	unstarted bool     // It has said why its likelihood cannot start.
	dead      bool     // It has vanished with no goodbye.

	joined             time.Time
	calls, failedCalls int
	busyTime           time.Duration
}

// New returns a pool with no workers. Close it when done.
func New() *Pool {
	return newPool(pace{
		slowCall: time.Second, stall: time.Second, patience: 5 * time.Second, lookUp: 5 * time.Second, regroup: 4 * time.Second,
		embargo: 10 * time.Second, ping: 15 * time.Second,
	})
}

func newPool(pace pace) *Pool {
	p := &Pool{pace: pace, members: map[string]*member{}, held: map[heldKey]heldPoint{}}
	p.ctx, p.stop = context.WithCancel(context.Background())
	p.probeJudged = sync.NewCond(&p.mu)
	p.tasks.Go(p.watch)
	return p
}

// Close ends all sessions and connections. When it returns, every local worker
// has been killed, with its children.
func (p *Pool) Close() {
	p.fail(ErrClosed)
	p.stop()
	p.tasks.Wait()
}

// Size is the number of workers and of their slots. Each copy of a local command
// is one worker.
func (p *Pool) Size() (workers, slots int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, m := range p.members {
		slots += len(m.lanes)
		if m.local {
			workers += len(m.lanes)
		} else {
			workers++
		}
	}
	return workers, slots
}

// Command is a program that speaks the line protocol, and how to run it.
type Command = lineproto.Command

// StartCommand starts the copies of a command and keeps them running. It fails
// at once if the program cannot be started.
func (p *Pool) StartCommand(command Command) error {
	group, err := lineproto.Start(command)
	if err != nil {
		return err
	}
	return p.AttachCommand(group)
}

// AttachCommand takes over a command that has been started. If its copies all fail in
// start-up, that becomes the error of the pool's sessions.
func (p *Pool) AttachCommand(group *lineproto.Group) error {
	m := &member{name: "worker", description: group.Describe(), local: true, evaluate: group.Evaluate}
	p.mu.Lock()
	defer p.mu.Unlock()
	if err := p.join(m, nil); err != nil {
		group.Close()
		return err
	}
	p.tasks.Go(func() {
		defer group.Close()
		select {
		case err := <-group.Broken():
			p.fail(err)
		case <-p.ctx.Done():
		}
	})
	return nil
}

// Attach adds a worker that lives in this process, or that this process reaches
// by itself.
func (p *Pool) Attach(evaluator worker.Evaluator) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.join(&member{name: "worker", description: evaluator.Describe(), local: true, attached: true, evaluate: evaluator.Evaluate}, nil)
}

func (p *Pool) fail(err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.err == nil {
		p.err = err
	}
	for len(p.sessions) > 0 {
		p.sessions[0].fail(err)
	}
}

var errDuplicate = errors.New("this worker has joined already")

// join gives each of a worker's slots a lane.
func (p *Pool) join(m *member, held []*pb.EvaluateRequest) error {
	switch {
	case p.err != nil:
		return p.err
	case m.description.Slots > worker.MaxSlots:
		return fmt.Errorf("it has %d slots, and the limit is %d", m.description.Slots, worker.MaxSlots)
	case p.lanes+int(m.description.Slots) > MaxSlots:
		return fmt.Errorf("the pool has %d slots, and the limit is %d", p.lanes, MaxSlots)
	case p.members[m.description.Instance] != nil:
		return errDuplicate
	}
	m.ctx, m.stop = context.WithCancel(p.ctx)
	p.members[m.description.Instance], m.joined = m, time.Now()
	for slot := range max(1, m.description.Slots) {
		l := &lane{pool: p, member: m, wake: make(chan struct{}, 1)}
		l.process = process{identity: m.description.Identity, instance: m.description.Instance, slot: slot}
		m.lanes = append(m.lanes, l)
		p.tasks.Go(l.run)
	}
	p.lanes += len(m.lanes)
	p.meter.advance(p.lanes)
	p.lives.advance(len(p.members))
	p.retractDeath(m)
	p.hold(m, held)
	for _, s := range p.sessions {
		s.meter.advance(s.meter.slots + len(m.lanes))
	}
	return nil
}

const connectionClosed = "the connection closed"

// explain adds to the way in which a worker has gone the cause, or where to look for it.
func (m *member) explain(how string) string {
	switch {
	case m.unstarted:
		return "its likelihood cannot start"
	case m.calls == 0:
		how += " before it had answered a call"
	case how != connectionClosed:
		return how
	}
	return how + "; look for the cause in that worker's own output, or in its job's log if it was killed"
}

// leave ends a worker's lanes, whose points then go to other workers.
func (p *Pool) leave(m *member, reason string) {
	if p.members[m.description.Instance] != m {
		return
	}
	delete(p.members, m.description.Instance)
	m.stop()
	p.forgetHeld(m)
	p.lost++
	p.left++
	p.lives.advance(len(p.members))
	p.lastLoss = fmt.Sprintf("lost %s: %s", m.name, reason)
	for _, s := range p.sessions {
		s.notify("lost", p.lastLoss)
	}
	p.probeJudged.Broadcast()
}

// wakeFor wakes one idle lane that could take a point of s. That lane wakes the
// next if it leaves any.
func (p *Pool) wakeFor(s *Session) {
	for e := p.idle.Front(); e != nil; e = e.Next() {
		if l := e.Value.(*lane); l.available() && !s.refuses(l) && !s.needsProbe(l) && !s.comparison(l.member).waits() {
			l.rouse()
			return
		}
	}
}

func (p *Pool) wakeAll() {
	for p.idle.Len() > 0 {
		p.idle.Front().Value.(*lane).rouse()
	}
	p.probeJudged.Broadcast()
}

// watch does what only the passing of time calls for.
func (p *Pool) watch() {
	ticker := time.NewTicker(tick)
	defer ticker.Stop()
	for {
		select {
		case <-p.ctx.Done():
			return
		case <-ticker.C:
		}
		p.mu.Lock()
		now := time.Now()
		for _, s := range slices.Clone(p.sessions) { // One may end on the way.
			if s.queue.waiting > 0 || s.stalled(now) {
				p.wakeFor(s)
			}
			if s.drained(now) {
				s.signal()
			}
			s.expireChecks(now)
			s.settleOrphans()
			s.reviewEmbargo(now)
			s.hintAtFlushing(now)
			s.reviewTrial(now)
		}
		p.reclaimStrays(now)
		p.probeJudged.Broadcast()
		p.mu.Unlock()
	}
}

// sleep reports false if ctx ends first.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}
