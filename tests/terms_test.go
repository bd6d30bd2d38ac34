package tests

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/nestling/nestling/report"
)

// pull is a term that measures one parameter, and notes its calls in a file of its name.
func pull(name, param string, mean, sd float64) string {
	return fmt.Sprintf("  - {name: %s, params: [%s], command: likelihood -record %[1]s -mean %[3]v -sd %v pull}\n", name, param, mean, sd)
}

var twoTerms = "likelihood:\n" + pull("first", "x", 0, 0.5) + pull("second", "y", 1, 0.2)

func (s site) reweight(file string) *process {
	s.write("new.yaml", file)
	return s.start("reweight", "run.out", "new.yaml", "--json", "--seed", "1", "--parallel", "32")
}

func logNormal(x, sd float64) float64 { return -x*x/(2*sd*sd) - math.Log(sd*math.Sqrt(2*math.Pi)) }

func warns(t *testing.T, got report.Summary, phrase string) {
	t.Helper()
	if !strings.Contains(strings.Join(got.Warnings, "\n"), phrase) {
		t.Errorf("no warning says %q: %q", phrase, got.Warnings)
	}
}

func TestSumOfTermsResumesAndHasEachChiSquared(t *testing.T) {
	s := newSite(t)
	s.write("run.yaml", box+twoTerms)
	whole := s.run("--parallel", "32", "--out", "whole").exits(0).result()
	hasEvidence(t, whole, boxEvidence)
	chi2 := whole.Parameters[3]
	if chi2.Name != "chi2_second" {
		t.Fatalf("the last parameter is %s", chi2.Name)
	}
	near(t, "its mean", chi2.Mean, 1-2*logNormal(0, 0.2), 4*chi2.MeanError)

	s.write("run.yaml", box+twoTerms+"max_calls: 2000\n")
	s.run("--parallel", "32").exits(3)
	s.write("run.yaml", box+strings.Replace(twoTerms, "-mean 1", "-mean 1.1", 1))
	s.run("--parallel", "32").exits(2).says("Nothing was changed")
	s.write("run.yaml", box+twoTerms)
	sameFigures(t, s.run("--parallel", "32").exits(0).result(), whole)
}

func TestBrokenTermIsNamed(t *testing.T) {
	s := newSite(t)
	s.write("run.yaml", box+twoTerms+"  - {name: cmb, command: likelihood broken}\n")
	s.run().exits(1).says("term cmb: cannot open spectrum.dat")
}

func TestSlowTermIsCalledOnlyWhenASlowParameterChanges(t *testing.T) {
	s := newSite(t)
	s.write("run.yaml", strings.Replace(box, "y: {", "y: {quick: true, ", 1)+twoTerms)
	got := s.runRepeatably("--workers", "3").exits(0).result()
	hasEvidence(t, got, boxEvidence)
	slow, distinct := s.lines("first"), map[string]bool{}
	for _, line := range slow {
		distinct[strings.Fields(line)[1]] = true
	}
	near(t, "the slow term's calls", float64(len(slow)), float64(len(distinct)), 0.01*float64(len(slow)))
	near(t, "slow_calls", float64(got.SlowCalls), float64(len(slow)), 0.01*float64(len(slow)))
	if got.Verification.Calls < 8*int(got.ESS) {
		t.Errorf("an ESS of %.0f from %d calls does not count by families", got.ESS, got.Verification.Calls)
	}
}

func TestConstraintsCostNoCallAndRenormalize(t *testing.T) {
	s := newSite(t)
	s.describe(box, "-record calls gauss", "constraints: [x < y]", "max_calls: 1500")
	if got := s.runRepeatably("--workers", "1").exits(3).result(); got.Calls != 1500 || len(s.lines("calls")) != 1500+got.RepeatedCalls {
		t.Errorf("%d calls are reported, and %d were made", got.Calls, len(s.lines("calls")))
	}
	s.describe(box, "-record calls gauss", "constraints: [x < y]")
	got := s.runRepeatably().exits(0).result()
	hasEvidence(t, got, boxEvidence) // Half of the mass, in half of the prior.
	near(t, "the allowed fraction", got.Prior.AllowedFraction, 0.5, 4*got.Prior.AllowedFractionError)
	for _, line := range s.lines("calls") {
		var time, x, y float64
		if _, err := fmt.Sscan(line, &time, &x, &y); err != nil || x >= y {
			t.Fatalf("the likelihood was called at %s", line)
		}
	}
	s.describe(box, "gauss")
	s.runRepeatably("--out", "whole").exits(0)
	if text := s.start("compare", "whole", "run.out").exits(0).stdout.String(); !strings.Contains(text, "renormalized for x < y") {
		t.Errorf("compare does not show the constraint:\n%s", text)
	}
	s.describe(box, "gauss", "constraints: [x < y + 1]")
	s.run().exits(2).says("the constraints were")
}

