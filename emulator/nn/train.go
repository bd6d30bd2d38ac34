package nn

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
)

const (
	// Inputs are decorrelated by default if there are at most so many, with so many points for each.
	maxDecorrelated, pointsPerDecorrelated = 32, 10
	// maxFullScaling bounds the cost of decorrelating on request.
	maxFullScaling = 1000
	maxStarts      = 5
	// startsBudget is the multiplications that one iteration of all the default starts may cost.
	startsBudget = 1.5e8
)

// A trainer holds what the starts of one training share.
type trainer struct {
	Config
	net               *Network
	training, heldOut batch
	solver            solver
	curvaturePoints   int
	report            *Report
}

// The random streams of one seed.
const (
	spreadStream = iota - 2
	axesStream
	splitStream
	firstStartStream
)

func (t *trainer) stream(number int) *rand.Rand { return rand.New(rand.NewPCG(t.Seed, uint64(number))) }

// Train fits a network to data.
func Train(data Data, config Config) (*Network, *Report, error) {
	if err := config.Check(); err != nil {
		return nil, nil, err
	}
	config.setDefaults()
	t, err := newTrainer(data, config)
	if err != nil {
		return nil, nil, err
	}
	if t.Task == Autoencoder && t.Start == nil && t.Features == 0 {
		return t.chooseFeatures()
	}
	return t.train()
}

// newTrainer splits and whitens the data. The network has no hidden layers yet.
func newTrainer(data Data, config Config) (*trainer, error) {
	if err := data.check(config.Task); err != nil {
		return nil, err
	}
	inputs, outputs := data.Inputs.Cols, data.outputCount(config.Task)
	if start := config.Start; start != nil {
		if start.InputCount() != inputs || start.OutputCount() < outputs || start.OutputCount() > outputs && config.Task != Classification {
			return nil, fmt.Errorf("the network to start from has %d inputs and %d outputs, and the data have %d and %d",
				start.InputCount(), start.OutputCount(), inputs, outputs)
		}
		outputs = start.OutputCount()
	}
	if config.Task == Classification && outputs < 2 {
		return nil, errors.New("all the points are of one class, so there is nothing to tell apart")
	}

	t := &trainer{Config: config, report: &Report{}}
	rng, validation := t.stream(splitStream), data
	var training, heldOut []int
	if config.Validation == nil {
		training, heldOut = data.split(config.Holdout, rng)
		t.report.HeldOut = slices.Sorted(slices.Values(heldOut))
	} else {
		validation = *config.Validation
		if err := validation.check(config.Task); err != nil {
			return nil, fmt.Errorf("in the validation set, %w", err)
		}
		if count := validation.outputCount(config.Task); validation.Inputs.Cols != inputs || count > outputs || count < outputs && config.Task != Classification {
			return nil, errors.New("the validation set has other columns or classes than the training set")
		}
		training, heldOut = rng.Perm(data.Inputs.Rows), rng.Perm(validation.Inputs.Rows)
	}
	if len(training) < 2 || len(heldOut) < 1 {
		return nil, fmt.Errorf("%d points to train on and %d to validate on are too few; give more points", len(training), len(heldOut))
	}

	scaling := ScaleColumns
	switch {
	case config.Scaling == ScaleFull && inputs > maxFullScaling:
		return nil, fmt.Errorf("full whitening takes at most %d inputs, not %d; whiten by columns", maxFullScaling, inputs)
	case config.Task == Autoencoder:
		scaling = ScaleCommon
	case inputs <= maxDecorrelated && len(training) >= pointsPerDecorrelated*inputs:
		scaling = ScaleFull
	}
	n := &Network{Task: config.Task, Sizes: []int{inputs, outputs}, Inputs: newWhitening(data.Inputs, training, cmp.Or(config.Scaling, scaling))}
	switch config.Task {
	case Regression:
		n.Outputs = newWhitening(data.Targets, training, ScaleColumns)
	case Classification:
		n.Outputs = unchanged(outputs)
	case Autoencoder:
		n.Outputs = n.Inputs
	}
	t.net, t.training = n, newBatch(n, data, training, data.meanWeight(training))
	meanWeight := data.meanWeight(training)
	if data.Weights == nil {
		meanWeight = validation.meanWeight(heldOut)
	}
	t.heldOut = newBatch(n, validation, heldOut, meanWeight)
	return t, nil
}

func (d Data) outputCount(task Task) int {
	switch {
	case task == Autoencoder:
		return d.Inputs.Cols
	case task == Classification && len(d.Classes) > 0:
		return slices.Max(d.Classes) + 1
	}
	return d.Targets.Cols
}

