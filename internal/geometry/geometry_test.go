package geometry

import (
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/nestling/nestling/internal/linalg"
)

func TestFrameFitsPointsAcrossTheSeam(t *testing.T) {
	points := linalg.PointsOf([]float64{0.98, 0.4, 0.02, 0.4, 0.98, 0.6, 0.02, 0.6}, 2)
	f := FitFrame(points, []float64{0.25, 0.25, 0.25, 0.25}, []int{0})
	point := []float64{0.04, 0.2}
	one := linalg.PointsOf(point, 2)
	got := []float64{f.Width(0), f.ConditionalWidth(1), f.Distance(point), SquaredLengths(f.Whitened(one))[0], f.Distances(nil, one)[0]}
	if want := []float64{0.02, 0.1, 13, 13, 13}; !floats.EqualApprox(got, want, 1e-9) {
		t.Errorf("widths and distances = %v, want %v", got, want)
	}
	back := f.FromWhitened(f.ToWhitened(nil, point))
	inside := Wrap(back, f.Periodic)
	if !inside || !floats.EqualApprox(back, point, 1e-12) {
		t.Errorf("%v came back as %v", point, back)
	}
}

func TestDiagonalizeKeepsTheGaussian(t *testing.T) {
	f := NewFrame([]float64{0, 0}, []float64{2, 0, 1, 3}, nil)
	axes, _, curvatures := f.Basis().Diagonalize(mat.NewSymDense(2, []float64{2, 1, 1, 2}))
	if !floats.EqualApprox(curvatures, []float64{1, 3}, 1e-12) || !floats.EqualApprox(axes.Factor(), f.Factor, 1e-12) {
		t.Errorf("curvatures %v and factor %v, want 1, 3 and %v", curvatures, axes.Factor(), f.Factor)
	}
}
