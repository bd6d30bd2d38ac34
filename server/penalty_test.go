package server

import (
	"context"
	"errors"
	"math"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/nestling/nestling/benchmarks/problems"
	"github.com/nestling/nestling/benchmarks/rig"
	nestling "github.com/nestling/nestling/client/go"
	"github.com/nestling/nestling/report"
)

// onSquare gives a function that runs a likelihood of the unit square, or resumes it.
func onSquare(t *testing.T, logLike func(x, y float64) float64) func(ctx context.Context, dir string, settings ...string) (report.Run, error) {
	workers, stop, err := rig.Pool(nestling.Worker{LogLike: func(params, _ []float64) (float64, error) {
		return logLike(params[0], params[1]), nil
	}}, 2)
	must(t, err)
	t.Cleanup(stop)
	return func(ctx context.Context, dir string, settings ...string) (report.Run, error) {
		file, err := rig.RunFile(problems.Problem{Min: []float64{0, 0}, Max: []float64{1, 1}},
			append(settings, "seed: 1", "multinest: {live_points: 100}", "target: {ess: 300, log_evidence_error: 0.1}")...)
		must(t, err)
		driver, err := Open(t.Context(), dir, file)
		must(t, err)
		outcome, err := driver.Run(ctx, workers, Options{Parallel: 8})
		return outcome, errors.Join(err, driver.Close())
	}
}

func TestSlopedPenaltyIsFollowedAndResumedExactly(t *testing.T) {
	const radius, sd = 1e-4, 1.5e-5
	for _, name := range []string{"method: multinest", "method: bambi"} {
		var calls atomic.Int64
		var stop atomic.Pointer[context.CancelFunc]
		run := onSquare(t, func(x, y float64) float64 {
			if cancel := stop.Load(); calls.Add(1) == 900 && cancel != nil {
				(*cancel)()
			}
			r := math.Hypot(x-0.3, y-0.6)
			if r > radius {
				return -1e90 * (1 + r)
			}
			return -r*r/(2*sd*sd) - math.Log(2*math.Pi*sd*sd)
		})
		whole, err := run(t.Context(), t.TempDir(), name)
		must(t, err)
		if evidence := whole.Result.Evidence; whole.Status != Converged || !(math.Abs(evidence.LogEvidence) < 4*evidence.Error) {
			t.Errorf("%s is %s, with ln Z = %v; want 0", name, whole.Status, evidence)
		}

		dir := t.TempDir()
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		calls.Store(0)
		stop.Store(&cancel)
		_, err = run(ctx, dir, name)
		must(t, err)
		var resumed report.Run
		for _, limit := range []string{"max_calls: 1500", "max_calls: 2200", ""} {
			resumed, err = run(t.Context(), dir, name, limit)
			must(t, err)
		}
		if !slices.Equal(resumed.History.Points, whole.History.Points) || resumed.Result.Evidence != whole.Result.Evidence {
			t.Errorf("%s gives %v after stops, and %v without", name, resumed.Result.Evidence, whole.Result.Evidence)
		}
	}
}

func TestRunWithOnlyPenaltiesKeepsItsCalls(t *testing.T) {
	var calls, shift atomic.Int64
	run := onSquare(t, func(x, y float64) float64 {
		calls.Add(1)
		return -1e90 * (1 + float64(shift.Load()) + math.Hypot(x-0.3, y-0.6))
	})
	dir := t.TempDir()
	_, err := run(t.Context(), dir, "max_calls: 500")
	must(t, err)
	calls.Store(0)
	if _, err = run(t.Context(), dir, "max_calls: 510"); err != nil || calls.Load() >= 500 {
		t.Errorf("resuming made %d calls, with the error %v", calls.Load(), err)
	}
	shift.Store(1)
	if _, err = run(t.Context(), dir, "max_calls: 520"); err == nil || !strings.Contains(err.Error(), "has changed") {
		t.Errorf("with other penalties the error is %v", err)
	}
}

func TestHugeLikelihoodIsNamedWithItsPoint(t *testing.T) {
	run := onSquare(t, func(x, _ float64) float64 {
		if x >= 0.9 {
			return 1e30
		}
		return -x
	})
	_, err := run(t.Context(), t.TempDir())
	for _, phrase := range []string{"ln L = +1e+30", "at x0 = 0.9", "minus sign"} {
		if err == nil || !strings.Contains(err.Error(), phrase) {
			t.Errorf("the error %v does not say %q", err, phrase)
		}
	}
}
