package compare

import (
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"gonum.org/v1/gonum/stat"

	"github.com/nestling/nestling/benchmarks/problems"
	"github.com/nestling/nestling/report"
	"github.com/nestling/nestling/report/summary"
	"github.com/nestling/nestling/sampler"
	"github.com/nestling/nestling/sampler/prior"
)

func TestRunsGiveFactorsProbabilitiesAndWarnings(t *testing.T) {
	runs := []summary.Summary{
		{Status: "converged", Evidence: summary.Evidence{LogEvidence: -1e9, LogEvidenceError: 0.03}},
		{Status: "unverified", Posterior: summary.Emulated, Evidence: summary.Evidence{LogEvidence: -1e9 + 3, LogEvidenceError: 0.04}},
	}
	c, err := Runs([]string{"a", "b"}, runs, []float64{3, 1})
	if err != nil {
		t.Fatal(err)
	}
	got, want := c.Models[1], 1/(1+3*math.Exp(-3))
	if math.Abs(got.LogBayesFactor-3)+math.Abs(got.LogBayesFactorError-0.05)+math.Abs(got.Probability-want)+
		math.Abs(got.ProbabilityError-0.05*want*(1-want)) > 1e-9 || got.Jeffreys != "moderate for" || len(c.Warnings) != 2 {
		t.Errorf("got %+v", c)
	}
	if got := jeffreys(-0.9, 0.2); got != "weak against to inconclusive" {
		t.Errorf("a factor between two grades reads %q", got)
	}
	for _, odds := range [][]float64{{1}, {1, 0}, {1, -1}, {1, math.Inf(1)}} {
		if _, err := Runs([]string{"a", "b"}, runs, odds); err == nil {
			t.Errorf("prior odds of %v were taken", odds)
		}
	}
}

// drawn is a run whose samples come from draw, which gives values and a log-weight.
func drawn(t *testing.T, parameters []prior.Parameter, count int, draw func() ([]float64, float64)) report.Run {
	t.Helper()
	space, err := prior.NewSpace(parameters)
	if err != nil {
		t.Fatal(err)
	}
	run := report.Run{Space: space, History: &sampler.History{Dimensions: len(parameters)}, Result: &sampler.Result{}}
	for len(run.Result.Samples) < count {
		values, logWeight := draw()
		if point, inside := space.UnitCube(nil, values); inside {
			run.Result.Samples = append(run.Result.Samples, sampler.Sample{Number: run.History.Asked(), LogWeight: logWeight})
			run.History.Points, run.History.LogLikes = append(run.History.Points, point...), append(run.History.LogLikes, 0)
		}
	}
	return run
}

// flat is uniform up to 10.
func flat(name string, low float64) prior.Parameter {
	return prior.Parameter{Name: name, Prior: prior.Uniform(low, 10)}
}

func TestSavageDickeyErrorsMatchTheScatter(t *testing.T) {
	n, x, xy := problems.LogNormal, []prior.Parameter{flat("x", -10)}, []prior.Parameter{flat("x", -10), flat("y", -10)}
	type draw = func(*rand.Rand) ([]float64, float64)
	normal := func(r *rand.Rand) ([]float64, float64) { return []float64{r.NormFloat64()}, 0 }
	for _, test := range []struct {
		name       string
		parameters []prior.Parameter
		fixed      []Fixed
		want       float64
		draw       draw
	}{
		{"weighted tail", x, []Fixed{{"x", 2.5}}, n(2.5, 0, 1) + math.Log(20), func(r *rand.Rand) ([]float64, float64) {
			v := 1.5 * r.NormFloat64()
			return []float64{v}, n(v, 0, 1) - n(v, 0, 1.5)
		}},
		{"edge", []prior.Parameter{flat("x", 0)}, []Fixed{{"x", 0}}, n(0, 0, 1) + math.Log(20), normal},
		{"normal prior", []prior.Parameter{{Name: "x", Prior: prior.Normal(1, 2)}}, []Fixed{{"x", -1}}, n(-1, 0, 1) - n(-1, 1, 2), normal},
		{"seam", []prior.Parameter{{Name: "x", Prior: prior.Uniform(0, 12), Periodic: true}}, []Fixed{{"x", 0}}, n(0, 0, 1) + math.Log(12), normal},
		{"two modes", x, []Fixed{{"x", 3}}, n(0, 0, 0.2) + math.Log(10), func(r *rand.Rand) ([]float64, float64) {
			return []float64{0.2*r.NormFloat64() + float64(6*r.IntN(2)-3)}, 0
		}},
		{"curved", xy, []Fixed{{"x", 1}, {"y", 0.8}}, n(1, 0, 1) + n(0.3, 0, 0.5) + math.Log(400), func(r *rand.Rand) ([]float64, float64) {
			v := r.NormFloat64()
			return []float64{v, v*v/2 + 0.5*r.NormFloat64()}, 0
		}},
		{"corner", []prior.Parameter{flat("x", 0), flat("y", 0)}, []Fixed{{"x", 0}, {"y", 0}}, math.Log(100), func(r *rand.Rand) ([]float64, float64) {
			return []float64{r.ExpFloat64(), r.ExpFloat64()}, 0
		}},
		{"integer", []prior.Parameter{{Name: "k", Prior: &prior.Distribution{Name: "randint", Arguments: map[string]float64{"low": 0, "high": 10}}}},
			[]Fixed{{"k", 1}}, math.Log(2.5), func(r *rand.Rand) ([]float64, float64) { return []float64{float64(r.IntN(4))}, 0 }},
	} {
		t.Run(test.name, func(t *testing.T) {
			t.Parallel()
			const repeats = 30
			random, squares := rand.New(rand.NewPCG(1, 1)), make([]float64, repeats)
			for i := range squares {
				run := drawn(t, test.parameters, 2500, func() ([]float64, float64) { return test.draw(random) })
				near, logSteps, err := neighborhoodOf(run, test.fixed)
				got, sd, ok := near.logDensity()
				if err != nil || !ok {
					t.Fatalf("refused: %v", err)
				}
				pull := (got - logSteps - test.want) / sd
				squares[i] = pull * pull
			}
			// The root mean square of so many pulls has a scatter of 1/sqrt(2 repeats).
			pull := math.Sqrt(stat.Mean(squares, nil))
			if t.Logf("rms pull %.2f", pull); !(math.Abs(pull-1) < 3.5/math.Sqrt(2*repeats)) {
				t.Error("want 1")
			}
		})
	}
}

func TestSavageDickeyRefuses(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	run := drawn(t, []prior.Parameter{flat("x", -10), flat("y", -10)}, 2500, func() ([]float64, float64) {
		return []float64{random.NormFloat64(), 0.1*random.NormFloat64() + float64(6*random.IntN(2)-3)}, 0
	})
	run.Result.Modes = []sampler.Mode{{}}
	for _, test := range []struct {
		fixed []Fixed
		want  string
	}{
		{[]Fixed{{"x", 4}}, "too few samples"}, {[]Fixed{{"y", 0}}, "too few samples"}, {[]Fixed{{"y", 2.4}}, "too few samples"},
		{[]Fixed{{"x", 11}}, "outside its prior"}, {[]Fixed{{"z", 0}}, "no sampled parameter"}, {[]Fixed{{"x", 0}, {"x", 1}}, "twice"},
	} {
		if _, err := SavageDickey("run", run, test.fixed, nil); err == nil || !strings.Contains(err.Error(), test.want) {
			t.Errorf("%v: error = %v, want one with %q", test.fixed, err, test.want)
		}
	}
}
