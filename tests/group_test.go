package tests

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"
)

func (s site) serve(address string, args ...string) *process {
	s.Helper()
	p := s.start(append([]string{"serve", "--listen", address, "--data", "data"}, args...)...)
	p.address()
	return p
}

const anyPort = "127.0.0.1:0"

// gatedLikelihood notes each call as it begins. It answers as many as its argument
// says, and then none while the file "shut" exists.
const gatedLikelihood = `left=$1
echo @exact
while read -r x y; do
  echo "$$ $x $y" >> calls
  if [ $((left -= 1)) -lt 0 ] && [ -e shut ]; then
    echo "$x $y" >> slow
    while [ -e shut ]; do sleep 0.05; done
  fi
  sleep 0.5
  echo "@lnL -1"
done`

func TestSlowCallsUnderWayAreNotMadeAgainAfterAKill(t *testing.T) {
	s := newSite(t)
	address := "127.0.0.1:" + s.reservePort()
	service := s.serve(address)
	s.write("gated.sh", gatedLikelihood)
	s.write("shut", "")
	const workers = 4
	for range workers { // Each has passed its probe after three calls.
		s.start("worker", "--server", address, "--pool", "group", "--", "sh", "gated.sh", "3").awaits("joined")
	}
	s.write("run.yaml", pooled+"max_calls: 40\n")
	watcher := s.runRepeatably("--server", address, "--out", "local")
	s.must(os.Symlink("data/runs/"+watcher.awaits(`watching run (\S+)`), s.path("run.out")))
	s.until("every worker to be in a call", func() bool { return len(s.lines("slow")) == workers && s.stored() > 0 })
	service.kill()
	s.serve(address)
	s.must(os.Remove(s.path("shut")))
	if got := watcher.exits(3).result(); got.Calls != 40 {
		t.Errorf("calls = %d", got.Calls)
	}
	for _, point := range s.lines("slow") {
		if count := strings.Count(s.read("calls"), " "+point+"\n"); count != 1 {
			t.Errorf("the call at %s was made %d times", point, count)
		}
	}
}

func TestRunIsHeldAfterThreeCrashesWithNoProgress(t *testing.T) {
	s := newSite(t)
	address := "127.0.0.1:" + s.reservePort()
	service := s.serve(address)
	s.allow(0)
	s.start("worker", "--server", address, "--pool", "stuck", "--", "likelihood", "-gate", "gate", "gauss").awaits("joined")
	s.write("run.yaml", strings.Replace(pooled, "group", "stuck", 1))
	watcher := s.run("--server", address)
	id := watcher.awaits(`watching run (\S+)`)
	s.until("the run to be active", func() bool { return strings.Contains(s.read("data/runs/"+id+"/service.json"), `"active":true`) })
	state := func() string { return s.start("runs", "--server", address).exits(0).stdout.String() }
	for crash := range 3 {
		if list := state(); !strings.Contains(list, "running") {
			t.Fatalf("after %d crashes:\n%s", crash, list)
		}
		service.kill()
		service = s.serve(address)
	}
	watcher.exits(4).says("held", "crashed 3 times")
	s.start("resume", id, "--server", address).exits(0)
	for range 3 { // A stop is no crash.
		service.signal(syscall.SIGTERM)
		service.exits(0)
		service = s.serve(address, "--drain", "0s")
	}
	if list := state(); !strings.Contains(list, "running") {
		t.Errorf("after resuming:\n%s", list)
	}
}

func TestRunThatMakesProgressOutlivesAnyNumberOfCrashes(t *testing.T) {
	s := newSite(t)
	s.write("pool.token", "the token of the workers alone")
	address := s.start("worker", "--listen", anyPort, "--token-file", "pool.token", "--", "likelihood", "-sleep", "5ms", "gauss").address()
	flags := []string{"--pool", "group=" + address, "--pool-token-file", "pool.token"}
	service := s.serve(anyPort, flags...)
	s.write("run.yaml", pooled+"target: {ess: 1000000}\n") // So that it cannot finish.
	id := s.run("--server", service.address(), "--out", "local").awaits(`watching run (\S+)`)
	s.must(os.Symlink("data/runs/"+id, s.path("run.out")))
	for stored, crash := 0, 0; crash < 3; crash++ {
		s.until("progress", func() bool { return s.stored() > stored })
		service.kill()
		stored = s.stored()
		service = s.serve(anyPort, flags...)
	}
	if list := s.start("runs", "--server", service.address()).exits(0).stdout.String(); !strings.Contains(list, "running") {
		t.Errorf("runs printed:\n%s", list)
	}
}

