package importance

import (
	"math"
	"math/rand/v2"
	"testing"
)

func TestParetoKRecoversTheTail(t *testing.T) {
	const n = 100_000
	random := rand.New(rand.NewPCG(1, 1))
	for _, want := range []float64{0.2, 0.5, 0.9} {
		logWeights := make([]float64, n)
		for i := range logWeights {
			logWeights[i] = want*random.ExpFloat64() - 1e9
		}
		// The estimator's variance is (1+k)² over the length of the tail.
		if got := paretoK(logWeights); !(math.Abs(got-want) < 4*(1+want)/math.Sqrt(3*math.Sqrt(n))) {
			t.Errorf("k = %.2f, want %.2f", got, want)
		}
	}
	if got := paretoK(make([]float64, 1000)); got != 0 {
		t.Errorf("k of equal weights = %v, want 0", got)
	}
}
