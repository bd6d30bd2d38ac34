package tests

import (
	"fmt"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"

	nestling "github.com/nestling/nestling/client/go"
)

const wideDerived = 900

// submitWide starts a run with many derived values and no end, and a worker for it
// that makes so many calls.
func (w *webService) submitWide(calls int) (watcher *process, id string) {
	w.Helper()
	worker := nestling.Worker{Derived: wideDerived, Security: nestling.Security{Token: w.grant("wide", "worker")}, Log: func(string) {}}
	allowed := make(chan struct{}, calls)
	worker.LogLike = func(params, derived []float64) (float64, error) {
		select {
		case allowed <- struct{}{}:
		case <-w.Context().Done():
		}
		for i := range derived {
			derived[i] = float64(i) * params[0]
		}
		return -2 * (params[0]*params[0] + params[1]*params[1]), nil
	}
	go func() { _ = worker.Join(w.Context(), w.grpc, "wide") }() // It ends with the test.
	var file strings.Builder
	for i := range wideDerived {
		fmt.Fprintf(&file, "  d%d: {derived: true}\n", i)
	}
	w.write("wide.yaml", box+file.String()+"likelihood: {pool: wide}\ntarget: {ess: 1000000}\n")
	watcher = w.start("run", "wide.yaml", "--seed", "1", "--server", w.grpc)
	return watcher, watcher.awaits(`watching run (\S+)`)
}

// submitSmall starts two small runs, which wait at the gate.
func (w *webService) submitSmall() (watchers []*process) {
	w.Helper()
	w.start("worker", "--server", w.grpc, "--pool", "group", "--", "likelihood", "-gate", "gate", "gauss").awaits("joined")
	w.write("run.yaml", pooled)
	for _, out := range []string{"first", "second"} {
		watcher := w.runRepeatably("--server", w.grpc, "--out", out)
		record := "data/runs/" + watcher.awaits(`watching run (\S+)`) + "/service.json"
		w.until("the run to be active", func() bool { return strings.Contains(w.read(record), `"active":true`) })
		watchers = append(watchers, watcher)
	}
	return watchers
}

// staysWithin checks the most memory that a process has had, which no poll could miss.
func (p *process) staysWithin(bytes int) {
	p.Helper()
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.command.Process.Pid))
	if err != nil {
		p.Skip("this system does not tell a process's peak memory")
	}
	field := func(name string) int {
		kilobytes, err := strconv.Atoi(string(regexp.MustCompile(name + `:\s*(\d+)`).FindSubmatch(status)[1]))
		p.must(err)
		return kilobytes << 10
	}
	// The kernel drops the pages of the program's file before it kills.
	peak := field("VmHWM") - field("RssFile")
	if p.Logf("the peak was %d MB", peak/1e6); peak > bytes {
		p.Errorf("the service took %d bytes, and has %d", peak, bytes)
	}
}

func (s site) listedCalls(address, id, state string) int {
	s.Helper()
	line := s.listed(address, id)
	match := regexp.MustCompile(state + ` +([\d,]+)`).FindStringSubmatch(line)
	if match == nil {
		s.Fatalf("the run is listed as %q, not as %s", line, state)
	}
	calls, err := strconv.Atoi(strings.ReplaceAll(match[1], ",", ""))
	s.must(err)
	return calls
}

func TestLargestRunIsHeldBeforeTheMemoryRunsOut(t *testing.T) {
	s := newSite(t)
	address := "127.0.0.1:" + s.reservePort()
	service := s.serveHTTP("--listen", address, "--memory", "150MB")
	small := service.submitSmall()
	wide, id := service.submitWide(1e6)
	wide.exits(4).says("short of memory", "its largest")
	if calls := s.listedCalls(address, id, "held"); calls < 2000 { // Those take a fifth of the memory.
		t.Errorf("the run was held after only %d calls", calls)
	}
	// Its plot would take more than there is, while a table is streamed.
	s.start("plot", id, "--server", address).exits(1).says("short of memory")
	s.allow(1e9)
	s.start("export", id, "--server", address, "--format", "latex").exits(0)
	for _, watcher := range small {
		hasEvidence(t, watcher.exits(0).result(), boxEvidence)
	}
	service.staysWithin(150e6)

	// A store that does not fit is not read.
	service.kill()
	service = s.serveHTTP("--listen", address, "--memory", "64MB")
	s.start("resume", id, "--server", address).exits(1).says("short of memory")
	service.staysWithin(64e6)
}

func TestCrashesHoldOnlyTheLargestRun(t *testing.T) {
	const calls = 300
	s := newSite(t)
	address := "127.0.0.1:" + s.reservePort()
	service := s.serveHTTP("--listen", address)
	small := service.submitSmall()
	wide, id := service.submitWide(calls)
	folder := "data/runs/" + id
	s.until("some stored calls", func() bool { return s.storedIn(folder) > calls/3 })
	for !strings.Contains(s.listed(address, id), "held") {
		s.until("the run to be active", func() bool { return strings.Contains(s.read(folder+"/service.json"), `"active":true`) })
		service.kill()
		service = s.serveHTTP("--listen", address)
	}
	wide.exits(4).says("crashed 3 times")
	if listed, stored := s.listedCalls(address, id, "held"), s.storedIn(folder); listed < stored {
		t.Errorf("the run has %d answers, and is listed with %d calls", stored, listed)
	}
	s.allow(1e9)
	for _, watcher := range small {
		hasEvidence(t, watcher.exits(0).result(), boxEvidence)
	}
}
