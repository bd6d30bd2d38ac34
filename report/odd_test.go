package report_test

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"pgregory.net/rapid"

	"github.com/nestling/nestling/internal/owned"
	"github.com/nestling/nestling/report"
	"github.com/nestling/nestling/report/compare"
	"github.com/nestling/nestling/report/corner"
	"github.com/nestling/nestling/report/posterior"
	"github.com/nestling/nestling/sampler"
	"github.com/nestling/nestling/sampler/prior"
)

func distributed(name string, arguments map[string]float64) prior.Parameter {
	return prior.Parameter{Prior: &prior.Distribution{Name: name, Arguments: arguments}}
}

func periodic(p prior.Parameter) prior.Parameter {
	p.Periodic = true
	return p
}

type arguments = map[string]float64

const huge = math.MaxFloat64

var oddParameters = []prior.Parameter{
	uniform("", 0, 1), uniform("", 0, 1e-310), uniform("", -huge/2, huge/2), uniform("", 1e15, 1e15+1),
	periodic(uniform("", 0, 360)), periodic(uniform("", 1e15, 1e15+1)), periodic(uniform("", 0, 1e300)), periodic(uniform("", 0, 1e-320)),
	distributed("randint", arguments{"low": 0, "high": 2}), distributed("randint", arguments{"low": -1e15, "high": 1e15}),
	distributed("randint", arguments{"low": 1e15 - 3, "high": 1e15}),
	distributed("loguniform", arguments{"a": 1e-300, "b": 1e300}), periodic(distributed("loguniform", arguments{"a": 1, "b": 100})),
	distributed("cauchy", arguments{"scale": 1e290}),
	distributed(prior.ByWorker, nil), distributed(prior.ByWorker, arguments{"min": 0, "max": 1}),
	periodic(distributed(prior.ByWorker, nil)), periodic(distributed(prior.ByWorker, arguments{"min": 0})),
	periodic(distributed(prior.ByWorker, arguments{"min": 0, "max": 1})), periodic(distributed(prior.ByWorker, arguments{"min": -1, "max": 1e-300})),
	derived(""), {Derived: true, Min: new(0.0), Max: new(1.0)}, {Derived: true, Min: new(-huge), Max: new(huge)},
}

// oddShapes are posteriors on the unit interval.
var oddShapes = []func(r *rand.Rand) float64{
	func(r *rand.Rand) float64 { return r.Float64() },
	func(r *rand.Rand) float64 { return posterior.Wrap(0.03*r.NormFloat64(), 0, 1) },
	func(r *rand.Rand) float64 {
		return posterior.Wrap(0.08+float64(r.IntN(2))/2+0.03*r.NormFloat64(), 0, 1)
	},
	func(r *rand.Rand) float64 { return 0.3 + 1e-16*r.NormFloat64() },
	func(r *rand.Rand) float64 { return math.Pow(r.Float64(), 500) },
	func(r *rand.Rand) float64 { return float64(r.IntN(2)) },
	func(*rand.Rand) float64 { return 0 },
	func(*rand.Rand) float64 { return 0.5 },
}

// oddValues are what a worker may make of such a coordinate.
var oddValues = []func(r *rand.Rand, u float64) float64{
	func(_ *rand.Rand, u float64) float64 { return u },
	func(_ *rand.Rand, u float64) float64 { return 7*u - 3 },
	func(_ *rand.Rand, u float64) float64 { return 1e-322 * u },
	func(_ *rand.Rand, u float64) float64 { return 1e-305 * u },
	func(_ *rand.Rand, u float64) float64 { return huge * (2*u - 1) },
	func(_ *rand.Rand, u float64) float64 { return huge * (1 - 1e-9*u) },
	func(_ *rand.Rand, u float64) float64 { return math.Exp(1400*u - 700) },
	func(_ *rand.Rand, u float64) float64 { return 1 / u },
	func(r *rand.Rand, u float64) float64 {
		return []float64{u, u, math.NaN(), math.Inf(1), math.Inf(-1)}[r.IntN(5)]
	},
	func(*rand.Rand, float64) float64 { return math.NaN() },
}

var oddLogWeights = []func(r *rand.Rand) float64{
	func(*rand.Rand) float64 { return 0 },
	func(r *rand.Rand) float64 { return r.NormFloat64() },
	func(r *rand.Rand) float64 { return -60 * r.Float64() },
	func(r *rand.Rand) float64 { return -2000 * r.Float64() },
	func(r *rand.Rand) float64 { return -1e29 * float64(r.IntN(2)) },
}

