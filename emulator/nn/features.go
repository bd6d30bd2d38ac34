package nn

import (
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/nestling/nestling/internal/linalg"
)

const (
	// maxFeatures is the most that are chosen automatically.
	maxFeatures = 64
	// keptShare of the variance is kept where the eigenvalues show no floor of noise.
	keptShare = 0.99
	// spareShare of the variance may be given up for fewer, curved features.
	spareShare = 0.05
	// The leading eigenvectors come from so many rounds of subspace iteration, on so many extra vectors.
	subspaceRounds, extraVectors = 6, 12
)

// symmetricEigen returns the eigenvalues of a dense matrix, largest first, and its eigenvectors as rows.
func symmetricEigen(m linalg.Matrix) (values []float64, vectors linalg.Matrix) {
	order := m.Rows
	values, vectors = make([]float64, order), linalg.NewMatrix(order, order)
	var eigen mat.EigenSym
	if !eigen.Factorize(mat.NewSymDense(order, m.Data), true) {
		fill(values, math.NaN())
		return values, vectors
	}
	ascending := eigen.RawValues()
	for i := range order {
		values[i] = max(ascending[order-1-i], 0)
		mat.Col(vectors.Row(i), order-1-i, eigen.RawQ())
	}
	return values, vectors
}

// principalAxes returns the leading eigenvalues of the whitened inputs'
// covariance, their eigenvectors as rows, and the sum of all eigenvalues.
func (t *trainer) principalAxes(count int) (values []float64, axes linalg.Matrix, total float64) {
	points, d := t.training.window(t.Batch, 0), t.net.InputCount()
	size, rng := min(d, count+extraVectors), t.stream(axesStream)
	basis, image := linalg.NewMatrix(size, d), linalg.NewMatrix(size, d)
	for range subspaceRounds {
		for i := range size {
			// A trace of noise keeps the basis whole when the data span less than it.
			row, noise := basis.Row(i), 1e-9*floats.Norm(image.Row(0), 2)+1e-100
			for j, x := range image.Row(i) {
				row[j] = x + noise*rng.NormFloat64()
			}
			for range 2 {
				for k := range i {
					linalg.AddScaled(row, -linalg.Dot(row, basis.Row(k)), basis.Row(k))
				}
				floats.Scale(1/floats.Norm(row, 2), row)
			}
		}
		clear(image.Data)
		for _, b := range points {
			linalg.Mul(image, 1/points.points(), product(basis, b.targets, false), false, b.targets, true, 1)
		}
	}
	for _, b := range points {
		total += linalg.Dot(b.targets.Data, b.targets.Data) / points.points()
	}
	values, rotation := symmetricEigen(product(basis, image, true))
	return values[:count], product(rotation.Slice(0, count, 0, size), basis, false), total
}

// carriedSpread keeps a tanh unit nearly linear.
const carriedSpread = 0.3

// carryPrincipalComponents makes the first units of each layer pass them on, and the outputs heed no others.
func (t *trainer) carryPrincipalComponents() {
	n := t.net
	variances, axes, _ := t.principalAxes(n.FeatureCount())
	first, last := n.layer(n.Weights, 1), n.layer(n.Weights, n.top())
	clear(last.Data)
	for i, variance := range variances {
		for l := 1; l < n.top(); l++ {
			row := n.layer(n.Weights, l).Row(i)
			clear(row)
			if l > 1 {
				row[i] = 1
			}
		}
		gain := carriedSpread / math.Sqrt(max(variance, 0.01))
		for j, x := range axes.Row(i) {
			first.Row(i)[j], last.Row(j)[i] = gain*x, x/gain
		}
	}
}

func product(a, b linalg.Matrix, transposeB bool) linalg.Matrix {
	cols := b.Cols
	if transposeB {
		cols = b.Rows
	}
	c := linalg.NewMatrix(a.Rows, cols)
	linalg.Mul(c, 1, a, false, b, transposeB, 0)
	return c
}

// linearError is the held-out Measures.SquaredError of projecting on the given axes.
func (t *trainer) linearError(axes linalg.Matrix) float64 {
	var left, weight float64
	for _, b := range t.heldOut.window(t.Batch, 0) {
		residuals := linalg.NewMatrix(b.targets.Rows, b.targets.Cols)
		copy(residuals.Data, b.targets.Data)
		linalg.Mul(residuals, -1, axes, true, product(axes, b.targets, false), false, 1)
		multiply(residuals.Data, residuals.Data, residuals.Data)
		for j := range residuals.Rows {
			left += linalg.Dot(residuals.Row(j), b.weights)
		}
		weight += floats.Sum(b.weights)
	}
	return left / weight / t.net.varyingOutputs()
}

