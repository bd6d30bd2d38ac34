package tests

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

var partition = flag.Duration("partition", 0, "run the test that cuts workers off from the service, for this long")

func TestWorkersThatAreCutOffCostOnlyTime(t *testing.T) {
	if *partition == 0 {
		t.Skip("takes minutes; run it with -partition 1m")
	}
	if _, err := exec.LookPath("ip"); err != nil || os.Geteuid() != 0 {
		t.Skip("network namespaces need root, and ip from iproute2")
	}
	s := newSite(t)
	ip := func(args string) {
		t.Helper()
		if output, err := exec.Command("ip", strings.Fields(args)...).CombinedOutput(); err != nil {
			t.Fatalf("ip %s: %v\n%s", args, err, output)
		}
	}
	// Both ends have a namespace of their own, so the host's network is left alone.
	head, node := fmt.Sprint("nestling-head-", os.Getpid()), fmt.Sprint("nestling-node-", os.Getpid())
	for _, space := range []string{head, node} {
		if output, err := exec.Command("ip", "netns", "add", space).CombinedOutput(); err != nil {
			t.Skipf("this machine does not allow network namespaces: %s", output)
		}
		t.Cleanup(func() { ip("netns delete " + space) })
	}
	ip("-n " + head + " link add wire type veth peer name wire netns " + node)
	for i, space := range []string{head, node} {
		ip(fmt.Sprintf("-n %s address add 192.0.2.%d/24 dev wire", space, i+1))
		ip("-n " + space + " link set lo up")
		ip("-n " + space + " link set wire up")
	}
	in := func(space, command string, args ...string) *process {
		return s.startProgram("ip", append([]string{"netns", "exec", space, filepath.Join(binaries, "nestling"), command, "--plaintext"}, args...)...)
	}

	s.describe(box, "gauss")
	want := s.run("--parallel", "16", "--out", "local").exits(0).result()
	const address = "192.0.2.1:7433"
	in(head, "serve", "--listen", address, "--data", "data").awaits("serving")
	var workers []*process
	for range 4 {
		workers = append(workers, in(node, "worker", "--server", address, "--pool", "group", "--", "likelihood", "-record", "calls", "-sleep", "10ms", "gauss"))
	}
	s.write("run.yaml", pooled)
	watcher := in(head, "run", "run.yaml", "--json", "--seed", "1", "--parallel", "16", "--server", address)
	s.awaitCalls(want.Calls / 3)
	before := s.repeats()
	ip("-n " + head + " link set wire down")
	time.Sleep(*partition)
	ip("-n " + head + " link set wire up")

	got := watcher.exits(0).result()
	sameFigures(t, got, want)
	t.Logf("%d calls, %d failed; %d were repeated after the cut, probes included", got.Calls, got.FailedCalls, s.repeats()-before)
	for _, worker := range workers {
		if !worker.running() {
			t.Errorf("a worker gave up:\n%s", &worker.stderr)
		}
	}
	t.Logf("a worker's log:\n%s", &workers[0].stderr)
}
