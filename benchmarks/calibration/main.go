// Calibration runs many seeds of each problem in process, and prints the mean
// and the RMS of the pull, (estimate - truth) / stated error. True error bars
// give 0 and 1.
//
//	go run ./benchmarks/calibration [-seeds 100] [PROBLEM...]
package main

import (
	"cmp"
	"flag"
	"fmt"
	"log"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/nestling/nestling/benchmarks/problems"
	"github.com/nestling/nestling/internal/linalg"
	"github.com/nestling/nestling/report/posterior"
	"github.com/nestling/nestling/sampler"
	"github.com/nestling/nestling/sampler/method"
)

var standardProblems = []string{
	"eggbox", "shells-2", "shells-10", "gauss-8", "rosenbrock-2", "rastrigin-2", "loggamma-10", "funnel-10", "desi-lcdm",
}

// outcome is one run's pulls and costs.
type outcome struct {
	converged                      bool
	calls, error, modes            float64
	evidence, own, local, mean, sd []float64
}

func main() {
	seeds := flag.Int("seeds", 100, "runs of each problem")
	first := flag.Uint64("first", 1, "the first seed")
	window := flag.Int("parallel", 16, "points pending at once")
	name := flag.String("method", "auto", "the method")
	flag.Parse()
	names := flag.Args()
	if len(names) == 0 {
		names = standardProblems
	}
	fmt.Println("| Problem | Converged | Beyond 3 errors | Calls | Modes | Error | ln Z | Local ln Z | Means | sds | Own ln Z |")
	fmt.Println("|---|---|---|---|---|---|---|---|---|---|---|")
	for _, problemName := range names {
		problem, err := problems.Find(problemName)
		if err != nil {
			log.Fatal(err)
		}
		outcomes := make([]outcome, *seeds)
		linalg.Each(*seeds, func(i int) {
			config := method.Config{Method: *name, Axes: problem.Axes(), Seed: *first + uint64(i), Goal: sampler.DefaultGoal()}
			outcomes[i] = run(problem, config, *window)
		})
		printRow(problem.Name, outcomes)
	}
}

func run(problem problems.Problem, config method.Config, window int) outcome {
	history := &sampler.History{Dimensions: len(config.Axes)}
	s, err := method.New(config, history)
	if err != nil {
		log.Fatal(err)
	}
	result, err := sampler.Run(s, history, window, problem.OnUnitCube())
	if err != nil {
		log.Fatalf("%s, seed %d: %v", problem.Name, config.Seed, err)
	}
	pull := func(e sampler.Estimate, logShare float64) []float64 {
		return []float64{(e.LogEvidence - problem.LogEvidence - logShare) / e.Error}
	}
	o := outcome{
		converged: result.Converged, calls: float64(history.Told()), error: result.Evidence.Error, modes: float64(len(result.Modes)),
		evidence: pull(result.Evidence, 0),
	}
	if len(result.Estimates) > 0 { // Scans have no estimate of their own.
		o.own = pull(result.Estimates[0].Estimate, 0)
	}
	if !result.Converged {
		log.Printf("%s, seed %d: %v", problem.Name, config.Seed, result.Warnings)
	}

	theta := make([]float64, history.Dimensions)
	column := func(j, mode int) (values, weights []float64) {
		for _, sample := range result.Samples {
			if mode < 0 || sample.Mode == mode {
				values = append(values, problem.Transform(theta, cmp.Or(result.Emulated, history).Point(sample.Number))[j])
				weights = append(weights, math.Exp(sample.LogWeight))
			}
		}
		return values, weights
	}
	for j, mean := range problem.Mean {
		moments, inflation := posterior.WeightedMoments(column(j, -1)), posterior.EmulatorInflation(result, result.ESS)
		o.mean = append(o.mean, (moments.Mean-mean)/moments.MeanError/inflation)
		if j < len(problem.SD) {
			o.sd = append(o.sd, (moments.SD-problem.SD[j])/moments.SDError/inflation)
		}
	}
	for _, known := range problem.Modes {
		distances := make([]float64, len(result.Modes))
		for m := range distances {
			for j, center := range known.Center {
				distances[m] += math.Pow(stat.Mean(column(j, m))-center, 2)
			}
		}
		o.local = append(o.local, pull(result.Modes[floats.MinIdx(distances)].Evidence, math.Log(known.Share))...)
	}
	return o
}

func printRow(name string, outcomes []outcome) {
	median := func(field func(outcome) float64) float64 {
		var values []float64
		for _, o := range outcomes {
			values = append(values, field(o))
		}
		slices.Sort(values)
		return values[len(values)/2]
	}
	pulls := func(field func(outcome) []float64) string {
		var values []float64
		for _, o := range outcomes {
			values = append(values, field(o)...)
		}
		if values == nil {
			return ""
		}
		return fmt.Sprintf("%+.2f, %.2f", stat.Mean(values, nil), floats.Norm(values, 2)/math.Sqrt(float64(len(values))))
	}
	converged, beyond := 0, 0
	for _, o := range outcomes {
		if o.converged {
			converged++
		}
		if !(math.Abs(o.evidence[0]) <= 3) {
			beyond++
		}
	}
	fmt.Printf("| `%s` | %d of %d | %d | %.0f | %.0f | %.3f | %s | %s | %s | %s | %s |\n", name, converged, len(outcomes), beyond,
		median(func(o outcome) float64 { return o.calls }), median(func(o outcome) float64 { return o.modes }),
		median(func(o outcome) float64 { return o.error }),
		pulls(func(o outcome) []float64 { return o.evidence }), pulls(func(o outcome) []float64 { return o.local }),
		pulls(func(o outcome) []float64 { return o.mean }), pulls(func(o outcome) []float64 { return o.sd }),
		pulls(func(o outcome) []float64 { return o.own }))
}
