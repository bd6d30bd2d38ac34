// Command workers measures how busy many slow workers are kept over a whole run,
// and how many more calls that takes than one worker would need.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"math"
	"math/rand/v2"
	"os"
	"sync/atomic"
	"time"

	"github.com/nestling/nestling/benchmarks/problems"
	"github.com/nestling/nestling/benchmarks/rig"
	nestling "github.com/nestling/nestling/client/go"
	"github.com/nestling/nestling/report"
	"github.com/nestling/nestling/server"
)

var (
	name       = flag.String("problem", "gauss-8", "the problem")
	livePoints = flag.Int("live-points", 1000, "the live points")
	workers    = flag.Int("workers", 64, "the workers")
	median     = flag.Duration("median", 50*time.Millisecond, "the median time of a call")
	sigma      = flag.Float64("sigma", 0.5, "the scatter of the log of that time")
	seed       = flag.Uint64("seed", 1, "the seed")
)

func main() {
	flag.Parse()
	if err := compare(); err != nil {
		log.Fatal(err)
	}
}

func compare() error {
	problem, err := problems.Find(*name)
	if err != nil {
		return err
	}
	settings := fmt.Sprintf("multinest: {live_points: %d}", *livePoints)
	// A window of one point wastes no call, whatever a call's time, so the lone
	// worker need not sleep.
	alone, _, err := run(problem, settings, 1, server.Options{Parallel: 1}, func() {})
	if err != nil {
		return err
	}
	// Busy time is taken inside the calls, and not from the pool's own account.
	var busy atomic.Int64
	many, elapsed, err := run(problem, settings, *workers, server.Options{}, func() {
		start := time.Now()
		sleep()
		busy.Add(int64(time.Since(start)))
	})
	if err != nil {
		return err
	}
	fmt.Printf("%s, %d live points; calls of median %v, sigma %v\n", *name, *livePoints, *median, *sigma)
	fmt.Printf("%8s %9s %9s %11s  %s\n", "workers", "calls", "repeated", "status", "ln Z - truth")
	for i, outcome := range []report.Run{alone, many} {
		evidence := outcome.Result.Evidence
		fmt.Printf("%8d %9d %9d %11s  %+.3f ± %.3f\n", []int{1, *workers}[i], outcome.Calls, outcome.RepeatedCalls,
			outcome.Status, evidence.LogEvidence-problem.LogEvidence, evidence.Error)
	}
	fmt.Printf("%d workers were busy %.1f%% of %v, and made %+.1f%% calls\n", *workers,
		100*float64(busy.Load())/float64(elapsed)/float64(*workers), elapsed.Round(time.Second/10),
		100*(float64(many.Calls)/float64(alone.Calls)-1))
	return nil
}

func sleep() { time.Sleep(time.Duration(float64(*median) * math.Exp(*sigma*rand.NormFloat64()))) }

func run(problem problems.Problem, settings string, copies int, options server.Options, work func()) (report.Run, time.Duration, error) {
	file, err := rig.RunFile(problem, fmt.Sprint("seed: ", *seed), settings)
	if err != nil {
		return report.Run{}, 0, err
	}
	pool, stop, err := rig.Pool(nestling.Worker{ID: problem.Name, LogLike: func(params, _ []float64) (float64, error) {
		work()
		return problem.LogLike(params), nil
	}}, copies)
	if err != nil {
		return report.Run{}, 0, err
	}
	defer stop()
	dir, err := os.MkdirTemp("", "nestling-workers")
	if err != nil {
		return report.Run{}, 0, err
	}
	defer os.RemoveAll(dir)
	start := time.Now()
	driver, err := server.Open(context.Background(), dir, file)
	if err != nil {
		return report.Run{}, 0, err
	}
	outcome, err := driver.Run(context.Background(), pool, options)
	return outcome, time.Since(start), errors.Join(err, driver.Close())
}
