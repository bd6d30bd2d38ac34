package service

import (
	"context"
	"errors"
	"io"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	nestling "github.com/nestling/nestling/client/go"
	"github.com/nestling/nestling/internal/auth"
	pb "github.com/nestling/nestling/proto/nestling/v1"
	"github.com/nestling/nestling/report"
)

// callAll calls every method of a service. Each request has its run's id first.
func (s *site) callAll(security nestling.Security, service *grpc.ServiceDesc, id string) map[string]error {
	connection, err := security.Dial(s.address)
	must(s, err)
	defer connection.Close()
	results := map[string]error{}
	for _, method := range service.Methods {
		var request any = &pb.GetRunRequest{Id: id}
		if method.MethodName == "ListRuns" {
			request = &pb.ListRunsRequest{}
		}
		results[method.MethodName] = connection.Invoke(s.Context(), "/"+service.ServiceName+"/"+method.MethodName, request, &pb.DeleteRunResponse{})
	}
	for _, method := range service.Streams {
		stream, err := connection.NewStream(s.Context(), &method, "/"+service.ServiceName+"/"+method.StreamName)
		must(s, err)
		if err := stream.SendMsg(&pb.ExportRunRequest{Id: id, Format: "csv"}); !errors.Is(err, io.EOF) {
			must(s, errors.Join(err, stream.CloseSend()))
		}
		results[method.StreamName] = stream.RecvMsg(&pb.DeleteRunResponse{})
	}
	return results
}

func TestEveryCallNeedsATokenWhoseRoleAllowsIt(t *testing.T) {
	t.Setenv("HOME", t.TempDir())
	t.Setenv("XDG_CONFIG_HOME", "")
	t.Setenv(auth.TokenVariable, "")
	s := open(t, Config{Data: t.TempDir()})
	revoked := s.token("gone", auth.Admin, "")
	must(t, auth.Ledger(s.data).Revoke("gone"))
	inference, workers := &pb.Inference_ServiceDesc, &pb.Workers_ServiceDesc
	for name, test := range map[string]struct {
		security nestling.Security
		services []*grpc.ServiceDesc
		want     codes.Code
	}{
		"missing": {nestling.Security{}, []*grpc.ServiceDesc{inference, workers}, codes.Unauthenticated},
		"wrong":   {nestling.Security{Token: "another-token-altogether"}, []*grpc.ServiceDesc{inference, workers}, codes.Unauthenticated},
		"revoked": {revoked, []*grpc.ServiceDesc{inference, workers}, codes.Unauthenticated},
		"metrics": {s.token("prometheus", auth.Metrics, ""), []*grpc.ServiceDesc{inference, workers}, codes.PermissionDenied},
		"worker":  {s.token("jobs", auth.Worker, "alice"), []*grpc.ServiceDesc{inference}, codes.PermissionDenied},
	} {
		for _, service := range test.services {
			for method, err := range s.callAll(test.security, service, "any") {
				wantCode(t, name+" token, "+method, err, test.want)
			}
		}
		must(t, s.as(test.security).Ping(t.Context()))
	}
}

func TestUsersHaveOnlyTheirOwnRuns(t *testing.T) {
	s, ctx := open(t, Config{Data: t.TempDir()}), t.Context()
	alice, bob := s.token("alice", auth.User, ""), s.token("bob", auth.User, "")
	s.join(s.token("cluster", auth.Worker, ""), "group", gaussian)
	id, err := s.as(alice).Submit(ctx, runFile)
	must(t, err)
	_, err = s.as(s.token("laptop", auth.User, "alice")).Watch(ctx, id, nil)
	must(t, err)

	for method, err := range s.callAll(bob, &pb.Inference_ServiceDesc, id) {
		switch method {
		case "ListRuns":
		case "CreateRun":
			wantCode(t, method, err, codes.AlreadyExists)
		default:
			wantCode(t, method, err, codes.NotFound)
		}
	}
	_, err = s.as(bob).CreateRun(ctx, &pb.CreateRunRequest{Id: id, RunFile: runFile})
	wantCode(t, "another's id and run file", err, codes.AlreadyExists)
	s.stop()

	s = open(t, Config{Data: s.data})
	for security, want := range map[nestling.Security]int{alice: 1, bob: 0, security: 1} {
		page, err := s.as(security).ListRuns(ctx, &pb.ListRunsRequest{})
		must(t, err)
		if len(page.Runs) != want || want > 0 && page.Runs[0].Owner != "alice" {
			t.Errorf("the list is %v, want %d of alice's", page.Runs, want)
		}
	}
	if ledger, err := os.ReadFile(filepath.Join(s.data, "tokens.json")); err != nil || strings.Contains(string(ledger), alice.Token) {
		t.Errorf("the secret is stored as it is (%v)", err)
	}
}

