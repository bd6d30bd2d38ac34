package nn

import (
	"math"

	"gonum.org/v1/gonum/floats"
)

// Measure names one of the Measures, to stop by.
type Measure string

// The measures.
const (
	SquaredError Measure = "error"
	Correlation  Measure = "correlation"
	Likelihood   Measure = "likelihood"
	Posterior    Measure = "posterior"
)

// Measures say how well a network fits a set of points. They heed the points' weights.
type Measures struct {
	// LogPosterior and LogLike are per point, in the data's units.
	LogPosterior float64 `json:"log_posterior"`
	LogLike      float64 `json:"log_likelihood"`
	// Correlation is that of outputs with targets, pooled over the whitened outputs.
	Correlation float64 `json:"correlation"`
	// SquaredError is the mean over whitened outputs, or over the classes' probabilities.
	SquaredError float64 `json:"squared_error"`
	// RMS is the root-mean-square error in the data's units, over all outputs.
	RMS float64 `json:"rms"`
}

// loss is lower for a better fit. A difference of 0.01 is about 1% of the squared error.
func (m Measures) loss(by Measure, outputs float64) float64 {
	switch by {
	case Correlation:
		return math.Log(max(1-m.Correlation, leastVariance))
	case Likelihood:
		return -2 * m.LogLike / outputs
	case Posterior:
		return -2 * m.LogPosterior / outputs
	}
	return math.Log(max(m.SquaredError, leastVariance))
}

// A tally holds weighted sums over points: each of the parts for each output,
// then the cross-entropy, the weights and their logs.
type tally struct {
	sums   []float64
	points float64
}

const (
	squaredErrors = iota
	outputSums
	outputSquares
	targetSums
	targetSquares
	tallyParts
)

const tallyTotals = 3

func (t tally) part(which int) []float64 {
	outputs := (len(t.sums) - tallyTotals) / tallyParts
	return t.sums[which*outputs:][:outputs]
}

func (t tally) totals() []float64     { return t.sums[len(t.sums)-tallyTotals:] }
func (t tally) crossEntropy() float64 { return t.totals()[0] }
func (t tally) weight() float64       { return t.totals()[1] }
func (t tally) logWeights() float64   { return t.totals()[2] }

func (t tally) add(p *pass, b block) {
	totals := t.totals()
	for k, scale := range p.net.Outputs.Scale {
		if scale == 0 {
			continue
		}
		var errors, sumY, sumYY, sumT, sumTT float64
		outputs, targets := p.outputs().Row(k), b.targets.Row(k)
		for i, weight := range b.weights {
			y, target := outputs[i], targets[i]
			errors += weight * (y - target) * (y - target)
			sumY, sumYY = sumY+weight*y, sumYY+weight*y*y
			sumT, sumTT = sumT+weight*target, sumTT+weight*target*target
		}
		for which, sum := range [tallyParts]float64{errors, sumY, sumYY, sumT, sumTT} {
			t.part(which)[k] += sum
		}
		for i := 0; i < len(targets) && p.net.Task == Classification; i++ {
			if targets[i] > 0 {
				totals[0] -= b.weights[i] * math.Log(max(outputs[i], leastProbability))
			}
		}
	}
	for _, weight := range b.weights {
		totals[1] += weight
		if weight != 1 {
			totals[2] += math.Log(max(weight, leastProbability))
		}
	}
}

func (o *objective) tally(weights []float64, b batch) tally {
	t := tally{make([]float64, tallyParts*o.net.OutputCount()+tallyTotals), b.points()}
	o.sum(t.sums, len(b), len(weights), func(sum []float64, i int) {
		p := b[i].run(o.net, weights)
		defer p.release()
		tally{sums: sum}.add(p, b[i])
	})
	return t
}

func (o *objective) measures(t tally, determined float64) Measures {
	var m Measures
	var outputVariance, targetVariance, errorVariance float64
	for k, scale := range o.net.Outputs.Scale {
		if scale == 0 {
			continue
		}
		mean := func(which int) float64 { return t.part(which)[k] / t.weight() }
		y, target := mean(outputSums), mean(targetSums)
		outputVariance += mean(outputSquares) - y*y
		targetVariance += mean(targetSquares) - target*target
		errorVariance += mean(squaredErrors) - (y-target)*(y-target)
		m.RMS = math.Hypot(m.RMS, scale*math.Sqrt(mean(squaredErrors)/float64(o.net.OutputCount())))
		m.LogLike -= 0.5*((t.part(squaredErrors)[k]/o.variance[k]-t.logWeights())/t.points+math.Log(2*math.Pi*o.variance[k])) + math.Log(scale)
	}
	if o.net.Task == Classification {
		m.LogLike = -t.crossEntropy() / t.points
	}
	m.LogPosterior = m.LogLike - 0.5*determined/o.points // At MacKay's α, the prior's term α|w|² is that count.
	m.SquaredError = floats.Sum(t.part(squaredErrors)) / t.weight() / o.net.varyingOutputs()
	if outputVariance > 0 && targetVariance > 0 {
		m.Correlation = min(max((outputVariance+targetVariance-errorVariance)/(2*math.Sqrt(outputVariance*targetVariance)), -1), 1)
	}
	return m
}
