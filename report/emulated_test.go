package report_test

import (
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/nestling/nestling/report"
	"github.com/nestling/nestling/sampler"
	"github.com/nestling/nestling/sampler/prior"
)

// emulatedRun has a faint second mode, and one true call, which failed.
func emulatedRun(t *testing.T, n int) report.Run {
	run := synthetic(t, []prior.Parameter{uniform("x", 0, 1)}, n, func(r *rand.Rand) ([]float64, int) {
		if r.Float64() < 0.005 {
			return []float64{0.8 + 0.01*r.NormFloat64()}, 1
		}
		return []float64{0.3 + 0.01*r.NormFloat64()}, 0
	})
	run.Result.Emulated, run.History = run.History, &sampler.History{Dimensions: 1, Points: []float64{0.125}, LogLikes: []float64{math.NaN()}}
	run.Result.Verification = &sampler.Verification{Calls: 40, Draws: 40, ParetoK: math.NaN(), Divergence: 0.002}
	run.Failures = []report.Failure{{Number: 0, Message: "no"}}
	return run
}

func TestEmulatedResultSaysSo(t *testing.T) {
	dir := t.TempDir()
	s, err := report.WriteAll(dir, emulatedRun(t, 2000))
	if err != nil {
		t.Fatal(err)
	}
	if s.Posterior != "emulated" || s.Verification.Divergence != 0.002 || s.Failures[0].Point[0] != 0.125 ||
		!(math.Abs(float64(s.Modes[0].Parameters[0].Mean)-0.3) < 0.001) || !strings.Contains(s.Text(), "0.002 nats") {
		t.Errorf("summary:\n%s", s.Text())
	}
	for _, name := range []string{"getdist/chain.properties.ini", "multinest/chain.properties.ini", "table.tex"} {
		if text, err := os.ReadFile(filepath.Join(dir, name)); !strings.Contains(string(text), "emulated") {
			t.Errorf("%s does not say that it is emulated (%v)", name, err)
		}
	}
}

func TestThinningKeepsTheTargetAndEveryMode(t *testing.T) {
	run := emulatedRun(t, 100_000)
	whole := report.Summarize(run)
	if kept := report.Thin(run.Result, 50_000); kept != run.Result {
		t.Error("a sample that the target needs was thinned")
	}
	run.Result = report.Thin(run.Result, 2000)
	thin, squares := report.Summarize(run), 0.0
	for _, sample := range run.Result.Samples {
		squares += math.Exp(2 * sample.LogWeight)
	}
	if rows := len(run.Result.Samples); rows > 22_000 || thin.ESS < 15_000 || math.Abs(float64(thin.ESS)*squares-1) > 1e-9 {
		t.Errorf("%d rows, with a stated ESS of %v and a real one of %v", rows, thin.ESS, 1/squares)
	}
	for m, mode := range thin.Modes {
		got, want := mode.Parameters[0], whole.Modes[m].Parameters[0]
		if !(math.Abs(float64(got.Mean-want.Mean)) <= 4*float64(got.MeanError)) || mode.ESS < 300 {
			t.Errorf("mode %d: mean = %v with ESS %v, want %v", m, got.Mean, mode.ESS, want.Mean)
		}
	}
}

func TestASketchHasFewerRowsTheMoreColumnsItHas(t *testing.T) {
	result := emulatedRun(t, 20_000).Result
	if report.Sketch(result, 10) != result {
		t.Error("a small result was thinned")
	}
	// Each of the two modes keeps about a thousand rows.
	if sketch := report.Sketch(result, 1000); len(sketch.Samples) > 2200 || sketch.ESS > float64(len(sketch.Samples)) {
		t.Errorf("%d rows, with a stated ESS of %v", len(sketch.Samples), sketch.ESS)
	}
}
