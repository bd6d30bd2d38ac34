package method_test

import (
	"math"
	"testing"

	"github.com/nestling/nestling/benchmarks/problems"
	"github.com/nestling/nestling/internal/resample"
	"github.com/nestling/nestling/sampler"
	"github.com/nestling/nestling/sampler/method"
	"github.com/nestling/nestling/sampler/warm"
)

// quickOdd makes every other parameter quick.
func quickOdd(c *method.Config) {
	for j := 1; j < len(c.Axes); j += 2 {
		c.Axes[j].Oversample = 10
	}
}

func TestQuickParametersSaveSlowCalls(t *testing.T) {
	for _, test := range []struct{ problem, method string }{{"gauss-16", "auto"}, {"gauss-4", "slice"}, {"loggamma-2", "laplace"}} {
		t.Run(test.problem, func(t *testing.T) {
			t.Parallel()
			var axes []sampler.Axis
			r := start(t, find(t, test.problem), using(test.method), quickOdd, func(c *method.Config) { axes = c.Axes })
			r.window = 1
			result := r.finish(t)
			if !result.Converged {
				t.Errorf("warnings: %q", result.Warnings)
			}
			within(t, "ln Z", result.Evidence.LogEvidence, r.LogEvidence, result.Evidence.Error)
			if slow := problems.SlowCalls(r.history, axes); 2*slow > r.history.Told() {
				t.Errorf("%d of %d calls were slow", slow, r.history.Told())
			}
		})
	}
}

// withNuisances runs a method on three slow parameters and five others, and returns its slow calls too.
func withNuisances(t *testing.T, name string, oversample int) (*trial, *sampler.Result, int) {
	t.Helper()
	r := start(t, problems.Nuisance(3, 5, oversample, 0.1, 0), using(name))
	result := r.finish(t)
	r.checkConverged(t, result)
	return r, result, problems.SlowCalls(r.history, r.Axes())
}

func TestMetropolisStepsInBlocks(t *testing.T) {
	t.Parallel()
	_, _, plain := withNuisances(t, "metropolis", 0)
	r, result, slow := withNuisances(t, "metropolis", 10)
	if 3*slow > 2*plain {
		t.Errorf("%d slow calls, and %d with no quick parameters", slow, plain)
	}
	// Verification would make up for wrong chains, but their own estimate would not.
	own := result.Estimates[len(result.Estimates)-1]
	within(t, own.Name+"'s own ln Z", own.LogEvidence, r.LogEvidence, own.Error)
}

func TestGPLearnsFromFamilies(t *testing.T) {
	t.Parallel()
	r, result, slow := withNuisances(t, "gp", 10)
	if result.Emulated == nil {
		t.Fatalf("the emulator was given up: %q", result.Warnings)
	}
	// The last calls are the check's, which share nothing, so that its errors hold.
	checked := result.Verification.Calls
	last := r.history.Select(resample.Indices(r.history.Told()-checked, r.history.Told()))
	if got := problems.SlowCalls(last, r.Axes()); got != checked {
		t.Errorf("%d of the check's %d calls were slow", got, checked)
	}
	// A family has three members here.
	rest := r.history.Told() - checked
	if shared := r.history.Told() - slow; shared < rest/3 {
		t.Errorf("only %d of %d other calls were quick", shared, rest)
	}
}

func TestErrorsByFamilyAreTrue(t *testing.T) {
	const seeds = 40
	squares := 0.0
	for seed := range uint64(seeds) {
		r := start(t, find(t, "rosenbrock-2"), quickOdd, func(c *method.Config) { c.Seed, c.Goal.ESS, c.MultiNest.LivePoints = seed, 300, 200 })
		evidence := r.finish(t).Evidence
		pull := (evidence.LogEvidence - r.LogEvidence) / evidence.Error
		squares += pull * pull
	}
	within(t, "the RMS pull", math.Sqrt(squares/seeds), 1, 1/math.Sqrt(2*seeds))
}

func startingFrom(t *testing.T, problem string) func(*method.Config) {
	earlier := start(t, find(t, problem), func(c *method.Config) { c.Seed = 2 })
	from := &warm.Start{}
	for _, sample := range earlier.finish(t).Samples {
		from.Points, from.LogWeights = append(from.Points, earlier.history.Point(sample.Number)...), append(from.LogWeights, sample.LogWeight)
	}
	return func(c *method.Config) { c.Start = from }
}

func TestStartFromAnEarlierPosterior(t *testing.T) {
	for _, test := range []struct {
		problem, earlier string
		explores         bool
	}{
		{"gauss-8", "gauss-8", false}, {"loggamma-2", "loggamma-2", false}, {"seam", "seam", false},
		{"desi-lcdm", "loggamma-2", true}, {"gauss-2", "desi-lcdm", true},
	} {
		t.Run(test.problem, func(t *testing.T) {
			t.Parallel()
			r := start(t, find(t, test.problem), startingFrom(t, test.earlier))
			result := r.finish(t)
			r.checkConverged(t, result)
			if explored := result.Nested != nil; explored != test.explores || !explored && r.history.Told() > 6000 {
				t.Errorf("%d calls; warnings: %q", r.history.Told(), result.Warnings)
			}
		})
	}
}
