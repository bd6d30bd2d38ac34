// Command service measures nestling serve on Linux, with workers that dial in over
// gRPC: "crowd" for many workers on one run, "fairness" for many runs on one pool,
// and "leaks" for what many short runs leave behind. With no argument it does all.
package main

import (
	"context"
	"crypto/rand"
	"flag"
	"fmt"
	"log"
	"math"
	mathrand "math/rand/v2"
	"os"
	"os/signal"
	"syscall"
	"time"

	nestling "github.com/nestling/nestling/client/go"
)

var (
	workers    = flag.Int("workers", 1000, "the workers, each with a connection of its own")
	median     = flag.Duration("median", 500*time.Millisecond, "the median time of a call")
	sigma      = flag.Float64("sigma", 0.5, "the scatter of the log of that time")
	name       = flag.String("problem", "gauss-8", "the problem")
	livePoints = flag.Int("live-points", 10, "the live points for each worker of a run")
	runs       = flag.Int("runs", 20, "the runs at once, for fairness")
	span       = flag.Duration("time", 30*time.Second, "how long to measure fairness")
	interval   = flag.Duration("interval", 0, "for crowd, also print a line this often within a stage")
	shortRuns  = flag.Int("short-runs", 200, "the runs, for leaks")
)

var security = nestling.Security{Token: rand.Text()}

func main() {
	flag.Parse()
	if err := measure(flag.Args()); err != nil {
		log.Fatal(err)
	}
}

func measure(names []string) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	if len(names) == 0 {
		names = []string{"leaks", "fairness", "crowd"}
	}
	for _, name := range names {
		benchmark := map[string]func(context.Context, string) error{"crowd": crowd, "fairness": fairness, "leaks": leaks}[name]
		if benchmark == nil {
			return fmt.Errorf("there is no benchmark %q; choose crowd, fairness or leaks", name)
		}
		dir, err := os.MkdirTemp("", "nestling-service")
		if err != nil {
			return err
		}
		err = benchmark(ctx, dir)
		os.RemoveAll(dir)
		if err != nil {
			return err
		}
	}
	return nil
}

func callTime(scale float64) time.Duration {
	return time.Duration(scale * float64(*median) * math.Exp(*sigma*mathrand.NormFloat64()))
}
