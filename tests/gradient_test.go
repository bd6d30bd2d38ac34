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
