package web

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"slices"
	"strconv"
	"sync"
	"time"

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

func writeJSON(w http.ResponseWriter, viewer auth.Principal, fields map[string]any) {
	fields["viewer"] = viewer.Name
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(fields) // The fields always encode, so the viewer has gone.
}

type runRow struct {
	ID      string    `json:"id"`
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
	row := runRow{
		ID: run.ID, Owner: run.Owner, Pool: run.Pool, Created: run.Created, Running: run.State == service.Running,
		Status: run.State.Word(), Stage: string(p.Stage), Waiting: p.Waiting, Error: run.Error, point: pointOf(p), ESS: summary.Number(p.ESS),
		FailedCalls: p.FailedCalls, CallsLeft: p.CallsLeft, SecondsLeft: p.TimeLeft.Seconds(), Slots: p.Slots, BusySlots: p.BusySlots,
	}
	if run.Headline != nil {
		row.Status = run.Headline.Status
	}
	return row
}

// listRuns puts those that are running first, and then the newest.
func (s *Site) listRuns(w http.ResponseWriter, r *http.Request, viewer auth.Principal) {
	offset, err := strconv.Atoi(cmp.Or(r.URL.Query().Get("offset"), "0"))
	if err != nil || offset < 0 {
		http.Error(w, "The offset has to be a whole number, 0 or more.", http.StatusBadRequest)
		return
	}
	var running, ended []service.RunView
	for _, run := range slices.Backward(s.runs.Runs(viewer)) {
		if run.State == service.Running {
			running = append(running, run)
		} else {
			ended = append(ended, run)
		}
	}
	all, rows := slices.Concat(running, ended), []runRow{}
	for i := offset; i < len(all) && len(rows) < runsShown; i++ {
		rows = append(rows, rowOf(all[i]))
	}
	writeJSON(w, viewer, map[string]any{
		"runs": rows, "total": len(all), "running": len(running), "offset": offset, "page_size": runsShown, "pools": s.poolRows(viewer, 0),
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
	writeJSON(w, viewer, map[string]any{"pools": s.poolRows(viewer, workersShown)})
}

// poolRows puts workers in trouble first, so that a large pool does not hide them.
func (s *Site) poolRows(viewer auth.Principal, mostWorkers int) []poolRow {
	rows := []poolRow{}
	for _, p := range s.runs.Pools(viewer) {
		row := poolRow{p.Name, p.Owner, len(p.Workers), p.Slots, p.BusySlots, p.Runs, p.Queued, []workerRow{}}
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
	return rows
}
