package web

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/text/collate"
	"golang.org/x/text/language"

	"github.com/nestling/nestling/internal/auth"
	"github.com/nestling/nestling/report"
	"github.com/nestling/nestling/report/summary"
	"github.com/nestling/nestling/server/service"
)

const (
	runsShown    = 50  // On one page.
	workersShown = 200 // Of one pool.
)

// Site is the page of a service, with the API behind it.
type Site struct {
	runs     *service.Service
	traces   traces
	previews previews
}

// AddSite serves the page. It is live only while the site's Run runs.
func (s *Server) AddSite(runs *service.Service) *Site {
	site := &Site{runs: runs}
	s.hasPage = true
	for pattern, handler := range site.routes() {
		s.handle(pattern, auth.Principal.HasRuns, handler)
	}
	return site
}

type handler = func(http.ResponseWriter, *http.Request, auth.Principal)

func (s *Site) routes() map[string]handler {
	return map[string]handler{
		"GET /{$}":                           func(w http.ResponseWriter, _ *http.Request, _ auth.Principal) { writePage(w, http.StatusOK) },
		"GET /api/runs":                      s.listRuns,
		"GET /api/workers":                   s.listWorkers,
		"GET /api/runs/{id}":                 s.withRun(s.describeRun),
		"GET /api/runs/{id}/settings":        s.withRun(sendSettings),
		"GET /api/runs/{id}/corner.png":      s.withRun(s.sendPlot(report.CornerFile)),
		"GET /api/runs/{id}/vectors.png":     s.withRun(s.sendPlot(report.VectorsFile)),
		"GET /api/runs/{id}/files/{path...}": s.withRun(sendFile),
	}
}

// Run follows the runs and draws their previews, until ctx ends.
func (s *Site) Run(ctx context.Context) {
	var tasks sync.WaitGroup
	tasks.Go(func() {
		for pause(ctx, time.Second) {
			s.traces.extend(s.runs.Runs(auth.Operator))
		}
	})
	s.previews.draw(ctx, s.runs)
	tasks.Wait()
}

// pause reports false if ctx ends first.
func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}

func writeJSON(w http.ResponseWriter, fields any) {
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(fields) // The fields always encode, so the viewer has gone.
}

type runRow struct {
	ID      string    `json:"id"`
	Name    string    `json:"name"`
	Owner   string    `json:"owner"`
	Pool    string    `json:"pool"`
	Created time.Time `json:"created"`
	Running bool      `json:"running"`
	Status  string    `json:"status"`
	Stage   string    `json:"stage"`
	Waiting string    `json:"waiting"`
	Error   string    `json:"error"`
	point
	ESS         summary.Number `json:"ess"`
	FailedCalls int            `json:"failed_calls"`
	CallsLeft   int            `json:"calls_left"`
	SecondsLeft float64        `json:"seconds_left"`
	Slots       int            `json:"slots"`
	BusySlots   int            `json:"busy_slots"`
}

func rowOf(run service.RunView) runRow {
	p := run.Progress
	return runRow{
		ID: run.ID, Name: run.Name, Owner: run.Owner, Pool: run.Pool, Created: run.Created, Running: run.State == service.Running,
		Status: run.Status(), Stage: string(p.Stage), Waiting: p.Waiting, Error: run.Error, point: pointOf(p), ESS: summary.Number(p.ESS),
		FailedCalls: p.FailedCalls, CallsLeft: p.CallsLeft, SecondsLeft: p.TimeLeft.Seconds(), Slots: p.Slots, BusySlots: p.BusySlots,
	}
}

