package pool

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/peer"
	"google.golang.org/grpc/status"

	pb "github.com/nestling/nestling/proto/nestling/v1"
	"github.com/nestling/nestling/worker"
)

// NewWorkersServer returns the service that workers dial in to. find gives the
// pool that a worker asks for by name; its error goes to the worker, as
// InvalidArgument unless it is a gRPC status.
func NewWorkersServer(find func(name string) (*Pool, error)) pb.WorkersServer {
	return NewWorkersServerFor(func(_ context.Context, name string) (*Pool, func(), error) {
		p, err := find(name)
		return p, func() {}, err
	})
}

// FindFunc gives the pool for the caller in ctx, and what to do once it has left.
type FindFunc func(ctx context.Context, name string) (p *Pool, release func(), err error)

// NewWorkersServerFor is like NewWorkersServer, for pools that depend on who asks.
func NewWorkersServerFor(find FindFunc) pb.WorkersServer { return &workersServer{find: find} }

type workersServer struct {
	pb.UnimplementedWorkersServer
	find FindFunc
}

func (w *workersServer) Join(stream pb.Workers_JoinServer) error {
	first, err := stream.Recv()
	if err != nil {
		return err
	}
	hello := first.GetHello()
	if hello == nil {
		return status.Error(codes.InvalidArgument, "the first message has to be a hello")
	}
	p, release, err := w.find(stream.Context(), hello.Pool)
	if err != nil {
		if _, isStatus := status.FromError(err); !isStatus {
			err = status.Error(codes.InvalidArgument, err.Error())
		}
		return err
	}
	defer release()
	g := &guest{stream: stream, calls: map[uint64]chan *pb.EvaluateResponse{}, pending: make(chan struct{}, 1)}
	m := &member{name: guestName(stream.Context(), hello), description: hello.Description, evaluate: g.evaluate, tell: g.tell, abandon: g.abandon}
	if m.description == nil {
		m.description = &pb.DescribeResponse{}
	}
	if m.description.Instance == "" {
		m.description.Instance = rand.Text()
	}
	g.enforcesTimeout = m.description.EnforcesTimeout
	g.post(&pb.JoinResponse{})

	p.mu.Lock()
	if old := p.members[m.description.Instance]; old != nil {
		p.leave(old, "it connected again") // Keepalive had yet to notice.
	}
	err = p.join(m, hello.Held)
	closed := p.err != nil
	p.mu.Unlock()
	if closed {
		return status.Error(codes.Unavailable, "the pool is closed")
	}
	if err != nil {
		return status.Errorf(codes.InvalidArgument, "the worker cannot join: %v", err)
	}

	// Both end with the stream, which ends when this handler returns.
	ended := make(chan error, 2)
	go func() { ended <- g.receive() }()
	go func() { ended <- g.send() }()
	select {
	case err = <-ended:
	case <-m.ctx.Done():
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if errors.Is(err, errGoodbye) {
		p.leave(m, m.explain("it has stopped"))
	}
	p.recordDeath(m)
	p.leave(m, m.explain(connectionClosed))
	return status.Error(codes.Unavailable, "the worker has left the pool")
}

var errGoodbye = errors.New("the worker has closed its side of the stream")

func guestName(ctx context.Context, hello *pb.WorkerHello) string {
	name := "the worker"
	if words := strings.Fields(worker.Printable(hello.Name)); len(words) > 0 {
		name = fmt.Sprintf("worker %.64s", words[0])
	}
	if from, ok := peer.FromContext(ctx); ok {
		name += " at " + from.Addr.String()
	}
	return name
}

// guest carries the calls of a worker that has dialled in over its one stream.
type guest struct {
	stream          pb.Workers_JoinServer
	enforcesTimeout bool
	pending         chan struct{} // The outbox is not empty.

	mu      sync.Mutex
	lastID  uint64
	calls   map[uint64]chan *pb.EvaluateResponse
	outbox  []*pb.JoinResponse
	arrived []uint64 // To acknowledge with the next task.
}

func (g *guest) evaluate(ctx context.Context, request *pb.EvaluateRequest) *pb.EvaluateResponse {
	ctx, cancel := withDeadline(ctx, request, g.enforcesTimeout)
	defer cancel()
	answer := make(chan *pb.EvaluateResponse, 1)
	g.mu.Lock()
	g.lastID++
	message := &pb.JoinResponse{TaskId: g.lastID, Task: request, Acknowledged: g.arrived}
	g.calls[message.TaskId], g.arrived = answer, nil
	g.mu.Unlock()
	g.post(message)
	select {
	case response := <-answer:
		return response
	case <-ctx.Done():
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	delete(g.calls, message.TaskId)
	if len(answer) > 0 { // It came just before the end.
		return <-answer
	}
	if pastDeadline(ctx) {
		return worker.TimedOut(request)
	}
	return worker.Fault(pb.Fault_KIND_INTERRUPTED, "")
}

func (g *guest) tell(notice string) { g.post(&pb.JoinResponse{Notice: notice}) }

func (g *guest) abandon(call *pb.AbandonRequest) { g.post(&pb.JoinResponse{Abandon: call}) }

// post never blocks, so a worker that has stopped reading holds up nobody else.
func (g *guest) post(message *pb.JoinResponse) {
	g.mu.Lock()
	g.outbox = append(g.outbox, message)
	g.mu.Unlock()
	select {
	case g.pending <- struct{}{}:
	default:
	}
}

func (g *guest) send() error {
	for {
		select {
		case <-g.pending:
		case <-g.stream.Context().Done():
			return g.stream.Context().Err()
		}
		g.mu.Lock()
		messages := g.outbox
		g.outbox = nil
		g.mu.Unlock()
		for _, message := range messages {
			if err := g.stream.Send(message); err != nil {
				return err
			}
		}
	}
}

// receive ignores answers that nobody waits for, such as duplicates.
func (g *guest) receive() error {
	for {
		message, err := g.stream.Recv()
		if errors.Is(err, io.EOF) {
			return errGoodbye
		} else if err != nil {
			return err
		}
		answer := message.GetAnswer()
		g.mu.Lock()
		if call := g.calls[answer.GetTaskId()]; call != nil && answer.Response != nil {
			call <- answer.Response
			delete(g.calls, answer.TaskId)
			g.arrived = append(g.arrived, answer.TaskId)
		}
		g.mu.Unlock()
	}
}
