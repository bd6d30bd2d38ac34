package emulator

import (
	"slices"

	"github.com/nestling/nestling/emulator/gp"
	"github.com/nestling/nestling/emulator/svm"
	"github.com/nestling/nestling/internal/linalg"
	"github.com/nestling/nestling/internal/logspace"
)

// Patch is a Gaussian process for the log-posterior on part of the warped cube.
// Its further outputs are the derived values.
type Patch struct {
	Model gp.Model
	// Offset is added to the first output, which is kept near zero.
	Offset float64
	// The model is trusted within Radius of the center of Trust, where the
	// classifier, which works in that frame and may be nil, does not exclude it.
	Trust      gp.Frame
	Radius     float64
	Classifier *svm.Classifier
}

// Supported returns the indices of the points at which the model is trusted.
func (p *Patch) Supported(points *linalg.Points) []int {
	whitened := p.Trust.Whitened(points)
	values := whitened.Vector(nil)
	whitened.SquaredDistances(values, make([]float64, points.Dimensions))
	var near []int
	for i, squared := range values {
		if squared <= p.Radius*p.Radius {
			near = append(near, i)
		}
	}
	if p.Classifier == nil {
		return near
	}
	values = values[:len(near)]
	p.Classifier.Decide(values, whitened.Select(near))
	allowed := near[:0]
	for k, i := range near {
		if values[k] > 0 {
			allowed = append(allowed, i)
		}
	}
	return allowed
}

// LogPosteriors is the model's mean where it is trusted, and -Inf elsewhere.
func (p *Patch) LogPosteriors(points *linalg.Points) []float64 {
	values := slices.Repeat([]float64{logspace.Zero}, points.Count)
	supported := p.Supported(points)
	linalg.InBlocks(len(supported), func(start, end int) {
		for k, mean := range p.Model.Means(points.Select(supported[start:end]), 1)[0] {
			values[supported[start+k]] = mean + p.Offset
		}
	})
	return values
}

// Patchwork is an Emulator with a Gaussian process for each separate basin of
// the posterior. Where patches overlap, the highest counts.
type Patchwork struct {
	Warp    Warp
	Patches []*Patch
}

// LogPosteriors gives the values at warped points, and the patch that each is from.
func (w *Patchwork) LogPosteriors(warped *linalg.Points) (values []float64, sources []int) {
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
func (w *Patchwork) LogLikes(points *linalg.Points) []float64 {
	warped, logPriors := w.Warp.Forward(points)
	values, _ := w.LogPosteriors(warped)
	linalg.AddScaled(values, -1, logPriors)
	return values
}

// Predict gives no derived values outside every patch.
func (w *Patchwork) Predict(points *linalg.Points) []Prediction { return w.predict(points, true) }

// PredictMeans is Predict without the sd, which is most of its cost.
func (w *Patchwork) PredictMeans(points *linalg.Points) []Prediction { return w.predict(points, false) }

func (w *Patchwork) predict(points *linalg.Points, withSD bool) []Prediction {
	warped, logPriors := w.Warp.Forward(points)
	values, sources := w.LogPosteriors(warped)
	predictions := make([]Prediction, points.Count)
	members := make([][]int, len(w.Patches))
	for i, value := range values {
		if predictions[i].LogLike = value - logPriors[i]; value > logspace.Zero {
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
func (w *Patchwork) Gradient(point []float64) []float64 {
	warped, _ := w.Warp.Forward(linalg.PointsOf(point, len(point)))
	values, sources := w.LogPosteriors(warped)
	if values[0] == logspace.Zero {
		return make([]float64, len(point))
	}
	at := warped.Point(make([]float64, len(point)), 0)
	return w.Warp.backwardGradient(w.Patches[sources[0]].Model.Gradient(at), at)
}
