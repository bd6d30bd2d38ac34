package metrics

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/nestling/nestling/internal/atomicfile"
	"github.com/nestling/nestling/server"
	"github.com/nestling/nestling/server/service"
)

const countersFile = "metrics.json"

// persistedCounters make the count of calls agree with the runs' own, whatever happens.
//
// A counter that restarts from zero loses the calls since the last scrape. One that
// restarts from the stores may dip, since they lag by up to a second, and Prometheus
// would take that for a reset and count every call again. So what each run has added
// is written down before it is shown, and a run adds only what goes beyond that.
type persistedCounters struct {
	Pools map[string]*poolCounters `json:"pools"` // By label.
	Runs  map[string]*entry        `json:"runs"`  // By keyOf.
}

type calls struct {
	OK       int `json:"ok"`
	Excluded int `json:"excluded,omitempty"`
	Failed   int `json:"failed,omitempty"`
}

func (c *calls) add(more calls) {
	c.OK += more.OK
	c.Excluded += more.Excluded
	c.Failed += more.Failed
}

// lacking is what brings c up to a run's count. It is never negative, though a run
// has fewer failures once they have been retried.
func (c calls) lacking(p server.Progress) (more calls) {
	total := max(0, p.Calls-c.OK-c.Excluded-c.Failed)
	more.Failed = min(total, max(0, p.FailedCalls-c.Failed))
	more.Excluded = min(total-more.Failed, max(0, p.ExcludedCalls-c.Excluded))
	more.OK = total - more.Failed - more.Excluded
	return more
}

// poolCounters holds the counters of one pool label. Only the calls outlast the process.
type poolCounters struct {
	calls
	label    string
	usedAt   time.Time
	observer observer
	totals   poolTotals
}

// entry is what one run has added to the accounts.
type entry struct {
	calls
	// The run has had this count since movedAt, which is zero unless it is running.
	count   int
	movedAt time.Time
}

// keyOf tells a run from a deleted one that had its id.
func keyOf(run service.RunView) string { return fmt.Sprintf("%s %d", run.ID, run.Created.UnixNano()) }

// load starts afresh from a damaged file: the runs then add all their calls again.
func (m *Metrics) load(dir string) {
	m.path = filepath.Join(dir, countersFile)
	var stored struct{ Pools, Runs map[string]calls }
	data, err := os.ReadFile(m.path)
	if err == nil {
		err = json.Unmarshal(data, &stored)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		m.log.Warn("the count of calls starts again from those of the runs", "file", m.path, "error", err)
		stored.Pools, stored.Runs = nil, nil
	}
	m.counters = persistedCounters{Pools: map[string]*poolCounters{}, Runs: map[string]*entry{}}
	for label, count := range stored.Pools {
		m.counters.Pools[label] = &poolCounters{calls: count, label: label}
	}
	for key, count := range stored.Runs {
		m.counters.Runs[key] = &entry{calls: count}
	}
}

// persist brings the counters up to date with all the runs there are, and saves them.
func (m *Metrics) persist(runs []service.RunView) {
	entries := make(map[string]*entry, len(runs))
	for _, run := range runs {
		key, running := keyOf(run), run.State == service.Running
		e := m.counters.Runs[key]
		if e == nil {
			e = &entry{}
		}
		entries[key] = e
		if !running {
			e.movedAt = time.Time{}
		} else if e.movedAt.IsZero() || e.count != run.Progress.Calls {
			e.count, e.movedAt = run.Progress.Calls, time.Now()
		}
		if more := e.lacking(run.Progress); more != (calls{}) && (run.Progress.Counted || !running) {
			e.add(more)
			m.countersOf(run.Pool).add(more)
			m.dirty = true
		}
	}
	m.counters.Runs = entries
	if !m.dirty {
		return
	}
	data, err := json.Marshal(m.counters)
	if err == nil {
		err = atomicfile.WriteString(m.path, string(data))
	}
	m.dirty = err != nil
	if m.dirty {
		m.log.Warn("cannot save the count of calls", "error", err)
	}
}
