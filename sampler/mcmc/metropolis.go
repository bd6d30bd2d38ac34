package mcmc

import (
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"

	"github.com/nestling/nestling/internal/geometry"
	"github.com/nestling/nestling/internal/linalg"
)

// Accept is the Metropolis rule, given the log of the ratio of the densities before they are tempered.
func Accept(logRatio, temperature float64, random *rand.Rand) bool {
	return logRatio > -temperature*random.ExpFloat64()
}

// StepScale is the length, in standard deviations, of the random step that mixes fastest on a Gaussian.
func StepScale(d int) float64 { return 2.4 / math.Sqrt(float64(d)) }

// Evolve moves walkers by differential evolution (ter Braak 2006), each at its own temperature,
// under a density on the unit cube that is cheap in blocks. It returns their log-densities.
// Steps come in all sizes, since modes and ridges may be far narrower than the whole set.
func Evolve(walkers *linalg.Points, temperatures []float64, periodic []int, steps int, logDensity func(*linalg.Points) []float64, random *rand.Rand) []float64 {
	d, n := walkers.Dimensions, walkers.Count
	values, trials, inside := logDensity(walkers), linalg.NewPoints(d, n), make([]bool, n)
	point, from, to := make([]float64, d), make([]float64, d), make([]float64, d)
	for range steps {
		for i := range n {
			// A difference of two walkers has twice their variance.
			size := StepScale(2*d) * math.Exp(-4*random.Float64()*random.Float64())
			geometry.Offset(to, walkers.Point(from, random.IntN(n)), walkers.Point(to, random.IntN(n)), periodic)
			floats.AddScaled(walkers.Point(point, i), size, to)
			inside[i] = geometry.Wrap(point, periodic)
			trials.Set(i, point)
		}
		for i, value := range logDensity(trials) {
			if inside[i] && Accept(value-values[i], temperatures[i], random) {
				walkers.Set(i, trials.Point(point, i))
				values[i] = value
			}
		}
	}
	return values
}
