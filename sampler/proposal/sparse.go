package proposal

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/nestling/nestling/internal/linalg"
)

// sparseGain is the expected gain, in nats, for which a sparse Gaussian takes the place of a mixture.
const sparseGain = 0.15

// sparsen regresses each axis on only those earlier ones that tell much about it. With few points for
// their dimension, most of a covariance is noise. It takes and returns a Cholesky factor, with the number
// of parameters that it kept, or nil if the whole covariance should do about as well on new points.
func sparsen(factor []float64, d int, ess float64) (sparse []float64, parameters int) {
	if float64(d*d)/4/ess < sparseGain {
		return nil, 0
	}
	whiten, least := make([]float64, d*d), 2*math.Log(float64(4*d))/ess
	for j := range d {
		parameters += 2 + regress(whiten[j*d:(j+1)*d], factor, j, least)
	}
	sparse = linalg.InvertLower(whiten, d)
	// By Akaike's criterion.
	saved := float64(d*(d+3)/2-parameters)/ess - linalg.LogDiagonal(sparse, d) + linalg.LogDiagonal(factor, d)
	if !(saved > sparseGain) {
		return nil, 0
	}
	return sparse, parameters
}

// regress writes the weights that make a standard residual of axis j into dst, and counts the earlier
// axes that it took. Each must explain a least share of what is left. The rows of the factor stand
// for the axes, since their products are the covariances.
func regress(dst, factor []float64, j int, least float64) (taken int) {
	d := len(dst)
	rests, weights := make([][]float64, j+1), make([][]float64, j+1)
	for i := range rests {
		rests[i], weights[i] = slices.Clone(factor[i*d:i*d+j+1]), make([]float64, j+1)
		weights[i][i] = 1
	}
	for ; ; taken++ {
		best, explained := -1, least*linalg.Dot(rests[j], rests[j])
		for i, rest := range rests[:j] {
			if rest == nil {
				continue
			}
			if overlap := linalg.Dot(rest, rests[j]); overlap*overlap > explained*linalg.Dot(rest, rest) {
				best, explained = i, overlap*overlap/linalg.Dot(rest, rest)
			}
		}
		if best < 0 {
			floats.ScaleTo(dst[:j+1], 1/floats.Norm(rests[j], 2), weights[j])
			return taken
		}
		chosen := rests[best]
		rests[best] = nil
		for i, rest := range rests {
			if rest != nil {
				share := linalg.Dot(rest, chosen) / linalg.Dot(chosen, chosen)
				linalg.AddScaled(rest, -share, chosen)
				linalg.AddScaled(weights[i], -share, weights[best])
			}
		}
	}
}
