// Package logspace does arithmetic on quantities that are kept as logarithms,
// because likelihoods and volumes overflow otherwise.
package logspace

import "math"

// Zero is the logarithm of nothing.
var Zero = math.Inf(-1)

// Add is ln(e^a + e^b).
func Add(a, b float64) float64 {
	if a < b {
		a, b = b, a
	}
	if !(b-a > -37) { // Beyond rounding, or both are Zero.
		return a
	}
	return a + math.Log1p(math.Exp(b-a))
}

// Sum is the log of the sum of the exponentials.
func Sum(logs []float64) float64 {
	logSum, _ := SumAndESS(logs)
	return logSum
}

// SumAndESS is Sum, with the effective sample size (Σw)²/Σw² of the weights.
func SumAndESS(logWeights []float64) (logSum, ess float64) {
	peak := Zero
	for _, logWeight := range logWeights {
		peak = max(peak, logWeight)
	}
	if peak == Zero {
		return Zero, 0
	}
	var sum, squares float64
	for _, logWeight := range logWeights {
		weight := math.Exp(logWeight - peak)
		sum += weight
		squares += weight * weight
	}
	return peak + math.Log(sum), sum * sum / squares
}

// UnitBall is the log-volume of the ball of radius one in d dimensions.
func UnitBall(d int) float64 {
	logGamma, _ := math.Lgamma(float64(d)/2 + 1)
	return float64(d)/2*math.Log(math.Pi) - logGamma
}
