package packed

import (
	"bufio"
	"context"
	"crypto/rand"
	"io"
	"sync"

	pb "github.com/nestling/nestling/proto/nestling/v1"
	"github.com/nestling/nestling/worker"
)

// Link is a worker.Evaluator whose slots share one connection, to a program that
// spreads the batches itself. Answers may come in any order.
type Link struct {
	instance string
	answers  []chan *Answer // By slot.
	late     []bool         // By slot: a call was given up, and its answer is yet to come.
	closed   chan struct{}

	writing sync.Mutex
	conn    io.Writer
}

// NewLink reads answers from conn until it ends or is closed.
func NewLink(conn io.ReadWriter, slots int) *Link {
	l := &Link{instance: rand.Text(), conn: conn, late: make([]bool, slots), closed: make(chan struct{})}
	for range slots {
		l.answers = append(l.answers, make(chan *Answer, 1))
	}
	go l.receive(conn)
	return l
}

func (l *Link) receive(conn io.Reader) {
	defer close(l.closed)
	frames := bufio.NewScanner(conn)
	frames.Buffer(make([]byte, 64<<10), MaxFrameBytes)
	frames.Split(Split)
	for frames.Scan() {
		answer, err := ParseAnswer(frames.Bytes())
		if err != nil || int(answer.header.Slot) >= len(l.answers) {
			return
		}
		l.answers[answer.header.Slot] <- answer
	}
}

// Describe says that the link keeps its own time, because it cannot end a call.
func (l *Link) Describe() *pb.DescribeResponse {
	return &pb.DescribeResponse{Slots: uint32(len(l.answers)), Instance: l.instance, EnforcesTimeout: true}
}

// Evaluate implements worker.Evaluator.
func (l *Link) Evaluate(ctx context.Context, request *pb.EvaluateRequest) *pb.EvaluateResponse {
	if l.late[request.Slot] {
		if _, fault := l.await(ctx, request.Slot); fault != nil {
			return fault
		}
	}
	// The other end may be busy, and the write must not outlast ctx.
	go func() {
		frame := AppendRequest(nil, request)
		l.writing.Lock()
		defer l.writing.Unlock()
		_, _ = l.conn.Write(frame) // The reader sees a broken connection too.
	}()
	answer, fault := l.await(ctx, request.Slot)
	if fault != nil {
		return fault
	}
	return answer.Response(request)
}

func (l *Link) await(ctx context.Context, slot uint32) (answer *Answer, fault *pb.EvaluateResponse) {
	select {
	case answer := <-l.answers[slot]:
		l.late[slot] = false
		return answer, nil
	case <-l.closed:
		return nil, worker.Fault(pb.Fault_KIND_INTERRUPTED, "")
	case <-ctx.Done():
		l.late[slot] = true
		return nil, worker.Stopping()
	}
}
