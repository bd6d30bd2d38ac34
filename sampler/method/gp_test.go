package method_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/nestling/nestling/benchmarks/problems"
	"github.com/nestling/nestling/internal/logspace"
	"github.com/nestling/nestling/sampler"
	"github.com/nestling/nestling/sampler/method"
)

func withGP(c *method.Config) { c.Method = "gp" }

func TestGPConvergesInFewCalls(t *testing.T) {
	for _, test := range []struct {
		name         string
		calls, modes int
	}{
		{"desi-lcdm", 200, 1}, {"gauss-8", 300, 1}, {"bent-8", 1000, 1},
		{"rosenbrock-2", 1500, 1}, {"shells-2", 1500, 2}, {"loggamma-2", 1500, 4}, {"distant-twins", 1500, 2},
		{"huge-offset", 300, 1}, {"very-narrow", 300, 1}, {"corner", 300, 1}, {"seam", 300, 1}, {"one-parameter", 300, 1},
		{"prior-tail", 300, 1}, {"thin-degeneracy", 300, 1}, {"constant", 300, 1},
	} {
		t.Run(test.name, func(t *testing.T) {
			t.Parallel()
			r := start(t, find(t, test.name), withGP)
			result := r.finish(t)
			r.checkConverged(t, result)
			if r.history.Told() > test.calls || len(result.Modes) != test.modes || result.Emulated == nil {
				t.Errorf("%d calls and %d modes, emulated = %v; want at most %d, %d and true",
					r.history.Told(), len(result.Modes), result.Emulated != nil, test.calls, test.modes)
			}
		})
	}
}

// The calls scatter by a fifth between seeds here, with the false basins that
// its curved valley throws up.
func TestGPOnACurvedRidge(t *testing.T) {
	t.Parallel()
	var calls []int
	for seed := range uint64(3) {
		r := start(t, find(t, "desi-union3-w0wa"), withGP, func(c *method.Config) { c.Seed = 1 + seed })
		r.checkConverged(t, r.finish(t))
		calls = append(calls, r.history.Told())
	}
	if slices.Sort(calls); calls[1] > 600 {
		t.Errorf("calls = %v, want a median of at most 600", calls)
	}
}

func TestGPFindsAModeOnTheSlopeOfAnother(t *testing.T) {
	t.Parallel()
	problem := find(t, "distant-twins")
	problem.Modes = []problems.Mode{{Center: []float64{-2}, Share: 0.7}, {Center: []float64{3}, Share: 0.3}}
	problem.LogLike = func(v []float64) float64 {
		broad, narrow := math.Log(0.7), math.Log(0.3)
		for _, x := range v {
			broad, narrow = broad+problems.LogNormal(x, -2, 1), narrow+problems.LogNormal(x, 3, 0.6)
		}
		return logspace.Add(broad, narrow)
	}
	r := start(t, problem, withGP)
	r.checkConverged(t, r.finish(t))
}

func TestGPFallsBackAndStaysRight(t *testing.T) {
	noisy, random := find(t, "huge-offset"), rand.New(rand.NewPCG(1, 1))
	noisy.Name, noisy.LogEvidence = "noisy", -4.480170
	noisy.LogLike = func(v []float64) float64 {
		return problems.LogNormal(v[0], 0, 0.5) + problems.LogNormal(v[1], 0, 0.5) + 0.5*random.NormFloat64()
	}
	for _, test := range []struct {
		problem problems.Problem
		way     string
	}{
		{noisy, "importance sampling"}, {find(t, "plateaus"), "importance sampling"},
		{find(t, "eggbox"), "nested sampling"}, {find(t, "mostly-excluded"), "nested sampling"},
	} {
		t.Run(test.problem.Name, func(t *testing.T) {
			t.Parallel()
			r := start(t, test.problem, withGP)
			result := r.finish(t)
			r.checkConverged(t, result)
			if notice := r.Progress().Notice; result.Emulated != nil || !strings.Contains(notice, "goes on by "+test.way) {
				t.Errorf("emulated = %v, with the notice %q", result.Emulated != nil, notice)
			}
		})
	}
}

func TestGPEmulatesDerivedValues(t *testing.T) {
	t.Parallel()
	r := start(t, find(t, "desi-lcdm"), withGP)
	r.history.DerivedCount = 2
	logLike := r.OnUnitCube()
	derive := func(u []float64) float64 { return math.Sqrt(u[0]) * u[1] }
	result, err := sampler.Run(r.Sampler, r.history, 1, func(u []float64) float64 {
		r.history.Derived = append(r.history.Derived, derive(u), 7)
		return logLike(u)
	})
	if err != nil || !result.Converged || result.Emulated == nil {
		t.Fatalf("error %v, result %+v", err, result.Warnings)
	}
	squares := 0.0
	for _, sample := range result.Samples {
		got := result.Emulated.DerivedAt(sample.Number)
		miss := math.Hypot(got[0]/derive(result.Emulated.Point(sample.Number))-1, got[1]/7-1)
		squares += math.Exp(sample.LogWeight) * miss * miss
	}
	if !(math.Sqrt(squares) < 1e-3) { // The first has an sd of 0.8%.
		t.Errorf("the derived values are off by %.2g", math.Sqrt(squares))
	}
}

