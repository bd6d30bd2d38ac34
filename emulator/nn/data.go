package nn

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/nestling/nestling/internal/linalg"
)

// Data are points to learn from. Training does not change or keep them.
type Data struct {
	Inputs linalg.Matrix
	// Targets are for regression, and Classes, numbered from zero, for classification.
	Targets linalg.Matrix
	Classes []int
	// Weights are optional, and positive. A point's noise variance is inversely
	// proportional to its weight.
	Weights []float64
}

// MaxValue is the largest size of an input or a target. Differences of such values cannot overflow.
const MaxValue = 1e300

func (d Data) check(task Task) error {
	rows := d.Inputs.Rows
	switch {
	case d.Inputs.Cols < 1:
		return errors.New("there are no inputs")
	case task == Regression && (d.Targets.Rows != rows || d.Targets.Cols < 1):
		return fmt.Errorf("there are %d rows of inputs, and %d of %d targets", rows, d.Targets.Rows, d.Targets.Cols)
	case task == Classification && len(d.Classes) != rows:
		return fmt.Errorf("there are %d rows of inputs, and %d classes", rows, len(d.Classes))
	case slices.ContainsFunc(d.Classes, func(class int) bool { return class < 0 || class >= MaxWeights }):
		return errors.New("classes are numbered from zero")
	case d.Weights != nil && len(d.Weights) != rows:
		return fmt.Errorf("there are %d rows of inputs, and %d weights", rows, len(d.Weights))
	}
	for i, weight := range d.Weights {
		if !(weight > 0 && weight <= MaxValue) {
			return fmt.Errorf("point %d has the weight %v; weights must be positive and finite", i+1, weight)
		}
	}
	for _, table := range []linalg.Matrix{d.Inputs, d.Targets} {
		for i := range table.Rows {
			for _, x := range table.Row(i) {
				if !(math.Abs(x) <= MaxValue) {
					return fmt.Errorf("point %d has the value %v; values must be finite, and at most %g in size", i+1, x, MaxValue)
				}
			}
		}
	}
	return nil
}

// split deals the rows, in random order, into those to train on and those held
// out. Each class is dealt separately, and its first point is trained on.
func (d Data) split(share float64, rng *rand.Rand) (training, heldOut []int) {
	dealt := map[int]float64{}
	for _, i := range rng.Perm(d.Inputs.Rows) {
		class := 0
		if d.Classes != nil {
			class = d.Classes[i]
		}
		before := dealt[class]
		dealt[class]++
		if math.Floor((before+1)*share) > math.Floor(before*share) {
			heldOut = append(heldOut, i)
		} else {
			training = append(training, i)
		}
	}
	return training, heldOut
}

func (d Data) meanWeight(rows []int) float64 {
	if d.Weights == nil {
		return 1
	}
	mean := 0.0
	for _, i := range rows {
		mean += d.Weights[i] / float64(len(rows))
	}
	return mean
}

// A block is some whitened points, laid out as a pass has them.
type block struct {
	inputs, targets linalg.Matrix
	weights         []float64
}

// A batch is any number of blocks.
type batch []block

// newBatch whitens the numbered rows for a network.
func newBatch(n *Network, d Data, rows []int, meanWeight float64) batch {
	blocks := make(batch, (len(rows)+blockPoints-1)/blockPoints)
	each(len(blocks), func(index int) {
		// Blocks are of even size, so that any of them can serve as a mini-batch.
		rows := rows[index*len(rows)/len(blocks) : (index+1)*len(rows)/len(blocks)]
		b := block{inputs: linalg.NewMatrix(n.InputCount()+1, len(rows)), weights: make([]float64, len(rows))}
		fill(b.inputs.Row(n.InputCount()), 1)
		whitened := dense(n.InputCount(), len(rows), b.inputs.Data)
		n.Inputs.apply(whitened, func(i int) []float64 { return d.Inputs.Row(rows[i]) })
		switch n.Task {
		case Autoencoder:
			b.targets = whitened
		case Regression:
			b.targets = linalg.NewMatrix(n.OutputCount(), len(rows))
			n.Outputs.apply(b.targets, func(i int) []float64 { return d.Targets.Row(rows[i]) })
		case Classification:
			b.targets = linalg.NewMatrix(n.OutputCount(), len(rows))
			for i, row := range rows {
				b.targets.Row(d.Classes[row])[i] = 1
			}
		}
		fill(b.weights, 1)
		for i := 0; i < len(rows) && d.Weights != nil; i++ {
			b.weights[i] = d.Weights[rows[i]] / meanWeight
		}
		blocks[index] = b
	})
	return blocks
}

func (b batch) points() float64 {
	count := 0
	for _, block := range b {
		count += len(block.weights)
	}
	return float64(count)
}

// window returns the turn-th run of blocks with about so many points, going round the batch.
func (b batch) window(points, turn int) batch {
	size := (points + blockPoints - 1) / blockPoints
	if size >= len(b) {
		return b
	}
	window := make(batch, size)
	for i := range window {
		window[i] = b[(turn*size+i)%len(b)]
	}
	return window
}

// run takes a block through a network. The caller releases the pass.
func (b block) run(n *Network, weights []float64) *pass {
	p := newPass(n, len(b.weights))
	p.units[0] = b.inputs
	p.forward(weights, 0, n.top())
	return p
}

const (
	maxLanes = 32
	// laneRoom bounds the numbers in all the lanes' partial sums. The products of a
	// network too large for several lanes are spread over the cores by linalg.Mul.
	laneRoom = 1 << 22
	// laneWork is the least number of multiplications that repays a goroutine.
	laneWork = 1 << 17
)

// An adder sums over blocks on all cores. Blocks are dealt to a number of lanes
// that does not depend on the cores, so neither does the rounding.
type adder struct{ room []float64 }

// sum sets total to what add contributes for each block, at the given multiplications a point.
func (a *adder) sum(total []float64, blocks, work int, add func(sum []float64, block int)) {
	lanes := max(1, min(blocks, maxLanes, laneRoom/len(total), blocks*blockPoints*work/laneWork))
	a.room = grown(a.room, (lanes-1)*len(total))
	each(lanes, func(lane int) {
		sum := total
		if lane > 0 {
			sum = a.room[(lane-1)*len(total):][:len(total)]
		}
		clear(sum)
		for block := lane; block < blocks; block += lanes {
			add(sum, block)
		}
	})
	for lane := range lanes - 1 {
		linalg.AddScaled(total, 1, a.room[lane*len(total):])
	}
}
