package method_test

import (
	"cmp"
	"errors"
	"math"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/nestling/nestling/benchmarks/problems"
	"github.com/nestling/nestling/report/posterior"
	"github.com/nestling/nestling/sampler"
	"github.com/nestling/nestling/sampler/method"
)

// A correct sampler misses four standard errors about once in 16,000 checks.
const tolerance = 4

// window is the number of points in flight.
const window = 16

// trial is a run of a problem.
type trial struct {
	problems.Problem
	sampler.Sampler
	history *sampler.History
	window  int
}

func find(t *testing.T, name string) problems.Problem {
	t.Helper()
	problem, err := problems.Find(name)
	if errors.Is(err, problems.ErrNoData) {
		t.Skip(err)
	}
	if err != nil {
		t.Fatal(err)
	}
	return problem
}

func start(t *testing.T, problem problems.Problem, changes ...func(*method.Config)) *trial {
	t.Helper()
	config := method.Config{Method: "auto", Axes: problem.Axes(), Seed: 1, Goal: sampler.DefaultGoal()}
	for _, change := range changes {
		change(&config)
	}
	history := &sampler.History{Dimensions: len(config.Axes)}
	s, err := method.New(config, history)
	if err != nil {
		t.Fatal(err)
	}
	if config.Method == "gp" {
		return &trial{problem, s, history, 1}
	}
	return &trial{problem, s, history, window}
}

func (r *trial) finish(t *testing.T) *sampler.Result {
	t.Helper()
	result, err := sampler.Run(r.Sampler, r.history, r.window, r.OnUnitCube())
	if err != nil {
		t.Fatal(err)
	}
	return result
}

// moments are those of one parameter, in one mode or in all (-1).
func (r *trial) moments(result *sampler.Result, j, mode int) posterior.Moments {
	var values, weights []float64
	theta := make([]float64, r.history.Dimensions)
	history := cmp.Or(result.Emulated, r.history)
	for _, sample := range result.Samples {
		if mode < 0 || sample.Mode == mode {
			values = append(values, r.Transform(theta, history.Point(sample.Number))[j])
			weights = append(weights, math.Exp(sample.LogWeight))
		}
	}
	moments := posterior.WeightedMoments(values, weights)
	_, oversample := sampler.QuickAxes(r.Axes())
	// As in a report, draws that share their slow values are worth less than their weights say.
	if apparent := math.Pow(floats.Sum(weights), 2) / floats.Dot(weights, weights); oversample > 1 && apparent > result.ESS {
		moments.MeanError *= math.Sqrt(apparent / result.ESS)
		moments.SDError *= math.Sqrt(apparent / result.ESS)
	}
	return moments
}

func within(t *testing.T, what string, got, want, sd float64) {
	t.Helper()
	if !(math.Abs(got-want) <= tolerance*sd) { // Negated so that NaN fails.
		t.Errorf("%s = %.10g ± %.2g, want %.10g", what, got, sd, want)
	}
}

// checkConverged compares a result with everything that is known of its problem.
func (r *trial) checkConverged(t *testing.T, result *sampler.Result) {
	t.Helper()
	if !result.Converged || result.Evidence.Error > 0.03 {
		t.Errorf("converged = %v with an error of %.3f; warnings: %q", result.Converged, result.Evidence.Error, result.Warnings)
	}
	within(t, "ln Z", result.Evidence.LogEvidence, r.LogEvidence, result.Evidence.Error)
	for j, mean := range r.Mean {
		got := r.moments(result, j, -1)
		if result.Emulated != nil && j < len(r.SD) { // It may be off by a tenth of an sd.
			got.MeanError, got.SDError = 0.1*r.SD[j]/tolerance, 0.1*r.SD[j]/tolerance
		}
		within(t, "mean", got.Mean, mean, got.MeanError)
		if j < len(r.SD) {
			within(t, "sd", got.SD, r.SD[j], got.SDError)
		}
	}
	r.checkModes(t, result)
}

func (r *trial) checkModes(t *testing.T, result *sampler.Result) {
	t.Helper()
	total := 0.0
	centers := make([][]float64, len(result.Modes))
	for m, mode := range result.Modes {
		total += math.Exp(mode.Evidence.LogEvidence - result.Evidence.LogEvidence)
		for j := range min(2, r.history.Dimensions) {
			centers[m] = append(centers[m], r.moments(result, j, m).Mean)
		}
	}
	within(t, "sum of the modes' shares", total, 1, 1e-6)
	for _, known := range r.Modes {
		nearest, least := 0, math.Inf(1)
		for m, center := range centers {
			distance := 0.0
			for j, x := range known.Center {
				distance = math.Hypot(distance, center[j]-x)
			}
			if distance < least {
				nearest, least = m, distance
			}
		}
		local := result.Modes[nearest].Evidence
		within(t, "local ln Z", local.LogEvidence, r.LogEvidence+math.Log(known.Share), local.Error)
	}
}
