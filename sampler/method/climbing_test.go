package method_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/nestling/nestling/benchmarks/problems"
	"github.com/nestling/nestling/internal/logspace"
)

func TestHardProblemsAmongManyParameters(t *testing.T) {
	for _, name := range []string{
		"plateaus", "mostly-excluded", "corner", "seam", "narrow-major-mode", "integer", "spike-and-slab", "rosenbrock-2", "loggamma-2",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			problem := find(t, name)
			r := start(t, problem.Padded(11-len(problem.Min)))
			r.checkConverged(t, r.finish(t))
		})
	}
}

func TestCurvedPairsAreStraightened(t *testing.T) {
	r := start(t, find(t, "bent-12"))
	result := r.finish(t)
	if r.checkConverged(t, result); float64(result.Verification.Draws) > 2*result.ESS {
		t.Errorf("an ESS of %.0f took %d draws", result.ESS, result.Verification.Draws)
	}
}

// Each mode is 15% narrower than the last, and so stands highest over far less of the prior.
func TestClimbsFindModesOfUnequalWidth(t *testing.T) {
	const d, modes = 16, 3
	random, centers := rand.New(rand.NewPCG(1, 1)), make([]float64, modes*d)
	for i := range centers {
		centers[i] = 0.2 + 0.6*random.Float64()
	}
	r := start(t, problems.Problem{Min: make([]float64, d), Max: slices.Repeat([]float64{1}, d), LogLike: func(theta []float64) float64 {
		total := logspace.Zero
		for m := range modes {
			sum := -math.Log(modes)
			for j, x := range theta {
				sum += problems.LogNormal(x, centers[m*d+j], 0.03*math.Pow(0.85, float64(m)))
			}
			total = logspace.Add(total, sum)
		}
		return total
	}})
	result := r.finish(t)
	if within(t, "ln Z", result.Evidence.LogEvidence, 0, result.Evidence.Error); len(result.Modes) != modes {
		t.Errorf("%d modes", len(result.Modes))
	}
}
