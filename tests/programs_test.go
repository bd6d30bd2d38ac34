package tests

import (
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"gonum.org/v1/gonum/stat/distuv"
)

const roughTarget = "target: {ess: 500, log_evidence_error: 0.06}\nmultinest: {live_points: 100}\n"

func TestCosmoMCPriorsCountOnce(t *testing.T) {
	s := newSite(t)
	s.must(os.CopyFS(s.dir, os.DirFS("testdata/cosmomc")))
	s.toolchain("go", "build", "-o", s.path("cosmomc"), "./cosmomc")
	s.write("run.yaml", s.read("run.yaml")+roughTarget)
	got := s.run("--parallel", "16").exits(0).result()

	// The prior of y is normalised on its range. That of x + y is CosmoMC's to apply.
	const step = 0.01
	prior, evidence, meanY := distuv.Normal{Mu: 1, Sigma: 0.5}, 0.0, 0.0
	for x := -1 + step/2; x < 4; x += step {
		for y := step / 2; y < 3; y += step {
			mass := math.Exp(-2.5-x*x/2-2*y*y-(x+y)*(x+y)/8) * prior.Prob(y) / (prior.CDF(3) - prior.CDF(0)) / 10 * step * step
			evidence, meanY = evidence+mass, meanY+mass*y
		}
	}
	near(t, "ln Z", got.LogEvidence, math.Log(evidence), 4*got.LogEvidenceError)
	near(t, "mean of y", float64(got.Parameters[1].Mean), meanY/evidence, 4*float64(got.Parameters[1].SD)/math.Sqrt(float64(got.ESS)))
	if _, err := os.Stat(s.path("run.out/scratch")); got.FailedCalls != 0 || err == nil {
		t.Errorf("%d calls failed, or left their folders: %v", got.FailedCalls, got.Failures)
	}

	s.write("batch/data.ini", s.read("batch/data.ini")+"accuracy_level = 2\n")
	s.run().exits(2).says("template", "Nothing was changed")
}

// unchanged writes a run file, which stops after a few calls, around a script.
func (s site) unchanged(script string) {
	s.write("code.sh", script)
	s.write("input", "x={x} y={y}\n")
	s.write("run.yaml", box+`max_calls: 40
likelihood:
  program: {run: "sh code.sh {file}", template: input, match: 'value (\S+)', returns: chi2}
`)
}

const bowlScript = `awk -F '[= ]' '{ print "value", $2 * $2 + $4 * $4 }' "$1"`

func TestChangedProgramIsRefused(t *testing.T) {
	s := newSite(t)
	s.unchanged(bowlScript)
	s.run().exits(3)
	for _, change := range [][3]string{{"input", "\n", " z=1\n"}, {"run.yaml", `\S+`, `.+`}, {"run.yaml", "chi2", "minus_lnL"}, {"code.sh", "+", "+ 1 +"}} {
		before := s.read(change[0])
		s.write(change[0], strings.Replace(before, change[1], change[2], 1))
		s.run().exits(2).says("Nothing was changed")
		s.write(change[0], before)
	}
	s.write("input", "x={x} y={y}\r\n")
	s.run().exits(3).says("resuming")
}

func TestFailedProgramKeepsItsFolder(t *testing.T) {
	s := newSite(t)
	s.unchanged("echo no convergence >&2; exit 7")
	s.write("run.yaml", s.read("run.yaml")+"  on_failure: stop\n")
	folder := s.run().exits(1).says("status 7", "no convergence").awaits(`its folder is (.*?);`)
	if input, err := os.ReadFile(filepath.Join(folder, "input")); err != nil || strings.Contains(string(input), "{") {
		t.Errorf("the kept input is %q, %v", input, err)
	}
}

func TestProgramUnderAWorker(t *testing.T) {
	s := newSite(t)
	s.unchanged(bowlScript)
	want := s.run("--parallel", "8", "--out", "local").exits(3).result()

	address := s.start("serve", "--listen", "127.0.0.1:0", "--data", "data").address()
	s.start("worker", "--server", address, "--pool", "codes", "--workers", "2", "--program", "run.yaml")
	submitted := s.run("--parallel", "8", "--server", address, "--pool", "codes").exits(3)
	sameFigures(t, submitted.result(), want)

	id := submitted.awaits(`watching run (\S+)`)
	sameFigures(t, s.start("watch", id, "--server", address, "--json").exits(3).result(), want)
	s.start("watch", id, "--server", address, "--out", "local").exits(2).says("holds a run")
}

func TestDESIAsAnUnchangedProgram(t *testing.T) {
	s := newSite(t)
	s.must(os.CopyFS(s.dir, os.DirFS("../examples/desi-program")))
	s.fortran("chi2", "../examples/desi-fortran/bao.f90", "../examples/desi-program/chi2.f90")
	s.write("run.yaml", s.read("run.yaml")+"multinest: {live_points: 100}\n") // Each call starts a process.
	got := s.run("--parallel", "64").exits(0).result()
	s.checkDESI(got)
	near(t, "mean of omega_l", got.Parameters[2].Mean, 1-float64(got.Parameters[0].Mean), 1e-9)
}
