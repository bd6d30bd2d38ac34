package nn

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/nestling/nestling/internal/linalg"
)

func normals(rng *rand.Rand, count int) []float64 {
	x := make([]float64, count)
	for i := range x {
		x[i] = rng.NormFloat64()
	}
	return x
}

// randomData has correlated inputs of unequal scales, and unequal weights.
func randomData(rng *rand.Rand, count int) Data {
	d := Data{Inputs: dense(count, 3, normals(rng, 3*count)), Targets: dense(count, 2, normals(rng, 2*count))}
	for i := range count {
		x := d.Inputs.Row(i)
		x[1], x[2] = 3*x[1]+2*x[0]+5, 0.1*x[2]
		d.Classes, d.Weights = append(d.Classes, i%3), append(d.Weights, 0.5+rng.Float64())
	}
	return d
}

// eachKind gives untrained networks of every task and activation.
func eachKind(t *testing.T, test func(t *testing.T, tr *trainer, o *objective, rng *rand.Rand)) {
	for _, task := range []Task{Regression, Classification, Autoencoder} {
		for _, activation := range []Activation{Tanh, Sigmoid, ReLU, Linear} {
			t.Run(fmt.Sprint(task, "/", activation), func(t *testing.T) {
				rng := rand.New(rand.NewPCG(1, 2))
				config := Config{Task: task, Activation: activation, Hidden: []int{7, 5}}
				if task == Autoencoder {
					config.Features = 2
				}
				config.setDefaults()
				tr, err := newTrainer(randomData(rng, 700), config)
				if err != nil {
					t.Fatal(err)
				}
				if err := tr.layOut(); err != nil {
					t.Fatal(err)
				}
				tr.net.Weights = normals(rng, WeightCount(tr.net.Sizes))
				floats.Scale(0.5, tr.net.Weights)
				o := newObjective(tr.net, tr.training.points())
				o.alpha = 0.7
				o.setNoise(o.tally(tr.net.Weights, tr.training), 0)
				test(t, tr, o, rng)
			})
		}
	}
}

// nudge is so small that no rectifier changes sides.
const nudge = 1e-7

func nudged(x, direction []float64, sign float64) []float64 {
	return floats.AddScaledTo(make([]float64, len(x)), x, sign*nudge, direction)
}

func requireClose(t *testing.T, what string, got, want []float64, tolerance float64) {
	t.Helper()
	if miss := floats.Distance(got, want, 2) / floats.Norm(want, 2); !(miss <= tolerance) {
		t.Errorf("%s is off by %.2g of its length", what, miss)
	}
}

func TestGradientMatchesFiniteDifferences(t *testing.T) {
	eachKind(t, func(t *testing.T, tr *trainer, o *objective, _ *rand.Rand) {
		weights, b := tr.net.Weights, tr.training[:2]
		got, want := make([]float64, len(weights)), make([]float64, len(weights))
		o.gradient(got, weights, b)
		for i := range want {
			axis := make([]float64, len(weights))
			axis[i] = 1
			up, down := nudged(weights, axis, 1), nudged(weights, axis, -1)
			want[i] = (o.value(o.tally(up, b), up) - o.value(o.tally(down, b), down)) / (2 * nudge)
		}
		requireClose(t, "the gradient", got, want, 1e-5)
	})
}

// Where the outputs equal the targets, the Gauss-Newton matrix is the Hessian.
func TestCurvatureMatchesFiniteDifferences(t *testing.T) {
	eachKind(t, func(t *testing.T, tr *trainer, o *objective, rng *rand.Rand) {
		weights, b, order := tr.net.Weights, tr.training, len(tr.net.Weights)
		for i := range b {
			p := b[i].run(tr.net, weights)
			b[i].targets = dense(p.outputs().Rows, p.count, slices.Clone(p.outputs().Data))
		}
		o.alpha = 0
		direction := normals(rng, order)
		got, want, down := make([]float64, order), make([]float64, order), make([]float64, order)
		o.gradient(want, nudged(weights, direction, 1), b)
		o.gradient(down, nudged(weights, direction, -1), b)
		floats.Sub(want, down)
		floats.Scale(1/(2*nudge), want)

		c := o.curvatureAt(weights, b)
		c.product(got, direction)
		requireClose(t, "the product", got, want, 1e-5)

		matrix, diagonal := linalg.NewMatrix(order, order), make([]float64, order)
		c.matrix(matrix)
		clear(got)
		for i := range order {
			for j := range order {
				got[i] += matrix.Row(max(i, j))[min(i, j)] * direction[j]
			}
			diagonal[i] = matrix.Row(i)[i]
		}
		requireClose(t, "the matrix times a vector", got, want, 1e-5)

		// One draw averages over 525 points, and 16 of them leave about 2% of noise.
		mean := make([]float64, order)
		for seed := range uint64(16) {
			c.diagonal(got, seed)
			linalg.AddScaled(mean, 1.0/16, got)
		}
		requireClose(t, "the diagonal", mean, diagonal, 0.1)
	})
}

