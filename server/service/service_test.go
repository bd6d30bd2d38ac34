package service

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"math"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	"go.uber.org/goleak"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	nestling "github.com/nestling/nestling/client/go"
	pb "github.com/nestling/nestling/proto/nestling/v1"
	"github.com/nestling/nestling/server/pool"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const (
	model    = "params:\n  x: {prior: {min: -5, max: 5}}\n  twice: {derived: true}\nseed: 1\nmultinest: {live_points: 100}\n"
	runFile  = model + "likelihood: {pool: group}\n"
	unserved = model + "likelihood: {pool: empty}\n"
)

var security = nestling.Security{Token: "the-token-of-these-tests"}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantCode(t *testing.T, what string, err error, want codes.Code) {
	t.Helper()
	if status.Code(err) != want {
		t.Errorf("%s: error = %v, want %v", what, err, want)
	}
}

// serve starts a service with one worker in the pool "group".
func serve(t *testing.T, data string) (client *nestling.Client, address string, stop func()) {
	listener, err := security.ListenService("127.0.0.1:0")
	must(t, err)
	pools := &Pools{}
	service, err := Open(data, pools, slog.New(slog.DiscardHandler))
	must(t, err)
	pb.RegisterInferenceServer(listener, service)
	pb.RegisterWorkersServer(listener, pool.NewWorkersServer(pools.Find))
	ctx, cancel := context.WithCancel(context.Background())
	var tasks sync.WaitGroup
	tasks.Go(func() { _ = listener.Run(ctx) })
	tasks.Go(func() {
		_ = nestling.Worker{Derived: 1, Security: security, Log: func(string) {}, LogLike: func(params, derived []float64) (float64, error) {
			derived[0] = 2 * params[0]
			return -params[0] * params[0] / 2, nil
		}}.Join(ctx, listener.Addr(), "group")
	})
	client, err = nestling.Connect(listener.Addr(), security)
	must(t, err)
	stop = sync.OnceFunc(func() {
		must(t, errors.Join(client.Close(), service.Close()))
		cancel()
		tasks.Wait()
		pools.Close()
	})
	t.Cleanup(stop)
	return client, listener.Addr(), stop
}

func TestRunFromCreationToDeletion(t *testing.T) {
	data, ctx := t.TempDir(), t.Context()
	client, _, _ := serve(t, data)
	id, err := client.Submit(ctx, runFile)
	must(t, err)
	run, err := client.Watch(ctx, id, nil)
	must(t, err)
	if want := math.Log(math.Sqrt(2*math.Pi) / 10); run.Result.Status != "converged" || !(math.Abs(run.Result.LogEvidence-want) < 4*run.Result.LogEvidenceError) {
		t.Errorf("result = %v, want ln Z = %v", run.Result, want)
	}

	stream, err := client.StreamSamples(ctx, &pb.StreamSamplesRequest{Id: id})
	must(t, err)
	batch, err := stream.Recv()
	must(t, err)
	var mass float64
	for i, logWeight := range batch.LogWeights {
		mass += math.Exp(logWeight)
		if x := batch.Values[2*i]; batch.Values[2*i+1] != 2*x || batch.LogLikes[i] != -x*x/2 {
			t.Fatalf("sample %d is %v, with ln L = %v", i, batch.Values[2*i:2*i+2], batch.LogLikes[i])
		}
	}
	if _, err := stream.Recv(); !errors.Is(err, io.EOF) || math.Abs(mass-1) > 1e-9 || !slices.Equal(batch.Names, []string{"x", "twice"}) {
		t.Errorf("the samples of %v have the mass %v, and end with %v", batch.Names, mass, err)
	}

	local := t.TempDir()
	must(t, client.Download(ctx, id, local))
	if text, err := os.ReadFile(filepath.Join(local, "result.json")); err != nil || string(text) != run.Result.Json {
		t.Errorf("the downloaded result differs (%v)", err)
	}

	_, err = client.DeleteRun(ctx, &pb.DeleteRunRequest{Id: id})
	must(t, err)
	_, err = client.GetRun(ctx, &pb.GetRunRequest{Id: id})
	wantCode(t, "get after delete", err, codes.NotFound)
	if left, _ := os.ReadDir(filepath.Join(data, "runs")); len(left) > 0 {
		t.Errorf("%v is left", left)
	}
}

