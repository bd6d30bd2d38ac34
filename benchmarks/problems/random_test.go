package problems

import (
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/stat"
)

// Draws of log-uniform radius reach a mode of any width.
func TestRandomProblemsHaveAnEvidenceOfOne(t *testing.T) {
	const draws, least, most = 100_000, 1e-5, 1.0
	rng := rand.New(rand.NewPCG(1, 1))
	for _, number := range []int{5, 9, 13} { // One of each family, in two dimensions.
		p := random(number)
		weights := make([]float64, draws)
		for i := range weights {
			center, radius := p.Modes[i%len(p.Modes)].Center, least*math.Pow(most/least, rng.Float64())
			sin, cos := math.Sincos(2 * math.Pi * rng.Float64())
			x, y, density := center[0]+radius*cos, center[1]+radius*sin, 0.0
			for _, mode := range p.Modes {
				if r := math.Hypot(x-mode.Center[0], y-mode.Center[1]); r < most {
					density += 1 / (2 * math.Pi * r * r * math.Log(most/least) * float64(len(p.Modes)))
				}
			}
			if min(x, y) > 0 && max(x, y) < 1 {
				weights[i] = math.Exp(p.LogLike([]float64{x, y})) / density
			}
		}
		if mean, sd := stat.MeanStdDev(weights, nil); !(math.Abs(mean-1) < 4*sd/math.Sqrt(draws)) {
			t.Errorf("random-%d: Z = %.4f ± %.4f", number, mean, sd/math.Sqrt(draws))
		}
	}
}

func TestOnlyAWeightyModeWithFewSamplesIsMissed(t *testing.T) {
	p := Problem{Modes: []Mode{{[]float64{0}, 0.6}, {[]float64{1}, 0.36}, {[]float64{2}, 0.04}}}
	if missed := p.Missed([][]float64{{0.1}, {0.9}}, []float64{19, 1}); len(missed) != 1 || missed[0] != 1 {
		t.Errorf("missed = %v, want the second mode alone", missed)
	}
}
