package worker

import (
	"context"
	"crypto/sha256"
	"slices"
	"sync"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/nestling/nestling/internal/auth"
	pb "github.com/nestling/nestling/proto/nestling/v1"
)

// The limits of what a worker remembers.
const (
	recentCalls  = 4 * MaxSlots
	recentValues = 1 << 20
)

// recent runs calls to their end, whatever becomes of the caller, unless they are
// abandoned. It gives a repeated request the answer of the first.
type recent struct {
	evaluator Evaluator
	ctx       context.Context // The worker's life.
	stop      context.CancelFunc
	slots     []chan struct{}
	running   sync.WaitGroup

	mu       sync.Mutex
	calls    map[digest]*call
	finished []*call // Oldest first.
	values   int
	current  []*call              // By slot, probes too.
	latest   []*call              // By slot, apart from probes.
	farewell *pb.EvaluateResponse // Set once the worker is leaving.
	told     bool                 // A caller has been given it.
	// held has the last two requests of each slot, answered or not, since a
	// service that is killed loses the answers of its last moments.
	held [][2]*pb.EvaluateRequest
}

type digest [sha256.Size]byte

type call struct {
	key      digest
	done     chan struct{}
	response *pb.EvaluateResponse
	run      string
	cancel   context.CancelFunc

	callers      []context.Context
	began, ended time.Time
	delivered    bool
}

func newRecent(evaluator Evaluator) *recent {
	r := &recent{evaluator: evaluator, calls: map[digest]*call{}}
	r.ctx, r.stop = context.WithCancel(context.Background())
	for range max(1, evaluator.Describe().Slots) {
		r.slots = append(r.slots, make(chan struct{}, 1))
	}
	r.held = make([][2]*pb.EvaluateRequest, len(r.slots))
	r.current, r.latest = make([]*call, len(r.slots)), make([]*call, len(r.slots))
	return r
}

// hold notes a request as it arrives.
func (r *recent) hold(request *pb.EvaluateRequest) {
	if request.Probe || int(request.Slot) >= len(r.slots) {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	// A held request that comes again must not push out its neighbour.
	if held := &r.held[request.Slot]; !sameWork(held[0], request) && !sameWork(held[1], request) {
		held[0], held[1] = held[1], request
	}
}

// holding gives as many of the held requests as fit in a message.
func (r *recent) holding() (requests []*pb.EvaluateRequest) {
	r.mu.Lock()
	defer r.mu.Unlock()
	room := auth.MaxMessageBytes / 2
	for _, held := range r.held {
		for _, request := range held {
			room -= proto.Size(request)
			if request != nil && room > 0 {
				requests = append(requests, request)
			}
		}
	}
	return requests
}

// keyOf covers the values, since a resumed run may give a number to another point.
func keyOf(request *pb.EvaluateRequest) digest {
	// Marshal fails only on names that are not UTF-8, and these came off the wire.
	encoded, _ := proto.Marshal(&pb.EvaluateRequest{
		RunId: request.RunId, Numbers: request.Numbers, Parameters: request.Parameters,
		Points: request.Points, DerivedCount: request.DerivedCount,
	})
	return sha256.Sum256(encoded)
}

// evaluate returns early if the caller's ctx ends. A call that has begun goes on.
func (r *recent) evaluate(ctx context.Context, request *pb.EvaluateRequest) *pb.EvaluateResponse {
	if err := CheckRequest(request, len(r.slots)); err != nil {
		return Fault(pb.Fault_KIND_REFUSED, "%v", err)
	}
	key := keyOf(request)
	c := r.find(ctx, key, request)
	if c == nil {
		slot := r.slots[request.Slot]
		select {
		case slot <- struct{}{}:
		case <-ctx.Done():
			return Stopping()
		}
		c = r.begin(ctx, key, request)
	}
	select {
	case <-c.done:
	case <-ctx.Done():
		return Stopping()
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	c.delivered = c.delivered || ctx.Err() == nil
	if r.farewell != nil && c.response.GetFault().GetKind() == pb.Fault_KIND_INTERRUPTED {
		r.told = true
		return r.farewell
	}
	return c.response
}

func (r *recent) find(ctx context.Context, key digest, request *pb.EvaluateRequest) *call {
	if request.Fresh || request.Probe {
		return nil
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	c := r.calls[key]
	if c != nil && c.ended.IsZero() {
		c.callers = append(c.callers, ctx)
	}
	return c
}

// begin starts a call in a slot that the caller has taken.
func (r *recent) begin(ctx context.Context, key digest, request *pb.EvaluateRequest) *call {
	c := &call{key: key, done: make(chan struct{}), run: request.RunId, began: time.Now()}
	r.mu.Lock()
	defer r.mu.Unlock()
	// A caller that has restarted takes an answer only after a probe.
	welcome := r.farewell == nil || request.Probe && slices.ContainsFunc(r.latest, func(c *call) bool { return r.owes(c) && !c.awaited() })
	if !welcome || ctx.Err() != nil || r.ctx.Err() != nil {
		c.response = Stopping()
		close(c.done)
		<-r.slots[request.Slot]
		return c
	}
	if !request.Probe {
		r.calls[key], r.latest[request.Slot] = c, c
	}
	life, cancel := context.WithCancel(r.ctx)
	c.cancel, c.callers, r.current[request.Slot] = cancel, []context.Context{ctx}, c
	r.running.Go(func() {
		defer cancel()
		c.response = r.evaluator.Evaluate(life, request)
		r.remember(c)
		<-r.slots[request.Slot]
		close(c.done)
	})
	return c
}

// remember keeps only calls that worked, since trying a failure again has to be a
// real try.
func (r *recent) remember(c *call) {
	r.mu.Lock()
	defer r.mu.Unlock()
	c.ended, c.callers = time.Now(), nil
	if c.response.Fault != nil || len(c.response.Errors) > 0 {
		r.forget(c)
		return
	}
	r.finished = append(r.finished, c)
	r.values += c.size()
	for len(r.finished) > recentCalls || r.values > recentValues {
		oldest := r.finished[0]
		r.finished[0], r.finished = nil, r.finished[1:]
		r.values -= oldest.size()
		r.forget(oldest)
	}
}

func (r *recent) forget(c *call) {
	if r.calls[c.key] == c {
		delete(r.calls, c.key)
	}
}

func (c *call) size() int {
	return len(c.response.LogLikes) + len(c.response.Derived) + len(c.response.Gradients)
}

func (c *call) awaited() bool {
	return slices.ContainsFunc(c.callers, func(caller context.Context) bool { return caller.Err() == nil })
}

// abandon spares a call that has a caller, since a worker that listens may have several.
func (r *recent) abandon(request *pb.AbandonRequest) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if int(request.Slot) >= len(r.slots) {
		return
	}
	if c := r.current[request.Slot]; c != nil && c.run == request.RunId && c.ended.IsZero() && !c.awaited() {
		r.forget(c)
		c.cancel()
	}
}
