package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	nestling "github.com/nestling/nestling/client/go"
	pb "github.com/nestling/nestling/proto/nestling/v1"
	"github.com/nestling/nestling/report"
	"github.com/nestling/nestling/runfile"
	"github.com/nestling/nestling/server/service"
	"github.com/nestling/nestling/worker"
	"github.com/nestling/nestling/worker/launch"
)

// usesLocalWorkers reports whether the likelihood runs here, though the run is a service's.
func usesLocalWorkers(file *runfile.File) bool {
	return parent.calls != 0 || len(file.Likelihood.Command) > 0 || file.Likelihood.Program != nil || len(file.Likelihood.Terms) > 0
}

// startLocalWorkers starts the likelihood here, as a single worker.
func (f *runFlags) startLocalWorkers(ctx context.Context, file *runfile.File) (launch.Likelihood, error) {
	switch {
	case parent.calls != 0:
		link, err := linkToParent(f.workers)
		return launch.Likelihood{Evaluator: link, Close: func() {}}, err
	case len(file.Likelihood.Terms) > 0:
		s := newSource()
		sum, err := f.openSum(ctx, s, file, f.inFolder(f.out), warn)
		if err != nil {
			s.close()
			return launch.Likelihood{}, err
		}
		return launch.Likelihood{Evaluator: sum.Evaluator(f.workers), Broken: sum.Broken(), Close: s.close}, nil
	}
	return launch.Open(file, f.inFolder(f.out))
}

// attachLocalWorkers follows a run whose workers are this process's, in a pool of the run's own.
// The service learns nothing of the likelihood but its values, and why it fails.
func (f *runFlags) attachLocalWorkers(ctx context.Context, client *nestling.Client, id string, file *runfile.File) (report.Summary, error) {
	local, err := f.startLocalWorkers(ctx, file)
	if err != nil {
		return report.Summary{}, badInput(err)
	}
	defer local.Close()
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
			Departure: worker.Departure{Broken: local.Broken},
			Log:       func(string) {}, // The run's own notices and progress say it all.
		}, local.Evaluator))
	}()
	defer func() {
		dismiss()
		<-left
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
