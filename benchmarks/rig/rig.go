// Package rig puts Go likelihoods behind the real pool, over gRPC on loopback,
// for the benchmarks and tests of the driver.
package rig

import (
	"context"
	"crypto/rand"
	"fmt"
	"strings"
	"sync"

	"github.com/nestling/nestling/benchmarks/problems"
	nestling "github.com/nestling/nestling/client/go"
	"github.com/nestling/nestling/runfile"
	"github.com/nestling/nestling/server/pool"
)

// Pool starts copies of a worker, each a server with its own connection, and
// returns a pool of them with the function that ends it all.
func Pool(worker nestling.Worker, copies int) (*pool.Pool, func(), error) {
	worker.Security.Token = rand.Text()
	ctx, cancel := context.WithCancel(context.Background())
	workers := pool.New()
	var serving sync.WaitGroup
	stop := func() {
		workers.Close()
		cancel()
		serving.Wait()
	}
	var addresses []string
	for range copies {
		listener, err := worker.Listen("127.0.0.1:0")
		if err != nil {
			stop()
			return nil, nil, err
		}
		addresses = append(addresses, listener.Addr())
		serving.Go(func() { _ = listener.Serve(ctx) }) // The pool reports a worker that is lost.
	}
	if err := workers.Dial(ctx, addresses, worker.Security); err != nil {
		stop()
		return nil, nil, err
	}
	return workers, stop, nil
}

// RunFile describes a run of a problem, with more lines of YAML after its priors.
func RunFile(problem problems.Problem, settings ...string) (*runfile.File, error) {
	lines := []string{"likelihood: {pool: rig}", "params:"}
	for i := range problem.Min {
		lines = append(lines, fmt.Sprintf("  x%d: {prior: {min: %v, max: %v}}", i, problem.Min[i], problem.Max[i]))
	}
	return runfile.Parse([]byte(strings.Join(append(lines, settings...), "\n")), problem.Name)
}
