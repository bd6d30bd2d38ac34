package server

import (
	"context"
	"errors"
	"math"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/goleak"
	"pgregory.net/rapid"

	"github.com/nestling/nestling/benchmarks/problems"
	"github.com/nestling/nestling/benchmarks/rig"
	nestling "github.com/nestling/nestling/client/go"
	"github.com/nestling/nestling/report"
	"github.com/nestling/nestling/runfile"
	"github.com/nestling/nestling/sampler"
	"github.com/nestling/nestling/server/pool"
	"github.com/nestling/nestling/server/store"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// bench is a small problem on a real pool, with a record of its calls.
type bench struct {
	*testing.T
	problem problems.Problem
	pool    *pool.Pool
	onCall  atomic.Pointer[func(call int)]

	mu    sync.Mutex
	calls [][2]float64
}

func newBench(t *testing.T, workers int) *bench {
	problem, err := problems.Find("gauss-2")
	must(t, err)
	b := &bench{T: t, problem: problem}
	var stop func()
	b.pool, stop, err = rig.Pool(nestling.Worker{LogLike: func(params, _ []float64) (float64, error) {
		b.mu.Lock()
		b.calls = append(b.calls, [2]float64(params))
		call := len(b.calls)
		b.mu.Unlock()
		if hook := b.onCall.Load(); hook != nil {
			(*hook)(call)
		}
		return problem.LogLike(params), nil
	}}, workers)
	must(t, err)
	t.Cleanup(stop)
	return b
}

func (b *bench) takeCalls() [][2]float64 {
	b.mu.Lock()
	defer b.mu.Unlock()
	calls := b.calls
	b.calls = nil
	return calls
}

func (b *bench) file(settings ...string) *runfile.File {
	file, err := rig.RunFile(b.problem, append(settings, "seed: 1", "multinest: {live_points: 100}", "target: {ess: 300, log_evidence_error: 0.1}")...)
	must(b, err)
	return file
}

func (b *bench) run(ctx context.Context, dir string, options Options, settings ...string) report.Run {
	b.Helper()
	driver, err := Open(b.Context(), dir, b.file(settings...))
	must(b, err)
	outcome, err := driver.Run(ctx, b.pool, options)
	must(b, errors.Join(err, driver.Close()))
	return outcome
}

// checkPairs fails if a value in the history is not that of its point.
func (b *bench) checkPairs(outcome report.Run) {
	b.Helper()
	for number, logLike := range outcome.History.LogLikes {
		if want := b.problem.LogLike(outcome.Space.Inputs(nil, outcome.History.Point(number))); logLike != want {
			b.Fatalf("point %d has the value %v, want %v", number, logLike, want)
		}
	}
}

func TestStopsDoNotChangeTheRun(t *testing.T) { checkStops(t, Options{Parallel: 24}) }

func TestStopsDoNotChangeARunForALargePool(t *testing.T) { checkStops(t, Options{Parallel: 512}) }

func checkStops(t *testing.T, options Options) {
	t.Helper()
	b := newBench(t, 3)
	want := b.run(t.Context(), t.TempDir(), options)
	b.checkPairs(want)

	dir, got, stops := t.TempDir(), report.Run{Status: Cancelled}, -1
	for ; got.Status == Cancelled; stops++ {
		b.takeCalls()
		ctx, cancel := context.WithCancel(t.Context())
		b.onCall.Store(new(func(call int) {
			if call == want.Calls/5 {
				cancel()
			}
		}))
		got = b.run(ctx, dir, options)
		cancel()
	}
	if stops < 3 || got.Calls != want.Calls || got.Result.Evidence != want.Result.Evidence || !sameBits(got.History.Points, want.History.Points) {
		t.Errorf("after %d stops: %v from %d calls, want %v from %d", stops, got.Result.Evidence, got.Calls, want.Result.Evidence, want.Calls)
	}
}

// forge stores what a killed run leaves when it has only its first snapshot: the
// given answers, all but the last window of which its sampler had been told.
func (b *bench) forge(dir string, window int, evaluations []store.Evaluation) {
	driver, err := Open(b.Context(), dir, b.file())
	must(b, err)
	must(b, (&loop{Driver: driver}).create(nil))
	driver.store.SetWindow(store.WindowChange{Size: window})
	driver.store.SetTally(store.Tally{Sent: len(evaluations)})
	driver.store.Append(evaluations...)
	must(b, driver.Close())
}

func evaluationsOf(history *sampler.History, count int) (evaluations []store.Evaluation) {
	for number := range count {
		evaluations = append(evaluations, store.Evaluation{Number: number, Point: slices.Clone(history.Point(number)), LogLike: history.LogLikes[number]})
	}
	return evaluations
}

func TestReplayThatLeavesTheStoredPath(t *testing.T) {
	b := newBench(t, 1)
	options := Options{Parallel: 8}
	want := b.run(t.Context(), t.TempDir(), options)

	// Another processor would have asked for some points a rounding error away.
	const stored = 400
	moved := []int{250, 251, 300}
	evaluations := evaluationsOf(want.History, stored)
	for _, number := range moved {
		e := &evaluations[number]
		e.Point[0], e.LogLike = math.Nextafter(e.Point[0], 1), e.LogLike+1e-6 // Enough to tell if it is used.
	}
	dir := t.TempDir()
	b.forge(dir, options.Parallel, evaluations)
	b.takeCalls()
	var notices atomic.Int64
	options.Notice = func(string) { notices.Add(1) }
	got := b.run(t.Context(), dir, options)
	b.checkPairs(got)
	made, missing := len(b.takeCalls()), want.Calls-stored+len(moved)
	if got.Result.Evidence != want.Result.Evidence || got.Calls != want.Calls+len(moved) ||
		made < missing || made > missing+min(got.RepeatedCalls, mostCheckPoints) || notices.Load() != 1 {
		t.Errorf("%v from %d calls, %d of them new; the first run had %v from %d", got.Result.Evidence, got.Calls, made, want.Result.Evidence, want.Calls)
	}
	again, err := Inspect(t.Context(), dir)
	must(t, err)
	if b.checkPairs(again); again.Calls != got.Calls {
		t.Errorf("the store counts %d calls, and the run %d", again.Calls, got.Calls)
	}

	// Abandoned calls count against the limit.
	dir = t.TempDir()
	b.forge(dir, options.Parallel, evaluations)
	b.takeCalls()
	if got := b.run(t.Context(), dir, options, "max_calls: 400"); got.Status != OutOfCalls || got.Calls != stored || len(b.takeCalls()) > min(got.RepeatedCalls, mostCheckPoints) {
		t.Errorf("status %s after %d calls", got.Status, got.Calls)
	}
}

func TestFirstPointsAreInASnapshotBeforeTheyAreSent(t *testing.T) {
	b := newBench(t, 2)
	dir := t.TempDir()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	driver, err := Open(ctx, dir, b.file())
	must(t, err)
	// Only once, since a second worker's call may outlive the test.
	check := sync.OnceFunc(func() {
		b.mu.Lock()
		point := b.calls[0]
		b.mu.Unlock()
		run, err := store.Read(t.Context(), dir)
		held := false
		for number := 0; err == nil && number < run.History.Asked(); number++ {
			held = held || [2]float64(driver.file.Params.Inputs(nil, run.History.Point(number))) == point
		}
		if !held {
			t.Errorf("no snapshot holds a point that is being called, whose time is unknown (%v)", err)
		}
		cancel()
	})
	b.onCall.Store(new(func(int) { check() }))
	_, err = driver.Run(ctx, b.pool, Options{})
	must(t, errors.Join(err, driver.Close()))
}

// wayward is a sampler that does something else at its 50th Tell.
type wayward struct {
	sampler.Sampler
	told    int
	stumble func()
}

func (w *wayward) Tell(logLike float64) {
	if w.told++; w.told == 50 {
		w.stumble()
	}
	w.Sampler.Tell(logLike)
}

func (b *bench) runWayward(ctx context.Context, dir string, stumble func()) (report.Run, error) {
	driver, err := Open(ctx, dir, b.file())
	must(b, err)
	defer func() { must(b, driver.Close()) }()
	l := &loop{Driver: driver, options: Options{Parallel: 100}}
	driver.notice = func(string) {}
	must(b, l.create(nil))
	l.sampler = &wayward{Sampler: l.sampler, stumble: stumble}
	l.session, err = driver.openSession(b.pool, "", time.Time{}, nil)
	must(b, err)
	return driver.collect(ctx, l)
}

func TestBusySamplerHoldsUpNeitherAnswersNorAStop(t *testing.T) {
	b := newBench(t, 1)
	dir, release := t.TempDir(), make(chan struct{})
	defer close(release)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	outcome, err := b.runWayward(ctx, dir, func() {
		for stored := 0; stored < 100; time.Sleep(10 * time.Millisecond) {
			if run, err := store.Read(ctx, dir); err == nil {
				stored = run.Snapshot.Told + len(run.Ahead)
			}
		}
		cancel()
		<-release
	})
	if err != nil || outcome.Status != Cancelled || outcome.Calls < 100 {
		t.Errorf("status %q after %d calls, error %v", outcome.Status, outcome.Calls, err)
	}
}

func TestPanicFailsOnlyItsRun(t *testing.T) {
	b := newBench(t, 1)
	dir := t.TempDir()
	if _, err := b.runWayward(t.Context(), dir, func() { panic("out of range") }); err == nil || !strings.Contains(err.Error(), "out of range") {
		t.Errorf("error = %v", err)
	}
	if got := b.run(t.Context(), dir, Options{}); got.Status != Converged {
		t.Errorf("resumed, its status is %s", got.Status)
	}
}

func TestInboxRestoresTheOrderAsked(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		box := newInbox(store.Shape{Dimensions: 1, Derived: 1})
		next := rapid.IntRange(0, 1000).Draw(t, "first")
		told := next
		var out []int
		var taken answers
		t.Repeat(map[string]func(*rapid.T){
			"expect": func(t *rapid.T) {
				first, points := next, make([]float64, rapid.IntRange(0, 40).Draw(t, "count"))
				for i := range points {
					points[i], out, next = float64(next), append(out, next), next+1
				}
				box.expect(first, points)
			},
			"deliver": func(t *rapid.T) {
				out = rapid.Permutation(out).Draw(t, "order")
				count := rapid.IntRange(0, len(out)).Draw(t, "count")
				for _, number := range out[:count] {
					e := []store.Evaluation{{Number: number}}
					box.locate(e)
					e[0].LogLike, e[0].Derived = e[0].Point[0], []float64{-e[0].Point[0]}
					box.deliver(e...)
				}
				out = out[count:]
			},
			"take": func(t *rapid.T) {
				box.take(&taken)
				for row := range slices.Chunk(taken.values, 2) {
					if row[0] != float64(told) || row[1] != -float64(told) {
						t.Fatalf("answer %d is %v", told, row)
					}
					told++
				}
				if want := slices.Min(append(slices.Clone(out), next)); told != want {
					t.Fatalf("the answers end at %d, want %d", told, want)
				}
			},
		})
	})
}