// listRuns gives those whose name or id contains the query's name, in any letter case.
// Unless it sorts by name, it puts those that are running first, and then the newest.
func (s *Site) listRuns(w http.ResponseWriter, r *http.Request, viewer auth.Principal) {
	offset, err := strconv.Atoi(cmp.Or(r.URL.Query().Get("offset"), "0"))
	if err != nil || offset < 0 {
		http.Error(w, "The offset has to be a whole number, 0 or more.", http.StatusBadRequest)
		return
	}
	direction, known := map[string]int{"": 0, "name": 1, "-name": -1}[r.URL.Query().Get("sort")]
	if !known {
		http.Error(w, "The sort has to be name or -name, or be left out.", http.StatusBadRequest)
		return
	}
	var running, ended []service.RunView
	runs := s.runs.Runs(viewer)
	for _, run := range slices.Backward(runs) {
		if run.State == service.Running {
			running = append(running, run)
		} else {
			ended = append(ended, run)
		}
	}
	all, rows := slices.Concat(running, ended), []runRow{}
	wanted := strings.ToLower(strings.TrimSpace(r.URL.Query().Get("name")))
	all = slices.DeleteFunc(all, func(run service.RunView) bool {
		return !strings.Contains(strings.ToLower(run.Name), wanted) && !strings.Contains(run.ID, wanted)
	})
	if direction != 0 {
		names := collate.New(language.Und, collate.Numeric) // So fit-2 comes before fit-10.
		slices.SortStableFunc(all, func(a, b service.RunView) int {
			return direction * names.CompareString(cmp.Or(a.Name, a.ID), cmp.Or(b.Name, b.ID))
		})
	}
	for i := offset; i < len(all) && len(rows) < runsShown; i++ {
		rows = append(rows, rowOf(all[i]))
	}
	writeJSON(w, map[string]any{
		"runs": rows, "total": len(running) + len(ended), "matching": len(all), "running": len(running),
		"offset": offset, "page_size": runsShown, "pools": s.poolRows(viewer, runs, 0),
	})
}

type poolRow struct {
	Name      string      `json:"name"`
	Owner     string      `json:"owner"`
	Workers   int         `json:"workers"`
	Slots     int         `json:"slots"`
	BusySlots int         `json:"busy_slots"`
	Runs      int         `json:"runs"`
	Queued    int         `json:"queued"`
	Waiting   int         `json:"waiting"` // Runs that it has no worker for.
	Members   []workerRow `json:"members"`
}

type workerRow struct {
	Name        string    `json:"name"`
	Identity    string    `json:"identity"`
	Joined      time.Time `json:"joined"`
	Slots       int       `json:"slots"`
	BusySlots   int       `json:"busy_slots"`
	BusyShare   float64   `json:"busy_share"`
	Calls       int       `json:"calls"`
	FailedCalls int       `json:"failed_calls"`
	Trouble     string    `json:"trouble"`
}

func (s *Site) listWorkers(w http.ResponseWriter, _ *http.Request, viewer auth.Principal) {
	writeJSON(w, map[string]any{"pools": s.poolRows(viewer, s.runs.Runs(viewer), workersShown)})
}

// poolRows puts workers in trouble first, so that a large pool does not hide them.
func (s *Site) poolRows(viewer auth.Principal, runs []service.RunView, mostWorkers int) []poolRow {
	rows := []poolRow{}
	for _, p := range s.runs.Pools(viewer) {
		row := poolRow{p.Name, p.Owner, len(p.Workers), p.Slots, p.BusySlots, p.Runs, p.Queued, 0, []workerRow{}}
		for _, troubled := range []bool{true, false} {
			for _, w := range p.Workers {
				if (w.Trouble != "") == troubled && len(row.Members) < mostWorkers {
					share := min(1, w.BusyTime.Seconds()/max(float64(w.Slots)*time.Since(w.Joined).Seconds(), 1e-3))
					row.Members = append(row.Members, workerRow{w.Name, w.Identity, w.Joined, w.Slots, w.BusySlots, share, w.Calls, w.FailedCalls, w.Trouble})
				}
			}
		}
		rows = append(rows, row)
	}
	return withWaitingRuns(rows, runs)
}

// withWaitingRuns counts the runs that have no worker, and adds the pools that only they name.
func withWaitingRuns(pools []poolRow, runs []service.RunView) []poolRow {
	for _, run := range runs {
		if run.State != service.Running || run.Progress.Slots > 0 || run.Progress.Waiting == "" || run.NeedsSpace {
			continue
		}
		i := slices.IndexFunc(pools, func(p poolRow) bool { return p.Name == run.Pool && p.Owner == run.Owner && !run.Shared })
		if i < 0 {
			i = slices.IndexFunc(pools, func(p poolRow) bool { return p.Name == run.Pool && p.Owner == "" })
		}
		if i < 0 {
			i, pools = len(pools), append(pools, poolRow{Name: run.Pool, Owner: run.Owner, Members: []workerRow{}})
		}
		if pools[i].Workers == 0 {
			pools[i].Waiting++
		}
	}
	return pools
}
