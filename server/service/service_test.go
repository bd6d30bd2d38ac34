package service

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/goleak"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	nestling "github.com/nestling/nestling/client/go"
	"github.com/nestling/nestling/internal/auth"
	pb "github.com/nestling/nestling/proto/nestling/v1"
	"github.com/nestling/nestling/report"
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

// site is a service on loopback, with a client that holds the operator's token.
type site struct {
	*testing.T
	*nestling.Client
	service       *Service
	data, address string
	stop          func()
}

func open(t *testing.T, config Config) *site {
	var err error
	config.Log = slog.New(slog.DiscardHandler)
	config.Keys, err = security.OpenKeyring(auth.Ledger(config.Data), config.Log)
	must(t, err)
	listener, err := security.Listen("127.0.0.1:0", config.Keys)
	must(t, err)
	s := &site{T: t, data: config.Data, address: listener.Addr()}
	s.service, err = Open(config)
	must(t, err)
	s.service.Register(listener)
	ctx, cancel := context.WithCancel(context.Background())
	var serving sync.WaitGroup
	serving.Go(func() { _ = listener.Run(ctx) })
	s.Client = s.as(security)
	s.stop = sync.OnceFunc(func() {
		must(t, s.service.Close())
		cancel()
		serving.Wait()
		config.Keys.Close()
	})
	t.Cleanup(s.stop)
	return s
}

func (s *site) as(security nestling.Security) *nestling.Client {
	client, err := nestling.Connect(s.address, security)
	must(s, err)
	s.Cleanup(func() { must(s, client.Close()) })
	return client
}

func (s *site) token(name string, role auth.Role, owner string) nestling.Security {
	secret := rand.Text()
	must(s, auth.Ledger(s.data).Add(auth.Grant{Name: name, Role: role, Owner: owner}, secret))
	return nestling.Security{Token: secret}
}

func gaussian(params, derived []float64) (float64, error) {
	derived[0] = 2 * params[0]
	return -params[0] * params[0] / 2, nil
}

// join returns once the worker has joined or given up. The channel gets its error.
func (s *site) join(security nestling.Security, pool string, logLike func(params, derived []float64) (float64, error)) <-chan error {
	ended, settled := make(chan error, 1), make(chan struct{})
	settle := sync.OnceFunc(func() { close(settled) })
	var working sync.WaitGroup
	working.Go(func() {
		defer settle()
		ended <- nestling.Worker{Derived: 1, Security: security, Log: func(string) { settle() }, LogLike: logLike}.Join(s.Context(), s.address, pool)
	})
	s.Cleanup(working.Wait)
	<-settled
	return ended
}

func (s *site) until(what string, done func() bool) {
	s.Helper()
	for start := time.Now(); !done(); time.Sleep(5 * time.Millisecond) {
		if time.Since(start) > time.Minute {
			s.Fatalf("gave up waiting for %s", what)
		}
	}
}

// serve starts a service with one worker in the shared pool "group".
func serve(t *testing.T, data string) (client *nestling.Client, address string, stop func()) {
	s := open(t, Config{Data: data})
	s.join(security, "group", gaussian)
	return s.Client, s.address, s.stop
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
	must(t, os.WriteFile(filepath.Join(data, "runs", "b", "run.db"), []byte("not a store"), 0o600))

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
		{RunFile: model + "likelihood: {program: {run: 'true', match: '(.*)', returns: lnL}}"},
		{RunFile: "params: params.ini\nlikelihood: {pool: group}"},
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

func TestFailuresAreGroupedByKind(t *testing.T) {
	s := open(t, Config{Data: t.TempDir()})
	var calls atomic.Int64
	s.join(security, "group", func(params, derived []float64) (float64, error) {
		switch x := params[0]; {
		case calls.Add(1) > 1000 && math.Abs(x) < 0.1:
			return 0, fmt.Errorf("in the solver:\nsingular at %v", x)
		case math.Abs(x) > 2:
			return 0, fmt.Errorf("in the table:\n%v is out of range", x)
		}
		return gaussian(params, derived)
	})
	id, err := s.Submit(t.Context(), model+"likelihood: {pool: group, on_failure: exclude}\nmethod: multinest\nmax_calls: 3000\n")
	must(t, err)
	run, err := s.Watch(t.Context(), id, nil)
	must(t, err)
	var result report.Summary
	must(t, json.Unmarshal([]byte(run.Result.Json), &result))
	kinds := result.FailureKinds
	if len(kinds) != 2 || kinds[0].Count+kinds[1].Count != result.FailedCalls || kinds[0].Count < kinds[1].Count {
		t.Fatalf("%d failed calls are grouped as %v", result.FailedCalls, kinds)
	}
	for _, kind := range kinds {
		if x := fmt.Sprint(float64(kind.Point[0])); !strings.HasPrefix(kind.Message, "in the ") || !strings.Contains(kind.Message, x) {
			t.Errorf("the example at %s has the message %q", x, kind.Message)
		}
		if want := fmt.Sprintf("%d calls failed alike", kind.Count); !strings.Contains(result.Text(), want) {
			t.Errorf("the summary lacks %q:\n%s", want, result.Text())
		}
	}
}

func TestMessagesAndAFatalCallOutlastARestart(t *testing.T) {
	config, ctx := Config{Data: t.TempDir()}, t.Context()
	s := open(t, config)
	s.join(security, "group", func(params, derived []float64) (float64, error) {
		if params[0] > 3 {
			return 0, errors.New("out of range")
		}
		return gaussian(params, derived)
	})
	for id, policy := range map[string]string{"stopped": "stop", "finished": "exclude"} {
		_, err := s.CreateRun(ctx, &pb.CreateRunRequest{Id: id, FileName: "bao.yaml", RunFile: model + "likelihood: {pool: group, on_failure: " + policy + "}\nmax_calls: 300\n"})
		must(t, err)
		if _, err = s.Watch(ctx, id, nil); (err != nil) != (id == "stopped") {
			t.Fatalf("the run %s ended with %v", id, err)
		}
	}
	s.stop()

	s = open(t, config)
	run, err := s.GetRun(ctx, &pb.GetRunRequest{Id: "stopped"})
	must(t, err)
	if p := run.Progress; p.FailedCalls == 0 || p.Calls < p.FailedCalls || run.Name != "bao" {
		t.Errorf("the stopped run is %v", run)
	}
	run, err = s.GetRun(ctx, &pb.GetRunRequest{Id: "finished"})
	must(t, err)
	if !strings.Contains(strings.Join(run.Notices, "\n"), "out of range") {
		t.Errorf("after a restart, the messages are %q", run.Notices)
	}
}
