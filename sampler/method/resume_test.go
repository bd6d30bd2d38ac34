package method_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/nestling/nestling/sampler"
	"github.com/nestling/nestling/sampler/method"
)

func TestSnapshotsAndResultsDoNotChangeARun(t *testing.T) {
	for _, test := range []struct {
		method, problem string
		window, every   int
	}{
		{"auto", "eggbox", 16, 1000}, {"auto", "spike-and-slab", 16, 1000}, {"auto", "periodic-band", 16, 1000},
		{"auto", "mostly-excluded", 16, 1000}, {"gp", "distant-twins", 1, 15}, {"gp", "loggamma-2", 6, 15},
		{"auto", "narrow-major-mode", 16, 60}, {"auto", "random-1010", 16, 150}, {"bambi", "shells-2", 4, 300},
		{"laplace", "spike-and-slab", 16, 150}, {"metropolis", "seam", 5, 300}, {"thermodynamic", "unequal-modes", 40, 1000},
		{"laplace", "shells-2", 16, 1000}, {"quick", "bent-11", 16, 20_000}, {"warm", "loggamma-2", 16, 200},
		{"auto", "swap-1022", 16, 100}, {"auto", "neck-1002", 16, 500}, {"auto", "winding-1003", 16, 300},
		{"auto", "sinusoids-4", 16, 100}, {"auto", "sources-1", 16, 1000}, {"auto", "groups-1", 16, 100}, {"auto", "effects-7", 16, 300},
	} {
		t.Run(test.method+"/"+test.problem, func(t *testing.T) {
			t.Parallel()
			change := using(test.method)
			switch test.method {
			case "quick":
				change = func(c *method.Config) { c.Axes[10].Oversample = 4 }
			case "warm":
				change = startingFrom(t, test.problem)
			}
			begin := func() *trial {
				r := start(t, find(t, test.problem), change)
				r.window = test.window
				return r
			}
			want := begin().finish(t)

			r, random := begin(), rand.New(rand.NewPCG(1, 1))
			for logLike := r.OnUnitCube(); !r.Done(); {
				if r.history.Pending() >= r.window || !r.Ask() {
					r.Tell(logLike(r.history.Point(r.history.Told())))
				}
				if random.IntN(2*test.every) > 0 {
					continue
				}
				r.Result()
				r.Progress()
				snapshot, err := r.Snapshot()
				if err != nil {
					t.Fatal(err)
				}
				if r.Sampler, err = method.Restore(snapshot, r.history); err != nil {
					t.Fatal(err)
				}
			}
			describe := func(result *sampler.Result) string { return fmt.Sprint(result.Evidence, result.Modes, result.Samples) }
			if got := r.Result(); describe(got) != describe(want) {
				t.Errorf("evidence = %v, want %v, and the same samples", got.Evidence, want.Evidence)
			}
		})
	}
}

func TestAStricterGoalExtendsARun(t *testing.T) {
	r := start(t, find(t, "desi-lcdm"), func(c *method.Config) { c.Goal.Verify = false })
	r.finish(t)
	r.Reconsider(sampler.DefaultGoal())
	first := r.finish(t)
	r.checkConverged(t, first)

	r.Reconsider(sampler.Goal{LogEvidenceError: 0.001, ESS: 10_000, Verify: true})
	second := r.finish(t)
	r.checkConverged(t, second)
	if second.Evidence.Error > 0.001 || second.ESS < 10_000 || second.Verification.Rounds != first.Verification.Rounds {
		t.Errorf("error %v, ESS %v and %d rounds", second.Evidence.Error, second.ESS, second.Verification.Rounds)
	}
}

func TestEveryEarlyResultIsUsable(t *testing.T) {
	r := start(t, find(t, "shells-2"))
	for logLike := r.OnUnitCube(); r.history.Told() < 700; {
		r.Ask()
		r.Tell(logLike(r.history.Point(r.history.Told())))
		result := r.Result()
		if result == nil || result.Converged || len(result.Warnings) == 0 || !(result.Evidence.Error >= 0) || len(result.Modes) == 0 {
			t.Fatalf("after %d calls: %+v", r.history.Told(), result)
		}
	}
}
