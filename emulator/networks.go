package emulator

import (
	"bytes"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/nestling/nestling/emulator/nn"
	"github.com/nestling/nestling/emulator/svm"
	"github.com/nestling/nestling/internal/geometry"
	"github.com/nestling/nestling/internal/linalg"
	"github.com/nestling/nestling/internal/logspace"
	"github.com/nestling/nestling/internal/resample"
)

// Range is a network for one range of the log-likelihood, around one mode.
type Range struct {
	// The networks work in Frame, on the warped cube, within Radius of its center.
	Frame  geometry.Frame
	Radius float64
	// Network predicts asinh((ln L - Offset)/Scale), which keeps points far
	// below the range from taking all of its effort.
	Network       *nn.Network
	Offset, Scale float64
	// Below Floor a wider range is the better guide. Ceiling limits the
	// predictions, since narrower ranges cover all that is truly higher.
	Floor, Ceiling float64
	// ExclusionClassifier is negative where the likelihood is excluded, and Derived predicts
	// the derived values. Either may be nil.
	ExclusionClassifier *svm.Classifier
	Derived             *nn.Network
}

// Rows returns a block of points as a network's inputs.
func Rows(points *linalg.Points) linalg.Matrix {
	rows := linalg.NewMatrix(points.Count, points.Dimensions)
	for i := range points.Count {
		points.Point(rows.Row(i), i)
	}
	return rows
}

// predict returns the indices of the warped points that are within reach, and
// the predictions there. Beside an excluded region, the sd is infinite.
func (r *Range) predict(warped *linalg.Points, withSD bool) (near []int, predictions []Prediction) {
	whitened := r.Frame.Whitened(warped)
	distances := geometry.SquaredLengths(whitened)
	for i, squared := range distances {
		if squared <= r.Radius*r.Radius {
			near = append(near, i)
		}
	}
	if near == nil {
		return nil, nil
	}
	whitened = whitened.Select(near)
	inputs, allowed := Rows(whitened), decide(r.ExclusionClassifier, whitened)
	var outputs, sds, derived linalg.Matrix
	if withSD {
		outputs, sds = r.Network.PredictWithErrors(inputs)
	} else {
		outputs = r.Network.Predict(inputs)
	}
	if r.Derived != nil {
		derived = r.Derived.Predict(inputs)
	}
	predictions = make([]Prediction, len(near))
	for k := range predictions {
		p, stretch := &predictions[k], math.Exp(outputs.Row(k)[0])
		p.LogLike = r.Offset + r.Scale*(stretch-1/stretch)/2
		if withSD {
			p.SD = sds.Row(k)[0] * r.Scale * (stretch + 1/stretch) / 2
		}
		// A little slope is left, so that a sampler is not faced with a plateau.
		if excess := p.LogLike - r.Ceiling; excess > 0 {
			p.LogLike, p.SD = r.Ceiling+excess/(excess+r.Scale), p.SD+excess
		}
		if r.Derived != nil {
			p.Derived = derived.Row(k)
		}
		if allowed[k] <= 0 {
			p.LogLike, p.SD = logspace.Zero, 0
		}
		if math.Abs(allowed[k]) < 1 && withSD {
			p.SD = UnknownSD
		}
	}
	return near, predictions
}

// Networks is an Emulator made of the ranges of a nested run, widest first. A
// point gets the value of the last range that reaches it and whose floor it is above.
type Networks struct {
	Warp   Warp
	Ranges []*Range
	// DerivedCount derived values are NaN outside the ranges that predict them.
	DerivedCount int
}

