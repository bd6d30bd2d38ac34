package pool

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nestling/nestling/internal/auth"
	pb "github.com/nestling/nestling/proto/nestling/v1"
	"github.com/nestling/nestling/worker"
	"github.com/nestling/nestling/worker/lineproto"
)

// anyPort is on an address of its own where there is one, so that no other program
// takes a port while a test's server is down.
var anyPort = func() string {
	own := fmt.Sprintf("127.1.%d.%d:0", os.Getpid()>>7&255, os.Getpid()&127+1)
	listener, err := net.Listen("tcp", own)
	if err != nil {
		return "127.0.0.1:0"
	}
	listener.Close()
	return own
}()

// background runs serve until the returned function is called or the test ends.
func background(t testing.TB, serve func(context.Context) error) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan error, 1)
	go func() { done <- serve(ctx) }()
	stop = sync.OnceFunc(func() {
		cancel()
		if err := <-done; err != nil {
			t.Error(err)
		}
	})
	t.Cleanup(stop)
	return stop
}

func group(t testing.TB, copies int, behaviour string) *lineproto.Group {
	g, err := lineproto.Start(program(copies, behaviour))
	must(t, err)
	t.Cleanup(g.Close)
	return g
}

func listen(t testing.TB, address string, evaluator worker.Evaluator) (bound string, stop func()) {
	server, err := auth.Options{}.ListenService(address)
	must(t, err)
	return server.Addr(), background(t, func(ctx context.Context) error { return worker.Serve(ctx, server, evaluator, worker.Departure{}) })
}

func service(t *testing.T, address string, p *Pool) (bound string, stop func()) {
	server, err := auth.Options{}.ListenService(address)
	must(t, err)
	pb.RegisterWorkersServer(server, NewWorkersServer(func(name string) (*Pool, error) {
		if name != "main" {
			return nil, errors.New("no such pool")
		}
		return p, nil
	}))
	return server.Addr(), background(t, server.Run)
}

func dialIn(t *testing.T, address string, evaluator worker.Evaluator) (log func() string) {
	var mu sync.Mutex
	var lines string
	membership := worker.Membership{Server: address, Pool: "main", Wait: testLimit, Log: func(line string) {
		mu.Lock()
		defer mu.Unlock()
		lines += line + "\n"
	}}
	background(t, func(ctx context.Context) error { return worker.Join(ctx, membership, evaluator) })
	return func() string {
		mu.Lock()
		defer mu.Unlock()
		return lines
	}
}

func waitForWorkers(t *testing.T, p *Pool, count int) {
	t.Helper()
	eventually(t, "workers to join or leave", func() bool {
		workers, _ := p.Size()
		return workers == count
	})
}

// gated holds up the call of point 1 until it is opened, and counts those calls.
type gated struct {
	worker.Evaluator
	calls *atomic.Int64
	open  chan struct{}
}

func (g gated) Evaluate(ctx context.Context, request *pb.EvaluateRequest) *pb.EvaluateResponse {
	if request.Numbers[0] == 1 {
		g.calls.Add(1)
		select {
		case <-g.open:
		case <-ctx.Done():
			return worker.Stopping()
		}
	}
	return g.Evaluator.Evaluate(ctx, request)
}

func TestAllThreeKindsShareARun(t *testing.T) {
	p := testPool(t, calm)
	const behaviour = "at=300&do=crash&sleep=0.0005"
	must(t, p.StartCommand(program(1, behaviour)))
	address, _ := listen(t, anyPort, group(t, 2, behaviour+"&params=y+x"))
	must(t, p.Dial(t.Context(), []string{address}, auth.Options{}))
	address, _ = service(t, anyPort, p)
	dialIn(t, address, group(t, 2, behaviour))
	waitForWorkers(t, p, 3)
	d := open(t, p, Run{})
	d.compute(1000, 300)
	d.wantFailure(300, "ZeroDivisionError")
	if stats := d.Stats(); stats.Workers != 3 || stats.Slots != 5 {
		t.Errorf("stats = %+v, want 3 workers with 5 slots", stats)
	}
}

