// Package metrics tells Prometheus how runs and pools stand. docs/monitoring.md
// describes each metric.
package metrics

import (
	"log/slog"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/nestling/nestling/server/pool"
	"github.com/nestling/nestling/server/service"
)

// Users choose the names of pools and runs, so the number of labels is capped.
const (
	maxPools = 100
	maxRuns  = 500
	// linger is how long an ended run keeps its series, and an unused pool its
	// label when another needs one.
	linger = time.Hour

	privatePools = "private"
	otherPools   = "other"
)

// Source describes every run, oldest first, and every pool.
type Source func() ([]service.RunView, []service.PoolView)

// Metrics is a Prometheus collector for one service or one local run.
type Metrics struct {
	path string
	log  *slog.Logger

	mu       sync.Mutex
	source   Source
	counters persistedCounters
	dirty    bool                     // The counters differ from their file.
	meters   map[[2]string]poolTotals // By owner and name, as last read.
}

// Open keeps the counts of calls in a file in dir, and goes on from those there.
func Open(dir string, log *slog.Logger) *Metrics {
	m := &Metrics{log: log}
	m.load(dir)
	return m
}

// Handler serves the metrics of source, with those of the Go process.
func (m *Metrics) Handler(source Source) http.Handler {
	m.mu.Lock()
	m.source = source
	m.mu.Unlock()
	registry := prometheus.NewRegistry()
	registry.MustRegister(m, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return promhttp.HandlerFor(registry, promhttp.HandlerOpts{MaxRequestsInFlight: 8})
}

// Observe gives the observer for a run's session.
func (m *Metrics) Observe(run service.RunView) pool.Observer {
	m.mu.Lock()
	defer m.mu.Unlock()
	return &m.countersOf(run.Pool).observer
}

// Settle counts the calls made so far, so that they outlast their runs.
func (m *Metrics) Settle() {
	m.mu.Lock()
	defer m.mu.Unlock()
	runs, _ := m.source()
	m.persist(runs)
}

// countersOf gives the counters of a pool's name, and marks it as in use.
func (m *Metrics) countersOf(name string) *poolCounters {
	if strings.HasPrefix(name, service.PrivatePrefix) {
		name = privatePools // Each has a name of its own, and serves one run.
	}
	name = strings.ToValidUTF8(name, "\uFFFD")
	pools := m.counters.Pools
	if pools[name] == nil && len(pools) >= maxPools && !m.closeUnusedAccount() {
		name = otherPools
	}
	if pools[name] == nil {
		pools[name] = &poolCounters{label: name}
	}
	pools[name].usedAt = time.Now()
	return pools[name]
}

func (m *Metrics) closeUnusedAccount() bool {
	var oldest *poolCounters
	for _, a := range m.counters.Pools {
		if oldest == nil || a.usedAt.Before(oldest.usedAt) {
			oldest = a
		}
	}
	if time.Since(oldest.usedAt) < linger {
		return false
	}
	delete(m.counters.Pools, oldest.label)
	return true
}
