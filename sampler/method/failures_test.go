package method_test

import (
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/nestling/nestling/benchmarks/problems"
	"github.com/nestling/nestling/internal/logspace"
	"github.com/nestling/nestling/sampler"
	"github.com/nestling/nestling/sampler/method"
)

// twins has two equal modes in d dimensions, and fails where told to.
func twins(t *testing.T, name string, fails func(v []float64, sigmas float64) bool) problems.Problem {
	problem := find(t, name)
	d := float64(len(problem.Min))
	problem.LogEvidence, problem.Mean, problem.SD = d/2*math.Log(2*math.Pi*0.25)-d*math.Log(20)+math.Ln2, []float64{0}, nil
	problem.LogLike = func(v []float64) float64 {
		across := 0.0
		for _, x := range v[1:] {
			across += x * x
		}
		left, right := ((v[0]+4)*(v[0]+4)+across)/0.25, ((v[0]-4)*(v[0]-4)+across)/0.25
		if fails(v, math.Sqrt(right)) {
			return math.NaN()
		}
		return logspace.Add(-left/2, -right/2)
	}
	return problem
}

func never([]float64, float64) bool { return false }

// retry gives the failed calls the values of a mended likelihood.
func (r *trial) retry(mended problems.Problem) {
	r.Problem = mended
	logLike := mended.OnUnitCube()
	for number, value := range r.history.LogLikes {
		if math.IsNaN(value) {
			r.history.LogLikes[number] = logLike(r.history.Point(number))
		}
	}
	r.Reconsider(sampler.DefaultGoal())
}

func TestFailuresOverAModeAreNotConverged(t *testing.T) {
	for _, name := range []string{"gauss-2", "gauss-5"} {
		for _, reach := range []float64{2, 3, 4, 5} {
			r := start(t, twins(t, name, func(_ []float64, sigmas float64) bool { return sigmas < reach }))
			result := r.finish(t)
			if result.Converged || !strings.Contains(strings.Join(result.Warnings, ""), "may hide posterior mass") {
				t.Errorf("%s, failing within %v sd: converged = %v, warnings = %q", name, reach, result.Converged, result.Warnings)
			}
			r.retry(twins(t, name, never))
			r.checkConverged(t, r.finish(t))
		}
	}
}

func TestFailuresFarFromThePosteriorAreHarmless(t *testing.T) {
	for _, name := range []string{"gauss-2", "gauss-8"} {
		r := start(t, twins(t, name, func(v []float64, _ float64) bool { return v[1] > 3.5 || math.Abs(v[0]) > 8 }))
		r.checkConverged(t, r.finish(t))
	}
}

func TestFailuresCanBeMeantAsExclusion(t *testing.T) {
	problem := twins(t, "gauss-2", func(v []float64, _ float64) bool { return v[1] > 0 })
	problem.LogEvidence -= math.Ln2
	r := start(t, problem, func(c *method.Config) { c.Goal.ExcludeFailures = true })
	r.checkConverged(t, r.finish(t))
}

func TestRetryingChanceFailuresKeepsTheRun(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	r := start(t, twins(t, "gauss-2", func([]float64, float64) bool { return random.Float64() < 0.03 }))
	if r.finish(t).Converged {
		t.Error("converged with 3% of the mass lost")
	}
	calls := r.history.Told()
	r.retry(twins(t, "gauss-2", never))
	r.checkConverged(t, r.finish(t))
	if r.history.Told() != calls {
		t.Errorf("%d further calls, want none", r.history.Told()-calls)
	}
}
