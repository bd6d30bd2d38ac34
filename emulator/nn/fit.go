package nn

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
)

const (
	// firstDamping is in units of the curvature's mean diagonal entry.
	firstDamping = 1.0
	// α until it is first estimated. Classes need more, or their probabilities run to 0 and 1 at once.
	firstAlpha, firstClassAlpha = 1e-4, 0.3
	// Until the network has begun to fit, the evidence would call the signal noise and flatten the weights.
	freeIterations = 10
	// leastGain is the fall in a Measure's loss that renews the patience.
	leastGain  = 0.003
	maxRetries = 8
	// A fit has converged when so many iterations in a row lower the objective by less than this share.
	maxStalls, leastFall = 4, 1e-6
)

// A solver takes one step of a fit, if it can find a better point.
type solver interface {
	step(f *fit, c *curvature)
}

// A fit is the descent from one set of starting weights.
type fit struct {
	*objective
	rng                         *rand.Rand
	iteration                   int
	weights, slope, step, trial []float64
	batch                       batch
	now, tried                  tally // At the weights and at the trial.
	damping                     float64
	// determined counts the directions in which the data, and not the prior or
	// the damping, fix the weights.
	determined float64
}

// try returns how far the objective falls at some length of the step.
func (f *fit) try(length float64) float64 {
	floats.AddScaledTo(f.trial, f.weights, length, f.step)
	f.tried = f.tally(f.trial, f.batch)
	return f.value(f.now, f.weights) - f.value(f.tried, f.trial)
}

func (f *fit) accept() { f.weights, f.trial, f.now = f.trial, f.weights, f.tried }

// adaptDamping takes the ratio of a step's gain to the expected one (Nielsen 1999, IMM-REP-1999-05).
func (f *fit) adaptDamping(ratio float64) {
	if ratio > 0 {
		excess := 2*ratio - 1
		f.damping *= max(1.0/3, 1-excess*excess*excess)
		f.damping = max(f.damping, 1e-3*f.decay())
	} else {
		f.damping = max(4*f.damping, f.decay())
	}
}

// A checkpoint is the state of a fit after some iteration.
type checkpoint struct {
	Step
	loss              float64
	weights, variance []float64
}

// descend fits from the given weights, which it spoils.
func (t *trainer) descend(start int, weights []float64, rng *rand.Rand) checkpoint {
	var best checkpoint
	vector := func() []float64 { return make([]float64, len(weights)) }
	f := &fit{objective: newObjective(t.net, t.training.points()), rng: rng, weights: weights, slope: vector(), step: vector(), trial: vector()}
	outputs := t.net.varyingOutputs()
	if t.net.Task == Classification {
		outputs = 1
	}
	monitored := t.heldOut.window(t.Batch, 0)
	renewedAt, renewedLoss, stalls := 0, math.Inf(1), 0
	for ; ; f.iteration++ {
		if next := t.training.window(t.Batch, f.iteration); f.iteration == 0 || len(next) < len(t.training) {
			f.batch, f.now = next, f.tally(f.weights, next)
		}
		if f.iteration > 0 {
			f.gradient(f.slope, f.weights, f.batch)
			c := f.curvatureAt(f.weights, f.batch.window(t.curvaturePoints, f.iteration))
			before := f.value(f.now, f.weights)
			t.solver.step(f, c)
			c.release()
			stalls++
			if f.value(f.now, f.weights) < (1-leastFall)*before {
				stalls = 0
			}
		}
		f.setNoise(f.now, f.determined)
		switch {
		case f.iteration >= freeIterations:
			f.setAlpha(f.weights, f.determined)
		case t.Start != nil:
			f.alpha = max(t.Start.Alpha, leastAlpha)
		case t.Task == Classification:
			f.alpha = firstClassAlpha
		default:
			f.alpha = firstAlpha
		}

		step := Step{
			Start: start, Iteration: f.iteration, Alpha: f.alpha, Determined: f.determined,
			Training: f.measures(f.now, f.determined), Validation: f.measures(f.tally(f.weights, monitored), f.determined),
		}
		loss := step.Validation.loss(t.StopBy, outputs)
		if f.iteration == 0 || loss < best.loss {
			best = checkpoint{step, loss, append(best.weights[:0], f.weights...), slices.Clone(f.variance)}
		}
		if loss < renewedLoss-leastGain {
			renewedAt, renewedLoss = f.iteration, loss
		}
		t.report.Steps = append(t.report.Steps, step)
		t.report.Stopped = t.report.Stopped || t.Progress != nil && !t.Progress(step)
		if t.report.Stopped || f.iteration >= t.Iterations || f.iteration-renewedAt >= t.Patience || stalls >= maxStalls {
			if last := (checkpoint{step, loss, f.weights, f.variance}); best.Iteration < f.iteration && t.tied(best, last) {
				return last
			}
			return best
		}
	}
}

// tied reports whether two checkpoints differ on validation by less than two
// standard errors. The lowest of many noisy scores is often only the luckiest,
// so a tie goes to the weights that the training points favour.
func (t *trainer) tied(a, b checkpoint) bool {
	heldOut := t.heldOut.window(t.Batch, 0)
	var sums [3]float64 // Of each point's mean error, of the difference, and of its square.
	new(adder).sum(sums[:], len(heldOut), 2*len(a.weights), func(sums []float64, index int) {
		block := heldOut[index]
		p, q := block.run(t.net, a.weights), block.run(t.net, b.weights)
		defer p.release()
		defer q.release()
		for i, weight := range block.weights {
			var errorA, errorB float64
			for j := i; j < len(block.targets.Data); j += p.count {
				missA, missB := p.outputs().Data[j]-block.targets.Data[j], q.outputs().Data[j]-block.targets.Data[j]
				errorA, errorB = errorA+weight*missA*missA, errorB+weight*missB*missB
			}
			floats.Add(sums, []float64{(errorA + errorB) / 2, errorA - errorB, (errorA - errorB) * (errorA - errorB)})
		}
	})
	points := heldOut.points()
	standardError := math.Sqrt(sums[2]-sums[1]*sums[1]/points) / sums[0]
	// One wild point would excuse any difference, but for the bound, which is the scatter of Gaussian errors.
	return math.Abs(a.loss-b.loss) <= min(2*standardError, math.Sqrt(2/points))
}

// better chooses between the results of two starts.
func (t *trainer) better(a, b checkpoint) checkpoint {
	keep := !(b.loss < a.loss)
	if t.tied(a, b) {
		keep = a.Training.LogPosterior >= b.Training.LogPosterior
	}
	if keep {
		return a
	}
	return b
}
