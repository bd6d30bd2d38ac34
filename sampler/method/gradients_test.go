package method_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/nestling/nestling/sampler"
	"github.com/nestling/nestling/sampler/method"
)

// spoiler may change a gradient, and returns the value to tell.
type spoiler func(logLike float64, gradient []float64) float64

func unspoiled(logLike float64, _ []float64) float64 { return logLike }

func (r *trial) sloped(spoil spoiler) func([]float64) float64 {
	logLike := r.Sloped(r.history)
	return func(point []float64) float64 {
		value := logLike(point)
		return spoil(value, r.history.Gradient)
	}
}

func (r *trial) finishSloped(t *testing.T, spoil spoiler) *sampler.Result {
	t.Helper()
	result, err := sampler.Run(r.Sampler, r.history, r.window, r.sloped(spoil))
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func TestWrongGradientIsReportedAndDoesNoHarm(t *testing.T) {
	problem := find(t, "gauss-6")
	top := problem.LogLike(problem.Mean)
	for name, test := range map[string]struct {
		spoil spoiler
		want  string
	}{
		"sign":    {func(l float64, g []float64) float64 { g[2] = -g[2]; return l }, "is wrong for x2: "},
		"swapped": {func(l float64, g []float64) float64 { g[0], g[5] = g[5], g[0]; return l }, "is wrong for x0, x5: "},
		"missing": {func(l float64, g []float64) float64 { g[1] = 0; return l }, "is wrong for x1: "},
		"scaled":  {func(l float64, g []float64) float64 { g[4] *= 1.1; return float64(float32(l)) }, "is wrong for x4: "},
		"NaN":     {func(l float64, g []float64) float64 { g[3] = math.NaN(); return l }, "NaN or infinite for x3,"},
		"near the peak": {func(l float64, g []float64) float64 {
			if l > top-10 {
				clear(g)
			}
			return l
		}, "between nearby calls"},
	} {
		t.Run(name, func(t *testing.T) {
			r := start(t, problem)
			result := r.finishSloped(t, test.spoil)
			r.checkConverged(t, result)
			if len(result.Warnings) != 1 || !strings.Contains(result.Warnings[0], test.want) {
				t.Errorf("warnings = %q, want one with %q", result.Warnings, test.want)
			}
			if r.history.Sloped || r.history.Gradient != nil {
				t.Error("explorers still see the gradient")
			}
		})
	}
}

func TestParentsAreNotBlamedForTheirChildren(t *testing.T) {
	// x0 is the parent of x1, which is that of x2. x3 is the parent of x4.
	r := start(t, find(t, "gauss-6"), func(c *method.Config) {
		c.Parents = [][]int{1: {0}, 2: {1}, 4: {3}, 5: nil}
		c.Axes[0].Parent, c.Axes[1].Parent, c.Axes[3].Parent = true, true, true
	})
	logLike := r.sloped(func(l float64, g []float64) float64 { g[0], g[2], g[3], g[5] = -g[0], -g[2], -g[3], -g[5]; return l })
	for r.history.Told() < 300 {
		if r.history.Pending() >= r.window || !r.Ask() {
			r.Tell(logLike(r.history.Point(r.history.Told())))
		}
	}
	if got := r.Progress(); !strings.Contains(got.Warning, "is wrong for x2, x5, x3: a small step in x2 ") || got.Notice != "" {
		t.Errorf("warning = %q, notice = %q", got.Warning, got.Notice)
	}
}

func TestTrueGradientIsTrusted(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for _, test := range []struct {
		problem string
		spoil   spoiler
	}{
		{"gauss-6", func(l float64, g []float64) float64 {
			for j := range g {
				g[j] = float64(float32(g[j]))
			}
			return float64(float32(l - 1e4))
		}},
		{"gauss-6", func(l float64, _ []float64) float64 { return l + 0.1*random.NormFloat64() }},
		{"gauss-6", func(l float64, g []float64) float64 {
			if random.IntN(50) == 0 {
				g[0] = math.Inf(1)
			}
			return l
		}},
		{"rastrigin-2", unspoiled}, {"sinusoids-4", unspoiled}, {"mostly-excluded", unspoiled},
	} {
		r := start(t, find(t, test.problem))
		if result := r.finishSloped(t, test.spoil); !r.history.Sloped {
			t.Errorf("%s: the gradient is not trusted: %q", test.problem, result.Warnings)
		}
	}
}

func TestGradientsSaveCallsAndKeepLaplacesEstimate(t *testing.T) {
	problem := find(t, "gauss-16")
	without := start(t, problem, using("laplace")).finish(t)
	r := start(t, problem, using("laplace"))
	with := r.finishSloped(t, unspoiled)
	r.checkConverged(t, with)
	if got, want := with.Stages[1].First, without.Stages[1].First; got >= want {
		t.Errorf("the search took %d calls with gradients, and %d without", got, want)
	}
	// The estimate has no random error: both climbs end at one top, and measure one Hessian.
	if got, want := with.Estimates[0].LogEvidence, without.Estimates[0].LogEvidence; !(math.Abs(got-want) < 0.01) {
		t.Errorf("Laplace's estimate is %v with gradients, and %v without", got, want)
	}
}

func TestSnapshotsDoNotChangeARunWithGradients(t *testing.T) {
	problem := find(t, "bent-6")
	want := start(t, problem).finishSloped(t, unspoiled)
	r := start(t, problem)
	for logLike := r.sloped(unspoiled); !r.Done(); {
		if r.history.Pending() >= r.window || !r.Ask() {
			r.Tell(logLike(r.history.Point(r.history.Told())))
		}
		if told := r.history.Told(); told > 50 && told%211 > 0 {
			continue
		}
		r.Result()
		r.Progress()
		snapshot, err := r.Snapshot()
		if err != nil {
			t.Fatal(err)
		}
		r.history.Sloped, r.history.Gradient = false, nil // They are not stored.
		if r.Sampler, err = method.Restore(snapshot, r.history); err != nil {
			t.Fatal(err)
		}
	}
	if got := r.Result(); fmt.Sprint(got.Evidence) != fmt.Sprint(want.Evidence) || !slices.Equal(got.Stages, want.Stages) {
		t.Errorf("evidence = %v after %v, want %v after %v", got.Evidence, got.Stages, want.Evidence, want.Stages)
	}
}
