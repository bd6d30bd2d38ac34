// Command memory measures the peak resident memory of the real binary against the
// calls of a run, as that is resumed with ever more, shown, exported and backed up.
// Its worker serves a Gaussian, with gradients, over gRPC.
package main

import (
	"context"
	"crypto/rand"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/nestling/nestling/benchmarks/usage"
	"github.com/nestling/nestling/internal/auth"
	pb "github.com/nestling/nestling/proto/nestling/v1"
	"github.com/nestling/nestling/server/store"
	"github.com/nestling/nestling/worker"
)

var (
	binary     = flag.String("binary", "nestling", "the program to measure")
	dimensions = flag.Int("dimensions", 100, "the parameters")
	calls      = flag.Int("calls", 4_000_000, "the calls in the end; the run stops at a quarter and a half of them too")
	settings   = flag.String("settings", "method: slice", "more lines of the run file")
)

func main() {
	flag.Parse()
	if err := measure(); err != nil {
		log.Fatal(err)
	}
}

func measure() error {
	data, err := os.MkdirTemp("", "nestling-memory")
	if err != nil {
		return err
	}
	defer os.RemoveAll(data)
	security := auth.Options{Token: rand.Text()}
	listener, err := security.ListenService("127.0.0.1:0")
	if err != nil {
		return err
	}
	go func() { log.Print(worker.Serve(context.Background(), listener, gaussian{}, worker.Departure{})) }()

	file, out := filepath.Join(data, "run.yaml"), filepath.Join(data, "runs", "measured")
	fmt.Printf("%-8s %10s %8s %12s %9s\n", "command", "calls", "peak MB", "CPU seconds", "store MB")
	command := func(made int, args ...string) error {
		child := exec.Command(*binary, args...)
		child.Env = append(os.Environ(), "NESTLING_TOKEN="+security.Token)
		const outOfCalls = 3
		var output strings.Builder
		child.Stderr = &output
		if err := child.Run(); err != nil && child.ProcessState.ExitCode() != outOfCalls {
			return fmt.Errorf("%s: %w\n%s", args[0], err, &output)
		}
		info, err := os.Stat(filepath.Join(out, store.FileName))
		if err == nil {
			ended := child.ProcessState
			fmt.Printf("%-8s %10d %8.0f %12.1f %9d\n", args[0], made, usage.PeakMegabytesOf(ended), (ended.UserTime() + ended.SystemTime()).Seconds(), info.Size()/1e6)
		}
		return err
	}
	var params strings.Builder
	for j := range *dimensions {
		fmt.Fprintf(&params, "  x%d: [-10, 10]\n", j)
	}
	for _, most := range []int{*calls / 4, *calls / 2, *calls} {
		text := fmt.Sprintf("params:\n%slikelihood: {address: %q}\nseed: 1\nmax_calls: %d\n%s\n", &params, listener.Addr(), most, *settings)
		if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
			return err
		}
		if err := command(most, "run", file, "--out", out); err != nil {
			return err
		}
	}
	return errors.Join(command(*calls, "show", out), command(*calls, "export", out, "--format", "csv"), command(*calls, "backup", "--data", data, "-"))
}

type gaussian struct{}

func (gaussian) Describe() *pb.DescribeResponse {
	return &pb.DescribeResponse{Slots: 1, Instance: "gaussian"}
}

func (gaussian) Evaluate(_ context.Context, request *pb.EvaluateRequest) *pb.EvaluateResponse {
	start, width := time.Now(), len(request.Parameters)
	response := &pb.EvaluateResponse{LogLikes: make([]float64, len(request.Points)/width)}
	for i, x := range request.Points {
		response.LogLikes[i/width] -= x * x / 2
		if request.WantsGradients {
			response.Gradients = append(response.Gradients, -x)
		}
	}
	response.Seconds = time.Since(start).Seconds()
	return response
}
