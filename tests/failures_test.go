package tests

import (
	"math"
	"strconv"
	"strings"
	"testing"
)

func TestSlowHalfKeepsItsMass(t *testing.T) {
	s := newSite(t)
	s.describe(box, "slow-half")
	got := s.runRepeatably("--workers", "4").exits(0).result()
	hasEvidence(t, got, boxEvidence)
	s.start("export", "run.out", "--format", "getdist", "--out", "chains").exits(0)
	var slow, all float64
	for _, row := range s.table("chains/chain.txt") { // Weight, minus ln posterior, x, y.
		if all += row[0]; row[2] > 0 {
			slow += row[0]
		}
	}
	near(t, "the slow half's mass", slow/all, 0.5, 4*0.5/math.Sqrt(float64(got.ESS)))
}

// table reads a file of numbers, in rows of one length.
func (s site) table(name string) (rows [][]float64) {
	s.Helper()
	for _, line := range s.lines(name) {
		if strings.HasPrefix(line, "#") {
			continue
		}
		var row []float64
		for field := range strings.FieldsSeq(line) {
			value, err := strconv.ParseFloat(field, 64)
			s.must(err)
			row = append(row, value)
		}
		if rows = append(rows, row); len(row) != len(rows[0]) {
			s.Fatalf("%s has rows of %d and %d numbers", name, len(rows[0]), len(row))
		}
	}
	if len(rows) == 0 {
		s.Fatalf("%s is missing or empty", name)
	}
	return rows
}

func TestFailingModeIsNotConvergedUntilRetried(t *testing.T) {
	s := newSite(t)
	s.describe(box, "failing-mode")
	got := s.runRepeatably().exits(3).says("the solver diverged", "at x = ").result()
	if got.Status != "unverified" || got.FailedCalls == 0 || len(got.Warnings) == 0 || !strings.Contains(got.Failures[0].Message, "diverged") {
		t.Errorf("the result hides the failures:\n%s", got.Text())
	}

	s.describe(box, "-cured failing-mode")
	cured := s.runRepeatably("--retry-failed").exits(0).result()
	hasEvidence(t, cured, boxEvidence)
	if cured.FailedCalls != 0 || cured.RepeatedCalls < got.FailedCalls {
		t.Errorf("%d failed calls and %d repeated, after retrying %d", cured.FailedCalls, cured.RepeatedCalls, got.FailedCalls)
	}
	sameFigures(t, s.start("show", "run.out", "--json").exits(0).result(), cured)
}

func TestOnFailureStopStopsAtTheFirst(t *testing.T) {
	s := newSite(t)
	s.describe(box, "failing-mode", "  on_failure: stop")
	s.runRepeatably().exits(1).says("on_failure is stop", "the solver diverged", "at x = ")
	s.describe(box, "-cured failing-mode", "  on_failure: stop")
	got := s.runRepeatably().exits(0).result()
	if hasEvidence(t, got, boxEvidence); got.FailedCalls != 0 {
		t.Errorf("%d failed calls were kept", got.FailedCalls)
	}
}

func TestFirstCallsAllFail(t *testing.T) {
	s := newSite(t)
	s.describe(box, "broken")
	s.runRepeatably().exits(1).says("all failed", "cannot open spectrum.dat", "at x = ")
	// The corrected file has other priors too, and is not held to the old ones.
	s.describe(strings.ReplaceAll(box, "5", "10"), "gauss")
	hasEvidence(t, s.runRepeatably().exits(0).result(), -math.Log(400))
}

func TestNineTenthsFailingGoesOn(t *testing.T) {
	s := newSite(t)
	s.describe(box, "mostly-failing")
	hasEvidence(t, s.runRepeatably().exits(0).result(), boxEvidence)
}

