package linalg

import (
	"fmt"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

// Sizes on both sides of the edges of strips, panels and blocks.
var sizes = []int{1, 2, 5, 6, 7, 12, 13, 16, 17, 31, 48, 73, 129, 252, 253, 301}

// randomMatrix has NaN between its rows, which spoils any result that reads there.
func randomMatrix(random *rand.Rand, rows, cols int) Matrix {
	m := Matrix{rows, cols, cols + 3, slices.Repeat([]float64{math.NaN()}, rows*(cols+3))}
	for i := range rows {
		copy(m.Row(i), normals(random, cols))
	}
	return m.Slice(0, rows, 0, cols)
}

// covariance is the lower triangle of a Gaussian process's matrix, with NaN above.
func covariance(random *rand.Rand, n int, noise float64) Matrix {
	m, x := randomMatrix(random, n, n), normals(random, n)
	for i := range n {
		for j := range n {
			m.Row(i)[j] = math.Exp(-(x[i] - x[j]) * (x[i] - x[j]))
			if j > i {
				m.Row(i)[j] = math.NaN()
			}
		}
		m.Row(i)[i] += noise
	}
	return m
}

func (m Matrix) clone() Matrix {
	m.Data = slices.Clone(m.Data)
	return m
}

func (m Matrix) dense() *mat.Dense {
	dense := mat.NewDense(m.Rows, m.Cols, nil)
	for i := range m.Rows {
		dense.SetRow(i, m.Row(i))
	}
	return dense
}

func (m Matrix) triangle() mat.Matrix {
	return mat.NewTriDense(m.Rows, mat.Lower, m.dense().RawMatrix().Data)
}

func (m Matrix) symmetric() mat.Matrix {
	return mat.NewSymDense(m.Rows, mat.DenseCopyOf(m.dense().T()).RawMatrix().Data)
}

func product(a, b mat.Matrix) *mat.Dense {
	var c mat.Dense
	c.Mul(mat.DenseCopyOf(a), mat.DenseCopyOf(b))
	return &c
}

// watch returns a check that the NaNs around a matrix are as they were. They get
// a finite value meanwhile, since adding to a NaN would not show.
func watch(t *testing.T, m Matrix) func() {
	var outside []int
	for i, x := range m.Data {
		if math.IsNaN(x) {
			outside, m.Data[i] = append(outside, i), 1234
		}
	}
	return func() {
		t.Helper()
		for _, i := range outside {
			if m.Data[i] != 1234 {
				t.Fatalf("entry (%d, %d) of a %d×%d matrix was written", i/m.Stride, i%m.Stride, m.Rows, m.Cols)
			}
			m.Data[i] = math.NaN()
		}
	}
}

func TestMul(t *testing.T) {
	atEachLevel(t, func(t *testing.T) {
		random := rand.New(rand.NewPCG(3, 3))
		size := func() int { return sizes[random.IntN(len(sizes))] }
		factor := func(rows, cols int, transposed bool) (Matrix, mat.Matrix) {
			if transposed {
				m := randomMatrix(random, cols, rows)
				return m, m.dense().T()
			}
			m := randomMatrix(random, rows, cols)
			return m, m.dense()
		}
		for trial := range 120 {
			rows, depth, cols := size(), size(), size()
			transposeA, transposeB, beta := trial&1 != 0, trial&2 != 0, []float64{0, 1, -0.5}[trial%3]
			a, denseA := factor(rows, depth, transposeA)
			b, denseB := factor(depth, cols, transposeB)
			c := randomMatrix(random, rows, cols)
			want := product(denseA, denseB)
			want.Apply(func(i, j int, x float64) float64 { return 0.7*x + beta*c.Row(i)[j] }, want)
			if beta == 0 {
				c.Data[0] = math.Inf(1)
			}
			check := watch(t, c)
			Mul(c, 0.7, a, transposeA, b, transposeB, beta)
			check()
			if !mat.EqualApprox(c.dense(), want, 1e-12) {
				t.Fatalf("%d×%d×%d is wrong, with transposes %v and %v and beta %v", rows, depth, cols, transposeA, transposeB, beta)
			}
		}
	})
}

func TestFactorizeSolveAndInvert(t *testing.T) {
	atEachLevel(t, func(t *testing.T) {
		random := rand.New(rand.NewPCG(4, 4))
		for _, n := range append(sizes, 530) {
			same := func(what string, got, want mat.Matrix) {
				if !mat.EqualApprox(got, want, 1e-11) {
					t.Errorf("%s is wrong at n = %d", what, n)
				}
			}
			a := covariance(random, n, 0.1)
			l := a.clone()
			check := watch(t, l)
			if !Factorize(l) {
				t.Fatalf("no factor at n = %d", n)
			}
			check()
			same("Factorize", product(l.triangle(), l.triangle().T()), a.symmetric())

			b := randomMatrix(random, n, sizes[random.IntN(len(sizes))])
			x := b.clone()
			check = watch(t, x)
			SolveLower(l, x)
			check()
			same("SolveLower", product(l.triangle(), x.dense()), b.dense())

			vector := mat.NewVecDense(n, normals(random, n))
			solved := mat.VecDenseCopyOf(vector)
			SolveLowerVector(l, solved.RawVector().Data)
			same("SolveLowerVector", product(l.triangle(), solved), vector)
			SolveLowerTransposedVector(l, solved.RawVector().Data)
			same("SolveLowerTransposedVector", product(a.symmetric(), solved), vector)

			check = watch(t, l)
			InverseFromFactor(l, l)
			check()
			same("InverseFromFactor", product(l.symmetric(), a.symmetric()), mat.NewDiagDense(n, slices.Repeat([]float64{1}, n)))
		}
	})
}

func TestFactorizeAtTheEdgeOfDefiniteness(t *testing.T) {
	atEachLevel(t, func(t *testing.T) {
		a := covariance(rand.New(rand.NewPCG(5, 5)), 200, 1e-12)
		l := a.clone()
		if !Factorize(l) || !mat.EqualApprox(product(l.triangle(), l.triangle().T()), a.symmetric(), 1e-14) {
			t.Error("a nearly singular matrix was not factorized to rounding error")
		}
		for _, spoiler := range []float64{-2, math.NaN(), math.Inf(1)} {
			for _, at := range [][2]int{{0, 0}, {100, 3}, {199, 199}} {
				l = a.clone()
				l.Row(at[0])[at[1]] = spoiler
				if Factorize(l) {
					t.Errorf("factorized a matrix with %v at %v", spoiler, at)
				}
			}
		}
	})
}

func TestEmptyMatrices(t *testing.T) {
	empty, c := NewMatrix(0, 0), Matrix{1, 1, 1, []float64{3}}
	SolveLower(empty, NewMatrix(0, 4))
	SolveLowerVector(empty, nil)
	SolveLowerTransposedVector(empty, nil)
	InverseFromFactor(empty, empty)
	Mul(c, 1, NewMatrix(1, 0), false, NewMatrix(0, 1), false, 2)
	if !Factorize(empty) || c.Data[0] != 6 {
		t.Errorf("Factorize = %v and C = %v, want true and 6", Factorize(empty), c.Data[0])
	}
}

func TestBadShapesPanic(t *testing.T) {
	square := NewMatrix(8, 8)
	for name, call := range map[string]func(){
		"inner":   func() { Mul(square, 1, NewMatrix(8, 7), false, square, false, 0) },
		"storage": func() { SolveLower(square, Matrix{8, 8, 8, make([]float64, 63)}) },
		"vector":  func() { SolveLowerVector(square, make([]float64, 7, 8)) },
		"slice":   func() { square.Slice(0, 2, 0, 9) },
	} {
		t.Run(name, func(t *testing.T) {
			defer func() {
				if recover() == nil {
					t.Error("no panic")
				}
			}()
			call()
		})
	}
}

type operation struct {
	name  string
	flops float64
	run   func()
}

// operations returns the threaded operations at order n, each of which writes into out.
func operations(n int) (out Matrix, list []operation) {
	random, cube := rand.New(rand.NewPCG(6, 6)), math.Pow(float64(n), 3)
	a, b := covariance(random, n, 0.1), randomMatrix(random, n, n)
	l, out := a.clone(), b.clone()
	Factorize(l)
	return out, []operation{
		{"Mul", 2 * cube, func() { Mul(out, 0.7, b, false, b, false, 0) }},
		{"MulTransposed", 2 * cube, func() { Mul(out, 0.7, b, true, b, true, 0) }},
		{"Factorize", cube / 3, func() { copy(out.Data, a.Data); Factorize(out) }},
		{"SolveLower", cube, func() { copy(out.Data, b.Data); SolveLower(l, out) }},
		{"InverseFromFactor", 2 * cube / 3, func() { InverseFromFactor(out, l) }},
	}
}

func TestThreadsDoNotChangeABit(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	atEachLevel(t, func(t *testing.T) {
		out, list := operations(491)
		for _, operation := range list {
			runtime.GOMAXPROCS(1)
			operation.run()
			want := out.clone()
			for _, threads := range []int{2, 7} {
				runtime.GOMAXPROCS(threads)
				if operation.run(); !floats.Same(out.Data, want.Data) {
					t.Errorf("%s differs on %d threads", operation.name, threads)
				}
			}
		}
	})
}

func BenchmarkMatrices(b *testing.B) {
	for _, n := range []int{30, 100, 300, 1000} {
		_, list := operations(n)
		for _, operation := range list {
			b.Run(fmt.Sprint(operation.name, "/", n), func(b *testing.B) {
				b.ReportAllocs()
				for b.Loop() {
					operation.run()
				}
				b.ReportMetric(operation.flops*float64(b.N)/float64(b.Elapsed()), "Gflop/s")
			})
		}
	}
}
