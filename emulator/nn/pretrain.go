package nn

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/nestling/nestling/internal/linalg"
)

// The settings of contrastive divergence follow Hinton's practical guide (2010, UTML TR 2010-003).
const (
	machinePoints = 60 // In one update.
	// Gaussian units are unbounded, and need the smaller rate.
	binaryRate, gaussianRate     = 0.05, 0.002
	firstMomentum, laterMomentum = 0.5, 0.9
	machineDecay                 = 2e-4
)

// A machine is a restricted Boltzmann machine. Its units are binary (Sigmoid)
// or Gaussian with unit variance (Linear).
type machine struct {
	visible, hidden Activation
	// weights has a row for each hidden unit. Its last column holds their biases,
	// and its last row the visible units' biases.
	weights, velocity linalg.Matrix
	rate              float64
	rng               *rand.Rand
}

func newMachine(visibleCount, hiddenCount int, visible, hidden Activation, rng *rand.Rand) *machine {
	m := &machine{
		visible: visible, hidden: hidden, rate: binaryRate, rng: rng,
		weights: linalg.NewMatrix(hiddenCount+1, visibleCount+1), velocity: linalg.NewMatrix(hiddenCount+1, visibleCount+1),
	}
	if visible == Linear || hidden == Linear {
		m.rate = gaussianRate
	}
	spread := 0.5 / math.Sqrt(float64(visibleCount+hiddenCount))
	for i := range hiddenCount {
		for j := range visibleCount {
			m.weights.Row(i)[j] = spread * rng.NormFloat64()
		}
	}
	return m
}

// infer returns the means of one side's units given the other's. Both end with a row of ones.
func (m *machine) infer(given linalg.Matrix, down bool) linalg.Matrix {
	rows, activation := m.weights.Rows, m.hidden
	if down {
		rows, activation = m.weights.Cols, m.visible
	}
	means := linalg.NewMatrix(rows, given.Cols)
	linalg.Mul(means, 1, m.weights, down, given, false, 0)
	activation.apply(means.Data)
	fill(means.Row(rows-1), 1)
	return means
}

// update takes one step of contrastive divergence, and returns the summed squared error of reconstruction.
func (m *machine) update(visible linalg.Matrix, momentum float64) float64 {
	hidden := m.infer(visible, false)
	states := dense(hidden.Rows, hidden.Cols, slices.Clone(hidden.Data))
	for i, mean := range states.Data[:len(states.Data)-states.Cols] {
		switch {
		case m.hidden == Linear:
			states.Data[i] += m.rng.NormFloat64()
		case m.rng.Float64() < mean:
			states.Data[i] = 1
		default:
			states.Data[i] = 0
		}
	}
	dreamt := m.infer(states, true)
	squaredError := 0.0
	for j := range visible.Rows {
		distance := floats.Distance(visible.Row(j), dreamt.Row(j), 2)
		squaredError += distance * distance
	}
	// The data have about unit variance, so a larger error means that the steps are overshooting.
	step := m.rate / float64(visible.Cols) / max(1, squaredError/float64(visible.Rows*visible.Cols))
	linalg.Mul(m.velocity, step, hidden, false, visible, true, momentum)
	linalg.Mul(m.velocity, -step, m.infer(dreamt, false), false, dreamt, true, 1)
	linalg.AddScaled(m.velocity.Data, -m.rate*machineDecay, m.weights.Data)
	linalg.AddScaled(m.weights.Data, 1, m.velocity.Data)
	return squaredError
}

// pretrain sets the weights from a stack of machines, each trained on the hidden
// units of the one below. An autoencoder's decoder is the stack run downward
// (Hinton and Salakhutdinov 2006, Science 313, 504).
func (t *trainer) pretrain(start int, rng *rand.Rand) {
	n, layers := t.net, t.net.top()-1
	if n.Task == Autoencoder {
		layers = n.middle()
	}
	n.randomizeLayer(n.top(), rng)
	var blocks []linalg.Matrix
	for _, b := range t.training.window(t.Batch, 0) {
		blocks = append(blocks, b.inputs)
	}
	visible, stopped := Linear, false
	for l := 1; l <= layers; l++ {
		hidden := Sigmoid
		if n.Activations[l-1] == Linear {
			hidden = Linear
		}
		m := newMachine(n.Sizes[l-1], n.Sizes[l], visible, hidden, rng)
		for sweep := 1; sweep <= t.Pretrain && !stopped; sweep++ {
			step := Step{Start: start, Iteration: sweep, Pretraining: l, Training: Measures{SquaredError: m.sweep(blocks, sweep)}}
			stopped = t.Progress != nil && !t.Progress(step)
		}
		copy(n.layer(n.Weights, l).Data, m.weights.Data)
		if n.Task == Autoencoder {
			mirror := n.layer(n.Weights, n.top()+1-l)
			for j := range mirror.Rows {
				for i := range mirror.Cols {
					mirror.Row(j)[i] = m.weights.Row(i)[j]
				}
			}
		}
		for i, block := range blocks {
			blocks[i] = m.infer(block, false)
		}
		visible = hidden
	}
	if t.Activation == Tanh {
		n.restate()
	}
	t.report.Stopped = stopped
}

// sweep updates on all the points once, and returns the mean squared error of reconstruction.
func (m *machine) sweep(blocks []linalg.Matrix, number int) float64 {
	momentum := laterMomentum
	if number <= 2 {
		momentum = firstMomentum
	}
	squaredError, values := 0.0, 0
	for _, i := range m.rng.Perm(len(blocks)) {
		block := blocks[i]
		parts := (block.Cols + machinePoints - 1) / machinePoints
		for part := range parts {
			squaredError += m.update(block.Slice(0, block.Rows, part*block.Cols/parts, (part+1)*block.Cols/parts), momentum)
		}
		values += (block.Rows - 1) * block.Cols
	}
	return squaredError / float64(values)
}
