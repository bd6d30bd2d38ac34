// Methods measures the calls and the true error of each method on problems whose
// evidence is known, and prints them as a Markdown table.
package main

import (
	"flag"
	"fmt"
	"log"
	"math"
	"slices"
	"strings"

	"github.com/nestling/nestling/benchmarks/problems"
	"github.com/nestling/nestling/sampler"
	"github.com/nestling/nestling/sampler/method"
)

var sloped = flag.Bool("gradient", false, "give the sampler gradients")

func main() {
	log.SetFlags(0)
	methods := flag.String("methods", strings.Join(method.Names(), ","), "the methods, separated by commas")
	seeds := flag.Uint64("seeds", 3, "how many seeds to run")
	flag.Parse()
	names := flag.Args()
	if len(names) == 0 {
		for _, problem := range problems.Hard() {
			names = append(names, problem.Name)
		}
	}
	fmt.Println("| Problem | Method | Calls | True error | Stated error | Worst pull | Own estimate's true error | Converged | Handed over |")
	fmt.Println("|---|---|--:|--:|--:|--:|--:|--:|--:|")
	for _, name := range names {
		problem, err := problems.Find(name)
		if err != nil {
			log.Fatal(err)
		}
		for chosen := range strings.SplitSeq(*methods, ",") {
			if err := measure(problem, chosen, *seeds); err != nil {
				log.Fatal(err)
			}
		}
	}
}

// measure prints one row. Calls are the mean, and errors the root mean square.
func measure(problem problems.Problem, chosen string, seeds uint64) error {
	var calls, converged, handedOver int
	var missed, stated, own []float64
	worst := 0.0
	for seed := range seeds {
		history := &sampler.History{Dimensions: len(problem.Min)}
		s, err := method.New(method.Config{Method: chosen, Axes: problem.Axes(), Seed: seed + 1, Goal: sampler.DefaultGoal()}, history)
		if err != nil {
			return err
		}
		logLike := problem.OnUnitCube()
		if *sloped {
			logLike = problems.WithGradient(logLike, history)
		}
		result, err := sampler.Run(s, history, min(s.Depth(1), 16), logLike)
		if err != nil {
			return err
		}
		miss := result.Evidence.LogEvidence - problem.LogEvidence
		calls, missed, stated = calls+history.Told(), append(missed, miss), append(stated, result.Evidence.Error)
		worst = max(worst, math.Abs(miss)/max(result.Evidence.Error, 1e-6))
		if result.Converged {
			converged++
		}
		if nests := slices.Contains([]string{"auto", "multinest", "slice", "galilean", "bambi"}, chosen); !nests && result.Nested != nil {
			handedOver++
		} else if len(result.Estimates) > 0 {
			i := max(slices.IndexFunc(result.Estimates, func(e sampler.MethodEstimate) bool { return e.Name == chosen }), 0)
			own = append(own, result.Estimates[i].LogEvidence-problem.LogEvidence)
		}
	}
	fmt.Printf("| %s | %s | %d | %s | %s | %.1f | %s | %d | %d |\n", problem.Name, chosen, calls/int(seeds),
		rms(missed), rms(stated), worst, rms(own), converged, handedOver)
	return nil
}

func rms(values []float64) string {
	if len(values) == 0 {
		return "–"
	}
	length := 0.0
	for _, value := range values {
		length = math.Hypot(length, value)
	}
	return fmt.Sprintf("%.3f", length/math.Sqrt(float64(len(values))))
}
