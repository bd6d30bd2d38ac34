package method_test

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/nestling/nestling/benchmarks/problems"
	"github.com/nestling/nestling/internal/logspace"
	"github.com/nestling/nestling/sampler"
	"github.com/nestling/nestling/sampler/method"
)

const integrating = "integrating out latent parameters"

func (r *trial) checkIntegrated(t *testing.T, result *sampler.Result) {
	t.Helper()
	r.checkConverged(t, result)
	if len(result.Stages) != 2 || result.Stages[0].Name != integrating {
		t.Errorf("stages = %v, want %s and verification", result.Stages, integrating)
	}
}

func TestHierarchiesOfEachKindAndForm(t *testing.T) {
	for _, kind := range problems.HierarchicalKinds {
		for number := 1; number <= 4; number++ {
			t.Run(fmt.Sprint(kind, number), func(t *testing.T) {
				t.Parallel()
				problem := problems.Hierarchy(kind, number, 16)
				plain, sloped := start(t, problem), start(t, problem)
				plain.checkIntegrated(t, plain.finish(t))
				sloped.checkIntegrated(t, sloped.finishSloped(t, unspoiled))
			})
		}
	}
}

func TestCallsOfAHierarchyGrowNoFasterThanItsGroups(t *testing.T) {
	const few, many = 40, 320
	calls := func(groups int, gradients bool) int {
		r := start(t, problems.Hierarchy("groups", 4, groups))
		if gradients {
			r.checkIntegrated(t, r.finishSloped(t, unspoiled))
		} else {
			r.checkIntegrated(t, r.finish(t))
		}
		return r.history.Told()
	}
	if small, large, sloped := calls(few, false), calls(many, false), calls(many, true); large > small*many/few || sloped > large/3 {
		t.Errorf("%d groups take %d calls, and %d take %d, or %d with gradients", few, small, many, large, sloped)
	}
}

// With weak data the population's scale reaches zero, and the effects' width with it.
func TestTheNeckOfAHierarchyHasItsMass(t *testing.T) {
	r := start(t, find(t, "groups-1"), func(c *method.Config) { c.Goal.ESS = 30_000 })
	result := r.finish(t)
	r.checkIntegrated(t, result)
	// So near zero the likelihood does not depend on the scale, and the mass follows the prior.
	var inner, outer sampler.Weighted
	for _, sample := range result.Samples {
		if u := r.history.Point(sample.Number)[1]; u < 0.005 {
			inner.Add(sample.Number, sample.LogWeight)
		} else if u < 0.01 {
			outer.Add(sample.Number, sample.LogWeight)
		}
	}
	logInner, innerESS := logspace.SumAndESS(inner.LogWeights)
	logOuter, outerESS := logspace.SumAndESS(outer.LogWeights)
	within(t, "ln of the mass in the neck", logInner, logOuter, math.Sqrt(1/innerESS+1/outerESS))
}

// changed has another likelihood, of which only the evidence is known.
func changed(problem problems.Problem, logLike func(plain func([]float64) float64, u []float64) float64) problems.Problem {
	plain := problem.LogLike
	problem.Mean, problem.SD, problem.Gradient = nil, nil, nil
	problem.LogLike = func(u []float64) float64 { return logLike(plain, append([]float64(nil), u...)) }
	return problem
}

func TestAHyperparameterWithTwoModes(t *testing.T) {
	plain := problems.Hierarchy("groups", 4, 40)
	problem := changed(plain, func(plain func([]float64) float64, u []float64) float64 {
		if u[0] < 0.7 {
			u[0] /= 0.7
		} else {
			u[0] = (1 - u[0]) / 0.3
		}
		return plain(u)
	})
	problem.Modes = []problems.Mode{{Center: []float64{0.7 * plain.Mean[0]}, Share: 0.7}, {Center: []float64{1 - 0.3*plain.Mean[0]}, Share: 0.3}}
	r := start(t, problem)
	r.checkIntegrated(t, r.finish(t))
}

// The two modes of the last effect are many widths apart, and their widths change with the scale.
func TestAnEffectWithTwoModes(t *testing.T) {
	r := start(t, changed(problems.Hierarchy("groups", 1, 12), func(plain func([]float64) float64, u []float64) float64 {
		u[13] = math.Abs(2*u[13] - 1)
		return plain(u)
	}))
	result := r.finish(t)
	r.checkIntegrated(t, result)
	if len(result.Modes) != 2 {
		t.Errorf("%d modes, want 2", len(result.Modes))
	}
}

func TestAHierarchyBearsSinglePrecisionAndExcludedRegions(t *testing.T) {
	r := start(t, changed(problems.Hierarchy("groups", 4, 40), func(plain func([]float64) float64, u []float64) float64 {
		switch {
		case u[0] < 0.3:
			return logspace.Zero
		case u[1] > 0.9:
			return math.NaN()
		}
		return float64(float32(plain(u)))
	}))
	r.checkIntegrated(t, r.finish(t))
}

func TestIndependentParametersWithManyModesEach(t *testing.T) {
	r := start(t, find(t, "rastrigin-40"))
	r.checkIntegrated(t, r.finish(t))
}

// Gaussians would verify a quarter too little of this posterior's mass.
func TestACurvedChainIsLeftToClimbs(t *testing.T) {
	r := start(t, find(t, "rosenbrock-32"))
	for logLike := r.OnUnitCube(); len(r.Progress().Stages) < 2; {
		r.Ask()
		r.Tell(logLike(r.history.Point(r.history.Told())))
	}
	if stages := r.Progress().Stages; !strings.Contains(stages[0].Left, "curved") || stages[1].Name != "climbs to the modes" {
		t.Errorf("stages = %v", stages)
	}
}

func TestADeeperSearchOfAHierarchyMakesMoreClimbs(t *testing.T) {
	r := start(t, problems.Hierarchy("groups", 1, 12))
	first, goal := r.finish(t), sampler.DefaultGoal()
	goal.SearchDepth = 9
	r.Reconsider(goal)
	second := r.finish(t)
	r.checkConverged(t, second)
	if second.Search.Climbs != 3*first.Search.Climbs {
		t.Errorf("%d climbs at a depth of 1, and %d at 9", first.Search.Climbs, second.Search.Climbs)
	}
}