// Until five faults have struck, no worker gets past its hundredth call. So the
// run cannot end without them, nor with only its first four workers.
func TestCrashingAndHangingWorkers(t *testing.T) {
	for fault, timeout := range map[string]string{"crash": "1h", "hang": "1"} {
		t.Run(fault, func(t *testing.T) {
			s := newSite(t)
			s.describe(strings.ReplaceAll(box, "5", "10"), "-pids pids -fault "+fault+" -fault-at 100 -faults 5 bowl", "  timeout: "+timeout)
			got := s.runRepeatably("--workers", "4").exits(0).result()
			hasEvidence(t, got, -4.153587)
			if got.FailedCalls != 0 || len(s.lines("faults")) < 5 || len(s.lines("pids")) <= 4 || len(s.livingWorkers()) > 0 {
				t.Errorf("%d calls failed after %d faults; %d workers were started, and %v live on",
					got.FailedCalls, len(s.lines("faults")), len(s.lines("pids")), s.livingWorkers())
			}
		})
	}
}

// The default window follows the clock, so this run is a new draw each time. It
// allows seven errors, which a right answer never misses.
func TestDefaultWindow(t *testing.T) {
	s := newSite(t)
	s.describe(box, "slow-half")
	got := s.run("--workers", "4").exits(0, 3).result()
	near(t, "ln Z", got.LogEvidence, boxEvidence, 7*got.LogEvidenceError)
	near(t, "the error of ln Z", got.LogEvidenceError, 0, 0.03)
}

func TestNaN(t *testing.T) {
	s := newSite(t)
	const params = "params:\n  x: {prior: {min: -1, max: 1}}\n  y: {prior: {min: 0, max: 1}}\n"
	s.describe(params, "nan")
	p := s.runRepeatably().exits(0, 3).says("NaN")
	if got := p.result(); got.FailedCalls == 0 || (got.Status == "converged") != (p.command.ProcessState.ExitCode() == 0) {
		t.Errorf("the result hides the failures:\n%s", got.Text())
	}
	s.describe(params, "nan", "  on_failure: exclude")
	got := s.runRepeatably().exits(0).result()
	hasEvidence(t, got, -2.079442)
	for _, parameter := range got.Parameters {
		near(t, parameter.Name, parameter.Mean, 2.0/3, 4*parameter.MeanError)
	}
}

func TestNoisyLikelihoodEndsAndResumes(t *testing.T) {
	s := newSite(t)
	s.describe(box, "noisy", "max_calls: 1500")
	s.runRepeatably().exits(3)
	s.describe(box, "-seed 1 noisy")
	got := s.runRepeatably().exits(0, 3).result()
	near(t, "ln Z", got.LogEvidence, -4.480170, 4*got.LogEvidenceError)
}

func TestDerivedValues(t *testing.T) {
	s := newSite(t)
	const params = box + "  sum: {derived: true}\n  product: {derived: true}\n  tiny: {derived: true}\n"
	s.describe(params, "derived", "max_calls: 3000") // So that they pass through the store too.
	s.runRepeatably().exits(3)
	s.describe(params, "derived")
	got := s.runRepeatably().exits(0).result()
	hasEvidence(t, got, boxEvidence)
	sum, tiny := got.Parameters[2], got.Parameters[4]
	near(t, "mean of the sum", sum.Mean, 3, 4*sum.MeanError)
	near(t, "sd of the sum", sum.SD, 0.5, 4*sum.SDError)
	near(t, "mean of tiny", tiny.Mean, 1e-120, 4*tiny.MeanError)
	for _, row := range s.table("run.out/getdist/chain.txt") {
		near(t, "a sample's sum", row[4], row[2]+row[3], 1e-7)
	}
	s.table("run.out/multinest/chain.txt")
	s.table("run.out/multinest/chainpost_equal_weights.dat")
}

func TestNothingAllowed(t *testing.T) {
	s := newSite(t)
	s.describe("params:\n  x: {prior: {min: 0, max: 1}}\n", "nothing")
	s.runRepeatably().exits(1).says("no allowed point")
}
