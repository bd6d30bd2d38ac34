// Generated runs the numbered members of kinds of problem in process, and counts
// the results that are converged and wrong.
//
//	go run ./benchmarks/generated [-first 1] [-count 100] [KIND...]
//
// The kinds are problems.Kinds by default, or any of problems.RuggedKinds, problems.HierarchicalKinds and random.
// CPU time is the sampler's own, without the likelihood and the truth.
package main

import (
	"cmp"
	"flag"
	"fmt"
	"log"
	"math"
	"slices"
	"time"

	"gonum.org/v1/gonum/floats"

	"github.com/nestling/nestling/benchmarks/problems"
	"github.com/nestling/nestling/benchmarks/usage"
	"github.com/nestling/nestling/sampler"
	"github.com/nestling/nestling/sampler/method"
)

var (
	first   = flag.Int("first", 1, "the first member")
	count   = flag.Int("count", 100, "members of each kind")
	seed    = flag.Uint64("seed", 0, "added to a member's number, to give its seed")
	cost    = flag.Duration("cost", 10*time.Millisecond, "the declared time of a call, which sets the depth of the search")
	window  = flag.Int("parallel", 16, "points pending at once")
	limit   = flag.Int("max-calls", math.MaxInt, "calls at which a run is stopped, unconverged")
	sloped  = flag.Bool("gradient", false, "give the sampler gradients")
	verbose = flag.Bool("v", false, "print each run")
)

func main() {
	flag.Parse()
	kinds := flag.Args()
	if len(kinds) == 0 {
		kinds = problems.Kinds
	}
	fmt.Println("| Kind | Converged | Of those, beyond 4 errors | RMS pull of the rest | Lost a mode | Median calls | Median CPU | Median CPU a call |")
	fmt.Println("|---|--:|--:|--:|--:|--:|--:|--:|")
	for _, kind := range kinds {
		var pulls, calls, seconds, microseconds []float64
		converged, lost := 0, 0
		for number := *first; number < *first+*count; number++ {
			o := run(fmt.Sprint(kind, "-", number), *seed+uint64(number))
			calls, seconds = append(calls, float64(o.calls)), append(seconds, o.cpu.Seconds())
			microseconds = append(microseconds, o.microsecondsPerCall())
			if o.converged {
				converged++
			}
			if o.converged && math.Abs(o.pull) <= 4 {
				pulls = append(pulls, o.pull)
			}
			if o.lostMode {
				lost++
			}
		}
		fmt.Printf("| `%s` | %d of %d | %d | %.2f | %d | %.0f | %.2f s | %.1f µs |\n", kind, converged, *count, converged-len(pulls),
			floats.Norm(pulls, 2)/math.Sqrt(float64(len(pulls))), lost, median(calls), median(seconds), median(microseconds))
	}
}

type outcome struct {
	converged, lostMode bool
	pull                float64
	calls               int
	cpu                 time.Duration
}

func (o outcome) microsecondsPerCall() float64 { return 1e6 * o.cpu.Seconds() / float64(o.calls) }

// limited is a run that ends at the limit on calls.
type limited struct {
	sampler.Sampler
	history *sampler.History
}

func (l limited) Done() bool { return l.Sampler.Done() || l.history.Told() >= *limit }

func run(name string, seed uint64) outcome {
	problem, err := problems.Find(name)
	if err != nil {
		log.Fatal(err)
	}
	config := method.Config{Method: "auto", Axes: problem.Axes(), Seed: seed, Goal: sampler.DefaultGoal()}
	config.Goal.SearchDepth = method.SearchDepth(*cost)
	history, before := &sampler.History{Dimensions: len(config.Axes), Slots: *window / sampler.Window(1)}, usage.Start()
	s, err := method.New(config, history)
	if err != nil {
		log.Fatal(err)
	}
	logLike := problem.OnUnitCube()
	if *sloped {
		logLike = problem.Sloped(history)
	}
	result, err := sampler.Run(limited{s, history}, history, *window, logLike)
	if err != nil {
		log.Fatalf("%s: %v", name, err)
	}
	o := outcome{
		converged: result.Converged, calls: history.Told(), cpu: usage.OwnTime(before, history, logLike),
		pull: (result.Evidence.LogEvidence - problem.LogEvidence) / result.Evidence.Error,
	}
	var samples [][]float64
	var weights []float64
	for _, sample := range result.Samples {
		samples = append(samples, problem.Transform(make([]float64, len(config.Axes)), cmp.Or(result.Emulated, history).Point(sample.Number)))
		weights = append(weights, math.Exp(sample.LogWeight))
	}
	o.lostMode = len(problem.Missed(samples, weights)) > 0
	if *verbose {
		fmt.Printf("%s: d %d, converged %t, pull %+.1f, error %.3f, lost %t, %d calls, %.2f s, %.1f µs a call, %v %q %s\n", name, len(config.Axes),
			o.converged, o.pull, result.Evidence.Error, o.lostMode, o.calls, o.cpu.Seconds(), o.microsecondsPerCall(),
			result.Stages, result.Warnings, problem.About)
	}
	return o
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }
