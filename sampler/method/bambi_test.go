package method_test

import (
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/diff/fd"
	"gonum.org/v1/gonum/floats"

	"github.com/nestling/nestling/benchmarks/problems"
	"github.com/nestling/nestling/emulator"
	"github.com/nestling/nestling/internal/linalg"
	"github.com/nestling/nestling/sampler/importance"
	"github.com/nestling/nestling/sampler/method"
)

func withBambi(c *method.Config) { c.Method = "bambi" }

func TestBambiSavesCallsAndItsNetworksServeAgain(t *testing.T) {
	t.Parallel()
	problem := find(t, "desi-union3-curved")
	thousand := func(c *method.Config) { c.MultiNest.LivePoints = 1000 }
	plain, r := start(t, problem, thousand), start(t, problem, thousand, withBambi)
	plain.finish(t)
	result := r.finish(t)
	r.checkConverged(t, result)
	chains := importance.ChainCalls(len(problem.Min)) // Both runs make these.
	if 5*(r.history.Told()-chains) > plain.history.Told()-chains || result.Emulated != nil || !result.EmulatorChecked {
		t.Errorf("%d calls against %d; emulated = %v, checked = %v", r.history.Told(), plain.history.Told(), result.Emulated != nil, result.EmulatorChecked)
	}

	emulated := func(u []float64) float64 { return result.Emulator.LogLikes(linalg.PointsOf(u, len(u)))[0] }
	narrower := problem.Narrowed(6)
	narrower.LogLike = func(theta []float64) float64 {
		u := make([]float64, len(theta))
		for j := range u {
			u[j] = (theta[j] - problem.Min[j]) / (problem.Max[j] - problem.Min[j])
		}
		return emulated(u)
	}
	if got := start(t, narrower).finish(t).Evidence.LogEvidence; !(math.Abs(got-narrower.LogEvidence) < 0.1) {
		t.Errorf("ln Z from the networks = %.3f, want %.3f", got, narrower.LogEvidence)
	}
	at := r.history.Point(result.Samples[0].Number)
	want := fd.Gradient(nil, emulated, at, &fd.Settings{Formula: fd.Central, Step: 1e-7})
	if got := result.Emulator.Gradient(at); !floats.EqualApprox(got, want, 1e-4) {
		t.Errorf("gradient = %v, want %v", got, want)
	}
}

func TestBambiIsRightOnHardProblems(t *testing.T) {
	for _, name := range []string{"shells-2", "eggbox", "spike-and-slab", "seam", "plateaus", "cut-twins"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := start(t, find(t, name), withBambi)
			r.checkConverged(t, r.finish(t))
		})
	}
}

// confident is an emulator that is sure of a likelihood, right or wrong.
type confident struct{ problems.Problem }

func (c confident) Predict(points *linalg.Points) []emulator.Prediction {
	return []emulator.Prediction{{LogLike: c.OnUnitCube()(points.Point(make([]float64, points.Dimensions), 0)), SD: 1e-3}}
}

func TestAGuideSavesCallsAndAWrongOneIsSetAside(t *testing.T) {
	t.Parallel()
	problem := find(t, "gauss-2")
	plain := start(t, problem, using("multinest"))
	plain.finish(t)
	right := start(t, problem, func(c *method.Config) { c.Guide = confident{problem} })
	right.checkConverged(t, right.finish(t))
	if 2*right.history.Told() > plain.history.Told() {
		t.Errorf("%d calls with a guide, and %d without", right.history.Told(), plain.history.Told())
	}

	shifted := problem
	shifted.LogLike = func(theta []float64) float64 {
		moved := slices.Clone(theta)
		moved[0] += 3
		return problem.LogLike(moved)
	}
	wrong := start(t, problem, func(c *method.Config) { c.Guide = confident{shifted} })
	wrong.checkConverged(t, wrong.finish(t))
}

func TestBambiDoesNotPassFailuresOffAsExclusion(t *testing.T) {
	t.Parallel()
	r := start(t, twins(t, "gauss-2", func(v []float64, _ float64) bool { return v[1] > 0.5 }), withBambi)
	if result := r.finish(t); result.Converged {
		t.Errorf("converged on %v, with a sixth of the mass lost", result.Evidence)
	}
}
