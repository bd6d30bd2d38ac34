package service

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"strings"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/nestling/nestling/internal/report"
	"github.com/nestling/nestling/server"
	"github.com/nestling/nestling/server/pool"
)

// mostCrashes in a row, with no progress between, mark a run as their likely cause.
const mostCrashes = 3

var (
	errCancelled = errors.New("cancelled by a client")
	errStopping  = status.Error(codes.Unavailable, "the service is stopping")
)

// sitting is a run between a start and a stop.
type sitting struct {
	driver *server.Driver
	cancel context.CancelCauseFunc
	ended  chan struct{}
}

// restart goes on with a run that was running when the service last ended.
func (s *Service) restart(r *run) error {
	if r.record.Active {
		// Counted first, since reading the store may be what brings the service down.
		r.record.Crashes++
		if r.record.Crashes > mostCrashes {
			return r.hold()
		}
		if err := r.write(r.record); err != nil {
			return err
		}
	}
	next := r.record
	driver, err := s.prepare(r, &next)
	if err != nil {
		next.Active = false // The next start tries again, and this was no crash.
		return cmp.Or(r.write(next), err)
	}
	if next.Active && driver.StoredAnswers() > next.Answers {
		next.Crashes = 1
	} else if !next.Active {
		next.Crashes = 0
	}
	if next.Crashes >= mostCrashes {
		return errors.Join(r.hold(), driver.Close())
	}
	return s.launch(r, next, driver)
}

func (r *run) hold() error {
	r.record.State, r.record.Active = Held, false
	r.record.Error = fmt.Sprintf("the run is held, since the service crashed %d times in a row while it was active and made no progress; "+
		"its calls are stored, and resuming it tries again", mostCrashes)
	r.log.Error("held", "error", r.record.Error)
	return r.write(r.record)
}

// start runs r under a client's settings. If it fails, r is as it was.
func (s *Service) start(r *run, next record) error {
	if len(next.Fingerprint) > maxFingerprint {
		return status.Errorf(codes.InvalidArgument, "a fingerprint has at most %d bytes; send a digest of the code", maxFingerprint)
	}
	next.Bound, next.Active, next.Crashes = false, false, 0
	driver, err := s.prepare(r, &next)
	if err != nil {
		return err
	}
	return s.launch(r, next, driver)
}

func (s *Service) prepare(r *run, next *record) (driver *server.Driver, err error) {
	defer contain(&err)
	if s.open.Err() != nil {
		return nil, errStopping
	}
	file, err := parse(next.RunFile, next.Parallel)
	if err != nil {
		return nil, err
	}
	next.Pool = file.Likelihood.Pool
	if driver, err = server.Open(s.ctx, r.dir, file); errors.Is(err, server.ErrRefused) {
		return nil, status.Error(codes.FailedPrecondition, err.Error())
	} else if err != nil {
		return nil, status.Error(codes.Internal, err.Error())
	}
	return driver, nil
}

func (s *Service) launch(r *run, next record, driver *server.Driver) error {
	next.State, next.Error, next.Headline, next.Answers = Running, "", nil, driver.StoredAnswers()
	if err := r.write(next); err != nil {
		return status.Error(codes.Internal, errors.Join(err, driver.Close()).Error())
	}
	ctx, cancel := context.WithCancelCause(s.ctx)
	current := &sitting{driver: driver, cancel: cancel, ended: make(chan struct{})}
	r.mu.Lock()
	r.record, r.sitting, r.notices, r.partial = next, current, nil, ""
	r.mu.Unlock()
	r.log.Info("running", "owner", next.Owner, "pool", next.Pool, "seed", driver.Seed())
	s.running.Go(func() {
		defer close(current.ended)
		defer cancel(nil)
		summary, err := s.drive(ctx, r, current)
		closing := driver.Close()
		r.finish(summary, cmp.Or(err, closing))
	})
	return nil
}

