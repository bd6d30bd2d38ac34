package web

import (
	"math"
	"slices"
	"sync"
	"time"

	"github.com/nestling/nestling/report/summary"
	"github.com/nestling/nestling/server"
	"github.com/nestling/nestling/server/service"
)

const (
	tracePoints = 300
	// traceLife is how long a trace outlasts its run.
	traceLife = 24 * time.Hour
)

// point is a running estimate.
type point struct {
	Calls int `json:"calls"`
	summary.Evidence
}

func pointOf(p server.Progress) point {
	return point{p.Calls, summary.Evidence{LogEvidence: summary.Number(p.Evidence.LogEvidence), LogEvidenceError: summary.Number(p.Evidence.Error)}}
}

// traces remember how the evidence of each run has moved since the service started.
type traces struct {
	mu    sync.Mutex
	byRun map[string][]point
}

// extend is given all the runs there are.
func (t *traces) extend(runs []service.RunView) {
	t.mu.Lock()
	defer t.mu.Unlock()
	next := map[string][]point{}
	for _, run := range runs {
		if run.State == service.Running {
			next[keyOf(run)] = withPoint(t.byRun[keyOf(run)], pointOf(run.Progress))
		} else if time.Since(run.Ended) < traceLife && t.byRun[keyOf(run)] != nil {
			next[keyOf(run)] = t.byRun[keyOf(run)]
		}
	}
	t.byRun = next
}

func (t *traces) of(run service.RunView) []point {
	t.mu.Lock()
	defer t.mu.Unlock()
	return withPoint(append([]point{}, t.byRun[keyOf(run)]...), pointOf(run.Progress))
}

// withPoint keeps a trace short by dropping the point that leaves the smallest gap.
func withPoint(trace []point, p point) []point {
	if value := float64(p.LogEvidence); math.IsNaN(value) || math.IsInf(value, 0) {
		return trace
	}
	trace = append(slices.DeleteFunc(trace, func(old point) bool { return old.Calls >= p.Calls }), p)
	if len(trace) <= tracePoints {
		return trace
	}
	gap, densest := func(i int) int { return trace[i+1].Calls - trace[i-1].Calls }, 1
	for i := 2; i < len(trace)-1; i++ {
		if gap(i) < gap(densest) {
			densest = i
		}
	}
	return slices.Delete(trace, densest, densest+1)
}
