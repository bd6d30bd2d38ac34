package pool

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"math"
	"net"
	"slices"
	"strings"
	"sync"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/connectivity"
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/status"

	"github.com/nestling/nestling/internal/auth"
	pb "github.com/nestling/nestling/proto/nestling/v1"
	"github.com/nestling/nestling/worker"
)

const (
	connectTimeout = 5 * time.Second
	redialPause    = 250 * time.Millisecond
	// deadlineGrace covers the journey to a worker that keeps no time itself.
	deadlineGrace = 500 * time.Millisecond
)

// Dial adds the Likelihood servers at the given HOST:PORT addresses. A DNS name
// stands for all its addresses, and is looked up again as long as the pool lives.
// Dial fails within seconds if it reaches none. Otherwise it keeps trying those
// that are down, and sessions get a notice of them.
func (p *Pool) Dial(ctx context.Context, addresses []string, options auth.Options) error {
	return p.dial(ctx, addresses, options, net.DefaultResolver.LookupHost)
}

type lookUpFunc func(ctx context.Context, host string) ([]string, error)

func (p *Pool) dial(ctx context.Context, addresses []string, options auth.Options, lookUp lookUpFunc) error {
	if len(addresses) == 0 {
		return errors.New("pool: no address to dial")
	}
	life, stop := context.WithCancel(p.ctx)
	problems := make([]string, len(addresses))
	var tried sync.WaitGroup
	for i, name := range addresses {
		t := &target{pool: p, name: name, options: options, lookUp: lookUp, links: map[string]bool{}}
		tried.Add(1)
		p.tasks.Go(func() {
			if err := t.refresh(life); err != nil {
				problems[i] = fmt.Sprintf("cannot reach the worker at %s: %s", name, worker.Printable(auth.Explain(err)))
			}
			tried.Done()
			for sleep(life, p.pace.lookUp) {
				_ = t.refresh(life) // Known addresses stay in use while DNS is down.
			}
		})
	}
	release := context.AfterFunc(ctx, stop)
	tried.Wait()
	if !release() {
		return ctx.Err()
	}
	problems = slices.DeleteFunc(problems, func(problem string) bool { return problem == "" })
	if len(problems) == len(addresses) {
		stop()
		return errors.New(strings.Join(problems[:min(len(problems), 5)], "\n"))
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.unreachable = append(p.unreachable, problems...)
	for _, s := range p.sessions {
		for _, problem := range problems {
			s.notify("unreachable", problem)
		}
	}
	return nil
}

// target is one address as the user gave it.
type target struct {
	pool    *Pool
	name    string
	options auth.Options
	lookUp  lookUpFunc

	mu    sync.Mutex
	links map[string]bool // The addresses in use; false for those that DNS no longer lists.
}

// refresh looks the name up and tries its new addresses. It fails if none of
// them answers.
func (t *target) refresh(ctx context.Context) error {
	host, port, err := net.SplitHostPort(t.name)
	if err != nil {
		return errors.New("an address has the form HOST:PORT")
	}
	hosts := []string{host}
	if host != "" {
		limited, cancel := context.WithTimeout(ctx, connectTimeout)
		defer cancel()
		if hosts, err = t.lookUp(limited, host); err != nil {
			return err
		}
	}
	results, started := make(chan error, len(hosts)), 0
	t.mu.Lock()
	for address := range t.links {
		t.links[address] = false
	}
	for _, ip := range hosts {
		address := net.JoinHostPort(ip, port)
		if _, known := t.links[address]; !known {
			started++
			t.pool.tasks.Go(func() { t.link(ctx, address, results) })
		}
		t.links[address] = true
	}
	t.mu.Unlock()
	reached := false
	for range started {
		// Of several errors, a refused connection is the one that says least.
		if result := <-results; result == nil {
			reached = true
		} else if err == nil || status.Code(result) != codes.Unavailable {
			err = result
		}
	}
	if reached {
		return nil
	}
	return err
}

// link keeps one address in the pool, and sends first the outcome of its first
// try. A replica that leaves DNS is used for as long as it answers.
func (t *target) link(ctx context.Context, address string, first chan<- error) {
	for pause := redialPause; ; pause = min(2*pause, connectTimeout/2) {
		stay, err := t.connect(ctx, address)
		if first != nil {
			if errors.Is(err, errDuplicate) {
				err = nil
			}
			first <- err
			first = nil
		}
		if stay != nil {
			stay()
			pause = redialPause
		}
		t.mu.Lock()
		listed := t.links[address]
		if !listed {
			delete(t.links, address)
		}
		t.mu.Unlock()
		if !listed || !sleep(ctx, pause) {
			return
		}
	}
}

// connect joins the worker at an address, and returns a function that waits until
// it has left. It leaves with its connection, because whatever answers at the
// address next may be another program.
func (t *target) connect(ctx context.Context, address string) (stay func(), err error) {
	conn, err := t.options.DialWorker(address, t.name)
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			conn.Close()
		}
	}()
	client := pb.NewLikelihoodClient(conn)
	limited, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	description, err := client.Describe(limited, &pb.DescribeRequest{})
	if status.Code(err) == codes.Unimplemented {
		return nil, errors.New("it is a gRPC server, but not a likelihood worker")
	}
	if err != nil {
		return nil, err
	}
	// gRPC lets calls through a moment before it reports the connection ready, which would pass for its end.
	conn.WaitForStateChange(limited, connectivity.Connecting)
	if description.Instance == "" {
		description.Instance = rand.Text()
	}
	m := &member{name: "the worker at " + address, description: description}
	m.evaluate = func(ctx context.Context, request *pb.EvaluateRequest) *pb.EvaluateResponse {
		return evaluateRemote(ctx, conn, request, description.EnforcesTimeout)
	}
	p := t.pool
	m.abandon = func(call *pb.AbandonRequest) {
		p.tasks.Go(func() { _, _ = client.Abandon(m.ctx, call) }) // Most servers lack it, and heed the cancelling.
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if err := p.join(m, description.Held); err != nil {
		return nil, err
	}
	if description.AnswersHealthChecks && p.pace.ping > 0 {
		p.tasks.Go(func() { p.ping(m, conn) })
	}
	return func() {
		// A server that is stopping gracefully still finishes the calls that it has.
		if conn.WaitForStateChange(ctx, connectivity.Ready) {
			p.retire(ctx, m)
		}
		p.mu.Lock()
		p.leave(m, m.explain(connectionClosed))
		p.mu.Unlock()
		conn.Close()
	}, nil
}

