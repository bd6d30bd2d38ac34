package service

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/nestling/nestling/internal/auth"
	"github.com/nestling/nestling/internal/owned"
	"github.com/nestling/nestling/report"
	"github.com/nestling/nestling/sampler"
	"github.com/nestling/nestling/server"
	"github.com/nestling/nestling/server/pool"
	"github.com/nestling/nestling/server/store"
)

// State is where a run is in its life. Its values are the API's names.
type State string

// The states of a run, which inference.proto describes.
const (
	Running   State = "STATE_RUNNING"
	Finished  State = "STATE_FINISHED"
	Cancelled State = "STATE_CANCELLED"
	Failed    State = "STATE_FAILED"
	Refused   State = "STATE_REFUSED"
	Held      State = "STATE_HELD"
)

// Word is the state as people write it, such as "running".
func (s State) Word() string { return strings.ToLower(strings.TrimPrefix(string(s), "STATE_")) }

// RunView is a run at one moment. Name, Pool, Error, Notices and Progress.Waiting hold
// the text of users and workers.
type RunView struct {
	ID, Owner string
	Name      string // May be empty.
	Pool      string
	// Shared is set once the run has taken up a shared pool.
	Shared         bool
	State          State
	Created, Ended time.Time // Ended is zero while it runs.
	Error          string
	Notices        []string
	// Progress is live while the run is running. After that it has the last calls,
	// evidence and ESS. Its calls cover every execution, so they outlast a restart.
	Progress server.Progress
	// Memory is the bytes of the budget that a running run has.
	Memory int64
	// NeedsSpace is set while a full disk holds it up.
	NeedsSpace bool
	// Headline is the summary, without tables, of a finished or cancelled run.
	Headline *report.Summary
	// Folder holds the run's files. IsOutput says which are for its owner.
	Folder string
	// RunFile is the text that its client sent.
	RunFile string
}

// Status is that of the run's result, or else its state.
func (v RunView) Status() string {
	if v.Headline != nil {
		return v.Headline.Status
	}
	return v.State.Word()
}

// PoolView is a pool at one moment.
type PoolView struct {
	Name  string
	Owner string // Empty for a shared pool.
	pool.Status
}

// Authenticate gives the holder of a bearer token, or auth.ErrToken.
func (s *Service) Authenticate(token string) (auth.Principal, error) {
	return s.config.Keys.Authenticate(token)
}

// Runs lists the runs that p controls, oldest first. It reads no file.
func (s *Service) Runs(p auth.Principal) []RunView {
	var views []RunView
	for _, r := range s.all() {
		if record, _ := r.state(); p.Controls(record.Owner) {
			views = append(views, r.view())
		}
	}
	slices.SortFunc(views, func(a, b RunView) int { return cmp.Or(a.Created.Compare(b.Created), strings.Compare(a.ID, b.ID)) })
	return views
}

// Run describes one run. Its error is the status NotFound, whether the run is
// absent or another's, or FailedPrecondition if several have the name.
func (s *Service) Run(p auth.Principal, idOrName string) (RunView, error) {
	r, err := s.findFor(p, idOrName)
	if err != nil {
		return RunView{}, err
	}
	return r.view(), nil
}

// Inspect reads a run's best answer so far from its store, and lends it to use, which
// may summarize or export it, or plot it if that is said. Reading is expensive, so only a
// few go on at once and the others wait. The context of use ends if a run needs the
// memory. The errors are gRPC statuses.
func (s *Service) Inspect(ctx context.Context, p auth.Principal, id string, plotted bool, use func(context.Context, report.Run) error) error {
	r, err := s.byID(p, id)
	if err != nil {
		return err
	}
	return s.inspect(ctx, r, plotted, use)
}