// layOut gives the trainer a network with all its layers, and a solver to suit.
func (t *trainer) layOut() error {
	n := &Network{Task: t.Task, Inputs: t.net.Inputs, Outputs: t.net.Outputs}
	inputs, outputs, points := t.net.InputCount(), t.net.OutputCount(), int(t.training.points())
	hidden := t.Hidden
	switch {
	case t.Start != nil:
		hidden = t.Start.Sizes[1:t.Start.top()]
	case t.Task == Autoencoder:
		if hidden == nil {
			hidden = []int{min(max(leastWidth, 4*t.Features), MaxHiddenUnits)}
		}
		mirrored := slices.Clone(hidden)
		slices.Reverse(mirrored)
		hidden = slices.Concat(hidden, []int{t.Features}, mirrored)
	case hidden == nil && t.Task == Classification:
		hidden = defaultHidden(inputs, outputs, points)
	case hidden == nil:
		hidden = defaultHidden(inputs, outputs, points*outputs)
	}
	n.Sizes = slices.Concat([]int{inputs}, hidden, []int{outputs})
	if err := checkSizes(n.Sizes); err != nil {
		return err
	}
	n.Activations = append(slices.Repeat([]Activation{t.Activation}, len(hidden)), Linear)
	if t.Start != nil {
		n.Activations = slices.Clone(t.Start.Activations)
	} else if t.Task == Autoencoder {
		n.Activations[n.middle()-1] = Linear
	}
	t.net = n

	weights := WeightCount(n.Sizes)
	t.report.HessianFree = t.HessianFree || !solvesDirectly(n.Sizes)
	if t.report.HessianFree {
		// Each product costs four passes, so the curvature comes from a part of the batch.
		t.solver, t.curvaturePoints = newHessianFree(weights), max(2*blockPoints, min(points, t.Batch)/8, 2e7/weights)
		t.Starts = max(t.Starts, 1)
	} else {
		t.solver, t.curvaturePoints = newDirect(weights), max(4000, 16*weights/outputs)
		work := float64(min(points, t.Batch)*outputs+weights) * float64(weights*(weights+100))
		t.Starts = cmp.Or(t.Starts, min(max(int(startsBudget/work), 1), maxStarts))
	}
	return nil
}

func (t *trainer) train() (*Network, *Report, error) {
	if err := t.layOut(); err != nil {
		return nil, nil, err
	}
	var best checkpoint
	for start := 0; start < t.Starts && !t.report.Stopped; start++ {
		rng := t.stream(firstStartStream + start)
		t.net.Weights = make([]float64, WeightCount(t.net.Sizes))
		switch {
		case t.Start != nil:
			t.net.adopt(t.Start)
		case t.Pretrain > 0:
			t.pretrain(start, rng)
		default:
			t.randomize(start, rng)
		}
		if found := t.descend(start, t.net.Weights, rng); start == 0 {
			best = found
		} else {
			best = t.better(best, found)
		}
	}
	t.report.Best = best.Step
	if err := t.finish(best); err != nil {
		return nil, nil, err
	}
	if err := t.net.Check(); err != nil {
		return nil, nil, fmt.Errorf("training failed: %w; look for wild values in the data", err)
	}
	return t.net, t.report, nil
}

// The spread of starting biases, and the factor that keeps the starting outputs small.
const firstBiasSpread, lastLayerShrink = 0.5, 0.3

// randomize draws weights that keep each layer's sums near unit variance.
// An autoencoder's first start is PCA, which it then has only to bend.
func (t *trainer) randomize(start int, rng *rand.Rand) {
	n := t.net
	for l := 1; l <= n.top(); l++ {
		n.randomizeLayer(l, rng)
	}
	if n.Task == Autoencoder && start == 0 && slices.Min(n.Sizes) == n.FeatureCount() && t.Activation != ReLU {
		t.carryPrincipalComponents()
	}
	if slices.Contains(n.Activations, Sigmoid) {
		n.restate()
	}
}

func (n *Network) randomizeLayer(l int, rng *rand.Rand) {
	w := n.layer(n.Weights, l)
	spread, biasSpread := 1/math.Sqrt(float64(w.Cols-1)), firstBiasSpread
	if l == n.top() {
		spread, biasSpread = lastLayerShrink*spread, 0
	}
	for i := range w.Rows {
		row := w.Row(i)
		for j := range row {
			row[j] = spread * rng.NormFloat64()
		}
		row[w.Cols-1] = biasSpread * rng.NormFloat64()
	}
}
