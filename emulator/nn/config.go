package nn

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
)

// Config says what to train. Each zero field takes its default.
type Config struct {
	Task Task // Regression by default.
	// Hidden lists the sizes of the hidden layers. For an autoencoder they are
	// those between the inputs and the features, and the decoder mirrors them.
	// Nil chooses sizes to suit the data, and an empty list means none.
	Hidden []int
	// Features is the size of an autoencoder's middle layer, which is linear. Zero chooses it.
	Features   int
	Activation Activation // Of the hidden layers; Tanh by default.
	// Scaling is by default ScaleCommon for an autoencoder, and otherwise
	// ScaleFull for a few inputs and ScaleColumns for many.
	Scaling Scaling
	// Pretrain is the number of sweeps of contrastive divergence for each layer.
	Pretrain int
	// Start is an earlier network to go on from. It fixes the task and the layers, and is not changed.
	Start *Network

	// Holdout is the share of the points that is kept for validation; a quarter by default.
	Holdout float64
	// Validation is used in place of held-out points, if it is given.
	Validation *Data
	StopBy     Measure // SquaredError by default.
	// Patience is how many iterations may pass with no gain on validation, and
	// Iterations how many there may be in all, from one start.
	Patience, Iterations int
	// Starts is the number of random starts, of which the best is kept. By default
	// there are several if they are cheap, and otherwise one.
	Starts int
	// Batch is the most points that one iteration looks at.
	Batch int
	// HessianFree uses conjugate gradients even on a network small enough to solve directly.
	HessianFree bool
	Seed        uint64

	// Progress is called after each iteration or sweep. If it returns false,
	// training ends, with the best weights so far.
	Progress func(Step) bool
}

// The defaults of a Config.
const (
	DefaultHoldout    = 0.25
	DefaultPatience   = 30
	DefaultIterations = 300
	DefaultBatch      = 60_000
)

// Step is the state of training after an iteration.
type Step struct {
	// Start counts from zero. Iteration zero is the starting weights.
	Start     int `json:"start"`
	Iteration int `json:"iteration"`
	// Pretraining is the layer that is being pre-trained, if any. Iteration then
	// counts sweeps, and Training.SquaredError, of the reconstruction, is the only measure.
	Pretraining int      `json:"-"`
	Training    Measures `json:"training"`
	Validation  Measures `json:"validation"`
	Alpha       float64  `json:"alpha"`
	// Determined is the effective number of weights, MacKay's γ.
	Determined float64 `json:"determined_weights"`
}

// Report is the record of a training.
type Report struct {
	Steps []Step // Without pre-training.
	Best  Step   // The one whose weights were kept.
	// HeldOut numbers the rows that were used for validation, unless Config gave others.
	HeldOut []int
	// LinearError is, for an autoencoder, the held-out SquaredError of as many principal components.
	LinearError float64
	HessianFree bool
	Stopped     bool // By Progress.
}

func (c *Config) setDefaults() {
	if c.Start != nil {
		c.Task, c.Starts = c.Start.Task, 1
	}
	c.Task, c.Activation, c.StopBy = cmp.Or(c.Task, Regression), cmp.Or(c.Activation, Tanh), cmp.Or(c.StopBy, SquaredError)
	c.Holdout, c.Batch = cmp.Or(c.Holdout, DefaultHoldout), cmp.Or(c.Batch, DefaultBatch)
	c.Patience, c.Iterations = cmp.Or(c.Patience, DefaultPatience), cmp.Or(c.Iterations, DefaultIterations)
}

// Check reports what is wrong with the settings, whatever the data.
func (c Config) Check() error {
	c.setDefaults()
	switch {
	case !slices.Contains([]Task{Regression, Classification, Autoencoder}, c.Task):
		return fmt.Errorf("the task %.40q is not known; use regression, classification or autoencoder", c.Task)
	case !slices.Contains([]Measure{SquaredError, Correlation, Likelihood, Posterior}, c.StopBy):
		return fmt.Errorf("the measure %.40q is not known; use error, correlation, likelihood or posterior", c.StopBy)
	case !slices.Contains([]Scaling{"", ScaleCommon, ScaleColumns, ScaleFull}, c.Scaling):
		return fmt.Errorf("the whitening %.40q is not known; use common, columns or full", c.Scaling)
	case c.Task == Autoencoder && c.Scaling == ScaleFull:
		return errors.New("full whitening removes the correlations that an autoencoder learns; use common or columns")
	case c.Task != Autoencoder && c.Features != 0:
		return errors.New("only an autoencoder has features")
	case !(c.Holdout > 0 && c.Holdout < 1):
		return fmt.Errorf("the share to hold out must lie between 0 and 1, not %v", c.Holdout)
	case min(c.Features, c.Pretrain, c.Patience, c.Iterations, c.Starts, c.Batch) < 0:
		return errors.New("the numbers of features, sweeps, iterations, starts and points in a batch cannot be negative")
	case c.Pretrain > 0 && c.Start != nil:
		return errors.New("pre-training would replace the weights to start from; ask for one or the other")
	case c.Pretrain > 0 && c.Activation != Tanh && c.Activation != Sigmoid:
		return fmt.Errorf("pre-training needs tanh or sigmoid layers, not %.40s", c.Activation)
	}
	return cmp.Or(c.Activation.check(), checkSizes(slices.Concat([]int{1}, c.Hidden, []int{1})))
}

// Sizes of default networks.
const (
	leastWidth, mostWidth = 12, 32
	// Each weight should have about this many target values to learn from.
	valuesPerWeight = 3
	// Past this, the direct solver and the error bars grow slow.
	mostDefaultWeights = 600
	wideWidth          = 64
)

// defaultHidden gives two layers, as wide as the data can fill while the direct solver is still quick.
func defaultHidden(inputs, outputs, values int) []int {
	if !solvesDirectly([]int{inputs, leastWidth, leastWidth, outputs}) {
		return []int{wideWidth, wideWidth}
	}
	width := leastWidth
	for ; width < mostWidth; width++ {
		wider := []int{inputs, width + 1, width + 1, outputs}
		if !solvesDirectly(wider) || WeightCount(wider) > min(values/valuesPerWeight, mostDefaultWeights) {
			break
		}
	}
	return []int{width, width}
}

// solvesDirectly reports whether forming the curvature, which costs the outputs times the
// square of the weights at each point, is quicker than the iterations that it saves.
func solvesDirectly(sizes []int) bool {
	weights := WeightCount(sizes)
	return weights <= 2000 && weights*sizes[len(sizes)-1] <= 8000
}
