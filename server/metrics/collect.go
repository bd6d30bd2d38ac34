package metrics

import (
	"math"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/nestling/nestling/internal/version"
	"github.com/nestling/nestling/server/disk"
	"github.com/nestling/nestling/server/pool"
	"github.com/nestling/nestling/server/service"
)

var (
	callsTotal   = describe("likelihood_calls_total", "Distinct points that the likelihood has answered. It outlasts restarts.", "pool", "outcome")
	callDuration = describe("likelihood_call_duration_seconds", "The time of a call, as the mean of its batch.", "pool")
	retries      = describe("likelihood_retries_total", "Calls at points that had been sent before.", "pool", "reason")

	workers     = describe("workers", "Workers in the pool.", "pool")
	slots       = describe("worker_slots", "Calls that the workers can make at once.", "pool")
	busySlots   = describe("worker_busy_slots", "Slots that are in a call.", "pool")
	slotSeconds = describe("worker_slot_seconds_total", "Slots, summed over time.", "pool")
	busySeconds = describe("worker_busy_seconds_total", "Busy slots, summed over time.", "pool")
	departures  = describe("worker_departures_total", "Workers that have left the pool, or been lost.", "pool")
	queueDepth  = describe("queue_depth", "Points that wait for a slot.", "pool")

	runsByState      = describe("runs", "Runs in each state.", "state")
	runStage         = describe("run_stage", "1 for what the run is doing, or for how it ended.", "pool", "run", "stage")
	runCalls         = describe("run_calls", "The run's calls.", "pool", "run")
	runFailedCalls   = describe("run_failed_calls", "The run's calls that gave no value.", "pool", "run")
	runEvidence      = describe("run_log_evidence", "The latest estimate of ln Z.", "pool", "run")
	runEvidenceError = describe("run_log_evidence_error", "The standard error of ln Z.", "pool", "run")
	runESS           = describe("run_ess", "The effective number of posterior samples.", "pool", "run")
	runEfficiency    = describe("run_efficiency", "The share of recent calls that were of use.", "pool", "run")
	runEmulatorError = describe("run_emulator_error", "The root mean square error of the emulator's latest predictions of ln L.", "pool", "run")
	runCallSeconds   = describe("run_call_seconds", "The mean time of the run's recent calls.", "pool", "run")
	runIdleSeconds   = describe("run_idle_seconds", "The time since the run's count of calls last moved.", "pool", "run")
	runMemory        = describe("run_memory_bytes", "The run's part of the service's memory budget.", "pool", "run")

	diskFree        = describe("disk_free_bytes", "The space left on the file system of the data folder.")
	diskSize        = describe("disk_size_bytes", "The size of that file system.")
	waitingForSpace = describe("runs_waiting_for_space", "Runs that a full disk or quota holds up.")

	buildInfo = describe("build_info", "1, with the version as a label.", "version")
)

func describe(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc("nestling_"+name, help, labels, nil)
}

type output chan<- prometheus.Metric

func (out output) gauge(metric *prometheus.Desc, value float64, labels ...string) {
	out <- prometheus.MustNewConstMetric(metric, prometheus.GaugeValue, value, labels...)
}

func (out output) counter(metric *prometheus.Desc, value float64, labels ...string) {
	out <- prometheus.MustNewConstMetric(metric, prometheus.CounterValue, value, labels...)
}

// Describe implements prometheus.Collector. Which metrics there are depends on the runs.
func (*Metrics) Describe(chan<- *prometheus.Desc) {}

// Collect implements prometheus.Collector.
func (m *Metrics) Collect(metrics chan<- prometheus.Metric) {
	m.mu.Lock()
	defer m.mu.Unlock()
	runs, pools := m.source()
	m.persist(runs)
	m.collectRuns(metrics, runs)
	m.collectPools(metrics, pools)
	m.collectDisk(metrics, runs)
	output(metrics).gauge(buildInfo, 1, version.String())
}

func (m *Metrics) collectDisk(out output, runs []service.RunView) {
	waiting := 0
	for _, run := range runs {
		if run.NeedsSpace {
			waiting++
		}
	}
	out.gauge(waitingForSpace, float64(waiting))
	if free, size, err := disk.Space(filepath.Dir(m.path)); err == nil && size > 0 {
		out.gauge(diskFree, float64(free))
		out.gauge(diskSize, float64(size))
	}
}

