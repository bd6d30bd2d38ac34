package tests

import (
	"os/exec"
	"strings"
	"testing"
)

func TestFolderWithAVeryLongPath(t *testing.T) {
	s := newSite(t)
	out := strings.Repeat(strings.Repeat("deep", 50)+"/", 12) + "run.out"
	s.describe(box, "gauss", "max_calls: 1000")
	s.runRepeatably("--out", out).exits(3)
	s.describe(box, "gauss")
	got := s.runRepeatably("--out", out).exits(0).says("resuming").result()
	hasEvidence(t, got, boxEvidence)
	sameFigures(t, s.start("show", out, "--json").exits(0).result(), got)
}

// withoutLocks gives a way to start nestling as on a file system that has no locks.
func (s site) withoutLocks() func(args ...string) *process {
	if _, err := exec.LookPath("gcc"); err != nil {
		s.Skip("this needs gcc; run tools/setup")
	}
	if output, err := exec.Command("gcc", "-o", s.path("nolocks"), "testdata/nolocks/nolocks.c").CombinedOutput(); err != nil {
		s.Fatalf("%v\n%s", err, output)
	}
	return func(args ...string) *process {
		return s.startProgram(s.path("nolocks"), append([]string{"nestling"}, args...)...)
	}
}

func TestFileSystemWithoutLocksHasOneWriter(t *testing.T) {
	s := newSite(t)
	start, run := s.withoutLocks(), []string{"run", "run.yaml", "--json", "--seed", "1", "--parallel", "8", "--workers", "1"}
	s.describe(box, "-record calls -gate gate gauss")
	s.allow(1500)
	p := start(run...)
	s.awaitCalls(1500)
	start(run...).exits(1).says("another nestling process")
	s.run().exits(1).says("another nestling process")
	if got := start("show", "run.out", "--json").exits(0).result(); got.Status != "running" {
		t.Errorf("show gave:\n%s", got.Text())
	}
	s.allow(1e9)
	got := p.exits(0).result()
	hasEvidence(t, got, boxEvidence)
	sameFigures(t, start(run...).exits(0).result(), got)
}