func TestInputGradientMatchesFiniteDifferences(t *testing.T) {
	eachKind(t, func(t *testing.T, tr *trainer, _ *objective, rng *rand.Rand) {
		n, point, direction := tr.net, randomData(rng, 1).Inputs.Data, normals(rng, 3)
		want := n.Predict(dense(1, 3, nudged(point, direction, 1))).Data
		floats.Sub(want, n.Predict(dense(1, 3, nudged(point, direction, -1))).Data)
		floats.Scale(1/(2*nudge), want)
		requireClose(t, "the slope", product(n.Gradient(point), dense(3, 1, direction), false).Data, want, 1e-5)
	})
}

func TestSolversCountTheSameDeterminedWeights(t *testing.T) {
	eachKind(t, func(t *testing.T, tr *trainer, o *objective, rng *rand.Rand) {
		weights := tr.net.Weights
		c, d, h := o.curvatureAt(weights, tr.training[:1]), newDirect(len(weights)), newHessianFree(len(weights))
		c.matrix(d.matrix)
		ridge := 0.1 * trace(d.matrix) / float64(len(weights))
		d.factorize(ridge)
		fill(h.preconditioner, 1)
		const draws = 20
		got, want := 0.0, d.determined()
		for range draws {
			got += h.determined(&fit{rng: rng, weights: weights, slope: slices.Clone(weights), trial: slices.Clone(weights)}, c, ridge) / draws
		}
		// A draw's variance is at most twice its mean.
		if tolerance := 4 * math.Sqrt(2*want/draws); !(math.Abs(got-want) <= tolerance) {
			t.Errorf("conjugate gradients count %.1f, want %.1f ± %.1f", got, want, tolerance)
		}
	})
}

func TestSpreadGivesTheLaplaceVariance(t *testing.T) {
	for _, order := range []int{exactOrder, 3 * exactOrder} {
		rng, d := rand.New(rand.NewPCG(1, 2)), newDirect(order)
		addSquare(d.matrix, dense(order, order, normals(rng, order*order)))
		d.factorize(100)
		const count = 200
		p, columns, got := &pass{net: &Network{}, count: count}, dense(order, count, normals(rng, order*count)), make([]float64, count)
		p.net.setSpread(d.factor, 9, rng)
		p.spreadOf(got, columns)
		linalg.SolveLower(d.factor, columns)
		want := make([]float64, count)
		for i, x := range columns.Data {
			want[i%count] += 9 * x * x
		}
		tolerance := 1e-10
		if order > exactOrder {
			tolerance = 1.3 * math.Sqrt(2.0/posteriorDraws)
		}
		requireClose(t, "the variance", got, want, tolerance)
	}
}

func TestAdoptedWeightsComputeTheSame(t *testing.T) {
	eachKind(t, func(t *testing.T, tr *trainer, _ *objective, rng *rand.Rand) {
		other := randomData(rng, 100)
		floats.AddConst(2, other.Inputs.Data)
		floats.Scale(7, other.Targets.Data)
		next, err := newTrainer(other, tr.Config)
		if err != nil {
			t.Fatal(err)
		}
		if err := next.layOut(); err != nil {
			t.Fatal(err)
		}
		next.net.Weights = make([]float64, len(tr.net.Weights))
		next.net.adopt(tr.net)
		requireClose(t, "the prediction", next.net.Predict(other.Inputs).Data, tr.net.Predict(other.Inputs).Data, 1e-10)
	})
}

func TestTanhAndSigmoidRestateEachOther(t *testing.T) {
	eachKind(t, func(t *testing.T, tr *trainer, _ *objective, rng *rand.Rand) {
		n, points := tr.net, randomData(rng, 20).Inputs
		want := n.Predict(points)
		for l, activation := range n.Activations {
			if other, ok := map[Activation]Activation{Tanh: Sigmoid, Sigmoid: Tanh}[activation]; ok {
				n.Activations[l] = other
			}
		}
		n.restate()
		requireClose(t, "the prediction", n.Predict(points).Data, want.Data, 1e-10)
	})
}