// The worker maps a half-Cauchy noise level, whose posterior is far out in the prior's tail.
func TestGPLearnsAScaleThatTheWorkerMaps(t *testing.T) {
	t.Parallel()
	const count, squares = 30, 30 * 50 * 50
	config := method.Config{Method: "gp", Axes: []sampler.Axis{{}, {OpenAbove: true}}, Seed: 1, Goal: sampler.DefaultGoal()}
	config.GP.Mapped = []int{1}
	history := &sampler.History{Dimensions: 2, DerivedCount: 1}
	s, err := method.New(config, history)
	if err != nil {
		t.Fatal(err)
	}
	sigma := func(u []float64) float64 { return math.Tan(math.Pi * u[1] / 2) }
	result, err := sampler.Run(s, history, 1, func(u []float64) float64 {
		history.Derived = append(history.Derived, sigma(u))
		mean := 1e4 * (u[0] - 0.3)
		return -(squares+count*mean*mean)/2/sigma(u)/sigma(u) - count*math.Log(sigma(u))
	})
	if err != nil || !result.Converged || result.Emulated == nil || history.Told() > 300 {
		t.Fatalf("error %v after %d calls, result %+v", err, history.Told(), result)
	}
	// Out there the prior is 2/πσ², and what is left is a gamma function.
	logGamma, _ := math.Lgamma(count / 2)
	want := math.Log(math.Sqrt(2*math.Pi/count)/1e4/math.Pi) + logGamma - count/2*math.Log(squares/2)
	if got := result.Evidence; math.Abs(got.LogEvidence-want) > 4*got.Error {
		t.Errorf("ln Z = %v, want %v", got, want)
	}
	misses := 0.0
	for _, sample := range result.Samples {
		miss := result.Emulated.DerivedAt(sample.Number)[0]/sigma(result.Emulated.Point(sample.Number)) - 1
		misses += math.Exp(sample.LogWeight) * miss * miss
	}
	if !(math.Sqrt(misses) < 1e-3) { // Its sd is 13%.
		t.Errorf("the mapped values are off by %.2g", math.Sqrt(misses))
	}
}

func TestGPNoticesFailuresOverAMode(t *testing.T) {
	t.Parallel()
	r := start(t, twins(t, "gauss-2", func(_ []float64, sigmas float64) bool { return sigmas < 3 }), withGP)
	if result := r.finish(t); result.Converged {
		t.Errorf("converged on %v", result.Evidence)
	}
	r.retry(twins(t, "gauss-2", never))
	r.checkConverged(t, r.finish(t))
}

func TestGPStartsFromKnownCallsAndExtends(t *testing.T) {
	t.Parallel()
	first := start(t, find(t, "desi-lcdm"), withGP)
	first.finish(t)
	r := start(t, first.Problem, withGP, func(c *method.Config) { c.GP.Known, c.Goal.Verify = first.history, false })
	if r.finish(t); r.history.Told() > 10 {
		t.Errorf("%d calls to relearn a known posterior", r.history.Told())
	}
	r.Reconsider(sampler.Goal{LogEvidenceError: 0.003, ESS: 20_000, Verify: true})
	result := r.finish(t)
	r.checkConverged(t, result)
	if result.Evidence.Error > 0.003 || result.ESS < 20_000 {
		t.Errorf("error %v and ESS %v", result.Evidence.Error, result.ESS)
	}
}

func TestGPFindsNarrowModes(t *testing.T) {
	for _, name := range []string{"narrow-major-mode", "unequal-modes"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := start(t, find(t, name), withGP)
			result := r.finish(t)
			r.checkConverged(t, result)
			if r.history.Told() > 1500 || result.Emulated == nil || result.Search == nil || result.Search.Climbs == 0 {
				t.Errorf("%d calls, emulated = %v, search = %+v", r.history.Told(), result.Emulated != nil, result.Search)
			}
		})
	}
}

func TestGPSearchesDeeperOnRequest(t *testing.T) {
	t.Parallel()
	r := start(t, find(t, "desi-lcdm"), withGP)
	first, goal := r.finish(t).Search, sampler.DefaultGoal()
	goal.SearchDepth = 10
	r.Reconsider(goal)
	result := r.finish(t)
	r.checkConverged(t, result)
	if result.Search.Depth < 10 || result.Search.QuietDraws < 10*first.QuietDraws {
		t.Errorf("the search went from %+v to %+v", first, result.Search)
	}
}
