package worker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/nestling/nestling/internal/auth"
	pb "github.com/nestling/nestling/proto/nestling/v1"
)

// DefaultWait is how long a worker tries to reach a service for the first time.
const DefaultWait = 10 * time.Second

const (
	shortestRedial = 100 * time.Millisecond
	longestRedial  = 3 * time.Second
	// A reason may differ at each try, as when it has a port number.
	logInterval = 10 * time.Second
)

// Membership says which pool a worker dials in to.
type Membership struct {
	Server, Pool string
	Options      auth.Options
	// Wait limits the tries to join for the first time, so that a wrong address
	// is an error. Zero means DefaultWait. Later tries never end.
	Wait time.Duration
	// Log is told of joining, of lost connections and of the service's notices.
	Log       func(string)
	Departure Departure
	// Health, if set, is the address at which a check passes while the worker is in its pool.
	Health string
}

// Join works for a pool until ctx ends, and then departs. It connects again whenever
// it is cut off.
func Join(ctx context.Context, membership Membership, evaluator Evaluator) error {
	m := &member{Membership: membership, work: newRecent(evaluator)}
	if m.Health != "" {
		stop, err := auth.ServeHealth(m.Health, m.inPool.Load)
		if err != nil {
			return err
		}
		defer stop()
	}
	ended := make(chan error, 1)
	go func() {
		defer m.work.stop()
		ended <- m.stay(m.work.ctx)
	}()
	failure := m.work.workUntil(ctx, m.Departure)
	return cmp.Or(failure, <-ended)
}

func (m *member) stay(ctx context.Context) error {
	if m.Wait == 0 {
		m.Wait = DefaultWait
	}
	m.giveUp = time.Now().Add(m.Wait)
	logged, loggedAt := "", time.Time{} // The last reason given for not being in the pool.
	for pause := shortestRedial; ; pause = min(2*pause, longestRedial) {
		joined, err := m.attend(ctx)
		reason := Printable(auth.Explain(err))
		switch {
		case ctx.Err() != nil:
			return nil
		case joined:
			pause, logged = shortestRedial, reason
			m.Log(fmt.Sprintf("lost %s (%s); calls under way go on, and the worker will connect again", m.Server, reason))
		case hopeless(err) || !m.giveUp.IsZero() && time.Until(m.giveUp) < pause:
			return fmt.Errorf("cannot join pool %q at %s: %s", m.Pool, m.Server, reason)
		case logged == "":
			logged = reason
			m.Log(fmt.Sprintf("waiting up to %v for %s: %s", m.Wait, m.Server, reason))
		case reason != logged && time.Since(loggedAt) > logInterval:
			logged, loggedAt = reason, time.Now()
			m.Log(fmt.Sprintf("still cannot join %s: %s", m.Server, reason))
		}
		select {
		case <-time.After(pause/2 + rand.N(pause/2)): // Spreads a crowd of workers after a restart.
		case <-ctx.Done():
			return nil
		}
	}
}

// hopeless reports an error that trying again will not cure.
func hopeless(err error) bool {
	_, fromCall := status.FromError(err)
	return !fromCall || slices.Contains([]codes.Code{
		codes.Unauthenticated, codes.PermissionDenied, codes.InvalidArgument, codes.NotFound, codes.Unimplemented,
	}, status.Code(err))
}

type member struct {
	Membership
	work   *recent
	giveUp time.Time // Zero once the worker has joined.
	inPool atomic.Bool
}

// attend works on one stream until it breaks.
func (m *member) attend(ctx context.Context) (joined bool, err error) {
	conn, err := m.Options.Dial(m.Server)
	if err != nil {
		return false, err
	}
	defer conn.Close()
	var answering sync.RWMutex // Read-locked by each task.
	defer answering.Unlock()
	defer answering.Lock()
	link, hangUp := context.WithCancel(context.WithoutCancel(ctx))
	defer hangUp()
	greeted := context.AfterFunc(ctx, hangUp)
	stream, err := m.greet(link, hangUp, pb.NewWorkersClient(conn))
	greeted()
	if err != nil {
		return false, err
	}
	m.giveUp = time.Time{}
	m.inPool.Store(true)
	defer m.inPool.Store(false)
	m.Log(fmt.Sprintf("joined pool %q at %s", m.Pool, m.Server))

	var sending sync.Mutex
	closed := false
	// The service ends the stream once it has read all of the answers.
	defer context.AfterFunc(ctx, func() {
		time.AfterFunc(goodbyeTime, hangUp)
		answering.Lock()
		defer answering.Unlock()
		closed = true
		_ = stream.CloseSend() // It never fails.
	})()
	tasks := map[uint32]task{} // The latest of each slot.
	for {
		message, err := stream.Recv()
		if err != nil {
			return true, err
		}
		if message.Notice != "" {
			m.Log(Printable(message.Notice))
		}
		if abandon := message.Abandon; abandon != nil {
			if t, ok := tasks[abandon.Slot]; ok && t.run == abandon.RunId {
				t.cancel()
			}
			m.work.abandon(abandon)
		}
		request := message.Task
		if request == nil {
			continue
		}
		m.work.hold(request)
		wanted, cancel := context.WithCancel(link)
		tasks[request.Slot] = task{request.RunId, cancel}
		answering.RLock()
		go func() {
			defer answering.RUnlock()
			defer cancel()
			answer := &pb.WorkerAnswer{TaskId: message.TaskId, Response: m.work.evaluate(wanted, request)}
			sending.Lock()
			defer sending.Unlock()
			if wanted.Err() == nil && !closed {
				_ = stream.Send(&pb.JoinRequest{Message: &pb.JoinRequest_Answer{Answer: answer}}) // Recv gets the error too.
			}
		}()
	}
}

type task struct {
	run    string
	cancel context.CancelFunc
}

func sameWork(a, b *pb.EvaluateRequest) bool {
	return a.GetRunId() == b.RunId && slices.Equal(a.GetNumbers(), b.Numbers) && slices.Equal(a.GetPoints(), b.Points)
}

// greet opens a stream and waits for the service's welcome.
func (m *member) greet(ctx context.Context, hangUp func(), client pb.WorkersClient) (pb.Workers_JoinClient, error) {
	patience := time.Minute
	if !m.giveUp.IsZero() {
		patience = max(time.Until(m.giveUp), time.Second)
	}
	timer := time.AfterFunc(patience, hangUp)
	defer timer.Stop()

	host, _ := os.Hostname() // The name is optional.
	hello := &pb.WorkerHello{Pool: m.Pool, Description: m.work.evaluator.Describe(), Name: Printable(host)}
	hello.Held = m.work.holding()
	stream, err := client.Join(ctx)
	if err == nil {
		// If the service has refused the stream, Send gives EOF and Recv the reason.
		if err = stream.Send(&pb.JoinRequest{Message: &pb.JoinRequest_Hello{Hello: hello}}); err == nil || errors.Is(err, io.EOF) {
			_, err = stream.Recv()
		}
	}
	if err != nil && ctx.Err() != nil {
		return nil, status.Error(codes.DeadlineExceeded, err.Error())
	}
	return stream, err
}
