package report_test

import (
	"bytes"
	"encoding/json"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/nestling/nestling/report"
	"github.com/nestling/nestling/report/posterior"
	"github.com/nestling/nestling/sampler/prior"
)

func encode(t *testing.T, s report.Summary) []byte {
	t.Helper()
	var buffer bytes.Buffer
	if err := s.WriteJSON(&buffer); err != nil {
		t.Fatal(err)
	}
	return buffer.Bytes()
}

func wantAll(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from\n%s", part, text)
		}
	}
}

func TestFiguresOfAwkwardParameters(t *testing.T) {
	s := report.Summarize(awkward(t))
	for j, want := range map[int][2]float64{0: {0.2, 1e-10}, 1: {0.05, 0.14}, 2: {0.005, 0.005}, 6: {1e-120, 3e-121}, 7: {0.1, 0}} {
		p := s.Parameters[j]
		if !(math.Abs(float64(p.Mean)-want[0]) <= 4*float64(p.MeanError) && math.Abs(float64(p.SD)-want[1]) <= 4*float64(p.SDError)) {
			t.Errorf("%s = %g ± %g, want %g ± %g", p.Name, p.Mean, p.SD, want[0], want[1])
		}
	}
	for j, want := range map[int]posterior.Kind{1: posterior.TwoSided, 2: posterior.UpperLimit, 3: posterior.Unconstrained, 5: posterior.Unconstrained} {
		if p := s.Parameters[j]; p.Interval95.Kind != want {
			t.Errorf("%s is %s, want %s", p.Name, p.Interval95.Kind, want)
		}
	}
	if zero := s.Parameters[4].Probabilities[0]; zero.Value != 0 || math.Abs(float64(zero.Probability)-0.5) > 2/math.Sqrt(float64(s.ESS)) {
		t.Errorf("first probability = %+v, want 0.5 at 0", zero)
	}
	wantAll(t, s.Text(), "-15.0234 ± 0.0081", "0.20000000000 ± ", "e-120 ± 0.", "< 0.01", "≤ 4", "unconstrained",
		"its error is often too small", `Warning: "undefined" has no finite value`)
	wantAll(t, s.LaTeX(), `$m_{\nu }$`, `$< 0.01`, `\times 10^{-120}`, `$\ln Z$ & $-15.0234 \pm 0.0081$`)
}

func TestJSONIsValidRepeatableAndReadsBack(t *testing.T) {
	broken, empty := awkward(t), awkward(t)
	broken.Result.Verification.ParetoK, broken.Result.Estimates[0].Error = math.Inf(1), math.NaN()
	broken.Config = math.Inf(1)
	empty.Result = nil
	for _, run := range []report.Run{correlated(t, 100), broken, empty} {
		s := report.Summarize(run)
		data := encode(t, s)
		var back report.Summary
		if err := json.Unmarshal(data, &back); err != nil {
			t.Fatal(err)
		}
		if !bytes.Equal(data, encode(t, back)) || back.Text() != s.Text() || !bytes.Equal(data, encode(t, report.Summarize(run))) {
			t.Errorf("the summary changed on reading back or on repeating:\n%s", data)
		}
	}
}

func TestJSONKeepsItsNames(t *testing.T) {
	wantAll(t, string(encode(t, report.Summarize(correlated(t, 100)))), `"status": "converged"`, `"method": "auto"`, `"seed": 1`,
		`"calls": 100`, `"failed_calls": 0`, `"repeated_calls": 0`, `"log_evidence": -15.0234`, `"log_evidence_error": 0.0081`,
		`"ess"`, `"posterior": "true"`, `"name": "omega_m"`, `"mean"`, `"sd"`, `"median"`, `"modes"`, `"nested": {`, `"ins": {`,
		`"pareto_k": 0.1`, `"warnings": []`, `"version": "test"`, `"config": {`)
}

func TestAModeWhoseWeightsUnderflowIsStillDescribed(t *testing.T) {
	run := synthetic(t, []prior.Parameter{uniform("x", 0, 1)}, 1000, func(r *rand.Rand) ([]float64, int) {
		mode := r.IntN(2)
		return []float64{0.2 + 0.5*float64(mode) + 0.01*r.NormFloat64()}, mode
	})
	for i, sample := range run.Result.Samples {
		run.Result.Samples[i].LogWeight -= 5000 * float64(sample.Mode)
	}
	s := report.Summarize(run)
	if whole, faint := s.Parameters[0], s.Modes[1].Parameters[0]; !(math.Abs(float64(whole.Mean-0.2)) < float64(4*whole.MeanError) &&
		math.Abs(float64(faint.Mean-0.7)) < float64(4*faint.MeanError)) {
		t.Errorf("means = %g overall and %g in the faint mode, want 0.2 and 0.7", whole.Mean, faint.Mean)
	}
}

func TestTextIsBriefAndHarmless(t *testing.T) {
	run := lattice(t, 10)
	number := addCall(&run, math.NaN(), 0.5, 0.25)
	run.FailedCalls = 2
	message := "Traceback\r\n" + strings.Repeat("  frame\n", 5000) + "ValueError: \x1b[2Jbad"
	run.Failures = []report.Failure{{Number: number, Message: message}, {Number: number, Message: message}}
	text := report.Summarize(run).Text()
	wantAll(t, text, "100 separate modes", "and 80 more", "of which 2 failed", "failed at x = 15, y = 7.5", "Traceback\n", "ValueError")
	if lines := strings.Count(text, "\n"); lines > 60 || strings.ContainsAny(text, "\x1b\r") {
		t.Errorf("the text has %d lines, or control characters:\n%q", lines, text)
	}
}