func TestUnreachableAddress(t *testing.T) {
	live, _ := listen(t, anyPort, group(t, 1, ""))
	dead, stop := listen(t, anyPort, group(t, 1, ""))
	stop()
	p := testPool(t, calm)
	wantError(t, p.Dial(t.Context(), []string{dead}, auth.Options{}), dead, "connection refused")
	wantError(t, p.Dial(t.Context(), []string{"7000"}, auth.Options{}), "HOST:PORT")
	must(t, p.Dial(t.Context(), []string{dead, live, live}, auth.Options{}))
	d := open(t, p, Run{})
	d.compute(10)
	wantText(t, d.notices, "cannot reach the worker at "+dead)
	listen(t, dead, group(t, 1, ""))
	waitForWorkers(t, p, 2)
}

func TestLostConnectionsNeverCount(t *testing.T) {
	p := testPool(t, calm)
	slow := gated{group(t, 1, ""), new(atomic.Int64), make(chan struct{})}
	address, stop := listen(t, anyPort, slow)
	must(t, p.Dial(t.Context(), []string{address}, auth.Options{}))
	d := open(t, p, Run{})
	d.compute(1)
	d.submit(1)
	for round := range int64(mostStrikes + 1) {
		eventually(t, "the call", func() bool { return slow.calls.Load() > round })
		stop()
		eventually(t, "the loss", func() bool { return strings.Contains(d.Stats().Waiting, "lost the worker at "+address) })
		wantText(t, d.Stats().Waiting, "that worker's own output")
		slow.Evaluator = group(t, 1, "")
		_, stop = listen(t, address, slow)
	}
	close(slow.open)
	d.compute(0)
}

func TestNameIsLookedUpAgain(t *testing.T) {
	first, stop := listen(t, "127.0.0.1:0", group(t, 1, ""))
	_, port, _ := net.SplitHostPort(first)
	server, err := auth.Options{}.ListenService("127.0.0.2:" + port)
	if err != nil {
		t.Skip("no second loopback address: ", err)
	}
	second := group(t, 1, "")
	background(t, func(ctx context.Context) error { return worker.Serve(ctx, server, second, worker.Departure{}) })
	var hosts atomic.Value
	hosts.Store([]string{"127.0.0.1"})
	p := testPool(t, calm)
	must(t, p.dial(t.Context(), []string{"replicas.test:" + port}, auth.Options{}, func(context.Context, string) ([]string, error) {
		return hosts.Load().([]string), nil
	}))
	d := open(t, p, Run{})
	d.compute(10)
	hosts.Store([]string{"127.0.0.2"})
	waitForWorkers(t, p, 2)
	stop()
	d.compute(10)
}

func TestListeningWorkerAnswersFromRecentWork(t *testing.T) {
	slow := gated{group(t, 1, ""), new(atomic.Int64), make(chan struct{})}
	address, _ := listen(t, anyPort, slow)
	start := func() *driver {
		p := testPool(t, calm)
		must(t, p.Dial(t.Context(), []string{address}, auth.Options{}))
		d := open(t, p, Run{})
		d.compute(1)
		return d
	}
	d := start()
	d.submit(1)
	eventually(t, "the call", func() bool { return slow.calls.Load() == 1 })
	d.pool.Close()
	d = start()
	close(slow.open)
	d.compute(1)
	if calls := slow.calls.Load(); calls != 1 {
		t.Errorf("the point was computed %d times", calls)
	}

	d = start()
	d.submitted++
	d.Submit([]uint64{1}, []float64{1, 3})
	must(t, d.collect())
	if got := d.logLikes[1]; got != truth(1, 3) {
		t.Errorf("another point with the same number has ln L = %v, want %v", got, truth(1, 3))
	}
}

