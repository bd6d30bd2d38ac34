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

	"github.com/nestling/nestling/report"
	"github.com/nestling/nestling/server"
	"github.com/nestling/nestling/server/disk"
	"github.com/nestling/nestling/server/pool"
	"github.com/nestling/nestling/server/store"
)

var (
	errCancelled = errors.New("cancelled by a client")
	errStopping  = status.Error(codes.Unavailable, "the service is stopping")
)

// execution is a run between a start and a stop.
type execution struct {
	driver      *server.Driver
	storedCalls int
	claim       *claim
	writing     disk.Patience // Of the output files.

	ctx    context.Context
	cancel context.CancelCauseFunc
	// After repeated crashes a run begins once the one before has had its trial.
	after        *execution
	trial        time.Duration
	begun, ended chan struct{}
}

// start runs r under a client's settings. If it fails, r is as it was.
func (s *Service) start(r *run, next record) error {
	if len(next.Fingerprint) > maxFingerprint {
		return status.Errorf(codes.InvalidArgument, "a fingerprint has at most %d bytes; send a digest of the code", maxFingerprint)
	}
	next.Bound, next.Active, next.Crashes = false, false, 0
	current, err := s.prepare(r, &next, s.reserve.Draw)
	if err != nil {
		return asStatus(err, codes.Internal)
	}
	next = current.begin(next)
	if err := r.write(next, s.reserve.Draw); err != nil {
		return asStatus(errors.Join(err, current.abandon()), codes.Internal)
	}
	r.clearNotices()
	s.launch(r, next, current)
	return nil
}

// asStatus gives an error its own code, or else the usual one.
func asStatus(err error, usual codes.Code) error {
	if _, isStatus := status.FromError(err); isStatus {
		return err
	}
	switch {
	case errors.Is(err, server.ErrRefused):
		usual = codes.FailedPrecondition
	case errors.Is(err, errShort):
		usual = codes.ResourceExhausted
	case errors.Is(err, context.Canceled):
		usual = codes.Canceled
	case disk.IsFull(err):
		return status.Errorf(codes.ResourceExhausted, "the service's disk or quota is full (%v); nestling runs shows the size of each run, "+
			"and nestling delete makes room", err)
	}
	return status.Error(usual, err.Error())
}

// prepare claims the memory of a run, and only then reads its store.
func (s *Service) prepare(r *run, next *record, withSpace func(func() error) error) (_ *execution, err error) {
	current := &execution{begun: make(chan struct{}), ended: make(chan struct{})}
	current.ctx, current.cancel = context.WithCancelCause(s.ctx)
	current.claim = s.budget.open(false, current.cancel)
	defer func() {
		if err != nil {
			current.release()
		}
	}()
	defer contain(&err)
	if s.open.Err() != nil {
		return nil, errStopping
	}
	file, err := parse(next.RunFile, next.Parallel)
	if err != nil {
		return nil, err
	}
	file.Name = cmp.Or(file.Name, next.Name)
	next.Name, next.Pool = file.Name, file.Likelihood.Pool
	size, _ := store.Measure(s.ctx, r.dir) // Opening the store says what is wrong with it.
	if err := current.claim.keep(s.ctx, server.StoredMemory(size)); err != nil {
		return nil, err
	}
	err = withSpace(func() (err error) {
		current.driver, err = server.Open(s.ctx, r.dir, file)
		return err
	})
	if err != nil {
		return nil, err
	}
	current.storedCalls = current.driver.StoredCalls()
	return current, nil
}

func (current *execution) release() {
	current.cancel(nil)
	current.claim.close()
}

// abandon ends an execution that was never launched.
func (current *execution) abandon() error {
	defer current.release()
	return current.driver.Close()
}

// begin gives a run's record as it is once the execution has been launched.
func (current *execution) begin(next record) record {
	next.State, next.Error, next.Headline, next.Answers = Running, "", nil, current.driver.StoredAnswers()
	return next
}

// progress has the stored calls even before the driver has begun.
func (current *execution) progress() server.Progress {
	progress := current.driver.Progress()
	if !progress.Counted {
		progress.Calls = current.storedCalls
	}
	return progress
}

func (s *Service) launch(r *run, next record, current *execution) {
	r.mu.Lock()
	r.record, r.execution, r.partial = next, current, ""
	r.mu.Unlock()
	r.log.Info("running", "owner", next.Owner, "pool", next.Pool, "seed", current.driver.Seed())
	s.running.Go(func() {
		defer close(current.ended)
		defer current.release()
		summary, err := s.drive(current.ctx, r, current)
		if closing := current.driver.Close(); disk.IsFull(closing) {
			r.notice("the run stopped while the disk was full, so its last calls are not stored; a resume makes them again")
		} else {
			err = cmp.Or(err, closing)
		}
		r.finish(summary, err)
	})
}