// aboveNoise counts the eigenvalues that stand above a flat floor, by the
// information criterion of probabilistic PCA (Minka 2000, "Automatic choice of
// dimensionality for PCA"). With no floor it counts those that hold keptShare.
func aboveNoise(values []float64, total, dimensions, points float64) int {
	best, bestScore, logs, rest := 0, math.Inf(-1), 0.0, total
	floor := 1e-12 * total
	last := min(len(values), int(dimensions)-1, int(points)/4)
	for count := 0; count <= last; count++ {
		if count > 0 {
			logs, rest = logs+math.Log(max(values[count-1], floor)), rest-values[count-1]
		}
		k := float64(count)
		score := -points*(logs+(dimensions-k)*math.Log(max(rest/(dimensions-k), floor))) - k*(dimensions-(k-1)/2)*math.Log(points)
		if score > bestScore {
			best, bestScore = count, score
		}
	}
	if best > 0 && best < last {
		return best
	}
	count := 1
	for count < len(values) && floats.Sum(values[:count]) < keptShare*total {
		count++
	}
	return count
}

// chooseFeatures takes as many features as the eigenvalues ask for. With hidden
// layers it then bisects for the fewest that do almost as well on validation.
func (t *trainer) chooseFeatures() (*Network, *Report, error) {
	values, axes, total := t.principalAxes(min(t.net.InputCount(), maxFeatures))
	enough := aboveNoise(values, total, t.net.varyingOutputs(), min(t.training.points(), float64(t.Batch)))
	with := func(features int) (*Network, *Report, error) {
		trial := *t
		trial.Features, trial.report = features, &Report{HeldOut: t.report.HeldOut}
		return trial.train()
	}
	var net *Network
	var report *Report
	if curved := t.Activation != Linear && (t.Hidden == nil || len(t.Hidden) > 0); curved {
		limit := t.linearError(axes.Slice(0, enough, 0, axes.Cols))
		// The allowance is a share of what those components explain, since the rest may be noise.
		limit += spareShare * (t.linearError(linalg.Matrix{Cols: axes.Cols}) - limit)
		for tooFew := 0; enough-tooFew > 1; {
			features := (tooFew + enough) / 2
			trial, trialReport, err := with(features)
			switch {
			case err != nil || trialReport.Stopped:
				return trial, trialReport, err
			case trialReport.Best.Validation.SquaredError <= limit:
				enough, net, report = features, trial, trialReport
			default:
				tooFew = features
			}
		}
	}
	if net == nil {
		return with(enough)
	}
	return net, report, nil
}

// orderFeatures changes an autoencoder's features, and not its reconstructions,
// so that they have zero mean, unit variance and no correlation, and come in
// order of the variance that they explain. Linear ones are then the principal components.
func (t *trainer) orderFeatures() {
	n, points := t.net, t.training.window(t.Batch, 0)
	count, share := n.FeatureCount(), 1/points.points()
	moments, cross := linalg.NewMatrix(count+1, count+1), linalg.NewMatrix(count, n.OutputCount())
	for _, b := range points {
		p := b.run(n, n.Weights)
		linalg.Mul(moments, share, p.units[n.middle()], false, p.units[n.middle()], true, 1)
		linalg.Mul(cross, share, p.values(n.middle()), false, b.targets, true, 1)
		p.release()
	}
	mean, covariance := moments.Row(count)[:count], linalg.NewMatrix(count, count)
	for i := range count {
		floats.AddScaledTo(covariance.Row(i), moments.Row(i)[:count], -mean[i], mean)
	}
	variances, whiten := symmetricEigen(covariance)
	color := dense(count, count, append([]float64(nil), whiten.Data...)) // The transpose of its inverse.
	for i, variance := range variances {
		sd := math.Sqrt(max(variance, 1e-12*variances[0], 1e-20))
		floats.Scale(1/sd, whiten.Row(i))
		floats.Scale(sd, color.Row(i))
	}
	loadings := product(whiten, cross, false)
	_, rotation := symmetricEigen(product(loadings, loadings, true))
	loadings = product(rotation, loadings, false)
	for i := range count {
		if row := loadings.Row(i); -floats.Min(row) > floats.Max(row) { // A feature rises with its strongest column.
			floats.Scale(-1, rotation.Row(i))
		}
	}

	encoder, decoder := n.layer(n.Weights, n.middle()), n.layer(n.Weights, n.middle()+1)
	for i := range count {
		encoder.Row(i)[encoder.Cols-1] -= mean[i]
	}
	copy(encoder.Data, product(product(rotation, whiten, false), encoder, false).Data)
	turned := product(withoutBias(decoder), product(rotation, color, false), true)
	for i := range decoder.Rows {
		decoder.Row(i)[count] += linalg.Dot(mean, decoder.Row(i))
		copy(decoder.Row(i), turned.Row(i))
	}
}
