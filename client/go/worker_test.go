package nestling_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"math"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	nestling "github.com/nestling/nestling/client/go"
	"github.com/nestling/nestling/server/pool"
)

// A worker for a run file with "address: 127.0.0.1:7001".
func ExampleWorker_ListenAndServe() {
	worker := nestling.Worker{
		LogLike: func(params, _ []float64) (float64, error) {
			x, y := params[0], params[1]
			return -(x*x + y*y) / 2, nil
		},
		Slots: 8,
	}
	log.Fatal(worker.ListenAndServe(context.Background(), "127.0.0.1:7001"))
}

// A worker for a run file with "pool: gauss", on the service at 127.0.0.1:7000.
func ExampleWorker_Join() {
	worker := nestling.Worker{
		LogLike: func(params, _ []float64) (float64, error) { return -params[0] * params[0] / 2, nil },
		ID:      "gauss v1",
	}
	log.Fatal(worker.Join(context.Background(), "127.0.0.1:7000", "gauss"))
}

func ExampleWorker_Listen() {
	worker := nestling.Worker{
		Params:  []string{"y", "x"},
		Derived: 1,
		LogLike: func(params, derived []float64) (float64, error) {
			y, x := params[0], params[1]
			derived[0] = math.Hypot(x, y)
			return -x*x/2 - y, nil
		},
	}
	listener, err := worker.Listen("127.0.0.1:0")
	if err != nil {
		log.Fatal(err)
	}
	// callListener serves the worker and calls it as a run would, here at x = 3, y = 4.
	answers, err := callListener(listener, pool.Run{Inputs: []string{"x", "y"}, Derived: 1}, 3, 4)
	fmt.Println(answers.LogLikes, answers.Derived, err)
	// Output: [-8.5] [5] <nil>
}

// callListener sends the points one after another.
func callListener(listener *nestling.Listener, run pool.Run, points ...float64) (all pool.Answers, err error) {
	ctx, stop := context.WithCancel(context.Background())
	served := make(chan error)
	go func() { served <- listener.Serve(ctx) }()
	workers := pool.New()
	defer func() {
		workers.Close()
		stop()
		err = errors.Join(err, <-served)
	}()
	if err := workers.Dial(ctx, []string{listener.Addr()}, nestling.Security{}); err != nil {
		return all, err
	}
	session, err := workers.Open(run)
	for i, width := 0, len(run.Inputs); err == nil && i < len(points)/width; i++ {
		session.Submit([]uint64{uint64(i)}, points[i*width:][:width])
		var answers pool.Answers
		for err == nil && len(answers.Numbers) == 0 {
			<-session.Ready()
			err = session.Take(&answers)
		}
		all.LogLikes, all.Derived = append(all.LogLikes, answers.LogLikes...), append(all.Derived, answers.Derived...)
		all.Failures, all.Gradients = append(all.Failures, answers.Failures...), append(all.Gradients, answers.Gradients...)
	}
	return all, err
}

func listenOnAnyPort(t *testing.T, worker nestling.Worker) *nestling.Listener {
	listener, err := worker.Listen("127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	return listener
}

func TestWorkerReportsFailuresInItsOwnWords(t *testing.T) {
	worker := nestling.Worker{Slots: 2, LogLike: func(params, derived []float64) (float64, error) {
		switch params[0] {
		case 1:
			return 0, errors.New("no convergence")
		case 2:
			derived[0] = 1
		case 3:
			return math.NaN(), nil
		case 4:
			<-t.Context().Done()
		}
		return -params[0], nil
	}}
	answers, err := callListener(listenOnAnyPort(t, worker), pool.Run{Inputs: []string{"x"}}, 0, 1, 2, 3, 5)
	if err != nil || len(answers.Failures) != 3 || answers.LogLikes[4] != -5 {
		t.Fatalf("answers = %v, error = %v; want three failures, and then a value", answers, err)
	}
	// Only the call that hangs has a timeout, since load may slow any.
	hung, err := callListener(listenOnAnyPort(t, worker), pool.Run{Inputs: []string{"x"}, Timeout: 200 * time.Millisecond}, 4)
	if err != nil || len(hung.Failures) != 1 {
		t.Fatalf("answers = %v, error = %v; want a failure", hung, err)
	}
	answers.Failures = append(answers.Failures, hung.Failures...)
	for i, want := range []string{"no convergence", "worker_test.go", "NaN", "timeout of 200ms"} {
		if got := answers.Failures[i].Message; !strings.Contains(got, want) {
			t.Errorf("failure %d is %q, want it to hold %q", i, got, want)
		}
	}
}

func TestWorkerWithOneSlotNeverOverlapsCalls(t *testing.T) {
	var running atomic.Int32
	worker := nestling.Worker{LogLike: func(params, _ []float64) (float64, error) {
		defer running.Add(-1)
		if running.Add(1) > 1 {
			t.Error("a call began while one that had timed out was running")
		}
		time.Sleep(time.Duration(params[0]) * time.Millisecond)
		return 0, nil
	}}
	if _, err := callListener(listenOnAnyPort(t, worker), pool.Run{Inputs: []string{"x"}, Timeout: 50 * time.Millisecond}, 0, 200, 0); err != nil {
		t.Error(err)
	}
}

func TestWorkerWithOtherDerivedValuesIsRefused(t *testing.T) {
	worker := nestling.Worker{LogLike: func(_, _ []float64) (float64, error) { return 0, nil }}
	if _, err := callListener(listenOnAnyPort(t, worker), pool.Run{Inputs: []string{"x"}, Derived: 2}, 0); !errors.Is(err, pool.ErrMismatch) {
		t.Errorf("error = %v, want a mismatch", err)
	}
}

func TestWorkerGivesItsGradientInTheOrderOfTheRun(t *testing.T) {
	worker := nestling.Worker{
		Params:  []string{"y", "x"},
		LogLike: func(params, _ []float64) (float64, error) { return params[0] * params[1], nil },
		WithGradient: func(params, _, gradient []float64) (float64, error) {
			gradient[0], gradient[1] = params[1], params[0]
			return params[0] * params[1], nil
		},
	}
	answers, err := callListener(listenOnAnyPort(t, worker), pool.Run{Inputs: []string{"x", "y"}, Gradients: true}, 3, 4)
	if got := fmt.Sprint(answers.LogLikes, answers.Gradients); err != nil || got != "[12] [[4 3]]" {
		t.Errorf("answers = %s, error = %v; want 12, with the gradient 4, 3", got, err)
	}
}
