package main

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/nestling/nestling/benchmarks/problems"
	nestling "github.com/nestling/nestling/client/go"
)

// crowd follows one run from start to end, stage by stage.
func crowd(ctx context.Context, dir string) error {
	problem, err := problems.Find(*name)
	if err != nil {
		return err
	}
	var busy busyClock
	s, err := startSite(ctx, dir, func(params []float64) float64 {
		busy.work(callTime(1))
		return problem.LogLike(params)
	})
	if err != nil {
		return err
	}
	defer s.close()
	live := *livePoints * *workers
	fmt.Printf("%d workers on %s with %d live points; calls of median %v, sigma %v\n", *workers, *name, live, *median, *sigma)
	fmt.Printf("the server holds %.0f MB with the workers idle\n", s.peakMegabytes())
	id, err := s.Submit(ctx, runFile(problem, "seed: 1", fmt.Sprintf("multinest: {live_points: %d}", live)))
	if err != nil {
		return err
	}
	fmt.Printf("%-12s %8s %9s %7s %7s %8s\n", "stage", "seconds", "calls", "busy", "cores", "peak MB")
	var stage string
	var calls uint64
	began, worked, cpu := time.Now(), busy.read(), s.cpuTime()
	run, err := s.Watch(ctx, id, func(run *nestling.Run) {
		if run.Progress.Stage == stage && (*interval == 0 || time.Since(began) < *interval) {
			return
		}
		if took := time.Since(began).Seconds(); stage != "" {
			fmt.Printf("%-12s %8.1f %9d %6.1f%% %7.2f %8.0f\n", stage, took, run.Progress.Calls-calls,
				100*(busy.read()-worked).Seconds()/took/float64(*workers), (s.cpuTime()-cpu).Seconds()/took, s.peakMegabytes())
		}
		stage, calls, began, worked, cpu = run.Progress.Stage, run.Progress.Calls, time.Now(), busy.read(), s.cpuTime()
	})
	if err != nil {
		return err
	}
	fmt.Printf("%s: ln Z - truth = %+.3f ± %.3f\n", run.Result.Status, run.Result.LogEvidence-problem.LogEvidence, run.Result.LogEvidenceError)
	return nil
}

// fairness gives the runs calls of unlike length, which turns taken by count would favour.
func fairness(ctx context.Context, dir string) error {
	problem, err := problems.Find(*name)
	if err != nil {
		return err
	}
	scales, clocks := []float64{0.3, 1, 3}, make([]busyClock, *runs)
	s, err := startSite(ctx, dir, func(params []float64) float64 {
		run := int(params[len(params)-1])
		clocks[run].work(callTime(scales[run%len(scales)]))
		return problem.LogLike(params[:len(params)-1])
	})
	if err != nil {
		return err
	}
	defer s.close()
	for run := range *runs {
		// With the live points of one run alone, none ends within the measurement.
		text := runFile(problem, fmt.Sprint("  run: ", run), fmt.Sprint("seed: ", run), fmt.Sprintf("multinest: {live_points: %d}", max(1000, *workers)))
		if _, err := s.Submit(ctx, text); err != nil {
			return err
		}
	}
	read := func(after time.Duration) (seconds []float64) {
		select {
		case <-time.After(after):
		case <-ctx.Done():
		}
		for i := range clocks {
			seconds = append(seconds, clocks[i].read().Seconds())
		}
		return seconds
	}
	before, cpu := read(20**median), s.cpuTime()
	shares, mean := read(*span), 0.0
	for i := range shares {
		shares[i] = (shares[i] - before[i]) / (span.Seconds() * float64(*workers) / float64(*runs))
		mean += shares[i] / float64(*runs)
	}
	fmt.Printf("%d runs on %d workers for %v, with calls of %v times %v\n", *runs, *workers, *span, scales, *median)
	fmt.Printf("each had %.2f to %.2f of an equal share; workers %.1f%% busy; server %.2f cores, %.0f MB\n",
		slices.Min(shares), slices.Max(shares), 100*mean, (s.cpuTime()-cpu).Seconds()/span.Seconds(), s.peakMegabytes())
	return ctx.Err()
}