func TestDialInCallSurvivesARestartOfTheService(t *testing.T) {
	p := testPool(t, calm)
	address, stop := service(t, anyPort, p)
	slow := gated{group(t, 1, ""), new(atomic.Int64), make(chan struct{})}
	dialIn(t, address, slow)
	d := open(t, p, Run{})
	d.compute(1)
	d.submit(1)
	eventually(t, "the call", func() bool { return slow.calls.Load() == 1 })
	probe := d.Stats().Probe
	stop()
	p.Close()

	p = testPool(t, calm)
	service(t, address, p)
	dialIn(t, address, gated{group(t, 1, ""), slow.calls, slow.open}) // Idle, and keen to take the point.
	waitForWorkers(t, p, 2)
	d = open(t, p, Run{Probe: probe})
	must(t, d.Verify(t.Context()))
	d.submit(3) // The first two are the last that the old worker had.
	eventually(t, "the other point", func() bool { return d.take() == nil && len(d.logLikes) == 1 })
	close(slow.open)
	d.compute(10)
	if calls := slow.calls.Load(); calls != 1 {
		t.Errorf("the point was computed %d times", calls)
	}
}

// counted counts the points that it computes, apart from probes.
type counted struct {
	worker.Evaluator
	points *atomic.Int64
}

func (c counted) Evaluate(ctx context.Context, request *pb.EvaluateRequest) *pb.EvaluateResponse {
	if !request.Probe {
		c.points.Add(int64(len(request.Numbers)))
	}
	return c.Evaluator.Evaluate(ctx, request)
}

func TestFirstWorkerBackLeavesTheOthersTheirPoints(t *testing.T) {
	p, points := testPool(t, calm), new(atomic.Int64)
	address, stop := service(t, anyPort, p)
	dialIn(t, address, counted{group(t, 1, ""), points})
	d := open(t, p, Run{})
	d.compute(1)
	d.compute(1) // Which acknowledges the first answer.
	probe := d.Stats().Probe
	stop()
	p.Close()

	patient := calm
	patient.regroup = time.Hour
	p = testPool(t, patient)
	p.ExpectReturns()
	must(t, p.Attach(counted{group(t, 1, ""), points}))
	d = open(t, p, Run{Probe: probe})
	must(t, d.Verify(t.Context()))
	d.submit(2)
	service(t, address, p)
	d.compute(0)
	if got := points.Load(); got != 2 {
		t.Errorf("2 points took %d calls", got)
	}
}

func TestListeningWorkerIsAskedForThePointsThatItHolds(t *testing.T) {
	p, points := testPool(t, calm), new(atomic.Int64)
	address, _ := listen(t, anyPort, counted{group(t, 1, ""), points})
	must(t, p.Dial(t.Context(), []string{address}, auth.Options{}))
	d := open(t, p, Run{})
	d.compute(1)
	d.compute(1)
	probe := d.Stats().Probe
	p.Close()

	patient := calm
	patient.regroup = time.Hour // So only points that are held go out.
	p = testPool(t, patient)
	p.ExpectReturns()
	must(t, p.Attach(counted{group(t, 1, ""), points}))
	d = open(t, p, Run{Probe: probe})
	d.submit(2)
	must(t, p.Dial(t.Context(), []string{address}, auth.Options{}))
	d.compute(0)
	if got := points.Load(); got != 2 {
		t.Errorf("2 points took %d calls", got)
	}
}

// flakyLink relays connections to address, and cuts them all on demand.
func flakyLink(t *testing.T, address string) (relay string, cut func()) {
	listener, err := net.Listen("tcp", anyPort)
	must(t, err)
	var mu sync.Mutex
	var conns []net.Conn
	cut = func() {
		mu.Lock()
		defer mu.Unlock()
		for _, conn := range conns {
			conn.Close()
		}
	}
	go func() {
		for near, err := listener.Accept(); err == nil; near, err = listener.Accept() {
			far, err := net.Dial("tcp", address)
			if err != nil {
				near.Close()
				continue
			}
			mu.Lock()
			conns = append(conns, near, far)
			mu.Unlock()
			go func() { _, _ = io.Copy(near, far) }()
			go func() { _, _ = io.Copy(far, near) }()
		}
	}()
	t.Cleanup(func() {
		listener.Close()
		cut()
	})
	return listener.Addr().String(), cut
}