func (m *Metrics) collectRuns(out output, runs []service.RunView) {
	counts := map[service.State]int{
		service.Running: 0, service.Finished: 0, service.Cancelled: 0, service.Failed: 0, service.Refused: 0, service.Held: 0,
	}
	var running, ended []service.RunView
	for _, run := range runs {
		counts[run.State]++
		if run.State == service.Running {
			running = append(running, run)
		} else if time.Since(run.Ended) < linger {
			ended = append(ended, run)
		}
	}
	for state, count := range counts {
		out.gauge(runsByState, float64(count), state.Word())
	}
	slices.SortFunc(ended, func(a, b service.RunView) int { return b.Ended.Compare(a.Ended) })
	shown := slices.Concat(running, ended)
	for _, run := range shown[:min(len(shown), maxRuns)] {
		m.collectRun(out, run)
	}
}

// collectRun leaves out a figure that does not exist yet, since a zero would be plotted.
func (m *Metrics) collectRun(out output, run service.RunView) {
	p, label, id := run.Progress, m.countersOf(run.Pool).label, strings.ToValidUTF8(run.ID, "\uFFFD")
	gauge := func(metric *prometheus.Desc, value float64) { out.gauge(metric, value, label, id) }
	gauge(runCalls, float64(p.Calls))
	gauge(runFailedCalls, float64(p.FailedCalls))
	gauge(runESS, p.ESS)
	if !math.IsInf(p.Evidence.LogEvidence, 0) {
		gauge(runEvidence, p.Evidence.LogEvidence)
		if !math.IsNaN(p.Evidence.Error) {
			gauge(runEvidenceError, p.Evidence.Error)
		}
	}
	if run.State != service.Running {
		out.gauge(runStage, 1, label, id, run.State.Word())
		return
	}
	out.gauge(runStage, 1, label, id, string(p.Stage))
	gauge(runCallSeconds, p.CallTime.Seconds())
	gauge(runIdleSeconds, time.Since(m.counters.Runs[keyOf(run)].movedAt).Seconds())
	if run.Memory > 0 {
		gauge(runMemory, float64(run.Memory))
	}
	if p.Efficiency > 0 {
		gauge(runEfficiency, p.Efficiency)
	}
	if p.EmulatorError > 0 {
		gauge(runEmulatorError, p.EmulatorError)
	}
}

// poolTotals are busy slots and all slots, summed over seconds, and the workers that left.
type poolTotals struct{ busy, slot, departures float64 }

func (m *Metrics) collectPools(out output, pools []service.PoolView) {
	type load struct{ workers, slots, busy, queued int }
	loads, meters := map[*poolCounters]load{}, map[[2]string]poolTotals{}
	for _, p := range pools {
		a, key := m.countersOf(p.Name), [2]string{p.Owner, p.Name}
		sum := loads[a]
		loads[a] = load{sum.workers + len(p.Workers), sum.slots + p.Slots, sum.busy + p.BusySlots, sum.queued + p.Queued}
		was, now := m.meters[key], poolTotals{p.BusyTime.Seconds(), p.SlotTime.Seconds(), float64(p.Departures)}
		if now.slot < was.slot || now.busy < was.busy || now.departures < was.departures { // The pool has ended, and been made anew.
			was = poolTotals{}
		}
		a.totals.busy += now.busy - was.busy
		a.totals.slot += now.slot - was.slot
		a.totals.departures += now.departures - was.departures
		meters[key] = now
	}
	m.meters = meters
	for label, a := range m.counters.Pools {
		out.counter(callsTotal, float64(a.OK), label, string(pool.Succeeded))
		out.counter(callsTotal, float64(a.Excluded), label, string(pool.Excluded))
		out.counter(callsTotal, float64(a.Failed), label, string(pool.Failed))
		out.counter(busySeconds, a.totals.busy, label)
		out.counter(slotSeconds, a.totals.slot, label)
		out.counter(departures, a.totals.departures, label)
		out.gauge(workers, float64(loads[a].workers), label)
		out.gauge(slots, float64(loads[a].slots), label)
		out.gauge(busySlots, float64(loads[a].busy), label)
		out.gauge(queueDepth, float64(loads[a].queued), label)
		a.observer.collect(out, label)
	}
}
