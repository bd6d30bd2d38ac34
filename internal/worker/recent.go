package worker

import (
	"context"
	"crypto/sha256"
	"sync"

	"google.golang.org/protobuf/proto"

	"github.com/nestling/nestling/internal/auth"
	pb "github.com/nestling/nestling/proto/nestling/v1"
)

// The limits of what a worker remembers.
const (
	recentCalls  = 4 * MaxSlots
	recentValues = 1 << 20
)

// recent runs calls to their end, whatever becomes of the caller, and gives a
// repeated request the answer of the first.
type recent struct {
	evaluator Evaluator
	ctx       context.Context // The worker's life.
	slots     []chan struct{}
	running   sync.WaitGroup

	mu       sync.Mutex
	calls    map[digest]*call
	finished []*call // Oldest first.
	values   int
	closed   bool
	// held has the last two requests of each slot, answered or not, since a
	// service that is killed loses the answers of its last moments.
	held [][2]*pb.EvaluateRequest
}

type digest [sha256.Size]byte

type call struct {
	key      digest
	done     chan struct{}
	response *pb.EvaluateResponse
}

func newRecent(ctx context.Context, evaluator Evaluator) *recent {
	r := &recent{evaluator: evaluator, ctx: ctx, calls: map[digest]*call{}}
	for range max(1, evaluator.Describe().Slots) {
		r.slots = append(r.slots, make(chan struct{}, 1))
	}
	r.held = make([][2]*pb.EvaluateRequest, len(r.slots))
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
			if room -= proto.Size(request); request != nil && room > 0 {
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
	c := r.find(key, request)
	if c == nil {
		slot := r.slots[request.Slot]
		select {
		case slot <- struct{}{}:
		case <-ctx.Done():
			return Stopping()
		}
		c = r.begin(key, request)
	}
	select {
	case <-c.done:
		return c.response
	case <-ctx.Done():
		return Stopping()
	}
}

func (r *recent) find(key digest, request *pb.EvaluateRequest) *call {
	if request.Fresh || request.Probe {
		return nil
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.calls[key]
}

// begin starts a call in a slot that the caller has taken.
func (r *recent) begin(key digest, request *pb.EvaluateRequest) *call {
	c := &call{key: key, done: make(chan struct{})}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.closed {
		c.response = Stopping()
		close(c.done)
		<-r.slots[request.Slot]
		return c
	}
	if !request.Probe {
		r.calls[key] = c
	}
	r.running.Go(func() {
		c.response = r.evaluator.Evaluate(r.ctx, request)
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

// wait returns when every call has ended. The worker's context has to end first.
func (r *recent) wait() {
	r.mu.Lock()
	r.closed = true
	r.mu.Unlock()
	r.running.Wait()
}
