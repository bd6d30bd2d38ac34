package tests

import (
	"math"
	"slices"
	"strings"
	"syscall"
	"testing"
)

const pooled = box + "likelihood:\n  pool: group\n"

func TestServiceGoesOnAfterARestart(t *testing.T) {
	s := newSite(t)
	s.describe(box, "gauss")
	want := s.run("--parallel", "16", "--out", "local").exits(0).result()

	address := "127.0.0.1:" + s.reservePort()
	service := s.start("serve", "--listen", address, "--data", "data")
	service.address()
	s.allow(want.Calls / 4)
	s.start("worker", "--server", address, "--pool", "group", "--", "likelihood", "-record", "calls", "-gate", "gate", "gauss")
	s.write("run.yaml", pooled)
	watcher := s.run("--parallel", "16", "--server", address)
	for i, signal := range []syscall.Signal{syscall.SIGKILL, syscall.SIGTERM} {
		s.awaitCalls((i + 1) * want.Calls / 4)
		service.signal(signal)
		s.allow((i + 2) * want.Calls / 4)
		service.exits(-1, 0)
		service = s.start("serve", "--listen", address, "--data", "data")
	}
	s.allow(math.MaxInt)
	sameFigures(t, watcher.exits(0).result(), want)
}

func TestRemoteRunIsListedCancelledResumedAndRefused(t *testing.T) {
	s := newSite(t)
	address := s.start("serve", "--listen", "127.0.0.1:0", "--data", "data").address()
	s.write("run.yaml", pooled)
	watcher := s.runRepeatably("--server", address)
	id := watcher.awaits(`watching run (\S+)`)
	watcher.awaits("waiting for a worker")
	if list := s.start("runs", "--server", address).exits(0).stdout.String(); !strings.Contains(list, id) || !strings.Contains(list, "running") {
		t.Errorf("runs printed:\n%s", list)
	}
	s.start("cancel", "nothing", "--server", address).exits(2).says("no run")
	s.start("cancel", id, "--server", address).exits(0)
	if got := watcher.exits(4).result(); got.Status != "cancelled" {
		t.Errorf("status = %s", got.Status)
	}

	s.start("worker", "--server", address, "--pool", "group", "--", "likelihood", "gauss")
	hasEvidence(t, s.runRepeatably("--server", address).exits(0).says(id).result(), boxEvidence)

	s.write("run.yaml", strings.Replace(pooled, "max: 5", "max: 6", 1))
	s.runRepeatably("--server", address).exits(2).says("Nothing was changed")
	s.start("worker", "--server", address, "--pool", "other", "--", "likelihood", "-offset", "1", "gauss")
	s.write("run.yaml", strings.Replace(pooled, "group", "other", 1))
	s.runRepeatably("--server", address).exits(2).says("Nothing was changed")

	fetched := s.lines("run.out/result.json")
	s.start("delete", id, "--server", address).exits(0)
	s.runRepeatably("--server", address).exits(2).says("has the results of the run " + id)
	if !slices.Equal(fetched, s.lines("run.out/result.json")) || len(fetched) == 0 {
		t.Error("the results of a deleted run were replaced")
	}

	s.write("wrong-token", "not-the-token-of-this-service")
	s.start("runs", "--server", address, "--token-file", "wrong-token").exits(1).says("token")
}

func TestServiceCallsTheWorkersThatItsOperatorNames(t *testing.T) {
	s := newSite(t)
	worker := s.start("worker", "--listen", "127.0.0.1:0", "--", "likelihood", "gauss").address()
	address := s.start("serve", "--listen", "127.0.0.1:0", "--data", "data", "--pool", "group="+worker).address()
	s.start("serve", "--listen", "127.0.0.1:0", "--data", "data").exits(1).says("another nestling serve")
	s.write("run.yaml", pooled)
	hasEvidence(t, s.runRepeatably("--server", address).exits(0).result(), boxEvidence)
}

func TestWorkersDialInToALocalRun(t *testing.T) {
	s := newSite(t)
	s.write("run.yaml", pooled)
	p := s.runRepeatably("--listen", "127.0.0.1:0")
	s.start("worker", "--server", p.address(), "--pool", "group", "--", "likelihood", "gauss")
	hasEvidence(t, p.exits(0).result(), boxEvidence)
}
