package service

import (
	"context"
	"reflect"
	"sync"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/nestling/nestling/internal/auth"
	"github.com/nestling/nestling/runfile"
	"github.com/nestling/nestling/server"
)

// The limits of one owner.
const (
	maxStoredRuns = 10_000
	maxWatches    = 1000
	maxDownloads  = 16
)

const maxFingerprint = 128

// maxInspections is how many stores are read at once, each a copy of a run in memory.
const maxInspections = 2

// quota counts what each owner has open.
type quota struct {
	what string
	most int

	mu   sync.Mutex
	open map[string]int
}

func (q *quota) take(ctx context.Context) (release func(), err error) {
	owner := auth.Caller(ctx).Owner
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.open[owner] >= q.most {
		return nil, status.Errorf(codes.ResourceExhausted, "%s has %d %s open, which is the limit; wait for one to end", owner, q.most, q.what)
	}
	if q.open == nil {
		q.open = map[string]int{}
	}
	q.open[owner]++
	return func() {
		q.mu.Lock()
		defer q.mu.Unlock()
		q.open[owner]--
	}, nil
}

// checkRoom reports whether an owner may start a run, which is new or has stopped.
func (s *Service) checkRoom(owner string, isNew bool) error {
	var stored, running int
	for _, r := range s.all() {
		if record, current := r.state(); record.Owner == owner {
			stored++
			if current != nil {
				running++
			}
		}
	}
	switch {
	case running >= s.config.MaxRuns:
		return status.Errorf(codes.ResourceExhausted, "%s has %d runs running, which is the limit; "+
			"wait for one to end, cancel one, or have the operator raise --max-runs", owner, running)
	case isNew && stored >= maxStoredRuns:
		return status.Errorf(codes.ResourceExhausted, "%s has %d runs, which is the limit; remove some with nestling delete", owner, stored)
	}
	return nil
}

// parse checks a client's run file.
func parse(text string, parallel int) (*runfile.File, error) {
	file, err := runfile.Parse([]byte(text), "run file")
	if err != nil {
		return nil, status.Error(codes.InvalidArgument, err.Error())
	}
	switch {
	case file.Likelihood.Pool == "" || !reflect.DeepEqual(file.Likelihood, OnPool(file.Likelihood, file.Likelihood.Pool)):
		return nil, status.Error(codes.InvalidArgument, "the service runs no command, opens no path and dials no address for a client; "+
			"name a pool as the likelihood, and join workers to it with nestling worker")
	case file.GP.Reuse != "" || file.StartFrom != "":
		return nil, status.Error(codes.InvalidArgument, "the service opens no path for a client; "+
			"remove gp.reuse and start_from, or run with --listen in place of --server")
	case parallel > server.MaxParallel:
		return nil, status.Errorf(codes.InvalidArgument, "parallel is %d, and can be at most %d", parallel, server.MaxParallel)
	}
	if err := server.CheckSettings(file); err != nil {
		return nil, status.Error(codes.InvalidArgument, err.Error())
	}
	return file, nil
}

// OnPool moves a likelihood to a pool, and keeps only the settings that a service
// takes. So a key that run files gain later is refused until it is listed here.
func OnPool(l runfile.Likelihood, name string) runfile.Likelihood {
	return runfile.Likelihood{Source: runfile.Source{
		Pool: name, Timeout: l.Timeout, StartupTimeout: l.StartupTimeout, Cost: l.Cost, OnFailure: l.OnFailure,
	}}
}
