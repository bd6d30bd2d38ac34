package service

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"google.golang.org/grpc/codes"

	"github.com/nestling/nestling/internal/auth"
	pb "github.com/nestling/nestling/proto/nestling/v1"
	"github.com/nestling/nestling/server/pool"
)

func TestEachOwnerHasALimitOfRuns(t *testing.T) {
	s, ctx := open(t, Config{Data: t.TempDir(), MaxRuns: 1}), t.Context()
	first, err := s.Submit(ctx, unserved)
	must(t, err)
	_, err = s.Submit(ctx, unserved)
	wantCode(t, "a second run", err, codes.ResourceExhausted)
	_, err = s.as(s.token("alice", auth.User, "")).Submit(ctx, unserved)
	must(t, err)
	_, err = s.CancelRun(ctx, &pb.CancelRunRequest{Id: first})
	must(t, err)
	_, err = s.Submit(ctx, unserved)
	must(t, err)
	_, err = s.ResumeRun(ctx, &pb.ResumeRunRequest{Id: first})
	wantCode(t, "resuming past the limit", err, codes.ResourceExhausted)
}

func TestRunPastItsMemoryBudgetIsHeldAndCanBeResumed(t *testing.T) {
	s, ctx := open(t, Config{Data: t.TempDir(), RunMemory: 100_000}), t.Context()
	s.join(security, "group", gaussian)
	id, err := s.Submit(ctx, runFile)
	must(t, err)
	held, err := s.Watch(ctx, id, nil)
	if held.GetState() != pb.Run_STATE_HELD || held.Progress.Calls == 0 || !strings.Contains(err.Error(), "--run-memory") {
		t.Fatalf("run = %v, error = %v", held, err)
	}
	s.stop()

	s = open(t, Config{Data: s.data})
	s.join(security, "group", gaussian)
	if view, _ := s.service.Run(auth.Operator, id); view.State != Held {
		t.Errorf("after a restart the run is %s", view.State)
	}
	resumed, err := s.ResumeRun(ctx, &pb.ResumeRunRequest{Id: id})
	must(t, err)
	if run, err := s.Watch(ctx, resumed.Id, nil); run.GetResult().GetStatus() != "converged" {
		t.Errorf("run = %v, error = %v", run, err)
	}
}

func TestPanicFailsOnlyItsOwnRun(t *testing.T) {
	s, ctx := open(t, Config{Data: t.TempDir(), Observe: func(run RunView) pool.Observer {
		if run.ID == "doomed" {
			panic("a fault")
		}
		return nil
	}}), t.Context()
	s.join(security, "group", gaussian)
	for _, id := range []string{"sound", "doomed"} {
		_, err := s.CreateRun(ctx, &pb.CreateRunRequest{Id: id, RunFile: runFile})
		must(t, err)
	}
	if run, _ := s.Watch(ctx, "doomed", nil); run.GetState() != pb.Run_STATE_FAILED || !strings.Contains(run.Error, "a fault") {
		t.Errorf("run = %v", run)
	}
	_, err := s.Watch(ctx, "sound", nil)
	must(t, err)
	if left, _ := os.ReadDir(filepath.Join(s.data, "runs")); len(left) != 2 {
		t.Errorf("the folders are %v", left)
	}
}
