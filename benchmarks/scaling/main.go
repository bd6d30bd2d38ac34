// Command scaling measures how a run's time and memory grow with its calls,
// through the real driver, pool and store, and what the store costs a call.
package main

import (
	"bytes"
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"time"

	"github.com/nestling/nestling/benchmarks/problems"
	"github.com/nestling/nestling/benchmarks/rig"
	"github.com/nestling/nestling/benchmarks/usage"
	nestling "github.com/nestling/nestling/client/go"
	"github.com/nestling/nestling/server"
	"github.com/nestling/nestling/server/store"
)

var (
	name   = flag.String("problem", "gauss-8", "the problem")
	calls  = flag.Int("calls", 1_000_000, "the calls of the shorter run; the longer has ten times as many")
	grow   = flag.String("grow", "target", "what makes a run long: an unreachable `target`, or live-points in proportion to the calls")
	runDir = flag.String("run-in", "", "make one run in this folder, as the benchmark does to measure each run's memory alone")
)

func main() {
	flag.Parse()
	problem, err := problems.Find(*name)
	switch {
	case err != nil:
	case *runDir != "":
		err = run(problem)
	default:
		err = compare(problem)
	}
	if err != nil {
		log.Fatal(err)
	}
}

func compare(problem problems.Problem) error {
	dir, err := os.MkdirTemp("", "nestling-scaling")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	self, err := os.Executable()
	if err != nil {
		return err
	}
	fmt.Printf("%s, made long by its %s\n%10s %9s %10s %9s %10s\n", *name, *grow, "calls", "seconds", "µs a call", "peak MB", "store MB")
	var seconds []float64
	for _, size := range []int{*calls, 10 * *calls} {
		folder := filepath.Join(dir, strconv.Itoa(size))
		child := exec.Command(self, "-problem", *name, "-calls", strconv.Itoa(size), "-grow", *grow, "-run-in", folder)
		child.Stderr = os.Stderr
		start := time.Now()
		output, err := child.Output()
		if err != nil {
			return err
		}
		took := time.Since(start).Seconds()
		made, err := strconv.Atoi(string(bytes.TrimSpace(output)))
		if err != nil {
			return err
		}
		info, err := os.Stat(filepath.Join(folder, store.FileName))
		if err != nil {
			return err
		}
		fmt.Printf("%10d %9.1f %10.2f %9.0f %10.0f\n", made, took, 1e6*took/float64(made), usage.PeakMegabytesOf(child.ProcessState), float64(info.Size())/1e6)
		seconds = append(seconds, took)
	}
	fmt.Printf("the longer run took %.1f times as long\n", seconds[1]/seconds[0])
	cost, err := storeCost(filepath.Join(dir, "store"), len(problem.Min))
	if err == nil {
		fmt.Printf("the store alone takes %.2f µs a call, commits included\n", cost)
	}
	return err
}

// run makes one run, with its output files, and prints its calls.
func run(problem problems.Problem) error {
	length, ok := map[string]string{
		"target":      "target: {ess: 1e9}\nmultinest: {live_points: 1000}",
		"live-points": fmt.Sprintf("multinest: {live_points: %d}", *calls/100),
	}[*grow]
	if !ok {
		return errors.New("-grow is either target or live-points")
	}
	file, err := rig.RunFile(problem, length, fmt.Sprintf("seed: 1\nmax_calls: %d", *calls))
	if err != nil {
		return err
	}
	logLike := func(params, _ []float64) (float64, error) { return problem.LogLike(params), nil }
	pool, stop, err := rig.Pool(nestling.Worker{LogLike: logLike}, 1)
	if err != nil {
		return err
	}
	defer stop()
	ctx := context.Background()
	driver, err := server.Open(ctx, *runDir, file)
	if err != nil {
		return err
	}
	outcome, err := driver.Run(ctx, pool, server.Options{})
	if err == nil {
		_, err = driver.WriteOutputs(ctx, outcome)
	}
	fmt.Println(outcome.Calls)
	return errors.Join(err, driver.Close())
}

// storeCost is the wall time to append and commit a call, in microseconds.
func storeCost(dir string, dimensions int) (float64, error) {
	writer, err := store.Open(context.Background(), dir)
	if err != nil {
		return 0, err
	}
	if err := writer.Create(store.Shape{Dimensions: dimensions}, nil, store.Snapshot{State: []byte{0}}); err != nil {
		return 0, errors.Join(err, writer.Close())
	}
	e := store.Evaluation{Point: make([]float64, dimensions)}
	start := time.Now()
	for e.Number = range *calls {
		e.LogLike = rand.Float64()
		writer.Append(e)
	}
	err = writer.Close()
	return 1e6 * time.Since(start).Seconds() / float64(*calls), err
}