// resolve also returns the range that answered for each point, or nil.
func (n *Networks) resolve(points *linalg.Points, withSD bool) ([]Prediction, []*Range) {
	warped, _ := n.Warp.Forward(points)
	unknown := slices.Repeat([]float64{math.NaN()}, n.DerivedCount)
	predictions := slices.Repeat([]Prediction{{LogLike: logspace.Zero, SD: UnknownSD, Derived: unknown}}, points.Count)
	sources, open := make([]*Range, points.Count), resample.Indices(0, points.Count)
	for _, r := range slices.Backward(n.Ranges) {
		near, answers := r.predict(warped.Select(open), withSD)
		for k, answer := range answers {
			i := open[near[k]]
			if answer.Derived == nil {
				answer.Derived = unknown
			}
			settled := answer.LogLike >= r.Floor || answer.LogLike == logspace.Zero
			// Below a range's floor, a wider and coarser one must not answer higher.
			if sources[i] == nil || answer.LogLike < sources[i].Floor {
				predictions[i], sources[i] = answer, r
			}
			if settled {
				open[near[k]] = -1
			}
		}
		open = slices.DeleteFunc(open, func(i int) bool { return i < 0 })
		if len(open) == 0 {
			break
		}
	}
	return predictions, sources
}

// Predict gives a huge sd where no range reaches, and beside an excluded region.
func (n *Networks) Predict(points *linalg.Points) []Prediction {
	predictions, _ := n.resolve(points, true)
	return predictions
}

// PredictMeans is Predict without the sd.
func (n *Networks) PredictMeans(points *linalg.Points) []Prediction {
	predictions, _ := n.resolve(points, false)
	return predictions
}

// LogLikes is -Inf where no range reaches.
func (n *Networks) LogLikes(points *linalg.Points) []float64 {
	logLikes := make([]float64, points.Count)
	for i, prediction := range n.PredictMeans(points) {
		logLikes[i] = prediction.LogLike
	}
	return logLikes
}

// Gradient is zero where the likelihood is excluded.
func (n *Networks) Gradient(point []float64) []float64 {
	d, points := len(point), linalg.PointsOf(point, len(point))
	predictions, sources := n.resolve(points, false)
	if predictions[0].LogLike == logspace.Zero || predictions[0].LogLike > sources[0].Ceiling {
		return make([]float64, d)
	}
	r := sources[0]
	warped, _ := n.Warp.Forward(points)
	slopes := r.Network.Gradient(r.Frame.Whitened(warped).Point(make([]float64, d), 0)).Row(0)
	gradient := make([]float64, d)
	linalg.AddScaled(gradient, math.Hypot(r.Scale, predictions[0].LogLike-r.Offset), linalg.MulTransposed(r.Frame.Whiten, slopes))
	return n.Warp.backwardGradient(gradient, warped.Point(make([]float64, d), 0), false)
}

// Remoteness is measured from the last range.
func (n *Networks) Remoteness(points *linalg.Points) []float64 {
	warped, _ := n.Warp.Forward(points)
	return geometry.SquaredLengths(n.Ranges[len(n.Ranges)-1].Frame.Whitened(warped))
}

// Networks are stored by encoding/gob, since they are mostly long lists of weights.
const networksKind = "networks"

func (n *Networks) kind() string { return networksKind }

func (n *Networks) encode(to io.Writer) error {
	return gob.NewEncoder(to).Encode(storedNetworks{Warp: n.Warp, Ranges: each(n.Ranges, storeRange), DerivedCount: n.DerivedCount})
}

func decodeNetworks(data []byte, description *Description) (Model, error) {
	var stored storedNetworks
	if err := gob.NewDecoder(bytes.NewReader(data)).Decode(&stored); err != nil {
		return nil, err
	}
	n, d := &Networks{Warp: stored.Warp, Ranges: each(stored.Ranges, loadRange), DerivedCount: stored.DerivedCount}, len(description.Sampled)
	if d == 0 || !indexes(n.Warp, d, d) || len(n.Ranges) == 0 || n.DerivedCount != len(description.Derived) {
		return nil, errors.New("its networks are not those of its parameters")
	}
	fits := func(network *nn.Network, outputs int) bool {
		return network != nil && network.Check() == nil && network.Task == nn.Regression &&
			network.InputCount() == d && network.OutputCount() == outputs
	}
	for k, r := range n.Ranges {
		if !frameFits(&r.Frame, d) || !classifierFits(r.ExclusionClassifier, d) || !fits(r.Network, 1) ||
			r.Derived != nil && !fits(r.Derived, n.DerivedCount) {
			return nil, fmt.Errorf("the parts of range %d do not fit together", k+1)
		}
	}
	return n, nil
}
