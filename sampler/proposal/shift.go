package proposal

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/nestling/nestling/internal/linalg"
	"github.com/nestling/nestling/internal/resample"
)

const maxShifts = 4 // Of one axis.

// QuadraticShift takes a parabola in one axis away from another, which keeps volumes. Each
// curved pair of parameters would otherwise multiply the Gaussians that a mixture needs.
type QuadraticShift struct {
	Axis, By          int
	Center, Curvature float64
}

func (s QuadraticShift) at(by float64) float64 {
	return s.Curvature * (by - s.Center) * (by - s.Center)
}

func (s QuadraticShift) forward(points *linalg.Points, _ []float64) {
	axis := points.Axis(s.Axis)
	for i, by := range points.Axis(s.By) {
		axis[i] -= s.at(by)
	}
}

func (s QuadraticShift) backward(point []float64) bool {
	point[s.Axis] += s.at(point[s.By])
	return true
}

// chooseShifts tries the axes in both directions. Slow ones come first either way,
// so that draws can share them.
func chooseShifts(points *linalg.Points, weights []float64, quick []int) []Map {
	slow := slices.DeleteFunc(resample.Indices(0, points.Dimensions), func(j int) bool { return slices.Contains(quick, j) })
	shifts, gain := shiftsInOrder(points, weights, slices.Concat(slow, quick))
	reversed := slices.Concat(quick, slow)
	slices.Reverse(reversed)
	if others, more := shiftsInOrder(points, weights, reversed); more > gain {
		return others
	}
	return shifts
}

// shiftsInOrder regresses each axis on the earlier ones, and on whichever of their
// squares explain much of the rest. The gain is that of one Gaussian, in nats.
func shiftsInOrder(points *linalg.Points, weights []float64, order []int) (shifts []Map, gain float64) {
	roots := make([]float64, len(weights))
	for i, weight := range weights {
		roots[i] = math.Sqrt(weight)
	}
	least := max(minGain/2, 8*floats.Dot(weights, weights))
	basis := [][]float64{roots}
	residual := func(column []float64) []float64 {
		floats.Mul(column, roots)
		for _, unit := range basis {
			linalg.AddScaled(column, -linalg.Dot(column, unit), unit)
		}
		return column
	}
	var squares [][]float64
	var centers []float64
	for _, j := range order {
		rest := residual(slices.Clone(points.Axis(j)))
		for range maxShifts {
			best, explained := -1, 0.0
			for k, square := range squares {
				if overlap := linalg.Dot(square, rest); overlap*overlap > explained*linalg.Dot(square, square) {
					best, explained = k, overlap*overlap/linalg.Dot(square, square)
				}
			}
			more := -math.Log1p(-explained/linalg.Dot(rest, rest)) / 2
			if !(more > least) || math.IsInf(more, 1) {
				break
			}
			curvature := explained / linalg.Dot(squares[best], rest)
			linalg.AddScaled(rest, -curvature, squares[best])
			shifts, gain = append(shifts, QuadraticShift{j, order[best], centers[best], curvature}), gain+more
		}
		if length := floats.Norm(rest, 2); length > 0 {
			floats.Scale(1/length, rest)
			basis = append(basis, rest)
			for _, square := range squares {
				linalg.AddScaled(square, -linalg.Dot(square, rest), rest)
			}
		}
		center, square := floats.Dot(weights, points.Axis(j)), slices.Clone(points.Axis(j))
		floats.AddConst(-center, square)
		floats.Mul(square, square)
		squares, centers = append(squares, residual(square)), append(centers, center)
	}
	slices.Reverse(shifts) // Each reads an axis as it was before that axis was shifted.
	return shifts, gain
}
