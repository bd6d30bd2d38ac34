package posterior

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/nestling/nestling/sampler"
)

func equalWeights(n int) []float64 {
	weights := make([]float64, n)
	floats.AddConst(1/float64(n), weights)
	return weights
}

func marginalOf(column Column, n int, random *rand.Rand, draw func(*rand.Rand) float64) *Marginal {
	values := make([]float64, n)
	for i := range values {
		values[i] = draw(random)
	}
	return NewMarginal(column, values, equalWeights(n))
}

// checkPulls tests that pulls have an RMS of one, within four standard errors.
func checkPulls(t *testing.T, name string, pulls []float64) {
	t.Helper()
	n := float64(len(pulls))
	if rms := floats.Norm(pulls, 2) / math.Sqrt(n); !(math.Abs(rms-1) < 4/math.Sqrt(2*n)) {
		t.Errorf("%s: RMS pull = %.3f, want 1", name, rms)
	}
}

func TestMomentErrorsMatchScatter(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	values, weights := make([]float64, 1000), make([]float64, 1000)
	var meanPulls, sdPulls []float64
	for range 600 {
		for i := range values { // A standard normal, drawn through a wider one off centre.
			z := random.NormFloat64()
			values[i] = 0.7 + 1.6*z
			weights[i] = math.Exp((z*z - values[i]*values[i]) / 2)
		}
		m := WeightedMoments(values, weights)
		meanPulls, sdPulls = append(meanPulls, m.Mean/m.MeanError), append(sdPulls, (m.SD-1)/m.SDError)
	}
	checkPulls(t, "mean", meanPulls)
	checkPulls(t, "sd", sdPulls)
}

func TestMeanOnTheCircleHasItsStatedError(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for _, sd := range []float64{1e-9, 0.02, 0.22} {
		var pulls []float64
		for range 300 {
			m := marginalOf(Column{Max: 1, Periodic: true}, 500, random, func(r *rand.Rand) float64 { return Wrap(sd*r.NormFloat64(), 0, 1) })
			if m.SD > 1.3*sd {
				t.Fatalf("sd across the seam = %g, want %g", m.SD, sd)
			}
			pulls = append(pulls, Wrap(m.Mean, -0.5, 1)/m.MeanError)
		}
		checkPulls(t, "periodic mean", pulls)
	}
}

func TestMomentsAtExtremeScales(t *testing.T) {
	weights := []float64{1, 2, 1}
	for _, test := range []struct{ centre, step float64 }{{0.2, 1e-10}, {0, 1e-120}, {0, 1e-250}, {0, 1e250}, {-1e9, 0.5}, {0.1, 0}} {
		got := WeightedMoments([]float64{test.centre - test.step, test.centre, test.centre + test.step}, weights)
		for i, pair := range [][2]float64{
			{got.Mean - test.centre, 0}, {got.SD, test.step / math.Sqrt2},
			{got.MeanError, test.step / math.Sqrt(8)}, {got.SDError, test.step * math.Sqrt(3) / 8},
		} {
			if !(math.Abs(pair[0]-pair[1]) <= 1e-6*test.step) {
				t.Errorf("%+v: figure %d = %g, want %g", test, i, pair[0], pair[1])
			}
		}
	}
}

func TestWeightsOfAFaintMode(t *testing.T) {
	got := Weights([]sampler.Sample{{LogWeight: -5000}, {LogWeight: -5000 + math.Log(3)}})
	if !floats.EqualApprox(got, []float64{0.25, 0.75}, 1e-9) {
		t.Errorf("weights = %v, want [0.25 0.75]", got)
	}
}

