package service

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"math"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/nestling/nestling/internal/report"
	"github.com/nestling/nestling/internal/report/atomicfile"
	"github.com/nestling/nestling/internal/runfile"
	pb "github.com/nestling/nestling/proto/nestling/v1"
	"github.com/nestling/nestling/server"
)

const (
	recordFile  = "service.json"
	noticesKept = 100
)

// record is what the service keeps of a run beside its store.
type record struct {
	Created     time.Time `json:"created"`
	RunFile     string    `json:"run_file"`
	Pool        string    `json:"pool"`
	Parallel    int       `json:"parallel,omitempty"`
	RetryFailed bool      `json:"retry_failed,omitempty"`

	State string `json:"state"`
	Error string `json:"error,omitempty"`
	// Headline is the summary without its tables, so that lists stay cheap.
	Headline *report.Summary `json:"headline,omitempty"`
}

// run is one run of the service.
type run struct {
	id, dir string
	log     *slog.Logger

	mu      sync.Mutex
	record  record
	notices []string
	// partial is the result.json of a run that has been cancelled since the
	// service started. Its folder may hold the files of an earlier result.
	partial string
	sitting *sitting // Nil unless the run is running.
}

// sitting is a run between a start and a stop.
type sitting struct {
	driver *server.Driver
	cancel context.CancelCauseFunc
	ended  chan struct{}
}

var errCancelled = errors.New("cancelled by a client")

func (s *Service) newRun(id string) *run {
	return &run{id: id, dir: filepath.Join(s.dir, id), log: s.log.With("run", id)}
}

func (r *run) load() error {
	data, err := os.ReadFile(filepath.Join(r.dir, recordFile))
	if err != nil {
		return err
	}
	return json.Unmarshal(data, &r.record)
}

func (r *run) write(next record) error {
	data, err := json.Marshal(next)
	if err != nil {
		return err
	}
	return atomicfile.WriteString(filepath.Join(r.dir, recordFile), string(data))
}

// parse checks a client's run file.
func parse(text string, parallel int) (*runfile.File, error) {
	file, err := runfile.Parse([]byte(text), "run file")
	if err == nil {
		err = server.CheckSettings(file)
	}
	switch {
	case err != nil:
		return nil, status.Error(codes.InvalidArgument, err.Error())
	case file.Likelihood.Pool == "" || file.Likelihood.CAFile != "":
		return nil, status.Error(codes.InvalidArgument, "the service runs no command, opens no path and dials no address for a client; "+
			"name a pool as the likelihood, and join workers to it with nestling worker")
	case file.GP.Reuse != "":
		return nil, status.Error(codes.InvalidArgument, "the service opens no path for a client; "+
			"remove gp.reuse, or run with --listen in place of --server")
	case parallel > server.MaxParallel:
		return nil, status.Errorf(codes.InvalidArgument, "parallel is %d, and can be at most %d", parallel, server.MaxParallel)
	}
	return file, nil
}

// start runs r under the settings in next. If it fails, r is as it was.
func (s *Service) start(r *run, next record) error {
	if s.ctx.Err() != nil {
		return status.Error(codes.Unavailable, "the service is stopping")
	}
	file, err := parse(next.RunFile, next.Parallel)
	if err != nil {
		return err
	}
	workers, err := s.pools.Find(file.Likelihood.Pool)
	if err != nil {
		return status.Error(codes.InvalidArgument, err.Error())
	}
	driver, err := server.Open(s.ctx, r.dir, file)
	if errors.Is(err, server.ErrRefused) {
		return status.Error(codes.FailedPrecondition, err.Error())
	} else if err != nil {
		return status.Error(codes.Internal, err.Error())
	}
	next.Pool, next.State, next.Error, next.Headline = file.Likelihood.Pool, pb.Run_STATE_RUNNING.String(), "", nil
	if err := r.write(next); err != nil {
		return status.Error(codes.Internal, errors.Join(err, driver.Close()).Error())
	}

	ctx, cancel := context.WithCancelCause(s.ctx)
	current := &sitting{driver: driver, cancel: cancel, ended: make(chan struct{})}
	r.mu.Lock()
	r.record, r.sitting, r.notices = next, current, nil
	r.mu.Unlock()
	r.log.Info("running", "pool", next.Pool, "seed", driver.Seed())
	s.running.Go(func() {
		defer close(current.ended)
		defer cancel(nil)
		var summary report.Summary
		outcome, err := driver.Run(ctx, workers, server.Options{Parallel: next.Parallel, RetryFailed: next.RetryFailed, Notice: r.notice})
		if err == nil {
			summary, err = driver.WriteOutputs(ctx, outcome)
		}
		if closing := driver.Close(); err == nil {
			err = closing
		}
		r.finish(next, summary, err, context.Cause(ctx))
	})
	return nil
}

// finish records how a sitting ended. One that the service's own stop cut short
// stays running on disk, so that it goes on after a restart.
func (r *run) finish(next record, summary report.Summary, err, stop error) {
	state := pb.Run_STATE_FINISHED
	switch {
	case stop != nil && !errors.Is(stop, errCancelled) && (err != nil || summary.Status == server.Cancelled):
		return
	case errors.Is(err, server.ErrRefused):
		state = pb.Run_STATE_REFUSED
	case err != nil:
		state = pb.Run_STATE_FAILED
	case summary.Status == server.Cancelled:
		state = pb.Run_STATE_CANCELLED
	}
	next.State, next.RetryFailed = state.String(), false
	if err != nil {
		next.Error = err.Error()
	} else {
		next.Headline = &report.Summary{
			Status: summary.Status, Method: summary.Method, Seed: summary.Seed, Evidence: summary.Evidence, ESS: summary.ESS,
			Calls: summary.Calls, FailedCalls: summary.FailedCalls,
		}
	}
	r.log.Info("ended", "state", next.State, "status", summary.Status, "error", next.Error)
	if err := r.write(next); err != nil {
		r.log.Error("cannot record the end of the run", "error", err)
	}
	var partial strings.Builder
	if state == pb.Run_STATE_CANCELLED {
		_ = summary.WriteJSON(&partial) // A Builder takes anything, and a Summary always encodes.
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.record, r.sitting, r.partial = next, nil, partial.String()
}

func (r *run) notice(message string) {
	r.log.Warn(message)
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.notices) < noticesKept {
		r.notices = append(r.notices, message)
	}
}

func (r *run) state() (record, *sitting) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.record, r.sitting
}

// describe leaves out Result.Json.
func (r *run) describe() *pb.Run {
	r.mu.Lock()
	defer r.mu.Unlock()
	out := &pb.Run{
		Id: r.id, State: pb.Run_State(pb.Run_State_value[r.record.State]), Pool: r.record.Pool,
		CreateTime: timestamppb.New(r.record.Created), Error: r.record.Error, Notices: r.notices,
		Progress: &pb.Progress{LogEvidence: math.Inf(-1)},
	}
	if r.sitting != nil {
		out.Progress = ProgressMessage(r.sitting.driver.Progress())
	} else if h := r.record.Headline; h != nil {
		out.Result = &pb.Result{Status: h.Status, LogEvidence: float64(h.LogEvidence), LogEvidenceError: float64(h.LogEvidenceError)}
		out.Progress.Calls, out.Progress.FailedCalls, out.Progress.Ess = uint64(h.Calls), uint64(h.FailedCalls), float64(h.ESS)
		if !math.IsNaN(out.Result.LogEvidence) {
			out.Progress.LogEvidence, out.Progress.LogEvidenceError = out.Result.LogEvidence, out.Result.LogEvidenceError
		}
	}
	return out
}

// describeFully adds Result.Json.
func (r *run) describeFully() (*pb.Run, error) {
	out := r.describe()
	if out.Result == nil {
		return out, nil
	}
	if out.State == pb.Run_STATE_CANCELLED {
		r.mu.Lock()
		defer r.mu.Unlock()
		out.Result.Json = r.partial
		return out, nil
	}
	data, err := os.ReadFile(filepath.Join(r.dir, report.ResultFile))
	if err != nil {
		return nil, status.Errorf(codes.DataLoss, "%v; resume the run to write it again", err)
	}
	out.Result.Json = string(data)
	return out, nil
}

// ProgressMessage is a driver's progress as the API gives it.
func ProgressMessage(p server.Progress) *pb.Progress {
	return &pb.Progress{
		Stage: string(p.Stage), LogEvidence: p.Evidence.LogEvidence, LogEvidenceError: p.Evidence.Error, Ess: p.ESS,
		Calls: uint64(p.Calls), FailedCalls: uint64(p.FailedCalls), Slots: uint32(p.Slots), BusySlots: uint32(p.BusySlots),
		SecondsLeft: p.TimeLeft.Seconds(), Waiting: p.Waiting, CallsLeft: uint64(max(p.CallsLeft, 0)),
	}
}
