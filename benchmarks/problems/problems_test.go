package problems

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/nestling/nestling/sampler"
)

func find(t *testing.T, name string) Problem {
	t.Helper()
	problem, err := Find(name)
	if err != nil {
		t.Fatal(err)
	}
	return problem
}

func TestSpotValues(t *testing.T) {
	point := []float64{0.31, 0.62, 0.7, 0.64, 0.55, 0.68, 0.73, 0.6, 0.66, 0.71}
	for name, want := range map[string]float64{
		"eggbox": 219.995352, "shells-10": -151.627031, "gauss-8": -18.556573, "rosenbrock-10": -81.513551,
		"rastrigin-10": -155.369969, "loggamma-10": 13.594843, "funnel-10": -12.055873,
	} {
		problem := find(t, name)
		if got := problem.LogLike(point[:len(problem.Min)]); !(math.Abs(got-want) < 1e-6) {
			t.Errorf("%s: ln L = %.6f, want %.6f", name, got, want)
		}
	}
	if got := find(t, "desi-lcdm").LogLike([]float64{0.3, 101.5}); !(math.Abs(got+5.350656) < 1e-6) {
		t.Errorf("desi-lcdm: ln L = %.6f, want -5.350656", got)
	}
}

func TestEvidencesByQuadrature(t *testing.T) {
	for name, want := range map[string]float64{
		"shells-2": -1.7456, "shells-20": -36.0865, "rastrigin-2": -7.6217, "rastrigin-10": -38.1087, "funnel-10": -29.9585,
	} {
		if got := find(t, name).LogEvidence; !(math.Abs(got-want) < 1e-4) {
			t.Errorf("%s: ln Z = %.4f, want %.4f", name, got, want)
		}
	}
}

func TestGradientsMatchDifferences(t *testing.T) {
	point := []float64{0.31, 0.62, 0.7, 0.64, 0.55}
	for _, name := range []string{"gauss-5", "rosenbrock-5", "rastrigin-5"} {
		var exact, differenced sampler.History
		problem := find(t, name)
		problem.Sloped(&exact)(point)
		WithGradient(problem.OnUnitCube(), &differenced)(point)
		if problem.Gradient == nil || !floats.EqualApprox(exact.Gradient, differenced.Gradient, 1e-5) {
			t.Errorf("%s: the gradient is %v, and differences give %v", name, exact.Gradient, differenced.Gradient)
		}
	}
}