func TestANameMeansOneOfTheCallersOwnRuns(t *testing.T) {
	s, ctx := open(t, Config{Data: t.TempDir()}), t.Context()
	alice, bob := s.token("alice", auth.User, ""), s.token("bob", auth.User, "")
	s.join(s.token("cluster", auth.Worker, ""), "group", gaussian)
	submit := func(security nestling.Security, id, name string) {
		_, err := s.as(security).CreateRun(ctx, &pb.CreateRunRequest{Id: id, RunFile: runFile, FileName: name + ".py"})
		must(t, err)
	}
	finds := func(security nestling.Security, name, want string) {
		t.Helper()
		if id, err := s.as(security).ID(ctx, name); id != want {
			t.Errorf("%q is the run %q (%v), want %q", name, id, err, want)
		}
	}
	submit(alice, "first", "my fit")
	_, err := s.as(alice).Watch(ctx, "my fit", nil)
	must(t, err)
	dir := t.TempDir()
	must(t, s.as(alice).Download(ctx, "my fit", dir))
	must(t, s.as(alice).Download(ctx, "first", dir)) // The files are known to be the same run's.
	each := func(security nestling.Security, want codes.Code) {
		for method, err := range s.callAll(security, &pb.Inference_ServiceDesc, "my fit") {
			if method != "ListRuns" && method != "CreateRun" {
				wantCode(t, method, err, want)
			}
		}
	}
	each(bob, codes.NotFound)

	submit(bob, "bobs", "my fit")
	submit(bob, "other", "first")
	submit(bob, "last", "bobs")
	finds(alice, "my fit", "first")
	finds(bob, "my fit", "bobs")
	finds(bob, "first", "other") // Alice's id is not in his way,
	finds(bob, "bobs", "bobs")   // but his own comes before a name.

	submit(alice, "second", "my fit")
	each(alice, codes.FailedPrecondition)
	_, err = s.as(alice).ID(ctx, "my fit")
	if text := err.Error(); !strings.Contains(text, "first") || !strings.Contains(text, "second") || strings.Contains(text, "bob") {
		t.Errorf("the choices are not just alice's: %s", text)
	}
}

func TestOwnersPoolsAreSeparate(t *testing.T) {
	s, ctx := open(t, Config{Data: t.TempDir()}), t.Context()
	alice, bob := s.token("alice", auth.User, ""), s.token("bob", auth.User, "")
	offsetBy := func(offset float64) func(params, derived []float64) (float64, error) {
		return func(params, derived []float64) (float64, error) {
			logLike, err := gaussian(params, derived)
			return logLike + offset, err
		}
	}
	submit := func(security nestling.Security, pool string) string {
		id, err := s.as(security).Submit(ctx, model+"likelihood: {pool: "+pool+"}")
		must(t, err)
		return id
	}
	wantOffset := func(id string, offset float64) {
		t.Helper()
		run, err := s.Watch(ctx, id, nil)
		must(t, err)
		if got := run.Result.LogEvidence - math.Log(math.Sqrt(2*math.Pi)/10); !(math.Abs(got-offset) < 4*run.Result.LogEvidenceError) {
			t.Errorf("the run of %s on %s had workers with the offset %.2f, want %v", run.Owner, run.Pool, got, offset)
		}
	}
	s.join(s.token("jobs", auth.Worker, "alice"), "group", offsetBy(10))
	s.join(security, "private/x", offsetBy(20))
	onShared, onPrivate := submit(bob, "group"), submit(bob, "private/x")
	wantOffset(submit(alice, "group"), 10)
	wantOffset(submit(security, "private/x"), 20)
	principal, err := s.service.Authenticate(bob.Token)
	must(t, err)
	if pools := s.service.Pools(principal); len(pools) > 0 {
		t.Errorf("bob sees %v", pools)
	}

	s.join(security, "group", offsetBy(30))
	wantOffset(onShared, 30)
	wantOffset(submit(alice, "group"), 10)
	s.join(bob, "private/x", offsetBy(40))
	wantOffset(onPrivate, 40)
	if err := <-s.join(s.token("cluster", auth.Worker, ""), "private/x", gaussian); err == nil {
		t.Error("a private name was shared")
	}
}

