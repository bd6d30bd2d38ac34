package pool

import (
	"context"
	"crypto/rand"
	"math"
	"os/exec"
	"strings"
	"testing"
	"time"

	pb "github.com/nestling/nestling/proto/nestling/v1"
)

// testLimit ends a test that would hang. Nothing is judged by how long it takes.
const testLimit = 60 * time.Second

// calm makes no copies and treats no call as slow, however busy the machine.
var calm = pace{slowCall: time.Hour, stall: time.Hour, patience: time.Hour, lookUp: 20 * time.Millisecond}

func testPool(t testing.TB, pace pace) *Pool {
	p := newPool(pace)
	t.Cleanup(p.Close)
	return p
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func eventually(t *testing.T, what string, condition func() bool) {
	t.Helper()
	for start := time.Now(); !condition(); time.Sleep(2 * time.Millisecond) {
		if time.Since(start) > testLimit {
			t.Fatalf("still waiting for %s", what)
		}
	}
}

func wantText(t *testing.T, got string, want ...string) {
	t.Helper()
	for _, part := range want {
		if !strings.Contains(got, part) {
			t.Errorf("%q does not contain %q", got, part)
		}
	}
}

func wantError(t *testing.T, err error, want ...string) {
	t.Helper()
	if err == nil {
		t.Fatalf("no error, want one with %q", want)
	}
	wantText(t, err.Error(), want...)
}

// driver submits the point (n, testY) as number n, and keeps the answers.
type driver struct {
	*Session
	t         *testing.T
	submitted int
	logLikes  map[uint64]float64
	failures  map[uint64]string
	notices   string
}

const testY = -0.5

func open(t *testing.T, p *Pool, run Run) *driver {
	t.Helper()
	if run.ID == "" {
		run.ID = "test"
	}
	run.Inputs, run.Derived = []string{"x", "y"}, 1
	s, err := p.Open(run)
	must(t, err)
	return &driver{Session: s, t: t, logLikes: map[uint64]float64{}, failures: map[uint64]string{}}
}

func local(t *testing.T, command Command, run Run) *driver {
	t.Helper()
	p := testPool(t, calm)
	d := open(t, p, run)
	must(t, p.StartCommand(command))
	return d
}

func (d *driver) submit(count int) {
	var numbers []uint64
	var points []float64
	for range count {
		numbers, points = append(numbers, uint64(d.submitted)), append(points, float64(d.submitted), testY)
		d.submitted++
	}
	d.Submit(numbers, points)
}

func (d *driver) take() error {
	d.t.Helper()
	var answers Answers
	err := d.Take(&answers)
	for i, number := range answers.Numbers {
		if _, twice := d.logLikes[number]; twice {
			d.t.Errorf("point %d was answered twice", number)
		}
		logLike := answers.LogLikes[i]
		d.logLikes[number] = logLike
		if allowed(logLike) && answers.Derived[i] != 2*float64(number) {
			d.t.Errorf("point %d has the derived value %v", number, answers.Derived[i])
		}
	}
	for _, failure := range answers.Failures {
		d.failures[failure.Number] = failure.Message
	}
	d.notices += strings.Join(answers.Notices, "\n")
	return err
}

// collect waits for every answer, or for the session's error.
func (d *driver) collect() error {
	d.t.Helper()
	for limit := time.After(testLimit); ; {
		if err := d.take(); err != nil || len(d.logLikes) == d.submitted {
			return err
		}
		select {
		case <-d.Ready():
		case <-limit:
			d.t.Fatalf("%d of %d points were answered: %+v\n%s", len(d.logLikes), d.submitted, d.Stats(), d.notices)
		}
	}
}

// compute asks for more points, and checks every value but those of the given numbers.
func (d *driver) compute(count int, except ...uint64) {
	d.t.Helper()
	d.submit(count)
	must(d.t, d.collect())
	for number, got := range d.logLikes {
		if want := truth(float64(number), testY); got != want && (len(except) == 0 || number != except[0]) {
			d.t.Fatalf("point %d has ln L = %v (%s), want %v", number, got, d.failures[number], want)
		}
	}
}

func (d *driver) wantFailure(number uint64, message ...string) {
	d.t.Helper()
	if !math.IsNaN(d.logLikes[number]) {
		d.t.Errorf("point %d has ln L = %v, want a failed call", number, d.logLikes[number])
	}
	wantText(d.t, d.failures[number], message...)
}

// addFunc joins a worker with no transport, for tests of scheduling alone.
func addFunc(t testing.TB, p *Pool, description *pb.DescribeResponse, logLike func(ctx context.Context, request *pb.EvaluateRequest, x float64) float64) {
	description.Instance = rand.Text()
	m := &member{name: "a test worker", description: description}
	m.evaluate = func(ctx context.Context, request *pb.EvaluateRequest) *pb.EvaluateResponse {
		response := &pb.EvaluateResponse{LogLikes: make([]float64, len(request.Numbers)), Derived: make([]float64, len(request.Numbers))}
		for i := range request.Numbers {
			x := request.Points[2*i]
			response.LogLikes[i], response.Derived[i] = logLike(ctx, request, x), 2*x
		}
		return response
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	must(t, p.join(m, nil))
}

func exact(_ context.Context, _ *pb.EvaluateRequest, x float64) float64 { return truth(x, testY) }

// wantDead waits for processes to end. One that nobody has reaped counts as ended.
func wantDead(t *testing.T, pids []string) {
	t.Helper()
	if _, err := exec.LookPath("ps"); err != nil {
		t.Skip("ps is not installed")
	}
	eventually(t, "the end of processes "+strings.Join(pids, ", "), func() bool {
		states, _ := exec.Command("ps", "-o", "stat=", "-p", strings.Join(pids, ",")).Output()
		for _, state := range strings.Fields(string(states)) {
			if state[0] != 'Z' {
				return false
			}
		}
		return true
	})
}