// ping finds a worker that is frozen on a live host. gRPC's own pings would take minutes,
// since a stock server allows so few.
func (p *Pool) ping(m *member, conn *grpc.ClientConn) {
	for sleep(m.ctx, p.pace.ping) {
		ctx, cancel := context.WithTimeout(m.ctx, p.pace.ping*4/3)
		_, err := grpc_health_v1.NewHealthClient(conn).Check(ctx, &grpc_health_v1.HealthCheckRequest{})
		cancel()
		if status.Code(err) == codes.DeadlineExceeded {
			p.mu.Lock()
			p.recordDeath(m)
			p.leave(m, "it has stopped answering")
			p.mu.Unlock()
			conn.Close()
		}
	}
}

// retire waits until a worker has no call under way.
func (p *Pool) retire(ctx context.Context, m *member) {
	p.mu.Lock()
	defer p.mu.Unlock()
	m.retiring = true
	for ctx.Err() == nil && slices.ContainsFunc(m.lanes, func(l *lane) bool { return !l.began.IsZero() }) {
		p.mu.Unlock()
		sleep(ctx, tick)
		p.mu.Lock()
	}
}

func evaluateRemote(ctx context.Context, conn *grpc.ClientConn, request *pb.EvaluateRequest, enforcesTimeout bool) *pb.EvaluateResponse {
	ctx, cancel := withDeadline(ctx, request, enforcesTimeout)
	defer cancel()
	response, err := pb.NewLikelihoodClient(conn).Evaluate(ctx, request)
	if err != nil && pastDeadline(ctx) {
		return worker.TimedOut(request)
	}
	switch status.Code(err) {
	case codes.OK:
		return response
	case codes.Unavailable, codes.Canceled, codes.DeadlineExceeded, codes.ResourceExhausted, codes.Aborted:
		// A call fails a moment before its connection is known to have.
		moment, cancel := context.WithTimeout(ctx, tick)
		defer cancel()
		if conn.WaitForStateChange(moment, connectivity.Ready) {
			return lostConnection
		}
		return worker.Fault(pb.Fault_KIND_INTERRUPTED, "%s", auth.Explain(err))
	case codes.Unauthenticated, codes.PermissionDenied, codes.Unimplemented:
		return worker.Fault(pb.Fault_KIND_REFUSED, "%s", auth.Explain(err))
	}
	// An exception that escapes a handler ends up here.
	return worker.Fault(pb.Fault_KIND_CRASHED, "%s", status.Convert(err).Message())
}

// lostConnection has no message, since the worker's leaving is announced.
var lostConnection = worker.Fault(pb.Fault_KIND_INTERRUPTED, "")

// withDeadline keeps the time for a worker that does not.
func withDeadline(ctx context.Context, request *pb.EvaluateRequest, enforcesTimeout bool) (context.Context, context.CancelFunc) {
	seconds := request.TimeoutSeconds * float64(len(request.Numbers))
	if enforcesTimeout || seconds == 0 || seconds > math.MaxInt32 {
		return ctx, func() {}
	}
	return context.WithTimeout(ctx, time.Duration(seconds*float64(time.Second))+deadlineGrace)
}

// pastDeadline allows for a server that gives up a moment before the caller.
func pastDeadline(ctx context.Context) bool {
	deadline, ok := ctx.Deadline()
	return ok && time.Until(deadline) < tick
}