func TestRunsAreListedInPagesAndKeptAcrossRestarts(t *testing.T) {
	data, ctx := t.TempDir(), t.Context()
	client, _, stop := serve(t, data)
	ids := []string{"c", "a", "b"}
	for _, id := range append(ids, "a") { // Creating is safe to retry.
		_, err := client.CreateRun(ctx, &pb.CreateRunRequest{Id: id, RunFile: unserved})
		must(t, err)
	}
	_, err := client.CreateRun(ctx, &pb.CreateRunRequest{Id: "a", RunFile: runFile})
	wantCode(t, "an id that is taken", err, codes.AlreadyExists)
	_, err = client.DeleteRun(ctx, &pb.DeleteRunRequest{Id: "a"})
	wantCode(t, "deleting a running run", err, codes.FailedPrecondition)
	_, err = client.ResumeRun(ctx, &pb.ResumeRunRequest{Id: "a", RunFile: runFile})
	wantCode(t, "changing a running run", err, codes.FailedPrecondition)
	_, err = client.CancelRun(ctx, &pb.CancelRunRequest{Id: "a"})
	must(t, err)
	stop()
	must(t, os.Truncate(filepath.Join(data, "runs", "b", "run.db"), 100))

	client, _, _ = serve(t, data)
	var got []string
	for request := (&pb.ListRunsRequest{PageSize: 2}); ; {
		page, err := client.ListRuns(ctx, request)
		must(t, err)
		for _, run := range page.Runs {
			got = append(got, run.Id+" "+run.State.String())
		}
		if request.PageToken = page.NextPageToken; request.PageToken == "" {
			break
		}
	}
	if want := []string{"c STATE_RUNNING", "a STATE_CANCELLED", "b STATE_FAILED"}; !slices.Equal(got, want) {
		t.Errorf("runs = %v, want %v", got, want)
	}
}

func TestClientsNameNoCommandPathOrAddress(t *testing.T) {
	data := t.TempDir()
	client, address, _ := serve(t, data)
	for _, request := range []*pb.CreateRunRequest{
		{RunFile: model + "likelihood: {command: 'true'}"},
		{RunFile: model + "likelihood: {address: '" + address + "'}"},
		{RunFile: model + "likelihood: {pool: group, ca_file: ca.pem}"},
		{RunFile: runFile, Id: "../outside"},
		{RunFile: runFile, Parallel: math.MaxUint32},
		{RunFile: "params: ["},
	} {
		_, err := client.CreateRun(t.Context(), request)
		wantCode(t, request.String(), err, codes.InvalidArgument)
	}
	if left, _ := os.ReadDir(filepath.Join(data, "runs")); len(left) > 0 {
		t.Errorf("refused runs left %v", left)
	}
}

func TestEveryCallNeedsTheToken(t *testing.T) {
	_, address, _ := serve(t, t.TempDir())
	connection, err := nestling.Security{Token: "another-token-altogether"}.Dial(address)
	must(t, err)
	defer connection.Close()
	description := pb.Inference_ServiceDesc
	for _, method := range description.Methods {
		err := connection.Invoke(t.Context(), "/"+description.ServiceName+"/"+method.MethodName, &pb.GetRunRequest{}, &pb.Run{})
		wantCode(t, method.MethodName, err, codes.Unauthenticated)
	}
	for _, method := range description.Streams {
		stream, err := connection.NewStream(t.Context(), &method, "/"+description.ServiceName+"/"+method.StreamName)
		must(t, err)
		wantCode(t, method.StreamName, stream.RecvMsg(&pb.Run{}), codes.Unauthenticated)
	}
}
