package tests

import (
	"math"
	"os"
	"testing"
)

func TestBambiNetworksServeLaterRuns(t *testing.T) {
	s := newSite(t)
	s.describe(box+outputs, "derived", "method: bambi")
	first := s.run("--parallel", "4", "--out", "first").exits(0).result()
	hasEvidence(t, first, boxEvidence)
	if first.Posterior != "true" || s.read("first/emulator.png") == "" {
		t.Errorf("the first run:\n%s", first.Text())
	}

	s.write("run.yaml", "params: {y: [2, 5], x: [-5, 5], sum: }\nlikelihood: {emulator: first}\n")
	alone := s.runRepeatably("--out", "alone").exits(3).result()
	near(t, "ln Z from the networks", alone.LogEvidence, math.Log(0.5/30), 0.1)
	near(t, "the mean of the sum", alone.Parameters[2].Mean, 3+0.4*math.Sqrt(2/math.Pi), 0.05)
	if alone.Posterior != "emulated" {
		t.Errorf("on the networks alone:\n%s", alone.Text())
	}

	s.describe(box+outputs, "derived")
	plain := s.run("--method", "multinest", "--parallel", "4", "--out", "plain").exits(0).result()
	s.describe(box+outputs, "derived", "  emulator: first")
	guided := s.run("--parallel", "4", "--out", "guided").exits(0).result()
	hasEvidence(t, guided, boxEvidence)
	if guided.Posterior != "true" || 3*guided.Calls > 2*plain.Calls {
		t.Errorf("%d calls without the networks, and with them:\n%s", plain.Calls, guided.Text())
	}
	s.must(os.RemoveAll(s.path("first")))
	s.start("show", "guided").exits(0)
}
