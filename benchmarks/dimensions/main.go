// Dimensions runs problems with many parameters, with the likelihood in process,
// and prints a row for each run.
//
//	go run ./benchmarks/dimensions
//	go run ./benchmarks/dimensions -methods galilean -gradient -error 1.5 -live-points 250 rosenbrock-100 rastrigin-100
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"runtime/debug"
	"strings"

	"github.com/nestling/nestling/benchmarks/problems"
	"github.com/nestling/nestling/benchmarks/usage"
	"github.com/nestling/nestling/sampler"
	"github.com/nestling/nestling/sampler/method"
)

var (
	methods    = flag.String("methods", "auto", "the methods, separated by commas")
	seeds      = flag.Uint64("seeds", 1, "how many seeds")
	first      = flag.Uint64("first", 1, "the first seed")
	target     = flag.Float64("error", sampler.DefaultGoal().LogEvidenceError, "the target error of ln Z")
	livePoints = flag.Int("live-points", 0, "the live points, if not the default")
	window     = flag.Int("parallel", 16, "the points in flight")
	keep       = flag.Bool("keep", false, "keep the chains' inner steps, as a run with workers does")
	sloped     = flag.Bool("gradient", false, "give the sampler gradients")
	verify     = flag.Bool("verify", true, "verify the exploration")
	verbose    = flag.Bool("v", false, "print the progress every million calls")
)

func main() {
	flag.Parse()
	names := flag.Args()
	if len(names) == 0 {
		names = []string{"shells-30", "shells-50", "gauss-32", "loggamma-30", "rosenbrock-10", "rastrigin-10"}
	}
	debug.SetGCPercent(30)
	fmt.Println("| Problem | Method | Seed | ln Z - truth | Own - truth | Rank test p | Modes | Calls | To verify | Converged | CPU s | Peak MB so far |")
	fmt.Println("|---|---|---|---|---|---|---|---|---|---|---|---|")
	for _, name := range names {
		problem, err := problems.Find(name)
		if err != nil {
			log.Fatal(err)
		}
		for name := range strings.SplitSeq(*methods, ",") {
			for seed := range *seeds {
				if err := row(problem, name, *first+seed); err != nil {
					log.Fatal(err)
				}
			}
		}
	}
}

func row(problem problems.Problem, name string, seed uint64) error {
	var s sampler.Sampler
	history := &sampler.History{Dimensions: len(problem.Min)}
	calls, onUnitCube := 0, problem.OnUnitCube()
	if *sloped {
		onUnitCube = problem.Sloped(history)
	}
	logLike := func(unitCube []float64) float64 {
		calls++
		if *verbose && calls%1_000_000 == 0 {
			fmt.Fprintf(os.Stderr, "%d calls: %+v\n", calls, s.Progress())
		}
		return onUnitCube(unitCube)
	}
	config := method.Config{Method: name, Axes: problem.Axes(), Seed: seed, Goal: sampler.DefaultGoal()}
	config.Goal.LogEvidenceError, config.MultiNest.LivePoints = *target, *livePoints
	config.Goal.Verify = *verify
	if !*keep {
		config.InProcess = logLike
	}
	s, err := method.New(config, history)
	if err != nil {
		return err
	}
	began := usage.CPUTime()
	result, err := sampler.Run(s, history, *window, logLike)
	if err != nil {
		return err
	}
	ended, megabytes := usage.CPUTime(), usage.PeakMegabytes()
	miss := func(e sampler.Estimate) string {
		return fmt.Sprintf("%+.3f ± %.3f", e.LogEvidence-problem.LogEvidence, e.Error)
	}
	verifying, rank, own := "failed", "no nested sampling", "none"
	if len(result.Estimates) > 0 {
		own = miss(result.Estimates[0].Estimate)
		if caveat := result.Estimates[0].Caveat; caveat != "" {
			fmt.Fprintln(os.Stderr, "caveat:", caveat)
		}
	}
	if result.Nested != nil {
		rank = fmt.Sprintf("%.2g", result.Nested.RankPValue)
	}
	if result.Verification != nil {
		verifying = fmt.Sprint(result.Verification.Calls)
	}
	fmt.Printf("| %s | %s | %d | %s | %s | %s | %d | %d | %s | %v | %.0f | %d |\n", problem.Name, name, seed, miss(result.Evidence),
		own, rank, len(result.Modes), calls, verifying, result.Converged,
		(ended - began).Seconds(), int(megabytes))
	for _, warning := range result.Warnings {
		fmt.Fprintf(os.Stderr, "warning for %s, %s, seed %d: %s\n", problem.Name, name, seed, warning)
	}
	return nil
}
