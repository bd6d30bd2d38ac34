package nn

import (
	"fmt"
	"math"

	"github.com/nestling/nestling/internal/linalg"
)

// Predict returns a row of outputs for each row of inputs: values, the classes'
// probabilities, or an autoencoder's reconstruction. Like the other methods, it
// needs finite inputs, and panics if the number of columns is wrong.
func (n *Network) Predict(inputs linalg.Matrix) linalg.Matrix {
	outputs := linalg.NewMatrix(inputs.Rows, n.OutputCount())
	n.eachBlock(inputs, 0, n.top(), func(p *pass, from int) { n.Outputs.restore(rowsFrom(outputs, from), p.outputs()) })
	return outputs
}

// PredictWithErrors is Predict for a regression network, with the standard
// deviation of a new measurement about each output: the noise, and the
// uncertainty of the weights, which grows away from the training points.
func (n *Network) PredictWithErrors(inputs linalg.Matrix) (outputs, sds linalg.Matrix) {
	if n.Task != Regression {
		panic("nn: only a regression network has error bars")
	}
	outputs, sds = linalg.NewMatrix(inputs.Rows, n.OutputCount()), linalg.NewMatrix(inputs.Rows, n.OutputCount())
	n.eachBlock(inputs, 0, n.top(), func(p *pass, from int) {
		n.Outputs.restore(rowsFrom(outputs, from), p.outputs())
		p.eachVariance(func(k int, variances []float64) {
			for i, variance := range variances {
				sds.Row(from + i)[k] = n.ErrorScale[k] * math.Hypot(n.Sigma[k], n.Outputs.Scale[k]*math.Sqrt(variance))
			}
		})
	})
	return outputs, sds
}

// Gradient returns the slopes at one point, with a row for each output and a column for each input.
func (n *Network) Gradient(point []float64) linalg.Matrix {
	slopes := linalg.NewMatrix(n.OutputCount(), n.InputCount())
	n.eachBlock(dense(1, len(point), point), 0, n.top(), func(p *pass, _ int) {
		for k := range slopes.Rows {
			deltas := p.outputDeltas().Data
			clear(deltas)
			deltas[k] = n.Outputs.Scale[k]
			if n.Task == Classification {
				probabilities := p.outputs().Data
				deltas[k] = probabilities[k]
				linalg.AddScaled(deltas, -probabilities[k], probabilities)
			}
			p.backward(n.Weights, 0)
			copy(slopes.Row(k), p.deltas[0].Data)
			n.Inputs.slopesInData(slopes.Row(k))
		}
	})
	return slopes
}

// Encode returns an autoencoder's features for each row of inputs. On the training
// points they have zero mean, unit variance and no correlation.
func (n *Network) Encode(inputs linalg.Matrix) linalg.Matrix {
	features, plain := linalg.NewMatrix(inputs.Rows, n.FeatureCount()), unchanged(n.FeatureCount())
	n.eachBlock(inputs, 0, n.middle(), func(p *pass, from int) { plain.restore(rowsFrom(features, from), p.values(n.middle())) })
	return features
}

// Decode returns what an autoencoder makes of each row of features.
func (n *Network) Decode(features linalg.Matrix) linalg.Matrix {
	outputs := linalg.NewMatrix(features.Rows, n.OutputCount())
	n.eachBlock(features, n.middle(), n.top(), func(p *pass, from int) { n.Outputs.restore(rowsFrom(outputs, from), p.outputs()) })
	return outputs
}

func rowsFrom(m linalg.Matrix, from int) linalg.Matrix { return m.Slice(from, m.Rows, 0, m.Cols) }

// eachBlock takes blocks of rows from one layer to another, on all cores, and hands each to use.
func (n *Network) eachBlock(rows linalg.Matrix, first, last int, use func(p *pass, from int)) {
	if rows.Cols != n.Sizes[first] {
		panic(fmt.Sprintf("nn: the table has %d columns, and the network takes %d", rows.Cols, n.Sizes[first]))
	}
	whitening := n.Inputs
	if first > 0 {
		whitening = unchanged(rows.Cols)
	}
	each((rows.Rows+blockPoints-1)/blockPoints, func(block int) {
		from := block * blockPoints
		p := newPass(n, min(blockPoints, rows.Rows-from))
		defer p.release()
		whitening.apply(p.values(first), func(i int) []float64 { return rows.Row(from + i) })
		p.forward(n.Weights, first, last)
		use(p, from)
	})
}

// each is linalg.Each, without a goroutine for a single task.
func each(n int, work func(index int)) {
	if n == 1 {
		work(0)
	} else {
		linalg.Each(n, work)
	}
}
