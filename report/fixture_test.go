package report_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/nestling/nestling/report"
	"github.com/nestling/nestling/sampler"
	"github.com/nestling/nestling/sampler/prior"
)

func uniform(name string, lower, upper float64) prior.Parameter {
	return prior.Parameter{Name: name, Prior: prior.Uniform(lower, upper)}
}

func derived(name string) prior.Parameter { return prior.Parameter{Name: name, Derived: true} }

// draw returns a posterior draw, as unit-cube coordinates followed by derived
// values, and its mode.
type draw func(random *rand.Rand) (point []float64, mode int)

// synthetic makes a run from n exact posterior draws. The weights vary at
// random, as importance weights would, and ln L is minus the point's number.
func synthetic(t testing.TB, parameters []prior.Parameter, n int, next draw) report.Run {
	t.Helper()
	space, err := prior.NewSpace(parameters)
	if err != nil {
		t.Fatal(err)
	}
	random, dimensions := rand.New(rand.NewPCG(1, 1)), space.Dimensions()
	history, result := &sampler.History{Dimensions: dimensions}, &sampler.Result{Information: 3}
	var derivedValues [][]float64
	var logWeights, shares []float64
	for len(result.Samples) < n {
		point, mode := next(random)
		if cube := point[:dimensions]; slices.Min(cube) < 0 || slices.Max(cube) >= 1 {
			continue
		}
		number := history.Asked()
		history.Points, history.LogLikes = append(history.Points, point[:dimensions]...), append(history.LogLikes, -float64(number))
		derivedValues = append(derivedValues, append([]float64{}, point[dimensions:]...))
		result.Samples = append(result.Samples, sampler.Sample{Number: number, Mode: mode})
		logWeights = append(logWeights, 0.5*random.NormFloat64())
		for len(shares) <= mode {
			shares, result.Modes = append(shares, 0), append(result.Modes, sampler.Mode{})
		}
	}
	total := floats.LogSumExp(logWeights)
	for i := n - 1; i >= 0; i-- {
		sample := &result.Samples[i]
		sample.LogWeight = logWeights[i] - total
		shares[sample.Mode] += math.Exp(sample.LogWeight)
		result.Modes[sample.Mode].Best = i
		result.ESS += math.Exp(2 * sample.LogWeight)
	}
	result.ESS, result.Evidence = 1/result.ESS, sampler.Estimate{LogEvidence: -15.0234, Error: 0.0081}
	for i, share := range shares {
		result.Modes[i].Evidence = sampler.Estimate{LogEvidence: -15.0234 + math.Log(share), Error: 0.02}
		result.Modes[i].ESS = share * result.ESS
	}
	result.Estimates = []sampler.MethodEstimate{
		{Name: "nested", Estimate: sampler.Estimate{LogEvidence: -15.1, Error: 0.14}},
		{Name: "ins", Estimate: sampler.Estimate{LogEvidence: -15.2, Error: 0.01}, Caveat: "its error is often too small"},
	}
	result.Verification = &sampler.Verification{Calls: n + 100, Draws: n, Rounds: 1, ParetoK: 0.1}
	return report.Run{
		Space: space, History: history, Result: result, Derived: func(number int) []float64 { return derivedValues[number] },
		Status: "converged", Method: "auto", Seed: 1, Calls: n, Config: map[string]any{"method": "auto"}, Version: "test",
	}
}

// addCall appends a call that is not a sample, and returns its number.
func addCall(run *report.Run, logLike float64, unitCube ...float64) int {
	number, known := run.History.Asked(), run.Derived
	run.History.Points, run.History.LogLikes = append(run.History.Points, unitCube...), append(run.History.LogLikes, logLike)
	run.Derived = func(n int) []float64 {
		if n >= number {
			return nil
		}
		return known(n)
	}
	return number
}

// correlated is a Gaussian posterior in two parameters, with one derived value.
func correlated(t testing.TB, n int) report.Run {
	parameters := []prior.Parameter{uniform("omega_m", 0, 1), uniform("hrd", 0, 200), derived("sum")}
	parameters[0].LaTeX, parameters[1].LaTeX = `\Omega_\mathrm{m}`, `h r_{\rm d}\ [\mathrm{Mpc}]`
	return synthetic(t, parameters, n, func(r *rand.Rand) ([]float64, int) {
		a, b := r.NormFloat64(), r.NormFloat64()
		x, y := 0.2977+0.0086*a, 101.54+0.73*(-0.92*a+0.39*b)
		return []float64{x, y / 200, 100*x + y}, 0
	})
}

// awkward has one parameter of each kind that is hard to summarise.
func awkward(t testing.TB) report.Run {
	phase := uniform("phi", 0, 2*math.Pi)
	phase.Periodic = true
	parameters := []prior.Parameter{
		uniform("narrow", 0, 1), phase, uniform("m_nu", 0, 1), uniform("flat", -1, 1),
		{Name: "n", Prior: &prior.Distribution{Name: "randint", Arguments: map[string]float64{"low": 0, "high": 10}}},
		{Name: "A", Prior: &prior.Distribution{Name: "loguniform", Arguments: map[string]float64{"a": 1e-6, "b": 1}}},
		derived("tiny"), derived("constant"), derived("undefined"),
	}
	return synthetic(t, parameters, 3000, func(r *rand.Rand) ([]float64, int) {
		return []float64{
			0.2 + 1e-10*r.NormFloat64(), math.Mod(1+(0.05+0.14*r.NormFloat64())/(2*math.Pi), 1), r.ExpFloat64() / 200, r.Float64(),
			(math.Floor(r.ExpFloat64()/math.Ln2) + 0.5) / 10, r.Float64(),
			1e-120 * (1 + 0.3*r.NormFloat64()), 0.1, math.NaN(),
		}, 0
	})
}

// lattice has side² narrow modes of equal weight.
func lattice(t testing.TB, side int) report.Run {
	return synthetic(t, []prior.Parameter{uniform("x", 0, 30), uniform("y", 0, 30)}, 3000, func(r *rand.Rand) ([]float64, int) {
		i, j, step := r.IntN(side), r.IntN(side), 1/float64(side-1)
		return []float64{float64(i)*step + 0.003*r.NormFloat64(), float64(j)*step + 0.003*r.NormFloat64()}, side*i + j
	})
}

// chain is a Gaussian in which each parameter is correlated with the one before.
func chain(t testing.TB, dimensions, n int) report.Run {
	parameters := make([]prior.Parameter, dimensions)
	for j := range parameters {
		parameters[j] = uniform("x"+string(rune('0'+j/10))+string(rune('0'+j%10)), -10, 10)
	}
	return synthetic(t, parameters, n, func(r *rand.Rand) ([]float64, int) {
		point, z := make([]float64, dimensions), r.NormFloat64()
		for j := range point {
			z = 0.8*z + 0.6*r.NormFloat64()
			point[j] = 0.5 + 0.02*z
		}
		return point, 0
	})
}
