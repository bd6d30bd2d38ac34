// Package svm is a support-vector classifier with a Gaussian kernel (Cortes and
// Vapnik 1995). An emulator uses it to learn where a likelihood is excluded or
// negligible. The same input always gives the same classifier.
package svm

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mathext"

	"github.com/nestling/nestling/internal/linalg"
)

// Settings mean what they do in scikit-learn's SVC. Both are positive and finite.
type Settings struct {
	C     float64 // The penalty for a point on the wrong side of the margin.
	Gamma float64 // The kernel is exp(-Gamma |x - x'|²).
}

// Classifier is plain data. Its decision value is Bias plus the weighted sum of
// the kernels at the support vectors, and is positive for the class true.
type Classifier struct {
	Gamma, Bias float64
	Support     []float64 // The support vectors, one after another.
	Weights     []float64
	Indices     []int // Of the support vectors among the training points.
	// Converged is false if training ran out of steps. The classifier is then
	// usable, but not the best one.
	Converged bool
}

// Train fits a classifier to finite points, with a label each. If there is only
// one class, every decision is 1 or -1; with no points, it is 1.
func Train(points *linalg.Points, labels []bool, settings Settings) *Classifier {
	return Retrain(nil, points, labels, settings)
}

// Retrain is Train, starting from an earlier classifier, which may be nil. That
// is quicker when points have only been appended. Whatever else has changed, the
// result is the same to within the solver's tolerance.
func Retrain(earlier *Classifier, points *linalg.Points, labels []bool, settings Settings) *Classifier {
	if len(labels) != points.Count || !(settings.C > 0 && settings.Gamma > 0) || math.IsInf(settings.C+settings.Gamma, 1) {
		panic(fmt.Sprintf("svm: %d labels for %d points, with %+v; give a label a point, and positive settings", len(labels), points.Count, settings))
	}
	c := &Classifier{Gamma: settings.Gamma, Bias: 1, Converged: true}
	if !slices.Contains(labels, false) {
		return c
	}
	if !slices.Contains(labels, true) {
		c.Bias = -1
		return c
	}
	t := newTrainer(points, labels, settings)
	if earlier != nil {
		t.startFrom(earlier)
	}
	c.Converged = t.solve()
	c.Bias = t.bias()
	for i, weight := range t.weights {
		if weight != 0 {
			c.Support = append(c.Support, points.Point(t.center, i)...)
			c.Weights, c.Indices = append(c.Weights, weight), append(c.Indices, i)
		}
	}
	return c
}

// Decide writes the decision value of each point into dst. It changes neither
// the classifier nor the points, so it is safe for concurrent use.
func (c *Classifier) Decide(dst []float64, points *linalg.Points) {
	d := points.Dimensions
	if len(c.Support) != d*len(c.Weights) {
		panic(fmt.Sprintf("svm: the classifier was not trained in %d dimensions", d))
	}
	linalg.InBlocks(points.Count, func(start, end int) {
		block, decisions := linalg.NewPoints(d, end-start), dst[start:end]
		for j := range d {
			copy(block.Axis(j), points.Axis(j)[start:end])
		}
		for i := range decisions {
			decisions[i] = c.Bias
		}
		row := block.Vector(nil)
		for i, weight := range c.Weights {
			kernel(row, block, c.Support[i*d:], c.Gamma)
			linalg.AddScaled(decisions, weight, row)
		}
	})
}

// kernel fills dst, which comes from points.Vector.
func kernel(dst []float64, points *linalg.Points, center []float64, gamma float64) {
	points.SquaredDistances(dst, center)
	floats.Scale(-gamma, dst)
	linalg.Exp(dst)
}

// Depth is how far below its peak the log of a Gaussian density in d dimensions
// falls, at the contour that holds as much mass as ±sigmas does in one dimension
// (El Gammal et al., arXiv:2211.02045). Sigmas may be at most 37.
func Depth(d int, sigmas float64) float64 {
	// The mass inside would round to one, so the tail is inverted.
	return mathext.GammaIncRegCompInv(float64(d)/2, math.Erfc(sigmas/math.Sqrt2))
}
