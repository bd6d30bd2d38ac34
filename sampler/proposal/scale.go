package proposal

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/nestling/nestling/internal/linalg"
)

// ConditionalScale takes away the growth of one axis's width along another, as in a hierarchical
// model, where one parameter sets the spread of many. A mixture would need a
// Gaussian for each width.
type ConditionalScale struct {
	Axis, By int
	// The log-width about Center grows by Rate, from Low to High of the other axis.
	Center, Rate, Low, High float64
}

func (s ConditionalScale) logWidth(by float64) float64 {
	return s.Rate * (min(max(by, s.Low), s.High) - (s.Low+s.High)/2)
}

func (s ConditionalScale) forward(points *linalg.Points, logJacobians []float64) {
	axis := points.Axis(s.Axis)
	for i, by := range points.Axis(s.By) {
		axis[i], logJacobians[i] = (axis[i]-s.Center)*math.Exp(-s.logWidth(by)), logJacobians[i]-s.logWidth(by)
	}
}

func (s ConditionalScale) backward(point []float64) bool {
	point[s.Axis] = s.Center + point[s.Axis]*math.Exp(s.logWidth(point[s.By]))
	return true
}

// chooseScales scales each axis by the one that best predicts its spread. That one is never
// scaled itself, and is not quick unless both are.
func chooseScales(points *linalg.Points, weights []float64, quick []int) (scales []Map) {
	d := points.Dimensions
	least := max(2*minGain, 10*floats.Dot(weights, weights))
	means, sds, standard := make([]float64, d), make([]float64, d), make([][]float64, d)
	for j := range d {
		means[j], standard[j] = floats.Dot(weights, points.Axis(j)), points.Vector(nil)
		floats.AddConst(-means[j], floats.AddTo(standard[j], standard[j], points.Axis(j)))
		sds[j] = math.Sqrt(floats.Dot(weights, floats.MulTo(points.Vector(nil), standard[j], standard[j])))
		floats.Scale(1/sds[j], standard[j])
	}
	scaled, leading := make([]bool, d), make([]bool, d)
	for j := range d {
		squares := floats.MulTo(points.Vector(nil), standard[j], standard[j])
		floats.Mul(squares, weights)
		by, steepest := -1, 0.0
		for k := range d {
			if slope := math.Abs(linalg.Dot(squares, standard[k])); k != j && !scaled[k] && (slices.Contains(quick, j) || !slices.Contains(quick, k)) && slope > steepest {
				by, steepest = k, slope
			}
		}
		if by < 0 || leading[j] {
			continue
		}
		if rate, gain := fitScale(squares, standard[by]); gain > least {
			scaled[j], leading[by] = true, true
			scales = append(scales, ConditionalScale{j, by, means[j], rate / sds[by], means[by] - 5*sds[by], means[by] + 5*sds[by]})
		}
	}
	return scales
}

// fitScale finds the rate that leaves the least variance, by Newton's method, and the gain in nats.
func fitScale(squares, by []float64) (rate, gain float64) {
	shrunk := make([]float64, len(by))
	for range 6 {
		linalg.Exp(floats.ScaleTo(shrunk, -2*rate, by))
		floats.Mul(shrunk, squares)
		variance := floats.Sum(shrunk)
		floats.Mul(shrunk, by)
		mean := floats.Sum(shrunk) / variance
		rate, gain = rate+mean/(2*(linalg.Dot(shrunk, by)/variance-mean*mean)), -math.Log(variance)/2
	}
	return rate, gain
}
