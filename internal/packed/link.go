package packed

import (
	"bufio"
	"context"
	"crypto/rand"
	"io"
	"sync"

	"github.com/nestling/nestling/internal/worker"
	pb "github.com/nestling/nestling/proto/nestling/v1"
)

// Link is a worker.Evaluator whose slots share one connection, to a program that
// spreads the batches itself. Answers may come in any order.
type Link struct {
	instance string
	answers  []chan *Answer // By slot.
	closed   chan struct{}

	writing sync.Mutex
	conn    io.Writer
}

// NewLink reads answers from conn until it ends or is closed.
func NewLink(conn io.ReadWriter, slots int) *Link {
	l := &Link{instance: rand.Text(), conn: conn, closed: make(chan struct{})}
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

// Describe says that the link keeps its own time, because a slot whose call was
// given up would pair the late answer with its next batch.
func (l *Link) Describe() *pb.DescribeResponse {
	return &pb.DescribeResponse{Slots: uint32(len(l.answers)), Instance: l.instance, EnforcesTimeout: true}
}

// Evaluate implements worker.Evaluator.
func (l *Link) Evaluate(ctx context.Context, request *pb.EvaluateRequest) *pb.EvaluateResponse {
	// The other end may be busy, and the write must not outlast ctx.
	go func() {
		frame := AppendRequest(nil, request)
		l.writing.Lock()
		defer l.writing.Unlock()
		_, _ = l.conn.Write(frame) // The reader sees a broken connection too.
	}()
	select {
	case answer := <-l.answers[request.Slot]:
		return answer.Response(request)
	case <-l.closed:
		return worker.Fault(pb.Fault_KIND_INTERRUPTED, "")
	case <-ctx.Done():
		return worker.Stopping()
	}
}