// drive returns errStopping if the service's own stop cut the run short.
func (s *Service) drive(ctx context.Context, r *run, current *execution) (summary report.Summary, err error) {
	defer contain(&err)
	outcome, err := s.sample(ctx, r, current)
	if disk.IsFull(err) && ctx.Err() != nil {
		outcome, err = current.driver.Cancelled(), nil
	}
	if cause := s.interruption(ctx); cause != nil && (err != nil || outcome.Status == server.Cancelled) {
		return summary, cause
	} else if err != nil {
		return summary, err
	}
	return s.writeOutputs(ctx, current, outcome)
}

// interruption says why the service itself has stopped a run, if it has.
func (s *Service) interruption(ctx context.Context) error {
	switch cause := context.Cause(ctx); {
	case errors.Is(cause, errShort):
		return cause
	case s.open.Err() != nil && !errors.Is(cause, errCancelled):
		return errStopping
	}
	return nil
}

func (s *Service) sample(ctx context.Context, r *run, current *execution) (report.Run, error) {
	workers, release, err := s.bind(ctx, r, current)
	if err != nil {
		return report.Run{}, err
	}
	defer release()
	settings, _ := r.state()
	options := server.Options{
		Parallel: settings.Parallel, RetryFailed: settings.RetryFailed, Fingerprint: settings.Fingerprint,
		Notice: r.notice, Drain: s.open.Done(), Reserve: s.reserve,
		Memory: s.config.RunMemory, Claim: func(bytes int64) error { return current.claim.keep(ctx, bytes) },
	}
	if s.config.Observe != nil && settings.Bound {
		options.Observer = s.config.Observe(r.view())
	}
	return current.driver.Run(ctx, workers, options)
}

// writeOutputs waits for the memory and the space that a run's files take.
func (s *Service) writeOutputs(ctx context.Context, current *execution, outcome report.Run) (summary report.Summary, err error) {
	cancelled, held := outcome.Status == server.Cancelled, current.claim.size()
	err = current.writing.Await(ctx, func() (err error) {
		if err := current.claim.borrow(s.ctx, server.OutcomeMemory(outcome, !cancelled)); err != nil {
			return err
		}
		if summary, err = current.driver.WriteOutputs(ctx, outcome); disk.IsFull(err) {
			// Other runs would otherwise wait for this memory until there is space.
			return cmp.Or(current.claim.keep(s.ctx, min(held, current.claim.size())), err)
		}
		return err
	})
	switch cause := s.interruption(ctx); {
	case err == nil:
		return summary, nil
	case cause != nil:
		return summary, cause
	case ctx.Err() != nil && (disk.IsFull(err) || errors.Is(err, errShort)):
		// A client's cancel succeeds, though it leaves no result.
		outcome.Status, outcome.Result = server.Cancelled, nil
		return report.Summarize(outcome), nil
	}
	return summary, err
}

// bind waits for the run's pool to have a worker. The choice is kept, so that
// after a restart it does not fall to whichever worker is back first.
func (s *Service) bind(ctx context.Context, r *run, current *execution) (*pool.Pool, func(), error) {
	waiting, stop := context.WithCancel(ctx)
	defer stop()
	defer context.AfterFunc(s.open, stop)()
	current.awaitTurn(waiting)
	close(current.begun)
	next, _ := r.state()
	returning := next.Bound
	if !returning {
		key, found := s.pools.choose(waiting, next.Owner, next.Pool)
		if !found {
			empty := pool.New() // The driver still gives a stopped run's summary.
			return empty, empty.Close, nil
		}
		next.Bound, next.PoolOwner = true, key.owner
	}
	next.Active = true
	if err := r.keep(next); err != nil {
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

// finish records how an execution ended. One that the service's own stop cut short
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
	case errors.Is(err, errShort):
		next.State = Held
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
	progress := current.progress()
	next.ExcludedCalls = progress.ExcludedCalls
	next.Calls, next.FailedCalls = progress.Calls, progress.FailedCalls
	if err != nil {
		next.Error = status.Convert(err).Message()
	} else if next.State != Running {
		next.Headline = &report.Summary{
			Name: summary.Name, Status: summary.Status, Method: summary.Method, Seed: summary.Seed, Evidence: summary.Evidence, ESS: summary.ESS,
			Calls: summary.Calls, FailedCalls: summary.FailedCalls,
		}
	}
	r.log.Info("stopped", "state", next.State.Word(), "status", summary.Status, "calls", next.Calls, "error", next.Error)
	r.keepOrLog(next)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.record, r.execution, r.partial = next, nil, partial.String()
}