func TestReweightCallsOnlyWhatIsNew(t *testing.T) {
	s := newSite(t)
	s.write("run.yaml", box+twoTerms)
	s.runRepeatably().exits(0)
	before := len(s.lines("first"))
	got := s.reweight(box + twoTerms + pull("third", "x", 0.3, 1)).exits(0).result()
	hasEvidence(t, got, boxEvidence+logNormal(0.3, math.Hypot(0.5, 1)))
	if old := len(s.lines("first")) - before; old > 10 || got.Verification.Calls != 0 {
		t.Errorf("an old term was called %d times, and verification took %d calls", old, got.Verification.Calls)
	}
}

func TestReweightToANewPriorTakesNoCall(t *testing.T) {
	s := newSite(t)
	s.describe(box, "gauss")
	s.runRepeatably().exits(0)
	narrower := "params:\n  x: {prior: {dist: truncnorm, loc: 0, scale: 1, min: -5, max: 5}}\n  y: {prior: {min: -4, max: 4}}\n" +
		"constraints: [y > -3]\nlikelihood:\n  command: likelihood "
	s.reweight(narrower+"bowl").exits(2).says("cannot reweight", "unchanged")
	got := s.reweight(narrower + "gauss").exits(0).result()
	if hasEvidence(t, got, logNormal(0, math.Hypot(0.5, 1))-math.Log(7)); got.Calls != 0 {
		t.Errorf("it took %d calls", got.Calls)
	}
}

func TestReweightRefusesATermWhoseCutIsGone(t *testing.T) {
	s := newSite(t)
	s.describe(box, "failing-mode", "  on_failure: exclude")
	s.runRepeatably().exits(0)
	s.reweight(box + "likelihood:\n  command: likelihood -cured failing-mode\n").exits(2).says("and now has a value")
}

func TestReweightNoticesATermThatMovesThePosterior(t *testing.T) {
	s := newSite(t)
	s.write("run.yaml", box+twoTerms)
	s.runRepeatably().exits(0)
	got := s.reweight(box + twoTerms + pull("third", "y", 3, 0.2)).exits(0).result()
	hasEvidence(t, got, boxEvidence+logNormal(2, math.Hypot(0.2, 0.2)))
	near(t, "y, 5 sd from where it was", got.Parameters[1].Mean, 2, 4*got.Parameters[1].MeanError)
	if len(got.Warnings) == 0 {
		t.Error("nothing says that the weights failed")
	}
}

func TestReweightWithANewParameterSamplesAgain(t *testing.T) {
	s := newSite(t)
	s.write("run.yaml", box+twoTerms)
	first := s.runRepeatably().exits(0).result()
	got := s.reweight(box + "  z: {prior: {min: 0, max: 4}}\n" + twoTerms + pull("third", "z", 1, 0.2)).exits(0).says("it lacks z").result()
	if hasEvidence(t, got, boxEvidence-math.Log(4)); got.Calls > first.Calls {
		t.Errorf("it took %d calls, and the first run %d", got.Calls, first.Calls)
	}
}

func TestStartFromEachOfARunsChains(t *testing.T) {
	s := newSite(t)
	s.describe(box, "-cured failing-mode")
	first := s.runRepeatably("--method", "multinest", "--out", "first").exits(0).result()
	for i, path := range []string{"first", "first/getdist/chain", "first/multinest/chain.txt"} {
		s.describe(box, "-cured failing-mode", "start_from: "+path)
		got := s.runRepeatably("--out", fmt.Sprint(i)).exits(0).result()
		hasEvidence(t, got, boxEvidence)
		warns(t, got, "only that one's modes")
		if len(got.Modes) != 2 || got.Calls > first.Calls/2 {
			t.Errorf("%s: %d modes from %d calls", path, len(got.Modes), got.Calls)
		}
	}
	s.describe(box, "gauss", "start_from: first")
	got := s.runRepeatably("--out", "elsewhere").exits(0).result()
	hasEvidence(t, got, boxEvidence)
	s.describe(box, "gauss", "start_from: missing")
	s.run().exits(2).says("cannot start from missing")
}
