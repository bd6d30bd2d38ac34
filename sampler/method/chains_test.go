package method_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/nestling/nestling/benchmarks/problems"
	"github.com/nestling/nestling/sampler"
	"github.com/nestling/nestling/sampler/method"
)

func walking(name string, livePoints int) func(*method.Config) {
	return func(c *method.Config) { c.Method, c.MultiNest.LivePoints = name, livePoints }
}

func TestChainsFindTheEvidence(t *testing.T) {
	for _, name := range []string{"slice", "galilean"} {
		for _, problem := range []string{"rosenbrock-2", "rastrigin-2", "plateaus", "mostly-excluded", "seam", "corner", "one-parameter"} {
			t.Run(name+"/"+problem, func(t *testing.T) {
				t.Parallel()
				r := start(t, find(t, problem), walking(name, 200))
				result := r.finish(t)
				if !result.Converged || len(result.Estimates) != 1 {
					t.Errorf("converged = %v; estimates: %v; warnings: %q", result.Converged, result.Estimates, result.Warnings)
				}
				within(t, "ln Z", result.Evidence.LogEvidence, r.LogEvidence, result.Evidence.Error)
				within(t, "nested ln Z", result.Estimates[0].LogEvidence, r.LogEvidence, result.Estimates[0].Error)
			})
		}
	}
}

// The evidence of both lies beyond a change that slow chains miss: along a narrow ridge, and among a lattice's peaks.
func TestGalileanFollowsRidgesAndLattices(t *testing.T) {
	for _, name := range []string{"rosenbrock-30", "rastrigin-16"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var logLike func([]float64) float64
			r := start(t, find(t, name), walking("galilean", 70), func(c *method.Config) {
				c.Goal.Verify, c.InProcess = false, func(u []float64) float64 { return logLike(u) }
			})
			logLike = r.Sloped(r.history)
			result, err := sampler.Run(r.Sampler, r.history, 4, logLike)
			if err != nil || result.Estimates[0].Caveat != "" {
				t.Fatal(err, result.Warnings)
			}
			within(t, "ln Z", result.Evidence.LogEvidence, r.LogEvidence, result.Evidence.Error)
		})
	}
}

func TestChainsThatLagSaySo(t *testing.T) {
	t.Parallel()
	problem := find(t, "rosenbrock-40")
	r := start(t, problem, walking("slice", 100), func(c *method.Config) { c.Goal.Verify, c.InProcess = false, problem.OnUnitCube() })
	check := func(when string, result *sampler.Result) {
		if !strings.Contains(result.Estimates[0].Caveat, "did not mix") || !strings.Contains(strings.Join(result.Warnings, ""), "did not mix") {
			t.Errorf("%s: estimates: %v; warnings: %q", when, result.Estimates, result.Warnings)
		}
	}
	for logLike := r.OnUnitCube(); !r.Done() && !strings.Contains(r.Progress().Notice, "did not mix"); {
		if r.history.Pending() >= 4 || !r.Ask() {
			r.Tell(logLike(r.history.Point(r.history.Told())))
		}
	}
	if r.Done() {
		t.Error("progress gave no notice")
	}
	check("stopped", r.Result())
	result := r.finish(t)
	check("finished", result)
	within(t, "ln Z", result.Evidence.LogEvidence, r.LogEvidence, result.Evidence.Error)
}

func TestAutoTurnsToChainsWhereEllipsoidsFail(t *testing.T) {
	t.Parallel()
	r := start(t, find(t, "rastrigin-6"), walking("auto", 150))
	result := r.finish(t)
	r.checkConverged(t, result)
	if len(result.Estimates) != 1 {
		t.Errorf("estimates = %v, want no INS", result.Estimates)
	}
}

func TestSnapshotsDoNotChangeChains(t *testing.T) {
	for name, problem := range map[string]string{"slice": "shells-2", "galilean": "periodic-band"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			want := start(t, find(t, problem), walking(name, 100)).finish(t)
			r, random := start(t, find(t, problem), walking(name, 100)), rand.New(rand.NewPCG(1, 1))
			for logLike := r.OnUnitCube(); !r.Done(); {
				if r.history.Pending() >= r.window || !r.Ask() {
					r.Tell(logLike(r.history.Point(r.history.Told())))
				}
				if random.IntN(1500) > 0 {
					continue
				}
				r.Result()
				snapshot, err := r.Snapshot()
				if err != nil {
					t.Fatal(err)
				}
				if r.Sampler, err = method.Restore(snapshot, r.history); err != nil {
					t.Fatal(err)
				}
			}
			if got := r.Result(); fmt.Sprint(got.Evidence, got.Samples) != fmt.Sprint(want.Evidence, want.Samples) {
				t.Errorf("evidence = %v, want %v, and the same samples", got.Evidence, want.Evidence)
			}
		})
	}
}

func TestChainsNoticeFailuresOverAMode(t *testing.T) {
	t.Parallel()
	r := start(t, twins(t, "gauss-2", func(_ []float64, sigmas float64) bool { return sigmas < 3 }), walking("slice", 200))
	if result := r.finish(t); result.Converged || !strings.Contains(strings.Join(result.Warnings, ""), "may hide posterior mass") {
		t.Errorf("converged = %v, warnings = %q", result.Converged, result.Warnings)
	}
	r.retry(twins(t, "gauss-2", never))
	r.checkConverged(t, r.finish(t))

	r = start(t, twins(t, "gauss-2", func(v []float64, _ float64) bool { return v[1] > 3.5 }), walking("slice", 200))
	r.checkConverged(t, r.finish(t))
}

// No mixture follows a sphere this thin, so verification has to fail.
func TestASecondRunDecidesWhereNoProposalFits(t *testing.T) {
	t.Parallel()
	const radius, width = 2, 1e-7
	problem := find(t, "shells-3")
	problem.LogEvidence = math.Log(4 * math.Pi * radius * radius / (12 * 12 * 12))
	problem.LogLike = func(v []float64) float64 {
		return problems.LogNormal(math.Sqrt(v[0]*v[0]+v[1]*v[1]+v[2]*v[2]), radius, width)
	}
	r := start(t, problem, walking("slice", 40), func(c *method.Config) {
		c.Goal, c.InProcess = sampler.Goal{LogEvidenceError: 1.5, ESS: 10, Verify: true}, problem.OnUnitCube()
	})
	result := r.finish(t)
	if result.Verification != nil || len(result.Estimates) != 2 || !result.Converged {
		t.Errorf("converged = %v; estimates: %v; warnings: %q", result.Converged, result.Estimates, result.Warnings)
	}
	within(t, "ln Z", result.Evidence.LogEvidence, r.LogEvidence, result.Evidence.Error)

	r.Reconsider(sampler.DefaultGoal())
	if result = r.finish(t); result.Converged || !strings.Contains(strings.Join(result.Warnings, ""), "would need about") {
		t.Errorf("with a target out of reach, converged = %v; warnings: %q", result.Converged, result.Warnings)
	}
}
