package active

import (
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/nestling/nestling/sampler"
)

// corrections are the told calls' (L - L̃)/(q Z̃).
func (c *Check) corrections() []float64 {
	corrections := make([]float64, c.Told)
	for k, trial := range c.Trials[:c.Told] {
		corrections[k] = trial.Found - trial.Expected
	}
	return corrections
}

// estimate is the corrected evidence. Its error has Student's factor for the few
// calls that make up the scatter. So few can miss a rare large correction, so the
// scatter is taken as no less than the model expects.
func (c *Check) estimate() sampler.Estimate {
	corrections := c.corrections()
	mean, variance := stat.MeanVariance(corrections, nil)
	n := float64(c.Told)
	if variance > 0 {
		freedom := min(max(2*n*variance*variance/stat.Moment(4, corrections, nil), 4), n)
		variance *= freedom / (freedom - 2)
	}
	return sampler.Estimate{
		LogEvidence: c.Emulated.LogEvidence + math.Log1p(mean),
		Error:       math.Hypot(c.Emulated.Error, math.Sqrt(max(variance, c.Doubt)/n)/(1+mean)),
	}
}

// divergence is four times the squared Hellinger distance between the two
// posteriors. That is their KL divergence when they are close, and stays finite
// where one of them is zero.
func (c *Check) divergence() float64 {
	var expected, found, shared float64
	for _, trial := range c.Trials[:c.Told] {
		expected, found, shared = expected+trial.Expected, found+trial.Found, shared+math.Sqrt(trial.Expected*trial.Found)
	}
	if shared == 0 {
		return 4
	}
	return max(4*(1-shared/math.Sqrt(expected*found)), 0)
}

// influence is the most that one call moves ln Z.
func (c *Check) influence() float64 {
	corrections := c.corrections()
	mean := stat.Mean(corrections, nil)
	return max(floats.Max(corrections)-mean, mean-floats.Min(corrections)) / float64(c.Told)
}

// derivedError is the largest RMS error of a derived value, over its sd.
func (c *Check) derivedError() float64 {
	worst := 0.0
	for o, sd := range c.DerivedSD {
		errors, weights := derivedColumn(c.Trials[:c.Told], o)
		values, _ := derivedColumn(c.Trials[c.Told:], o)
		// A constant is emulated to rounding, which is then all of its spread.
		rounding := 1e-9*floats.Norm(values, math.Inf(1)) + math.SmallestNonzeroFloat64
		worst = max(worst, math.Sqrt(stat.MomentAbout(2, errors, 0, weights))/(sd+rounding))
	}
	return worst
}
