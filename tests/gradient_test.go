package tests

import (
	"fmt"
	"math"
	"testing"

	"github.com/nestling/nestling/server/store"
)

func TestGalileanUsesAndStoresTheWorkersGradient(t *testing.T) {
	s := newSite(t)
	const params = "params:\n  x: {prior: {min: -5, max: 5}}\n  y: {prior: {dist: norm, loc: 0, scale: 3}}\n"
	settings := []string{"method: galilean", "multinest: {live_points: 100}"}
	fit := func(out, likelihood string, extra ...string) *process {
		s.describe(params, likelihood, append(extra, settings...)...)
		return s.run("--out", out, "--parallel", "64")
	}
	without, with := fit("without", "bowl").exits(0).result(), fit("with", "-gradient bowl").exits(0).result()
	hasEvidence(t, with, math.Log(math.Sqrt(2*math.Pi)/10/math.Sqrt(10)))
	if with.Calls >= without.Calls {
		t.Errorf("the gradient took %d calls, and its absence %d", with.Calls, without.Calls)
	}

	// The answers after the last snapshot are replayed, which takes their gradients.
	fit("stopped", "-gradient bowl", fmt.Sprint("max_calls: ", with.Calls/3)).exits(3)
	run, err := store.Read(t.Context(), s.path("stopped"))
	s.must(err)
	for _, e := range run.Ahead {
		near(t, "the slope along the cube's first axis", e.Gradient[0], -10*(10*e.Point[0]-5), 1e-9)
	}
	if len(run.Ahead) == 0 {
		t.Error("no answer is left to replay")
	}
	sameFigures(t, fit("stopped", "-gradient bowl").exits(0).result(), with)
}

func TestAutoAddsTheGradientsOfTermsAndResumes(t *testing.T) {
	s := newSite(t)
	const terms = "likelihood:\n  - {name: both, command: likelihood -gradient bowl}\n" +
		"  - {name: one, params: [y], command: likelihood -gradient -mean 1 pull}\n"
	s.write("run.yaml", box+terms)
	whole := s.run("--parallel", "32", "--out", "whole").exits(0).result()
	hasEvidence(t, whole, math.Log(2*math.Pi/100)+logNormal(1, math.Sqrt2))

	s.write("run.yaml", box+terms+fmt.Sprint("max_calls: ", whole.Calls/3))
	s.run("--parallel", "32").exits(3)
	run, err := store.Read(t.Context(), s.path("run.out"))
	s.must(err)
	for _, e := range run.Ahead {
		x, y := 10*e.Point[0]-5, 10*e.Point[1]-5
		near(t, "the slope along x", e.Gradient[0], -10*x, 1e-9)
		near(t, "the slope along y", e.Gradient[1], 10*(1-2*y), 1e-9)
	}
	if len(run.Ahead) == 0 {
		t.Error("no answer is left to replay")
	}
	s.write("run.yaml", box+terms)
	sameFigures(t, s.run("--parallel", "32").exits(0).result(), whole)
}