func oneOf[T any](t *rapid.T, what string, choices []T) T {
	return choices[rapid.IntRange(0, len(choices)-1).Draw(t, what)]
}

// oddRun has a parameter x that is sampled, and may have another of any kind.
func oddRun(t *rapid.T) report.Run {
	parameters := []prior.Parameter{oneOf(t, "x", oddParameters[:slices.IndexFunc(oddParameters, func(p prior.Parameter) bool { return p.Derived })])}
	if parameters[0].Name = "x"; rapid.IntRange(0, 4).Draw(t, "more") > 0 {
		parameters = append(parameters, oneOf(t, "y", oddParameters))
		parameters[1].Name = "y"
	}
	space, err := prior.NewSpace(parameters)
	if err != nil {
		t.Fatal(err)
	}
	count, modes, failed := oneOf(t, "samples", []int{200, 1, 2, 30}), oneOf(t, "modes", []int{1, 2}), oneOf(t, "failed calls", []int{0, 3})
	level, logWeight := oneOf(t, "ln L", []float64{0, -1e29, 1e300}), oneOf(t, "weights", oddLogWeights)
	random := rand.New(rand.NewPCG(1, 1))
	points, returned := make([][]float64, count+failed), make([][]float64, count+failed)
	for _, p := range parameters {
		shape, value := oneOf(t, "shape", oddShapes), oneOf(t, "values", oddValues)
		for i := range points {
			u := shape(random)
			if !p.Derived {
				points[i] = append(points[i], u)
			}
			if (p.Derived || p.Mapped()) && i < count {
				returned[i] = append(returned[i], value(random, u))
			}
		}
	}
	history := &sampler.History{Dimensions: space.Dimensions(), Points: slices.Concat(points...), LogLikes: slices.Repeat([]float64{math.NaN()}, len(points))}
	result := &sampler.Result{Evidence: sampler.Estimate{LogEvidence: level - 3, Error: oneOf(t, "error", []float64{0.01, 0, 1e30})}}
	logWeights := make([]float64, count)
	for i := range logWeights {
		logWeights[i] = logWeight(random)
		history.LogLikes[i] = level + logWeights[i]
		result.Predictions = append(result.Predictions, sampler.Prediction{
			Number: i, LogLike: history.LogLikes[i] + oneAtRandom(random, 0.1, 0.1, -huge), SD: oneAtRandom(random, 0.1, math.Inf(1), math.NaN()), Check: i%9 == 8,
		})
	}
	floats.AddConst(-floats.Max(logWeights), logWeights)
	floats.AddConst(-floats.LogSumExp(logWeights), logWeights)
	for i, logWeight := range logWeights {
		result.Samples = append(result.Samples, sampler.Sample{Number: i, LogWeight: logWeight, Mode: i % modes})
	}
	weights := posterior.Weights(result.Samples)
	result.ESS, result.Best = 1/floats.Dot(weights, weights), floats.MaxIdx(logWeights)
	for m := range modes {
		result.Modes = append(result.Modes, sampler.Mode{Evidence: result.Evidence, ESS: result.ESS, Best: m % count})
	}
	return report.Run{Space: space, History: history, Result: result, Derived: func(number int) []float64 { return returned[number] }, Status: "converged"}
}

func oneAtRandom(random *rand.Rand, values ...float64) float64 {
	return values[random.IntN(len(values))]
}

func TestOddRunsKeepTheirFigures(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		checkFigures(t, oddRun(t))
	})
}

