// Command nuisance counts a method's slow calls on generated problems, with and without quick parameters.
package main

import (
	"flag"
	"fmt"
	"log"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/nestling/nestling/benchmarks/problems"
	"github.com/nestling/nestling/sampler"
	"github.com/nestling/nestling/sampler/method"
)

func main() {
	name := flag.String("method", "metropolis", "the method")
	slow, quick := flag.Int("slow", 3, "slow parameters"), flag.Int("quick", 5, "quick parameters")
	bend := flag.Float64("bend", 0.1, "how far the posterior is from a Gaussian")
	seeds := flag.Uint64("seeds", 20, "problems, with one run each")
	flag.Parse()
	if *slow < 1 || *quick < 1 || *seeds < 1 {
		log.Fatal("-slow, -quick and -seeds must be at least 1")
	}
	for _, oversample := range []int{10, 0} {
		var slowCalls, calls, pulls []float64
		converged := 0
		for seed := range *seeds {
			p := problems.Nuisance(*slow, *quick, oversample, *bend, seed)
			history := &sampler.History{Dimensions: *slow + *quick}
			s, err := method.New(method.Config{Method: *name, Axes: p.Axes(), Seed: seed + 1, Goal: sampler.DefaultGoal()}, history)
			if err != nil {
				log.Fatal(err)
			}
			result, err := sampler.Run(s, history, 1, p.OnUnitCube())
			if err != nil {
				log.Fatal(err)
			}
			slowCalls, calls = append(slowCalls, float64(problems.SlowCalls(history, p.Axes()))), append(calls, float64(history.Told()))
			pulls = append(pulls, (result.Evidence.LogEvidence-p.LogEvidence)/result.Evidence.Error)
			if result.Converged {
				converged++
			}
		}
		fmt.Printf("oversampling %d: %d of %d converged, median slow calls %.0f (most %.0f) of %.0f, RMS pull of ln Z %.2f\n", oversample, converged, *seeds,
			median(slowCalls), slices.Max(slowCalls), median(calls), floats.Norm(pulls, 2)/math.Sqrt(float64(*seeds)))
	}
}

func median(values []float64) float64 {
	return stat.Quantile(0.5, stat.Empirical, slices.Sorted(slices.Values(values)), nil)
}
