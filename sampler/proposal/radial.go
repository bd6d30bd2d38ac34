package proposal

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/nestling/nestling/internal/geometry"
	"github.com/nestling/nestling/internal/linalg"
)

// maxRoundedDimensions limits a fit whose cost goes as the fourth power of the dimension.
const maxRoundedDimensions = 50

var radialQuantiles = []float64{0.02, 0.16, 0.5, 0.84, 0.98}

// RadialMap whitens points, and moves each along its radius until the radii are those of a
// Gaussian. That suits a posterior with elliptical contours and heavy tails, a flat top or a hollow.
type RadialMap struct {
	Shape    geometry.Frame
	From, To []float64 // The knots of a piecewise linear map of the log-radius.
}

func (r RadialMap) forward(points *linalg.Points, logJacobians []float64) {
	point, logVolume := make([]float64, points.Dimensions), r.Shape.LogDeterminant()
	for i := range points.Count {
		logJacobians[i] += moveRadially(r.Shape.ToWhitened(point, points.Point(point, i)), r.From, r.To) - logVolume
		points.Set(i, point)
	}
}

func (r RadialMap) backward(point []float64) bool {
	moveRadially(point, r.To, r.From)
	r.Shape.FromWhitened(point)
	return true
}

// moveRadially maps a point's log-radius, and returns the log-Jacobian.
func moveRadially(point, from, to []float64) float64 {
	before := math.Log(linalg.Dot(point, point)+1e-200) / 2
	after, slope := MarginalMap{From: from, To: to}.At(before)
	after = min(after, 100) // Farther out, squares overflow, and no density is left.
	floats.Scale(math.Exp(after-before), point)
	return float64(len(point))*(after-before) + math.Log(slope)
}

// chooseRadial returns nil if the radii of the weighted points are about those of a Gaussian,
// or if some axes are quick, since a radius mixes those with the slow ones.
func chooseRadial(points *linalg.Points, weights []float64, quick []int) []Map {
	d, ess := points.Dimensions, 1/floats.Dot(weights, weights)
	r := RadialMap{Shape: geometry.FitFrame(points, weights, nil)}
	squares := r.Shape.Distances(nil, points)
	switch spread := stat.PopVariance(squares, weights) / float64(2*d); {
	case quick != nil || ess < float64(100+d*d) || spread > 0.6 && spread < 1.6:
		return nil
	case spread < 1 && d <= maxRoundedDimensions:
		r.Shape = fitQuadric(r.Shape, points, weights)
		r.Shape.Distances(squares, points)
	}
	weights = slices.Clone(weights)
	stat.SortWeighted(squares, weights)
	for _, p := range radialQuantiles {
		r.From = append(r.From, math.Log(stat.Quantile(p, stat.Empirical, squares, weights))/2)
		r.To = append(r.To, math.Log(distuv.ChiSquared{K: float64(d)}.Quantile(p))/2)
	}
	return []Map{r}
}

// fitQuadric fits a quadric through the points by least squares. When their radii differ little,
// that tells the center and the shape far better than their moments do, which give the rough frame.
func fitQuadric(rough geometry.Frame, points *linalg.Points, weights []float64) geometry.Frame {
	d := points.Dimensions
	terms := d * (d + 3) / 2
	normal, fit := linalg.NewMatrix(terms, terms), make([]float64, terms)
	const block = 512
	rows, z := linalg.NewMatrix(block, terms), make([]float64, d)
	for i, weight := range weights {
		rough.ToWhitened(z, points.Point(z, i))
		row := rows.Row(i % block)[:d]
		copy(row, z)
		for j := range z {
			for k := range j + 1 {
				row = append(row, z[j]*z[k])
			}
		}
		floats.AddScaled(fit, weight, row)
		floats.Scale(math.Sqrt(weight), row)
		if i%block == block-1 || i == len(weights)-1 {
			filled := rows.Slice(0, i%block+1, 0, terms)
			linalg.Mul(normal, 1, filled, true, filled, false, 1)
		}
	}
	if !solve(normal, fit) {
		return rough
	}

	// The quadric is z'Az + b'z = 1, so its center is -A⁻¹b/2 and its covariance goes as A⁻¹.
	quadric, inverse, next := linalg.NewMatrix(d, d), linalg.NewMatrix(d, d), d
	for j := range d {
		for k := range j + 1 {
			quadric.Row(j)[k] += fit[next] / 2
			quadric.Row(k)[j] += fit[next] / 2
			next++
		}
	}
	center := geometry.Scaled(-0.5, fit[:d])
	if !solve(quadric, center) {
		return rough
	}
	linalg.InverseFromFactor(inverse, quadric)
	if !linalg.Cholesky(inverse.Data, d) {
		return rough
	}
	return geometry.NewFrame(rough.FromWhitened(center), linalg.MulLowers(rough.Factor, inverse.Data, d), nil)
}

// solve overwrites x with A⁻¹x, and A with its Cholesky factor. It fails unless A is positive definite.
func solve(a linalg.Matrix, x []float64) bool {
	if !linalg.Factorize(a) {
		return false
	}
	linalg.SolveLowerVector(a, x)
	linalg.SolveLowerTransposedVector(a, x)
	return true
}
