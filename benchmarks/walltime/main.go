// Walltime measures how long auto takes on pools of slow workers, in mean call times. The calls are made at
// once, and a simulated clock gives each a log-normal time. So the sampler's own time is left out.
//
//	go run ./benchmarks/walltime [--workers 1,64,512] [--seeds 5] [PROBLEM...]
package main

import (
	"fmt"
	"log"
	"math"
	"math/rand/v2"
	"slices"

	flag "github.com/spf13/pflag"

	"github.com/nestling/nestling/benchmarks/problems"
	"github.com/nestling/nestling/sampler"
	"github.com/nestling/nestling/sampler/method"
)

var (
	pools = flag.IntSlice("workers", []int{1, 64, 512}, "the sizes of pool")
	name  = flag.String("method", "auto", "the method")
	seeds = flag.Int("seeds", 5, "runs on each pool")
	sigma = flag.Float64("sigma", 0.3, "the scatter of the log of a call's time")
)

func main() {
	flag.Parse()
	names := flag.Args()
	if len(names) == 0 {
		names = []string{"bent-3", "bent-6", "bent-8", "bent-20"}
	}
	fmt.Println("| Problem | Workers | Median time | Speed-up | Median calls | Converged | Worst pull |")
	fmt.Println("|---|--:|--:|--:|--:|--:|--:|")
	for _, name := range names {
		problem, err := problems.Find(name)
		if err != nil {
			log.Fatal(err)
		}
		first := 0.0
		for _, workers := range *pools {
			var times, calls []float64
			converged, worst := 0, 0.0
			for seed := range uint64(*seeds) {
				result, time, told := run(problem, workers, seed+1)
				times, calls = append(times, time), append(calls, float64(told))
				worst = max(worst, math.Abs(result.Evidence.LogEvidence-problem.LogEvidence)/result.Evidence.Error)
				if result.Converged {
					converged++
				}
			}
			if first == 0 {
				first = median(times)
			}
			fmt.Printf("| `%s` | %d | %.0f | %.1f | %.0f | %d of %d | %.1f |\n", name, workers, median(times), first/median(times), median(calls), converged, *seeds, worst)
		}
	}
}

func run(problem problems.Problem, workers int, seed uint64) (result *sampler.Result, time float64, calls int) {
	history := &sampler.History{Dimensions: len(problem.Min)}
	s, err := method.New(method.Config{Method: *name, Axes: problem.Axes(), Seed: seed, Goal: sampler.DefaultGoal()}, history)
	if err != nil {
		log.Fatal(err)
	}
	pool := problems.Pool{Workers: workers, Sigma: *sigma, Random: rand.New(rand.NewPCG(seed, 0))}
	for logLike := problem.OnUnitCube(); !s.Done(); {
		pool.Step(s, history, logLike)
	}
	if s.Err() != nil {
		log.Fatal(s.Err())
	}
	return s.Result(), pool.Now, history.Told()
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }
