package main

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	nestling "github.com/nestling/nestling/client/go"
	"github.com/nestling/nestling/internal/lineproto"
	"github.com/nestling/nestling/internal/program"
	"github.com/nestling/nestling/internal/report"
	"github.com/nestling/nestling/internal/runfile"
	"github.com/nestling/nestling/internal/worker"
	pb "github.com/nestling/nestling/proto/nestling/v1"
	"github.com/nestling/nestling/server/pool"
	"github.com/nestling/nestling/server/service"
)

// lendsWorkers reports whether the likelihood runs here, though the run is a service's.
func lendsWorkers(file *runfile.File) bool {
	return parent.calls != 0 || len(file.Likelihood.Command) > 0 || file.Likelihood.Program != nil || len(file.Likelihood.Terms) > 0
}

// startLent also gives the channel on which a command is found to be hopeless.
func (f *runFlags) startLent(ctx context.Context, file *runfile.File) (evaluator worker.Evaluator, broken <-chan error, stop func(), err error) {
	switch l := file.Likelihood; {
	case parent.calls != 0:
		link, err := linkToParent(f.workers)
		return link, nil, func() {}, err
	case len(l.Terms) > 0:
		s := newSource()
		sum, err := f.openSum(ctx, s, file, pool.Command{LogDir: filepath.Join(f.out, "logs")}, warn)
		if err != nil {
			s.close()
			return nil, nil, nil, err
		}
		return sum.Evaluator(f.workers), sum.Broken(), s.close, nil
	case l.Program != nil:
		runner, err := program.New(file, f.workers, filepath.Join(f.out, "scratch"))
		if err != nil {
			return nil, nil, nil, err
		}
		return runner, nil, runner.Close, nil
	default:
		group, err := lineproto.Start(lineproto.Command{
			Args: l.Command, Dir: file.Folder, Copies: f.workers,
			StartupTimeout: time.Duration(l.StartupTimeout), LogDir: filepath.Join(f.out, "logs"),
		})
		if err != nil {
			return nil, nil, nil, err
		}
		return group, group.Broken(), group.Close, nil
	}
}

// lend follows a run whose workers are this process's, in a pool of the run's own.
// The service learns nothing of the likelihood but its values.
func (f *runFlags) lend(ctx context.Context, client *nestling.Client, id string, file *runfile.File) (report.Summary, error) {
	evaluator, broken, stop, err := f.startLent(ctx, file)
	if err != nil {
		return report.Summary{}, badInput(err)
	}
	defer stop()
	// A run that a killed client left waiting has to judge the new workers afresh.
	if run, err := client.GetRun(ctx, &pb.GetRunRequest{Id: id}); err == nil && run.State == pb.Run_STATE_RUNNING && run.Progress.GetSlots() == 0 {
		if _, err := client.CancelRun(ctx, &pb.CancelRunRequest{Id: id}); err != nil {
			return report.Summary{}, err
		}
	}
	pooled := *file
	pooled.Likelihood = service.OnPool(file.Likelihood, service.PrivatePrefix+id)
	if err := f.submit(ctx, client, id, &pooled, fingerprint(file)); err != nil {
		return report.Summary{}, err
	}

	// The workers outlast ctx, so that no call is cut short before the run has stopped.
	working, dismiss := context.WithCancel(context.WithoutCancel(ctx))
	watching, giveUp := context.WithCancelCause(ctx)
	defer giveUp(nil)
	left := make(chan struct{})
	go func() {
		defer close(left)
		giveUp(worker.Join(working, worker.Membership{
			Server: f.server, Pool: pooled.Likelihood.Pool, Options: f.security, Wait: time.Minute,
			Log: func(string) {}, // The run's own notices and progress say it all.
		}, evaluator))
	}()
	defer func() {
		dismiss()
		<-left
	}()
	go func() {
		select {
		case err := <-broken:
			giveUp(err)
		case <-watching.Done():
		}
	}()
	summary, err := f.watch(watching, client, id)
	if err == nil || watching.Err() == nil {
		return summary, err
	}

	limited, cancel := context.WithTimeout(working, 5*time.Second)
	defer cancel()
	_, _ = client.CancelRun(limited, &pb.CancelRunRequest{Id: id}) // Otherwise it waits for workers, which loses nothing.
	if cause := context.Cause(watching); ctx.Err() == nil && !errors.Is(cause, context.Canceled) {
		return summary, cause
	}
	return summary, exitError{exitStopped, fmt.Errorf("stopped; the calls are stored at %s, and the same command resumes the run", f.server)}
}
