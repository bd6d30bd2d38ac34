package linalg

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/floats/scalar"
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

func TestKernelsMatchTheirTwins(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for n := range 70 {
		x, y := normals(random, n), normals(random, n)
		if got, want := Dot(x, y), dotGo(x, y); math.Abs(got-want) > 1e-12 {
			t.Errorf("Dot of %d = %v, want %v", n, got, want)
		}
		got, want := slices.Clone(y), slices.Clone(y)
		AddScaled(got, 0.3, x)
		addScaledGo(want, 0.3, x)
		if !floats.EqualApprox(got, want, 1e-14) {
			t.Errorf("AddScaled of %d = %v, want %v", n, got, want)
		}

		d := 1 + n%11
		p, center, whiten := randomPoints(random, d, n), normals(random, d), normals(random, d*d)
		got, want = p.Vector(nil), p.Vector(nil)
		p.Mahalanobis(got, center, whiten)
		mahalanobisGo(want[:p.stride], p.data, center, whiten, p.scratch)
		if !floats.EqualApprox(got, want, 1e-12) {
			t.Errorf("Mahalanobis of %d = %v, want %v", n, got, want)
		}
		p.SquaredDistances(got, center)
		squaredDistancesGo(want[:p.stride], p.data, center)
		if !floats.EqualApprox(got, want, 1e-12) {
			t.Errorf("SquaredDistances of %d = %v, want %v", n, got, want)
		}
	}
}

func TestExpOverItsWholeRange(t *testing.T) {
	arguments := append(floats.Span(make([]float64, 10001), -707, 709), 0, -800, math.Inf(-1))
	got := slices.Clone(arguments)
	Exp(got)
	for i, x := range arguments {
		if want := math.Exp(x); !scalar.EqualWithinULP(got[i], want, 4) {
			t.Fatalf("Exp(%v) = %v, want %v", x, got[i], want)
		}
	}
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
