package metrics

import (
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/client_golang/prometheus/testutil/promlint"
	"pgregory.net/rapid"

	"github.com/nestling/nestling/sampler"
	"github.com/nestling/nestling/server"
	"github.com/nestling/nestling/server/pool"
	"github.com/nestling/nestling/server/service"
)

// world is a service that a test moves by hand.
type world struct {
	rapid.TB
	dir     string
	runs    []service.RunView
	pools   []service.PoolView
	metrics *Metrics
	handler http.Handler
}

func newWorld(t rapid.TB, dir string) *world {
	w := &world{TB: t, dir: dir}
	w.restart()
	return w
}

func (w *world) restart() {
	w.metrics = Open(w.dir, slog.New(slog.DiscardHandler))
	w.handler = w.metrics.Handler(func() ([]service.RunView, []service.PoolView) { return w.runs, w.pools })
}

func (w *world) text() string {
	response := httptest.NewRecorder()
	if w.handler.ServeHTTP(response, httptest.NewRequest("GET", "/metrics", nil)); response.Code != http.StatusOK {
		w.Fatalf("status %d: %s", response.Code, response.Body)
	}
	return response.Body.String()
}

// scrape gives each series by its name and labels, less the common prefix.
func (w *world) scrape() map[string]float64 {
	series := map[string]float64{}
	for line := range strings.Lines(w.text()) {
		if line, ok := strings.CutPrefix(strings.TrimSpace(line), "nestling_"); ok {
			cut := strings.LastIndexByte(line, ' ')
			series[line[:cut]], _ = strconv.ParseFloat(line[cut+1:], 64) // The library wrote it.
		}
	}
	return series
}

func (w *world) expect(want map[string]float64) {
	w.Helper()
	got := w.scrape()
	for name, value := range want {
		if found, ok := got[name]; !ok || found != value {
			w.Errorf("%s = %v (present: %v), want %v", name, found, ok, value)
		}
	}
}

func callsOf(outcome, pool string) string {
	return fmt.Sprintf("likelihood_calls_total{outcome=%q,pool=%q}", outcome, pool)
}

func running(id, pool string, calls int) service.RunView {
	return service.RunView{ID: id, Pool: pool, State: service.Running, Progress: server.Progress{Calls: calls, Counted: true}}
}

func TestCountNeverDipsAndEndsAsTheRunsOwn(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		w, told, shown := newWorld(r, t.TempDir()), 0, map[string]float64{}
		tell := func() {
			w.runs = []service.RunView{running("a", "p", told)}
			w.runs[0].Progress.FailedCalls, w.runs[0].Progress.ExcludedCalls = told/10, (told+5)/10
		}
		scrape := func() {
			now := w.scrape()
			for _, outcome := range []string{"ok", "excluded", "failed"} {
				if name := callsOf(outcome, "p"); now[name] < shown[name] {
					r.Fatalf("%s fell from %v to %v", name, shown[name], now[name])
				}
			}
			shown = now
		}
		for _, step := range rapid.SliceOfN(rapid.IntRange(-30, 100), 1, 4).Draw(r, "steps") {
			if told = max(0, told+step); step < 0 { // A kill, which the last answers do not outlast.
				w.restart()
				w.runs = []service.RunView{{ID: "a", Pool: "p", State: service.Running, Progress: server.Progress{Calls: told + 500}}}
				scrape()
			}
			tell()
			scrape()
		}
		told = 400
		tell()
		w.expect(map[string]float64{callsOf("ok", "p"): 320, callsOf("excluded", "p"): 40, callsOf("failed", "p"): 40})
	})
}

func TestCountOutlastsRetriesDeletionAndDamage(t *testing.T) {
	w := newWorld(t, t.TempDir())
	w.runs = []service.RunView{running("a", "p", 10)}
	w.runs[0].Progress.FailedCalls = 4
	w.scrape()
	w.runs[0] = running("a", "p", 12) // The failures have been mended.
	w.metrics.Settle()
	w.runs[0] = running("a", "p", 5) // Another run takes the id.
	w.runs[0].Created = time.Now()
	w.restart()
	w.expect(map[string]float64{callsOf("ok", "p"): 13, callsOf("failed", "p"): 4})

	if err := os.WriteFile(filepath.Join(w.dir, countersFile), []byte(`{"pools": {"p": `), 0o600); err != nil {
		t.Fatal(err)
	}
	w.restart()
	w.expect(map[string]float64{callsOf("ok", "p"): 5, callsOf("failed", "p"): 0})
}

