package importance

import (
	"math"
	"slices"

	"github.com/nestling/nestling/internal/logspace"
)

// paretoK is the shape of a generalized Pareto law fitted to the largest weights
// (Vehtari et al., arXiv:1507.02646), by the estimator of Zhang and Stephens
// (2009). Above 0.5 such a tail has no variance, and above 0.7 its mean settles
// too slowly to use.
func paretoK(logWeights []float64) float64 {
	sorted := slices.Sorted(slices.Values(logWeights))
	n := int(min(float64(len(sorted))/5, 3*math.Sqrt(float64(len(sorted)))))
	if n < 5 {
		return 0
	}
	top := sorted[len(sorted)-1]
	cutoff := math.Exp(sorted[len(sorted)-n-1] - top)
	excesses := make([]float64, n)
	for i, logWeight := range sorted[len(sorted)-n:] {
		excesses[i] = math.Exp(logWeight-top) - cutoff
	}
	if excesses[n-1] == 0 {
		return 0 // The largest weights are equal, so they have no tail.
	}
	quartile := max(excesses[n/4], 1e-100)

	shape := func(rate float64) float64 {
		sum := 0.0
		for _, excess := range excesses {
			sum += math.Log1p(-rate * excess)
		}
		return sum / float64(n)
	}
	grid := 30 + int(math.Sqrt(float64(n)))
	rates, logLikes := make([]float64, grid), make([]float64, grid)
	for j := range rates {
		rates[j] = 1/excesses[n-1] + (1-math.Sqrt(float64(grid)/(float64(j)+0.5)))/(3*quartile)
		k := shape(rates[j])
		logLikes[j] = float64(n) * (math.Log(-rates[j]/k) - k - 1)
	}
	rate, logSum := 0.0, logspace.Sum(logLikes)
	for j, logLike := range logLikes {
		rate += rates[j] * math.Exp(logLike-logSum)
	}
	// A weak prior toward 0.5 steadies a short tail.
	return (float64(n)*shape(rate) + 5) / float64(n+10)
}
