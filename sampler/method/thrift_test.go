package method_test

import (
	"math"
	"slices"
	"testing"

	"github.com/nestling/nestling/benchmarks/problems"
	"github.com/nestling/nestling/internal/logspace"
	"github.com/nestling/nestling/sampler/importance"
	"github.com/nestling/nestling/sampler/method"
	"github.com/nestling/nestling/sampler/modesearch"
)

func seeded(seed uint64) func(*method.Config) { return func(c *method.Config) { c.Seed = seed } }

func TestAutoTakesFewCalls(t *testing.T) {
	for name, most := range map[string]int{"desi-lcdm": 5000, "desi-union3-w0wa": 10_000} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var calls []int
			for seed := range uint64(9) {
				r := start(t, find(t, name), seeded(seed))
				result := r.finish(t)
				within(t, "ln Z", result.Evidence.LogEvidence, r.LogEvidence, result.Evidence.Error)
				calls = append(calls, r.history.Told())
			}
			// Those figures are without the two guards against missed mass, which have their own. A sweep's climbs may cost as much as its draws.
			most += 2*modesearch.QuietDraws + importance.ChainCalls(len(find(t, name).Min))
			if slices.Sort(calls); calls[len(calls)/2] > most {
				t.Errorf("calls = %v, want a median of at most %d", calls, most)
			}
		})
	}
}

func TestFewLivePointsStillFindANarrowMode(t *testing.T) {
	t.Parallel()
	for seed := range uint64(20) {
		r := start(t, find(t, "narrow-major-mode"), seeded(seed))
		result := r.finish(t)
		within(t, "ln Z", result.Evidence.LogEvidence, r.LogEvidence, result.Evidence.Error)
	}
}

// The Hessian at a pointed top makes it seem e^-20 times as heavy as it is.
func TestAPointedModeCountsBesideARoundOne(t *testing.T) {
	t.Parallel()
	const d, rate = 10, 150.0
	logFactorial, _ := math.Lgamma(d + 1)
	r := start(t, problems.Problem{
		Min: make([]float64, d), Max: slices.Repeat([]float64{1}, d), LogEvidence: math.Ln2,
		Modes: []problems.Mode{{Center: []float64{0.3}, Share: 0.5}, {Center: []float64{0.7}, Share: 0.5}},
		LogLike: func(theta []float64) float64 {
			round, radius := 0.0, 0.0
			for _, x := range theta {
				round, radius = round+problems.LogNormal(x, 0.3, 0.03), math.Hypot(radius, x-0.7)
			}
			return logspace.Add(round, d*math.Log(rate)-logFactorial-logspace.UnitBall(d)-rate*radius)
		},
	})
	r.checkConverged(t, r.finish(t))
}

// Along a Gaussian's straight axes there is little sign of the 1.2% of the mass that lies beyond 2.5 sd.
func TestAThinCurvedRidgeIsFollowedToItsEnds(t *testing.T) {
	t.Parallel()
	const d = 5
	r := start(t, problems.Problem{
		Min: slices.Repeat([]float64{-8}, d), Max: slices.Repeat([]float64{8}, d), LogEvidence: -d * math.Log(16),
		Mean: []float64{0}, SD: []float64{1},
		LogLike: func(v []float64) float64 {
			sum := problems.LogNormal(v[0], 0, 1)
			for _, x := range v[1:] {
				sum += problems.LogNormal(x, v[0]+0.01*v[0]*v[0]*v[0], 0.02)
			}
			return sum
		},
	})
	result := r.finish(t)
	if r.checkConverged(t, result); result.Nested != nil {
		t.Error("the run fell back on nested sampling")
	}
}

func TestFunnelsAndShellsAreVerifiedCheaply(t *testing.T) {
	for _, name := range []string{"funnel-8", "shells-6"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := start(t, find(t, name))
			result := r.finish(t)
			if r.checkConverged(t, result); float64(result.Verification.Draws) > 1.5*result.ESS {
				t.Errorf("an ESS of %.0f took %d draws", result.ESS, result.Verification.Draws)
			}
		})
	}
}

// Only about one posterior draw in 10,000 lands on the spike, so the search's own do not.
func TestASpikeThatVerificationLandsOnIsClimbed(t *testing.T) {
	t.Parallel()
	const d = 6
	r := start(t, problems.Problem{
		Min: make([]float64, d), Max: slices.Repeat([]float64{1}, d), LogEvidence: math.Ln2,
		LogLike: func(theta []float64) float64 {
			slab, spike := 0.0, 0.0
			for _, x := range theta {
				slab, spike = slab+problems.LogNormal(x, 0.5, 0.075), spike+problems.LogNormal(x, 0.55, 0.0075)
			}
			return logspace.Add(slab, spike)
		},
	}, func(c *method.Config) { c.Goal.ESS = 150_000 })
	result := r.finish(t)
	if r.checkConverged(t, result); r.history.Told() > 400_000 {
		t.Errorf("it took %d calls", r.history.Told())
	}
}
