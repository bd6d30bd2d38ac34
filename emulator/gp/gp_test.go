package gp

import (
	"encoding/json"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"testing"

	"gonum.org/v1/gonum/diff/fd"
	"gonum.org/v1/gonum/floats"

	"github.com/nestling/nestling/internal/geometry"
	"github.com/nestling/nestling/internal/linalg"
)

func agree(t *testing.T, what string, got, want []float64, tolerance float64) {
	t.Helper()
	if !floats.EqualApprox(got, want, tolerance) {
		t.Errorf("%s = %v, want %v", what, got, want)
	}
}

func sds(b *Belief) []float64 {
	values := make([]float64, len(b.Variances))
	for i := range values {
		values[i] = b.SD(i)
	}
	return values
}

func TestAgreesWithScikitLearn(t *testing.T) {
	var reference struct {
		Points, Values, Queries []float64
		Cases                   map[Kernel]struct {
			LogMarginal          float64
			Gradient, Means, SDs []float64
		}
	}
	text, err := os.ReadFile("testdata/reference.json")
	if err != nil {
		t.Fatal(err)
	}
	if err := json.Unmarshal(text, &reference); err != nil || len(reference.Cases) != 2 {
		t.Fatal("unusable reference:", err)
	}
	for kernel, want := range reference.Cases {
		identity := []float64{1, 0, 0, 1}
		m := Model{
			Kernel: kernel, Frame: geometry.Frame{Center: []float64{0, 0}, Factor: identity, Whiten: identity},
			Hyperparameters: Hyperparameters{Lengths: []float64{0.8, 1.5}, Amplitude: 2, Noise: 0.1},
			Points:          reference.Points, Outputs: [][]float64{reference.Values}, NoiseScale: make([]float64, len(reference.Values)),
		}
		gradient := make([]float64, 5)
		agree(t, "log marginal", []float64{m.LogMarginal(gradient)}, []float64{want.LogMarginal}, 1e-6)
		agree(t, "its gradient", gradient, want.Gradient, 1e-6)

		m.Terms = []Term{{}, {0}, {1}}
		m.Prepare()
		queries := linalg.PointsOf(reference.Queries, 2)
		agree(t, "means", m.Means(queries, 1)[0], want.Means, 1e-5)
		agree(t, "sds", sds(m.Belief(queries)), want.SDs, 1e-5)
	}
}

func bumpy(x []float64) float64 { return math.Sin(3*x[0]) - x[1]*x[1] + x[0]*x[2] }

func randomRows(random *rand.Rand, n, d int) []float64 {
	rows := make([]float64, n*d)
	for i := range rows {
		rows[i] = random.NormFloat64() + float64(i%d)*rows[i-i%d]
	}
	return rows
}

func modelOf(kernel Kernel, rows []float64, d int, f func([]float64) float64) *Model {
	n := len(rows) / d
	m := &Model{Kernel: kernel, Terms: Quadratic(d), Hyperparameters: Guess(d), Points: rows, Outputs: [][]float64{nil}}
	m.Frame = NewFrame(linalg.PointsOf(rows, d), slices.Repeat([]float64{1}, n), nil)
	for point := range slices.Chunk(rows, d) {
		m.Outputs[0], m.NoiseScale = append(m.Outputs[0], f(point)), append(m.NoiseScale, point[0]*point[0])
	}
	return m
}

func TestGradientsMatchFiniteDifferences(t *testing.T) {
	for _, kernel := range []Kernel{RBF, Matern} {
		m := modelOf(kernel, randomRows(rand.New(rand.NewPCG(1, 1)), 50, 3), 3, bumpy)
		m.Terms = append(m.Terms, Term{3, 3, 4}, Term{3, 4, 5, 5})
		checkGradients(t, m, []float64{0.3, -0.2, 0.5})
	}
}

