package problems

import (
	"errors"
	"math"
	"testing"
)

func findWithData(tb testing.TB, name string) Problem {
	tb.Helper()
	problem, err := Find(name)
	if errors.Is(err, ErrNoData) {
		tb.Skip(err)
	}
	if err != nil {
		tb.Fatal(err)
	}
	return problem
}

func TestUnion3SpotValues(t *testing.T) {
	for _, test := range []struct {
		name  string
		theta []float64
		want  float64
	}{
		{"desi-union3-lcdm", []float64{0.3, 101, -0.08}, -20.247732},
		{"desi-union3-curved", []float64{0.3, 101, 0, -0.08}, -20.247732},
		{"desi-union3-curved", []float64{0.01, 101, -0.3, 0}, math.Inf(-1)},
		{"desi-union3-w0wa", []float64{0.33, 97.4, -0.7, -1, -0.05}, -14.427944},
		{"desi-union3-w0wa", []float64{0.33, 97.4, -0.7, 0.7, -0.05}, math.Inf(-1)},
	} {
		got := findWithData(t, test.name).LogLike(test.theta)
		if got != test.want && !(math.Abs(got-test.want) < 1e-6) {
			t.Errorf("%s at %v: ln L = %.7f, want %.6f", test.name, test.theta, got, test.want)
		}
	}
}

// The spot values are all flat, so this is the check of the curvature terms.
func TestCurvedEvidenceByQuadrature(t *testing.T) {
	problem := findWithData(t, "desi-union3-curved")
	const reach = 10 // Half standard deviations each way.
	const side = 2*reach + 1
	theta, sum := make([]float64, 4), 0.0
	for cell := range side * side * side * side {
		for j := range theta {
			theta[j] = problem.Mean[j] + float64(cell%side-reach)*problem.SD[j]/2
			cell /= side
		}
		sum += math.Exp(problem.LogLike(theta))
	}
	for j, sd := range problem.SD {
		sum *= sd / 2 / (problem.Max[j] - problem.Min[j])
	}
	if got := math.Log(sum); !(math.Abs(got-problem.LogEvidence) < 2e-3) {
		t.Errorf("ln Z = %.4f, want %v", got, problem.LogEvidence)
	}
}

func TestAbsentDataAreNamed(t *testing.T) {
	t.Setenv("NESTLING_DATA", t.TempDir())
	if _, err := Find("desi-union3-w0wa"); !errors.Is(err, ErrNoData) {
		t.Errorf("error = %v, want ErrNoData", err)
	}
}

func BenchmarkUnion3(b *testing.B) {
	problem := findWithData(b, "desi-union3-w0wa")
	for b.Loop() {
		problem.LogLike(problem.Mean)
	}
}
