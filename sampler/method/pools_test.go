package method_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/nestling/nestling/benchmarks/problems"
	"github.com/nestling/nestling/sampler"
)

// finishOn gives the wall time too, in mean call times.
func (r *trial) finishOn(workers int) (*sampler.Result, float64) {
	pool := problems.Pool{Workers: workers, Sigma: 0.3, Random: rand.New(rand.NewPCG(1, 1))}
	for logLike := r.OnUnitCube(); !r.Done(); {
		pool.Step(r.Sampler, r.history, logLike)
	}
	return r.Result(), pool.Now
}

func TestALargePoolIsSoonerAndNotFlooded(t *testing.T) {
	for _, name := range []string{"bent-3", "bent-6"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var times []float64
			var calls []int
			for _, workers := range []int{8, 64, 512} {
				r := start(t, find(t, name))
				result, time := r.finishOn(workers)
				r.checkConverged(t, result)
				times, calls = append(times, time), append(calls, r.history.Told())
			}
			if times[1] > times[0]/4 || times[2] > times[1]/2 || slices.Max(calls) > 2*calls[0] {
				t.Errorf("8, 64 and 512 workers take the times %.0f, and %d calls", times, calls)
			}
		})
	}
}

func TestHardLikelihoodsOnALargePool(t *testing.T) {
	for _, problem := range problems.Hard() {
		t.Run(problem.Name, func(t *testing.T) {
			t.Parallel()
			r := start(t, problem)
			result, _ := r.finishOn(512)
			r.checkConverged(t, result)
		})
	}
}

func TestAutoTurnsToGPAndBack(t *testing.T) {
	for name, emulated := range map[string]bool{"gauss-3": true, "gauss-6": true, "gauss-7": true, "eggbox": false} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := start(t, find(t, name))
			r.window = 4
			for logLike := r.OnUnitCube(); r.history.Told() < 30; {
				if r.history.Pending() >= r.window || !r.Ask() {
					r.Tell(logLike(r.history.Point(r.history.Told())))
				}
			}
			goal := sampler.DefaultGoal()
			goal.Emulate = true
			r.Reconsider(goal)
			for logLike := r.OnUnitCube(); r.history.Told() < 130; {
				if r.history.Pending() >= r.window || !r.Ask() {
					r.Tell(logLike(r.history.Point(r.history.Told())))
				}
			}
			if early := r.Result(); emulated && early != nil && early.Evidence.LogEvidence > r.LogEvidence+1 {
				t.Errorf("ln Z = %v while it learns, want %v", early.Evidence, r.LogEvidence)
			}
			result := r.finish(t)
			r.checkConverged(t, result)
			learned := slices.ContainsFunc(result.Stages, func(s sampler.StageRecord) bool { return s.Name == "gp" })
			if !learned || (result.Emulated != nil) != emulated {
				t.Errorf("stages = %v after %d calls", result.Stages, r.history.Told())
			}
		})
	}
}
