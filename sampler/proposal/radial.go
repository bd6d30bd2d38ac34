package proposal

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/nestling/nestling/internal/linalg"
)

// maxRoundedDimensions limits a fit whose cost goes as the fourth power of the dimension.
const maxRoundedDimensions = 50

var radialQuantiles = []float64{0.02, 0.16, 0.5, 0.84, 0.98}

// RadialMap whitens points, and moves each along its radius until the radii are those of a
// Gaussian. That suits a posterior with elliptical contours and heavy tails, a flat top or a hollow.
type RadialMap struct {
	Shape Component
	Warp  MarginalMap // Of the log-radius.
}

func (r *RadialMap) forward(points *linalg.Points, logJacobians []float64) {
	d := points.Dimensions
	point, logVolume := make([]float64, d), linalg.LogDiagonal(r.Shape.Factor, d)
	for i := range points.Count {
		floats.Sub(points.Point(point, i), r.Shape.Center)
		linalg.MulLower(r.Shape.Whiten, point)
		logJacobians[i] += moveRadially(point, r.Warp.From, r.Warp.To) - logVolume
		points.Set(i, point)
	}
}

func (r *RadialMap) backward(point []float64) {
	moveRadially(point, r.Warp.To, r.Warp.From)
	linalg.MulLower(r.Shape.Factor, point)
	floats.Add(point, r.Shape.Center)
}

// moveRadially maps a point's log-radius, and returns the log-Jacobian.
func moveRadially(point, from, to []float64) float64 {
	before := math.Log(linalg.Dot(point, point)+1e-200) / 2
	after, slope := interpolate(from, to, before)
	after = min(after, 100) // Farther out, squares overflow, and no density is left.
	floats.Scale(math.Exp(after-before), point)
	return float64(len(point))*(after-before) + math.Log(slope)
}

// chooseRadial returns nil if the radii of the weighted points are about those of a Gaussian.
func chooseRadial(points *linalg.Points, weights []float64) *RadialMap {
	d, ess := points.Dimensions, 1/floats.Dot(weights, weights)
	mean, factor := new(linalg.Points).CopyFrom(points).WeightedShape(weights)
	r, squares := &RadialMap{Shape: NewComponent(1, mean, factor)}, points.Vector(nil)
	points.Mahalanobis(squares, mean, r.Shape.Whiten)
	switch spread := stat.PopVariance(squares, weights) / float64(2*d); {
	case ess < float64(100+d*d) || spread > 0.6 && spread < 1.6:
		return nil
	case spread < 1 && d <= maxRoundedDimensions:
		r.round(points, weights)
		points.Mahalanobis(squares, r.Shape.Center, r.Shape.Whiten)
	}
	weights = slices.Clone(weights)
	stat.SortWeighted(squares, weights)
	for _, p := range radialQuantiles {
		r.Warp.From = append(r.Warp.From, math.Log(stat.Quantile(p, stat.Empirical, squares, weights))/2)
		r.Warp.To = append(r.Warp.To, math.Log(distuv.ChiSquared{K: float64(d)}.Quantile(p))/2)
	}
	return r
}

// round fits a quadric through the points by least squares. When their radii differ little,
// that tells the center and the shape far better than their moments do.
func (r *RadialMap) round(points *linalg.Points, weights []float64) {
	d := points.Dimensions
	terms := d * (d + 3) / 2
	normal, fit := linalg.NewMatrix(terms, terms), make([]float64, terms)
	const block = 512
	rows, z := linalg.NewMatrix(block, terms), make([]float64, d)
	for i, weight := range weights {
		floats.Sub(points.Point(z, i), r.Shape.Center)
		linalg.MulLower(r.Shape.Whiten, z)
		row := rows.Row(i % block)[:d]
		copy(row, z)
		for j := range z {
			for k := range j + 1 {
				row = append(row, z[j]*z[k])
			}
		}
		floats.AddScaled(fit, weight, row)
		if floats.Scale(math.Sqrt(weight), row); i%block == block-1 || i == len(weights)-1 {
			filled := rows.Slice(0, i%block+1, 0, terms)
			linalg.Mul(normal, 1, filled, true, filled, false, 1)
		}
	}
	if !linalg.Factorize(normal) {
		return
	}
	linalg.SolveLowerVector(normal, fit)
	linalg.SolveLowerTransposedVector(normal, fit)

	// The quadric is z'Az + b'z = 1, so its center is -A⁻¹b/2 and its covariance goes as A⁻¹.
	quadric, inverse, next := linalg.NewMatrix(d, d), linalg.NewMatrix(d, d), d
	for j := range d {
		for k := range j + 1 {
			quadric.Row(j)[k] += fit[next] / 2
			quadric.Row(k)[j] += fit[next] / 2
			next++
		}
	}
	if !linalg.Factorize(quadric) {
		return
	}
	center := times(-0.5, fit[:d])
	linalg.SolveLowerVector(quadric, center)
	linalg.SolveLowerTransposedVector(quadric, center)
	if linalg.InverseFromFactor(inverse, quadric); !linalg.Cholesky(inverse.Data, d) {
		return
	}
	linalg.MulLower(r.Shape.Factor, center)
	floats.Add(center, r.Shape.Center)
	r.Shape = NewComponent(1, center, linalg.MulLowers(r.Shape.Factor, inverse.Data, d))
}
