package nn

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/nestling/nestling/internal/linalg"
)

const (
	// leastVariance is the whitened noise at which the curvature's rounding takes over.
	leastVariance = 1e-14
	// maxEmphasis keeps an output that is fitted almost exactly from starving the others.
	maxEmphasis = 1e3
	// leastProbability keeps the log of a sure mistake finite.
	leastProbability = 1e-300
)

// An objective is minus the log posterior of the weights, times the noise
// variance of the worst output. In those units the curvature, and so the
// damping, hardly changes when the noise is estimated anew.
type objective struct {
	net      *Network
	points   float64 // In the whole training set, which a mini-batch stands for.
	alpha    float64
	variance []float64 // Whitened noise of each output.
	unit     float64   // The largest of them; one for classes.
	emphasis []float64 // The unit over each output's variance; zero for a constant output.
	adder
}

func newObjective(n *Network, points float64) *objective {
	o := &objective{net: n, points: points, variance: make([]float64, n.OutputCount()), emphasis: make([]float64, n.OutputCount())}
	fill(o.variance, 1)
	o.setEmphasis()
	return o
}

func (o *objective) setEmphasis() {
	o.unit = floats.Max(o.variance)
	for k, variance := range o.variance {
		if o.net.Outputs.Scale[k] > 0 {
			o.emphasis[k] = min(o.unit/variance, maxEmphasis)
		}
	}
}

// decay is the prior's share of the curvature.
func (o *objective) decay() float64 { return o.alpha * o.unit }

func (n *Network) varyingOutputs() float64 {
	return float64(max(1, floats.Count(func(scale float64) bool { return scale > 0 }, n.Outputs.Scale)))
}

// value is the objective, from a tally at the same weights.
func (o *objective) value(t tally, weights []float64) float64 {
	misfit := t.crossEntropy()
	if o.net.Task != Classification {
		misfit = 0.5 * linalg.Dot(o.emphasis, t.part(squaredErrors))
	}
	return misfit*o.points/t.points + 0.5*o.decay()*linalg.Dot(weights, weights)
}

// gradient writes the objective's gradient on a batch into dst.
func (o *objective) gradient(dst, weights []float64, b batch) {
	o.sum(dst, len(b), 3*len(weights), func(sum []float64, i int) {
		p := b[i].run(o.net, weights)
		defer p.release()
		floats.SubTo(p.outputDeltas().Data, p.outputs().Data, b[i].targets.Data)
		o.weigh(p.outputDeltas(), b[i], false)
		p.addGradient(sum, weights)
	})
	floats.Scale(o.points/b.points(), dst)
	linalg.AddScaled(dst, o.decay(), weights)
}

// weigh multiplies deltas by the points' weights and the outputs' emphasis, or by their roots.
func (o *objective) weigh(deltas linalg.Matrix, b block, root bool) {
	for k, emphasis := range o.emphasis {
		row := deltas.Row(k)
		for i, weight := range b.weights {
			if root {
				row[i] *= math.Sqrt(emphasis * weight)
			} else {
				row[i] *= emphasis * weight
			}
		}
	}
}

// curve multiplies the output deltas by the Hessian of the misfit with respect to the last layer's sums.
func (o *objective) curve(p *pass, b block) {
	deltas := p.outputDeltas()
	if o.net.Task == Classification { // The Hessian is diag(p) - ppᵀ.
		multiply(deltas.Data, deltas.Data, p.outputs().Data)
		removeAlong(deltas, p.outputs())
	}
	o.weigh(deltas, b, false)
}

// curveRoot multiplies them by a matrix R for which RRᵀ is that Hessian.
func (o *objective) curveRoot(p *pass, b block) {
	deltas := p.outputDeltas()
	if o.net.Task == Classification {
		for i, probability := range p.outputs().Data {
			deltas.Data[i] *= math.Sqrt(probability)
		}
		removeAlong(deltas, p.outputs())
	}
	o.weigh(deltas, b, true)
}

// removeAlong subtracts from each column of deltas its sum times the probabilities.
func removeAlong(deltas, probabilities linalg.Matrix) {
	for first := range deltas.Cols {
		sum := 0.0
		for i := first; i < len(deltas.Data); i += deltas.Stride {
			sum += deltas.Data[i]
		}
		for i := first; i < len(deltas.Data); i += deltas.Stride {
			deltas.Data[i] -= sum * probabilities.Data[i]
		}
	}
}

// setNoise applies MacKay's rule for σ, given how many weights the data determine.
func (o *objective) setNoise(t tally, determined float64) {
	if o.net.Task == Classification {
		return
	}
	freedom := max(o.points-determined/o.net.varyingOutputs(), 1) * t.points / o.points
	errors := t.part(squaredErrors)
	shared := floats.Sum(errors) / o.net.varyingOutputs()
	for k, sum := range errors {
		if o.net.Task == Autoencoder { // Or it would not span the principal components.
			sum = shared
		}
		o.variance[k] = max(sum/freedom, leastVariance)
	}
	o.setEmphasis()
}

// The bounds of α.
const leastAlpha, mostAlpha = 1e-8, 1e4

// setAlpha applies MacKay's rule for α (1992, Neural Computation 4, 415).
func (o *objective) setAlpha(weights []float64, determined float64) {
	o.alpha = min(max(max(determined, 1)/linalg.Dot(weights, weights), leastAlpha), mostAlpha)
}
