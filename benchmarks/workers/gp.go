package main

import (
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/nestling/nestling/benchmarks/problems"
	"github.com/nestling/nestling/report"
	"github.com/nestling/nestling/server"
)

// compareGP times whole gp runs. They go on side by side, since they mostly sleep.
func compareGP(problem problems.Problem) error {
	counts := []int{1, 5, 32}
	outcomes, times := make([]report.Run, len(counts)), make([]time.Duration, len(counts))
	var group errgroup.Group
	for i, count := range counts {
		group.Go(func() (err error) {
			outcomes[i], times[i], err = run(problem, "method: gp", count, server.Options{}, sleep)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	fmt.Printf("%s by gp; calls of median %v, sigma %v\n", problem.Name, *median, *sigma)
	fmt.Printf("%8s %9s %9s %7s %9s %11s  %s\n", "workers", "time", "speed-up", "calls", "repeated", "status", "ln Z - truth")
	for i, outcome := range outcomes {
		evidence := outcome.Result.Evidence
		fmt.Printf("%8d %8.1fs %9.1f %7d %9d %11s  %+.3f ± %.3f\n", counts[i], times[i].Seconds(), float64(times[0])/float64(times[i]),
			outcome.Calls, outcome.RepeatedCalls, outcome.Status, evidence.LogEvidence-problem.LogEvidence, evidence.Error)
	}
	return nil
}
