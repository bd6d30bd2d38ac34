package emulator

import (
	"gonum.org/v1/gonum/floats"

	"github.com/nestling/nestling/emulator/gp"
	"github.com/nestling/nestling/emulator/svm"
	"github.com/nestling/nestling/internal/geometry"
	"github.com/nestling/nestling/internal/linalg"
	"github.com/nestling/nestling/internal/logspace"
	"github.com/nestling/nestling/internal/resample"
)

// Patch is a Gaussian process for the log-posterior on part of the warped cube.
// Its further outputs are the derived values.
type Patch struct {
	Model gp.Model
	// Offset is added to the first output, which is kept near zero.
	Offset float64
	// The model is trusted within Radius of the center of Trust where HeightClassifier expects
	// a high value, and also wherever it is sure of itself. It is never trusted where
	// ExclusionClassifier expects the likelihood to be excluded. Both work in that frame, and may be nil.
	Trust                                 geometry.Frame
	Radius                                float64
	HeightClassifier, ExclusionClassifier *svm.Classifier
}

// A model is sure of itself where its sd is under sureSD. That is asked only
// where its mean is within sureDepth and the dimension of the offset, as it is
// costly. It keeps a classifier's coarse edge from cutting a thin ridge short.
const (
	sureSD    = 1.5
	sureDepth = 15
)

// decide is positive where a classifier says yes, as no classifier does.
func decide(classifier *svm.Classifier, whitened *linalg.Points) []float64 {
	decisions := whitened.Vector(nil)
	if classifier == nil {
		floats.AddConst(1, decisions)
	} else {
		classifier.Decide(decisions, whitened)
	}
	return decisions
}

// LogPosteriors is the model's mean where it is trusted, and -Inf elsewhere.
func (p *Patch) LogPosteriors(points *linalg.Points) []float64 {
	values := make([]float64, points.Count)
	linalg.InBlocks(points.Count, func(start, end int) {
		p.fill(values[start:end], points.Select(resample.Indices(start, end)))
	})
	return values
}

func (p *Patch) fill(values []float64, points *linalg.Points) {
	whitened := p.Trust.Whitened(points)
	distances := geometry.SquaredLengths(whitened)
	means, high, allowed := p.Model.Means(points, 1)[0], decide(p.HeightClassifier, whitened), decide(p.ExclusionClassifier, whitened)
	var disputed []int
	for i, mean := range means {
		values[i] = logspace.Zero
		switch {
		case allowed[i] <= 0:
		case high[i] > 0 && distances[i] <= p.Radius*p.Radius:
			values[i] = mean + p.Offset
		case mean > -sureDepth-float64(points.Dimensions):
			disputed = append(disputed, i)
		}
	}
	if disputed == nil {
		return
	}
	belief := p.Model.Belief(points.Select(disputed))
	for k, i := range disputed {
		if belief.SD(k) < sureSD {
			values[i] = means[i] + p.Offset
		}
	}
}

// PiecewiseGP is an Emulator with a Gaussian process for each separate basin of
// the posterior. Where patches overlap, the highest counts.
type PiecewiseGP struct {
	Warp    Warp
	Patches []*Patch
}

// LogPosteriors gives the values at warped points, and the patch that each is from.
func (w *PiecewiseGP) LogPosteriors(warped *linalg.Points) (values []float64, sources []int) {
	values, sources = w.Patches[0].LogPosteriors(warped), make([]int, warped.Count)
	for k, patch := range w.Patches[1:] {
		for i, value := range patch.LogPosteriors(warped) {
			if value > values[i] {
				values[i], sources[i] = value, k+1
			}
		}
	}
	return values, sources
}

// LogLikes is -Inf outside every patch.
func (w *PiecewiseGP) LogLikes(points *linalg.Points) []float64 {
	warped, logPriors := w.Warp.Forward(points)
	values, _ := w.LogPosteriors(warped)
	linalg.AddScaled(values, -1, logPriors)
	return values
}

// Predict gives no derived values outside every patch.
func (w *PiecewiseGP) Predict(points *linalg.Points) []Prediction { return w.predict(points, true) }

// PredictMeans is Predict without the sd, which is most of its cost.
func (w *PiecewiseGP) PredictMeans(points *linalg.Points) []Prediction {
	return w.predict(points, false)
}

func (w *PiecewiseGP) predict(points *linalg.Points, withSD bool) []Prediction {
	warped, logPriors := w.Warp.Forward(points)
	values, sources := w.LogPosteriors(warped)
	predictions := make([]Prediction, points.Count)
	members := make([][]int, len(w.Patches))
	for i, value := range values {
		predictions[i].LogLike = value - logPriors[i]
		if value > logspace.Zero {
			members[sources[i]] = append(members[sources[i]], i)
		}
	}
	for k, patch := range w.Patches {
		linalg.InBlocks(len(members[k]), func(start, end int) {
			block := members[k][start:end]
			selected := warped.Select(block)
			for _, means := range patch.Model.Means(selected, len(patch.Model.Outputs))[1:] {
				for at, i := range block {
					predictions[i].Derived = append(predictions[i].Derived, means[at])
				}
			}
			if withSD {
				belief := patch.Model.Belief(selected)
				for at, i := range block {
					predictions[i].SD = belief.SD(at)
				}
			}
		})
	}
	return predictions
}

// Gradient is zero outside every patch.
func (w *PiecewiseGP) Gradient(point []float64) []float64 {
	warped, _ := w.Warp.Forward(linalg.PointsOf(point, len(point)))
	values, sources := w.LogPosteriors(warped)
	if values[0] == logspace.Zero {
		return make([]float64, len(point))
	}
	at := warped.Point(make([]float64, len(point)), 0)
	return w.Warp.backwardGradient(w.Patches[sources[0]].Model.Gradient(at), at, true)
}