func (s *Service) inspect(ctx context.Context, r *run, plotted bool, use func(context.Context, report.Run) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	claim := s.budget.open(true, cancel)
	defer claim.close()
	outcome, err := s.read(ctx, r, claim)
	if err == nil {
		err = claim.borrow(ctx, server.OutcomeMemory(outcome, plotted))
	}
	if err == nil {
		err = use(ctx, outcome)
	}
	switch {
	case err == nil:
		return nil
	case errors.Is(err, store.ErrNoRun):
		return status.Errorf(codes.FailedPrecondition, "the run %s has made no call yet; it needs a worker in its pool", r.id)
	}
	return asStatus(cmp.Or(context.Cause(ctx), err), codes.FailedPrecondition)
}

func (s *Service) read(ctx context.Context, r *run, claim *claim) (report.Run, error) {
	select {
	case s.inspecting <- struct{}{}:
		defer func() { <-s.inspecting }()
	case <-ctx.Done():
		return report.Run{}, ctx.Err()
	}
	size, err := store.Measure(ctx, r.dir)
	if err == nil {
		err = claim.borrow(ctx, server.StoredMemory(size))
	}
	if err != nil {
		return report.Run{}, err
	}
	return server.Inspect(ctx, r.dir)
}

// Pools lists the shared pools and those that p controls, by owner and name.
func (s *Service) Pools(p auth.Principal) []PoolView {
	if !p.HasRuns() {
		return nil
	}
	s.pools.mu.Lock()
	all := maps.Clone(s.pools.byKey)
	s.pools.mu.Unlock()
	var views []PoolView
	for key, workers := range all {
		if key.owner != "" && !p.Controls(key.owner) {
			continue
		}
		view := PoolView{key.name, key.owner, workers.Status()}
		for i := range view.Workers {
			if w := &view.Workers[i]; w.Trouble != "" && key.owner == "" && p.Role != auth.Admin {
				w.Trouble = "a recent call came to nothing" // The words may be about another's run.
			}
		}
		views = append(views, view)
	}
	slices.SortFunc(views, func(a, b PoolView) int {
		return cmp.Or(strings.Compare(a.Owner, b.Owner), strings.Compare(a.Name, b.Name))
	})
	return views
}

// IsOutput reports whether a path within a run's folder, with forward slashes, is
// one of its results, and not the store or the service's own record.
func IsOutput(path string) bool {
	return path != recordFile && !strings.HasPrefix(path, "run.") && !strings.HasPrefix(path, owned.KeptFolder+"/") && !strings.Contains("/"+path, "/.")
}

func (s *Service) all() []*run {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Collect(maps.Values(s.runs))
}

func (r *run) view() RunView {
	r.mu.Lock()
	defer r.mu.Unlock()
	c := &r.record
	v := RunView{
		ID: r.id, Name: c.Name, Owner: c.Owner, Pool: c.Pool, Shared: c.Bound && c.PoolOwner == "", State: c.State, Created: c.Created,
		Error: c.Error, Notices: slices.Clip(r.notices), Headline: c.Headline, Folder: r.dir, RunFile: c.RunFile,
	}
	if r.execution != nil {
		v.Progress, v.Memory = r.execution.progress(), r.execution.claim.size()
		v.NeedsSpace = r.reserve.Short() || r.execution.driver.WaitsForSpace() || r.execution.writing.Waiting()
		if v.NeedsSpace {
			v.Progress.Waiting = "waiting for disk space: the service's disk or quota is full, and nestling delete makes room"
		} else if !c.Bound {
			v.Progress.Waiting = pool.NoWorkerYet
		}
		return v
	}
	if c.State != Running {
		v.Ended = c.Ended
	}
	p := &v.Progress
	p.ExcludedCalls = c.ExcludedCalls
	p.Calls, p.FailedCalls, p.Evidence.LogEvidence = c.Calls, c.FailedCalls, math.Inf(-1)
	if h := c.Headline; h != nil {
		p.Calls, p.FailedCalls, p.ESS = h.Calls, h.FailedCalls, float64(h.ESS)
		if !math.IsNaN(float64(h.LogEvidence)) {
			p.Evidence = sampler.Estimate{LogEvidence: float64(h.LogEvidence), Error: float64(h.LogEvidenceError)}
		}
	}
	return v
}
