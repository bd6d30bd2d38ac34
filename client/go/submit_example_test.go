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
	"github.com/nestling/nestling/internal/auth"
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
	data, err := os.MkdirTemp("", "nestling-example")
	exitOn(err)
	quiet := slog.New(slog.DiscardHandler)
	keys, err := security.OpenKeyring(auth.Ledger(data), quiet)
	exitOn(err)
	listener, err := security.Listen("127.0.0.1:0", keys)
	exitOn(err)
	runs, err := service.Open(service.Config{Data: data, Keys: keys, Log: quiet})
	exitOn(err)
	runs.Register(listener)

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
		keys.Close()
		exitOn(os.RemoveAll(data))
	}
}