func TestSIGTERMStoresTheCallsUnderWay(t *testing.T) {
	s := newSite(t)
	service := s.serve(anyPort, "--drain", "2m", "--log-format", "json")
	s.write("gated.sh", gatedLikelihood)
	s.write("shut", "")
	s.start("worker", "--server", service.address(), "--pool", "group", "--", "sh", "gated.sh", "0")
	s.write("run.yaml", pooled)
	id := s.run("--server", service.address(), "--out", "local").awaits(`watching run (\S+)`)
	s.awaitCalls(1)
	service.signal(syscall.SIGTERM)
	service.awaits("draining")
	s.must(os.Remove(s.path("shut")))
	service.exits(0)
	s.must(os.Symlink("data/runs/"+id, s.path("run.out")))
	if stored, made := s.stored(), len(s.lines("calls")); stored != made {
		t.Errorf("%d of %d calls are stored", stored, made)
	}
	for line := range strings.Lines(service.stderr.String()) {
		if !json.Valid([]byte(line)) {
			t.Errorf("the log has the line %q", line)
		}
	}
}

func TestUserLendsWorkersAndReadsTheRunFromTheService(t *testing.T) {
	s := newSite(t)
	address := s.serve(anyPort).address()
	s.start("health", "--server", address).exits(0)
	s.start("token", "create", "alice", "--data", "data", "--file", "alice.token").exits(0)
	s.write("bob.token", s.start("token", "create", "Bob", "--data", "data").exits(0).stdout.String())
	as := func(user string, args ...string) *process {
		return s.start(append(args, "--server", address, "--token-file", user+".token")...)
	}
	run := []string{"run", "run.yaml", "--json", "--seed", "1", "--workers", "2", "--parallel", "32"}

	s.describe(box, "-record calls -pids pids -gate gate gauss")
	s.allow(600)
	first := as("alice", run...)
	id := first.awaits(`watching run (\S+)`)
	s.awaitCalls(1000)
	first.signal(os.Interrupt)
	first.exits(4).says("the same command resumes")
	if living := s.livingWorkers(); len(living) > 0 {
		t.Errorf("the workers %v outlived the command", living)
	}
	s.describe(box, "-offset 1 gauss")
	as("alice", run...).exits(2).says("Nothing was changed")
	s.describe(box, "gauss")
	as("bob", run...).exits(2).says("not this token's")
	want := as("alice", run...).exits(0).result()
	hasEvidence(t, want, boxEvidence)
	if record := s.read("data/runs/" + id + "/service.json"); strings.Contains(record, "gauss") {
		t.Errorf("the service was sent the command: %s", record)
	}

	sameFigures(t, as("alice", "show", id, "--json").exits(0).result(), want)
	as("bob", "show", id).exits(2).says("no run")
	as("alice", "export", "run.out", "--format", "getdist", "--out", "chains").exits(0)
	as("alice", "export", id, "--format", "csv", "--out", "samples.csv").exits(0)
	as("alice", "plot", "run.yaml", "--params", "y", "--out", "y.svg").exits(0)
	as("alice", "plot", id, "--params", "z").exits(2).says("z")
	if s.read("chains/chain.txt") != s.read("run.out/getdist/chain.txt") || len(s.lines("samples.csv")) < 1000 || !strings.Contains(s.read("y.svg"), "<svg") {
		t.Error("the exports are not the run's")
	}
	s.start("export", "run.out").exits(2).says("--server")

	s.start("token", "revoke", "bob", "--data", "data").exits(0)
	as("bob", "runs").exits(1).says("token")
	if list := s.start("token", "list", "--data", "data").exits(0).stdout.String(); !strings.Contains(list, "alice") || strings.Contains(list, s.lines("alice.token")[0]) {
		t.Errorf("token list printed:\n%s", list)
	}
	as("alice", "delete", id).exits(0)
	as("alice", "show", id).exits(2)
}

func TestLentWorkersThatCannotStartStopTheRun(t *testing.T) {
	s := newSite(t)
	address := s.serve(anyPort).address()
	s.write("run.yaml", box+fmt.Sprintf("likelihood:\n  command: [sh, -c, %q]\n", "echo cannot find the data >&2; exit 1"))
	s.run("--server", address).exits(1).says("cannot find the data")
	if list := s.start("runs", "--server", address).exits(0).stdout.String(); strings.Contains(list, "running") {
		t.Errorf("runs printed:\n%s", list)
	}
}
