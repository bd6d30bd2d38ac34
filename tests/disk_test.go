package tests

import (
	"crypto/rand"
	"io"
	"math"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"syscall"
	"testing"
)

// smallDisk mounts a disk of 32 MiB as the folder "data".
func (s site) smallDisk() {
	s.Helper()
	s.must(os.Mkdir(s.path("data"), 0o700))
	if said, err := exec.Command("mount", "-t", "tmpfs", "-o", "size=32m", "tmpfs", s.path("data")).CombinedOutput(); err != nil {
		s.Skipf("cannot mount a small disk: %s", said)
	}
	s.Cleanup(func() { s.must(exec.Command("umount", "--lazy", s.path("data")).Run()) })
}

// fillDisk takes all the space that is free now.
func (s site) fillDisk() {
	s.Helper()
	filler, err := os.OpenFile(s.path("data/filler"), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	s.must(err)
	defer filler.Close()
	_, _ = io.Copy(filler, rand.Reader) // It ends only with the space.
}

func (s site) freeDisk() { s.must(os.Remove(s.path("data/filler"))) }

// listed gives a run's line of nestling runs, or nothing.
func (s site) listed(address, id string) string {
	s.Helper()
	return regexp.MustCompile(`(?m)^` + id + ` .*$`).FindString(s.start("runs", "--server", address).exits(0).stdout.String())
}

func TestRunWaitsForDiskSpaceAndLosesNoCall(t *testing.T) {
	s := newSite(t)
	s.smallDisk()
	s.describe(box, "gauss")
	want := s.run("--parallel", "16", "--out", "local").exits(0).result()

	address := "127.0.0.1:" + s.reservePort()
	service := s.serveHTTP("--listen", address)
	admin := service.grant("operator", "admin")
	s.allow(want.Calls / 4)
	s.start("worker", "--server", address, "--pool", "group", "--", "likelihood", "-record", "calls", "-gate", "gate", "gauss")
	s.write("run.yaml", pooled)
	watcher := s.run("--parallel", "16", "--server", address)
	id := watcher.awaits(`watching run (\S+)`)
	s.awaitCalls(want.Calls / 4)
	s.fillDisk()
	s.allow(want.Calls/4 + 100)
	watcher.awaits("waiting for disk space")
	if page := service.get("/api/runs/"+id, admin, 200); !strings.Contains(page, "waiting for disk space") {
		t.Errorf("the page says %s", page)
	}
	if metrics := service.get("/metrics", admin, 200); total(metrics, "nestling_runs_waiting_for_space", "") != 1 {
		t.Errorf("the metrics are:\n%s", metrics)
	}
	s.allow(math.MaxInt) // The run itself has to hold back now.

	service.signal(syscall.SIGTERM)
	service.exits(0)
	made := len(s.lines("calls"))
	if stored := s.storedIn("data/runs/" + id); made-stored > s.repeats() || made > want.Calls/2 {
		t.Errorf("%d calls of %d were made, and %d are stored", made, want.Calls, stored)
	}
	s.fillDisk()
	s.serveHTTP("--listen", address)
	s.start("export", id, "--server", address, "--format", "csv").exits(0)
	if line := s.listed(address, id); !strings.Contains(line, "running") {
		t.Errorf("on a full disk the run is listed as %q", line)
	}
	s.freeDisk()
	sameFigures(t, watcher.exits(0).result(), want)
}

func TestRunWaitsForSpaceForItsFiles(t *testing.T) {
	s := newSite(t)
	s.smallDisk()
	service := s.serveHTTP()
	s.start("worker", "--server", service.grpc, "--pool", "group", "--", "likelihood", "gauss")
	s.write("run.yaml", pooled)
	first := s.runRepeatably("--server", service.grpc).exits(0)
	id := first.awaits(`watching run (\S+)`)

	// Resuming a finished run writes its files again, and they take more than this.
	s.write("data/spare", strings.Repeat("x", 64<<10))
	s.fillDisk()
	s.must(os.Remove(s.path("data/spare")))
	again := s.runRepeatably("--server", service.grpc)
	again.awaits("waiting for disk space")
	s.freeDisk()
	sameFigures(t, again.exits(0).says(id).result(), first.result())
}

func TestRunsAreCancelledAndDeletedOnAFullDisk(t *testing.T) {
	s := newSite(t)
	s.smallDisk()
	address := "127.0.0.1:" + s.reservePort()
	service := s.serve(address)
	s.allow(200)
	s.start("worker", "--server", address, "--pool", "group", "--", "likelihood", "-record", "calls", "-gate", "gate", "gauss")
	s.write("run.yaml", pooled)
	served := s.run("--server", address).awaits(`watching run (\S+)`)
	s.awaitCalls(200)
	s.write("run.yaml", strings.Replace(pooled, "group", "empty", 1))
	idle := s.run("--server", address, "--out", "idle").awaits(`watching run (\S+)`)

	s.fillDisk()
	s.start("cancel", idle, "--server", address).exits(0)
	service.kill()
	s.must(os.Remove(s.path("data/reserve.tmp"))) // From here on nothing at all can be written.
	s.fillDisk()
	restarted := s.serve(address)
	if line := s.listed(address, idle); !strings.Contains(line, "cancelled") {
		t.Errorf("after a restart the cancelled run is listed as %q", line)
	}
	s.run("--server", address, "--out", "new").exits(1).says("disk or quota is full", "nestling delete")
	s.start("cancel", served, "--server", address).exits(0)
	if line := s.listed(address, served); !regexp.MustCompile(`cancelled .* [\d.]+ kB`).MatchString(line) {
		t.Errorf("the run is listed as %q; the service said:\n%s", line, &restarted.stderr)
	}
	s.start("delete", idle, served, "--server", address).exits(0)
	if left := s.listed(address, idle) + s.listed(address, served); left != "" {
		t.Errorf("%q is left", left)
	}
}