func TestRevokingATokenEndsItsStreams(t *testing.T) {
	s := open(t, Config{Data: t.TempDir()})
	alice := s.token("alice", auth.User, "")
	worker := s.join(alice, "idle", gaussian)
	id, err := s.as(alice).Submit(t.Context(), unserved)
	must(t, err)
	revoked := false
	_, err = s.as(alice).Watch(t.Context(), id, func(*nestling.Run) {
		if !revoked {
			revoked = true
			must(t, auth.Ledger(s.data).Revoke("alice"))
		}
	})
	wantCode(t, "watching", err, codes.Unauthenticated)
	if err := <-worker; err == nil || !strings.Contains(err.Error(), "token") {
		t.Errorf("the worker ended with %v", err)
	}
	s.until("the pool to go", func() bool { return len(s.service.Pools(auth.Operator)) == 0 })
	if run, err := s.as(s.token("alice", auth.User, "")).GetRun(t.Context(), &pb.GetRunRequest{Id: id}); run.GetState() != pb.Run_STATE_RUNNING {
		t.Errorf("with a new token, the run is %v (%v)", run, err)
	}
}

func TestAnswersCountOnlyForAWorkersOwnTasks(t *testing.T) {
	s := open(t, Config{Data: t.TempDir()})
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	connection, err := security.Dial(s.address)
	must(t, err)
	defer connection.Close()
	join := func() pb.Workers_JoinClient {
		stream, err := pb.NewWorkersClient(connection).Join(ctx)
		must(t, err)
		must(t, stream.Send(&pb.JoinRequest{Message: &pb.JoinRequest_Hello{Hello: &pb.WorkerHello{Pool: "group"}}}))
		_, err = stream.Recv()
		must(t, err)
		return stream
	}
	answer := func(stream pb.Workers_JoinClient, task uint64, logLike float64) {
		response := &pb.EvaluateResponse{LogLikes: []float64{logLike}, Derived: []float64{0}}
		must(t, stream.Send(&pb.JoinRequest{Message: &pb.JoinRequest_Answer{Answer: &pb.WorkerAnswer{TaskId: task, Response: response}}}))
	}
	asked := join()
	_, err = s.CreateRun(ctx, &pb.CreateRunRequest{Id: "one", RunFile: runFile, Parallel: 1})
	must(t, err)
	task, err := asked.Recv()
	must(t, err)

	other := join()
	answer(other, task.TaskId, 99)
	must(t, other.CloseSend())
	if _, err := other.Recv(); status.Code(err) != codes.Unavailable { // So the answer has been read.
		t.Fatalf("the other worker's stream ended with %v", err)
	}
	answer(asked, task.TaskId, -1)
	_, err = asked.Recv()
	must(t, err)
	_, err = s.CancelRun(ctx, &pb.CancelRunRequest{Id: "one"})
	must(t, err)
	must(t, s.service.Inspect(ctx, auth.Operator, "one", false, func(_ context.Context, outcome report.Run) error {
		if got := outcome.History.LogLikes; len(got) != 1 || got[0] != -1 {
			t.Errorf("the stored values are %v, want the -1 of the worker that was asked", got)
		}
		return nil
	}))
}