func checkGradients(t *testing.T, m *Model, at []float64) {
	t.Helper()
	central := &fd.Settings{Formula: fd.Central, Step: 1e-5}
	m.Prepare()
	mean := func(x []float64) float64 { return m.Means(linalg.PointsOf(x, 3), 1)[0][0] }
	agree(t, "input gradient", m.Gradient(at), fd.Gradient(nil, mean, at, central), 1e-6)

	fields, _ := m.fields()
	logs, gradient := make([]float64, len(fields)), make([]float64, len(fields))
	for k, field := range fields {
		logs[k] = math.Log(*field)
	}
	m.LogMarginal(gradient)
	agree(t, "hyperparameter gradient", gradient, fd.Gradient(nil, func(x []float64) float64 {
		for k, field := range fields {
			*field = math.Exp(x[k])
		}
		return m.LogMarginal(make([]float64, len(fields)))
	}, logs, central), 1e-5)
}

func TestAppendingAndBelievingMatchAFreshModel(t *testing.T) {
	rows := randomRows(rand.New(rand.NewPCG(1, 1)), 60, 3)
	queries := linalg.PointsOf(rows[40*3:], 3)
	grown := modelOf(RBF, slices.Clone(rows[:40*3]), 3, bumpy)
	grown.Prepare()
	belief := grown.Belief(queries)
	for i := range 10 {
		point := rows[(40+i)*3 : (41+i)*3]
		belief.Believe(i)
		grown.Append(point, [][]float64{{bumpy(point)}}, []float64{0})
	}
	fresh := *grown
	fresh.Appended = 0
	fresh.Prepare()
	agree(t, "means after Append", grown.Means(queries, 1)[0], fresh.Means(queries, 1)[0], 1e-8)
	agree(t, "sds after Believe", sds(belief), sds(fresh.Belief(queries)), 1e-7)

	restored := *grown
	restored.Prepare()
	agree(t, "means after Prepare", restored.Means(queries, 1)[0], grown.Means(queries, 1)[0], 0)
}

func TestDuplicatePointsDoNoHarm(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	rows := randomRows(random, 120, 3)
	for _, shift := range []float64{0, 1e-15, 1e-9} {
		for _, x := range rows[:60] {
			rows = append(rows, x+shift)
		}
	}
	m := modelOf(RBF, rows, 3, bumpy)
	clear(m.NoiseScale)
	m.Fit(40)
	m.Prepare()
	m.Append(rows[:3], [][]float64{{bumpy(rows)}}, []float64{0})
	queries := randomRows(random, 20, 3)
	belief := m.Belief(linalg.PointsOf(queries, 3))
	for i, mean := range m.Means(linalg.PointsOf(queries, 3), 1)[0] {
		if miss := math.Abs(mean - bumpy(queries[3*i:])); !(miss < 5*belief.SD(i)+m.Noise && belief.SD(i) < 0.5) {
			t.Errorf("the mean is off by %v, with an sd of %v", miss, belief.SD(i))
		}
	}
}

func TestChooseTermsFindsSparseStructureAndNoOther(t *testing.T) {
	const d, n = 6, 90
	random := rand.New(rand.NewPCG(1, 1))
	rows, weights := randomRows(random, n, d), slices.Repeat([]float64{1}, n)
	m := modelOf(RBF, rows, d, func(x []float64) float64 { return (x[1]-x[0]*x[0])*(x[1]-x[0]*x[0]) + x[2]*x[3]*x[5] })
	m.Terms = m.chooseTerms(&Survey{Points: linalg.PointsOf(rows, d), Values: m.Outputs[0], Weights: weights}, nil)
	m.Prepare()
	agree(t, "a far extrapolation", m.Means(linalg.PointsOf([]float64{5, -5, 10, 10, 0, -10}, d), 1)[0], []float64{900 - 1000}, 1e-6)

	noise := randomRows(random, n, 1)
	if terms := m.chooseTerms(&Survey{Points: linalg.PointsOf(rows, d), Values: noise, Weights: weights}, m.Terms); len(terms) != len(Quadratic(d)) {
		t.Errorf("%d higher terms were chosen for noise", len(terms)-len(Quadratic(d)))
	}
}