func TestLabelsStayBounded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, t.TempDir())
		for i := range 1000 {
			name := strconv.Itoa(i)
			w.runs = append(w.runs, running("a"+name, service.PrivatePrefix+name, 1), running("b"+name, "\"}\n\xff"+name, 1))
		}
		var pools, runs int
		for name := range w.scrape() {
			pools += strings.Count(name, "queue_depth{")
			runs += strings.Count(name, "run_calls{")
		}
		if pools != maxPools+1 || runs != maxRuns {
			t.Errorf("%d pools and %d runs have labels", pools, runs)
		}
		w.expect(map[string]float64{callsOf("ok", privatePools): 1000, callsOf("ok", otherPools): 1000 - (maxPools - 1)})

		w.runs = []service.RunView{running("c", "new", 7), {ID: "d", Pool: "new", State: service.Finished, Ended: time.Now()}}
		time.Sleep(linger + time.Second)
		w.expect(map[string]float64{callsOf("ok", "new"): 7, `runs{state="finished"}`: 1})
		if strings.Contains(w.text(), `run="d"`) {
			t.Error("a run that ended long ago still has series")
		}
	})
}

func TestFiguresOfRunsAndPools(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, t.TempDir())
		w.runs = []service.RunView{running("a", "p", 10)}
		w.runs[0].Progress.Progress = sampler.Progress{
			Stage: sampler.Learning, Evidence: sampler.Estimate{LogEvidence: -3, Error: 0.1}, ESS: 40, Efficiency: 0.5, EmulatorError: 0.2,
		}
		status := pool.Status{Workers: make([]pool.WorkerStatus, 2), Slots: 4, BusySlots: 3, Queued: 5, BusyTime: 6 * time.Second, SlotTime: 8 * time.Second}
		w.pools = []service.PoolView{{Name: "p", Status: status}, {Name: "p", Owner: "alice", Status: status}}
		observer := w.metrics.Observe(w.runs[0])
		observer.Timed(2*time.Second, 3)
		observer.Timed(48*time.Hour, 1)
		observer.Repeated(pool.Copied, 2)
		w.scrape()
		time.Sleep(time.Minute)
		w.pools[1].BusyTime, w.pools[1].SlotTime = time.Second, time.Second // It has been made anew.
		const run = `{pool="p",run="a"}`
		w.expect(map[string]float64{
			`run_stage{pool="p",run="a",stage="learning"}`: 1, "run_log_evidence" + run: -3, "run_log_evidence_error" + run: 0.1,
			"run_ess" + run: 40, "run_efficiency" + run: 0.5, "run_emulator_error" + run: 0.2, "run_idle_seconds" + run: 60,
			`workers{pool="p"}`: 4, `worker_busy_slots{pool="p"}`: 6, `queue_depth{pool="p"}`: 10,
			`worker_busy_seconds_total{pool="p"}`: 13, `worker_slot_seconds_total{pool="p"}`: 17, `likelihood_retries_total{pool="p",reason="copy"}`: 2,
			`likelihood_call_duration_seconds_bucket{pool="p",le="1"}`: 0, `likelihood_call_duration_seconds_bucket{pool="p",le="3"}`: 3,
			`likelihood_call_duration_seconds_count{pool="p"}`: 4, `likelihood_call_duration_seconds_sum{pool="p"}`: 6 + 48*3600,
		})
		w.runs[0].Progress.Calls++
		w.expect(map[string]float64{"run_idle_seconds" + run: 0})
		if problems, err := promlint.New(strings.NewReader(w.text())).Lint(); err != nil || len(problems) > 0 {
			t.Errorf("lint: %v %v", problems, err)
		}
	})
}