// drive returns errStopping if the service's own stop cut the run short.
func (s *Service) drive(ctx context.Context, r *run, current *sitting) (summary report.Summary, err error) {
	defer contain(&err)
	workers, release, err := s.bind(ctx, r)
	if err != nil {
		return summary, err
	}
	defer release()
	settings, _ := r.state()
	options := server.Options{
		Parallel: settings.Parallel, RetryFailed: settings.RetryFailed, Notice: r.notice, Drain: s.open.Done(), Memory: s.config.RunMemory,
		Fingerprint: settings.Fingerprint,
	}
	if s.config.Observe != nil && settings.Bound {
		options.Observer = s.config.Observe(r.view())
	}
	outcome, err := current.driver.Run(ctx, workers, options)
	if s.open.Err() != nil && !errors.Is(context.Cause(ctx), errCancelled) && (err != nil || outcome.Status == server.Cancelled) {
		return summary, errStopping
	} else if err != nil {
		return summary, err
	}
	return current.driver.WriteOutputs(ctx, outcome)
}

// bind waits for the run's pool to have a worker. The choice is kept, so that
// after a restart it does not fall to whichever worker is back first.
func (s *Service) bind(ctx context.Context, r *run) (*pool.Pool, func(), error) {
	next, _ := r.state()
	returning := next.Bound
	if !returning {
		waiting, stop := context.WithCancel(ctx)
		defer stop()
		defer context.AfterFunc(s.open, stop)()
		key, found := s.pools.choose(waiting, next.Owner, next.Pool)
		if !found {
			empty := pool.New() // The driver still gives a stopped run's summary.
			return empty, empty.Close, nil
		}
		next.Bound, next.PoolOwner = true, key.owner
	}
	next.Active = true
	if err := r.write(next); err != nil {
		return nil, nil, err
	}
	r.mu.Lock()
	r.record = next
	r.mu.Unlock()
	workers, release, err := s.pools.use(poolKey{next.PoolOwner, next.Pool})
	if err == nil && returning {
		workers.ExpectReturns()
	}
	return workers, release, err
}

// contain turns a panic into an error, so that it fails one run alone.
func contain(err *error) {
	if cause := recover(); cause != nil {
		*err = status.Errorf(codes.Internal, "a fault in nestling stopped the run, whose calls are stored: %v\n%s", cause, debug.Stack())
	}
}

// finish records how a sitting ended. One that the service's own stop cut short
// stays running on disk, so that it goes on after a restart.
func (r *run) finish(summary report.Summary, err error) {
	next, current := r.state()
	next.Active, next.Crashes = false, 0
	var partial strings.Builder
	switch {
	case errors.Is(err, errStopping):
		err = nil
	case errors.Is(err, server.ErrMemory):
		next.State = Held
		err = fmt.Errorf("%w; have the operator raise --run-memory and resume it, or start a smaller run", err)
	case errors.Is(err, server.ErrRefused):
		next.State = Refused
	case err != nil:
		next.State = Failed
	case summary.Status == server.Cancelled:
		next.State = Cancelled
		_ = summary.WriteJSON(&partial) // A Builder takes anything, and a Summary always encodes.
	default:
		next.State = Finished
	}
	if next.State != Running {
		next.RetryFailed, next.Ended = false, time.Now().UTC()
	}
	progress := current.driver.Progress()
	next.ExcludedCalls = progress.ExcludedCalls
	if next.Calls, next.FailedCalls = progress.Calls, progress.FailedCalls; err != nil {
		next.Error = status.Convert(err).Message()
	} else if next.State != Running {
		next.Headline = &report.Summary{
			Status: summary.Status, Method: summary.Method, Seed: summary.Seed, Evidence: summary.Evidence, ESS: summary.ESS,
			Calls: summary.Calls, FailedCalls: summary.FailedCalls,
		}
	}
	r.log.Info("stopped", "state", next.State.Word(), "status", summary.Status, "calls", next.Calls, "error", next.Error)
	if err := r.write(next); err != nil {
		r.log.Error("cannot record the end of the run", "error", err)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.record, r.sitting, r.partial = next, nil, partial.String()
}
