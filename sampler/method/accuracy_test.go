package method_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mathext"
	"gonum.org/v1/gonum/stat"

	"github.com/nestling/nestling/benchmarks/problems"
	"github.com/nestling/nestling/sampler"
	"github.com/nestling/nestling/sampler/method"
)

func TestStandardProblems(t *testing.T) {
	for name, modes := range map[string]int{
		"eggbox": 18, "shells-2": 2, "shells-10": 2, "shells-20": 2, "gauss-8": 1, "gauss-16": 1, "rosenbrock-2": 1,
		"rastrigin-2": 0, "loggamma-10": 4, "funnel-10": 1, "desi-lcdm": 1,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := start(t, find(t, name))
			result := r.finish(t)
			r.checkConverged(t, result)
			if modes > 0 && len(result.Modes) != modes {
				t.Errorf("%d modes, want %d", len(result.Modes), modes)
			}
			if result.Nested != nil {
				nested := result.Estimates[0]
				within(t, "nested ln Z", nested.LogEvidence, r.LogEvidence, nested.Error)
			}
		})
	}
}

func TestHardLikelihoods(t *testing.T) {
	for _, problem := range problems.Hard() {
		t.Run(problem.Name, func(t *testing.T) {
			t.Parallel()
			r := start(t, problem)
			result := r.finish(t)
			r.checkConverged(t, result)
			if slices.Contains([]string{"corner", "seam", "periodic-band"}, problem.Name) && len(result.Modes) != 1 {
				t.Errorf("%d modes, want 1", len(result.Modes))
			}
		})
	}
}

// An inflated error would pass the tests above.
func TestStatedErrorMatchesScatter(t *testing.T) {
	t.Parallel()
	const runs = 60
	pulls := make([]float64, runs)
	for seed := range pulls {
		r := start(t, find(t, "rosenbrock-2"), func(c *method.Config) { c.Seed, c.MultiNest.LivePoints = uint64(seed), 100 })
		evidence := r.finish(t).Evidence
		pulls[seed] = (evidence.LogEvidence - r.LogEvidence) / evidence.Error
	}
	mean, sd := stat.MeanStdDev(pulls, nil)
	within(t, "mean pull", mean, 0, 1/math.Sqrt(runs))
	within(t, "sd of the pulls", sd, 1, 1/math.Sqrt(2*runs))
}

func TestClassicEggbox(t *testing.T) {
	t.Parallel()
	r := start(t, find(t, "eggbox"), func(c *method.Config) { c.Method, c.Goal.Verify, c.MultiNest.LivePoints = "multinest", false, 2000 })
	result := r.finish(t)
	if calls := r.history.Told(); calls > 45_000 || len(result.Modes) != 18 || result.Converged {
		t.Errorf("%d calls, %d modes, converged = %v; want at most 45000, 18 and false", calls, len(result.Modes), result.Converged)
	}
	within(t, "ln Z", result.Evidence.LogEvidence, r.LogEvidence, result.Evidence.Error)
	within(t, "nested error", result.Evidence.Error, math.Sqrt(result.Information/2000), 0.001)
	r.checkModes(t, result)
}

func TestConstantEfficiencyIsMarkedAndStillVerified(t *testing.T) {
	t.Parallel()
	r := start(t, find(t, "loggamma-10"), func(c *method.Config) {
		c.MultiNest = method.MultiNest{ConstantEfficiency: true, Efficiency: 0.3}
	})
	result := r.finish(t)
	r.checkConverged(t, result)
	if result.Estimates[0].Caveat == "" {
		t.Error("the nested estimate has no caveat")
	}
	// Without the mode it is under 0.1. The climbs come after the last death.
	dead := result.Nested.Dead
	if acceptance := float64(len(dead)) / float64(dead[len(dead)-1].Number); math.Abs(acceptance-0.3) > 0.08 {
		t.Errorf("acceptance = %.2f, want about 0.3", acceptance)
	}
}

func TestEfficiencyAboveOneIsVerified(t *testing.T) {
	t.Parallel()
	r := start(t, find(t, "eggbox"), func(c *method.Config) {
		c.Method, c.MultiNest = "multinest", method.MultiNest{LivePoints: 400, Efficiency: 3}
	})
	r.checkConverged(t, r.finish(t))
}

// So few live points often lose the tip of a corner from their ellipsoids.
func TestLivePointsRegainAPeakThatTheyHaveCutOff(t *testing.T) {
	t.Parallel()
	for seed := range uint64(12) {
		r := start(t, find(t, "corner"), func(c *method.Config) {
			c.Method, c.Seed, c.MultiNest = "multinest", seed, method.MultiNest{LivePoints: 20}
		})
		r.checkConverged(t, r.finish(t))
	}
}

func TestModeFloorVerifiesAFaintMode(t *testing.T) {
	t.Parallel()
	problem := find(t, "unequal-modes")
	problem.LogLike = func(v []float64) float64 {
		bump := func(x, y float64) float64 {
			return math.Exp(-((v[0]-x)*(v[0]-x) + (v[1]-y)*(v[1]-y)) / (2 * 0.05 * 0.05))
		}
		return 200*bump(0.3, 0.3) + 25*bump(0.7, 0.8)
	}
	r := start(t, problem, func(c *method.Config) { c.MultiNest.ModeFloor = new(5.0) })
	result := r.finish(t)
	if len(result.Modes) != 2 || !result.Converged {
		t.Fatalf("%d modes, converged = %v", len(result.Modes), result.Converged)
	}
	// The integral of exp(a exp(-r²/2s²)) - 1 is 2πs² times the sum of aᵏ/(k k!).
	sum, term := 0.0, 1.0
	for k := 1.0; k < 200; k++ {
		term *= 25 / k
		sum += term / k
	}
	faint := result.Modes[1].Evidence
	within(t, "faint ln Z", faint.LogEvidence, math.Log(2*math.Pi*0.05*0.05*sum), faint.Error)
	if faint.Error > 0.1 {
		t.Errorf("the faint mode's error is %.2f", faint.Error)
	}
}

func TestNoisyLikelihoodGivesTheIntegralOfItsMean(t *testing.T) {
	t.Parallel()
	problem, random := find(t, "huge-offset"), rand.New(rand.NewPCG(1, 1))
	problem.LogEvidence = -4.480170
	problem.LogLike = func(v []float64) float64 {
		return problems.LogNormal(v[0], 0, 0.5) + problems.LogNormal(v[1], 0, 0.5) + 0.5*random.NormFloat64()
	}
	r := start(t, problem)
	r.checkConverged(t, r.finish(t))
}

func TestHopelessLikelihoodsEndWithTheirCause(t *testing.T) {
	for want, logLike := range map[string]func(v []float64) float64{
		"no allowed point was found in 100000 draws": func([]float64) float64 { return math.Inf(-1) },
		`"x0" lies farther out in the tail`: func(v []float64) float64 {
			return problems.LogNormal(mathext.NormalQuantile(v[0]), 10, 0.1) + problems.LogNormal(mathext.NormalQuantile(v[1]), -10, 0.1)
		},
		`"x1" is too narrow`: func(v []float64) float64 {
			return problems.LogNormal(v[0], 0.3, 0.1) + problems.LogNormal(v[1], 0.7, 1e-17)
		},
	} {
		problem := find(t, "prior-tail")
		problem.LogLike = logLike
		r := start(t, problem)
		result, err := sampler.Run(r.Sampler, r.history, window, r.OnUnitCube())
		if result != nil || err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("error = %v, want one with %q and no result", err, want)
		}
	}
}
