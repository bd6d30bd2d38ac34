package linalg

import (
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/floats"
)

func normals(random *rand.Rand, n int) []float64 {
	x := make([]float64, n)
	for i := range x {
		x[i] = random.NormFloat64()
	}
	return x
}

func randomPoints(random *rand.Rand, d, n int) *Points {
	p := NewPoints(d, n)
	for i := range n {
		p.Set(i, normals(random, d))
	}
	return p
}

func TestOrthonormalizeKeepsAThinDegeneracy(t *testing.T) {
	const n, width = 1000, 1e-11
	p := randomPoints(rand.New(rand.NewPCG(2, 2)), 2, n)
	floats.Scale(width, p.Axis(1))
	floats.Add(p.Axis(1), p.Axis(0))
	original := new(Points).CopyFrom(p)

	factor := p.Orthonormalize([]float64{1e-300, 1e-300})
	if got := factor[3] / math.Sqrt(n); math.Abs(got/width-1) > 4/math.Sqrt(2*n) {
		t.Errorf("width = %v, want %v", got, width)
	}
	// The leverages of any sample sum to its dimension.
	leverages := original.Vector(nil)
	original.Mahalanobis(leverages, []float64{0, 0}, InvertLower(factor, 2))
	if got := floats.Sum(leverages); math.Abs(got-2) > 1e-4 {
		t.Errorf("leverages sum to %v, want 2", got)
	}
}
