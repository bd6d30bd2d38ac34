package gp

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/nestling/nestling/internal/geometry"
	"github.com/nestling/nestling/internal/linalg"
)

func logHalfCauchy(u float64) float64 { return math.Log(math.Tan(math.Pi * u / 2)) }

// noisyFit has two coefficients, and on an open axis a noise level with a half-Cauchy prior.
func noisyFit(x []float64) float64 {
	quantile := (x[2] - 0.5) * OpenSigmas
	logSigma := logHalfCauchy(geometry.InverseProbit(quantile))
	a, b := x[0]-x[1], x[1]-0.3
	return -(20+90*a*a+30*b*b)/2*math.Exp(-2*logSigma) - 20*logSigma - quantile*quantile/2
}

// surveyed fits a function of three axes.
func surveyed(f func([]float64) float64) *Model {
	const d, n = 3, 40
	random, rows := rand.New(rand.NewPCG(1, 1)), make([]float64, 0, n*d)
	for range n {
		rows = append(rows, random.Float64(), random.Float64(), 0.5+random.NormFloat64()/OpenSigmas)
	}
	m := modelOf(RBF, rows, d, f)
	survey := Survey{
		Points: linalg.PointsOf(rows, d), Values: m.Outputs[0], Weights: slices.Repeat([]float64{1}, n), Core: n,
		Rulers: []Ruler{{}, {}, {Open: true, Table: Tabulate(logHalfCauchy)}},
	}
	form := survey.Choose(&Model{})
	m.Chart, m.Terms = form.Chart, form.Terms
	m.Prepare()
	return m
}

func TestAChartFindsAScale(t *testing.T) {
	m, far := surveyed(noisyFit), []float64{1.5, 0.1, 0.3}
	agree(t, "a far extrapolation", m.Means(linalg.PointsOf(far, 3), 1)[0], []float64{noisyFit(far)}, 1e-4)

	m.Outputs = append(m.Outputs, linalg.PointsOf(m.Points, 3).Axis(0))
	m.Prepare()
	agree(t, "a linear derived value", m.Means(linalg.PointsOf(far, 3), 2)[1], far[:1], 1e-6)
}

func TestAQuadraticNeedsNoChart(t *testing.T) {
	if m := surveyed(func(x []float64) float64 { return x[0]*x[1] - x[2]*x[2] }); m.Chart != nil {
		t.Errorf("chart = %+v", m.Chart)
	}
}

func TestGradientsHoldInAChart(t *testing.T) {
	m := surveyed(noisyFit)
	m.Chart.Coordinates[1].Bent, m.Chart.Coordinates[1].Power = true, 0.5 // It leaves the kernel something to do.
	checkGradients(t, m, []float64{0.3, 0.6, 0.47})
}

func TestACurveMustRise(t *testing.T) {
	places := []float64{3, 0, 1, 2, 2, 5, 4}
	curve := NewCurve(places, []float64{7, 1, 3, 5, 5, 11, 9})
	agree(t, "values", []float64{curve.At(-1), curve.At(2.5), curve.At(6)}, []float64{-1, 6, 13}, 1e-12)
	for _, last := range []float64{7, 6, math.NaN()} {
		if NewCurve(places, []float64{7, 1, 3, 5, 5, 11, last}) != nil {
			t.Errorf("a curve was drawn through %v", last)
		}
	}
}
