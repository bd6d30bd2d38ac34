package main

import (
	"context"
	"fmt"
	"log/slog"
	"path/filepath"
	"sync"

	"github.com/nestling/nestling/internal/auth"
	"github.com/nestling/nestling/runfile"
	"github.com/nestling/nestling/server"
	"github.com/nestling/nestling/server/metrics"
	"github.com/nestling/nestling/server/pool"
	"github.com/nestling/nestling/server/service"
	"github.com/nestling/nestling/server/web"
)

// serviceHTTP is the page and the metrics of a service.
type serviceHTTP struct {
	*web.Server
	metrics *metrics.Metrics
}

// listenHTTP comes before the service is opened, since its runs start at once.
func (f *serveFlags) listenHTTP() (*serviceHTTP, error) {
	listener, err := web.Listen(f.http, f.security, f.config.Keys, f.config.Log)
	if err != nil {
		return nil, fmt.Errorf("--http: %w", err)
	}
	h := &serviceHTTP{listener, metrics.Open(f.config.Data, f.config.Log)}
	f.config.Observe, f.config.BeforeDelete = h.metrics.Observe, h.metrics.Settle
	return h, nil
}

// start serves until ctx ends. If it cannot, it says why on failed.
func (h *serviceHTTP) start(ctx context.Context, runs *service.Service, tasks *sync.WaitGroup, failed chan<- error) {
	h.AddMetrics(h.metrics.Handler(func() ([]service.RunView, []service.PoolView) {
		return runs.Runs(auth.Operator), runs.Pools(auth.Operator)
	}))
	site := h.AddSite(runs)
	tasks.Go(func() { site.Run(ctx) })
	tasks.Go(func() { failed <- h.Run(ctx) })
}

// serveMetrics shows a local run as a service with one run and one pool.
func (f *runFlags) serveMetrics(driver *server.Driver, file *runfile.File, workers *pool.Pool, say func(string)) (_ pool.Observer, stop func(), err error) {
	log := slog.New(slog.NewTextHandler(sayer(say), nil))
	keys, err := f.security.OpenKeyring("", log)
	if err != nil {
		return nil, nil, err
	}
	listener, err := web.Listen(f.metrics, f.security, keys, log)
	if err != nil {
		keys.Close()
		return nil, nil, badInput(fmt.Errorf("--metrics: %w", err))
	}
	run := service.RunView{ID: filepath.Base(f.out), Pool: file.Likelihood.Pool, State: service.Running}
	if run.Pool == "" {
		run.Pool = "local"
	}
	counts := metrics.Open(f.out, log)
	listener.AddMetrics(counts.Handler(func() ([]service.RunView, []service.PoolView) {
		now := run
		now.Progress = driver.Progress()
		return []service.RunView{now}, []service.PoolView{{Name: run.Pool, Status: workers.Status()}}
	}))
	ctx, cancel := context.WithCancel(context.Background())
	go func() {
		if err := listener.Run(ctx); err != nil {
			say("no more metrics: " + err.Error())
		}
	}()
	say("the metrics are at " + listener.URL() + "/metrics")
	return counts.Observe(run), func() {
		cancel()
		keys.Close()
	}, nil
}

// sayer passes a log to the display.
type sayer func(string)

func (say sayer) Write(line []byte) (int, error) {
	say(string(line[:len(line)-1]))
	return len(line), nil
}
