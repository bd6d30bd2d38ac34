package method_test

import (
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/nestling/nestling/sampler"
	"github.com/nestling/nestling/sampler/classic"
	"github.com/nestling/nestling/sampler/method"
)

var classicMethods = []string{classic.MetropolisHastings, classic.Thermodynamic, classic.Laplace}

func using(name string) func(*method.Config) { return func(c *method.Config) { c.Method = name } }

func ownEstimate(t *testing.T, result *sampler.Result, name string) sampler.MethodEstimate {
	t.Helper()
	i := slices.IndexFunc(result.Estimates, func(e sampler.MethodEstimate) bool { return e.Name == name })
	if i < 0 {
		t.Fatalf("no estimate by %s; warnings: %q", name, result.Warnings)
	}
	return result.Estimates[i]
}

func TestClassicMethodsAndTheirOwnEstimates(t *testing.T) {
	for _, name := range classicMethods {
		for _, problem := range []string{"desi-lcdm", "gauss-8", "loggamma-2", "seam"} {
			t.Run(name+"/"+problem, func(t *testing.T) {
				t.Parallel()
				r := start(t, find(t, problem), using(name))
				result := r.finish(t)
				r.checkConverged(t, result)
				own := ownEstimate(t, result, name)
				within(t, "own ln Z", own.LogEvidence, r.LogEvidence, own.Error)
				if result.Nested != nil || name == classic.MetropolisHastings && !(result.Chains.RMinusOne < classic.DefaultRMinusOne) {
					t.Errorf("chains %+v, warnings %q", result.Chains, result.Warnings)
				}
			})
		}
	}
}

func TestClassicMethodsAreCorrectedWhereTheyMissMass(t *testing.T) {
	for _, name := range classicMethods {
		for _, problem := range []string{"spike-and-slab", "narrow-major-mode"} {
			t.Run(name+"/"+problem, func(t *testing.T) {
				t.Parallel()
				r := start(t, find(t, problem), using(name))
				result := r.finish(t)
				r.checkConverged(t, result)
				if own := ownEstimate(t, result, name); own.Caveat == "" {
					within(t, "own ln Z, which has no caveat,", own.LogEvidence, r.LogEvidence, own.Error)
				}
			})
		}
	}
}

func TestAnUnsuitedMethodHandsOverAndSaysWhy(t *testing.T) {
	for problem, want := range map[string]string{"rastrigin-2": "modes", "mostly-excluded": "excluded or flat", "integer": "no Hessian"} {
		r := start(t, find(t, problem), using(classic.Laplace))
		result := r.finish(t)
		r.checkConverged(t, result)
		if !strings.Contains(strings.Join(result.Warnings, " "), want) {
			t.Errorf("%s: warnings = %q, want one with %q", problem, result.Warnings, want)
		}
	}
}

func TestMetropolisRecoversFromABadCovariance(t *testing.T) {
	for _, variance := range []float64{1e-12, 1e-2} {
		r := start(t, find(t, "desi-lcdm"), using(classic.MetropolisHastings), func(c *method.Config) {
			c.Metropolis = classic.Metropolis{Chains: 8, Covariance: []float64{variance, 0, 0, 0}}
		})
		result := r.finish(t)
		if r.checkConverged(t, result); result.Nested != nil || result.Chains.Count != 8 {
			t.Errorf("variance %v: chains %+v, warnings %q", variance, result.Chains, result.Warnings)
		}
	}
}

func TestClassicRunsCanBeReadEarlyAndExtended(t *testing.T) {
	for _, name := range classicMethods {
		r := start(t, find(t, "unequal-modes"), using(name), func(c *method.Config) { c.Goal.Verify = false })
		for logLike := r.OnUnitCube(); !r.Done(); {
			r.Ask()
			if r.Tell(logLike(r.history.Point(r.history.Told()))); r.history.Told()%499 != 1 {
				continue
			}
			if result := r.Result(); result.Converged || len(result.Modes) == 0 || math.IsNaN(result.Evidence.LogEvidence+result.Evidence.Error) {
				t.Fatalf("%s after %d calls: %+v", name, r.history.Told(), result.Evidence)
			}
		}
		first := r.Result()
		within(t, "unverified ln Z", first.Evidence.LogEvidence, r.LogEvidence, first.Evidence.Error)
		r.Reconsider(sampler.DefaultGoal())
		r.checkConverged(t, r.finish(t))
	}
}

func TestClassicRunsNoticeAndRetryFailedCalls(t *testing.T) {
	for _, name := range classicMethods {
		r := start(t, find(t, "huge-offset"), using(name))
		whole := r.Problem
		r.LogLike = func(theta []float64) float64 {
			if theta[0] > 0.4 {
				return math.NaN()
			}
			return whole.LogLike(theta)
		}
		if result := r.finish(t); result.Converged || !strings.Contains(strings.Join(result.Warnings, " "), "failed calls") {
			t.Errorf("%s: converged = %v, warnings %q", name, result.Converged, result.Warnings)
		}
		r.Problem = whole
		for number, logLike := range r.history.LogLikes {
			if math.IsNaN(logLike) {
				r.history.LogLikes[number] = r.OnUnitCube()(r.history.Point(number))
			}
		}
		r.Reconsider(sampler.DefaultGoal())
		r.checkConverged(t, r.finish(t))
	}
}
