package posterior

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/nestling/nestling/sampler"
)

// Moments are a weighted mean and standard deviation, each with its Monte
// Carlo standard error.
type Moments struct {
	Mean, MeanError float64
	SD, SDError     float64
}

// WeightedMoments takes finite values and weights with a positive sum. All
// results are NaN if there are no values.
//
// The errors are those of self-normalised importance sampling by the delta
// method: with weights w that sum to one, the mean of f has the variance
// Σ w²(f − mean)². They hold for independent draws whose weights are exact.
func WeightedMoments(values, weights []float64) Moments {
	if len(values) == 0 {
		return Moments{math.NaN(), math.NaN(), math.NaN(), math.NaN()}
	}
	if size := floats.Norm(values, math.Inf(1)); size > math.MaxFloat64/4 && Finite(size) { // Their differences could overflow.
		m := WeightedMoments(floats.ScaleTo(make([]float64, len(values)), 0.25, values), weights)
		return Moments{4 * m.Mean, 4 * m.MeanError, min(4*m.SD, math.MaxFloat64), 4 * m.SDError}
	}
	// Differences from a typical value keep their digits when the spread is
	// tiny beside the mean, and are exactly zero for a constant.
	total, pivot := floats.Sum(weights), values[floats.MaxIdx(weights)]
	shift := 0.0
	for i, value := range values {
		shift += weights[i] / total * (value - pivot)
	}
	// Fourth powers of values near 1e-120 underflow unless they are scaled.
	term := func(i int) float64 { return math.Sqrt(weights[i]/total) * (values[i] - pivot - shift) }
	scale := 0.0
	for i := range values {
		scale = max(scale, math.Abs(term(i)))
	}
	if scale == 0 {
		return Moments{Mean: pivot + shift}
	}
	var variance, meanVariance, varianceVariance float64
	for i := range values {
		t := term(i) / scale
		variance += t * t
		meanVariance += weights[i] / total * t * t
	}
	for i := range values {
		t := term(i) / scale
		excess := t*t - weights[i]/total*variance
		varianceVariance += excess * excess
	}
	return Moments{
		Mean:      pivot + shift,
		MeanError: scale * math.Sqrt(meanVariance),
		SD:        scale * math.Sqrt(variance),
		SDError:   scale * math.Sqrt(varianceVariance/variance) / 2,
	}
}

// EmulatorInflation is the factor by which an emulator's own error widens those of the moments of
// samples with a given ESS. It is 1 unless they are an emulator's and true calls have measured that error.
//
// An error δ of ln L moves the mean of f by Cov(f, δ), and the variance of δ is twice the divergence.
// That is as if the samples were fewer.
func EmulatorInflation(result *sampler.Result, ess float64) float64 {
	const share = 0.125 // Of that variance, along any one moment. It is measured: see benchmarks/calibration.
	if result.Emulated == nil || result.Verification == nil || !(result.Verification.Divergence > 0) {
		return 1
	}
	return math.Sqrt(1 + ess*share*2*result.Verification.Divergence)
}

// Wrap moves x by whole periods into the period that begins at start.
func Wrap(x, start, period float64) float64 {
	if math.Abs(x-start) > 2*period {
		x = math.Mod(x, period) // It is exact, however many turns there are.
	}
	return x - period*math.Floor((x-start)/period)
}

// circularCentre returns the point of a periodic column with the least mean
// squared distance along the circle to the values. Unlike the direction of the
// mean vector, it is also well placed for two opposite modes.
func circularCentre(column Column, values, weights []float64) float64 {
	const bins = 256
	period := column.Max - column.Min
	var mass [bins]float64
	for i, value := range values {
		mass[min(max(int((Wrap(value, column.Min, period)-column.Min)/period*bins), 0), bins-1)] += weights[i]
	}
	best, least := 0, math.Inf(1)
	for centre := range bins {
		cost := 0.0
		for bin, m := range mass {
			distance := float64((bin-centre+bins+bins/2)%bins - bins/2)
			cost += m * distance * distance
		}
		if cost < least {
			best, least = centre, cost
		}
	}
	centre := column.Min + (float64(best)+0.5)/bins*period
	shift := 0.0
	for i, value := range values {
		shift += weights[i] * (Wrap(value, centre-period/2, period) - centre)
	}
	return Wrap(centre+shift, column.Min, period)
}
