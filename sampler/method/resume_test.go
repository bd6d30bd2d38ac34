package method_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/nestling/nestling/sampler"
	"github.com/nestling/nestling/sampler/method"
)

func TestSnapshotsAndResultsDoNotChangeARun(t *testing.T) {
	for _, name := range []string{"eggbox", "spike-and-slab", "periodic-band", "mostly-excluded"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			want := start(t, find(t, name)).finish(t)

			r, random := start(t, find(t, name)), rand.New(rand.NewPCG(1, 1))
			for logLike := r.OnUnitCube(); !r.Done(); {
				if r.history.Pending() < window && r.Ask() {
					continue
				}
				r.Tell(logLike(r.history.Point(r.history.Told())))
				if random.IntN(1000) > 0 {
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