func TestDialInWorkerComputesThroughDroppedConnections(t *testing.T) {
	p := testPool(t, calm)
	address, _ := service(t, anyPort, p)
	relay, cut := flakyLink(t, address)
	slow := gated{group(t, 2, ""), new(atomic.Int64), make(chan struct{})}
	log := dialIn(t, relay, slow)
	d := open(t, p, Run{})
	d.compute(1)
	d.submit(1)
	eventually(t, "the call", func() bool { return slow.calls.Load() == 1 })
	for round := range mostStrikes + 1 {
		cut()
		eventually(t, "the worker's return", func() bool { return strings.Count(log(), "joined") > round+1 })
	}
	close(slow.open)
	d.compute(0)
	if calls := slow.calls.Load(); calls != 1 {
		t.Errorf("the point was computed %d times", calls)
	}
}

func TestDialInWorkerHearsWhyItIsRefused(t *testing.T) {
	p := testPool(t, calm)
	address, _ := service(t, anyPort, p)
	dialIn(t, address, group(t, 1, ""))
	d := open(t, p, Run{Probe: storedProbe()})
	d.compute(5)
	wrong := group(t, 1, "shift=0.01")
	log := dialIn(t, address, wrong)
	eventually(t, "the notice", func() bool { return strings.Contains(log(), "turned this worker away") })
	d.compute(50)

	membership := worker.Membership{Server: address, Pool: "other", Log: func(string) {}}
	wantError(t, worker.Join(t.Context(), membership, wrong), "no such pool")
	membership.Pool, membership.Options.Token = "main", "guess"
	wantError(t, worker.Join(t.Context(), membership, wrong), "token is missing or wrong")
}

const hangs = 100

// plainServer is the least that a worker written straight on gRPC would do.
type plainServer struct {
	pb.UnimplementedLikelihoodServer
}

func (plainServer) Describe(context.Context, *pb.DescribeRequest) (*pb.DescribeResponse, error) {
	return &pb.DescribeResponse{Parameters: []string{"y", "x"}}, nil
}

func (plainServer) Evaluate(ctx context.Context, request *pb.EvaluateRequest) (*pb.EvaluateResponse, error) {
	response := &pb.EvaluateResponse{}
	for i := range request.Numbers {
		y, x := request.Points[2*i], request.Points[2*i+1]
		switch x {
		case hangs:
			<-ctx.Done()
			return nil, ctx.Err()
		case 12:
			return nil, errors.New("KeyError: 'h'")
		case 24:
			continue
		}
		response.LogLikes, response.Derived = append(response.LogLikes, truth(x, y)), append(response.Derived, 2*x)
	}
	return response, nil
}

func TestPlainGRPCWorker(t *testing.T) {
	t.Parallel()
	server, err := auth.Options{}.ListenService(anyPort)
	must(t, err)
	pb.RegisterLikelihoodServer(server, plainServer{})
	background(t, server.Run)
	p := testPool(t, calm)
	must(t, p.Dial(t.Context(), []string{server.Addr()}, auth.Options{}))
	d := open(t, p, Run{})
	d.submit(30)
	must(t, d.collect())
	for number, message := range map[uint64]string{12: "KeyError", 24: "0 values of ln L"} {
		d.wantFailure(number, message)
		delete(d.logLikes, number)
		d.submitted--
	}
	d.compute(0)

	d = open(t, p, Run{Timeout: 50 * time.Millisecond}) // For this point alone, since load may slow any.
	d.Submit([]uint64{hangs}, []float64{hangs, testY})
	d.submitted++
	must(t, d.collect())
	d.wantFailure(hangs, "timeout of 50ms")
}