func TestIntervalKinds(t *testing.T) {
	unit := Column{Max: 1}
	cut := func(centre, sd float64) func(*rand.Rand) float64 {
		return func(r *rand.Rand) float64 {
			for {
				if x := centre + sd*r.NormFloat64(); x > 0 && x < 1 {
					return x
				}
			}
		}
	}
	for _, test := range []struct {
		name       string
		column     Column
		draw       func(*rand.Rand) float64
		at68, at95 Kind
	}{
		{"inside", unit, cut(0.5, 0.1), TwoSided, TwoSided},
		{"three sds from an edge", unit, cut(0.3, 0.1), TwoSided, TwoSided},
		{"one and a half sds from an edge", unit, cut(0.15, 0.1), TwoSided, UpperLimit},
		{"at the lower edge", unit, cut(0, 0.001), UpperLimit, UpperLimit},
		{"at the upper edge", unit, cut(1, 0.1), LowerLimit, LowerLimit},
		{"flat", unit, (*rand.Rand).Float64, Unconstrained, Unconstrained},
		{"flat on a circle", Column{Max: 1, Periodic: true}, (*rand.Rand).Float64, Unconstrained, Unconstrained},
		{"flat in the log", Column{Min: 1, Max: 1e6, Logarithmic: true},
			func(r *rand.Rand) float64 { return math.Pow(1e6, r.Float64()) }, Unconstrained, Unconstrained},
		{"a mode at each edge", unit,
			func(r *rand.Rand) float64 { return cut(float64(r.IntN(2)), 0.005)(r) }, TwoSided, TwoSided},
		{"a comb that starts at an edge", unit,
			func(r *rand.Rand) float64 { return cut(float64(r.IntN(5))/5, 0.003)(r) }, TwoSided, TwoSided},
		{"falling integer", Column{Max: 30, Integer: true},
			func(r *rand.Rand) float64 { return math.Floor(r.ExpFloat64()) }, UpperLimit, UpperLimit},
		{"flat integer", Column{Max: 4, Integer: true},
			func(r *rand.Rand) float64 { return float64(r.IntN(5)) }, Unconstrained, Unconstrained},
		{"derived past its stated range", Column{Min: 0.5, Max: 2, Derived: true}, cut(0.5, 0.1), TwoSided, TwoSided},
	} {
		random := rand.New(rand.NewPCG(1, 1))
		for range 20 {
			m := marginalOf(test.column, 2000, random, test.draw)
			at68, _, _ := m.Interval(0.68)
			at95, _, _ := m.Interval(0.95)
			if at68 != test.at68 || at95 != test.at95 {
				t.Errorf("%s: kinds = %s, %s; want %s, %s", test.name, at68, at95, test.at68, test.at95)
			}
		}
	}
}

func TestLimitHoldsItsShare(t *testing.T) {
	const n = 20000
	m := marginalOf(Column{Max: 100}, n, rand.New(rand.NewPCG(1, 1)), (*rand.Rand).ExpFloat64)
	_, lower, upper := m.Interval(0.95)
	if held := 1 - math.Exp(-upper); lower != 0 || math.Abs(held-0.95) > 4*math.Sqrt(0.95*0.05/n) {
		t.Errorf("[%g, %g] holds %.4f, want 0.95 from the edge", lower, upper, held)
	}
}

func TestUndefinedValuesAreSetAside(t *testing.T) {
	m := NewMarginal(Column{Derived: true}, []float64{1, math.NaN(), 3, math.Inf(1)}, equalWeights(4))
	if math.Abs(m.Mean-2) > 1e-12 || math.Abs(m.SD-1) > 1e-12 || m.Undefined != 0.5 {
		t.Errorf("got %g ± %g with %g undefined, want 2 ± 1 with 0.5", m.Mean, m.SD, m.Undefined)
	}
}

func TestColumnsAreTheSameWhetherOrNotRowsAreHeld(t *testing.T) {
	samples := []sampler.Sample{{Number: 3}, {Number: 1}}
	source := &Source{Columns: make([]Column, 21), Result: &sampler.Result{Samples: samples}, Row: func(dst []float64, number int) {
		for j := range dst {
			dst[j] = float64(100*number + j)
		}
	}}
	for _, s := range []*Source{source, source.Tabulated()} {
		next := 0
		for j, values := range s.EachColumn(samples) {
			if j != next || !slices.Equal(values, []float64{float64(300 + j), float64(100 + j)}) {
				t.Errorf("column %d came at %d, with %v", j, next, values)
			}
			next++
		}
		if next != len(s.Columns) {
			t.Errorf("%d columns came", next)
		}
	}
}

func TestAnEmulatorWidensErrorsByItsDivergence(t *testing.T) {
	result := &sampler.Result{Verification: &sampler.Verification{Divergence: 0.004}}
	if got := EmulatorInflation(result, 8000); got != 1 {
		t.Errorf("true samples are widened by %v", got)
	}
	result.Emulated = &sampler.History{}
	if got := EmulatorInflation(result, 8000); math.Abs(got-3) > 1e-12 {
		t.Errorf("emulated samples are widened by %v, want 3", got)
	}
}
