package nestling_test

import (
	"context"
	"fmt"
	"log"
	"log/slog"
	"math"
	"os"
	"sync"

	nestling "github.com/nestling/nestling/client/go"
	pb "github.com/nestling/nestling/proto/nestling/v1"
	"github.com/nestling/nestling/server/pool"
	"github.com/nestling/nestling/server/service"
)

func ExampleClient() {
	address, security, stop := startService() // Stands in for nestling serve and a worker.
	defer stop()

	ctx := context.Background()
	client, err := nestling.Connect(address, security)
	exitOn(err)
	defer client.Close()
	id, err := client.Submit(ctx, `
params: {x: {prior: {min: -5, max: 5}}}
likelihood: {pool: normal}
seed: 1`)
	exitOn(err)
	run, err := client.Watch(ctx, id, nil)
	exitOn(err)
	fmt.Printf("%s: ln Z = %.1f\n", run.Result.Status, run.Result.LogEvidence)
	// Output: converged: ln Z = -2.3
}

func exitOn(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

// startService serves the pool "normal", whose likelihood is the standard normal.
func startService() (address string, security nestling.Security, stop func()) {
	security.Token = "the-token-of-this-example"
	listener, err := security.ListenService("127.0.0.1:0")
	exitOn(err)
	data, err := os.MkdirTemp("", "nestling-example")
	exitOn(err)
	pools := &service.Pools{}
	runs, err := service.Open(data, pools, slog.New(slog.DiscardHandler))
	exitOn(err)
	pb.RegisterInferenceServer(listener, runs)
	pb.RegisterWorkersServer(listener, pool.NewWorkersServer(pools.Find))

	worker := nestling.Worker{Security: security, Log: func(string) {}, LogLike: func(x, _ []float64) (float64, error) {
		return -(x[0]*x[0] + math.Log(2*math.Pi)) / 2, nil
	}}
	ctx, cancel := context.WithCancel(context.Background())
	var tasks sync.WaitGroup
	tasks.Go(func() { exitOn(listener.Run(ctx)) })
	tasks.Go(func() { exitOn(worker.Join(ctx, listener.Addr(), "normal")) })
	return listener.Addr(), security, func() {
		exitOn(runs.Close())
		cancel()
		tasks.Wait()
		pools.Close()
		exitOn(os.RemoveAll(data))
	}
}
