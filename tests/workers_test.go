package tests

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/nestling/nestling/server/store"
)

// farm is a service, and the way in which one worker at a time comes to its pool.
type farm struct {
	site
	server  string
	serve   []string
	service *process
	joining []string
}

func forEachKindOfWorker(t *testing.T, test func(farm)) {
	t.Parallel()
	for _, kind := range []string{"called", "dial-in"} {
		t.Run(kind, func(t *testing.T) {
			f := farm{site: newSite(t)}
			f.server = "127.0.0.1:" + f.reservePort()
			f.serve = []string{"serve", "--listen", f.server, "--data", "data"}
			f.joining = []string{"worker", "--server", f.server, "--pool", "group"}
			if kind == "called" {
				address := "127.0.0.1:" + f.reservePort()
				f.serve, f.joining = append(f.serve, "--pool", "group="+address), []string{"worker", "--listen", address}
			}
			f.service = f.start(f.serve...)
			f.service.awaits("serving")
			f.write("run.yaml", pooled)
			test(f)
		})
	}
}

func (f farm) worker(args ...string) *process { return f.start(slices.Concat(f.joining, args)...) }

// supervise starts a worker again whenever it ends, as a container's engine does.
func (f farm) supervise(args ...string) {
	ctx, stop := context.WithCancel(context.Background())
	var supervisor sync.WaitGroup
	supervisor.Go(func() {
		for ctx.Err() == nil {
			worker := exec.CommandContext(ctx, filepath.Join(binaries, "nestling"), slices.Concat(f.joining, args)...)
			worker.Dir, worker.Env = f.dir, []string{"HOME=" + f.dir, "PATH=" + binaries + ":/usr/bin:/bin"}
			_ = worker.Run() // It is meant to fail.
		}
	})
	f.Cleanup(func() {
		stop()
		supervisor.Wait()
	})
}

// awaitGate waits until a worker is inside a call that its gate holds up.
func (f farm) awaitGate(call int) {
	f.until("a call at the gate", func() bool { return slices.Contains(f.lines("arrivals"), fmt.Sprint(call)) })
}

func TestStoppedWorkerHandsOverItsCall(t *testing.T) {
	forEachKindOfWorker(t, func(f farm) {
		f.allow(0)
		worker := f.worker("--drain", "1h", "--", "likelihood", "-gate", "gate", "-record", "calls", "gauss")
		watcher := f.run("--server", f.server)
		f.awaitGate(1)
		worker.signal(syscall.SIGTERM)
		worker.awaits("stopping")
		f.allow(math.MaxInt)
		worker.exits(0)
		if calls := len(f.lines("calls")); calls != 1 {
			f.Errorf("the worker made %d calls, want the one that was under way", calls)
		}
		folder := filepath.Join(f.dir, "data", "runs", watcher.awaits(`watching run (\S+)`))
		f.until("the answer in the store", func() bool {
			run, err := store.Read(f.Context(), folder)
			return err == nil && run.Answered
		})
	})
}

func TestDrainEndsAtItsLimitOrASecondSignal(t *testing.T) {
	forEachKindOfWorker(t, func(f farm) {
		f.run("--server", f.server)
		for i, drain := range []string{"10ms", "1h"} {
			worker := f.worker("--drain", drain, "--", "likelihood", "-gate", "gate", "gauss")
			f.until("a call", func() bool { return len(f.lines("arrivals")) > i })
			worker.signal(syscall.SIGTERM)
			if drain == "1h" {
				worker.awaits("stopping")
				worker.signal(syscall.SIGTERM)
			}
			worker.exits(0)
		}
	})
}

func TestPointsThatKillTheWorkerAreNamedWhileOtherRunsGoOn(t *testing.T) {
	forEachKindOfWorker(t, func(f farm) {
		f.supervise("--workers", "2", "--", "likelihood", "-exact", "-deadly", "3.5", "gauss")
		f.write("other.yaml", strings.ReplaceAll(pooled, "max: 5", "max: 3.5"))
		other := f.start("run", "other.yaml", "--json", "--seed", "1", "--parallel", "32", "--server", f.server)
		f.write("run.yaml", pooled+"method: multinest\nmax_calls: 50\n")
		watcher := f.runRepeatably("--server", f.server).exits(0, 3, 4).says("kills the whole worker", "died at x=")
		got, deaths := watcher.result(), f.lines("deaths")
		deadly := len(slices.Compact(slices.Sorted(slices.Values(deaths))))
		if f.Logf("%d deaths at %d points", len(deaths), deadly); got.FailedCalls != deadly {
			f.Errorf("%d calls failed, want the %d that were deadly", got.FailedCalls, deadly)
		}
		spared := other.exits(0).result()
		if hasEvidence(f, spared, -math.Log(8.5*8.5)); spared.FailedCalls > 0 {
			f.Errorf("%d calls of the other run failed", spared.FailedCalls)
		}
	})
}

func TestWorkersKilledAtRandomGetNoPointBlamed(t *testing.T) {
	forEachKindOfWorker(t, func(f farm) {
		const callTime = 260 * time.Millisecond // Too slow for workers to repeat each other's calls.
		f.write("run.yaml", pooled+"method: multinest\nmax_calls: 16\n")
		watcher, random, kills := f.runRepeatably("--server", f.server), rand.New(rand.NewPCG(1, 2)), 0
		for ; watcher.running(); kills++ {
			before := len(f.lines("calls"))
			worker := f.worker("--workers", "4", "--", "likelihood", "-exact", "-sleep", callTime.String(), "-record", "calls", "gauss")
			f.until("the worker's probes", func() bool { return len(f.lines("calls")) > before || !watcher.running() })
			time.Sleep(time.Duration(random.ExpFloat64() * float64(2*callTime)))
			worker.kill()
		}
		if got := watcher.exits(0, 3, 4).result(); got.FailedCalls > 0 {
			f.Errorf("%d calls failed after %d kills:\n%s", got.FailedCalls, kills, &watcher.stderr)
		}
		f.Log(kills, "kills")
	})
}

func TestCancellingARunEndsItsHungCall(t *testing.T) {
	forEachKindOfWorker(t, func(f farm) {
		f.worker("--", "likelihood", "-fault", "hang", "-fault-at", "3", "gauss")
		id := f.run("--server", f.server).awaits(`watching run (\S+)`)
		f.until("the hang", func() bool { return len(f.lines("faults")) > 0 })
		f.start("cancel", id, "--server", f.server).exits(0)
		hasEvidence(f, f.runRepeatably("--server", f.server, "--out", "next").exits(0).result(), boxEvidence)
	})
}

func TestLikelihoodThatFailsAtStartIsQuotedToTheClient(t *testing.T) {
	forEachKindOfWorker(t, func(f farm) {
		watcher := f.run("--server", f.server)
		watcher.awaits("watching run")
		f.supervise("--", "sh", "-c", `echo "no module named $0" >&2; exit 1`, "camb")
		watcher.awaits("no module named camb")
	})
}

func TestServiceKeepsWhyAClientsOwnLikelihoodFailedAtStart(t *testing.T) {
	s := newSite(t)
	address := s.start("serve", "--listen", "127.0.0.1:0", "--data", "data").address()
	s.write("broken.sh", "echo no module named camb >&2; exit 1\n")
	s.write("run.yaml", box+"likelihood: {command: sh broken.sh}\n")
	id := s.run("--server", address).exits(1).says("no module named camb").awaits(`watching run (\S+)`)
	s.start("watch", id, "--server", address).exits(4).says("cannot start", "no module named camb")
}