func checkFigures(t *rapid.T, run report.Run) {
	s, source := report.Summarize(run), report.Source(run)
	var text bytes.Buffer
	var back report.Summary
	if err := s.WriteJSON(&text); err != nil || json.Unmarshal(text.Bytes(), &back) != nil || back.LogEvidence != s.LogEvidence {
		t.Fatalf("%v\n%s", err, &text)
	}
	weights := posterior.Weights(run.Result.Samples)
	for j, p := range back.Parameters {
		defined := false
		for i, value := range source.Values(run.Result.Samples, []int{j})[0] {
			defined = defined || posterior.Finite(value) && weights[i] > 0
		}
		for _, figure := range []float64{float64(p.Mean), float64(p.SD), float64(p.Median), float64(p.Interval95.Lower), float64(p.Interval95.Upper)} {
			if posterior.Finite(figure) != defined {
				t.Fatalf("%s has finite values: %v, but its figures are %+v", p.Name, defined, p)
			}
		}
	}
	for _, shown := range []string{s.Text(), s.LaTeX()} {
		if shown = strings.NewReplacer("is NaN", "", "Information", "").Replace(shown); strings.Contains(shown, "NaN") || strings.Contains(shown, "Inf") {
			t.Fatalf("a figure is lost:\n%s", shown)
		}
	}
	pair, err := compare.Runs([]string{"a", "b"}, []report.Summary{s, back}, nil)
	if _, unwritable := json.Marshal(pair); err != nil || unwritable != nil || math.Abs(pair.Models[1].Probability-0.5) > 1e-9 {
		t.Fatalf("%v, %v\n%s", err, unwritable, pair.Text())
	}
	// It may refuse, for want of samples nearby.
	nested, err := compare.SavageDickey("a", run, []compare.Fixed{{Name: "x", Value: run.Space.Sampled(nil, run.History.Point(0))[0]}}, nil)
	if _, unwritable := json.Marshal(nested); err == nil && unwritable != nil {
		t.Fatalf("%v\n%s", unwritable, nested.Text())
	}
}

func TestOddRunsKeepTheirChains(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		run := oddRun(t)
		for _, format := range report.Formats() {
			files, err := report.Export(format, format, run)
			if err != nil {
				t.Fatal(err)
			}
			for _, file := range files {
				if file.Fill != nil {
					checkExport(t, file)
				}
			}
		}
	})
}

func checkExport(t *rapid.T, file owned.File) {
	var text strings.Builder
	w := bufio.NewWriter(&text)
	if err := errors.Join(file.Fill(w), w.Flush()); err != nil {
		t.Fatalf("%s: %v", file.Path, err)
	}
	total := 0.0
	for row := range strings.Lines(strings.ReplaceAll(text.String(), ",", " ")) {
		var weight float64
		_, _ = fmt.Sscan(row, &weight) // A header counts for nothing.
		total += weight
	}
	if name := filepath.Base(file.Path); (name == "chain.txt" || name == "csv") && !(math.Abs(total-1) < 1e-5) {
		t.Fatalf("the weights in %s sum to %v", file.Path, total)
	}
}

func TestOddRunsArePlotted(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		run := oddRun(t)
		source, drawable := report.Source(run), isDrawable(run)
		var figure *corner.Figure
		var err error
		switch rapid.SampledFrom([]string{"corner", "overlay", "emulator", "preview", "vector"}).Draw(t, "plot") {
		case "corner":
			figure, err = corner.New(source, nil)
		case "overlay":
			other := oddRun(t)
			drawable = drawable && isDrawable(other)
			figure, err = corner.NewOverlay([]*posterior.Source{source, report.Source(other)}, []string{"a", "b"}, nil)
		case "emulator":
			figure, err = corner.NewCalls(source)
		case "vector":
			s := report.Summarize(run)
			odd := s.Parameters
			s.Parameters, drawable = nil, false
			for j := range posterior.LongestListed + 1 {
				s.Parameters = append(s.Parameters, odd[j%len(odd)])
				s.Parameters[j].Name = fmt.Sprint("v", j)
			}
			figure, err = corner.NewVectors([]report.Summary{s}, nil, nil)
		case "preview":
			_, err = report.PlotsPNG(run, report.Summarize(run))
		}
		if err != nil && (drawable || !strings.Contains(err.Error(), "nothing to plot")) {
			t.Fatal(err)
		}
		if figure == nil {
			return
		}
		var svg strings.Builder
		err = errors.Join(figure.Write(&svg, "svg"), figure.Write(io.Discard, rapid.SampledFrom([]string{"pdf", "png"}).Draw(t, "format")))
		if err != nil || strings.Contains(svg.String(), "NaN") || strings.Contains(svg.String(), "Inf") {
			t.Fatalf("the drawing has undefined positions, or %v", err)
		}
	})
}

// isDrawable reports whether x has values, and none so large that lengths overflow.
func isDrawable(run report.Run) bool {
	x := report.Summarize(run).Parameters[0]
	return math.Abs(float64(x.Mean))+float64(x.SD) < 1e300
}
