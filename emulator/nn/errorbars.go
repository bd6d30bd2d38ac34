package nn

import (
	"errors"
	"math"
	"math/rand/v2"

	"github.com/nestling/nestling/internal/linalg"
)

// posteriorDraws stand in for a covariance of higher order than exactOrder. They make the
// cost of an error bar linear in the weights, and the weights' part of it right to 9%.
const posteriorDraws, exactOrder = 64, 128

func spreadRows(order int) int {
	if order <= exactOrder {
		return order
	}
	return posteriorDraws
}

// setSpread takes the Cholesky factor of the posterior precision, times the root of a unit of variance.
func (n *Network) setSpread(factor linalg.Matrix, unit float64, rng *rand.Rand) {
	order := factor.Rows
	spread := linalg.NewMatrix(spreadRows(order), order)
	for i := range spread.Rows {
		row := spread.Row(i)
		if spread.Rows == order {
			row[i] = math.Sqrt(unit)
		} else {
			randomSigns(row, math.Sqrt(unit/posteriorDraws), rng)
		}
		linalg.SolveLowerTransposedVector(factor, row)
	}
	n.Spread, n.SpreadColumns = spread.Data, order
}

// eachVariance gives, for each output, the whitened variance at each point that
// comes from the uncertainty of the weights, in the Laplace approximation.
func (p *pass) eachVariance(use func(k int, variances []float64)) {
	n := p.net
	variances := p.deltas[0].Row(0) // No pass down to the weights writes here.
	if n.SpreadColumns == len(n.Weights) {
		for k := range n.OutputCount() {
			p.selectOutput(k)
			p.spreadOf(variances, p.jacobian(n.Weights))
			use(k, variances)
		}
		return
	}
	p.spare = grown(p.spare, p.count)
	p.spreadOf(p.spare, p.units[n.top()-1])
	for k, scale := range n.Outputs.Scale {
		clear(variances)
		if scale > 0 {
			linalg.AddScaled(variances, n.Sigma[k]/scale*n.Sigma[k]/scale, p.spare)
		}
		use(k, variances)
	}
}

// spreadOf writes |Spread x|² for each of the columns x.
func (p *pass) spreadOf(dst []float64, columns linalg.Matrix) {
	spread := dense(spreadRows(columns.Rows), columns.Rows, p.net.Spread)
	p.shifts = grown(p.shifts, spread.Rows*p.count)
	shifts := dense(spread.Rows, p.count, p.shifts)
	applyTo(shifts, spread, columns)
	clear(dst)
	for j := range shifts.Rows {
		for i, x := range shifts.Row(j) {
			dst[i] += x * x
		}
	}
}

// evidenceRounds is how often α and σ are estimated at the final weights.
const evidenceRounds = 3

// finish gives the network the best weights, their α and σ, and error bars.
func (t *trainer) finish(best checkpoint) error {
	n := t.net
	n.Weights = best.weights
	o := newObjective(n, t.training.points())
	o.alpha, o.variance = best.Alpha, best.variance
	o.setEmphasis()
	if n.Task == Regression {
		var ok bool
		if d, isDirect := t.solver.(*direct); isDirect {
			ok = t.factorAllWeights(o, d)
		} else {
			ok = t.factorLastLayer(o)
		}
		if !ok {
			return errors.New("the error bars overflowed; look for wild values in the data")
		}
	}
	n.Alpha = o.alpha
	for k := 0; k < n.OutputCount() && n.Task != Classification; k++ {
		n.Sigma = append(n.Sigma, n.Outputs.Scale[k]*math.Sqrt(o.variance[k]))
	}
	switch n.Task {
	case Regression:
		t.calibrate(o)
	case Autoencoder:
		t.orderFeatures()
		_, axes, _ := t.principalAxes(min(n.FeatureCount(), n.InputCount()))
		t.report.LinearError = t.linearError(axes)
	}
	return nil
}

func (t *trainer) factorAllWeights(o *objective, d *direct) bool {
	b := t.training.window(t.Batch, 0)
	c := o.curvatureAt(t.net.Weights, b)
	defer c.release()
	c.matrix(d.matrix)
	fitted := o.tally(t.net.Weights, b)
	for range evidenceRounds {
		if !d.factorizeSurely(o.decay()) {
			return false
		}
		determined := d.determined()
		o.setNoise(fitted, determined)
		o.setAlpha(t.net.Weights, determined)
	}
	ok := d.factorizeSurely(o.decay())
	t.net.setSpread(d.factor, o.unit, t.stream(spreadStream))
	return ok
}

// factorLastLayer treats the lower layers as fixed. What they have overfitted
// is counted as noise, as far as the held-out points show it.
func (t *trainer) factorLastLayer(o *objective) bool {
	n := t.net
	heldOut := o.tally(n.Weights, t.heldOut)
	for k, sum := range heldOut.part(squaredErrors) {
		o.variance[k] = max(o.variance[k], sum/highChiSquared(heldOut.points))
	}
	o.setEmphasis()
	d := newDirect(n.Sizes[n.top()-1] + 1)
	order := d.matrix.Rows
	o.sum(d.matrix.Data, len(t.training), len(n.Weights), func(sum []float64, i int) {
		p := t.training[i].run(n, n.Weights)
		defer p.release()
		units := p.units[n.top()-1]
		p.spare = grown(p.spare, len(units.Data))
		for j, x := range units.Data {
			p.spare[j] = x * math.Sqrt(t.training[i].weights[j%p.count])
		}
		addSquare(dense(order, order, sum), dense(order, p.count, p.spare))
	})
	ok := d.factorizeSurely(o.decay())
	unit := 1.0
	if order == len(n.Weights) { // The one unit is the whole network.
		unit = o.variance[0]
	}
	n.setSpread(d.factor, unit, t.stream(spreadStream))
	return ok
}

// calibrate widens each output's error bars until chance could explain its held-out χ².
func (t *trainer) calibrate(o *objective) {
	n, heldOut := t.net, t.heldOut.window(t.Batch, 0)
	n.ErrorScale = make([]float64, n.OutputCount())
	o.sum(n.ErrorScale, len(heldOut), len(n.Spread), func(chiSquared []float64, index int) {
		b := heldOut[index]
		p := b.run(n, n.Weights)
		defer p.release()
		p.eachVariance(func(k int, variances []float64) {
			for i, variance := range variances {
				miss := p.outputs().Row(k)[i] - b.targets.Row(k)[i]
				if n.Outputs.Scale[k] > 0 {
					chiSquared[k] += miss * miss / (o.variance[k]/b.weights[i] + variance)
				}
			}
		})
	})
	for k, chiSquared := range n.ErrorScale {
		n.ErrorScale[k] = math.Sqrt(max(1, chiSquared/highChiSquared(heldOut.points())))
	}
}

// highChiSquared is two standard deviations above the mean.
func highChiSquared(points float64) float64 { return points + 2*math.Sqrt(2*points) }
